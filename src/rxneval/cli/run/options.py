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
        help="The run folder (with several models, the parent of theirs). Rerun to resume.",
        show_default="runs/TASK-MODEL",
    ),
]
DryRunFlag = Annotated[bool, _cost("--dry-run", help="Only estimate the calls, tokens and cost.")]


def model_flags(
    base_url: Annotated[str | None, _model(metavar="URL", help="The address of the API.")] = None,
    reasoning_effort: Annotated[
        Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None,
        _model(
            metavar="LEVEL",
            help="For a reasoning model: none, minimal, low, medium, high, xhigh or max.",
        ),
    ] = None,
    temperature: Annotated[
        float | None, _model(min=0, metavar="T", help="Sampling temperature.")
    ] = None,
    max_output_tokens: Annotated[
        int | None,
        _model(min=1, metavar="N", help="The most tokens in one reply, reasoning included."),
    ] = None,
    provider_args: Annotated[
        str | None, _model(metavar="JSON", help='Other provider options, such as {"top_p": 0.9}.')
    ] = None,
    connections: Annotated[
        int, _model(min=1, metavar="N", help="The most concurrent requests.")
    ] = defaults.CONNECTIONS,
    timeout: Annotated[
        int, _model(min=1, metavar="SECONDS", help="How long to wait for one reply.")
    ] = defaults.TIMEOUT_SECONDS,
    retries: Annotated[
        int, _model(min=0, metavar="N", help="Retries of a failed request.")
    ] = defaults.RETRIES,
    price: Annotated[
        str | None,
        _cost(
            metavar="IN,OUT",
            help="US dollars per million input and output tokens. Prices of cache reads and "
            "writes may follow. "
            "For several models: A=IN,OUT;B=IN,OUT.",
        ),
    ] = None,
    max_cost: Annotated[
        float | None,
        _cost(min=0, metavar="DOLLARS", help="Stop once a run has cost this much in total."),
    ] = None,
    max_tokens: Annotated[
        int | None,
        _cost(min=0, metavar="N", help="Stop once a run has used this many tokens in total."),
    ] = None,
    wait: Annotated[
        int, _cost(min=0, metavar="SECONDS", help="How long to wait for an outage to end.")
    ] = defaults.WAIT_SECONDS,
    check: Annotated[
        bool, _cost(help="Stop if the server drops images, truncates prompts or loses replies.")
    ] = defaults.CHECK,
) -> None: ...


def tool_flags(
    emulate_tools: Annotated[
        bool | None,
        _model(
            "--emulate-tools",
            help="Describe tools in the prompt, for servers without tool calling.",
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
    name: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The name of this run in reports.")
    ] = None,
    tag: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help='A label, such as "thinking". May be repeated.'),
    ] = None,
) -> None: ...


def scope_flags(
    limit: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Run only the first N items.", show_default="all"),
    ] = None,
    repeats: Annotated[
        int, typer.Option(min=1, max=1000, metavar="N", help="Attempts at each item.")
    ] = defaults.REPEATS,
    shard: Annotated[
        str | None,
        typer.Option(metavar="K/N", help="Run only part K of N. `rxneval merge` joins the parts."),
    ] = None,
) -> None: ...


def output_flags(dry_run: DryRunFlag = False, as_json: JsonFlag = False) -> None: ...


def model_options(flags: Flags) -> "ModelOptions":
    from rxneval.models.options import ModelOptions
    from rxneval.support.parsing import from_options

    return from_options(ModelOptions, flags)


RUN_FLAGS = prompt_flags, scope_flags, label_flags, output_flags, model_flags, tool_flags

Command = Callable[..., None]


def with_flags(*groups: Command) -> Callable[[Command], Command]:
    """Add the parameters of the functions `groups` to a command, as options.

    This lets commands share options. The command receives their values in the dict `flags`.
    """
    shared = [flag for group in groups for flag in inspect.signature(group).parameters.values()]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def call(**values: Any) -> None:
            flags = {flag.name: values.pop(flag.name) for flag in shared}
            command(**values, flags=flags)

        command_parameters = [
            p for p in inspect.signature(command).parameters.values() if p.name != "flags"
        ]
        parameters = [
            flag.replace(kind=inspect.Parameter.KEYWORD_ONLY)
            for flag in (*command_parameters, *shared)
        ]
        call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        call.__annotations__ = {flag.name: flag.annotation for flag in parameters}
        return call

    return decorate
