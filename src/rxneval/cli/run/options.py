"""Options that every `rxneval run` command takes."""

import inspect
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from rxneval import defaults
from rxneval.cli.options import JsonFlag

if TYPE_CHECKING:
    from rxneval.models.options import ModelOptions

Flags = dict[str, Any]

_model = partial(typer.Option, rich_help_panel="Model")
_cost = partial(typer.Option, rich_help_panel="Cost and outages")

OutOption = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        help="The run folder, or with several models their parent. The same command resumes.",
        show_default="runs/TASK-MODEL",
    ),
]
DryRunFlag = Annotated[bool, _cost("--dry-run", help="Estimate the calls, tokens and dollars.")]


def model_flags(
    base_url: Annotated[str | None, _model(metavar="URL", help="The provider's address.")] = None,
    reasoning_effort: Annotated[
        Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None,
        _model(help="How hard a reasoning model thinks."),
    ] = None,
    temperature: Annotated[float | None, _model(min=0, help="Sampling temperature.")] = None,
    max_output_tokens: Annotated[
        int | None, _model(min=1, help="Tokens in one reply, reasoning included.")
    ] = None,
    provider_args: Annotated[
        str | None, _model(metavar="JSON", help='More for the provider: {"top_p": 0.9}.')
    ] = None,
    connections: Annotated[
        int, _model(min=1, help="Requests in flight at once.")
    ] = defaults.CONNECTIONS,
    timeout: Annotated[
        int, _model(min=1, help="Seconds to wait for one reply.")
    ] = defaults.TIMEOUT_SECONDS,
    retries: Annotated[int, _model(min=0, help="Retries of a failed request.")] = defaults.RETRIES,
    price: Annotated[
        str | None,
        _cost(
            metavar="IN,OUT",
            help="Dollars for a million tokens. Cache read and write prices may follow. "
            "For several models: A=IN,OUT;B=IN,OUT.",
        ),
    ] = None,
    max_cost: Annotated[
        float | None, _cost(min=0, help="Stop once a run folder has cost this many dollars.")
    ] = None,
    max_tokens: Annotated[
        int | None, _cost(min=0, help="Stop once a run folder has used this many tokens.")
    ] = None,
    wait: Annotated[
        int, _cost(min=0, help="Seconds to wait for an outage to end.")
    ] = defaults.WAIT_SECONDS,
    check: Annotated[
        bool, _cost(help="Stop if the server drops images, cuts prompts or loses replies.")
    ] = defaults.CHECK,
) -> None: ...


def tool_flags(
    emulate_tools: Annotated[
        bool | None,
        _model(
            "--emulate-tools", help="For a server with no tool parser: put tools in the prompt."
        ),
    ] = None,
) -> None: ...


def prompt_flags(
    prompts: Annotated[
        Path | None,
        typer.Option(metavar="DIR|FILE", help="Your own prompts; see `rxneval prompts`."),
    ] = None,
) -> None: ...


def label_flags(
    name: Annotated[str | None, typer.Option(help="What reports call this run.")] = None,
    tag: Annotated[
        list[str] | None, typer.Option(help="A label, such as thinking. May be repeated.")
    ] = None,
) -> None: ...


def scope_flags(
    limit: Annotated[
        int | None,
        typer.Option(min=1, help="Take the first N of a fixed order.", show_default="all"),
    ] = None,
    repeats: Annotated[
        int, typer.Option(min=1, max=1000, help="Tries at each item.")
    ] = defaults.REPEATS,
    shard: Annotated[
        str | None,
        typer.Option(metavar="K/N", help="Run only part K of N. `rxneval merge` joins the parts."),
    ] = None,
) -> None: ...


def ending_flags(dry_run: DryRunFlag = False, as_json: JsonFlag = False) -> None: ...


def model_options(flags: Flags) -> "ModelOptions":
    from rxneval.models.options import ModelOptions
    from rxneval.support.parsing import from_options

    return from_options(ModelOptions, flags)


RUN_FLAGS = prompt_flags, scope_flags, label_flags, ending_flags, model_flags, tool_flags

Command = Callable[..., None]


def with_flags(*groups: Command) -> Callable[[Command], Command]:
    """Give a command the parameters of these functions too. It gets them in a dict, as `flags`."""
    shared = [flag for group in groups for flag in inspect.signature(group).parameters.values()]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def call(**given: Any) -> None:
            flags = {flag.name: given.pop(flag.name) for flag in shared}
            command(**given, flags=flags)

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "flags"]
        every = [flag.replace(kind=inspect.Parameter.KEYWORD_ONLY) for flag in (*own, *shared)]
        call.__signature__ = inspect.Signature(every)  # type: ignore[attr-defined]
        call.__annotations__ = {flag.name: flag.annotation for flag in every}
        return call

    return decorate
