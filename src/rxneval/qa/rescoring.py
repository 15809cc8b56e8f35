"""Scoring stored replies into a new run folder, without asking the model again."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from pydantic import JsonValue

from rxneval.errors import InputError
from rxneval.qa.items import Task
from rxneval.qa.judge import Judge
from rxneval.qa.marking import WAITING, Marker, marked_by_rules, not_scored
from rxneval.qa.prompts import prompts_hash
from rxneval.qa.records import EXAM_VERSION, QaRecord
from rxneval.qa.reopening import reopen, reopened
from rxneval.qa.replies import StoredReplies, stored_replies
from rxneval.qa.summary import QaSummary, save_readers, summarise
from rxneval.qa.workload import judge_workload
from rxneval.runs.estimate import Estimate
from rxneval.runs.failures import NotScoredError
from rxneval.runs.folder import file_name, open_run, preview_run
from rxneval.runs.model_options import ModelOptions
from rxneval.runs.records import Evaluation, Labels, RunInfo, digest
from rxneval.runs.resume import this_invocation
from rxneval.runs.runner import run_evaluations
from rxneval.runs.session import Session


@dataclass(frozen=True, kw_only=True)
class Rescoring:
    """Everything that `rxneval qa score` is told. `options` are the judge's.

    Only a judge that is named is asked: the evaluated model may be gone, or be somebody else's.
    """

    paths: Sequence[Path]
    options: ModelOptions
    data: str = "official"
    judge: str | None = None
    out: Path | None = None
    labels: Labels = field(default_factory=Labels)


def rescore(job: Rescoring) -> tuple[QaSummary, Path]:
    """Return the scores and their folder. The replies' own files are never changed."""
    with stored_replies(job.paths, job.data) as replies:
        info, out = _destination(job, replies)
        task, session = cast(Task, info.task), Session(out, job.options)
        judge = Judge(job.judge, job.options).connect(session) if job.judge else None
        free: dict[str, JsonValue] = {"replies": [path.name for path in job.paths]}
        started = this_invocation(free | session.transport)
        info = info.model_copy(update={"invocations": (*info.invocations, started)})
        with open_run(out, info, QaRecord) as folder:
            reopen(folder, can_ask=False)
            undecided: list[Evaluation] = []
            for evaluation in info.evaluations:
                source = replies.records.get(evaluation.id)
                if source is None or _is_done(folder.records.get(evaluation.id), source):
                    continue
                record = replies.with_images(source, out)
                if settled := record if record.reply is None else marked_by_rules(task, record):
                    folder.append(settled)
                else:
                    folder.append(not_scored(record, _unread(info)))
                    undecided += [evaluation] if judge else []
            marker = Marker(task, judge, folder.append)

            async def evaluate(evaluation: Evaluation) -> QaRecord:
                return await marker.mark(replies.records[evaluation.id])

            stop = run_evaluations(session, folder, undecided, evaluate, job.options.connections)
            save_readers(folder)
            return summarise(folder.part(info), folder.records).after(stop), out


def estimate_rescoring(job: Rescoring) -> Estimate:
    with stored_replies(job.paths, job.data) as replies:
        info, out = _destination(job, replies)
    stored = preview_run(out, info, QaRecord)
    stored |= reopened(info, stored.values(), can_ask=False)
    work = [
        judge_workload(record)
        for record in replies.records.values()
        if record.reply is not None and not _is_done(stored.get(record.id), record)
        if marked_by_rules(cast(Task, info.task), record) is None
    ]
    session = Session(out, job.options)
    roles = [Judge(job.judge, job.options).forecast(session, work)] if job.judge else []
    return session.estimate(len(work), roles)


def _is_done(stored: QaRecord | None, source: QaRecord) -> bool:
    """The first run may since have asked again for a reply that was cut off."""
    if stored is None or stored.outcome == "not_scored":
        return False
    return (stored.reply, stored.reply_fault) == (source.reply, source.reply_fault)


def _unread(info: RunInfo) -> NotScoredError:
    if info.settings["judge"]:
        return WAITING
    example = f", such as --judge {info.model}" if "/" in info.model else ""
    message = f"The rules could not read the reply. Name a judge with --judge MODEL{example}."
    return NotScoredError("not_judged", message)


def _destination(job: Rescoring, replies: StoredReplies) -> tuple[RunInfo, Path]:
    info, first = replies.info, job.paths[0]
    settings = {k: v for k, v in info.settings.items() if not k.startswith("judge")}
    settings["judge"] = job.judge
    settings |= {f"judge_{k}": v for k, v in job.options.sampling.items() if v is not None}
    changes = {
        "exam_version": EXAM_VERSION,
        "settings": settings,
        "hashes": info.hashes | {"judge's prompt": prompts_hash()},
        "name": job.labels.name or info.name,
        "tags": job.labels.tags or info.tags,
    }
    info = info.model_copy(update=changes)
    # The same replies and judge get the same folder, so the same command resumes.
    identity = digest(info.model_dump_json(include={"exam_version", "settings", "hashes"}))
    name = file_name(f"{job.judge or 'rules'} {identity[:6]}")
    out = job.out or (first if first.is_dir() else first.parent) / "rescored" / name
    if out.resolve() == first.resolve():
        raise InputError("--out must be another folder, so that the first scores are kept.")
    return info, out
