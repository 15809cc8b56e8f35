"""Lewis structures for geometries, including radicals, ions and carbenes.

They are for showing and annotating. No verdict rests on one.
"""

from typing import NamedTuple

import numpy as np
from rdkit import Chem, rdBase

from rxneval.chem.bonds.graph import Bond, BondGraph, graph_of_structure
from rxneval.chem.elements import COVALENT_RADII_ANGSTROM, METALS
from rxneval.chem.reaction import canonical_smiles
from rxneval.chem.structure import Structure

# Pauling's values. They only break ties, such as where an enolate keeps its charge.
_ELECTRONEGATIVITY = {
    1: 2.2, 5: 2.0, 6: 2.55, 7: 3.0, 8: 3.4, 9: 4.0, 14: 1.9, 15: 2.2, 16: 2.6, 17: 3.2,
    32: 2.0, 33: 2.2, 34: 2.55, 35: 3.0, 51: 2.05, 52: 2.1, 53: 2.7,
}  # fmt: skip
_BOND_TYPES = Chem.BondType.SINGLE, Chem.BondType.DOUBLE, Chem.BondType.TRIPLE


class _AtomState(NamedTuple):
    valence: int
    charge: int
    radical_electrons: int  # as RDKit counts them: a carbene has two
    cost: float


def smiles_of_structure(structure: Structure, charge: int, multiplicity: int) -> str:
    return canonical_smiles(lewis_structure(structure, charge, multiplicity))


def lewis_structure(
    structure: Structure, charge: int, multiplicity: int, like: Chem.Mol | None = None
) -> Chem.Mol:
    """Return the best Lewis structure on the geometry's bond graph, in the same atom order.

    An integer program gives each atom a valence and a formal charge, at the least cost in
    charges, open shells and long multiple bonds. Of equal resonance forms, it takes the one
    nearest to `like`, another molecule on the same atoms.
    """
    graph = graph_of_structure(structure)
    bonds = sorted(graph.bonds)
    states = [
        _states(number, len(around), _bend(structure, atom, around))
        for atom, (number, around) in enumerate(zip(graph.numbers, graph.neighbours, strict=True))
    ]
    costs = _order_costs(structure, graph, bonds, like)
    orders, chosen = _solve(bonds, costs, states, charge, multiplicity)
    molecule = Chem.RWMol()
    for number, state in zip(graph.numbers, chosen, strict=True):
        atom = Chem.Atom(number)
        atom.SetNoImplicit(True)
        atom.SetFormalCharge(state.charge)
        atom.SetNumRadicalElectrons(state.radical_electrons)
        molecule.AddAtom(atom)
    for pair, order in zip(bonds, orders, strict=True):
        molecule.AddBond(*pair, _BOND_TYPES[order - 1])
    molecule.UpdatePropertyCache(strict=False)
    with rdBase.BlockLogs():
        # A failed guess may end with valences that RDKit refuses, and must still be shown.
        Chem.SanitizeMol(molecule, Chem.SANITIZE_SYMMRINGS | Chem.SANITIZE_SETAROMATICITY)
    return molecule.GetMol()


def _bend(structure: Structure, atom: int, neighbours: tuple[int, ...]) -> float:
    """Return 0 for a straight atom with two neighbours, and 0.5 at 120°."""
    if len(neighbours) != 2:
        return 0.0
    first, second = (
        structure.coordinates_angstrom[list(neighbours)] - structure.coordinates_angstrom[atom]
    )
    return 1 + float(first @ second / np.sqrt((first @ first) * (second @ second)))


def _states(number: int, degree: int, bend: float) -> list[_AtomState]:
    outer = Chem.GetPeriodicTable().GetNOuterElecs(number)
    if number in METALS:
        ionic = outer - degree if outer <= 3 else 0
        return [_AtomState(degree, q, 0, 0.6 * abs(q - ionic)) for q in range(-3, 5)]
    shell = 2 if number <= 2 else 8
    pull = _ELECTRONEGATIVITY.get(number, 2.5) - 2.55
    # The last resort, for a bridging hydrogen or a five-bonded carbon.
    states = [_AtomState(degree, q, 0, 12 + abs(q)) for q in (-1, 0, 1)]
    for q in (-2, -1, 0, 1, 2):
        for valence in range(degree, min(outer - q, degree + 3) + 1):
            unshared = outer - q - valence
            missing = shell - unshared - 2 * valence
            if missing < 0 and (number <= 10 or unshared % 2):
                continue
            radicals = max(0, min(unshared, missing))
            cost = q * q + 0.3 * q * pull + 1.2 * radicals + 0.1 * radicals * pull
            # An empty orbital is normal for boron, costly for carbon and worse for oxygen.
            cost += max(0, missing - radicals) * (0 if outer == 3 else 0.5 + max(pull, 0))
            cost += 0.15 * max(0, -missing)
            if radicals == valence == degree == 2:
                cost -= 0.6  # a carbene is no ylide
            if number <= 10 and valence == 4:
                cost += 2 * bend  # an aryl radical is no cyclic allene
            states.append(_AtomState(valence, q, radicals, cost))
    return states


def _solve(
    bonds: list[Bond],
    order_costs: list[float],
    states: list[list[_AtomState]],
    charge: int,
    multiplicity: int,
) -> tuple[list[int], list[_AtomState]]:
    """Return each bond's order and each atom's state."""
    from scipy.optimize import Bounds, LinearConstraint, milp  # slow to import

    size = len(states)
    options = [(atom, state) for atom in range(size) for state in states[atom]]
    # Columns: one switch for each option, each bond's order, and the unpaired electrons lacking.
    # Rows: one state for each atom, its valence, the total charge, and the spin.
    matrix = np.zeros((2 * size + 2, len(options) + len(bonds) + 1))
    for column, (atom, state) in enumerate(options):
        rows = [atom, size + atom, -2, -1]
        matrix[rows, column] = 1, -state.valence, state.charge, state.radical_electrons
    for column, (first, second) in enumerate(bonds, len(options)):
        matrix[[size + first, size + second], column] = 1
    matrix[-1, -1] = 1
    exact = [1] * size + [0] * size + [charge]
    solution = milp(
        [state.cost for _, state in options] + order_costs + [5],
        constraints=LinearConstraint(matrix, [*exact, multiplicity - 1], [*exact, np.inf]),
        integrality=np.ones(matrix.shape[1]),
        bounds=Bounds(
            [0] * len(options) + [1] * len(bonds) + [0],
            [1] * len(options) + [3] * len(bonds) + [multiplicity],
        ),
    )
    if solution.x is None:  # a charge that no formal charges add up to
        return [1] * len(bonds), [_AtomState(0, 0, 0, 0)] * size
    values = solution.x.round().astype(int).tolist()
    chosen = [state for (_, state), on in zip(options, values, strict=False) if on]
    return values[len(options) : -1], chosen


def _order_costs(
    structure: Structure, graph: BondGraph, bonds: list[Bond], like: Chem.Mol | None
) -> list[float]:
    """Return the cost of raising each bond's order: low if it is short or can be aromatic."""
    radii = COVALENT_RADII_ANGSTROM[list(graph.numbers)]
    stretch = structure.distances_angstrom() / np.add.outer(radii, radii)
    flat = [[a for a in around if len(graph.neighbours[a]) <= 3] for around in graph.neighbours]

    def in_flat_six_ring(pair: Bond) -> bool:
        paths = [list(pair)] if pair[0] in flat[pair[1]] and pair[1] in flat[pair[0]] else []
        for _ in range(4):
            paths = [[*path, atom] for path in paths for atom in flat[path[-1]] if atom not in path]
        return any(pair[0] in flat[path[-1]] for path in paths)

    def was_multiple(pair: Bond) -> bool:
        before = like.GetBondBetweenAtoms(*pair) if like else None
        return before is not None and before.GetBondTypeAsDouble() >= 2

    return [
        2 * (stretch[pair] - 0.93) - 0.15 * in_flat_six_ring(pair) - 0.08 * was_multiple(pair)
        for pair in bonds
    ]
