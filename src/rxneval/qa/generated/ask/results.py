"""Question templates for the yields and ee values of a list of entries or products."""

from collections.abc import Sequence
from random import Random

from rxneval.qa.generated.ask.options import (
    Draft,
    Phrase,
    bilingual,
    joined,
    neighbours,
    percent,
    square,
)
from rxneval.qa.generated.optimisation import Entry, Optimisation
from rxneval.qa.generated.scope import Example, SubstrateScope

ResultList = Optimisation | SubstrateScope
ResultRow = Entry | Example

EXTREMES = {True: Phrase("highest", "最高"), False: Phrase("lowest", "最低")}


def row_name(row: ResultRow) -> Phrase:
    if isinstance(row, Entry):
        return bilingual("entry {}", "条目{}", row.label)
    return bilingual("product {}", "产物{}", row.label)


def _four_rows(figure: ResultList, rng: Random) -> list[ResultRow]:
    rows: Sequence[ResultRow] = figure.rows
    return neighbours(rows, rng) or []


def _four_rows_with_ee(figure: ResultList, rng: Random) -> list[ResultRow] | None:
    rows: Sequence[ResultRow] = figure.rows
    usable = [
        row for row in rows if row.ee_percent and (isinstance(row, Entry) or row.excess == "ee")
    ]
    return neighbours(usable, rng)


def yield_of_row(figure: ResultList, rng: Random) -> Draft:
    rows = _four_rows(figure, rng)
    text = bilingual("What yield is reported for {}?", "图中{}的收率是多少？", row_name(rows[0]))
    return Draft(text, [percent(row.yield_percent) for row in rows])


def ee_of_row(figure: ResultList, rng: Random) -> Draft | None:
    rows = _four_rows_with_ee(figure, rng)
    if not rows:
        return None
    text = bilingual(
        "What enantiomeric excess is reported for {}?",
        "图中{}的对映体过量（ee）是多少？",
        row_name(rows[0]),
    )
    return Draft(text, [percent(row.ee_percent) for row in rows])


def row_with_yield(figure: ResultList, rng: Random) -> Draft:
    rows = _four_rows(figure, rng)
    value = percent(rows[0].yield_percent)
    text = bilingual("For which of these is the yield {}?", "下列哪一项的收率为{}？", value)
    return Draft(text, [row_name(row) for row in rows])


def extreme_yield(figure: ResultList, rng: Random) -> Draft:
    highest = rng.random() < 0.5
    rows = sorted(_four_rows(figure, rng), key=lambda row: row.yield_percent, reverse=highest)
    text = bilingual(
        "Which of these has the {} yield?", "下列各项中，哪一项的收率{}？", EXTREMES[highest]
    )
    return Draft(text, [row_name(row) for row in rows])


def extreme_ee(figure: ResultList, rng: Random) -> Draft | None:
    rows = _four_rows_with_ee(figure, rng)
    if not rows:
        return None
    highest = rng.random() < 0.5
    rows.sort(key=lambda row: row.ee_percent or 0, reverse=highest)
    text = bilingual(
        "Which of these shows the {} enantioselectivity?",
        "下列各项中，哪一项的对映选择性{}？",
        EXTREMES[highest],
    )
    return Draft(text, [row_name(row) for row in rows])


def order_of_yields(figure: ResultList, rng: Random) -> Draft:
    rows = sorted(_four_rows(figure, rng), key=lambda row: -row.yield_percent)
    high, low = [row.label for row in rows[:2]], [row.label for row in rows[2:]]
    orders = square((high, high[::-1]), (low, low[::-1]))
    noun = Phrase("entries", "条目") if isinstance(rows[0], Entry) else Phrase("products", "产物")
    text = bilingual(
        "Which list puts the {} in order of falling yield?",
        "下列哪一项是各{}按收率由高到低的正确排序？",
        noun,
    )
    return Draft(text, [joined([*top, *bottom], " > ", " > ") for top, bottom in orders])
