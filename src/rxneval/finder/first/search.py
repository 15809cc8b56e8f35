"""Making attempts until one passes."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future

from rxneval.chem.formats.xyz import format_xyz
from rxneval.finder.first.attempts import Attempt, AttemptResult
from rxneval.finder.first.findings import best_top, explain_failure
from rxneval.finder.first.plan import plan_attempts
from rxneval.finder.request import FindRequest, MappedSides, routes_of
from rxneval.finder.result import SearchResult, Tried
from rxneval.qc.verdict import STAGES, Verdict

# Attempts in flight on an executor of unknown size. Any number gives the same answer.
_AHEAD = 4


def first_ts(problem: FindRequest) -> SearchResult:
    """Return the first TS that passes, with no conformers and no barriers."""
    outcomes, success = attempt_until_passed(problem, routes_of(problem), None)
    if success is None:
        return failure(problem, outcomes)
    found = outcomes[-1].trials[-1]
    return result_of_search(problem, found.verdict, outcomes, guess=found.guess)


def attempt_until_passed(
    problem: FindRequest, routes: list[MappedSides], executor: Executor | None
) -> tuple[list[AttemptResult], Attempt | None]:
    outcomes = []
    for attempt, outcome in in_order(plan_attempts(problem, routes), executor):
        outcomes.append(outcome)
        if outcome.passed:
            return outcomes, attempt
    return outcomes, None


def in_order(
    attempts: Iterable[Attempt], executor: Executor | None
) -> Iterator[tuple[Attempt, AttemptResult]]:
    if executor is None:
        yield from ((attempt, attempt.run()) for attempt in attempts)
        return
    queued: deque[tuple[Attempt, Future[AttemptResult]]] = deque()
    try:
        for attempt in attempts:
            queued.append((attempt, executor.submit(attempt.run)))
            if len(queued) >= getattr(executor, "workers", _AHEAD):
                first, job = queued.popleft()
                yield first, job.result()
        while queued:
            first, job = queued.popleft()
            yield first, job.result()
    finally:
        for _, job in queued:
            job.cancel()


def failure(problem: FindRequest, outcomes: list[AttemptResult]) -> SearchResult:
    """Name the furthest stage reached. No saddle is returned: it would be another reaction's."""
    stages = [t.verdict.stage for outcome in outcomes for t in outcome.trials if t.verdict.stage]
    verdict = Verdict(
        passed=False,
        stage=max(stages, key=STAGES.index, default="guess_preparation"),
        message=explain_failure(problem.reaction, outcomes),
    )
    top = best_top(outcomes)
    top = top and top.stating(problem.reaction.charge, problem.reaction.multiplicity)
    unverified = top and format_xyz(top, "UNVERIFIED: the top of the best path, not a proven TS")
    return result_of_search(problem, verdict, outcomes, guess=top, unverified_xyz=unverified)


def result_of_search(
    problem: FindRequest, verdict: Verdict, outcomes: list[AttemptResult], **fields: object
) -> SearchResult:
    trials = [trial for outcome in outcomes for trial in outcome.trials]
    totals = {
        "gradient_calls": sum(outcome.gradient_calls for outcome in outcomes),
        "attempts": sum(
            any(t.method != "conformer" for t in o.trials) or bool(o.paths) for o in outcomes
        ),
        "tried": [
            Tried(method=t.method, stage=t.verdict.stage, message=t.verdict.message) for t in trials
        ],
        "charge": problem.reaction.charge,
        "multiplicity": problem.reaction.multiplicity,
        "level": problem.engine.label,
        "solvent": problem.engine.solvent,
        "reaction": problem.reaction,
    }
    return SearchResult.model_validate(dict(verdict) | totals | fields)
