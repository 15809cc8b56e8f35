"""From a task, a model and the command's options to a benchmark."""

from pathlib import Path
from typing import Any

from rxneval.errors import InputError
from rxneval.runs.benchmark import Benchmark, Commons, Options
from rxneval.support.identity import file_name


def folder_name(task: str, model: str) -> str:
    return file_name(f"{task}-{model}")


def benchmark_for(
    task: str, model: str, out: Path, options: Options, commons: Commons
) -> Benchmark[Any]:
    # Imported here, since neither task should wait for the other's libraries.
    if task == "ts":
        from rxneval.ts.benchmark import TsBenchmark

        return TsBenchmark(model, out, options, commons)
    if task in ("sfqa", "fdqa"):
        from rxneval.qa.benchmark import QaBenchmark

        return QaBenchmark("sfqa" if task == "sfqa" else "fdqa", model, out, options, commons)
    raise InputError(f"Unknown task {task!r}. Use ts, sfqa or fdqa.")
