"""The first thing in a report: each run on each task, and which differences are real."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, groupby, zip_longest
from typing import Any

from rxneval.report.document import Block, Cell, Label, Section, TableBlock
from rxneval.report.paired import is_ahead, lead, shared_samples
from rxneval.report.runs import TASK_NAMES, Run
from rxneval.report.samples import ACCOUNT_COLUMNS, Sample, each_run, same_data
from rxneval.report.scope import describe_scope

_SCORES = "In % of those scored, with 95% intervals."
_AHEAD = (
    "“Ahead of” names the rows that a run beats on the items that every run of its set scored: the "
    "paired 95% interval excludes zero, with no correction for the number of pairs."
)


def leaderboard_section(by_task: dict[str, list[Run[Any]]]) -> Section:
    # The plain exam comes first, and each condition stays together.
    by_task = {t: sorted(own, key=lambda r: r.label.condition != "") for t, own in by_task.items()}
    blocks: list[Block] = [_across_tasks(by_task)] if len(by_task) > 1 else []
    return Section("Overview", "Leaderboard", [*blocks, *map(_of_task, by_task.values())])


def _across_tasks(by_task: dict[str, list[Run[Any]]]) -> TableBlock:
    """A model has a row, and one more for each further run of a task."""
    models: dict[str, dict[str, list[Sample[Any]]]] = {}
    for task, runs in by_task.items():
        for sample in each_run(runs):
            models.setdefault(sample.label.name, {}).setdefault(task, []).append(sample)
    rows: list[list[Cell]] = []
    for own in models.values():
        for samples in zip_longest(*(own.get(task, []) for task in by_task)):
            labels = {TASK_NAMES[t]: s.label for t, s in zip(by_task, samples, strict=True) if s}
            named = (f"{task}: {each.condition}" for task, each in labels.items() if each.condition)
            label = replace(next(iter(labels.values())), condition="; ".join(named))
            rows.append([label, *(s.success() if s else None for s in samples)])
    columns = ["Run", *(TASK_NAMES[task] for task in by_task)]
    scope = describe_scope(run for runs in by_task.values() for run in runs)
    return TableBlock("leaderboard", "Each model on each task", columns, rows, _SCORES, scope=scope)


def _of_task(runs: Sequence[Run[Any]]) -> TableBlock:
    numbers = {run.label: number for number, run in enumerate(runs, 1)}
    beaten: dict[Label, list[int]] = {label: [] for label in numbers}
    for group in same_data([run for run in runs if run.summary.scored]):
        for first, second in combinations(shared_samples(group), 2):
            if is_ahead(lead(first, second)):
                beaten[first.label].append(numbers[second.label])
    rows: list[list[Cell]] = [
        [
            numbers[s.label],
            s.label,
            s.success(),
            ", ".join(_spans(beaten[s.label])) or "–",
            *s.account,
        ]
        for s in each_run(runs)
    ]
    task, columns = runs[0].info.task, ["No.", "Run", "Score", "Ahead of", *ACCOUNT_COLUMNS]
    title, note = f"{TASK_NAMES[task]} leaderboard", f"{_SCORES} {_AHEAD}"
    return TableBlock(f"{task}-leaderboard", title, columns, rows, note, scope=describe_scope(runs))


def _spans(numbers: Sequence[int]) -> Iterator[str]:
    for _, pairs in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]):
        first, *rest = (number for _, number in pairs)
        yield f"{first} to {rest[-1]}" if rest else str(first)
