"""The part of `rxneval verify` that is the same for every task."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from pydantic import BaseModel

from rxneval.runs.records import Evaluation, Item, Record, RunInfo, evaluations_of
from rxneval.runs.scores import trials_of
from rxneval.runs.shards import items_of_shard

# An `unconfirmed` record may be honest, but cannot be reproduced on this machine.
Status = Literal["confirmed", "unconfirmed", "failed"]


class RecordCheck(NamedTuple):
    status: Status
    reason: str = ""


CONFIRMED = RecordCheck("confirmed")


class Verification(BaseModel, frozen=True):
    """The result of `verify`. The lists contain the ids of records, such as "hcn#1".

    Attributes:
        task: `ts`, `sfqa` or `fdqa`.
        model: The name of the run, or else of its model.
        exam: The name of the exam.
        total: The number of planned evaluations, including those with no record.
        claimed: How many the folder says are correct.
        correct: How many of those were confirmed.
        accuracy: The confirmed score, `correct / total`.
        confirmed: How many records were confirmed, whether correct or wrong.
        failed: The records that are false.
        unconfirmed: The records that may be honest, but cannot be reproduced here.
        not_scored: The evaluations that have no score.
        reasons: The reason for each id that failed or is unconfirmed.
    """

    task: str
    model: str
    exam: str
    total: int
    claimed: int
    correct: int
    accuracy: float
    confirmed: int
    failed: list[str]
    unconfirmed: list[str]
    not_scored: list[str]
    reasons: dict[str, str]


def planned_items(info: RunInfo, orders: Iterable[Sequence[Item]]) -> list[Item]:
    """Return the items that a run must cover, so that removing one from `run.json` gains nothing.

    `orders` has the set's items in their fixed order, once for each language. A run must cover the
    start of each order, at least up to its `--limit` and up to the last item that it lists.
    """
    listed_ids = {item.id for item in (info.shard.all_items if info.shard else info.items)}
    limits = [call.options["limit"] for call in info.invocations if "limit" in call.options]
    planned: list[Item] = []
    for order in orders:
        counts = [limit if isinstance(limit, int) else len(order) for limit in limits]
        positions = [number for number, item in enumerate(order, 1) if item.id in listed_ids]
        planned += order[: max(min(counts, default=0), max(positions, default=0))]
    if info.shard:
        return items_of_shard(planned, info.shard.number, info.shard.count)
    return planned


def evaluations_to_check(
    info: RunInfo, items: Sequence[Item], records: Mapping[str, Record]
) -> list[Evaluation]:
    """Return the evaluations of `items` that a task's verifier must check.

    These are the scored ones whose record does not contradict itself. `verification_of` reports
    the others.
    """
    return [
        evaluation
        for evaluation, record in trials_of(evaluations_of(items, info.repeats), records)
        if record is not None and record.contradiction(info) is None
    ]


def verification_of(
    info: RunInfo,
    exam: str,
    items: Sequence[Item],
    records: Mapping[str, Record],
    task_checks: Mapping[str, RecordCheck],
) -> Verification:
    """Combine a task's checks of `evaluations_to_check` with the checks that every run gets."""
    planned = evaluations_of(items, info.repeats)
    checks = dict(task_checks)
    for evaluation, record in trials_of(planned, records):
        contradiction = record.contradiction(info) if record else None
        if contradiction:
            reason = f"The record contradicts itself: {contradiction}."
            checks[evaluation.id] = RecordCheck("failed", reason)
    checks |= _check_listed_items(info, items)
    for name in records.keys() - {evaluation.id for evaluation in planned}:
        checks.setdefault(name, RecordCheck("failed", "The run did not plan this evaluation."))

    def ids_with(status: Status) -> list[str]:
        return sorted(name for name, check in checks.items() if check.status == status)

    correct = sum(records[name].outcome == "correct" for name in ids_with("confirmed"))
    return Verification(
        task=info.task,
        model=info.name or info.model,
        exam=exam,
        total=len(planned),
        claimed=sum(record.outcome == "correct" for record in records.values()),
        correct=correct,
        accuracy=correct / len(planned) if planned else 0.0,
        confirmed=len(ids_with("confirmed")),
        failed=ids_with("failed"),
        unconfirmed=ids_with("unconfirmed"),
        not_scored=[evaluation.id for evaluation in planned if evaluation.id not in checks],
        reasons={name: check.reason for name, check in sorted(checks.items()) if check.reason},
    )


def _check_listed_items(info: RunInfo, items: Sequence[Item]) -> dict[str, RecordCheck]:
    """Fail the evaluations of each item that `run.json` adds, changes or leaves out."""
    expected = {item.id: item for item in items}
    listed = {item.id: item for item in info.items}
    added = [item for item in listed.values() if item != expected.get(item.id)]
    left_out = [item for item in items if item.id not in listed]
    checks = {}
    for evaluation in evaluations_of(added, info.repeats):
        checks[evaluation.id] = RecordCheck(
            "failed", "run.json lists an item that is not the exam's."
        )
    for evaluation in evaluations_of(left_out, info.repeats):
        checks[evaluation.id] = RecordCheck("failed", "run.json leaves out this item.")
    return checks
