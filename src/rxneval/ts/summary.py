"""The scores of a TSBench run, by subset and round."""

from collections.abc import Mapping, Sequence
from functools import partial

from rxneval.runs.means import Mean, mean_of
from rxneval.runs.records import Evaluation, RunInfo
from rxneval.runs.scores import Score, score, scored_records, trials_of
from rxneval.runs.summary import Summary
from rxneval.ts import graded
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
    # Graded scores, where the records allow them. The finder makes no guesses.
    first_guess: Score | None
    guesses_to_pass: Mean | None
    tokens_to_pass: Mean | None
    by_steps: dict[int, Score]
    by_window: dict[str, Score]
    below_reference: tuple[str, ...]  # under `lowest`, the reactions whose reference was beaten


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

    trials, scored, is_played = (
        trials_of(evaluations, records),
        scored_records(evaluations, records),
        info.model != FINDER,
    )
    limits = graded.STEP_LIMITS if is_played and graded.have_steps(scored) else ()
    windows = graded.WINDOWS_KCAL_MOL if graded.have_energies(scored) else ()
    is_lowest = info.settings.get("criterion") == "lowest"
    beaten = sorted({each.item for each in scored if is_lowest and graded.beats_reference(each)})
    return TsSummary.of(
        info,
        records,
        _warnings(own, beaten),
        first_guess=score(evaluations, records, graded.at_first_guess) if is_played else None,
        guesses_to_pass=mean_of(trials, graded.guesses_to_pass),
        tokens_to_pass=mean_of(trials, graded.tokens_to_pass),
        by_steps={n: score(evaluations, records, graded.within_steps(n)) for n in limits},
        by_window={f"{w:g}": score(evaluations, records, graded.within_window(w)) for w in windows},
        below_reference=beaten,
        by_round=scores(evaluations),
        by_subset={name: scores(some) for name, some in subsets.items() if some},
        same_bond_changes=sum(bool(record.same_bond_changes) for record in own),
    )


def _warnings(records: Sequence[TsRecord], beaten: Sequence[str]) -> list[str]:
    causes = {
        "no_guess": "the model submitted no guess. Can it call tools on this server?",
        "out_of_context": "the model ran out of context.",
    }
    improvable = (
        f"A pass lies below the best known TS, so these can be improved: {', '.join(beaten)}."
    )
    return [improvable] * bool(beaten) + [
        f"{count} scored as wrong because {cause}"
        for reason, cause in causes.items()
        if (count := sum(record.reason == reason for record in records))
    ]
