"""From a reply to a record: the rules read it first, and then the judge.

A reply is wrong only on evidence: other letters, the judge's word that it has none, or the model's
own refusal, silence or output limit. A reply that nobody could read is not scored.
"""

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from rxneval.errors import NotScoredError
from rxneval.models.content import user_message
from rxneval.models.errors import ApiError, ContextOverflowError, RequestTooLargeError
from rxneval.models.usage import Usage
from rxneval.qa.marking.extraction import announces_answer, extract_answer, is_refusal, visible_text
from rxneval.qa.marking.judge import KNOWN_REPLIES, TRIAL_CHOICES, TRIAL_QUESTION
from rxneval.qa.prompts import NO_ANSWER, Prompts, judge_prompt
from rxneval.qa.records import QaRecord
from rxneval.qa.sets.options import split_options
from rxneval.qa.sets.questions import QaTask, Question
from rxneval.runs.records import Evaluation
from rxneval.support.identity import now

if TYPE_CHECKING:
    from rxneval.models.client import ModelClient

WAITING = NotScoredError("not_judged", "Waiting for the judge.")
_ANOTHER_JUDGE = "Name another with --judge MODEL. The replies are stored, and not asked for again."
# The verdict's own line or sentence. Amid other words it may be denied, or a part of the prompt.
_SAYS_NO_ANSWER = re.compile(
    rf"(?:^|[.:：]|\banswer is|\\boxed)[\W_]*{NO_ANSWER.replace(' ', '[ _]')}[\W_]*$",
    re.IGNORECASE | re.MULTILINE,
)


def blank_record(evaluation: Evaluation, question: Question) -> QaRecord:
    return QaRecord(
        id=evaluation.id,
        item=question.id,
        repeat=evaluation.repeat,
        outcome="not_scored",
        language=question.language,
        question_type=question.question_type,
        cluster=question.cluster,
        question=question.text,
        choices=question.choices,
        source=question.source,
        key=question.key,
    )


def not_scored(record: QaRecord, error: NotScoredError) -> QaRecord:
    return _ended(record, outcome="not_scored", reason=error.reason, message=error.message)


@dataclass
class Marker:
    """Use one for a whole run, so that the judge is tested only once."""

    task: QaTask
    judge: "ModelClient | None"
    save: Callable[[QaRecord], None]
    prompts: Prompts
    _testing: asyncio.Lock = field(default_factory=asyncio.Lock, init=False)
    _is_reliable: bool | None = field(default=None, init=False)

    async def mark(self, record: QaRecord) -> QaRecord:
        """Return the record with its reply scored. A reply is saved before a judge sees it."""
        if settled := marked_by_rules(self.task, record):
            return settled
        if self.judge is None:
            message = "The rules could not read the reply. Name a judge with --judge MODEL."
            return not_scored(record, NotScoredError("not_judged", message))
        self.save(not_scored(record, WAITING))
        text = _readable_text(record)
        prompt = judge_prompt(self.task, record.question, record.choices, text, self.prompts)
        try:
            if not await self._passes_trial(self.judge):
                message = (
                    f"The judge {self.judge.name} misread a reply whose answer is known, so it "
                    f"reads no others. {_ANOTHER_JUDGE}"
                )
                return not_scored(record, NotScoredError("not_judged", message))
            usage = record.usage.setdefault("judge", Usage())
            verdict = await self.judge.ask([user_message([prompt])], usage)
        except (ContextOverflowError, RequestTooLargeError):
            message = f"The reply does not fit the judge {self.judge.name}. {_ANOTHER_JUDGE}"
            return not_scored(record, NotScoredError("not_judged", message))
        except ApiError as error:
            return not_scored(record, NotScoredError("not_judged", f"The judge failed: {error}"))
        said = verdict.message.text
        record = record.model_copy(update={"judge": self.judge.name, "judge_reply": said})
        if not verdict.fault and (judged := _marked_by_verdict(self.task, record, said)):
            return judged
        message = f"The judge {self.judge.name} gave no readable verdict. {_ANOTHER_JUDGE}"
        return not_scored(record, NotScoredError("not_judged", message))

    async def _passes_trial(self, judge: "ModelClient") -> bool:
        async with self._testing:
            if self._is_reliable is None:
                self._is_reliable = judge.checks is None or await self._reads_known_replies(judge)
            return self._is_reliable

    async def _reads_known_replies(self, judge: "ModelClient") -> bool:
        for reply, answer in KNOWN_REPLIES[self.task]:
            prompt = judge_prompt(self.task, TRIAL_QUESTION, TRIAL_CHOICES, reply, self.prompts)
            verdict = await judge.quiz([user_message([prompt])])
            if verdict.fault or _reading(self.task, verdict.message.text) != (answer or NO_ANSWER):
                return False
        return True


def marked_by_rules(task: QaTask, record: QaRecord) -> QaRecord | None:
    """Return the scored record, or None if its reply needs a judge."""
    if record.reply_fault == "refusal":
        return _ended(record, outcome="wrong", reason="refusal")
    reply, is_cut_off = record.reply or "", record.reply_fault == "cut_off"
    stem, options = split_options(record.question, record.choices)
    if answer := extract_answer(task, reply, options, stem, is_cut_off):
        return _answered(record, answer, "rules")
    # A judge that is shown unfinished reasoning is apt to finish it.
    if is_cut_off and not announces_answer(task, reply, options):
        return _ended(record, outcome="wrong", reason="cut_off")
    silence = "out_of_turns" if record.is_out_of_turns else "empty"
    return None if _readable_text(record) else _ended(record, outcome="wrong", reason=silence)


def _readable_text(record: QaRecord) -> str:
    return visible_text(record.reply or "", keep_unclosed=record.reply_fault != "cut_off")


def _reading(task: QaTask, verdict: str) -> str | None:
    """Return a verdict's letters, or `NO_ANSWER`. None if it gives neither, or both."""
    rest, denials = _SAYS_NO_ANSWER.subn("", visible_text(verdict))
    if answer := extract_answer(task, rest):
        return None if denials else answer
    return NO_ANSWER if denials else None


def _marked_by_verdict(task: QaTask, record: QaRecord, verdict: str) -> QaRecord | None:
    if (reading := _reading(task, verdict)) is None:
        return None
    if reading != NO_ANSWER:
        return _answered(record, reading, "judge")
    reason = "refusal" if is_refusal(record.reply or "") else "no_answer"
    reason = "cut_off" if record.reply_fault == "cut_off" else reason
    return _ended(record, outcome="wrong", reason=reason, read_by="judge")


def _answered(record: QaRecord, answer: str, reader: str) -> QaRecord:
    outcome, reason = ("correct", None) if answer == record.key else ("wrong", "wrong_answer")
    return _ended(record, outcome=outcome, reason=reason, answer=answer, read_by=reader)


def _ended(record: QaRecord, **ending: Any) -> QaRecord:
    cleared = {"message": "", "answer": None, "read_by": None, "finished_at": now()}
    return record.model_copy(update=cleared | ending)
