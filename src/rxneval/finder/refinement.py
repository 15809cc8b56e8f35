"""Refining a step's saddles and minima at a higher level of theory.

A gradient there costs thousands of GFN2-xTB's, so each species starts with the search's exact
Hessian, and stops once a Newton step promises little. Thermal terms stay those of the search.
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
from rxneval.finder.barrierless import EngineWithHill
from rxneval.finder.barriers import Saddle, Step
from rxneval.finder.conformers.minima import measured_walker
from rxneval.finder.isotopes import masses_dalton
from rxneval.finder.levels import HigherLevel, StoredSurface, fingerprint
from rxneval.finder.progress import SearchProgress
from rxneval.finder.request import FindRequest
from rxneval.finder.result import MeasuredSpecies
from rxneval.qc.engines import Engine
from rxneval.qc.search.branch import frame_of
from rxneval.qc.search.steps import bfgs_update, bofill_update, restricted_step
from rxneval.qc.search.walker import Walker
from rxneval.qc.surface import Surface, SurfaceError
from rxneval.qc.verdict import Frame
from rxneval.qc.vibrations import analyse_vibrations
from rxneval.support.wording import counted

# What the next Newton step may promise, for it to be the last. It is still taken, so the error
# that is left is a small part of this.
_SETTLED_MINIMUM_KCAL_MOL, _SETTLED_SADDLE_KCAL_MOL = 2.0, 1.0
_MAX_GRADIENTS = 15
_RADIUS_AU, _PROBE_AU = 0.4, 0.1
_SOFTEST_AU = 0.01  # along a flatter mode, a step would follow the noise of the gradient
_MAX_DRIFT_ANGSTROM = 1.0
_LEAST_STRETCH = 0.1  # of a changing bond, in a unit step along the followed mode
# The search's ranking can be this far off, between stereoisomers and between conformers.
ISOMER_WINDOW_KCAL_MOL, _CONFORMER_WINDOW_KCAL_MOL = 5.0, 2.0
_MAX_ISOMERS, _MAX_OTHER_CONFORMERS = 4, 2
# For the estimate of the time: the usual number of calculations, and how their cost grows.
_CALCULATIONS_PER_MINIMUM, _CALCULATIONS_PER_SADDLE = 3, 5
_COST_POWER = 2.5


class LostError(Exception):
    """The higher level has no such stationary point nearby. The message says what happened."""


class Refined(NamedTuple):
    step: Step | None  # None if no TS survived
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
) -> Refined:
    """Refine the lowest TS of each stereoisomer among `step.saddles`, and both sides' minima."""
    refiner = _Refiner(request, level, _Clock(step, level.label, progress))
    by_isomer: dict[str, list[Saddle]] = {}
    for saddle in step.saddles:
        by_isomer.setdefault(saddle.isomer, []).append(saddle)
    with threadpool_limits(threads):
        saddles = [found for each in by_isomer.values() if (found := refiner.lowest_saddle(each))]
        if step.saddles and not saddles:
            return Refined(None, refiner.notes)
        try:
            reactants = tuple(map(refiner.minimum, step.reactants))
            products = tuple(map(refiner.minimum, step.products))
        except SurfaceError as error:
            return Refined(None, [*refiner.notes, f"{error}, for a reactant or a product."])
    saddles.sort(key=lambda saddle: saddle.species.energy_hartree)
    refined = Step(level.label, reactants, products, step.are_apart, tuple(saddles))
    return Refined(refined, refiner.notes)


class _Refiner:
    def __init__(self, request: FindRequest, level: HigherLevel, clock: "_Clock") -> None:
        self.notes: list[str] = []
        self._request, self._level, self._clock = request, level, clock
        self._keys = {
            engine: fingerprint(engine, request.reaction)
            for engine in {level.for_energies, level.for_geometries}
        }

    def minimum(self, species: MeasuredSpecies) -> MeasuredSpecies:
        self._clock.begin(species.smiles, species, _CALCULATIONS_PER_MINIMUM)
        for_geometry, for_energy = self._surfaces(species)
        geometry = parse_xyz(species.xyz)
        try:
            if len(geometry) > 1:
                geometry = _start_walk(species, self._request.engine, for_geometry, ()).converge()
        except LostError as lost:
            self.notes.append(
                f"{species.smiles} may not be a minimum at {self._level.label}: {lost}. Its energy "
                f"is that of its {self._request.engine.label} geometry."
            )
        return _moved_to(species, geometry, for_energy)

    def lowest_saddle(self, conformers: Sequence[Saddle]) -> Saddle | None:
        """Rank one stereoisomer's TSs by one gradient each, and refine the first that survives."""
        self._clock.begin("a TS", conformers[0].species, _CALCULATIONS_PER_SADDLE)
        walks, reasons = [], []
        for saddle in conformers:
            bonds = changing_bonds(self._request.reaction, saddle.trial.verdict)
            for_geometry, for_energy = self._surfaces(saddle.species)
            try:
                walk = _start_walk(saddle.species, saddle.engine, for_geometry, bonds)
            except SurfaceError as error:
                reasons.append(str(error))
            else:
                walks.append((walk, saddle, for_energy))
        for walk, saddle, for_energy in sorted(walks, key=lambda row: row[0].expected_hartree()):
            try:
                species = _moved_to(saddle.species, walk.converge(), for_energy)
            except (LostError, SurfaceError) as error:
                reasons.append(str(error))
                continue
            if isinstance(saddle.engine, EngineWithHill):
                # The hill's own frequency means nothing.
                masses = masses_dalton(walk.start.numbers, species.isotopes)
                lowest_cm1 = analyse_vibrations(walk.walker, masses).wavenumbers_cm1[0]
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
            StoredSurface(surface, f"{self._keys[engine]} {state}", self._clock.count)
            for engine, surface in zip(
                (level.for_geometries, level.for_energies),
                level.surfaces(parse_xyz(species.xyz), *state),
                strict=True,
            )
        )
        return for_geometry, for_energy


def _start_walk(
    species: MeasuredSpecies, engine: Engine, higher: Surface, bonds: Sequence[Bond]
) -> "_Walk":
    """Return a walk on the `higher` surface, with the Hessian of the `engine` that searched."""
    start = parse_xyz(species.xyz)
    walker = measured_walker(engine.surface(start, species.charge, species.multiplicity), start)
    mode = walker.basis.to_cartesian @ walker.modes()[1][:, 0] if bonds else None
    walker.surface, walker.point = higher, higher.point(start.coordinates_bohr)
    return _Walk(walker, start, bonds, mode, needs_probe=isinstance(engine, EngineWithHill))


def _moved_to(species: MeasuredSpecies, geometry: Structure, surface: Surface) -> MeasuredSpecies:
    """Return the species with a new geometry and energy. It keeps its thermal terms."""
    energy = surface.energy(geometry.coordinates_bohr)
    free = species.free_energy_hartree
    stated = geometry.with_state(species.charge, species.multiplicity)
    changes = {
        "energy_hartree": energy,
        "free_energy_hartree": None if free is None else free - species.energy_hartree + energy,
        "xyz": format_xyz(stated, Frame(stated, energy).comment),
    }
    return species.model_copy(update=changes)


@dataclass
class _Walk:
    """Quasi-Newton steps on the higher surface: up the reaction's mode, and down all others."""

    walker: Walker
    start: Structure
    bonds: Sequence[Bond]  # that the reaction changes. A minimum has none.
    mode: Array | None  # the reaction's, as the Cartesian displacements of a unit step
    needs_probe: bool  # whether the curvature along that mode is still only a hill's

    def expected_hartree(self) -> float:
        """Return the energy that a Newton step from here predicts."""
        curvatures, modes = self._modes()
        slopes = self.walker.gradient_au @ modes
        return self.walker.point.energy_hartree - float((slopes**2 / curvatures).sum()) / 2

    def converge(self) -> Structure:
        """Return the stationary point's geometry, or raise `LostError`."""
        walker, is_saddle = self.walker, self.mode is not None
        limit = _SETTLED_SADDLE_KCAL_MOL if is_saddle else _SETTLED_MINIMUM_KCAL_MOL
        for _ in range(_MAX_GRADIENTS):
            curvatures, modes = self._modes()
            slopes = walker.gradient_au @ modes
            step = walker.limited(
                modes @ restricted_step(curvatures, slopes, _RADIUS_AU, uphill=int(is_saddle))
            )
            # Rises and falls must not cancel.
            promised = HARTREE_KCAL_MOL * float((slopes**2 / np.abs(curvatures)).sum()) / 2
            if is_saddle:
                self.mode = walker.basis.to_cartesian @ modes[:, 0]
            if promised < limit and (curvatures[0] < 0) == is_saddle:
                if not self.needs_probe:
                    return self._checked(walker.basis.displaced(step))
                # A flat shoulder has a small gradient too. A step along the mode tells them apart.
                step, self.needs_probe = np.copysign(_PROBE_AU, slopes[0]) * modes[:, 0], False
            walker.move_to(walker.try_step(step, 0.1), bofill_update if is_saddle else bfgs_update)
            self._checked(walker.point.coordinates_bohr)
        raise LostError(f"{_MAX_GRADIENTS} steps on that surface did not reach it")

    def _modes(self) -> tuple[Array, Array]:
        """Return the curvatures and the modes: the reaction's, and then the rest made positive."""
        curvatures, modes = self.walker.modes()
        sizes = np.maximum(np.abs(curvatures), _SOFTEST_AU)
        order = np.argsort(sizes, kind="stable").tolist()
        if self.mode is not None:
            # The lowest mode may be a soft one that leads away from the reaction.
            overlaps = self.walker.basis.from_cartesian(self.mode) @ modes
            followed = int(np.abs(overlaps).argmax())
            sizes[followed] = np.copysign(sizes[followed], curvatures[followed])
            order.remove(followed)
            order.insert(0, followed)
        return sizes[order], modes[:, order]

    def _checked(self, coordinates_bohr: Array) -> Structure:
        """Return a geometry, if it is still the same species."""
        moved = frame_of(
            self.start.numbers, replace(self.walker.point, coordinates_bohr=coordinates_bohr)
        ).structure
        before, after = graph_of_structure(self.start), graph_of_structure(moved)
        # Near the changing bonds, and at a metal, a contact can come and go with a small move.
        reacting = {atom for pair in self.bonds for atom in pair}
        contacts = {*before.metal_contacts(), *after.metal_contacts()}
        if any(not reacting >= {*pair} for pair in (before.bonds ^ after.bonds) - contacts):
            raise LostError("other bonds change on that surface")
        if self.mode is not None and not self._is_reacting(moved, self.mode.reshape(-1, 3)):
            raise LostError("the climb left the reaction, so that level may have no barrier here")
        return moved

    def _is_reacting(self, moved: Structure, mode: Array) -> bool:
        """Say whether the changing bonds are still near their start, and the mode stretches one."""
        first, second = np.transpose(self.bonds)
        along = moved.coordinates_angstrom[first] - moved.coordinates_angstrom[second]
        lengths = np.linalg.norm(along, axis=1)
        drifts = np.abs(lengths - self.start.distances_angstrom()[first, second])
        stretches = np.abs(((mode[first] - mode[second]) * along).sum(axis=1)) / lengths
        return drifts.max() < _MAX_DRIFT_ANGSTROM and stretches.max() > _LEAST_STRETCH


class _Clock:
    """Reports each calculation, with an estimate of the time that is left."""

    def __init__(self, step: Step, level: str, progress: SearchProgress) -> None:
        self._level, self._progress = level, progress
        isomers = {saddle.isomer: saddle.species for saddle in step.saddles}
        saddles_cost = sum(map(_cost, isomers.values())) * _CALCULATIONS_PER_SADDLE
        minima_cost = sum(map(_cost, step.reactants + step.products)) * _CALCULATIONS_PER_MINIMUM
        self._later_cost = saddles_cost + minima_cost
        self._paid_cost = self._paid_seconds = self._cost = 0.0
        self._name, self._expected, self._count, self._since = "", 0, 0, time.monotonic()

    def begin(self, name: str, species: MeasuredSpecies, calculations: int) -> None:
        self._name, self._cost, self._expected = name, _cost(species), calculations
        self._later_cost -= self._cost * calculations
        self._report()

    def count(self, was_stored: bool) -> None:
        now = time.monotonic()
        if not was_stored:
            self._paid_cost += self._cost
            self._paid_seconds += now - self._since
        self._since, self._count, self._expected = now, self._count + 1, max(self._expected - 1, 1)
        self._report()

    def _report(self) -> None:
        text = f"refining {self._name} at {self._level}, {counted(self._count, 'calculation')} done"
        if self._paid_cost:
            cost_left = self._later_cost + self._cost * self._expected
            seconds = cost_left * self._paid_seconds / self._paid_cost
            left = f"{seconds / 60:.0f} min" if seconds > 100 else f"{seconds:.0f} s"
            text += f", about {left} left"
        self._progress.report(text)


def _cost(species: MeasuredSpecies) -> float:
    """Return the relative cost of one calculation. A hydrogen has a third of a carbon's basis."""
    size = sum(3 if number > 2 else 1 for number in parse_xyz(species.xyz).numbers)
    return size**_COST_POWER
