"""Turning a reviewed draft into a set in the official layout, with its dataset card."""

import glob
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import yaml
from pydantic import BaseModel, JsonValue

from rxneval.authoring.audit.bias import balances, bias_findings
from rxneval.authoring.audit.blind import blind_error, read_trials
from rxneval.authoring.audit.checks import open_errors
from rxneval.authoring.audit.subjects import BLIND_FILE, Subject, from_draft
from rxneval.authoring.content import TYPES, Content
from rxneval.authoring.draft import Article, required_folders
from rxneval.authoring.history import QuestionHistory
from rxneval.authoring.wording import as_question
from rxneval.errors import InputError, NotScoredError
from rxneval.qa.sets import layout
from rxneval.qa.sets.layout import QUESTION_FILES
from rxneval.qa.sets.pictures import read_picture
from rxneval.qa.sets.questions import (
    LANGUAGE_NAMES,
    LANGUAGES,
    Language,
    Question,
    Source,
)
from rxneval.support.progress import notify
from rxneval.support.wording import markdown_text

_LISTED_FAULTS = 10
_ANSWERED_BLIND = "answered blind"
_CARD_FILE = "README.md"
_CARD = """\
---
{header}---

# Questions on chemical reactions, built from articles

Made with `rxneval qa build`, `review` and `export`, after the construction of RxnBench
(arXiv 2512.23565) and in its layout. It is not RxnBench, and its scores are not comparable.

```sh
{commands}
```

## Questions

Counts are for one language. Row *n* is the same question in each.

{types}

{keys}

## Who wrote and checked them

{authors}

Each row's `extra` gives `written_by`, `model`, `reviewed`, `edited` and `reviewers`. The key of a
question that no person reviewed may be wrong. A model may find its own questions easier.

## Sources and licence

Licence of the questions: {licence}. The figures and PDFs remain under their articles' own terms.
Check those before you share this folder.

{sources}
"""


class ExportSummary(BaseModel, frozen=True):
    """How many questions an export wrote and left out."""

    sfqa: int
    fdqa: int
    unreviewed: int  # of those written
    left_out: dict[str, int]  # by reason


@dataclass(frozen=True)
class _Entry:
    article: Article
    name: str
    history: QuestionHistory

    @property
    def content(self) -> Content:
        return self.history.latest.content

    @property
    def is_reviewed(self) -> bool:
        return self.history.latest.status == "accepted"

    @property
    def source(self) -> Source:
        """The article's source. PDFs are named by DOI, so a missing DOI gets a substitute."""
        source = self.article.info.source
        substitute = f"no-doi/{self.article.info.sha256[:16]}"
        return source.model_copy(update={"doi": source.doi.strip() or substitute})

    @cached_property
    def subject(self) -> Subject:
        return from_draft(self.article, self.name, self.history)

    def fault(self, languages: Sequence[Language]) -> str | None:
        subject = self.subject
        if missing := [language for language in languages if language not in subject.versions]:
            return f"It has no {LANGUAGE_NAMES[missing[0]]} version. --lang leaves a language out."
        try:
            if self.content.figure:
                read_picture(self.article.picture(self.content.figure))
        except NotScoredError as error:
            return str(error)
        wanted = replace(
            subject, versions={language: subject.versions[language] for language in languages}
        )
        return next(iter(open_errors(wanted, languages)), None)


def export(
    draft: Path,
    out: Path,
    languages: Sequence[Language] = LANGUAGES,
    *,
    with_unreviewed: bool = False,
    licence: str = "",
) -> ExportSummary:
    """Write a draft's accepted questions as a question set.

    Args:
        draft: The draft's folder.
        out: The folder to write.
        languages: The languages to write.
        with_unreviewed: Whether to include unreviewed questions that have no errors.
        licence: The licence of the questions, for the dataset card.

    Raises:
        InputError: If an accepted question has an error, there is nothing to export, or `out` has
            files that rxneval may not replace. Nothing is written then.
    """
    articles = [Article.load(folder) for folder in required_folders(draft)]
    entries = [
        _Entry(article, name, history)
        for article in articles
        for name, history in article.questions().items()
    ]
    chosen, left_out = _choose(_without_copies(entries), languages, with_unreviewed)
    by_task = {task: [entry for entry in chosen if entry.content.task == task] for task in TYPES}
    pdfs = _pdfs(by_task["fdqa"])
    other_files = [
        _CARD_FILE,
        *(f"{layout.PDF_FOLDER}/{glob.escape(layout.pdf_name(doi))}" for doi in pdfs),
    ]
    with (
        layout.claim_set(out, "authored", list(TYPES), other_files) as output,
        output.replacing() as new,
    ):
        all_questions: list[Question] = []
        for task, task_entries in by_task.items():
            if questions := list(_questions(task_entries, languages)):
                layout.write_set(
                    new, questions, _info(task_entries, licence), pdfs if task == "fdqa" else None
                )
                all_questions += questions
        (new / _CARD_FILE).write_bytes(dataset_card(all_questions, licence).encode())
    subjects = [entry.subject for entry in chosen]
    for finding in (
        finding for balance in balances(subjects) for finding in bias_findings(balance)
    ):
        notify(f"Warning: {finding.message}")
    unreviewed = sum(not entry.is_reviewed for entry in chosen)
    sizes = {task: len(task_entries) for task, task_entries in by_task.items()}
    return ExportSummary(
        sfqa=sizes["sfqa"], fdqa=sizes["fdqa"], unreviewed=unreviewed, left_out=left_out
    )


def _without_copies(entries: Sequence[_Entry]) -> list[_Entry]:
    """Where an article's folder was copied, keep the copy of each question reviewed further."""
    kept: dict[object, _Entry] = {}
    for entry in entries:
        key = entry.article.info.sha256, entry.name, entry.history.revisions[0]
        pair = kept.get(key, entry), entry
        older, newer = sorted(pair, key=lambda copy: len(copy.history.revisions))
        steps = older.history.revisions
        agree = steps[-1].status == newer.history.latest.status and older.content == newer.content
        if not agree and newer.history.revisions[: len(steps)] != steps:
            raise InputError(
                f"{older.article.folder} and {newer.article.folder} are copies of one article, "
                f"with different reviews of {entry.name}. Delete one of the two reviews."
            )
        kept[key] = pair[0] if len(steps) == len(newer.history.revisions) else newer
    return list(kept.values())


def _choose(
    entries: Sequence[_Entry], languages: Sequence[Language], with_unreviewed: bool
) -> tuple[list[_Entry], Counter[str]]:
    chosen, faults = [], []
    left_out: Counter[str] = Counter()
    trials_in = cache(lambda file: read_trials([file]))
    for entry in entries:
        if entry.history.latest.status == "rejected":
            left_out["rejected"] += 1
        elif not (entry.is_reviewed or with_unreviewed):
            left_out["unreviewed"] += 1
        elif blind_error(entry.subject, trials_in(entry.article.file(BLIND_FILE))):
            left_out[_ANSWERED_BLIND] += 1
        else:
            fault = entry.fault(languages)
            if not fault:
                chosen.append(entry)
            elif entry.is_reviewed:
                faults.append(f"\n  {entry.article.name}/{entry.name}: {fault}")
            else:
                left_out["unreviewed with errors"] += 1
    if faults:
        listed = "".join(faults[:_LISTED_FAULTS])
        raise InputError(f"Fix or reject these accepted questions ({len(faults)} in all):{listed}")
    if not chosen:
        hint = " Review some, or pass --include-unreviewed." if left_out["unreviewed"] else ""
        if count := left_out[_ANSWERED_BLIND]:
            hint += f" {count} were answered blind, which a reviewer can overrule."
        raise InputError(f"The draft has no question to export.{hint}")
    return chosen, left_out


def _info(entries: Sequence[_Entry], licence: str) -> layout.SetInfo:
    counts: dict[str, JsonValue] = {
        "articles": len({entry.article.info.sha256 for entry in entries}),
        "questions": len(entries),
        "reviewed": sum(entry.is_reviewed for entry in entries),
        "written_by_a_model": sum(entry.history.model is not None for entry in entries),
    }
    about = f"Built from articles. A person reviewed {counts['reviewed']} of {len(entries)}."
    return layout.SetInfo(kind="authored", licence=licence, description=about, provenance=counts)


def _pdfs(entries: Sequence[_Entry]) -> dict[str, Path]:
    owners: dict[str, _Entry] = {}
    for entry in entries:
        first = owners.setdefault(layout.pdf_name(entry.source.doi).lower(), entry).article
        if first.info.sha256 != entry.article.info.sha256:
            raise InputError(
                f"{first.folder} and {entry.article.folder} hold different PDFs with one DOI, "
                f"{entry.source.doi}. Correct it in one article.json."
            )
        if not entry.article.pdf.is_file():
            raise InputError(f"{entry.article.pdf} is missing.")
    return {entry.source.doi: entry.article.pdf for entry in owners.values()}


def _questions(entries: Sequence[_Entry], languages: Sequence[Language]) -> Iterator[Question]:
    """Yield each entry in each language. Options keep their order, as a text may refer to it."""
    for entry in entries:
        content, history, figures = entry.content, entry.history, entry.article.info.figures
        extra: dict[str, JsonValue] = {
            "id": f"{entry.article.name}/{entry.name}",
            "written_by": "model" if history.model else "person",
            "model": history.model,
            "reviewed": entry.is_reviewed,
            "edited": history.is_edited,
            "reviewers": list(history.reviewers),
            "overruled": [ruling.model_dump() for ruling in history.latest.overruled],
            "figure": next(
                (figure.label for figure in figures if figure.image == content.figure), None
            ),
            "pages": list(content.pages),
            "capability": content.capability,
        }
        for language in languages:
            question = replace(as_question(content, language), source=entry.source, extra=extra)
            if content.figure:
                question = replace(question, images=(entry.article.picture(content.figure),))
            yield question


def dataset_card(questions: Sequence[Question], licence: str) -> str:
    """Return the README of an exported set, with the header that Hugging Face reads."""
    languages = list(dict.fromkeys(question.language for question in questions))
    rows = [question for question in questions if question.language == languages[0]]
    tasks = list(dict.fromkeys(question.task for question in rows))
    configs = [
        {
            "config_name": task,
            "data_files": [
                {"split": language, "path": QUESTION_FILES[task].format(language)}
                for language in languages
            ],
        }
        for task in tasks
    ]
    header = {"language": languages, "tags": ["chemistry"], "configs": configs}
    only = f" --lang {languages[0]}" if len(languages) == 1 else ""
    authors = (
        (
            row.extra["model"] or "a person",
            _yes_or_no(row.extra["edited"]),
            _yes_or_no(row.extra["reviewed"]),
        )
        for row in rows
    )
    return _CARD.format(
        header=yaml.safe_dump(header | ({"license": licence} if licence else {})),
        commands="\n".join(
            f"rxneval run {task} --data .{only} --model MODEL --out DIR" for task in tasks
        ),
        types=_count_table(["task", "type"], ((row.task, row.question_type) for row in rows)),
        keys=_count_table(
            ["task", "right option"], ((row.task, letter) for row in rows for letter in row.key)
        ),
        authors=_count_table(["written by", "edited by a person", "reviewed by a person"], authors),
        licence=markdown_text(licence) or "not stated",
        sources=_count_table(
            ["DOI", "title"], ((row.source.doi, row.source.title) for row in rows)
        ),
    )


def _yes_or_no(value: object) -> str:
    return "yes" if value else "no"


def _count_table(headings: Sequence[str], rows: Iterable[tuple[object, ...]]) -> str:
    counted = sorted(
        Counter(tuple(markdown_text(str(cell)) for cell in row) for row in rows).items()
    )
    lines = [[*headings, "questions"], ["---"] * (len(headings) + 1)]
    lines += [[*row, str(count)] for row, count in counted]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
