"""Putting one question to a model."""

import asyncio
from collections.abc import Mapping
from concurrent.futures import Executor
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from rxneval.errors import InputError
from rxneval.qa.articles import Library
from rxneval.qa.controls import CONTROLS
from rxneval.qa.items import Question
from rxneval.qa.layout import store_picture
from rxneval.qa.marking import Marker, blank_record, not_scored
from rxneval.qa.pages import open_pdf, render_pages
from rxneval.qa.pictures import as_figure, as_option_image, read_picture
from rxneval.qa.prompts import question_parts
from rxneval.qa.records import FIGURE_FOLDER, QaRecord, QaSettings
from rxneval.runs.content import InlineImage, Part, user_message
from rxneval.runs.failures import ContextOverflowError, NotScoredError, RequestTooLargeError
from rxneval.runs.folder import RunFolder
from rxneval.runs.records import Evaluation, Usage

if TYPE_CHECKING:
    from rxneval.runs.models import ModelClient

# Questions are asked cluster by cluster, so only the latest few are needed again.
_CLUSTERS_KEPT = 3


class Materials:
    """The images that go with questions. Use it from one thread at a time, as PDFium demands."""

    def __init__(self, settings: QaSettings, library: Library | None) -> None:
        self._settings, self._library = settings, library
        self._figure = lru_cache(_CLUSTERS_KEPT)(as_figure)
        self._pages = lru_cache(_CLUSTERS_KEPT)(self._render)

    def check(self, question: Question) -> None:
        """Raise `NotScoredError` if something is missing."""
        if question.fault:
            raise NotScoredError("bad_input", f"Row {question.row}: {question.fault}")
        for picture in question.images:
            read_picture(picture)
        if self._library:
            self._library.pdf_of(question.source)

    def image_count(self, question: Question) -> int:
        """Return the number of images in `parts`, without making them."""
        if self._library is None:
            return 0 if self._settings.blind and question.task == "sfqa" else len(question.images)
        with open_pdf(self._library.pdf_of(question.source)) as article:
            return len(question.images) + len(range(len(article))[: self._settings.max_pages])

    def parts(self, question: Question) -> list[Part]:
        contents = [read_picture(picture) for picture in question.images]
        if question.task == "sfqa":
            figures = [] if self._settings.blind else [self._figure(contents[0])]
            return question_parts(question, figures, ())
        pages = self._pages(self._library.pdf_of(question.source)) if self._library else []
        return question_parts(question, [as_option_image(each) for each in contents], pages)

    def _render(self, pdf: Path) -> list[InlineImage]:
        try:
            pages = render_pages(pdf, self._settings.dpi, self._settings.max_pages)
        except InputError as error:
            raise NotScoredError("bad_input", str(error)) from error
        return [InlineImage.of(page) for page in pages]


def stored_images(question: Question, run_folder: Path) -> tuple[str, ...]:
    """Copy a question's images into the run folder, which is all that a report reads."""
    return tuple(store_picture(run_folder, FIGURE_FOLDER, read_picture(p)) for p in question.images)


class Examiner:
    """Evaluates the questions of one run. With no client, the run's model is a built-in."""

    def __init__(
        self,
        questions: Mapping[str, Question],
        folder: RunFolder[QaRecord],
        materials: Materials,
        renderer: Executor,
        client: "ModelClient | None",
        marker: Marker,
    ) -> None:
        self._questions, self._folder, self._materials = questions, folder, materials
        self._renderer, self._client, self._marker = renderer, client, marker

    async def evaluate(self, evaluation: Evaluation) -> QaRecord:
        question = self._questions[evaluation.item.id]
        earlier = self._folder.records.get(evaluation.id)
        record = earlier.model_copy(deep=True) if earlier else blank_record(evaluation, question)
        try:
            if record.reply is None:
                record.images = stored_images(question, self._folder.path)
                await self._get_reply(evaluation, question, record)
        except NotScoredError as error:
            return not_scored(record, error)
        return await self._marker.mark(record)

    async def _get_reply(
        self, evaluation: Evaluation, question: Question, record: QaRecord
    ) -> None:
        if self._client is None:
            seed = evaluation.seed(QaSettings.model_validate(self._folder.info.settings).seed)
            record.reply = CONTROLS[self._folder.info.model](question, seed)
            return
        parts = await asyncio.wrap_future(self._renderer.submit(self._materials.parts, question))
        record.images_sent = sum(isinstance(part, InlineImage) for part in parts)
        try:
            usage = record.usage.setdefault("model", Usage())
            reply = await self._client.ask([user_message(parts)], usage)
        except (ContextOverflowError, RequestTooLargeError) as error:
            has_pages = record.images_sent > len(question.images)
            advice = " A lower --dpi or --max-pages makes it smaller." if has_pages else ""
            limit = "model's context" if isinstance(error, ContextOverflowError) else "request"
            message = f"The question does not fit the {limit}.{advice} {error}"
            raise NotScoredError("does_not_fit", message) from error
        record.reply, record.reply_fault = reply.message.text, reply.fault
        record.max_output_tokens = self._client.options.max_output_tokens
