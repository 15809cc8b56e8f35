"""Comparing runs on the items that all of them scored."""

from collections.abc import Callable, Sequence
from itertools import combinations

from rxneval.report.charts import dot_figure
from rxneval.report.document import Block, Cell, ChartBlock, Paragraph, Percent, Section, TableBlock
from rxneval.report.runs import TASK_NAMES, R, Run
from rxneval.report.samples import Sample, same_data
from rxneval.report.scope import describe_scope
from rxneval.runs.scores import is_correct, on_shared_items, paired_difference

NOT_SEPARATED = "The data cannot separate them."
_COLUMNS = ("Run A", "Run B", "Items", "A", "B", "A − B", "Reading")
_LONG_TABLE_ROWS = 28  # eight runs
_NOTE = (
    "Scores in %, and differences in percentage points, on the items that every run of the set "
    "scored in every repeat. Each 95% interval is for one pair, with no correction for the "
    "number of pairs."
)


def comparison_section(runs: Sequence[Run[R]]) -> list[Section]:
    if len(runs) < 2:
        return []
    task = runs[0].info.task
    started = [run for run in runs if run.summary.scored]
    blocks: list[Block] = [
        Paragraph(f"{run.label} has nothing scored, and is left out.")
        for run in runs
        if run not in started
    ]
    groups = same_data(started)
    if len(groups) > 1:
        blocks.append(Paragraph("Runs on different data are not compared with each other."))
    rows: list[list[Cell]] = []
    figures = {}
    for group in (group for group in groups if len(group) > 1):
        if not (shared := shared_samples(group)):
            names = "; ".join(str(run.label) for run in group)
            blocks.append(Paragraph(f"No item was scored by all of these runs: {names}."))
            continue
        rows += [_row(*pair) for pair in combinations(shared, 2)]
        scope = f"{describe_scope(group)}. Paired on the {shared[0].items:,} items that all scored"
        for run in shared:
            others = [other for other in shared if other is not run]
            gaps = {"": [lead(run, other) for other in others]}
            axis = "Lead over the run in each row (percentage points)"
            figure = dot_figure([other.label for other in others], gaps, axis, signed=True)
            figures[str(run.label)] = figure | {"scope": scope}
    if rows:
        long = len(rows) > _LONG_TABLE_ROWS
        blocks.append(ChartBlock(f"{task}-comparison", "One run against the others", figures))
        blocks.append(
            TableBlock(f"{task}-comparison", "Paired differences", _COLUMNS, rows, _NOTE, long)
        )
    return [Section(TASK_NAMES[task], "Paired comparison", blocks)]


def shared_samples(runs: Sequence[Run[R]]) -> list[Sample[R]]:
    """Return the runs on the items that all of them scored, the best first. There may be none."""
    cut = on_shared_items([run.trials for run in runs])
    shared = [Sample(run.label, [run], own) for run, own in zip(runs, cut, strict=True) if own]
    return sorted(shared, key=lambda sample: -(sample.success().percent or 0))


def is_ahead(gap: Percent) -> bool:
    return gap.interval is not None and gap.interval[0] > 0


def lead(first: Sample[R], second: Sample[R], passes: Callable[[R], bool] = is_correct) -> Percent:
    mean, (low, high) = paired_difference(first.trials, second.trials, passes)
    return Percent(100 * mean, (100 * low, 100 * high), signed=True)


def _row(first: Sample[R], second: Sample[R]) -> list[Cell]:
    gap = lead(first, second)
    reading = "A is better." if is_ahead(gap) else NOT_SEPARATED
    if first.label.condition != second.label.condition:
        reading += " Their conditions differ."
    scores = (each.share(lambda record: [is_correct(record)]) for each in (first, second))
    return [first.label, second.label, first.items, *scores, gap, reading]
