"""A draft on disk: one self-contained folder for each article.

`qa build` writes only `proposals/`, and `qa review` only `reviews/`. Where a question has both, the
review is used.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, Field, JsonValue

from rxneval.authoring.content import DRAFT_FORMAT_VERSION, ArticleInfo, Content
from rxneval.authoring.history import QuestionHistory, Revision
from rxneval.errors import InputError
from rxneval.models.usage import Usage
from rxneval.support.files import read_text, replace_text
from rxneval.support.identity import digest, now
from rxneval.support.parsing import parse_versioned

INFO_FILE = "article.json"
PDF_FILE = "article.pdf"
FIGURE_FOLDER = "figures"
WHOLE_ARTICLE = "article"  # names FD-QA's proposal; a figure's is named for its picture
MAX_FILE_BYTES = 50_000_000

M = TypeVar("M", bound=BaseModel)


class Proposal(BaseModel, frozen=True):
    """The questions that a model proposed for one figure, or for the whole article."""

    format_version: int = DRAFT_FORMAT_VERSION
    model: str
    time: datetime = Field(default_factory=now)
    is_finished: bool
    answered: tuple[dict[str, JsonValue], ...] = ()  # questions that await their wrong options
    unchecked: tuple[Content, ...] = ()  # questions that the blind check may still have rewritten
    questions: tuple[Content, ...] = ()  # none for a figure that shows no reaction
    blind_model: str | None = None  # None if there was no blind check
    rounds: int = 0  # of rewriting, so far
    replaced: tuple[Content, ...] = ()  # earlier versions, which were answered blind
    usage: Usage = Field(default_factory=Usage)


@dataclass(frozen=True)
class Article:
    """One article's folder in a draft. A `subject` is a figure's file stem, or "article"."""

    folder: Path
    info: ArticleInfo

    @classmethod
    def load(cls, folder: Path) -> "Article":
        return cls(folder, _read(ArticleInfo, _inside(folder, INFO_FILE)))

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def pdf(self) -> Path:
        return self.file(PDF_FILE)

    def file(self, *names: str) -> Path:
        return _inside(self.folder, *names)

    def picture(self, image: str) -> Path:
        return self.file(FIGURE_FOLDER, image)

    def proposal(self, subject: str) -> Proposal | None:
        file = self.file("proposals", f"{subject}.json")
        return _read(Proposal, file) if file.exists() else None

    def save_proposal(self, subject: str, proposal: Proposal) -> None:
        _write(self.file("proposals", f"{subject}.json"), proposal)

    def save_review(self, question: str, history: QuestionHistory) -> None:
        _write(self.file("reviews", f"{question}.json"), history)

    @property
    def subjects(self) -> list[str]:
        return [*(Path(figure.image).stem for figure in self.info.figures), WHOLE_ARTICLE]

    def questions(self) -> dict[str, QuestionHistory]:
        """Return each question by its name, figure by figure and then those on the article."""
        files = sorted(self.file("reviews").glob("[!.]*.json"))
        reviews = {
            file.stem: _read(QuestionHistory, self.file("reviews", file.name)) for file in files
        }
        proposed = (pair for subject in self.subjects for pair in self._proposed(subject))
        histories = {
            _unique_name(name, history, reviews): history for name, history in proposed
        } | reviews
        places = {figure.image: place for place, figure in enumerate(self.info.figures)}

        def place(name: str) -> int:
            return places.get(histories[name].latest.content.figure or "", len(places))

        return {name: histories[name] for name in sorted(histories, key=place)}

    def _proposed(self, subject: str) -> Iterator[tuple[str, QuestionHistory]]:
        if proposal := self.proposal(subject):
            for number, content in enumerate(proposal.questions, 1):
                first = Revision(action="propose", time=proposal.time, content=content)
                yield (
                    f"{subject}-q{number}",
                    QuestionHistory(model=proposal.model, revisions=(first,)),
                )


def _unique_name(name: str, proposed: QuestionHistory, reviews: dict[str, QuestionHistory]) -> str:
    """Return a proposed question's name, with a suffix if an older question's review has it."""
    first = proposed.latest
    other = f"{name}-{digest(first.time.isoformat(), first.content.text.en)[:6]}"
    is_taken = name in reviews and reviews[name].revisions[0] != first
    return other if is_taken or other in reviews else name


def article_folders(draft: Path) -> list[Path]:
    """Return a draft's article folders. A single article's folder counts as a draft too."""
    if (draft / INFO_FILE).is_file():
        return [draft.resolve()]
    return sorted(file.parent for file in draft.glob(f"[!.]*/{INFO_FILE}"))


def required_folders(draft: Path) -> list[Path]:
    """Return a draft's article folders. Raises `InputError` if it has none."""
    if folders := article_folders(draft):
        return folders
    raise InputError(f"{draft}: not a draft: no folder in it has an {INFO_FILE}. Run qa build.")


def _inside(folder: Path, *names: str) -> Path:
    """Return a path in the folder, refusing a link that leads outside it."""
    path = folder.joinpath(*names)
    if not path.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{path}: leads outside the article's folder.")
    return path


def _read(model: type[M], file: Path) -> M:
    return parse_versioned(model, read_text(file, MAX_FILE_BYTES), file, DRAFT_FORMAT_VERSION)


def _write(file: Path, record: BaseModel) -> None:
    file.parent.mkdir(exist_ok=True)
    replace_text(file, record.model_dump_json(indent=1) + "\n")
