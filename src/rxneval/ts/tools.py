"""The tools of an episode, as a player is told of them."""

from pydantic import BaseModel, Field

from rxneval.chem.editing.editor import Edit
from rxneval.ts.exam import Budget
from rxneval.ts.records import Diagnosis, Progress

REACTANT = "reactant"
MAX_EDITS_PER_CALL = 100
MAX_QUERIES_PER_CALL = 100
MAX_HYPOTHESIS_CHARACTERS = 4000

Specification = tuple[str, str, type[BaseModel]]  # a tool's name, description and arguments

REPORT_TOOL: Specification = (
    "report_diagnosis",
    "Hand your diagnosis of this round to the generator.",
    Diagnosis,
)


class EditArguments(BaseModel, extra="forbid"):
    name: str = Field(description="A name for the result. An existing name is replaced.")
    start: str = Field(REACTANT, description=f'"{REACTANT}", or a structure that you have built.')
    edits: list[Edit] = Field(
        max_length=MAX_EDITS_PER_CALL,
        description="Applied in order. A bond takes 2 atoms, an angle 3 and a dihedral 4. The "
        "value is the new one, in ångström or degrees. The last atom moves, with its fragment, "
        "alone, or with its flap of a ring.",
    )


class MeasureArguments(BaseModel, extra="forbid"):
    structure: str = Field(REACTANT, description=f'"{REACTANT}", or a structure that you built.')
    queries: list[list[int]] = Field(
        min_length=1,
        max_length=MAX_QUERIES_PER_CALL,
        description="Lists of atom numbers: 1 atom for its bonds in the reactant, 2 for a "
        "distance, 3 for an angle, 4 for a dihedral.",
    )


class Submission(BaseModel, extra="forbid"):
    structure: str = Field(description="The name of a structure that you have built.")
    progress: Progress = Field(description="How far along the reaction it is.")


class SubmitArguments(BaseModel, extra="forbid"):
    hypothesis: str = Field(
        min_length=1,
        max_length=MAX_HYPOTHESIS_CHARACTERS,
        description="The mechanism and the arrangement that these guesses test.",
    )
    guesses: list[Submission] = Field(min_length=1, description="Early, middle and late.")


class EndRoundArguments(BaseModel):
    reason: str = Field("", description="Why you leave guesses unused.")


def specifications(budget: Budget) -> list[Specification]:
    guesses = budget.guesses_per_round
    return [
        (
            "edit",
            "Apply edits to a structure and keep the result under a name. Reports the reacting "
            "distances and angles, new short contacts, and other bonds that moved. If one edit "
            "fails, none is kept.",
            EditArguments,
        ),
        (
            "measure",
            "Measure distances, angles and dihedrals, each with its change from the reactant.",
            MeasureArguments,
        ),
        (
            "submit",
            "Submit the guesses of one hypothesis. This cannot be undone. The round ends, and is "
            f"validated, when it has {guesses} guesses.",
            SubmitArguments,
        ),
        (
            "end_round",
            f"End the round with fewer than {guesses} guesses. The rest are lost.",
            EndRoundArguments,
        ),
    ]
