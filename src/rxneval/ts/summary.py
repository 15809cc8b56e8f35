"""The scores of a TSBench run, by subset and round."""

from collections.abc import Mapping, Sequence
from functools import partial

from rxneval.runs.records import Evaluation, RunInfo
from rxneval.runs.scores import Score, score
from rxneval.runs.summary import Summary
from rxneval.ts.exam import FINDER, Budget
from rxneval.ts.problems import SUBSETS
from rxneval.ts.records import TsRecord


class TsSummary(Summary, frozen=True):
    """Each tuple of scores is cumulative: success by the end of round 1, 2 and 3.

    The finder has no rounds, so its tuples hold one score.
    """

    by_round: tuple[Score, ...]
    by_subset: dict[str, tuple[Score, ...]]
    same_bond_changes: int  # the correct evaluations that followed the reference's mechanism


def budget_of(info: RunInfo) -> Budget:
    return Budget.model_validate(info.settings.get("budget", {}))


def summarise(info: RunInfo, records: Mapping[str, TsRecord]) -> TsSummary:
    evaluations = info.evaluations
    own = [records[e.id] for e in evaluations if e.id in records]
    subsets = {s: [e for e in evaluations if e.item.groups["subset"] == s] for s in SUBSETS}

    def scores(some: Sequence[Evaluation]) -> tuple[Score, ...]:
        if info.model == FINDER:
            return (score(some, records),)
        tests = (
            partial(TsRecord.solved_by, last_round=n + 1) for n in range(budget_of(info).rounds)
        )
        return tuple(score(some, records, test) for test in tests)

    return TsSummary.of(
        info,
        records,
        _warnings(own),
        by_round=scores(evaluations),
        by_subset={name: scores(some) for name, some in subsets.items() if some},
        same_bond_changes=sum(bool(record.same_bond_changes) for record in own),
    )


def _warnings(records: Sequence[TsRecord]) -> list[str]:
    causes = {
        "no_guess": "the model submitted no guess. Can it call tools on this server?",
        "out_of_context": "the model ran out of context.",
    }
    return [
        f"{count} scored as wrong because {cause}"
        for reason, cause in causes.items()
        if (count := sum(record.reason == reason for record in records))
    ]
