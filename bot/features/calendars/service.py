"""Follows a calendar, and tells its person when something near at hand is moved or cancelled."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta

from yarl import URL

from adapters.common.markdown import plain
from bot.core import Choice, Question, Reply, Room, Scheduler, Turn, UserContext, note_change, say
from bot.core.formatting import listing
from bot.core.personal_data import ExportSection
from bot.core.ports import AgendaEntry
from bot.features.calendars.download import CalendarDownload
from bot.features.calendars.models import CalendarEvent, CalendarLogin, FollowedCalendar, ShareBusyTimes, SyncCalendar
from bot.features.calendars.repository import CalendarRepository
from bot.infra.http import FetchFailed
from bot.infra.i18n import Markup, escaped, paragraphs, shortened
from bot.infra.keyring import Keyring, KeyUnavailable
from bot.infra.owned import fingerprint
from bot.infra.subprocess import run_in_subprocess
from memory import redact

DAYS_AHEAD = 180

_MOST_CALENDARS = 10
_EVERY = timedelta(minutes=15)
_NEAR = timedelta(days=14)
_TOLD_AFTER = 4  # failures in a row
_SHOWN = 10


@dataclass
class CalendarService:
    calendars: CalendarRepository
    scheduler: Scheduler
    keyring: Keyring

    async def follow(self, turn: Turn, login: CalendarLogin, rooms: Sequence[Room]) -> None:
        """The person is offered to let each of `rooms` know when they are busy."""
        id = fingerprint(turn.person.id, login.url, login.user)
        others = [each for each in await self.calendars.of_person(turn.person.id) if each.id != id]
        if len(others) >= _MOST_CALENDARS:
            return say(turn, turn.t("calendars.full", limit=_MOST_CALENDARS))
        try:
            sealed = await self.keyring.seal(login.model_dump_json())
            calendar = FollowedCalendar(id=id, person=turn.person.id, name="", login=sealed, read_at=turn.now)
            await self._read(turn, calendar)
        except (FetchFailed, KeyUnavailable) as failure:
            return say(turn, turn.t("calendars.refused", cause=str(failure)))

        async def keep() -> None:
            await self._save(turn, calendar)
            note_change(turn)  # an address in a plain message comes through no command
            choices = [
                Choice(turn.t("calendars.share", room=shortened(room.title, 30)), ShareBusyTimes(room=room.id))
                for room in rooms[:4]
            ]
            more = turn.t("calendars.other_rooms") if len(rooms) > len(choices) else None
            told = turn.t("calendars.following", name=calendar.name, count=len(calendar.events))
            say(
                turn,
                Question(
                    paragraphs(told, left_out(turn, calendar), turn.t("calendars.offer") if choices else None, more),
                    choices=choices,
                    shared=True,
                ),
            )

        return await turn.work.commit_and_finish(keep)

    async def sync(self, turn: Turn, job: SyncCalendar) -> None:
        if (calendar := await self.calendars.get(turn.person.id, job.id)) is None:
            return
        before = calendar.events
        try:
            await self._read(turn, calendar)
        except (FetchFailed, KeyUnavailable) as failure:
            calendar.failures += 1
            news = (
                turn.t("calendars.failing", name=calendar.name, cause=str(failure))
                if calendar.failures == _TOLD_AFTER
                else None
            )
        else:
            before = [event for event in before if calendar.cut_at is None or event.start < calendar.cut_at]
            lines = [] if turn.person.is_silent else _changes(turn, before, calendar.events)
            news = (
                paragraphs(turn.t("calendars.changed", name=calendar.name), listing(turn, lines, _SHOWN))
                if lines
                else None
            )

        async def keep() -> None:
            if await self.calendars.get(calendar.person, calendar.id):
                await self._save(turn, calendar)
                if news:
                    say(turn, Reply(news, [calendar.id], untrusted=True))

        await turn.work.commit_and_finish(keep)

    async def agenda(self, user: UserContext, _: Sequence[Room], start: datetime, end: datetime) -> list[AgendaEntry]:
        """Only ever in the person's own private chats."""
        calendars = [] if user.room else await self.calendars.of_person(user.person.id)
        cut = [
            AgendaEntry(each.id, max(each.cut_at, start), plain(note), True, None, each.name, [each.id], True)
            for each in calendars
            if each.cut_at and each.cut_at < end and (note := left_out(user, each))
        ]
        return cut + [
            AgendaEntry(
                event.id,
                max(event.start, start) if event.all_day else event.start,
                event.title,
                event.all_day,
                None if event.all_day else event.end,
                calendar.name,
                [calendar.id],
                True,
            )
            for calendar in calendars
            for event in calendar.events
            if event.start < end and max(event.end, event.start + timedelta(seconds=1)) > start
        ]

    async def describe(self, user: UserContext) -> ExportSection:
        names = [escaped(each.name) for each in await self.calendars.of_person(user.person.id)]
        return ExportSection(user.t("calendars.heading"), names)

    async def _save(self, turn: Turn, calendar: FollowedCalendar) -> None:
        await self.calendars.save(calendar)
        due = turn.now + _EVERY * min(2**calendar.failures, 24)
        await self.scheduler.schedule(turn.address, f"calendar:{calendar.id}", SyncCalendar(id=calendar.id), due)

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
            calendar.events = [CalendarEvent(**event | {"title": redact(event["title"])}) for event in events]
        calendar.digest, calendar.read_at, calendar.failures = digest, user.now, 0


def left_out(user: UserContext, calendar: FollowedCalendar) -> Markup | None:
    if calendar.cut_at is None:
        return None
    return user.t("calendars.cut", count=f"{len(calendar.events):,}", day=user.day(calendar.cut_at))


def _changes(user: UserContext, before: Sequence[CalendarEvent], after: Sequence[CalendarEvent]) -> list[Markup]:
    """When a whole series moves, its occurrences get new ids, so they are also matched by title and day."""
    old_ids, lines = {event.id for event in before}, []
    by_id = {event.id: event for event in after}
    by_day = {(event.title, event.start.date()): event for event in after if event.id not in old_ids}
    for old in before:
        new = by_id.get(old.id) or by_day.get((old.title, old.start.date()))
        if user.now < old.start < user.now + _NEAR and (new is None or new.start != old.start):
            values = {"title": old.title, "old": user.moment(old.start), "new": new and user.moment(new.start)}
            lines.append(user.t("calendars.moved" if new else "calendars.cancelled", **values))
    return lines
