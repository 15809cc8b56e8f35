"""Running SF-QA and FD-QA."""

import asyncio
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, JsonValue

from rxneval import defaults
from rxneval.errors import InputError, NotScoredError
from rxneval.models.content import InlineImage, opening
from rxneval.models.errors import ContextOverflowError, RequestTooLargeError
from rxneval.models.estimate import Estimate
from rxneval.models.options import ModelOptions
from rxneval.models.prices import GivenPrice
from rxneval.models.prompts import fill
from rxneval.models.usage import Usage
from rxneval.qa.exam import EXAM_VERSION, QaExam
from rxneval.qa.marking.marker import (
    NO_JUDGE,
    Judge,
    Marker,
    blank_record,
    not_scored,
    reopen,
    reopened,
)
from rxneval.qa.materials import Materials, stored_images
from rxneval.qa.players import BUILT_INS
from rxneval.qa.prompts import prompts_hash
from rxneval.qa.records import QaRecord
from rxneval.qa.sets.articles import Library
from rxneval.qa.sets.questions import LANGUAGES, QaTask, Question
from rxneval.qa.sets.selection import Selection, recorded_revision, select
from rxneval.qa.summary import QaSummary, save_readers, summarise
from rxneval.qa.workload import judge_workload, likely_judge_workload, question_workload
from rxneval.runs.benchmark import Benchmark, Options, SharedResources
from rxneval.runs.folder import stored_info
from rxneval.runs.records import Evaluation, Item, RunInfo
from rxneval.support.parsing import from_options
from rxneval.support.progress import notify

if TYPE_CHECKING:
    from rxneval.models.checks import Need
    from rxneval.models.client import ModelClient


class QaSources(BaseModel, frozen=True):
    """Where the questions and articles come from, and what the judge costs."""

    data: str | Path = defaults.DATA
    lang: Literal["en", "zh", "both"] = defaults.LANGUAGE
    pdfs: Path | None = None
    judge_price: GivenPrice = None


class QaBenchmark(Benchmark[QaRecord]):
    """One model's run of SF-QA or FD-QA."""

    record_type, default_settings = QaRecord, QaExam().model_dump()
    _client: "ModelClient | None" = None
    _judge_client: "ModelClient | None" = None

    def __init__(
        self, task: QaTask, model: str, out: Path, options: Options, resources: SharedResources
    ):
        super().__init__(model, out, options, resources)
        self.task, self.sources = task, from_options(QaSources, options)
        self._is_built_in = model in BUILT_INS
        exam = from_options(QaExam, options)
        self._judge = None if self._is_built_in else self._choose_judge(exam.judge)
        if exam.tools and exam.blind:
            raise InputError("--tools would show what --blind withholds. Give one of them.")
        if exam.written and self._is_built_in:
            raise InputError(f"The built-in {model!r} picks an option, and --written shows none.")
        resolved = {
            "judge": self._judge.model if self._judge else None,
            "tools": exam.tools and not self._is_built_in,
        }
        self.exam = exam.model_copy(update=resolved)
        pdfs = self.sources.pdfs
        if pdfs is not None and not pdfs.is_dir():
            raise InputError(f"--pdfs must be a folder. There is no {str(pdfs)!r}.")

    def _choose_judge(self, requested: str | None) -> Judge | None:
        """Return the requested judge, else the run folder's judge, else the evaluated model."""
        if requested == NO_JUDGE:
            return None
        stored = stored_info(self.out)
        stored_judge = stored.settings.get("judge") if stored else None
        name = str(requested or stored_judge or self.model)
        return Judge.for_model(name, self.sources.judge_price, self.model, self.session.options)

    @cached_property
    def selection(self) -> Selection:
        data, language = str(self.sources.data), self.sources.lang
        languages = LANGUAGES if language == "both" else (language,)
        revision = recorded_revision(self.task, self.out) if data == "official" else None
        limit, written = self.scope.limit, self.exam.written
        return self.resources.open_once(
            select, self.task, data, languages, limit, revision, written
        )

    @cached_property
    def questions(self) -> dict[str, Question]:
        return {question.id: question for question in self.selection.questions}

    @cached_property
    def _materials(self) -> Materials:
        if self.task == "sfqa" or self.exam.blind or self._is_built_in:
            return Materials(self.exam, None)
        dois = {
            question.source.doi for question in self.selection.whole.questions if not question.flaw
        }
        return Materials(self.exam, Library(self.sources.pdfs or self.selection.pdfs, dois))

    def plan(self) -> RunInfo:
        settings = self.exam.model_dump()
        hashes = {"data": self.selection.data_hash}
        if not self._is_built_in:
            settings |= self.session.options.sampling
            hashes["prompts"] = prompts_hash(self.exam.written)
        return RunInfo(
            task=self.task,
            exam_version=EXAM_VERSION,
            model=self.model,
            data=self.selection.data,
            settings=settings,
            hashes=hashes,
            repeats=self.scope.repeats,
            items=self.selection.items,
        )

    def models_to_reach(self) -> dict[str, ModelOptions]:
        judges = {self._judge.model: self._judge.options} if self._judge else {}
        return {} if self._is_built_in else judges | {self.model: self.session.options}

    def connect(self) -> dict[str, JsonValue]:
        if not self._is_built_in:
            need: Need = "images"
            if self.exam.tools:
                need = "images and tools"
            elif self.exam.blind and self.task == "sfqa":
                need = "text"
            self._client = self.session.connect(self.model, need)
        if judge := self._judge:
            self._judge_client = self.session.connect(judge.model, "text", "judge", judge.options)
        return {"data": Path(self.sources.data).name, "limit": self.scope.limit}

    def prepare(self) -> Sequence[Evaluation]:
        reopen(self.folder)
        blocked = self._blocked(self.folder.records)
        for record in blocked.values():
            earlier = self.folder.records.get(record.id)
            if earlier is None or earlier.message != record.message:
                self.folder.append(record)
        ready = [evaluation for evaluation in self.info.evaluations if evaluation.id not in blocked]
        return sorted(ready, key=lambda evaluation: evaluation.item.cluster)

    async def evaluate(self, evaluation: Evaluation) -> QaRecord:
        question = self.questions[evaluation.item.id]
        earlier = self.folder.records.get(evaluation.id)
        record = earlier.model_copy(deep=True) if earlier else blank_record(evaluation, question)
        try:
            if record.reply is None:
                await self._ask(question, record, evaluation)
        except NotScoredError as error:
            return not_scored(record, error)
        return await self._marker.mark(record)

    @cached_property
    def _marker(self) -> Marker:
        return Marker(self.task, self._judge_client, self.folder.append, self.exam.all_prompts)

    async def _ask(self, question: Question, record: QaRecord, evaluation: Evaluation) -> None:
        record.images = stored_images(question, self.out)
        if self._client is None:
            record.reply = BUILT_INS[self.model](question, evaluation.seed(self.exam.seed))
            return
        renderer = self.resources.renderer
        parts = await asyncio.wrap_future(renderer.submit(self._materials.parts, question))
        record.images_sent = sum(isinstance(part, InlineImage) for part in parts)
        try:
            prompts = self.exam.all_prompts
            if self.exam.tools:
                from rxneval.qa.reading.dialogue import ToolReader  # loads Inspect and RDKit

                tools = await asyncio.wrap_future(renderer.submit(self._materials.tools, question))
                reader = ToolReader(self._client, prompts, self.folder, renderer)
                reply = await reader.read(evaluation, record, parts, tools)
            else:
                usage = record.usage.setdefault("model", Usage())
                reply = await self._client.ask(opening(fill(prompts["system"]), parts), usage)
        except (ContextOverflowError, RequestTooLargeError) as error:
            has_pages = record.images_sent > len(question.images)
            advice = " A lower --dpi or --max-pages makes it smaller." if has_pages else ""
            limit = "model's context" if isinstance(error, ContextOverflowError) else "request"
            message = f"The question does not fit the {limit}.{advice} {error}"
            raise NotScoredError("does_not_fit", message) from error
        record.reply, record.reply_fault = reply.message.text, reply.fault
        record.max_output_tokens = self._client.options.max_output_tokens

    def question_and_target(self, item: Item) -> tuple[str, str]:
        return self.questions[item.id].text or item.id, self.questions[item.id].key

    def finish(self) -> None:
        super().finish()
        save_readers(self.folder)

    def summarise(self, info: RunInfo, records: Mapping[str, QaRecord]) -> QaSummary:
        return summarise(info, records, self._materials.doubtful_matches)

    def forecast(self, records: dict[str, QaRecord]) -> Estimate:
        records |= reopened(self.info, records.values())
        blocked = self._blocked(records)
        remaining = [
            self.questions[evaluation.item.id]
            for evaluation in self._unasked(records)
            if evaluation.id not in blocked
        ]
        scored = [record for record in records.values() if record.is_scored]
        planned = [
            records[evaluation.id]
            for evaluation in self.info.evaluations
            if evaluation.id in records
        ]
        waiting = [record for record in planned if record.reason == "not_judged"]
        roles = []
        if not self._is_built_in:
            workload_of = partial(question_workload, has_tools=self.exam.tools)
            workloads = [
                workload_of(question.text, question.choices, self._materials.image_count(question))
                for question in remaining
            ]
            pilot = [
                (
                    workload_of(record.question, record.choices, record.images_sent),
                    record.usage["model"],
                )
                for record in scored + waiting
            ]
            roles.append(self.session.forecast(self.model, workloads, pilot))
        if judge := self._judge:
            workloads = [likely_judge_workload(scored)] * len(remaining)
            workloads += [judge_workload(record) for record in waiting]
            judged = [record for record in scored if record.read_by == "judge"]
            pilot = [(judge_workload(record), record.usage["judge"]) for record in judged]
            roles.append(
                self.session.forecast(judge.model, workloads, pilot, "judge", judge.options)
            )
        return self.session.estimate(len(remaining) + len(waiting), roles)

    def _unasked(self, records: Mapping[str, QaRecord]) -> list[Evaluation]:
        answered = {name for name, record in records.items() if record.reply is not None}
        return [evaluation for evaluation in self.info.evaluations if evaluation.id not in answered]

    def _blocked(self, records: Mapping[str, QaRecord]) -> dict[str, QaRecord]:
        """Tell the user which inputs are missing, and return the records that need them."""
        blocked = {}
        for evaluation in self._unasked(records):
            question = self.questions[evaluation.item.id]
            try:
                self._materials.check(question)
            except NotScoredError as error:
                blocked[evaluation.id] = not_scored(blank_record(evaluation, question), error)
        causes = Counter(record.message for record in blocked.values())
        if causes:
            notify(f"{len(blocked)} questions cannot be asked, and are not scored:")
            for cause, count in causes.items():
                notify(f"  {cause}  ({count} questions)")
        if any(cause.startswith("Missing") for cause in causes):
            notify("Save the articles in the folder of --pdfs DIR, and run the same command again.")
        for match in self._materials.doubtful_matches:
            notify(match)
        return blocked
