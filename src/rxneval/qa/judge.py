"""The model that reads the replies which the rules leave undecided."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from rxneval.runs.estimate import Forecast, Workload
from rxneval.runs.model_options import ModelOptions
from rxneval.runs.prices import Price
from rxneval.runs.records import Usage
from rxneval.runs.session import Session

if TYPE_CHECKING:
    from rxneval.runs.models import ModelClient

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

    def connect(self, session: Session) -> "ModelClient":
        return session.connect(self.model, "text", "judge", self.options)

    def forecast(
        self,
        session: Session,
        remaining: Sequence[Workload],
        pilot: Sequence[tuple[Workload, Usage]] = (),
    ) -> Forecast:
        return session.forecast(self.model, remaining, pilot, "judge", self.options)
