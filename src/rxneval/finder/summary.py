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
from rxneval.finder.selectivity import CompetingPath, Competition, compare, identity_of, is_identity
from rxneval.support.files import spreadsheet_text
from rxneval.support.identity import file_name
from rxneval.support.wording import listed

_MAIN_COLUMNS = (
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
    """The outcome of one row of a table."""

    name: str
    reaction: str  # as it was typed
    status: Literal["found", "not_found", "bad_input", "unfinished"]
    message: str
    search: Search | None = None
    result: SearchResult | None = None


class ChainedRoute(NamedTuple):
    """A route made of rows, where each row's products are the next row's reactants."""

    names: tuple[str, ...]  # of the rows, in order
    result: SearchResult


def competitions(results: Sequence[RowResult]) -> list[Competition]:
    """Compare the rows that share their reactants, charge, spin, level and temperature."""
    groups: dict[_Side, dict[str, CompetingPath]] = {}
    for row in results:
        if row.search and not is_identity(*row.search.sides):
            start, end = row.search.sides
            key = identity_of(start), _conditions(row.search)
            groups.setdefault(key, {})[row.name] = CompetingPath(end, row.result)
    # A row that was refused may still have been meant to compete.
    for row in results:
        if row.status == "bad_input":
            with suppress(InputError):
                reactants = identity_of(re.split(r"(?<!-)>", row.reaction)[0].strip())
                for key, paths in groups.items():
                    if key[0] == reactants:
                        paths[row.name] = CompetingPath("", None)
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
    rows_from: dict[_Side, list[tuple[str, _Side, SearchResult]]] = {}
    for row in results:
        if row.search and row.result and row.result.passed:
            start, end = (
                (identity_of(smiles), _conditions(row.search)) for smiles in row.search.sides
            )
            if start != end:
                rows_from.setdefault(start, []).append((row.name, end, row.result))

    def extend(visited: list[_Side], rows: dict[str, SearchResult]) -> Iterator[ChainedRoute]:
        next_rows = [
            next_row for next_row in rows_from.get(visited[-1], []) if next_row[1] not in visited
        ]
        if next_rows and len(rows) < MAX_STEPS:
            for name, end, result in next_rows:
                yield from extend([*visited, end], rows | {name: result})
        elif len(rows) > 1:
            steps = [step for result in rows.values() for step in result.steps or [result]]
            yield ChainedRoute(tuple(rows), route_of(steps))

    routes, reached = [], set[_Side]()
    # Routes begin at what no row makes. A cycle has no such side, and begins at its first row.
    product_sides = {end for next_rows in rows_from.values() for _, end, _ in next_rows}
    for start in sorted(rows_from, key=lambda side: side in product_sides):
        if start not in reached:
            new_routes = list(
                islice(extend([start], {}), _MAX_ROUTES_FROM_A_ROW * len(rows_from[start]))
            )
            names = {name for route in new_routes for name in route.names}
            reached |= {
                side
                for side, next_rows in rows_from.items()
                if names & {next_row[0] for next_row in next_rows}
            }
            routes += new_routes
    return routes


def _conditions(search: Search) -> tuple[object, ...]:
    first = search.steps[0]
    state = first.reaction.charge, first.reaction.multiplicity
    return *state, search.label, search.options.temperature_kelvin


def summary_rows(results: Sequence[RowResult]) -> list[dict[str, object]]:
    """Return the rows of `summary.csv`, each with every column."""
    competition_of = {}
    for competition in competitions(results):
        names = *competition.above_kcal_mol, *competition.same_product_as, *competition.missing
        competition_of.update(dict.fromkeys(names, competition))
    chained = chained_routes(results)
    return [
        _result_cells(row)
        | _comparison_cells(row.name, competition_of.get(row.name, Competition()))
        | _route_cells(row, chained)
        for row in results
    ]


def _result_cells(row: RowResult) -> dict[str, object]:
    fields = row.result.model_dump() if row.result else {}
    reaction = row.search.steps[0].reaction if row.search else None
    energies, unrefined = fields.get("energies") or {}, fields.get("unrefined") or {}
    modes = fields.get("imaginary_cm1")
    return {
        "name": row.name,
        "reaction": row.reaction,
        "status": row.status,
        "charge": reaction.charge if reaction else None,
        "multiplicity": reaction.multiplicity if reaction else None,
        "level": fields.get("level") or (row.search.label if row.search else None),
        "energy_hartree": fields.get("energy_hartree"),
        "imaginary_cm1": round(modes[0], 1) if modes else None,
        **{
            f"{reference}_{quantity}": (energies.get(reference) or {}).get(quantity)
            for reference in Energies.model_fields
            for quantity in Energetics.model_fields
        },
        "attempts": fields.get("attempts"),
        "folder": file_name(row.name) if row.result else None,
        "message": row.message,
        "stereoisomer": ">>".join(fields.get("endpoints", ())),
        "bonds_formed": " ".join(fields.get("bonds_formed", ())),
        "bonds_broken": " ".join(fields.get("bonds_broken", ())),
        **{key: fields.get(key) for key in _MAIN_COLUMNS},
        **{f"unrefined_{key}": unrefined.get(key) for key in _MAIN_COLUMNS if key.endswith("mol")},
        "bias": fields.get("bias"),
    }


def _comparison_cells(name: str, competition: Competition) -> dict[str, object]:
    above = competition.above_kcal_mol
    is_ranked = name in above and len(above) > 1
    percent = next((ratios[name] for ratios in competition.ratios_percent if name in ratios), None)
    return {
        "compared_with": next(iter(above)) if is_ranked else None,
        "free_energy_above_kcal_mol": above[name] if is_ranked else None,
        "ratio_percent": None if percent is None else float(f"{percent:.4g}"),
        "same_product_as": competition.same_product_as.get(name),
        "comparison": " ".join(caveats(competition)),
    }


def _route_cells(row: RowResult, chained: Sequence[ChainedRoute]) -> dict[str, object]:
    """Describe a row's lowest route: the row itself, its stepwise route, or a chain of rows."""
    routes = [(" → ".join(names), route) for names, route in chained if row.name in names]
    if row.result:
        for result in row.result, row.result.stepwise:
            if result and result.profile:
                routes.append((">>".join(point.smiles for point in result.profile[::2]), result))
    routes = [(name, route) for name, route in routes if route.levels(free=True)]
    name, lowest = min(routes, key=lambda pair: highest_ts_kcal_mol(pair[1]), default=(None, None))
    return {
        "route": name,
        "route_barrier_kcal_mol": lowest.barrier_kcal_mol if lowest else None,
        "route_free_energy_barrier_kcal_mol": lowest.free_energy_barrier_kcal_mol
        if lowest
        else None,
        "route_limiting_step": lowest.limiting_step if lowest else None,
    }


def summary_text(results: Sequence[RowResult]) -> str:
    """Return the text of `summary.csv`."""
    text, rows = io.StringIO(), summary_rows(results)
    writer = csv.writer(text)
    writer.writerow(rows[0])
    for row in rows:
        writer.writerow(
            spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row.values()
        )
    return "\ufeff" + text.getvalue()  # without the mark, Excel does not read it as UTF-8
