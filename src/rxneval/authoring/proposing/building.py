"""`qa build`: taking articles in, and working through what has not been proposed yet."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from pydantic import BaseModel

from rxneval.authoring.content import Figure
from rxneval.authoring.draft import INFO_FILE, Article, Proposal
from rxneval.authoring.intake import known_articles, take_in
from rxneval.authoring.proposing.full_document import ask_about_article
from rxneval.authoring.proposing.single_figure import Answered, add_wrong_options, ask_questions
from rxneval.errors import InputError, NotScoredError, StoppedError
from rxneval.models.content import InlineImage
from rxneval.models.errors import ApiError, ContextOverflowError
from rxneval.models.estimate import IMAGE_TOKENS, REPLY_TOKENS, Estimate, Workload
from rxneval.models.options import ModelOptions
from rxneval.models.usage import Usage
from rxneval.qa.exam import PAPER_DPI
from rxneval.qa.sets.pages import render_pages
from rxneval.qa.sets.pictures import as_figure, read_picture
from rxneval.runs.session import Session
from rxneval.support.output import locked
from rxneval.support.parsing import parse
from rxneval.support.progress import notify
from rxneval.workers.batch import JobEnd

if TYPE_CHECKING:
    from rxneval.models.client import ModelClient

_PROMPT_TOKENS, _QUESTIONS_TOKENS = 800, 1500


class Built(BaseModel):
    """The state of the articles that were named, earlier work included."""

    articles: int = 0
    figures: int = 0
    without_reaction: int = 0
    sfqa: int = 0
    fdqa: int = 0
    remaining: int = 0  # figures and articles that still lack their questions
    bad_files: list[str] = []
    failures: dict[str, str] = {}
    stopped: str | None = None
    spent: Usage = Usage()


@dataclass(frozen=True)
class _Job:
    article: Article
    subject: str
    figure: Figure | None  # None for the whole article

    @property
    def proposal(self) -> Proposal | None:
        return self.article.proposal(self.subject)

    @property
    def is_finished(self) -> bool:
        return (proposal := self.proposal) is not None and proposal.is_finished

    @property
    def workload(self) -> Workload:
        calls, images = (2, 2) if self.figure else (1, self.article.info.page_count)
        sent = calls * _PROMPT_TOKENS + images * IMAGE_TOKENS
        return Workload(calls, sent, calls * (REPLY_TOKENS + _QUESTIONS_TOKENS))


def build(
    pdfs: Sequence[Path], draft: Path, model: str, options: ModelOptions, limit: int | None = None
) -> Built:
    session, built = Session(draft, options), Built()
    client = session.connect(model, "images")
    with locked(draft), ThreadPoolExecutor(1) as renderer:
        jobs = _jobs(pdfs, draft, draft, built)
        left = [name for name, job in list(jobs.items())[:limit] if not job.is_finished]

        async def work(name: str) -> JobEnd:
            try:
                count = await _propose(jobs[name], client, renderer)
            except (NotScoredError, ContextOverflowError, InputError) as error:
                built.failures[name] = str(error)
                return JobEnd("failed", str(error), isinstance(error, ApiError))
            built.failures.pop(name, None)
            return (
                JobEnd("proposed", f"{count} questions") if count else JobEnd("shows no reaction")
            )

        try:
            session.batch("build", left, work).run()
        except StoppedError as stop:
            built.stopped = str(stop)
    for job in jobs.values():
        count = len(proposal.questions) if (proposal := job.proposal) else 0
        built.remaining += not job.is_finished
        if job.figure:
            built.figures += 1
            built.sfqa += count
            built.without_reaction += job.is_finished and not count
        else:
            built.articles += 1
            built.fdqa += count
    built.spent = session.meter.total
    return built


def estimate_build(
    pdfs: Sequence[Path], draft: Path, model: str, options: ModelOptions, limit: int | None = None
) -> Estimate:
    """New articles are cropped in a temporary folder, to count their figures."""
    session = Session(draft, options)
    with TemporaryDirectory(prefix="rxneval-") as scratch:
        built = Built()
        jobs = list(_jobs(pdfs, draft, Path(scratch), built).values())
        if not jobs:
            raise InputError(built.bad_files[0])
        left = [job.workload for job in jobs[:limit] if not job.is_finished]
        done = [(job.workload, job.proposal) for job in jobs if job.is_finished]
    pilot = [(guess, each.usage) for guess, each in done if each and each.model == model]
    return session.estimate(len(left), [session.forecast(model, left, pilot)])


def _jobs(pdfs: Sequence[Path], draft: Path, home: Path, built: Built) -> dict[str, _Job]:
    """Articles that the draft lacks are put in `home`. One that cannot be read is skipped."""
    if (draft / INFO_FILE).exists():
        raise InputError(f"{draft} is one article's folder. --out needs the draft that holds it.")
    known, jobs = known_articles(draft), {}
    for pdf in _files(pdfs):
        try:
            count_before = len(known)
            article = take_in(pdf, home, known)
            article.questions()  # so that a damaged file is found before anything is paid for
        except InputError as error:
            built.bad_files.append(str(error))
            notify(f"Skipped {error}")
            continue
        if len(known) > count_before:
            doi = article.info.source.doi or f"no DOI found; it can be put in {INFO_FILE}"
            notify(f"{pdf.name}: {len(article.info.figures)} figures, {doi}")
        for subject, figure in zip(article.subjects, [*article.info.figures, None], strict=True):
            jobs[f"{article.name}/{subject}"] = _Job(article, subject, figure)
    return jobs


def _files(paths: Sequence[Path]) -> list[Path]:
    files = []
    for path in paths:
        inside = sorted(path.glob("[!.]*.[pP][dD][fF]")) if path.is_dir() else [path]
        if not inside:
            raise InputError(f"{path}: holds no PDF.")
        files += inside
    return files


async def _propose(job: _Job, client: "ModelClient", renderer: Executor) -> int:
    """Save after each step, so that no reply is paid for twice. Return the questions made."""
    article, earlier = job.article, job.proposal
    rng = Random(f"{article.info.sha256} {job.subject}")
    usage = earlier.usage if earlier else Usage()
    model = earlier.model if earlier else client.name
    if job.figure is None:
        pages = await asyncio.wrap_future(renderer.submit(render_pages, article.pdf, PAPER_DPI))
        questions = await ask_about_article(client, [InlineImage.of(p) for p in pages], rng, usage)
    else:
        picture = as_figure(read_picture(article.picture(job.figure.image)))
        if earlier:
            answered = [parse(Answered, each, job.subject) for each in earlier.answered]
        else:
            answered = await ask_questions(client, job.figure, picture, rng, usage)
            stored = tuple(each.model_dump() for each in answered)
            halfway = Proposal(model=model, is_finished=False, answered=stored, usage=usage)
            article.save_proposal(job.subject, halfway)
        questions = await add_wrong_options(client, job.figure, picture, answered, rng, usage)
    proposal = Proposal(model=model, is_finished=True, questions=tuple(questions), usage=usage)
    article.save_proposal(job.subject, proposal)
    return len(questions)
