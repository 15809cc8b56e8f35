"""Fresh question sets, made from a seed, whose keys are right by construction."""

from pathlib import Path
from typing import TYPE_CHECKING

from rxneval.errors import InputError
from rxneval.qa.sets.questions import SFQA_TYPES, QaTask, canonical_type

if TYPE_CHECKING:
    from rxneval.qa.generated.panels.own import OwnQuestions

# Raise it whenever a change of code or data changes the questions that a seed gives.
GENERATOR_VERSION = 2
MAX_QUESTIONS = 10_000


def generate_set(
    task: QaTask,
    seed: int,
    count: int,
    out: Path,
    reactions: Path | None = None,
    question_type: str | None = None,
) -> "OwnQuestions | None":
    """Write a seed's first `count` questions, each in both languages, in the official layout.

    With a table of `reactions`, the questions are on those, and what became of them is returned.
    `question_type` keeps to one of SF-QA's types: its name, the start of that, or its number.
    """
    if reactions and task != "sfqa":
        raise InputError("--reactions is for sfqa only: a table does not determine an article.")
    if question_type is not None and task != "sfqa":
        raise InputError("--type is for sfqa only.")
    kind = None if question_type is None else _sfqa_type(question_type)
    if not 1 <= count <= MAX_QUESTIONS:
        raise InputError(f"The count must be from 1 to {MAX_QUESTIONS:,}, not {count}.")
    if not 0 <= seed < 2**64:
        raise InputError("The seed must be a whole number from 0 to 2**64 - 1.")
    from rxneval.qa.generated.sets import write_generated  # loads RDKit and ReportLab

    return write_generated(task, seed, count, out, reactions, kind)


def _sfqa_type(given: str) -> str:
    name = canonical_type("sfqa", given).lower()
    found = [each for each in SFQA_TYPES if each.lower().startswith(name)]
    if len(found) != 1:
        raise InputError(f"--type must be one of: {'; '.join(SFQA_TYPES)}. Its first word will do.")
    return found[0]
