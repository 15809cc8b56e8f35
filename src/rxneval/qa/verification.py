"""Verifying an SF-QA or FD-QA run without its model: its questions, answers and marking."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import cast

from rxneval.errors import InputError
from rxneval.qa.exam import EXAM_VERSION
from rxneval.qa.marking.marker import blank_record, marked_by_rules
from rxneval.qa.records import QaRecord
from rxneval.qa.sets.questions import LANGUAGES, QaTask, Question
from rxneval.qa.sets.selection import recorded_revision, select
from rxneval.runs.records import Evaluation, RunInfo
from rxneval.runs.verification import (
    CONFIRMED,
    RecordCheck,
    Verification,
    evaluations_to_check,
    planned_items,
    verification_of,
)

_FROM_THE_SET = "language", "question_type", "cluster", "question", "choices"


def verify_answers(
    folder: Path, info: RunInfo, records: Mapping[str, QaRecord], data: str | Path | None
) -> Verification:
    """Check every scored record against the question set, and mark its reply again.

    Args:
        folder: The run folder.
        info: Its description.
        records: Its records, by id.
        data: The question set, or None if the run used "official" or "generated".

    Raises:
        InputError: If the run's own set is not given, or the given set is not the one it used.
    """
    task = cast(QaTask, info.task)
    run_items = info.shard.all_items if info.shard else info.items
    count_by_language = Counter(item.groups["language"] for item in run_items)
    languages = [language for language in LANGUAGES if language in count_by_language]
    data = _built_in_data(info) if data is None else str(data)
    # Generating takes time, so only as many questions are made as the run can have taken.
    # A limit counts the questions in one language.
    limits = [invocation.options.get("limit") for invocation in info.invocations]
    is_limited = limits and all(isinstance(limit, int) for limit in limits)
    limit = max([*count_by_language.values(), *cast(list[int], limits)]) if is_limited else None
    revision = recorded_revision(task, folder)
    written = bool(info.settings.get("written"))
    with select(task, data, languages, limit, revision, written) as selection:
        if selection.data_hash != info.hashes.get("data"):
            raise InputError(
                f"The questions of {data!r} are not those of this run: their hashes differ. Name "
                "the folder that the run used with --data DIR."
            )
        orders = [
            [item for item in selection.items if item.groups["language"] == language]
            for language in languages
        ]
        items = planned_items(info, orders)
        questions = {question.id: question for question in selection.questions}
        findings = {
            evaluation.id: _check(
                info, evaluation, records[evaluation.id], questions[evaluation.item.id]
            )
            for evaluation in evaluations_to_check(info, items, records)
        }
        exam = f"{selection.data.kind} questions, version {info.exam_version}"
        return verification_of(info, exam, items, records, findings)


def _built_in_data(info: RunInfo) -> str:
    name = info.invocations[0].options.get("data") if info.invocations else None
    if name not in ("official", "generated"):
        raise InputError("The run used a question set of its own. Name its folder with --data DIR.")
    return str(name)


def _check(
    info: RunInfo, evaluation: Evaluation, record: QaRecord, question: Question
) -> RecordCheck:
    expected = blank_record(evaluation, question)
    if record.key != expected.key:
        return RecordCheck("failed", "The stored correct answer is not the set's.")
    if any(getattr(record, name) != getattr(expected, name) for name in _FROM_THE_SET):
        return RecordCheck("failed", "The question is not the set's.")
    if record.reply is None:
        return RecordCheck("failed", "It is scored, but has no reply.")
    remarked = marked_by_rules(cast(QaTask, info.task), record)
    if record.is_written and record.answer is not None:
        from rxneval.qa.marking.structures import is_in_reply  # loads RDKit

        if record.reason != record.mistake_in(record.answer):
            return RecordCheck("failed", "The stored kind of mistake is not that of the structure.")
        if record.read_by == "judge" and not is_in_reply(record.answer, record.reply):
            return RecordCheck("failed", "The stored structure is not in the reply.")
    if remarked is not None and (remarked.outcome, remarked.answer) == (
        record.outcome,
        record.answer,
    ):
        return CONFIRMED
    if remarked is None and record.read_by == "judge":
        return RecordCheck("unconfirmed", "Only a judge can read the reply.")
    reading = "cannot read the reply"
    if remarked is not None:
        reading = f"read the reply as {remarked.answer or 'no answer'}"
    difference = f"It is stored as {record.answer or 'no answer'}, but the rules {reading}"
    # The rules change between exam versions, but all read a reply of only letters the same way.
    is_bare_answer = remarked is not None and remarked.answer == record.reply.strip()
    if info.exam_version == EXAM_VERSION or is_bare_answer:
        return RecordCheck("failed", f"{difference}.")
    return RecordCheck("unconfirmed", f"{difference}. The run is of another exam version.")
