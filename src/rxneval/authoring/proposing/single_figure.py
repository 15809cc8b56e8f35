"""SF-QA in the paper's two steps: questions with their answers, and then the wrong options."""

from collections.abc import Sequence
from random import Random
from typing import TYPE_CHECKING, Any

from rxneval.authoring.content import TYPES, Content, Figure, Option, Text, Words
from rxneval.authoring.proposing.prompts import (
    QUESTIONS_PER_PROPOSAL,
    questions_prompt,
    wrong_options_prompt,
)
from rxneval.authoring.proposing.replies import ReplyPart, ask_for_entries
from rxneval.authoring.structures import made_by_code
from rxneval.errors import InputError
from rxneval.models.content import InlineImage
from rxneval.models.usage import Usage
from rxneval.qa.distractors import USUAL_KINDS, structure_square
from rxneval.qa.sets.questions import LANGUAGES, QaTask, canonical_type
from rxneval.qa.structures import identity
from rxneval.support.parsing import parse

if TYPE_CHECKING:
    from rxneval.models.client import ModelClient


class Asked(ReplyPart, frozen=True):
    """What a question of either task has."""

    type: str
    question: Words
    reasoning: Text = ""

    def checked_type(self, task: QaTask) -> str:
        kind = canonical_type(task, self.type)
        if kind not in TYPES[task]:
            raise InputError(f"type: must be one of {', '.join(TYPES[task])}.")
        return kind


class Answered(Asked, frozen=True):
    answer: Option


class _WrongOptions(ReplyPart, frozen=True):
    number: int
    wrong: tuple[Option, Option, Option]


def check_wording(question: Words, options: Sequence[Option]) -> None:
    """Raise `InputError` if a language is missing or a structure is invalid."""
    if not (question.en.strip() and question.zh.strip()):
        raise InputError("question: needs both en and zh.")
    for option in options:
        has_structure = bool(option.structure.strip())
        if has_structure:
            if fault := identity(option.structure)[1]:
                raise InputError(f"structure: {fault}")
        elif not all(option.of(language) for language in LANGUAGES):
            raise InputError("an option needs both en and zh, or a structure.")


def _read_answered(entry: Any) -> Answered:
    answered = parse(Answered, entry, "field")
    check_wording(answered.question, [answered.answer])
    return answered.model_copy(update={"type": answered.checked_type("sfqa")})


async def ask_questions(
    client: "ModelClient", figure: Figure, picture: InlineImage, rng: Random, usage: Usage
) -> list[Answered]:
    """Ask for a figure's questions. Five cannot cover six types, so one type is requested."""
    parts = questions_prompt(figure, rng.choice(TYPES["sfqa"][1:])), picture
    return await ask_for_entries(client, parts, usage, _read_answered, QUESTIONS_PER_PROPOSAL)


async def add_wrong_options(
    client: "ModelClient",
    figure: Figure,
    picture: InlineImage,
    questions: Sequence[Answered],
    rng: Random,
    usage: Usage,
) -> list[Content]:
    """Give each question three wrong options. One that gets none is kept for the reviewer.

    Wrong structures are made by code where the usual edits suffice. With an added methyl group or
    another element, the real compound would stand out, so the model writes those.
    """
    options: dict[int, list[Option]] = {}
    for number, answered in enumerate(questions, 1):
        structure = answered.answer.structure.strip()
        if structure and (square := structure_square(structure, rng, kinds=USUAL_KINDS)):
            key, *misses = square
            options[number] = [Option(structure=key.structure), *map(made_by_code, misses)]
    without_options = {
        number: question for number, question in enumerate(questions, 1) if number not in options
    }

    def read(entry: Any) -> _WrongOptions:
        reply = parse(_WrongOptions, entry, "field")
        if reply.number not in without_options:
            raise InputError(f"number: must be one of {list(without_options)}.")
        check_wording(without_options[reply.number].question, reply.wrong)
        return reply

    if without_options:
        listed: list[dict[str, object]] = [
            {
                "number": number,
                "question": question.question.model_dump(),
                "answer": question.answer.model_dump(include={"en", "zh", "structure"}),
                "rank": rng.randint(1, 4),  # left to itself, a model never lets it be the longest
            }
            for number, question in without_options.items()
        ]
        parts = wrong_options_prompt(listed), picture
        for reply in await ask_for_entries(client, parts, usage, read, len(without_options)):
            options[reply.number] = [without_options[reply.number].answer, *reply.wrong]
    return [
        _content(figure, question, options.get(number, [question.answer, *[Option()] * 3]), rng)
        for number, question in enumerate(questions, 1)
    ]


def read_figure_question(entry: Any, figure: Figure, rng: Random) -> Content:
    """Return an entry that has its wrong options too. Raises `InputError` for a faulty one."""
    answered, wrong = _read_answered(entry), parse(_WrongOptions, entry, "field").wrong
    check_wording(answered.question, wrong)
    return _content(figure, answered, [answered.answer, *wrong], rng)


def _content(figure: Figure, answered: Answered, right_first: list[Option], rng: Random) -> Content:
    marked = [
        option.model_copy(update={"is_right": index == 0})
        for index, option in enumerate(right_first)
    ]
    a, b, c, d = rng.sample(marked, 4)
    return Content(
        task="sfqa",
        figure=figure.image,
        question_type=answered.type,
        text=answered.question,
        options=(a, b, c, d),
        pages=figure.pages,
        reasoning=answered.reasoning,
    )
