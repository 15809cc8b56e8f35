"""The records that a resume with another judge, or a higher output limit, must do again.

Each record names the judge and the limit that it was made with, so a resume that is interrupted
leaves nothing of the former settings for good.
"""

from collections.abc import Iterable

from rxneval.errors import NotScoredError
from rxneval.qa.marking.marker import WAITING, not_scored
from rxneval.qa.records import QaRecord
from rxneval.runs.folder import RunFolder
from rxneval.runs.records import RunInfo
from rxneval.support.progress import notify

_CUT_OFF = NotScoredError("unfinished", "Cut off under a lower output limit; to be asked again.")


def reopen(folder: RunFolder[QaRecord], can_ask: bool = True) -> None:
    """Mark them as not scored, in the whole folder. Without `can_ask`, every reply stays."""
    records = reopened(folder.info, folder.records.values(), can_ask)
    for record in records.values():
        folder.append(record)
    unasked = sum(record.reply is None for record in records.values())
    if unasked:
        notify(f"Replies that a lower output limit cut off, to be asked again: {unasked}.")
    if unread := len(records) - unasked:
        notify(f"Replies that another judge read, to be read again: {unread}.")


def reopened(
    info: RunInfo, records: Iterable[QaRecord], can_ask: bool = True
) -> dict[str, QaRecord]:
    """Return what takes the place of the records that the run's settings have outdated."""
    changed = {}
    for record in records:
        if record.judge not in (None, info.settings.get("judge")):
            record = changed[record.id] = not_scored(without_verdict(record), WAITING)
        is_outgrown = record.max_output_tokens != info.settings.get("max_output_tokens")
        if can_ask and is_outgrown and record.reply_fault == "cut_off" and record.answer is None:
            unasked = {"reply": None, "reply_fault": None, "max_output_tokens": None}
            record = without_verdict(record).model_copy(update=unasked)
            changed[record.id] = not_scored(record, _CUT_OFF)
    return changed


def without_verdict(record: QaRecord) -> QaRecord:
    return record.model_copy(update={"judge": None, "judge_reply": None})
