"""The figures and pages that go with questions."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from rxneval.errors import InputError, NotScoredError
from rxneval.models.content import InlineImage, Part
from rxneval.qa.exam import QaExam
from rxneval.qa.prompts import question_parts
from rxneval.qa.records import FIGURE_FOLDER
from rxneval.qa.sets.articles import Library
from rxneval.qa.sets.layout import store_picture
from rxneval.qa.sets.pages import open_pdf, render_pages
from rxneval.qa.sets.pictures import as_figure, as_option_image, read_picture
from rxneval.qa.sets.questions import Question

if TYPE_CHECKING:
    from rxneval.models.tools import Tool
    from rxneval.qa.reading.tools import ToolOutput

# Questions are asked cluster by cluster, so only the latest few are needed again.
_CACHED_CLUSTERS = 3


class Materials:
    """The images that go with questions. PDFium is not thread-safe, so neither is this."""

    def __init__(self, settings: QaExam, library: Library | None) -> None:
        self._settings, self._library = settings, library
        self._figure = lru_cache(_CACHED_CLUSTERS)(as_figure)
        self._pages = lru_cache(_CACHED_CLUSTERS)(self._render)

    @property
    def doubtful_matches(self) -> list[str]:
        """A warning for each PDF that was matched only by the DOI on its first page."""
        if self._library is None:
            return []
        return [
            f"{file} is taken for the article {doi}, only because its first page prints that DOI."
            for doi, file in self._library.matched_by_print.items()
        ]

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
        """Return the text and images that a model is sent for a question."""
        contents = [read_picture(picture) for picture in question.images]
        if question.task == "sfqa":
            figures = [] if self._settings.blind else [self._figure(contents[0])]
            return question_parts(question, figures, (), self._settings.all_prompts)
        pages = self._pages(self._library.pdf_of(question.source)) if self._library else []
        return question_parts(
            question,
            [as_option_image(content) for content in contents],
            pages,
            self._settings.all_prompts,
        )

    def tools(self, question: Question) -> "list[Tool[ToolOutput]]":
        from rxneval.qa.reading.tools import article_tools, figure_tools  # loads RDKit

        if self._library:
            return article_tools(self._library.pdf_of(question.source))
        return figure_tools(read_picture(question.images[0]))

    def _render(self, pdf: Path) -> list[InlineImage]:
        try:
            pages = render_pages(pdf, self._settings.dpi, self._settings.max_pages)
        except InputError as error:
            raise NotScoredError("bad_input", str(error)) from error
        return [InlineImage.of(page) for page in pages]


def stored_images(question: Question, run_folder: Path) -> tuple[str, ...]:
    """Copy a question's images into the run folder, which is all that a report reads."""
    return tuple(store_picture(run_folder, FIGURE_FOLDER, read_picture(p)) for p in question.images)
