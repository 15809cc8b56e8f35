"""The scores of an SF-QA or FD-QA run, by language and question type."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import get_args

from pydantic import BaseModel

from rxneval.models.usage import ReplyFault, Usage
from rxneval.qa.exam import departures_from_paper
from rxneval.qa.records import QaRecord
from rxneval.qa.sets.questions import FDQA_TYPES, LANGUAGES, SFQA_TYPES
from rxneval.runs.folder import RunFolder
from rxneval.runs.records import Evaluation, Record, RunInfo
from rxneval.runs.scores import Score, score, scored_records
from rxneval.runs.summary import FAULT_WARNING_SHARE, Summary
from rxneval.support.files import replace_text

READERS_FILE = "readers.json"


class TypeScores(BaseModel, frozen=True):
    """With every question scored, `mean` is the paper's plain mean of the languages."""

    by_language: dict[str, Score]
    mean: Score


class WrittenCounts(BaseModel, frozen=True):
    """The wrong answers of a `--written` run by kind, and the questions that it cannot ask."""

    wrong_stereochemistry: int  # with the right constitution
    wrong_constitution: int
    invalid_structure: int  # it does not parse
    left_out: dict[str, int]  # questions of the whole set in one language, by reason


class QaSummary(Summary, TypeScores, frozen=True):
    data: str
    judge: str | None
    judge_share: float | None  # of the scored replies, those that the judge read
    by_type: dict[str, TypeScores]
    unanswered: dict[str, int]  # the wrong ones that gave no letters, by reason
    read_by: dict[str, int]
    departures: tuple[str, ...]  # from the paper's protocol
    written: WrittenCounts | None = None

    @classmethod
    def _faults(
        cls, records: Sequence[Record], usage: Usage
    ) -> tuple[Mapping[ReplyFault, int], int]:
        reasons = [record.reason for record in records if record.outcome != "not_scored"]
        return {fault: reasons.count(fault) for fault in get_args(ReplyFault)}, len(reasons)


def summarise(
    info: RunInfo, records: Mapping[str, QaRecord], warnings: Sequence[str] = ()
) -> QaSummary:
    """Return a run's scores, overall and by language and question type."""
    evaluations = info.evaluations
    scored = scored_records(evaluations, records)
    present = {item.groups["question_type"] for item in info.items}
    standard_types = [name for name in (*SFQA_TYPES, *FDQA_TYPES) if name in present]
    by_type = {
        name: _type_scores(_in_group(evaluations, "question_type", name), records)
        for name in (*standard_types, *sorted(present.difference(standard_types)))
    }
    unanswered = Counter(str(record.reason) for record in scored if record.answer is None)
    read_by = Counter(record.read_by for record in scored if record.read_by)
    return QaSummary.of(
        info,
        records,
        [*_warnings(unanswered, len(scored)), *warnings],
        data=info.data.kind if info.data else "unknown",
        judge=info.settings.get("judge"),
        judge_share=read_by["judge"] / len(scored) if scored else None,
        **dict(_type_scores(evaluations, records)),
        by_type=by_type,
        unanswered=unanswered,
        read_by=read_by,
        departures=departures_from_paper(info),
        written=_written_counts(info, scored) if info.settings.get("written") else None,
    )


def _written_counts(info: RunInfo, scored: Sequence[QaRecord]) -> WrittenCounts:
    reasons = Counter(record.reason for record in scored)
    return WrittenCounts(
        wrong_stereochemistry=reasons["wrong_stereochemistry"],
        wrong_constitution=reasons["wrong_answer"],
        invalid_structure=reasons["invalid_structure"],
        left_out=info.data.left_out if info.data else {},
    )


def save_readers(folder: RunFolder[QaRecord]) -> None:
    """Write which share of the replies the rules and the judge read. It is only for the user."""
    summary = summarise(folder.info, folder.records)
    text = summary.model_dump_json(include={"judge", "judge_share", "scored", "read_by"}, indent=2)
    replace_text(folder.path / READERS_FILE, text + "\n")


def _in_group(evaluations: Sequence[Evaluation], group: str, name: str) -> list[Evaluation]:
    return [evaluation for evaluation in evaluations if evaluation.item.groups[group] == name]


def _type_scores(evaluations: Sequence[Evaluation], records: Mapping[str, QaRecord]) -> TypeScores:
    parts = {language: _in_group(evaluations, "language", language) for language in LANGUAGES}
    by_language = {
        str(language): score(subset, records) for language, subset in parts.items() if subset
    }
    return TypeScores(by_language=by_language, mean=score(evaluations, records))


def _warnings(unanswered: Counter[str], scored: int) -> list[str]:
    warnings = []
    if unanswered["no_answer"] > FAULT_WARNING_SHARE * scored:
        warnings.append(f"{unanswered['no_answer']} of {scored} replies gave no answer.")
    if unanswered["unreadable"]:  # only exam version 1 has these
        warnings.append(
            f"{unanswered['unreadable']} replies count as wrong because nobody could read them. "
            "`rxneval qa score DIR --judge MODEL` has a judge read them, without asking again."
        )
    return warnings
