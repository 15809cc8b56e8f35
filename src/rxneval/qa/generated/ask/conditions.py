"""Questions about what is written around a reaction's arrow."""

from itertools import permutations
from random import Random
from typing import Protocol

from rxneval.qa.generated.ask.options import Draft, Phrase, other, say, square, term, with_others
from rxneval.qa.generated.library import reactions
from rxneval.qa.generated.setup import TEMPERATURE, TIME, Setup


class UnderConditions(Protocol):
    @property
    def setup(self) -> Setup: ...


def reaction_name(figure: UnderConditions, rng: Random) -> Draft:
    names = with_others(figure.setup.reaction.name, (r.name for r in reactions()), rng)
    text = say("Which named reaction does the figure show?", "图中展示的是哪一个人名反应？")
    return Draft(text, [term(name) for name in names])


def reaction_time(figure: UnderConditions, rng: Random) -> Draft:
    times = with_others(figure.setup.conditions[TIME], figure.setup.choices(TIME), rng)
    text = say("For how long is the reaction run?", "该反应的反应时间是多久？")
    return Draft(text, [term(time) for time in times])


def temperature_and_time(figure: UnderConditions, rng: Random) -> Draft:
    pairs = square(*(_right_and_wrong(figure.setup, f, rng) for f in (TEMPERATURE, TIME)))
    text = say(
        "At what temperature, and for how long, is the reaction run?",
        "该反应的温度和时间分别是多少？",
    )
    return Draft(text, [say("{}, {}", "{}，{}", *pair) for pair in pairs])


def amounts_of_named_reagents(figure: UnderConditions, rng: Random) -> Draft | None:
    setup = figure.setup
    if len(setup.amounts) < 2:
        return None
    roles = rng.sample(list(setup.amounts), 2)
    names = (setup.conditions[role] for role in roles)
    text = say(
        "How much {} and how much {} are used, in that order?", "{}和{}的用量分别是多少？", *names
    )
    return Draft(text, _amounts(setup, roles, rng))


def roles_of_coloured_reagents(figure: UnderConditions, rng: Random) -> Draft | None:
    setup = figure.setup
    if not setup.coloured:
        return None
    pairs = with_others(setup.coloured, permutations(setup.reaction.reagents, 2), rng)
    text = say(
        "In the reaction conditions, one component is printed in blue and one in red. "
        "What are their roles?",
        "反应条件中以蓝色和红色标出的两种组分各起什么作用？",
    )
    return Draft(text, [say("blue: {}; red: {}", "蓝色：{}；红色：{}", *pair) for pair in pairs])


def _right_and_wrong(setup: Setup, factor: str, rng: Random) -> tuple[str, str]:
    return setup.conditions[factor], other(setup.conditions[factor], setup.choices(factor), rng)


def _amounts(setup: Setup, roles: list[str], rng: Random) -> list[Phrase]:
    def right_and_wrong(role: str) -> tuple[str, str]:
        wrong = other(setup.amounts[role], setup.reaction.reagents[role].amounts, rng)
        return setup.amount(role), setup.amount(role, wrong)

    return [say("{} and {}", "{}和{}", *pair) for pair in square(*map(right_and_wrong, roles))]
