"""RxnBench: how much a model gains from tools or from the figure, against its own run without."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from rxneval.qa.records import QaRecord
from rxneval.report.document import Cell, Number, Section, TableBlock
from rxneval.report.labels import exam_settings, sampling
from rxneval.report.paired import NOT_SEPARATED, is_ahead, lead, shared_samples
from rxneval.report.qa.scores import Answers, question_types
from rxneval.report.runs import TASK_NAMES, Run
from rxneval.runs.scores import is_correct
from rxneval.support.progress import printable

_COLUMNS = "Run", "Against", "Items", "Without", "With", "Gain", "Calls", "Reading"
_NOTE = (
    "Accuracy in %, and the gain in percentage points, with 95% intervals, on the questions that "
    "both runs scored. Calls is the mean number of tool calls for a question."
)
_BLIND_NOTE = (
    "Accuracy in %, and the gain in percentage points, with 95% intervals, on the questions that "
    "both runs scored. The last column is the accuracy on those that the blind run got wrong, in "
    "at least one repeat."
)


def tools_section(runs: Sequence[Run[QaRecord]]) -> list[Section]:
    """Return the gain from tools, for each model that has a run with them and one without."""
    rows = [
        _tools_row(with_tools, without_tools) for with_tools, without_tools in _pairs(runs, "tools")
    ]
    task = runs[0].info.task
    table = TableBlock(f"{task}-tools-comparison", "With tools and without", _COLUMNS, rows, _NOTE)
    return [Section(TASK_NAMES[task], "Tools", [table])] if rows else []


def blind_section(runs: Sequence[Run[QaRecord]]) -> list[Section]:
    """Return the gain from the figure or article, for each model that also has a blind run."""
    task = runs[0].info.task
    shown = "figure" if task == "sfqa" else "article"
    rows: list[list[Cell]] = []
    for blind, sighted in _pairs(runs, "blind"):
        rows.append(_blind_row(blind, sighted, "All"))
        for kind in question_types([sighted]):
            blind_part, sighted_part = (
                sample.where(question_type=kind) for sample in (blind, sighted)
            )
            rows.append(_blind_row(blind_part, sighted_part, printable(kind) or "No type"))
    columns = [
        *("Run", "Against", "Question type", "Items", "Blind", f"With {shown}", "Gain"),
        *("Wrong blind", f"Of those, with {shown}"),
    ]
    title = f"Gain from the {shown}"
    table = TableBlock(f"{task}-blind-comparison", title, columns, rows, _BLIND_NOTE)
    return [Section(TASK_NAMES[task], title, [table])] if rows else []


def _pairs(runs: Sequence[Run[QaRecord]], setting: str) -> Iterator[tuple[Answers, Answers]]:
    """Yield pairs of runs that differ only in having the setting, on the items both scored."""
    with_setting = [run for run in runs if run.info.settings.get(setting)]
    for run, partner in product(
        with_setting, (other for other in runs if other not in with_setting)
    ):
        if _settings_except(setting, run) == _settings_except(setting, partner):
            shared = {sample.label: sample for sample in shared_samples([run, partner])}
            if shared:
                yield shared[run.label], shared[partner.label]


def _settings_except(setting: str, run: Run[QaRecord]) -> str:
    info = run.info
    unused = ("blind", "dpi", "max_pages", "judge") if setting == "blind" else (setting,)
    exam = info.exam_version, info.hashes.get("data"), exam_settings(info) | dict.fromkeys(unused)
    return json.dumps([info.model, sampling(info), exam], sort_keys=True)


def _tools_row(with_tools: Answers, without_tools: Answers) -> list[Cell]:
    gain = lead(with_tools, without_tools)
    if is_ahead(gain):
        reading = "Better with tools."
    elif is_ahead(lead(without_tools, with_tools)):
        reading = "Worse with tools."
    else:
        reading = NOT_SEPARATED
    calls = Number(
        sum(len(record.tool_calls) for record in with_tools.scored) / len(with_tools.scored), ".1f"
    )
    scores = without_tools.success(), with_tools.success()
    return [with_tools.label, without_tools.label, with_tools.items, *scores, gain, calls, reading]


def _blind_row(blind: Answers, sighted: Answers, kind: str) -> list[Cell]:
    missed = {record.item for record in blind.scored if not is_correct(record)}
    hard = replace(
        sighted, trials=[trial for trial in sighted.trials if trial[0].item.id in missed]
    )
    scores = blind.success(), sighted.success(), lead(sighted, blind)
    return [sighted.label, blind.label, kind, sighted.items, *scores, len(missed), hard.success()]
