"""Reading CSV, TSV and .xlsx tables as spreadsheets save them, with flexible column headings."""

import csv
import difflib
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

from rxneval.errors import InputError
from rxneval.support.files import read_text

MAX_TABLE_BYTES = 20_000_000
_MAX_UNPACKED_BYTES = 100_000_000
_MAX_SHEET_CELLS = 5_000_000
_MAX_TITLE_LINES = 50
WORKBOOK_SUFFIXES = ".xlsx", ".xlsm"
OTHER_SPREADSHEETS = {
    ".xls": "Excel 97–2003",
    ".xlsb": "binary Excel",
    ".ods": "OpenDocument",
    ".numbers": "Numbers",
}

_NUMBER_FORMAT = re.compile(r"(?:General|[#0,]+(?:\.(?P<decimals>[#0]+))?)(?P<rest>.*)")
_QUOTED = re.compile(r'"([^"]*)"|\\(.)')  # text that a number format prints as it is

Line = tuple[int, list[str]]  # its number in the file, and its cells


@dataclass(frozen=True)
class Column:
    """How to recognise a column. Write headings in lower case, with no punctuation or brackets."""

    headings: tuple[str, ...]
    stand_ins: tuple[str, ...] = ()  # fallback headings, used only if none of `headings` is found
    hints: tuple[str, ...] = ()  # an unrecognised heading with a word like these is an error
    last_resort: str = ""  # a pattern: if several headings match, those with it are dropped


@dataclass(frozen=True)
class Table:
    """The recognised columns of a table."""

    # Each row's line number and cells. The key "stray" has any text right of the last heading.
    rows: list[tuple[int, dict[str, str]]]
    ignored: list[str]  # the headings of the other columns
    headings: dict[str, str]  # of the recognised columns, as they were written


def read_table(path: Path, columns: Mapping[str, Column], required: str) -> Table:
    """Return the rows that are not empty, with their cells as text.

    Raises InputError if the file is unreadable, ambiguous, or lacks the column `required`.
    """
    name = OTHER_SPREADSHEETS.get(path.suffix.lower())
    if name:
        raise InputError(f"{path}: {name} files cannot be read. Save it as .xlsx or CSV.")
    read = _workbook_lines if path.suffix.lower() in WORKBOOK_SUFFIXES else _text_lines
    lines = read(path, columns, required)
    if not lines:
        raise InputError(f"{path}: no row at the top holds the heading {required}.")
    (_, headings), *body = lines
    indices = _column_indices(headings, columns, path)
    rows = []
    for number, cells in body:
        if any(cells):
            row = {key: _cell(cells, index) for key, index in indices.items()}
            row["stray"] = "".join(cells[len(headings) :])
            rows.append((number, row))
    ignored = []
    for index, heading in enumerate(headings):
        if index not in indices.values() and (heading or any(_cell(c, index) for _, c in body)):
            ignored.append(heading or f"column {index + 1}")
    return Table(rows, ignored, {key: headings[index] for key, index in indices.items()})


def _cell(cells: list[str], index: int) -> str:
    return cells[index] if index < len(cells) else ""


def _normalised_heading(heading: str) -> str:
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", heading)).lower()
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"\(.*?\)|\[.*?\]", " ", text)))


def _count_recognised(cells: Sequence[str], columns: Mapping[str, Column], required: str) -> int:
    """Return how many columns a row names, or 0 if it lacks the required one."""
    words = {_normalised_heading(cell[:200]) for cell in cells}
    named = {
        key for key, column in columns.items() if words & {*column.headings, *column.stand_ins}
    }
    return len(named) if required in named else 0


def _column_indices(
    headings: list[str], columns: Mapping[str, Column], path: Path
) -> dict[str, int]:
    words = [_normalised_heading(heading[:200]) for heading in headings]
    indices = {}
    for key, column in columns.items():
        matches = [index for index, word in enumerate(words) if word in column.headings]
        if column.last_resort:
            usual = [p for p in matches if not re.search(column.last_resort, headings[p][:200])]
            matches = usual or matches
        if len(matches) > 1:
            raise InputError(f"{path}: two columns are headed {key}.")
        if not matches:
            matches = [words.index(word) for word in column.stand_ins if word in words]
        if matches:
            indices[key] = matches[0]
    for index, heading in enumerate(headings):
        if index in indices.values():
            continue
        for key in columns.keys() - indices.keys():
            parts = words[index].split()
            if any(difflib.get_close_matches(hint, parts, 1, 0.85) for hint in columns[key].hints):
                raise InputError(
                    f"{path}: the column {heading[:80]!r} may hold the {key}. If so, rename it "
                    f"{key}. If not, add an empty column with that heading."
                )
    return indices


def _text_lines(path: Path, columns: Mapping[str, Column], required: str) -> list[Line]:
    """Return the header and what follows it. A title may hold anything, even an open quote."""
    lines = io.StringIO(read_text(path, MAX_TABLE_BYTES, lenient=True)).readlines()
    best, start, delimiter = 0, 0, ","
    for index in range(min(len(lines), _MAX_TITLE_LINES + 1)):
        for candidate in ",;\t|":
            top = (line[:10_000] for line in lines[index : index + 5])  # a heading may be wrapped
            cells = next(csv.reader(top, delimiter=candidate, skipinitialspace=True), [])
            fit = _count_recognised(cells, columns, required)
            if fit > best:
                best, start, delimiter = fit, index, candidate
    return list(_records(lines, start, delimiter, path)) if best else []


def _records(lines: list[str], start: int, delimiter: str, path: Path) -> Iterator[Line]:
    # Strict reading finds open quotes, but would also refuse a space after a closed one.
    tidy = (re.sub(rf'" +(?=[{delimiter}]|$)', '"', line) for line in lines[start:])
    reader = csv.reader(tidy, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = start + 1
    try:
        for cells in reader:
            # A quote in a later row can close an unclosed one. The cell then contains rows.
            if any(re.search(rf"\n(?=.*[{delimiter}]).*>.*>", cell) for cell in cells):
                raise csv.Error
            yield number, [cell.strip() for cell in cells]
            number = start + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {number}: a quote is never closed, or text follows its end."
        ) from error


def _workbook_lines(path: Path, columns: Mapping[str, Column], required: str) -> list[Line]:
    tables = {}
    for title, lines in _sheets(path).items():
        fits = [
            _count_recognised(cells, columns, required)
            for _, cells in lines[: _MAX_TITLE_LINES + 1]
        ]
        if any(fits):
            tables[title] = lines[fits.index(max(fits)) :]
    if len(tables) > 1:
        raise InputError(
            f"{path}: the sheets {', '.join(map(repr, tables))} each hold a table. "
            "Save the one that you mean as a file of its own."
        )
    return next(iter(tables.values()), [])


def _sheets(path: Path) -> dict[str, list[Line]]:
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED_BYTES:
                raise ValueError(f"over {_MAX_UNPACKED_BYTES / 1e6:g} MB when unpacked")
        with warnings.catch_warnings(action="ignore"):
            values, formulas = (load_workbook(path, data_only=only) for only in (True, False))
    except Exception as error:  # openpyxl passes on the errors of its zip and XML readers
        raise InputError(f"{path}: not a readable Excel workbook: {error}.") from error
    sheets = {}
    for sheet in values.worksheets:
        if sheet.max_row * sheet.max_column > _MAX_SHEET_CELLS:
            raise InputError(f"{path}: {sheet.title!r} spans over {_MAX_SHEET_CELLS:,} cells.")
        # A formula that was never calculated stays as its text, and so is not taken for empty.
        grid = [
            [
                _cell_text(
                    raw if c.value is None and c.data_type == "n" else c.value, c.number_format
                )
                for c, raw in pairs
            ]
            for pairs in map(zip, sheet.iter_rows(), formulas[sheet.title].values)
        ]
        for merged in sheet.merged_cells.ranges:  # a vertically merged cell applies to each row
            for row in grid[merged.min_row : merged.max_row]:
                row[merged.min_col - 1] = grid[merged.min_row - 1][merged.min_col - 1]
        sheets[sheet.title] = list(enumerate(grid, 1))
    return sheets


def _cell_text(value: object, number_format: str) -> str:
    """Return a cell's text, with the per cent sign or the unit that its format adds."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value).strip()
    first = re.sub(r"\[.*?\]|[_*].", "", number_format.split(";")[0])
    parts = _NUMBER_FORMAT.fullmatch(first)
    if parts is None:
        return str(value)
    if "%" in _QUOTED.sub("", parts["rest"]):
        step = Decimal(10) ** -len(parts["decimals"] or "")
        percent = (Decimal(str(value)).scaleb(2) / step).to_integral_value(ROUND_HALF_UP) * step
        return f"{percent:f}%"
    unit = "".join(text or letter for text, letter in _QUOTED.findall(parts["rest"])).strip()
    return f"{value} {unit}".strip()
