"""A table as LaTeX, never shrunk: its cells wrap, and one that is too wide is split."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache

from rxneval.report.document import Cell, Label, Percent, Scheme, TableBlock, one_line

# Widths in units of a column that holds "(100.0–100.0)". A line of a 10 pt article has six.
_LINE_UNITS = 6.2
_NUMBER_UNITS = 1.0
_SHORT_UNITS = 0.65
_TEXT_UNITS = 1.5
_SHORT_CHARACTERS = 6
_CHARACTERS_IN_A_LINE = 16  # of a cell
_MOST_LINES_IN_A_FLOAT = 38  # what fits on a page
# A word, which TeX can hyphenate, or else up to a separator, or else a few characters.
_UNBREAKABLE_PIECE = re.compile(
    r"^\W?[A-Za-z][a-z]{0,15}\W?$|[!-~]{1,10}?(?:[-/_:>]+|$)|[!-~]{1,8}|."
)
_ESCAPES = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After the end of a row, these would be read as its options.
    **{character: f"{{{character}}}" for character in "[]*-`"},
    **dict(zip("–—“”‘’\xa0", ["--", "---", "``", "''", "{`}", "'", "~"], strict=True)),
    "−": "$-$",
    "×": r"$\times$",
    "±": r"$\pm$",
    "→": r"$\to$",
    "·": r"$\cdot$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "ł": r"\l{}",
    "°": "°",
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0308\u030a\u030c\u0327", "`'^~=u\"rvc", strict=True)
)
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"


def to_latex(table: TableBlock) -> str:
    """Return a float, or a `longtable` that breaks across pages, for each group of columns."""
    longest = (max(len(one_line(cell)) for cell in row) for row in table.rows)
    height_lines = sum(max(2, math.ceil(length / _CHARACTERS_IN_A_LINE)) for length in longest)
    is_long = table.long or height_lines > _MOST_LINES_IN_A_FLOAT
    lines = [r"% Needs \usepackage{booktabs, longtable}"]
    groups, numeric = _column_groups(table), table.numeric
    for number, units in enumerate(groups, 1):
        part = f" Part {number} of {len(groups)}." if len(groups) > 1 else ""
        label = table.name if number == 1 else f"{table.name}-part-{number}"
        caption = rf"\caption{{{_escaped(table.caption)}.{part}}}\label{{tab:{label}}}"
        note = rf"\par\smallskip\raggedright {_escaped(table.note)}\par"
        widths = (share / sum(units.values()) for share in units.values())
        columns = "".join(rf"p{{\dimexpr{width - 0.0005:.4f}\linewidth-6pt}}" for width in widths)
        head = [r"\toprule", _row(table.columns, numeric, units), r"\midrule"]
        body = "\\addlinespace[2pt]\n".join(_row(row, numeric, units) for row in table.rows)
        style = r"\footnotesize\setlength{\tabcolsep}{3pt}"
        if is_long:
            lines += [rf"\begingroup{style}", rf"\begin{{longtable}}{{{columns}}}"]
            lines += [rf"{caption}\\", *head, r"\endfirsthead", *head, r"\endhead", body]
            lines += [r"\bottomrule", r"\end{longtable}", note, r"\endgroup"]
        else:
            lines += [r"\begin{table}[htbp]\centering", caption, rf"\smallskip{style}"]
            lines += [rf"\begin{{tabular}}{{{columns}}}", *head, body, r"\bottomrule"]
            lines += [r"\end{tabular}", note, r"\end{table}"]
    return "\n".join(lines) + "\n"


def _column_groups(table: TableBlock) -> list[dict[int, float]]:
    """Split the columns evenly into groups that fit a line. Each repeats the rows' names."""
    numeric, units = table.numeric, []
    for place, heading in enumerate(table.columns):
        texts = [*heading.split(), *(one_line(row[place]) for row in table.rows)]
        is_short = max(map(len, texts), default=0) <= _SHORT_CHARACTERS
        if is_short:
            units.append(_SHORT_UNITS)
        else:
            units.append(_NUMBER_UNITS if numeric[place] else _TEXT_UNITS)
    has_two_name_columns = len(numeric) > 1 and not numeric[1]
    names = range(2 if has_two_name_columns else 1)
    rest = range(len(names), len(units))
    groups = [[*names]]
    for count in range(1, len(rest) + 1):
        size = math.ceil(len(rest) / count)
        groups = [[*names, *rest[start : start + size]] for start in range(0, len(rest), size)]
        if all(sum(units[place] for place in group) <= _LINE_UNITS for group in groups):
            break
    return [{place: units[place] for place in group} for group in groups]


def _row(row: Sequence[Cell], numeric: Sequence[bool], places: Iterable[int]) -> str:
    sides = {place: r"\raggedleft" if numeric[place] else r"\raggedright" for place in places}
    # The space of no width lets TeX hyphenate a cell's first word.
    cells = (rf"{side}\hspace{{0pt}}{_cell(row[place])}" for place, side in sides.items())
    return " & ".join(cells) + r" \tabularnewline"


def _cell(cell: Cell) -> str:
    """Put an interval under its value, and let a long name break across lines."""
    if isinstance(cell, Percent):
        return r"\\".join(_escaped(part) for part in cell.parts if part)
    if not isinstance(cell, str | Label | Scheme):
        return _escaped(one_line(cell))
    words = (_UNBREAKABLE_PIECE.findall(word) for word in one_line(cell).split(" "))
    return " ".join(r"\allowbreak{}".join(map(_escaped, word)) for word in words)


def _escaped(text: str) -> str:
    return "".join(
        map(_escape_character, text if text.replace("\xa0", "").isprintable() else one_line(text))
    )


@cache
def _escape_character(character: str) -> str:
    """Escape a character. One that pdfLaTeX lacks is its code point there, but not in XeLaTeX."""
    if character in _ESCAPES or character.isascii():
        return _ESCAPES.get(character, character)
    if character in _GREEK:
        name = unicodedata.name(character).split()[-1].replace("LAMDA", "LAMBDA")
        return f"$\\{name.title() if character.isupper() else name.lower()}$"
    if (plain := unicodedata.normalize("NFKC", character)) != character:
        return _escaped(plain)
    parts = unicodedata.normalize("NFD", character)
    if parts[0].isascii() and (accent := _ACCENTS.get(parts[1:])):
        return f"\\{accent}{{{parts[0]}}}"
    return rf"\ifdefined\Umathchar{{}}{character}\else{{}}(U+{ord(character):04X})\fi{{}}"
