"""FD-QA: questions on a whole article, with any number of right options."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from random import Random
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field, PositiveInt

from rxneval.authoring.content import Content, Option
from rxneval.authoring.proposing.prompts import QUESTIONS_PER_PROPOSAL, article_prompt
from rxneval.authoring.proposing.replies import ask_for_entries
from rxneval.authoring.proposing.single_figure import Asked, check_wording
from rxneval.authoring.structures import wrong_structures
from rxneval.errors import InputError
from rxneval.models.content import InlineImage, Part
from rxneval.models.usage import Usage
from rxneval.qa.sets.questions import CAPABILITIES, Capability
from rxneval.qa.structures import identity
from rxneval.support.parsing import parse

if TYPE_CHECKING:
    from rxneval.models.client import ModelClient

# Left to itself, a model nearly always makes one or two options right.
_RIGHT_COUNT_WEIGHTS = 2, 5, 5, 3, 1


def _spelling(name: Any) -> Any:
    return name.strip().lower().replace("ization", "isation") if isinstance(name, str) else name


class _Option(Option, frozen=True):
    is_right: bool
    near_miss: bool = False


class _Question(Asked, frozen=True):
    capability: Annotated[Capability, BeforeValidator(_spelling)]
    options: tuple[_Option, _Option, _Option, _Option]
    also_right: Annotated[tuple[str, ...], Field(max_length=200)] = ()
    pages: Annotated[tuple[PositiveInt, ...], Field(min_length=1)]


def _plan(rng: Random) -> list[tuple[Capability, int, str]]:
    capabilities = [
        *CAPABILITIES,
        *rng.sample(CAPABILITIES, QUESTIONS_PER_PROPOSAL - len(CAPABILITIES)),
    ]
    forms = ["pictures with words", "words", rng.choice(["words", "pictures"]), "pictures"]
    forms.append(rng.choice(forms))
    counts = rng.choices(range(5), _RIGHT_COUNT_WEIGHTS, k=QUESTIONS_PER_PROPOSAL)
    return list(zip(capabilities, counts, forms, strict=True))


async def ask_about_article(
    client: "ModelClient", pages: Sequence[InlineImage], rng: Random, usage: Usage
) -> list[Content]:
    """Ask a model for FD-QA questions on an article's page images."""
    parts: list[Part] = [article_prompt(len(pages), _plan(rng)), *pages]
    read = partial(read_article_question, page_count=len(pages), rng=rng)
    return await ask_for_entries(client, parts, usage, read, QUESTIONS_PER_PROPOSAL)


def read_article_question(entry: Any, page_count: int, rng: Random) -> Content:
    """Return a reply's entry with its options shuffled. Raises `InputError` for a faulty one."""
    proposed = parse(_Question, entry, "field")
    check_wording(proposed.question, proposed.options)
    if max(proposed.pages) > page_count:
        raise InputError(f"pages: count the images from 1 to {page_count}.")
    a, b, c, d = rng.sample(_with_near_misses(proposed, rng), 4)
    return Content(
        task="fdqa",
        question_type=proposed.checked_type("fdqa"),
        capability=proposed.capability,
        text=proposed.question,
        options=(a, b, c, d),
        pages=tuple(sorted(set(proposed.pages))),
        reasoning=proposed.reasoning,
    )


def _with_near_misses(proposed: _Question, rng: Random) -> list[Option]:
    """Return the options, with near misses where the model asked for them.

    No altered structure may be one that is right, or that another option shows.
    """
    options = [Option(**option.model_dump(exclude={"near_miss"})) for option in proposed.options]
    groups: dict[str | None, list[int]] = defaultdict(list)
    for place, option in enumerate(proposed.options):
        if option.near_miss:
            if not option.structure.strip():
                raise InputError("near_miss: needs the structure to alter.")
            groups[identity(option.structure)[0]].append(place)
    originals = [option.structure for option in options]
    for group in groups.values():
        avoid = [*proposed.also_right, *originals, *(option.structure for option in options)]
        _, misses = wrong_structures(originals[group[0]], len(group), rng, avoid)
        if len(misses) < len(group):
            raise InputError(
                f"near_miss: {originals[group[0]]} has too few. Use the article's own."
            )
        for place, miss in zip(group, misses, strict=True):
            options[place] = miss.model_copy(update=options[place].model_dump(include={"en", "zh"}))
    return options
