"""A table's results: the rows that compete, the rows that make a route, and `summary.csv`."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple

from rxneval.errors import InputError
from rxneval.finder.notes import hit_rate
from rxneval.finder.result import Energetics, Energies, SearchResult
from rxneval.finder.routes import MAX_STEPS, highest_ts_kcal_mol, route_of
from rxneval.finder.search import Search
from rxneval.finder.selectivity import Competition, Path, compare, identity_of, is_identity
from rxneval.support.files import spreadsheet_text
from rxneval.support.identity import file_name
from rxneval.support.wording import listed

_HEADLINES = (
    "zero",
    "barrier_kcal_mol",
    "free_energy_barrier_kcal_mol",
    "reaction_energy_kcal_mol",
    "reaction_free_energy_kcal_mol",
    "temperature_kelvin",
)
_MAX_ROUTES_FROM_A_ROW = 10

# A set of molecules, and the conditions that they are under.
_Side = tuple[tuple[str, str], tuple[object, ...]]


@dataclass(frozen=True)
class RowResult:
    name: str
    reaction: str  # as it was typed
    status: Literal["found", "not_found", "bad_input", "unfinished"]
    message: str
    search: Search | None = None
    result: SearchResult | None = None


class ChainedRoute(NamedTuple):
    names: tuple[str, ...]  # of the rows, in order
    result: SearchResult


def competitions(results: Sequence[RowResult]) -> list[Competition]:
    """Compare the rows that share their reactants, charge, spin, level and temperature."""
    groups: dict[_Side, dict[str, Path]] = {}
    for each in results:
        if each.search and not is_identity(*each.search.sides):
            start, end = each.search.sides
            key = identity_of(start), _conditions(each.search)
            groups.setdefault(key, {})[each.name] = Path(end, each.result)
    # A row that was refused may still have been meant to compete.
    for each in results:
        if each.status == "bad_input":
            with suppress(InputError):
                reactants = identity_of(re.split(r"(?<!-)>", each.reaction)[0].strip())
                for key, paths in groups.items():
                    if key[0] == reactants:
                        paths[each.name] = Path("", None)
    return [compare(paths) for paths in groups.values() if len(paths) > 1]


def caveats(competition: Competition) -> list[str]:
    """Say why a comparison has no ratio."""
    if competition.example is None:
        return []
    notes = []
    if missing := competition.missing:
        notes.append(
            f"No ratio: there is no result for {listed(missing)}, and a path with no result may be "
            "the fastest."
        )
    if competition.has_several_constitutions:
        notes.append(
            "Products of different constitution get no percentages. "
            + hit_rate(competition.example.level)
        )
    return notes


def chained_routes(results: Sequence[RowResult]) -> list[ChainedRoute]:
    """Join the rows where one's products are the next one's reactants, as far as they go."""
    leaving: dict[_Side, list[tuple[str, _Side, SearchResult]]] = {}
    for each in results:
        if each.search and each.result and each.result.passed:
            start, end = ((identity_of(s), _conditions(each.search)) for s in each.search.sides)
            if start != end:
                leaving.setdefault(start, []).append((each.name, end, each.result))

    def onward(visited: list[_Side], rows: dict[str, SearchResult]) -> Iterator[ChainedRoute]:
        ways = [way for way in leaving.get(visited[-1], []) if way[1] not in visited]
        if ways and len(rows) < MAX_STEPS:
            for name, end, result in ways:
                yield from onward([*visited, end], rows | {name: result})
        elif len(rows) > 1:
            steps = [step for result in rows.values() for step in result.steps or [result]]
            yield ChainedRoute(tuple(rows), route_of(steps))

    routes, reached = [], set[_Side]()
    # Routes begin at what no row makes. A cycle has no such side, and begins at its first row.
    made = {end for ways in leaving.values() for _, end, _ in ways}
    for start in sorted(leaving, key=lambda side: side in made):
        if start not in reached:
            found = list(islice(onward([start], {}), _MAX_ROUTES_FROM_A_ROW * len(leaving[start])))
            names = {name for route in found for name in route.names}
            reached |= {side for side, ways in leaving.items() if names & {w[0] for w in ways}}
            routes += found
    return routes


def _conditions(search: Search) -> tuple[object, ...]:
    first = search.steps[0]
    state = first.reaction.charge, first.reaction.multiplicity
    return *state, search.label, search.options.temperature_kelvin


def summary_rows(results: Sequence[RowResult]) -> list[dict[str, object]]:
    """Every row has every key."""
    competition_of = {
        name: each
        for each in competitions(results)
        for name in (*each.above_kcal_mol, *each.same_product_as, *each.missing)
    }
    chained = chained_routes(results)
    return [
        _own_cells(each)
        | _comparison_cells(each.name, competition_of.get(each.name, Competition()))
        | _route_cells(each, chained)
        for each in results
    ]


def _own_cells(row: RowResult) -> dict[str, object]:
    found = row.result.model_dump() if row.result else {}
    reaction = row.search.steps[0].reaction if row.search else None
    energies, unrefined = found.get("energies") or {}, found.get("unrefined") or {}
    modes = found.get("imaginary_cm1")
    return {
        "name": row.name,
        "reaction": row.reaction,
        "status": row.status,
        "charge": reaction and reaction.charge,
        "multiplicity": reaction and reaction.multiplicity,
        "level": found.get("level") or (row.search and row.search.label),
        "energy_hartree": found.get("energy_hartree"),
        "imaginary_cm1": round(modes[0], 1) if modes else None,
        **{
            f"{reference}_{quantity}": (energies.get(reference) or {}).get(quantity)
            for reference in Energies.model_fields
            for quantity in Energetics.model_fields
        },
        "attempts": found.get("attempts"),
        "folder": row.result and file_name(row.name),
        "message": row.message,
        "stereoisomer": ">>".join(found.get("endpoints", ())),
        "bonds_formed": " ".join(found.get("bonds_formed", ())),
        "bonds_broken": " ".join(found.get("bonds_broken", ())),
        **{key: found.get(key) for key in _HEADLINES},
        **{f"unrefined_{key}": unrefined.get(key) for key in _HEADLINES if key.endswith("mol")},
    }


def _comparison_cells(name: str, competition: Competition) -> dict[str, object]:
    above = competition.above_kcal_mol
    is_ranked = name in above and len(above) > 1
    percent = next((each[name] for each in competition.ratios_percent if name in each), None)
    return {
        "compared_with": next(iter(above)) if is_ranked else None,
        "free_energy_above_kcal_mol": above[name] if is_ranked else None,
        "ratio_percent": percent and float(f"{percent:.4g}"),
        "same_product_as": competition.same_product_as.get(name),
        "comparison": " ".join(caveats(competition)),
    }


def _route_cells(row: RowResult, chained: Sequence[ChainedRoute]) -> dict[str, object]:
    """Describe the lowest route of several steps that a row is, has or is a part of."""
    routes = [(" → ".join(each.names), each.result) for each in chained if row.name in each.names]
    for own in (row.result, row.result.stepwise) if row.result else ():
        if own and own.profile:
            routes.append((">>".join(point.smiles for point in own.profile[::2]), own))
    routes = [each for each in routes if each[1].levels(free=True)]
    name, route = min(routes, key=lambda each: highest_ts_kcal_mol(each[1]), default=(None, None))
    return {
        "route": name,
        "route_barrier_kcal_mol": route and route.barrier_kcal_mol,
        "route_free_energy_barrier_kcal_mol": route and route.free_energy_barrier_kcal_mol,
        "route_limiting_step": route and route.limiting_step,
    }


def summary_text(results: Sequence[RowResult]) -> str:
    text, rows = io.StringIO(), summary_rows(results)
    writer = csv.writer(text)
    writer.writerow(rows[0])
    for row in rows:
        writer.writerow(spreadsheet_text(c) if isinstance(c, str) else c for c in row.values())
    return "\ufeff" + text.getvalue()  # without the mark, Excel does not read it as UTF-8
