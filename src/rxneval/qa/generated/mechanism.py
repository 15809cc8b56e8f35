"""A catalytic cycle or a stepwise pathway, under a worked example with lettered bonds."""

import re
from dataclasses import dataclass, replace
from random import Random

from rxneval.qa.generated.bonds import BondPlace, bonds_to_mark
from rxneval.qa.generated.groups import Group
from rxneval.qa.generated.library import MechanismStep
from rxneval.qa.generated.molecules import Species
from rxneval.qa.generated.setup import Setup, draw_groups

_NUMERALS = ("I", "II", "III", "IV", "V", "VI")
_TOO_LARGE = ("stereocentre", "arene", "alkene", "ether", "ester", "polar", "trifluoro")


@dataclass(frozen=True)
class Intermediate:
    """A species, and the step that turns it into the one labelled `next_label`."""

    label: str
    next_label: str
    species: Species
    step: MechanismStep


@dataclass(frozen=True)
class LabelledMechanism:
    setup: Setup
    groups: tuple[Group, ...]
    stages: tuple[Intermediate, ...]
    # By letter. In each, the first bond is the one that the reaction breaks or forms.
    reactant_bonds: dict[str, BondPlace]
    product_bonds: dict[str, BondPlace]

    @property
    def is_cycle(self) -> bool:
        return bool(self.setup.reaction.cycle)

    def numbered(self, text: str) -> str:
        """Put compound numbers, in bold, in place of #1, #2 and #P."""
        numbers = self.setup.numbers
        return re.sub(
            "#([12P])", lambda m: f"<b>{numbers[-1 if m[1] == 'P' else int(m[1]) - 1]}</b>", text
        )


def plan_mechanism(setup: Setup, rng: Random, first_number: int | None = None) -> LabelledMechanism:
    """Label a mechanism so that no label says which step is which.

    A cycle's numerals start at any of its species. A pathway is numbered from
    `first_number`; without one it has numerals, and the setup's numbers are kept.
    """
    reaction = setup.reaction
    steps = reaction.steps
    if reaction.cycle:
        start = rng.randrange(len(steps))
        steps = steps[start:] + steps[:start]
        labels = [*_NUMERALS[: len(steps)], _NUMERALS[0]]
    elif first_number is None:
        known = [steps[0].species[1:]] if steps[0].species.startswith("#") else []
        labels = [*known, *_NUMERALS[: len(steps) - len(known)], str(setup.numbers[-1])]
    else:
        labels = [str(first_number + index) for index in range(len(steps) + 1)]
    templates = {f"#{n}": template for n, template in enumerate(reaction.reactants, 1)}
    if reaction.pathway and first_number is not None:
        earlier = [name for name in templates if name != steps[0].species]
        numbers = [
            first_number - len(earlier) + earlier.index(name) if name in earlier else first_number
            for name in templates
        ]
        setup = replace(setup, numbers=(*numbers, int(labels[-1])))
    stages = tuple(
        Intermediate(
            label, following, setup.species(templates.get(step.species, step.species)), step
        )
        for label, following, step in zip(labels, labels[1:], steps, strict=False)
    )
    groups = draw_groups(reaction, rng, avoid=_TOO_LARGE)
    sides = setup.reactants(groups), [setup.product(groups)]
    # Not a to d, which a reply could not tell from the options' own letters.
    reactant_bonds = dict(zip(rng.sample("pqrs", 4), bonds_to_mark(*sides, rng), strict=False))
    formed = bonds_to_mark(sides[1], sides[0], rng)
    product_bonds = dict(zip(rng.sample("wxyz", 4), formed, strict=False))
    return LabelledMechanism(setup, groups, stages, reactant_bonds, product_bonds)
