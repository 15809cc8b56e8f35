"""TSBench as a training environment. The caller runs the loop, and nothing is written to disk."""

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

_VERDICT_INFO_FIELDS = {"passed", "stage", "optimization_steps"}  # for reward shaping


class EnvironmentOptions(BaseModel, frozen=True):
    workers: PositiveInt | None = None
    scheduler: str | None = None


class Environment:
    """Plays one TSBench episode at a time. Make one for each rollout: they share their workers.

    Args:
        **options: The options of `rxneval run ts`: `exam`, `set`, `subset`, `criterion`, `start`,
            `rounds`, `guesses`, `feedback`, `compact`, `protocol`, `engine`, `prompts`, `workers`
            and `scheduler`. Unless an exam is named, the default set is `train` and the default
            protocol is `fast`.

    Raises:
        InputError: An option is unknown or has a wrong value, or the set cannot be read.
    """

    def __init__(self, **options: Any) -> None:
        check_names(options, EXAM_OPTIONS - {"seed"} | option_names(EnvironmentOptions))
        settings = {name: value for name, value in options.items() if value is not None}
        if "exam" not in settings:
            settings = defaults.TRAINING | settings
        prompts = custom_prompts(options.get("prompts") or {}, wording.prompt_texts())
        self.exam, self._set = exam_from_options(settings | {"prompts": prompts})
        self._options = from_options(EnvironmentOptions, settings)
        self._episode: Episode | None = None
        self._locks: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self.problem_records = chosen_problems(_load_set_cached(self._set), self.exam.subset)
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
        """The system and user messages that open the current episode, as in `rxneval run ts`."""
        task = wording.describe_task(self.exam, self._current_episode().briefing)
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
        fields = {"id", "subset", "label", "pass_rates"}
        return [
            problem.model_dump(include=fields) | {"atoms": problem.atoms}
            for problem in self.problem_records
        ]

    def reset(
        self, problem: str | None = None, seed: int = defaults.SEED, *, repeat: int = 1
    ) -> Observation:
        """Start an episode.

        Args:
            problem: The id of a problem. By default, the seed chooses one.
            seed: Chooses the starting geometry, as `rxneval run ts --seed` does.
            repeat: Gives the starting geometry of that repeat of a run, counting from 1.

        Returns:
            An observation whose `text` has the rules and the task.

        Raises:
            InputError: The set has no such problem.
            UnfinishedError: The workers could not make the starting geometry.
        """
        return _run_blocking(self._reset(problem, seed, repeat))

    def step(self, tool: str, arguments: Any = None) -> Observation:
        """Make one tool call. If it ends the round, wait for the verdicts.

        Args:
            tool: The name of one of `tools`.
            arguments: The tool's arguments, as a dict or as JSON text.

        Returns:
            The tool's result. A bad call raises nothing, and gives an observation with `is_error`.

        Raises:
            InputError: `reset` has not been called.
            UnfinishedError: A guess got no verdict. Calling `end_round` tries again.
        """
        return _run_blocking(self._step(tool, arguments))

    def final_reward(self) -> float:
        """Validate any guesses that still wait for a verdict. Call it when the player has stopped.

        Returns:
            1.0 if the problem is solved, and otherwise 0.0.

        Raises:
            InputError: `reset` has not been called.
            UnfinishedError: A guess got no verdict.
        """
        return _run_blocking(self._final_reward())

    async def reset_async(
        self, problem: str | None = None, seed: int = defaults.SEED, *, repeat: int = 1
    ) -> Observation:
        """Like `reset`, but without blocking the event loop."""
        return await asyncio.wrap_future(in_background(self._reset(problem, seed, repeat)))

    async def step_async(self, tool: str, arguments: Any = None) -> Observation:
        """Like `step`, but without blocking the event loop."""
        return await asyncio.wrap_future(in_background(self._step(tool, arguments)))

    async def final_reward_async(self) -> float:
        """Like `final_reward`, but without blocking the event loop."""
        return await asyncio.wrap_future(in_background(self._final_reward()))

    def _lock(self) -> asyncio.Lock:
        """Return the lock that runs concurrent calls in order. A forked process has its own."""
        return self._locks[os.getpid()]

    def _shared_work(self) -> SharedWork:
        """Look up the workers on each use, since a fork or a lost cluster changes them."""
        return shared_work(self._options.workers, self._options.scheduler)

    async def _reset(self, name: str | None, seed: int, repeat: int) -> Observation:
        async with self._lock():
            self._episode = None  # so that no call reaches the last episode if this fails
            problem, exam = self._problem_named(name, seed), self.exam
            geometry_seed = start_seed(problem.id, seed, repeat)
            problem_key = digest(problem.model_dump_json(), exam.model_dump_json())
            make_briefing = partial(briefing_for, problem, exam, geometry_seed)
            briefing = await self._shared_work().result(
                digest(problem_key, str(geometry_seed)), URGENT, make_briefing
            )
            referee = Referee(problem, briefing, exam)

            async def assess(_: int, guess: Guess) -> Assessment:
                edits = (edit.model_dump_json() for edit in guess.edits)
                job = partial(_without_geometries, referee, guess.edits)
                guess_key = digest(problem_key, briefing.reactant_xyz, *edits)
                # Equal priorities, so that a large problem cannot wait for ever behind small ones.
                return await self._shared_work().result(guess_key, 0, job)

            self._problem_id = problem.id
            self._episode = Episode(exam, EpisodeState(briefing=briefing), assess, lambda: None)
            task = wording.describe_task(exam, briefing)
            return self._with_progress(Observation(f"{self.rules}\n\n{task}"))

    async def _step(self, tool: str, arguments: Any) -> Observation:
        async with self._lock():
            episode = self._current_episode()
            if episode.is_over:
                return self._with_progress(await episode.step(tool, arguments))
            current = episode.current_round()
            if current.ended_by and tool == "end_round":  # try a missing verdict again
                return self._with_progress(await episode.finish_round(), current)
            observation = await episode.step(tool, _decode_arguments(arguments), defer=True)
            episode.count_turn()
            if current.ended_by is None:
                return self._with_progress(observation)
            feedback = await episode.finish_round()
            text = f"{observation.text}\n\n{feedback.text}"
            return self._with_progress(
                replace(feedback, text=text, is_error=observation.is_error), current
            )

    async def _final_reward(self) -> float:
        async with self._lock():
            episode = self._current_episode()
            if not episode.is_over and episode.current_round().guesses:
                await episode.finish_round()
            return float(any(round_.passed for round_ in episode.validated_rounds))

    def _with_progress(
        self, observation: Observation, ended_round: Round | None = None
    ) -> Observation:
        """Add the state of the episode to an observation. It contains no reference data."""
        episode, text = self._current_episode(), observation.text
        current = episode.state.rounds[-1] if observation.done else episode.current_round()
        if not observation.done and current.turns == 0:
            rounds = self.exam.budget.rounds
            text += "\n\n" + wording.prompt(
                self.exam, "round", number=current.number, rounds=rounds
            )
        assessments = ended_round.assessments if ended_round else []
        info = {
            "problem": self._problem_id,
            "round": current.number,
            "guesses_left": 0 if observation.done else episode.guesses_left,
            "verdicts": [
                assessment.verdict.model_dump(include=_VERDICT_INFO_FIELDS)
                for assessment in assessments
            ],
        }
        return replace(observation, text=text, info=info)

    def _current_episode(self) -> Episode:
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
    """Return the seed of the starting geometry that a run gives a problem in one repeat."""
    return Evaluation(Item(id=problem_id, cluster=problem_id), repeat).seed(seed)


def _decode_arguments(arguments: Any) -> Any:
    """Accept arguments as a model's reply may have them: as a dict, as JSON text, or missing."""
    with suppress(TypeError, ValueError, RecursionError):
        arguments = json.loads(arguments)
    return {} if arguments is None else arguments


def _without_geometries(referee: Referee, edits: tuple[Edit, ...]) -> Assessment:
    assessment, _ = referee.assess(edits)
    verdict = assessment.verdict.model_copy(update={"trace": Trace(), "ts_xyz": None})
    return assessment.model_copy(update={"verdict": verdict})


def _load_set_cached(name: str | Path) -> list[Problem]:
    return _load_set_at(name, Path(name).stat().st_mtime_ns if Path(name).exists() else None)


@lru_cache(maxsize=8)
def _load_set_at(name: str | Path, changed_ns: int | None) -> list[Problem]:
    """`changed_ns` is part of the cache's key, so that an edited file is read again."""
    return load_set(name)


def _run_blocking(work: Coroutine[Any, Any, T]) -> T:
    job = in_background(work)
    try:
        return job.result()
    finally:
        job.cancel()  # on Ctrl-C
