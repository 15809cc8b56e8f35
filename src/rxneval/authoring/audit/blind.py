"""Finding the questions that a model can answer without the figure or the article."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field

from rxneval.authoring.audit.subjects import BLIND_FILE, Finding, Subject, Version, draft_versions
from rxneval.authoring.wording import depends_on_order
from rxneval.errors import InputError, NotScoredError, StoppedError
from rxneval.models.content import user_message
from rxneval.models.errors import ContextOverflowError
from rxneval.models.estimate import (
    IMAGE_TOKENS,
    REPLY_TOKENS,
    Estimate,
    LongestDialogue,
    Workload,
    text_tokens,
)
from rxneval.models.options import ModelOptions
from rxneval.models.usage import Usage
from rxneval.qa.marking.extraction import extract_answer, visible_text
from rxneval.qa.prompts import PROMPTS, question_parts
from rxneval.qa.sets.pictures import as_option_image, read_picture
from rxneval.qa.sets.questions import (
    LANGUAGE_NAMES,
    OPTION_LETTERS,
    Language,
    Question,
    split_options,
)
from rxneval.runs.session import Session
from rxneval.support.identity import digest
from rxneval.support.journal import append_entry, read_entries, repair_last_line
from rxneval.support.output import locked
from rxneval.workers.batch import JobResult

if TYPE_CHECKING:
    from rxneval.models.client import ModelClient

TRIES = 4  # all must be right, with SF-QA's key at each letter in turn
BUILD_LANGUAGE: Language = "en"  # what `qa build` checks in
_EXPECTED_TRIES = 1.7
# SF-QA's own instruction is left out, since it forbids giving a reason.
_PROMPTS = PROMPTS | {
    "sfqa_en": "Question: $question\nOptions:\n$options",
    "sfqa_zh": "问题：$question\n选项：\n$options",
}
_INSTRUCTION = (
    "\nThe figure or article is not available. Give your best answer without it, and guess if "
    "you must. First say in one or two sentences what points to it: chemistry, the wording, or a "
    'pattern in the options. Then end with a line of its own: "Answer:" and {form}.'
)
_FORMS = {"sfqa": "one letter", "fdqa": "the letters"}
_STORED_REASON_CHARACTERS, _SHOWN_REASON_CHARACTERS = 1500, 300


class BlindTrial(BaseModel, frozen=True):
    """One line of `blind.jsonl`. A line is added after each try, and the last one counts."""

    format_version: int = 1
    fingerprint: str
    model: str
    sampling: str
    right: tuple[bool | None, ...] = ()  # None for a reply with no answer; ends at the first miss
    usage: Usage = Field(default_factory=Usage)
    reasoning: str = ""  # the first reply, which saw the options in the question's own order
    by_build: bool = False  # if so, being answerable keeps the question out of the export

    @property
    def is_answerable(self) -> bool:
        return self.right == (True,) * TRIES

    @property
    def is_finished(self) -> bool:
        return self.is_answerable or not all(self.right)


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


def latest_trials(files: Iterable[Path], model: str, sampling: str) -> dict[str, BlindTrial]:
    """Return one model's trials by fingerprint, unfinished ones included."""
    return {
        trial.fingerprint: trial
        for trial in read_trials(files)
        if (trial.model, trial.sampling) == (model, sampling)
    }


def blind_findings(subjects: Sequence[Subject], trials: Sequence[BlindTrial]) -> Iterator[Finding]:
    """What `qa build` could not fix is an error. What only an audit found is a warning."""
    answered = {trial.fingerprint: trial for trial in trials if trial.is_answerable}
    flagged = {each.fingerprint: each for each in trials if each.is_answerable and each.by_build}
    for subject in subjects if answered else ():
        if flagged and (trial := _standing_flag(subject, flagged, trials)):
            reason = shorten(trial.reasoning, _SHOWN_REASON_CHARACTERS, placeholder=" …")
            message = (
                f"As proposed, {_answered_by(trial.model, subject, BUILD_LANGUAGE)} It is not "
                f"exported unless this is overruled. The model said: “{reason}”"
            )
            yield Finding(check="blind", severity="error", message=message, question=subject.name)
            continue
        for language, version in subject.versions.items():
            if trial := answered.get(fingerprint(version)):
                message = _answered_by(trial.model, subject, language)
                yield Finding(
                    check="blind", severity="warning", message=message, question=subject.name
                )


def blind_error(subject: Subject, trials: Sequence[BlindTrial]) -> str | None:
    """Return the finding that keeps a question out of the export, unless it was overruled."""
    for finding in blind_findings([subject], trials):
        if finding.severity == "error" and not subject.overruled_by(finding):
            return finding.message
    return None


def _standing_flag(
    subject: Subject, flagged: Mapping[str, BlindTrial], trials: Sequence[BlindTrial]
) -> BlindTrial | None:
    """An edit may only fix a typing error, so the flag stays until its model fails on the edit."""
    if subject.history is None:
        return None
    proposed = draft_versions(subject.history.revisions[0].content).get(BUILD_LANGUAGE)
    flag = flagged.get(fingerprint(proposed)) if proposed else None
    if flag is None or BUILD_LANGUAGE not in subject.versions:
        return flag
    current = fingerprint(subject.versions[BUILD_LANGUAGE]), flag.model
    again = [t for t in trials if t.is_finished and (t.fingerprint, t.model) == current]
    is_cleared = bool(again) and not any(trial.is_answerable for trial in again)
    return None if is_cleared else flag


def _answered_by(model: str, subject: Subject, language: Language) -> str:
    needed = "figure" if subject.task == "sfqa" else "article"
    return (
        f"{model} answered it in {LANGUAGE_NAMES[language]} without the {needed}, "
        f"{TRIES} times in {TRIES}."
    )


async def finish_trial(
    client: "ModelClient", version: Version, trial: BlindTrial, file: Path
) -> BlindTrial:
    """Ask until the first miss or the last try, and append the trial to `file` after each reply.

    Raises `NotScoredError` if a request fails, or a reply is cut off before its answer.
    """
    original = version.question()
    while not trial.is_finished:
        usage = trial.usage.model_copy(deep=True)
        is_right, text = await _ask(client, _turned(original, len(trial.right)), usage)
        reasoning = trial.reasoning if trial.right else text[-_STORED_REASON_CHARACTERS:]
        changes = {"right": (*trial.right, is_right), "usage": usage, "reasoning": reasoning}
        trial = trial.model_copy(update=changes)
        append_entry(file, trial)
    return trial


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
        """Return this model's finished trials, by job."""
        return {name: trial for name, trial in self._progress().items() if trial.is_finished}

    def _progress(self) -> dict[str, BlindTrial]:
        files = (job.file for job in self._jobs.values())
        stored = latest_trials(files, self._model, self._sampling)
        marks = {name: fingerprint(job.version) for name, job in self._jobs.items()}
        return {
            name: stored.get(mark)
            or BlindTrial(fingerprint=mark, model=self._model, sampling=self._sampling)
            for name, mark in marks.items()
        }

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
            progress = self._progress()  # first, so that a foreign file is refused unchanged
            for file in {job.file for job in self._jobs.values()}:
                repair_last_line(file)
            left = [name for name, trial in progress.items() if not trial.is_finished]

            async def work(name: str) -> JobResult:
                job = self._jobs[name]
                try:
                    await finish_trial(client, job.version, progress[name], job.file)
                except (NotScoredError, ContextOverflowError) as error:
                    progress[name] = self._progress()[name]
                    return JobResult("not asked", str(error), try_again=True)
                return JobResult("asked")

            try:
                self._session.batch("audit", left, work).run()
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


def _turned(question: Question, steps: int) -> Question:
    if question.task == "fdqa" or depends_on_order(question.choices):
        return question
    key = OPTION_LETTERS[OPTION_LETTERS.index(question.key) - steps]
    return replace(question, choices=question.choices[steps:] + question.choices[:steps], key=key)


async def _ask(client: "ModelClient", question: Question, usage: Usage) -> tuple[bool | None, str]:
    """Return whether the reply is right, or None if it has no answer, and its text."""
    options = question.images if question.task == "fdqa" else ()
    pictures = [as_option_image(read_picture(each)) for each in options]
    parts = question_parts(question, pictures, (), _PROMPTS)
    instruction = _INSTRUCTION.format(form=_FORMS[question.task])
    reply = await client.ask([user_message([*parts, instruction])], usage)
    if reply.fault == "cut_off":  # no sign that the question needs its figure
        raise NotScoredError("unfinished", "A blind reply was cut off. Raise --max-output-tokens.")
    text = visible_text(reply.message.text).strip()
    stem, choices = split_options(question.text, question.choices)
    # The reason may discuss other letters, which would leave the whole reply undecided.
    for part in () if reply.fault else (text, text.rpartition("\n")[2]):
        if answer := extract_answer(question.task, part, choices, stem):
            return answer == question.key, text
    return None, text


def _workload(version: Version) -> Workload:
    tokens = 60 + text_tokens(version.stem)
    tokens += sum(IMAGE_TOKENS if c.length is None else c.length // 3 for c in version.choices)
    tries, longest = _EXPECTED_TRIES, (LongestDialogue(1, tokens),) * TRIES
    return Workload(tries, tries * tokens, tries * REPLY_TOKENS, longest)
