"""Lets each model call through if the budget allows it, and charges it to a person or a room."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, timedelta
from typing import Literal, Protocol

from pymongo.errors import PyMongoError

from bot.infra.jobs import pools
from bot.infra.jobs.attempt import current_attempt
from bot.infra.jobs.job import LeaseLost
from bot.infra.models.budget import (
    BACKGROUND_SHARE,
    BudgetRepository,
    DailyBudget,
    Used,
    can_reach_a_limit,
    limit_reached,
)
from bot.infra.models.errors import BudgetSpent, Limit
from bot.infra.models.exchange import Completion, CompletionRequest, Spend
from bot.infra.models.purposes import purpose_named
from bot.infra.models.usage import IMPORT, UNITS, Charge, Meter, Unit
from bot.infra.settings import Settings
from memory.clock import Clock
from memory.storage.store import Store

_FRESH_SECONDS = 5
_LIKELY_OUTPUT_TOKENS = 500
# Each of these checks an answer that the budget has let through, which must not go out unchecked.
_CHECKS_OF_AN_ANSWER = ("check_claims", "check_request")

_is_owners_import: ContextVar[bool] = ContextVar("is_owners_import", default=False)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class BudgetNotice:
    kind: Literal["nearly_spent", "spent", "member", "room", "listening"]
    budget: DailyBudget
    person: str = ""  # This member or this room has used its share.
    room: str | None = None


class Owners(Protocol):
    async def ids(self) -> Collection[str]: ...

    async def tell(self, notice: BudgetNotice) -> None:
        """It runs in the transaction that records the notice as sent."""


@dataclass
class _Today:
    """These figures query every shard, so they are kept for a moment, and this process adds its own calls to them."""

    day: date
    budget: DailyBudget
    total: float
    read_at: float
    rooms: dict[str, float] = field(default_factory=dict)
    owners: Collection[str] | None = None


@contextmanager
def owners_import() -> Iterator[None]:
    """The calls made inside are outside the budget, since an owner has agreed to their estimate."""
    token = _is_owners_import.set(True)
    try:
        yield
    finally:
        _is_owners_import.reset(token)


class BudgetGuard:
    def __init__(self, store: Store, clock: Clock, settings: Settings) -> None:
        self.meter = Meter(store, clock)
        self.owners: Owners | None = None
        self._budgets = BudgetRepository(store, settings)
        self._store = store
        self._clock = clock
        self._settings = settings
        self._today: _Today | None = None
        self._reading = asyncio.Lock()
        self._under_way: list[Charge] = []  # These are estimates, so that calls made side by side see each other.
        self._ended_since: dict[object, list[Charge]] = {}  # Each reading of the meter that is under way has a list.
        self._dollars_a_token: dict[str, float] = {}  # It has the price of each purpose's latest call.
        self._told: set[str] = set()

    @property
    def renews_at(self) -> datetime:
        return datetime.combine(self._day + timedelta(days=1), datetime.min.time(), UTC)

    async def status(self) -> tuple[DailyBudget, float]:
        """Returns the budget, and how much of it has been used today."""
        budget, erased = await self._budgets.get(self._day)
        return budget, erased + await self.meter.budgeted_today(budget.unit)

    async def choose(self, budget: DailyBudget | None) -> None:
        await self._budgets.choose(budget)
        self._store.after_commit(lambda: setattr(self, "_today", None))

    async def erase(self, person: str) -> None:
        """Erases a person's use. Today's budget stays spent, or else anyone could renew it by being erased."""

        async def erase() -> None:
            used = {unit: await self.meter.budgeted_today(unit, [person]) for unit in UNITS}
            if any(used.values()):
                await self._budgets.add_erased(self._day, used)
            await self.meter.erase(person)

        await self._store.transaction(erase)

    async def spend(
        self, request: CompletionRequest, call: Callable[[], Awaitable[Completion]], *, is_free: bool
    ) -> Completion:
        """Makes the call and charges it. Raises `BudgetSpent` instead if the budget does not allow it."""
        await self.check(request, is_free=is_free)
        estimate = self._estimate(request, is_free=is_free)
        self._under_way.append(estimate)
        try:
            reply = await self._charged_if_cancelled(call, estimate)
            charge = replace(estimate, spend=reply.spend)
            await self.meter.charge(charge)
        finally:
            self._under_way.remove(estimate)
            for ended in self._ended_since.values():
                ended.append(estimate)
        if reply.spend.cost and reply.spend.tokens:
            self._dollars_a_token[request.purpose] = reply.spend.cost / reply.spend.tokens
        await self._count(charge)
        return reply

    async def _charged_if_cancelled(self, call: Callable[[], Awaitable[Completion]], estimate: Charge) -> Completion:
        """The provider bills a call that Kith has stopped waiting for."""
        try:
            return await call()
        except asyncio.CancelledError:
            with suppress(PyMongoError, LeaseLost):
                await self.meter.charge(estimate)
            raise

    async def check(self, request: CompletionRequest, *, is_free: bool) -> None:
        """Raises `BudgetSpent`."""
        if _is_owners_import.get() or request.purpose in _CHECKS_OF_AN_ANSWER:
            return
        person, room = _payer(request), request.room
        if person and (most := self._settings.person_daily_tokens) and await self._used_by([person], "tokens") >= most:
            raise BudgetSpent(Limit.PERSON, self.renews_at)
        today = await self._read_today()
        amount, unit = today.budget.amount, today.budget.unit
        if amount is None or (is_free and unit == "dollars"):
            return
        if not can_reach_a_limit(amount, today.total + self._pending(unit)):
            return
        is_background = _is_background(request)
        if (limit := await self._limit_reached(today, amount, person, room, is_background=is_background)) is None:
            return
        if (await self._budgets.get(today.day))[0] != today.budget:  # An owner has changed it in another process.
            self._today = None
            await self.check(request, is_free=is_free)
            return
        if limit is Limit.ROOM:
            await self._tell(BudgetNotice("listening" if is_background else "room", today.budget, room=room))
        elif limit is Limit.MEMBER and not is_background:
            await self._tell(BudgetNotice("member", today.budget, person=person))
        raise BudgetSpent(limit, self.renews_at)

    async def _limit_reached(
        self, today: _Today, amount: float, person: str, room: str | None, *, is_background: bool
    ) -> Limit | None:
        """No await follows the count of the calls under way, so that of two calls the second sees the first."""
        unit, meter = today.budget.unit, self.meter
        if today.owners is None:
            today.owners = await self.owners.ids() if self.owners else ()
        if room and room not in today.rooms:
            today.rooms[room] = await meter.budgeted_today(unit, room=room)
        owners = today.owners
        if person in owners and not is_background:
            # Whatever others have used, owners are answered, until they have used a whole budget themselves.
            return Limit.EVERYONE if await self._used_by(owners, unit) >= amount else None
        own = await self._used_by([person], unit) if person and person not in owners else None
        used = Used(
            today.total + self._pending(unit),
            own,
            today.rooms[room] + self._pending(unit, lambda call: call.room == room) if room else None,
        )
        return limit_reached(amount, used, is_background=is_background)

    async def _used_by(self, people: Collection[str], unit: Unit) -> float:
        """A call that ends while the meter is being read may be missing from the answer, so it counts as under way."""
        self._ended_since[reading := object()] = []
        try:
            used = await self.meter.budgeted_today(unit, people)
        finally:
            ended = self._ended_since.pop(reading)
        return used + sum(call.budgeted(unit) for call in (*self._under_way, *ended) if call.person in people)

    async def _count(self, charge: Charge) -> None:
        if (today := self._today) is None or today.day != self._day or today.budget.amount is None:
            return
        today.total += (used := charge.budgeted(today.budget.unit))
        if charge.room in today.rooms:
            today.rooms[charge.room] += used
        if today.total >= today.budget.amount * BACKGROUND_SHARE:
            await self._tell(
                BudgetNotice("spent" if today.total >= today.budget.amount else "nearly_spent", today.budget)
            )

    async def _tell(self, notice: BudgetNotice) -> None:
        """Tells the owners once a day of each kind of notice, and again once the budget has been changed."""
        name, owners = f"{self._day} {notice.kind} {notice.budget.amount:.2f} {notice.budget.unit}", self.owners
        if name in self._told or owners is None:
            return

        async def tell() -> None:
            if await self._budgets.note_told(self._day, name):
                await owners.tell(notice)

        try:
            await self._store.transaction(tell)
            self._told = {name, *(told for told in self._told if told.startswith(str(self._day)))}
        except PyMongoError as error:  # The answer that has been paid for must not be lost, and the next call tells.
            log.warning("The owners could not be told of the budget (%s).", type(error).__name__)

    async def _read_today(self) -> _Today:
        async with self._reading:
            today = self._today
            if today is None or today.day != self._day or time.monotonic() - today.read_at > _FRESH_SECONDS:
                today = self._today = _Today(self._day, *await self.status(), time.monotonic())
            return today

    def _pending(self, unit: Unit, counts: Callable[[Charge], bool] = lambda _: True) -> float:
        return sum(call.budgeted(unit) for call in self._under_way if counts(call))

    def _estimate(self, request: CompletionRequest, *, is_free: bool) -> Charge:
        texts = [request.instructions, *(line.text for line in request.lines), *map(repr, request.tools)]
        tokens = sum(map(len, texts)) // 4 + _LIKELY_OUTPUT_TOKENS
        price = 0 if is_free else self._dollars_a_token.get(request.purpose)
        spend = Spend("", tokens, 0, None if price is None else tokens * price, 0)
        return Charge(_payer(request), request.room, IMPORT if _is_owners_import.get() else request.purpose, spend)

    @property
    def _day(self) -> date:
        return self._clock.now().date()


def _payer(request: CompletionRequest) -> str:
    """Background work in a room is the room's, whoever happened to speak. What a turn waits for is its person's."""
    return "" if request.room and _is_background(request) else request.person


def _is_background(request: CompletionRequest) -> bool:
    """Work that is usually done in the background counts as part of an answer when a turn waits for it."""
    attempt = current_attempt.get()
    return purpose_named(request.purpose).is_background and not (attempt and pools.is_for_turns(attempt.job.pool))
