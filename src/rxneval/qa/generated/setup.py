"""One reaction under one set of conditions, as a figure shows it."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from rxneval.qa.generated.groups import Group, draw_group, elaborate_aryl
from rxneval.qa.generated.library import NamedReaction
from rxneval.qa.generated.molecules import Species, mirror

TEMPERATURE, TIME, SOLVENT = "temperature", "time", "solvent"


@dataclass(frozen=True)
class Setup:
    """A named reaction with one choice of reagents, amounts, temperature and time."""

    reaction: NamedReaction
    mirrored: bool
    conditions: dict[str, str]  # by role, and also the temperature and the time
    amounts: dict[str, float]  # by role, in the reagent's unit
    numbers: tuple[int, ...]  # of the reactants, then the product
    coloured: tuple[str, ...] = ()  # the roles printed in blue and in red

    def choices(self, factor: str) -> list[str]:
        return _choices(self.reaction, factor, self.mirrored)

    def amount(self, role: str, value: float | None = None) -> str:
        unit = self.reaction.reagents[role].unit
        value = self.amounts[role] if value is None else value
        return f"{value} equiv" if unit == "equiv" else f"{value:g} {unit}"

    def with_amount(self, role: str, name: str) -> str:
        return f"{name} ({self.amount(role)})" if role in self.amounts else name

    def species(self, template: str, groups: Sequence[Group] = ()) -> Species:
        filled = zip(self.reaction.groups, (group.smiles for group in groups), strict=False)
        return Species(mirror(template) if self.mirrored else template, tuple(filled))

    def reactants(self, groups: Sequence[Group] = ()) -> list[Species]:
        return [self.species(template, groups) for template in self.reaction.reactants]

    def product(self, groups: Sequence[Group] = ()) -> Species:
        return self.species(self.reaction.product, groups)

    def near_misses(self, groups: Sequence[Group]) -> list[Species]:
        """Return the three distractors for the product of these groups."""
        return [self.product((Group("", miss), *groups[1:])) for miss in groups[0].misses]


def plan_setup(reaction: NamedReaction, rng: Random, *, may_colour: bool = False) -> Setup:
    """Choose a reaction's enantiomer, reagents, amounts, temperature and time at random."""
    mirrored = reaction.is_chiral and rng.random() < 0.5
    roles = list(reaction.reagents)
    return Setup(
        reaction,
        mirrored,
        {
            factor: rng.choice(_choices(reaction, factor, mirrored))
            for factor in (*roles, TEMPERATURE, TIME)
        },
        {
            role: rng.choice(reagent.amounts)
            for role, reagent in reaction.reagents.items()
            if reagent.amounts
        },
        tuple(range(1, len(reaction.reactants) + 2)),
        tuple(rng.sample(roles, 2)) if may_colour and len(roles) > 2 else (),
    )


def draw_groups(
    reaction: NamedReaction, rng: Random, avoid: Sequence[str] = ()
) -> tuple[Group, ...]:
    """Return a random group for each of a reaction's labels."""
    tags = (*reaction.avoid, *avoid)
    return tuple(draw_group(kind, tags, rng) for kind in reaction.groups.values())


def elaborate_groups(reaction: NamedReaction, rng: Random) -> tuple[Group, ...]:
    """Return random groups for a reaction, the first of them an elaborate aryl group."""
    return elaborate_aryl(reaction.avoid, rng), *draw_groups(reaction, rng)[1:]


def _choices(reaction: NamedReaction, factor: str, mirrored: bool) -> list[str]:
    if factor == TEMPERATURE:
        return [f"{degrees:g} °C".replace("-", "−") for degrees in reaction.temperatures_c]
    if factor == TIME:
        return [f"{hours:g} h" for hours in reaction.times_h]
    reagent = reaction.reagents[factor]
    return list(reagent.enantiomers if mirrored and reagent.enantiomers else reagent.choices)
