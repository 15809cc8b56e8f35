"""Fresh question sets, made from a seed, whose keys are right by construction."""

from pathlib import Path

from rxneval.errors import InputError
from rxneval.qa.sets.questions import QaTask

# Raise it whenever a change of code or data changes the questions that a seed gives.
GENERATOR_VERSION = 1
MAX_QUESTIONS = 10_000


def generate_set(task: QaTask, seed: int, count: int, out: Path) -> None:
    """Write a seed's first `count` questions, each in both languages, in the official layout."""
    if not 1 <= count <= MAX_QUESTIONS:
        raise InputError(f"The count must be from 1 to {MAX_QUESTIONS:,}, not {count}.")
    if not 0 <= seed < 2**64:
        raise InputError("The seed must be a whole number from 0 to 2**64 - 1.")
    from rxneval.qa.generated.sets import write_generated  # loads RDKit and ReportLab

    write_generated(task, seed, count, out)
