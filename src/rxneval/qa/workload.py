"""Estimates of the tokens that one question takes, for a dry run."""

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
_JUDGE_INPUT_TOKENS = 1_000
_JUDGE_OUTPUT_TOKENS = 100
_LONGEST_JUDGE_INPUT_TOKENS = 11_000  # a judge is shown only the ends of a long reply
_REPLIES_FOR_ONE_JUDGED = 5
_LIKELY_TURNS = 4
_TOOL_TOKENS = 600


def question_workload(
    text: str, choices: Sequence[str], images: int, has_tools: bool = False
) -> Workload:
    """Estimate the model's calls and tokens for one question."""
    prompt_tokens = _INSTRUCTION_TOKENS + text_tokens("".join((text, *choices)))
    if not has_tools:
        return Workload(1, prompt_tokens + IMAGE_TOKENS * images, REPLY_TOKENS)
    # Each turn sends the whole dialogue again, with one more image than the last.
    tokens_per_turn = (
        prompt_tokens + _TOOL_TOKENS + IMAGE_TOKENS * (images + (_LIKELY_TURNS - 1) / 2)
    )
    first_turn_tokens = prompt_tokens + _TOOL_TOKENS + IMAGE_TOKENS * images
    longest = LongestDialogue(
        MAX_TURNS, first_turn_tokens, IMAGE_TOKENS * MAX_TOOL_CALLS / (MAX_TURNS - 1)
    )
    return Workload(
        _LIKELY_TURNS, _LIKELY_TURNS * tokens_per_turn, _LIKELY_TURNS * REPLY_TOKENS, (longest,)
    )


def likely_judge_workload(pilot: Sequence[QaRecord]) -> Workload:
    """Return the judge's expected work for a reply that has not been received yet.

    A short pilot run may never need the judge, so the usual rate is added to it as a prior.
    """
    judged = [judge_workload(record) for record in pilot if record.read_by == "judge"]
    share = (len(judged) + 1) / (len(pilot) + _REPLIES_FOR_ONE_JUDGED)
    tokens = fmean(work.input_tokens for work in judged) if judged else _JUDGE_INPUT_TOKENS
    longest = LongestDialogue(1, _LONGEST_JUDGE_INPUT_TOKENS)
    return Workload(share, share * tokens, share * _JUDGE_OUTPUT_TOKENS, (longest,))


def judge_workload(undecided: QaRecord) -> Workload:
    """Estimate the judge's tokens for one reply."""
    prompt = judge_prompt("fdqa", undecided.question, undecided.choices, undecided.reply or "")
    return Workload(1, text_tokens(prompt), _JUDGE_OUTPUT_TOKENS)
