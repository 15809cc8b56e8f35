"""Whole figures: optimisation tables, scopes, mechanisms and routes, with their captions."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rxneval.qa.generated.bonds import BondPlace
from rxneval.qa.generated.drawing import schemes
from rxneval.qa.generated.drawing.boxes import (
    TEXT_SIZE,
    Box,
    column,
    padded,
    row,
    rule,
    space,
    text,
    wrapped,
)
from rxneval.qa.generated.drawing.cycle import Station, cycle
from rxneval.qa.generated.drawing.schemes import WIDTH, arrow, bold, captioned, conditions_arrow
from rxneval.qa.generated.drawing.structures import LetteredBond, molecule
from rxneval.qa.generated.mechanism import LabelledMechanism
from rxneval.qa.generated.molecules import Species
from rxneval.qa.generated.optimisation import Optimisation
from rxneval.qa.generated.panels.schemes import Panel, ReactionScheme
from rxneval.qa.generated.routes import Synthesis
from rxneval.qa.generated.scope import Example, SubstrateScope
from rxneval.qa.generated.setup import SOLVENT, TEMPERATURE, TIME

_MEDIUM, _ARROW_WIDTH = (SOLVENT, TEMPERATURE, TIME), 150
_BOND_COLOURS = ((0.0, 0.52, 0.2), (0.78, 0.1, 0.62), (0.9, 0.45, 0.0), (0.0, 0.56, 0.68))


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
    scheme = schemes.plain_equation(setup, table.groups, shaft, suffix)
    body = column([scheme, _table(rows, scheme.width)], gap=10)
    title = f"Optimisation of the {setup.reaction.name}"
    return Artwork("Table", title, body, _footnotes(setup.reaction.is_enantioselective))


def scope_figure(scope: SubstrateScope, *, names_conditions: bool = True) -> Artwork:
    setup = scope.setup
    shaft = (
        conditions_arrow(setup)
        if names_conditions
        else arrow([text("standard")], [text("conditions")])
    )
    scheme = schemes.plain_equation(setup, scope.generic_groups, shaft)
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
    note = (
        "Yields are of isolated products."
        + " Selectivities were determined by chiral HPLC." * selective
    )
    return Artwork("Scheme", f"Scope of the {setup.reaction.name}", body, note)


def mechanism_figure(mechanism: LabelledMechanism, *, with_example: bool = True) -> Artwork:
    setup = mechanism.setup

    def aside(words: str, sign: str = "") -> list[Box]:
        return [text(sign + mechanism.numbered(words))] if words else []

    drawings = [captioned(molecule(s.species, roomy=True), bold(s.label)) for s in mechanism.stages]
    steps = [stage.step for stage in mechanism.stages]
    if mechanism.is_cycle:
        sides = [[next(iter(aside(words)), None) for words in (s.adds, s.loses)] for s in steps]
        body = cycle([Station(box, *side) for box, side in zip(drawings, sides, strict=True)])
    else:
        product = captioned(molecule(setup.product(), roomy=True), bold(setup.numbers[-1]))
        arrows = [arrow(aside(step.adds), aside(step.loses, "– ")) for step in steps]
        body = schemes.sequence([*drawings, product], arrows)
    if with_example:
        example = _lettered_example(mechanism)
        body = column([example, rule(max(WIDTH, example.width)), body], gap=12)
    title = f"Proposed mechanism of the {setup.reaction.name}"
    return Artwork("Scheme", title, body, setup.reaction.note)


def route_figure(route: Synthesis) -> Artwork:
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
    return Artwork("Scheme", title, schemes.sequence(compounds, arrows), "")


def panel_figure(panel: Panel) -> Artwork:
    def printed(scheme: ReactionScheme, roles: Iterable[str]) -> list[Box]:
        named = {role: scheme.conditions[role] for role in roles}
        words = (
            f"{x} ({scheme.amounts[r]})" if r in scheme.amounts else x for r, x in named.items()
        )
        return [wrapped(each, _ARROW_WIDTH, TEXT_SIZE, "sans", align=0.5) for each in words]

    def equation(scheme: ReactionScheme) -> Box:
        above = printed(scheme, (role for role in scheme.conditions if role not in _MEDIUM))
        above[:0] = [row([*map(molecule, scheme.agents)], gap=14)] if scheme.agents else []
        medium = ", ".join(scheme.conditions[role] for role in _MEDIUM if role in scheme.conditions)
        below = [wrapped(medium, _ARROW_WIDTH, TEXT_SIZE, "sans", align=0.5)] if medium else []
        products = [molecule(species) for species in scheme.products]
        if scheme is panel.lettered:
            products[0] = molecule(scheme.products[0], roomy=True, lettered=_lettered(panel.bonds))
        captions = [bold(number) for number in panel.numbers(scheme)]
        captions[len(scheme.reactants)] += f", {scheme.printed_yield}" * bool(scheme.printed_yield)
        reactants = [molecule(species) for species in scheme.reactants]
        return schemes.equation(reactants, products, arrow(above, below), captions)

    equations = [equation(scheme) for scheme in panel.schemes]
    divider = rule(max(WIDTH, *(each.width for each in equations)), 0.3)
    body = column([box for each in equations for box in (divider, each)][1:], gap=9)
    return Artwork("Scheme", panel.title, body, "")


def _lettered(bonds: dict[str, BondPlace], place: int = 0) -> tuple[LetteredBond, ...]:
    """Colours follow the alphabet, so they say nothing of which bond is the key."""
    coloured = zip(sorted(bonds.items()), _BOND_COLOURS, strict=False)
    return tuple((b.atoms, letter, c) for (letter, b), c in coloured if b.molecule == place)


def _lettered_example(mechanism: LabelledMechanism) -> Box:
    setup, groups = mechanism.setup, mechanism.groups
    reactants = [
        molecule(species, roomy=True, lettered=_lettered(mechanism.reactant_bonds, place))
        for place, species in enumerate(setup.reactants(groups))
    ]
    product = molecule(
        setup.product(groups), roomy=True, lettered=_lettered(mechanism.product_bonds)
    )
    return schemes.equation(reactants, [product], conditions_arrow(setup), schemes.numbers(setup))


def _results(yield_percent: int, ee_percent: int | None) -> dict[str, str]:
    cells = {"yield (%)ᵃ": str(yield_percent)}
    return cells | {"ee (%)ᵇ": str(ee_percent)} if ee_percent else cells


def _footnotes(has_ee: bool) -> str:
    return "ᵃIsolated yield." + " ᵇDetermined by chiral HPLC." * has_ee


def _table(rows: Sequence[dict[str, str]], least_width: float) -> Box:
    cells = [[text(words, 9) for words in line] for line in (rows[0], *(r.values() for r in rows))]
    widths = [max(cell.width for cell in stack) for stack in zip(*cells, strict=True)]
    gap = max(14.0, (max(least_width, WIDTH) - sum(widths)) / len(widths))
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
        if lines[-1] and sum(each.width + 16 for each in (*lines[-1], box)) > 1.1 * WIDTH:
            lines.append([])
        lines[-1].append(box)
    spare = [(WIDTH - sum(box.width for box in line)) / len(line) for line in lines]
    return column(
        [row(line, gap=max(16, gap)) for line, gap in zip(lines, spare, strict=True)], gap=12
    )
