"""One attempt at a TS: fold the molecules towards it, make a guess, and validate that."""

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
# The user's own geometry is preferred by this much of a pose's cost.
_GIVEN_BONUS = 1000.0
Method = Literal["rules", "climb", "drive", "string", "conformer", "known"]

# A guess that needs more steps than this has lost its way, and the next attempt is cheaper.
_SEARCH_STEPS, _NEAR_STEPS = 80, 40
_DRIVE_STAGES, _STEPS_PER_STAGE, _END_STEPS = 5, 10, 40
_APART_ANGSTROM = 1.3  # beyond its length, where a bond is gone
# For a changing bond up to this many times its covalent length, the least stretch that shows a
# reaction, as a share of the mode's largest move of an atom. Any turn stretches a long one a bit.
_LEAST_STRETCH = {1.75: 0.25, 2.3: 0.6}
NOT_THE_REACTION = (
    "A saddle joins the two sides, but its mode is not the reaction: it is a turn or a drift, "
    "after which the bonds change with no barrier at this level."
)
_STRIDE_BOHR = 0.2
_MAX_STRIDES, _STEPS_PER_STRIDE = 10, 12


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

    The two directions take turns. Those that repeat a better one's reaction centre come last.
    """
    found: tuple[list[Approach], list[Approach]] = [], []
    for number in range(samples * _MAX_TRIES_PER_SAMPLE):
        side = number % 2
        if sum(map(len, found)) >= samples:
            break
        given = atom_map.given[side] if number < 2 else None
        if approach := sample_approach(atom_map, side, given, rng, side_on):
            found[side].append(approach)
    # Costs from the two sides have different zeros, so only ranks are compared.
    ranked = sorted(
        (
            (rank, each.pose.cost, each)
            for approaches in found
            for rank, each in enumerate(_distinct_first(approaches))
        ),
        key=lambda row: row[:2],
    )
    return [approach for *_, approach in ranked]


def _distinct_first(approaches: list[Approach]) -> list[Approach]:
    distinct: list[Approach] = []
    repeats: list[Approach] = []
    for each in sorted(approaches, key=lambda approach: round(approach.pose.cost, 2)):
        is_distinct = is_new(each.centre, each.pose, [other.pose for other in distinct])
        (distinct if is_distinct else repeats).append(each)
    return distinct + repeats


def sample_approach(
    atom_map: MappedSides,
    side: int,
    given: Structure | None,
    rng: np.random.Generator,
    side_on: bool,
    lengths_angstrom: Mapping[Bond, float] | None = None,
) -> Approach | None:
    """Fold one side. `lengths_angstrom` are those of the changing bonds, where they are known."""
    start = given or random_conformer(atom_map.molecules[side], rng)
    if start is None:
        return None
    centre = reaction_centre(start, atom_map.changes_from(side), atom_map.molecules[1 - side])
    rules = shape_restraints(centre, bonding_at(centre, 0.5, side_on=side_on))
    if lengths_angstrom:
        known: dict[tuple[int, ...], float] = dict(lengths_angstrom.items())
        rules = [r._replace(value=known.get(r.indices, r.value)) for r in rules]
    pose = (given_pose if given else random_pose)(centre, rules, rng)
    for hand in (1,) if given else (1, -1):
        folded = start.moved_to(hand * pose.coordinates_angstrom)
        if all(
            fits_stereochemistry(atom_map.molecules[s], folded, atom_map.graph(s)) for s in (0, 1)
        ):
            cost = pose.cost - _GIVEN_BONUS * bool(given)
            return Approach(centre, Pose(folded.coordinates_angstrom, cost), side, side_on)
    return None


@dataclass(frozen=True)
class TriedGuess:
    method: Method
    guess: Structure
    verdict: Verdict


@dataclass
class AttemptResult:
    trials: list[TriedGuess] = field(default_factory=list)
    paths: list[list[Frame]] = field(default_factory=list)  # from the reactant to the product
    gradient_calls: int = 0

    @property
    def passed(self) -> bool:
        return bool(self.trials) and self.trials[-1].verdict.passed


@dataclass(frozen=True)
class Attempt:
    """`rules` and `climb` try one geometry. `drive` tries a drive's top, and then a string's."""

    request: FindRequest
    atom_map: MappedSides
    method: Method
    approach: Approach | None = None  # None: a string between the atom map's two geometries
    progress: float = 0.5
    lead: float = 0.0
    ceiling_hartree: float | None = None  # a saddle above this is not worth its IRC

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
                failure = Verdict(passed=False, stage="guess_preparation", message=f"{error}.")
                outcome.trials.append(TriedGuess(self.method, start, failure))
        outcome.gradient_calls += surface.gradient_calls
        return outcome

    def _start(self) -> Structure:
        if self.method == "known" and self.request.known_saddle:
            return self.request.known_saddle
        if self.approach is None:
            return next(each for each in self.atom_map.given if each)
        centre, pose = self.approach.centre, self.approach.pose.coordinates_angstrom
        progress = 1 - self.progress if self.approach.side else self.progress
        mechanism = bonding_at(centre, progress, lead=self.lead, side_on=self.approach.side_on)
        rules = shape_restraints(centre, mechanism)
        return centre.reactant.moved_to(relaxed_pose(centre, rules, pose).coordinates_angstrom)

    def _guesses(
        self, surface: Surface, start: Structure, outcome: AttemptResult
    ) -> Iterator[tuple[Method, Structure]]:
        if self.method == "known":
            yield "known", start
            return
        if self.approach is None:
            path = [relax(surface, each, _END_STEPS) for each in self.atom_map.given if each]
        else:
            distances = start.distances_angstrom()
            held = {pair: float(distances[pair]) for pair in sorted(self.approach.centre.partial)}
            middle = next(relaxed_drive(surface, start, [held]))
            if self.method == "rules":
                yield "rules", middle.structure
                return
            if self.method == "climb":
                changes = self.approach.centre.formed, self.approach.centre.broken
                if ridge := climb_to_ridge(surface, middle.structure, *changes):
                    yield "climb", ridge
                return
            back, forth = (self._drive_to(side, surface, middle, held) for side in (0, 1))
            path = [*back[::-1], middle, *forth]
            outcome.paths.append(path)
            for peak in peaks_of(path)[:2]:
                yield "drive", peak.structure
        outcome.paths.append(string := relaxed_string(surface, path))
        for peak in peaks_of(string)[:1]:
            yield "string", peak.structure

    def _drive_to(
        self, side: int, surface: Surface, middle: Frame, held: dict[Bond, float]
    ) -> list[Frame]:
        """Drive the changing bonds to one side's lengths, and then let go."""
        assert self.approach is not None
        bonds = self.atom_map.graph(side).bonds
        final = {
            pair: single_bond_angstrom(self.approach.centre, pair)
            + _APART_ANGSTROM * (pair not in bonds)
            for pair in held
        }
        # Short stages first, since the top is likeliest to be near.
        stages = [
            {pair: now + share * (final[pair] - now) for pair, now in held.items()}
            for share in np.linspace(0, 0.9, _DRIVE_STAGES + 1)[1:] ** 1.3
        ]
        frames = list(relaxed_drive(surface, middle.structure, stages, _STEPS_PER_STAGE))
        end = relax(surface, frames[-1].structure, _END_STEPS)
        matcher = ReactionMatcher(self.request.reaction)
        is_side = matcher.is_product if side else matcher.is_reactant
        # A side with no minimum slides away, and then the driven frame has to stand for it.
        return [*frames, end] if is_side(graph_of_structure(end.structure)) else frames


def saddle_near(surface: Surface, start: Structure) -> Frame | None:
    """Return the saddle that a short search converges on, with no proof of what it joins."""
    settings = PROTOCOLS["fast"].suited_to(surface).saddle
    walker = Walker(surface, surface.point(start.coordinates_bohr))
    ending = find_saddle(walker, settings.model_copy(update={"max_steps": _NEAR_STEPS}))
    return frame_of(start.numbers, walker.point) if ending is Ending.CONVERGED else None


def verdict_on(
    request: FindRequest, atom_map: MappedSides, guess: Structure, outcome: AttemptResult
) -> Verdict:
    """Weed a guess out with `fast`, and confirm a pass with the request's engine and protocol."""
    fast = PROTOCOLS["fast"]
    brief = fast.saddle.model_copy(update={"max_steps": _SEARCH_STEPS})
    scouting = replace(request.scouting, protocol=fast.model_copy(update={"saddle": brief}))
    verdict = strict_verdict(scouting, guess, outcome)
    if verdict.passed and verdict.trace.optimized and request.needs_confirming:
        verdict = strict_verdict(request, verdict.trace.optimized.structure, outcome)
    if verdict.passed and request.is_mapped and not follows_map(request, atom_map, verdict):
        message = "The IRC joins the reactant and the product, but by another atom map."
    elif verdict.passed and request.checks_mode and not _has_reacting_mode(request, verdict):
        message = NOT_THE_REACTION
    else:
        return verdict
    failure = {"passed": False, "stage": "endpoint_matching", "message": message}
    return verdict.model_copy(update=failure)


def changing_bonds(reaction: Reaction, verdict: Verdict) -> list[Bond]:
    """Return the bonds that only one end of a verdict's IRC has."""
    significant = ReactionMatcher(reaction).significant
    start, end = (significant(graph_of_structure(e.structure)) for e in verdict.trace.ends)
    return sorted(start.bonds ^ end.bonds)


def mode_changes_bonds(saddle: Structure, mode: Array, bonds: Iterable[Bond]) -> bool:
    """Say whether a mode of shape (atoms, 3) stretches one of the bonds, while that is partly made.

    If not, the saddle is a turn or a drift, and the bonds change on the way down from it.
    """
    points, largest_move = saddle.coordinates_angstrom, np.linalg.norm(mode, axis=1).max()
    radii = COVALENT_RADII_ANGSTROM[list(saddle.numbers)]
    for first, second in bonds:
        along = points[first] - points[second]
        length = np.linalg.norm(along)
        stretch = abs((mode[first] - mode[second]) @ along) / length
        share = length / (radii[first] + radii[second])
        least = next((low for limit, low in _LEAST_STRETCH.items() if share < limit), np.inf)
        if stretch > least * largest_move:
            return True
    return False


def _has_reacting_mode(request: FindRequest, verdict: Verdict) -> bool:
    saddle, mode = verdict.trace.optimized, verdict.trace.imaginary_mode
    if saddle is None or mode is None:
        return True  # an outside program gave no mode to judge
    return mode_changes_bonds(saddle.structure, mode, changing_bonds(request.reaction, verdict))


def strict_verdict(request: FindRequest, guess: Structure, outcome: AttemptResult) -> Verdict:
    strict = request.protocol.model_copy(update={"stereochemistry": True})
    verdict = request.engine.validate(guess, request.reaction, strict, None)
    outcome.gradient_calls += verdict.gradient_calls
    return verdict


def follows_map(request: FindRequest, atom_map: MappedSides, verdict: Verdict) -> bool:
    significant = ReactionMatcher(request.reaction).significant
    before, after = (significant(atom_map.graph(side)) for side in (0, 1))
    start, end = (significant(graph_of_structure(e.structure)) for e in verdict.trace.ends)
    return same_up_to_symmetry(
        before, changes_between_graphs(before, after), start, changes_between_graphs(start, end)
    )


@dataclass(frozen=True)
class ReactionCoordinate:
    """The lengths of the broken bonds, less those of the formed ones, as a unit vector in those."""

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
    """Return the geometry where the slope changes sign, or None if it is uphill all the way."""
    coordinate = ReactionCoordinate(tuple(sorted(formed)), tuple(sorted(broken)))

    def position_bohr(structure: Structure) -> float:
        return coordinate(structure.coordinates_bohr)[0]

    def relaxed(structure: Structure, target_bohr: float) -> tuple[Structure, float]:
        """Also return how far the spring is stretched, which is in proportion to the slope."""

        def spring(coordinates_bohr: Array) -> tuple[Array, Array]:
            value_bohr, derivatives = coordinate(coordinates_bohr)
            return np.array([value_bohr - target_bohr]), derivatives.reshape(1, -1)

        found = relax_restrained(surface, structure, spring, _STEPS_PER_STRIDE).structure
        return found, target_bohr - position_bohr(found)

    target = position_bohr(start)
    here, slope = relaxed(start, target)
    for _ in range(_MAX_STRIDES):
        stride = float(np.copysign(_STRIDE_BOHR, slope))
        there, next_slope = relaxed(here, target + stride)
        if next_slope * slope < 0:
            return relaxed(here, target + stride * slope / (slope - next_slope))[0]
        here, slope, target = there, next_slope, target + stride
    return None
