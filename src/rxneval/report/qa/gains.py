"""RxnBench: what tools, or the figure, did for a model, against its own run without them."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from rxneval.qa.records import QaRecord
from rxneval.report.document import Cell, Number, Section, TableBlock
from rxneval.report.labels import controls, sampling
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
    rows = [_tools_row(aided, bare) for aided, bare in _pairs(runs, "tools")]
    task = runs[0].info.task
    table = TableBlock(f"{task}-tools-comparison", "With tools and without", _COLUMNS, rows, _NOTE)
    return [Section(TASK_NAMES[task], "Tools", [table])] if rows else []


def blind_section(runs: Sequence[Run[QaRecord]]) -> list[Section]:
    """Return what the figure or article is worth, for each model with a plain and a blind run."""
    task = runs[0].info.task
    shown = "figure" if task == "sfqa" else "article"
    rows: list[list[Cell]] = []
    for blind, plain in _pairs(runs, "blind"):
        rows.append(_blind_row(blind, plain, "All"))
        for kind in question_types([plain]):
            blind_part, plain_part = (each.where(question_type=kind) for each in (blind, plain))
            rows.append(_blind_row(blind_part, plain_part, printable(kind) or "No type"))
    columns = [
        *("Run", "Against", "Question type", "Items", "Blind", f"With {shown}", "Gain"),
        *("Wrong blind", f"Of those, with {shown}"),
    ]
    title = f"What the {shown} is worth"
    table = TableBlock(f"{task}-blind-comparison", title, columns, rows, _BLIND_NOTE)
    return [Section(TASK_NAMES[task], title, [table])] if rows else []


def _pairs(runs: Sequence[Run[QaRecord]], setting: str) -> Iterator[tuple[Answers, Answers]]:
    """Yield a run with the setting and its twin without, on the items that both scored."""
    having = [run for run in runs if run.info.settings.get(setting)]
    for run, twin in product(having, (each for each in runs if each not in having)):
        if _all_but(setting, run) == _all_but(setting, twin):
            shared = {sample.label: sample for sample in shared_samples([run, twin])}
            if shared:
                yield shared[run.label], shared[twin.label]


def _all_but(setting: str, run: Run[QaRecord]) -> str:
    info = run.info
    unused = ("blind", "dpi", "max_pages", "judge") if setting == "blind" else (setting,)
    exam = info.exam_version, info.hashes.get("data"), controls(info) | dict.fromkeys(unused)
    return json.dumps([info.model, sampling(info), exam], sort_keys=True)


def _tools_row(aided: Answers, bare: Answers) -> list[Cell]:
    gain = lead(aided, bare)
    reading = "Better with tools." if is_ahead(gain) else NOT_SEPARATED
    reading = "Worse with tools." if is_ahead(lead(bare, aided)) else reading
    calls = Number(sum(len(each.tool_calls) for each in aided.scored) / len(aided.scored), ".1f")
    scores = bare.success(), aided.success()
    return [aided.label, bare.label, aided.items, *scores, gain, calls, reading]


def _blind_row(blind: Answers, plain: Answers, kind: str) -> list[Cell]:
    missed = {record.item for record in blind.scored if not is_correct(record)}
    hard = replace(plain, trials=[trial for trial in plain.trials if trial[0].item.id in missed])
    scores = blind.success(), plain.success(), lead(plain, blind)
    return [plain.label, blind.label, kind, plain.items, *scores, len(missed), hard.success()]
