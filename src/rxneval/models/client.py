"""Gets replies from a model, with a spending cap, retries and waiting during outages."""

import asyncio
import random
import time
from collections.abc import Sequence

from inspect_ai.model import ChatMessage, ChatMessageUser, Model
from inspect_ai.tool import ToolInfo

from rxneval.errors import StoppedError
from rxneval.models.checks import PING, Checks
from rxneval.models.errors import ApiError
from rxneval.models.errors import ContextOverflowError as ContextOverflowError
from rxneval.models.held_replies import HeldReplies, HeldReply
from rxneval.models.options import ModelOptions
from rxneval.models.providers.provider import Provider
from rxneval.models.providers.provider import Reply as Reply
from rxneval.models.spending import Meter
from rxneval.models.usage import Usage
from rxneval.support.progress import notify

_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 60.0
# The kinds of error that stop the whole run.
_REFUSALS = {"bad_key": "refused the API key", "no_credit": "says that the credit is used up"}


class ModelClient:
    """Every call to a model goes through one of these. Get it from `Session.connect`."""

    def __init__(
        self, name: str, options: ModelOptions, meter: Meter, role: str, loaded: Model | None = None
    ) -> None:
        self.name, self.options, self.role = name, options, role
        self.provider = Provider(name, options, loaded)
        self.checks = Checks(self) if options.check_first else None
        self._meter = meter
        self._held = HeldReplies(meter.folder, f"{role} {name} {options.sampling}")
        self._connections = asyncio.Semaphore(options.connections)
        self._probing = asyncio.Lock()
        self._outages = 0  # the number of outages that have ended

    async def ask(
        self, messages: Sequence[ChatMessage], usage: Usage, tools: Sequence[ToolInfo] = ()
    ) -> Reply:
        """Return the model's next reply, and add every attempt to `usage`.

        Raises:
            ApiError: This request got no reply.
            ContextOverflowError: This request does not fit the model's context.
            StoppedError: The whole run must stop. Callers must not swallow it.
        """
        file, held = self._held.find(messages, tools) or (None, None)
        is_from_earlier = held is not None
        if held is None:
            used = Usage()
            try:
                reply = await self._with_outage_wait(messages, tools, used, self.role)
            except BaseException:
                usage.add(used)
                raise
            held = HeldReply(reply=reply, usage=used)
        is_valid = True
        if self.checks and self.checks.is_suspicious(held.reply, messages, tools):
            # Saved first, so that the paid reply is not lost if the run stops during the check.
            file = file or self._held.save(messages, tools, held)
            try:
                is_valid = await self.checks.verify_reply(
                    held.reply, messages, tools, is_from_earlier
                )
            finally:
                if self.checks.has_failed:
                    self._held.discard(file)
        if file:
            self._held.discard(file)
        usage.add(held.usage)
        if not is_valid:
            return await self.ask(messages, usage, tools)
        if self.checks:
            self.checks.refuse_reasoning_only(held.reply)
        return held.reply

    def save_for_resume(
        self, messages: Sequence[ChatMessage], tools: Sequence[ToolInfo], reply: Reply
    ) -> None:
        """Save a reply that the caller could not use because of a stop. A resume will get it."""
        self._held.save(messages, tools, HeldReply(reply=reply, usage=Usage()))

    async def ask_for_check(self, messages: Sequence[ChatMessage]) -> Reply:
        """Send a request for a check, and not for an evaluation. It waits during an outage."""
        return await self._with_outage_wait(messages, (), Usage(), f"{self.role}_check")

    async def wait_if_down(self) -> bool:
        """If the server is down, wait until it is back. Return whether it was down."""
        outages = self._outages
        if self.options.wait_seconds:
            await self._wait_for_service(outages)
        return self._outages > outages

    async def _with_outage_wait(
        self, messages: Sequence[ChatMessage], tools: Sequence[ToolInfo], usage: Usage, role: str
    ) -> Reply:
        first_failure, rate_limit_waits = None, 0
        while True:
            outages = self._outages
            try:
                return await self._with_retries(messages, tools, usage, role)
            except ApiError as error:
                first_failure = first_failure or time.monotonic()
                if not error.retryable or not self.options.wait_seconds:
                    raise
                is_overdue = time.monotonic() - first_failure > self.options.wait_seconds
                if is_overdue and error.status_code == 429:
                    await self._give_up(error)
                if is_overdue:
                    raise
                await self._wait_for_service(outages)
                if self._outages == outages:  # a small request gets through, but this one does not
                    if error.status_code != 429:
                        raise
                    await asyncio.sleep(
                        _pause_seconds(None, self.options.retries + rate_limit_waits)
                    )
                    rate_limit_waits += 1

    async def check(
        self,
        messages: Sequence[ChatMessage],
        tools: Sequence[ToolInfo] = (),
        is_brief: bool = False,
    ) -> Reply:
        """Send a request for a check on the server. It does not wait during an outage."""
        return await self._with_retries(messages, tools, Usage(), f"{self.role}_check", is_brief)

    async def _with_retries(
        self,
        messages: Sequence[ChatMessage],
        tools: Sequence[ToolInfo],
        usage: Usage,
        role: str,
        is_brief: bool = False,
    ) -> Reply:
        retries = 0
        while True:
            try:
                async with self._connections:
                    if self._probing.locked():
                        async with self._probing:  # everything pauses during an outage
                            pass
                    return await self._attempt(messages, tools, usage, role, is_brief)
            except ApiError as error:
                if not error.retryable or retries == self.options.retries:
                    raise
                await asyncio.sleep(_pause_seconds(error, retries))
                retries += 1

    async def _attempt(
        self,
        messages: Sequence[ChatMessage],
        tools: Sequence[ToolInfo],
        usage: Usage,
        role: str,
        is_brief: bool = False,
    ) -> Reply:
        used = Usage()
        try:
            async with self._meter.request():
                try:
                    return await self.provider.request(messages, tools, used, is_brief, role)
                finally:
                    self._meter.charge(role, self.name, used)
                    usage.add(used)
        except ApiError as error:
            if error.kind in _REFUSALS:
                message = f"The provider of {self.name} {_REFUSALS[error.kind]}: {error}"
                self._meter.stop(StoppedError("refused", message))
                await self._meter.raise_if_stopped()
            raise

    async def _wait_for_service(self, known_outages: int) -> None:
        """Return once a small request succeeds. One caller probes, and the others wait for it."""
        async with self._probing:
            deadline = time.monotonic() + self.options.wait_seconds
            failures = 0
            while self._outages == known_outages and (error := await self._probe()):
                if not failures:
                    limit = self.options.wait_seconds
                    notify(f"{self.name} is down. Waiting for up to {limit} s. It says: {error}")
                seconds_left = deadline - time.monotonic()
                if seconds_left <= 0:
                    await self._give_up(error)
                await asyncio.sleep(min(seconds_left, _pause_seconds(None, failures)))
                failures += 1
            if failures:
                self._outages += 1
                notify(f"{self.name} is back.")

    async def _give_up(self, error: ApiError) -> None:
        message = f"{self.name} was still down after --wait, and can be resumed. It says: {error}"
        self._meter.stop(StoppedError("outage", message))
        await self._meter.raise_if_stopped()

    async def _probe(self) -> ApiError | None:
        try:
            await self._attempt([ChatMessageUser(content=PING)], (), Usage(), f"{self.role}_check")
        except ApiError as error:
            return error if error.retryable else None
        except ContextOverflowError:
            pass
        return None


def _pause_seconds(error: ApiError | None, failures: int) -> float:
    if error is not None and error.retry_after_seconds is not None:
        return min(error.retry_after_seconds, _LONGEST_PAUSE_SECONDS)
    doubled = _FIRST_PAUSE_SECONDS * 2 ** min(failures, 10)
    # The jitter keeps retries from arriving together. It cannot change a result.
    return min(doubled, _LONGEST_PAUSE_SECONDS) * random.uniform(0.75, 1.0)
