"""What the review page reads and changes. Every answer comes from the files as they are now."""

import secrets
from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any, Literal

from filelock import FileLock
from pydantic import BaseModel, StringConstraints

from rxneval.errors import InputError
from rxneval.qa.audit.blind import blind_findings, read_trials
from rxneval.qa.audit.checks import check_question, find_duplicates
from rxneval.qa.audit.subjects import BLIND_FILE, Finding, from_draft
from rxneval.qa.authoring.content import CAPABILITIES, TYPES, Content
from rxneval.qa.authoring.draft import Article, article_folders, required_folders
from rxneval.qa.authoring.history import History
from rxneval.qa.sets.questions import LANGUAGES

Reviewer = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
_LOCK_SECONDS = 10


class NotFoundError(InputError):
    pass


class StaleError(InputError):
    """The question was changed after the page had read it."""


class NewQuestion(BaseModel, extra="forbid"):
    reviewer: Reviewer
    figure: str | None  # None for a question on the whole article


class Change(BaseModel, extra="forbid"):
    action: Literal["edit", "accept", "reject", "undo"]
    reviewer: Reviewer
    stamp: str  # of the question as the page knows it
    content: Content | None = None
    goes_on: bool = False


class Desk:
    def __init__(self, draft: Path) -> None:
        required_folders(draft)
        self._draft = draft

    def article(self, name: str) -> Article:
        """A name from a request is looked up. It never becomes part of a path."""
        for folder in article_folders(self._draft):
            if folder.name == name:
                return Article.at(folder)
        raise NotFoundError("The draft has no such article.")

    def overview(self) -> dict[str, Any]:
        """A damaged article is reported, and the others can still be reviewed."""
        articles, problems = [], []
        for folder in article_folders(self._draft):
            try:
                articles.append(self.view(Article.at(folder)))
            except InputError as error:
                problems.append(str(error))
        choices = {"types": TYPES, "capabilities": CAPABILITIES}
        return {"articles": articles, "problems": problems, **choices}

    def view(self, article: Article) -> dict[str, Any]:
        histories = article.questions()
        findings = _findings(article, histories)
        questions = [
            {
                "name": name,
                "stamp": history.stamp,
                "model": history.model,
                "is_edited": history.is_edited,
                "latest": history.latest.model_dump(mode="json"),
                "findings": [finding.model_dump() for finding in findings[name]],
            }
            for name, history in histories.items()
        ]
        return {"name": article.name, **article.info.model_dump(), "questions": questions}

    def write(self, name: str, new: NewQuestion) -> dict[str, Any]:
        article = self.article(name)
        figure = next((f for f in article.info.figures if f.image == new.figure), None)
        if figure:
            kind, pages = TYPES["sfqa"][0], figure.pages
            content = Content(task="sfqa", figure=figure.image, question_type=kind, pages=pages)
        elif new.figure is None:
            content = Content(task="fdqa", question_type=TYPES["fdqa"][0])
        else:
            raise NotFoundError("The article has no such figure.")
        question = f"new-{secrets.token_hex(5)}"  # two people's copies of a folder can be merged
        article.save_review(question, History.written(new.reviewer, content))
        return {**self.view(article), "written": question}

    def change(self, name: str, question: str, change: Change) -> dict[str, Any]:
        """The change is on disk before this returns."""
        article = self.article(name)
        # Two servers may be open on one folder.
        with FileLock(article.file(".review.lock"), timeout=_LOCK_SECONDS):
            if (history := article.questions().get(question)) is None:
                raise NotFoundError("The article has no such question.")
            last = history.latest
            # A page sends an edit again when the answer to it was lost.
            if change.action != "edit" or change.content != last.content:
                if change.stamp != history.stamp:
                    who = last.reviewer or "A new build"
                    raise StaleError(f"{who} changed this question after this tab had read it.")
                article.save_review(question, _changed(article, history, change))
        return self.view(article)


def _changed(article: Article, history: History, change: Change) -> History:
    content = history.latest.content
    if change.action == "undo":
        return history.undone(change.reviewer)
    if change.action == "edit":
        new = change.content
        if new is None or (new.task, new.figure) != (content.task, content.figure):
            raise InputError("An edit needs the question's content, about the same figure.")
        return history.edited(change.reviewer, new, goes_on=change.goes_on)
    if change.action == "accept":
        findings = check_question(from_draft(article, "", content), LANGUAGES)
        if errors := [each.message for each in findings if each.severity == "error"]:
            raise InputError(f"Not accepted. {errors[0]}")
    return history.decided(change.reviewer, change.action)


def _findings(article: Article, histories: dict[str, History]) -> dict[str, list[Finding]]:
    subjects = {name: from_draft(article, name, h.latest.content) for name, h in histories.items()}
    kept = [subjects[name] for name, h in histories.items() if h.latest.status != "rejected"]
    found = [f for subject in subjects.values() for f in check_question(subject, LANGUAGES)]
    found += find_duplicates(kept)
    found += blind_findings(kept, read_trials([article.file(BLIND_FILE)]))
    by_name: dict[str, list[Finding]] = defaultdict(list)
    for finding in found:
        by_name[str(finding.question).rpartition("/")[2]].append(finding)
    return by_name
