"""Comparing the paths that start from the same reactants."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rxneval.chem.stereo import up_to_mirror_image
from rxneval.finder.isotopes import labelled_smiles
from rxneval.finder.result import SearchResult
from rxneval.finder.routes import highest_ts_kcal_mol, lowest_route

_GAS_CONSTANT_KCAL_MOL_K = 1.987204e-3


class CompetingPath(NamedTuple):
    """One reaction that the reactants can undergo."""

    product_smiles: str  # as the user wrote it, with any isotopes
    result: SearchResult | None


@dataclass
class Competition:
    """Paths from one set of reactants under one set of conditions, by their names."""

    # The highest TS of each product's lowest route, above the fastest one's, in ascending order.
    above_kcal_mol: dict[str, float] = field(default_factory=dict)
    ratios_percent: list[dict[str, float]] = field(default_factory=list)  # of stereoisomers
    same_product_as: dict[str, str] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)  # paths with no result
    has_several_constitutions: bool = False
    example: SearchResult | None = None  # for the level and the temperature


def shares_percent(free_barriers_kcal_mol: Sequence[float], kelvin: float) -> list[float]:
    """Return each path's share of the product, under kinetic control."""
    lowest, rt = min(free_barriers_kcal_mol), _GAS_CONSTANT_KCAL_MOL_K * kelvin
    rates = [math.exp((lowest - barrier) / rt) for barrier in free_barriers_kcal_mol]
    return [100 * rate / sum(rates) for rate in rates]


def identity_of(smiles: str) -> tuple[str, str]:
    """Return a key that two SMILES share if they are the same substance, or mirror images."""
    return up_to_mirror_image(smiles), labelled_smiles(smiles, with_stereo=False)


def is_identity(reactant_smiles: str, product_smiles: str) -> bool:
    """Say whether a reaction gives its reactants back, and so forms no product."""
    return labelled_smiles(reactant_smiles) == labelled_smiles(product_smiles)


def compare(paths: Mapping[str, CompetingPath]) -> Competition:
    """Rank competing paths. Each product counts once, by its lowest route.

    Only stereoisomers get ratios. Their errors largely cancel, whereas between products of
    different constitution the error is as large as the differences that decide a ratio.
    """
    routes = {
        name: route
        for name, path in paths.items()
        if path.result and (route := lowest_route(path.result))
    }
    competition = Competition(example=next(iter(routes.values()), None))
    first_of_product: dict[tuple[str, str], str] = {}
    stereoisomers: dict[tuple[str, str], list[str]] = {}
    highest_ts = {name: highest_ts_kcal_mol(route) for name, route in routes.items()}
    for name in sorted(highest_ts, key=highest_ts.__getitem__):
        constitution, ends = _constitution(paths[name]), routes[name].endpoints
        product = constitution, up_to_mirror_image(">>".join(ends))
        first_name = first_of_product.setdefault(product, name)
        if first_name != name:
            competition.same_product_as[name] = first_name
            continue
        competition.above_kcal_mol[name] = round(highest_ts[name] - min(highest_ts.values()), 2)
        # Paths compete for a reactant only if they start from the same stereoisomer of it.
        stereoisomers.setdefault((constitution, up_to_mirror_image(ends[0])), []).append(name)
    competition.missing = [name for name in paths if name not in routes]
    competition.has_several_constitutions = len({kind for kind, _ in stereoisomers}) > 1
    for names in stereoisomers.values():
        kelvin = routes[names[0]].temperature_kelvin
        if len(names) > 1 and kelvin and not competition.missing:
            shares = shares_percent([highest_ts[name] for name in names], kelvin)
            competition.ratios_percent.append(dict(zip(names, shares, strict=True)))
    return competition


def _constitution(path: CompetingPath) -> str:
    return labelled_smiles(path.product_smiles, with_stereo=False)
