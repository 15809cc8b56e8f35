"""Planning articles and their questions. Nothing is drawn here."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from random import Random

from rxneval.qa.generated.article import InventedArticle, plan_article
from rxneval.qa.generated.ask import document
from rxneval.qa.generated.ask.document import Claim, Multiple, Truths
from rxneval.qa.generated.library import reactions
from rxneval.qa.generated.molecules import notation
from rxneval.qa.sets.questions import (
    FDQA_TYPES,
    NONE_LETTER,
    OPTION_LETTERS,
    PLACEHOLDER,
    Language,
    with_options,
)

ArticleTemplate = Callable[[InventedArticle, Truths, Random], Multiple | None]

QUESTIONS_PER_ARTICLE = 5
CONTEXT, STRUCTURE = FDQA_TYPES

# The paper's four capabilities, each with its Context template, if any, and its Structure ones.
_TEMPLATES: dict[str, tuple[ArticleTemplate | None, tuple[ArticleTemplate, ...]]] = {
    "multimodal information extraction": (
        document.isolation_by_label,
        (document.isolation_by_structure, document.products_by_purification),
    ),
    "contextual summarisation": (document.standard_procedure, (document.route_compounds,)),
    "chemical logic and reasoning": (
        document.against_standard,
        (document.slow_substrates, document.slow_products),
    ),
    "reference resolution": (None, (document.gram_scale_products, document.modelled_species)),
}
_MAX_TRIES = 60


@dataclass(frozen=True)
class ArticleQuestion:
    question_type: str
    capability: str
    template: str
    draft: Multiple

    @property
    def key(self) -> str:
        options = zip(OPTION_LETTERS, self.draft.options, strict=True)
        return "".join(letter for letter, option in options if option.is_true) or NONE_LETTER

    def text(self, language: Language) -> str:
        options = [
            " ".join(filter(None, (picture and PLACEHOLDER, words and getattr(words, language))))
            for _, words, picture in self.draft.options
        ]
        return with_options(getattr(self.draft.text, language), options, language)


def plan_articles(seed: int, count: int) -> Iterator[tuple[InventedArticle, list[ArticleQuestion]]]:
    """Yield a seed's articles with their questions, `count` questions in all."""
    for index, done in enumerate(range(0, count, QUESTIONS_PER_ARTICLE)):
        rng = Random(f"fdqa {seed} {index}")
        article = plan_article(rng.choice(reactions()), rng)
        # Six Context questions in 25 is 24%; the paper has 24.4%.
        questions = ask_about(article, 2 if index % 5 == 2 else 1, rng)
        yield article, list(islice(questions, count - done))


def ask_about(
    article: InventedArticle, context_count: int, rng: Random
) -> Iterator[ArticleQuestion]:
    context = [(CONTEXT, c, template) for c, (template, _) in _TEMPLATES.items() if template]
    structure = [(STRUCTURE, c, t) for c, (_, templates) in _TEMPLATES.items() for t in templates]
    unused = {
        CONTEXT: rng.sample(context, len(context)),
        STRUCTURE: rng.sample(structure, len(structure)),
    }
    types = [CONTEXT] * context_count + [STRUCTURE] * (QUESTIONS_PER_ARTICLE - context_count)
    covered = set[str]()
    for question_type in rng.sample(types, len(types)):
        # The key is drawn first and kept through every retry, so retries cannot favour any key.
        truths = [rng.random() < 0.5 for _ in OPTION_LETTERS]
        candidates = sorted(unused[question_type], key=lambda entry: entry[1] in covered)
        entry, draft = next(
            (entry, draft)
            for entry in candidates
            for _ in range(_MAX_TRIES)
            if (draft := entry[2](article, truths, rng)) and _all_differ(draft)
        )
        unused[question_type].remove(entry)
        covered.add(entry[1])
        yield ArticleQuestion(question_type, entry[1], entry[2].__name__, draft)


def _all_differ(draft: Multiple) -> bool:
    def identity(option: Claim) -> object:
        return notation(option.picture) if option.picture else option.words

    return len(set(map(identity, draft.options))) == len(draft.options)
