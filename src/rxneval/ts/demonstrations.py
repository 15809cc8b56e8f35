"""Solved episodes as short chat transcripts, for supervised training."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice, product
from pathlib import Path
from typing import Any

from rxneval import defaults
from rxneval.chem.editing.editor import Edit
from rxneval.chem.editing.measure import internal_coordinate
from rxneval.chem.structure import Structure
from rxneval.errors import InputError, StoppedError
from rxneval.runs.folder import read_consistent_records, read_info
from rxneval.ts.environment import Environment, start_seed
from rxneval.ts.exam import TsExam
from rxneval.ts.players.built_in import BASELINES
from rxneval.ts.players.player import ProposedGuess
from rxneval.ts.problems import Briefing, Problem, load_set
from rxneval.ts.records import TsRecord
from rxneval.ts.referee import Referee, replay
from rxneval.ts.starts import briefing_for
from rxneval.ts.stored import stored_exam, stored_problems
from rxneval.ts.tools import MAX_EDITS_PER_CALL, REACTANT
from rxneval.workers.batch import Batch, JobResult
from rxneval.workers.pool import result_of

GUESS_NAME = "guess"
GUESSES_TRIED = 4  # of `baseline`, on one start, each for another hypothesis

Demonstration = dict[str, Any]


@dataclass(frozen=True)
class PlannedDemonstration:
    """An episode to demonstrate. Without a `guess`, `baseline` is asked for one."""

    problem: Problem
    seed: int
    repeat: int = 1
    guess: ProposedGuess | None = None


def from_baseline(problems: Sequence[Problem], first_seed: int) -> Iterator[PlannedDemonstration]:
    """Go through the problems again and again, each time from new starts."""
    return (
        PlannedDemonstration(problem, seed) for seed in count(first_seed) for problem in problems
    )


def from_run(
    folder: Path, options: Mapping[str, Any]
) -> tuple[list[PlannedDemonstration], dict[str, Any]]:
    """Return a run's solved episodes, and the options of the environment that it was played in."""
    info = read_info(folder)
    if info.task != "ts":
        raise InputError(f"{folder} is a run of {info.task}. Demonstrations come from TSBench.")
    exam = stored_exam(info, options.get("engine"), must_match=False)
    whole, set_name = stored_problems(info, options.get("set"))
    problems, candidates = {each.id: each for each in whole}, []
    records = read_consistent_records(folder, info, TsRecord)
    for record in (records[each.id] for each in info.evaluations if each.id in records):
        passes = [guess for each in record.rounds for guess in each.guesses if guess.passed]
        if passes and record.item in problems:
            guess = ProposedGuess(passes[0].hypothesis, passes[0].progress, passes[0].edits)
            candidates.append(
                PlannedDemonstration(problems[record.item], exam.seed, record.repeat, guess)
            )
    played = exam.model_dump(exclude={"budget", "seed"}) | {"set": set_name}
    played |= {"rounds": exam.budget.rounds, "guesses": exam.budget.guesses_per_round}
    return candidates, played


def refuse_exam_problems(problems: Sequence[Problem]) -> None:
    """Raise `InputError` if a problem is the reaction of a named exam's, in either direction."""

    def sides(problem: Problem) -> frozenset[str]:
        return frozenset(problem.briefing.reaction.split(">>"))

    for name, options in defaults.EXAMS.items():
        examined = {sides(each) for each in load_set(str(options["set"]))}
        if shared := [each.id for each in problems if sides(each) in examined]:
            raise InputError(
                f"{len(shared)} of these problems, such as {shared[0]!r}, are in the {name} exam, "
                "and a model that is trained on them has no valid score there. Use --set train, "
                "or insist with --allow-exam-set."
            )


def demonstrate(
    candidates: Iterator[PlannedDemonstration],
    wanted: int,
    patience: int,
    options: Mapping[str, Any],
    only_simple: bool = False,
) -> Iterator[Demonstration]:
    """Yield the first `wanted` of the candidates that are solved, in their order.

    It gives up after `patience` failures in a row. `options` are those of `Environment`. With
    `only_simple`, a candidate fails unless one of its `simple_forms` passes.
    """
    environment, failures = Environment(**options), 0
    while wanted > 0 and failures < patience and (some := [*islice(candidates, wanted)]):
        for candidate in _solve_in_parallel(some, environment, only_simple):
            transcript = candidate.guess and _played(environment, candidate, candidate.guess)
            failures = 0 if transcript else failures + 1
            if transcript:
                wanted -= 1
                yield transcript


def _solve_in_parallel(
    some: Sequence[PlannedDemonstration], environment: Environment, only_simple: bool
) -> list[PlannedDemonstration]:
    exam, pool = environment.exam, environment.pool
    named = {f"{each.problem.id}, seed {each.seed}, repeat {each.repeat}": each for each in some}

    async def solve(name: str) -> JobResult:
        guess = await result_of(pool.submit(_short_solution, named[name], exam, only_simple))
        named[name] = replace(named[name], guess=guess)
        return JobResult("solved" if guess else "not solved")

    try:
        Batch([*named], solve, 2 * pool.workers).run()
    except StoppedError as stopped:  # its own message promises that the command resumes
        raise StoppedError(stopped.reason, "Interrupted. Nothing was written.") from None
    return [*named.values()]


def _short_solution(
    candidate: PlannedDemonstration, exam: TsExam, only_simple: bool
) -> ProposedGuess | None:
    """Return a passing guess with few edits, or None.

    The simple forms of a guess come first, since they follow from the task by a rule that a model
    can learn. Otherwise the guess keeps its own edits, less those that the pass does not need.
    """
    seed = start_seed(candidate.problem.id, candidate.seed, candidate.repeat)
    briefing = briefing_for(candidate.problem, exam, seed)
    referee = Referee(candidate.problem, briefing, exam)

    def passes(edits: Sequence[Edit]) -> bool:
        return bool(edits) and referee.assess(tuple(edits))[0].verdict.passed

    def guesses() -> Iterator[ProposedGuess]:
        if candidate.guess:
            yield candidate.guess
            return
        for round_index in range(1 if only_simple else GUESSES_TRIED):
            yield from BASELINES["baseline"](briefing, round_index, seed, 1)

    for number, guess in enumerate(guesses()):
        if number == 0:
            for edits in simple_forms(briefing, replay(briefing, guess.edits)):
                if passes(edits):
                    return replace(guess, edits=tuple(edits))
        if only_simple:
            return None
        for own_edits in dict.fromkeys([tuple(map(_rounded, guess.edits)), guess.edits]):
            if passes(own_edits):
                return replace(guess, edits=tuple(fewest_edits(own_edits, passes)))
    return None


def simple_forms(briefing: Briefing, guess: Structure) -> list[list[Edit]]:
    """Return lists of edits that copy only a guess's reaction centre, the shortest first.

    The first sets the lengths of the listed bonds, in the task's order. The second also sets each
    angle between a broken and a formed bond.
    """
    formed, broken = sorted(briefing.changes.formed_bonds), sorted(briefing.changes.broken_bonds)
    distances = guess.distances_angstrom()
    lengths = [
        Edit(kind="bond", atoms=(first + 1, second + 1), value=round(distances[first, second], 1))
        for first, second in formed + broken
    ]
    angles = []
    for old, new in product(map(set, broken), map(set, formed)):
        if old & new:
            indices = [*old - new, *old & new, *new - old]
            degrees = round(internal_coordinate(guess.coordinates_angstrom[indices]), -1)
            atoms = tuple(index + 1 for index in indices)
            angles.append(Edit(kind="angle", atoms=atoms, value=degrees))
    return [lengths, angles + lengths] if angles else [lengths]


def fewest_edits(edits: Sequence[Edit], passes: Callable[[Sequence[Edit]], bool]) -> list[Edit]:
    """Remove ever smaller runs of edits, from the end, while the rest passes. One always stays.

    Zeller and Hildebrandt, IEEE Trans. Softw. Eng. 28, 183 (2002).
    """
    kept, size = list(edits), len(edits)
    while size > 1:
        size = (min(size, len(kept)) + 1) // 2
        for end in range(len(kept), 0, -size):
            rest = kept[: max(end - size, 0)] + kept[end:]
            if rest and passes(rest):
                kept = rest
    return kept


def _rounded(edit: Edit) -> Edit:
    """Each digit is a token to learn, and these do not decide a pass."""
    return edit.model_copy(update={"value": round(edit.value, 2 if edit.kind == "bond" else 0) + 0})


def _played(
    environment: Environment, candidate: PlannedDemonstration, guess: ProposedGuess
) -> Demonstration | None:
    """Play the guess through the environment. Return its transcript, if it earns the reward."""
    environment.reset(candidate.problem.id, candidate.seed, repeat=candidate.repeat)
    messages: list[dict[str, Any]] = [*environment.messages]
    for number, (tool, arguments) in enumerate(_calls(guess, environment.exam), 1):
        seen = environment.step(tool, arguments)
        function, call_id = {"name": tool, "arguments": arguments}, f"call_{number}"
        calls = [{"id": call_id, "type": "function", "function": function}]
        messages.append({"role": "assistant", "content": "", "tool_calls": calls})
        messages.append(
            {"role": "tool", "name": tool, "tool_call_id": call_id, "content": seen.text}
        )
    if not seen.reward:
        return None
    return {
        "problem": candidate.problem.id,
        "seed": candidate.seed,
        "repeat": candidate.repeat,
        "messages": messages,
        "tools": [{"type": "function", "function": each} for each in environment.tools],
    }


def _calls(guess: ProposedGuess, exam: TsExam) -> Iterator[tuple[str, dict[str, Any]]]:
    for first in range(0, len(guess.edits), MAX_EDITS_PER_CALL):
        edits = [each.model_dump(mode="json") for each in guess.edits[first:][:MAX_EDITS_PER_CALL]]
        start = GUESS_NAME if first else REACTANT
        yield "edit", {"name": GUESS_NAME, "start": start, "edits": edits}
    if exam.budget.guesses_per_round == 1:
        yield "submit", {"structure": GUESS_NAME}
    else:
        guesses = [{"structure": GUESS_NAME, "progress": guess.progress}]
        yield "submit", {"hypothesis": guess.hypothesis or "one step", "guesses": guesses}
        yield "end_round", {"reason": "one guess"}
