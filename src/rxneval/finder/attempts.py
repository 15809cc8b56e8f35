"""One attempt at a TS: build a TS-like geometry, make a guess from it, and validate the guess.

Throughout the finder, side 0 is the reactant and side 1 is the product.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from rxneval.chem.bonds.changes import changes_between_graphs, same_up_to_symmetry
from rxneval.chem.bonds.graph import Bond, graph_of_structure
from rxneval.chem.bonds.matching import ReactionMatcher
from rxneval.chem.conformers import random_conformer
from rxneval.chem.elements import COVALENT_RADII_ANGSTROM
from rxneval.chem.poses.centre import ReactionCentre, reaction_centre
from rxneval.chem.poses.folding import (
    Pose,
    given_pose,
    is_new,
    random_pose,
    relaxed_pose,
    shape_restraints,
)
from rxneval.chem.poses.rules import bonding_at, single_bond_angstrom
from rxneval.chem.reaction import Reaction
from rxneval.chem.stereo import fits_stereochemistry
from rxneval.chem.structure import Array, Structure
from rxneval.finder.request import FindRequest, MappedSides
from rxneval.qc.protocol import PROTOCOLS
from rxneval.qc.search.branch import frame_of
from rxneval.qc.search.drive import peaks_of, relaxed_drive, springs_at
from rxneval.qc.search.relax import relax
from rxneval.qc.search.restrained import relax_restrained
from rxneval.qc.search.saddle import Ending, find_saddle
from rxneval.qc.search.string import relaxed_string
from rxneval.qc.search.walker import Walker
from rxneval.qc.surface import Surface, SurfaceError
from rxneval.qc.validator import one_thread
from rxneval.qc.verdict import Frame, Verdict

_MAX_TRIES_PER_SAMPLE = 8  # most fail when several stereocentres are new
# Subtracted from the cost of a pose made from the user's geometry, so that it is tried first.
_USER_GEOMETRY_BONUS = 1000.0
# How a guess was made. docs/finding.md describes the methods.
Method = Literal["rules", "climb", "drive", "string", "conformer", "known"]

# If a guess needs more optimiser steps than this, it is cheaper to try the next one.
_SCREENING_STEPS, _SHORT_SEARCH_STEPS = 80, 40
_DRIVE_STAGES, _STEPS_PER_STAGE, _END_STEPS = 5, 10, 40
_BROKEN_BOND_EXTRA_ANGSTROM = 1.3  # a bond that is this much longer than usual is broken
# Keys are upper limits on a changing bond's length, in covalent lengths. Values are the stretch
# that counts as a reaction, relative to the mode's largest displacement of an atom. A long bond
# needs more, since any rotation stretches it a little.
_MIN_STRETCH_BY_LENGTH = {1.75: 0.25, 2.3: 0.6}
_PARTIAL_BOND_LENGTHS = 1.05, 1.75  # also as multiples of the covalent length
MODE_IS_NOT_THE_REACTION = (
    "A saddle joins the two sides, but its mode is not the reaction: it is a turn or a drift, "
    "after which the bonds change with no barrier at this level."
)
_CLIMB_STAGE_BOHR = 0.2
_MAX_CLIMB_STAGES, _STEPS_PER_CLIMB_STAGE = 10, 12


@dataclass(frozen=True)
class Approach:
    """A TS-like geometry, folded from the reactant (side 0) or from the product (side 1)."""

    centre: ReactionCentre
    pose: Pose
    side: int
    side_on: bool


def find_approaches(
    atom_map: MappedSides, samples: int, rng: np.random.Generator, side_on: bool = False
) -> list[Approach]:
    """Return approaches that lead to the wanted stereoisomers, the most promising first.

    Samples alternate between the two sides. One that repeats a better one's geometry at the
    reaction centre comes last.
    """
    by_side: tuple[list[Approach], list[Approach]] = [], []
    for number in range(samples * _MAX_TRIES_PER_SAMPLE):
        side = number % 2
        if len(by_side[0]) + len(by_side[1]) >= samples:
            break
        user_geometry = atom_map.geometries[side] if number < 2 else None
        approach = sample_approach(atom_map, side, user_geometry, rng, side_on)
        if approach:
            by_side[side].append(approach)
    # Costs from the two sides are on different scales, so sort by rank first.
    ranked = [*enumerate(_distinct_first(by_side[0])), *enumerate(_distinct_first(by_side[1]))]
    ranked.sort(key=lambda pair: (pair[0], pair[1].pose.cost))
    return [approach for _, approach in ranked]


def _distinct_first(approaches: list[Approach]) -> list[Approach]:
    distinct: list[Approach] = []
    repeats: list[Approach] = []
    for approach in sorted(approaches, key=lambda approach: round(approach.pose.cost, 2)):
        if is_new(approach.centre, approach.pose, [other.pose for other in distinct]):
            distinct.append(approach)
        else:
            repeats.append(approach)
    return distinct + repeats


def sample_approach(
    atom_map: MappedSides,
    side: int,
    user_geometry: Structure | None,
    rng: np.random.Generator,
    side_on: bool,
    lengths_angstrom: Mapping[Bond, float] | None = None,
) -> Approach | None:
    """Fold one side into a TS-like pose. Return None if it has the wrong stereochemistry.

    Without a `user_geometry`, it starts from a random conformer and also tries the mirror image.
    `lengths_angstrom` are the lengths of the changing bonds, if they are known.
    """
    start = user_geometry or random_conformer(atom_map.molecules[side], rng)
    if start is None:
        return None
    centre = reaction_centre(start, atom_map.changes_from(side), atom_map.molecules[1 - side])
    restraints = shape_restraints(centre, bonding_at(centre, 0.5, side_on=side_on))
    if lengths_angstrom:
        lengths: dict[tuple[int, ...], float] = dict(lengths_angstrom.items())
        restraints = [
            restraint._replace(value=lengths.get(restraint.indices, restraint.value))
            for restraint in restraints
        ]
    pose = (given_pose if user_geometry else random_pose)(centre, restraints, rng)
    for mirror_sign in (1,) if user_geometry else (1, -1):
        folded = start.moved_to(mirror_sign * pose.coordinates_angstrom)
        if all(
            fits_stereochemistry(atom_map.molecules[s], folded, atom_map.graph(s)) for s in (0, 1)
        ):
            cost = pose.cost - _USER_GEOMETRY_BONUS if user_geometry else pose.cost
            return Approach(centre, Pose(folded.coordinates_angstrom, cost), side, side_on)
    return None


@dataclass(frozen=True)
class TriedGuess:
    """A guess, how it was made, and the validator's verdict on it."""

    method: Method
    guess: Structure
    verdict: Verdict


@dataclass
class AttemptResult:
    """The guesses that an attempt validated, the paths that it computed, and its cost."""

    trials: list[TriedGuess] = field(default_factory=list)
    paths: list[list[Frame]] = field(default_factory=list)  # from the reactant to the product
    gradient_calls: int = 0

    @property
    def passed(self) -> bool:
        return bool(self.trials) and self.trials[-1].verdict.passed


@dataclass(frozen=True)
class Attempt:
    """One attempt, which can be sent to a worker process.

    The methods `rules` and `climb` validate one guess. `drive` validates the maxima of a relaxed
    scan, and then the maximum of a string (a path that is relaxed as a whole).
    """

    request: FindRequest
    atom_map: MappedSides
    method: Method
    approach: Approach | None = (
        None  # None: use the string method between the user's two geometries
    )
    progress: float = 0.5  # how late the TS is, from 0 (reactant) to 1 (product)
    lead: float = 0.0  # how asynchronous the bond changes are, as in `bonding_at`
    ceiling_hartree: float | None = None  # a saddle above this energy is not validated

    def run(self) -> AttemptResult:
        outcome, reaction = AttemptResult(), self.request.reaction
        start = self._start()
        surface = self.request.engine.surface(start, reaction.charge, reaction.multiplicity)
        with one_thread():
            try:
                for method, guess in self._guesses(surface, start, outcome):
                    if self.ceiling_hartree is not None:
                        saddle = saddle_near(surface, guess)
                        if saddle is None or saddle.energy_hartree > self.ceiling_hartree:
                            continue
                        guess = saddle.structure
                    verdict = verdict_on(self.request, self.atom_map, guess, outcome)
                    outcome.trials.append(TriedGuess(method, guess, verdict))
                    if outcome.passed:
                        break
            except SurfaceError as error:
                verdict = Verdict(passed=False, stage="guess_preparation", message=f"{error}.")
                outcome.trials.append(TriedGuess(self.method, start, verdict))
        outcome.gradient_calls += surface.gradient_calls
        return outcome

    def _start(self) -> Structure:
        if self.method == "known" and self.request.known_saddle:
            return self.request.known_saddle
        if self.approach is None:
            return next(geometry for geometry in self.atom_map.geometries if geometry)
        centre, pose = self.approach.centre, self.approach.pose.coordinates_angstrom
        progress = 1 - self.progress if self.approach.side else self.progress
        mechanism = bonding_at(centre, progress, lead=self.lead, side_on=self.approach.side_on)
        restraints = shape_restraints(centre, mechanism)
        return centre.reactant.moved_to(relaxed_pose(centre, restraints, pose).coordinates_angstrom)

    def _guesses(
        self, surface: Surface, start: Structure, outcome: AttemptResult
    ) -> Iterator[tuple[Method, Structure]]:
        if self.method == "known":
            yield "known", start
            return
        if self.approach is None:
            path = [relax(surface, end, _END_STEPS) for end in self.atom_map.geometries if end]
        else:
            distances = start.distances_angstrom()
            fixed_lengths = {
                pair: float(distances[pair]) for pair in sorted(self.approach.centre.partial)
            }
            middle = next(relaxed_drive(surface, start, [fixed_lengths]))
            if self.method == "rules":
                yield "rules", middle.structure
                return
            if self.method == "climb":
                centre = self.approach.centre
                ridge = climb_to_ridge(surface, middle.structure, centre.formed, centre.broken)
                if ridge:
                    yield "climb", ridge
                return
            to_reactant, to_product = (
                self._drive_to(side, surface, middle, fixed_lengths) for side in (0, 1)
            )
            path = [*to_reactant[::-1], middle, *to_product]
            outcome.paths.append(path)
            for peak in peaks_of(path)[:2]:
                yield "drive", peak.structure
        string = relaxed_string(surface, path)
        outcome.paths.append(string)
        string_peaks = peaks_of(string)
        if string_peaks:
            yield "string", string_peaks[0].structure

    def _drive_to(
        self, side: int, surface: Surface, middle: Frame, fixed_lengths: dict[Bond, float]
    ) -> list[Frame]:
        """Scan the changing bonds to their lengths on one side, and then relax freely."""
        assert self.approach is not None
        bonds = self.atom_map.graph(side).bonds
        final_lengths = {}
        for pair in fixed_lengths:
            final_lengths[pair] = single_bond_angstrom(self.approach.centre, pair)
            if pair not in bonds:
                final_lengths[pair] += _BROKEN_BOND_EXTRA_ANGSTROM
        # Short stages come first, since the maximum is most likely near the start.
        stages = [
            {
                pair: length + fraction * (final_lengths[pair] - length)
                for pair, length in fixed_lengths.items()
            }
            for fraction in np.linspace(0, 0.9, _DRIVE_STAGES + 1)[1:] ** 1.3
        ]
        frames = list(relaxed_drive(surface, middle.structure, stages, _STEPS_PER_STAGE))
        end = relax(surface, frames[-1].structure, _END_STEPS)
        matcher = ReactionMatcher(self.request.reaction)
        is_side = matcher.is_product if side else matcher.is_reactant
        # If this side is not a minimum, it relaxes to something else, which is left out.
        return [*frames, end] if is_side(graph_of_structure(end.structure)) else frames


def saddle_near(surface: Surface, start: Structure) -> Frame | None:
    """Return the saddle that a short optimisation reaches, or None. No IRC is run."""
    settings = PROTOCOLS["fast"].suited_to(surface).saddle
    walker = Walker(surface, surface.point(start.coordinates_bohr))
    termination = find_saddle(
        walker, settings.model_copy(update={"max_steps": _SHORT_SEARCH_STEPS})
    )
    return frame_of(start.numbers, walker.point) if termination is Ending.CONVERGED else None


def verdict_on(
    request: FindRequest, atom_map: MappedSides, guess: Structure, outcome: AttemptResult
) -> Verdict:
    """Validate a guess with the protocol `fast`, and confirm a pass with the requested settings.

    A pass must also follow the user's atom map, and have a mode that changes a reacting bond, if
    the request asks for these. The gradients are counted in `outcome`.
    """
    fast = PROTOCOLS["fast"]
    short_search = fast.saddle.model_copy(update={"max_steps": _SCREENING_STEPS})
    screening = replace(
        request.screening, protocol=fast.model_copy(update={"saddle": short_search})
    )
    verdict = strict_verdict(screening, guess, outcome)
    if verdict.passed and verdict.trace.optimized and request.needs_confirmation:
        verdict = strict_verdict(request, verdict.trace.optimized.structure, outcome)
    if verdict.passed and request.is_mapped and not follows_map(request, atom_map, verdict):
        message = "The IRC joins the reactant and the product, but by another atom map."
    elif verdict.passed and request.checks_mode and not _has_reacting_mode(request, verdict):
        message = MODE_IS_NOT_THE_REACTION
    else:
        return verdict
    changes = {"passed": False, "stage": "endpoint_matching", "message": message}
    return verdict.model_copy(update=changes)


def changing_bonds(reaction: Reaction, verdict: Verdict) -> list[Bond]:
    """Return the bonds that only one end of a verdict's IRC has."""
    significant = ReactionMatcher(reaction).significant
    start, end = (significant(graph_of_structure(e.structure)) for e in verdict.trace.ends)
    return sorted(start.bonds ^ end.bonds)


def mode_changes_bonds(saddle: Structure, mode: Array, bonds: Iterable[Bond]) -> bool:
    """Return whether a mode of shape (atoms, 3) stretches one of these bonds while partly formed.

    If not, the saddle is a rotation or a translation, and the bonds change further downhill.
    """
    points, largest_move = saddle.coordinates_angstrom, np.linalg.norm(mode, axis=1).max()
    radii = COVALENT_RADII_ANGSTROM[list(saddle.numbers)]
    for first, second in bonds:
        bond_vector = points[first] - points[second]
        length = np.linalg.norm(bond_vector)
        stretch = abs((mode[first] - mode[second]) @ bond_vector) / length
        relative_length = length / (radii[first] + radii[second])
        min_stretch = next(
            (
                minimum
                for limit, minimum in _MIN_STRETCH_BY_LENGTH.items()
                if relative_length < limit
            ),
            np.inf,
        )
        if stretch > min_stretch * largest_move:
            return True
    return False


def is_loose(reaction: Reaction, verdict: Verdict) -> bool:
    """Return whether no changing bond of a saddle is yet partly formed.

    Such a saddle may only be where the molecules turn to face each other. The real barrier can lie
    further along the path, where a level that is too low has none.
    """
    assert verdict.trace.optimized is not None  # a pass has one
    saddle = verdict.trace.optimized.structure
    distances, radii = saddle.distances_angstrom(), COVALENT_RADII_ANGSTROM[list(saddle.numbers)]
    bonds = changing_bonds(reaction, verdict)
    shortest, longest = _PARTIAL_BOND_LENGTHS
    return bool(bonds) and not any(
        shortest < distances[first, second] / (radii[first] + radii[second]) < longest
        for first, second in bonds
    )


def _has_reacting_mode(request: FindRequest, verdict: Verdict) -> bool:
    saddle, mode = verdict.trace.optimized, verdict.trace.imaginary_mode
    if saddle is None or mode is None:
        return True  # an external program reported no mode to check
    return mode_changes_bonds(saddle.structure, mode, changing_bonds(request.reaction, verdict))


def strict_verdict(request: FindRequest, guess: Structure, outcome: AttemptResult) -> Verdict:
    """Validate a guess, with stereochemistry checked, and count the gradients in `outcome`."""
    strict = request.protocol.model_copy(update={"stereochemistry": True})
    verdict = request.engine.validate(guess, request.reaction, strict, None)
    outcome.gradient_calls += verdict.gradient_calls
    return verdict


def follows_map(request: FindRequest, atom_map: MappedSides, verdict: Verdict) -> bool:
    """Return whether a verdict's IRC has the atom map's bond changes, up to symmetry."""
    significant = ReactionMatcher(request.reaction).significant
    before, after = (significant(atom_map.graph(side)) for side in (0, 1))
    start, end = (significant(graph_of_structure(e.structure)) for e in verdict.trace.ends)
    return same_up_to_symmetry(
        before, changes_between_graphs(before, after), start, changes_between_graphs(start, end)
    )


@dataclass(frozen=True)
class ReactionCoordinate:
    """The sum of the breaking bonds' lengths minus that of the forming ones, over √(bond count)."""

    formed: tuple[Bond, ...]
    broken: tuple[Bond, ...]

    def __call__(self, coordinates_bohr: Array) -> tuple[float, Array]:
        """Return its value in bohr, and its derivatives, of shape (atoms, 3)."""
        signs = dict.fromkeys(self.formed, -1.0) | dict.fromkeys(self.broken, 1.0)
        weights = np.array([[*signs.values()]]) / np.sqrt(len(signs))
        lengths_bohr, derivatives = springs_at(dict.fromkeys(signs, 0.0))(coordinates_bohr)
        return (weights @ lengths_bohr).item(), (weights @ derivatives).reshape(-1, 3)


def climb_to_ridge(
    surface: Surface, start: Structure, formed: Iterable[Bond], broken: Iterable[Bond]
) -> Structure | None:
    """Walk uphill along the reaction coordinate, and relax all other coordinates.

    Return the geometry where the slope changes sign, or None if it is uphill all the way.
    """
    coordinate = ReactionCoordinate(tuple(sorted(formed)), tuple(sorted(broken)))

    def position_bohr(structure: Structure) -> float:
        return coordinate(structure.coordinates_bohr)[0]

    def relaxed(structure: Structure, target_bohr: float) -> tuple[Structure, float]:
        """Relax with a spring to the target. Its extension is proportional to the slope."""

        def spring(coordinates_bohr: Array) -> tuple[Array, Array]:
            value_bohr, derivatives = coordinate(coordinates_bohr)
            return np.array([value_bohr - target_bohr]), derivatives.reshape(1, -1)

        moved = relax_restrained(surface, structure, spring, _STEPS_PER_CLIMB_STAGE).structure
        return moved, target_bohr - position_bohr(moved)

    target = position_bohr(start)
    current, slope = relaxed(start, target)
    for _ in range(_MAX_CLIMB_STAGES):
        stage_bohr = float(np.copysign(_CLIMB_STAGE_BOHR, slope))
        following, next_slope = relaxed(current, target + stage_bohr)
        if next_slope * slope < 0:
            return relaxed(current, target + stage_bohr * slope / (slope - next_slope))[0]
        current, slope, target = following, next_slope, target + stage_bohr
    return None
