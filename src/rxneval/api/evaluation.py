"""Evaluating models from Python."""

import asyncio
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rxneval import defaults
from rxneval.api.planning import plan
from rxneval.api.results import Results
from rxneval.errors import InputError
from rxneval.report.runs import runs_of
from rxneval.runs.benchmark import Commons, Options
from rxneval.runs.runner import run

Names = str | Sequence[str]


def evaluate(
    models: Names, tasks: Names, *, out: str | Path = defaults.OUT, **options: Any
) -> Results:
    """Run each model on each task, side by side, in a folder under `out`. The same call resumes.

    An option is a flag of `rxneval run`, with `_` for `-`. With `dry_run`, nothing is sent, and
    the result has `estimates()`.
    """
    with _started(models, tasks, Path(out), options) as job:
        return _with_warnings(job.result())


async def evaluate_async(
    models: Names, tasks: Names, *, out: str | Path = defaults.OUT, **options: Any
) -> Results:
    """As `evaluate`. Cancelling it stops the runs, and keeps what they have done."""
    with _started(models, tasks, Path(out), options) as job:
        return _with_warnings(await asyncio.wrap_future(job))


@contextmanager
def _started(models: Names, tasks: Names, out: Path, options: Options) -> Iterator[Future[Results]]:
    """Work in a thread with its own event loop, since the caller's may be running already."""
    stop: Future[None] = Future()
    with ThreadPoolExecutor(1) as thread:
        try:
            yield thread.submit(_evaluate, _listed(models), _listed(tasks), out, options, stop)
        finally:
            stop.cancel()


def _evaluate(
    models: list[str], tasks: list[str], out: Path, options: Options, stop: Future[None]
) -> Results:
    given = {
        name: value for name, value in options.items() if name != "dry_run" and value is not None
    }
    with Commons() as commons:
        benchmarks = plan(models, tasks, out, given, commons)
        if options.get("dry_run"):
            forecasts = {(b.model, b.info.task): b.estimate() for b in benchmarks}
            return Results(runs_of([]), forecasts)
        run(benchmarks, stop)
        if not any(each.is_open for each in benchmarks):
            raise InputError(str(benchmarks[0].stop))
        return Results(runs_of([(b.out, *b.asked(), b.summary()) for b in benchmarks]))


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _with_warnings(results: Results) -> Results:
    for message in results.warnings:
        warnings.warn(message, stacklevel=4)
    return results
