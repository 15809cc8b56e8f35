"""From a reaction to its lowest transition states, and their barriers on one zero."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass

from rxneval import defaults
from rxneval.chem.bonds.graph import graph_of_structure
from rxneval.chem.structure import HARTREE_KCAL_MOL, kcal_mol
from rxneval.errors import InputError
from rxneval.finder.attempts import AttemptResult, TriedGuess, follows_map, strict_verdict
from rxneval.finder.barriers import isomer_of, with_barriers
from rxneval.finder.conformers.saddles import (
    MAX_CANDIDATES,
    SAME_ENERGY_HARTREE,
    energy_of,
    search_saddles,
)
from rxneval.finder.first_ts import attempt_until_passed, failure, in_order, plan_rivals
from rxneval.finder.notes import notes_on
from rxneval.finder.request import (
    FindRequest,
    MappedSides,
    atom_maps_of,
    map_between,
    with_given_stereoisomers,
)
from rxneval.finder.result import SearchResult

MAX_CONFORMERS = 1000
MAX_KELVIN = 5000
_RIVAL_PENALTY = 1.0  # a map this much less plausible than the best is tried as well
_RIVAL_KCAL_MOL = 5.0  # a mechanism this far above the lowest may still have the lowest conformer
_OTHER_SADDLE_KCAL_MOL = 1.0  # a smaller gain is left to the search of conformers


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


def solve(
    request: FindRequest, options: SearchOptions, executor: Executor | None = None
) -> SearchResult:
    request = with_given_stereoisomers(request)
    atom_maps, outcomes, passes = atom_maps_of(request), [], []
    if options.conformers != 1:
        outcomes = _search_widely(request.scouting, atom_maps, options.conformers, executor)
        if not (passes := _passes(outcomes)):
            return failure(request, outcomes)
        passes = _confirmed(request, passes, outcomes)
    if not passes:
        first, success = attempt_until_passed(request, atom_maps, executor)
        outcomes += first
        if success is None:
            return failure(request, outcomes)
        passes = [first[-1].trials[-1]]
    result = with_barriers(request, options.temperature_kelvin, passes, outcomes, executor)
    return result.model_copy(update={"notes": notes_on(request, atom_maps, result, outcomes)})


def _search_widely(
    request: FindRequest,
    atom_maps: list[MappedSides],
    conformers: int | None,
    executor: Executor | None,
) -> list[AttemptResult]:
    """Find a first TS, then any lower one of a plausible map, then their conformers."""
    outcomes, success = attempt_until_passed(request, atom_maps, executor)
    if success is None:
        return outcomes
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
    if request.protocol == request.scouting.protocol:
        return passes
    for place, trial in enumerate(passes):
        assert trial.verdict.trace.optimized is not None  # a pass has one
        verdict = strict_verdict(request, trial.verdict.trace.optimized.structure, outcomes[-1])
        if verdict.passed:
            return [TriedGuess(trial.method, trial.guess, verdict), *passes[place + 1 :]]
        outcomes[-1].trials.append(TriedGuess(trial.method, trial.guess, verdict))
    return []
