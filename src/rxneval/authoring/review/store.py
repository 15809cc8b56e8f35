"""Reading and changing a draft for the review page. Nothing is cached: files are read anew."""

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from filelock import FileLock
from pydantic import BaseModel, StringConstraints

from rxneval.authoring.audit.blind import blind_error, blind_findings, read_trials
from rxneval.authoring.audit.checks import check_question, find_duplicates, open_errors
from rxneval.authoring.audit.subjects import BLIND_FILE, from_draft
from rxneval.authoring.content import ENGLISH_WORD, TYPES, Content
from rxneval.authoring.draft import Article, article_folders, required_folders
from rxneval.authoring.history import QuestionHistory, ReviewStatus
from rxneval.errors import InputError
from rxneval.qa.sets.questions import CAPABILITIES, LANGUAGES
from rxneval.support.identity import digest

Reviewer = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
_LOCK_SECONDS = 10
_NEW_NAME = re.compile(r"new-[0-9a-f]{10}")  # random, so that two copies of a folder can be merged


class NotFoundError(InputError):
    pass


class StaleError(InputError):
    """The question was changed after the page had read it."""


class DisplayedQuestion(BaseModel, extra="forbid"):
    status: ReviewStatus
    content: Content


class Change(BaseModel, extra="forbid"):
    """A request to change a question. Sending it twice, after a lost response, applies it once."""

    action: Literal["write", "edit", "accept", "reject", "overrule", "undo", "redo"]
    reviewer: Reviewer
    seen: DisplayedQuestion | None = None  # the question as the page showed it
    content: Content | None = None
    goes_on: bool = False  # whether this edit continues the last one, as one undo step
    finding: str = ""  # the message of the one to overrule
    step: int = 0  # to undo or redo


class ReviewStore:
    """A draft's folder, as the review page reads and changes it."""

    def __init__(self, draft: Path) -> None:
        required_folders(draft)
        self._draft = draft

    def article(self, name: str) -> Article:
        """Return the article of this name. The name is looked up, and never used in a path."""
        for folder in article_folders(self._draft):
            if folder.name == name:
                return Article.load(folder)
        raise NotFoundError("The draft has no such article.")

    def overview(self, known: Mapping[str, str]) -> dict[str, Any]:
        """Return the articles whose version is not the `known` one, and list the damaged ones."""
        articles, problems = [], []
        for folder in article_folders(self._draft):
            try:
                if known.get(folder.name) != _folder_version(folder):
                    articles.append(_article_json(Article.load(folder)))
            except InputError as error:
                problems.append(str(error))
        choices = {
            "types": TYPES,
            "capabilities": CAPABILITIES,
            "english_word": ENGLISH_WORD.pattern,
        }
        identity = digest(ascii(self._draft.resolve()))
        return {"id": identity, "articles": articles, "problems": problems, **choices}

    def change(self, name: str, question: str, change: Change) -> dict[str, Any]:
        """Apply a change, save it, and return the article's new state."""
        article = self.article(name)
        # Two servers may be open on one folder.
        with FileLock(article.file(".review.lock"), timeout=_LOCK_SECONDS):
            if history := article.questions().get(question):
                new = _apply_change(article, question, history, change)
            else:
                new = _new_question(article, question, change)
            if new is not history:
                article.save_review(question, new)
        return {"article": _article_json(article), "step": new.last_step}


def _folder_version(folder: Path) -> str:
    files = [*folder.glob("[!.]*.json*"), *folder.glob("*/[!.]*.json")]
    stats = [(file.name, file.lstat()) for file in sorted(files)]
    return digest(
        *(f"{name!a} {stat.st_mtime_ns} {stat.st_size} {stat.st_ino}" for name, stat in stats)
    )


def _article_json(article: Article) -> dict[str, Any]:
    version, histories = _folder_version(article.folder), article.questions()
    findings = _findings(article, histories)
    questions = [
        {
            "name": name,
            "model": history.model,
            "last_step": history.last_step,
            "latest": history.latest.model_dump(mode="json"),
            "findings": findings[name],
        }
        for name, history in histories.items()
    ]
    facts = {"name": article.name, "version": version, "questions": questions}
    return article.info.model_dump() | facts


def _new_question(article: Article, question: str, change: Change) -> QuestionHistory:
    if change.action != "write" or change.content is None or not _NEW_NAME.fullmatch(question):
        raise NotFoundError("The article has no such question.")
    if change.content.figure not in (None, *(figure.image for figure in article.info.figures)):
        raise NotFoundError("The article has no such figure.")
    return QuestionHistory.written(change.reviewer, change.content)


def _apply_change(
    article: Article, name: str, history: QuestionHistory, change: Change
) -> QuestionHistory:
    action, reviewer, last = change.action, change.reviewer, history.latest
    if action == "undo":
        return history.undone(reviewer, change.step)
    if action == "redo":
        return history.redone(reviewer, change.step)
    if action == "write" or (action == "edit" and change.content == last.content):
        return history
    if change.seen and (change.seen.content, f"{action}ed") == (last.content, last.status):
        return history
    if change.seen != DisplayedQuestion(status=last.status, content=last.content):
        who = last.reviewer or "A new build"
        raise StaleError(f"{who} changed this question after you had opened it.")
    if action == "edit":
        new = change.content
        if new is None or (new.task, new.figure) != (last.content.task, last.content.figure):
            raise InputError("An edit needs the question's content, about the same figure.")
        return history.edited(reviewer, new, goes_on=change.goes_on)
    if action == "overrule":
        findings = _findings(article, article.questions())[name]
        finding = next(
            (candidate for candidate in findings if candidate["message"] == change.finding), None
        )
        if finding is None or not finding["may_overrule"]:
            raise InputError("The question has no such finding that can be overruled.")
        if finding["overruled_by"]:
            return history
        return history.overruling(reviewer, finding["check"], change.finding)
    if action == "accept":
        subject = from_draft(article, name, history)
        errors = open_errors(subject, LANGUAGES)
        trials = read_trials([article.file(BLIND_FILE)])
        error = errors[0] if errors else blind_error(subject, trials)
        if error:
            raise InputError(f"Not accepted. {error}")
    return history.decided(reviewer, action)


def _findings(
    article: Article, histories: dict[str, QuestionHistory]
) -> dict[str, list[dict[str, Any]]]:
    subjects = {name: from_draft(article, name, history) for name, history in histories.items()}
    not_rejected = [
        subjects[name] for name, history in histories.items() if history.latest.status != "rejected"
    ]
    findings = [
        finding for subject in subjects.values() for finding in check_question(subject, LANGUAGES)
    ]
    findings += find_duplicates(not_rejected)
    findings += blind_findings(not_rejected, read_trials([article.file(BLIND_FILE)]))
    by_name: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for finding in findings:
        name = str(finding.question).rpartition("/")[2]
        subject = subjects[name]
        ruling = {
            "may_overrule": subject.may_overrule(finding),
            "overruled_by": subject.overruled_by(finding),
        }
        by_name[name].append(finding.model_dump() | ruling)
    return by_name
