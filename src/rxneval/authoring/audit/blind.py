"""Finding the questions that a model can answer without the figure or the article."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel

from rxneval.authoring.audit.subjects import BLIND_FILE, Finding, Subject, Version
from rxneval.authoring.wording import depends_on_order
from rxneval.errors import InputError, NotScoredError, StoppedError
from rxneval.models.content import user_message
from rxneval.models.errors import ContextOverflowError
from rxneval.models.estimate import IMAGE_TOKENS, REPLY_TOKENS, Estimate, Workload, text_tokens
from rxneval.models.options import ModelOptions
from rxneval.models.usage import Usage
from rxneval.qa.marking.extraction import extract_answer
from rxneval.qa.prompts import question_parts
from rxneval.qa.sets.options import split_options
from rxneval.qa.sets.pictures import as_option_image, read_picture
from rxneval.qa.sets.questions import LANGUAGE_NAMES, OPTION_LETTERS, Language, Question
from rxneval.runs.session import Session
from rxneval.support.identity import digest
from rxneval.support.journal import append_entry, mend_last_line, read_entries
from rxneval.support.output import locked
from rxneval.workers.batch import JobEnd

if TYPE_CHECKING:
    from rxneval.models.client import ModelClient

TRIES = 4  # all must be right, with SF-QA's key at each letter in turn
_EXPECTED_TRIES = 1.7
_BLINDFOLD = "The figure or article is not available. Give your best answer without it."


class BlindTrial(BaseModel, frozen=True):
    """One line of `blind.jsonl`. It counts for as long as the question stays the same."""

    format_version: int = 1
    fingerprint: str
    model: str
    sampling: str
    right: tuple[bool | None, ...]  # None for a reply with no answer; ends at the first miss
    usage: Usage

    @property
    def is_answerable(self) -> bool:
        return self.right == (True,) * TRIES


class BlindSummary(BaseModel, frozen=True):
    model: str
    total: int
    asked: int
    unanswered: int  # of those asked, at the first try
    right_at_first: int
    always_right: int
    stopped: str | None = None


def fingerprint(version: Version) -> str:
    return digest(version.stem, version.key, *(choice.meaning for choice in version.choices))


def read_trials(files: Iterable[Path]) -> list[BlindTrial]:
    trials = []
    for file in dict.fromkeys(files):
        trials += list(read_entries(file, BlindTrial))
        if any(trial.format_version > 1 for trial in trials):
            raise InputError(f"{file}: written by a newer rxneval. Upgrade rxneval.")
    return trials


def blind_findings(subjects: Sequence[Subject], trials: Sequence[BlindTrial]) -> Iterator[Finding]:
    models = {trial.fingerprint: trial.model for trial in trials if trial.is_answerable}
    for subject in subjects if models else ():
        needed = "figure" if subject.task == "sfqa" else "article"
        for language, version in subject.versions.items():
            if model := models.get(fingerprint(version)):
                message = (
                    f"{model} answered it in {LANGUAGE_NAMES[language]} without the {needed}, "
                    f"{TRIES} times in {TRIES}."
                )
                yield Finding(
                    check="blind", severity="warning", message=message, question=subject.name
                )


@dataclass(frozen=True)
class _BlindJob:
    version: Version
    file: Path


class BlindTest:
    """`out` takes the transcripts and the spending, and a finished set's results."""

    def __init__(
        self,
        subjects: Sequence[Subject],
        languages: Sequence[Language],
        model: str,
        options: ModelOptions,
        out: Path,
    ) -> None:
        self._model, self._out, self._session = model, out, Session(out, options)
        self._sampling = json.dumps(options.sampling)
        self._jobs = {
            f"{subject.name} {language}": _BlindJob(version, subject.blind_file or out / BLIND_FILE)
            for subject in subjects
            for language, version in subject.versions.items()
            if language in languages
        }

    def trials(self) -> dict[str, BlindTrial]:
        """Return this model's results so far, by job."""
        stored = {
            trial.fingerprint: trial
            for trial in read_trials(job.file for job in self._jobs.values())
            if (trial.model, trial.sampling) == (self._model, self._sampling)
        }
        marks = {name: fingerprint(job.version) for name, job in self._jobs.items()}
        return {name: stored[mark] for name, mark in marks.items() if mark in stored}

    def estimate(self) -> Estimate:
        done = self.trials()
        guesses = {name: _workload(job.version) for name, job in self._jobs.items()}
        left = [guess for name, guess in guesses.items() if name not in done]
        pilot = [(guesses[name], trial.usage) for name, trial in done.items()]
        forecast = self._session.forecast(self._model, left, pilot, role="blind")
        return self._session.estimate(len(left), [forecast])

    def run(self) -> BlindSummary:
        choices = (choice for job in self._jobs.values() for choice in job.version.choices)
        has_pictures = any(choice.length is None for choice in choices)
        client = self._session.connect(self._model, "images" if has_pictures else "text", "blind")
        stopped = None
        with locked(self._out):
            done = self.trials()  # first, so that a file that is not ours is refused unchanged
            for file in {job.file for job in self._jobs.values()}:
                mend_last_line(file)
            left = [name for name in self._jobs if name not in done]
            try:
                self._session.batch("audit", left, lambda name: self._try(client, name)).run()
            except StoppedError as stop:
                stopped = str(stop)
        trials = self.trials().values()
        return BlindSummary(
            model=self._model,
            total=len(self._jobs),
            asked=len(trials),
            unanswered=sum(trial.right[0] is None for trial in trials),
            right_at_first=sum(trial.right[0] is True for trial in trials),
            always_right=sum(trial.is_answerable for trial in trials),
            stopped=stopped,
        )

    async def _try(self, client: "ModelClient", name: str) -> JobEnd:
        job, usage = self._jobs[name], Usage()
        original = job.version.question()
        right: list[bool | None] = []
        try:
            while len(right) < TRIES and all(right):
                right.append(await _is_right(client, _turned(original, len(right)), usage))
        except (NotScoredError, ContextOverflowError) as error:
            return JobEnd("not asked", str(error), try_again=True)
        mark, model, sampling = fingerprint(job.version), self._model, self._sampling
        trial = BlindTrial(
            fingerprint=mark, model=model, sampling=sampling, right=(*right,), usage=usage
        )
        append_entry(job.file, trial)
        return JobEnd("asked")


def _turned(question: Question, steps: int) -> Question:
    if question.task == "fdqa" or depends_on_order(question.choices):
        return question
    key = OPTION_LETTERS[OPTION_LETTERS.index(question.key) - steps]
    return replace(question, choices=question.choices[steps:] + question.choices[:steps], key=key)


async def _is_right(client: "ModelClient", question: Question, usage: Usage) -> bool | None:
    options = question.images if question.task == "fdqa" else ()
    parts = question_parts(question, [as_option_image(read_picture(p)) for p in options], ())
    reply = await client.ask([user_message([*parts, _BLINDFOLD])], usage)
    stem, choices = split_options(question.text, question.choices)
    answer = (
        None if reply.fault else extract_answer(question.task, reply.message.text, choices, stem)
    )
    return answer == question.key if answer else None


def _workload(version: Version) -> Workload:
    tokens = 60 + text_tokens(version.stem)
    tokens += sum(IMAGE_TOKENS if c.length is None else c.length // 3 for c in version.choices)
    return Workload(_EXPECTED_TRIES, _EXPECTED_TRIES * tokens, _EXPECTED_TRIES * REPLY_TOKENS)
