"""RxnBench: the wrong answers, as a table and as data for the page's browser."""

import base64
import io
import json
from collections.abc import Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import Any

from PIL import Image

from rxneval.errors import InputError
from rxneval.qa.records import QaRecord
from rxneval.qa.sets.questions import LANGUAGE_NAMES, split_options
from rxneval.report.document import AnswerBrowser, Cell, Section, TableBlock
from rxneval.report.privacy import is_withheld
from rxneval.report.runs import TASK_NAMES, Run, stored_file
from rxneval.support.identity import digest

MAX_REPLY_CHARACTERS = 20_000
MAX_FIGURE_PIXELS = 40_000_000
_FIGURE_BOX = (2000, 2000)
_REASONS = {
    "wrong_answer": "Wrong answer",
    "wrong_stereochemistry": "Wrong stereochemistry",
    "invalid_structure": "Structure does not parse",
    "refusal": "Refusal",
    "empty": "Empty reply",
    "cut_off": "Cut off",
    "no_answer": "No answer in the reply",
    "unreadable": "Unreadable reply",
}

Mistake = tuple[Run[QaRecord], QaRecord]


def wrong_answers(runs: Sequence[Run[QaRecord]]) -> list[Mistake]:
    """Return the wrong answers, taking the runs in turn, so that any prefix covers all evenly."""
    by_run = [
        [(run, record) for _, record in run.trials if record and record.outcome == "wrong"]
        for run in runs
    ]
    return [mistake for turn in zip_longest(*by_run) for mistake in turn if mistake]


def answers_section(runs: Sequence[Run[QaRecord]], include_questions: bool) -> Section:
    """Return the wrong answers of one task's runs."""
    task = runs[0].info.task
    keys = ["id", "language", "type", "reason", "key", "answer", "read_by", "reply", "question"]
    if any(run.info.repeats > 1 for run in runs):
        keys.insert(1, "repeat")
    rows: list[list[Cell]] = []
    for run, record in wrong_answers(runs):
        view = answer_view(run, record, include_questions)
        options = "\n".join(record.choices)
        calls = "\n".join(f"{call['tool']} {call['arguments']}" for call in view["tool_calls"])
        rows.append([run.label, *(view[key] for key in keys), options, calls])
    columns = [
        "Run",
        *(key.replace("_", " ").capitalize() for key in keys),
        "Options",
        "Tool calls",
    ]
    table = TableBlock(f"{task}-wrong-answers", "Wrong answers", columns, rows, long=True)
    withheld = any(is_withheld(run, include_questions) for run in runs)
    return Section(TASK_NAMES[task], "Wrong answers", [AnswerBrowser(task, table, withheld)])


def answer_view(run: Run[QaRecord], record: QaRecord, include_questions: bool) -> dict[str, Any]:
    """Return what the page shows of a record. One that is withheld has no question."""
    withheld = is_withheld(run, include_questions)
    judge = f"judge {run.info.settings.get('judge') or ''}".strip()
    wording, options = split_options(record.question, record.choices)
    if run.info.task == "fdqa" and options:
        options += ("None of the above",)
    calls = [
        {
            "tool": call.tool,
            "arguments": ""
            if withheld
            else _shortened(json.dumps(call.arguments, ensure_ascii=False)),
            "is_error": call.is_error,
            "result": _shortened(call.result),
            "figure": figure_key(call.image) if call.image else None,
        }
        for call in record.tool_calls
    ]
    return {
        "link": f"{run.link_name}/{record.id}",
        "run": str(run.label),
        "run_link": run.link_name,
        "id": record.item,
        "repeat": record.repeat if run.info.repeats > 1 else None,
        "language": LANGUAGE_NAMES[record.language],
        "type": record.question_type,
        "reason": _REASONS.get(record.reason or "wrong_answer", record.reason),
        "key": record.key,
        "answer": record.answer,
        "read_by": judge if record.read_by == "judge" else record.read_by,
        "reply": None if record.reply is None else _shortened(record.reply),
        "judge_reply": None if record.judge_reply is None else _shortened(record.judge_reply),
        "source": " · ".join(filter(None, [record.source.title, record.source.doi])),
        "question": None if withheld else record.question,
        "wording": None if withheld else wording,
        "options": options,
        "is_written": record.is_written,
        "tool_calls": calls,
        "figures": [figure_key(name) for name in record.images],
    }


def structure_drawings(record: QaRecord) -> dict[str, str | None] | None:
    """Return SVG of the correct and the written structure. None for one that cannot be drawn."""
    if not (record.is_written and record.key):
        return None
    from rxneval.qa.structures import draw_svg  # loads RDKit

    drawings: dict[str, str | None] = {"key": None, "answer": None}
    for name, structure in (("key", record.key), ("answer", record.answer)):
        with suppress(InputError):
            drawings[name] = draw_svg(structure) if structure else None
    return drawings


def figure_key(name: str) -> str:
    """Return a figure's id in the page. Its name is a content hash, so runs share figures."""
    return f"figure-{digest(name)[:16]}"


def figure_url(run: Run[QaRecord], name: str) -> str | None:
    """Return a stored figure, shrunk, as a data URL. None if it is missing or unreadable."""
    try:
        with Image.open(stored_file(run.path, name)) as image:
            if image.width * image.height > MAX_FIGURE_PIXELS:
                return None
            picture = image.convert("RGBA")
    except (InputError, OSError, ValueError, Image.DecompressionBombError):
        return None
    picture.thumbnail(_FIGURE_BOX)
    content = io.BytesIO()
    picture.save(content, "WEBP", quality=75, method=2)
    return "data:image/webp;base64," + base64.b64encode(content.getvalue()).decode()


def _shortened(reply: str) -> str:
    """Keep both ends: the answer is usually at one of them."""
    extra, half = len(reply) - MAX_REPLY_CHARACTERS, MAX_REPLY_CHARACTERS // 2
    if extra <= 0:
        return reply
    return f"{reply[:half]}\n[{extra:,} characters left out]\n{reply[-half:]}"
