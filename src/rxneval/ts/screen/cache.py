"""Calculations whose results are cached in a folder, so that repeating a command resumes it."""

from asyncio import wrap_future
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from rxneval.errors import UnfinishedError
from rxneval.qc.protocol import VALIDATOR_VERSION
from rxneval.support.files import replace_text
from rxneval.workers.batch import Batch, JobResult

M = TypeVar("M", bound=BaseModel)


def cached_results(
    jobs: Mapping[str, tuple[str, Callable[[], M]]],
    result_type: type[M],
    describe: Callable[[M], JobResult],
    cache: Path,
    executor: Executor,
) -> dict[str, M]:
    """Return each job's result: from `cache`, or else by running the jobs in order.

    `jobs` maps a name to a hash of the job's input and the function to call. Raises
    `UnfinishedError` if any job could not be calculated.
    """
    cache.mkdir(parents=True, exist_ok=True)
    files = {name: cache / f"{key}.v{VALIDATOR_VERSION}.json" for name, (key, _) in jobs.items()}
    results, unfinished = {}, []
    for name, file in files.items():
        with suppress(FileNotFoundError, ValidationError):
            results[name] = result_type.model_validate_json(file.read_bytes())

    async def work(name: str) -> JobResult:
        try:
            results[name] = await wrap_future(executor.submit(jobs[name][1]))
        except UnfinishedError as error:
            unfinished.append(f"{name}: {error}")
            return JobResult("unfinished", str(error))
        if not files[name].exists():  # an unreadable file may be the user's, so it is kept
            replace_text(files[name], results[name].model_dump_json())
        return describe(results[name])

    waiting = [name for name in jobs if name not in results]
    done = {name: describe(result).state for name, result in results.items()}
    Batch(waiting, work, len(waiting), done).run()
    if unfinished:
        raise UnfinishedError(
            f"{len(unfinished)} of {len(jobs)} could not be calculated, and the same command "
            f"tries only those again. {unfinished[0]}"
        )
    return results
