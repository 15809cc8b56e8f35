"""Refining a step's saddles and minima at a higher level of theory.

One gradient there costs as much as thousands in GFN2-xTB. So each optimisation starts with the
search's exact Hessian, and stops once a Newton step is predicted to change the energy little.
Thermal corrections are not computed again.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from rxneval.chem.bonds.graph import Bond, graph_of_structure
from rxneval.chem.formats.xyz import format_xyz, parse_xyz
from rxneval.chem.structure import HARTREE_KCAL_MOL, Array, Structure, kcal_mol
from rxneval.finder.attempts import changing_bonds
from rxneval.finder.bias import BiasedEngine
from rxneval.finder.conformers.minima import walker_with_hessian
from rxneval.finder.isotopes import masses_dalton
from rxneval.finder.levels import CachedSurface, HigherLevel, fingerprint
from rxneval.finder.progress import SearchProgress
from rxneval.finder.request import FindRequest
from rxneval.finder.result import MeasuredSpecies
from rxneval.finder.species import Saddle, Step
from rxneval.qc.engines import Engine
from rxneval.qc.search.branch import frame_of
from rxneval.qc.search.steps import bfgs_update, bofill_update, restricted_step
from rxneval.qc.search.walker import Walker
from rxneval.qc.surface import Surface, SurfaceError
from rxneval.qc.verdict import Frame
from rxneval.qc.vibrations import analyse_vibrations
from rxneval.support.wording import counted

# Converged when the next Newton step is predicted to change the energy by less than this. That step
# is still taken, so the remaining error is much smaller.
_MINIMUM_CONVERGED_KCAL_MOL, _SADDLE_CONVERGED_KCAL_MOL = 2.0, 1.0
_MAX_GRADIENTS = 15
_TRUST_RADIUS_AU, _PROBE_STEP_AU = 0.4, 0.1
_MIN_CURVATURE_AU = 0.01  # along a flatter mode, a step would follow the noise of the gradient
_MAX_DRIFT_ANGSTROM = 1.0
_MIN_STRETCH = 0.1  # of a changing bond, in a unit step along the followed mode
# The search's ranking can be this far off, between stereoisomers and between conformers.
ISOMER_WINDOW_KCAL_MOL, _CONFORMER_WINDOW_KCAL_MOL = 5.0, 2.0
_MAX_ISOMERS, _MAX_OTHER_CONFORMERS = 4, 2
# For the estimate of the time: the usual number of calculations, and how their cost grows.
_CALCULATIONS_PER_MINIMUM, _CALCULATIONS_PER_SADDLE = 3, 5
_COST_POWER = 2.5


class StationaryPointLostError(Exception):
    """The higher level has no such stationary point nearby. The message says what happened."""


class RefinedStep(NamedTuple):
    step: Step | None  # None if the higher level has none of the TSs
    notes: list[str]


def low_saddles(saddles: Sequence[Saddle]) -> list[Saddle]:
    """Return the saddles that could be the lowest at a higher level, or compete with it."""
    best = saddles[0]
    isomers: dict[str, Saddle] = {}
    conformers = []
    for saddle in saddles:
        above = kcal_mol(saddle.species.energy_hartree - best.species.energy_hartree)
        if saddle.isomer not in isomers and above <= ISOMER_WINDOW_KCAL_MOL:
            isomers[saddle.isomer] = saddle
        elif saddle.isomer == best.isomer and above <= _CONFORMER_WINDOW_KCAL_MOL:
            conformers.append(saddle)
    return [*list(isomers.values())[:_MAX_ISOMERS], *conformers[:_MAX_OTHER_CONFORMERS]]


def refine_step(
    request: FindRequest, step: Step, level: HigherLevel, threads: int, progress: SearchProgress
) -> RefinedStep:
    """Refine the lowest TS of each stereoisomer among `step.saddles`, and both sides' minima."""
    refiner = _Refiner(request, level, _TimeEstimator(step, level.label, progress))
    by_isomer: dict[str, list[Saddle]] = {}
    for saddle in step.saddles:
        by_isomer.setdefault(saddle.isomer, []).append(saddle)
    # BLAS has threads of its own, which would compete with OpenMP's: that is slower than one core.
    with threadpool_limits({"openmp": threads, "blas": 1}):
        lowest = [refiner.lowest_saddle(conformers) for conformers in by_isomer.values()]
        saddles = [saddle for saddle in lowest if saddle is not None]
        if step.saddles and not saddles:
            return RefinedStep(None, refiner.notes)
        try:
            reactants = tuple(map(refiner.minimum, step.reactants))
            products = tuple(map(refiner.minimum, step.products))
        except SurfaceError as error:
            return RefinedStep(None, [*refiner.notes, f"{error}, for a reactant or a product."])
    saddles.sort(key=lambda saddle: saddle.species.energy_hartree)
    refined = Step(level.label, reactants, products, step.are_apart, tuple(saddles))
    return RefinedStep(refined, refiner.notes)


class _Refiner:
    """Optimises species at the higher level, and collects notes on those that fail."""

    def __init__(self, request: FindRequest, level: HigherLevel, timer: "_TimeEstimator") -> None:
        self.notes: list[str] = []
        self._request, self._level, self._timer = request, level, timer
        self._cache_keys = {
            engine: fingerprint(engine, request.reaction)
            for engine in {level.for_energies, level.for_geometries}
        }

    def minimum(self, species: MeasuredSpecies) -> MeasuredSpecies:
        self._timer.begin(species.smiles, species, _CALCULATIONS_PER_MINIMUM)
        for_geometry, for_energy = self._surfaces(species)
        geometry = parse_xyz(species.xyz)
        try:
            if len(geometry) > 1:
                geometry = _start_optimisation(
                    species, self._request.engine, for_geometry
                ).converge()
        except StationaryPointLostError as error:
            self.notes.append(
                f"{species.smiles} may not be a minimum at {self._level.label}: {error}. "
                f"Its energy is that of its {self._request.engine.label} geometry."
            )
        return _with_geometry(species, geometry, for_energy)

    def lowest_saddle(self, conformers: Sequence[Saddle]) -> Saddle | None:
        """Rank one stereoisomer's TSs by one gradient each, and return the first that converges."""
        self._timer.begin("a TS", conformers[0].species, _CALCULATIONS_PER_SADDLE)
        optimisations, reasons = [], []
        for saddle in conformers:
            bonds = changing_bonds(self._request.reaction, saddle.trial.verdict)
            for_geometry, for_energy = self._surfaces(saddle.species)
            try:
                optimisation = _start_optimisation(
                    saddle.species, saddle.engine, for_geometry, bonds, saddle.needs_probe
                )
            except SurfaceError as error:
                reasons.append(str(error))
            else:
                optimisations.append((optimisation, saddle, for_energy))
        for optimisation, saddle, for_energy in sorted(
            optimisations, key=lambda row: row[0].expected_hartree()
        ):
            try:
                species = _with_geometry(saddle.species, optimisation.converge(), for_energy)
            except (StationaryPointLostError, SurfaceError) as error:
                reasons.append(str(error))
                continue
            if isinstance(saddle.engine, BiasedEngine):
                # The frequency on the artificial hill has no meaning, so compute it again.
                masses = masses_dalton(optimisation.start.numbers, species.isotopes)
                lowest_cm1 = analyse_vibrations(optimisation.walker, masses).wavenumbers_cm1[0]
                return replace(saddle, species=species, imaginary_cm1=(float(lowest_cm1),))
            return replace(saddle, species=species)
        self.notes.append(
            f"The saddle that {conformers[0].engine.label} has for "
            f"{'>>'.join(conformers[0].trial.verdict.endpoints)} did not survive at "
            f"{self._level.label}: {reasons[0]}."
        )
        return None

    def _surfaces(self, species: MeasuredSpecies) -> tuple[Surface, Surface]:
        """Return the level's two surfaces for a species, with their results stored."""
        state, level = (species.charge, species.multiplicity), self._level
        for_geometry, for_energy = (
            CachedSurface(surface, f"{self._cache_keys[engine]} {state}", self._timer.count)
            for engine, surface in zip(
                (level.for_geometries, level.for_energies),
                level.surfaces(parse_xyz(species.xyz), *state),
                strict=True,
            )
        )
        return for_geometry, for_energy


def _start_optimisation(
    species: MeasuredSpecies,
    engine: Engine,
    higher_surface: Surface,
    bonds: Sequence[Bond] = (),
    needs_probe: bool = False,
) -> "_Optimisation":
    """Start on the higher surface, with the Hessian of the `engine` that did the search."""
    start = parse_xyz(species.xyz)
    walker = walker_with_hessian(engine.surface(start, species.charge, species.multiplicity), start)
    mode = walker.basis.to_cartesian @ walker.modes()[1][:, 0] if bonds else None
    walker.surface, walker.point = higher_surface, higher_surface.point(start.coordinates_bohr)
    return _Optimisation(walker, start, bonds, mode, needs_probe)


def _with_geometry(
    species: MeasuredSpecies, geometry: Structure, surface: Surface
) -> MeasuredSpecies:
    """Return the species with a new geometry and energy. It keeps its thermal terms."""
    energy = surface.energy(geometry.coordinates_bohr)
    free = species.free_energy_hartree
    structure = geometry.with_state(species.charge, species.multiplicity)
    changes = {
        "energy_hartree": energy,
        "free_energy_hartree": None if free is None else free - species.energy_hartree + energy,
        "xyz": format_xyz(structure, Frame(structure, energy).comment),
    }
    return species.model_copy(update=changes)


@dataclass
class _Optimisation:
    """Quasi-Newton steps on the higher surface: up the reaction's mode, and down all others."""

    walker: Walker
    start: Structure
    bonds: Sequence[Bond]  # that the reaction changes. A minimum has none.
    mode: Array | None  # the reaction's, as the Cartesian displacements of a unit step
    needs_probe: bool  # whether a top along that mode has yet to be seen

    def expected_hartree(self) -> float:
        """Return the energy that a Newton step from here predicts."""
        curvatures, modes = self._modes()
        slopes = self.walker.gradient_au @ modes
        return self.walker.point.energy_hartree - float((slopes**2 / curvatures).sum()) / 2

    def converge(self) -> Structure:
        """Return the stationary point's geometry, or raise `StationaryPointLostError`."""
        walker, is_saddle = self.walker, self.mode is not None
        limit = _SADDLE_CONVERGED_KCAL_MOL if is_saddle else _MINIMUM_CONVERGED_KCAL_MOL
        probed: Array | None = None  # the direction of the last step, if that was past the top
        for _ in range(_MAX_GRADIENTS):
            curvatures, modes = self._modes()
            slopes = walker.gradient_au @ modes
            step = walker.limited(
                modes @ restricted_step(curvatures, slopes, _TRUST_RADIUS_AU, uphill=int(is_saddle))
            )
            # Absolute values, so that uphill and downhill changes do not cancel.
            predicted_kcal_mol = (
                HARTREE_KCAL_MOL * float((slopes**2 / np.abs(curvatures)).sum()) / 2
            )
            uphill = np.copysign(1, slopes[0]) * modes[:, 0]
            if is_saddle:
                self.mode = walker.basis.to_cartesian @ uphill
                if probed is not None and probed @ self.mode < 0:
                    self.needs_probe = False
            probed = None
            if predicted_kcal_mol < limit and (curvatures[0] < 0) == is_saddle:
                if not self.needs_probe:
                    return self._checked_geometry(walker.basis.displaced(step))
                # A shoulder, or the tail where two molecules part, is flat and curves down too.
                # Only at a true top does the slope turn, a little further on.
                step, probed = step + _PROBE_STEP_AU * uphill, self.mode
            walker.move_to(walker.try_step(step, 0.1), bofill_update if is_saddle else bfgs_update)
            self._checked_geometry(walker.point.coordinates_bohr)
        raise StationaryPointLostError(f"{_MAX_GRADIENTS} steps on that surface did not reach it")

    def _modes(self) -> tuple[Array, Array]:
        """Return the curvatures and the modes: the reaction's, and then the rest made positive."""
        curvatures, modes = self.walker.modes()
        sizes = np.maximum(np.abs(curvatures), _MIN_CURVATURE_AU)
        order = np.argsort(sizes, kind="stable").tolist()
        if self.mode is not None:
            # The lowest mode may be a soft one that leads away from the reaction.
            overlaps = self.walker.basis.from_cartesian(self.mode) @ modes
            followed = int(np.abs(overlaps).argmax())
            sizes[followed] = np.copysign(sizes[followed], curvatures[followed])
            order.remove(followed)
            order.insert(0, followed)
        return sizes[order], modes[:, order]

    def _checked_geometry(self, coordinates_bohr: Array) -> Structure:
        """Return the geometry. Raise `StationaryPointLostError` if it is now another species."""
        moved = frame_of(
            self.start.numbers, replace(self.walker.point, coordinates_bohr=coordinates_bohr)
        ).structure
        before, after = graph_of_structure(self.start), graph_of_structure(moved)
        # Near the changing bonds, and at a metal, a contact can come and go with a small move.
        reacting = {atom for pair in self.bonds for atom in pair}
        contacts = {*before.metal_contacts(), *after.metal_contacts()}
        if any(not reacting >= {*pair} for pair in (before.bonds ^ after.bonds) - contacts):
            raise StationaryPointLostError("other bonds change on that surface")
        if self.mode is not None and not self._is_reacting(moved, self.mode.reshape(-1, 3)):
            raise StationaryPointLostError(
                "the climb left the reaction, so that level may have no barrier here, or a TS of "
                "quite another shape"
            )
        return moved

    def _is_reacting(self, moved: Structure, mode: Array) -> bool:
        """Say whether the changing bonds are still near their start, and the mode stretches one."""
        first, second = np.transpose(self.bonds)
        bond_vectors = moved.coordinates_angstrom[first] - moved.coordinates_angstrom[second]
        lengths = np.linalg.norm(bond_vectors, axis=1)
        drifts = np.abs(lengths - self.start.distances_angstrom()[first, second])
        stretches = np.abs(((mode[first] - mode[second]) * bond_vectors).sum(axis=1)) / lengths
        return drifts.max() < _MAX_DRIFT_ANGSTROM and stretches.max() > _MIN_STRETCH


class _TimeEstimator:
    """Reports each calculation, with an estimate of the time that is left."""

    def __init__(self, step: Step, level: str, progress: SearchProgress) -> None:
        self._level, self._progress = level, progress
        isomers = {saddle.isomer: saddle.species for saddle in step.saddles}
        saddles_cost = sum(map(_cost, isomers.values())) * _CALCULATIONS_PER_SADDLE
        minima_cost = sum(map(_cost, step.reactants + step.products)) * _CALCULATIONS_PER_MINIMUM
        self._cost_of_later_species = saddles_cost + minima_cost
        self._timed_cost = self._timed_seconds = self._cost = 0.0
        self._name, self._calculations_left, self._count, self._last_time = (
            "",
            0,
            0,
            time.monotonic(),
        )

    def begin(self, name: str, species: MeasuredSpecies, calculations: int) -> None:
        self._name, self._cost, self._calculations_left = name, _cost(species), calculations
        self._cost_of_later_species -= self._cost * calculations
        self._report()

    def count(self, was_cached: bool) -> None:
        now = time.monotonic()
        if not was_cached:
            self._timed_cost += self._cost
            self._timed_seconds += now - self._last_time
        self._last_time, self._count, self._calculations_left = (
            now,
            self._count + 1,
            max(self._calculations_left - 1, 1),
        )
        self._report()

    def _report(self) -> None:
        text = f"refining {self._name} at {self._level}, {counted(self._count, 'calculation')} done"
        if self._timed_cost:
            cost_left = self._cost_of_later_species + self._cost * self._calculations_left
            seconds = cost_left * self._timed_seconds / self._timed_cost
            left = f"{seconds / 60:.0f} min" if seconds > 100 else f"{seconds:.0f} s"
            text += f", about {left} left"
        self._progress.report(text)


def _cost(species: MeasuredSpecies) -> float:
    """Return the relative cost of one calculation. A hydrogen has a third of a carbon's basis."""
    size = sum(3 if number > 2 else 1 for number in parse_xyz(species.xyz).numbers)
    return size**_COST_POWER
