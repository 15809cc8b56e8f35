"""The scores of a TSBench run, by subset and round."""

from collections.abc import Mapping, Sequence
from functools import partial
from statistics import median

from rxneval.runs.means import Mean, mean_of
from rxneval.runs.records import Evaluation, RunInfo
from rxneval.runs.scores import Score, score, scored_records, trials_of
from rxneval.runs.summary import Summary
from rxneval.ts import graded
from rxneval.ts.baselines import compare_with_baselines
from rxneval.ts.exam import FINDER
from rxneval.ts.problems import SUBSETS
from rxneval.ts.records import STOPPED_EARLY, TsRecord
from rxneval.ts.stored import budget_of, exam_of


class TsSummary(Summary, frozen=True):
    """Each tuple of scores is cumulative: success by the end of each round.

    The finder has no rounds, so its tuples hold one score.
    """

    exam: str
    # The built-ins' stored scores on the problems scored here, or None if none are stored.
    baselines: dict[str, Score] | None
    where_stretch_fails: Score | None
    is_lower_bound: bool  # in a rescored run, some episode would have gone on
    tool_calls: int
    bad_calls: int
    by_round: tuple[Score, ...]
    by_subset: dict[str, tuple[Score, ...]]
    same_bond_changes: int  # the correct evaluations that followed the reference's mechanism
    # Graded scores, where the records allow them. The finder makes no guesses.
    first_guess: Score | None
    guesses_to_pass: Mean | None
    tokens_to_pass: Mean | None
    by_steps: dict[int, Score]
    by_rmsd: dict[str, Score]
    median_rmsd_angstrom: float | None  # of the solved episodes
    by_window: dict[str, Score]
    below_reference: tuple[str, ...]  # under `lowest`, the reactions whose reference was beaten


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
    has_rmsds = is_played and graded.have_rmsds(scored)
    rmsd_limits = graded.RMSD_LIMITS_ANGSTROM if has_rmsds else ()
    rmsds = [rmsd for each in scored if (rmsd := graded.pass_rmsd_angstrom(each)) is not None]
    compared = compare_with_baselines(info, records) if is_played else None
    rounds = [each for record in own for each in record.rounds]
    return TsSummary.of(
        info,
        records,
        _warnings(own, beaten),
        exam=exam_of(info),
        baselines=compared and compared[0],
        where_stretch_fails=compared and compared[1],
        is_lower_bound=any(record.reason == STOPPED_EARLY for record in own),
        tool_calls=sum(each.tool_calls for each in rounds),
        bad_calls=sum(each.bad_calls for each in rounds),
        by_rmsd={f"{r:g}": score(evaluations, records, graded.within_rmsd(r)) for r in rmsd_limits},
        median_rmsd_angstrom=round(median(rmsds), 3) if has_rmsds and rmsds else None,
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
    warnings = []
    if beaten:
        names = ", ".join(beaten)
        warnings.append(f"A pass lies below the best known TS, so these can be improved: {names}.")
    if empty := [record for record in records if record.reason == "no_guess"]:
        calls = sum(each.tool_calls for record in empty for each in record.rounds)
        bad_calls = sum(each.bad_calls for record in empty for each in record.rounds)
        cause = ""
        if calls:
            cause = f" Of its {calls} tool calls in those episodes, {bad_calls} were bad."
        elif all(each.ended_by == "idle" for record in records for each in record.rounds):
            cause = " It called no tool. If the server has no tool parser, use --emulate-tools."
        warnings.append(
            f"{len(empty)} scored as wrong because the model submitted no guess.{cause}"
        )
    if count := sum(record.reason == "out_of_context" for record in records):
        warnings.append(f"{count} scored as wrong because the model ran out of context.")
    if count := sum(record.reason == STOPPED_EARLY for record in records):
        warnings.append(
            f"The score is a lower bound: {count} stopped at a pass that no longer counts, with "
            "rounds left."
        )
    return warnings
