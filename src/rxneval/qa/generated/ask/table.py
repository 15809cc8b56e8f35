"""Questions about an optimisation table."""

from random import Random

from rxneval.qa.generated.ask.options import Draft, Phrase, neighbours, say, square, term
from rxneval.qa.generated.ask.results import name
from rxneval.qa.generated.optimisation import Optimisation
from rxneval.qa.generated.setup import SOLVENT, TEMPERATURE


def condition_of_entry(table: Optimisation, rng: Random) -> Draft | None:
    """Ask about a column that has a heading of its own."""
    headed = [f for f in table.factors if table.names_roles or f in (SOLVENT, TEMPERATURE)]
    if not headed:
        return None
    factor = rng.choice(headed)
    entries = rng.sample(table.series(factor), 4)
    text = say("Which {0} is used in {1}?", "{1}所用的{0}是哪一项？", factor, name(entries[0]))
    return Draft(text, [term(entry.conditions[factor]) for entry in entries])


def entry_with_condition(table: Optimisation, rng: Random) -> Draft | None:
    if not (entries := neighbours([entry for entry in table.rows if entry.varied], rng)):
        return None
    factor = entries[0].varied
    value = entries[0].conditions[factor]
    if factor == TEMPERATURE:
        text = say("Which entry was run at {}?", "哪个条目的反应温度为{}？", value)
    else:
        text = say("Which entry has {} as its {}?", "哪个条目以{}为{}？", value, factor)
    return Draft(text, [name(entry) for entry in entries])


def reagent_in_entry(table: Optimisation, rng: Random) -> Draft:
    role = rng.choice([f for f in table.factors if f not in (SOLVENT, TEMPERATURE)])
    entries = rng.sample(table.series(role), 4)
    text = say("Which reagent is the {0} in {1}?", "{1}中哪种试剂用作{0}？", role, name(entries[0]))
    return Draft(text, [term(entry.conditions[role]) for entry in entries])


def role_that_differs(table: Optimisation, rng: Random) -> Draft | None:
    if len(table.factors) < 4:
        return None
    factors = rng.sample(table.factors, 4)
    text = say(
        "What is the only thing that differs between {} and {}?",
        "{}与{}的反应条件只有一处不同，不同的是哪一项？",
        *map(name, rng.sample(table.series(factors[0]), 2)),
    )
    return Draft(text, [say("the {}", "{}", factor) for factor in factors])


def effect_of_change(table: Optimisation, rng: Random) -> Draft | None:
    factor = rng.choice([factor for factor in table.factors if factor != TEMPERATURE])
    before, after, neighbour = rng.sample(table.series(factor), 3)
    change, wrong = (row.yield_percent - before.yield_percent for row in (after, neighbour))
    if abs(change) == abs(wrong):
        return None
    ways = [Phrase("rises", "提高"), Phrase("falls", "降低")]
    pairs = square((ways[change < 0], ways[change > 0]), (abs(change), abs(wrong)))
    text = say(
        "What happens to the yield when {} is replaced by {}, with all else the same?",
        "其他条件不变，将{}换成{}后，收率如何变化？",
        before.conditions[factor],
        after.conditions[factor],
    )
    return Draft(text, [say("It {} by {}.", "{}{}", way, points(size)) for way, size in pairs])


def points(count: int) -> Phrase:
    return say("{} percentage point" + "s" * (count != 1), "{}个百分点", count)
