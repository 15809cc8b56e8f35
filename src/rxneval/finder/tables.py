"""A table of reactions: reading it, searching its rows resumably, and its summary."""

import csv
import io
import logging
import math
import re
from asyncio import wrap_future
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import ValidationError

from rxneval.chem.formats.xyz import multiplicity_of
from rxneval.chem.reaction import MAX_REACTION_CHARACTERS, Reaction, parse_reaction
from rxneval.chem.stereo import up_to_mirror_image
from rxneval.errors import InputError, UnfinishedError
from rxneval.finder.output import RESULT_FILE, DftMethods, claim_result, write_dft_inputs
from rxneval.finder.request import FindRequest, cautions
from rxneval.finder.result import Energetics, Energies, SearchResult
from rxneval.finder.search import SearchOptions, solve
from rxneval.qc.export import claim_structures
from rxneval.qc.protocol import VALIDATOR_VERSION
from rxneval.support.files import read_text, spreadsheet_text, whole_number
from rxneval.support.identity import file_name
from rxneval.support.output import claim_folder, finish_interrupted
from rxneval.support.output.unrecorded import unrecorded_summary
from rxneval.support.tables import (
    MAX_TABLE_BYTES,
    OTHER_SPREADSHEETS,
    WORKBOOK_SUFFIXES,
    Column,
    Table,
    read_table,
)
from rxneval.workers.batch import Batch, JobEnd

_LIST_SUFFIXES = ".smi", ".rsmi", ".smiles", ".cxsmiles"
TABLE_SUFFIXES = (
    ".csv",
    ".tsv",
    ".tab",
    ".txt",
    *_LIST_SUFFIXES,
    *WORKBOOK_SUFFIXES,
    *OTHER_SPREADSHEETS,
)
_COLUMNS = {
    "name": Column(
        ("name", "名称"), stand_ins=("reaction name", "reaction id", "id", "entry", "label")
    ),
    "reaction": Column(
        ("reaction", "smiles", "reaction smiles"),
        stand_ins=("rxn smiles", "rxnsmiles", "rxn", "reactions", "反应"),
    ),
    "charge": Column(
        ("charge", "电荷"),
        stand_ins=("total charge", "net charge", "overall charge", "charges", "chrg", "chg"),
        hints=("charge", "q", "ladung"),
    ),
    "multiplicity": Column(
        ("multiplicity", "mult", "多重度"),
        stand_ins=("spin multiplicity", "spin mult", "自旋多重度"),
        hints=("multiplicity", "mult", "spin", "uhf", "unpaired", "2s"),
    ),
    "solvent": Column(
        ("solvent", "溶剂"),
        stand_ins=("alpb solvent", "implicit solvent", "solvent name", "solvents", "solv", "alpb"),
        hints=("solvent", "solvation", "medium"),
    ),
}
# SMILES with no spaces, any CXSMILES field, and then a name.
_LISTED = re.compile(r"([^\s>]++>\S*>[^\s>]\S*+(?:\s+\|[^|]*\|)?)\s+([^\s+.|].*)")
SUMMARY_FILE = "summary.csv"
_REQUEST_FILE = ".request"  # what a row's folder answers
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
class ReactionRow:
    line: int
    name: str
    reaction: str
    charge: str = ""
    multiplicity: str = ""
    solvent: str = ""
    stray: str = ""  # what stands to the right of the last heading

    def parsed(self, charge: int | None, multiplicity: int | None) -> Reaction:
        """The arguments stand in for empty cells."""
        if self.stray:
            raise InputError("The row has more cells than the header. Quote a cell with a comma.")
        return parse_reaction(
            self.reaction,
            whole_number(self.charge, "charge") if self.charge else charge,
            multiplicity_of(self.multiplicity) if self.multiplicity else multiplicity,
        )


def read_reaction_table(path: Path) -> list[ReactionRow]:
    """Return the rows with their cells as text, so that a bad cell fails only its own row."""
    is_list = path.suffix.lower() in _LIST_SUFFIXES
    table = _read_list(path) if is_list else read_table(path, _COLUMNS, required="reaction")
    if table.ignored:
        names = ", ".join(repr(heading[:80]) for heading in table.ignored)
        logging.getLogger(__name__).warning(f"{path}: ignoring the columns {names}.")
    rows: dict[str, ReactionRow] = {}
    for number, fields in table.rows:
        row = ReactionRow(number, **fields | {"name": fields.get("name") or fields["reaction"]})
        if "\ufffd" in row.name:
            raise InputError(f'{path}, line {number}: not UTF-8 text. Save it as "CSV UTF-8".')
        if (first := rows.setdefault(row.name, row)) is not row:
            raise InputError(
                f"{path}, line {number}: the name {row.name[:80]!r} is also on line {first.line}."
            )
    if not rows:
        raise InputError(f"{path}: the table holds no reactions.")
    return list(rows.values())


def _read_list(path: Path) -> Table:
    rows = []
    for number, line in enumerate(read_text(path, MAX_TABLE_BYTES).split("\n"), 1):
        if (line := line.strip()) and not line.startswith("#"):
            named = _LISTED.fullmatch(line[:MAX_REACTION_CHARACTERS])
            reaction, name = named.groups() if named else (line, "")
            rows.append((number, {"reaction": reaction, "name": name}))
    return Table(rows, ignored=[], headings={})


@dataclass(frozen=True)
class RowResult:
    row: ReactionRow
    status: Literal["found", "not_found", "bad_input", "unfinished"]
    message: str
    request: FindRequest | None = None
    result: SearchResult | None = None


@dataclass(frozen=True)
class TableSearch:
    request_of: Callable[[ReactionRow], FindRequest]
    options: SearchOptions
    methods: DftMethods
    out: Path
    write: Callable[[SearchResult, DftMethods, Path], object]

    def run(self, table: Path, executor: Executor) -> list[RowResult]:
        """Search for each row whose folder does not answer it yet, and write the summary."""
        rows = read_reaction_table(table)
        with claim_folder(
            self.out, "summary", [SUMMARY_FILE], inputs=[table], recognise=unrecorded_summary
        ) as output:
            results = {row.name: self._so_far(row) for row in rows}
            waiting = {n: r.request for n, r in results.items() if r.request and not r.result}

            async def search(name: str) -> JobEnd:
                row, request = results[name].row, waiting[name]
                try:
                    found = await wrap_future(executor.submit(solve, request, self.options))
                except InputError as error:
                    results[name] = _bad(row, error)
                except UnfinishedError as error:
                    results[name] = RowResult(row, "unfinished", str(error), request)
                else:
                    results[name] = _searched(row, request, self._keep(row, request, found))
                return JobEnd(results[name].status.replace("_", " "))

            order = sorted(waiting, key=lambda n: -len(waiting[n].reaction.reactant_graph.numbers))
            done = {n: r.status.replace("_", " ") for n, r in results.items() if r.result}
            try:
                Batch(order, search, len(order), done).run()
            finally:
                with output.replacing() as new:
                    (new / SUMMARY_FILE).write_bytes(summary_text([*results.values()]).encode())
        return [*results.values()]

    def _so_far(self, row: ReactionRow) -> RowResult:
        try:
            request = self.request_of(row)
        except InputError as error:
            return _bad(row, error)
        if stored := self._stored(row, request):
            return _searched(row, request, stored)
        if (folder := self.out / file_name(row.name)).exists():
            with claim_result(folder, more=[_REQUEST_FILE]):
                pass  # what is in the way is refused before any search
        return RowResult(row, "unfinished", "Not run.", request)

    def _request(self, request: FindRequest) -> str:
        reaction = request.reaction
        return (
            f"{VALIDATOR_VERSION} {reaction.reactant_smiles}>>{reaction.product_smiles} "
            f"{reaction.charge} {reaction.multiplicity} {request.engine.label} {request.seed} "
            f"{self.options} "
            f"{request.protocol.model_dump_json(exclude_defaults=True)}\n"
        )

    def _stored(self, row: ReactionRow, request: FindRequest) -> SearchResult | None:
        folder = self.out / file_name(row.name)
        finish_interrupted(folder)
        with suppress(FileNotFoundError, NotADirectoryError, UnicodeError, ValidationError):
            if (folder / _REQUEST_FILE).read_text(encoding="utf-8") == self._request(request):
                result = SearchResult.model_validate_json((folder / RESULT_FILE).read_bytes())
                with (
                    claim_structures(folder, None) as kept,
                    kept.replacing(keep_others=True) as new,
                ):
                    write_dft_inputs(result, self.methods, new)
                return result
        return None

    def _keep(self, row: ReactionRow, request: FindRequest, result: SearchResult) -> SearchResult:
        folder = self.out / file_name(row.name)
        with claim_result(folder, more=[_REQUEST_FILE]) as output, output.replacing() as new:
            self.write(result, self.methods, new)
            (new / _REQUEST_FILE).write_bytes(self._request(request).encode())
        return result


def _searched(row: ReactionRow, request: FindRequest, result: SearchResult) -> RowResult:
    notes = cautions(request.reaction, bool(row.multiplicity), request.engine.is_gfn2)
    message = " ".join([result.message, *notes, *result.notes])
    return RowResult(row, "found" if result.passed else "not_found", message, request, result)


def _bad(row: ReactionRow, error: InputError) -> RowResult:
    return RowResult(row, "bad_input", f"Line {row.line}: {error}")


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
            each.request
            and (found := each.result)
            and found.free_energy_barrier_kcal_mol is not None
        ):
            reactants = up_to_mirror_image(each.request.reaction.reactant_smiles)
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
        reaction, energies = each.request and each.request.reaction, found.get("energies") or {}
        fastest, own = rivals.get(each.row.name, (None, None))
        rows.append(
            {
                "name": each.row.name,
                "reaction": each.row.reaction,
                "status": each.status,
                "charge": reaction and reaction.charge,
                "multiplicity": reaction and reaction.multiplicity,
                "level": each.request and each.request.engine.label,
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
