"""Questions about the structures in a scope grid or a Markush table."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

from rxneval.qa.esmiles import structure_key
from rxneval.qa.generated.ask.options import (
    Draft,
    Phrase,
    bilingual,
    joined,
    neighbours,
    other,
    percent,
    square,
    term,
)
from rxneval.qa.generated.ask.results import EXTREMES, row_name
from rxneval.qa.generated.groups import META, ORTHO, PARA, phenyls
from rxneval.qa.generated.molecules import Species, notation
from rxneval.qa.generated.scope import Example, SubstrateScope, variable_names


def structures(text: Phrase, written: Sequence[str]) -> Draft | None:
    """Return a question with these four structures, or None if two are the same by symmetry."""
    are_distinct = len(set(map(structure_key, written))) == 4
    return Draft(text, [Phrase(option, option) for option in written]) if are_distinct else None


def smiles_of_product(scope: SubstrateScope, rng: Random) -> Draft | None:
    example, setup = rng.choice(scope.elaborate), scope.setup
    text = bilingual("What is the SMILES of {}?", "{}的 SMILES 是哪一个？", row_name(example))
    corners = setup.product(example.groups), *setup.near_misses(example.groups)
    return structures(text, [notation(species) for species in corners])


def smiles_from_table(scope: SubstrateScope, rng: Random) -> Draft | None:
    """The wrong options have another row's substituent, or have it in another position."""
    rows = rng.sample(scope.rows, 2)
    positions = scope.position, other(scope.position, (ORTHO, META, PARA), rng)
    aryls = {(group.substituent, group.position): group for group in phenyls(())}
    corners = square((rows[0].groups[0].substituent, rows[1].groups[0].substituent), positions)
    text = bilingual(
        "Put the table's groups into the general structure. What is the SMILES of {}?",
        "将表中的取代基代入通式，{}的 SMILES 是哪一个？",
        row_name(rows[0]),
    )
    products = (scope.setup.product((aryls[corner], *rows[0].groups[1:])) for corner in corners)
    return structures(text, [notation(species) for species in products])


def esmiles_of_general_product(scope: SubstrateScope, rng: Random) -> Draft | None:
    if scope.setup.reaction.is_chiral and rng.random() < 0.7:
        wrong = replace(scope, setup=replace(scope.setup, mirrored=not scope.setup.mirrored))
    else:
        names = variable_names(len(scope.variables))
        wrong = replace(scope, variables=tuple(other(v, names, rng) for v in scope.variables))
    positions = scope.position, other(scope.position, (ORTHO, META, PARA), rng)
    corners: list[Species] = [
        variant.setup.product(replace(variant, position=position).generic_groups)
        for variant, position in square((scope, wrong), positions)
    ]
    text = bilingual(
        "What is the E-SMILES of the general product {}?",
        "产物通式{}的 E-SMILES 是哪一个？",
        scope.setup.numbers[-1],
    )
    return structures(text, [notation(species) for species in corners])


def yield_by_substituent(scope: SubstrateScope, rng: Random) -> Draft | None:
    all_groups = [group for row in scope.rows for group in row.groups]
    # The reaction's own ring may bear an alkyl group too, so Me and Et would be ambiguous.
    unambiguous = [
        row
        for row in scope.rows
        if row.groups[0].substituent not in ("", "Me", "Et")
        and all_groups.count(row.groups[0]) == 1
    ]
    if not (rows := neighbours(unambiguous, rng)):
        return None
    text = bilingual(
        "What is the yield of the product that contains a {} group?",
        "含有{}基团的产物收率是多少？",
        rows[0].groups[0].name,
    )
    return Draft(text, [percent(row.yield_percent) for row in rows])


def substituent_effect(scope: SubstrateScope, rng: Random) -> Draft:
    best, second, *_, worst = scope.para_series
    chinese = {"donating": "给电子", "withdrawing": "吸电子"}
    effects = [Phrase(e, chinese[e]) for e in (best.groups[0].effect, worst.groups[0].effect)]
    pairs = square((effects[0], effects[1]), (best.label, second.label))
    text = bilingual(
        "Products {} differ only in one para substituent. What is true of these four?",
        "产物{}仅在一个对位取代基上不同。关于这四个产物，下列哪种说法正确？",
        joined(sorted(row.label for row in scope.para_series)),
    )
    wording = (
        "Electron-{} groups give the higher yields, and {} has the highest.",
        "带{}基的产物收率较高，且{}的收率最高。",
    )
    return Draft(text, [bilingual(*wording, *pair) for pair in pairs])


def groups_of_product(scope: SubstrateScope, rng: Random) -> Draft:
    rows = neighbours(scope.rows, rng) or []
    text = bilingual("What is the substitution of {}?", "{}的取代基是什么？", row_name(rows[0]))
    return Draft(text, [_substitution(scope, row) for row in rows])


def best_groups(scope: SubstrateScope, rng: Random) -> Draft:
    highest = rng.random() < 0.5
    rows = rng.sample(scope.rows, 4)
    rows.sort(key=lambda row: row.yield_percent, reverse=highest)
    text = bilingual(
        "Which of these substitutions gives the {} yield?",
        "下列取代情况中，哪一种的收率{}？",
        EXTREMES[highest],
    )
    return Draft(text, [_substitution(scope, row) for row in rows])


def _substitution(scope: SubstrateScope, row: Example) -> Phrase:
    values = scope.values(row).items()
    return joined((bilingual("{} = {}", "{} = {}", v, term(group)) for v, group in values), zh="，")
