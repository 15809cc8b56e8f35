"""An optimisation table: standard conditions, and entries that each change one thing."""

from dataclasses import dataclass
from random import Random

from rxneval.qa.generated.groups import Group
from rxneval.qa.generated.setup import SOLVENT, TEMPERATURE, Setup, draw_groups


@dataclass(frozen=True)
class Entry:
    label: str
    conditions: dict[str, str]
    varied: str  # the factor in which it differs from the standard conditions, or ""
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
    """Invent a table, in which neither an entry's number nor a reagent's name predicts a yield."""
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
            changes = _temperature_effects(setup, values, rng)
        else:
            is_chiral = bool(setup.reaction.reagents[factor].enantiomers)
            if is_chiral:
                max_ee_drop = 30
            elif factor == SOLVENT:
                max_ee_drop = 15
            else:
                max_ee_drop = 6
            changes = {
                value: (-rng.randint(2, 45), -rng.randint(1, max_ee_drop)) for value in values
            }
            # The first reagent gets a close second best, which an article may adopt instead.
            if results.keys() <= {TEMPERATURE}:
                changes[rng.choice(values)] = -rng.randint(1, 3), -1
        results[factor] = {
            value: (
                _take_unused(best[0] + yield_change, yields),
                _take_unused(best[1] + ee_change, ees),
            )
            for value, (yield_change, ee_change) in sorted(
                changes.items(), key=lambda item: -item[1][0]
            )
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


def _temperature_effects(
    setup: Setup, values: list[str], rng: Random
) -> dict[str, tuple[int, int]]:
    """Return the changes in (yield, ee) at each temperature, in percentage points.

    The yield falls gently on both sides of the best temperature. The ee falls as it gets warmer.
    """
    degrees = dict(zip(setup.choices(TEMPERATURE), setup.reaction.temperatures_c, strict=True))
    best, slope = degrees[setup.conditions[TEMPERATURE]], rng.uniform(0.5, 1)
    ranked = sorted([best, *(degrees[value] for value in values)])
    return {
        value: (
            -round(slope * abs(degrees[value] - best)),
            ranked.index(best) - ranked.index(degrees[value]),
        )
        for value in values
    }


def _take_unused(percent: int, used: set[int]) -> int:
    """Return the highest unused value up to `percent`, and mark it used, so that no entries tie."""
    while percent in used:
        percent -= 1
    used.add(percent)
    return percent
