"""Runs benchmarks concurrently. If one fails, the others continue."""

from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from typing import Any

from rxneval.errors import InputError, StoppedError
from rxneval.runs.benchmark import Benchmark
from rxneval.runs.records import Evaluation
from rxneval.runs.scores import score
from rxneval.support.progress import notify
from rxneval.support.wording import counted
from rxneval.workers.batch import Batch, JobResult, run_batches

# With any other reason for not being scored, a second try would fail in the same way.
_RETRYABLE_REASONS = ("api_error", "not_judged", "worker_lost")


def run(benchmarks: Sequence[Benchmark[Any]], stop: Future[None] | None = None) -> None:
    """Run and store the evaluations that each folder lacks. Cancel `stop` to interrupt them.

    If a benchmark is stopped, for example by a spending cap, its `stop` attribute has the error.
    """
    has_several = len(benchmarks) > 1
    batches = {}
    with ExitStack() as cleanup:
        for benchmark in benchmarks:
            title = ""
            if has_several:
                title = f"{benchmark.info.task} {benchmark.info.name or benchmark.model}"
            try:
                benchmark.open()
            except InputError as error:
                if not has_several:
                    raise
                notify(f"{title}: {error}")
                benchmark.stop = StoppedError("refused", str(error))
                continue
            cleanup.callback(benchmark.finish)
            batches[benchmark] = _batch_of(benchmark, title)
        run_batches(list(batches.values()), stop)
    for benchmark, batch in batches.items():
        if isinstance(batch.error, StoppedError):
            benchmark.stop = batch.error
        elif batch.error:
            raise batch.error


async def evaluate_and_store(benchmark: Benchmark[Any], evaluation: Evaluation) -> JobResult:
    """Run one evaluation, and append its record to the benchmark's folder."""
    record = await benchmark.evaluate(evaluation)
    benchmark.folder.append(record)
    try_again = not record.is_final and (record.is_scored or record.reason in _RETRYABLE_REASONS)
    return JobResult(record.outcome.replace("_", " "), try_again=try_again)


def _batch_of(benchmark: Benchmark[Any], title: str) -> Batch:
    info, records = benchmark.info, benchmark.folder.records
    earlier_records = dict(records)  # `prepare` may store records too
    evaluations = {evaluation.id: evaluation for evaluation in benchmark.prepare()}
    pending, done = [], {}
    for name in evaluations:
        record = records.get(name)
        if record is None or not record.is_final:
            pending.append(name)
        if record is not None and record.is_scored:
            done[name] = record.outcome
    if not pending and len(done) == len(info.evaluations) and records == earlier_records:
        prefix = f"{title}: " if title else ""
        notify(
            f"{prefix}Nothing was run: {benchmark.out} already has {counted(len(done), 'result')}. "
            "To run afresh, choose another --out."
        )
    return benchmark.session.batch(
        info.task,
        pending,
        lambda name: evaluate_and_store(benchmark, evaluations[name]),
        concurrency=benchmark.concurrency,
        done=done,
        title=title,
        records=records,
        get_score=lambda: score(info.evaluations, records),
    )
