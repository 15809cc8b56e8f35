"""Tables as spreadsheets save them: CSV, TSV and .xlsx, with headings as people write them."""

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
    """Headings are in lower case, without punctuation or anything in brackets."""

    headings: tuple[str, ...]
    stand_ins: tuple[str, ...] = ()  # used only if no column has one of the headings
    hints: tuple[str, ...] = ()  # a heading with such a word is too near to be ignored
    last_resort: str = ""  # a pattern; such a heading gives way to another of the same name


@dataclass(frozen=True)
class Table:
    rows: list[tuple[int, dict[str, str]]]  # "stray" is what stands under no heading at the right
    ignored: list[str]
    headings: dict[str, str]  # of the columns that were found, as they were written


def read_table(path: Path, columns: Mapping[str, Column], required: str) -> Table:
    """Return the rows that are not empty, with their cells as text."""
    if name := OTHER_SPREADSHEETS.get(path.suffix.lower()):
        raise InputError(f"{path}: {name} files cannot be read. Save it as .xlsx or CSV.")
    read = _workbook_lines if path.suffix.lower() in WORKBOOK_SUFFIXES else _text_lines
    lines = read(path, columns, required)
    if not lines:
        raise InputError(f"{path}: no row at the top holds the heading {required}.")
    (_, headings), *body = lines
    places = _places(headings, columns, path)
    rows = [
        (
            number,
            {key: "".join(cells[place : place + 1]) for key, place in places.items()}
            | {"stray": "".join(cells[len(headings) :])},
        )
        for number, cells in body
        if any(cells)
    ]
    ignored = [
        heading or f"column {place + 1}"
        for place, heading in enumerate(headings)
        if place not in places.values() and (heading or any(any(c[place:][:1]) for _, c in body))
    ]
    return Table(rows, ignored, {key: headings[place] for key, place in places.items()})


def _plain(heading: str) -> str:
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", heading)).lower()
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"\(.*?\)|\[.*?\]", " ", text)))


def _fit(cells: Sequence[str], columns: Mapping[str, Column], required: str) -> int:
    """How many of the columns a row names, if it names the required one."""
    words = {_plain(cell[:200]) for cell in cells}
    named = {key for key, each in columns.items() if words & {*each.headings, *each.stand_ins}}
    return len(named) if required in named else 0


def _places(headings: list[str], columns: Mapping[str, Column], path: Path) -> dict[str, int]:
    words = [_plain(heading[:200]) for heading in headings]
    places = {}
    for key, column in columns.items():
        found = [place for place, word in enumerate(words) if word in column.headings]
        if column.last_resort:
            usual = [p for p in found if not re.search(column.last_resort, headings[p][:200])]
            found = usual or found
        if len(found) > 1:
            raise InputError(f"{path}: two columns are headed {key}.")
        if found := found or [words.index(word) for word in column.stand_ins if word in words]:
            places[key] = found[0]
    for place, heading in enumerate(headings):
        for key in () if place in places.values() else columns.keys() - places.keys():
            parts = words[place].split()
            if any(difflib.get_close_matches(hint, parts, 1, 0.85) for hint in columns[key].hints):
                raise InputError(
                    f"{path}: the column {heading[:80]!r} may hold the {key}. If so, head it "
                    f"{key}. If not, add an empty column with that heading."
                )
    return places


def _text_lines(path: Path, columns: Mapping[str, Column], required: str) -> list[Line]:
    """Return the header and what follows it. A title may hold anything, even an open quote."""
    lines = io.StringIO(read_text(path, MAX_TABLE_BYTES, lenient=True)).readlines()
    best, start, delimiter = 0, 0, ","
    for index in range(min(len(lines), _MAX_TITLE_LINES + 1)):
        for each in ",;\t|":
            top = (line[:10_000] for line in lines[index : index + 5])  # a heading may be wrapped
            cells = next(csv.reader(top, delimiter=each, skipinitialspace=True), [])
            if (fit := _fit(cells, columns, required)) > best:
                best, start, delimiter = fit, index, each
    return list(_records(lines, start, delimiter, path)) if best else []


def _records(lines: list[str], start: int, delimiter: str, path: Path) -> Iterator[Line]:
    # Strict reading finds open quotes, but would also refuse a space after a closed one.
    tidy = (re.sub(rf'" +(?=[{delimiter}]|$)', '"', line) for line in lines[start:])
    reader = csv.reader(tidy, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = start + 1
    try:
        for cells in reader:
            # A later row's quote can close an open one. The cell then holds rows.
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
        fits = [_fit(cells, columns, required) for _, cells in lines[: _MAX_TITLE_LINES + 1]]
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
                _shown(raw if c.value is None and c.data_type == "n" else c.value, c.number_format)
                for c, raw in pairs
            ]
            for pairs in map(zip, sheet.iter_rows(), formulas[sheet.title].values)
        ]
        for merged in sheet.merged_cells.ranges:  # a cell merged downwards holds for each row
            for row in grid[merged.min_row : merged.max_row]:
                row[merged.min_col - 1] = grid[merged.min_row - 1][merged.min_col - 1]
        sheets[sheet.title] = list(enumerate(grid, 1))
    return sheets


def _shown(value: object, number_format: str) -> str:
    """Return a cell's text, with the per cent sign or the unit that its format adds."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value).strip()
    first = re.sub(r"\[.*?\]|[_*].", "", number_format.split(";")[0])
    if not (parts := _NUMBER_FORMAT.fullmatch(first)):
        return str(value)
    if "%" in _QUOTED.sub("", parts["rest"]):
        step = Decimal(10) ** -len(parts["decimals"] or "")
        percent = (Decimal(str(value)).scaleb(2) / step).to_integral_value(ROUND_HALF_UP) * step
        return f"{percent:f}%"
    unit = "".join(text or letter for text, letter in _QUOTED.findall(parts["rest"])).strip()
    return f"{value} {unit}".strip()
