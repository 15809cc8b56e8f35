"""Reading a question set in RxnBench's layout. `docs/formats.md` describes it."""

import hashlib
import json
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.resources.abc import Traversable
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    Json,
    JsonValue,
    StringConstraints,
    model_validator,
)

from rxneval.errors import InputError
from rxneval.qa.sets import layout
from rxneval.qa.sets.questions import (
    LANGUAGES,
    OPTION_LETTERS,
    Language,
    QaTask,
    Question,
    Source,
    canonical_type,
    key_fault,
    read_key,
)
from rxneval.support.files import read_text
from rxneval.support.output import finish_interrupted
from rxneval.support.parsing import parse, parse_versioned

MAX_JSONL_BYTES = 100_000_000
MAX_ROWS = 100_000

_Text = Annotated[str, StringConstraints(pattern=r"\S", max_length=100_000)]


@dataclass(frozen=True)
class QuestionSet:
    """`questions` holds every language that the folder has, each in row order."""

    task: QaTask
    folder: Path
    info: layout.SetInfo
    questions: tuple[Question, ...]

    def in_language(self, language: Language) -> list[Question]:
        return [question for question in self.questions if question.language == language]


def tasks_in(folder: Path) -> list[QaTask]:
    """Return the tasks that a folder has questions for."""
    tasks: tuple[QaTask, ...] = ("sfqa", "fdqa")
    finish_interrupted(folder)
    return [t for t in tasks if any(layout.question_files(folder, t, each) for each in LANGUAGES)]


def load_set(folder: Path, task: QaTask) -> QuestionSet:
    """Read a folder's questions. Its PDFs and FD-QA images need not be there."""
    if task not in tasks_in(folder):
        expected = "data/en-*.parquet" if task == "sfqa" else "rxnbench_doc.en.jsonl"
        raise InputError(f"{folder} holds no {task} questions: it has no {expected}.")
    info = layout.SetInfo(kind="unknown")
    if (file := layout.info_file(folder, task)).exists():
        text = read_text(file, MAX_JSONL_BYTES)
        info = parse_versioned(layout.SetInfo, text, file, layout.SET_FORMAT_VERSION)
    reader = _SfqaReader() if task == "sfqa" else _FdqaReader(folder)
    questions: list[Question] = []
    for language in LANGUAGES:
        files = layout.question_files(folder, task, language)
        rows = [question for file in files for question in reader.read(file, language)]
        if files and not 0 < len(rows) <= MAX_ROWS:
            raise InputError(f"{files[0]}: has {len(rows)} questions, not 1 to {MAX_ROWS:,}.")
        if rows and all(question.flaw for question in rows):
            raise InputError(f"{folder}: no {language} question can be read. {rows[0].flaw}")
        questions += _numbered(rows, questions)
    return QuestionSet(task, folder, info, tuple(questions))


def _numbered(rows: list[Question], originals: list[Question]) -> list[Question]:
    """Number the rows. A figure redrawn for a translation stays in its original's cluster."""
    original_clusters = {question.cluster for question in originals}
    original_cluster_of = {}
    if len(rows) == len(originals):
        for row, original in zip(rows, originals, strict=True):
            if row.cluster not in original_clusters and not (row.flaw or original.flaw):
                original_cluster_of[row.cluster] = original.cluster
    return [
        replace(
            question,
            row=number,
            cluster=original_cluster_of.get(question.cluster, question.cluster),
        )
        for number, question in enumerate(rows)
    ]


def _unreadable_question(
    task: QaTask, language: Language, values: object, error: InputError
) -> Question:
    """Return a placeholder for an unreadable row, with the row's question type if it has one."""
    fields = values if isinstance(values, dict) else {}
    kind = fields.get("question_type")
    return Question(
        task=task,
        language=language,
        text="",
        key="",
        question_type=canonical_type(task, "unknown" if kind is None else str(kind)[:200]),
        flaw=str(error),
        cluster=str(fields.get("pdf_doi") or "unreadable")[:200].strip().lower(),
    )


class _Row(BaseModel, coerce_numbers_to_str=True):
    question: _Text
    question_type: str = "unknown"
    reasoning: str = ""
    extra: Json[dict[str, JsonValue]] = {}

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, row: Any) -> Any:
        return {k: v for k, v in row.items() if v is not None} if isinstance(row, dict) else row

    def shared_fields(self, task: QaTask, language: Language) -> dict[str, Any]:
        kind = canonical_type(task, self.question_type)
        notes = {"reasoning": self.reasoning, "extra": self.extra, "question_type": kind}
        return {"task": task, "language": language, "text": self.question, **notes}


class _StoredImage(BaseModel):
    content: bytes = Field(alias="bytes", min_length=1)


def _index_of_letter(answer: object) -> object:
    if isinstance(answer, bool):
        raise ValueError("true or false is not a valid answer")
    key = read_key(answer) if isinstance(answer, str) else None
    return OPTION_LETTERS.index(key) if key and not key_fault("sfqa", key) else answer


class _SfqaRow(_Row):
    image: _StoredImage
    choices: tuple[str, str, str, str]
    answer: Annotated[int, BeforeValidator(_index_of_letter), Field(ge=0, lt=len(OPTION_LETTERS))]
    meta_info: dict[str, str | None] = {}


class _SfqaReader:
    def __init__(self) -> None:
        self._figures: dict[str, bytes] = {}  # ten rows share each figure, which is kept once

    def read(self, file: Path, language: Language) -> Iterator[Question]:
        answers = set()
        for number, values in enumerate(_parquet_rows(file)):
            answers.add(str(values.get("answer")).removesuffix(".0"))
            try:
                yield self._question(
                    parse(_SfqaRow, values, f"{file.name}, row {number}"), language
                )
            except InputError as error:
                yield _unreadable_question("sfqa", language, values, error)
        if "4" in answers and "0" not in answers:  # then the other rows are wrong too
            raise InputError(f"{file}: its answers seem to count from 1. Use 0 for A to 3 for D.")

    def _question(self, row: _SfqaRow, language: Language) -> Question:
        cluster = hashlib.sha256(row.image.content).hexdigest()[:20]
        return Question(
            **row.shared_fields("sfqa", language),
            key=OPTION_LETTERS[row.answer],
            choices=_without_letters(row.choices),
            images=(self._figures.setdefault(cluster, row.image.content),),
            source=Source(**{name: value or "" for name, value in row.meta_info.items()}),
            cluster=cluster,
        )


def _parquet_rows(file: Path) -> Iterator[dict[str, Any]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(file) as table:
            if table.metadata.num_rows > MAX_ROWS:
                raise InputError(f"{file}: has more than the limit of {MAX_ROWS:,} rows.")
            for batch in table.iter_batches(batch_size=50, use_threads=False):
                yield from batch.to_pylist()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{file}: not a readable Parquet file: {error}") from error


def _without_letters(choices: tuple[str, ...]) -> tuple[str, ...]:
    """The prompt adds the letters, so remove them if all four choices have their own."""
    pairs = zip(OPTION_LETTERS, choices, strict=True)
    if all(choice.startswith(f"{letter}. ") for letter, choice in pairs):
        return tuple(choice[3:] for choice in choices)
    return choices


class _FdqaRow(_Row):
    pdf_doi: _Text
    pdf_title: str = ""
    pdf_link: str = ""
    gt: str | list[str]
    images: list[str] = []


class _FdqaReader:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._archive = None
        if (file := folder / f"{layout.IMAGE_FOLDER}.zip").exists():
            try:
                self._archive = zipfile.Path(file)
            except (zipfile.BadZipFile, OSError) as error:
                raise InputError(f"{file}: not a readable zip file: {error}.") from error

    def read(self, file: Path, language: Language) -> Iterator[Question]:
        # Not `splitlines`, which would also cut at separators that JSON allows inside a string.
        for number, line in enumerate(read_text(file, MAX_JSONL_BYTES).split("\n"), 1):
            line = line.lstrip("\ufeff").strip()
            # Comments and code fences are skipped. As rows, they would shift all later rows.
            if not line or line.startswith(("#", "//", "```")):
                continue
            place = f"{file.name}, line {number}"
            try:
                yield self._question(parse(_FdqaRow, line, place), language, place)
            except InputError as error:
                values = None
                with suppress(ValueError, RecursionError):
                    values = json.loads(line)
                yield _unreadable_question("fdqa", language, values, error)

    def _question(self, row: _FdqaRow, language: Language, place: str) -> Question:
        key = read_key(row.gt if isinstance(row.gt, str) else ",".join(row.gt)) or ""
        if fault := key_fault("fdqa", key):
            raise InputError(f"{place}: gt is {str(row.gt)[:60]!r}, but it {fault}.")
        doi = row.pdf_doi.strip()
        return Question(
            **row.shared_fields("fdqa", language),
            key=key,
            images=tuple(self._image(entry, place) for entry in row.images),
            source=Source(title=row.pdf_title, doi=doi, url=row.pdf_link),
            cluster=doi.lower(),
        )

    def _image(self, entry: str, place: str) -> Traversable:
        path = PureWindowsPath(entry)  # which takes either kind of slash
        if path.anchor or ".." in path.parts or not path.parts:
            raise InputError(f"{place}: the image {entry!r} is not a path inside the set's folder.")
        inner = path.parts[1:] if path.parts[0] == layout.IMAGE_FOLDER else path.parts
        roots: list[Traversable] = [self._folder]
        if self._archive:
            roots.append(self._archive)
        layouts = path.parts, (layout.IMAGE_FOLDER, *inner), inner
        candidates: list[Traversable] = [
            root.joinpath(*parts) for root in roots for parts in layouts
        ]
        return next((candidate for candidate in candidates if candidate.is_file()), candidates[0])
