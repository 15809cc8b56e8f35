"""The species that barriers are measured from, and their energies."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import suppress

import numpy as np
from rdkit import Chem

from rxneval.chem.bonds.alignment import closest_image
from rxneval.chem.bonds.graph import BondGraph, graph_of_molecule, graph_of_structure
from rxneval.chem.bonds.matching import ReactionMatcher
from rxneval.chem.formats.xyz import format_xyz
from rxneval.chem.reaction import parse_smiles
from rxneval.chem.stereo import plain_smiles
from rxneval.chem.structure import Array, Structure, kcal_mol
from rxneval.finder.conformers.minima import Minimum, lowest_minimum
from rxneval.finder.request import FindRequest
from rxneval.finder.result import Energetics, MeasuredSpecies
from rxneval.finder.thermochemistry import (
    free_energy_correction_hartree,
    symmetry_number,
    zero_point_hartree,
)
from rxneval.qc.search.hessian import Differences, measure_hessian
from rxneval.qc.search.walker import Walker
from rxneval.qc.surface import SurfaceError, UnsupportedError
from rxneval.qc.validator import one_thread
from rxneval.qc.verdict import Frame
from rxneval.qc.vibrations import analyse_vibrations

# Of each reactant and each product. No barrier depends on a product.
_CANDIDATES = 100, 30
# Searches that the SMILES alone decides, so that reactions with one reactant share its cost.
_KNOWN: dict[tuple[object, ...], Minimum] = {}


class Laboratory:
    """Measures the species of one reaction, and counts the gradients that this takes."""

    def __init__(self, problem: FindRequest, kelvin: float, executor: Executor | None) -> None:
        self.gradient_calls = 0
        self._problem, self._kelvin, self._executor = problem, kelvin, executor
        self._state = problem.reaction.charge, problem.reaction.multiplicity
        self._matcher = ReactionMatcher(problem.reaction)

    def side(self, side: int, smiles: str, end: Frame) -> tuple[tuple[MeasuredSpecies, ...], bool]:
        """Return a side's lowest species, and whether they are its separate molecules.

        `end` is an end of the IRC. It is a candidate only where the SMILES cannot stand for it,
        since the reactants must have one energy whichever TS was found.
        """
        smiles, given = plain_smiles(smiles), (self._problem.reactant, self._problem.product)[side]
        drawn = parse_smiles(smiles)
        has_metal = bool(graph_of_structure(end.structure).metal_contacts())
        starts = [given] if given else []
        if has_metal and (not given or side):
            starts.append(end.structure)
        # Only contacts to a metal can turn one side into the other with no bond lost or made.
        is_side = self._matcher.is_product if side else self._matcher.is_reactant
        accepts = is_side if has_metal else None
        parts = Chem.GetMolFrags(drawn)
        if len(parts) > 1 and (states := states_of_parts(drawn, *self._state)):
            names = [
                plain_smiles(Chem.MolToSmiles(m)) for m in Chem.GetMolFrags(drawn, asMols=True)
            ]
            ordered = [self._in_order_of(drawn, each) for each in starts]
            found = [
                self._lowest(side, name, state, [each.reordered(part) for each in ordered])
                for name, state, part in zip(names, states, parts, strict=True)
            ]
            if all(found):
                return tuple(filter(None, found)), True
        whole = self._lowest(
            side, smiles, self._state, [self._in_order_of(drawn, s) for s in starts], accepts
        )
        return (whole or self.species(smiles, end),), len(parts) == 1

    def species(
        self,
        smiles: str,
        frame: Frame,
        state: tuple[int, int] | None = None,
        is_saddle: bool = False,
    ) -> MeasuredSpecies:
        charge, multiplicity = state = state or self._state
        structure, zero_point, free = frame.structure, None, None
        with suppress(SurfaceError, UnsupportedError):
            # A minimum's slightly imaginary mode is a soft one that was measured roughly.
            real_cm1 = np.abs(self._wavenumbers_cm1(structure, state)[int(is_saddle) :])
            zero_point, is_solute = zero_point_hartree(real_cm1), bool(self._problem.engine.solvent)
            free = frame.energy_hartree + free_energy_correction_hartree(
                structure, real_cm1, multiplicity, self._kelvin, is_solute
            )
        stated = Structure(structure.numbers, structure.coordinates_angstrom).stating(*state)
        return MeasuredSpecies(
            smiles=smiles,
            charge=charge,
            multiplicity=multiplicity,
            energy_hartree=frame.energy_hartree,
            zero_point_hartree=zero_point,
            free_energy_hartree=free,
            symmetry_number=symmetry_number(structure),
            xyz=format_xyz(stated, frame.comment),
        )

    def _lowest(
        self,
        side: int,
        smiles: str,
        state: tuple[int, int],
        starts: Sequence[Structure],
        accepts: Callable[[BondGraph], bool] | None = None,
    ) -> MeasuredSpecies | None:
        given = smiles, state, self._problem.engine, _CANDIDATES[side]
        try:
            found: Minimum | None
            if starts or accepts:
                found = lowest_minimum(*given, starts, accepts, self._executor)
            elif (found := _KNOWN.get(given)) is None:
                found = _KNOWN[given] = lowest_minimum(*given, executor=self._executor)
        except (SurfaceError, UnsupportedError):
            return None
        self.gradient_calls += found.gradient_calls
        return self.species(found.smiles, found.frame, state) if found.frame else None

    def _in_order_of(self, drawn: Chem.Mol, structure: Structure) -> Structure:
        graphs = graph_of_molecule(drawn), graph_of_structure(structure)
        return structure.reordered(closest_image(*map(self._matcher.significant, graphs)))

    def _wavenumbers_cm1(self, structure: Structure, state: tuple[int, int]) -> Array:
        if len(structure) == 1:
            return np.empty(0)
        surface = self._problem.engine.surface(structure, *state)
        with one_thread():
            walker = Walker(surface, surface.point(structure.coordinates_bohr))
            measure_hessian(walker, Differences())
            self.gradient_calls += surface.gradient_calls
            return analyse_vibrations(walker).wavenumbers_cm1


def energetics(*groups: Sequence[MeasuredSpecies]) -> Energetics:
    """Compare the reactants, the TS and the products."""
    return _gaps(*(sum(each.energy_hartree for each in group) for group in groups))


def corrected(fields: Sequence[str], *groups: Sequence[MeasuredSpecies]) -> Energetics | None:
    """Compare them by the sum of some fields, which a species may lack."""
    values = [[getattr(each, name) for each in group for name in fields] for group in groups]
    return None if any(None in each for each in values) else _gaps(*map(sum, values))


def _gaps(reactant: float, saddle: float, product: float) -> Energetics:
    return Energetics(
        forward_barrier_kcal_mol=kcal_mol(saddle - reactant),
        reverse_barrier_kcal_mol=kcal_mol(saddle - product),
        reaction_energy_kcal_mol=kcal_mol(product - reactant),
    )


def states_of_parts(drawn: Chem.Mol, charge: int, multiplicity: int) -> list[tuple[int, int]]:
    """Return each molecule's charge and spin, or none if the SMILES's do not add up to these."""
    atoms = [[drawn.GetAtomWithIdx(atom) for atom in part] for part in Chem.GetMolFrags(drawn)]
    charges = [sum(atom.GetFormalCharge() for atom in each) for each in atoms]
    electrons = [sum(a.GetAtomicNum() - a.GetFormalCharge() for a in each) for each in atoms]
    unpaired = [count % 2 for count in electrons]
    # Spin beyond what the odd molecules hold goes to those with a spare pair, like a carbene.
    for place, each in enumerate(atoms):
        radicals = sum(atom.GetNumRadicalElectrons() for atom in each)
        while sum(unpaired) < multiplicity - 1 and unpaired[place] + 2 <= radicals:
            unpaired[place] += 2
    # Beside a radical, a triplet's spin can cancel and so leave no trace in the total.
    for place, each in enumerate(atoms):
        if not unpaired[place] and 1 in unpaired and _is_ground_state_triplet(each):
            unpaired[place] = 2
    # A bare proton has no electrons for the engine to describe.
    if sum(charges) != charge or sum(unpaired) < multiplicity - 1 or not all(electrons):
        return []
    return [(q, spin + 1) for q, spin in zip(charges, unpaired, strict=True)]


def _is_ground_state_triplet(atoms: Sequence[Chem.Atom]) -> bool:
    """O, S, O2, SO, S2 and NH are, however they are drawn."""
    numbers = sorted(atom.GetAtomicNum() for atom in atoms)
    is_neutral = not sum(atom.GetFormalCharge() for atom in atoms)
    return is_neutral and (numbers == [1, 7] or (len(numbers) <= 2 and {*numbers} <= {8, 16}))
