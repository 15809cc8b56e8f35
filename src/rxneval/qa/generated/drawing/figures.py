"""Figures: equations, cycles, optimisation tables, scopes and routes, with their captions."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from rxneval.qa.generated.bonds import BondRef
from rxneval.qa.generated.drawing.boxes import (
    BLACK,
    BLUE,
    RED,
    TEXT_SIZE,
    Box,
    Ink,
    column,
    line,
    overlap,
    overlay,
    padded,
    row,
    rule,
    space,
    text,
    wrapped,
)
from rxneval.qa.generated.drawing.structures import LetteredBond, molecule
from rxneval.qa.generated.groups import Group
from rxneval.qa.generated.mechanism import LabelledMechanism
from rxneval.qa.generated.molecules import Species
from rxneval.qa.generated.optimisation import Optimisation
from rxneval.qa.generated.panels.schemes import Panel, ReactionScheme
from rxneval.qa.generated.routes import Synthesis
from rxneval.qa.generated.scope import Example, SubstrateScope
from rxneval.qa.generated.setup import SOLVENT, TEMPERATURE, TIME, Setup

_BELOW_ARROW = (SOLVENT, TEMPERATURE, TIME)
_ARROW_WIDTH = 150
_BOND_COLOURS = ((0.0, 0.52, 0.2), (0.78, 0.1, 0.62), (0.9, 0.45, 0.0), (0.0, 0.56, 0.68))
WIDTH = 470.0  # of a figure across both columns of a page
_MAX_EQUATION_WIDTH = 1.4 * WIDTH
_CYCLE_ASPECT_RATIO = 1.3
_MIN_ARC_LENGTH = 46.0
_CLEARANCE = 6.0
_SIDE_ARROW_SIZE = 19.0  # how far a side arrow reaches along the arc and away from it

Placed = tuple[Box, float, float]


class Artwork(NamedTuple):
    noun: str  # "Table" or "Scheme"
    title: str
    body: Box
    footnote: str

    def framed(self, number: int) -> Box:
        width = max(WIDTH, self.body.width)
        caption = f"{bold(self.noun)} {bold(f'{number}.')} {self.title}"
        parts = [wrapped(caption, width, 10, "serif"), space(height=9), padded(self.body, width)]
        if self.footnote:
            parts += [space(height=7), wrapped(self.footnote, width, 8.5, "serif")]
        return column(parts, align=0)


def optimisation_table(table: Optimisation, suffix: str = "") -> Artwork:
    """Draw an optimisation table under its equation. `suffix` follows the compound numbers."""
    setup = table.setup
    reagents = [factor for factor in table.factors if factor not in (SOLVENT, TEMPERATURE)]
    rows = []
    for entry in table.rows:
        named = {factor: entry.conditions[factor] for factor in table.factors}
        cells = {"entry": entry.label}
        if table.names_roles:
            cells |= {role: named[role] for role in reagents}
        else:
            cells["reagents"] = ", ".join(setup.with_amount(role, named[role]) for role in reagents)
        if SOLVENT in named:
            cells[SOLVENT] = named[SOLVENT]
        if TEMPERATURE in named:
            cells["<i>T</i> (°C)"] = named[TEMPERATURE].removesuffix(" °C")
        rows.append(cells | _results(entry.yield_percent, entry.ee_percent))
    shaft = conditions_arrow(setup, table.factors, "" if table.names_roles else "reagents")
    scheme = plain_equation(setup, table.groups, shaft, suffix)
    body = column([scheme, _table(rows, scheme.width)], gap=10)
    title = f"Optimisation of the {setup.reaction.name}"
    return Artwork("Table", title, body, _footnotes(setup.reaction.is_enantioselective))


def scope_figure(scope: SubstrateScope, *, names_conditions: bool = True) -> Artwork:
    """Draw a substrate scope, as a Markush table or as a grid of products."""
    setup = scope.setup
    shaft = (
        conditions_arrow(setup)
        if names_conditions
        else arrow([text("standard")], [text("conditions")])
    )
    scheme = plain_equation(setup, scope.generic_groups, shaft)
    selective = setup.reaction.is_enantioselective
    if scope.variables:
        rows = [
            {"entry": str(number), **scope.values(example), "product": bold(example.label)}
            | _results(example.yield_percent, example.ee_percent)
            for number, example in enumerate(scope.rows, 1)
        ]
        body = column([scheme, _table(rows, scheme.width)], gap=10)
        title = f"Variation of the substituents in the {setup.reaction.name}"
        return Artwork("Table", title, body, _footnotes(selective))
    grid = _grid(scope)
    body = column([scheme, rule(max(grid.width, scheme.width)), grid], gap=10)
    note = "Yields are of isolated products."
    if selective:
        note += " Selectivities were determined by chiral HPLC."
    return Artwork("Scheme", f"Scope of the {setup.reaction.name}", body, note)


def mechanism_figure(mechanism: LabelledMechanism, *, with_example: bool = True) -> Artwork:
    """Draw a catalytic cycle or a pathway, optionally under an example with lettered bonds."""
    setup = mechanism.setup

    def arrow_labels(words: str, sign: str = "") -> list[Box]:
        return [text(sign + mechanism.numbered(words))] if words else []

    def side_label(words: str) -> Box | None:
        return text(mechanism.numbered(words)) if words else None

    drawings = [
        captioned(molecule(stage.species, roomy=True), bold(stage.label))
        for stage in mechanism.stages
    ]
    steps = [stage.step for stage in mechanism.stages]
    if mechanism.is_cycle:
        body = cycle(
            [
                CycleStage(drawing, side_label(step.adds), side_label(step.loses))
                for drawing, step in zip(drawings, steps, strict=True)
            ]
        )
    else:
        product = captioned(molecule(setup.product(), roomy=True), bold(setup.numbers[-1]))
        arrows = [arrow(arrow_labels(step.adds), arrow_labels(step.loses, "– ")) for step in steps]
        body = sequence([*drawings, product], arrows)
    if with_example:
        example = _lettered_example(mechanism)
        body = column([example, rule(max(WIDTH, example.width)), body], gap=12)
    title = f"Proposed mechanism of the {setup.reaction.name}"
    return Artwork("Scheme", title, body, setup.reaction.note)


def route_figure(route: Synthesis) -> Artwork:
    """Draw a multi-step route."""
    compounds = [
        text(bold(label), 10)
        if i in route.undrawn
        else captioned(molecule(Species(smiles)), bold(label))
        for i, (smiles, label) in enumerate(zip(route.compounds(), route.labels, strict=True))
    ]
    arrows = [
        arrow([text(above)], [text(below), text(f"{percent}%")])
        for (above, below), percent in zip(route.conditions, route.yields_percent, strict=True)
    ]
    title = f"Synthesis of {bold(route.labels[-1])} from {bold(route.labels[0])}"
    return Artwork("Scheme", title, sequence(compounds, arrows), "")


def panel_figure(panel: Panel) -> Artwork:
    """Draw up to four reactions, one under another."""

    def condition_labels(scheme: ReactionScheme, roles: Iterable[str]) -> list[Box]:
        boxes = []
        for role in roles:
            label = scheme.conditions[role]
            if role in scheme.amounts:
                label += f" ({scheme.amounts[role]})"
            boxes.append(wrapped(label, _ARROW_WIDTH, TEXT_SIZE, "sans", align=0.5))
        return boxes

    def draw_scheme(scheme: ReactionScheme) -> Box:
        above = condition_labels(
            scheme, (role for role in scheme.conditions if role not in _BELOW_ARROW)
        )
        if scheme.agents:
            above.insert(0, row([molecule(agent) for agent in scheme.agents], gap=14))
        medium = ", ".join(
            scheme.conditions[role] for role in _BELOW_ARROW if role in scheme.conditions
        )
        below = [wrapped(medium, _ARROW_WIDTH, TEXT_SIZE, "sans", align=0.5)] if medium else []
        products = [molecule(species) for species in scheme.products]
        if scheme is panel.lettered:
            products[0] = molecule(scheme.products[0], roomy=True, lettered=_lettered(panel.bonds))
        captions = [bold(number) for number in panel.numbers(scheme)]
        if scheme.printed_yield:
            captions[len(scheme.reactants)] += f", {scheme.printed_yield}"
        reactants = [molecule(species) for species in scheme.reactants]
        return equation(reactants, products, arrow(above, below), captions)

    equations = [draw_scheme(scheme) for scheme in panel.schemes]
    divider = rule(max(WIDTH, *(box.width for box in equations)), 0.3)
    parts = [equations[0]]
    for box in equations[1:]:
        parts += [divider, box]
    body = column(parts, gap=9)
    return Artwork("Scheme", panel.title, body, "")


def _lettered(bonds: dict[str, BondRef], place: int = 0) -> tuple[LetteredBond, ...]:
    """Colour the bonds in alphabetical order, so that the colours do not reveal the answer."""
    coloured = zip(sorted(bonds.items()), _BOND_COLOURS, strict=False)
    return tuple(
        (bond.atoms, letter, colour)
        for (letter, bond), colour in coloured
        if bond.molecule == place
    )


def _lettered_example(mechanism: LabelledMechanism) -> Box:
    setup, groups = mechanism.setup, mechanism.groups
    reactants = [
        molecule(species, roomy=True, lettered=_lettered(mechanism.reactant_bonds, place))
        for place, species in enumerate(setup.reactants(groups))
    ]
    product = molecule(
        setup.product(groups), roomy=True, lettered=_lettered(mechanism.product_bonds)
    )
    return equation(reactants, [product], conditions_arrow(setup), numbers(setup))


def _results(yield_percent: int, ee_percent: int | None) -> dict[str, str]:
    cells = {"yield (%)ᵃ": str(yield_percent)}
    return cells | {"ee (%)ᵇ": str(ee_percent)} if ee_percent else cells


def _footnotes(has_ee: bool) -> str:
    footnotes = "ᵃIsolated yield."
    if has_ee:
        footnotes += " ᵇDetermined by chiral HPLC."
    return footnotes


def _table(rows: Sequence[dict[str, str]], min_width: float) -> Box:
    cells = [[text(words, 9) for words in line] for line in (rows[0], *(r.values() for r in rows))]
    widths = [max(cell.width for cell in stack) for stack in zip(*cells, strict=True)]
    gap = max(14.0, (max(min_width, WIDTH) - sum(widths)) / len(widths))
    head, *body = (
        row([padded(cell, width + gap) for cell, width in zip(line, widths, strict=True)])
        for line in cells
    )
    heavy = rule(head.width, 0.9)
    return column([heavy, head, rule(head.width), *body, heavy], gap=2.2)


def _grid(scope: SubstrateScope) -> Box:
    def cell(example: Example) -> Box:
        excess = f", {example.ee_percent}% {example.excess}" if example.ee_percent else ""
        result = f"{bold(example.label)}, {example.yield_percent}%{excess}"
        box = captioned(molecule(scope.setup.product(example.groups)), result)
        return Box(box.width, box.height, box.height, box.marks)  # level along the captions

    lines: list[list[Box]] = [[]]
    for box in map(cell, scope.rows):
        if lines[-1] and sum(other.width + 16 for other in (*lines[-1], box)) > 1.1 * WIDTH:
            lines.append([])
        lines[-1].append(box)
    spare = [(WIDTH - sum(box.width for box in line)) / len(line) for line in lines]
    return column(
        [row(line, gap=max(16, gap)) for line, gap in zip(lines, spare, strict=True)], gap=12
    )


def bold(label: object) -> str:
    return f"<b>{label}</b>"


def captioned(drawing: Box, *lines: str) -> Box:
    """Put lines of text under a drawing."""
    return column([drawing, space(height=3), *map(text, lines)], axis_of=0)


def arrow(above: Sequence[Box], below: Sequence[Box]) -> Box:
    """Return a reaction arrow with labels above and below it."""
    length = max([42.0, *(box.width + 12 for box in (*above, *below))])
    shaft = line([(0, 0), (length, 0)], head=True)
    parts = [*above, space(height=2), shaft, space(height=2), *below]
    return column(parts, axis_of=len(above) + 1)


def conditions_arrow(setup: Setup, varied: Collection[str] = (), summary_label: str = "") -> Box:
    """Reagents above; solvent, temperature and time below.

    A varied reagent is shown by its role, or all of them together by `summary_label`.
    """
    colours = dict(zip(setup.coloured, (BLUE, RED), strict=False))

    def label(factor: str) -> Box:
        name = "<i>T</i>" if factor == TEMPERATURE else factor
        name = name if factor in varied else setup.conditions[factor]
        return text(setup.with_amount(factor, name), colour=colours.get(factor, BLACK))

    roles = [role for role in setup.reaction.reagents if role != SOLVENT]
    reagents = [text(summary_label)] if summary_label else []
    reagents += [label(role) for role in roles if not (summary_label and role in varied)]
    comma = text(", ")
    medium = row([label(SOLVENT), comma, label(TEMPERATURE), comma, label(TIME)])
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
    if sum(box.width + 18 for box in (*both, shaft)) <= _MAX_EQUATION_WIDTH:
        return row([side(reactants, depth(both)), shaft, side(products, depth(both))], gap=9)
    first, second = side(reactants, depth(reactants)), side(products, depth(products))
    return column([first, row([space(30), shaft, second], gap=9)], gap=8, align=0)


def plain_equation(setup: Setup, groups: Sequence[Group], shaft: Box, suffix: str = "") -> Box:
    """Return the equation of a setup with these groups, with `shaft` as its arrow."""
    reactants = [molecule(species) for species in setup.reactants(groups)]
    return equation(reactants, [molecule(setup.product(groups))], shaft, numbers(setup, suffix))


def numbers(setup: Setup, suffix: str = "") -> list[str]:
    """Return the bold compound numbers of the reactants and the product."""
    return [bold(f"{number}{suffix}") for number in setup.numbers]


def sequence(compounds: Sequence[Box], arrows: Sequence[Box]) -> Box:
    """Compounds with arrows between them, broken into lines as a route is printed."""
    lines = [[compounds[0]]]
    for step in zip(arrows, compounds[1:], strict=True):
        if sum(box.width + 9 for box in (*lines[-1], *step)) > 1.08 * WIDTH:
            lines.append([])
        lines[-1] += step
    return column([row(boxes, gap=9) for boxes in lines], gap=16, align=0)


class CycleStage(NamedTuple):
    """A species, and what is added and lost on the way to the next."""

    species: Box
    added: Box | None
    lost: Box | None


def cycle(stages: Sequence[CycleStage]) -> Box:
    """Return the smallest cycle in which nothing touches."""
    radius = 64
    while (drawing := _cycle_with_radius(stages, radius)) is None:
        radius += 5
    return drawing


def _cycle_with_radius(stages: Sequence[CycleStage], radius: float) -> Box | None:
    """Lay a cycle out, or return None if it is too crowded. Points are complex numbers, x + iy."""

    def ellipse(position: np.ndarray) -> np.ndarray:  # clockwise from the top, in stages
        angle = 2 * np.pi * position / len(stages)
        return radius * (_CYCLE_ASPECT_RATIO * np.sin(angle) - 1j * np.cos(angle))

    centres = ellipse(np.arange(len(stages)))
    species_boxes = [_centred(s.species, centre) for s, centre in zip(stages, centres, strict=True)]
    lines, labels = [], []
    for index, stage in enumerate(stages):
        arc = ellipse(np.linspace(index, index + 1, 60))
        arc = arc[~np.any([_covers(species_box, arc) for species_box in species_boxes], axis=0)]
        if np.abs(np.diff(arc)).sum() < _MIN_ARC_LENGTH:
            return None
        lines.append(_line_through(arc, head=True))
        for curve, label in _side_arrows(arc, stage):
            if any(_covers(species_box, curve).any() for species_box in species_boxes):
                return None
            lines.append(_line_through(curve, head=label[0] is stage.lost))
            labels.append(label)
    extents = [
        Ink(x, y, box.width, box.height, box.paint) for box, x, y in (*species_boxes, *labels)
    ]
    if any(overlap(*pair, margin=4) for pair in combinations(extents, 2)):
        return None
    return overlay([*species_boxes, *labels, *lines])


def _side_arrows(arc: np.ndarray, stage: CycleStage) -> Iterator[tuple[np.ndarray, Placed]]:
    middle = len(arc) // 2
    along = (arc[middle + 1] - arc[middle - 1]) / abs(arc[middle + 1] - arc[middle - 1])
    outward = along * -1j
    steps = np.linspace(0, 1, 14)
    for box, sign in ((stage.added, -1), (stage.lost, 1)):
        if box:
            reach = sign * along * (2 * steps - steps**2) * 0.85 + outward * steps**2 * 1.2
            curve = arc[middle] + _SIDE_ARROW_SIZE * reach
            # The label starts where the curve ends, and lies away from the ring and its partner.
            away = outward + 0.35 * sign * along
            shift_x = np.clip(2.5 * away.real, -1, 1) * (box.width / 2 + 2)
            shift_y = np.clip(1.4 * away.imag, -1, 1) * (box.height / 2 + 1)
            yield curve[::sign], _centred(box, curve[-1] + complex(shift_x, shift_y))


def _centred(box: Box, centre: complex) -> Placed:
    return box, centre.real - box.width / 2, centre.imag - box.height / 2


def _covers(placed: Placed, points: np.ndarray) -> np.ndarray:
    box, x, y = placed
    across = np.abs(points.real - x - box.width / 2) < box.width / 2 + _CLEARANCE
    return across & (np.abs(points.imag - y - box.height / 2) < box.height / 2 + _CLEARANCE)


def _line_through(points: np.ndarray, *, head: bool) -> Placed:
    drawn = line([(point.real, point.imag) for point in points], head=head)
    return drawn, points.real.min(), points.imag.min()
