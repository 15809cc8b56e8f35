"""From a reaction or a route to its lowest transition states, and their barriers on one zero."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace

from rxneval import defaults
from rxneval.chem.bonds.graph import graph_of_structure
from rxneval.chem.reaction import parse_reaction
from rxneval.chem.structure import HARTREE_KCAL_MOL, kcal_mol
from rxneval.errors import InputError
from rxneval.finder.attempts import (
    NOT_THE_REACTION,
    AttemptResult,
    TriedGuess,
    follows_map,
    strict_verdict,
    verdict_on,
)
from rxneval.finder.barrierless import NO_SADDLE_ON_PATH, BarrierlessPath, find_barrierless_path
from rxneval.finder.barriers import Step, StepMeasurer, isomer_of, result_of_step
from rxneval.finder.conformers.saddles import (
    MAX_CANDIDATES,
    SAME_ENERGY_HARTREE,
    energy_of,
    search_saddles,
)
from rxneval.finder.first_ts import (
    attempt_until_passed,
    failure,
    in_order,
    plan_rivals,
    result_of_search,
)
from rxneval.finder.isotopes import check_isotopes
from rxneval.finder.levels import HigherLevel
from rxneval.finder.notes import note_on_hill, notes_on_energies, notes_on_search, spectators
from rxneval.finder.progress import SearchProgress
from rxneval.finder.refinement import low_saddles, refine_step
from rxneval.finder.request import (
    FindRequest,
    MappedSides,
    atom_maps_of,
    check_stereo_marks,
    map_between,
    with_given_stereoisomers,
)
from rxneval.finder.result import SearchResult
from rxneval.finder.routes import RouteIntermediate, are_joined, intermediates_met, route_of
from rxneval.qc.engines import Engine
from rxneval.qc.verdict import Verdict
from rxneval.support.wording import counted

MAX_CONFORMERS = 1000
MAX_KELVIN = 5000
_RIVAL_PENALTY = 1.0  # a map this much less plausible than the best is tried as well
_RIVAL_KCAL_MOL = 5.0  # a mechanism this far above the lowest may still have the lowest conformer
_OTHER_SADDLE_KCAL_MOL = 1.0  # a smaller gain is left to the search of conformers
_MAX_INTERMEDIATES = 2


@dataclass(frozen=True)
class SearchOptions:
    conformers: int | None = defaults.CONFORMERS  # None: until more stop helping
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
        """The `executor` serves the search. Refinement runs in this process, on `threads`."""
        runner = _Runner(self, executor, progress or SearchProgress(), threads)
        if len(self.steps) == 1:
            return runner.reaction(self.steps[0])
        return runner.refined_route(runner.route(self.steps))


@dataclass(frozen=True)
class _Searched:
    """One step's search, with all that its refinement needs."""

    request: FindRequest
    atom_maps: list[MappedSides]
    outcomes: list[AttemptResult]
    step: Step | None  # None if there is no saddle to refine
    result: SearchResult
    path: BarrierlessPath | None = None  # if the step has one, its saddles are on that one's hill

    @property
    def saddle_engine(self) -> Engine:
        return (self.path.request if self.path else self.request).engine

    @property
    def unrefined(self) -> SearchResult:
        """The result at the search's own level, which has no TS if it needed a hill."""
        if self.path is None:
            return self.result
        failed = failure(self.request, self.outcomes)
        return failed.model_copy(update={"message": f"{failed.message} {NO_SADDLE_ON_PATH}"})


@dataclass(frozen=True)
class _Runner:
    search: Search
    executor: Executor | None
    progress: SearchProgress
    threads: int

    def reaction(self, request: FindRequest) -> SearchResult:
        """Return the direct TS, and any route through an intermediate that could be lower."""
        direct = self._searched(request)
        self.progress.keep(direct.unrefined)
        steps: list[_Searched] = []
        met: list[RouteIntermediate] = []
        # An intermediate's SMILES has no map numbers or isotopes, so it could break the user's.
        wants_more = not direct.step or self.search.options.conformers != 1
        if wants_more and not direct.request.is_mapped:
            ceiling = direct.path.top_hartree if direct.path else direct.result.energy_hartree
            met = intermediates_met(
                direct.request.reaction, direct.atom_maps, direct.outcomes, ceiling or math.inf
            )
            for intermediate in met[:_MAX_INTERMEDIATES]:
                if steps := self._through(direct.request, intermediate):
                    break
        if steps:
            unrefined = route_of([each.unrefined for each in steps])
            self.progress.keep(_with_stepwise(direct.unrefined, unrefined))
        result = self._refined(direct)
        if steps:
            return _with_stepwise(result, self.refined_route(steps))
        if met:
            note = (
                f"A low saddle leads to the intermediate {met[0].smiles}, but no TS was found for "
                "one of the two steps through it. That step may have no barrier, and then the "
                "stepwise route would be the faster one."
            )
            return result.model_copy(update={"notes": (note, *result.notes)})
        return result

    def route(self, requests: Sequence[FindRequest], stops_early: bool = False) -> list[_Searched]:
        steps: list[_Searched] = []
        for number, request in enumerate(requests, 1):
            self.progress.step = f"step {number} of {len(requests)}"
            found = self._searched(request)
            if steps and steps[-1].step and found.step:
                found = self._continuing(steps[-1].result, found)
            steps.append(found)
            if stops_early and not found.step:
                break
        self.progress.step = ""
        return steps

    def refined_route(self, steps: Sequence[_Searched]) -> SearchResult:
        unrefined = route_of([each.unrefined for each in steps])
        if not all(each.step for each in steps):
            return unrefined
        if len(self.search.steps) > 1:
            self.progress.keep(unrefined)
        results = []
        for number, each in enumerate(steps, 1):
            self.progress.step = f"step {number} of {len(steps)}"
            results.append(self._refined(each))
        self.progress.step = ""
        refined = route_of(results)
        return refined.model_copy(update={"unrefined": unrefined if self.search.level else None})

    def _through(self, request: FindRequest, intermediate: RouteIntermediate) -> list[_Searched]:
        """Return both steps by way of an intermediate, or none unless both have a TS."""
        reaction, middle = request.reaction, intermediate.smiles
        state = reaction.charge, reaction.multiplicity
        try:
            first = parse_reaction(f"{reaction.reactant_smiles}>>{middle}", *state)
            second = parse_reaction(f"{middle}>>{reaction.product_smiles}", *state)
            requests = (
                replace(
                    request, reaction=first, product=None, known_saddle=intermediate.saddles[0]
                ),
                replace(
                    request, reaction=second, reactant=None, known_saddle=intermediate.saddles[1]
                ),
            )
            steps = self.route(requests, stops_early=True)
        except InputError:  # the geometry has no Lewis structure that a search can start from
            self.progress.step = ""
            return []
        return steps if all(each.step for each in steps) else []

    def _continuing(self, previous: SearchResult, found: _Searched) -> _Searched:
        """Search a step again if it starts from another stereoisomer than the last step made."""
        request = found.request
        if are_joined(previous, found.result) or request.is_mapped:
            return found
        reaction = replace(request.reaction, reactant_smiles=previous.endpoints[1])
        again = self._searched(replace(request, reaction=reaction))
        return again if again.step else found

    def _searched(self, request: FindRequest) -> _Searched:
        request = replace(with_given_stereoisomers(request), checks_mode=True)
        atom_maps, outcomes = atom_maps_of(request), list[AttemptResult]()
        passes, path = self._proven_saddles(request, atom_maps, outcomes), None
        if outcomes and not any(follows_map(request, atom_maps[0], p.verdict) for p in passes):
            self.progress.report("looking for a path with no barrier")
            path = find_barrierless_path(request, atom_maps[0], outcomes, self.executor)
        if path and (missed := _saddle_without_hill(request, atom_maps[0], path, outcomes)):
            passes, path = sorted([*passes, missed], key=lambda p: energy_of(p.verdict)), None
        failed = _Searched(request, atom_maps, outcomes, None, failure(request, outcomes), path)
        if passes and not _is_bypassed(passes[0].verdict, outcomes, path):
            self.progress.keep(_so_far(request, passes[0], outcomes))
            return self._measured(replace(failed, path=None), passes)
        if path is None or self.search.level is None:
            return failed
        return self._measured(failed, self._conformers_on_hill(path, outcomes))

    def _proven_saddles(
        self, request: FindRequest, atom_maps: list[MappedSides], outcomes: list[AttemptResult]
    ) -> list[TriedGuess]:
        """Return the TSs that pass, the lowest first. Each attempt is added to `outcomes`."""
        conformers, executor, progress = (
            self.search.options.conformers,
            self.executor,
            self.progress,
        )
        if conformers != 1:
            outcomes += _search_widely(request.scouting, atom_maps, conformers, executor, progress)
            if not (passes := _passes(outcomes)):
                return []
            progress.report("confirming the lowest TS")
            if confirmed := _confirmed(request, passes, outcomes):
                return confirmed
        first, success = attempt_until_passed(request, atom_maps, executor, progress)
        outcomes += first
        return [first[-1].trials[-1]] if success else []

    def _conformers_on_hill(
        self, path: BarrierlessPath, outcomes: list[AttemptResult]
    ) -> list[TriedGuess]:
        """Return the saddles on a path's hill, the lowest first. They are no TSs to report."""
        conformers = self.search.options.conformers
        if conformers == 1:
            return [path.trial]
        self.progress.report("searching the conformers of that path")
        limit = conformers - 1 if conformers else MAX_CANDIDATES
        others = search_saddles(path.request, path.trial.verdict, limit, executor=self.executor)
        outcomes[-1].gradient_calls += others.gradient_calls
        return _passes([AttemptResult([path.trial]), others])

    def _measured(self, searched: _Searched, passes: Sequence[TriedGuess]) -> _Searched:
        """Add the reactants, the products and the barriers to a search that has saddles."""
        request, atom_maps, outcomes = searched.request, searched.atom_maps, searched.outcomes
        kelvin = self.search.options.temperature_kelvin
        self.progress.report("searching the conformers of the reactants and products")
        measurer = StepMeasurer(request, kelvin, self.executor, searched.saddle_engine)
        step = measurer.measure(passes, atom_maps)
        outcomes[-1].gradient_calls += measurer.gradient_calls
        result = result_of_step(request, kelvin, step, outcomes)
        notes = notes_on_search(request, atom_maps, result, outcomes)
        notes += notes_on_energies(request, result)
        return replace(
            searched, step=step, result=result.model_copy(update={"notes": tuple(notes)})
        )

    def _refined(self, found: _Searched) -> SearchResult:
        level, request, unrefined = self.search.level, found.request, found.unrefined
        if level is None or found.step is None:
            return unrefined
        kelvin = self.search.options.temperature_kelvin
        measurer = StepMeasurer(request, kelvin, None, found.saddle_engine)
        low = [
            measurer.saddle(each.trial, found.atom_maps) for each in low_saddles(found.step.saddles)
        ]
        chosen = replace(found.step, saddles=tuple(low))
        step, notes = refine_step(request, chosen, level, self.threads, self.progress)
        if step is None:
            lost = Verdict(passed=False, stage="ts_optimization", message=" ".join(notes))
            fields = {"level": level.label, "unverified_xyz": found.result.ts_xyz}
            return result_of_search(request, lost, found.outcomes, unrefined=unrefined, **fields)
        if left_out := len(found.result.stereoisomers) - len({each.isomer for each in low}):
            notes.append(
                f"Not refined, and so not listed: {counted(left_out, 'higher stereoisomer')}."
            )
        result = result_of_step(request, kelvin, step, found.outcomes)
        if found.path:
            notes += [note_on_hill(request, level), *spectators(request.reaction, result)]
        else:
            notes += notes_on_search(request, found.atom_maps, unrefined, found.outcomes)
        notes += notes_on_energies(request, result, level)
        return result.model_copy(update={"notes": tuple(notes), "unrefined": unrefined})


def _saddle_without_hill(
    request: FindRequest,
    atom_map: MappedSides,
    path: BarrierlessPath,
    outcomes: list[AttemptResult],
) -> TriedGuess | None:
    """Return a TS that the search had missed, if the saddle on a path's hill leads to one."""
    assert path.trial.verdict.trace.optimized is not None  # a pass has one
    guess = path.trial.verdict.trace.optimized.structure
    trial = TriedGuess("climb", guess, verdict_on(request, atom_map, guess, outcomes[-1]))
    if not (trial.verdict.passed and follows_map(request, atom_map, trial.verdict)):
        return None
    outcomes[-1].trials.append(trial)
    return trial


def _is_bypassed(
    best: Verdict, outcomes: Sequence[AttemptResult], path: BarrierlessPath | None = None
) -> bool:
    """Say whether a path with no TS of its own joins the two sides far below the best TS.

    That TS is then another mechanism's, and its barrier is not the reaction's.
    """
    verdicts = [trial.verdict for outcome in outcomes for trial in outcome.trials]
    tops_hartree = [energy_of(each) for each in verdicts if each.message == NOT_THE_REACTION]
    if path:
        tops_hartree.append(path.top_hartree)
    return any(kcal_mol(energy_of(best) - top) > _RIVAL_KCAL_MOL for top in tops_hartree)


def _with_stepwise(direct: SearchResult, stepwise: SearchResult) -> SearchResult:
    if not stepwise.passed:
        note = f"A stepwise route was found, but could not be refined. {stepwise.message}"
    else:
        note = (
            f"A stepwise route goes through {stepwise.profile[2].smiles}. "
            f"Its overall ΔE‡ is {stepwise.barrier_kcal_mol:.1f} kcal/mol."
        )
    return direct.model_copy(update={"stepwise": stepwise, "notes": (note, *direct.notes)})


def _so_far(request: FindRequest, best: TriedGuess, outcomes: list[AttemptResult]) -> SearchResult:
    """Return a proven TS that has no barrier yet."""
    return result_of_search(request, best.verdict, outcomes, guess=best.guess)


def _search_widely(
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
    progress.keep(_so_far(request, outcomes[-1].trials[-1], outcomes))
    progress.report("found a TS, and looking for a lower one")
    first = outcomes[-1].trials[-1].verdict

    def ceiling_hartree(atom_map: MappedSides) -> float | None:
        # One map can have several saddles, such as those with a proton early and late.
        if follows_map(request, atom_map, first):
            return energy_of(first) - _OTHER_SADDLE_KCAL_MOL / HARTREE_KCAL_MOL
        # A note depends on whether the likeliest map has any TS at all.
        return (
            None
            if atom_map is atom_maps[0]
            else energy_of(first) + _RIVAL_KCAL_MOL / HARTREE_KCAL_MOL
        )

    most = max(_RIVAL_PENALTY, success.atom_map.penalty)
    rivals = [
        (atom_map, ceiling_hartree(atom_map)) for atom_map in atom_maps if atom_map.penalty <= most
    ]
    outcomes += [outcome for _, outcome in in_order(plan_rivals(request, rivals), executor)]
    side_on = success.approach is not None and success.approach.side_on
    mechanisms: list[MappedSides] = []
    for known in (passes := [trial.verdict for trial in _passes(outcomes)]):
        is_low = kcal_mol(energy_of(known) - energy_of(passes[0])) < _RIVAL_KCAL_MOL
        if is_low and not any(follows_map(request, atom_map, known) for atom_map in mechanisms):
            ends = (graph_of_structure(end.structure) for end in known.trace.ends)
            mechanisms.append(map_between(request.reaction, *ends))
            limit = conformers - 1 if conformers else MAX_CANDIDATES
            how = side_on and known is first, bool(conformers), executor
            progress.keep(_so_far(request, _passes(outcomes)[0], outcomes))
            progress.report(f"searching the conformers of TS {len(mechanisms)}")
            outcomes.append(search_saddles(request, known, limit, *how))
    return outcomes


def _passes(outcomes: list[AttemptResult]) -> list[TriedGuess]:
    """Return the distinct TSs that passed, the lowest first."""
    passed = [trial for outcome in outcomes for trial in outcome.trials if trial.verdict.passed]
    kept: list[TriedGuess] = []
    highest: dict[str, float] = {}
    for trial in sorted(passed, key=lambda trial: energy_of(trial.verdict)):
        isomer, energy = isomer_of(trial.verdict), energy_of(trial.verdict)
        if energy - highest.get(isomer, -math.inf) > SAME_ENERGY_HARTREE:
            kept.append(trial)
            highest[isomer] = energy
    return kept


def _confirmed(
    request: FindRequest, passes: list[TriedGuess], outcomes: list[AttemptResult]
) -> list[TriedGuess]:
    """Drop the lowest until one also passes the protocol and the engine that were asked for."""
    if not request.needs_confirming:
        return passes
    for place, trial in enumerate(passes):
        assert trial.verdict.trace.optimized is not None  # a pass has one
        verdict = strict_verdict(request, trial.verdict.trace.optimized.structure, outcomes[-1])
        if verdict.passed:
            return [TriedGuess(trial.method, trial.guess, verdict), *passes[place + 1 :]]
        outcomes[-1].trials.append(TriedGuess(trial.method, trial.guess, verdict))
    return []
