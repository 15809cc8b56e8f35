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
from rxneval.ts.players.built_in import PROPOSERS
from rxneval.ts.players.player import ProposedGuess, rounded_edit
from rxneval.ts.problems import Briefing, Problem, load_set
from rxneval.ts.records import TsRecord
from rxneval.ts.referee import Referee, replay
from rxneval.ts.starts import briefing_for
from rxneval.ts.stored import stored_exam, stored_problems
from rxneval.ts.tools import MAX_EDITS_PER_CALL, REACTANT
from rxneval.workers.batch import Batch, JobResult
from rxneval.workers.pool import result_of

GUESS_NAME = "guess"
GUESSES_TRIED = 4  # how many of `baseline`'s hypotheses are tried for one starting geometry

Demonstration = dict[str, Any]


@dataclass(frozen=True)
class PlannedDemonstration:
    """An episode to demonstrate. Without a `guess`, `baseline` is asked for one."""

    problem: Problem
    seed: int
    repeat: int = 1
    guess: ProposedGuess | None = None


def from_baseline(problems: Sequence[Problem], first_seed: int) -> Iterator[PlannedDemonstration]:
    """Yield the problems without end, with the next seed each time through."""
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
    all_problems, set_name = stored_problems(info, options.get("set"))
    problems, candidates = {problem.id: problem for problem in all_problems}, []
    records = read_consistent_records(folder, info, TsRecord)
    for evaluation in info.evaluations:
        record = records.get(evaluation.id)
        if record is None:
            continue
        passes = [guess for round_ in record.rounds for guess in round_.guesses if guess.passed]
        if passes and record.item in problems:
            guess = ProposedGuess(passes[0].hypothesis, passes[0].progress, passes[0].edits)
            candidates.append(
                PlannedDemonstration(problems[record.item], exam.seed, record.repeat, guess)
            )
    run_options = exam.model_dump(exclude={"budget", "seed"}) | {"set": set_name}
    run_options |= {"rounds": exam.budget.rounds, "guesses": exam.budget.guesses_per_round}
    return candidates, run_options


def refuse_exam_problems(problems: Sequence[Problem]) -> None:
    """Raise `InputError` if a problem's reaction, or its reverse, is in a named exam."""

    def sides(problem: Problem) -> frozenset[str]:
        return frozenset(problem.briefing.reaction.split(">>"))

    for name, options in defaults.EXAMS.items():
        exam_reactions = {sides(problem) for problem in load_set(str(options["set"]))}
        shared = [problem.id for problem in problems if sides(problem) in exam_reactions]
        if shared:
            raise InputError(
                f"{len(shared)} of these problems, such as {shared[0]!r}, are in the {name} exam, "
                "and a model that is trained on them has no valid score there. Use --set train, "
                "or insist with --allow-exam-set."
            )


def demonstrate(
    candidates: Iterator[PlannedDemonstration],
    wanted: int,
    max_failures: int,
    options: Mapping[str, Any],
    only_simple: bool = False,
) -> Iterator[Demonstration]:
    """Yield the first `wanted` of the candidates that are solved, in their order.

    It gives up after `max_failures` failures in a row. `options` are those of `Environment`. With
    `only_simple`, a candidate fails unless one of its `simple_forms` passes.
    """
    environment, failures = Environment(**options), 0
    while wanted > 0 and failures < max_failures:
        batch = list(islice(candidates, wanted))
        if not batch:
            return
        for candidate in _solve_in_parallel(batch, environment, only_simple):
            transcript = _play(environment, candidate, candidate.guess) if candidate.guess else None
            if transcript:
                failures = 0
                wanted -= 1
                yield transcript
            else:
                failures += 1


def _solve_in_parallel(
    batch: Sequence[PlannedDemonstration], environment: Environment, only_simple: bool
) -> list[PlannedDemonstration]:
    exam, pool = environment.exam, environment.pool
    by_name = {
        f"{candidate.problem.id}, seed {candidate.seed}, repeat {candidate.repeat}": candidate
        for candidate in batch
    }

    async def solve(name: str) -> JobResult:
        guess = await result_of(pool.submit(_shortest_solution, by_name[name], exam, only_simple))
        by_name[name] = replace(by_name[name], guess=guess)
        return JobResult("solved" if guess else "not solved")

    try:
        Batch([*by_name], solve, 2 * pool.workers).run()
    except StoppedError as stopped:  # its own message promises that the command resumes
        raise StoppedError(stopped.reason, "Interrupted. Nothing was written.") from None
    return [*by_name.values()]


def _shortest_solution(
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
            yield from PROPOSERS["baseline"](briefing, round_index, seed, 1)

    for number, guess in enumerate(guesses()):
        if number == 0:
            for edits in simple_forms(briefing, replay(briefing, guess.edits)):
                if passes(edits):
                    return replace(guess, edits=tuple(edits))
        if only_simple:
            return None
        # Further digits rarely decide a pass, and are tokens to learn.
        rounded = tuple(
            rounded_edit(edit, length_decimals=2, angle_decimals=0) for edit in guess.edits
        )
        for original_edits in dict.fromkeys([rounded, guess.edits]):
            if passes(original_edits):
                return replace(guess, edits=tuple(fewest_edits(original_edits, passes)))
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


def _play(
    environment: Environment, candidate: PlannedDemonstration, guess: ProposedGuess
) -> Demonstration | None:
    """Play the guess through the environment. Return its transcript, if it earns the reward."""
    environment.reset(candidate.problem.id, candidate.seed, repeat=candidate.repeat)
    messages: list[dict[str, Any]] = [*environment.messages]
    for number, (tool, arguments) in enumerate(_tool_calls(guess, environment.exam), 1):
        observation = environment.step(tool, arguments)
        function, call_id = {"name": tool, "arguments": arguments}, f"call_{number}"
        calls = [{"id": call_id, "type": "function", "function": function}]
        messages.append({"role": "assistant", "content": "", "tool_calls": calls})
        messages.append(
            {"role": "tool", "name": tool, "tool_call_id": call_id, "content": observation.text}
        )
    if not observation.reward:
        return None
    return {
        "problem": candidate.problem.id,
        "seed": candidate.seed,
        "repeat": candidate.repeat,
        "messages": messages,
        "tools": [{"type": "function", "function": schema} for schema in environment.tools],
    }


def _tool_calls(guess: ProposedGuess, exam: TsExam) -> Iterator[tuple[str, dict[str, Any]]]:
    for first in range(0, len(guess.edits), MAX_EDITS_PER_CALL):
        chunk = guess.edits[first : first + MAX_EDITS_PER_CALL]
        edits = [edit.model_dump(mode="json") for edit in chunk]
        start = GUESS_NAME if first else REACTANT
        yield "edit", {"name": GUESS_NAME, "start": start, "edits": edits}
    if exam.budget.guesses_per_round == 1:
        yield "submit", {"structure": GUESS_NAME}
    else:
        guesses = [{"structure": GUESS_NAME, "progress": guess.progress}]
        yield "submit", {"hypothesis": guess.hypothesis or "one step", "guesses": guesses}
        yield "end_round", {"reason": "one guess"}
