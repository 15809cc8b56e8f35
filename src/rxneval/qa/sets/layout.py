"""Where a question set keeps its files, and writing one. The layout is RxnBench's own."""

import hashlib
import io
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Literal

from PIL import Image
from pydantic import BaseModel, JsonValue

from rxneval.errors import InputError
from rxneval.qa.sets.questions import (
    LANGUAGES,
    OPTION_LETTERS,
    Language,
    Picture,
    QaTask,
    Question,
    key_fault,
)
from rxneval.support.files import replace_text
from rxneval.support.output import Output, claim_folder

SET_FORMAT_VERSION = 1
PDF_FOLDER, IMAGE_FOLDER = "pdf_files", "images"
QUESTION_FILES = {"sfqa": "data/{}-*.parquet", "fdqa": "rxnbench_doc.{}.jsonl"}
_ROWS_PER_GROUP = 50  # a reader holds one group of figures at a time

# "unknown" is a folder that does not say what it is.
SetKind = Literal["official", "generated", "authored", "unknown"]


class SetInfo(BaseModel, frozen=True):
    """What a set is, and where it came from. The official layout has no such file."""

    format_version: int = SET_FORMAT_VERSION
    kind: SetKind
    licence: str = ""
    description: str = ""
    provenance: dict[str, JsonValue] = {}  # such as a generator's version and seed


def info_file(folder: Path, task: QaTask) -> Path:
    """Return the path of the file that holds a set's `SetInfo`."""
    return folder / f"set.{task}.json"


def question_files(folder: Path, task: QaTask, language: Language) -> list[Path]:
    """Return the files that hold one language's questions, in row order."""
    return sorted(f for f in folder.glob(QUESTION_FILES[task].format(language)) if f.is_file())


def pdf_name(doi: str) -> str:
    """Return the file name of an article's PDF."""
    return re.sub(r"[/\\]", "_", doi) + ".pdf"


def content_of(picture: Picture) -> bytes:
    return picture if isinstance(picture, bytes) else picture.read_bytes()


def picture_name(content: bytes) -> str:
    """Return a file name that depends on the image alone, so that each is stored once."""
    with Image.open(io.BytesIO(content)) as image:
        return f"{hashlib.sha256(content).hexdigest()[:20]}.{str(image.format).lower()}"


def claim_set(
    out: Path, kind: SetKind, tasks: Sequence[QaTask], more: Sequence[str]
) -> AbstractContextManager[Output]:
    """Claim a folder for a set. Any file that would be read as its questions is in the way."""
    names = [info_file(out, task).name for task in tasks]
    names += [QUESTION_FILES[task].format(language) for task in tasks for language in LANGUAGES]
    return claim_folder(out, "-".join([kind, *tasks]), [*names, *more])


def write_set(
    out: Path,
    questions: Sequence[Question],
    info: SetInfo,
    articles: Mapping[str, bytes | Path] | None = None,
) -> None:
    """Write a question set.

    Args:
        out: A scratch folder. To write into a user's folder, use `claim_set`.
        questions: Questions of one task. Each language keeps the order given.
        info: What the set is, and where it came from.
        articles: The PDFs, by DOI.

    Raises:
        InputError: If there are no questions, they mix tasks, or one is invalid.
    """
    task = _checked_task(questions)
    out.mkdir(parents=True, exist_ok=True)
    for language in LANGUAGES:
        if rows := [question for question in questions if question.language == language]:
            write = _write_sfqa if task == "sfqa" else _write_fdqa
            write(out, language, rows)
    for doi, article in (articles or {}).items():
        (out / PDF_FOLDER).mkdir(exist_ok=True)
        (out / PDF_FOLDER / pdf_name(doi)).write_bytes(content_of(article))
    replace_text(info_file(out, task), info.model_dump_json(indent=2) + "\n")


def _checked_task(questions: Sequence[Question]) -> QaTask:
    if len({question.task for question in questions}) != 1:
        raise InputError("A set needs at least one question, and all must be of one task.")
    for question in questions:
        fault = question.fault
        if wrong_key := key_fault(question.task, question.key):
            fault = f"The key {question.key!r} {wrong_key}."
        if question.task == "sfqa" and len(question.choices) != len(OPTION_LETTERS):
            fault = f"It has {len(question.choices)} choices, not 4."
        if fault:
            raise InputError(f"Cannot write the question {question.text[:60]!r}. {fault}")
    return questions[0].task


def _write_sfqa(out: Path, language: Language, questions: Sequence[Question]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    text = pa.string()
    columns = {
        "image": pa.struct({"bytes": pa.binary(), "path": text}),
        "question": text,
        "choices": pa.list_(text),
        "answer": pa.int32(),
        "question_type": text,
        "meta_info": pa.struct(dict.fromkeys(("title", "journal", "doi", "url"), text)),
        "reasoning": text,
        "extra": text,
    }
    schema = pa.schema(columns)
    (out / "data").mkdir(exist_ok=True)
    with pq.ParquetWriter(out / "data" / f"{language}-00000-of-00001.parquet", schema) as writer:
        for start in range(0, len(questions), _ROWS_PER_GROUP):
            rows = [_sfqa_row(question) for question in questions[start : start + _ROWS_PER_GROUP]]
            writer.write_table(pa.Table.from_pylist(rows, schema))


def _sfqa_row(question: Question) -> dict[str, object]:
    figure = content_of(question.images[0])
    return {
        "image": {"bytes": figure, "path": picture_name(figure)},
        "question": question.text,
        "choices": question.choices,
        "answer": OPTION_LETTERS.index(question.key),
        "question_type": question.question_type,
        "meta_info": question.source.model_dump(),
        "reasoning": question.reasoning,
        "extra": json.dumps(dict(question.extra), ensure_ascii=False),
    }


def _write_fdqa(out: Path, language: Language, questions: Sequence[Question]) -> None:
    rows = (
        {
            "pdf_title": question.source.title,
            "pdf_doi": question.source.doi,
            "pdf_link": question.source.url,
            "question": question.text,
            "images": [store_picture(out, IMAGE_FOLDER, content_of(p)) for p in question.images],
            "gt": question.key,
            "reasoning": question.reasoning,
            "question_type": question.question_type,
            "extra": json.dumps(dict(question.extra), ensure_ascii=False),
        }
        for question in questions
    )
    lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    replace_text(out / QUESTION_FILES["fdqa"].format(language), "".join(lines))


def store_picture(base: Path, folder: str, content: bytes) -> str:
    """Save an image unless it is there, and return its path from `base`."""
    file = base / folder / picture_name(content)
    if not file.exists() or file.stat().st_size != len(content):
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(content)
    return f"{folder}/{file.name}"
