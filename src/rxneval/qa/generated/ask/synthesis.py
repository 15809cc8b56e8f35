"""Questions about a multi-step route."""

from itertools import pairwise
from math import prod
from random import Random

from rxneval.qa.generated.ask.options import (
    Draft,
    Phrase,
    joined,
    neighbours,
    percent,
    say,
    square,
    term,
)
from rxneval.qa.generated.ask.products import structures
from rxneval.qa.generated.routes import STEPS, YIELDS, Synthesis


def _compound(route: Synthesis, index: int, wording: tuple[str, str]) -> Draft | None:
    written = [route.compounds(start)[index] for start in range(4)]
    return structures(say(*wording, route.labels[index]), written)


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
    text = say(
        "Which sequence of reactions leads from {} to {}?",
        "由{}合成{}依次经历了哪些反应？",
        route.labels[0],
        route.labels[-1],
    )
    paths = (route.steps, *route.rivals)
    return Draft(text, [joined((step.name for step in path), " → ", " → ") for path in paths])


def overall_yield(route: Synthesis, rng: Random) -> Draft | None:
    start = rng.randrange(STEPS - 2)
    fixed, first, second = rng.sample(route.yields_percent[start : start + 3], 3)
    wrong = rng.sample([value for value in YIELDS if value not in route.yields_percent], 2)
    corners = square((first, wrong[0]), (second, wrong[1]))
    totals = [round(fixed * prod(corner) / 100**2) for corner in corners]
    if any(high - low < 3 for low, high in pairwise(sorted(totals))):
        return None
    text = say(
        "To the nearest per cent, what is the overall yield from {} to {}?",
        "由{}到{}的总收率约为多少？",
        route.labels[start],
        route.labels[start + 3],
    )
    return Draft(text, [percent(total) for total in totals])


def _arrow(route: Synthesis, step: int) -> Phrase:
    return term(f"{route.labels[step]} → {route.labels[step + 1]}")


def yield_of_step(route: Synthesis, rng: Random) -> Draft:
    steps = neighbours(range(STEPS), rng, int) or []
    text = say(
        "What is the yield of the step {}?", "{}这一步的收率是多少？", _arrow(route, steps[0])
    )
    return Draft(text, [percent(route.yields_percent[step]) for step in steps])


def step_with_yield(route: Synthesis, rng: Random) -> Draft:
    steps = neighbours(range(STEPS), rng, int) or []
    value = percent(route.yields_percent[steps[0]])
    text = say("Which step has a yield of {}?", "哪一步的收率为{}？", value)
    return Draft(text, [_arrow(route, step) for step in steps])
