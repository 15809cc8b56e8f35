"""The energies and free energies of the species of one step, and its barriers on one zero."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import suppress

import numpy as np
from rdkit import Chem
from scipy.constants import Avogadro, atm, atomic_mass, c, h, k, physical_constants, pi
from scipy.spatial.distance import cdist

from rxneval.chem.bonds.alignment import closest_image
from rxneval.chem.bonds.graph import BondGraph, graph_of_molecule, graph_of_structure
from rxneval.chem.bonds.matching import ReactionMatcher, bond_name
from rxneval.chem.elements import MASSES_DALTON
from rxneval.chem.formats.xyz import format_xyz
from rxneval.chem.reaction import parse_smiles
from rxneval.chem.stereo import plain_smiles, up_to_mirror_image
from rxneval.chem.structure import Array, Structure, kcal_mol, superposed
from rxneval.finder.attempts import AttemptResult, TriedGuess
from rxneval.finder.conformers.minima import Minimum, lowest_minimum
from rxneval.finder.conformers.saddles import energy_of
from rxneval.finder.first_ts import result_of_search
from rxneval.finder.request import FindRequest
from rxneval.finder.result import (
    Energetics,
    Energies,
    MeasuredSpecies,
    OtherSaddle,
    SearchResult,
    Stereoisomer,
)
from rxneval.qc.search.coordinates import rigid_motions
from rxneval.qc.search.hessian import Differences, measure_hessian
from rxneval.qc.search.walker import Walker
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


def isomer_of(verdict: Verdict) -> str:
    return up_to_mirror_image(">>".join(verdict.endpoints))


def with_barriers(
    request: FindRequest,
    kelvin: float,
    passes: list[TriedGuess],
    outcomes: list[AttemptResult],
    executor: Executor | None,
) -> SearchResult:
    """`passes` are distinct, and the lowest is first."""
    by_isomer: dict[str, list[Verdict]] = {}
    for trial in passes:
        by_isomer.setdefault(isomer_of(trial.verdict), []).append(trial.verdict)
    (best, *others), *_ = by_isomer.values()
    lab = Laboratory(request, kelvin, executor)
    start, end = best.trace.ends
    reactants, is_apart = lab.side(0, request.reaction.reactant_smiles, start)
    products, ends_apart = lab.side(1, best.endpoints[1], end)

    def listed(verdict: Verdict) -> OtherSaddle:
        above = kcal_mol(energy_of(verdict) - energy_of(best))
        return OtherSaddle(above_kcal_mol=above, **dict(verdict))

    saddles, isomers = [], []
    for verdict, *_ in by_isomer.values():
        assert verdict.trace.optimized is not None  # a pass has one
        saddles.append([lab.species("", verdict.trace.optimized, is_saddle=True)])
        lowest = reactants, saddles[-1], products
        plain, free = energetics(*lowest), corrected(_FREE, *lowest)
        isomers.append(
            Stereoisomer(
                barrier_kcal_mol=plain.forward_barrier_kcal_mol,
                free_energy_barrier_kcal_mol=free.forward_barrier_kcal_mol if free else None,
                **dict(listed(verdict)),
            )
        )
    on_path = [lab.species("", start)], saddles[0], [lab.species("", end)]
    lowest = reactants, saddles[0], products
    plain, free = energetics(*lowest), corrected(_FREE, *lowest)
    significant = ReactionMatcher(request.reaction).significant
    before, after = (significant(graph_of_structure(each.structure)) for each in (start, end))
    outcomes[-1].gradient_calls += lab.gradient_calls
    return result_of_search(
        request,
        best,
        outcomes,
        guess=passes[0].guess,
        bonds_formed=[bond_name(before, pair) for pair in sorted(after.bonds - before.bonds)],
        bonds_broken=[bond_name(before, pair) for pair in sorted(before.bonds - after.bonds)],
        zero="separated" if is_apart else "complex",
        barrier_kcal_mol=isomers[0].barrier_kcal_mol,
        free_energy_barrier_kcal_mol=isomers[0].free_energy_barrier_kcal_mol,
        reaction_energy_kcal_mol=plain.reaction_energy_kcal_mol,
        reaction_free_energy_kcal_mol=free and free.reaction_energy_kcal_mol,
        temperature_kelvin=kelvin,
        stereoisomers=isomers,
        reactants=reactants,
        products=products,
        other_conformers=[listed(verdict) for verdict in others],
        energies=Energies(
            endpoints=energetics(*on_path),
            endpoints_with_zpe=corrected(_WITH_ZPE, *on_path),
            separated=plain if is_apart and ends_apart else None,
            separated_with_zpe=corrected(_WITH_ZPE, *lowest) if is_apart and ends_apart else None,
        ),
    )


class Laboratory:
    """Measures the species of one reaction, and counts the gradients that this takes."""

    def __init__(self, request: FindRequest, kelvin: float, executor: Executor | None) -> None:
        self.gradient_calls = 0
        self._request, self._kelvin, self._executor = request, kelvin, executor
        self._state = request.reaction.charge, request.reaction.multiplicity
        self._matcher = ReactionMatcher(request.reaction)

    def side(self, side: int, smiles: str, end: Frame) -> tuple[tuple[MeasuredSpecies, ...], bool]:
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
            zero_point, is_solute = zero_point_hartree(real_cm1), bool(self._request.engine.solvent)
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
        return self.species(found.smiles, found.frame, state) if found.frame else None

    def _in_order_of(self, drawn: Chem.Mol, structure: Structure) -> Structure:
        graphs = graph_of_molecule(drawn), graph_of_structure(structure)
        return structure.reordered(closest_image(*map(self._matcher.significant, graphs)))

    def _wavenumbers_cm1(self, structure: Structure, state: tuple[int, int]) -> Array:
        if len(structure) == 1:
            return np.empty(0)
        surface = self._request.engine.surface(structure, *state)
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


def zero_point_hartree(wavenumbers_cm1: Array) -> float:
    return float(100 * h * c * wavenumbers_cm1.sum() / 2 / _HARTREE_JOULE)


def free_energy_correction_hartree(
    structure: Structure,
    wavenumbers_cm1: Array,
    multiplicity: int,
    temperature_kelvin: float,
    in_solution: bool,
) -> float:
    """Return G − E at 1 atm, or at 1 mol/L in solution. `wavenumbers_cm1` are the real modes."""
    kt, masses = k * temperature_kelvin, atomic_mass * MASSES_DALTON[list(structure.numbers)]
    volume_m3 = 1e-3 / Avogadro if in_solution else kt / atm
    # Translation, rotation and spin add −kT ln(states) each: their heat cancels against TS.
    states = multiplicity * volume_m3 * (2 * pi * masses.sum() * kt / h**2) ** 1.5
    if len(structure) > 1:
        arms = 1e-10 * structure.coordinates_angstrom
        arms = arms - masses @ arms / masses.sum()
        spread = np.linalg.eigvalsh((masses * arms.T) @ arms)
        turns = 8 * pi**2 * (spread.sum() - spread) * kt / h**2
        states *= turns.max() if _is_linear(structure) else np.sqrt(pi * turns.prod())
        states /= symmetry_number(structure)
    wavenumbers = np.maximum(wavenumbers_cm1, _SOFTEST_CM1)
    quanta = 100 * h * c * wavenumbers / kt
    heat = quanta * np.exp(-quanta) / -np.expm1(-quanta)
    harmonic = heat - np.log(-np.expm1(-quanta))
    inertia = 1 / (8 * pi**2 * 100 * c * wavenumbers / h + 1 / _ROTOR_INERTIA_KG_M2)
    rotor = (1 + np.log(8 * pi**3 * inertia * kt / h**2)) / 2
    weights = 1 / (1 + (_ROTOR_BELOW_CM1 / wavenumbers) ** 4)
    vibration = quanta / 2 + heat - weights * harmonic - (1 - weights) * rotor
    return float(kt * (vibration.sum() - np.log(states)) / _HARTREE_JOULE)


def symmetry_number(structure: Structure) -> int:
    """Count the rotations that lay the structure on itself."""
    points = structure.coordinates_angstrom - structure.coordinates_angstrom.mean(axis=0)
    unlike = np.where(np.equal.outer(structure.numbers, structure.numbers), 0, np.inf)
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
