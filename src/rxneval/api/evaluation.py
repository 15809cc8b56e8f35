"""Evaluating models from Python."""

import asyncio
import inspect
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from rxneval import defaults
from rxneval.api.planning import plan
from rxneval.api.results import Results
from rxneval.errors import InputError
from rxneval.models.options import FUNCTION_PREFIX, ModelOptions
from rxneval.report.runs import runs_of
from rxneval.runs.benchmark import Benchmark, Options, SharedResources
from rxneval.runs.runner import run
from rxneval.support.identity import now

ModelFunction = Callable[[list[dict[str, Any]], list[dict[str, Any]]], Any]
Models = str | ModelFunction | Sequence[str | ModelFunction]
Planner = Callable[[SharedResources], Sequence[Benchmark[Any]]]

_FOR_SERVERS_ONLY = {*ModelOptions().sampling, "base_url"}


def evaluate(
    models: Models, tasks: str | Sequence[str], *, out: str | Path = defaults.OUT, **options: Any
) -> Results:
    """Run each model on each task, concurrently. Repeating the call resumes the runs.

    A run that stops, or leaves anything not scored, gives a warning and no exception.

    Args:
        models: A built-in player, `PROVIDER/NAME`, a function, or a list of these. A function takes
            `messages` and `tools` in OpenAI's chat format, returns text or an assistant message,
            and may be async. Its weights may have changed since the last call, so its run resumes
            only if it has a `name`.
        tasks: `ts`, `sfqa`, `fdqa`, or a list of these.
        out: The folder in which a run folder is made for each model and task.
        **options: The flags of `rxneval run`, with `_` for `-`. Each task takes those that it
            knows. With `dry_run=True`, nothing is sent, and the result has `estimates()`.

    Returns:
        The scores and records of all the runs.

    Raises:
        InputError: An option is wrong, or no run could start.
    """
    dry_run = bool(options.pop("dry_run", False))
    return run_to_results(partial(_plan, models, tasks, Path(out), options, None), dry_run)


async def evaluate_async(
    models: Models, tasks: str | Sequence[str], *, out: str | Path = defaults.OUT, **options: Any
) -> Results:
    """Like `evaluate`, but without blocking the event loop.

    Cancelling it stops the runs, and keeps their finished work.

    Args:
        models: As in `evaluate`. An async function runs on the caller's event loop.
        tasks: `ts`, `sfqa`, `fdqa`, or a list of these.
        out: The folder in which a run folder is made for each model and task.
        **options: As in `evaluate`.

    Returns:
        The scores and records of all the runs.

    Raises:
        InputError: An option is wrong, or no run could start.
    """
    dry_run = bool(options.pop("dry_run", False))
    planner = partial(_plan, models, tasks, Path(out), options, asyncio.get_running_loop())
    with _run_in_thread(planner, dry_run) as job:
        return _issue_warnings(await asyncio.wrap_future(job), stacklevel=3)


def run_to_results(planner: Planner, dry_run: bool = False) -> Results:
    """Run the planned benchmarks. Warnings point to the user's call of the public function."""
    with _run_in_thread(planner, dry_run) as job:
        return _issue_warnings(job.result(), stacklevel=4)


@contextmanager
def _run_in_thread(planner: Planner, dry_run: bool) -> Iterator[Future[Results]]:
    """Run in a thread with its own event loop, since the caller's loop may be running already."""
    stop: Future[None] = Future()
    with ThreadPoolExecutor(1) as thread:
        try:
            yield thread.submit(_run, planner, dry_run, stop)
        finally:
            stop.cancel()


def _run(planner: Planner, dry_run: bool, stop: Future[None]) -> Results:
    with SharedResources() as resources:
        benchmarks = planner(resources)
        if dry_run:
            forecasts = [
                (benchmark.model, benchmark.info.task, benchmark.estimate())
                for benchmark in benchmarks
            ]
            return Results(runs_of([]), forecasts)
        run(benchmarks, stop)
        if not any(benchmark.is_open for benchmark in benchmarks):
            raise InputError(str(benchmarks[0].stop))
        return Results(
            runs_of(
                [
                    (benchmark.out, *benchmark.requested_run(), benchmark.summary())
                    for benchmark in benchmarks
                ]
            )
        )


def _plan(
    models: Models,
    tasks: str | Sequence[str],
    out: Path,
    options: Options,
    loop: asyncio.AbstractEventLoop | None,
    resources: SharedResources,
) -> list[Benchmark[Any]]:
    options = {name: value for name, value in options.items() if value is not None}
    model_list = [models] if isinstance(models, str) or callable(models) else list(models)
    tasks = [tasks] if isinstance(tasks, str) else list(tasks)
    if options.get("name") and len(model_list) > 1:
        raise InputError("`name` names one model. Leave it out, or use `tag`.")
    names = [model for model in model_list if not callable(model)]
    functions = [model for model in model_list if callable(model)]
    if functions and not names:
        unusable = sorted(_FOR_SERVERS_ONLY & options.keys())
        if unusable:
            raise InputError(
                f"A function is not sent `{unusable[0]}`. Set that inside the function."
            )
        benchmarks = []
    else:
        benchmarks = plan(names, tasks, out, options, resources)
    for function in functions:
        benchmarks += _plan_function(function, tasks, out, options, loop, resources)
    return benchmarks


def _plan_function(
    function: ModelFunction,
    tasks: Sequence[str],
    out: Path,
    options: Options,
    loop: asyncio.AbstractEventLoop | None,
    resources: SharedResources,
) -> list[Benchmark[Any]]:
    from rxneval.models.providers.function import function_model

    model = FUNCTION_PREFIX + getattr(function, "__name__", type(function).__name__).strip("<>")
    run_options = {name: value for name, value in options.items() if name not in _FOR_SERVERS_ONLY}
    if not inspect.iscoroutinefunction(function):
        run_options.setdefault(
            "connections", 1
        )  # a model in the caller's process is seldom thread-safe
    suffix = "" if run_options.get("name") else f"-{now():%Y%m%d-%H%M%S}-{uuid4().hex[:6]}"
    benchmarks = plan([model], tasks, out, run_options, resources, folder_suffix=suffix)
    loaded = function_model(model, function, loop)
    for benchmark in benchmarks:
        benchmark.session.models[model] = loaded
    return benchmarks


def _issue_warnings(results: Results, stacklevel: int) -> Results:
    for message in results.warnings:
        warnings.warn(message, stacklevel=stacklevel)
    return results
