"""Printing the scores of `rxneval run` commands, and choosing their exit status."""

import json
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rxneval import defaults
from rxneval.cli.run.options import Flags
from rxneval.errors import InputError, UnfinishedError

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
    from rich.table import Column, Table

    columns = (Column(heading, overflow="fold") for heading in headings)
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    width = None if sys.stdout.isatty() else 200  # in a file, a row stays on one line
    Console(markup=False, highlight=False, emoji=False, width=width).print(table)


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

    spent = summary.spent
    if spent.total_tokens:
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
    for role in estimate.roles:
        cost = "no price" if role.cost_usd is None else describe_dollars(role.cost_usd)
        basis = f"scaled from the {role.pilot_size} done" if role.pilot_size else "a rough guess"
        print(
            f"{printable(role.model)} ({role.role}): {role.calls:,} calls, {role.input_tokens:,} "
            f"tokens in, {role.output_tokens:,} out, {cost}; {basis}."
        )
        maximum = role.at_most
        maximum_cost = "" if maximum.cost_usd is None else f", {describe_dollars(maximum.cost_usd)}"
        print(
            f"  At most, if every turn is used and every reply has {role.reply_tokens:,} tokens: "
            f"{maximum.calls:,} calls, {maximum.input_tokens:,} tokens in, "
            f"{maximum.output_tokens:,} out{maximum_cost}."
        )
    if estimate.cost_usd is None:
        print("For dollars, give --price INPUT,OUTPUT (or --judge-price or --blind-price).")
    else:
        print(f"Estimated cost: {describe_dollars(estimate.cost_usd)}.")
    if estimate.spent.total_tokens:
        print(f"Already spent: {describe_spending(estimate.spent)}.")
    if estimate.remaining and not any(role.pilot_size for role in estimate.roles):
        print("For a measured estimate, run a pilot on this folder first, such as --limit 5.")


def run_task(
    task: str,
    models: list[str],
    out: Path | None,
    flags: Flags,
    print_scores: Callable[..., None],
    after_ranking: Callable[..., None] | None = None,
) -> None:
    """Plan and run one task for each model, and print the results."""
    from rxneval.api.planning import plan
    from rxneval.runs.benchmark import SharedResources

    options = {name: value for name, value in flags.items() if name not in ("dry_run", "as_json")}
    is_run_folder = out is not None and len(models) == 1
    with SharedResources() as resources:
        benchmarks = plan(
            models, [task], out or Path(defaults.OUT), options, resources, is_run_folder
        )
        run_and_print(benchmarks, flags, print_scores, after_ranking)


def run_and_print(
    benchmarks: Sequence["Benchmark[Any]"],
    flags: Flags,
    print_scores: Callable[..., None],
    after_ranking: Callable[..., None] | None = None,
) -> None:
    """Print the results and the warnings, and end with status 3 if anything is not scored."""
    from rxneval.runs.runner import run
    from rxneval.support.progress import printable

    first, as_json = benchmarks[0], flags["as_json"]
    is_one = len(benchmarks) == 1
    if flags["dry_run"]:
        print_estimates(benchmarks, as_json, as_list=not is_one)
        return
    run(benchmarks)
    summaries = [benchmark.summary() for benchmark in benchmarks]
    if as_json:
        objects = summaries_as_json(benchmarks, summaries)
        print(json.dumps(objects[0] if is_one else objects))
    elif not is_one:
        _print_ranking(summaries)
        if after_ranking:
            after_ranking(summaries)
        print(printable(f"Run folders: under {first.out.parent}"))
    elif first.stop:
        print(f"Stopped with {summaries[0].scored:,} of {summaries[0].total:,} done.")
        _print_spending(summaries[0])
    else:
        print_scores(summaries[0], first)
        print(printable(f"Run folder: {first.out}"))
    finish(benchmarks, summaries)


def print_estimates(
    benchmarks: Sequence["Benchmark[Any]"], as_json: bool, as_list: bool = True
) -> None:
    estimates = [benchmark.estimate() for benchmark in benchmarks]
    if as_json and as_list:
        print(json.dumps([estimate.model_dump(mode="json") for estimate in estimates]))
    else:
        for estimate in estimates:
            print_estimate(estimate, as_json)


def summaries_as_json(
    benchmarks: Sequence["Benchmark[Any]"], summaries: Sequence["Summary"]
) -> list[dict[str, Any]]:
    pairs = zip(summaries, benchmarks, strict=True)
    return [_as_json(summary) | {"folder": str(benchmark.out)} for summary, benchmark in pairs]


def finish(benchmarks: Sequence["Benchmark[Any]"], summaries: Sequence["Summary"]) -> None:
    """Print the warnings, and raise if anything is not scored."""
    from rxneval.support.progress import notify, printable

    has_one_task = len({summary.task for summary in summaries}) == 1
    unfinished = []
    for benchmark, summary in zip(benchmarks, summaries, strict=True):
        prefix = ""
        if len(summaries) > 1:
            name = benchmark.info.name or summary.model
            prefix = f"{name}: " if has_one_task else f"{name} on {summary.task}: "
        if summary.stopped:
            unfinished.append(prefix + summary.stopped.message)
            continue
        for warning in summary.warnings:
            notify(f"Warning: {prefix}{warning}")
        if summary.not_scored:
            unfinished.append(
                f"{prefix}{summary.not_scored} of {summary.total} were not scored. "
                f"{_advice_on_not_scored(benchmark)}"
            )
    if unfinished:
        has_started = any(benchmark.is_open for benchmark in benchmarks)
        error_type = UnfinishedError if has_started else InputError
        raise error_type("\n".join(map(printable, unfinished)))


def _advice_on_not_scored(benchmark: "Benchmark[Any]") -> str:
    """Return what the user can do, with counts if it differs between the evaluations."""
    from rxneval.runs.records import TRY_AGAIN

    info, records = benchmark.requested_run()
    counts: Counter[str] = Counter()
    for evaluation in info.evaluations:
        record = records.get(evaluation.id)
        if record is None:
            counts[TRY_AGAIN] += 1
        elif not record.is_scored:
            counts[record.advice] += 1
    if len(counts) == 1:
        return next(iter(counts))
    return " ".join(f"For {count} of them: {advice}" for advice, count in counts.most_common())


def _as_json(summary: "Summary") -> dict[str, Any]:
    if not (summary.stopped and summary.stopped.reason in ("refused", "check")):
        return summary.model_dump(mode="json")
    counts = {"total", "scored", "not_scored", "correct", "task", "model", "spent", "stopped"}
    return summary.model_dump(mode="json", include=counts) | {"accuracy": None, "interval": None}


def _print_ranking(summaries: Sequence["Summary"]) -> None:
    """An incomplete run gets no rank, since its scored items are not a fair sample."""
    from rxneval.models.spending import describe_spending
    from rxneval.support.progress import printable

    complete_scores = [summary.accuracy or 0 for summary in summaries if not summary.not_scored]
    rows = []
    for summary in sorted(summaries, key=lambda s: (s.not_scored > 0, -(s.accuracy or 0))):
        rank = "–"
        if not summary.not_scored:
            rank = str(1 + sum(other > (summary.accuracy or 0) for other in complete_scores))
        score = "stopped" if summary.stopped else describe_score(summary)
        spent = describe_spending(summary.spent) if summary.spent.total_tokens else ""
        counts = str(summary.correct), f"{summary.scored} of {summary.total}"
        rows.append([rank, printable(summary.model), score, *counts, spent])
    print_table(["rank", "model", "% (95% interval)", "correct", "scored", "spent"], rows)
