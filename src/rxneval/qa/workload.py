"""Guesses at the tokens that one question takes, for a dry run."""

from collections.abc import Sequence
from statistics import fmean

from rxneval.models.estimate import (
    IMAGE_TOKENS,
    REPLY_TOKENS,
    LongestDialogue,
    Workload,
    text_tokens,
)
from rxneval.qa.exam import MAX_TOOL_CALLS, MAX_TURNS
from rxneval.qa.prompts import judge_prompt
from rxneval.qa.records import QaRecord

_INSTRUCTION_TOKENS = 50
_JUDGE_INPUT_TOKENS, _JUDGE_OUTPUT_TOKENS = 1_000, 100
_LONGEST_JUDGE_INPUT_TOKENS = 11_000  # a judge is shown only the ends of a long reply
_REPLIES_FOR_ONE_JUDGED = 5
_LIKELY_TURNS, _TOOL_TOKENS = 4, 600


def question_workload(
    text: str, choices: Sequence[str], images: int, has_tools: bool = False
) -> Workload:
    words = _INSTRUCTION_TOKENS + text_tokens("".join((text, *choices)))
    if not has_tools:
        return Workload(1, words + IMAGE_TOKENS * images, REPLY_TOKENS)
    # Each turn sends the whole dialogue again, with one more image than the last.
    each = words + _TOOL_TOKENS + IMAGE_TOKENS * (images + (_LIKELY_TURNS - 1) / 2)
    first = words + _TOOL_TOKENS + IMAGE_TOKENS * images
    longest = LongestDialogue(MAX_TURNS, first, IMAGE_TOKENS * MAX_TOOL_CALLS / (MAX_TURNS - 1))
    return Workload(_LIKELY_TURNS, _LIKELY_TURNS * each, _LIKELY_TURNS * REPLY_TOKENS, (longest,))


def likely_judge_workload(pilot: Sequence[QaRecord]) -> Workload:
    """Return the judge's average work on a reply still to come.

    The usual share counts as a few more replies, since a short pilot may never need the judge.
    """
    judged = [judge_workload(record) for record in pilot if record.read_by == "judge"]
    share = (len(judged) + 1) / (len(pilot) + _REPLIES_FOR_ONE_JUDGED)
    tokens = fmean(each.input_tokens for each in judged) if judged else _JUDGE_INPUT_TOKENS
    longest = LongestDialogue(1, _LONGEST_JUDGE_INPUT_TOKENS)
    return Workload(share, share * tokens, share * _JUDGE_OUTPUT_TOKENS, (longest,))


def judge_workload(undecided: QaRecord) -> Workload:
    prompt = judge_prompt("fdqa", undecided.question, undecided.choices, undecided.reply or "")
    return Workload(1, text_tokens(prompt), _JUDGE_OUTPUT_TOKENS)
