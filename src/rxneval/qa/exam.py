"""The settings of SF-QA and FD-QA that can change a score."""

from collections import Counter

from pydantic import BaseModel, Field, PositiveInt

from rxneval import defaults
from rxneval.qa.prompts import PROMPTS
from rxneval.qa.sets.questions import LANGUAGES
from rxneval.runs.records import RunInfo

# Increase this when a change to the prompts, the images or the answer extraction can move a score.
EXAM_VERSION = 3
PAPER_DPI = 144
# The limits for one question with tools. The last turn is for the answer.
MAX_TURNS = 10
MAX_TOOL_CALLS = 30


class QaExam(BaseModel, frozen=True):
    """The settings of a run. A resume may change only the judge, which then reads again."""

    blind: bool = False
    tools: bool = False
    written: bool = False
    dpi: int = Field(default=defaults.DPI, ge=18, le=600)
    max_pages: PositiveInt | None = None
    judge: str | None = None
    seed: int = defaults.SEED
    prompts: dict[str, str] = {}  # the user's replacements for the default prompts, by name

    @property
    def all_prompts(self) -> dict[str, str]:
        return PROMPTS | self.prompts


def departures_from_paper(info: RunInfo) -> list[str]:
    """Return how a run differs from the paper's protocol. An empty list means it is comparable.

    This does not check whether every question was scored.
    """
    settings = QaExam.model_validate(info.settings)
    count_by_language = Counter(item.groups["language"] for item in info.items)
    size = info.data.size if info.data else 0
    departures = {
        "not the official questions": info.data is None or info.data.kind != "official",
        "not every question": any(count < size for count in count_by_language.values()),
        "one language": len(count_by_language) < len(LANGUAGES),
        "own prompts": bool(settings.prompts),
        "with tools": settings.tools,
        "written structures, with no options": settings.written,
        "no figure or article shown": settings.blind,
        f"pages at {settings.dpi} dpi": settings.dpi != PAPER_DPI,
        f"at most {settings.max_pages} pages": settings.max_pages is not None,
    }
    return [departure for departure, applies in departures.items() if applies]
