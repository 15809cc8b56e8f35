"""Scoring stored replies into a new run folder, without asking the model again."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import cast

from pydantic import JsonValue

from rxneval.errors import InputError, NotScoredError
from rxneval.models.estimate import Estimate
from rxneval.models.options import ModelOptions
from rxneval.qa.exam import EXAM_VERSION, QaExam
from rxneval.qa.marking.marker import (
    NO_JUDGE,
    WAITING,
    Marker,
    marked_by_rules,
    not_scored,
    reopen,
    reopened,
)
from rxneval.qa.marking.replies import stored_replies
from rxneval.qa.prompts import prompts_hash
from rxneval.qa.records import QaRecord
from rxneval.qa.sets.questions import QaTask
from rxneval.qa.summary import QaSummary, save_readers, summarise
from rxneval.qa.workload import judge_workload
from rxneval.runs.benchmark import Benchmark, Options, SharedResources
from rxneval.runs.records import Evaluation, RunInfo
from rxneval.support.identity import digest, file_name
from rxneval.support.parsing import from_options


class Rescoring(Benchmark[QaRecord]):
    """Scores stored replies again. Their files are never changed.

    The model options apply to the judge. There is no default judge, because the evaluated model may
    no longer be available.
    """

    record_type, default_settings = QaRecord, {}

    def __init__(self, paths: Sequence[Path], options: Options, resources: SharedResources) -> None:
        self._paths = paths
        first = paths[0]
        self._replies = resources.enter_context(stored_replies(paths, options["data"]))
        self._judge = None if options["judge"] == NO_JUDGE else options["judge"]
        self._info = _rescored_info(
            self._replies.info, self._judge, from_options(ModelOptions, options)
        )
        self._task = cast(QaTask, self._info.task)
        # The same replies and judge get the same folder, so the same command resumes.
        identity = digest(
            self._info.model_dump_json(include={"exam_version", "settings", "hashes"})
        )
        name = file_name(f"{self._judge or 'rules'} {identity[:6]}")
        out = options["out"] or (first if first.is_dir() else first.parent) / "rescored" / name
        if out.resolve() == first.resolve():
            raise InputError("--out must be another folder, so that the first scores are kept.")
        super().__init__(self._info.model, out, options, resources)

    def plan(self) -> RunInfo:
        return self._info

    def connect(self) -> dict[str, JsonValue]:
        self._client = self.session.connect(self._judge, "text", "judge") if self._judge else None
        return {"replies": [path.name for path in self._paths]}

    def prepare(self) -> Sequence[Evaluation]:
        """Let the rules read what they can, and return the rest for the judge."""
        reopen(self.folder, can_ask=False)
        undecided = []
        for evaluation, source in self._remaining(self.folder.records):
            record = self._replies.with_images(source, self.out)
            marked = record if record.reply is None else marked_by_rules(self._task, record)
            self.folder.append(marked or not_scored(record, _not_judged_error(self._info)))
            if self._judge and not marked:
                undecided.append(evaluation)
        return undecided

    async def evaluate(self, evaluation: Evaluation) -> QaRecord:
        return await self._marker.mark(self._replies.records[evaluation.id])

    @cached_property
    def _marker(self) -> Marker:
        prompts = QaExam.model_validate(self._info.settings).all_prompts
        return Marker(self._task, self._client, self.folder.append, prompts)

    def finish(self) -> None:
        super().finish()
        save_readers(self.folder)

    def summarise(self, info: RunInfo, records: Mapping[str, QaRecord]) -> QaSummary:
        return summarise(info, records)

    def forecast(self, records: dict[str, QaRecord]) -> Estimate:
        work = [
            judge_workload(record)
            for _, record in self._remaining(
                records | reopened(self._info, records.values(), False)
            )
            if record.reply is not None and marked_by_rules(self._task, record) is None
        ]
        roles = [self.session.forecast(self._judge, work, role="judge")] if self._judge else []
        return self.session.estimate(len(work), roles)

    def _remaining(self, records: Mapping[str, QaRecord]) -> list[tuple[Evaluation, QaRecord]]:
        """Return the evaluations that still need marking, each with its stored reply."""
        remaining = []
        for evaluation in self._info.evaluations:
            source = self._replies.records.get(evaluation.id)
            if source and not _is_done(records.get(evaluation.id), source):
                remaining.append((evaluation, source))
        return remaining


def _is_done(stored: QaRecord | None, source: QaRecord) -> bool:
    """Return whether this reply is scored. The first run may since have replaced a cut-off one."""
    if stored is None or stored.outcome == "not_scored":
        return False
    return (stored.reply, stored.reply_fault) == (source.reply, source.reply_fault)


def _not_judged_error(info: RunInfo) -> NotScoredError:
    if info.settings["judge"]:
        return WAITING
    example = f", such as --judge {info.model}" if "/" in info.model else ""
    message = f"The rules could not read the reply. Name a judge with --judge MODEL{example}."
    return NotScoredError("not_judged", message)


def _rescored_info(info: RunInfo, judge: str | None, options: ModelOptions) -> RunInfo:
    settings = {k: v for k, v in info.settings.items() if not k.startswith("judge")}
    settings["judge"] = judge
    settings |= {f"judge_{k}": v for k, v in options.sampling.items() if v is not None}
    hashes = info.hashes | {"judge's prompt": prompts_hash(bool(settings.get("written")))}
    changes = {"exam_version": EXAM_VERSION, "settings": settings, "hashes": hashes}
    return info.model_copy(update=changes)
