"""Multi-step routes, found by running the steps of `data/routes.yaml` one after another."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import accumulate, groupby
from random import Random

from rdkit import Chem
from rdkit.Chem import rdChemReactions

from rxneval.qa.generated.groups import Group, phenyls
from rxneval.qa.generated.library import DATA, DataEntry, read_yaml

STEPS = 5
CHAIN_LENGTHS = (1, 2, 3)
YIELDS = range(58, 98)
_SHARED_STEPS = 2  # that a route has in common with its rivals


class Transformation(DataEntry, frozen=True):
    name: str
    smarts: str
    conditions: tuple[tuple[str, str], ...]


class _Network(DataEntry, frozen=True):
    starts: tuple[str, ...]
    avoid: tuple[str, ...]
    steps: tuple[Transformation, ...]


Steps = tuple[Transformation, ...]


@dataclass(frozen=True)
class Synthesis:
    aryl: Group
    chain_length: int
    start: str
    steps: Steps
    rivals: tuple[Steps, ...]  # three routes that begin in the same way, and were as likely
    conditions: tuple[tuple[str, str], ...]
    yields_percent: tuple[int, ...]
    labels: tuple[str, ...]
    undrawn: tuple[int, ...]  # compounds that are shown by their number alone

    def compounds(self) -> list[str]:
        """SMILES, from the starting material to the target."""
        first = f"C({self.aryl.smiles}){'C' * (self.chain_length - 1)}{self.start}"
        return list(accumulate(self.steps, _product, initial=Chem.CanonSmiles(first)))


def plan_route(rng: Random, first_number: int) -> Synthesis:
    start = rng.choice(network().starts)
    steps, *rivals = rng.sample(rng.choice(_forks(start)), 4)
    return Synthesis(
        aryl=rng.choice(phenyls(network().avoid)),
        chain_length=rng.choice(CHAIN_LENGTHS),
        start=start,
        steps=steps,
        rivals=tuple(rivals),
        conditions=tuple(rng.choice(step.conditions) for step in steps),
        yields_percent=tuple(rng.sample(YIELDS, STEPS)),
        labels=tuple(str(first_number + index) for index in range(STEPS + 1)),
        undrawn=(0, rng.choice((3, 4))),
    )


@cache
def network() -> _Network:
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
