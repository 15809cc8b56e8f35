"""Adversarial editing: questions that are answered blind go back to their proposer."""

import asyncio
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rxneval.authoring.audit.blind import (
    BUILD_LANGUAGE,
    BlindTrial,
    fingerprint,
    finish_trial,
    latest_trials,
)
from rxneval.authoring.audit.checks import check_question
from rxneval.authoring.audit.subjects import BLIND_FILE, Finding, draft_versions, from_draft
from rxneval.authoring.content import Content
from rxneval.authoring.draft import Article, Proposal
from rxneval.authoring.history import QuestionHistory
from rxneval.authoring.proposing.prompts import rewrite_prompt
from rxneval.authoring.proposing.replies import ReplyPart, ask_for_entries
from rxneval.errors import InputError, NotScoredError, StoppedError
from rxneval.models.content import InlineImage, Part
from rxneval.qa.sets.questions import LANGUAGES, OPTION_LETTERS
from rxneval.support.journal import repair_last_line
from rxneval.support.parsing import parse

if TYPE_CHECKING:
    from rxneval.models.client import ModelClient


class _Numbered(ReplyPart, frozen=True):
    number: int


def content_fingerprint(content: Content) -> str:
    """Return what `blind.jsonl` calls a proposed question."""
    return fingerprint(draft_versions(content)[BUILD_LANGUAGE])


@dataclass(frozen=True)
class Rewriter:
    """The loop for one figure, or for one whole article."""

    proposer: "ModelClient"
    blind: "ModelClient"
    article: Article
    subject: str
    images: Sequence[InlineImage]  # for the proposer only
    read_question: Callable[[Any], Content]

    async def run(self, proposal: Proposal, max_rounds: int) -> Proposal:
        """Rewrite until no question is answered blind, or `max_rounds` are done and checked.

        Every reply is saved as it arrives, so an interrupted loop resumes where it stopped.
        """
        while True:
            answered = await self._answered(proposal)
            if not answered or proposal.rounds >= max_rounds:
                return proposal
            proposal = await self._rewritten(proposal, answered)
            self.article.save_proposal(self.subject, proposal)

    async def _answered(self, proposal: Proposal) -> dict[int, BlindTrial]:
        """Return the trials of the questions that are answered blind, by number from 1."""
        file, sampling = self.article.file(BLIND_FILE), json.dumps(self.blind.options.sampling)
        stored = latest_trials([file], self.blind.name, sampling)
        repair_last_line(file)

        async def check(content: Content) -> BlindTrial | None:
            if any(error.check == "incomplete" for error in self._errors(content)):
                return None  # it cannot be asked, nor exported until a reviewer completes it
            key = content_fingerprint(content)
            trial = stored.get(key)
            if trial is None or not trial.by_build:
                model = self.blind.name
                trial = BlindTrial(fingerprint=key, model=model, sampling=sampling, by_build=True)
            version = draft_versions(content)[BUILD_LANGUAGE]
            return await finish_trial(self.blind, version, trial, file)

        # One failure must not cancel the other requests, which are already being paid for.
        results = await asyncio.gather(*map(check, proposal.unchecked), return_exceptions=True)
        if errors := [result for result in results if isinstance(result, BaseException)]:
            raise next((error for error in errors if isinstance(error, StoppedError)), errors[0])
        return {
            number: trial
            for number, trial in enumerate(results, 1)
            if isinstance(trial, BlindTrial) and trial.is_answerable
        }

    async def _rewritten(self, proposal: Proposal, answered: dict[int, BlindTrial]) -> Proposal:
        """Run one round of rewriting. A question with no usable rewrite stays flagged."""
        questions = dict(enumerate(proposal.unchecked, 1))
        tried = {_without_order(question) for question in (*proposal.unchecked, *proposal.replaced)}

        def read(entry: Any) -> tuple[int, Content]:
            number = parse(_Numbered, entry, "field").number
            if number not in answered:
                raise InputError(f"number: must be one of {list(answered)}.")
            content = self.read_question(entry)
            if errors := self._errors(content):
                raise InputError(f"with its options shuffled: {errors[0].message}")
            if _without_order(content) in tried:  # asking again until it is missed proves nothing
                raise InputError("question: it was asked before, with the same options.")
            return number, content

        listed = [
            _described(number, questions[number], trial.reasoning)
            for number, trial in answered.items()
        ]
        others = [
            question.text.en for number, question in questions.items() if number not in answered
        ]
        prompt = rewrite_prompt(proposal.unchecked[0].task, listed, others)
        parts: list[Part] = [prompt, *self.images]
        try:
            new = dict(
                await ask_for_entries(self.proposer, parts, proposal.usage, read, len(listed))
            )
        except NotScoredError as error:
            if error.reason != "bad_reply":
                raise
            new = {}
        changes = {
            "unchecked": tuple((questions | new).values()),
            "replaced": (*proposal.replaced, *(questions[number] for number in new)),
            "rounds": proposal.rounds + 1,
        }
        return proposal.model_copy(update=changes)

    def _errors(self, content: Content) -> list[Finding]:
        subject = from_draft(self.article, self.subject, QuestionHistory.written("", content))
        return [
            finding for finding in check_question(subject, LANGUAGES) if finding.severity == "error"
        ]


def _without_order(content: Content) -> tuple[str, frozenset[str]]:
    version = draft_versions(content)[BUILD_LANGUAGE]
    return version.stem, frozenset(choice.meaning for choice in version.choices)


def _described(number: int, content: Content, blind_reasoning: str) -> dict[str, object]:
    options = {
        letter: option.model_dump(include={"en", "zh", "structure"}, exclude_defaults=True)
        for letter, option in zip(OPTION_LETTERS, content.options, strict=True)
    }
    return {
        "number": number,
        "type": content.question_type,
        **({"capability": content.capability} if content.capability else {}),
        "question": content.text.model_dump(),
        "options": options,
        "right": content.key,
        "blind_reasoning": blind_reasoning,
    }
