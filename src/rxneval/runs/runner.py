"""Working through the evaluations of a run that are not yet scored."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from rxneval.runs.failures import StoppedError
from rxneval.runs.folder import RunFolder
from rxneval.runs.progress import progress_display
from rxneval.runs.records import Evaluation, Record
from rxneval.runs.session import Session
from rxneval.runs.spending import describe_spending

R = TypeVar("R", bound=Record)

# The other reasons for not being scored would only come back.
_WORTH_ANOTHER_TRY = ("api_error", "not_judged", "worker_lost")


def run_evaluations(
    session: Session,
    folder: RunFolder[R],
    evaluations: Sequence[Evaluation],
    evaluate: Callable[[Evaluation], Awaitable[R]],
    at_once: int,
) -> StoppedError | None:
    """Start the unscored evaluations in order, and store each record as it comes.

    `evaluate` returns a record for each of the three outcomes. Whatever it raises stops the run.
    A stop that leaves something to report, such as a cap, is returned.
    """
    final = {name for name, record in folder.records.items() if record.is_final}
    pending = {each.id: each for each in evaluations if each.id not in final}
    finished = [folder.records[e.id] for e in evaluations if folder.is_scored(e)]
    with progress_display(len(evaluations), finished) as advance:

        async def work(name: str) -> bool:
            record = await evaluate(pending[name])
            folder.append(record)
            spent = session.meter.total
            advance(record, describe_spending(spent) if spent.total_tokens else "")
            is_lost = record.outcome == "not_scored" and record.reason not in _WORTH_ANOTHER_TRY
            return record.is_final or is_lost

        try:
            session.run(folder.info.task, list(pending), work, at_once)
        except StoppedError as stop:
            return stop
        finally:
            folder.sign_off(session.meter.by_role)
    return None
