"""The reactants, products and TSs of one step, each with its energy and its free energy."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from rdkit import Chem

from rxneval.chem.bonds.alignment import closest_image
from rxneval.chem.bonds.graph import BondGraph, graph_of_molecule, graph_of_structure
from rxneval.chem.bonds.matching import ReactionMatcher
from rxneval.chem.formats.xyz import format_xyz
from rxneval.chem.reaction import parse_smiles
from rxneval.chem.stereo import plain_smiles, up_to_mirror_image
from rxneval.chem.structure import Array, Structure
from rxneval.finder.attempts import TriedGuess
from rxneval.finder.conformers.minima import Minimum, lowest_minimum, walker_with_hessian
from rxneval.finder.isotopes import Isotopes, isotopes_of_saddle, masses_dalton
from rxneval.finder.request import FindRequest, MappedSides
from rxneval.finder.result import MeasuredSpecies
from rxneval.finder.thermochemistry import (
    free_energy_correction_hartree,
    symmetry_number,
    zero_point_hartree,
)
from rxneval.qc.engines import Engine
from rxneval.qc.surface import SurfaceError, UnsupportedError
from rxneval.qc.validator import one_thread
from rxneval.qc.verdict import Frame, Verdict
from rxneval.qc.vibrations import analyse_vibrations

# For each reactant and each product. Products get fewer, since no barrier depends on them.
_MAX_CONFORMER_CANDIDATES = 100, 30
# Results that depend on the SMILES alone, so that reactions with the same reactant search it once.
_MINIMUM_CACHE: dict[tuple[object, ...], Minimum] = {}


@dataclass(frozen=True)
class Saddle:
    """A validated TS. A refinement replaces its `species`, and keeps its `trial`."""

    trial: TriedGuess
    species: MeasuredSpecies
    imaginary_cm1: tuple[float, ...]  # with the masses of its isotopes
    engine: Engine  # on whose surface the trial is a saddle
    # Whether the plain surface shows no clear top here, so that a refinement must find one.
    needs_probe: bool = False

    @property
    def isomer(self) -> str:
        return isomer_of(self.trial.verdict)


@dataclass(frozen=True)
class Step:
    """The species of one elementary step, all at one level."""

    level: str
    reactants: tuple[MeasuredSpecies, ...]
    products: tuple[MeasuredSpecies, ...]
    are_apart: tuple[bool, bool]  # whether each side is its separate molecules
    saddles: tuple[Saddle, ...]  # the lowest first
    ends: tuple[MeasuredSpecies, ...] = ()  # of the lowest TS's IRC


def isomer_of(verdict: Verdict) -> str:
    """Return the stereoisomers at the ends of an IRC, as SMILES that mirror images share."""
    return up_to_mirror_image(">>".join(verdict.endpoints))


class _StationaryPoint(NamedTuple):
    """A minimum or a saddle whose vibrations have not been computed yet."""

    smiles: str
    frame: Frame
    state: tuple[int, int]  # charge and multiplicity


class StepMeasurer:
    """Finds and measures the species of one step, and counts the gradients that this takes."""

    def __init__(
        self, request: FindRequest, kelvin: float, executor: Executor | None, saddle_engine: Engine
    ) -> None:
        """The `saddle_engine` is the request's, unless the saddles were found on a hill."""
        self.gradient_calls = 0
        self._saddle_engine = saddle_engine
        self._request, self._kelvin, self._executor = request, kelvin, executor
        self._state = request.reaction.charge, request.reaction.multiplicity
        self._matcher = ReactionMatcher(request.reaction)

    def measure(self, passes: Sequence[TriedGuess], atom_maps: Sequence[MappedSides]) -> Step:
        """Return all species of a step. `passes` must be distinct, with the lowest first."""
        saddles: list[Saddle] = []
        for trial in passes:
            # Only the lowest TS of each stereoisomer has a barrier, and so needs its vibrations.
            is_lowest = all(saddle.isomer != isomer_of(trial.verdict) for saddle in saddles)
            saddles.append(self.saddle(trial, atom_maps, with_vibrations=is_lowest))
        best, isotopes = passes[0].verdict, saddles[0].species.isotopes
        sides, are_apart = [], []
        names = self._request.reaction.reactant_smiles, best.endpoints[1]
        for side, (smiles, end) in enumerate(zip(names, best.trace.ends, strict=True)):
            minima, is_apart = self._lowest_of_side(side, smiles, end)
            labels = self._isotopes_of(minima, end, isotopes)
            sides.append(tuple(map(self._measure_minimum, minima, labels)))
            are_apart.append(is_apart)
        ends = [
            self._measure_minimum(_StationaryPoint("", end, self._state), isotopes)
            for end in best.trace.ends
        ]
        return Step(
            level=self._request.engine.label,
            reactants=sides[0],
            products=sides[1],
            are_apart=(are_apart[0], are_apart[1]),
            saddles=tuple(saddles),
            ends=tuple(ends),
        )

    def saddle(
        self, trial: TriedGuess, atom_maps: Sequence[MappedSides], with_vibrations: bool = True
    ) -> Saddle:
        """Return a validated TS with its isotopes and, if asked, its thermal corrections."""
        verdict = trial.verdict
        assert verdict.trace.optimized is not None  # a pass has one
        point = _StationaryPoint("", verdict.trace.optimized, self._state)
        isotopes = isotopes_of_saddle(self._request.reaction, atom_maps, verdict)
        engine = self._saddle_engine
        modes_cm1 = self._wavenumbers_cm1(point, isotopes, engine) if with_vibrations else None
        if modes_cm1 is None:
            species = self._measured_species(point, isotopes, None)
            return Saddle(trial, species, verdict.imaginary_cm1, engine)
        imaginary_cm1 = (float(modes_cm1[0]),) if isotopes else verdict.imaginary_cm1
        return Saddle(
            trial, self._measured_species(point, isotopes, modes_cm1[1:]), imaginary_cm1, engine
        )

    def _lowest_of_side(
        self, side: int, smiles: str, end: Frame
    ) -> tuple[tuple[_StationaryPoint, ...], bool]:
        """Return a side's lowest species, and whether they are its separate molecules.

        `end` is an end of the IRC. It is a candidate only for a metal complex, which SMILES cannot
        fully describe. Otherwise the reactants' energy must not depend on which TS was found.
        """
        smiles = plain_smiles(smiles)
        user_geometry = self._request.product if side else self._request.reactant
        drawn = parse_smiles(smiles)
        has_metal = bool(graph_of_structure(end.structure).metal_contacts())
        starts = [user_geometry] if user_geometry else []
        if has_metal and (side == 1 or not user_geometry):
            starts.append(end.structure)
        # Only contacts to a metal can turn one side into the other with no bond lost or made.
        is_side = self._matcher.is_product if side else self._matcher.is_reactant
        accepts = is_side if has_metal else None
        parts = Chem.GetMolFrags(drawn)
        states = states_of_parts(drawn, *self._state) if len(parts) > 1 else []
        if states:
            names = [
                plain_smiles(Chem.MolToSmiles(molecule))
                for molecule in Chem.GetMolFrags(drawn, asMols=True)
            ]
            ordered = [self._in_order_of(drawn, start) for start in starts]
            minima = [
                self._lowest_conformer(
                    side, name, state, [start.reordered(part) for start in ordered]
                )
                for name, state, part in zip(names, states, parts, strict=True)
            ]
            if all(minima):
                return tuple(filter(None, minima)), True
        whole = self._lowest_conformer(
            side,
            smiles,
            self._state,
            [self._in_order_of(drawn, start) for start in starts],
            accepts,
        )
        return (whole or _StationaryPoint(smiles, end, self._state),), len(parts) == 1

    def _isotopes_of(
        self, molecules: Sequence[_StationaryPoint], end: Frame, isotopes: Isotopes
    ) -> list[Isotopes]:
        """Carry the labels from an end of the IRC to the lowest conformers of its molecules."""
        if not isotopes:
            return [()] * len(molecules)
        numbers: tuple[int, ...] = ()
        bonds, parts = set(), []
        for molecule in molecules:
            graph, offset = graph_of_structure(molecule.frame.structure), len(numbers)
            bonds |= {(first + offset, second + offset) for first, second in graph.bonds}
            numbers += graph.numbers
            parts.append(slice(offset, len(numbers)))
        at_end = self._matcher.covalent(graph_of_structure(end.structure))
        image = closest_image(BondGraph(numbers, frozenset(bonds)), at_end)
        labels = [tuple(isotopes[atom] for atom in image[part]) for part in parts]
        return [of_molecule if any(of_molecule) else () for of_molecule in labels]

    def _measure_minimum(self, point: _StationaryPoint, isotopes: Isotopes) -> MeasuredSpecies:
        modes_cm1 = self._wavenumbers_cm1(point, isotopes, self._request.engine)
        return self._measured_species(point, isotopes, modes_cm1)

    def _measured_species(
        self, point: _StationaryPoint, isotopes: Isotopes, modes_cm1: Array | None
    ) -> MeasuredSpecies:
        (charge, multiplicity), structure = point.state, point.frame.structure
        masses, zero_point, free = masses_dalton(structure.numbers, isotopes), None, None
        if modes_cm1 is not None:
            # A small imaginary frequency here is numerical noise in a soft mode.
            real_cm1, is_solute = np.abs(modes_cm1), bool(self._request.engine.solvent)
            zero_point = zero_point_hartree(real_cm1)
            free = point.frame.energy_hartree + free_energy_correction_hartree(
                structure, real_cm1, multiplicity, self._kelvin, is_solute, masses
            )
        bare = Structure(structure.numbers, structure.coordinates_angstrom)
        return MeasuredSpecies(
            smiles=point.smiles,
            charge=charge,
            multiplicity=multiplicity,
            energy_hartree=point.frame.energy_hartree,
            zero_point_hartree=zero_point,
            free_energy_hartree=free,
            symmetry_number=symmetry_number(structure, masses),
            xyz=format_xyz(bare.with_state(*point.state), point.frame.comment),
            isotopes=isotopes,
        )

    def _lowest_conformer(
        self,
        side: int,
        smiles: str,
        state: tuple[int, int],
        starts: Sequence[Structure],
        accepts: Callable[[BondGraph], bool] | None = None,
    ) -> _StationaryPoint | None:
        """Return the lowest minimum of a molecule or a complex, or None if it is not stable."""
        engine, candidates = self._request.engine, _MAX_CONFORMER_CANDIDATES[side]
        key, is_cacheable = (smiles, state, engine, candidates), not starts and not accepts
        minimum = _MINIMUM_CACHE.get(key) if is_cacheable else None
        if minimum is None:
            try:
                minimum = lowest_minimum(
                    smiles, state, engine, candidates, starts, accepts, self._executor
                )
            except (SurfaceError, UnsupportedError):
                return None
            if is_cacheable:
                _MINIMUM_CACHE[key] = minimum
        self.gradient_calls += minimum.gradient_calls
        return _StationaryPoint(minimum.smiles, minimum.frame, state) if minimum.frame else None

    def _in_order_of(self, drawn: Chem.Mol, structure: Structure) -> Structure:
        graphs = graph_of_molecule(drawn), graph_of_structure(structure)
        return structure.reordered(closest_image(*map(self._matcher.significant, graphs)))

    def _wavenumbers_cm1(
        self, point: _StationaryPoint, isotopes: Isotopes, engine: Engine
    ) -> Array | None:
        """Return the modes, lowest first, or None if the engine has no answer."""
        structure = point.frame.structure
        if len(structure) == 1:
            return np.empty(0)
        try:
            surface = engine.surface(structure, *point.state)
            walker = walker_with_hessian(surface, structure)
        except (SurfaceError, UnsupportedError):
            return None
        self.gradient_calls += surface.gradient_calls
        masses = masses_dalton(structure.numbers, isotopes)
        with one_thread():
            return analyse_vibrations(walker, masses).wavenumbers_cm1


def states_of_parts(drawn: Chem.Mol, charge: int, multiplicity: int) -> list[tuple[int, int]]:
    """Return each molecule's charge and multiplicity, or [] if they cannot give these totals."""
    molecules = [[drawn.GetAtomWithIdx(atom) for atom in part] for part in Chem.GetMolFrags(drawn)]
    charges = [sum(atom.GetFormalCharge() for atom in atoms) for atoms in molecules]
    electrons = [
        sum(atom.GetAtomicNum() - atom.GetFormalCharge() for atom in atoms) for atoms in molecules
    ]
    unpaired = [count % 2 for count in electrons]
    # Any further unpaired electrons go to molecules with two radical electrons, like a carbene.
    for index, atoms in enumerate(molecules):
        radicals = sum(atom.GetNumRadicalElectrons() for atom in atoms)
        while sum(unpaired) < multiplicity - 1 and unpaired[index] + 2 <= radicals:
            unpaired[index] += 2
    # Next to a radical, a triplet can couple to a doublet, so the total spin does not show it.
    for index, atoms in enumerate(molecules):
        if not unpaired[index] and 1 in unpaired and _is_ground_state_triplet(atoms):
            unpaired[index] = 2
    # A bare proton has no electrons for the engine to describe.
    if sum(charges) != charge or sum(unpaired) < multiplicity - 1 or not all(electrons):
        return []
    return [(part_charge, count + 1) for part_charge, count in zip(charges, unpaired, strict=True)]


def _is_ground_state_triplet(atoms: Sequence[Chem.Atom]) -> bool:
    """Return whether this is O, S, O2, SO, S2 or NH, however it is drawn."""
    numbers = sorted(atom.GetAtomicNum() for atom in atoms)
    is_neutral = not sum(atom.GetFormalCharge() for atom in atoms)
    return is_neutral and (numbers == [1, 7] or (len(numbers) <= 2 and {*numbers} <= {8, 16}))
