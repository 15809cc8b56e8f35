"""Running benchmarks side by side. One that fails stops no other."""

from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from typing import Any

from rxneval.errors import InputError, StoppedError
from rxneval.runs.benchmark import Benchmark
from rxneval.runs.records import Evaluation
from rxneval.runs.scores import score
from rxneval.support.progress import notify
from rxneval.workers.batch import Batch, JobResult, run_batches

# The other reasons for not being scored would only come back.
_WORTH_ANOTHER_TRY = ("api_error", "not_judged", "worker_lost")


def run(benchmarks: Sequence[Benchmark[Any]], stop: Future[None] | None = None) -> None:
    """Make and store what each folder lacks. A stop, such as a cap, is left in `Benchmark.stop`."""
    batches = {}
    with ExitStack() as ending:
        for each in benchmarks:
            title = (
                f"{each.info.task} {each.info.name or each.model}" if len(benchmarks) > 1 else ""
            )
            try:
                each.open()
            except InputError as error:
                if not title:
                    raise
                notify(f"{title}: {error}")
                each.stop = StoppedError("refused", str(error))
                continue
            ending.callback(each.finish)
            batches[each] = _batch(each, title)
        run_batches([*batches.values()], stop)
    for each, batch in batches.items():
        if isinstance(batch.error, StoppedError):
            each.stop = batch.error
        elif batch.error:
            raise batch.error


async def evaluate_and_store(benchmark: Benchmark[Any], evaluation: Evaluation) -> JobResult:
    record = await benchmark.evaluate(evaluation)
    benchmark.folder.append(record)
    try_again = not record.is_final and (record.is_scored or record.reason in _WORTH_ANOTHER_TRY)
    return JobResult(record.outcome.replace("_", " "), try_again=try_again)


def _batch(benchmark: Benchmark[Any], title: str) -> Batch:
    info, records = benchmark.info, benchmark.folder.records
    ready = {each.id: each for each in benchmark.prepare()}
    batch = benchmark.session.batch(
        info.task,
        [name for name in ready if name not in records or not records[name].is_final],
        lambda name: evaluate_and_store(benchmark, ready[name]),
        records,
        lambda: score(info.evaluations, records),
    )
    batch.done = {n: records[n].outcome for n in ready if n in records and records[n].is_scored}
    batch.title, batch.concurrency = title, benchmark.concurrency
    return batch
