"""Built-in baselines for the question tasks. They see no figure and no article."""

import random
from collections.abc import Callable
from itertools import combinations

from rxneval.errors import NotScoredError
from rxneval.qa.sets.questions import NONE_LETTER, OPTION_LETTERS, Question, split_options

_FDQA_ANSWERS = [
    "".join(letters) or NONE_LETTER
    for size in range(len(OPTION_LETTERS) + 1)
    for letters in combinations(OPTION_LETTERS, size)
]


def _random(question: Question, seed: int) -> str:
    """Every valid answer is equally likely: one of 4, or one of 16."""
    return random.Random(seed).choice(OPTION_LETTERS if question.task == "sfqa" else _FDQA_ANSWERS)


def _longest(question: Question, seed: int) -> str:
    """The option with the most characters. The first wins a tie."""
    _, options = split_options(question.text, question.choices)
    if not options:
        raise NotScoredError("bad_input", "The options A to D cannot be found in the question.")
    return OPTION_LETTERS[options.index(max(options, key=len))]


BUILT_INS: dict[str, Callable[[Question, int], str]] = {"random": _random, "longest": _longest}
