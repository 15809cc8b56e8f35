"""Multi-step routes, found by running the steps of `data/routes.yaml` one after another."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import accumulate, groupby
from random import Random

from rdkit import Chem
from rdkit.Chem import rdChemReactions

from rxneval.qa.generated.groups import Group, elaborate_aryl
from rxneval.qa.generated.library import DATA, DataEntry, NamedReaction, read_yaml
from rxneval.qa.generated.molecules import Species, notation
from rxneval.qa.generated.setup import Setup

STEPS = 5
YIELDS = range(58, 98)
_SHARED_STEPS = 2  # the steps that a route has in common with its alternatives


class Transformation(DataEntry, frozen=True):
    name: str
    smarts: str
    conditions: tuple[tuple[str, str], ...]


class _Network(DataEntry, frozen=True):
    starts: tuple[str, ...]
    avoid: tuple[str, ...]
    steps: tuple[Transformation, ...]
    onward_steps: tuple[Transformation, ...]


Steps = tuple[Transformation, ...]


@dataclass(frozen=True)
class Synthesis:
    starts: tuple[str, ...]  # the starting material, then three that were as likely to be drawn
    steps: Steps
    alternatives: tuple[Steps, ...]  # three routes that begin in the same way, and were as likely
    conditions: tuple[tuple[str, str], ...]
    yields_percent: tuple[int, ...]
    labels: tuple[str, ...]
    undrawn: tuple[int, ...]  # compounds that are shown by their number alone

    def compounds(self, start: int = 0) -> list[str]:
        """SMILES, from one of the starting materials to the target."""
        return list(accumulate(self.steps, _product, initial=self.starts[start]))


def plan_route(rng: Random, first_number: int) -> Synthesis:
    """Invent a five-step route, whose compounds are numbered from `first_number`."""
    start, chain = rng.choice(network().starts), "C" * rng.randrange(3)
    steps, *alternatives = rng.sample(rng.choice(_forks(start)), 4)
    aryl = elaborate_aryl(network().avoid, rng)
    return Synthesis(
        starts=tuple(_joined(group, chain + start) for group in (aryl.smiles, *aryl.misses)),
        steps=steps,
        alternatives=tuple(alternatives),
        conditions=tuple(rng.choice(step.conditions) for step in steps),
        yields_percent=tuple(rng.sample(YIELDS, STEPS)),
        labels=tuple(str(first_number + index) for index in range(STEPS + 1)),
        undrawn=(0, rng.choice((3, 4))),
    )


def _joined(aryl: str, chain: str) -> str:
    return notation(Species(f"{{Ar}}C{chain}", (("Ar", aryl),)))


def onward_groups(reaction: NamedReaction, rng: Random) -> tuple[Group, ...]:
    """Return the groups of a product that the reaction's onward steps can take."""
    aryl = elaborate_aryl((*reaction.avoid, *network().avoid), rng)
    if len(reaction.groups) == 1:
        return (aryl,)
    return aryl, Group("", reaction.onward_group)


def plan_onward(setup: Setup, groups: Sequence[Group], label: str, rng: Random) -> Synthesis:
    """Plan the further steps from one product of an article, which is shown only by its label."""
    steps_by_name = {step.name: step for step in (*network().steps, *network().onward_steps)}
    steps = tuple(steps_by_name[name] for name in setup.reaction.onward)
    return Synthesis(
        starts=tuple(map(notation, (setup.product(groups), *setup.near_misses(groups)))),
        steps=steps,
        alternatives=(),
        conditions=tuple(rng.choice(step.conditions) for step in steps),
        yields_percent=tuple(rng.sample(YIELDS, len(steps))),
        labels=(label, *(str(setup.numbers[-1] + 1 + index) for index in range(len(steps)))),
        undrawn=(0, rng.choice((1, 2))),
    )


@cache
def network() -> _Network:
    """Return the starting groups and the steps of `data/routes.yaml`."""
    return _Network.model_validate(read_yaml(DATA / "routes.yaml"))


@cache
def _forks(start: str) -> list[list[Steps]]:
    """All routes from one functional group, in sets that share their first steps."""
    paths = _walk([Chem.CanonSmiles(f"c1ccccc1C{start}")], ())
    forks = (list(fork) for _, fork in groupby(paths, lambda path: path[:_SHARED_STEPS]))
    return [fork for fork in forks if len(fork) >= 4]


def _walk(compounds: list[str], path: Steps) -> Iterator[Steps]:
    if len(path) == STEPS:
        yield path
        return
    for step in network().steps:
        product = _product(compounds[-1], step)
        if product and product not in compounds and step not in path:
            yield from _walk([*compounds, product], (*path, step))


@lru_cache(maxsize=8192)
def _product(smiles: str, step: Transformation) -> str:
    """Return the step's product, or "" if it does not apply."""
    outcomes = _reaction(step.smarts).RunReactants((_molecule(smiles),))
    return Chem.CanonSmiles(Chem.MolToSmiles(outcomes[0][0])) if outcomes else ""


_reaction = cache(rdChemReactions.ReactionFromSmarts)
_molecule = lru_cache(maxsize=64)(Chem.MolFromSmiles)
