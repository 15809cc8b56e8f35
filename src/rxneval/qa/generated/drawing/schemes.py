"""Reaction schemes: numbered compounds, arrows with their conditions, and rows of them."""

from collections.abc import Collection, Sequence

from rxneval.qa.generated.drawing.boxes import BLACK, BLUE, RED, Box, column, line, row, space, text
from rxneval.qa.generated.drawing.structures import molecule
from rxneval.qa.generated.groups import Group
from rxneval.qa.generated.setup import SOLVENT, TEMPERATURE, TIME, Setup

WIDTH = 470.0  # of a figure across both columns of a page
_WIDEST = 1.4 * WIDTH


def bold(label: object) -> str:
    return f"<b>{label}</b>"


def captioned(drawing: Box, *lines: str) -> Box:
    return column([drawing, space(height=3), *map(text, lines)], axis_of=0)


def arrow(above: Sequence[Box], below: Sequence[Box]) -> Box:
    length = max([42.0, *(box.width + 12 for box in (*above, *below))])
    shaft = line([(0, 0), (length, 0)], head=True)
    parts = [*above, space(height=2), shaft, space(height=2), *below]
    return column(parts, axis_of=len(above) + 1)


def conditions_arrow(setup: Setup, varied: Collection[str] = (), stand_in: str = "") -> Box:
    """Reagents above; solvent, temperature and time below.

    A varied reagent is shown by its role, or all of them together by `stand_in`.
    """
    colours = dict(zip(setup.coloured, (BLUE, RED), strict=False))

    def written(factor: str) -> Box:
        name = "<i>T</i>" if factor == TEMPERATURE else factor
        name = name if factor in varied else setup.conditions[factor]
        return text(setup.with_amount(factor, name), colour=colours.get(factor, BLACK))

    roles = [role for role in setup.reaction.reagents if role != SOLVENT]
    reagents = [written(role) for role in roles if not (stand_in and role in varied)]
    reagents = [text(stand_in)] * bool(stand_in) + reagents
    comma = text(", ")
    medium = row([written(SOLVENT), comma, written(TEMPERATURE), comma, written(TIME)])
    split = 3 if len(reagents) == 3 else 2
    return arrow(reagents[:split], [*reagents[split:], medium])


def equation(
    reactants: Sequence[Box], products: Sequence[Box], shaft: Box, captions: Sequence[str]
) -> Box:
    """Join the drawings, with their captions level. A wide equation breaks before its arrow."""
    numbered = iter(captions)

    def side(drawings: Sequence[Box], depth: float) -> Box:
        parts = []
        for drawing in drawings:
            below = space(height=depth - drawing.height + drawing.axis)
            parts += [text("+", 11), captioned(column([drawing, below], axis_of=0), next(numbered))]
        return row(parts[1:], gap=9)

    def depth(drawings: Sequence[Box]) -> float:
        return max(drawing.height - drawing.axis for drawing in drawings)

    both = [*reactants, *products]
    if sum(box.width + 18 for box in (*both, shaft)) <= _WIDEST:
        return row([side(reactants, depth(both)), shaft, side(products, depth(both))], gap=9)
    first, second = side(reactants, depth(reactants)), side(products, depth(products))
    return column([first, row([space(30), shaft, second], gap=9)], gap=8, align=0)


def plain_equation(setup: Setup, groups: Sequence[Group], shaft: Box, suffix: str = "") -> Box:
    reactants = [molecule(each) for each in setup.reactants(groups)]
    return equation(reactants, [molecule(setup.product(groups))], shaft, numbers(setup, suffix))


def numbers(setup: Setup, suffix: str = "") -> list[str]:
    return [bold(f"{number}{suffix}") for number in setup.numbers]


def sequence(compounds: Sequence[Box], arrows: Sequence[Box]) -> Box:
    """Compounds with arrows between them, broken into lines as a route is printed."""
    lines = [[compounds[0]]]
    for step in zip(arrows, compounds[1:], strict=True):
        if sum(box.width + 9 for box in (*lines[-1], *step)) > 1.08 * WIDTH:
            lines.append([])
        lines[-1] += step
    return column([row(boxes, gap=9) for boxes in lines], gap=16, align=0)
