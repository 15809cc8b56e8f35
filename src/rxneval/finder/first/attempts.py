"""The ways from an approach to a verdict. Each function here is one job for a worker."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from rxneval.chem.bonds.changes import changes_between_graphs, same_up_to_symmetry
from rxneval.chem.bonds.graph import Bond, graph_of_structure
from rxneval.chem.bonds.matching import ReactionMatcher
from rxneval.chem.poses.folding import settled, shape_restraints
from rxneval.chem.poses.rules import mechanism_at, single_bond_angstrom
from rxneval.chem.structure import Structure
from rxneval.finder.first.approaches import Approach
from rxneval.finder.first.climb import climb_to_ridge
from rxneval.finder.request import FindRequest, MappedSides
from rxneval.qc.protocol import PROTOCOLS
from rxneval.qc.search.branch import frame_of
from rxneval.qc.search.drive import peaks_of, relaxed_drive
from rxneval.qc.search.relax import relax
from rxneval.qc.search.saddle import Ending, find_saddle
from rxneval.qc.search.string import relaxed_string
from rxneval.qc.search.walker import Walker
from rxneval.qc.surface import Surface, SurfaceError
from rxneval.qc.validator import one_thread
from rxneval.qc.verdict import Frame, Verdict

Method = Literal["rules", "climb", "drive", "string", "conformer"]

# A guess that needs more steps than this has lost its way, and the next attempt is cheaper.
_SEARCH_STEPS, _NEAR_STEPS = 80, 40
_DRIVE_STAGES, _STEPS_PER_STAGE, _END_STEPS = 5, 10, 40
_APART_ANGSTROM = 1.3  # beyond its length, where a bond is gone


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

    problem: FindRequest
    route: MappedSides
    method: Method
    approach: Approach | None = None  # None: a string between the route's two geometries
    progress: float = 0.5
    lead: float = 0.0
    ceiling_hartree: float | None = None  # a saddle above this is not worth its IRC

    def run(self) -> AttemptResult:
        outcome, reaction = AttemptResult(), self.problem.reaction
        start = self._start()
        surface = self.problem.engine.surface(start, reaction.charge, reaction.multiplicity)
        with one_thread():
            try:
                for method, guess in self._guesses(surface, start, outcome):
                    if self.ceiling_hartree is not None:
                        saddle = saddle_near(surface, guess)
                        if saddle is None or saddle.energy_hartree > self.ceiling_hartree:
                            continue
                        guess = saddle.structure
                    verdict = verdict_on(self.problem, self.route, guess, outcome)
                    outcome.trials.append(TriedGuess(method, guess, verdict))
                    if outcome.passed:
                        break
            except SurfaceError as error:
                failure = Verdict(passed=False, stage="guess_preparation", message=f"{error}.")
                outcome.trials.append(TriedGuess(self.method, start, failure))
        outcome.gradient_calls += surface.gradient_calls
        return outcome

    def _start(self) -> Structure:
        if self.approach is None:
            return next(each for each in self.route.given if each)
        centre, pose = self.approach.centre, self.approach.pose.coordinates_angstrom
        progress = 1 - self.progress if self.approach.side else self.progress
        mechanism = mechanism_at(centre, progress, lead=self.lead, side_on=self.approach.side_on)
        rules = shape_restraints(centre, mechanism)
        return centre.reactant.moved_to(settled(centre, rules, pose).coordinates_angstrom)

    def _guesses(
        self, surface: Surface, start: Structure, outcome: AttemptResult
    ) -> Iterator[tuple[Method, Structure]]:
        if self.approach is None:
            path = [relax(surface, each, _END_STEPS) for each in self.route.given if each]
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
        bonds = self.route.graph(side).bonds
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
        matcher = ReactionMatcher(self.problem.reaction)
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
    problem: FindRequest, route: MappedSides, guess: Structure, outcome: AttemptResult
) -> Verdict:
    """Weed a guess out with `fast`, and confirm a pass with the problem's engine and protocol."""
    fast = PROTOCOLS["fast"]
    brief = fast.saddle.model_copy(update={"max_steps": _SEARCH_STEPS})
    scouting = replace(problem.scouting, protocol=fast.model_copy(update={"saddle": brief}))
    verdict = strict_verdict(scouting, guess, outcome)
    if verdict.passed and verdict.trace.optimized and problem.protocol != fast:
        verdict = strict_verdict(problem, verdict.trace.optimized.structure, outcome)
    if verdict.passed and problem.is_mapped and not follows_map(problem, route, verdict):
        message = "The IRC joins the reactant and the product, but by another atom map."
        failure = {"passed": False, "stage": "endpoint_matching", "message": message}
        return verdict.model_copy(update=failure)
    return verdict


def strict_verdict(problem: FindRequest, guess: Structure, outcome: AttemptResult) -> Verdict:
    strict = problem.protocol.model_copy(update={"stereochemistry": True})
    verdict = problem.engine.validate(guess, problem.reaction, strict, None)
    outcome.gradient_calls += verdict.gradient_calls
    return verdict


def follows_map(problem: FindRequest, route: MappedSides, verdict: Verdict) -> bool:
    significant = ReactionMatcher(problem.reaction).significant
    before, after = (significant(route.graph(side)) for side in (0, 1))
    start, end = (significant(graph_of_structure(e.structure)) for e in verdict.trace.ends)
    return same_up_to_symmetry(
        before, changes_between_graphs(before, after), start, changes_between_graphs(start, end)
    )
