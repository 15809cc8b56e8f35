"""The scores of a TSBench run, by subset and round."""

from collections import Counter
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
    """Return the scores of a run's planned evaluations."""
    evaluations = info.evaluations
    recorded = [records[evaluation.id] for evaluation in evaluations if evaluation.id in records]
    rounds = [round_ for record in recorded for round_ in record.rounds]
    baselines = where_stretch_fails = None
    comparison = compare_with_baselines(info, records) if info.model != FINDER else None
    if comparison:
        baselines, where_stretch_fails = comparison
    below_reference = []
    if info.settings.get("criterion") == "lowest":
        scored = scored_records(evaluations, records)
        below_reference = sorted(
            {record.item for record in scored if graded.beats_reference(record)}
        )
    by_subset = {}
    for subset in SUBSETS:
        members = [member for member in evaluations if member.item.groups["subset"] == subset]
        if members:
            by_subset[subset] = _scores_by_round(info, members, records)
    return TsSummary.of(
        info,
        records,
        _warnings(recorded, below_reference),
        exam=exam_of(info),
        baselines=baselines,
        where_stretch_fails=where_stretch_fails,
        is_lower_bound=any(record.reason == STOPPED_EARLY for record in recorded),
        tool_calls=sum(round_.tool_calls for round_ in rounds),
        bad_calls=sum(round_.bad_calls for round_ in rounds),
        below_reference=below_reference,
        by_round=_scores_by_round(info, evaluations, records),
        by_subset=by_subset,
        same_bond_changes=sum(bool(record.same_bond_changes) for record in recorded),
        **_graded_scores(info, records),
    )


def _scores_by_round(
    info: RunInfo, evaluations: Sequence[Evaluation], records: Mapping[str, TsRecord]
) -> tuple[Score, ...]:
    if info.model == FINDER:
        return (score(evaluations, records),)
    return tuple(
        score(evaluations, records, partial(TsRecord.solved_by, last_round=number))
        for number in range(1, budget_of(info).rounds + 1)
    )


def _graded_scores(info: RunInfo, records: Mapping[str, TsRecord]) -> dict[str, object]:
    """Return the graded fields of a `TsSummary`. Those that the records cannot give are empty."""
    trials = trials_of(info.evaluations, records)
    scored = scored_records(info.evaluations, records)
    score_by = partial(score, info.evaluations, records)
    makes_guesses = info.model != FINDER
    by_steps, by_rmsd, by_window, rmsds = {}, {}, {}, []
    if makes_guesses and graded.have_steps(scored):
        for steps in graded.STEP_LIMITS:
            by_steps[steps] = score_by(graded.within_steps(steps))
    if makes_guesses and graded.have_rmsds(scored):
        for angstrom in graded.RMSD_LIMITS_ANGSTROM:
            by_rmsd[f"{angstrom:g}"] = score_by(graded.within_rmsd(angstrom))
        rmsds = [rmsd for rmsd in map(graded.pass_rmsd_angstrom, scored) if rmsd is not None]
    if graded.have_energies(scored):
        for kcal_mol in graded.WINDOWS_KCAL_MOL:
            by_window[f"{kcal_mol:g}"] = score_by(graded.within_window(kcal_mol))
    return {
        "first_guess": score_by(graded.at_first_guess) if makes_guesses else None,
        "guesses_to_pass": mean_of(trials, graded.guesses_to_pass),
        "tokens_to_pass": mean_of(trials, graded.tokens_to_pass),
        "by_steps": by_steps,
        "by_rmsd": by_rmsd,
        "median_rmsd_angstrom": round(median(rmsds), 3) if rmsds else None,
        "by_window": by_window,
    }


def _warnings(records: Sequence[TsRecord], below_reference: Sequence[str]) -> list[str]:
    warnings = []
    if below_reference:
        names = ", ".join(below_reference)
        warnings.append(f"A pass lies below the best known TS, so these can be improved: {names}.")
    without_guess = [record for record in records if record.reason == "no_guess"]
    if without_guess:
        calls = sum(round_.tool_calls for record in without_guess for round_ in record.rounds)
        bad_calls = sum(round_.bad_calls for record in without_guess for round_ in record.rounds)
        cause = ""
        if calls:
            cause = f" Of its {calls} tool calls in those episodes, {bad_calls} were bad."
        elif all(round_.ended_by == "idle" for record in records for round_ in record.rounds):
            cause = " It called no tool. If the server has no tool parser, use --emulate-tools."
        warnings.append(
            f"{len(without_guess)} scored as wrong because the model submitted no guess.{cause}"
        )
    reasons = Counter(record.reason for record in records)
    if reasons["out_of_context"]:
        warnings.append(
            f"{reasons['out_of_context']} scored as wrong because the model ran out of context."
        )
    if reasons[STOPPED_EARLY]:
        warnings.append(
            f"The score is a lower bound: {reasons[STOPPED_EARLY]} stopped at a pass that no "
            "longer counts, with rounds left."
        )
    return warnings
