"""Options that every `rxneval run` command takes."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

if TYPE_CHECKING:
    from rxneval.runs.model_options import ModelOptions
    from rxneval.runs.records import Labels

_PANEL, _COST_PANEL = "Model", "Cost and outages"

OutOption = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        help="The run folder. The same command resumes it.",
        show_default="runs/TASK-MODEL",
    ),
]
LimitOption = Annotated[
    int | None, typer.Option(min=1, help="Take the first N of a fixed order.", show_default="all")
]
RepeatsOption = Annotated[int, typer.Option(min=1, max=1000, help="Tries at each item.")]
BaseUrlOption = Annotated[
    str | None, typer.Option(metavar="URL", help="The provider's address.", rich_help_panel=_PANEL)
]
ReasoningEffortOption = Annotated[
    Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None,
    typer.Option(help="How hard a reasoning model thinks.", rich_help_panel=_PANEL),
]
TemperatureOption = Annotated[
    float | None, typer.Option(min=0, help="Sampling temperature.", rich_help_panel=_PANEL)
]
MaxOutputTokensOption = Annotated[
    int | None,
    typer.Option(min=1, help="Tokens in one reply, reasoning included.", rich_help_panel=_PANEL),
]
ConnectionsOption = Annotated[
    int, typer.Option(min=1, help="Requests in flight at once.", rich_help_panel=_PANEL)
]
TimeoutOption = Annotated[
    int, typer.Option(min=1, help="Seconds to wait for one reply.", rich_help_panel=_PANEL)
]
RetriesOption = Annotated[
    int, typer.Option(min=0, help="Retries of a failed request.", rich_help_panel=_PANEL)
]
DryRunFlag = Annotated[
    bool,
    typer.Option(
        "--dry-run", help="Estimate the calls, tokens and dollars.", rich_help_panel=_COST_PANEL
    ),
]
PriceOption = Annotated[
    str | None,
    typer.Option(
        metavar="IN,OUT",
        help="Dollars for a million tokens. Cache read and write prices may follow.",
        rich_help_panel=_COST_PANEL,
    ),
]
MaxCostOption = Annotated[
    float | None,
    typer.Option(
        min=0, help="Stop once the folder has cost this many dollars.", rich_help_panel=_COST_PANEL
    ),
]
MaxTokensOption = Annotated[
    int | None,
    typer.Option(
        min=0, help="Stop once the folder has used this many tokens.", rich_help_panel=_COST_PANEL
    ),
]
WaitOption = Annotated[
    int,
    typer.Option(min=0, help="Seconds to wait for an outage to end.", rich_help_panel=_COST_PANEL),
]
CheckFlag = Annotated[
    bool,
    typer.Option(
        help="Stop if the server drops images, cuts prompts or loses replies.",
        rich_help_panel=_COST_PANEL,
    ),
]
NameOption = Annotated[str | None, typer.Option(help="What reports call this run.")]
TagOption = Annotated[
    list[str] | None, typer.Option(help="A label, such as thinking. May be repeated.")
]


def model_options(
    base_url: BaseUrlOption = None,
    reasoning_effort: ReasoningEffortOption = None,
    temperature: TemperatureOption = None,
    max_output_tokens: MaxOutputTokensOption = None,
    connections: ConnectionsOption = 10,
    timeout: TimeoutOption = 1200,
    retries: RetriesOption = 5,
    price: PriceOption = None,
    max_cost: MaxCostOption = None,
    max_tokens: MaxTokensOption = None,
    wait: WaitOption = 3600,
    check: CheckFlag = True,
) -> "ModelOptions":
    from rxneval.runs.model_options import ModelOptions
    from rxneval.runs.prices import parse_price

    return ModelOptions(
        base_url=base_url,
        reasoning_effort=reasoning_effort,
        temperature=temperature,
        max_output_tokens=max_output_tokens,
        connections=connections,
        timeout_seconds=timeout,
        retries=retries,
        price=parse_price(price),
        max_cost_usd=max_cost,
        max_tokens=max_tokens,
        wait_seconds=wait,
        check_first=check,
    )


def labels(name: NameOption = None, tag: TagOption = None) -> "Labels":
    from rxneval.runs.records import Labels

    return Labels(name=name, tags=tuple(dict.fromkeys(tag or ())))


def default_folder(task: str, model: str) -> Path:
    from rxneval.runs.folder import file_name

    return Path("runs", file_name(f"{task}-{model}"))


Command = Callable[..., None]


def with_options(**groups: Callable[..., object]) -> Callable[[Command], Command]:
    """Give a command a group's flags in place of one parameter, which gets the group's result.

    @app.command()
    @with_options(options=model_options)
    def build(out: OutOption, options: "ModelOptions") -> None: ...
    """
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def call(**given: Any) -> None:
            built = {
                name: group(**{flag: given.pop(flag) for flag in members[name]})
                for name, group in groups.items()
            }
            command(**given, **built)

        flags = [
            flag.replace(kind=inspect.Parameter.KEYWORD_ONLY)
            for name, own in inspect.signature(command).parameters.items()
            for flag in members.get(name, {name: own}).values()
        ]
        call.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
        call.__annotations__ = {flag.name: flag.annotation for flag in flags}
        return call

    return decorate
