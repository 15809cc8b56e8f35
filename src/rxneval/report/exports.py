"""A table as CSV, Markdown and LaTeX. Whatever a model or a user wrote stays text."""

import csv
import io
from collections.abc import Callable, Iterable

from rxneval.report.document import Cell, TableBlock, Value, one_line
from rxneval.report.latex import to_latex
from rxneval.support.files import spreadsheet_text
from rxneval.support.wording import markdown_text


def to_csv(table: TableBlock) -> str:
    """Return a table as CSV, with the byte-order mark that makes Excel read it as UTF-8."""
    records = [record | {"Scope": table.scope} for record in table.records()]
    names = [*records[0]] if records else table.columns
    # A part of a column, such as its bounds, is left out if no row has it.
    filled = {name for record in records for name in record if record[name] not in (None, "")}
    names = [name for name in names if name in filled or name in (*table.columns, "Scope")]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_escape_formula, names))
    writer.writerows([_escape_formula(record[name]) for name in names] for record in records)
    return "\ufeff" + text.getvalue()


def to_markdown(table: TableBlock) -> str:
    def escaped(cell: Cell) -> str:
        return markdown_text(one_line(cell))

    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    lines = [f"**{escaped(table.caption)}**", "", line(map(escaped, table.columns))]
    lines.append(line("---:" if numeric else "---" for numeric in table.numeric))
    lines += [line(map(escaped, row)) for row in table.rows]
    return "\n".join([*lines, "", escaped(table.note)]).rstrip() + "\n"


EXPORTS: dict[str, Callable[[TableBlock], str]] = {
    "csv": to_csv,
    "md": to_markdown,
    "tex": to_latex,
}


def _escape_formula(value: Value) -> Value:
    return spreadsheet_text(value) if isinstance(value, str) else value
