"""Finding the questions that a model can answer without the figure or the article."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field

from rxneval.authoring.audit.subjects import (
    BLIND_FILE,
    Finding,
    LanguageVersion,
    Subject,
    draft_versions,
)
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
_STORED_REASON_CHARACTERS = 1500
_SHOWN_REASON_CHARACTERS = 300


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


def fingerprint(version: LanguageVersion) -> str:
    """Return the hash by which `blind.jsonl` identifies a question."""
    return digest(version.stem, version.key, *(choice.meaning for choice in version.choices))


def read_trials(files: Iterable[Path]) -> list[BlindTrial]:
    """Return all trials in these files. Raises `InputError` for a file of a newer format."""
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
    """Yield an error for each question that `qa build` could not fix, and a warning for others."""
    answered = {trial.fingerprint: trial for trial in trials if trial.is_answerable}
    flagged = {
        trial.fingerprint: trial for trial in trials if trial.is_answerable and trial.by_build
    }
    if not answered:
        return
    for subject in subjects:
        trial = _uncleared_flag(subject, flagged, trials) if flagged else None
        if trial:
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


def _uncleared_flag(
    subject: Subject, flagged: Mapping[str, BlindTrial], trials: Sequence[BlindTrial]
) -> BlindTrial | None:
    """Return the trial in which the question, as proposed, was answered blind, if it still counts.

    An edit may only fix a typing error, so the trial counts until its model fails on the edit.
    """
    if subject.history is None:
        return None
    proposed = draft_versions(subject.history.revisions[0].content).get(BUILD_LANGUAGE)
    flag = flagged.get(fingerprint(proposed)) if proposed else None
    if flag is None or BUILD_LANGUAGE not in subject.versions:
        return flag
    current = fingerprint(subject.versions[BUILD_LANGUAGE]), flag.model
    retrials = [
        trial
        for trial in trials
        if trial.is_finished and (trial.fingerprint, trial.model) == current
    ]
    is_cleared = bool(retrials) and not any(trial.is_answerable for trial in retrials)
    return None if is_cleared else flag


def _answered_by(model: str, subject: Subject, language: Language) -> str:
    needed = "figure" if subject.task == "sfqa" else "article"
    return (
        f"{model} answered it in {LANGUAGE_NAMES[language]} without the {needed}, "
        f"{TRIES} times in {TRIES}."
    )


async def finish_trial(
    client: "ModelClient", version: LanguageVersion, trial: BlindTrial, file: Path
) -> BlindTrial:
    """Ask until the first miss or the last try, and append the trial to `file` after each reply.

    Raises `NotScoredError` if a request fails, or a reply is cut off before its answer.
    """
    original = version.question()
    while not trial.is_finished:
        usage = trial.usage.model_copy(deep=True)
        is_right, text = await _ask(client, _rotate_options(original, len(trial.right)), usage)
        reasoning = trial.reasoning if trial.right else text[-_STORED_REASON_CHARACTERS:]
        changes = {"right": (*trial.right, is_right), "usage": usage, "reasoning": reasoning}
        trial = trial.model_copy(update=changes)
        append_entry(file, trial)
    return trial


@dataclass(frozen=True)
class _BlindJob:
    version: LanguageVersion
    file: Path


class BlindTest:
    """Asks questions without their figures or articles.

    `out` receives the transcripts and the spending, and also the results unless this is a draft.
    """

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
        fingerprints = {name: fingerprint(job.version) for name, job in self._jobs.items()}
        return {
            name: stored.get(key)
            or BlindTrial(fingerprint=key, model=self._model, sampling=self._sampling)
            for name, key in fingerprints.items()
        }

    def estimate(self) -> Estimate:
        done = self.trials()
        workloads = {name: _workload(job.version) for name, job in self._jobs.items()}
        remaining = [workload for name, workload in workloads.items() if name not in done]
        pilot = [(workloads[name], trial.usage) for name, trial in done.items()]
        forecast = self._session.forecast(self._model, remaining, pilot, role="blind")
        return self._session.estimate(len(remaining), [forecast])

    def run(self) -> BlindSummary:
        choices = (choice for job in self._jobs.values() for choice in job.version.choices)
        has_pictures = any(choice.length is None for choice in choices)
        client = self._session.connect(self._model, "images" if has_pictures else "text", "blind")
        stopped = None
        with locked(self._out):
            progress = self._progress()  # first, so that another program's file is left unchanged
            for file in {job.file for job in self._jobs.values()}:
                repair_last_line(file)
            remaining = [name for name, trial in progress.items() if not trial.is_finished]

            async def work(name: str) -> JobResult:
                job = self._jobs[name]
                try:
                    await finish_trial(client, job.version, progress[name], job.file)
                except (NotScoredError, ContextOverflowError) as error:
                    progress[name] = self._progress()[name]
                    return JobResult("not asked", str(error), try_again=True)
                return JobResult("asked")

            try:
                self._session.batch("audit", remaining, work).run()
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


def _rotate_options(question: Question, steps: int) -> Question:
    if question.task == "fdqa" or depends_on_order(question.choices):
        return question
    key = OPTION_LETTERS[OPTION_LETTERS.index(question.key) - steps]
    return replace(question, choices=question.choices[steps:] + question.choices[:steps], key=key)


async def _ask(client: "ModelClient", question: Question, usage: Usage) -> tuple[bool | None, str]:
    """Return whether the reply is right, or None if it has no answer, and its text."""
    options = question.images if question.task == "fdqa" else ()
    pictures = [as_option_image(read_picture(image)) for image in options]
    parts = question_parts(question, pictures, (), _PROMPTS)
    instruction = _INSTRUCTION.format(form=_FORMS[question.task])
    reply = await client.ask([user_message([*parts, instruction])], usage)
    if reply.fault == "cut_off":  # this does not show that the question needs its figure
        raise NotScoredError("unfinished", "A blind reply was cut off. Raise --max-output-tokens.")
    text = visible_text(reply.message.text).strip()
    stem, choices = split_options(question.text, question.choices)
    if reply.fault:
        return None, text
    # The reasoning may discuss other letters, so try the last line alone too.
    for part in (text, text.rpartition("\n")[2]):
        if answer := extract_answer(question.task, part, choices, stem):
            return answer == question.key, text
    return None, text


def _workload(version: LanguageVersion) -> Workload:
    tokens = 60 + text_tokens(version.stem)
    tokens += sum(
        IMAGE_TOKENS if choice.length is None else choice.length // 3 for choice in version.choices
    )
    tries, longest = _EXPECTED_TRIES, (LongestDialogue(1, tokens),) * TRIES
    return Workload(tries, tries * tokens, tries * REPLY_TOKENS, longest)
