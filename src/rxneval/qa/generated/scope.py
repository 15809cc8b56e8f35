"""A substrate scope: a grid of drawn products, or a Markush structure with a table of R groups."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from random import Random
from string import ascii_lowercase

from rxneval.qa.generated.groups import META, ORTHO, PARA, Group, phenyl, phenyls
from rxneval.qa.generated.molecules import notation
from rxneval.qa.generated.setup import Setup, draw_groups, elaborate_groups

Groups = tuple[Group, ...]
_LETTERS = ascii_lowercase.replace("l", "")  # "3l" reads as thirty-one
_MAX_DRAWS = 1000


@dataclass(frozen=True)
class Example:
    label: str
    groups: Groups
    yield_percent: int
    ee_percent: int | None

    @property
    def excess(self) -> str:
        """With a stereocentre in the substrate, the catalyst sets a de and not an ee."""
        return "de" if any("@" in group.smiles for group in self.groups) else "ee"


@dataclass(frozen=True)
class SubstrateScope:
    setup: Setup
    rows: tuple[Example, ...]
    # In a grid: four products that differ only in a para substituent, the highest yield first.
    para_series: tuple[Example, ...] = ()
    # In a Markush table: the name of each variable group, and where the first sits on its ring.
    variables: tuple[str, ...] = ()
    position: int = PARA

    @property
    def generic_groups(self) -> Groups:
        """What the general scheme draws in place of the reaction's own Ar and R."""
        labels = [f"{{{name}}}" for name in self.variables]
        if labels:
            labels[0] = phenyl(labels[0], self.position)
        return tuple(Group("", label) for label in labels)

    @property
    def elaborate(self) -> list[Example]:
        return [row for row in self.rows if row.groups[0].misses]

    def values(self, example: Example) -> dict[str, str]:
        """A row of the Markush table."""
        first, *rest = example.groups
        names = (first.substituent, *(group.name for group in rest))
        named = dict(zip(self.variables, names, strict=True))
        return {name: named[name] for name in variable_names(len(named)) if name in named}


def plan_grid(setup: Setup, rng: Random, elaborate: int, last: Groups = ()) -> SubstrateScope:
    """Invent a model substrate, a para series, some elaborate examples, and `last` if given."""
    reaction = setup.reaction
    rest = draw_groups(reaction, rng, avoid=["stereocentre"])[1:]
    series = [
        (aryl, *rest)
        for effect in rng.sample(["donating", "withdrawing"], 2)
        for aryl in rng.sample(
            [group for group in phenyls(reaction.avoid) if group.effect == effect], 2
        )
    ]
    model = _distinct(setup, lambda: draw_groups(reaction, rng, ["stereocentre"]), 1, series)
    ending = [last] if last else []
    large = _distinct(setup, lambda: elaborate_groups(reaction, rng), elaborate, ending)
    rows = _examples(setup, [*model, *rng.sample(series, 4), *large, *ending], rng)
    # Only the series' own yields change places, so a trend does not make its yields extreme.
    members = [next(row for row in rows if row.groups == groups) for groups in series]
    yields = sorted((row.yield_percent for row in members), reverse=True)
    ranked = {
        row.label: replace(row, yield_percent=percent)
        for row, percent in zip(members, yields, strict=True)
    }
    return SubstrateScope(
        setup, tuple(ranked.get(row.label, row) for row in rows), tuple(ranked.values())
    )


def plan_markush(
    setup: Setup, rng: Random, count: int, after: Sequence[Example] = ()
) -> SubstrateScope:
    """Invent a table of R groups. Its products and labels follow on from those in `after`."""
    reaction = setup.reaction
    position = rng.choice((ORTHO, META) if after else (ORTHO, META, PARA))  # a grid uses up para
    aryls = [group for group in phenyls(reaction.avoid) if group.position == position]
    avoid = ["stereocentre"] if reaction.is_enantioselective else []

    def draw() -> Groups:
        return (rng.choice(aryls), *draw_groups(reaction, rng, avoid)[1:])

    chosen = _distinct(setup, draw, count, [row.groups for row in after])
    rows = _examples(setup, chosen, rng, skip=len(after))
    variables = rng.sample(variable_names(len(reaction.groups)), len(reaction.groups))
    return SubstrateScope(setup, rows, variables=tuple(variables), position=position)


def variable_names(count: int) -> tuple[str, str]:
    """Return the two names that a Markush table with `count` variable groups may use."""
    return ("R¹", "R²") if count == 2 else ("R", "X")


def _distinct(
    setup: Setup, draw: Callable[[], Groups], count: int, taken: Collection[Groups]
) -> list[Groups]:
    """Draw `count` different products, or as many as there are."""
    seen = {notation(setup.product(groups)) for groups in taken}
    chosen: list[Groups] = []
    for _ in range(_MAX_DRAWS):
        groups = draw()
        smiles = notation(setup.product(groups))
        if smiles not in seen:
            seen.add(smiles)
            chosen.append(groups)
        if len(chosen) == count:
            break
    return chosen


def _examples(
    setup: Setup, chosen: Sequence[Groups], rng: Random, skip: int = 0
) -> tuple[Example, ...]:
    yields = rng.sample(range(55, 98), len(chosen))
    ees = rng.sample(range(82, 98), len(chosen))
    selective = setup.reaction.is_enantioselective
    return tuple(
        Example(f"{setup.numbers[-1]}{letter}", groups, percent, ee if selective else None)
        for letter, groups, percent, ee in zip(_LETTERS[skip:], chosen, yields, ees, strict=False)
    )
