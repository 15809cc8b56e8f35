"""A table as LaTeX, never shrunk: its cells wrap, and what is too wide or too long is split."""

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import cache, partial
from itertools import pairwise

from rxneval.report.document import Cell, Label, Percent, TableBlock, one_line

# In points, for \footnotesize in a 10 pt article. On a wider page the columns widen.
_LINE_PT, _GAP_PT, _NAME_PT, _LONGEST_WORD_PT = 345, 6, 58, 70
_PAGE_LINES = 54
_WIDTHS_PT = {
    "il.,:;!|'[]": 2.4,
    " fjrstI()-": 3.4,
    "mwMW%@+−=<>#&": 7.2,
    "ABCDEFGHKLNOPQRSTUVXYZ": 6.4,
}
_SIGNS = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After the end of a row, these would be read as its options.
    **{sign: f"{{{sign}}}" for sign in "[]*-`"},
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

_CutRow = Sequence[list[str]]  # each cell in its pieces


def to_latex(table: TableBlock) -> str:
    """Each piece is a float, and all but the first are marked as continued."""
    has_names = all(isinstance(row[0], Label) for row in table.rows)
    layouts = [_Layout(table, False), *[_Layout(table, True)] * has_names]
    layout = min(layouts, key=lambda each: (len(each.groups), each.cost))
    floats = [
        layout.tabular(widths, rows) for widths in layout.groups for rows in layout.pages(widths)
    ]
    lines = [r"% Needs \usepackage{booktabs}"]
    if len(floats) > 1:  # LaTeX would otherwise run out of room for floats that are waiting
        lines.append(rf"\extrafloats{{{len(floats)}}}\maxdeadcycles=10000")
    for number, tabular in enumerate(floats):
        caption = rf"\caption{{{_escaped(table.caption)}.}}\label{{tab:{table.name}}}"
        continued = rf"Table~\ref{{tab:{table.name}}}, continued.\par"
        lines += [r"\begin{table}[htbp]\centering", continued if number else caption]
        lines += [rf"\smallskip\footnotesize\setlength{{\tabcolsep}}{{{_GAP_PT // 2}pt}}", *tabular]
        if table.note and number == len(floats) - 1:
            lines.append(rf"\par\smallskip\raggedright {_escaped(table.note)}\par")
        lines.append(r"\end{table}")
    return "\n".join(lines) + "\n"


def _pieces(cell: Cell) -> list[str]:
    """Return the parts between which a line may break. Only a very long word is cut."""
    if isinstance(cell, Percent):
        value, interval = cell.parts
        return [f"{value} ", interval.replace(" ", "\xa0")] if interval else [value]
    pieces = []
    for word in re.findall(r"[^ /]*[ /]|[^ /]+", one_line(cell)):
        is_long = _width_pt(word) > _NAME_PT
        for part in re.findall(r"[^-_:>]*[-_:>]+|[^-_:>]+", word) if is_long else [word]:
            is_long = _width_pt(part) > _LONGEST_WORD_PT
            pieces += re.findall("[ -~]{1,6}|.", part) if is_long else [part]
    return pieces


@cache
def _width_pt(text: str) -> float:
    """A generous estimate, for Computer Modern."""

    def width(sign: str) -> float:
        usual = 45 if "U+" in _sign(sign) else 4.25 if sign.isdigit() or sign == "–" else 4.6
        return next((pt for signs, pt in _WIDTHS_PT.items() if sign in signs), usual)

    return sum(map(width, text))


class _Layout:
    """With `is_lifted`, the first column has a line of its own above each run of its rows."""

    def __init__(self, table: TableBlock, is_lifted: bool) -> None:
        self._table, self._numeric, self._is_lifted = table, table.numeric, is_lifted
        self._head = [_pieces(column) for column in table.columns]
        self._body = [[_pieces(cell) for cell in row] for row in table.rows]
        self._wanted_pt, self._least_pt = [], []
        for place, column in enumerate(zip(self._head, *self._body, strict=True)):
            whole = [_width_pt("".join(cell)) + 1 for cell in column]
            pieces = [_width_pt(piece.strip()) + 1 for cell in column for piece in cell]
            prose = 0 if self._numeric[place] else min(max(whole[1:], default=0) / 2, _NAME_PT)
            self._wanted_pt.append(max(whole))
            self._least_pt.append(max([1, prose, *pieces]))
        self.groups = [self._widths_pt(places) for places in self._split()]

    def _spare_pt(self, places: Sequence[int]) -> float:
        return _LINE_PT + _GAP_PT - sum(self._least_pt[place] + _GAP_PT for place in places)

    def _split(self) -> list[list[int]]:
        """Deal the columns evenly into the fewest groups that fit. Each repeats a row's names."""
        first = 2 if self._numeric[1:2] == [False] else 1
        names, rest = list(range(self._is_lifted, first)), range(first, len(self._head))
        groups = [names]
        for size in range(len(rest), 0, -1):
            even = math.ceil(len(rest) / math.ceil(len(rest) / size))
            groups = [[*names, *rest[start : start + even]] for start in range(0, len(rest), even)]
            if min(map(self._spare_pt, groups)) >= 0:
                break
        return groups

    def _widths_pt(self, places: Sequence[int]) -> dict[int, float]:
        """Names get the spare room first, and numbers only if it puts them all on one line."""
        widths, room = {place: self._least_pt[place] for place in places}, self._spare_pt(places)
        for is_numeric in (False, True):
            own = [place for place in places if self._numeric[place] == is_numeric]
            lacking = {place: max(self._wanted_pt[place] - widths[place], 0) for place in own}
            share = min(1, room / (sum(lacking.values()) or 1))
            if share == 1 or not is_numeric:
                widths |= {place: widths[place] + share * lack for place, lack in lacking.items()}
                room -= share * sum(lacking.values())
        return {place: pt + self._is_lifted * room / len(places) for place, pt in widths.items()}

    def _opens_run(self, row: _CutRow, earlier: Sequence[_CutRow]) -> bool:
        return self._is_lifted and (not earlier or earlier[-1][0] != row[0])

    def _is_stacked(self, widths: dict[int, float]) -> bool:
        return any(self._numeric[n] and pt < self._wanted_pt[n] - 1 for n, pt in widths.items())

    def _lines(
        self, widths: dict[int, float], row: _CutRow, earlier: Sequence[_CutRow] = ()
    ) -> float:
        lifted = self._opens_run(row, earlier) * (0.3 + _line_count(row[0], _LINE_PT))
        stacked = [len(row[n]) for n in widths if self._numeric[n]] * self._is_stacked(widths)
        return 0.25 + lifted + max(stacked + [_line_count(row[n], pt) for n, pt in widths.items()])

    @property
    def cost(self) -> float:
        """Its lines. A plain table is easier to read, so it may be a little longer."""
        pairs = pairwise([[], *([row] for row in self._body)])
        lines = (self._lines(widths, row, last) for last, [row] in pairs for widths in self.groups)
        return sum(lines) * (1.15 if self._is_lifted else 1)

    def pages(self, widths: dict[int, float]) -> list[list[_CutRow]]:
        height = partial(self._lines, widths)
        caption, note = (
            _line_count(_pieces(t), _LINE_PT) for t in (self._table.caption, self._table.note)
        )
        room = _PAGE_LINES - 1.5 * caption - note - height(self._head)
        pages: list[list[_CutRow]] = [[]]
        used = 0.0
        for row in self._body:
            if pages[-1] and used + height(row, pages[-1]) > room:
                pages, used = [*pages, []], 0
            used += height(row, pages[-1])
            pages[-1].append(row)
        return pages

    def tabular(self, widths: dict[int, float], rows: Sequence[_CutRow]) -> list[str]:
        # If one interval must go under its value, all do.
        is_stacked = self._is_stacked(widths)

        def cell(row: _CutRow, place: int) -> str:
            texts = [_escaped(piece) for piece in row[place]]
            breaks = [
                text if text.endswith(" ") else text + r"\allowbreak{}" for text in texts[:-1]
            ]
            if is_stacked and self._numeric[place] and row is not self._head:
                breaks = [text + r"\\" for text in texts[:-1]]
            side = r"\raggedleft " if self._numeric[place] else r"\raggedright "
            return side + "".join(breaks + texts[-1:])

        def line(row: _CutRow, earlier: Sequence[_CutRow] = ()) -> str:
            across = rf"\multicolumn{{{len(widths)}}}{{@{{}}p{{0.99\linewidth}}@{{}}}}"
            lifted = rf"{across}{{\itshape {cell(row, 0)}}} \tabularnewline" + "\n"
            cells = " & ".join(cell(row, place) for place in widths)
            return lifted * self._opens_run(row, earlier) + cells + r" \tabularnewline"

        columns = "".join(rf"p{{{(pt - 0.1) / _LINE_PT:.4f}\linewidth}}" for pt in widths.values())
        body = (line(row, rows[:place]) for place, row in enumerate(rows))
        return [
            r"\hyphenpenalty=10000 \setlength{\defaultaddspace}{2pt}",
            rf"\begin{{tabular}}{{@{{}}{columns}@{{}}}}",
            *(r"\toprule", line(self._head), r"\midrule", "\\addlinespace\n".join(body)),
            *(r"\bottomrule", r"\end{tabular}"),
        ]


def _line_count(pieces: Sequence[str], width_pt: float) -> int:
    lines, used = 1, 0.0
    for piece in pieces:
        if used and used + _width_pt(piece.strip()) > width_pt:
            lines, used = lines + 1, 0
        used += _width_pt(piece)
    return lines


def _escaped(text: str) -> str:
    return "".join(map(_sign, text if text.replace("\xa0", "").isprintable() else one_line(text)))


@cache
def _sign(sign: str) -> str:
    """What pdfLaTeX has no glyph for is its code point there, and itself in XeLaTeX or LuaLaTeX."""
    if sign in _SIGNS or sign.isascii():
        return _SIGNS.get(sign, sign)
    if sign in _GREEK:
        name = unicodedata.name(sign).split()[-1].replace("LAMDA", "LAMBDA")
        return f"$\\{name.title() if sign.isupper() else name.lower()}$"
    if (plain := unicodedata.normalize("NFKC", sign)) != sign:
        return _escaped(plain)
    parts = unicodedata.normalize("NFD", sign)
    if parts[0].isascii() and (accent := _ACCENTS.get(parts[1:])):
        return f"\\{accent}{{{parts[0]}}}"
    return rf"\ifdefined\Umathchar{{}}{sign}\else{{}}(U+{ord(sign):04X})\fi{{}}"
