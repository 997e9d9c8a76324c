"""Stored reminders. Saving one also sets its timer, so the two cannot disagree."""

from datetime import datetime, timedelta
from typing import Literal

from pydantic import BaseModel, field_serializer
from pymongo import IndexModel

from adapters.events import Account, Place
from bot.core.container import Core
from bot.core.context import Address, Asker
from bot.infra.jobs import pools
from bot.infra.records import PURGE, Owned, Records, owned
from bot.timeparse import Schedule

REMINDERS = owned("reminders", IndexModel("room", partialFilterExpression={"room": {"$gt": ""}}), PURGE)
_KEPT_AFTER_THE_LAST = timedelta(days=30)  # for its Snooze button


class Anchor(BaseModel):
    fact: str
    seconds: float  # from the fact's event; negative for before


class Reminder(Owned):
    """`person` made it."""

    text: str
    schedule: Schedule
    to: Place | Account
    room: str | None = None
    kind: Literal["reminder", "task"] = "reminder"
    target: Literal["me", "room", "named"] = "me"
    named: str | None = None  # the person, where the target is named
    nag_seconds: float | None = None
    anchor: Anchor | None = None
    zone_assumed: bool = False

    next_at: datetime | None = None
    snoozed_until: datetime | None = None
    nag_at: datetime | None = None
    nags: int = 0
    sent_at: datetime | None = None  # unset once it has been marked done
    touched_at: datetime

    @field_serializer("schedule")
    def _keep_wall_times(self, schedule: Schedule) -> dict[str, object]:
        """BSON has no time without a zone."""
        return schedule.model_dump(mode="json")

    @property
    def due_at(self) -> datetime | None:
        return min(filter(None, (self.next_at, self.snoozed_until, self.nag_at)), default=None)

    @property
    def name(self) -> dict[str, str]:
        """What a button stores to find it again."""
        return {"maker": self.person, "id": self.id}

    def upcoming(self, limit: int) -> list[datetime]:
        scheduled = [self.next_at, *self.schedule.upcoming(self.next_at, limit)] if self.next_at else []
        return sorted({*scheduled, *filter(None, [self.snoozed_until])})[:limit]

    def reschedule(self, schedule: Schedule, now: datetime) -> None:
        self.schedule = schedule
        self.next_at = next(iter(schedule.upcoming(now)), None)
        self.snoozed_until = self.nag_at = None


class Book:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._records = Records(core.store, REMINDERS, Reminder)

    async def save(self, reminder: Reminder, *, fired: bool = False) -> None:
        """One that has just `fired` has no timer left to cancel."""
        await self._records.save(reminder, keep=None if reminder.due_at else _KEPT_AFTER_THE_LAST)
        if reminder.due_at or not fired:
            await self.arm(reminder)

    async def arm(self, reminder: Reminder) -> None:
        if reminder.due_at is None:
            return await self._core.queue.cancel(_timer(reminder))
        address = Address(person=reminder.person, to=reminder.to, room=reminder.room)
        payload = {"for": address.model_dump(exclude_defaults=True), "id": reminder.id}
        return await self._core.queue.schedule(
            _timer(reminder), "remind", payload, reminder.due_at, pool=pools.TIMED, person=reminder.person
        )

    async def delete(self, reminder: Reminder) -> None:
        await self._records.delete(reminder)
        await self._core.queue.cancel(_timer(reminder))

    async def get(self, maker: str, id: str) -> Reminder | None:
        if found := await self._records.get(maker, id):
            return found
        linked = await self._core.people.get(maker)
        return await self._records.get(linked.id, id) if linked and linked.id != maker else None

    async def is_full(self, person: str) -> bool:
        active = {"person": person, "purge_at": {"$exists": False}}
        return await self._records.collection.count_documents(active) >= self._core.settings.max_reminders

    async def made_by(self, person: str) -> list[Reminder]:
        return await self._records.find({"person": person})

    async def resting_on(self, ids: list[str]) -> list[Reminder]:
        return await self._records.find({"rests_on": {"$in": ids}})

    async def visible_to(self, asker: Asker) -> list[Reminder]:
        """In a room, that room's. In private, the person's own, and those that others set for them. Soonest first."""
        person = asker.person
        if asker.room:
            found = await self._records.find({"room": asker.room.id})
        else:
            found = await self.made_by(person.id)
            if person.rooms:
                ids = [person.id, *await self._core.people.former_ids(person)]
                for_them = {"room": {"$in": person.rooms}, "named": {"$in": ids}, "person": {"$ne": person.id}}
                found += await self._records.find(for_them)
        return sorted(found, key=lambda reminder: (reminder.due_at is None, reminder.due_at or reminder.touched_at))


def _timer(reminder: Reminder) -> str:
    return f"remind:{reminder.id}"
