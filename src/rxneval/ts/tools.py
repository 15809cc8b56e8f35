"""The names, descriptions and arguments of an episode's tools."""

from functools import cache
from typing import Any

from pydantic import BaseModel, Field, model_validator

from rxneval.chem.editing.editor import Edit
from rxneval.ts.exam import TsExam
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
EDIT_EXAMPLE = {
    "name": "guess",
    "start": REACTANT,
    "edits": [{"kind": "bond", "atoms": [1, 2], "value": 2.0}],
}


class EditArguments(BaseModel, extra="forbid", json_schema_extra={"examples": [EDIT_EXAMPLE]}):
    name: str = Field(description='A name for the result, such as "guess". It may be reused.')
    start: str = Field(
        REACTANT, description=f'"{REACTANT}", or a structure that you built earlier.'
    )
    edits: list[Edit] = Field(
        max_length=MAX_EDITS_PER_CALL,
        description="Applied in order. A bond takes 2 atoms, an angle 3 and a dihedral 4. The "
        "value is the new one, in ångström or degrees. The last atom moves, with its fragment, "
        "alone, or with its flap of a ring.",
    )


class MeasureArguments(
    BaseModel, extra="forbid", json_schema_extra={"examples": [{"queries": [[1, 2], [1, 2, 3]]}]}
):
    structure: str = Field(REACTANT, description=f'"{REACTANT}", or a structure that you built.')
    queries: list[list[int]] = Field(
        min_length=1,
        max_length=MAX_QUERIES_PER_CALL,
        description="Lists of atom numbers: 1 atom for its bonds in the reactant, 2 for a "
        "distance, 3 for an angle, 4 for a dihedral.",
    )


class Submission(BaseModel, extra="forbid"):
    structure: str = Field(description="The name of a structure that you have built with edit.")
    progress: Progress = Field(description="How far along the reaction it is.")


_SUBMIT_EXAMPLE = {
    "hypothesis": "a concerted step",
    "guesses": [{"structure": "guess", "progress": "middle"}],
}


class SubmitArguments(BaseModel, extra="forbid", json_schema_extra={"examples": [_SUBMIT_EXAMPLE]}):
    hypothesis: str = Field(
        min_length=1,
        max_length=MAX_HYPOTHESIS_CHARACTERS,
        description="The mechanism and the arrangement that these guesses test.",
    )
    guesses: list[Submission] = Field(min_length=1, description="One or more structures.")


class SubmitOneArguments(
    BaseModel, extra="forbid", json_schema_extra={"examples": [{"structure": "guess"}]}
):
    """What `submit` takes when a round has one guess."""

    structure: str = Field(description="The name of a structure that you have built with edit.")

    @model_validator(mode="before")
    @classmethod
    def _from_list_of_one(cls, value: Any) -> Any:
        """A program can use the general form of `submit` under every budget."""
        match value:
            case {"guesses": [{"structure": name}]}:
                return {"structure": name}
        return value


class EndRoundArguments(BaseModel):
    reason: str = Field("", description="Why you leave guesses unused.")


_COMPACT_DESCRIPTIONS = {
    "edit": "Build a structure.",
    "measure": "Measure a structure.",
    "submit": "Submit for validation.",
    "end_round": "End the round.",
}


def specifications(exam: TsExam) -> list[Specification]:
    """Return the tools that the exam offers. A round of one guess needs no `end_round`."""
    guesses = exam.budget.guesses_per_round
    tools: list[Specification] = [
        (
            "edit",
            "Apply edits to a structure and keep the result under a name. Reports the reacting "
            "distances and angles, new short contacts, other bonds that moved, and badly "
            "distorted angles. If one edit fails, none is kept.",
            EditArguments,
        ),
        (
            "measure",
            "Measure distances, angles and dihedrals, each with its change from the reactant.",
            MeasureArguments,
        ),
    ]
    if guesses == 1:
        text = "Submit a structure as your guess, to be validated. This cannot be undone."
        tools.append(("submit", text, SubmitOneArguments))
    else:
        text = (
            "Submit the guesses of one hypothesis. This cannot be undone. The round ends, and is "
            f"validated, when it has {guesses} guesses."
        )
        tools.append(("submit", text, SubmitArguments))
        text = f"End the round with fewer than {guesses} guesses. The rest are lost."
        tools.append(("end_round", text, EndRoundArguments))
    if exam.compact:
        return [
            (name, _COMPACT_DESCRIPTIONS[name], _without_descriptions(arguments))
            for name, _, arguments in tools
        ]
    return tools


@cache
def _without_descriptions(arguments: type[BaseModel]) -> type[BaseModel]:
    """Return the same arguments, with no descriptions in their schema."""

    def strip(node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        return {key: strip(value) for key, value in node.items() if key != "description"}

    class Bare(arguments):  # type: ignore[valid-type, misc]
        @classmethod
        def model_json_schema(cls, *args: Any, **kwargs: Any) -> dict[str, Any]:
            return strip(arguments.model_json_schema(*args, **kwargs))

    return Bare
