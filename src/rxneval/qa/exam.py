"""The rules of SF-QA and FD-QA that can move a score."""

from collections import Counter

from pydantic import BaseModel, Field, PositiveInt

from rxneval import defaults
from rxneval.qa.prompts import PROMPTS
from rxneval.qa.sets.questions import LANGUAGES
from rxneval.runs.records import RunInfo

# Raise this when a change to the prompts, the images or the reading of replies can move a score.
EXAM_VERSION = 3
PAPER_DPI = 144
MAX_TURNS, MAX_TOOL_CALLS = 10, 30  # for one question with tools; the last turn is for the answer


class QaExam(BaseModel, frozen=True):
    """A resume may change only the judge, who reads anew."""

    blind: bool = False
    tools: bool = False
    written: bool = False
    dpi: int = Field(default=defaults.DPI, ge=18, le=600)
    max_pages: PositiveInt | None = None
    judge: str | None = None
    seed: int = defaults.SEED
    prompts: dict[str, str] = {}  # those that replace ours, by name

    @property
    def all_prompts(self) -> dict[str, str]:
        return PROMPTS | self.prompts


def departures_from_paper(info: RunInfo) -> list[str]:
    """Return the ways in which a run is not the paper's exam. None means it is comparable.

    Whether every question was scored is a separate matter, which the records decide.
    """
    settings = QaExam.model_validate(info.settings)
    asked = Counter(item.groups["language"] for item in info.items)
    size = info.data.size if info.data else 0
    departures = {
        "not the official questions": info.data is None or info.data.kind != "official",
        "not every question": any(count < size for count in asked.values()),
        "one language": len(asked) < len(LANGUAGES),
        "own prompts": bool(settings.prompts),
        "with tools": settings.tools,
        "written structures, with no options": settings.written,
        "no figure or article shown": settings.blind,
        f"pages at {settings.dpi} dpi": settings.dpi != PAPER_DPI,
        f"at most {settings.max_pages} pages": settings.max_pages is not None,
    }
    return [departure for departure, applies in departures.items() if applies]
