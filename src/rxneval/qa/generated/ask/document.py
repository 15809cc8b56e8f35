"""Question templates for a whole article. Each needs facts from two or more places in it.

A template is told which options must be true, so that every answer is equally likely. Its name is
stored with its questions, so renaming it changes the generated sets.
"""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from rxneval.qa.generated.article import PURIFICATIONS, SCALES_MMOL, InventedArticle
from rxneval.qa.generated.ask.options import Phrase, bilingual, other, term
from rxneval.qa.generated.ask.reactions import points
from rxneval.qa.generated.groups import phenyls
from rxneval.qa.generated.molecules import Species, notation
from rxneval.qa.generated.scope import Example
from rxneval.qa.generated.setup import TEMPERATURE, TIME

Truths = Sequence[bool]


class Claim(NamedTuple):
    """One option of a question: its words, its picture, and whether it is true."""

    is_true: bool
    words: Phrase | None = None
    picture: Species | None = None


class MultiSelectDraft(NamedTuple):
    """An FD-QA question, any number of whose options may be true."""

    text: Phrase
    options: Sequence[Claim]
    places: tuple[str, ...]  # the parts of the article that are needed to answer


def standard_procedure(article: InventedArticle, truths: Truths, rng: Random) -> MultiSelectDraft:
    setup, table = article.setup, article.table

    def claim(subject: str, is_true: bool) -> Phrase:
        if subject == "scale":
            scale = article.scale_mmol if is_true else other(article.scale_mmol, SCALES_MMOL, rng)
            return bilingual("{} mmol of 1 was used.", "化合物 1 的用量为{} mmol。", f"{scale:.2f}")
        value = setup.conditions[subject]
        if not is_true:
            screened = [entry.conditions[subject] for entry in table.series(subject)]
            value = other(value, screened if subject != TIME else setup.choices(TIME), rng)
        zh = "反应{}为{}。" if subject == TEMPERATURE else "{}为{}。"
        return bilingual("The {} was {}.", zh, subject, value)

    subjects = rng.sample([*rng.sample(table.factors, 3), rng.choice(["scale", TIME])], 4)
    example = rng.choice([row for row in article.grid.rows[1:] if row not in article.scaled_up])
    text = bilingual(
        "Which statements describe how compound {} was prepared?",
        "关于化合物{}的制备条件，下列哪些说法正确？",
        example.label,
    )
    options = [
        Claim(is_true, claim(subject, is_true))
        for subject, is_true in zip(subjects, truths, strict=True)
    ]
    return MultiSelectDraft(text, options, ("Section 2.1", "Table 1", "Experimental section"))


def against_standard(article: InventedArticle, truths: Truths, rng: Random) -> MultiSelectDraft:
    standard = article.adopted.yield_percent
    lower = [entry for entry in article.table.rows if entry.yield_percent < standard]
    options = []
    for entry, is_true in zip(rng.sample(lower, 4), truths, strict=True):
        quoted = entry if is_true else other(entry, lower, rng)
        words = bilingual(
            "The yield of entry {} is lower by {}.",
            "条目{}的收率低{}。",
            entry.label,
            points(standard - quoted.yield_percent),
        )
        options.append(Claim(is_true, words))
    text = bilingual(
        "Compared with the entry of Table 1 that the authors adopted as their standard conditions, "
        "which statements are right?",
        "与表 1 中被作者选作标准条件的条目相比，下列哪些说法正确？",
    )
    return MultiSelectDraft(text, options, ("Section 2.1", "Table 1"))


def _isolation(
    article: InventedArticle, example: Example, wrong: str, rng: Random
) -> tuple[str, str]:
    """A product's purification and yield. `wrong` names the one to take from another product."""
    method = article.purification[example.label]
    percent = example.yield_percent
    if wrong == "method":
        method = other(method, PURIFICATIONS, rng)
    if wrong == "yield":
        place = article.examples.index(example)
        nearby = article.examples[max(0, place - 3) : place + 4]
        percent = other(percent, (row.yield_percent for row in nearby), rng)
    return method, f"{percent}%"


def isolation_by_label(article: InventedArticle, truths: Truths, rng: Random) -> MultiSelectDraft:
    wording = "{} was purified by {} and isolated in {} yield.", "{}经{}纯化，分离收率为{}。"
    options = []
    for example, is_true in zip(rng.sample(article.examples, 4), truths, strict=True):
        wrong = "" if is_true else rng.choice(["method", "yield"])
        words = bilingual(*wording, example.label, *_isolation(article, example, wrong, rng))
        options.append(Claim(is_true, words))
    text = bilingual(
        "Which statements about the products are right?", "关于文中的产物，下列哪些说法正确？"
    )
    return MultiSelectDraft(text, options, ("Scheme 1", "Table 2", "Experimental section"))


def _structure_options(
    article: InventedArticle, named: Sequence[Example], truths: Truths, rng: Random
) -> list[Claim] | None:
    """Structures of the named examples. A wrong one is a near miss, or one that is not named."""
    setup, candidates = article.setup, article.grid.elaborate
    right = {notation(setup.product(example.groups)) for example in named}
    unnamed = [example for example in candidates if example not in named]
    options = []
    shown = rng.sample([example for example in candidates if example in named], 4)
    for example, is_true in zip(shown, truths, strict=True):
        picture = setup.product(example.groups)
        if not is_true and unnamed and rng.random() < 0.25:
            picture = setup.product(rng.choice(unnamed).groups)
        elif not is_true:
            picture = rng.choice(setup.near_misses(example.groups))
        if (notation(picture) in right) != is_true:
            return None
        options.append(Claim(is_true, picture=picture))
    return options


def gram_scale_products(
    article: InventedArticle, truths: Truths, rng: Random
) -> MultiSelectDraft | None:
    options = _structure_options(article, article.scaled_up, truths, rng)
    text = bilingual(
        "Which of these were also made on a gram scale?", "下列哪些化合物还进行了克级规模的制备？"
    )
    return MultiSelectDraft(text, options, ("Section 2.2", "Scheme 1")) if options else None


def crystal_structures(
    article: InventedArticle, truths: Truths, rng: Random
) -> MultiSelectDraft | None:
    options = _structure_options(article, article.crystallised, truths, rng)
    text = bilingual(
        "Which of these had their structures confirmed by X-ray crystallography?",
        "下列哪些化合物的结构经 X 射线单晶衍射确证？",
    )
    return MultiSelectDraft(text, options, ("Section 2.2", "Scheme 1")) if options else None


def solid_products(
    article: InventedArticle, truths: Truths, rng: Random
) -> MultiSelectDraft | None:
    options = _structure_options(article, article.solids, truths, rng)
    text = bilingual(
        "Which of these are products of Scheme 1 that were obtained as solids?",
        "下列哪些化合物是 Scheme 1 中以固体形式得到的产物？",
    )
    return (
        MultiSelectDraft(text, options, ("Scheme 1", "Experimental section")) if options else None
    )


def masses_by_structure(
    article: InventedArticle, truths: Truths, rng: Random
) -> MultiSelectDraft | None:
    setup, candidates = article.setup, article.grid.elaborate
    real = {(notation(setup.product(row.groups)), article.mass_mg(row)) for row in candidates}
    options = []
    for example, is_true in zip(rng.sample(candidates, 4), truths, strict=True):
        picture, weighed = setup.product(example.groups), example
        if not is_true and rng.random() < 0.25:
            weighed = other(example, candidates, rng)
        elif not is_true:
            picture = rng.choice(setup.near_misses(example.groups))
        mass = article.mass_mg(weighed)
        if ((notation(picture), mass) in real) != is_true:
            return None
        options.append(Claim(is_true, term(f"{mass:.1f} mg"), picture))
    text = bilingual(
        "Which show a product of Scheme 1 with the mass that the general procedure gave?",
        "下列哪些选项给出了 Scheme 1 中的产物，且其质量与按通用步骤所得的一致？",
    )
    return MultiSelectDraft(text, options, ("Scheme 1", "Experimental section"))


def slow_products(article: InventedArticle, truths: Truths, rng: Random) -> MultiSelectDraft | None:
    """A wrong option has another of the substituents that the table might have held."""
    setup, position = article.setup, article.markush.position
    right = {notation(setup.product(example.groups)) for example in article.slow}
    aryls = [group for group in phenyls(setup.reaction.avoid) if group.position == position]
    options = []
    for example, is_true in zip(rng.sample(article.slow, 4), truths, strict=True):
        first, *rest = example.groups
        smiles = notation(setup.product((first if is_true else other(first, aryls, rng), *rest)))
        if (smiles in right) != is_true:
            return None
        options.append(Claim(is_true, Phrase(smiles, smiles)))
    text = bilingual(
        "Which SMILES are those of products that needed a longer reaction time?",
        "下列哪些 SMILES 对应于需要延长反应时间才能得到的产物？",
    )
    return MultiSelectDraft(text, options, ("Section 2.2", "Table 2"))


def route_compounds(article: InventedArticle, truths: Truths, rng: Random) -> MultiSelectDraft:
    route = article.route
    options = [
        Claim(is_true, picture=Species(route.compounds(0 if is_true else rng.randint(1, 3))[index]))
        for index, is_true in zip(rng.sample(range(4), 4), truths, strict=True)
    ]
    text = bilingual(
        "Which of these occur in the three-step sequence, from its starting material to its end?",
        "在三步转化中（含起始原料和最终产物），出现了下列哪些化合物？",
    )
    return MultiSelectDraft(text, options, ("Scheme 1", "Scheme 3"))


def modelled_species(article: InventedArticle, truths: Truths, rng: Random) -> MultiSelectDraft:
    """The article has already drawn its modelled species at random, so `truths` is not needed."""
    stages = rng.sample(article.mechanism.stages, 4)
    options = [Claim(stage in article.computed, picture=stage.species) for stage in stages]
    text = bilingual(
        "Which of these species did the authors model by DFT?",
        "作者对下列哪些物种进行了 DFT 计算？",
    )
    return MultiSelectDraft(text, options, ("Section 2.3", "Scheme 2"))
