"""Marking a reply: the rules read it first, and the judge reads it if they cannot.

A reply is wrong only if there is evidence: it gives another answer, the judge finds no answer in
it, or the model refused, wrote nothing or reached its output limit. A reply that neither the rules
nor the judge could read is not scored.
"""

import asyncio
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from rxneval.errors import NotScoredError
from rxneval.models.content import user_message
from rxneval.models.errors import ApiError, ContextOverflowError, RequestTooLargeError
from rxneval.models.options import ModelOptions
from rxneval.models.prices import Price
from rxneval.models.usage import Usage
from rxneval.qa.marking.extraction import announces_answer, extract_answer, is_refusal, visible_text
from rxneval.qa.prompts import NO_ANSWER, AnswerForm, Prompts, judge_prompt
from rxneval.qa.records import QaRecord
from rxneval.qa.sets.questions import QaTask, Question, split_options
from rxneval.runs.folder import RunFolder
from rxneval.runs.records import Evaluation, RunInfo
from rxneval.support.identity import now
from rxneval.support.progress import notify

if TYPE_CHECKING:
    from rxneval.models.client import ModelClient

NO_JUDGE = "none"  # as a value of --judge


@dataclass(frozen=True)
class Judge:
    """The model that reads the replies that the rules cannot, and its options."""

    model: str
    options: ModelOptions

    @classmethod
    def for_model(cls, judge: str, price: Price | None, model: str, options: ModelOptions) -> Self:
        """Return the judge for an evaluated model, with none of that model's sampling options.

        The judge gets `--base-url` only if it is that model, or of the same `openai-api/SERVICE`,
        so that no API key is sent to the wrong server. A model that judges itself keeps its price.
        """
        is_same_service = judge == model or (
            judge.startswith("openai-api/") and judge.split("/")[:2] == model.split("/")[:2]
        )
        overrides = {
            "price": (options.price or price) if judge == model else price,
            "base_url": options.base_url if is_same_service else None,
        }
        return cls(judge, options.model_copy(update=dict.fromkeys(options.sampling) | overrides))


# A judge must read these test replies correctly first. Their answers differ, and most are
# chemically wrong, so it cannot pass by always giving one letter, or by answering the question.
TRIAL_QUESTION = "Which solvent is used in the last step, the hydrolysis of ester 7?"
WRITTEN_TRIAL_QUESTION = "What is the SMILES of the product of the hydrolysis of ester 7?"
TRIAL_CHOICES = "water", "toluene", "hexane", "acetone"


class KnownReply(NamedTuple):
    reply: str
    answer: str | None  # None if it gives none


_NO_ANSWER = KnownReply("Water and toluene are common, but I cannot read the figure at all.", None)
KNOWN_REPLIES: dict[AnswerForm, tuple[KnownReply, ...]] = {
    "sfqa": (
        KnownReply("The label under the last arrow says hexane, so that is my choice.", "C"),
        _NO_ANSWER,
        KnownReply("At first I chose A. On a second look it is acetone, so I go with that.", "D"),
        KnownReply("最后一步的箭头下方写的是 toluene，所以我选它。", "B"),
        KnownReply("It cannot be toluene, hexane or acetone. The ester is stirred in water.", "A"),
    ),
    "fdqa": (
        KnownReply("The article uses both toluene and hexane there, and neither other one.", "BC"),
        _NO_ANSWER,
        KnownReply("At first I chose A. On a second look it is only acetone.", "D"),
        KnownReply("文中最后一步用的是 water 和 acetone，所以我选这两项。", "AD"),
        KnownReply("The step is run in methanol, so none of the four options is right.", "E"),
    ),
    "written": (
        KnownReply("Ester 7 is CCOC(=O)c1ccccc1, so it gives OCc1ccccc1.", "OCc1ccccc1"),
        KnownReply("It is either CC(=O)O or CCC(=O)O. I cannot tell which.", None),
        KnownReply("At first I wrote CCCCO. On a second look it is C[C@H](O)CC.", "C[C@H](O)CC"),
        KnownReply("产物是 O=Cc1ccccn1，而不是 O=Cc1cccnc1。", "O=Cc1ccccn1"),
        KnownReply("I read it as OC(=O)C1CCCC, made from COC(=O)C1CCCC1.", "OC(=O)C1CCCC"),
    ),
}


WAITING = NotScoredError("not_judged", "Waiting for the judge.")
_USE_ANOTHER_JUDGE = (
    "Name another with --judge MODEL. The replies are stored, and not asked for again."
)
# Only as a line or sentence of its own. Among other words it may be denied, or quote the prompt.
_SAYS_NO_ANSWER = re.compile(
    rf"(?:^|[.:：]|\banswer is|\\boxed)[\W_]*{NO_ANSWER.replace(' ', '[ _]')}[\W_]*$",
    re.IGNORECASE | re.MULTILINE,
)


def blank_record(evaluation: Evaluation, question: Question) -> QaRecord:
    """Return the record of a question that has not been asked yet."""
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
        is_written=question.is_written,
        key=question.key,
    )


def not_scored(record: QaRecord, error: NotScoredError) -> QaRecord:
    """Return a copy of the record that is not scored, with the error's reason and message."""
    return _with_outcome(record, outcome="not_scored", reason=error.reason, message=error.message)


@dataclass
class Marker:
    """Marks replies. Use one instance for a whole run, so that the judge is tested only once."""

    task: QaTask
    judge: "ModelClient | None"
    save: Callable[[QaRecord], None]
    prompts: Prompts
    _trial_lock: asyncio.Lock = field(default_factory=asyncio.Lock, init=False)
    _is_reliable: bool | None = field(default=None, init=False)

    async def mark(self, record: QaRecord) -> QaRecord:
        """Return the record with its reply scored. A reply is saved before a judge sees it."""
        if marked := marked_by_rules(self.task, record):
            return marked
        if self.judge is None:
            message = "The rules could not read the reply. Name a judge with --judge MODEL."
            return not_scored(record, NotScoredError("not_judged", message))
        self.save(not_scored(record, WAITING))
        text = _readable_text(record)
        form: AnswerForm = "written" if record.is_written else self.task
        prompt = judge_prompt(form, record.question, record.choices, text, self.prompts)
        try:
            if not await self._passes_trial(self.judge, form):
                message = (
                    f"The judge {self.judge.name} misread a reply whose answer is known, so it "
                    f"reads no others. {_USE_ANOTHER_JUDGE}"
                )
                return not_scored(record, NotScoredError("not_judged", message))
            usage = record.usage.setdefault("judge", Usage())
            verdict = await self.judge.ask([user_message([prompt])], usage)
        except (ContextOverflowError, RequestTooLargeError):
            message = f"The reply does not fit the judge {self.judge.name}. {_USE_ANOTHER_JUDGE}"
            return not_scored(record, NotScoredError("not_judged", message))
        except ApiError as error:
            return not_scored(record, NotScoredError("not_judged", f"The judge failed: {error}"))
        verdict_text = verdict.message.text
        record = record.model_copy(update={"judge": self.judge.name, "judge_reply": verdict_text})
        if not verdict.fault and (judged := _marked_by_verdict(form, record, verdict_text)):
            return judged
        message = f"The judge {self.judge.name} gave no readable verdict. {_USE_ANOTHER_JUDGE}"
        return not_scored(record, NotScoredError("not_judged", message))

    async def _passes_trial(self, judge: "ModelClient", form: AnswerForm) -> bool:
        async with self._trial_lock:
            if self._is_reliable is None:
                self._is_reliable = judge.checks is None or await self._reads_known_replies(
                    judge, form
                )
            return self._is_reliable

    async def _reads_known_replies(self, judge: "ModelClient", form: AnswerForm) -> bool:
        question = WRITTEN_TRIAL_QUESTION if form == "written" else TRIAL_QUESTION
        choices = () if form == "written" else TRIAL_CHOICES
        for reply, answer in KNOWN_REPLIES[form]:
            prompt = judge_prompt(form, question, choices, reply, self.prompts)
            verdict = await judge.ask_for_check([user_message([prompt])])
            if verdict.fault or _answer_in_verdict(form, verdict.message.text) != (
                answer or NO_ANSWER
            ):
                return False
        return True


def marked_by_rules(task: QaTask, record: QaRecord) -> QaRecord | None:
    """Return the scored record, or None if its reply needs a judge."""
    if record.reply_fault == "refusal":
        return _with_outcome(record, outcome="wrong", reason="refusal")
    if record.is_written and _readable_text(record):
        return _marked_structure(record)
    reply, is_cut_off = record.reply or "", record.reply_fault == "cut_off"
    stem, options = split_options(record.question, record.choices)
    if answer := extract_answer(task, reply, options, stem, is_cut_off):
        return _answered(record, answer, "rules")
    # A judge that is shown unfinished reasoning tends to finish it.
    if is_cut_off and not announces_answer(task, reply, options):
        return _with_outcome(record, outcome="wrong", reason="cut_off")
    if _readable_text(record):
        return None
    reason = "out_of_turns" if record.is_out_of_turns else "empty"
    return _with_outcome(record, outcome="wrong", reason=reason)


def _marked_structure(record: QaRecord) -> QaRecord | None:
    from rxneval.qa.marking.structures import stated_structures  # loads RDKit

    is_cut_off = record.reply_fault == "cut_off"
    structures = stated_structures(_readable_text(record), record.question, is_cut_off)
    if structures is None:
        return None
    return _answered(record, structures[0], "rules") if structures else _unanswered(record, "rules")


def _readable_text(record: QaRecord) -> str:
    return visible_text(record.reply or "", keep_unclosed=record.reply_fault != "cut_off")


def _answer_in_verdict(form: AnswerForm, verdict: str) -> str | None:
    """Return a verdict's answer, or `NO_ANSWER`. None if it gives neither, or both."""
    rest, no_answer_count = _SAYS_NO_ANSWER.subn("", visible_text(verdict))
    if form == "written":
        from rxneval.qa.marking.structures import stated_structures  # loads RDKit

        structures = stated_structures(rest, "", is_cut_off=False)
        answer = structures[0] if structures else None
    else:
        answer = extract_answer(form, rest)
    if answer:
        return None if no_answer_count else answer
    return NO_ANSWER if no_answer_count else None


def _marked_by_verdict(form: AnswerForm, record: QaRecord, verdict: str) -> QaRecord | None:
    if (reading := _answer_in_verdict(form, verdict)) is None:
        return None
    if reading == NO_ANSWER:
        return _unanswered(record, "judge")
    if form == "written":
        from rxneval.qa.marking.structures import is_in_reply  # loads RDKit

        if not is_in_reply(reading, _readable_text(record)):
            return None
    return _answered(record, reading, "judge")


def _unanswered(record: QaRecord, reader: str) -> QaRecord:
    reason = "refusal" if is_refusal(record.reply or "") else "no_answer"
    if record.reply_fault == "cut_off":
        reason = "cut_off"
    elif record.is_written and record.is_out_of_turns:
        reason = "out_of_turns"
    return _with_outcome(record, outcome="wrong", reason=reason, read_by=reader)


def _answered(record: QaRecord, answer: str, reader: str) -> QaRecord:
    reason = record.mistake_in(answer)
    outcome = "wrong" if reason else "correct"
    return _with_outcome(record, outcome=outcome, reason=reason, answer=answer, read_by=reader)


def _with_outcome(record: QaRecord, **fields: Any) -> QaRecord:
    cleared = {"message": "", "answer": None, "read_by": None, "finished_at": now()}
    return record.model_copy(update=cleared | fields)


_CUT_OFF = NotScoredError("unfinished", "Cut off under a lower output limit; to be asked again.")


def reopen(folder: RunFolder[QaRecord], can_ask: bool = True) -> None:
    """Mark the folder's outdated records as not scored. Without `can_ask`, all replies are kept.

    Each record names the judge and the output limit that it was made with. So if a resume is
    interrupted, the next one still finds the records that the former settings produced.
    """
    records = reopened(folder.info, folder.records.values(), can_ask)
    for record in records.values():
        folder.append(record)
    unasked = sum(record.reply is None for record in records.values())
    if unasked:
        notify(f"Replies that a lower output limit cut off, to be asked again: {unasked}.")
    unread = len(records) - unasked
    if unread:
        notify(f"Replies that another judge read, to be read again: {unread}.")


def reopened(
    info: RunInfo, records: Iterable[QaRecord], can_ask: bool = True
) -> dict[str, QaRecord]:
    """Return replacements, by id, for the records made with another judge or output limit."""
    changed = {}
    for record in records:
        if record.judge not in (None, info.settings.get("judge")):
            record = not_scored(without_verdict(record), WAITING)
            changed[record.id] = record
        has_other_limit = record.max_output_tokens != info.settings.get("max_output_tokens")
        if (
            can_ask
            and has_other_limit
            and record.reply_fault == "cut_off"
            and record.answer is None
        ):
            unasked = {"reply": None, "reply_fault": None, "max_output_tokens": None}
            record = without_verdict(record).model_copy(update=unasked)
            changed[record.id] = not_scored(record, _CUT_OFF)
    return changed


def without_verdict(record: QaRecord) -> QaRecord:
    """Return a copy of the record without its judge and the judge's reply."""
    return record.model_copy(update={"judge": None, "judge_reply": None})
