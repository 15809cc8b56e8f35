"""Questions about a whole article. Each needs two or more places in it.

A template is told which options are to be true, so that every key is equally likely.
"""

from collections.abc import Callable, Sequence
from random import Random
from typing import NamedTuple

from rxneval.qa.generated.article import PURIFICATIONS, SCALES_MMOL, InventedArticle
from rxneval.qa.generated.ask.options import Phrase, other, say
from rxneval.qa.generated.ask.products import changed, changes
from rxneval.qa.generated.ask.synthesis import variants
from rxneval.qa.generated.ask.table import points
from rxneval.qa.generated.molecules import Species, notation
from rxneval.qa.generated.scope import Example, Groups
from rxneval.qa.generated.setup import TEMPERATURE, TIME, Setup

Truths = Sequence[bool]


class Claim(NamedTuple):
    is_true: bool
    words: Phrase | None = None
    picture: Species | None = None


class Multiple(NamedTuple):
    text: Phrase
    options: Sequence[Claim]
    places: tuple[str, ...]  # what a reader must bring together


def standard_procedure(article: InventedArticle, truths: Truths, rng: Random) -> Multiple:
    setup, table = article.setup, article.table

    def claim(subject: str, is_true: bool) -> Phrase:
        if subject == "scale":
            scale = article.scale_mmol if is_true else other(article.scale_mmol, SCALES_MMOL, rng)
            return say("{} mmol of 1 was used.", "化合物 1 的用量为{} mmol。", f"{scale:.2f}")
        value = setup.conditions[subject]
        if not is_true:
            screened = [entry.conditions[subject] for entry in table.series(subject)]
            value = other(value, screened if subject != TIME else setup.choices(TIME), rng)
        zh = "反应{}为{}。" if subject == TEMPERATURE else "{}为{}。"
        return say("The {} was {}.", zh, subject, value)

    subjects = rng.sample([*rng.sample(table.factors, 3), rng.choice(["scale", TIME])], 4)
    example = rng.choice([row for row in article.grid.rows[1:] if row not in article.scaled_up])
    text = say(
        "Which statements describe how compound {} was prepared?",
        "关于化合物{}的制备条件，下列哪些说法正确？",
        example.label,
    )
    options = [Claim(t, claim(subject, t)) for subject, t in zip(subjects, truths, strict=True)]
    return Multiple(text, options, ("Section 2.1", "Table 1", "Experimental section"))


def against_standard(article: InventedArticle, truths: Truths, rng: Random) -> Multiple:
    standard = article.adopted.yield_percent
    lower = [entry for entry in article.table.rows if entry.yield_percent < standard]
    options = []
    for entry, is_true in zip(rng.sample(lower, 4), truths, strict=True):
        quoted = entry if is_true else other(entry, lower, rng)
        words = say(
            "The yield of entry {} is lower by {}.",
            "条目{}的收率低{}。",
            entry.label,
            points(standard - quoted.yield_percent),
        )
        options.append(Claim(is_true, words))
    text = say(
        "Compared with the entry of Table 1 that the authors adopted as their standard conditions, "
        "which statements are right?",
        "与表 1 中被作者选作标准条件的条目相比，下列哪些说法正确？",
    )
    return Multiple(text, options, ("Section 2.1", "Table 1"))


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


def isolation_by_label(article: InventedArticle, truths: Truths, rng: Random) -> Multiple:
    wording = "{} was purified by {} and isolated in {} yield.", "{}经{}纯化，分离收率为{}。"
    options = []
    for example, is_true in zip(rng.sample(article.examples, 4), truths, strict=True):
        wrong = "" if is_true else rng.choice(["method", "yield"])
        words = say(*wording, example.label, *_isolation(article, example, wrong, rng))
        options.append(Claim(is_true, words))
    text = say(
        "Which statements about the products are right?", "关于文中的产物，下列哪些说法正确？"
    )
    return Multiple(text, options, ("Scheme 1", "Table 2", "Experimental section"))


def isolation_by_structure(
    article: InventedArticle, truths: Truths, rng: Random
) -> Multiple | None:
    known = {notation(article.setup.product(row.groups)) for row in article.examples}
    options = []
    for example, is_true in zip(rng.sample(article.examples, 4), truths, strict=True):
        wrong = "" if is_true else rng.choice(["method", "yield", "structure", "structure"])
        picture = article.setup.product(example.groups)
        if wrong == "structure":
            picture = Setup.product(*_near_miss(article, example, rng))
            if notation(picture) in known:
                return None
        facts = _isolation(article, example, wrong, rng)
        options.append(
            Claim(is_true, say("purified by {}; {} yield", "经{}纯化，收率{}", *facts), picture)
        )
    text = say(
        "Which show a product of Scheme 1 or Table 2 with its right purification and yield?",
        "对于 Scheme 1 和表 2 中的产物，下列哪些选项的结构、纯化方法和收率均与文中一致？",
    )
    return Multiple(text, options, ("Scheme 1", "Table 2", "Experimental section"))


def _near_miss(article: InventedArticle, example: Example, rng: Random) -> tuple[Setup, Groups]:
    return changed(article.setup, example.groups, changes(article.setup, example.groups, rng)[:1])


def _members(
    article: InventedArticle,
    named: Sequence[Example],
    among: Sequence[Example],
    truths: Truths,
    rng: Random,
    species: Callable[[Setup, Groups], Species] = Setup.product,
) -> list[Claim] | None:
    """Structures of the named examples. A wrong one is a near miss, or one that is not named."""
    if len(named) < 4:
        return None
    right = {notation(species(article.setup, example.groups)) for example in named}
    unnamed = [example for example in among if example not in named]
    options = []
    for example, is_true in zip(rng.sample(named, 4), truths, strict=True):
        if is_true:
            picture = species(article.setup, example.groups)
        elif unnamed and rng.random() < 0.4:
            picture = species(article.setup, rng.choice(unnamed).groups)
        else:
            picture = species(*_near_miss(article, example, rng))
        if (notation(picture) in right) != is_true:
            return None
        options.append(Claim(is_true, picture=picture))
    return options


def gram_scale_products(article: InventedArticle, truths: Truths, rng: Random) -> Multiple | None:
    options = _members(article, article.scaled_up, article.grid.rows, truths, rng)
    text = say(
        "Which of these were also made on a gram scale?", "下列哪些化合物还进行了克级规模的制备？"
    )
    return Multiple(text, options, ("Section 2.2", "Scheme 1")) if options else None


def products_by_purification(
    article: InventedArticle, truths: Truths, rng: Random
) -> Multiple | None:
    method = rng.choice(PURIFICATIONS)
    named = [row for row in article.examples if article.purification[row.label] == method]
    options = _members(article, named, article.examples, truths, rng)
    text = say(
        "Which of these are products of Scheme 1 or Table 2 that were purified by {}?",
        "下列哪些化合物是 Scheme 1 或表 2 中经{}纯化得到的产物？",
        method,
    )
    places = ("Scheme 1", "Table 2", "Experimental section")
    return Multiple(text, options, places) if options else None


def slow_products(article: InventedArticle, truths: Truths, rng: Random) -> Multiple | None:
    options = _members(article, article.slow, article.markush.rows, truths, rng) or []
    written = [(option.is_true, notation(option.picture)) for option in options if option.picture]
    text = say(
        "Which SMILES are those of products that needed a longer reaction time?",
        "下列哪些 SMILES 对应于需要延长反应时间才能得到的产物？",
    )
    as_text = [Claim(is_true, Phrase(smiles, smiles)) for is_true, smiles in written]
    return Multiple(text, as_text, ("Section 2.2", "Table 2")) if as_text else None


def slow_substrates(article: InventedArticle, truths: Truths, rng: Random) -> Multiple | None:
    def substrate(setup: Setup, groups: Groups) -> Species:
        return setup.reactants(groups)[0]

    options = _members(article, article.slow, article.markush.rows, truths, rng, substrate)
    text = say(
        "Which of these served as substrate 1 in at least one of the reactions that had to be run "
        "for longer?",
        "在需要延长时间的那些反应中，下列哪些化合物至少有一次被用作底物 1？",
    )
    return Multiple(text, options, ("Section 2.2", "Table 2")) if options else None


def route_compounds(article: InventedArticle, truths: Truths, rng: Random) -> Multiple | None:
    route = article.route
    real = route.compounds()
    options = []
    for index, is_true in zip(rng.sample(range(1, len(real)), 4), truths, strict=True):
        smiles, method = real[index], article.purification[route.labels[index]]
        if not is_true and rng.random() < 0.4:
            method = other(method, PURIFICATIONS, rng)
        elif not is_true:
            smiles = rng.choice(variants(route, rng)[1:3]).compounds()[index]
            if smiles in real:
                return None
        options.append(Claim(is_true, say("purified by {}", "经{}纯化", method), Species(smiles)))
    text = say(
        "Which options show a compound made in the five-step route, with its right purification?",
        "下列哪些选项给出了五步合成路线中制得的化合物，且其纯化方法与文中一致？",
    )
    return Multiple(text, options, ("Scheme 3", "Experimental section"))


def modelled_species(article: InventedArticle, truths: Truths, rng: Random) -> Multiple | None:
    """The article has already drawn its modelled species at random, so `truths` is not needed."""
    if not article.mechanism.is_cycle:
        return None
    stages = rng.sample(article.mechanism.stages, 4)
    options = [Claim(stage in article.computed, picture=stage.species) for stage in stages]
    text = say(
        "Which of these species did the authors model by DFT?",
        "作者对下列哪些物种进行了 DFT 计算？",
    )
    return Multiple(text, options, ("Section 2.3", "Scheme 2"))
