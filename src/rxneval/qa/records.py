"""What a run of SF-QA or FD-QA stores. `docs/formats.md` describes each field."""

from collections import Counter
from typing import Literal

from pydantic import BaseModel

from rxneval.qa.items import LANGUAGES, Language, Source
from rxneval.runs.records import Record, ReplyFault, RunInfo

# Raise this when a change to the prompts, the images or the reading of replies can move a score.
EXAM_VERSION = 2
PAPER_DPI = 144
FIGURE_FOLDER = "figures"


class QaSettings(BaseModel, frozen=True):
    """Each of these can change a score. A resume may change only the judge, who reads anew."""

    blind: bool = False
    dpi: int = PAPER_DPI
    max_pages: int | None = None
    judge: str | None = None
    seed: int = 0


class QaRecord(Record):
    """One question and its reply, complete enough to be shown and rescored without the set."""

    language: Language
    question_type: str
    cluster: str
    question: str
    choices: tuple[str, ...] = ()  # FD-QA has its options in `question`
    images: tuple[str, ...] = ()  # the figure, or one for each placeholder; from the run folder
    images_sent: int = 0  # with an article's pages
    source: Source = Source()
    key: str
    reply: str | None = None  # None if the model gave none, which is not the same as ""
    reply_fault: ReplyFault | None = None
    max_output_tokens: int | None = None  # the run's setting when the reply was asked for
    answer: str | None = None  # sorted letters
    read_by: Literal["rules", "judge"] | None = None
    judge: str | None = None  # who gave `judge_reply`
    judge_reply: str | None = None


def departures_from_paper(info: RunInfo) -> list[str]:
    """Return the ways in which a run is not the paper's exam. None means it is comparable.

    Whether every question was scored is a separate matter, which the records decide.
    """
    settings = QaSettings.model_validate(info.settings)
    asked = Counter(item.groups["language"] for item in info.items)
    size = info.data.size if info.data else 0
    departures = {
        "not the official questions": info.data is None or info.data.kind != "official",
        "not every question": any(count < size for count in asked.values()),
        "one language": len(asked) < len(LANGUAGES),
        "no figure or article shown": settings.blind,
        f"pages at {settings.dpi} dpi": settings.dpi != PAPER_DPI,
        f"at most {settings.max_pages} pages": settings.max_pages is not None,
    }
    return [departure for departure, applies in departures.items() if applies]
