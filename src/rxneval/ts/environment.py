"""The episode as a training environment: the caller owns the loop, and nothing is written."""

import asyncio
import json
import os
import random
from collections import defaultdict
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, PositiveInt

from rxneval import defaults
from rxneval.chem.editing.editor import Edit
from rxneval.errors import InputError
from rxneval.models.prompts import custom_prompts
from rxneval.models.tools import portable_schema
from rxneval.qc.verdict import Trace
from rxneval.runs.records import Evaluation, Item
from rxneval.support.identity import digest
from rxneval.support.parsing import check_names, from_options, option_names
from rxneval.ts import wording
from rxneval.ts.episode import Episode, EpisodeState, Observation
from rxneval.ts.exam import EXAM_OPTIONS, exam_from_options
from rxneval.ts.problems import Problem, chosen_problems, load_set
from rxneval.ts.records import Assessment, Guess, Round
from rxneval.ts.referee import Referee
from rxneval.ts.starts import briefing_for
from rxneval.ts.tools import specifications
from rxneval.workers.pool import URGENT, Pool
from rxneval.workers.shared import SharedWork, in_background, shared_work

T = TypeVar("T")

_TO_SHAPE = {"passed", "stage", "optimization_steps"}  # what a trainer is told of a verdict


class EnvironmentOptions(BaseModel, frozen=True):
    workers: PositiveInt | None = None
    scheduler: str | None = None


class Environment:
    """Plays one TSBench episode at a time. Make one for each rollout: they share their workers.

    The options are those of `rxneval run ts`: `exam`, `set`, `subset`, `criterion`, `start`,
    `rounds`, `guesses`, `feedback`, `compact`, `protocol`, `engine`, `prompts`, `workers` and
    `scheduler`. Unless an exam is named, the set is `train` and the protocol is `fast`.
    """

    def __init__(self, **options: Any) -> None:
        check_names(options, EXAM_OPTIONS - {"seed"} | option_names(EnvironmentOptions))
        given = {name: value for name, value in options.items() if value is not None}
        if "exam" not in given:
            given = defaults.TRAINING | given
        prompts = custom_prompts(options.get("prompts") or {}, wording.prompt_texts())
        self.exam, self._set = exam_from_options(given | {"prompts": prompts})
        self._options = from_options(EnvironmentOptions, given)
        self._episode: Episode | None = None
        self._locks: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self.problem_records = chosen_problems(_loaded(self._set), self.exam.subset)
        self.exam.check(self.problem_records)

    @property
    def tools(self) -> list[dict[str, Any]]:
        """Each tool's `name`, `description` and JSON schema, `parameters`, as in an exam."""
        return [
            {"name": name, "description": text, "parameters": portable_schema(arguments)}
            for name, text, arguments in specifications(self.exam)
        ]

    @property
    def rules(self) -> str:
        """The system message of the exam."""
        return wording.describe_rules(self.exam, "ending")

    @property
    def messages(self) -> list[dict[str, str]]:
        """The system and user messages that open the episode in play, as in `rxneval run ts`."""
        task = wording.describe_task(self.exam, self._in_play().briefing)
        opening = wording.prompt(self.exam, "round", number=1, rounds=self.exam.budget.rounds)
        user = f"{task}\n\n{opening}"
        return [{"role": "system", "content": self.rules}, {"role": "user", "content": user}]

    @property
    def pool(self) -> Pool:
        """The workers, which the environments of a process share."""
        return self._shared_work().pool

    @property
    def problems(self) -> list[dict[str, Any]]:
        """Each problem's `id`, `subset`, `label`, `atoms` and `pass_rates`, for a curriculum."""
        shown = {"id", "subset", "label", "pass_rates"}
        return [
            each.model_dump(include=shown) | {"atoms": each.atoms} for each in self.problem_records
        ]

    def reset(
        self, problem: str | None = None, seed: int = defaults.SEED, *, repeat: int = 1
    ) -> Observation:
        """Start an episode. The seed draws its problem if none is named, and its start.

        That is the start which `rxneval run ts --seed` gives the problem in that `repeat`.
        """
        return _waited(self._reset(problem, seed, repeat))

    def step(self, tool: str, arguments: Any = None) -> Observation:
        """Make one call. If a guess gets no verdict this raises, and `end_round` tries again."""
        return _waited(self._step(tool, arguments))

    def final_reward(self) -> float:
        """Validate what a player that has stopped left submitted. Return 1 if it solved, or 0."""
        return _waited(self._final_reward())

    async def reset_async(
        self, problem: str | None = None, seed: int = defaults.SEED, *, repeat: int = 1
    ) -> Observation:
        return await asyncio.wrap_future(in_background(self._reset(problem, seed, repeat)))

    async def step_async(self, tool: str, arguments: Any = None) -> Observation:
        return await asyncio.wrap_future(in_background(self._step(tool, arguments)))

    async def final_reward_async(self) -> float:
        return await asyncio.wrap_future(in_background(self._final_reward()))

    def _in_order(self) -> asyncio.Lock:
        """Calls made together run one by one. A forked process has its own event loop and lock."""
        return self._locks[os.getpid()]

    def _shared_work(self) -> SharedWork:
        """Ask for it each time: a fork has its own workers, and a lost cluster is joined again."""
        return shared_work(self._options.workers, self._options.scheduler)

    async def _reset(self, name: str | None, seed: int, repeat: int) -> Observation:
        async with self._in_order():
            self._episode = None  # so that no call reaches the last episode if this fails
            problem, exam = self._problem_named(name, seed), self.exam
            own = start_seed(problem.id, seed, repeat)
            key = digest(problem.model_dump_json(), exam.model_dump_json())
            start = partial(briefing_for, problem, exam, own)
            briefing = await self._shared_work().result(digest(key, str(own)), URGENT, start)
            referee = Referee(problem, briefing, exam)

            async def assess(_: int, guess: Guess) -> Assessment:
                edits = (edit.model_dump_json() for edit in guess.edits)
                job = partial(_without_geometries, referee, guess.edits)
                # One priority: a large problem must not wait for ever behind small ones.
                name = digest(key, briefing.reactant_xyz, *edits)
                return await self._shared_work().result(name, 0, job)

            self._id = problem.id
            self._episode = Episode(exam, EpisodeState(briefing=briefing), assess, lambda: None)
            task = wording.describe_task(exam, briefing)
            return self._placed(Observation(f"{self.rules}\n\n{task}"))

    async def _step(self, tool: str, arguments: Any) -> Observation:
        async with self._in_order():
            episode = self._in_play()
            if episode.is_over:
                return self._placed(await episode.step(tool, arguments))
            current = episode.current_round()
            if current.ended_by and tool == "end_round":  # another try at a lost verdict
                return self._placed(await episode.finish_round(), current)
            seen = await episode.step(tool, _decoded(arguments), defer=True)
            episode.count_turn()
            if current.ended_by is None:
                return self._placed(seen)
            ended = await episode.finish_round()
            text = f"{seen.text}\n\n{ended.text}"
            return self._placed(replace(ended, text=text, is_error=seen.is_error), current)

    async def _final_reward(self) -> float:
        async with self._in_order():
            episode = self._in_play()
            if not episode.is_over and episode.current_round().guesses:
                await episode.finish_round()
            return float(any(each.passed for each in episode.validated_rounds))

    def _placed(self, seen: Observation, ended: Round | None = None) -> Observation:
        """Add where the episode stands. Nothing here comes from the key."""
        episode, text = self._in_play(), seen.text
        current = episode.state.rounds[-1] if seen.done else episode.current_round()
        if not seen.done and current.turns == 0:
            rounds = self.exam.budget.rounds
            text += "\n\n" + wording.prompt(
                self.exam, "round", number=current.number, rounds=rounds
            )
        guesses = ended.guesses if ended else []
        info = {
            "problem": self._id,
            "round": current.number,
            "guesses_left": 0 if seen.done else episode.guesses_left,
            "verdicts": [
                g.assessment.verdict.model_dump(include=_TO_SHAPE) for g in guesses if g.assessment
            ],
        }
        return replace(seen, text=text, info=info)

    def _in_play(self) -> Episode:
        if self._episode is None:
            raise InputError("No episode is in play. Call reset.")
        return self._episode

    def _problem_named(self, name: str | None, seed: int) -> Problem:
        if name is None:
            return random.Random(seed).choice(self.problem_records)
        for problem in self.problem_records:
            if problem.id == name:
                return problem
        raise InputError(f"There is no problem {name!r} in {self._set}. See `problems`.")


def start_seed(problem_id: str, seed: int, repeat: int) -> int:
    return Evaluation(Item(id=problem_id, cluster=problem_id), repeat).seed(seed)


def _decoded(arguments: Any) -> Any:
    """Take arguments as a model's reply has them: left out, or as JSON text."""
    with suppress(TypeError, ValueError, RecursionError):
        arguments = json.loads(arguments)
    return {} if arguments is None else arguments


def _without_geometries(referee: Referee, edits: tuple[Edit, ...]) -> Assessment:
    assessment, _ = referee.assess(edits)
    verdict = assessment.verdict.model_copy(update={"trace": Trace(), "ts_xyz": None})
    return assessment.model_copy(update={"verdict": verdict})


def _loaded(name: str | Path) -> list[Problem]:
    return _loaded_once(name, Path(name).stat().st_mtime_ns if Path(name).exists() else None)


@lru_cache(maxsize=8)
def _loaded_once(name: str | Path, changed_ns: int | None) -> list[Problem]:
    return load_set(name)


def _waited(work: Coroutine[Any, Any, T]) -> T:
    job = in_background(work)
    try:
        return job.result()
    finally:
        job.cancel()  # on Ctrl-C
