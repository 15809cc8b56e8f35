"""Writes the model calls and the scores of a batch as a log for `inspect view`.

The log is written directly. `inspect_ai.eval` would allow only one batch at a time in a process,
and would compute scores of its own.
"""

import asyncio
import base64
import io
import math
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import lru_cache
from pathlib import Path
from uuid import uuid4

from inspect_ai import log, scorer
from inspect_ai.event import ModelEvent
from inspect_ai.log._recorders.eval import EvalRecorder
from inspect_ai.log._transcript import init_transcript
from inspect_ai.model import ChatMessage, ContentImage, GenerateConfig, ModelOutput, ModelUsage
from inspect_ai.solver import TaskState
from PIL import Image

from rxneval.models.content import InlineImage
from rxneval.models.providers.provider import Provider
from rxneval.runs.records import Record
from rxneval.runs.scores import Score
from rxneval.support.identity import now

SCORER = "rxneval"
_FLUSH_SECONDS = 60
_LOGGED_OPTIONS = {"temperature", "reasoning_effort", "max_tokens"}  # others may contain secrets
_PIXELS_PER_MESSAGE = 1_000_000  # whole pages for each question would take gigabytes


def inspect_score(record: Record) -> scorer.Score:
    """Return a record's outcome as Inspect's score."""
    explanation = ": ".join(filter(None, (record.reason, record.message))) or None
    if not record.is_scored:
        return scorer.Score.unscored(explanation=explanation)
    value = scorer.CORRECT if record.outcome == "correct" else scorer.INCORRECT
    return scorer.Score(
        value=value, answer=record.question_target_answer[2], explanation=explanation
    )


def inspect_metrics(score: Score) -> dict[str, float]:
    """Return a score as Inspect's metrics. A missing value is NaN."""
    low, high = score.interval or (math.nan, math.nan)
    accuracy = math.nan if score.accuracy is None else score.accuracy
    return {"accuracy": accuracy, "low": low, "high": high, "not_scored": score.not_scored}


def show_dialogue(sample: log.EvalSample | TaskState, calls: Sequence[ModelEvent]) -> None:
    """Set the sample's messages to the player's dialogue, leaving out checks and other roles."""
    player_calls = [
        call for call in calls if call.role in ("model", "blind") and not call.output.empty
    ]
    for call in player_calls:
        if call.input[0].text == player_calls[0].input[0].text:
            sample.messages, sample.output = [*call.input, call.output.message], call.output


class Log:
    """One `.eval` file, with a sample for each job of a batch."""

    def __init__(
        self, folder: Path, task: str, providers: Sequence[Provider], job_names: Sequence[str]
    ) -> None:
        self._folder, self._providers = folder, providers
        self._flushed_at = time.monotonic()
        self._shrink_image = lru_cache(100)(_shrink_image)
        log_id = uuid4().hex
        self._spec = log.EvalSpec(
            created=now().isoformat(),
            task=task,
            task_id=log_id,
            eval_id=log_id,
            run_id=log_id,
            model=str(providers[0].model),
            dataset=log.EvalDataset(samples=len(job_names)),
            config=log.EvalConfig(),
        )

    @asynccontextmanager
    async def writing(self, get_score: Callable[[], Score] | None) -> AsyncIterator[None]:
        """Keep the log open for the block. `get_score` gives the overall score at the end."""
        self._recorder = EvalRecorder(str(self._folder.resolve()))
        await self._recorder.log_init(self._spec)
        await self._recorder.log_start(self._spec, log.EvalPlan())
        status: log.EvalStatus = "cancelled"
        try:
            yield
            status = "success"
        finally:
            stats = log.EvalStats(started_at=self._spec.created, completed_at=now().isoformat())
            results = _results(get_score()) if get_score else None
            await self._recorder.log_finish(self._spec, status, stats, results, None, None, True)

    @asynccontextmanager
    async def sample(self, name: str, records: Mapping[str, Record]) -> AsyncIterator[None]:
        """Log the model calls made in the block, and the record that the job stores."""
        transcript = log.Transcript(log_model_api=False)
        init_transcript(transcript)
        try:
            yield
        finally:
            calls = [
                self._sanitise(event)
                for event in transcript.events
                if isinstance(event, ModelEvent)
            ]
            await asyncio.shield(self._write(name, calls, records.get(name)))

    async def _write(self, name: str, calls: list[ModelEvent], record: Record | None) -> None:
        question, target, _ = record.question_target_answer if record else (name, "", None)
        sample = log.EvalSample(id=name, epoch=1, input=question, target=target, events=[*calls])
        sample.scores = {SCORER: inspect_score(record)} if record else None
        show_dialogue(sample, calls)
        for call in calls:
            total = sample.model_usage.get(call.model, ModelUsage())
            sample.model_usage[call.model] = total + (call.output.usage or ModelUsage())
        await self._recorder.log_sample(self._spec, log.condense_sample(sample), write_through=True)
        if time.monotonic() - self._flushed_at > _FLUSH_SECONDS:
            self._flushed_at = time.monotonic()
            await self._recorder.flush(self._spec)

    def _sanitise(self, call: ModelEvent) -> ModelEvent:
        """Remove API keys and shrink images, before anything is written."""
        call.input = [self._with_small_images(message) for message in call.input]
        call.origin = "agent"  # or the viewer hides the call
        is_rejected = bool(call.output.error or (call.call and call.call.error))
        call.call = call.traceback = call.traceback_ansi = None
        call.config = GenerateConfig(**call.config.model_dump(include=_LOGGED_OPTIONS))
        for provider in self._providers:
            if call.error:
                call.error = provider.redact(call.error)
            if is_rejected:  # Inspect has turned the server's error into a reply
                error_text = provider.redact(call.output.completion)
                call.output = ModelOutput.from_content(
                    call.model, error_text, call.output.stop_reason
                )
            call.output = ModelOutput.model_validate(provider.storable(call.output.model_dump()))
        return call

    def _with_small_images(self, message: ChatMessage) -> ChatMessage:
        images = [part for part in message.content_list if part.type == "image"]
        if not images:
            return message
        pixels = _PIXELS_PER_MESSAGE // len(images)
        parts = [
            ContentImage(image=self._shrink_image(part.image, pixels))
            if part.type == "image"
            else part
            for part in message.content_list
        ]
        return message.model_copy(update={"content": parts})


def _shrink_image(url: str, max_pixels: int) -> str:
    image = Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))
    scale = (max_pixels / image.width / image.height) ** 0.5
    if scale >= 1:
        return url
    image.thumbnail((max(1, image.width * scale), max(1, image.height * scale)))
    content = io.BytesIO()
    image.convert("RGB").save(content, "JPEG")
    return InlineImage.of(content.getvalue(), "image/jpeg").url


def _results(score: Score) -> log.EvalResults:
    metrics = {
        name: log.EvalMetric(name=name, value=value)
        for name, value in inspect_metrics(score).items()
    }
    counts = {"scored_samples": score.scored, "unscored_samples": score.not_scored}
    overall = log.EvalScore.model_validate(
        {"name": SCORER, "scorer": SCORER, "metrics": metrics} | counts
    )
    return log.EvalResults(
        total_samples=score.total, completed_samples=score.scored, scores=[overall]
    )
