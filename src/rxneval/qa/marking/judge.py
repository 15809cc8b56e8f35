"""The model that reads the replies which the rules leave undecided."""

from dataclasses import dataclass
from typing import Self

from rxneval.models.options import ModelOptions
from rxneval.models.prices import Price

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
