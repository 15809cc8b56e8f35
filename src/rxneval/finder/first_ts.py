"""The first TS of a reaction: attempts in order until one passes, or why none did."""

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
    NOT_THE_REACTION,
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

# Attempts in flight on an executor of unknown size. Any number gives the same answer.
_AHEAD = 4
MAX_ATTEMPTS = 22  # after these, only the most plausible map goes on
_SAMPLES = 12
_RIVAL_ATTEMPTS = 4
# A less plausible map starts this many places later, for each rank and each unit of penalty.
_DELAY_PER_RANK, _DELAY_PER_PENALTY = 1.6, 1.2
# A bump below this is the noise of a loosely relaxed path.
_FLAT_KCAL_MOL = 0.5
_MAX_NAMED = 3


def first_ts(request: FindRequest) -> SearchResult:
    """Return the first TS that passes, with no conformers and no barriers."""
    outcomes, success = attempt_until_passed(request, atom_maps_of(request), None)
    if success is None:
        return failure(request, outcomes)
    found = outcomes[-1].trials[-1]
    return result_of_search(request, found.verdict, outcomes, guess=found.guess)


def attempt_until_passed(
    request: FindRequest,
    atom_maps: list[MappedSides],
    executor: Executor | None,
    progress: SearchProgress | None = None,
) -> tuple[list[AttemptResult], Attempt | None]:
    outcomes: list[AttemptResult] = []
    progress = progress or SearchProgress()
    progress.report("looking for a first TS")
    attempts = islice(plan_attempts(request, atom_maps), request.max_attempts)
    for attempt, outcome in in_order(attempts, executor):
        outcomes.append(outcome)
        if outcome.passed:
            return outcomes, attempt
        progress.report(f"looking for a first TS, attempt {len(outcomes) + 1}")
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


def failure(request: FindRequest, outcomes: list[AttemptResult]) -> SearchResult:
    """Name the furthest stage reached. No saddle is returned: it would be another reaction's."""
    stages = [t.verdict.stage for outcome in outcomes for t in outcome.trials if t.verdict.stage]
    verdict = Verdict(
        passed=False,
        stage=max(stages, key=STAGES.index, default="guess_preparation"),
        message=explain_failure(request.reaction, outcomes),
    )
    top = best_top(outcomes)
    top = top and top.with_state(request.reaction.charge, request.reaction.multiplicity)
    unverified = top and format_xyz(top, "UNVERIFIED: the top of the best path, not a proven TS")
    return result_of_search(request, verdict, outcomes, guess=top, unverified_xyz=unverified)


def result_of_search(
    request: FindRequest, verdict: Verdict, outcomes: list[AttemptResult], **fields: object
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
        "charge": request.reaction.charge,
        "multiplicity": request.reaction.multiplicity,
        "level": request.engine.label,
        "solvent": request.engine.solvent,
        "reaction": request.reaction,
    }
    return SearchResult.model_validate(dict(verdict) | totals | fields)


class _Recipe(NamedTuple):
    method: Method
    approach: int  # a rank
    progress: float = 0.5
    lead: float = 0.0
    side_on: bool = False


_RECIPES = (
    _Recipe("rules", 0),
    _Recipe("rules", 1),
    _Recipe("climb", 0),
    _Recipe("drive", 0),
    _Recipe("rules", 2, progress=0.36),
    _Recipe("drive", 1),
    _Recipe("rules", 3, progress=0.64),
    _Recipe("rules", 0, side_on=True),
    _Recipe("climb", 2),
    _Recipe("drive", 2, lead=0.2),
    _Recipe("drive", 3, lead=-0.2),
    _Recipe("rules", 4, progress=0.28),
    _Recipe("drive", 1, side_on=True),
    _Recipe("rules", 5, progress=0.72),
    _Recipe("drive", 4),
    _Recipe("rules", 6, lead=0.22),
    _Recipe("rules", 7, lead=-0.22),
    _Recipe("drive", 5),
)


def plan_attempts(request: FindRequest, atom_maps: list[MappedSides]) -> Iterator[Attempt]:
    """Yield the attempts. A map's approaches are sampled only when its turn comes."""

    @cache
    def approaches(rank: int, side_on: bool) -> list[Approach]:
        rng = np.random.default_rng([abs(request.seed), rank, side_on])
        return find_approaches(atom_maps[rank], _SAMPLES, rng, side_on)

    if request.known_saddle:
        yield Attempt(request, atom_maps[0], "known")
    if atom_maps[0].is_given_order:
        yield Attempt(request, atom_maps[0], "string")
    turns = sorted(
        (place + _DELAY_PER_RANK * rank + _DELAY_PER_PENALTY * atom_map.penalty, rank, recipe)
        for rank, atom_map in enumerate(atom_maps)
        for place, recipe in enumerate(_RECIPES)
    )
    made = 0
    for _, rank, recipe in turns:
        if rank and made >= MAX_ATTEMPTS:
            continue
        found = approaches(rank, recipe.side_on)
        if recipe.approach < len(found):
            approach = found[recipe.approach]
            yield Attempt(
                request, atom_maps[rank], recipe.method, approach, recipe.progress, recipe.lead
            )
            made += 1


def plan_rivals(
    request: FindRequest, atom_maps: list[tuple[MappedSides, float | None]]
) -> Iterator[Attempt]:
    """Yield a few attempts at each map, for a TS below the energy in hartree that comes with it."""
    for rank, (atom_map, ceiling_hartree) in enumerate(atom_maps):
        rng = np.random.default_rng([abs(request.seed), MAX_ATTEMPTS, rank])
        for approach in find_approaches(atom_map, _SAMPLES // 2, rng)[:_RIVAL_ATTEMPTS]:
            yield Attempt(request, atom_map, "rules", approach, ceiling_hartree=ceiling_hartree)


def explain_failure(reaction: Reaction, outcomes: Sequence[AttemptResult]) -> str:
    if not outcomes:
        return (
            "No geometry could be built with these bond changes and this stereochemistry. "
            "One step may not join these stereoisomers."
        )
    verdicts = [trial.verdict for outcome in outcomes for trial in outcome.trials]
    methods = Counter(trial.method for outcome in outcomes for trial in outcome.trials)
    tried = ", ".join(f"{count} by {method}" for method, count in methods.items())
    lines = [f"No verified TS in {len(outcomes)} attempts (guesses: {tried or 'none'})."]
    reactant, product = reaction.canonical_smiles.split(">>")
    steps = [molecules_at_ends(verdict) for verdict in verdicts if verdict.endpoints]
    onward, backward = (
        Counter(other for step in steps if side in step for other in step)
        for side in (reactant, product)
    )
    for counts in onward, backward:
        del counts[reactant], counts[product]
    if between := onward & backward:
        lines.append(
            f"An intermediate lies on the way: {_named(between)}. A TS joins it to each side, "
            "so split the reaction there."
        )
    else:
        if onward:
            lines.append(f"The reactant leads to another product: {_named(onward)}.")
        if backward:
            lines.append(f"The product is reached from something else: {_named(backward)}.")
    if any(verdict.message == NOT_THE_REACTION for verdict in verdicts):
        lines.append(NOT_THE_REACTION)
    elif reactant != product:  # the right molecules, but other stereoisomers or another map
        joining = [v for v in verdicts if molecules_at_ends(v) == (reactant, product)]
        if messages := [verdict.message for verdict in joining if not verdict.passed]:
            lines.append(min(messages))
    if any(verdict.passed for verdict in verdicts):
        lines.append(
            "A TS of another mechanism lies far above the lowest path, so it is not reported. "
            "Map numbers can ask for it."
        )
    flat = [path for path in _paths(outcomes) if _barrier_kcal_mol(path) < _FLAT_KCAL_MOL]
    if flat:
        slope = "downhill" if flat[0][-1].energy_hartree < flat[0][0].energy_hartree else "uphill"
        lines.append(
            f"There may be no barrier at this level: {len(flat)} of {len(_paths(outcomes))} "
            f"paths run {slope} all the way."
        )
    return " ".join(lines)


def best_top(outcomes: Sequence[AttemptResult]) -> Structure | None:
    """Return the top of the lowest path or, with no path, the first guess."""
    if tops := [highest_peak(path) for path in _paths(outcomes)]:
        return min(tops, key=lambda frame: frame.energy_hartree).structure
    return next((trial.guess for outcome in outcomes for trial in outcome.trials), None)


def molecules_at_ends(verdict: Verdict) -> tuple[str, ...]:
    """Return the ends' SMILES without their stereochemistry."""
    with rdBase.BlockLogs():
        read = [(smiles, Chem.MolFromSmiles(smiles)) for smiles in verdict.endpoints]
    return tuple(canonical_smiles(molecule) if molecule else smiles for smiles, molecule in read)


def _paths(outcomes: Sequence[AttemptResult]) -> list[list[Frame]]:
    return [path for outcome in outcomes for path in outcome.paths]


def _named(counts: Counter[str]) -> str:
    return " or ".join(smiles for smiles, _ in counts.most_common(_MAX_NAMED))


def _barrier_kcal_mol(path: Sequence[Frame]) -> float:
    """Return the height of the path's most prominent peak, above the valleys on both sides."""
    energies = [frame.energy_hartree for frame in path]
    return HARTREE_KCAL_MOL * max(
        energy - max(min(energies[: place + 1]), min(energies[place:]))
        for place, energy in enumerate(energies)
    )
