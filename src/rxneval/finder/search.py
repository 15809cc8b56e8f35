"""The whole search for a reaction or a route: its steps, any intermediate, and the refinement."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace

from rxneval.chem.reaction import parse_reaction
from rxneval.errors import InputError
from rxneval.finder.attempts import is_loose
from rxneval.finder.barriers import result_of_minima, result_of_step
from rxneval.finder.first_ts import result_of_search
from rxneval.finder.isotopes import check_isotopes
from rxneval.finder.levels import HigherLevel
from rxneval.finder.notes import (
    note_on_bias,
    notes_on_energies,
    notes_on_search,
    spectators,
)
from rxneval.finder.progress import SearchProgress
from rxneval.finder.refinement import low_saddles, refine_step
from rxneval.finder.request import FindRequest, check_stereo_marks
from rxneval.finder.result import SearchResult
from rxneval.finder.routes import RouteIntermediate, are_joined, intermediates_met, route_of
from rxneval.finder.species import StepMeasurer
from rxneval.finder.step_search import SearchedStep, SearchOptions, StepSearcher
from rxneval.qc.verdict import Verdict
from rxneval.support.wording import counted

_MAX_INTERMEDIATES = 2
# The limit for each step through an intermediate, if the direct step already has a TS.
_STEPWISE_ATTEMPTS = 6
_JOINED_WITH_BIAS = "Only the IRC of a biased surface joins the reactant and the product."


@dataclass(frozen=True)
class Search:
    """A whole job for the finder: one step, or the steps of a route in order."""

    steps: tuple[FindRequest, ...]
    options: SearchOptions
    level: HigherLevel | None = None  # to refine at
    warnings: tuple[str, ...] = ()  # for the user, before the work starts

    def __post_init__(self) -> None:
        for request in self.steps:
            check_isotopes(request.reaction)
            check_stereo_marks(request.reaction)

    @property
    def label(self) -> str:
        """The level of theory that the barriers will have."""
        return (self.level or self.steps[0].engine).label

    @property
    def sides(self) -> tuple[str, str]:
        return self.steps[0].reaction.reactant_smiles, self.steps[-1].reaction.product_smiles

    def run(
        self,
        executor: Executor | None = None,
        progress: SearchProgress | None = None,
        threads: int = 1,
    ) -> SearchResult:
        """Run the search on the `executor`, and any refinement in this process on `threads`."""
        runner = _Runner(self, executor, progress or SearchProgress(), threads)
        if len(self.steps) == 1:
            return runner.reaction(self.steps[0])
        return runner.refined_route(runner.route(self.steps))


class _Runner:
    """The state of one run of a `Search`."""

    def __init__(
        self, search: Search, executor: Executor | None, progress: SearchProgress, threads: int
    ) -> None:
        self.search, self.progress, self.threads = search, progress, threads
        self.searcher = StepSearcher(
            search.options, executor, progress, will_refine=bool(search.level)
        )

    def reaction(self, request: FindRequest) -> SearchResult:
        """Return the direct TS, and any route through an intermediate that could be lower."""
        direct = self._search_step(request)
        self.progress.set_best(direct.unrefined)
        intermediates, steps = self._intermediates(direct), []
        for intermediate in intermediates[:_MAX_INTERMEDIATES]:
            steps = self._steps_through(direct, intermediate)
            if steps:
                unrefined = route_of([step.unrefined for step in steps])
                self.progress.set_best(_with_stepwise(direct.unrefined, unrefined))
                break
        result = self._refined(direct)
        if steps:
            return _with_stepwise(result, self.refined_route(steps))
        if intermediates:
            note = (
                f"A low saddle leads to the intermediate {intermediates[0].smiles}, but no path "
                "was found for one of the two steps through it. If there is one, the stepwise "
                "route may be the faster."
            )
            return result.model_copy(update={"notes": (note, *result.notes)})
        return result

    def route(self, requests: Sequence[FindRequest]) -> list[SearchedStep]:
        """Search the steps of a route that the user wrote."""
        steps: list[SearchedStep] = []
        for number, request in enumerate(requests, 1):
            self.progress.step = f"step {number} of {len(requests)}"
            searched = self._search_step(request)
            if steps and steps[-1].step and searched.step:
                searched = self._matching_previous_step(steps[-1].result, searched)
            steps.append(searched)
        self.progress.step = ""
        return steps

    def refined_route(self, steps: Sequence[SearchedStep]) -> SearchResult:
        """Combine the steps into a route, and refine them if a higher level was requested."""
        unrefined = route_of([searched.unrefined for searched in steps])
        if not all(searched.step for searched in steps):
            return unrefined
        if len(self.search.steps) > 1:
            self.progress.set_best(unrefined)
        results = []
        for number, searched in enumerate(steps, 1):
            self.progress.step = f"step {number} of {len(steps)}"
            results.append(self._refined(searched))
        self.progress.step = ""
        refined = route_of(results)
        return refined.model_copy(update={"unrefined": unrefined if self.search.level else None})

    def _search_step(self, request: FindRequest) -> SearchedStep:
        searched = self.searcher.search(request)
        return self.searcher.with_saddles_on_hill(searched) if self.search.level else searched

    def _intermediates(self, direct: SearchedStep) -> list[RouteIntermediate]:
        """Return the intermediates that the search found below the direct TS, if any are wanted."""
        wants_only_first_ts = direct.step is not None and self.search.options.conformers == 1
        # An intermediate's SMILES has no map numbers or isotopes, so it could break the user's.
        if wants_only_first_ts or direct.request.is_mapped:
            return []
        ceiling_hartree = math.inf if direct.top_hartree is None else direct.top_hartree
        return intermediates_met(
            direct.request.reaction, direct.atom_maps, direct.outcomes, ceiling_hartree
        )

    def _steps_through(
        self, direct: SearchedStep, intermediate: RouteIntermediate
    ) -> list[SearchedStep]:
        """Return both steps by way of an intermediate, or none.

        One step may have no barrier, if all of its path lies below the other step's TS.
        """
        by_index: dict[int, SearchedStep] = {}
        try:
            requests = _requests_through(direct, intermediate)
            # A step with no known saddle is more likely to fail, so it is searched first.
            for index in sorted((0, 1), key=lambda index: bool(requests[index].known_saddle)):
                self.progress.step = f"step {index + 1} of 2"
                by_index[index] = self.searcher.search(requests[index])
                if by_index[index].top_hartree is None:
                    return []
            first, second = by_index[0], by_index[1]
            if first.step and second.step:
                return [first, self._matching_previous_step(first.result, second)]
        except InputError:  # the geometry has no Lewis structure that a search can start from
            return []
        finally:
            self.progress.step = ""
        higher = max(first, second, key=lambda step: step.top_hartree or 0.0)
        if higher.path:  # the highest point of the route would not be a TS
            return []
        if any(step.path and step.path.has_barrier for step in (first, second)):
            return []  # the profile would show that step as flat
        return [
            self.searcher.without_barrier(step) if step.path else step for step in (first, second)
        ]

    def _matching_previous_step(
        self, previous: SearchResult, searched: SearchedStep
    ) -> SearchedStep:
        """Search a step again if it starts from another stereoisomer than the last step made."""
        request = searched.request
        if are_joined(previous, searched.result) or request.is_mapped:
            return searched
        reaction = replace(request.reaction, reactant_smiles=previous.endpoints[1])
        repeated = self.searcher.search(replace(request, reaction=reaction))
        return repeated if repeated.step else searched

    def _refined(self, searched: SearchedStep) -> SearchResult:
        """Return a step's result at the higher level, or unrefined if none was requested."""
        level, request, unrefined = self.search.level, searched.request, searched.unrefined
        if level is None or searched.step is None:
            return unrefined
        kelvin = self.search.options.temperature_kelvin
        if unrefined.has_no_barrier:
            minima, notes = refine_step(request, searched.step, level, self.threads, self.progress)
            if minima is None:
                return _refinement_failure(searched, level, notes)
            result = result_of_minima(request, kelvin, minima, searched.outcomes)
            return result.model_copy(update={"notes": tuple(notes), "unrefined": unrefined})
        measurer = StepMeasurer(request, kelvin, None, searched.saddle_engine)
        selected = [
            replace(
                measurer.saddle(saddle.trial, searched.atom_maps),
                needs_probe=bool(searched.bias_of(saddle.trial))
                or is_loose(request.reaction, saddle.trial.verdict),
            )
            for saddle in low_saddles(searched.step.saddles)
        ]
        chosen = replace(searched.step, saddles=tuple(selected))
        step, notes = refine_step(request, chosen, level, self.threads, self.progress)
        if step is None:
            if not (searched.without_bias and searched.without_bias.step):
                return _refinement_failure(searched, level, notes)
            second_best = self._refined(searched.without_bias)
            note = (
                f"A likelier TS was tried first, so this may not be the lowest. {' '.join(notes)}"
            )
            return second_best.model_copy(update={"notes": (note, *second_best.notes)})
        left_out = len(searched.result.stereoisomers) - len({saddle.isomer for saddle in selected})
        if left_out:
            notes.append(
                f"Not refined, and so not listed: {counted(left_out, 'higher stereoisomer')}."
            )
        result = result_of_step(request, kelvin, step, searched.outcomes)
        bias = searched.bias_of(step.saddles[0].trial)
        if bias:
            notes.append(note_on_bias(request, bias))
        if searched.path:
            notes += spectators(request.reaction, result)
        else:
            notes += notes_on_search(
                request, searched.atom_maps, searched.result, searched.all_outcomes
            )
        notes += notes_on_energies(request, result, level)
        changes = {
            "message": _JOINED_WITH_BIAS if bias else result.message,
            "notes": tuple(notes),
            "unrefined": unrefined,
            "geometry_level": level.for_geometries.label,
            "bias": bias,
        }
        return result.model_copy(update=changes)


def _refinement_failure(
    searched: SearchedStep, level: HigherLevel, notes: Sequence[str]
) -> SearchResult:
    """Return the failed result of a step whose refinement did not converge."""
    return result_of_search(
        searched.request,
        Verdict(passed=False, stage="ts_optimization", message=" ".join(notes)),
        searched.outcomes,
        level=level.label,
        unverified_xyz=searched.result.ts_xyz,
        unrefined=searched.unrefined,
    )


def _requests_through(
    direct: SearchedStep, intermediate: RouteIntermediate
) -> tuple[FindRequest, FindRequest]:
    request, reaction = direct.request, direct.request.reaction
    if direct.top_hartree is not None:
        request = replace(request, max_attempts=_STEPWISE_ATTEMPTS)
    state = reaction.charge, reaction.multiplicity
    first = parse_reaction(f"{reaction.reactant_smiles}>>{intermediate.smiles}", *state)
    second = parse_reaction(f"{intermediate.smiles}>>{reaction.product_smiles}", *state)
    return (
        replace(request, reaction=first, product=None, known_saddle=intermediate.saddles[0]),
        replace(request, reaction=second, reactant=None, known_saddle=intermediate.saddles[1]),
    )


def _with_stepwise(direct: SearchResult, stepwise: SearchResult) -> SearchResult:
    if not stepwise.passed:
        note = f"A stepwise route was found, but could not be refined. {stepwise.message}"
    else:
        note = (
            f"A stepwise route goes through {stepwise.profile[2].smiles}. "
            f"Its overall ΔE‡ is {stepwise.barrier_kcal_mol:.1f} kcal/mol."
        )
    return direct.model_copy(update={"stepwise": stepwise, "notes": (note, *direct.notes)})
