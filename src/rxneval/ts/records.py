"""What a TSBench evaluation stores. `docs/formats.md` describes each field."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from rxneval.chem.editing.editor import Edit
from rxneval.qc.verdict import STAGES, Stage, Verdict
from rxneval.runs.records import Record, RunInfo
from rxneval.ts.evidence import Evidence
from rxneval.ts.exam import FINDER, WINDOW_KCAL_MOL
from rxneval.ts.problems import STORED_AS_TASK, Briefing, Subset
from rxneval.ts.stored import budget_of

TARGET = "a saddle whose IRC joins the reactant and the product"
# In a rescored run: the episode stopped, with rounds left, at a pass that no longer counts.
STOPPED_EARLY = "stopped_early"

# Stored files call an assessment `judgement`.
_STORED_AS_JUDGEMENT = Field(validation_alias="judgement", serialization_alias="judgement")

Progress = Literal["early", "middle", "late"]
RoundEnding = Literal[
    "all_submitted", "ended", "out_of_turns", "idle", "repeated_error", "out_of_context"
]


class Assessment(BaseModel, frozen=True):
    """A guess's verdict and measurements. Only a pass is compared with the reference."""

    verdict: Verdict
    evidence: Evidence | None = None  # None if the edits gave no geometry
    structures: str | None = None  # a folder of XYZ files, relative to the run folder
    same_bond_changes: bool | None = None  # as the reference, up to symmetry
    above_reference_kcal_mol: float | None = None  # None at another level of theory
    # From the guess to its converged saddle, over the heavy atoms and the reacting hydrogens.
    rmsd_angstrom: float | None = None


class Guess(BaseModel, validate_by_name=True, serialize_by_alias=True):
    """Edits of the reactant. The guesses of a round that share a hypothesis form a branch."""

    number: int  # from 1 in each round
    branch: int
    hypothesis: str
    progress: Progress
    name: str = ""  # what the model called the structure
    edits: tuple[Edit, ...]
    assessment: Annotated[Assessment | None, _STORED_AS_JUDGEMENT] = None

    @property
    def passed(self) -> bool:
        return self.assessment is not None and self.assessment.verdict.passed


class BranchDecision(BaseModel, frozen=True):
    branch: int = Field(description="The branch's number in this round.")
    decision: Literal["refine", "replace"] = Field(
        description="refine: keep the hypothesis and adjust its geometry. replace: give it up."
    )
    reason: str


class Suggestion(BaseModel, frozen=True, allow_inf_nan=False):
    branch: int = Field(description="The branch that it is for, or 0 for a new hypothesis.")
    atoms: tuple[int, ...] = Field(
        description="2 atoms for a distance, 3 for an angle, 4 for a dihedral."
    )
    value: float = Field(description="The value to aim for, in ångström or degrees.")
    reason: str = ""


_DIAGNOSIS_EXAMPLE = {
    "diagnosis": "what went wrong",
    "acceptance": "reject",
    "branches": [{"branch": 1, "decision": "refine", "reason": "why"}],
}


class Diagnosis(BaseModel, frozen=True, json_schema_extra={"examples": [_DIAGNOSIS_EXAMPLE]}):
    """The diagnostician's reading of a failed round. It is advice, and never part of a score."""

    diagnosis: str = Field(description="What went wrong, and the evidence that shows it.")
    acceptance: Literal["accept", "reject"] = Field(
        description="accept only if an optimised structure seems to be the wanted transition "
        "state although it failed a check. This does not change the result."
    )
    branches: tuple[BranchDecision, ...] = Field(description="One decision for each branch.")
    suggestions: tuple[Suggestion, ...] = Field((), description="Targets for the next guesses.")
    other_mechanisms: tuple[str, ...] = Field(
        (), description="Other mechanisms, approaches or conformers to try. May be empty."
    )


class Round(BaseModel):
    number: int  # from 1
    guesses: list[Guess] = []
    turns: int = 0  # the generator's replies
    tool_calls: int = 0  # the generator's
    bad_calls: int = 0  # those of the tool calls that were refused
    ended_by: RoundEnding | None = None
    judged: bool = False  # closed, and every guess has its verdict
    diagnosis: Diagnosis | None = None

    @property
    def passed(self) -> bool:
        return any(guess.passed for guess in self.guesses)

    @property
    def assessments(self) -> list[Assessment]:
        """The assessments of those guesses that have been validated."""
        return [guess.assessment for guess in self.guesses if guess.assessment]


class FinderRecord(BaseModel, frozen=True, validate_by_name=True, serialize_by_alias=True):
    """What the finder did, in place of rounds."""

    attempts: int
    assessment: Annotated[Assessment, _STORED_AS_JUDGEMENT]


class TsRecord(Record, validate_by_name=True, serialize_by_alias=True):
    """One episode, complete enough to be shown without the corpus."""

    subset: Subset
    label: str
    # As it was given to the model. None if the starting geometry could not be made.
    briefing: Annotated[Briefing | None, STORED_AS_TASK]
    rounds: list[Round]
    search: FinderRecord | None = None
    solved_round: int | None = None
    terminal_stage: Stage | None = None
    # Over the passes: whether any has the reference's bond changes, and the lowest saddle.
    same_bond_changes: bool | None = None
    above_reference_kcal_mol: float | None = None

    @property
    def assessments(self) -> list[Assessment]:
        """The assessments of all validated guesses, or that of the finder's result."""
        assessments = [assessment for round_ in self.rounds for assessment in round_.assessments]
        if self.search:
            assessments.append(self.search.assessment)
        return assessments

    @property
    def is_final(self) -> bool:
        """A pass is scored at once, though another guess of its round may still lack a verdict."""
        verdicts = (guess.assessment for round_ in self.rounds for guess in round_.guesses)
        return super().is_final and all(verdicts)

    @property
    def question_target_answer(self) -> tuple[str, str, str | None]:
        reaction = self.briefing.reaction if self.briefing else self.item
        solved = f"solved in round {self.solved_round}" if self.solved_round else None
        return reaction, TARGET, solved

    def solved_by(self, last_round: int) -> bool:
        return self.solved_round is not None and self.solved_round <= last_round

    def contradiction(self, info: RunInfo) -> str | None:
        return super().contradiction(info) or next(self._contradictions(info), None)

    def _contradictions(self, info: RunInfo) -> Iterator[str]:
        budget = budget_of(info)
        if len(self.rounds) > budget.rounds:
            yield f"it has {len(self.rounds)} rounds, and the exam allows {budget.rounds}"
        for number, round_ in enumerate(self.rounds, 1):
            if len(round_.guesses) > budget.guesses_per_round:
                yield f"round {number} has more guesses than the exam allows"
            if round_.number != number or (round_.passed and number < len(self.rounds)):
                yield "its rounds are out of order, or go on after a pass"
        for assessment in self.assessments:
            if assessment.verdict.passed != (assessment.verdict.stage is None):
                yield "a verdict and its stage of failure disagree"
            is_too_high = (assessment.above_reference_kcal_mol or 0) > WINDOW_KCAL_MOL
            if (
                assessment.verdict.passed
                and is_too_high
                and info.settings.get("criterion") == "lowest"
            ):
                yield "a pass lies too far above the reference"
        if self.search and (self.rounds or info.model != FINDER):
            yield "only the finder has a search, and it has no rounds"
        if self.is_scored:
            expected: dict[str, Any] = {"outcome": "wrong"}
            if self.search:
                expected = outcome_of_search(self.search)
            elif self.rounds:
                expected = outcome_of_rounds(self.rounds)
            outcome = expected["outcome"]
            if self.outcome != outcome:
                yield f"its outcome is {self.outcome}, but its verdicts make it {outcome}"
            if self.solved_round != expected.get("solved_round"):
                yield "its solved_round is not the round of its pass"


def outcome_of_rounds(rounds: Sequence[Round]) -> dict[str, Any]:
    """Return the fields of a `TsRecord` that give the outcome of a finished episode."""
    last = rounds[-1]
    if last.passed:
        return _solved_fields(last.assessments, last.number)
    if last.ended_by == "out_of_context":
        reason = "out_of_context"
    elif any(round_.guesses for round_ in rounds):
        reason = "no_pass"
    else:
        reason = "no_guess"
    return {"outcome": "wrong", "reason": reason, "terminal_stage": terminal_stage(rounds)}


def outcome_of_search(search: FinderRecord) -> dict[str, Any]:
    """Return the fields of a `TsRecord` that give the outcome of the finder's search."""
    verdict = search.assessment.verdict
    if verdict.passed:
        return _solved_fields([search.assessment], None)
    return {"outcome": "wrong", "reason": "no_pass", "terminal_stage": verdict.stage}


def _solved_fields(assessments: Sequence[Assessment], round_number: int | None) -> dict[str, Any]:
    passes = [assessment for assessment in assessments if assessment.verdict.passed]
    gaps = [assessment.above_reference_kcal_mol for assessment in passes]
    return {
        "outcome": "correct",
        "solved_round": round_number,
        "same_bond_changes": any(assessment.same_bond_changes for assessment in passes),
        "above_reference_kcal_mol": min((gap for gap in gaps if gap is not None), default=None),
    }


def terminal_stage(rounds: Sequence[Round]) -> Stage | None:
    """Return the commonest failure of the last round with guesses. The earlier stage wins a tie."""
    for last in reversed(rounds):
        stages = Counter(assessment.verdict.stage for assessment in last.assessments)
        if stages:
            return None if None in stages else max(STAGES, key=lambda stage: stages[stage])
    return None
