"""A table of reactions: reading it as a spreadsheet saves it, and searching its rows resumably."""

import logging
import re
import time
import unicodedata
from asyncio import wrap_future
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Final

from pydantic import ValidationError

from rxneval.chem.formats.xyz import multiplicity_of
from rxneval.chem.reaction import MAX_REACTION_CHARACTERS
from rxneval.errors import InputError, UnfinishedError
from rxneval.finder.levels import fingerprint
from rxneval.finder.output import (
    RESULT_FILE,
    DftMethods,
    claim_result,
    step_folders,
    write_dft_inputs,
)
from rxneval.finder.progress import SearchProgress
from rxneval.finder.result import SearchResult
from rxneval.finder.search import Search
from rxneval.finder.summary import RowResult, summary_text
from rxneval.qc.export import claim_structures
from rxneval.qc.protocol import VALIDATOR_VERSION
from rxneval.support.files import read_text, whole_number
from rxneval.support.identity import file_name
from rxneval.support.output import claim_folder, finish_interrupted
from rxneval.support.progress import notify
from rxneval.support.tables import (
    MAX_TABLE_BYTES,
    OTHER_SPREADSHEETS,
    WORKBOOK_SUFFIXES,
    Column,
    Table,
    read_table,
)
from rxneval.workers.batch import Batch, JobResult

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
    "temperature": Column(
        ("temperature", "温度"),
        stand_ins=tuple(
            f"{name} {unit}".strip()
            for name in ("temperature", "temp", "t")
            for unit in ("", "k", "kelvin", "c", "celsius")
        ),
        hints=("temperature", "temp", "kelvin", "celsius"),
    ),
}
_ZERO_KELVIN = {"k": 0.0, "kelvin": 0.0, "c": 273.15, "celsius": 273.15, "degc": 273.15}
_MIN_KELVIN_WITHOUT_UNIT = 250
_TEMPERATURE = re.compile(
    rf"([-+]?\d+(?:\.\d*)?(?:e[-+]?\d+)?)\s*[°o]?\s*({'|'.join(_ZERO_KELVIN)})?"
)
# SMILES with no spaces, any CXSMILES field, and then a name.
_LINE_WITH_NAME = re.compile(r"([^\s>]++>\S*>[^\s>]\S*+(?:\s+\|[^|]*\|)?)\s+([^\s+.|].*)")
SUMMARY_FILE = "summary.csv"
_REQUEST_FILE = ".request"  # the `request_text` of the result in a row's folder
_RESULT_VERSION = 2  # increase it when a change to the finder changes results
_REPORT_EVERY_SECONDS = 60


@dataclass(frozen=True)
class ReactionRow:
    """One row of a table, with its cells as text."""

    line: int
    name: str
    reaction: str
    charge: str = ""
    multiplicity: str = ""
    solvent: str = ""
    temperature: str = ""
    temperature_heading: str = ""
    stray: str = ""  # any text to the right of the last heading

    def settings(self) -> dict[str, Any]:
        """Return the cells that are not empty, as fields of `FindOptions`."""
        if self.stray:
            raise InputError("The row has more cells than the header. Quote a cell with a comma.")
        readers: dict[str, Callable[[str], object]] = {
            "charge": partial(whole_number, name="charge"),
            "multiplicity": multiplicity_of,
            "solvent": str,
            "temperature": partial(kelvin_of, heading=self.temperature_heading),
        }
        return {key: read(cell) for key, read in readers.items() if (cell := getattr(self, key))}


def kelvin_of(cell: str, heading: str) -> float:
    """Read a temperature, whose unit is in its cell or else in its column's heading."""
    text = unicodedata.normalize("NFKC", cell).replace("−", "-").replace(",", ".").lower()
    match = _TEMPERATURE.fullmatch(text)
    if not match:
        raise InputError(f'The temperature {cell[:80]!r} is not one such as "298 K" or "25 °C".')
    words = _words(heading)
    units = [match[2]] if match[2] else [word for word in words if word in _ZERO_KELVIN]
    if units:
        return round(float(match[1]) + _ZERO_KELVIN[units[0]], 6)
    # Like the option, a plain number is in kelvin. A low one is more likely to be in °C.
    if len(words) <= 1 and float(match[1]) >= _MIN_KELVIN_WITHOUT_UNIT:
        return float(match[1])
    raise InputError(
        f'The unit of the temperature {cell!r} is unclear. Head the column "Temperature (K)" or '
        '"Temperature (°C)".'
    )


def _words(heading: str) -> list[str]:
    return re.findall(r"[a-z]+", unicodedata.normalize("NFKC", heading).lower())


def read_reaction_table(path: Path) -> list[ReactionRow]:
    """Return the rows with their cells as text, so that a bad cell fails only its own row."""
    is_list = path.suffix.lower() in _LIST_SUFFIXES
    table = _read_list(path) if is_list else read_table(path, _COLUMNS, required="reaction")
    heading, ignored = table.headings.get("temperature", ""), list(table.ignored)
    # "T (K)" is a temperature, but "t (h)" is a time.
    words = _words(heading)
    is_time = words[:1] == ["t"] and heading != "T" and _ZERO_KELVIN.keys().isdisjoint(words)
    if is_time:
        ignored.append(heading)
    if ignored:
        names = ", ".join(repr(column[:80]) for column in ignored)
        logging.getLogger(__name__).warning(f"{path}: ignoring the columns {names}.")
    rows: dict[str, ReactionRow] = {}
    for number, fields in table.rows:
        fields["name"] = fields.get("name") or fields["reaction"]
        if is_time:
            del fields["temperature"]
        row = ReactionRow(number, temperature_heading=heading, **fields)
        if "\ufffd" in row.name:
            raise InputError(f'{path}, line {number}: not UTF-8 text. Save it as "CSV UTF-8".')
        first = rows.setdefault(row.name, row)
        if first is not row:
            raise InputError(
                f"{path}, line {number}: the name {row.name[:80]!r} is also on line {first.line}."
            )
    if not rows:
        raise InputError(f"{path}: the table holds no reactions.")
    return list(rows.values())


def _read_list(path: Path) -> Table:
    rows = []
    for number, line in enumerate(read_text(path, MAX_TABLE_BYTES).split("\n"), 1):
        line = line.strip()
        if line and not line.startswith("#"):
            named = _LINE_WITH_NAME.fullmatch(line[:MAX_REACTION_CHARACTERS])
            reaction, name = named.groups() if named else (line, "")
            rows.append((number, {"reaction": reaction, "name": name}))
    return Table(rows, ignored=[], headings={})


@dataclass(frozen=True)
class TableSearch:
    """Searches the rows of a table, and writes a folder for each one under `out`."""

    prepare_row: Callable[[ReactionRow], Search]
    methods: DftMethods
    out: Path
    write: Callable[[SearchResult, DftMethods, Path], object]

    def run(self, table: Path, executor: Executor, threads: int = 1) -> list[RowResult]:
        """Search each row that has no up-to-date result yet, and write the summary.

        The rows that are searched share `threads` for their refinement.
        """
        rows = {row.name: row for row in read_reaction_table(table)}
        with claim_folder(self.out, "summary", [SUMMARY_FILE], inputs=[table]) as output:
            results = {
                name: self._result_before_search(row, executor) for name, row in rows.items()
            }
            waiting = {
                name: outcome.search
                for name, outcome in results.items()
                if outcome.search and not outcome.result
            }
            threads_per_row = max(1, threads // max(1, len(waiting)))

            async def search_row(name: str) -> JobResult:
                row, search = rows[name], waiting[name]
                try:
                    job = executor.submit(_run_row, search, name, threads_per_row)
                    request, result = await wrap_future(job)
                except InputError as error:
                    results[name] = _bad_input_row(row, error)
                except UnfinishedError as error:
                    results[name] = RowResult(name, row.reaction, "unfinished", str(error), search)
                else:
                    self._save(row, request, result)
                    results[name] = _finished_row(row, search, result)
                return JobResult(results[name].status.replace("_", " "))

            def atom_count(name: str) -> int:
                return len(waiting[name].steps[0].reaction.reactant_graph.numbers)

            order = sorted(waiting, key=atom_count, reverse=True)
            done = {
                name: outcome.status.replace("_", " ")
                for name, outcome in results.items()
                if outcome.result
            }
            try:
                Batch(order, search_row, len(order), done).run()
            finally:
                with output.replacing() as new:
                    (new / SUMMARY_FILE).write_bytes(summary_text([*results.values()]).encode())
        return [*results.values()]

    def _result_before_search(self, row: ReactionRow, executor: Executor) -> RowResult:
        """Return a row's stored result, or its input error, or else mark it as unfinished."""
        try:
            search = self.prepare_row(row)
            stored = self._stored_result(row, search, executor)
        except InputError as error:
            return _bad_input_row(row, error)
        if stored:
            self._rewrite_dft_inputs(row, stored)
            return _finished_row(row, search, stored)
        folder = self.out / file_name(row.name)
        if folder.exists():
            with claim_result(folder, extra_files=[_REQUEST_FILE]):
                pass  # a file that may not be overwritten is refused before any search
        return RowResult(row.name, row.reaction, "unfinished", "Not run.", search)

    def _stored_result(
        self, row: ReactionRow, search: Search, executor: Executor
    ) -> SearchResult | None:
        folder = self.out / file_name(row.name)
        finish_interrupted(folder)
        with suppress(FileNotFoundError, NotADirectoryError, UnicodeError, ValidationError):
            stored_request = (folder / _REQUEST_FILE).read_text(encoding="utf-8")
            # A user's calculator may run only on the workers.
            can_run_here = search.steps[0].engine.is_gfn2 and search.level is None
            current_request = (
                request_text(search)
                if can_run_here
                else executor.submit(request_text, search).result()
            )
            if stored_request == current_request:
                return SearchResult.model_validate_json((folder / RESULT_FILE).read_bytes())
        return None

    def _rewrite_dft_inputs(self, row: ReactionRow, result: SearchResult) -> None:
        def write(part: SearchResult, folder: Path) -> None:
            folder.mkdir(exist_ok=True)
            write_dft_inputs(part, self.methods, folder)
            for name, step in step_folders(part).items():
                write(step, folder / name)

        with (
            claim_structures(self.out / file_name(row.name), None) as output,
            output.replacing(keep_others=True) as new,
        ):
            write(result, new)

    def _save(self, row: ReactionRow, request: str, result: SearchResult) -> None:
        folder = self.out / file_name(row.name)
        with claim_result(folder, extra_files=[_REQUEST_FILE]) as output, output.replacing() as new:
            self.write(result, self.methods, new)
            (new / _REQUEST_FILE).write_bytes(request.encode())


def request_text(search: Search) -> str:
    """Return everything that determines a result. A row is searched again when this changes."""
    first = search.steps[0]
    engines = [first.engine, *([search.level.for_energies] if search.level else [])]
    parts = [
        f"{VALIDATOR_VERSION}.{_RESULT_VERSION}",
        *(">>".join(step.reaction.sides) for step in search.steps),
        f"{first.reaction.charge} {first.reaction.multiplicity}",
        *(fingerprint(engine, first.reaction) for engine in engines),
        f"{first.seed} {search.options}",
        first.protocol.model_dump_json(exclude_defaults=True),
    ]
    return " ".join(parts) + "\n"


class _RowProgress(SearchProgress):
    """Reports a row's stage at intervals, since a refinement takes minutes."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._name, self._last_report_time = name, time.monotonic()

    def report(self, stage: str) -> None:
        super().report(stage)
        if time.monotonic() - self._last_report_time > _REPORT_EVERY_SECONDS:
            self._last_report_time = time.monotonic()
            notify(f"{self._name}: {self.stage}")


def _run_row(search: Search, name: str, threads: int) -> tuple[str, SearchResult]:
    return request_text(search), search.run(progress=_RowProgress(name), threads=threads)


def _finished_row(row: ReactionRow, search: Search, result: SearchResult) -> RowResult:
    message = " ".join([result.message, *search.warnings, *result.notes])
    status: Final = "found" if result.passed else "not_found"
    return RowResult(row.name, row.reaction, status, message, search, result)


def _bad_input_row(row: ReactionRow, error: InputError) -> RowResult:
    return RowResult(row.name, row.reaction, "bad_input", f"Line {row.line}: {error}")
