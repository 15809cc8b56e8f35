"""TSBench: what still tells players apart when nearly all of them pass."""

from collections.abc import Callable, Mapping, Sequence

from rxneval.report.charts import line_figure
from rxneval.report.document import Block, Cell, ChartBlock, Percent, Section, TableBlock
from rxneval.report.paired import lead, paired_samples
from rxneval.report.runs import Run
from rxneval.report.ts.scores import ALL, IN_PERCENT, PART, Episodes, in_rounds
from rxneval.runs.means import Mean, mean_of, paired_mean
from rxneval.ts import graded
from rxneval.ts.exam import WINDOW_KCAL_MOL
from rxneval.ts.records import TsRecord

_COMPARED_STEPS = 10
_LONG_TABLE_ROWS = 28
_EFFORTS: dict[str, Callable[[TsRecord], int | None]] = {
    "Guesses to a pass": graded.guesses_to_pass,
    "Tokens to a pass": graded.tokens_to_pass,
}
_LOWER_BOUNDS = {"Guesses to a pass": 1}
_ENDS_EARLY = "An episode ends at its first pass, so a stricter exam might have gone on to more."


def graded_section(samples: Sequence[Episodes], runs: Sequence[Run[TsRecord]]) -> Section:
    """Return the effort until a pass, and success under stricter limits."""
    played = in_rounds(samples)
    note = IN_PERCENT
    rows: list[list[Cell]] = []
    for sample in played:
        efforts = [
            _cell(mean_of(sample.trials, effort, _LOWER_BOUNDS.get(name, 0)))
            for name, effort in _EFFORTS.items()
        ]
        rows.append([sample.label, sample.success(graded.at_first_guess), *efforts])
    blocks: list[Block] = []
    if rows:
        title = "Effort until the first pass"
        columns = ["Run", "First guess", *_EFFORTS]
        effort_note = (
            "First guess is in % of those scored. Guesses and tokens are means over the solved "
            "episodes. All have 95% intervals."
        )
        blocks.append(TableBlock("ts-effort", title, columns, rows, effort_note))
    blocks += _curve(
        "ts-steps",
        "Optimiser steps allowed",
        [sample for sample in played if graded.have_steps(sample.scored)],
        {str(limit): graded.within_steps(limit) for limit in graded.STEP_LIMITS},
        f"{_ENDS_EARLY} {note}",
    )
    blocks += _curve(
        "ts-rmsd",
        "RMSD allowed (Å)",
        [sample for sample in played if graded.have_rmsds(sample.scored)],
        {f"{limit:g}": graded.within_rmsd(limit) for limit in graded.RMSD_LIMITS_ANGSTROM},
        "From a passing guess to its saddle, after alignment, over the heavy atoms and the "
        f"reacting hydrogens. {_ENDS_EARLY} {note}",
    )
    blocks += _curve(
        "ts-window",
        "Window above the reference (kcal/mol)",
        [sample for sample in samples if graded.have_energies(sample.scored)],
        {f"{width:g}": graded.within_window(width) for width in graded.WINDOWS_KCAL_MOL},
        f"{_ENDS_EARLY} {note}",
    )
    return Section(PART, "Graded scores", blocks + _differences(runs))


def _curve(
    name: str, axis: str, samples: Sequence[Episodes], tests: Mapping[str, graded.Test], note: str
) -> list[Block]:
    points = {sample.label: [sample.success(test) for test in tests.values()] for sample in samples}
    rows: list[list[Cell]] = [[sample.label, *points[sample.label]] for sample in samples]
    title = f"Success by {axis if axis[1].isupper() else axis[0].lower() + axis[1:]}"
    chart = ChartBlock(
        name, title, {ALL: line_figure([*tests], points, axis, "Reactions solved (%)")}
    )
    columns = ["Run", *(f"Within {limit}" for limit in tests)]
    return [chart, TableBlock(name, title, columns, rows, note)] if rows else []


def _differences(runs: Sequence[Run[TsRecord]]) -> list[Block]:
    rows: list[list[Cell]] = []
    for first, second in paired_samples(runs):
        both, is_played = first.scored + second.scored, len(in_rounds([first, second])) == 2
        tests = (
            graded.at_first_guess if is_played else None,
            graded.within_steps(_COMPARED_STEPS) if is_played and graded.have_steps(both) else None,
            graded.within_window(WINDOW_KCAL_MOL) if graded.have_energies(both) else None,
        )
        leads = (lead(first, second, test) if test else None for test in tests)
        efforts = (paired_mean(first.trials, second.trials, effort) for effort in _EFFORTS.values())
        rows.append([first.label, second.label, *leads, *(_cell(mean, True) for mean in efforts)])
    columns = ["Run A", "Run B", "First guess", f"Within {_COMPARED_STEPS} steps"]
    columns += [f"Within {WINDOW_KCAL_MOL:g} kcal/mol", *_EFFORTS]
    note = (
        "A − B, with 95% intervals: in percentage points on the reactions that both runs scored, "
        "and in guesses and tokens on those that both solved."
    )
    title, long = "Paired differences of graded scores", len(rows) > _LONG_TABLE_ROWS
    return [TableBlock("ts-graded-comparison", title, columns, rows, note, long)] if rows else []


def _cell(mean: Mean | None, signed: bool = False) -> Percent | None:
    if mean is None:
        return None
    decimals = 1 if abs(mean.mean) < 100 else 0
    return Percent(mean.mean, mean.interval, {"of": mean.count}, signed, decimals, "mean")
