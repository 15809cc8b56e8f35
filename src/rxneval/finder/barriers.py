"""The energies and free energies of the species of one step, and its barriers on one zero."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from rdkit import Chem
from scipy.constants import Avogadro, atm, atomic_mass, c, h, k, physical_constants, pi
from scipy.spatial.distance import cdist

from rxneval.chem.bonds.alignment import closest_image
from rxneval.chem.bonds.graph import BondGraph, graph_of_molecule, graph_of_structure
from rxneval.chem.bonds.matching import ReactionMatcher, bond_name
from rxneval.chem.formats.xyz import format_xyz
from rxneval.chem.reaction import parse_smiles
from rxneval.chem.stereo import plain_smiles, up_to_mirror_image
from rxneval.chem.structure import Array, Structure, kcal_mol, superposed
from rxneval.finder.attempts import AttemptResult, TriedGuess
from rxneval.finder.conformers.minima import Minimum, lowest_minimum, measured_walker
from rxneval.finder.first_ts import result_of_search
from rxneval.finder.isotopes import Isotopes, isotopes_of_saddle, masses_dalton
from rxneval.finder.request import FindRequest, MappedSides
from rxneval.finder.result import (
    Energetics,
    Energies,
    MeasuredSpecies,
    OtherSaddle,
    SearchResult,
    Stereoisomer,
)
from rxneval.qc.engines import Engine
from rxneval.qc.search.coordinates import rigid_motions
from rxneval.qc.surface import SurfaceError, UnsupportedError
from rxneval.qc.validator import one_thread
from rxneval.qc.verdict import Frame, Verdict
from rxneval.qc.vibrations import analyse_vibrations

_WITH_ZPE, _FREE = ("energy_hartree", "zero_point_hartree"), ("free_energy_hartree",)
# Of each reactant and each product. No barrier depends on a product.
_CANDIDATES = 100, 30
# Searches that the SMILES alone decides, so that reactions with one reactant share its cost.
_KNOWN: dict[tuple[object, ...], Minimum] = {}
_HARTREE_JOULE = physical_constants["Hartree energy"][0]
_ROTOR_BELOW_CM1 = 100.0
_ROTOR_INERTIA_KG_M2 = 1e-44
_SOFTEST_CM1 = 1.0
_SYMMETRIC_ANGSTROM = 0.1


@dataclass(frozen=True)
class Saddle:
    """A proven TS. Refinement changes its `species`, and leaves the proof as it is."""

    trial: TriedGuess
    species: MeasuredSpecies
    imaginary_cm1: tuple[float, ...]  # with the masses of its isotopes
    engine: Engine  # on whose surface the trial is a saddle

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
    return up_to_mirror_image(">>".join(verdict.endpoints))


def result_of_step(
    request: FindRequest, kelvin: float, step: Step, outcomes: list[AttemptResult]
) -> SearchResult:
    """Put a step's TSs on the zero of its reactants."""
    by_isomer: dict[str, list[Saddle]] = {}
    for saddle in step.saddles:
        by_isomer.setdefault(saddle.isomer, []).append(saddle)
    (best, *others), *_ = by_isomer.values()

    def listed(saddle: Saddle) -> OtherSaddle:
        return OtherSaddle(
            energy_hartree=saddle.species.energy_hartree,
            above_kcal_mol=kcal_mol(saddle.species.energy_hartree - best.species.energy_hartree),
            ts_xyz=saddle.species.xyz,
            endpoints=saddle.trial.verdict.endpoints,
        )

    isomers = []
    for saddle, *_ in by_isomer.values():
        lowest = step.reactants, [saddle.species], step.products
        free = corrected(_FREE, *lowest)
        isomers.append(
            Stereoisomer(
                barrier_kcal_mol=energetics(*lowest).forward_barrier_kcal_mol,
                free_energy_barrier_kcal_mol=free.forward_barrier_kcal_mol if free else None,
                isotopes=saddle.species.isotopes,
                **dict(listed(saddle)),
            )
        )
    lowest = step.reactants, [best.species], step.products
    plain, free = energetics(*lowest), corrected(_FREE, *lowest)
    on_path = step.ends[:1], [best.species], step.ends[1:]
    verdict, significant = best.trial.verdict, ReactionMatcher(request.reaction).significant
    before, after = (significant(graph_of_structure(e.structure)) for e in verdict.trace.ends)
    return result_of_search(
        request,
        verdict,
        outcomes,
        level=step.level,
        energy_hartree=best.species.energy_hartree,
        ts_xyz=best.species.xyz,
        imaginary_cm1=best.imaginary_cm1,
        guess=best.trial.guess,
        bonds_formed=[bond_name(before, pair) for pair in sorted(after.bonds - before.bonds)],
        bonds_broken=[bond_name(before, pair) for pair in sorted(before.bonds - after.bonds)],
        zero="separated" if step.are_apart[0] else "complex",
        barrier_kcal_mol=isomers[0].barrier_kcal_mol,
        free_energy_barrier_kcal_mol=isomers[0].free_energy_barrier_kcal_mol,
        reaction_energy_kcal_mol=plain.reaction_energy_kcal_mol,
        reaction_free_energy_kcal_mol=free and free.reaction_energy_kcal_mol,
        temperature_kelvin=kelvin,
        stereoisomers=isomers,
        reactants=step.reactants,
        products=step.products,
        other_conformers=[listed(saddle) for saddle in others],
        energies=Energies(
            endpoints=energetics(*on_path) if step.ends else None,
            endpoints_with_zpe=corrected(_WITH_ZPE, *on_path) if step.ends else None,
            separated=plain if all(step.are_apart) else None,
            separated_with_zpe=corrected(_WITH_ZPE, *lowest) if all(step.are_apart) else None,
        ),
    )


def result_of_minima(
    request: FindRequest, kelvin: float, step: Step, outcomes: list[AttemptResult]
) -> SearchResult:
    """Return the result of a step that has a path with no barrier."""
    sides = step.reactants, step.products
    verdict = Verdict(
        passed=False,
        stage="ts_optimization",
        message=f"A path joins the two sides, and {request.engine.label} has no barrier on it.",
        endpoints=tuple(".".join(species.smiles for species in side) for side in sides),
    )
    # The reactants stand in for the TS, so only the reaction energies are of use.
    groups = step.reactants, step.reactants, step.products
    free = corrected(_FREE, *groups)
    return result_of_search(
        request,
        verdict,
        outcomes,
        has_no_barrier=True,
        level=step.level,
        zero="separated" if step.are_apart[0] else "complex",
        reaction_energy_kcal_mol=energetics(*groups).reaction_energy_kcal_mol,
        reaction_free_energy_kcal_mol=free.reaction_energy_kcal_mol if free else None,
        temperature_kelvin=kelvin,
        reactants=step.reactants,
        products=step.products,
    )


class _Found(NamedTuple):
    """A minimum whose vibrations are not yet measured."""

    smiles: str
    frame: Frame
    state: tuple[int, int]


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
        """`passes` are distinct, and the lowest is first."""
        saddles: list[Saddle] = []
        for trial in passes:
            # Only the lowest TS of each stereoisomer has a barrier, and so needs its vibrations.
            is_lowest = all(each.isomer != isomer_of(trial.verdict) for each in saddles)
            saddles.append(self.saddle(trial, atom_maps, with_vibrations=is_lowest))
        best, isotopes = passes[0].verdict, saddles[0].species.isotopes
        sides, are_apart = [], []
        names = self._request.reaction.reactant_smiles, best.endpoints[1]
        for side, (smiles, end) in enumerate(zip(names, best.trace.ends, strict=True)):
            found, is_apart = self._side(side, smiles, end)
            labels = self._isotopes_of(found, end, isotopes)
            sides.append(tuple(map(self._minimum, found, labels)))
            are_apart.append(is_apart)
        ends = [self._minimum(_Found("", end, self._state), isotopes) for end in best.trace.ends]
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
        verdict = trial.verdict
        assert verdict.trace.optimized is not None  # a pass has one
        found = _Found("", verdict.trace.optimized, self._state)
        isotopes = isotopes_of_saddle(self._request.reaction, atom_maps, verdict)
        engine = self._saddle_engine
        modes_cm1 = self._wavenumbers_cm1(found, isotopes, engine) if with_vibrations else None
        if modes_cm1 is None:
            species = self._species(found, isotopes, None)
            return Saddle(trial, species, verdict.imaginary_cm1, engine)
        imaginary_cm1 = (float(modes_cm1[0]),) if isotopes else verdict.imaginary_cm1
        return Saddle(trial, self._species(found, isotopes, modes_cm1[1:]), imaginary_cm1, engine)

    def _side(self, side: int, smiles: str, end: Frame) -> tuple[tuple[_Found, ...], bool]:
        """Return a side's lowest species, and whether they are its separate molecules.

        `end` is an end of the IRC. It is a candidate only where the SMILES cannot stand for it,
        since the reactants must have one energy whichever TS was found.
        """
        smiles, given = plain_smiles(smiles), (self._request.reactant, self._request.product)[side]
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
        return (whole or _Found(smiles, end, self._state),), len(parts) == 1

    def _isotopes_of(
        self, molecules: Sequence[_Found], end: Frame, isotopes: Isotopes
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
        return [each if any(each) else () for each in labels]

    def _minimum(self, found: _Found, isotopes: Isotopes) -> MeasuredSpecies:
        modes_cm1 = self._wavenumbers_cm1(found, isotopes, self._request.engine)
        return self._species(found, isotopes, modes_cm1)

    def _species(
        self, found: _Found, isotopes: Isotopes, modes_cm1: Array | None
    ) -> MeasuredSpecies:
        (charge, multiplicity), structure = found.state, found.frame.structure
        masses, zero_point, free = masses_dalton(structure.numbers, isotopes), None, None
        if modes_cm1 is not None:
            # A slightly imaginary mode that is left is a soft one that was measured roughly.
            real_cm1, is_solute = np.abs(modes_cm1), bool(self._request.engine.solvent)
            zero_point = zero_point_hartree(real_cm1)
            free = found.frame.energy_hartree + free_energy_correction_hartree(
                structure, real_cm1, multiplicity, self._kelvin, is_solute, masses
            )
        plain = Structure(structure.numbers, structure.coordinates_angstrom)
        return MeasuredSpecies(
            smiles=found.smiles,
            charge=charge,
            multiplicity=multiplicity,
            energy_hartree=found.frame.energy_hartree,
            zero_point_hartree=zero_point,
            free_energy_hartree=free,
            symmetry_number=symmetry_number(structure, masses),
            xyz=format_xyz(plain.with_state(*found.state), found.frame.comment),
            isotopes=isotopes,
        )

    def _lowest(
        self,
        side: int,
        smiles: str,
        state: tuple[int, int],
        starts: Sequence[Structure],
        accepts: Callable[[BondGraph], bool] | None = None,
    ) -> _Found | None:
        given = smiles, state, self._request.engine, _CANDIDATES[side]
        try:
            found: Minimum | None
            if starts or accepts:
                found = lowest_minimum(*given, starts, accepts, self._executor)
            elif (found := _KNOWN.get(given)) is None:
                found = _KNOWN[given] = lowest_minimum(*given, executor=self._executor)
        except (SurfaceError, UnsupportedError):
            return None
        self.gradient_calls += found.gradient_calls
        return _Found(found.smiles, found.frame, state) if found.frame else None

    def _in_order_of(self, drawn: Chem.Mol, structure: Structure) -> Structure:
        graphs = graph_of_molecule(drawn), graph_of_structure(structure)
        return structure.reordered(closest_image(*map(self._matcher.significant, graphs)))

    def _wavenumbers_cm1(self, found: _Found, isotopes: Isotopes, engine: Engine) -> Array | None:
        """Return the modes, lowest first, or None if the engine has no answer."""
        structure = found.frame.structure
        if len(structure) == 1:
            return np.empty(0)
        try:
            surface = engine.surface(structure, *found.state)
            walker = measured_walker(surface, structure)
        except (SurfaceError, UnsupportedError):
            return None
        self.gradient_calls += surface.gradient_calls
        masses = masses_dalton(structure.numbers, isotopes)
        with one_thread():
            return analyse_vibrations(walker, masses).wavenumbers_cm1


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


def zero_point_hartree(wavenumbers_cm1: Array) -> float:
    return float(100 * h * c * wavenumbers_cm1.sum() / 2 / _HARTREE_JOULE)


def free_energy_correction_hartree(
    structure: Structure,
    wavenumbers_cm1: Array,
    multiplicity: int,
    temperature_kelvin: float,
    in_solution: bool,
    atoms_dalton: Array | None = None,
) -> float:
    """Return G − E at 1 atm, or at 1 mol/L in solution. `wavenumbers_cm1` are the real modes.

    Soft modes have the quasi-RRHO entropy of Grimme, Chem. Eur. J. 18, 9955 (2012).
    """
    if atoms_dalton is None:
        atoms_dalton = masses_dalton(structure.numbers)
    kt, masses = k * temperature_kelvin, atomic_mass * atoms_dalton
    volume_m3 = 1e-3 / Avogadro if in_solution else kt / atm
    # Translation, rotation and spin add −kT ln(states) each: their heat cancels against TS.
    states = multiplicity * volume_m3 * (2 * pi * masses.sum() * kt / h**2) ** 1.5
    if len(structure) > 1:
        arms = 1e-10 * structure.coordinates_angstrom
        arms = arms - masses @ arms / masses.sum()
        spread = np.linalg.eigvalsh((masses * arms.T) @ arms)
        turns = 8 * pi**2 * (spread.sum() - spread) * kt / h**2
        states *= turns.max() if _is_linear(structure) else np.sqrt(pi * turns.prod())
        states /= symmetry_number(structure, atoms_dalton)
    wavenumbers = np.maximum(wavenumbers_cm1, _SOFTEST_CM1)
    quanta = 100 * h * c * wavenumbers / kt
    heat = quanta * np.exp(-quanta) / -np.expm1(-quanta)
    harmonic = heat - np.log(-np.expm1(-quanta))
    inertia = 1 / (8 * pi**2 * 100 * c * wavenumbers / h + 1 / _ROTOR_INERTIA_KG_M2)
    rotor = (1 + np.log(8 * pi**3 * inertia * kt / h**2)) / 2
    weights = 1 / (1 + (_ROTOR_BELOW_CM1 / wavenumbers) ** 4)
    vibration = quanta / 2 + heat - weights * harmonic - (1 - weights) * rotor
    return float(kt * (vibration.sum() - np.log(states)) / _HARTREE_JOULE)


def symmetry_number(structure: Structure, atoms_dalton: Array | None = None) -> int:
    """Count the rotations that lay the structure on itself. Isotopes are unlike atoms."""
    kinds = structure.numbers if atoms_dalton is None else atoms_dalton
    points = structure.coordinates_angstrom - structure.coordinates_angstrom.mean(axis=0)
    unlike = np.where(np.equal.outer(kinds, kinds), 0, np.inf)
    if _is_linear(structure):
        is_even = (cdist(-points, points) + unlike).min(axis=1).max() < _SYMMETRIC_ANGSTROM
        return 1 + bool(is_even and len(structure) > 1)
    # A rotation is fixed by where it takes two atoms that are not in line with the centre.
    radii = np.linalg.norm(points, axis=1)
    first = int(radii.argmax())
    second = int(np.linalg.norm(np.cross(points, points[first]), axis=1).argmax())
    alike = np.abs(radii[:, None] - radii) + unlike < 2 * _SYMMETRIC_ANGSTROM
    images = set()
    for one in np.flatnonzero(alike[first]):
        for other in np.flatnonzero(alike[second]):
            if np.linalg.norm(np.cross(points[one], points[other])) > _SYMMETRIC_ANGSTROM**2:
                turned = points @ _axes(*points[[first, second]]).T @ _axes(*points[[one, other]])
                image = (cdist(turned, points) + unlike).argmin(axis=1)
                misses = np.linalg.norm(superposed(points, points[image]) - points[image], axis=1)
                if misses.max() < _SYMMETRIC_ANGSTROM:
                    images.add(tuple(image))
    return len(images)


def _axes(first: Array, second: Array) -> Array:
    normal = np.cross(first, second)
    axes = np.array([first, normal, np.cross(first, normal)])
    return axes / np.linalg.norm(axes, axis=1, keepdims=True)


def _is_linear(structure: Structure) -> bool:
    return rigid_motions(structure.coordinates_bohr).shape[1] < 6 if len(structure) > 1 else True
