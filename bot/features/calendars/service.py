"""Follows a person's calendars, and finds the coming events that have been moved or cancelled."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta

from yarl import URL

from bot.core import Scheduler, Turn, UserContext
from bot.core.services.shared.models import UNDO_WITHIN, JournalEntry, ThingChange, private_thing
from bot.core.services.shared.reverters import ChangedSince, Reversal, Reverter
from bot.core.services.shared.service import SharedThingService
from bot.core.turn import NotAllowed
from bot.features.calendars.download import CalendarDownload, KnownVersions, download
from bot.features.calendars.links import CalendarLinkService
from bot.features.calendars.models import (
    NAMED_FAULTS,
    CalendarLogin,
    FollowedCalendar,
    FollowedId,
    FollowedOccurrence,
    ReadSource,
    RemoteCalendar,
    SyncCalendar,
)
from bot.features.calendars.reader_process import MAX_EVENTS, FilesToRead, ReadOccurrence, UnreadEvent
from bot.features.calendars.reading import read_files
from bot.features.calendars.repository import CalendarLinkRepository, CalendarRepository
from bot.features.calendars.syncing import ANNOUNCE_WITHIN
from bot.infra.i18n import shortened
from bot.infra.keyring import Keyring
from bot.infra.owned import fingerprint
from memory import redact
from memory.calendar import DAY
from memory.text.lookup import LookupResult, look_up_whole

DAYS_AHEAD = 180

MAX_CALENDARS = 10
FAILURES_BEFORE_NOTICE = 4
_SYNC_INTERVAL = timedelta(minutes=15)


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
    links: CalendarLinkRepository
    linking: CalendarLinkService
    shared: SharedThingService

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
        linked = await self.linked_keys(user, user.person.rooms)
        before = [event for event in before if event.title and event.calendar not in linked]
        return _changes(before, calendar.events, user.now)

    async def save(self, user: UserContext, calendar: FollowedCalendar) -> None:
        """Saves it and plans its next reading, which comes later after each failure."""
        await self.calendars.save(calendar)
        due = user.now + next_wait(calendar.failures)
        await self.scheduler.schedule(user.address, f"calendar:{calendar.id}", SyncCalendar(id=calendar.id), due)

    async def stop(self, turn: Turn, name: str) -> StopOutcome:
        """With no name, any of the person's calendars may be meant."""
        followed = await self.calendars.of_person(turn.person.id)
        matches = look_up_whole(name, followed, lambda calendar: [calendar.name]) if name else LookupResult(followed)
        if matches.only:
            await self.unfollow(turn, matches.only)
        return StopOutcome(followed, matches)

    async def follow(self, turn: Turn, calendar: FollowedCalendar) -> None:
        if await self.calendars.get(calendar.person, calendar.id) is None:
            thing = private_thing("followed_calendar", calendar.id, calendar.name)
            await self.shared.record(turn, ThingChange(thing, "add", after=FollowedId(id=calendar.id)))
        await self.save(turn, calendar)

    async def unfollow(self, turn: Turn, calendar: FollowedCalendar) -> None:
        """It also ends the links to the account's calendars."""
        for link in await self.links.of_person(calendar.person):
            if link.account == calendar.id:
                await self.linking.end(turn, link)
        emptied = calendar.model_copy(update={"is_stopped": True, "events": [], "expanded_for": ""})
        await self.calendars.save(emptied, keep=UNDO_WITHIN)
        thing = private_thing("followed_calendar", calendar.id, calendar.name)
        await self.shared.record(turn, ThingChange(thing, "remove", before=FollowedId(id=calendar.id)))

    async def linked_keys(self, user: UserContext, rooms: Sequence[str]) -> set[str]:
        """Returns the keys of the calendars whose events are the person's own in Kith, or those of these rooms."""
        links = [*await self.links.of_person(user.person.id), *(await self.links.in_rooms(rooms) if rooms else ())]
        return {link.calendar for link in links}

    async def open_login(self, sealed: str) -> CalendarLogin:
        return CalendarLogin.model_validate_json(await self.keyring.open(sealed))

    async def _read(self, user: UserContext, calendar: FollowedCalendar) -> None:
        """Kith keeps no file, so each calendar is downloaded once a day, when the period moves on, or if it changes."""
        login, start = await self.open_login(calendar.login), datetime.combine(user.now, time.min, user.now.tzinfo)
        end, linked = start + timedelta(DAYS_AHEAD), await self.linked_keys(user, ())
        expanded_for = fingerprint(start, user.zone, sorted(linked))
        earlier = {source.key: source for source in calendar.sources}
        known = KnownVersions(is_file=not calendar.calendars if calendar.name else None)
        if expanded_for == calendar.expanded_for:
            known = KnownVersions(
                {key: each.version for key, each in earlier.items()}, calendar.conditions, known.is_file
            )
        found = await download(login, user.settings, (start - DAY, end + DAY), known)
        files = FilesToRead(texts=found.texts, zone=user.zone, owner=found.owner, period=(start, end))
        read = await read_files(files, user.settings)
        unchanged = {key for key, version in found.versions.items() if known.versions.get(key) == version}
        staying = unchanged | (found.refusals.keys() - linked)
        kept = [event for event in calendar.events if event.calendar in staying and event.end >= start]
        fresh = await asyncio.to_thread(lambda: [_followed(each, linked) for each in read.occurrences])
        _set_events(calendar, [*kept, *fresh], [read.cut_at, calendar.cut_at if unchanged else None])
        calendar.sources = [
            earlier[key] if key in unchanged else _read_source(key, version, read.unreadable, is_linked=key in linked)
            for key, version in found.versions.items()
        ]
        is_one = len(found.calendars) == 1 and URL(login.url).parts[2:]
        name = found.calendars[0].name if is_one else "" if found.calendars else read.name
        calendar.name = calendar.name or shortened(name, 40) or URL(login.url).host or "?"
        calendar.calendars = _with_refusals(found, calendar.calendars)
        calendar.expanded_for, calendar.conditions = expanded_for, dict(found.conditions)
        calendar.read_at, calendar.failures = user.now, 0


@dataclass
class FollowingReverter(Reverter):
    service: CalendarService
    calendars: CalendarRepository
    scheduler: Scheduler

    async def revert(self, turn: Turn, entries: Sequence[JournalEntry]) -> Reversal:
        for entry in entries:
            id = FollowedId.model_validate(entry.before or entry.after).id
            if entry.after and (followed := await self.calendars.get(turn.person.id, id)):
                await self.service.unfollow(turn, followed)
            elif entry.before and (stopped := await self.calendars.get_stopped(turn.person.id, id)):
                if len(await self.calendars.of_person(turn.person.id)) >= MAX_CALENDARS:
                    raise NotAllowed(turn.t("calendars.full", limit=MAX_CALENDARS))
                await self.calendars.save(stopped.model_copy(update={"is_stopped": False}))
                await self.scheduler.schedule(turn.address, f"calendar:{id}", SyncCalendar(id=id), turn.now)
            else:
                raise ChangedSince(entry)
        return Reversal(entries)


def next_wait(failures: int) -> timedelta:
    return _SYNC_INTERVAL * min(1 << min(failures, 5), 24)


def _read_source(key: str, version: str, unreadable: Sequence[UnreadEvent], *, is_linked: bool) -> ReadSource:
    """No words of a linked calendar are kept here, since erasing one of its events would miss them."""
    own = [each for each in unreadable if each.source == key]
    faults = [
        ("" if is_linked else shortened(redact(each.title), 80), redact(each.cause)) for each in own[:NAMED_FAULTS]
    ]
    return ReadSource(key=key, version=version, unreadable=len(own), faults=faults)


def _set_events(calendar: FollowedCalendar, events: list[FollowedOccurrence], cuts: list[datetime | None]) -> None:
    """`cuts` are the moments from which some of the events are missing."""
    events.sort(key=lambda event: event.start)
    past_the_limit = [event.start for event in events[MAX_EVENTS:][:1]]
    calendar.cut_at = cut_at = min([*filter(None, cuts), *past_the_limit], default=None)
    calendar.events = [event for event in events[:MAX_EVENTS] if cut_at is None or event.start <= cut_at]


def _with_refusals(found: CalendarDownload, earlier: Sequence[RemoteCalendar]) -> list[RemoteCalendar]:
    """The person sees at once what a new account refuses, so that counts as told."""
    known = {each.key: each for each in earlier}

    def refused(calendar: RemoteCalendar) -> RemoteCalendar:
        before = known.get(calendar.key, calendar)
        failures = before.failures + 1 if earlier else FAILURES_BEFORE_NOTICE
        return before.model_copy(update={"refusal": str(found.refusals[calendar.key]), "failures": failures})

    return [refused(each) if each.key in found.refusals else each for each in found.calendars]


def _followed(found: ReadOccurrence, linked: Collection[str]) -> FollowedOccurrence:
    event = found.event.reworded(lambda text: shortened(redact(text), 200))
    times = {"start": found.start, "end": found.end, "all_day": event.all_day, "busy": not event.is_free}
    words = {"id": found.id, "title": event.title, "place": event.place, "goes": event.goes, "takes": event.takes}
    if found.source in linked:
        words = {"id": "", "title": ""}
    return FollowedOccurrence.model_validate(times | words | {"calendar": found.source})


def _changes(
    before: Sequence[FollowedOccurrence], after: Sequence[FollowedOccurrence], now: datetime
) -> list[EventChange]:
    """Returns the coming events that moved or went. A moved series gets new ids, so title and day also match."""
    old_ids, changes = {event.id for event in before}, []
    by_id = {event.id: event for event in after}
    by_day = {(event.title, event.start.date()): event for event in after if event.id not in old_ids}
    for old in before:
        new = by_id.get(old.id) or by_day.get((old.title, old.start.date()))
        if now < old.start < now + ANNOUNCE_WITHIN and (new is None or new.start != old.start):
            changes.append(EventChange(old, new))
    return changes
