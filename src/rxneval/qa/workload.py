"""Guesses at the tokens that one question takes, for a dry run."""

from collections.abc import Sequence

from rxneval.qa.prompts import judge_prompt
from rxneval.qa.records import QaRecord
from rxneval.runs.estimate import IMAGE_TOKENS, REPLY_TOKENS, Workload, text_tokens

_INSTRUCTION_TOKENS = 50
_JUDGED_SHARE, _JUDGE_INPUT_TOKENS, _JUDGE_OUTPUT_TOKENS = 0.2, 1_000, 100


def question_workload(text: str, choices: Sequence[str], images: int) -> Workload:
    words = _INSTRUCTION_TOKENS + text_tokens("".join((text, *choices)))
    return Workload(1, words + IMAGE_TOKENS * images, REPLY_TOKENS)


def judge_workload(undecided: QaRecord | None = None) -> Workload:
    """Return the judge's work on a stored reply, or its average work on one still to come."""
    if undecided is None:
        share = _JUDGED_SHARE
        return Workload(share, share * _JUDGE_INPUT_TOKENS, share * _JUDGE_OUTPUT_TOKENS)
    prompt = judge_prompt("fdqa", undecided.question, undecided.choices, undecided.reply or "")
    return Workload(1, text_tokens(prompt), _JUDGE_OUTPUT_TOKENS)
