"""The leaderboard: each run on each task, and which differences are significant."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from rxneval.report.document import MISSING, Block, Cell, Label, Section, TableBlock
from rxneval.report.paired import is_ahead, lead, paired_samples
from rxneval.report.runs import TASK_NAMES, Run
from rxneval.report.samples import COUNT_AND_COST_COLUMNS, Sample, samples_of
from rxneval.report.scope import describe_scope

_SCORES = "In % of those scored, with 95% intervals."
_MIN_SCORED_SHARE = 0.9  # the share of its evaluations that a run must have scored
_MAX_RUNS_NAMED = 4
_NOTE = (
    f"{_SCORES} A run with under {_MIN_SCORED_SHARE:.0%} of its evaluations scored has no rank. "
    "“Ahead of” names the runs that it beats, and its lead in percentage points on the items that "
    "both scored: the paired 95% interval excludes zero, with no correction for the number of "
    "pairs."
)


def leaderboard_section(by_task: dict[str, list[Run[Any]]]) -> Section:
    """Return a ranking for each exam, after an overview if there are several tasks."""
    # The standard exam comes first, and runs with the same conditions stay together.
    by_task = {
        task: sorted(runs, key=lambda run: run.label.condition != "")
        for task, runs in by_task.items()
    }
    blocks: list[Block] = [_across_tasks(by_task)] if len(by_task) > 1 else []
    for task, runs in by_task.items():
        # A run's conditions name all that sets its exam apart from the others'.
        for number, exam in enumerate(dict.fromkeys(run.label.condition for run in runs), 1):
            name = f"{task}-leaderboard" if number == 1 else f"{task}-leaderboard-{number}"
            blocks.append(_ranking(name, [run for run in runs if run.label.condition == exam]))
    return Section("Overview", "Leaderboard", blocks)


def _across_tasks(by_task: dict[str, list[Run[Any]]]) -> TableBlock:
    """Return a table of models by tasks. A model's further runs of a task get further rows."""
    models: dict[str, dict[str, list[Sample[Any]]]] = {}
    for task, runs in by_task.items():
        for sample in samples_of(runs):
            models.setdefault(sample.label.name, {}).setdefault(task, []).append(sample)
    rows: list[list[Cell]] = []
    for by_model_task in models.values():
        for samples in zip_longest(*(by_model_task.get(task, []) for task in by_task)):
            labels = {
                TASK_NAMES[task]: sample.label
                for task, sample in zip(by_task, samples, strict=True)
                if sample
            }
            named = (
                f"{task}: {label.condition}" for task, label in labels.items() if label.condition
            )
            label = replace(next(iter(labels.values())), condition="; ".join(named))
            rows.append([label, *(sample.success() if sample else None for sample in samples)])
    columns = ["Run", *(TASK_NAMES[task] for task in by_task)]
    scope = describe_scope(run for runs in by_task.values() for run in runs)
    return TableBlock("leaderboard", "Each model on each task", columns, rows, _SCORES, scope=scope)


def _ranking(name: str, runs: Sequence[Run[Any]]) -> TableBlock:
    """Rank the runs of one exam. Equal scores share a rank."""
    scores = {
        run.label: run.summary.accuracy or 0.0
        for run in runs
        if run.summary.scored >= _MIN_SCORED_SHARE * run.summary.total
    }
    runs = sorted(runs, key=lambda run: (run.label not in scores, -(run.summary.accuracy or 0)))
    leads: dict[Label, list[str]] = {run.label: [] for run in runs}
    for better, worse in paired_samples(runs):
        gap = lead(better, worse)
        if is_ahead(gap):
            leads[better.label].append(f"{worse.label.name} ({gap.parts[0]})")
    rows: list[list[Cell]] = []
    for sample in samples_of(runs):
        score, beaten = scores.get(sample.label), leads[sample.label]
        rank = None if score is None else 1 + sum(other > score for other in scores.values())
        if len(beaten) > _MAX_RUNS_NAMED + 1:
            beaten = [*beaten[:_MAX_RUNS_NAMED], f"and {len(beaten) - _MAX_RUNS_NAMED} more runs"]
        ahead_of = "; ".join(beaten) or MISSING
        rows.append([rank, sample.label, sample.success(), ahead_of, *sample.counts_and_cost])
    title = f"{TASK_NAMES[runs[0].info.task]} leaderboard"
    if exam := runs[0].label.condition:
        title += f" ({exam})"
    columns = ["Rank", "Run", "Score", "Ahead of", *COUNT_AND_COST_COLUMNS]
    return TableBlock(name, title, columns, rows, _NOTE, scope=describe_scope(runs))
