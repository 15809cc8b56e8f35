"""Question templates for conditions, optimisation tables, mechanisms and routes."""

from collections.abc import Collection
from itertools import pairwise, permutations
from math import prod
from random import Random
from typing import Protocol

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
    with_others,
)
from rxneval.qa.generated.ask.products import structures
from rxneval.qa.generated.ask.results import row_name
from rxneval.qa.generated.library import reactions
from rxneval.qa.generated.mechanism import Intermediate, LabelledMechanism
from rxneval.qa.generated.optimisation import Optimisation
from rxneval.qa.generated.routes import STEPS, YIELDS, Synthesis
from rxneval.qa.generated.setup import SOLVENT, TEMPERATURE, TIME, Setup


class UnderConditions(Protocol):
    @property
    def setup(self) -> Setup: ...


def reaction_name(figure: UnderConditions, rng: Random) -> Draft:
    names = with_others(
        figure.setup.reaction.name, (reaction.name for reaction in reactions()), rng
    )
    text = bilingual("Which named reaction does the figure show?", "图中展示的是哪一个人名反应？")
    return Draft(text, [term(name) for name in names])


def reaction_time(figure: UnderConditions, rng: Random) -> Draft:
    times = with_others(figure.setup.conditions[TIME], figure.setup.choices(TIME), rng)
    text = bilingual("For how long is the reaction run?", "该反应的反应时间是多久？")
    return Draft(text, [term(time) for time in times])


def temperature_and_time(figure: UnderConditions, rng: Random) -> Draft:
    pairs = square(*(_right_and_wrong(figure.setup, factor, rng) for factor in (TEMPERATURE, TIME)))
    text = bilingual(
        "At what temperature, and for how long, is the reaction run?",
        "该反应的温度和时间分别是多少？",
    )
    return Draft(text, [bilingual("{}, {}", "{}，{}", *pair) for pair in pairs])


def amounts_of_named_reagents(figure: UnderConditions, rng: Random) -> Draft | None:
    setup = figure.setup
    if len(setup.amounts) < 2:
        return None
    roles = rng.sample(list(setup.amounts), 2)
    names = (setup.conditions[role] for role in roles)
    text = bilingual(
        "How much {} and how much {} are used, in that order?", "{}和{}的用量分别是多少？", *names
    )
    return Draft(text, _amounts(setup, roles, rng))


def roles_of_coloured_reagents(figure: UnderConditions, rng: Random) -> Draft | None:
    setup = figure.setup
    if not setup.coloured:
        return None
    pairs = with_others(setup.coloured, permutations(setup.reaction.reagents, 2), rng)
    text = bilingual(
        "In the reaction conditions, one component is printed in blue and one in red. "
        "What are their roles?",
        "反应条件中以蓝色和红色标出的两种组分各起什么作用？",
    )
    return Draft(
        text, [bilingual("blue: {}; red: {}", "蓝色：{}；红色：{}", *pair) for pair in pairs]
    )


def _right_and_wrong(setup: Setup, factor: str, rng: Random) -> tuple[str, str]:
    return setup.conditions[factor], other(setup.conditions[factor], setup.choices(factor), rng)


def _amounts(setup: Setup, roles: list[str], rng: Random) -> list[Phrase]:
    def right_and_wrong(role: str) -> tuple[str, str]:
        wrong = other(setup.amounts[role], setup.reaction.reagents[role].amounts, rng)
        return setup.amount(role), setup.amount(role, wrong)

    return [
        bilingual("{} and {}", "{}和{}", *pair) for pair in square(*map(right_and_wrong, roles))
    ]


def condition_of_entry(table: Optimisation, rng: Random) -> Draft | None:
    """Ask about a column that has a heading of its own."""
    headed = [
        factor for factor in table.factors if table.names_roles or factor in (SOLVENT, TEMPERATURE)
    ]
    if not headed:
        return None
    factor = rng.choice(headed)
    entries = rng.sample(table.series(factor), 4)
    text = bilingual(
        "Which {0} is used in {1}?", "{1}所用的{0}是哪一项？", factor, row_name(entries[0])
    )
    return Draft(text, [term(entry.conditions[factor]) for entry in entries])


def entry_with_condition(table: Optimisation, rng: Random) -> Draft | None:
    entries = neighbours([entry for entry in table.rows if entry.varied], rng)
    if not entries:
        return None
    factor = entries[0].varied
    value = entries[0].conditions[factor]
    if factor == TEMPERATURE:
        text = bilingual("Which entry was run at {}?", "哪个条目的反应温度为{}？", value)
    else:
        text = bilingual("Which entry has {} as its {}?", "哪个条目以{}为{}？", value, factor)
    return Draft(text, [row_name(entry) for entry in entries])


def reagent_in_entry(table: Optimisation, rng: Random) -> Draft:
    role = rng.choice([factor for factor in table.factors if factor not in (SOLVENT, TEMPERATURE)])
    entries = rng.sample(table.series(role), 4)
    text = bilingual(
        "Which reagent is the {0} in {1}?", "{1}中哪种试剂用作{0}？", role, row_name(entries[0])
    )
    return Draft(text, [term(entry.conditions[role]) for entry in entries])


def role_that_differs(table: Optimisation, rng: Random) -> Draft | None:
    if len(table.factors) < 4:
        return None
    factors = rng.sample(table.factors, 4)
    text = bilingual(
        "What is the only thing that differs between {} and {}?",
        "{}与{}的反应条件只有一处不同，不同的是哪一项？",
        *map(row_name, rng.sample(table.series(factors[0]), 2)),
    )
    return Draft(text, [bilingual("the {}", "{}", factor) for factor in factors])


def effect_of_change(table: Optimisation, rng: Random) -> Draft | None:
    factor = rng.choice([factor for factor in table.factors if factor != TEMPERATURE])
    before, after, neighbour = rng.sample(table.series(factor), 3)
    change, wrong = (row.yield_percent - before.yield_percent for row in (after, neighbour))
    if abs(change) == abs(wrong):
        return None
    rises, falls = Phrase("rises", "提高"), Phrase("falls", "降低")
    directions = (rises, falls) if change > 0 else (falls, rises)  # no two entries tie
    pairs = square(directions, (abs(change), abs(wrong)))
    text = bilingual(
        "What happens to the yield when {} is replaced by {}, with all else the same?",
        "其他条件不变，将{}换成{}后，收率如何变化？",
        before.conditions[factor],
        after.conditions[factor],
    )
    return Draft(
        text,
        [bilingual("It {} by {}.", "{}{}", direction, points(size)) for direction, size in pairs],
    )


def points(count: int) -> Phrase:
    english = "{} percentage point" if count == 1 else "{} percentage points"
    return bilingual(english, "{}个百分点", count)


def _mechanism_arrow(stage: Intermediate) -> Phrase:
    return term(f"{stage.label} → {stage.next_label}")


def name_of_step(mechanism: LabelledMechanism, rng: Random) -> Draft:
    stages = rng.sample(mechanism.stages, 4)
    text = bilingual(
        "Which step of the mechanism turns {} into {}?",
        "在图示机理中，由{}转化为{}的是哪一步？",
        stages[0].label,
        stages[0].next_label,
    )
    return Draft(text, [term(stage.step.step) for stage in stages])


def place_of_step(mechanism: LabelledMechanism, rng: Random) -> Draft | None:
    if not mechanism.is_cycle:  # along a pathway, the order of the steps is common knowledge
        return None
    stages = rng.sample(mechanism.stages, 4)
    text = bilingual(
        "Which step of the catalytic cycle is the {}?",
        "催化循环中的哪一步是“{}”？",
        stages[0].step.step,
    )
    return Draft(text, [_mechanism_arrow(stage) for stage in stages])


def species_after_step(mechanism: LabelledMechanism, rng: Random) -> Draft | None:
    if not mechanism.is_cycle:
        return None
    stages = rng.sample(mechanism.stages, 4)
    text = bilingual(
        "Which species of the catalytic cycle is formed directly by the {}?",
        "催化循环中，“{}”这一步直接生成哪个物种？",
        stages[0].step.step,
    )
    return Draft(text, [bilingual("species {}", "物种{}", stage.next_label) for stage in stages])


def step_of_compound(mechanism: LabelledMechanism, rng: Random) -> Draft | None:
    if not mechanism.is_cycle:
        return None
    *reactants, product = mechanism.setup.numbers
    entering = ("In which step does compound {} enter the cycle?", "化合物{}在哪一步进入催化循环？")
    leaving = ("In which step is product {} released?", "产物{}在哪一步被释放出来？")
    events = [(stage, leaving, product) for stage in mechanism.stages if "#P" in stage.step.loses]
    events += [
        (stage, entering, number)
        for stage in mechanism.stages
        for place, number in enumerate(reactants, 1)
        if f"#{place}" in stage.step.adds
    ]
    stage, wording, number = rng.choice(events)
    stages = with_others(stage, mechanism.stages, rng)
    return Draft(bilingual(*wording, number), [_mechanism_arrow(stage) for stage in stages])


def order_of_steps(mechanism: LabelledMechanism, rng: Random) -> Draft | None:
    if not mechanism.is_cycle:
        return None
    starts = rng.sample(range(len(mechanism.stages)), 4)
    names = [stage.step.step for stage in mechanism.stages]
    text = bilingual(
        "Starting from species {}, in what order do the steps of the cycle occur?",
        "从物种{}出发，催化循环依次经历哪些步骤？",
        mechanism.stages[starts[0]].label,
    )
    return Draft(text, [joined(names[i:] + names[:i], " → ", " → ") for i in starts])


def bond_broken(mechanism: LabelledMechanism, rng: Random) -> Draft | None:
    text = bilingual(
        "Which of the lettered bonds in the starting materials is broken in the overall reaction?",
        "原料中用字母标出的化学键里，哪一根在总反应中发生断裂？",
    )
    return _bonds(text, mechanism.reactant_bonds)


def bond_formed(mechanism: LabelledMechanism, rng: Random) -> Draft | None:
    text = bilingual(
        "Which of the lettered bonds in the product is newly formed in the reaction?",
        "产物中用字母标出的化学键里，哪一根是该反应新生成的？",
    )
    return _bonds(text, mechanism.product_bonds)


def _bonds(text: Phrase, letters: Collection[str]) -> Draft | None:
    return (
        Draft(text, [bilingual("bond {}", "键{}", letter) for letter in letters])
        if letters
        else None
    )


def _compound(route: Synthesis, index: int, wording: tuple[str, str]) -> Draft | None:
    written = [route.compounds(start)[index] for start in range(4)]
    return structures(bilingual(*wording, route.labels[index]), written)


def smiles_of_compound(route: Synthesis, rng: Random) -> Draft | None:
    index = rng.choice([index for index in range(STEPS + 1) if index not in route.undrawn])
    wording = "What is the SMILES of compound {}?", "化合物{}的 SMILES 是哪一个？"
    return _compound(route, index, wording)


def starting_material(route: Synthesis, rng: Random) -> Draft | None:
    wording = (
        "Starting material {} is not drawn. Working the route backwards, what is it?",
        "图中未画出起始原料{}。根据该路线逆推，它的结构是哪一个？",
    )
    return _compound(route, 0, wording)


def undrawn_intermediate(route: Synthesis, rng: Random) -> Draft | None:
    wording = (
        "Intermediate {} is not drawn. From the steps before and after it, what is it?",
        "图中未画出中间体{}。根据其前后的反应推断，它的结构是哪一个？",
    )
    return _compound(route, route.undrawn[1], wording)


def order_of_transformations(route: Synthesis, rng: Random) -> Draft:
    text = bilingual(
        "Which sequence of reactions leads from {} to {}?",
        "由{}合成{}依次经历了哪些反应？",
        route.labels[0],
        route.labels[-1],
    )
    paths = (route.steps, *route.alternatives)
    return Draft(text, [joined((step.name for step in path), " → ", " → ") for path in paths])


def overall_yield(route: Synthesis, rng: Random) -> Draft | None:
    start = rng.randrange(STEPS - 2)
    fixed, first, second = rng.sample(route.yields_percent[start : start + 3], 3)
    wrong = rng.sample([value for value in YIELDS if value not in route.yields_percent], 2)
    corners = square((first, wrong[0]), (second, wrong[1]))
    totals = [round(fixed * prod(corner) / 100**2) for corner in corners]
    if any(high - low < 3 for low, high in pairwise(sorted(totals))):
        return None
    text = bilingual(
        "To the nearest per cent, what is the overall yield from {} to {}?",
        "由{}到{}的总收率约为多少？",
        route.labels[start],
        route.labels[start + 3],
    )
    return Draft(text, [percent(total) for total in totals])


def _route_arrow(route: Synthesis, step: int) -> Phrase:
    return term(f"{route.labels[step]} → {route.labels[step + 1]}")


def yield_of_step(route: Synthesis, rng: Random) -> Draft:
    steps = neighbours(range(STEPS), rng, int) or []
    text = bilingual(
        "What is the yield of the step {}?", "{}这一步的收率是多少？", _route_arrow(route, steps[0])
    )
    return Draft(text, [percent(route.yields_percent[step]) for step in steps])


def step_with_yield(route: Synthesis, rng: Random) -> Draft:
    steps = neighbours(range(STEPS), rng, int) or []
    value = percent(route.yields_percent[steps[0]])
    text = bilingual("Which step has a yield of {}?", "哪一步的收率为{}？", value)
    return Draft(text, [_route_arrow(route, step) for step in steps])
