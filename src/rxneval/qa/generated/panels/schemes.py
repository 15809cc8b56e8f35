"""A reaction scheme and a panel of them, for both built-in reactions and a user's."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random

from rxneval.qa.generated.bonds import BondRef, bonds_to_mark, changed_and_kept
from rxneval.qa.generated.molecules import Species, build
from rxneval.qa.generated.setup import TEMPERATURE, TIME, Setup, elaborate_groups

PANEL_SIZE = 4
_OXYGEN = 8


@dataclass(frozen=True, eq=False)
class ReactionScheme:
    """One reaction as it is printed. Whatever is not known is left empty."""

    reactants: tuple[Species, ...]
    products: tuple[Species, ...]  # the main one first
    agents: tuple[Species, ...] = ()  # drawn over the arrow
    conditions: dict[str, str] = field(default_factory=dict)  # by role
    amounts: dict[str, str] = field(default_factory=dict)  # by role
    printed_yield: str = ""
    yield_percent: float | None = None
    # The main product's distractors, if it was chosen at random from among them.
    misses: tuple[Species, ...] = ()
    is_from_table: bool = False  # if so, two wordings may mean the same


@dataclass(frozen=True)
class Panel:
    title: str
    schemes: tuple[ReactionScheme, ...]
    first_number: int
    lettered: ReactionScheme | None = None
    bonds: dict[str, BondRef] = field(default_factory=dict)  # of its product; the first is new

    def numbers(self, scheme: ReactionScheme) -> range:
        """The numbers of a scheme's reactants, and then of its products."""
        sizes = [len(other.reactants) + len(other.products) for other in self.schemes]
        place = self.schemes.index(scheme)
        start = self.first_number + sum(sizes[:place])
        return range(start, start + sizes[place])

    def product_number(self, scheme: ReactionScheme) -> int:
        return self.numbers(scheme)[len(scheme.reactants)]


def panel_of(title: str, schemes: Sequence[ReactionScheme], rng: Random, *, letters: bool) -> Panel:
    """Return a panel. With `letters`, one product that has a new bond gets lettered bonds."""
    first_number = rng.randint(1, 30)
    if letters:
        for scheme in rng.sample(schemes, len(schemes)):
            if bonds := _new_bond_and_others(scheme, rng):
                lettered = dict(zip(rng.sample("wxyz", 4), bonds, strict=True))
                return Panel(title, tuple(schemes), first_number, scheme, lettered)
    return Panel(title, tuple(schemes), first_number)


def _new_bond_and_others(scheme: ReactionScheme, rng: Random) -> list[BondRef]:
    """Return the one new bond and three others, or nothing if the new bond is ambiguous.

    A bond to oxygen is: a picture does not show which partner gave it, and atom maps often err.
    """
    sides = scheme.products[:1], scheme.reactants
    product = build(scheme.products[0])
    ends = [atom for bond in changed_and_kept(*sides)[0] for atom in bond.atoms]
    if len(ends) != 2 or any(product.GetAtomWithIdx(a).GetAtomicNum() == _OXYGEN for a in ends):
        return []
    return bonds_to_mark(*sides, rng)


def built_in_schemes(setup: Setup, rng: Random) -> list[ReactionScheme]:
    """Invent four runs of one named reaction, no two of which share a reagent that can vary."""
    varied = (*setup.reaction.open_roles, TEMPERATURE, TIME)
    values = {role: rng.sample(setup.choices(role), PANEL_SIZE) for role in varied}
    schemes = []
    for place, percent in enumerate(rng.sample(range(52, 96), PANEL_SIZE)):
        groups = elaborate_groups(setup.reaction, rng)
        schemes.append(
            ReactionScheme(
                reactants=tuple(setup.reactants(groups)),
                products=(setup.product(groups),),
                conditions=setup.conditions
                | {role: choices[place] for role, choices in values.items()},
                amounts={role: setup.amount(role) for role in setup.amounts},
                printed_yield=f"{percent}%",
                yield_percent=percent,
                misses=tuple(setup.near_misses(groups)),
            )
        )
    return schemes
