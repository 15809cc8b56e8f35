"""TSBench: success by subset and round, and the mechanisms of the passes."""

from collections.abc import Sequence
from functools import partial
from statistics import median

from rxneval.report.charts import dot_figure, line_figure
from rxneval.report.document import (
    Block,
    Cell,
    ChartBlock,
    Number,
    Paragraph,
    Percent,
    Section,
    TableBlock,
)
from rxneval.report.runs import Run
from rxneval.report.samples import COUNT_AND_COST_COLUMNS, Sample, in_percent, pools, samples_of
from rxneval.report.scope import is_limited
from rxneval.runs.scores import any_repeat
from rxneval.ts.baselines import NONE_STORED, SHOWN_PLAYERS
from rxneval.ts.exam import FINDER
from rxneval.ts.problems import SUBSETS
from rxneval.ts.records import TsRecord
from rxneval.ts.stored import budget_of
from rxneval.ts.summary import TsSummary

PART = "TSBench"
ALL = "All"
IN_PERCENT = "In % of those scored, with 95% intervals."

Episodes = Sample[TsRecord]


def with_pools(runs: Sequence[Run[TsRecord]]) -> list[Episodes]:
    """Return a sample for each run, and then the pooled samples."""
    return [*samples_of(runs), *pools(runs)]


def in_rounds(samples: Sequence[Episodes]) -> list[Episodes]:
    """Return the samples that were played in rounds, which excludes the finder."""
    return [
        sample
        for sample in samples
        if sample.runs[0].info.model != FINDER
        and all(record.solved_round for record in sample.scored if record.outcome == "correct")
    ]


def by_subset(samples: Sequence[Episodes]) -> dict[str, list[Episodes]]:
    """Return the samples whole, and cut to each subset if there are several."""
    parts = {name.title(): [sample.where(subset=name) for sample in samples] for name in SUBSETS}
    present = {
        name: subset_samples
        for name, subset_samples in parts.items()
        if any(sample.trials for sample in subset_samples)
    }
    return {_name_of_whole(samples): list(samples), **(present if len(present) > 1 else {})}


def _name_of_whole(samples: Sequence[Episodes]) -> str:
    """Return the heading for the whole sample. A part of a set is never called "All"."""
    infos = [run.info for sample in samples for run in sample.runs]
    subsets = {str(info.settings.get("subset") or ALL).title() for info in infos}
    if subsets == {ALL}:
        return "Overall" if any(map(is_limited, infos)) else ALL
    return subsets.pop() if len(subsets) == 1 else "Overall"


def subset_rows(samples: Sequence[Episodes]) -> list[tuple[str, Episodes]]:
    """Return (subset name, sample) for the whole samples, and then for each subset."""
    return [
        (name, sample)
        for name, subset_samples in by_subset(samples).items()
        for sample in subset_samples
        if sample.trials
    ]


def success_section(samples: Sequence[Episodes]) -> Section:
    """Return the share of reactions solved, by run and subset."""
    series = {
        name: [sample.success() for sample in subset_samples]
        for name, subset_samples in by_subset(samples).items()
    }
    rows = [
        [sample.label, *(scores[place] for scores in series.values()), *sample.counts_and_cost]
        for place, sample in enumerate(samples)
    ]
    title, note = "Success by run and subset", IN_PERCENT
    figure = dot_figure([sample.label for sample in samples], series, "Reactions solved (%)")
    table = TableBlock("ts-success", title, ["Run", *series, *COUNT_AND_COST_COLUMNS], rows, note)
    blocks: list[Block] = [table, ChartBlock("ts-success", title, {ALL: figure})]
    return Section(
        PART,
        "Success",
        blocks + _repeats([sample.runs[0] for sample in samples if len(sample.runs) == 1]),
    )


def baselines_section(runs: Sequence[Run[TsRecord]]) -> list[Section]:
    """Return each run's score beside those that the built-ins have stored for its problems."""
    rows: list[list[Cell]] = []
    lacking = []
    for run in runs:
        summary = run.summary
        assert isinstance(summary, TsSummary)
        if summary.baselines and summary.where_stretch_fails:
            scores = [summary, *summary.baselines.values(), summary.where_stretch_fails]
            rows.append([run.label, *map(in_percent, scores), summary.where_stretch_fails.scored])
        elif not run.is_built_in:
            lacking.append(str(run.label))
    columns = ["Run", "Score", *SHOWN_PLAYERS, "Score where stretch fails", "Scored there"]
    note = (
        f"{IN_PERCENT} The built-ins' outcomes are stored with rxneval, and counted on the "
        "problems that the run scored. stretch only sets distances, with no chemistry. baseline "
        "applies textbook rules."
    )
    blocks: list[Block] = []
    if rows:
        blocks.append(TableBlock("ts-baselines", "Beside the baselines", columns, rows, note))
    if lacking:
        blocks.append(Paragraph(f"{'; '.join(lacking)}: {NONE_STORED}"))
    return [Section(PART, "Baselines", blocks)] if blocks else []


def rounds_of(sample: Episodes) -> int:
    """Return the number of rounds that a sample's exam allows."""
    return budget_of(sample.runs[0].info).rounds


def rounds_section(samples: Sequence[Episodes]) -> list[Section]:
    """Return the cumulative success by round, for the runs that allow more than one.

    A run that allows fewer rounds than others keeps its final score in the later columns.
    """
    samples = [sample for sample in samples if rounds_of(sample) > 1]
    if not samples:
        return []
    rounds = range(1, max(map(rounds_of, samples)) + 1)
    title = "Cumulative success by round"
    figures = {
        name: line_figure(
            [str(number) for number in rounds],
            {
                sample.label: _cumulative(sample, rounds)
                for sample in subset_samples
                if sample.trials
            },
            "Round",
            "Reactions solved (%)",
        )
        for name, subset_samples in by_subset(samples).items()
    }
    columns = [*(f"Round {number}" for number in rounds), "Failed round 1", "Recovered"]
    columns += ["Not scored"]
    note = f"{IN_PERCENT} Recovered is the share of first-round failures solved in a later round."
    rows = [[sample.label, *_round_cells(sample, rounds)] for sample in samples]
    blocks: list[Block] = [ChartBlock("ts-rounds", title, figures)]
    blocks.append(TableBlock("ts-rounds", title, ["Run", *columns], rows, note))
    parts = [
        [sample.label, name, *_round_cells(sample, rounds)]
        for name, sample in subset_rows(samples)[len(rows) :]
    ]
    if parts:
        title, columns = f"{title} and subset", ["Run", "Subset", *columns]
        blocks.append(TableBlock("ts-rounds-by-subset", title, columns, parts, note, long=True))
    return [Section(PART, "Rounds", blocks)]


def mechanism_section(samples: Sequence[Episodes]) -> Section:
    """Return how many passes followed the reference mechanism."""
    rows: list[list[Cell]] = []
    for sample in samples:
        passes = [record for record in sample.scored if record.outcome == "correct"]
        same = sample.share(
            lambda record: [] if record.same_bond_changes is None else [record.same_bond_changes]
        )
        gaps = [gap for record in passes if (gap := record.above_reference_kcal_mol) is not None]
        middle = Number(median(gaps) if gaps else None, "z.1f")
        rows.append([sample.label, len(passes), same.counts["count"], same, middle])
    columns = ["Run", "Solved", "Reference mechanism", "Share", "Above reference (kcal/mol)"]
    note = (
        "A pass shows only that a saddle joins the right molecules. It follows the reference "
        "mechanism if it forms and breaks the same bonds, up to symmetry. The share is in %, with "
        "its 95% interval. The energy is the median, over episodes, of the lowest passing saddle."
    )
    title = "Passes that followed the reference mechanism"
    return Section(PART, "Mechanism", [TableBlock("ts-mechanism", title, columns, rows, note)])


def _cumulative(sample: Episodes, rounds: range) -> list[Percent]:
    return [sample.success(partial(TsRecord.solved_by, last_round=last)) for last in rounds]


def _round_cells(sample: Episodes, rounds: range) -> list[Cell]:
    recovered = sample.share(
        lambda record: [] if record.solved_round == 1 else [record.outcome == "correct"]
    )
    return [*_cumulative(sample, rounds), recovered.counts["of"], recovered, sample.not_scored]


def _repeats(runs: Sequence[Run[TsRecord]]) -> list[Block]:
    """Return the table of pass@K: the share of reactions that any of K repeats solved."""
    rows: list[list[Cell]] = []
    for run in runs:
        if run.info.repeats == 1:
            continue
        best = any_repeat(run.trials)
        if best.scored:
            rows.append([run.label, run.info.repeats, best.scored, in_percent(best)])
    if not rows:
        return []
    note = "In % of the reactions whose repeats were all scored, with 95% intervals."
    columns = ["Run", "K", "Reactions", "pass@K"]
    return [TableBlock("ts-repeats", "Solved in any of K repeats", columns, rows, note)]
