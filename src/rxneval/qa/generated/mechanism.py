"""A catalytic cycle or a stepwise pathway, under a worked example with lettered bonds."""

import re
from dataclasses import dataclass, replace
from random import Random

from rxneval.qa.generated.bonds import BondRef, bonds_to_mark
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
    reactant_bonds: dict[str, BondRef]
    product_bonds: dict[str, BondRef]

    @property
    def is_cycle(self) -> bool:
        return bool(self.setup.reaction.cycle)

    def numbered(self, text: str) -> str:
        """Put compound numbers, in bold, in place of #1, #2 and #P."""
        numbers = self.setup.numbers

        def bold_number(match: re.Match[str]) -> str:
            number = numbers[-1] if match[1] == "P" else numbers[int(match[1]) - 1]
            return f"<b>{number}</b>"

        return re.sub("#([12P])", bold_number, text)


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
        reactant_label = [steps[0].species[1:]] if steps[0].species.startswith("#") else []
        labels = [
            *reactant_label,
            *_NUMERALS[: len(steps) - len(reactant_label)],
            str(setup.numbers[-1]),
        ]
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
    # The letters a to d are avoided, because in a reply they could mean the options.
    reactant_bonds = dict(zip(rng.sample("pqrs", 4), bonds_to_mark(*sides, rng), strict=False))
    formed = bonds_to_mark(sides[1], sides[0], rng)
    product_bonds = dict(zip(rng.sample("wxyz", 4), formed, strict=False))
    return LabelledMechanism(setup, groups, stages, reactant_bonds, product_bonds)
