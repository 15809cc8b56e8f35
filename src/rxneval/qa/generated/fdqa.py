"""Planning articles and their questions. Nothing is drawn here."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random

from rxneval.qa.generated.article import InventedArticle, plan_article
from rxneval.qa.generated.ask import document
from rxneval.qa.generated.ask.document import Claim, MultiSelectDraft, Truths
from rxneval.qa.generated.library import reactions
from rxneval.qa.generated.molecules import notation
from rxneval.qa.sets.questions import (
    CAPABILITIES,
    FDQA_TYPES,
    NONE_LETTER,
    OPTION_LETTERS,
    PLACEHOLDER,
    Language,
    with_options,
)

ArticleTemplate = Callable[[InventedArticle, Truths, Random], MultiSelectDraft | None]

QUESTIONS_PER_ARTICLE = 5
CONTEXT, STRUCTURE = FDQA_TYPES

# Each template has a subject of its own, and tests one of the paper's four capabilities.
_EXTRACTION, _SUMMARY, _LOGIC, _REFERENCE = CAPABILITIES
_TEMPLATES: dict[str, tuple[str, str, ArticleTemplate]] = {
    "purification": (CONTEXT, _EXTRACTION, document.isolation_by_label),
    "mass": (STRUCTURE, _EXTRACTION, document.masses_by_structure),
    "appearance": (STRUCTURE, _EXTRACTION, document.solid_products),
    "procedure": (CONTEXT, _SUMMARY, document.standard_procedure),
    "route": (STRUCTURE, _SUMMARY, document.route_compounds),
    "optimisation": (CONTEXT, _LOGIC, document.against_standard),
    "rate": (STRUCTURE, _LOGIC, document.slow_products),
    "scale-up": (STRUCTURE, _REFERENCE, document.gram_scale_products),
    "crystals": (STRUCTURE, _REFERENCE, document.crystal_structures),
    "mechanism": (STRUCTURE, _REFERENCE, document.modelled_species),
}
# The subjects of five articles. None has over 12%, and 24% are Context, where the paper has 24.4%.
SUBJECTS = (
    ("purification", "route", "rate", "scale-up", "mass"),
    ("appearance", "procedure", "rate", "mechanism", "crystals"),
    ("mass", "route", "optimisation", "scale-up", "appearance"),
    ("purification", "procedure", "rate", "crystals", "scale-up"),
    ("appearance", "route", "optimisation", "mechanism", "mass"),
)
_MAX_TRIES = 60


@dataclass(frozen=True)
class ArticleQuestion:
    question_type: str
    capability: str
    subject: str
    template: str
    draft: MultiSelectDraft

    @property
    def key(self) -> str:
        options = zip(OPTION_LETTERS, self.draft.options, strict=True)
        return "".join(letter for letter, option in options if option.is_true) or NONE_LETTER

    def text(self, language: Language) -> str:
        options = []
        for claim in self.draft.options:
            parts = []
            if claim.picture:
                parts.append(PLACEHOLDER)
            if claim.words:
                parts.append(getattr(claim.words, language))
            options.append(" ".join(parts))
        return with_options(getattr(self.draft.text, language), options, language)


def plan_articles(
    seed: int,
    count: int,
    is_legible: Callable[[InventedArticle, list[ArticleQuestion]], bool] = lambda *_: True,
) -> Iterator[tuple[InventedArticle, list[ArticleQuestion]]]:
    """Yield a seed's articles with their questions, `count` questions in all."""
    for index, done in enumerate(range(0, count, QUESTIONS_PER_ARTICLE)):
        rng = Random(f"fdqa {seed} {index}")
        subjects = rng.sample(SUBJECTS[index % len(SUBJECTS)], QUESTIONS_PER_ARTICLE)
        # The answers are chosen first and kept through retries, so retries cannot favour any.
        truths = {subject: [rng.random() < 0.5 for _ in OPTION_LETTERS] for subject in subjects}
        while True:
            article = plan_article(rng.choice(reactions()), rng)
            attempts = (
                ask_about(article, subject, wanted_truths, rng)
                for subject, wanted_truths in truths.items()
            )
            questions = list(filter(None, attempts))
            if len(questions) == QUESTIONS_PER_ARTICLE and is_legible(article, questions):
                break
        yield article, questions[: count - done]


def ask_about(
    article: InventedArticle, subject: str, truths: Truths, rng: Random
) -> ArticleQuestion | None:
    """Return a question on one subject whose options are true as in `truths`, or None."""
    question_type, capability, template = _TEMPLATES[subject]
    for _ in range(_MAX_TRIES):
        draft = template(article, truths, rng)
        if draft and _all_differ(draft):
            return ArticleQuestion(question_type, capability, subject, template.__name__, draft)
    return None


def _all_differ(draft: MultiSelectDraft) -> bool:
    def identity(option: Claim) -> object:
        return notation(option.picture) if option.picture else option.words

    return len(set(map(identity, draft.options))) == len(draft.options)
