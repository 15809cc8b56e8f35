"""Make attempts in a fixed order until one gives a TS, or explain why none did."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np
from rdkit import Chem, rdBase

from rxneval.chem.formats.xyz import format_xyz
from rxneval.chem.reaction import Reaction, canonical_smiles
from rxneval.chem.structure import HARTREE_KCAL_MOL, Structure
from rxneval.finder.attempts import (
    MODE_IS_NOT_THE_REACTION,
    Approach,
    Attempt,
    AttemptResult,
    Method,
    find_approaches,
)
from rxneval.finder.progress import SearchProgress
from rxneval.finder.request import FindRequest, MappedSides, atom_maps_of
from rxneval.finder.result import SearchResult, Tried
from rxneval.qc.search.drive import highest_peak
from rxneval.qc.verdict import STAGES, Frame, Verdict

# For an executor whose size is unknown. Any number gives the same result.
_DEFAULT_ATTEMPTS_IN_PARALLEL = 4
MAX_ATTEMPTS = 22  # after this many, only the most plausible atom map is tried
_SAMPLES = 12
_ALTERNATIVES_PER_MAP = 4
# A less plausible atom map starts later in the schedule, by this much per rank and penalty.
_DELAY_PER_RANK, _DELAY_PER_PENALTY = 1.6, 1.2
# A maximum lower than this is noise, since the paths are only loosely relaxed.
_FLAT_KCAL_MOL = 0.5
_MAX_MOLECULES_NAMED = 3


def first_ts(request: FindRequest) -> SearchResult:
    """Return the first TS that passes, without a conformer search or barriers."""
    outcomes, success = attempt_until_passed(request, atom_maps_of(request), None)
    if success is None:
        return failed_result(request, outcomes)
    trial = outcomes[-1].trials[-1]
    return result_of_search(request, trial.verdict, outcomes, guess=trial.guess)


def attempt_until_passed(
    request: FindRequest,
    atom_maps: list[MappedSides],
    executor: Executor | None,
    progress: SearchProgress | None = None,
) -> tuple[list[AttemptResult], Attempt | None]:
    """Return the outcome of each attempt that was made, and the attempt that passed, or None."""
    outcomes: list[AttemptResult] = []
    progress = progress or SearchProgress()
    progress.report("looking for a first TS")
    attempts = islice(plan_attempts(request, atom_maps), request.max_attempts)
    for attempt, outcome in run_in_order(attempts, executor):
        outcomes.append(outcome)
        if outcome.passed:
            return outcomes, attempt
        progress.report(f"looking for a first TS, attempt {len(outcomes) + 1}")
    return outcomes, None


def run_in_order(
    attempts: Iterable[Attempt], executor: Executor | None
) -> Iterator[tuple[Attempt, AttemptResult]]:
    """Run attempts, in parallel if there is an executor, and yield their outcomes in order."""
    if executor is None:
        yield from ((attempt, attempt.run()) for attempt in attempts)
        return
    queued: deque[tuple[Attempt, Future[AttemptResult]]] = deque()
    try:
        for attempt in attempts:
            queued.append((attempt, executor.submit(attempt.run)))
            if len(queued) >= getattr(executor, "workers", _DEFAULT_ATTEMPTS_IN_PARALLEL):
                first, job = queued.popleft()
                yield first, job.result()
        while queued:
            first, job = queued.popleft()
            yield first, job.result()
    finally:
        for _, job in queued:
            job.cancel()


def failed_result(request: FindRequest, outcomes: list[AttemptResult]) -> SearchResult:
    """Return a failed result, with the furthest validation stage that any guess reached.

    It contains no saddle, since any that was found belongs to another reaction.
    """
    verdicts = [trial.verdict for outcome in outcomes for trial in outcome.trials]
    stages = [verdict.stage for verdict in verdicts if verdict.stage]
    verdict = Verdict(
        passed=False,
        stage=max(stages, key=STAGES.index, default="guess_preparation"),
        message=explain_failure(request.reaction, outcomes),
    )
    guess, xyz = best_unverified_guess(outcomes), None
    if guess:
        guess = guess.with_state(request.reaction.charge, request.reaction.multiplicity)
        xyz = format_xyz(guess, "UNVERIFIED: the top of the best path, not a proven TS")
    return result_of_search(request, verdict, outcomes, guess=guess, unverified_xyz=xyz)


def result_of_search(
    request: FindRequest, verdict: Verdict, outcomes: list[AttemptResult], **fields: object
) -> SearchResult:
    """Combine a verdict, the totals of all attempts, and any other `fields` into a result."""
    trials = [trial for outcome in outcomes for trial in outcome.trials]
    totals = {
        "gradient_calls": sum(outcome.gradient_calls for outcome in outcomes),
        "attempts": len([outcome for outcome in outcomes if _counts_as_attempt(outcome)]),
        "tried": [
            Tried(method=trial.method, stage=trial.verdict.stage, message=trial.verdict.message)
            for trial in trials
        ],
        "charge": request.reaction.charge,
        "multiplicity": request.reaction.multiplicity,
        "level": request.engine.label,
        "solvent": request.engine.solvent,
        "reaction": request.reaction,
    }
    return SearchResult.model_validate(dict(verdict) | totals | fields)


def _counts_as_attempt(outcome: AttemptResult) -> bool:
    """Return False for a conformer search, and for an attempt that produced nothing to check."""
    return bool(outcome.paths) or any(trial.method != "conformer" for trial in outcome.trials)


class _AttemptSettings(NamedTuple):
    """The arguments of one `Attempt`."""

    method: Method
    approach: int  # which approach to use: 0 is the most promising
    progress: float = 0.5
    lead: float = 0.0
    side_on: bool = False


# The attempts for each atom map, in order. The cheap methods come first.
_ATTEMPT_SCHEDULE = (
    _AttemptSettings("rules", 0),
    _AttemptSettings("rules", 1),
    _AttemptSettings("climb", 0),
    _AttemptSettings("drive", 0),
    _AttemptSettings("rules", 2, progress=0.36),
    _AttemptSettings("drive", 1),
    _AttemptSettings("rules", 3, progress=0.64),
    _AttemptSettings("rules", 0, side_on=True),
    _AttemptSettings("climb", 2),
    _AttemptSettings("drive", 2, lead=0.2),
    _AttemptSettings("drive", 3, lead=-0.2),
    _AttemptSettings("rules", 4, progress=0.28),
    _AttemptSettings("drive", 1, side_on=True),
    _AttemptSettings("rules", 5, progress=0.72),
    _AttemptSettings("drive", 4),
    _AttemptSettings("rules", 6, lead=0.22),
    _AttemptSettings("rules", 7, lead=-0.22),
    _AttemptSettings("drive", 5),
)


def plan_attempts(request: FindRequest, atom_maps: list[MappedSides]) -> Iterator[Attempt]:
    """Yield the attempts in order. An atom map's approaches are sampled only when first needed."""

    @cache
    def approaches(rank: int, side_on: bool) -> list[Approach]:
        rng = np.random.default_rng([abs(request.seed), rank, side_on])
        return find_approaches(atom_maps[rank], _SAMPLES, rng, side_on)

    if request.known_saddle:
        yield Attempt(request, atom_maps[0], "known")
    if atom_maps[0].is_given_order:
        yield Attempt(request, atom_maps[0], "string")
    schedule = sorted(
        (position + _DELAY_PER_RANK * rank + _DELAY_PER_PENALTY * atom_map.penalty, rank, settings)
        for rank, atom_map in enumerate(atom_maps)
        for position, settings in enumerate(_ATTEMPT_SCHEDULE)
    )
    attempt_count = 0
    for _, rank, settings in schedule:
        if rank > 0 and attempt_count >= MAX_ATTEMPTS:
            continue
        sampled = approaches(rank, settings.side_on)
        if settings.approach < len(sampled):
            approach = sampled[settings.approach]
            yield Attempt(
                request,
                atom_maps[rank],
                settings.method,
                approach,
                settings.progress,
                settings.lead,
            )
            attempt_count += 1


def plan_alternative_attempts(
    request: FindRequest, atom_maps: list[tuple[MappedSides, float | None]]
) -> Iterator[Attempt]:
    """Yield a few attempts for each atom map, to find a TS below the energy paired with it.

    Each energy is in hartree. None means that any TS is of interest.
    """
    for rank, (atom_map, ceiling_hartree) in enumerate(atom_maps):
        rng = np.random.default_rng([abs(request.seed), MAX_ATTEMPTS, rank])
        for approach in find_approaches(atom_map, _SAMPLES // 2, rng)[:_ALTERNATIVES_PER_MAP]:
            yield Attempt(request, atom_map, "rules", approach, ceiling_hartree=ceiling_hartree)


def explain_failure(reaction: Reaction, outcomes: Sequence[AttemptResult]) -> str:
    """Describe what the rejected saddles and the paths show about a reaction that has no TS."""
    if not outcomes:
        return (
            "No geometry could be built with these bond changes and this stereochemistry. "
            "One step may not join these stereoisomers."
        )
    verdicts = [trial.verdict for outcome in outcomes for trial in outcome.trials]
    methods = Counter(trial.method for outcome in outcomes for trial in outcome.trials)
    tried = ", ".join(f"{count} by {method}" for method, count in methods.items())
    lines = [f"No verified TS in {len(outcomes)} attempts (guesses validated: {tried or 'none'})."]
    reactant, product = reaction.canonical_smiles.split(">>")
    steps = [molecules_at_ends(verdict) for verdict in verdicts if verdict.endpoints]
    from_reactant, to_product = (
        Counter(other for step in steps if side in step for other in step)
        for side in (reactant, product)
    )
    for counts in from_reactant, to_product:
        del counts[reactant], counts[product]
    intermediates = from_reactant & to_product
    if intermediates:
        lines.append(
            f"An intermediate lies on the way: {_most_common_names(intermediates)}. "
            "A TS joins it to each side, so split the reaction there."
        )
    else:
        if from_reactant:
            lines.append(
                f"The reactant leads to another product: {_most_common_names(from_reactant)}."
            )
        if to_product:
            lines.append(
                f"The product is reached from something else: {_most_common_names(to_product)}."
            )
    if any(verdict.message == MODE_IS_NOT_THE_REACTION for verdict in verdicts):
        lines.append(MODE_IS_NOT_THE_REACTION)
    elif reactant != product:  # the right molecules, but other stereoisomers or another map
        joining = [
            verdict for verdict in verdicts if molecules_at_ends(verdict) == (reactant, product)
        ]
        messages = [verdict.message for verdict in joining if not verdict.passed]
        if messages:
            lines.append(min(messages))
    paths = _all_paths(outcomes)
    flat_paths = [path for path in paths if _barrier_kcal_mol(path) < _FLAT_KCAL_MOL]
    if flat_paths:
        start, end = flat_paths[0][0], flat_paths[0][-1]
        slope = "downhill" if end.energy_hartree < start.energy_hartree else "uphill"
        lines.append(
            f"There may be no barrier at this level: {len(flat_paths)} of {len(paths)} "
            f"paths run {slope} all the way."
        )
    return " ".join(lines)


def best_unverified_guess(outcomes: Sequence[AttemptResult]) -> Structure | None:
    """Return the maximum of the lowest path or, if there is no path, the first guess."""
    maxima = [highest_peak(path) for path in _all_paths(outcomes)]
    if maxima:
        return min(maxima, key=lambda frame: frame.energy_hartree).structure
    return next((trial.guess for outcome in outcomes for trial in outcome.trials), None)


def molecules_at_ends(verdict: Verdict) -> tuple[str, ...]:
    """Return the ends' SMILES without their stereochemistry."""
    with rdBase.BlockLogs():
        parsed = [(smiles, Chem.MolFromSmiles(smiles)) for smiles in verdict.endpoints]
    return tuple(canonical_smiles(molecule) if molecule else smiles for smiles, molecule in parsed)


def _all_paths(outcomes: Sequence[AttemptResult]) -> list[list[Frame]]:
    return [path for outcome in outcomes for path in outcome.paths]


def _most_common_names(counts: Counter[str]) -> str:
    return " or ".join(smiles for smiles, _ in counts.most_common(_MAX_MOLECULES_NAMED))


def _barrier_kcal_mol(path: Sequence[Frame]) -> float:
    """Return the height of the path's most prominent peak, above the valleys on both sides."""
    energies = [frame.energy_hartree for frame in path]
    return HARTREE_KCAL_MOL * max(
        energy - max(min(energies[: index + 1]), min(energies[index:]))
        for index, energy in enumerate(energies)
    )
