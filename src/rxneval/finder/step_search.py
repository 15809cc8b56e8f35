"""The search for one elementary step: its lowest TSs, its minima and its barriers."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import NamedTuple

from rxneval import defaults
from rxneval.chem.bonds.graph import graph_of_structure
from rxneval.chem.structure import HARTREE_KCAL_MOL, kcal_mol
from rxneval.errors import InputError
from rxneval.finder.attempts import (
    MODE_IS_NOT_THE_REACTION,
    AttemptResult,
    TriedGuess,
    follows_map,
    is_loose,
    strict_verdict,
    verdict_on,
)
from rxneval.finder.barrierless import BarrierlessPath, find_barrierless_path
from rxneval.finder.barriers import result_of_minima, result_of_step
from rxneval.finder.bias import BiasedEngine, walls_for_spectator_protons
from rxneval.finder.conformers.saddles import (
    MAX_CANDIDATES,
    SAME_ENERGY_HARTREE,
    energy_of,
    search_saddles,
)
from rxneval.finder.first_ts import (
    attempt_until_passed,
    failed_result,
    plan_alternative_attempts,
    result_of_search,
    run_in_order,
)
from rxneval.finder.notes import note_on_moving_proton, notes_on_energies, notes_on_search
from rxneval.finder.progress import SearchProgress
from rxneval.finder.request import (
    FindRequest,
    MappedSides,
    atom_maps_of,
    map_between,
    with_stereo_from_geometries,
)
from rxneval.finder.result import Bias, SearchResult
from rxneval.finder.species import Step, StepMeasurer, isomer_of
from rxneval.qc.engines import Engine
from rxneval.qc.verdict import Verdict

MAX_CONFORMERS = 1000
MAX_KELVIN = 5000
_MAX_EXTRA_PENALTY = 1.0  # a map this much less plausible than the best is tried as well
# A mechanism this far above the lowest may still have the lowest conformer.
_MECHANISM_WINDOW_KCAL_MOL = 5.0
_MIN_GAIN_KCAL_MOL = 1.0  # a smaller gain is left to the search of conformers
_ATTEMPTS_WITH_PROTONS_HELD = 6


@dataclass(frozen=True)
class SearchOptions:
    """The settings that all steps share. A table stores this `repr`, to know when to resume."""

    conformers: int | None = defaults.CONFORMERS  # None: until more find nothing lower
    temperature_kelvin: float = defaults.KELVIN

    def __post_init__(self) -> None:
        if self.conformers is not None and not 1 <= self.conformers <= MAX_CONFORMERS:
            raise InputError(f"Ask for 1 to {MAX_CONFORMERS} conformers, not {self.conformers}.")
        if not 1 <= self.temperature_kelvin <= MAX_KELVIN:
            raise InputError(
                f"The temperature is in kelvin, from 1 to {MAX_KELVIN}, "
                f"not {self.temperature_kelvin:g}."
            )


@dataclass(frozen=True)
class SearchedStep:
    """One step's search, with all that its refinement needs."""

    request: FindRequest
    atom_maps: list[MappedSides]
    outcomes: list[AttemptResult]
    step: Step | None  # None if there is no saddle to refine
    result: SearchResult
    path: BarrierlessPath | None = None  # if set, the step's saddles are on this path's hill
    held: Sequence[TriedGuess] = ()  # those of them that join the sides with the protons held
    # The same step before a bias was tried. It is refined if the biased saddles do not survive.
    without_bias: "SearchedStep | None" = None

    @property
    def top_hartree(self) -> float | None:
        """The energy of the TS or, for a path with no barrier, of its highest point."""
        return self.path.top_hartree if self.path else self.result.energy_hartree

    @property
    def all_outcomes(self) -> list[AttemptResult]:
        return [*self.outcomes, AttemptResult(list(self.held))]

    def bias_of(self, trial: TriedGuess) -> Bias | None:
        """Name what was added to the surface on which one of the step's saddles passed."""
        if self.path:
            return "hill"
        return "held_protons" if any(trial is each for each in self.held) else None

    @property
    def saddle_engine(self) -> Engine:
        return (self.path.request if self.path else self.request).engine

    @property
    def unrefined(self) -> SearchResult:
        """The result at the search's own level, which has no TS if it needed a bias."""
        return self.without_bias.unrefined if self.without_bias else self.result


class _HeldSearch(NamedTuple):
    passes: list[TriedGuess]  # with no bias, the lowest first
    held: list[TriedGuess]  # if the lowest of these is lower, and passes only with protons held
    free_verdict: Verdict | None  # on that one, with its protons free


@dataclass(frozen=True)
class StepSearcher:
    """Searches elementary steps at the search's own level of theory."""

    options: SearchOptions
    executor: Executor | None
    progress: SearchProgress
    will_refine: bool = False

    def search(self, request: FindRequest) -> SearchedStep:
        """Return a step with its TSs. If there are none, it may have a `path` with no barrier."""
        request = replace(with_stereo_from_geometries(request), checks_mode=True)
        atom_maps, outcomes = atom_maps_of(request), list[AttemptResult]()
        passes, path = self._validated_saddles(request, atom_maps, outcomes), None
        passes, held, free_verdict = self._search_with_protons_held(
            request, atom_maps[0], passes, outcomes
        )
        if outcomes and not any(
            follows_map(request, atom_maps[0], trial.verdict) for trial in passes + held
        ):
            self.progress.report("looking for a path with no barrier")
            path = find_barrierless_path(request, atom_maps[0], outcomes, self.executor)
        if path:
            missed = _without_bias(request, atom_maps[0], path.trial, outcomes)
            if missed.verdict.passed and follows_map(request, atom_maps[0], missed.verdict):
                outcomes[-1].trials.append(missed)
                passes, path = sorted([*passes, missed], key=_energy_of_trial), None
        biased_top_hartree = path.top_hartree if path else math.inf
        if held and passes and not follows_map(request, atom_maps[0], passes[0].verdict):
            biased_top_hartree = energy_of(held[0].verdict)
        if not passes or _is_bypassed(passes[0].verdict, outcomes, biased_top_hartree):
            failed = _result_without_ts(request, outcomes, path, is_bypassed=bool(passes))
            searched = SearchedStep(request, atom_maps, outcomes, None, failed, path)
        else:
            found = _result_without_barrier(request, passes[0], outcomes)
            self.progress.set_best(found)
            searched = SearchedStep(request, atom_maps, outcomes, None, found)
            searched = self._with_barriers(searched, passes)
        if free_verdict is None:
            return searched
        note = note_on_moving_proton(searched.result, held[0].verdict, free_verdict)
        noted = searched.result.model_copy(update={"notes": (note, *searched.result.notes)})
        searched = replace(searched, result=noted)
        if not self.will_refine:
            return searched
        both = _distinct_passes([AttemptResult((passes if searched.step else []) + held)])
        return self._with_barriers(replace(searched, held=held, without_bias=searched), both)

    def with_saddles_on_hill(self, searched: SearchedStep) -> SearchedStep:
        """Return a step with saddles on a hill to refine, if its own is missing or loose."""
        request, step, path = searched.request, searched.step, searched.path
        if step and is_loose(request.reaction, best := step.saddles[0].trial.verdict):
            atom_map = map_between(
                request.reaction, *(graph_of_structure(end.structure) for end in best.trace.ends)
            )
            path = find_barrierless_path(request, atom_map, searched.outcomes, self.executor)
        if path is None:
            return searched
        on_hill = replace(searched, path=path, held=(), without_bias=searched)
        return self._with_barriers(on_hill, self._conformers_on_hill(path, searched.outcomes))

    def without_barrier(self, searched: SearchedStep) -> SearchedStep:
        """For a path with no barrier, add its minima, so that it can be a step of a route."""
        assert searched.path is not None
        measured = self._with_barriers(searched, [searched.path.trial])
        assert measured.step is not None
        step, kelvin = replace(measured.step, saddles=()), self.options.temperature_kelvin
        result = result_of_minima(searched.request, kelvin, step, searched.outcomes)
        return replace(searched, step=step, result=result, path=None)

    def _validated_saddles(
        self, request: FindRequest, atom_maps: list[MappedSides], outcomes: list[AttemptResult]
    ) -> list[TriedGuess]:
        """Return the TSs that pass, the lowest first. Each attempt is added to `outcomes`."""
        conformers, executor, progress = self.options.conformers, self.executor, self.progress
        if conformers != 1:
            outcomes += _search_maps_and_conformers(
                request.screening, atom_maps, conformers, executor, progress
            )
            passes = _distinct_passes(outcomes)
            if not passes:
                return []
            progress.report("confirming the lowest TS")
            confirmed = _confirm_lowest(request, passes, outcomes)
            if confirmed:
                return confirmed
        first, success = attempt_until_passed(request, atom_maps, executor, progress)
        outcomes += first
        return [first[-1].trials[-1]] if success else []

    def _search_with_protons_held(
        self,
        request: FindRequest,
        atom_map: MappedSides,
        passes: list[TriedGuess],
        outcomes: list[AttemptResult],
    ) -> _HeldSearch:
        """Look for a TS below all `passes` that was lost because a spectator proton moves.

        In an ion, the lowest TS often has a hydrogen bond, along which the proton goes over further
        down the IRC. It is this step's TS, although its ends are tautomers of the two sides.
        """
        walls, conformers = walls_for_spectator_protons(atom_map), self.options.conformers
        if walls is None or not outcomes or (passes and conformers == 1):
            return _HeldSearch(passes, [], None)
        self.progress.report("searching again with the protons held")
        engine = BiasedEngine(request.screening.engine, walls)
        with_walls = replace(
            request.screening,
            engine=engine,
            known_saddle=None,
            enforces_map=True,
            max_attempts=_ATTEMPTS_WITH_PROTONS_HELD,
        )
        searched = _search_maps_and_conformers(
            with_walls, [atom_map], conformers, self.executor, SearchProgress()
        )
        outcomes[-1].gradient_calls += sum(outcome.gradient_calls for outcome in searched)
        held = _distinct_passes(searched)
        best_hartree = energy_of(passes[0].verdict) if passes else math.inf
        if not held or kcal_mol(best_hartree - energy_of(held[0].verdict)) < _MIN_GAIN_KCAL_MOL:
            return _HeldSearch(passes, [], None)
        free = _without_bias(request, atom_map, held[0], outcomes)
        if free.verdict.passed:
            outcomes[-1].trials.append(free)
            return _HeldSearch(sorted([*passes, free], key=_energy_of_trial), [], None)
        ends = [graph_of_structure(end.structure) for end in free.verdict.trace.ends]
        if ends and all(end.bonds.issuperset(walls.bonds) for end in ends):
            return _HeldSearch(passes, [], None)  # no proton moved, so it fails for another reason
        return _HeldSearch(passes, held, free.verdict)

    def _conformers_on_hill(
        self, path: BarrierlessPath, outcomes: list[AttemptResult]
    ) -> list[TriedGuess]:
        """Return the saddles on a path's hill, the lowest first. They are not real TSs."""
        conformers = self.options.conformers
        if conformers == 1:
            return [path.trial]
        self.progress.report("searching the conformers of that path")
        limit = conformers - 1 if conformers else MAX_CANDIDATES
        others = search_saddles(path.request, path.trial.verdict, limit, executor=self.executor)
        outcomes[-1].gradient_calls += others.gradient_calls
        return _distinct_passes([AttemptResult([path.trial]), others])

    def _with_barriers(self, searched: SearchedStep, passes: Sequence[TriedGuess]) -> SearchedStep:
        """Add the reactants, the products and the barriers to a search that has saddles."""
        request, atom_maps, outcomes = searched.request, searched.atom_maps, searched.outcomes
        kelvin = self.options.temperature_kelvin
        self.progress.report("searching the conformers of the reactants and products")
        measurer = StepMeasurer(request, kelvin, self.executor, searched.saddle_engine)
        step = measurer.measure(passes, atom_maps)
        outcomes[-1].gradient_calls += measurer.gradient_calls
        result = result_of_step(request, kelvin, step, outcomes)
        notes = notes_on_search(request, atom_maps, result, searched.all_outcomes)
        notes += notes_on_energies(request, result)
        return replace(
            searched, step=step, result=result.model_copy(update={"notes": tuple(notes)})
        )


def _without_bias(
    request: FindRequest, atom_map: MappedSides, biased: TriedGuess, outcomes: list[AttemptResult]
) -> TriedGuess:
    """Validate a biased surface's saddle on the plain one. It may be a TS that was only missed."""
    assert biased.verdict.trace.optimized is not None  # a pass has one
    guess = biased.verdict.trace.optimized.structure
    return TriedGuess("climb", guess, verdict_on(request, atom_map, guess, outcomes[-1]))


def _energy_of_trial(trial: TriedGuess) -> float:
    return energy_of(trial.verdict)


def _is_bypassed(
    best: Verdict, outcomes: Sequence[AttemptResult], biased_top_hartree: float
) -> bool:
    """Say whether a path with no TS of its own joins the two sides far below the best TS.

    That TS is then another mechanism's, and its barrier is not the reaction's.
    """
    verdicts = [trial.verdict for outcome in outcomes for trial in outcome.trials]
    maxima_hartree = [
        energy_of(verdict) for verdict in verdicts if verdict.message == MODE_IS_NOT_THE_REACTION
    ]
    maxima_hartree.append(biased_top_hartree)
    return any(
        kcal_mol(energy_of(best) - top) > _MECHANISM_WINDOW_KCAL_MOL for top in maxima_hartree
    )


def _result_without_ts(
    request: FindRequest,
    outcomes: list[AttemptResult],
    path: BarrierlessPath | None,
    is_bypassed: bool,
) -> SearchResult:
    """Return a failure that says what the search saw."""
    failed = failed_result(request, outcomes)
    message, stage = failed.message, failed.stage
    if path and path.has_barrier:
        stage = "ts_optimization"
        message = (
            f"No verified TS. {request.engine.label} has a path between the two sides, but no "
            "single saddle was found that joins them, so the reaction may be stepwise. "
            "--refine also looks for a TS on that path with DFT."
        )
    elif path:
        stage = "ts_optimization"
        message = (
            f"No verified TS. {request.engine.label} has a path between the two sides with no "
            "barrier on it, as is common for additions of a radical or an anion. "
            "Add --refine to look for the TS with DFT."
        )
    if is_bypassed:
        message += (
            " A TS of another mechanism lies far above the lowest path, so it is not reported. "
            "Map numbers can ask for it."
        )
    return failed.model_copy(update={"message": message, "stage": stage})


def _result_without_barrier(
    request: FindRequest, best: TriedGuess, outcomes: list[AttemptResult]
) -> SearchResult:
    """Return a proven TS that has no barrier yet."""
    return result_of_search(request, best.verdict, outcomes, guess=best.guess)


def _search_maps_and_conformers(
    request: FindRequest,
    atom_maps: list[MappedSides],
    conformers: int | None,
    executor: Executor | None,
    progress: SearchProgress,
) -> list[AttemptResult]:
    """Find a first TS, then any lower one of a plausible map, then their conformers."""
    outcomes, success = attempt_until_passed(request, atom_maps, executor, progress)
    if success is None:
        return outcomes
    progress.set_best(_result_without_barrier(request, outcomes[-1].trials[-1], outcomes))
    progress.report("found a TS, and looking for a lower one")
    first = outcomes[-1].trials[-1].verdict

    def ceiling_hartree(atom_map: MappedSides) -> float | None:
        # One map can have several saddles, such as those with a proton early and late.
        if follows_map(request, atom_map, first):
            return energy_of(first) - _MIN_GAIN_KCAL_MOL / HARTREE_KCAL_MOL
        # Any TS of the most plausible map is of interest: a note says so if it has none.
        if atom_map is atom_maps[0]:
            return None
        return energy_of(first) + _MECHANISM_WINDOW_KCAL_MOL / HARTREE_KCAL_MOL

    max_penalty = max(_MAX_EXTRA_PENALTY, success.atom_map.penalty)
    alternatives = [
        (atom_map, ceiling_hartree(atom_map))
        for atom_map in atom_maps
        if atom_map.penalty <= max_penalty
    ]
    outcomes += [
        outcome
        for _, outcome in run_in_order(plan_alternative_attempts(request, alternatives), executor)
    ]
    side_on = success.approach is not None and success.approach.side_on
    mechanisms: list[MappedSides] = []
    passes = [trial.verdict for trial in _distinct_passes(outcomes)]
    for verdict in passes:
        is_low = kcal_mol(energy_of(verdict) - energy_of(passes[0])) < _MECHANISM_WINDOW_KCAL_MOL
        if is_low and not any(follows_map(request, atom_map, verdict) for atom_map in mechanisms):
            ends = (graph_of_structure(end.structure) for end in verdict.trace.ends)
            mechanisms.append(map_between(request.reaction, *ends))
            limit = conformers - 1 if conformers else MAX_CANDIDATES

            progress.set_best(
                _result_without_barrier(request, _distinct_passes(outcomes)[0], outcomes)
            )
            progress.report(f"searching the conformers of TS {len(mechanisms)}")
            outcome = search_saddles(
                request,
                verdict,
                limit,
                side_on=side_on and verdict is first,
                validates_all=bool(conformers),
                executor=executor,
            )
            outcomes.append(outcome)
    return outcomes


def _distinct_passes(outcomes: list[AttemptResult]) -> list[TriedGuess]:
    """Return the distinct TSs that passed, the lowest first."""
    passed = [trial for outcome in outcomes for trial in outcome.trials if trial.verdict.passed]
    distinct: list[TriedGuess] = []
    highest: dict[str, float] = {}
    for trial in sorted(passed, key=_energy_of_trial):
        isomer, energy = isomer_of(trial.verdict), energy_of(trial.verdict)
        if energy - highest.get(isomer, -math.inf) > SAME_ENERGY_HARTREE:
            distinct.append(trial)
            highest[isomer] = energy
    return distinct


def _confirm_lowest(
    request: FindRequest, passes: list[TriedGuess], outcomes: list[AttemptResult]
) -> list[TriedGuess]:
    """Return `passes` from the lowest one that also passes the requested engine and protocol."""
    if not request.needs_confirmation:
        return passes
    for index, trial in enumerate(passes):
        assert trial.verdict.trace.optimized is not None  # a pass has one
        verdict = strict_verdict(request, trial.verdict.trace.optimized.structure, outcomes[-1])
        if verdict.passed:
            return [TriedGuess(trial.method, trial.guess, verdict), *passes[index + 1 :]]
        outcomes[-1].trials.append(TriedGuess(trial.method, trial.guess, verdict))
    return []
