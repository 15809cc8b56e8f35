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
# The reason of a rescored episode that had rounds left when it made a pass that no longer counts.
STOPPED_EARLY = "stopped_early"

# Stored files call an assessment `judgement`.
_STORED_AS_JUDGEMENT = Field(validation_alias="judgement", serialization_alias="judgement")

Progress = Literal["early", "middle", "late"]
RoundEnding = Literal[
    "all_submitted", "ended", "out_of_turns", "idle", "repeated_error", "out_of_context"
]


class Assessment(BaseModel, frozen=True):
    """What became of a guess. Only a pass is compared with the reference."""

    verdict: Verdict
    evidence: Evidence | None = None  # None if the edits gave no geometry
    structures: str | None = None  # a folder of XYZ files, relative to the run folder
    same_bond_changes: bool | None = None  # as the reference, up to symmetry
    above_reference_kcal_mol: float | None = None  # None at another level of theory
    # From the guess to its converged saddle, over the heavy atoms and the reacting hydrogens.
    rmsd_angstrom: float | None = None


class Guess(BaseModel, validate_by_name=True, serialize_by_alias=True):
    """Edits of the task's reactant. A round's guesses with one hypothesis form a branch."""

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
    tool_calls: int = 0  # the generator's, and of those the ones that were refused
    bad_calls: int = 0
    ended_by: RoundEnding | None = None
    judged: bool = False  # closed, and every guess has its verdict
    diagnosis: Diagnosis | None = None

    @property
    def passed(self) -> bool:
        return any(guess.passed for guess in self.guesses)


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
    def is_final(self) -> bool:
        """A pass is scored at once, though another guess of its round may still lack a verdict."""
        verdicts = (guess.assessment for each in self.rounds for guess in each.guesses)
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
        for number, each in enumerate(self.rounds, 1):
            if len(each.guesses) > budget.guesses_per_round:
                yield f"round {number} has more guesses than the exam allows"
            if each.number != number or (each.passed and number < len(self.rounds)):
                yield "its rounds are out of order, or go on after a pass"
        assessments = [g.assessment for each in self.rounds for g in each.guesses if g.assessment]
        for found in assessments + ([self.search.assessment] if self.search else []):
            if found.verdict.passed != (found.verdict.stage is None):
                yield "a verdict and its stage of failure disagree"
            is_too_high = (found.above_reference_kcal_mol or 0) > WINDOW_KCAL_MOL
            if found.verdict.passed and is_too_high and info.settings.get("criterion") == "lowest":
                yield "a pass lies too far above the reference"
        if self.search and (self.rounds or info.model != FINDER):
            yield "only the finder has a search, and it has no rounds"
        if self.is_scored:
            played = self.search or self.rounds
            ending = ending_of(played) if played else {"outcome": "wrong"}
            if self.outcome != ending["outcome"]:
                yield f"its outcome is {self.outcome}, but its verdicts make it {ending['outcome']}"
            if self.solved_round != ending.get("solved_round"):
                yield "its solved_round is not the round of its pass"


def ending_of(played: Sequence[Round] | FinderRecord) -> dict[str, Any]:
    """Return the fields of a record that say how a finished episode or search went."""
    if isinstance(played, FinderRecord):
        last, number = [played.assessment], None
        failure = {"reason": "no_pass", "terminal_stage": played.assessment.verdict.stage}
    else:
        last, number = [g.assessment for g in played[-1].guesses if g.assessment], played[-1].number
        reason = "no_pass" if any(each.guesses for each in played) else "no_guess"
        reason = "out_of_context" if played[-1].ended_by == "out_of_context" else reason
        failure = {"reason": reason, "terminal_stage": terminal_stage(played)}
    if not (passes := [each for each in last if each.verdict.passed]):
        return {"outcome": "wrong", **failure}
    gaps = [gap for each in passes if (gap := each.above_reference_kcal_mol) is not None]
    return {
        "outcome": "correct",
        "solved_round": number,
        "same_bond_changes": any(each.same_bond_changes for each in passes),
        "above_reference_kcal_mol": min(gaps, default=None),
    }


def terminal_stage(rounds: Sequence[Round]) -> Stage | None:
    """Return the commonest failure of the last round with guesses. The earlier stage wins a tie."""
    for last in reversed(rounds):
        if stages := Counter(g.assessment.verdict.stage for g in last.guesses if g.assessment):
            return None if None in stages else max(STAGES, key=lambda stage: stages[stage])
    return None
