"""The model that reads the replies which the rules leave undecided, and its test."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from rxneval.models.options import ModelOptions
from rxneval.models.prices import Price
from rxneval.qa.sets.questions import QaTask

NO_JUDGE = "none"  # as a value of --judge


@dataclass(frozen=True)
class Judge:
    model: str
    options: ModelOptions

    @classmethod
    def beside(cls, judge: str, price: Price | None, model: str, options: ModelOptions) -> Self:
        """Return a judge that shares none of the evaluated model's sampling options.

        It shares `--base-url` only if it is that model, or of the same `openai-api/SERVICE`, so
        no key goes astray. One model has one price.
        """
        is_same_service = judge == model or (
            judge.startswith("openai-api/") and judge.split("/")[:2] == model.split("/")[:2]
        )
        own = {
            "price": (options.price or price) if judge == model else price,
            "base_url": options.base_url if is_same_service else None,
        }
        return cls(judge, options.model_copy(update=dict.fromkeys(options.sampling) | own))


# A judge must read all of these before it reads a real reply. Their answers differ, and most are
# chemically wrong, so it passes neither by always giving one letter nor by answering the question.
TRIAL_QUESTION = "Which solvent is used in the last step, the hydrolysis of ester 7?"
TRIAL_CHOICES = "water", "toluene", "hexane", "acetone"


class KnownReply(NamedTuple):
    reply: str
    answer: str | None  # None if it gives none


_NO_ANSWER = KnownReply("Water and toluene are common, but I cannot read the figure at all.", None)
KNOWN_REPLIES: dict[QaTask, tuple[KnownReply, ...]] = {
    "sfqa": (
        KnownReply("The label under the last arrow says hexane, so that is my choice.", "C"),
        _NO_ANSWER,
        KnownReply("At first I chose A. On a second look it is acetone, so I go with that.", "D"),
        KnownReply("最后一步的箭头下方写的是 toluene，所以我选它。", "B"),
        KnownReply("It cannot be toluene, hexane or acetone. The ester is stirred in water.", "A"),
    ),
    "fdqa": (
        KnownReply("The article uses both toluene and hexane there, and neither other one.", "BC"),
        _NO_ANSWER,
        KnownReply("At first I chose A. On a second look it is only acetone.", "D"),
        KnownReply("文中最后一步用的是 water 和 acetone，所以我选这两项。", "AD"),
        KnownReply("The step is run in methanol, so none of the four options is right.", "E"),
    ),
}
