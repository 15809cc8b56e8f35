"""Planning questions on a user's reactions. Only what the table determines is asked."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from itertools import chain, islice
from random import Random

from rxneval.errors import InputError
from rxneval.qa.generated.drawing.structures import IllegibleDrawingError, molecule
from rxneval.qa.generated.molecules import notation
from rxneval.qa.generated.panels.schemes import PANEL_SIZE, Panel, ReactionScheme, panel_of
from rxneval.qa.generated.panels.table import ReactionTable, SkippedRowError
from rxneval.qa.generated.sfqa import TYPES, FigureQuestion, PlannedFigure, ask
from rxneval.support.wording import counted

_TITLE = "Reactions"
_QUESTIONS_PER_FIGURE = 5
# Letters of `TYPES`. Each type is tried once in random order, and then the plentiful ones again.
_TYPE_ROUNDS = "SFRCM", "SFCS"
_ROWS_ALWAYS_CHECKED = 100  # so that all faults of a small table are reported, whatever the count
_MAX_PASSES_WITHOUT_QUESTIONS = 3
_TRIES = 8


def _first_lines(lines: list[int]) -> str:
    first = ", ".join(map(str, sorted(lines)[:5]))
    return f"{first}, …" if len(lines) > 5 else first


class TableQuestions:
    """The questions on a user's table. `skipped` has the unusable rows' line numbers, by reason."""

    def __init__(
        self,
        table: ReactionTable,
        seed: int,
        draw: Callable[[Panel], object],
        question_type: str | None = None,
    ) -> None:
        self._types: tuple[str, ...] = _TYPE_ROUNDS
        if question_type:
            [letter] = (letter for letter, name in TYPES.items() if name == question_type)
            if letter not in _TYPE_ROUNDS[0]:
                raise InputError(f"A table of reactions gives no questions on {question_type}.")
            self._types = (letter * _QUESTIONS_PER_FIGURE,)
        self._table, self._seed, self._draw = table, seed, draw
        self.skipped: dict[str, list[int]] = defaultdict(list)
        self.usable: list[ReactionScheme] = []
        self._asked_facts: set[Hashable] = set()

    def first(self, count: int) -> list[FigureQuestion]:
        """Return the first `count` questions. Raises `InputError` if the table gives fewer."""
        questions = list(islice(self._questions(), count))
        if len(questions) < count:
            reasons = "".join(f"\n  {line}" for line in self._reasons())
            raise InputError(
                f"{self._table.path}: its {counted(len(self.usable), 'usable reaction')} give "
                f"{counted(len(questions), 'different question')} with this seed, not {count:,}. "
                f"Lower --count, or add rows.{reasons}"
            )
        return questions

    @property
    def row_report(self) -> dict[str, object]:
        """Which rows and columns were used, for `--json`."""
        tried = len(self.usable) + sum(map(len, self.skipped.values()))
        return {
            "rows": len(self._table.rows),
            "rows_tried": tried,
            "rows_skipped": tried - len(self.usable),
            "skipped": {reason: sorted(lines) for reason, lines in self.skipped.items()},
            "ignored_columns": self._table.ignored,
            "lines_with_error_cells": self._table.error_lines,
        }

    def describe(self) -> Iterator[str]:
        tried, skipped = self.row_report["rows_tried"], self.row_report["rows_skipped"]
        rows = counted(len(self._table.rows), "row")
        yield f"Tried {tried:,} of the table's {rows}, and skipped {skipped:,}."
        yield from self._reasons()

    def _reasons(self) -> Iterator[str]:
        for reason, lines in sorted(self.skipped.items(), key=lambda item: -len(item[1])):
            yield f"Skipped {counted(len(lines), 'row')}: {reason} (line {_first_lines(lines)})."
        if lines := self._table.error_lines:
            where = _first_lines(lines)
            yield f"Cells with an error, such as #DIV/0!, count as empty (line {where})."
        if self._table.ignored:
            yield f"Columns that were not used: {', '.join(self._table.ignored)}."

    def _questions(self) -> Iterator[FigureQuestion]:
        """Go through the table once, then regroup its rows for as long as that gives more."""
        rng = Random(f"own {self._seed}")
        index = idle_passes = 0
        unread = self._schemes(rng)
        schemes: Iterator[ReactionScheme] = chain(
            list(islice(unread, _ROWS_ALWAYS_CHECKED)), unread
        )
        while idle_passes < _MAX_PASSES_WITHOUT_QUESTIONS:
            idle_passes += 1
            while group := list(islice(schemes, PANEL_SIZE)):
                # The last figure of a pass is filled up, since most questions need four reactions.
                spare = [scheme for scheme in self.usable[: 2 * PANEL_SIZE] if scheme not in group]
                group = (group + spare)[:PANEL_SIZE]
                if questions := self._ask_about(rng.sample(group, len(group)), index, rng):
                    index += 1
                    idle_passes = 0
                    yield from questions
            schemes = iter(rng.sample(self.usable, len(self.usable)))

    def _schemes(self, rng: Random) -> Iterator[ReactionScheme]:
        seen = set()
        for line in rng.sample(list(self._table.rows), len(self._table.rows)):
            try:
                scheme = self._table.scheme(line)
                sides = scheme.reactants, scheme.agents, scheme.products
                drawn = tuple(tuple(sorted(map(notation, side))) for side in sides)
                signature = (drawn, *scheme.conditions.values(), scheme.printed_yield)
                if signature in seen:
                    raise SkippedRowError("it repeats another row")
                for species in chain(*sides):
                    molecule(species)  # raises if it cannot be drawn legibly
            except (SkippedRowError, IllegibleDrawingError) as error:
                self.skipped[str(error)].append(line)
                continue
            seen.add(signature)
            self.usable.append(scheme)
            yield scheme

    def _ask_about(
        self, schemes: list[ReactionScheme], index: int, rng: Random
    ) -> list[FigureQuestion]:
        try:
            panel = panel_of(_TITLE, schemes, rng, letters=True)
            self._draw(panel)
        except IllegibleDrawingError:  # there is no room for the bonds' letters
            panel = panel_of(_TITLE, schemes, rng, letters=False)
        figure = PlannedFigure(index, "panel", rng.randint(1, 4), panel)
        questions: list[FigureQuestion] = []
        for letter in (letter for types in self._types for letter in rng.sample(types, len(types))):
            question = ask(figure, letter, questions, rng, self._asked_facts, tries=_TRIES)
            if question:
                questions.append(question)
            if len(questions) == _QUESTIONS_PER_FIGURE:
                break
        return questions
