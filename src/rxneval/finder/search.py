"""Finding a transition state."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future

from pydantic import BaseModel, Field, InstanceOf

from rxneval import defaults
from rxneval.chem.formats.xyz import format_xyz
from rxneval.chem.reaction import Reaction, reaction_for
from rxneval.chem.structure import HARTREE_KCAL_MOL, Structure
from rxneval.errors import InputError
from rxneval.finder.attempts import Attempt, AttemptResult, Method, TriedGuess
from rxneval.finder.energies import Energies, measure_energies
from rxneval.finder.findings import best_top, explain_failure
from rxneval.finder.plan import plan_attempts, plan_conformers
from rxneval.finder.request import FindRequest, routes_of
from rxneval.qc.engines import DEFAULT_ENGINE, EngineChoice, choose_engine
from rxneval.qc.protocol import protocol_named
from rxneval.qc.verdict import STAGES, Stage, Verdict

MAX_CONFORMERS = 100
_SAME_ENERGY_HARTREE = 2e-5
# Attempts in flight on an executor of unknown size. Any number gives the same answer.
_AHEAD = 4


class Tried(BaseModel, frozen=True):
    method: Method
    stage: Stage | None
    message: str


class OtherSaddle(BaseModel, frozen=True):
    energy_hartree: float
    above_kcal_mol: float
    ts_xyz: str


class FindResult(Verdict, frozen=True):
    """The verdict on the lowest TS found. `gradient_calls` counts the whole search."""

    barrier_kcal_mol: float | None = None  # forward, from the IRC's reactant, without ZPE
    attempts: int = 0
    energies: Energies | None = None
    other_conformers: tuple[OtherSaddle, ...] = ()
    tried: tuple[Tried, ...] = ()  # an attempt may validate several guesses
    unverified_xyz: str | None = None  # after a failure, the top of the best path
    guess: InstanceOf[Structure] | None = Field(default=None, exclude=True, repr=False)


def find_ts(
    reaction: Reaction | str,
    *,
    reactant: Structure | None = None,
    product: Structure | None = None,
    conformers: int = 1,
    seed: int = defaults.SEED,
    solvent: str | None = None,
    protocol: str = defaults.PROTOCOL,
    engine: EngineChoice = DEFAULT_ENGINE,
    executor: Executor | None = None,
) -> FindResult:
    """Search for a TS whose IRC joins the reaction's two sides, with their stereochemistry.

    `reactant` and `product` are geometries to start from. With `conformers` above 1, that many
    are tried and the lowest TS is returned. An `executor` of processes changes only the speed.
    `engine` is as for `validate_guess`.
    """
    reaction = reaction_for(reaction, reactant, product)
    chosen = choose_engine(solvent, engine, protocol)
    problem = FindRequest(reaction, chosen, protocol_named(protocol), seed, reactant, product)
    return solve(problem, conformers, chosen.usable(executor))


def solve(
    problem: FindRequest, conformers: int = 1, executor: Executor | None = None
) -> FindResult:
    if not 1 <= conformers <= MAX_CONFORMERS:
        raise InputError(f"Ask for 1 to {MAX_CONFORMERS} conformers, not {conformers}.")
    outcomes, success = [], None
    for attempt, outcome in _in_order(plan_attempts(problem, routes_of(problem)), executor):
        outcomes.append(outcome)
        if outcome.passed:
            success = attempt
            break
    if success is None:
        return _failure(problem, outcomes)
    if conformers > 1:
        more = _in_order(plan_conformers(success, conformers - 1), executor)
        outcomes += [outcome for _, outcome in more]
    best, *others = _distinct([outcome.trials[-1] for outcome in outcomes if outcome.passed])
    energies, calls = measure_energies(problem, best.verdict.trace, executor)
    return _result(
        best.verdict,
        outcomes,
        calls,
        guess=best.guess,
        energies=energies,
        barrier_kcal_mol=energies.endpoints.forward_barrier_kcal_mol,
        other_conformers=tuple(_other(trial, best) for trial in others),
    )


def _in_order(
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


def _energy(trial: TriedGuess) -> float:
    assert trial.verdict.energy_hartree is not None  # a pass has one
    return trial.verdict.energy_hartree


def _distinct(passes: list[TriedGuess]) -> list[TriedGuess]:
    kept: list[TriedGuess] = []
    for trial in sorted(passes, key=_energy):
        if not kept or _energy(trial) - _energy(kept[-1]) > _SAME_ENERGY_HARTREE:
            kept.append(trial)
    return kept


def _other(trial: TriedGuess, best: TriedGuess) -> OtherSaddle:
    return OtherSaddle(
        energy_hartree=_energy(trial),
        above_kcal_mol=round((_energy(trial) - _energy(best)) * HARTREE_KCAL_MOL, 2),
        ts_xyz=trial.verdict.ts_xyz or "",
    )


def _failure(problem: FindRequest, outcomes: list[AttemptResult]) -> FindResult:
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
    return _result(verdict, outcomes, 0, guess=top, unverified_xyz=unverified)


def _result(
    verdict: Verdict, outcomes: list[AttemptResult], other_calls: int, **fields: object
) -> FindResult:
    tried = [
        Tried(method=trial.method, stage=trial.verdict.stage, message=trial.verdict.message)
        for outcome in outcomes
        for trial in outcome.trials
    ]
    calls = other_calls + sum(outcome.gradient_calls for outcome in outcomes)
    totals = {"gradient_calls": calls, "attempts": len(outcomes), "tried": tried}
    return FindResult.model_validate(dict(verdict) | totals | fields)
