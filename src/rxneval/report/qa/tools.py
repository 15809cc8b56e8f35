"""RxnBench: what tools did for a model, against its own run without them."""

import json
from collections.abc import Sequence

from rxneval.qa.records import QaRecord
from rxneval.report.document import Cell, Number, Section, TableBlock
from rxneval.report.labels import controls, sampling
from rxneval.report.paired import NOT_SEPARATED, is_ahead, lead, shared_samples
from rxneval.report.runs import TASK_NAMES, Run

_COLUMNS = "Run", "Against", "Items", "Without", "With", "Gain", "Calls", "Reading"
_NOTE = (
    "Accuracy in %, and the gain in percentage points, with 95% intervals, on the questions that "
    "both runs scored. Calls is the mean number of tool calls for a question."
)


def tools_section(runs: Sequence[Run[QaRecord]]) -> list[Section]:
    rows: list[list[Cell]] = [
        row
        for run in runs
        for plain in runs
        if run.info.settings.get("tools") and not plain.info.settings.get("tools")
        if _all_but_tools(run) == _all_but_tools(plain) and (row := _row(run, plain))
    ]
    task = runs[0].info.task
    table = TableBlock(f"{task}-tools-comparison", "With tools and without", _COLUMNS, rows, _NOTE)
    return [Section(TASK_NAMES[task], "Tools", [table])] if rows else []


def _all_but_tools(run: Run[QaRecord]) -> str:
    info = run.info
    exam = info.exam_version, info.hashes.get("data"), controls(info) | {"tools": None}
    return json.dumps([info.model, sampling(info), exam], sort_keys=True)


def _row(run: Run[QaRecord], plain: Run[QaRecord]) -> list[Cell]:
    if not (shared := {sample.label: sample for sample in shared_samples([run, plain])}):
        return []
    aided, bare = shared[run.label], shared[plain.label]
    gain = lead(aided, bare)
    reading = "Better with tools." if is_ahead(gain) else NOT_SEPARATED
    reading = "Worse with tools." if is_ahead(lead(bare, aided)) else reading
    calls = Number(sum(len(each.tool_calls) for each in aided.scored) / len(aided.scored), ".1f")
    return [
        run.label,
        plain.label,
        aided.items,
        bare.success(),
        aided.success(),
        gain,
        calls,
        reading,
    ]
