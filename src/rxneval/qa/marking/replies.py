"""Loading stored replies, from a run folder or from the official scripts' files."""

import json
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from pydantic import RootModel

from rxneval.errors import InputError, NotScoredError
from rxneval.qa.exam import EXAM_VERSION, QaExam
from rxneval.qa.marking.extraction.rules import MAX_REPLY_FILE_BYTES
from rxneval.qa.marking.marker import blank_record, not_scored
from rxneval.qa.materials import stored_images
from rxneval.qa.records import FIGURE_FOLDER, RECORDS_A_FAILED_CALL, QaRecord
from rxneval.qa.sets.questions import Language, QaTask
from rxneval.qa.sets.selection import select
from rxneval.runs.folder import read_info, read_records
from rxneval.runs.records import RunInfo
from rxneval.support.files import read_text
from rxneval.support.identity import digest
from rxneval.support.parsing import parse

_FILE_NAME = re.compile(r"(?P<model>.+)_(?P<language>en|zh)(?P<is_fdqa>_doc)?\.json")
# What the official scripts store in place of a reply.
_FAILURES = {"sfqa": (None, "ERROR_API", "ERROR_IMG", "ERROR"), "fdqa": (None, "")}


@dataclass(frozen=True)
class StoredReplies:
    """A run's replies. `with_images` copies a record's images into another run folder."""

    info: RunInfo
    records: dict[str, QaRecord]
    with_images: Callable[[QaRecord, Path], QaRecord]


@contextmanager
def stored_replies(paths: Sequence[Path], data: str) -> Iterator[StoredReplies]:
    """Open one run folder, or the official scripts' reply files for the question set `data`."""
    if any(path.is_dir() for path in paths):
        if len(paths) > 1:
            raise InputError("Give one run folder, or reply files, but not both or several.")
        yield _from_run(paths[0])
    else:
        with _from_files(paths, data) as replies:
            yield replies


def _from_run(path: Path) -> StoredReplies:
    info = read_info(path)
    if info.task not in ("sfqa", "fdqa"):
        raise InputError(f"{path} is a run of {info.task}, which has no replies to rescore.")
    records = read_records(path, QaRecord)
    for record in records.values():
        record.usage.pop("judge", None)
        record.judge = record.judge_reply = None
    origin = digest(info.model, *(str(each.started_at) for each in info.invocations[:1]))
    changes = {
        "hashes": {"replies": origin} | info.hashes,
        "spending": {k: v for k, v in info.spending.items() if not k.startswith("judge")},
    }

    def with_images(record: QaRecord, out: Path) -> QaRecord:
        for name in (Path(image).name for image in record.images):
            original, copy = path / FIGURE_FOLDER / name, out / FIGURE_FOLDER / name
            if original.is_file() and not copy.exists():
                copy.parent.mkdir(exist_ok=True)
                shutil.copyfile(original, copy)
        return record

    return StoredReplies(info.model_copy(update=changes), records, with_images)


class _Replies(RootModel[list[str | None]]):
    pass


@contextmanager
def _from_files(paths: Sequence[Path], data: str) -> Iterator[StoredReplies]:
    replies = [_read_replies(path) for path in paths]
    model, task, languages = _parse_file_names(paths)
    files = dict(zip(languages, zip(paths, replies, strict=True), strict=True))
    with select(task, data, languages, None, None) as selection:
        info = RunInfo(
            task=task,
            exam_version=EXAM_VERSION,
            model=model,
            data=selection.data,
            settings=QaExam().model_dump(),
            hashes={"data": selection.data_hash, "replies": digest(json.dumps(replies))},
            items=selection.items,
        )
        questions = {question.id: question for question in selection.questions}
        sizes = {language: len(selection.whole.in_language(language)) for language in languages}
        flaws = [question.flaw for question in questions.values() if question.flaw]
        records = {}
        for evaluation in info.evaluations:
            question = questions[evaluation.item.id]
            (path, texts), size = files[question.language], sizes[question.language]
            counts = f"{path.name} has {len(texts):,} replies for {size:,} questions."
            if len(texts) > size:
                raise InputError(f"{counts} Does --data name the right set?")
            if len(texts) < size and flaws:  # a row that is broken in two shifts those after it
                raise InputError(f"{counts} Fix the question set first: {flaws[0]}")
            record = blank_record(evaluation, question)
            if question.flaw:
                record = not_scored(record, NotScoredError("bad_input", question.flaw))
            elif question.row >= len(texts):
                record = not_scored(record, NotScoredError("missing_input", counts))
            elif texts[question.row] in _FAILURES[task]:
                failure = NotScoredError("api_error", f"{path.name} {RECORDS_A_FAILED_CALL}")
                record = not_scored(record, failure)
            else:
                record.reply = texts[question.row]
            records[record.id] = record

        def with_images(record: QaRecord, out: Path) -> QaRecord:
            with suppress(NotScoredError):  # the images are needed only for the report
                record.images = stored_images(questions[record.item], out)
            return record

        yield StoredReplies(info, records, with_images)


def _read_replies(path: Path) -> list[str | None]:
    return parse(_Replies, read_text(path, MAX_REPLY_FILE_BYTES), path).root


def _parse_file_names(paths: Sequence[Path]) -> tuple[str, QaTask, list[Language]]:
    """Return the model, the task and the languages that the files' names give."""
    names = []
    for path in paths:
        if not (name := _FILE_NAME.fullmatch(path.name)):
            raise InputError(
                f"{path}: the name must say the language and the task, as the official scripts' "
                "do: MODEL_en.json or MODEL_zh.json for SF-QA, and MODEL_en_doc.json for FD-QA."
            )
        names.append(name)
    languages = [cast(Language, name["language"]) for name in names]
    models_and_tasks = {name.group("model", "is_fdqa") for name in names}
    if len(models_and_tasks) > 1 or len(set(languages)) < len(languages):
        raise InputError("The files must be of one model and one task, one for each language.")
    return names[0]["model"], "fdqa" if names[0]["is_fdqa"] else "sfqa", languages
