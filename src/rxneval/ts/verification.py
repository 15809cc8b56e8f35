"""Verifies a TSBench run without its model: the exam, the starts, the edits and the verdicts.

Saddle searches are chaotic, so a verdict that does not repeat may still be honest. It fails only
if it is not borderline, and no other processor or version can explain the difference.
"""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rxneval import defaults
from rxneval.chem.bonds.graph import graph_of_structure
from rxneval.chem.editing.editor import Edit
from rxneval.chem.formats.xyz import parse_xyz
from rxneval.chem.structure import Structure, kcal_mol, superposed
from rxneval.errors import InputError, NotScoredError
from rxneval.qc.verdict import Trace
from rxneval.runs.records import Evaluation, RunInfo
from rxneval.runs.resume import is_this_platform
from rxneval.runs.verification import (
    CONFIRMED,
    RecordCheck,
    Verification,
    evaluations_to_check,
    planned_items,
    verification_of,
)
from rxneval.ts.episode import MAX_EDITS_PER_STRUCTURE
from rxneval.ts.evidence import Evidence, gather_evidence, rmsd_angstrom
from rxneval.ts.exam import EXAM_VERSION, FINDER, WINDOW_KCAL_MOL, TsExam, exam_name
from rxneval.ts.problems import Briefing, Problem, chosen_problems
from rxneval.ts.records import Assessment, TsRecord
from rxneval.ts.referee import Referee, engine_result, replay
from rxneval.ts.starts import briefing_for
from rxneval.ts.stored import exam_of, exam_played, item_of, stored_exam, stored_problems
from rxneval.workers.batch import Batch, JobResult
from rxneval.workers.pool import Pool

# A scrambled start is relaxed, which gives a slightly different geometry on another processor.
START_TOLERANCE_ANGSTROM = 0.02
MEASURE_TOLERANCE_ANGSTROM = 0.01
ENERGY_TOLERANCE_KCAL_MOL = 0.1
# A verdict is borderline if it changes when the atoms are moved by this little.
NOISE_ANGSTROM = 0.001
NOISE_TRIES = 5


def verify_episodes(
    info: RunInfo,
    records: Mapping[str, TsRecord],
    pool: Pool,
    reaction_set: str | Path | None,
    engine: str | None,
) -> Verification:
    """Check every scored record, in the pool's workers.

    Raises `InputError` if the run needs a set or an engine that was not given.
    """
    exam = stored_exam(info, engine)
    whole_set, set_name = stored_problems(info, reaction_set)
    problems = {problem.id: problem for problem in chosen_problems(whole_set, exam.subset)}
    exam.check(problems.values(), allow_aligned=True)
    items = planned_items(info, [[item_of(problem) for problem in problems.values()]])
    evaluations = {
        evaluation.id: evaluation for evaluation in evaluations_to_check(info, items, records)
    }
    exam_error = _misstated_exam(info, exam, set_name)
    if exam_error:
        failures = dict.fromkeys(evaluations, RecordCheck("failed", exam_error))
        return verification_of(info, exam_of(info), items, records, failures)
    checks = {}
    must_repeat = info.exam_version == EXAM_VERSION and is_this_platform(info)
    played = exam_played(info, exam)

    async def check(record_id: str) -> JobResult:
        evaluation = evaluations[record_id]
        problem = problems[evaluation.item.id]
        checker = _EpisodeChecker(problem, exam, played, info.model == FINDER, must_repeat)
        checks[record_id] = await checker.check(evaluation, records[record_id], pool)
        return JobResult(checks[record_id].status)

    largest_first = sorted(evaluations, key=lambda name: -problems[evaluations[name].item.id].atoms)
    Batch(largest_first, check, 2 * pool.workers).run()
    return verification_of(info, exam_of(info), items, records, checks)


def _misstated_exam(info: RunInfo, exam: TsExam, set_name: str | Path) -> str | None:
    """Return why the exam that `run.json` describes is impossible, or None if it is possible."""
    budget, usual = exam.budget, TsExam().budget
    if info.exam is not None:  # runs of earlier releases have no name, and no choice of budget
        usual = usual.model_copy(
            update={"rounds": budget.rounds, "guesses_per_round": budget.guesses_per_round}
        )
        true_name = exam_name(exam, set_name, info.settings.get("rescored_from"))
        if info.exam != true_name:
            return f"run.json calls the exam {info.exam!r}, but its settings are {true_name!r}."
    if (
        budget != usual
        or budget.rounds > defaults.MAX_ROUNDS
        or budget.guesses_per_round > defaults.MAX_GUESSES_PER_ROUND
    ):
        return "run.json has a budget that no exam allows."
    return None


@dataclass(frozen=True)
class _EpisodeChecker:
    """Checks one record, and is sent to the workers. `played` differs from `exam` if rescored."""

    problem: Problem
    exam: TsExam
    played: TsExam
    is_finder: bool
    must_repeat: bool  # the run was made by this version, on this platform

    async def check(self, evaluation: Evaluation, record: TsRecord, pool: Pool) -> RecordCheck:
        async def in_worker(job: Callable[..., RecordCheck], *arguments: object) -> RecordCheck:
            return await engine_result(
                pool.submit_with_priority(self.problem.atoms, job, *arguments)
            )

        if record.briefing is None or record.subset != self.problem.subset:
            return RecordCheck("failed", "The task is not the exam's.")
        try:
            start = await in_worker(
                self.check_start, record.briefing, evaluation.seed(self.exam.seed)
            )
            if start.status != "confirmed":
                return start
            claims = [*_claims(record)]
            results = await asyncio.gather(
                *(in_worker(self.check_claim, record.briefing, claim) for claim in claims)
            )
        except NotScoredError as error:
            return RecordCheck("unconfirmed", f"It could not be validated here: {error}")
        for result in results:
            if result.status == "failed":
                return result
        for result, claim in zip(results, claims, strict=True):
            # One confirmed pass solves the problem, even if the other guesses are borderline.
            if result == CONFIRMED and claim.stored.verdict.passed:
                return CONFIRMED
        return next((result for result in results if result != CONFIRMED), CONFIRMED)

    def check_start(self, briefing: Briefing, seed: int) -> RecordCheck:
        expected = briefing_for(self.problem, self.played, seed, self.is_finder)
        if briefing.model_copy(update={"reactant_xyz": expected.reactant_xyz}) != expected:
            return RecordCheck("failed", "The reaction or its bond changes are not the exam's.")
        try:
            start = briefing.reactant
        except InputError as error:
            return RecordCheck("failed", f"The start cannot be read: {error}")
        if graph_of_structure(start) != graph_of_structure(expected.reactant):
            return RecordCheck("failed", "The start is not the reactant.")
        points = expected.reactant.coordinates_angstrom
        shifts = np.linalg.norm(superposed(start.coordinates_angstrom, points) - points, axis=1)
        if shifts.max() <= START_TOLERANCE_ANGSTROM:
            return CONFIRMED
        difference = f"The start differs from the exam's by up to {shifts.max():.2f} Å"
        if self.played.start == "aligned" or self.is_finder or self.must_repeat:
            return RecordCheck("failed", f"{difference}.")
        return RecordCheck(
            "unconfirmed", f"{difference}, as one from another RDKit or platform may."
        )

    def check_claim(self, briefing: Briefing, claim: "_Claim") -> RecordCheck:
        referee = Referee(self.problem, briefing, self.exam)
        try:
            result = self._compare(referee, claim)
        except InputError as error:
            result = RecordCheck("failed", f"cannot be checked: {error}")
        if result == CONFIRMED:
            return result
        return result._replace(reason=f"{claim.place} {result.reason}")

    def _compare(self, referee: Referee, claim: "_Claim") -> RecordCheck:
        stored = claim.stored
        if claim.edits is None:  # the finder's saddle is its own guess
            guess = _saddle_of(referee, stored)
        elif len(claim.edits) > MAX_EDITS_PER_STRUCTURE:
            return RecordCheck("failed", "has more edits than are allowed.")
        elif stored.evidence is None and not stored.verdict.passed:
            # Its edits gave no geometry, so there are no measurements to compare.
            repeated, _ = referee.assess(claim.edits)
            if repeated.verdict.passed:
                return RecordCheck("failed", "passes, but is stored as having no geometry.")
            return CONFIRMED
        else:
            guess = replay(referee.briefing, claim.edits)
            if not _matches_measurements(referee, guess, stored):
                return RecordCheck("failed", "has edits that do not give its stored geometry.")
        if not self._is_energy_gap_consistent(stored):
            return RecordCheck("failed", "has a gap to the reference that does not fit its energy.")
        if not claim.must_validate:
            return CONFIRMED
        repeated = referee.assess_geometry(guess)
        if _agree(stored, repeated) or (
            self._are_both_passes(stored, repeated) and not self.must_repeat
        ):
            return CONFIRMED
        return self._check_disagreement(referee, guess, stored, repeated)

    def _check_disagreement(
        self, referee: Referee, guess: Structure, stored: Assessment, repeated: Assessment
    ) -> RecordCheck:
        """Decide whether an honest run can have the stored verdict, though we get another."""
        difference = (
            f"is stored as {_describe_verdict(stored)}, and is now {_describe_verdict(repeated)}"
        )
        if self._is_at_edge_of_window(stored, repeated) or any(
            _agree(stored, noisy) for noisy in _assess_with_noise(referee, guess)
        ):
            if self._are_both_passes(stored, repeated):
                return CONFIRMED
            return RecordCheck("unconfirmed", f"{difference}. It is borderline.")
        if not self.must_repeat and (not stored.verdict.passed or _is_true_saddle(referee, stored)):
            return RecordCheck("unconfirmed", f"{difference}, on another platform or version.")
        return RecordCheck("failed", f"{difference}.")

    def _is_energy_gap_consistent(self, stored: Assessment) -> bool:
        energy, gap = stored.verdict.energy_hartree, stored.above_reference_kcal_mol
        if gap is None or energy is None:
            return gap is None
        true_gap = kcal_mol(energy - self.problem.reference.ts_energy_hartree)
        return abs(gap - true_gap) <= ENERGY_TOLERANCE_KCAL_MOL

    def _is_at_edge_of_window(self, stored: Assessment, repeated: Assessment) -> bool:
        gaps = stored.above_reference_kcal_mol, repeated.above_reference_kcal_mol
        return self.exam.criterion == "lowest" and all(
            gap is not None and abs(gap - WINDOW_KCAL_MOL) <= ENERGY_TOLERANCE_KCAL_MOL
            for gap in gaps
        )

    @staticmethod
    def _are_both_passes(stored: Assessment, repeated: Assessment) -> bool:
        return stored.verdict.passed and repeated.verdict.passed


@dataclass(frozen=True)
class _Claim:
    """A stored verdict, with the edits that are said to lead to it."""

    place: str
    edits: tuple[Edit, ...] | None  # None for the finder, which makes none
    stored: Assessment
    must_validate: bool = True


def _claims(record: TsRecord) -> Iterator[_Claim]:
    """Yield the stored verdicts of a record."""
    if record.search and record.search.assessment.verdict.passed:
        yield _Claim("The finder's saddle", None, record.search.assessment)
    for round_ in record.rounds:
        for guess in round_.guesses:
            if guess.assessment is not None:
                # A failed guess of a solved episode cannot have raised a score, so its edits are
                # replayed but not validated.
                must_validate = guess.passed or record.outcome == "wrong"
                place = f"Guess {guess.number} of round {round_.number}"
                yield _Claim(place, guess.edits, guess.assessment, must_validate)


def _matches_measurements(referee: Referee, guess: Structure, stored: Assessment) -> bool:
    """Return whether a replayed guess has the distances and the RMSD that were stored for it."""
    if stored.evidence is None:
        return False

    def measures(evidence: Evidence) -> list[float]:
        return [key.guess_angstrom for key in evidence.key_distances]

    replayed = measures(gather_evidence(referee.briefing, guess, Trace()))
    claimed = measures(stored.evidence)
    if stored.rmsd_angstrom is not None:
        replayed.append(rmsd_angstrom(referee.briefing, guess, _saddle_of(referee, stored)))
        claimed.append(stored.rmsd_angstrom)
    return len(replayed) == len(claimed) and np.allclose(
        replayed, claimed, 0, MEASURE_TOLERANCE_ANGSTROM
    )


def _saddle_of(referee: Referee, stored: Assessment) -> Structure:
    briefing = referee.briefing
    saddle = parse_xyz(stored.verdict.ts_xyz or "", "the stored saddle")
    if saddle.numbers != briefing.reactant.numbers:
        raise InputError("the stored saddle has other atoms than the reactant.")
    geometry = Structure(saddle.numbers, saddle.coordinates_angstrom)
    return geometry.with_state(briefing.charge, briefing.multiplicity)


def _is_true_saddle(referee: Referee, stored: Assessment) -> bool:
    """Return whether the stored saddle passes by itself, at the stored energy."""
    saddle = _saddle_of(referee, stored)
    if _agree(stored, referee.assess_geometry(saddle)):
        return True
    return any(_agree(stored, noisy) for noisy in _assess_with_noise(referee, saddle))


def _assess_with_noise(referee: Referee, guess: Structure) -> Iterator[Assessment]:
    rng, points = np.random.default_rng(0), guess.coordinates_angstrom
    for _ in range(NOISE_TRIES):
        yield referee.assess_geometry(
            guess.moved_to(points + rng.normal(0, NOISE_ANGSTROM, points.shape))
        )


def _agree(stored: Assessment, repeated: Assessment) -> bool:
    """Two failures agree whatever their stages. Two passes must have the same energy and bonds."""
    first, second = stored.verdict, repeated.verdict
    if not (first.passed and second.passed):
        return first.passed == second.passed
    if first.energy_hartree is None or second.energy_hartree is None:
        return False
    is_same_energy = (
        abs(kcal_mol(first.energy_hartree - second.energy_hartree)) <= ENERGY_TOLERANCE_KCAL_MOL
    )
    return is_same_energy and stored.same_bond_changes == repeated.same_bond_changes


def _describe_verdict(assessment: Assessment) -> str:
    verdict = assessment.verdict
    if not verdict.passed:
        return f"a failure at {verdict.stage}"
    return (
        "a pass" if verdict.energy_hartree is None else f"a pass at {verdict.energy_hartree:.5f} Eh"
    )
