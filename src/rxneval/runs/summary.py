"""The scores and warnings that every task reports at the end of a run."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Self

from pydantic import BaseModel

from rxneval.errors import StoppedError, StopReason
from rxneval.models.usage import ReplyFault, Usage, total_usage
from rxneval.runs.records import Evaluation, Record, RunInfo
from rxneval.runs.scores import PassAtK, Score, pass_at_k, score

FAULT_WARNING_SHARE = 0.02
UNCHECKED = (
    "The server was not checked (--no-check), so dropped images, cut prompts, misplaced answers "
    "or a judge's misreadings may have counted against the model."
)
_MAX_CAUSES = 3
_FAULT_PHRASES = {
    "refusal": "were refusals",
    "empty": "were empty",
    "cut_off": "were cut off (raise --max-output-tokens)",
    "unreadable": "could not be read",
}


class Stop(BaseModel, frozen=True):
    reason: StopReason
    message: str


class Summary(Score, frozen=True):
    """The overall score, with the warnings that must be read before quoting it."""

    task: str
    model: str
    repeats: int
    pass_at_k: PassAtK
    usage: Usage  # of the evaluations that are scored here
    spent: Usage  # on the whole folder, with the checks and unfinished work
    stopped: Stop | None = None
    warnings: tuple[str, ...]

    @classmethod
    def of(
        cls,
        info: RunInfo,
        records: Mapping[str, Record],
        warnings: Sequence[str] = (),
        **task_fields: object,
    ) -> Self:
        """Summarise a run. A subclass passes its own warnings and fields."""
        evaluations = info.evaluations
        planned_records = [
            records[evaluation.id] for evaluation in evaluations if evaluation.id in records
        ]
        usage = total_usage(usage for record in planned_records for usage in record.usage.values())
        fields = {
            "task": info.task,
            "model": info.model,
            "repeats": info.repeats,
            "pass_at_k": pass_at_k(evaluations, records),
            "usage": usage,
            "spent": total_usage(info.spending.values()),
            "warnings": (
                *_not_scored_warnings(evaluations, records),
                *_fault_warnings(*cls._faults(planned_records, usage)),
                *_served_model_warnings(info),
                *_shard_warnings(info),
                *([UNCHECKED] if info.is_unchecked else []),
                *warnings,
            ),
        }
        return cls.model_validate(dict(score(evaluations, records)) | fields | task_fields)

    @classmethod
    def _faults(
        cls, records: Sequence[Record], usage: Usage
    ) -> tuple[Mapping[ReplyFault, int], int]:
        """Return the count of each fault, and the number of replies."""
        return usage.faults, usage.replies

    def with_stop(self, error: StoppedError | None) -> Self:
        """Return the summary of a run that ended with this error, if any."""
        if error is None:
            return self
        return self.model_copy(update={"stopped": Stop(reason=error.reason, message=str(error))})


def _not_scored_warnings(
    evaluations: Sequence[Evaluation], records: Mapping[str, Record]
) -> list[str]:
    causes: Counter[str] = Counter()
    for evaluation in evaluations:
        record = records.get(evaluation.id)
        if record is None:
            causes["Not run yet."] += 1
        elif not record.is_scored:
            causes[record.message] += 1
    return [f"{count} not scored: {cause}" for cause, count in causes.most_common(_MAX_CAUSES)]


def _fault_warnings(faults: Mapping[ReplyFault, int], replies: int) -> list[str]:
    return [
        f"{count} of {replies} replies {_FAULT_PHRASES[fault]}."
        for fault, count in faults.items()
        if count > FAULT_WARNING_SHARE * replies
    ]


def _shard_warnings(info: RunInfo) -> list[str]:
    if info.shard is None or info.shard.count == 1:
        return []
    part = f"{info.shard.number} of {info.shard.count}"
    return [f"This is only shard {part}. `rxneval merge` combines the shards into the whole run."]


def _served_model_warnings(info: RunInfo) -> list[str]:
    if len(info.served_models) > 1:
        return [f"The provider served more than one model: {', '.join(info.served_models)}."]
    return []
