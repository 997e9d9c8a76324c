"""Follows a person's calendars, and finds the coming events that have been moved or cancelled."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta

from yarl import URL

from bot.core import Scheduler, UserContext
from bot.features.calendars.download import CalendarDownload
from bot.features.calendars.models import CalendarLogin, FollowedCalendar, FollowedOccurrence, SyncCalendar
from bot.features.calendars.repository import CalendarRepository
from bot.infra.http import FetchFailed
from bot.infra.i18n import shortened
from bot.infra.keyring import Keyring
from bot.infra.owned import fingerprint
from bot.infra.subprocess import run_in_subprocess
from memory import redact
from memory.text.lookup import LookupResult, look_up_whole

DAYS_AHEAD = 180

MAX_CALENDARS = 10
_SYNC_INTERVAL = timedelta(minutes=15)
_ANNOUNCE_WITHIN = timedelta(days=14)


class TooManyCalendars(Exception):
    """The person already follows `MAX_CALENDARS`."""


@dataclass(frozen=True)
class EventChange:
    old: FollowedOccurrence
    new: FollowedOccurrence | None  # A cancelled event has none.


@dataclass(frozen=True)
class StopOutcome:
    followed: Sequence[FollowedCalendar]
    matches: LookupResult[FollowedCalendar]  # Kith has stopped following `matches.only`, if there is one.


@dataclass
class CalendarService:
    calendars: CalendarRepository
    scheduler: Scheduler
    keyring: Keyring

    async def download(self, user: UserContext, login: CalendarLogin) -> FollowedCalendar:
        """Reads a new calendar without saving it. Raises `TooManyCalendars`, `FetchFailed` or `KeyUnavailable`."""
        id = fingerprint(user.person.id, login.url, login.user)
        if sum(other.id != id for other in await self.calendars.of_person(user.person.id)) >= MAX_CALENDARS:
            raise TooManyCalendars
        sealed = await self.keyring.seal(login.model_dump_json())
        calendar = FollowedCalendar(id=id, person=user.person.id, name="", login=sealed, read_at=user.now)
        await self._read(user, calendar)
        return calendar

    async def refresh(self, user: UserContext, calendar: FollowedCalendar) -> list[EventChange]:
        """Reads a calendar again, in place and without saving it. Raises `FetchFailed` or `KeyUnavailable`."""
        before = calendar.events
        await self._read(user, calendar)
        before = [event for event in before if calendar.cut_at is None or event.start < calendar.cut_at]
        return _changes(before, calendar.events, user.now)

    async def save(self, user: UserContext, calendar: FollowedCalendar) -> None:
        """Saves it and plans its next reading, which comes later after each failure."""
        await self.calendars.save(calendar)
        due = user.now + _SYNC_INTERVAL * min(2**calendar.failures, 24)
        await self.scheduler.schedule(user.address, f"calendar:{calendar.id}", SyncCalendar(id=calendar.id), due)

    async def stop(self, user: UserContext, name: str) -> StopOutcome:
        """With no name, any of the person's calendars may be meant."""
        followed = await self.calendars.of_person(user.person.id)
        matches = look_up_whole(name, followed, lambda calendar: [calendar.name]) if name else LookupResult(followed)
        if matches.only:
            await self.calendars.delete(matches.only)
        return StopOutcome(followed, matches)

    async def _read(self, user: UserContext, calendar: FollowedCalendar) -> None:
        start = datetime.combine(user.now.date(), time.min, user.now.tzinfo)
        login = CalendarLogin.model_validate_json(await self.keyring.open(calendar.login))
        texts = await CalendarDownload(login, user.settings).texts(
            start - timedelta(1), start + timedelta(DAYS_AHEAD + 1)
        )
        if (digest := fingerprint(texts, start)) != calendar.digest:
            try:
                async with asyncio.timeout(user.settings.max_parse_seconds):
                    arguments = start.isoformat(), str(DAYS_AHEAD), user.zone
                    printed = await run_in_subprocess(
                        f"{__package__}.expansion", *arguments, given=json.dumps(texts).encode()
                    )
            except OSError:
                raise FetchFailed("its events cannot be read") from None
            name, events, cut_at = json.loads(printed)
            calendar.cut_at = datetime.fromisoformat(cut_at) if cut_at else None
            calendar.name = calendar.name or shortened(name, 40) or URL(login.url).host or "?"
            calendar.events = [FollowedOccurrence(**event | {"title": redact(event["title"])}) for event in events]
        calendar.digest, calendar.read_at, calendar.failures = digest, user.now, 0


def _changes(
    before: Sequence[FollowedOccurrence], after: Sequence[FollowedOccurrence], now: datetime
) -> list[EventChange]:
    """Returns the coming events that moved or went. A moved series gets new ids, so title and day also match."""
    old_ids, changes = {event.id for event in before}, []
    by_id = {event.id: event for event in after}
    by_day = {(event.title, event.start.date()): event for event in after if event.id not in old_ids}
    for old in before:
        new = by_id.get(old.id) or by_day.get((old.title, old.start.date()))
        if now < old.start < now + _ANNOUNCE_WITHIN and (new is None or new.start != old.start):
            changes.append(EventChange(old, new))
    return changes
