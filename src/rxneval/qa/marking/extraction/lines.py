"""Applying the rules to a file of replies."""

from pathlib import Path

from pydantic import BaseModel, Field

from rxneval.qa.marking.extraction.rules import extract_answer
from rxneval.qa.sets.options import split_options
from rxneval.qa.sets.questions import OPTION_LETTERS, QaTask
from rxneval.support.parsing import json_lines

MAX_REPLY_FILE_BYTES = 200_000_000


class _Line(BaseModel, coerce_numbers_to_str=True):
    task: QaTask
    reply: str | None
    choices: tuple[str, ...] | None = Field(None, max_length=len(OPTION_LETTERS) + 1)
    question: str | None = None


def extract_file(path: Path) -> list[str | None]:
    answers = []
    for _, line in json_lines(_Line, path, MAX_REPLY_FILE_BYTES):
        stem, options = split_options(line.question or "", line.choices or ())
        answers.append(extract_answer(line.task, line.reply or "", options, stem))
    return answers
