"""Loaded runs: their scores and records as DataFrames, and their report."""

from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rxneval.models.estimate import Estimate
from rxneval.models.usage import total_usage
from rxneval.report.runs import Run, Runs, load_runs
from rxneval.report.samples import cost_usd
from rxneval.runs.records import Evaluation

if TYPE_CHECKING:
    from pandas import DataFrame

_COLUMNS = ["task", "name", "conditions", "correct", "scored", "total", "accuracy", "low", "high"]
_SCALAR_TYPES = str, int, float, bool, type(None)


class Results:
    """The scores and records of one or more runs. Get one from `evaluate` or `load_results`.

    It prints as a table of scores, followed by the warnings.
    """

    def __init__(self, runs: Runs, estimates: Sequence[tuple[str, str, Estimate]] = ()):
        self._runs, self._estimates = runs, estimates

    def scores(self) -> "DataFrame":
        """Return a DataFrame with a row for each run.

        Returns:
            The columns `model`, `task`, `name`, `conditions` and `folder`; the counts `total`,
            `scored`, `not_scored` and `correct`; `accuracy`, which is `correct / scored`, and the
            bounds `low` and `high` of its 95% interval; `cost_usd`; and `stopped`, which says why
            the run ended early, if it did.
        """
        rows = []
        for run in self._runs.in_order:
            score = run.summary
            low, high = score.interval or (None, None)
            row = score.model_dump(include={"total", "scored", "not_scored", "correct", "accuracy"})
            row |= {"low": low, "high": high, "cost_usd": cost_usd(run)}
            row |= {"name": run.label.name, "conditions": run.label.condition}
            row |= {"stopped": score.stopped.message if score.stopped else None}
            rows.append(_model_and_task(run) | row | {"folder": str(run.path)})
        return _frame(rows, "accuracy", "low", "high", "cost_usd")

    def records(self) -> "DataFrame":
        """Return a DataFrame with a row for each planned evaluation.

        Returns:
            The columns `model`, `task`, `id`, `item`, `repeat`, `outcome`, `correct` (missing if
            not scored), `tokens`, `cost_usd` and `folder`, and the record's other scalar fields.
        """
        rows = [
            _record_row(run, evaluation)
            for run in self._runs.in_order
            for evaluation in run.info.evaluations
        ]
        return _frame(rows, "cost_usd").astype({"correct": "boolean"} if rows else {})

    def estimates(self) -> "DataFrame":
        """Return a DataFrame with a row for each run of a dry run.

        Returns:
            The columns `model`, `task` and `remaining`; the expected `calls`, `input_tokens`,
            `output_tokens` and `cost_usd`; and their upper bounds, with the prefix `at_most_`.
        """
        rows = [
            {"model": model, "task": task}
            | estimate.model_dump(exclude={"roles", "spent", "at_most"})
            | {f"at_most_{name}": value for name, value in estimate.at_most}
            for model, task, estimate in self._estimates
        ]
        return _frame(rows, "cost_usd")

    def report(
        self, path: str | Path, *, tables: str | Path | None = None, include_questions: bool = False
    ) -> Path:
        """Write the HTML report, as `rxneval report` does.

        Args:
            path: The HTML file.
            tables: A folder to which the tables are also exported.
            include_questions: Show the questions and replies of sets that may not be redistributed.

        Returns:
            The path of the HTML file.

        Raises:
            InputError: A file that rxneval did not write would be overwritten.
        """
        from rxneval.report.saving import save_report

        save_report(self._runs, Path(path), Path(tables) if tables else None, include_questions)
        return Path(path)

    @property
    def warnings(self) -> list[str]:
        """The warnings that must be read before quoting a score."""
        return [
            f"{run.info.task}, {run.label}: {text}"
            for run in self._runs.in_order
            for text in _warnings(run)
        ]

    def __repr__(self) -> str:
        return "\n".join([self._display_table().to_string(index=False), *self.warnings])

    def _repr_html_(self) -> str:
        notes = "".join(f"<p>{escape(text)}</p>" for text in self.warnings)
        return self._display_table().to_html(index=False) + notes

    def _display_table(self) -> "DataFrame":
        if self._estimates:
            return self.estimates()
        ranked = self.scores().sort_values(["task", "accuracy"], ascending=False)[_COLUMNS].round(3)
        return ranked if ranked["conditions"].any() else ranked.drop(columns="conditions")


def load_results(*folders: str | Path) -> Results:
    """Load finished or unfinished runs.

    Args:
        *folders: Run folders, or folders that contain them.

    Returns:
        The scores and records of the runs.

    Raises:
        InputError: A folder is not a readable run, or a record contradicts itself.
    """
    return Results(load_runs([Path(folder) for folder in folders]))


def _warnings(run: Run[Any]) -> tuple[str, ...]:
    stop = run.summary.stopped
    return (stop.message,) if stop else run.summary.warnings


def _model_and_task(run: Run[Any]) -> dict[str, Any]:
    return {"model": run.info.model, "task": run.info.task}


def _record_row(run: Run[Any], evaluation: Evaluation) -> dict[str, Any]:
    row = _model_and_task(run) | {"id": evaluation.id, "item": evaluation.item.id}
    row |= {"repeat": evaluation.repeat, "outcome": "not_scored", "correct": None}
    row |= {"cluster": evaluation.item.cluster, **evaluation.item.groups, "cost_usd": None}
    if record := run.records.get(evaluation.id):
        usage = total_usage(record.usage.values())
        for name, value in record:
            if isinstance(value, _SCALAR_TYPES) and name not in ("briefing", "search"):
                row[name] = value
        row["correct"] = record.outcome == "correct" if record.is_scored else None
        row |= {"tokens": usage.total_tokens, "cost_usd": usage.cost_usd}
    return row | {"folder": str(run.path)}


def _frame(rows: list[dict[str, Any]], *float_columns: str) -> "DataFrame":
    from pandas import DataFrame

    return DataFrame(rows).astype(dict.fromkeys(float_columns if rows else (), float))
