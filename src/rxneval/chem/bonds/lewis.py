"""Lewis structures for geometries, including radicals, ions and carbenes.

They are used for display and annotation. No verdict depends on one.
"""

from typing import NamedTuple

import numpy as np
from rdkit import Chem, rdBase

from rxneval.chem.bonds.graph import Bond, BondGraph, graph_of_structure
from rxneval.chem.elements import COVALENT_RADII_ANGSTROM, METALS
from rxneval.chem.reaction import canonical_smiles
from rxneval.chem.structure import Array, Structure

# Pauling's values. They only break ties, such as where an enolate keeps its charge.
_ELECTRONEGATIVITY = {
    1: 2.2, 5: 2.0, 6: 2.55, 7: 3.0, 8: 3.4, 9: 4.0, 14: 1.9, 15: 2.2, 16: 2.6, 17: 3.2,
    32: 2.0, 33: 2.2, 34: 2.55, 35: 3.0, 51: 2.05, 52: 2.1, 53: 2.7,
}  # fmt: skip
_COVALENT_TO_METAL = 0.2  # so an alkene is bound side-on, and not as a three-membered ring
_BOND_TYPES = Chem.BondType.DATIVE, Chem.BondType.SINGLE, Chem.BondType.DOUBLE, Chem.BondType.TRIPLE


class _AtomState(NamedTuple):
    valence: int
    charge: int
    radical_electrons: int  # as RDKit counts them: a carbene has two
    cost: float


def smiles_of_structure(structure: Structure, charge: int, multiplicity: int) -> str:
    return canonical_smiles(readable_lewis_structure(structure, charge, multiplicity))


def readable_lewis_structure(structure: Structure, charge: int, multiplicity: int) -> Chem.Mol:
    """Return a Lewis structure that RDKit accepts. An overbonded atom loses its longest bond."""
    graph, stretch = graph_of_structure(structure), _stretches(structure)
    while True:
        molecule = lewis_structure(structure, charge, multiplicity, graph=graph)
        with rdBase.BlockLogs():
            problems = Chem.DetectChemistryProblems(molecule)
        overbonded = {
            problem.GetAtomIdx() for problem in problems if hasattr(problem, "GetAtomIdx")
        }
        # RDKit lets a hydride have two bonds, which is right only where it bridges, as in diborane.
        overbonded |= {a for a in range(len(structure)) if _is_transferring_hydrogen(graph, a)}
        bonds = [pair for pair in sorted(graph.bonds) if overbonded.intersection(pair)]
        if not bonds:
            return molecule
        graph = graph.without([max(bonds, key=lambda pair: stretch[pair])])


def lewis_structure(
    structure: Structure,
    charge: int,
    multiplicity: int,
    like: Chem.Mol | None = None,
    graph: BondGraph | None = None,
) -> Chem.Mol:
    """Return the best Lewis structure on the geometry's bond graph, in the same atom order.

    An integer program gives each atom a valence and a formal charge, at the least cost in
    charges, open shells and long multiple bonds. Of equal resonance forms, it takes the one
    nearest to `like`, another molecule on the same atoms. A bond to a metal may be dative.
    """
    graph = graph or graph_of_structure(structure)
    bonds, ligands = sorted(graph.bonds), graph.without(graph.metal_contacts())
    states = []
    for index, number in enumerate(graph.numbers):
        neighbours, ligand_neighbours = graph.neighbours[index], ligands.neighbours[index]
        if number in METALS:
            states.append(_metal_states(number, len(neighbours)))
        else:
            bend = _bend(structure, index, neighbours)
            is_ligand = ligand_neighbours != neighbours
            states.append(_states(number, len(ligand_neighbours), bend, is_ligand))
    costs = _order_costs(structure, ligands, bonds, like)
    # Carbon monoxide keeps its triple bond, and does not become M=C=O.
    bound = {atom for pair in graph.metal_contacts() for atom in pair}
    carbonyls = {a for a in bound if graph.numbers[a] == 6 and len(ligands.neighbours[a]) == 1}
    limits = []
    for index, pair in enumerate(bonds):
        is_carbonyl = not carbonyls.isdisjoint(pair)
        if pair in ligands.bonds:
            limits.append((1, 3))
            if is_carbonyl:
                costs[index] -= 1
        else:  # a bond to a metal, where order 0 means dative
            limits.append((0, 1 if is_carbonyl else 3))
    orders, chosen = _solve(bonds, costs, limits, states, charge, multiplicity)
    molecule = Chem.RWMol()
    for number, state in zip(graph.numbers, chosen, strict=True):
        atom = Chem.Atom(number)
        atom.SetNoImplicit(True)
        atom.SetFormalCharge(state.charge)
        atom.SetNumRadicalElectrons(state.radical_electrons)
        molecule.AddAtom(atom)
    for pair, order in zip(bonds, orders, strict=True):
        first, second = pair
        if order == 0 and graph.numbers[first] in METALS:
            first, second = second, first  # a dative bond points to the metal
        molecule.AddBond(first, second, _BOND_TYPES[order])
    molecule.UpdatePropertyCache(strict=False)
    with rdBase.BlockLogs():
        # A failed guess may end with valences that RDKit refuses, and must still be shown.
        Chem.SanitizeMol(molecule, Chem.SANITIZE_SYMMRINGS | Chem.SANITIZE_SETAROMATICITY)
    return molecule.GetMol()


def _is_transferring_hydrogen(graph: BondGraph, atom: int) -> bool:
    holders = [graph.numbers[other] for other in graph.neighbours[atom]]
    return graph.numbers[atom] == 1 and sum(n != 5 and n not in METALS for n in holders) > 1


def _bend(structure: Structure, atom: int, neighbours: tuple[int, ...]) -> float:
    """Return 0 for a straight atom with two neighbours, and 0.5 at 120°."""
    if len(neighbours) != 2:
        return 0.0
    first, second = (
        structure.coordinates_angstrom[list(neighbours)] - structure.coordinates_angstrom[atom]
    )
    return 1 + float(first @ second / np.sqrt((first @ first) * (second @ second)))


def _metal_states(number: int, degree: int) -> list[_AtomState]:
    outer = Chem.GetPeriodicTable().GetNOuterElecs(number)
    return [
        _AtomState(valence, q, 0, 0.6 * abs(q - (outer - valence if outer <= 3 else 0)))
        for valence in range(degree + 5)
        for q in range(-3, 5)
    ]


def _states(number: int, degree: int, bend: float, is_ligand: bool) -> list[_AtomState]:
    """Return the possible valences and charges of a non-metal atom, each with its cost."""
    outer = Chem.GetPeriodicTable().GetNOuterElecs(number)
    shell = 2 if number <= 2 else 8
    electronegativity = _ELECTRONEGATIVITY.get(number, 2.5) - 2.55  # relative to carbon
    # The last resort, for a bridging hydrogen or a five-bonded carbon.
    states = [_AtomState(degree, q, 0, 12 + abs(q)) for q in (-1, 0, 1)]
    for q in (-2, -1, 0, 1, 2):
        for valence in range(degree, min(outer - q, degree + 3) + 1):
            unshared = outer - q - valence
            missing = shell - unshared - 2 * valence
            if missing < 0 and (number <= 10 or unshared % 2):
                continue
            radicals = max(0, min(unshared, missing))
            cost = (
                q * q
                + 0.3 * q * electronegativity
                + 1.2 * radicals
                + 0.1 * radicals * electronegativity
            )
            # An empty orbital is normal for boron, costly for carbon and worse for oxygen.
            cost += max(0, missing - radicals) * (
                0 if outer == 3 else 0.5 + max(electronegativity, 0)
            )
            cost += 0.15 * max(0, -missing)
            if radicals == valence == degree == 2:
                cost -= 0.6  # prefer a carbene to an ylide
            if number <= 10 and valence == 4:
                cost += 2 * bend  # prefer an aryl radical to a cyclic allene
            is_carbon_monoxide = (number, degree, valence, q) == (6, 1, 3, -1)
            if is_carbon_monoxide:
                cost -= 0.1  # beside a radical, prefer neutral CO to its radical cation
            if is_ligand:  # an odd electron pairs with the metal's, and CO gives its lone pair
                cost += 1.5 * (radicals % 2) - (1 if is_carbon_monoxide else 0)
            states.append(_AtomState(valence, q, radicals, cost))
    return states


def _solve(
    bonds: list[Bond],
    order_costs: list[float],
    order_limits: list[tuple[int, int]],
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
            [0] * len(options) + [least for least, _ in order_limits] + [0],
            [1] * len(options) + [most for _, most in order_limits] + [multiplicity],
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
    stretch = _stretches(structure)
    flat = [[a for a in around if len(graph.neighbours[a]) <= 3] for around in graph.neighbours]

    def in_flat_six_ring(pair: Bond) -> bool:
        paths = [list(pair)] if pair[0] in flat[pair[1]] and pair[1] in flat[pair[0]] else []
        for _ in range(4):
            paths = [[*path, atom] for path in paths for atom in flat[path[-1]] if atom not in path]
        return any(pair[0] in flat[path[-1]] for path in paths)

    def was_multiple(pair: Bond) -> bool:
        before = like.GetBondBetweenAtoms(*pair) if like else None
        return before is not None and before.GetBondTypeAsDouble() >= 2

    def cost(pair: Bond) -> float:
        total = 2 * (stretch[pair] - 0.93)
        if in_flat_six_ring(pair):
            total -= 0.15
        if was_multiple(pair):
            total -= 0.08
        return total

    return [cost(pair) if pair in graph.bonds else _COVALENT_TO_METAL for pair in bonds]


def _stretches(structure: Structure) -> Array:
    radii = COVALENT_RADII_ANGSTROM[list(structure.numbers)]
    return structure.distances_angstrom() / np.add.outer(radii, radii)
