"""Comparing runs in pairs, each on the items that those two scored."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

from rxneval.report.charts import dot_figure
from rxneval.report.document import Block, Cell, ChartBlock, Paragraph, Percent, Section, TableBlock
from rxneval.report.runs import TASK_NAMES, R, Run
from rxneval.report.samples import Sample, same_data
from rxneval.report.scope import describe_scope
from rxneval.runs.scores import is_correct, on_shared_items, paired_difference
from rxneval.support.wording import counted

NOT_SEPARATED = "The difference is not significant."
_COLUMNS = ("Run A", "Run B", "Items", "A", "B", "A − B", "Reading")
_EACH_PAIR = "Each pair is compared on the items that both scored"
_LONG_TABLE_ROWS = 28  # eight runs
_NOTE = (
    "Scores in %, and differences in percentage points, on the items that both runs "
    "scored in every repeat. Each 95% interval is for one pair, with no correction for the "
    "number of pairs."
)


def comparison_section(runs: Sequence[Run[R]]) -> list[Section]:
    """Return the paired differences between the runs of one task, if there are several."""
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
    pairs = list(paired_samples(started))
    rows = [_row(*pair) for pair in pairs]
    without_shared_items = sum(math.comb(len(group), 2) for group in groups) - len(pairs)
    if without_shared_items:
        blocks.append(
            Paragraph(
                f"No item was scored by both runs in {counted(without_shared_items, 'pair')}."
            )
        )
    figures = {}
    both_ways = [ordered for pair in pairs for ordered in (pair, pair[::-1])]
    for run in started:
        if with_run_first := [pair for pair in both_ways if pair[0].label == run.label]:
            gaps = {"": [lead(*pair) for pair in with_run_first]}
            axis = "Lead over the run in each row (percentage points)"
            figure = dot_figure(
                [other.label for _, other in with_run_first], gaps, axis, signed=True
            )
            scope = describe_scope([run, *(other.runs[0] for _, other in with_run_first)])
            figures[str(run.label)] = figure | {"scope": f"{scope}. {_EACH_PAIR}"}
    if rows:
        long = len(rows) > _LONG_TABLE_ROWS
        blocks.append(ChartBlock(f"{task}-comparison", "One run against the others", figures))
        blocks.append(
            TableBlock(f"{task}-comparison", "Paired differences", _COLUMNS, rows, _NOTE, long)
        )
    return [Section(TASK_NAMES[task], "Paired comparison", blocks)]


def paired_samples(runs: Sequence[Run[R]]) -> Iterator[tuple[Sample[R], Sample[R]]]:
    """Yield each two runs of one set on the items that both scored, the better run first."""
    for group in same_data([run for run in runs if run.summary.scored]):
        for pair in combinations(group, 2):
            if shared := shared_samples(pair):
                yield shared[0], shared[1]


def shared_samples(runs: Sequence[Run[R]]) -> list[Sample[R]]:
    """Return the runs on the items that all of them scored, the best first. There may be none."""
    shared_trials = on_shared_items([run.trials for run in runs])
    shared = [
        Sample(run.label, [run], trials)
        for run, trials in zip(runs, shared_trials, strict=True)
        if trials
    ]
    return sorted(shared, key=lambda sample: -(sample.success().percent or 0))


def is_ahead(gap: Percent) -> bool:
    """Return whether the whole 95% interval of a difference is above zero."""
    return gap.interval is not None and gap.interval[0] > 0


def lead(first: Sample[R], second: Sample[R], passes: Callable[[R], bool] = is_correct) -> Percent:
    """Return the paired difference, first minus second, in percentage points."""
    mean, (low, high) = paired_difference(first.trials, second.trials, passes)
    return Percent(100 * mean, (100 * low, 100 * high), signed=True)


def _row(first: Sample[R], second: Sample[R]) -> list[Cell]:
    gap = lead(first, second)
    reading = "A is better." if is_ahead(gap) else NOT_SEPARATED
    if first.label.condition != second.label.condition:
        reading += " Their conditions differ."
    scores = (sample.share(lambda record: [is_correct(record)]) for sample in (first, second))
    return [first.label, second.label, first.items, *scores, gap, reading]
