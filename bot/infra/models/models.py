"""The one way to call a model: within budget, with a fallback, and counted."""

import asyncio
import json
import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial

from pydantic import ValidationError

from bot.infra.errors import first_problem
from bot.infra.metrics import MODEL_TOKENS
from bot.infra.models.answers import Answer, parse_answer
from bot.infra.models.choice import ModelChoice, cheap_choice, main_choice, side_choice
from bot.infra.models.errors import Declined, Outage, Preparing, TooLong, Unsupported
from bot.infra.models.exchange import ChatMessage, Completion, CompletionRequest, Image, Tier
from bot.infra.models.loader import ModelLoader
from bot.infra.models.purposes import purpose_named
from bot.infra.models.rejections import RejectionRepository
from bot.infra.models.schemas import ONLY_JSON, strict_schema
from bot.infra.models.spending import BudgetGuard
from bot.infra.models.written_calls import start_of_written_call
from bot.infra.settings import Settings
from memory.clock import Clock
from memory.storage.store import Store

_CALL_WAS_TEXT = "[From Kith: that tool call was only text, so nothing ran. Make a real call, or answer in words.]"
_CACHE_LIFETIME = timedelta(minutes=5)  # This is the shortest that a provider has.
_CHEAP_MODEL_RETRIED_AFTER = timedelta(minutes=10)
_ROOM_FOR_REASONING = 4  # The output limit is multiplied by this for a model that used all of it to reason.
_RULES_FIRST_FOR = timedelta(minutes=1)  # After the main model fails, nobody should wait for it to fail again at once.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Capabilities:
    """What the configured models can do. Features ask this, and never which model it is."""

    use_tools: bool
    use_tools_now: bool  # It is False during an outage, when rules answer in the model's place.
    use_simple_tools: bool  # the starter can choose among a few
    reason: bool  # the background model can plan, draft and judge
    learn: bool  # there is a background model, however small


class Models:
    def __init__(self, settings: Settings, guard: BudgetGuard, rejections: RejectionRepository, clock: Clock) -> None:
        self.guard = guard
        self.meter = guard.meter
        self.rejections = rejections
        self.outage: str | None = None
        self.on_recovery: Callable[[], Awaitable[None]] | None = None
        self.on_outcome: Callable[[str, Outage | None], Awaitable[None]] | None = None  # It gets the model's name.
        self.while_waiting: Callable[[], AbstractContextManager[None]] = nullcontext
        self._calls = defaultdict[ModelLoader, asyncio.Semaphore](lambda: asyncio.Semaphore(settings.max_model_calls))
        self._settings = settings
        self._clock = clock
        self._main_failed_at: datetime | None = None
        self._loaders: dict[ModelChoice, ModelLoader] = {}
        self._main = self._loader(main_choice(settings))
        self._background = self._side_loader(settings.memory_model) or self._main
        self._cheap = self._loader(cheap) if (cheap := cheap_choice(settings)) else None
        self._cheap_failed_at: datetime | None = None
        self._last_asked: dict[str, datetime] = {}  # The keys are purposes.
        self._fallback = self._side_loader(settings.fallback_model)

    @property
    def name(self) -> str:
        return self._main.choice.name

    @property
    def names(self) -> list[str]:
        """Returns the names of the main, background and fallback models."""
        return [choice.name for choice in self._loaders]

    @property
    def tier(self) -> Tier:
        return self._main.choice.tier

    @property
    def background_choice(self) -> ModelChoice:
        return (self._cheap or self._background).choice

    @property
    def background_tier(self) -> Tier:
        """The tier of the model behind `ask`."""
        return self._background.choice.tier

    @property
    def can(self) -> Capabilities:
        just_failed = self._main_failed_at and self._clock.now() - self._main_failed_at < _RULES_FIRST_FOR
        return Capabilities(
            use_tools=self.tier is Tier.FULL,
            use_tools_now=self.tier is Tier.FULL and not just_failed,
            use_simple_tools=self.tier is Tier.STARTER,
            reason=self.background_tier is Tier.FULL,
            learn=self.background_tier is not Tier.NONE,
        )

    @property
    def progress(self) -> str | None:
        """What the starter is doing, while it is being prepared."""
        return next((loader.progress for loader in self._loaders.values() if loader.progress), None)

    async def ready(self) -> None:
        """Wait for every model. Raises `SetupError` for one that is set up wrongly."""
        for loader in self._loaders.values():
            await loader.ready()

    async def close(self) -> None:
        await asyncio.gather(*(loader.close() for loader in self._loaders.values()))

    async def reply(self, request: CompletionRequest) -> Completion:
        """Ask the main model. Raises a `ModelUnavailable`, or `Declined`."""
        reply = await self._complete(self._main, request)
        if start_of_written_call(reply.line.text, request.tools) is None:
            return reply
        if not reply.line.calls:
            lines = [*request.lines, reply.line, ChatMessage(role="user", text=_CALL_WAS_TEXT)]
            reply = await self._complete(self._main, replace(request, lines=lines))
        start = start_of_written_call(reply.line.text, request.tools)
        if start is not None and not reply.line.calls:
            cause = "the model writes tool calls as text; turn on its server's tool parser, or choose another model"
            await self.rejections.note(request.purpose, cause)
            raise Unsupported(cause)
        return replace(reply, line=reply.line.model_copy(update={"text": reply.line.text[:start].strip()}))

    async def weigh(self, request: CompletionRequest) -> Mapping[str, float]:
        """Returns the probability of each of the request's `labels`. The background model must be the starter."""
        return (await self._complete(self._background, request)).probabilities

    async def finish_line(self, request: CompletionRequest) -> str:
        """Returns the rest of the last line of the request's `opening`. The background model must be the starter."""
        return (await self._complete(self._background, request)).line.text

    async def ask(
        self,
        instructions: str,
        prompt: str,
        answer: type[Answer],
        *,
        purpose: str,
        person: str,
        room: str | None = None,
        max_tokens: int | None = None,
        images: Sequence[Image] = (),
        needs_full_model: bool = False,
    ) -> Answer | None:
        """Ask the background model for structured output. None if it declines, is cut off or is malformed twice.

        Raises a `ModelUnavailable`. `max_tokens` binds only the starter, since larger models spend tokens on thinking.
        With `needs_full_model`, the main model is asked if the background one is only the starter.
        """
        loader = self._main if needs_full_model and not self.can.reason else self._background
        lines = [ChatMessage(role="user", text=prompt, images=tuple(images))]
        schema = strict_schema(answer)
        limit = max_tokens if loader.choice.tier is Tier.STARTER else None
        request = CompletionRequest(instructions, lines, person, purpose, schema=schema, max_tokens=limit, room=room)
        for _ in range(2):
            try:
                reply = await self._complete(loader, request)
            except Declined:
                return None
            text = reply.line.text
            if reply.is_cut_off and loader.choice.tier is Tier.FULL:
                if text or request.max_tokens:
                    log.warning("The model's answer for %s was cut off, so none of it was used.", purpose)
                    return None
                request = replace(request, max_tokens=_ROOM_FOR_REASONING * purpose_named(purpose).output_tokens)
                continue
            try:
                return parse_answer(text, answer)
            except ValueError as error:
                cause = first_problem(error) if isinstance(error, ValidationError) else error
                # The schema is spelled out, since some servers accept one and then ignore it.
                problem = f"That did not fit ({cause}). {ONLY_JSON}{json.dumps(schema, ensure_ascii=False)}"
                again = ChatMessage(role="user", text=problem)
                request = replace(
                    request, lines=[*lines, ChatMessage(role="assistant", text=text or "(nothing)"), again]
                )
        log.warning("The model gave no usable answer for %s; nothing was changed.", purpose)
        await self.rejections.note(purpose, "the answer did not fit its schema, twice")
        return None

    async def _complete(self, loader: ModelLoader, request: CompletionRequest) -> Completion:
        request = replace(request, recurs=self._recurs(request.purpose))
        try:
            with self.while_waiting():
                async with self._calls[loader]:
                    reply = await self._cheapest(loader, request)
        except Outage as error:
            if self.outage is None:
                log.warning("The model is out: %s.", error)
            self.outage = str(error)
            if loader is self._main:
                self._main_failed_at = self._clock.now()
            raise
        except (Declined, Unsupported) as error:
            cause = "it was too long" if isinstance(error, TooLong) else str(error) or "the model declined"
            await self.rejections.note(request.purpose, cause)
            raise
        if reply.is_cut_off and loader.choice.tier is Tier.FULL:
            cause = "the answer was cut off; raise KITH_MODEL_OUTPUT_TOKENS or the model's context length"
            await self.rejections.note(request.purpose, cause)
        if loader is self._main and not (self._cheap and reply.spend.model == self._cheap.choice.name):
            self._main_failed_at = None
        MODEL_TOKENS.labels(request.purpose).inc(reply.spend.tokens)
        if self.outage:
            self.outage = None
            if self.on_recovery:
                await self.on_recovery()
        return reply

    def _recurs(self, purpose: str) -> bool:
        """Work that was last done within a cache's lifetime is likely to be done again within the next."""
        now, last = self._clock.now(), self._last_asked.get(purpose)
        self._last_asked[purpose] = now
        return purpose == "chat" or (last is not None and now - last < _CACHE_LIFETIME)

    async def _cheapest(self, loader: ModelLoader, request: CompletionRequest) -> Completion:
        """Gives background work to the cheap model. The owner did not choose that one, so its failure is no outage."""
        failed_at, now = self._cheap_failed_at, self._clock.now()
        just_failed = failed_at and now - failed_at < _CHEAP_MODEL_RETRIED_AFTER
        if self._cheap is None or just_failed or not (request.schema and purpose_named(request.purpose).is_background):
            return await self._with_fallback(loader, request)
        try:
            return await self.guard.spend(request, partial(self._cheap.complete, request), is_free=False)
        except (Outage, Unsupported) as error:
            cause = f"{self._cheap.choice.name} failed ({error}), so a dearer model did its work"
        reply = await self._with_fallback(loader, request)
        self._cheap_failed_at = now
        await self.rejections.note(request.purpose, cause)
        return reply

    async def _with_fallback(self, loader: ModelLoader, request: CompletionRequest) -> Completion:
        try:
            return await self._call_and_report(loader, request)
        except (Outage, Preparing, Unsupported):
            if self._fallback is None or self._fallback is loader:
                raise
        return await self._call_and_report(self._fallback, request)

    async def _call_and_report(self, loader: ModelLoader, request: CompletionRequest) -> Completion:
        """Calls one model and reports the outcome, so that a working fallback does not hide the main model's outage."""
        try:
            reply = await self.guard.spend(request, partial(loader.complete, request), is_free=loader.choice.is_free)
        except Outage as error:
            if self.on_outcome:
                await self.on_outcome(loader.choice.name, error)
            raise
        if self.on_outcome:
            await self.on_outcome(loader.choice.name, None)
        return reply

    def _side_loader(self, name: str | None) -> ModelLoader | None:
        return self._loader(side_choice(name, self._settings)) if name else None

    def _loader(self, choice: ModelChoice) -> ModelLoader:
        if choice not in self._loaders:
            self._loaders[choice] = ModelLoader(choice, self._settings)
        return self._loaders[choice]


@asynccontextmanager
async def open_models(settings: Settings, store: Store, clock: Clock) -> AsyncIterator[Models]:
    models = Models(settings, BudgetGuard(store, clock, settings), RejectionRepository(store), clock)
    try:
        yield models
    finally:
        await models.close()
