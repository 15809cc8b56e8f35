"""Generating question sets from a seed. The correct answers are known by construction."""

from pathlib import Path
from typing import TYPE_CHECKING

from rxneval.errors import InputError
from rxneval.qa.sets.questions import SFQA_TYPES, QaTask, canonical_type

if TYPE_CHECKING:
    from rxneval.qa.generated.panels.from_table import TableQuestions

# Increase this whenever a change of code or data changes the questions that a seed gives.
GENERATOR_VERSION = 2
MAX_QUESTIONS = 10_000


def generate_set(
    task: QaTask,
    seed: int,
    count: int,
    out: Path,
    reactions: Path | None = None,
    question_type: str | None = None,
) -> "TableQuestions | None":
    """Write a seed's first `count` questions, each in both languages, in the official layout.

    Args:
        task: "sfqa" or "fdqa".
        seed: A whole number from 0 to 2**64 - 1.
        count: The number of questions in each language, from 1 to `MAX_QUESTIONS`.
        out: The folder to write.
        reactions: For SF-QA, a table of the user's reactions to ask about.
        question_type: For SF-QA, the only type to ask: its name, the start of that, or its number.

    Returns:
        With `reactions`, an object that says which rows were used. Otherwise None.

    Raises:
        InputError: If an argument or the table is invalid, the table gives too few questions, or
            `out` has files that rxneval may not replace.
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


def _sfqa_type(text: str) -> str:
    name = canonical_type("sfqa", text).lower()
    matches = [type_name for type_name in SFQA_TYPES if type_name.lower().startswith(name)]
    if len(matches) != 1:
        raise InputError(f"--type must be one of: {'; '.join(SFQA_TYPES)}. Its first word will do.")
    return matches[0]
