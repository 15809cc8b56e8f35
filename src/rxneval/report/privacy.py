"""What a report may show of a run.

A report is built only from the copies made here, which contain the listed fields and no others.
Replies and servers' messages are withheld whole, since they can repeat a question in any form.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rxneval.qa.records import QaRecord, ToolUse
from rxneval.qa.sets.questions import FDQA_TYPES, SFQA_TYPES
from rxneval.report.runs import R, Run, Runs, summary_of
from rxneval.runs.records import Item
from rxneval.support.identity import digest

# The fields of a record that say nothing of its question.
_PUBLIC_FIELDS = """
    id item repeat outcome reason usage finished_at language images_sent turns reply_fault
    max_output_tokens read_by judge is_written
"""
_CAUSES = {
    "api_error": "The provider gave no reply.",
    "does_not_fit": "The request is too large for the model or the provider.",
    "not_judged": "The rules could not read the reply, and no judge has. See --judge.",
    "missing_input": "A figure or an article is missing.",
    "bad_input": "A question, a figure or an article cannot be read.",
}
# For these reasons rxneval writes the message itself, and quotes nothing but the set.
_NOT_FROM_A_SERVER = "missing_input", "bad_input", "unsupported", "worker_lost", "unfinished"


def is_withheld(run: Run[QaRecord], include_questions: bool) -> bool:
    """Return whether the run's questions, and anything that may repeat them, are left out."""
    return not include_questions and not (run.info.data and run.info.data.may_be_shared)


def shareable(runs: Runs, include_questions: bool) -> Runs:
    """Return the runs with the same scores, and only what may be passed on."""
    private = [run for run in runs.qa if is_withheld(run, include_questions)]
    kinds = {item.groups["question_type"] for run in private for item in run.info.items}
    custom_kinds = sorted(kinds - {"", *SFQA_TYPES, *FDQA_TYPES})
    aliases = {kind: f"Type {number}" for number, kind in enumerate(custom_kinds, 1)}
    qa = [_without_set(run, aliases) if run in private else _without_errors(run) for run in runs.qa]
    return Runs([_without_errors(run) for run in runs.ts], qa)


def _without_errors(run: Run[R]) -> Run[R]:
    failed = {
        name: record.model_copy(update={"message": _cause(record.reason)})
        for name, record in run.records.items()
        if not record.is_scored and record.reason not in _NOT_FROM_A_SERVER
    }
    if not failed and not run.summary.stopped:
        return run
    records = run.records | failed
    return replace(run, records=records, summary=summary_of(run.info, records))


def _without_set(run: Run[QaRecord], aliases: Mapping[str, str]) -> Run[QaRecord]:
    items = tuple(_public_item(item, aliases) for item in run.info.items)
    info = run.info.model_copy(update={"items": items})
    records = {name: _public_record(record, aliases) for name, record in run.records.items()}
    # The summary counts the replies that gave no letters, so it needs the answers.
    counted = {
        name: record.model_copy(update={"answer": run.records[name].answer})
        for name, record in records.items()
    }
    return replace(run, info=info, records=records, summary=summary_of(info, counted))


def _public_item(item: Item, aliases: Mapping[str, str]) -> Item:
    kind = item.groups["question_type"]
    groups = {"language": item.groups["language"], "question_type": aliases.get(kind, kind)}
    return Item(id=item.id, cluster=digest(item.cluster), groups=groups)


def _public_record(record: QaRecord, aliases: Mapping[str, str]) -> QaRecord:
    fields: dict[str, Any] = {name: getattr(record, name) for name in _PUBLIC_FIELDS.split()}
    calls = tuple(
        ToolUse(
            turn=call.turn,
            tool="failed call" if call.is_error else call.tool,  # the model may have made it up
            arguments={},
            result="",
            is_error=call.is_error,
        )
        for call in record.tool_calls
    )
    return QaRecord(
        **fields,
        message="" if record.is_scored else _cause(record.reason),
        question_type=aliases.get(record.question_type, record.question_type),
        cluster=digest(record.cluster),
        question="",
        key="",
        tool_calls=calls,
    )


def _cause(reason: str | None) -> str:
    cause = _CAUSES.get(reason or "", "The evaluation could not be finished.")
    return f"{cause} The run's results.jsonl has the message."
