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
    """Run each model on each task, side by side. The same call resumes.

    Args:
        models: A built-in, `PROVIDER/NAME`, a function, or a list of them. A function takes
            `messages` and `tools` in OpenAI's chat format, returns text or an assistant message,
            and may be async. Its weights may have changed since the last call, so its run resumes
            only if it has a `name`.
        tasks: `ts`, `sfqa`, `fdqa`, or a list of them.
        out: The folder that gets a run folder for each model and task.
        options: The flags of `rxneval run`, with `_` for `-`. With `dry_run`, nothing is sent,
            and the result has `estimates()`.

    Raises:
        InputError: An option is wrong, or no run could start.
    """
    dry_run = bool(options.pop("dry_run", False))
    return run_to_results(partial(_plan, models, tasks, Path(out), options, None), dry_run)


async def evaluate_async(
    models: Models, tasks: str | Sequence[str], *, out: str | Path = defaults.OUT, **options: Any
) -> Results:
    """As `evaluate`. Cancelling it stops the runs, and keeps what they have done."""
    dry_run = bool(options.pop("dry_run", False))
    planner = partial(_plan, models, tasks, Path(out), options, asyncio.get_running_loop())
    with _started(planner, dry_run) as job:
        return _with_warnings(await asyncio.wrap_future(job), stacklevel=3)


def run_to_results(planner: Planner, dry_run: bool = False) -> Results:
    """Run the planned benchmarks, and pass their warnings on to the caller's caller."""
    with _started(planner, dry_run) as job:
        return _with_warnings(job.result(), stacklevel=4)


@contextmanager
def _started(planner: Planner, dry_run: bool) -> Iterator[Future[Results]]:
    """Work in a thread with its own event loop, since the caller's may be running already."""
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
            forecasts = [(b.model, b.info.task, b.estimate()) for b in benchmarks]
            return Results(runs_of([]), forecasts)
        run(benchmarks, stop)
        if not any(each.is_open for each in benchmarks):
            raise InputError(str(benchmarks[0].stop))
        return Results(runs_of([(b.out, *b.requested_run(), b.summary()) for b in benchmarks]))


def _plan(
    models: Models,
    tasks: str | Sequence[str],
    out: Path,
    options: Options,
    loop: asyncio.AbstractEventLoop | None,
    resources: SharedResources,
) -> list[Benchmark[Any]]:
    given = {name: value for name, value in options.items() if value is not None}
    listed = [models] if isinstance(models, str) or callable(models) else list(models)
    tasks = [tasks] if isinstance(tasks, str) else list(tasks)
    if given.get("name") and len(listed) > 1:
        raise InputError("`name` names one model. Leave it out, or use `tag`.")
    names = [each for each in listed if not callable(each)]
    functions = [each for each in listed if callable(each)]
    benchmarks = plan(names, tasks, out, given, resources) if names or not functions else []
    if functions and not names and (unusable := sorted(_FOR_SERVERS_ONLY & given.keys())):
        raise InputError(f"A function is not sent `{unusable[0]}`. Set that inside the function.")
    for function in functions:
        benchmarks += _plan_function(function, tasks, out, given, loop, resources)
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
    # A model in the caller's process seldom expects several threads at once.
    own: dict[str, Any] = {} if inspect.iscoroutinefunction(function) else {"connections": 1}
    own |= {name: value for name, value in options.items() if name not in _FOR_SERVERS_ONLY}
    suffix = "" if own.get("name") else f"-{now():%Y%m%d-%H%M%S}-{uuid4().hex[:6]}"
    benchmarks = plan([model], tasks, out, own, resources, folder_suffix=suffix)
    loaded = function_model(model, function, loop)
    for each in benchmarks:
        each.session.models[model] = loaded
    return benchmarks


def _with_warnings(results: Results, stacklevel: int) -> Results:
    for message in results.warnings:
        warnings.warn(message, stacklevel=stacklevel)
    return results
