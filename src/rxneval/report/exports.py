"""A table as CSV, Markdown and LaTeX. Whatever a model or a user wrote stays text."""

import csv
import io
from collections.abc import Callable, Iterable

from rxneval.report.document import Cell, TableBlock, Value, cell_text
from rxneval.support.files import spreadsheet_text
from rxneval.support.progress import printable
from rxneval.support.wording import markdown_text

_LATEX_PAGE_ROWS = 35
_LATEX = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After a row's "\\", these would be read as its options.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "–": "--",
    "−": "$-$",
}


def to_csv(table: TableBlock) -> str:
    """The byte-order mark makes Excel read Chinese and dashes as UTF-8."""
    records = table.records()
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_inert, records[0] if records else table.columns))
    writer.writerows(map(_inert, record.values()) for record in records)
    return "\ufeff" + text.getvalue()


def to_markdown(table: TableBlock) -> str:
    def escaped(cell: Cell) -> str:
        return markdown_text(one_line(cell))

    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    lines = [f"**{escaped(table.title)}**", "", line(map(escaped, table.columns))]
    lines.append(line("---:" if numeric else "---" for numeric in table.numeric))
    lines += [line(map(escaped, row)) for row in table.rows]
    return "\n".join([*lines, "", escaped(table.note)]).rstrip() + "\n"


def to_latex(table: TableBlock) -> str:
    """Each page of rows is a float, shrunk to the line's width if it has to be."""

    def escaped(cell: Cell) -> str:
        return one_line(cell).translate(str.maketrans(_LATEX))

    def line(cells: Iterable[Cell]) -> str:
        return " & ".join(map(escaped, cells)) + r" \\"

    columns = "".join("r" if numeric else "l" for numeric in table.numeric)
    caption = rf"\caption{{{escaped(f'{table.title}. {table.note}')}}}\label{{tab:{table.name}}}"
    lines = [r"% Needs \usepackage{booktabs,graphicx}"]
    for start in range(0, len(table.rows), _LATEX_PAGE_ROWS):
        lines += [
            r"\begin{table}[htbp]\centering",
            rf"Table~\ref{{tab:{table.name}}}, continued\par" if start else caption,
            r"\smallskip\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{columns}}}",
            *(r"\toprule", line(table.columns), r"\midrule"),
            *map(line, table.rows[start : start + _LATEX_PAGE_ROWS]),
            *(r"\bottomrule", r"\end{tabular}}", r"\end{table}"),
        ]
    return "\n".join(lines) + "\n"


EXPORTS: dict[str, Callable[[TableBlock], str]] = {
    "csv": to_csv,
    "md": to_markdown,
    "tex": to_latex,
}


def one_line(cell: Cell) -> str:
    text = " ".join(cell_text(cell).split())
    return text if text.isprintable() else printable(text)


def _inert(value: Value) -> Value:
    return spreadsheet_text(value) if isinstance(value, str) else value
