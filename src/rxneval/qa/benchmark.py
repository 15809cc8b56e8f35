"""Running SF-QA and FD-QA."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pydantic import JsonValue

from rxneval.errors import InputError
from rxneval.qa.articles import Library
from rxneval.qa.asking import Examiner, Materials
from rxneval.qa.controls import CONTROLS
from rxneval.qa.items import LANGUAGES, Language, Question, Task
from rxneval.qa.judge import NO_JUDGE, Judge
from rxneval.qa.marking import Marker, blank_record, not_scored
from rxneval.qa.prompts import prompts_hash
from rxneval.qa.records import EXAM_VERSION, PAPER_DPI, QaRecord, QaSettings
from rxneval.qa.reopening import reopen, reopened
from rxneval.qa.selection import Selection, select
from rxneval.qa.summary import QaSummary, save_readers, summarise
from rxneval.qa.workload import judge_workload, likely_judge_workload, question_workload
from rxneval.runs.estimate import Estimate
from rxneval.runs.failures import NotScoredError
from rxneval.runs.folder import INFO_FILE, open_run, preview_run, read_info
from rxneval.runs.model_options import ModelOptions, is_built_in
from rxneval.runs.prices import Price
from rxneval.runs.progress import notify
from rxneval.runs.records import Evaluation, Labels, RunInfo
from rxneval.runs.resume import this_invocation
from rxneval.runs.runner import run_evaluations
from rxneval.runs.session import Session

_DEFAULTS = QaSettings().model_dump()  # for a folder that is older than a setting


@dataclass(frozen=True, kw_only=True)
class QaRun:
    """Everything that `rxneval run sfqa` or `fdqa` is told."""

    task: Task
    model: str
    out: Path
    options: ModelOptions
    data: str = "official"
    pdfs: Path | None = None
    languages: Sequence[Language] = LANGUAGES
    limit: int | None = None
    repeats: int = 1
    blind: bool = False
    dpi: int = PAPER_DPI
    max_pages: int | None = None
    seed: int = 0
    judge_name: str | None = None  # a model, or NO_JUDGE
    judge_price: Price | None = None
    labels: Labels = field(default_factory=Labels)

    @cached_property
    def judge(self) -> Judge | None:
        """The judge that is named, or else the one that the folder has, or else the model."""
        if not self.is_remote or self.judge_name == NO_JUDGE:
            return None
        stored = read_info(self.out).settings if (self.out / INFO_FILE).is_file() else {}
        name = str(self.judge_name or stored.get("judge") or self.model)
        return Judge.beside(name, self.judge_price, self.model, self.options)

    @property
    def settings(self) -> QaSettings:
        pages = {"dpi": self.dpi, "max_pages": self.max_pages}
        judge = self.judge.model if self.judge else None
        return QaSettings.model_validate(
            {"blind": self.blind, "judge": judge, "seed": self.seed, **pages}
        )

    @property
    def is_remote(self) -> bool:
        return not is_built_in(self.model, CONTROLS, self.options)


def run_benchmark(run: QaRun) -> QaSummary:
    """Evaluate a model on a question set, or resume doing so, and return the scores."""
    session = Session(run.out, run.options)
    needs_images = not (run.blind and run.task == "sfqa")
    client = None
    if run.is_remote:
        client = session.connect(run.model, "images" if needs_images else "text")
    judge = run.judge.connect(session) if run.judge else None
    with select(run.task, run.data, run.languages, run.limit, run.out) as selection:
        free: dict[str, JsonValue] = {"data": Path(run.data).name, "limit": run.limit}
        started = this_invocation(free | session.transport)
        info = _info(run, selection).model_copy(update={"invocations": (started,)})
        questions = {question.id: question for question in selection.questions}
        library = _library(run, selection)
        materials = Materials(run.settings, library)
        opened = open_run(run.out, info, QaRecord, _DEFAULTS)
        with opened as folder, ThreadPoolExecutor(1) as renderer:
            reopen(folder)
            unasked = [e for e in info.evaluations if _lacks_reply(folder.records.get(e.id))]
            blocked = _blocked(unasked, questions, materials)
            matches = _name_matches(library)
            for record in blocked.values():
                earlier = folder.records.get(record.id)
                if earlier is None or earlier.message != record.message:
                    folder.append(record)
            ready = [each for each in info.evaluations if each.id not in blocked]
            ready.sort(key=lambda each: each.item.cluster)
            marker = Marker(run.task, judge, folder.append)
            examiner = Examiner(questions, folder, materials, renderer, client, marker)
            at_once = run.options.connections  # for the model and the judge together
            stop = run_evaluations(session, folder, ready, examiner.evaluate, at_once)
            save_readers(folder)
            return summarise(folder.part(info), folder.records, matches).after(stop)


def estimate_benchmark(run: QaRun) -> Estimate:
    """Return what `run_benchmark` would still spend on the questions that can be asked."""
    session = Session(run.out, run.options)
    with select(run.task, run.data, run.languages, run.limit, run.out) as selection:
        info = _info(run, selection)
        records = preview_run(run.out, info, QaRecord, _DEFAULTS)
        records |= reopened(info, records.values())
        questions = {question.id: question for question in selection.questions}
        library = _library(run, selection)
        materials = Materials(run.settings, library)
        unasked = [e for e in info.evaluations if _lacks_reply(records.get(e.id))]
        blocked = _blocked(unasked, questions, materials)
        _name_matches(library)
        left = [questions[each.item.id] for each in unasked if each.id not in blocked]
        guesses = [question_workload(q.text, q.choices, materials.image_count(q)) for q in left]
    done = [record for record in records.values() if record.outcome != "not_scored"]
    own = [records[each.id] for each in info.evaluations if each.id in records]
    waiting = [record for record in own if record.reason == "not_judged"]
    roles = []
    if run.is_remote:
        pilot = [
            (question_workload(r.question, r.choices, r.images_sent), r.usage["model"])
            for r in (*done, *waiting)
        ]
        roles.append(session.forecast(run.model, guesses, pilot))
    if run.judge:
        work = [likely_judge_workload(done)] * len(left) + [*map(judge_workload, waiting)]
        pilot = [(judge_workload(r), r.usage["judge"]) for r in done if r.read_by == "judge"]
        roles.append(run.judge.forecast(session, work, pilot))
    return session.estimate(len(left) + len(waiting), roles)


def _info(run: QaRun, selection: Selection) -> RunInfo:
    return RunInfo(
        task=run.task,
        exam_version=EXAM_VERSION,
        model=run.model,
        **dict(run.labels),
        data=selection.data,
        settings=run.settings.model_dump() | (run.options.sampling if run.is_remote else {}),
        hashes={"data": selection.data_hash}
        | ({"prompts": prompts_hash()} if run.is_remote else {}),
        repeats=run.repeats,
        items=selection.items,
    )


def _library(run: QaRun, selection: Selection) -> Library | None:
    if run.pdfs is not None and not run.pdfs.is_dir():
        raise InputError(f"--pdfs must be a folder. There is no {str(run.pdfs)!r}.")
    if run.task == "sfqa" or run.blind or not run.is_remote:
        return None
    dois = {question.source.doi for question in selection.whole.questions if not question.flaw}
    return Library(run.pdfs or selection.pdfs, dois)


def _name_matches(library: Library | None) -> list[str]:
    """Name the files that only a printed DOI ties to their articles, before any is sent."""
    matches = [
        f"{file} is taken for the article {doi}, only because its first page prints that DOI."
        for doi, file in (library.matched_by_print if library else {}).items()
    ]
    for match in matches:
        notify(match)
    return matches


def _lacks_reply(record: QaRecord | None) -> bool:
    return record is None or record.reply is None


def _blocked(
    evaluations: Sequence[Evaluation], questions: dict[str, Question], materials: Materials
) -> dict[str, QaRecord]:
    """List what is missing, and return the records of the evaluations that it holds up."""
    blocked = {}
    for evaluation in evaluations:
        question = questions[evaluation.item.id]
        try:
            materials.check(question)
        except NotScoredError as error:
            blocked[evaluation.id] = not_scored(blank_record(evaluation, question), error)
    causes = Counter(record.message for record in blocked.values())
    if causes:
        notify(f"{len(blocked)} questions cannot be asked, and are not scored:")
        for cause, count in causes.items():
            notify(f"  {cause}  ({count} questions)")
    if any(cause.startswith("Missing") for cause in causes):
        notify("Save the articles in the folder of --pdfs DIR, and run the same command again.")
    return blocked
