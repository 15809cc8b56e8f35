"""Which questions a run takes: the set that `--data` names, its fixed order, and its identity."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from rxneval.errors import InputError
from rxneval.qa.sets.layout import PDF_FOLDER
from rxneval.qa.sets.loader import QuestionSet, load_set
from rxneval.qa.sets.official import download_official, label_if_official
from rxneval.qa.sets.questions import Language, QaTask, Question
from rxneval.runs.folder import INFO_FILE, read_info
from rxneval.runs.records import DataInfo, Item
from rxneval.support.identity import digest, interleaved
from rxneval.support.progress import notify
from rxneval.support.wording import counted

# `--data generated` is one fixed set for each task.
GENERATED_SEED = 0
GENERATED_SIZES = {"sfqa": 300, "fdqa": 100}


@dataclass(frozen=True)
class Selection:
    """The questions of a run. `data` and `data_hash` describe the whole set, not only these."""

    questions: tuple[Question, ...]
    whole: QuestionSet
    data: DataInfo
    data_hash: str
    pdfs: Path | None

    @property
    def items(self) -> tuple[Item, ...]:
        return tuple(
            Item(
                id=question.id,
                cluster=question.cluster,
                groups={"language": question.language, "question_type": question.question_type},
            )
            for question in self.questions
        )


@contextmanager
def select(
    task: QaTask,
    data: str,
    languages: Sequence[Language],
    limit: int | None,
    revision: str | None,
    written: bool = False,
) -> Iterator[Selection]:
    """Yield the first `limit` questions in each language. `revision` is of the official set.

    With `written`, they are the first of those that can be asked without their options.
    """
    if written:
        with select(task, data, languages, None, revision) as everything:
            yield _select_written(everything, languages, limit)
        return
    if data == "generated":
        with TemporaryDirectory(prefix="rxneval-") as folder:
            yield _select_generated(task, languages, limit, Path(folder))
        return
    if data == "official":
        whole = download_official(task, revision)
    elif Path(data).is_dir():
        whole = label_if_official(load_set(Path(data), task))
    else:
        raise InputError(f"--data must be official, generated or a folder. There is no {data!r}.")
    chosen: list[Question] = []
    for language in languages:
        if not (rows := whole.in_language(language)):
            other = whole.questions[0].language
            raise InputError(f"{data} has no {language} questions. Use --lang {other}.")
        chosen += stratified(rows)[:limit]
    size = max(question.row for question in whole.questions) + 1
    pdfs = None if data == "official" else whole.folder / PDF_FOLDER
    yield Selection(tuple(chosen), whole, _data_info(whole, size), _content_hash(whole), pdfs)


def _select_written(
    everything: Selection, languages: Sequence[Language], limit: int | None
) -> Selection:
    from rxneval.qa.sets.written import written_questions  # loads RDKit

    usable, left_out = written_questions(everything.whole.questions)
    if not usable:
        raise InputError(f"--written can ask none of the questions: {describe_left_out(left_out)}.")
    ordered = [usable[each.id] for each in everything.questions if each.id in usable]
    chosen = [[q for q in ordered if q.language == language][:limit] for language in languages]
    data = everything.data.model_copy(update={"left_out": left_out})
    return replace(everything, questions=tuple(chain(*chosen)), data=data)


def describe_left_out(left_out: Mapping[str, int]) -> str:
    return "; ".join(f"{count:,} because {reason}" for reason, count in left_out.items())


def stratified(questions: Sequence[Question]) -> list[Question]:
    """Return a fixed shuffle in which every prefix has about the whole set's mix of types."""

    def shuffle_key(question: Question) -> str:
        return digest("order", str(question.row))

    by_type: dict[str, list[Question]] = defaultdict(list)
    for question in sorted(questions, key=shuffle_key):
        by_type[question.question_type].append(question)
    return interleaved(by_type.values(), shuffle_key)


def _select_generated(
    task: QaTask, languages: Sequence[Language], limit: int | None, folder: Path
) -> Selection:
    """Generate only as many questions as are needed. They are the first rows of the full set."""
    from rxneval.qa.generated import GENERATOR_VERSION, generate_set

    size = GENERATED_SIZES[task]
    count = min(limit or size, size)
    notify(f"Generating {counted(count, 'question')} in each language.")
    generate_set(task, GENERATED_SEED, count, folder)
    whole = load_set(folder, task)
    chosen = tuple(question for language in languages for question in whole.in_language(language))
    recipe = {"generator_version": GENERATOR_VERSION, "seed": GENERATED_SEED}
    data = _data_info(whole, size).model_copy(update={"provenance": recipe})
    return Selection(chosen, whole, data, digest(task, str(recipe)), folder / PDF_FOLDER)


def _data_info(whole: QuestionSet, size: int) -> DataInfo:
    info = whole.info
    return DataInfo(kind=info.kind, size=size, licence=info.licence, provenance=info.provenance)


def recorded_revision(task: QaTask, out: Path) -> str | None:
    """Return the revision of the official set that the run in `out` used, if there is one."""
    if not (out / INFO_FILE).is_file():
        return None
    info = read_info(out)
    revision = info.data.provenance.get("revision") if info.data and info.task == task else None
    return revision if isinstance(revision, str) else None


def _content_hash(whole: QuestionSet) -> str:
    """Return a hash of the set. It omits FD-QA's files, as a missing one may be added later."""
    figure_hash = cache(lambda content: hashlib.sha256(content).hexdigest())
    return digest(
        *(
            digest(q.id, q.text, *q.choices, q.key, q.question_type, q.cluster)
            + "".join(figure_hash(image) for image in q.images if isinstance(image, bytes))
            for q in whole.questions
        )
    )
