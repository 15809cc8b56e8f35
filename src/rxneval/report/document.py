"""The building blocks of a report, which the terminal, the files and the page all show."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from rxneval.support.progress import printable

Value = str | int | float | None
MISSING = "–"


@dataclass(frozen=True)
class Label:
    """A row's name, and the conditions in which its exam differs from the other rows'."""

    name: str
    condition: str = ""
    # The indices of its model and of its run in the report. They choose the colour and the marker.
    style_indices: tuple[int, int] | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return f"{self.name} [{self.condition}]" if self.condition else self.name

    def fields(self, column: str) -> dict[str, Value]:
        return {column: self.name, f"{column} conditions": self.condition}


@dataclass(frozen=True)
class Percent:
    """A percentage, or a difference of two, with its 95% interval. A published one has none."""

    percent: float | None
    interval: tuple[float, float] | None = None
    counts: dict[str, int] = field(default_factory=dict)
    signed: bool = False
    decimals: int = 1
    unit: str | None = None  # for a quantity that is no percentage

    @property
    def parts(self) -> tuple[str, str]:
        """The value and the interval, as text."""
        if self.percent is None:
            return MISSING, ""
        if self.interval is None:
            return self._text(self.percent), ""
        ends = (" to " if self.signed else "–").join(map(self._text, self.interval))
        return self._text(self.percent), f"({ends})"

    def __str__(self) -> str:
        return " ".join(filter(None, self.parts))

    def fields(self, column: str) -> dict[str, Value]:
        low, high = self.interval or (None, None)
        values = {
            self.unit or ("points" if self.signed else "%"): self.percent,
            "low": low,
            "high": high,
        }
        rounded = {
            name: None if value is None else round(value, 4) for name, value in values.items()
        }
        return {f"{column} {name}": value for name, value in (rounded | self.counts).items()}

    def _text(self, value: float) -> str:
        text = format(value, f"{'+' if self.signed else ''}z,.{self.decimals}f")
        if not text.strip("+0."):  # zero has no sign
            text = text.lstrip("+")
        return text.replace("-", "−")


@dataclass(frozen=True)
class Number:
    """A quantity that is rounded for display, and exported at full precision."""

    value: float | None
    style: str

    def __str__(self) -> str:
        return MISSING if self.value is None else format(self.value, self.style)

    def fields(self, column: str) -> dict[str, Value]:
        return {column: self.value}


@dataclass(frozen=True)
class Scheme:
    """A reaction, which the page draws and everything else gives as SMILES."""

    smiles: str
    key: str

    def __str__(self) -> str:
        return self.smiles

    def fields(self, column: str) -> dict[str, Value]:
        return {column: self.smiles}


Cell = Label | Percent | Number | Scheme | str | int | None


def cell_text(cell: Cell) -> str:
    return MISSING if cell is None else str(cell)


def one_line(cell: Cell) -> str:
    """Return a cell's text on one line, with unprintable characters escaped."""
    text = " ".join(cell_text(cell).split())
    return text if text.isprintable() else printable(text)


@dataclass(frozen=True)
class TableBlock:
    name: str  # of its files
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    long: bool = False  # if so, it is collapsed on the page, and left out of the terminal
    scope: str = ""  # the benchmark, the part of the set and the language

    @property
    def caption(self) -> str:
        return ". ".join(filter(None, [self.title, self.scope]))

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds numbers, and so is aligned right."""
        return [
            all(isinstance(row[place], Percent | Number | int | None) for row in self.rows)
            for place in range(len(self.columns))
        ]

    def records(self) -> list[dict[str, Value]]:
        """Return the rows with every number in a field of its own."""
        blank: dict[str, Value] = {}
        for place, column in enumerate(self.columns):
            cells = [row[place] for row in self.rows if row[place] is not None] or [None]
            blank |= {name: None for cell in cells for name in _fields(cell, column)}
        records = [dict(blank) for _ in self.rows]
        for record, row in zip(records, self.rows, strict=True):
            for cell, column in zip(row, self.columns, strict=True):
                if cell is not None:
                    record |= _fields(cell, column)
        return records


def _fields(cell: Cell, column: str) -> dict[str, Value]:
    return {column: cell} if cell is None or isinstance(cell, str | int) else cell.fields(column)


@dataclass(frozen=True)
class ChartBlock:
    """Plotly figures, of which the reader picks one. A figure's own "scope" overrides `scope`."""

    name: str
    title: str
    figures: dict[str, dict[str, Any]]
    scope: str = ""


@dataclass(frozen=True)
class Paragraph:
    text: str
    to_copy: bool = False


@dataclass(frozen=True)
class Mark:
    """One evaluation in a grid. `key` names its episode view."""

    key: str
    state: str  # round1, round2, round3, solved, wrong or not_scored
    description: str


@dataclass(frozen=True)
class Grid:
    """Runs against reactions. The page shows the marks, and `table` is exported in their place."""

    runs: Sequence[Label]
    # For each reaction: its subset, id and class, and each run's marks.
    reactions: Sequence[tuple[str, str, str, Sequence[Sequence[Mark]]]]
    table: TableBlock


@dataclass(frozen=True)
class AnswerBrowser:
    """The page's browser of one task's wrong answers. Exports get `table` instead."""

    task: str
    table: TableBlock
    withheld: bool  # whether some run's questions and figures are left out


Block = TableBlock | ChartBlock | Paragraph | Grid | AnswerBrowser


@dataclass(frozen=True)
class Section:
    part: str  # Overview, TSBench, SF-QA, FD-QA or About
    title: str
    blocks: Sequence[Block]

    def scoped(self, scope: str) -> "Section":
        """Give a scope to each table and chart that has none."""

        def with_scope(block: Any) -> Any:
            if isinstance(block, Grid | AnswerBrowser):
                return replace(block, table=with_scope(block.table))
            if isinstance(block, Paragraph) or block.scope:
                return block
            return replace(block, scope=scope)

        return replace(self, blocks=[with_scope(block) for block in self.blocks])
