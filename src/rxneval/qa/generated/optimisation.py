"""An optimisation table: standard conditions, and entries that each change one thing."""

from dataclasses import dataclass
from itertools import count
from random import Random

from rxneval.qa.generated.groups import Group
from rxneval.qa.generated.setup import SOLVENT, TEMPERATURE, Setup, draw_groups


@dataclass(frozen=True)
class Entry:
    label: str
    conditions: dict[str, str]
    varied: str  # the factor in which it departs from the standard, if any
    yield_percent: int
    ee_percent: int | None


@dataclass(frozen=True)
class Optimisation:
    setup: Setup
    groups: tuple[Group, ...]
    factors: tuple[str, ...]
    rows: tuple[Entry, ...]
    names_roles: bool  # whether the headings say which reagent is the base, and so on

    def series(self, factor: str) -> list[Entry]:
        """The four entries that differ in this factor alone."""
        return [entry for entry in self.rows if entry.varied in (factor, "")]


def plan_optimisation(setup: Setup, rng: Random, *, names_roles: bool) -> Optimisation:
    """Invent a table. Neither an entry's number nor a reagent's name says anything of its yield."""
    possible = [*setup.reaction.open_roles, TEMPERATURE]
    screened = rng.sample(possible, min(len(possible), 4))
    best = rng.randint(84, 95), rng.randint(90, 94)
    yields, ees = {best[0]}, {best[1]}
    results: dict[str, dict[str, tuple[int, int]]] = {}
    # The temperature goes first, since its results must keep their order.
    for factor in sorted(screened, key=lambda factor: factor != TEMPERATURE):
        standard = setup.conditions[factor]
        values = rng.sample([value for value in setup.choices(factor) if value != standard], 3)
        if factor == TEMPERATURE:
            changes = _with_temperature(setup, values, rng)
        else:
            is_chiral = bool(setup.reaction.reagents[factor].enantiomers)
            ee_fall = 30 if is_chiral else 15 if factor == SOLVENT else 6
            changes = {v: (-rng.randint(2, 45), -rng.randint(1, ee_fall)) for v in values}
            if len(results) == (TEMPERATURE in screened):  # a close second, for articles to weigh
                changes[rng.choice(values)] = -rng.randint(1, 3), -1
        results[factor] = {
            value: (_unused(best[0] + more_yield, yields), _unused(best[1] + more_ee, ees))
            for value, (more_yield, more_ee) in sorted(changes.items(), key=lambda c: -c[1][0])
        }
    rows = [
        (setup.conditions | {factor: value}, factor, *results[factor][value])
        for factor in screened
        for value in rng.sample(list(results[factor]), 3)
    ]
    rows.insert(rng.randint(0, len(rows)), (setup.conditions, "", *best))
    selective = setup.reaction.is_enantioselective
    entries = tuple(
        Entry(str(number), conditions, varied, percent, ee if selective else None)
        for number, (conditions, varied, percent, ee) in enumerate(rows, 1)
    )
    factors = tuple(factor for factor in possible if factor in screened)
    groups = draw_groups(setup.reaction, rng, avoid=["stereocentre"])
    return Optimisation(setup, groups, factors, entries, names_roles)


def _with_temperature(setup: Setup, values: list[str], rng: Random) -> dict[str, tuple[int, int]]:
    """The yield falls gently on both sides of the best temperature, and the ee as it rises."""
    degrees = dict(zip(setup.choices(TEMPERATURE), setup.reaction.temperatures_c, strict=True))
    best, slope = degrees[setup.conditions[TEMPERATURE]], rng.uniform(0.5, 1)
    ranked = sorted([best, *map(degrees.__getitem__, values)])
    return {
        value: (
            -round(slope * abs(degrees[value] - best)),
            ranked.index(best) - ranked.index(degrees[value]),
        )
        for value in values
    }


def _unused(percent: int, used: set[int]) -> int:
    """No two entries tie, so that every ranking has one answer."""
    used.add(percent := next(value for value in count(percent, -1) if value not in used))
    return percent
