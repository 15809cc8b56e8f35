"""A report's tables in the terminal."""

from collections.abc import Iterator, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console, JustifyMethod
from rich.table import Table as RichTable

from rxneval.report.document import Paragraph, Section, TableBlock, one_line

_PIPE_COLUMNS = 200  # where nothing limits the width, a row stays on one line
_TEXT_COLUMNS = 100
_LONGEST_WORD = 20  # a longer one is a name, and may be folded
_GAP = 3


def print_report(sections: Sequence[Section]) -> None:
    """Print the paragraphs, and the tables that are not long, to standard output."""
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = _PIPE_COLUMNS
    text_width = min(console.width, _TEXT_COLUMNS)
    for section in sections:
        for block in section.blocks:
            if isinstance(block, TableBlock) and not block.long:
                console.print(f"{section.part}: {block.title}", style="bold")
                for part in _split_to_fit(block, console.width):
                    console.print(part)
                console.print(f"{block.scope}. {block.note}\n", style="dim", width=text_width)
            elif isinstance(block, Paragraph):
                heading = (
                    section.title if block.to_copy else f"{section.part}, {section.title.lower()}"
                )
                console.print(f"{heading}: {one_line(block.text)}\n", width=text_width)


def _split_to_fit(table: TableBlock, room: int) -> Iterator[RichTable]:
    """Split a table that is too wide, repeating its labels. Rich alone would cut its numbers."""
    texts = [list(map(one_line, column)) for column in zip(table.columns, *table.rows, strict=True)]
    min_widths = [min(_longest(" ".join(column).split()), _LONGEST_WORD) for column in texts]
    full_widths = list(map(_longest, texts))
    numeric = table.numeric

    def spare(places: Sequence[int], widths: Sequence[int]) -> int:
        return room + _GAP - sum(widths[place] + _GAP for place in places)

    # A rank may stand before the names.
    labels = list(range(numeric.index(True, 1) if any(numeric[1:]) else len(texts)))
    parts = [list(labels)]
    for place in range(len(labels), len(texts)):
        if parts[-1] != labels and spare([*parts[-1], place], min_widths) < 0:
            parts.append(list(labels))
        parts[-1].append(place)
    for places in parts:
        widths = list(min_widths)
        for place in places:
            widths[place] = min(full_widths[place], widths[place] + max(spare(places, widths), 0))
        shown = RichTable(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
        for place in places:
            side: JustifyMethod = "right" if numeric[place] else "left"
            shown.add_column(texts[place][0], justify=side, width=widths[place], overflow="fold")
        for row in zip(*(texts[place][1:] for place in places), strict=True):
            shown.add_row(*row)
        yield shown


def _longest(texts: Sequence[str]) -> int:
    return max(map(cell_len, texts), default=1)
