"""The environment as TRL's `environment_factory` takes it, with the exam's prompts and tools."""

from collections.abc import Callable
from itertools import count, islice
from typing import Any

from rxneval import defaults
from rxneval.errors import InputError
from rxneval.ts.environment import Environment


def training_rows(size: int, seed: int = defaults.SEED, **options: Any) -> list[dict[str, Any]]:
    """Return the rows of a dataset for `GRPOTrainer`.

    The rows cycle through the problems, with the next seed on each pass.

    Args:
        size: The number of rows.
        seed: The seed of the first pass.
        **options: The options of `Environment`.

    Returns:
        Dicts with `prompt`, `problem` and `seed`. The prompt has the exam's system message, and
        TRL adds the task to it.

    Raises:
        InputError: An option is unknown or has a wrong value.
    """
    environment = Environment(**options)
    prompt = [{"role": "system", "content": environment.rules}, {"role": "user", "content": ""}]
    rows = (
        {"prompt": prompt, "problem": problem["id"], "seed": row_seed}
        for row_seed in count(seed)
        for problem in environment.problems
    )
    return [*islice(rows, size)]


class _ExactTool(dict[str, Any]):
    """A tool's JSON schema that can also be called as its method.

    TRL calls each tool, and hands the same object to the chat template. That takes a dict as it
    is, but would make a schema of its own from a method's signature.
    """

    def __init__(self, schema: dict[str, Any], method: Callable[..., Any]) -> None:
        super().__init__(type="function", function=schema)
        self._method = method

    def __call__(self, /, **arguments: Any) -> Any:
        return self._method(**arguments)

    def __getattr__(self, name: str) -> Any:
        """TRL asks for the name, and `inspect` for the code, to see that the method is async."""
        if name not in ("__name__", "__code__", "__defaults__", "__kwdefaults__"):
            raise AttributeError(name)
        return getattr(self._method, name)


class TrlEnvironment:
    """An environment for TRL. Each row of the dataset must name a `problem` or a `seed`.

    Args:
        **options: The options of `Environment`.

    Raises:
        InputError: An option is unknown or has a wrong value.
    """

    def __new__(cls, **options: Any) -> "TrlEnvironment":
        # TRL lists the tools on the class, and a round of one guess has no `end_round`.
        if cls is TrlEnvironment and Environment(**options).exam.budget.guesses_per_round > 1:
            return super().__new__(_WithEndRound)
        return super().__new__(cls)

    def __init__(self, **options: Any) -> None:
        self._environment = Environment(**options)
        self._error: Exception | None = None
        self._info: dict[str, Any] = {}
        for tool in self._environment.tools:
            if method := getattr(self, tool["name"], None):
                setattr(self, tool["name"], _ExactTool(tool, method))

    @property
    def info(self) -> dict[str, Any]:
        """The last observation's `info`, with every round's `verdicts`, `calls` and `bad_calls`.

        A reward function gets the environments in its `environments` argument.
        """
        return self._info

    def reset(
        self, problem: str | None = None, seed: int | None = None, prompt: Any = None, **_: Any
    ) -> str:
        """Start the row's episode. Return the task, after the rules unless `prompt` has them."""
        if problem is None and seed is None:
            raise InputError(
                "Give the dataset a `problem` or a `seed` column, so that the rollouts of a group "
                "play one problem. `rxneval.adapters.trl.training_rows` makes such rows."
            )
        observation = self._environment.reset(problem, defaults.SEED if seed is None else seed)
        self._error = None
        self._info = observation.info | {"calls": 0, "bad_calls": 0}
        rules, task = self._environment.messages
        has_rules = isinstance(prompt, list) and any(
            message.get("content") == rules["content"] for message in prompt
        )
        return task["content"] if has_rules else observation.text

    async def edit(self, **arguments: Any) -> str:
        return await self._call("edit", arguments)

    async def measure(self, **arguments: Any) -> str:
        return await self._call("measure", arguments)

    async def submit(self, **arguments: Any) -> str:
        return await self._call("submit", arguments)

    def get_reward(self) -> float:
        if self._error is not None:
            raise self._error
        return self._environment.final_reward()

    async def _call(self, tool: str, arguments: dict[str, Any]) -> str:
        try:
            observation = await self._environment.step_async(tool, arguments)
        except Exception as error:
            self._error = error  # TRL would show it to the model, and go on to a reward of 0
            raise
        self._info = observation.info | {
            "verdicts": self._info["verdicts"] + observation.info["verdicts"],
            "calls": self._info["calls"] + 1,
            "bad_calls": self._info["bad_calls"] + (1 if observation.is_error else 0),
        }
        # The same form in which `rxneval run ts` sends a failed call's result to a model.
        return f"Error: {observation.text}" if observation.is_error else observation.text


class _WithEndRound(TrlEnvironment):
    async def end_round(self, **arguments: Any) -> str:
        return await self._call("end_round", arguments)
