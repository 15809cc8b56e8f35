"""A table's results, with the rows that share their reactants compared."""

import csv
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from rxneval.chem.stereo import up_to_mirror_image
from rxneval.finder.request import FindRequest
from rxneval.finder.result import Energetics, Energies, SearchResult
from rxneval.finder.tables.rows import ReactionRow
from rxneval.support.files import spreadsheet_text
from rxneval.support.identity import file_name

_GAS_CONSTANT_KCAL_MOL_K = 1.987204e-3
_HEADLINES = (
    "zero",
    "barrier_kcal_mol",
    "free_energy_barrier_kcal_mol",
    "reaction_energy_kcal_mol",
    "reaction_free_energy_kcal_mol",
    "temperature_kelvin",
)


@dataclass(frozen=True)
class RowResult:
    row: ReactionRow
    status: Literal["found", "not_found", "bad_input", "unfinished"]
    message: str
    problem: FindRequest | None = None
    result: SearchResult | None = None


class Competitor(NamedTuple):
    name: str
    above_kcal_mol: float  # in free energy, of the lowest of its group
    percent: float


def shares_percent(free_barriers_kcal_mol: Sequence[float], kelvin: float) -> list[float]:
    """Return each path's share of the product, under kinetic control."""
    lowest, rt = min(free_barriers_kcal_mol), _GAS_CONSTANT_KCAL_MOL_K * kelvin
    rates = [math.exp((lowest - each) / rt) for each in free_barriers_kcal_mol]
    return [100 * rate / sum(rates) for rate in rates]


def competitions(results: Sequence[RowResult]) -> list[list[Competitor]]:
    """Group the rows with the same reactants, charge, spin and level, the fastest first."""
    groups: dict[tuple[object, ...], dict[str, float]] = {}
    for each in results:
        if (
            each.problem
            and (found := each.result)
            and found.free_energy_barrier_kcal_mol is not None
        ):
            reactants = up_to_mirror_image(each.problem.reaction.reactant_smiles)
            key = reactants, found.charge, found.multiplicity, found.level, found.temperature_kelvin
            groups.setdefault(key, {})[each.row.name] = found.free_energy_barrier_kcal_mol
    compared = []
    for (*_, kelvin), barriers in groups.items():
        if len(barriers) > 1 and isinstance(kelvin, float):
            names = sorted(barriers, key=barriers.__getitem__)
            gaps = [round(barriers[name] - barriers[names[0]], 2) for name in names]
            compared.append(list(map(Competitor, names, gaps, shares_percent(gaps, kelvin))))
    return compared


def summary_rows(results: Sequence[RowResult]) -> list[dict[str, object]]:
    """Every row has every key."""
    rivals = {each.name: (group[0].name, each) for group in competitions(results) for each in group}
    rows = []
    for each in results:
        found = each.result.model_dump() if each.result else {}
        reaction, energies = each.problem and each.problem.reaction, found.get("energies") or {}
        fastest, own = rivals.get(each.row.name, (None, None))
        rows.append(
            {
                "name": each.row.name,
                "reaction": each.row.reaction,
                "status": each.status,
                "charge": reaction and reaction.charge,
                "multiplicity": reaction and reaction.multiplicity,
                "level": each.problem and each.problem.engine.label,
                "energy_hartree": found.get("energy_hartree"),
                "imaginary_cm1": round(modes[0], 1)
                if (modes := found.get("imaginary_cm1"))
                else None,
                **{
                    f"{reference}_{quantity}": (energies.get(reference) or {}).get(quantity)
                    for reference in Energies.model_fields
                    for quantity in Energetics.model_fields
                },
                "attempts": found.get("attempts"),
                "folder": each.result and file_name(each.row.name),
                "message": each.message,
                "stereoisomer": ">>".join(found.get("endpoints", ())),
                "bonds_formed": " ".join(found.get("bonds_formed", ())),
                "bonds_broken": " ".join(found.get("bonds_broken", ())),
                **{key: found.get(key) for key in _HEADLINES},
                "compared_with": fastest,
                "free_energy_above_kcal_mol": own and own.above_kcal_mol,
                "ratio_percent": own and float(f"{own.percent:.4g}"),
            }
        )
    return rows


def summary_text(results: Sequence[RowResult]) -> str:
    text, rows = io.StringIO(), summary_rows(results)
    writer = csv.writer(text)
    writer.writerow(rows[0])
    for row in rows:
        writer.writerow(spreadsheet_text(c) if isinstance(c, str) else c for c in row.values())
    return "\ufeff" + text.getvalue()  # without the mark, Excel does not read it as UTF-8
