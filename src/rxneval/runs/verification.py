"""What `rxneval verify` finds in a run, whatever its task."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from pydantic import BaseModel

from rxneval.runs.records import Item, Record, RunInfo, evaluations_of
from rxneval.runs.shards import items_of_shard

# `unconfirmed` is what an honest run may contain, but which cannot be reproduced here.
Status = Literal["confirmed", "unconfirmed", "failed"]


class RecordCheck(NamedTuple):
    status: Status
    reason: str = ""


CONFIRMED = RecordCheck("confirmed")


class Verification(BaseModel, frozen=True):
    """The result of checking a run folder. Each list has the ids of records, such as "hcn#1"."""

    task: str
    model: str
    exam: str
    total: int  # the planned evaluations, with those that have no record
    claimed: int  # those that the folder says are correct
    correct: int  # of those, the ones that were confirmed
    accuracy: float  # correct / total
    confirmed: int  # the records that were confirmed, correct or wrong
    failed: list[str]
    unconfirmed: list[str]
    not_scored: list[str]
    reasons: dict[str, str]  # for each id that failed or is unconfirmed


def planned_items(info: RunInfo, orders: Iterable[Sequence[Item]]) -> list[Item]:
    """Return the items that a run must cover, so that leaving one out of `run.json` gains nothing.

    `orders` has the fixed order of the set's items, once for each language. A run takes the start
    of each: as far as its `--limit`, and as its last item.
    """
    listed = {item.id for item in (info.shard.all_items if info.shard else info.items)}
    limits = [each.options["limit"] for each in info.invocations if "limit" in each.options]
    planned: list[Item] = []
    for order in orders:
        by_limit = min((n if isinstance(n, int) else len(order) for n in limits), default=0)
        by_items = max((n for n, item in enumerate(order, 1) if item.id in listed), default=0)
        planned += order[: max(by_limit, by_items)]
    return items_of_shard(planned, info.shard.number, info.shard.count) if info.shard else planned


def verification_of(
    info: RunInfo,
    exam: str,
    items: Sequence[Item],
    records: Mapping[str, Record],
    findings: Mapping[str, RecordCheck],
) -> Verification:
    """Sum up the findings, of which there is one for each scored record of the planned `items`."""
    planned = [each.id for each in evaluations_of(items, info.repeats)]
    found = dict(findings)
    expected, listed = ({item.id: item for item in some} for some in (items, info.items))
    for item in (each for each in listed.values() if each != expected.get(each.id)):
        for each in evaluations_of([item], info.repeats):
            found[each.id] = RecordCheck("failed", "run.json lists an item that is not the exam's.")
    for item in (each for each in items if each.id not in listed):
        for each in evaluations_of([item], info.repeats):
            found[each.id] = RecordCheck("failed", "run.json leaves out this item.")
    for name in records.keys() - set(planned):
        found.setdefault(name, RecordCheck("failed", "The run did not plan this evaluation."))

    def having(status: Status) -> list[str]:
        return sorted(name for name, finding in found.items() if finding.status == status)

    correct = sum(records[name].outcome == "correct" for name in having("confirmed"))
    return Verification(
        task=info.task,
        model=info.name or info.model,
        exam=exam,
        total=len(planned),
        claimed=sum(record.outcome == "correct" for record in records.values()),
        correct=correct,
        accuracy=correct / len(planned) if planned else 0.0,
        confirmed=len(having("confirmed")),
        failed=having("failed"),
        unconfirmed=having("unconfirmed"),
        not_scored=[name for name in planned if name not in found],
        reasons={name: each.reason for name, each in sorted(found.items()) if each.reason},
    )
