"""Runs, loaded: their scores and records as frames, and their report."""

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

_SHOWN = ["task", "name", "conditions", "correct", "scored", "total", "accuracy", "low", "high"]
_PLAIN = str, int, float, bool, type(None)


class Results:
    """Get one from `evaluate` or `load_results`."""

    def __init__(self, runs: Runs, estimates: Sequence[tuple[str, str, Estimate]] = ()):
        self._runs, self._estimates = runs, estimates

    def scores(self) -> "DataFrame":
        """Return a row for each run. `low` and `high` bound the 95% interval of `accuracy`."""
        rows = []
        for run in self._runs.in_order:
            score, (low, high) = run.summary, run.summary.interval or (None, None)
            row = score.model_dump(include={"total", "scored", "not_scored", "correct", "accuracy"})
            row |= {"low": low, "high": high, "cost_usd": cost_usd(run)}
            row |= {"name": run.label.name, "conditions": run.label.condition}
            row |= {"stopped": score.stopped and score.stopped.message}
            rows.append(_whose(run) | row | {"folder": str(run.path)})
        return _frame(rows, "accuracy", "low", "high", "cost_usd")

    def records(self) -> "DataFrame":
        """Return a row for each evaluation. `correct` is missing unless it was scored."""
        rows = [_row(run, each) for run in self._runs.in_order for each in run.info.evaluations]
        return _frame(rows, "cost_usd").astype({"correct": "boolean"} if rows else {})

    def estimates(self) -> "DataFrame":
        """Return a row for each run of a dry run: what is still to be spent."""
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
        """Write the page, and the tables if a folder is named, as `rxneval report` does."""
        from rxneval.report.saving import save_report

        save_report(self._runs, Path(path), Path(tables) if tables else None, include_questions)
        return Path(path)

    @property
    def warnings(self) -> list[str]:
        """What a reader must know before quoting a score."""
        return [
            f"{run.info.task}, {run.label}: {text}"
            for run in self._runs.in_order
            for text in _warnings(run)
        ]

    def __repr__(self) -> str:
        return "\n".join([self._ranked().to_string(index=False), *self.warnings])

    def _repr_html_(self) -> str:
        notes = "".join(f"<p>{escape(text)}</p>" for text in self.warnings)
        return self._ranked().to_html(index=False) + notes

    def _ranked(self) -> "DataFrame":
        if self._estimates:
            return self.estimates()
        ranked = self.scores().sort_values(["task", "accuracy"], ascending=False)[_SHOWN].round(3)
        return ranked if ranked["conditions"].any() else ranked.drop(columns="conditions")


def load_results(*folders: str | Path) -> Results:
    """Load run folders, or folders that hold them. A run may still be going."""
    return Results(load_runs([Path(folder) for folder in folders]))


def _warnings(run: Run[Any]) -> tuple[str, ...]:
    stop = run.summary.stopped
    return (stop.message,) if stop else run.summary.warnings


def _whose(run: Run[Any]) -> dict[str, Any]:
    return {"model": run.info.model, "task": run.info.task}


def _row(run: Run[Any], evaluation: Evaluation) -> dict[str, Any]:
    row = _whose(run) | {"id": evaluation.id, "item": evaluation.item.id}
    row |= {"repeat": evaluation.repeat, "outcome": "not_scored", "correct": None}
    row |= {"cluster": evaluation.item.cluster, **evaluation.item.groups, "cost_usd": None}
    if record := run.records.get(evaluation.id):
        usage = total_usage(record.usage.values())
        row |= {
            k: v for k, v in record if isinstance(v, _PLAIN) and k not in ("briefing", "search")
        }
        row["correct"] = record.outcome == "correct" if record.is_scored else None
        row |= {"tokens": usage.total_tokens, "cost_usd": usage.cost_usd}
    return row | {"folder": str(run.path)}


def _frame(rows: list[dict[str, Any]], *floats: str) -> "DataFrame":
    from pandas import DataFrame

    return DataFrame(rows).astype(dict.fromkeys(floats if rows else (), float))
