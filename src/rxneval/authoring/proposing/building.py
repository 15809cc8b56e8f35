"""`qa build`: importing articles, and proposing the questions that are still missing."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from pydantic import BaseModel

from rxneval import defaults
from rxneval.authoring.audit.blind import TRIES, BlindTrial, read_trials
from rxneval.authoring.audit.subjects import BLIND_FILE
from rxneval.authoring.content import Content, Figure
from rxneval.authoring.draft import INFO_FILE, Article, Proposal
from rxneval.authoring.intake import import_article, known_articles
from rxneval.authoring.proposing.full_document import ask_about_article, read_article_question
from rxneval.authoring.proposing.prompts import QUESTIONS_PER_PROPOSAL
from rxneval.authoring.proposing.rewriting import Rewriter, content_fingerprint
from rxneval.authoring.proposing.single_figure import (
    Answered,
    add_wrong_options,
    ask_questions,
    read_figure_question,
)
from rxneval.errors import InputError, NotScoredError, StoppedError
from rxneval.models.content import InlineImage
from rxneval.models.errors import ApiError, ContextOverflowError
from rxneval.models.estimate import IMAGE_TOKENS, REPLY_TOKENS, Estimate, LongestDialogue, Workload
from rxneval.models.options import ModelOptions
from rxneval.models.prices import GivenPrice
from rxneval.models.usage import Usage, total_usage
from rxneval.qa.exam import PAPER_DPI
from rxneval.qa.marking.marker import Judge
from rxneval.qa.sets.pages import render_pages
from rxneval.qa.sets.pictures import as_figure, read_picture
from rxneval.runs.session import Session
from rxneval.support.identity import now
from rxneval.support.output import locked
from rxneval.support.parsing import parse
from rxneval.support.progress import notify
from rxneval.workers.batch import JobResult

if TYPE_CHECKING:
    from rxneval.models.client import ModelClient

# Assumptions for a dry run's estimate.
_PROMPT_TOKENS = 800
_QUESTIONS_TOKENS = 1500
_BLIND_PROMPT_TOKENS = 250
_ANSWERED_SHARE = 0.5  # of the questions, those that a blind check answers
_TRIES_EACH = 2.7


class BlindCheck(BaseModel, frozen=True):
    """The model that tries the proposed questions blind, and the limit on rewriting rounds."""

    model: str | None = None  # by default, the proposer
    price: GivenPrice = None
    rounds: int = defaults.REWRITE_ROUNDS

    def model_and_options(self, proposer: str, options: ModelOptions) -> tuple[str, ModelOptions]:
        """Return the model and its options. Another model shares only what a judge would."""
        if self.model is None or self.model == proposer:
            return proposer, options
        other = Judge.for_model(self.model, self.price, proposer, options)
        return other.model, other.options


_DEFAULT_CHECK = BlindCheck()


class BuildSummary(BaseModel):
    """The totals for the articles that were given, including the work of earlier builds."""

    articles: int = 0
    figures: int = 0
    without_reaction: int = 0
    sfqa: int = 0
    fdqa: int = 0
    rewritten: int = 0  # times that a question was replaced, because it was answered blind
    answered_blind: int = 0  # questions that still were, after the last round
    no_blind_answer: int = 0  # questions whose blind check ended in a reply with no answer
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
        proposal = self.proposal
        return proposal is not None and proposal.is_finished

    def workload(self, rounds: int, is_new: bool) -> Workload:
        """Estimate the proposer's work: all of it if `is_new`, or else what is left."""
        earlier = None if is_new else self.proposal
        steps = 2 if self.figure else 1
        if earlier:
            steps = 0 if earlier.unchecked else 1
            rounds = max(rounds - earlier.rounds, 0)
        shares = (_ANSWERED_SHARE**number for number in range(1, rounds + 1))
        calls = steps + sum(1 - (1 - share) ** QUESTIONS_PER_PROPOSAL for share in shares)
        sent = _PROMPT_TOKENS + IMAGE_TOKENS * (1 if self.figure else self.article.info.page_count)
        # A faulty reply is sent back once.
        longest = (LongestDialogue(2, sent),) * (steps + rounds)
        return Workload(calls, calls * sent, calls * (REPLY_TOKENS + _QUESTIONS_TOKENS), longest)

    def blind_workload(self, rounds: int, is_new: bool) -> Workload:
        """Estimate the blind checks: one of the proposal, and one after each round."""
        earlier = None if is_new else self.proposal
        first = min(earlier.rounds, rounds) if earlier else 0
        shares = [_ANSWERED_SHARE**number for number in range(first, rounds + 1)]
        calls = QUESTIONS_PER_PROPOSAL * _TRIES_EACH * sum(shares)
        # About half of FD-QA's questions have four pictures.
        pictures = 0 if self.figure else 4 * IMAGE_TOKENS
        longest = LongestDialogue(1, _BLIND_PROMPT_TOKENS + pictures)
        sent = calls * (_BLIND_PROMPT_TOKENS + pictures / 2)
        most = (longest,) * (QUESTIONS_PER_PROPOSAL * TRIES * len(shares))
        return Workload(calls, sent, calls * REPLY_TOKENS, most)

    def trials(self, questions: Sequence[Content]) -> list[BlindTrial]:
        """Return what this build's blind check found for those that it asked."""
        trials = read_trials([self.article.file(BLIND_FILE)])
        stored = {trial.fingerprint: trial for trial in trials if trial.by_build}
        if not stored:
            return []
        fingerprints = [content_fingerprint(question) for question in questions]
        return [stored[key] for key in fingerprints if key in stored]


def build(
    pdfs: Sequence[Path],
    draft: Path,
    model: str,
    options: ModelOptions,
    limit: int | None = None,
    check: BlindCheck | None = _DEFAULT_CHECK,
) -> BuildSummary:
    """Propose questions on articles, and skip the work that is already finished.

    Args:
        pdfs: PDF files, or folders of them.
        draft: The draft's folder, which is created if need be.
        model: The model that proposes the questions.
        options: That model's options.
        limit: Work on only the first `limit` figures and articles.
        check: The blind check, or None for no check.

    Returns:
        The totals. Unreadable PDFs and failed requests are listed there, and not raised.
    """
    session, summary = Session(draft, options), BuildSummary()
    client = session.connect(model, "images")
    blind = None
    if check:
        blind_model, blind_options = check.model_and_options(model, options)
        blind = session.connect(blind_model, "images", "blind", blind_options)
    rounds = check.rounds if check else 0
    with locked(draft), ThreadPoolExecutor(1) as renderer:
        jobs = _jobs(pdfs, draft, draft, summary)
        remaining = [name for name, job in list(jobs.items())[:limit] if not job.is_finished]

        async def work(name: str) -> JobResult:
            try:
                count = await _propose(jobs[name], client, blind, rounds, renderer)
            except (NotScoredError, ContextOverflowError, InputError) as error:
                summary.failures[name] = str(error)
                return JobResult("failed", str(error), isinstance(error, ApiError))
            summary.failures.pop(name, None)
            if count == 0:
                return JobResult("shows no reaction")
            return JobResult("proposed", f"{count} questions")

        try:
            session.batch("build", remaining, work).run()
        except StoppedError as stop:
            summary.stopped = str(stop)
    for job in jobs.values():
        proposal = job.proposal
        count = len(proposal.questions) if proposal else 0
        if proposal:
            trials = job.trials(proposal.questions)
            summary.rewritten += len(proposal.replaced)
            summary.answered_blind += sum(trial.is_answerable for trial in trials)
            summary.no_blind_answer += sum(None in trial.right for trial in trials)
        if not job.is_finished:
            summary.remaining += 1
        if job.figure:
            summary.figures += 1
            summary.sfqa += count
            if job.is_finished and count == 0:
                summary.without_reaction += 1
        else:
            summary.articles += 1
            summary.fdqa += count
    summary.spent = session.meter.total
    return summary


def estimate_build(
    pdfs: Sequence[Path],
    draft: Path,
    model: str,
    options: ModelOptions,
    limit: int | None = None,
    check: BlindCheck | None = _DEFAULT_CHECK,
) -> Estimate:
    """Estimate `build`. New articles are cropped in a temporary folder, to count their figures."""
    session = Session(draft, options)
    with TemporaryDirectory(prefix="rxneval-") as scratch:
        summary = BuildSummary()
        jobs = list(_jobs(pdfs, draft, Path(scratch), summary).values())
        if not jobs:
            raise InputError(summary.bad_files[0])
        remaining = [job for job in jobs[:limit] if not job.is_finished]
        done = [
            (job, proposal) for job in jobs if (proposal := job.proposal) and proposal.is_finished
        ]
        blind_model, blind_options = (
            check.model_and_options(model, options) if check else (None, options)
        )
        rounds = check.rounds if check else 0
        comparable = [
            (job, proposal)
            for job, proposal in done
            if (proposal.model, proposal.blind_model) == (model, blind_model)
        ]
        work = [job.workload(rounds, is_new=False) for job in remaining]
        pilot = [
            (job.workload(rounds, is_new=True), proposal.usage) for job, proposal in comparable
        ]
        roles = [session.forecast(model, [workload for workload in work if workload.calls], pilot)]
        if blind_model:
            work = [job.blind_workload(rounds, is_new=False) for job in remaining]
            pilot = [
                (job.blind_workload(rounds, is_new=True), _blind_usage(job, proposal))
                for job, proposal in comparable
            ]
            roles.append(session.forecast(blind_model, work, pilot, "blind", blind_options))
    return session.estimate(len(remaining), roles)


def _blind_usage(job: _Job, proposal: Proposal) -> Usage:
    trials = job.trials((*proposal.questions, *proposal.replaced))
    return total_usage(trial.usage for trial in trials)


def _jobs(pdfs: Sequence[Path], draft: Path, home: Path, summary: BuildSummary) -> dict[str, _Job]:
    """Articles that the draft lacks are put in `home`. One that cannot be read is skipped."""
    if (draft / INFO_FILE).exists():
        raise InputError(f"{draft} is one article's folder. --out needs the draft that holds it.")
    known, jobs = known_articles(draft), {}
    for pdf in _pdf_files(pdfs):
        try:
            count_before = len(known)
            article = import_article(pdf, home, known)
            article.questions()  # so that a damaged file is found before anything is paid for
        except InputError as error:
            summary.bad_files.append(str(error))
            notify(f"Skipped {error}")
            continue
        if len(known) > count_before:
            doi = article.info.source.doi or f"no DOI found; it can be put in {INFO_FILE}"
            notify(f"{pdf.name}: {len(article.info.figures)} figures, {doi}")
        for subject, figure in zip(article.subjects, [*article.info.figures, None], strict=True):
            jobs[f"{article.name}/{subject}"] = _Job(article, subject, figure)
    return jobs


def _pdf_files(paths: Sequence[Path]) -> list[Path]:
    files = []
    for path in paths:
        inside = sorted(path.glob("[!.]*.[pP][dD][fF]")) if path.is_dir() else [path]
        if not inside:
            raise InputError(f"{path}: holds no PDF.")
        files += inside
    return files


async def _propose(
    job: _Job, client: "ModelClient", blind: "ModelClient | None", rounds: int, renderer: Executor
) -> int:
    """Propose one job's questions, and return how many there are.

    Each step is saved, so that no reply is paid for twice. The questions reach the review only at
    the end, so that none is rewritten while it is being reviewed.
    """
    article = job.article
    proposal = job.proposal or Proposal(model=client.name, is_finished=False)
    rng = Random(f"{article.info.sha256} {job.subject}")
    if job.figure is None:
        pages = await asyncio.wrap_future(renderer.submit(render_pages, article.pdf, PAPER_DPI))
        images = [InlineImage.of(page) for page in pages]
        read = partial(read_article_question, page_count=len(pages), rng=rng)
    else:
        images = [as_figure(read_picture(article.picture(job.figure.image)))]
        read = partial(read_figure_question, figure=job.figure, rng=rng)
    if not proposal.unchecked:
        questions = await _first_questions(job, proposal, client, images, rng)
        proposal = proposal.model_copy(update={"answered": (), "unchecked": tuple(questions)})
    if blind and proposal.unchecked:
        article.save_proposal(job.subject, proposal)
        rewriter = Rewriter(client, blind, article, job.subject, images, read)
        proposal = await rewriter.run(proposal, rounds)
    finished = {
        "is_finished": True,
        "time": now(),
        "questions": proposal.unchecked,
        "unchecked": (),
        "blind_model": blind.name if blind else None,
    }
    article.save_proposal(job.subject, proposal.model_copy(update=finished))
    return len(proposal.unchecked)


async def _first_questions(
    job: _Job, proposal: Proposal, client: "ModelClient", images: list[InlineImage], rng: Random
) -> list[Content]:
    if job.figure is None:
        return await ask_about_article(client, images, rng, proposal.usage)
    if job.proposal:
        answered = [parse(Answered, question, job.subject) for question in proposal.answered]
    else:
        answered = await ask_questions(client, job.figure, images[0], rng, proposal.usage)
        stored = tuple(question.model_dump() for question in answered)
        job.article.save_proposal(job.subject, proposal.model_copy(update={"answered": stored}))
    return await add_wrong_options(client, job.figure, images[0], answered, rng, proposal.usage)
