"""How every `rxneval run` command prints its scores and ends."""

import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rxneval import defaults
from rxneval.cli.run.options import Flags
from rxneval.errors import UnfinishedError

if TYPE_CHECKING:
    from rxneval.models.estimate import Estimate
    from rxneval.runs.benchmark import Benchmark
    from rxneval.runs.scores import Score
    from rxneval.runs.summary import Summary


def describe_score(score: "Score") -> str:
    if score.accuracy is None or score.interval is None:
        return "–"
    low, high = score.interval
    return f"{100 * score.accuracy:5.1f} ({100 * low:.0f}–{100 * high:.0f})"


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*headings, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    Console(markup=False, highlight=False, emoji=False).print(table)


def print_totals(summary: "Summary") -> None:
    print(f"Correct: {summary.correct} of {summary.scored} scored.")
    if summary.not_scored:
        print(
            f"Not scored: {summary.not_scored}. Correct of all {summary.total}: "
            f"{summary.correct / summary.total:.1%}."
        )
    if summary.repeats > 1 and summary.pass_at_k.items:
        shares = ", ".join(f"pass@{k} {share:.1%}" for k, share in summary.pass_at_k.by_k.items())
        print(f"Over the {summary.pass_at_k.items} with every repeat scored: {shares}.")
    _print_spending(summary)


def _print_spending(summary: "Summary") -> None:
    from rxneval.models.spending import describe_spending

    if (spent := summary.spent).total_tokens:
        guessed = f" {spent.guessed_tokens:,} tokens are guessed." if spent.guessed_tokens else ""
        requests = spent.replies + spent.failed_calls
        print(f"Spent: {describe_spending(spent)}, in {requests:,} requests.{guessed}")


def print_estimate(estimate: "Estimate", as_json: bool) -> None:
    from rxneval.models.spending import describe_dollars, describe_spending
    from rxneval.support.progress import printable

    if as_json:
        print(estimate.model_dump_json())
        return
    print(f"Dry run: {estimate.remaining:,} still to do. Nothing was sent or written.")
    for each in estimate.roles:
        cost = "no price" if each.cost_usd is None else describe_dollars(each.cost_usd)
        basis = f"scaled from the {each.pilot_size} done" if each.pilot_size else "a rough guess"
        print(
            f"{printable(each.model)} ({each.role}): {each.calls:,} calls, {each.input_tokens:,} "
            f"tokens in, {each.output_tokens:,} out, {cost}; {basis}."
        )
    if estimate.cost_usd is None:
        print("For dollars, give --price INPUT,OUTPUT (--judge-price for a judge).")
    else:
        print(f"Estimated cost: {describe_dollars(estimate.cost_usd)}.")
    if estimate.spent.total_tokens:
        print(f"Already spent: {describe_spending(estimate.spent)}.")
    if estimate.remaining and not any(each.pilot_size for each in estimate.roles):
        print("For a measured estimate, run a pilot on this folder first, such as --limit 5.")


def run_task(
    task: str, model: str, out: Path | None, flags: Flags, print_scores: Callable[..., None]
) -> None:
    from rxneval.api.planning import benchmark_for, folder_name
    from rxneval.runs.benchmark import Commons

    with Commons() as commons:
        out = out or Path(defaults.OUT, folder_name(task, model))
        run_and_print(benchmark_for(task, model, out, flags, commons), flags, print_scores)


def run_and_print(
    benchmark: "Benchmark[Any]", flags: Flags, print_scores: Callable[..., None]
) -> None:
    """Print the result and the warnings, and end with status 3 if anything is not scored."""
    from rxneval.runs.runner import run
    from rxneval.support.progress import notify, printable

    if flags["dry_run"]:
        print_estimate(benchmark.estimate(), flags["as_json"])
        return
    run([benchmark])
    summary, as_json = benchmark.summary(), flags["as_json"]
    stop = summary.stopped
    if as_json and stop and stop.reason in ("refused", "check"):
        counts = {"total", "scored", "not_scored", "correct", "task", "model", "spent", "stopped"}
        scores = {"accuracy": None, "interval": None}
        print(json.dumps(summary.model_dump(mode="json", include=counts) | scores))
    elif as_json:
        print(summary.model_dump_json())
    elif stop:
        print(f"Stopped with {summary.scored:,} of {summary.total:,} done.")
        _print_spending(summary)
    else:
        print_scores(summary, benchmark)
        print(printable(f"Run folder: {benchmark.out}"))
    if stop:
        raise UnfinishedError(printable(stop.message))
    for warning in summary.warnings:
        notify(f"Warning: {warning}")
    if summary.not_scored:
        raise UnfinishedError(
            f"{summary.not_scored} of {summary.total} were not scored. "
            "The same command tries them again."
        )
