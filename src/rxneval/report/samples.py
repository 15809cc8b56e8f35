"""The evaluations behind one row of a table: a run, or the runs that may be pooled."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic

from rxneval.report.document import Cell, Label, Number, Percent
from rxneval.report.labels import exam_hashes, exam_settings
from rxneval.report.runs import R, Run
from rxneval.runs.records import RunInfo
from rxneval.runs.scores import Score, Trials, is_correct, share

COUNT_AND_COST_COLUMNS = ("Scored", "Not scored", "Cost (USD)")


@dataclass(frozen=True)
class Sample(Generic[R]):
    """The evaluations of one table row, with the runs that they come from."""

    label: Label
    runs: Sequence[Run[R]]
    trials: Trials[R]

    @property
    def scored(self) -> list[R]:
        return [record for _, record in self.trials if record is not None]

    @property
    def items(self) -> int:
        return len({evaluation.item.id for evaluation, _ in self.trials})

    @property
    def not_scored(self) -> int:
        return len(self.trials) - len(self.scored)

    @property
    def counts_and_cost(self) -> list[Cell]:
        """The cells under `COUNT_AND_COST_COLUMNS`. The cost is that of the whole runs."""
        costs = [cost_usd(run) for run in self.runs]
        total = None if None in costs else sum(filter(None, costs), 0.0)
        style = ",.4f" if total and total < 0.1 else ",.2f"
        return [len(self.scored), self.not_scored, Number(total, style)]

    def where(self, **groups: str) -> "Sample[R]":
        """Return the part whose items are in these groups, such as `language="en"`."""
        trials = [trial for trial in self.trials if groups.items() <= trial[0].item.groups.items()]
        return Sample(self.label, self.runs, trials)

    def success(self, passes: Callable[[R], bool] = is_correct) -> Percent:
        """Return the share of the scored evaluations that pass a test."""
        passed = self.share(lambda record: [passes(record)])
        counts = passed.counts | {"not scored": self.not_scored}
        return Percent(passed.percent, passed.interval, counts)

    def share(self, marks: Callable[[R], Sequence[bool]]) -> Percent:
        return in_percent(share(self.trials, marks))


def in_percent(score: Score) -> Percent:
    counts = {"count": score.correct, "of": score.scored}
    if score.accuracy is None or score.interval is None:
        return Percent(None, None, counts)
    low, high = score.interval
    return Percent(100 * score.accuracy, (100 * low, 100 * high), counts)


def cost_usd(run: Run[R]) -> float | None:
    """Return a run's cost, or None if a model has no price or another harness spent the tokens."""
    usage = run.summary.usage
    if run.is_built_in and not usage.total_tokens:
        return 0.0
    last = run.info.invocations[-1] if run.info.invocations else None
    # `spending` also counts the calls of unfinished evaluations, but only once a command has ended.
    up_to_date = run.info.spending and last is not None and last.finished_at is not None
    return run.info.cost_usd if up_to_date else usage.cost_usd


def samples_of(runs: Sequence[Run[R]]) -> list[Sample[R]]:
    """Return one sample for each run."""
    return [Sample(run.label, [run], run.trials) for run in runs]


def pooled(runs: Sequence[Run[R]], name: str) -> Sample[R]:
    """Return one sample from runs that have the same `exam_key`."""
    trials = [trial for run in runs for trial in run.trials]
    return Sample(Label(name, runs[0].label.condition), runs, trials)


def pools(runs: Sequence[Run[R]]) -> list[Sample[R]]:
    """Return a pooled sample for each exam that several models took, without built-in players."""
    groups = grouped([run for run in runs if not run.is_built_in], exam_key)
    return [pooled(group, f"Pooled, {len(group)} runs") for group in groups if len(group) > 1]


def exam_key(info: RunInfo) -> str:
    """Return a text that is equal for two runs only if they took exactly the same exam."""
    items = sorted(item.id for item in info.items)
    exam = [
        info.task,
        info.exam_version,
        exam_settings(info),
        exam_hashes(info),
        info.repeats,
        items,
    ]
    return json.dumps(exam, sort_keys=True)


def grouped(runs: Sequence[Run[R]], key: Callable[[RunInfo], object]) -> Iterator[list[Run[R]]]:
    groups: dict[object, list[Run[R]]] = {}
    for run in runs:
        groups.setdefault(key(run.info), []).append(run)
    return iter(groups.values())


def same_data(runs: Sequence[Run[R]]) -> list[list[Run[R]]]:
    """Group the runs in which one item id means one item."""
    return list(grouped(runs, lambda info: info.hashes.get("data")))


def ranked(runs: Sequence[Run[R]]) -> list[Run[R]]:
    """Return the runs of each condition together, the best first."""
    conditions = list(dict.fromkeys(run.label.condition for run in runs))
    return sorted(
        runs, key=lambda run: (conditions.index(run.label.condition), -(run.summary.accuracy or 0))
    )
