"""Reminders in an export, an import and a calendar (RFC 5545)."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, timedelta
from zoneinfo import ZoneInfo

from bot.core import AgendaEntry, ExportRecord, ExportSection, UserContext
from bot.features.reminders import formatting
from bot.features.reminders.models import Reminder
from bot.features.reminders.repository import ReminderRepository
from bot.infra.owned import fingerprint
from bot.timeparse import Schedule
from memory.memory import Memory

_OWN_DOMAIN = "@kith"
_SHOWN_FOR = timedelta(minutes=15)
_RAREST_NAG = timedelta(days=366)


@dataclass
class ReminderTransfer:
    """Provides the `CalendarImport` port."""

    reminders: ReminderRepository
    memory: Memory

    async def describe(self, user: UserContext) -> ExportSection:
        reminders = await self.reminders.of_person(user.person.id)

        def section() -> ExportSection:
            lines = [formatting.line(user, reminder) for reminder in reminders if reminder.due_at]
            return ExportSection(user.t("transfer.heading_reminders"), lines, {"reminders.ics": as_calendar(reminders)})

        return await asyncio.to_thread(section)

    async def restore(self, user: UserContext, record: ExportRecord) -> bool:
        """It becomes private. Timers go by a reminder's id, so the same id must not serve two people."""
        private: ExportRecord = {"person": user.person.id, "to": user.to, "room": None, "target": "me", "named": None}
        private |= {"via": None, "rota": [], "report": False, "claimed_by": None}
        reminder = Reminder.model_validate(record | private)
        ids = reminder.id, fingerprint(user.person.id, reminder.id)
        is_known = any([await self.reminders.get(user.person.id, id) for id in ids])
        if is_known or await self.memory.log.any_erased(user.scope, reminder.derived_from):
            return False
        reminder.id = ids[1]
        if reminder.due_at and reminder.due_at < user.now and reminder.schedule.repeats:
            reminder.reschedule(reminder.schedule, user.now)
        await self._save_within_limits(user, reminder)
        return True

    async def is_own_event(self, user: UserContext, uid: str) -> bool:
        return uid.endswith(_OWN_DOMAIN) and bool(
            await self.reminders.get(user.person.id, uid.removesuffix(_OWN_DOMAIN).partition("+")[0])
        )

    async def add_event(self, user: UserContext, id: str, text: str, schedule: Schedule, source: str) -> bool:
        reminder = Reminder(
            id=fingerprint(user.person.id, id),
            person=user.person.id,
            text=text,
            schedule=schedule,
            to=user.to,
            touched_at=user.now - timedelta(days=1),  # "cancel that" must not mean one of hundreds
            derived_from=[source],
        )
        reminder.reschedule(schedule, user.now)
        if reminder.due_at:
            await self._save_within_limits(user, reminder)
        return bool(reminder.due_at)

    async def _save_within_limits(self, user: UserContext, reminder: Reminder) -> None:
        settings, gap = user.settings, reminder.schedule.shortest_gap
        gaps = (gap and gap.total_seconds(), reminder.nag_seconds)
        if any(seconds and seconds < settings.min_repeat_seconds for seconds in gaps):
            raise ValueError(f"it repeats more often than every {settings.min_repeat_seconds} seconds")
        if (reminder.nag_seconds or 0) > _RAREST_NAG.total_seconds():
            raise ValueError("it nags less than once a year")
        if await self.reminders.count_active(reminder.person) >= settings.max_reminders:
            raise ValueError(f"it is past the limit of {settings.max_reminders:,} reminders")
        await self.reminders.save_with_timer(reminder)


def as_calendar(reminders: Iterable[Reminder], events: Iterable[AgendaEntry] = ()) -> bytes:
    from icalendar import Calendar, Event

    calendar = Calendar({"VERSION": "2.0", "PRODID": "-//Kith//Reminders//EN", "X-WR-CALNAME": "Kith"})
    for reminder in reminders:
        if reminder.due_at:
            schedule = reminder.schedule
            if not schedule.repeats:  # it may have been snoozed
                schedule = Schedule.once(reminder.due_at.astimezone(ZoneInfo(schedule.zone)))
            for number, series in enumerate(schedule.as_series(reminder.due_at - timedelta(seconds=1))):
                event = Event.from_ical("\r\n".join(["BEGIN:VEVENT", *series.to_ical(), "END:VEVENT"]))
                event.add("uid", (f"{reminder.id}+{number}" if number else reminder.id) + _OWN_DOMAIN)
                event.add("dtstamp", reminder.touched_at.astimezone(UTC))
                event.add("summary", reminder.text)
                event.add("duration", _SHOWN_FOR)
                calendar.add_component(event)
    for entry in events:
        start = entry.start.date() if entry.all_day else entry.start.astimezone(UTC)
        end = start + (timedelta(1) if entry.all_day else timedelta(hours=1))
        uid, source = f"{entry.id}{_OWN_DOMAIN}", entry.source or None
        calendar.add_component(Event.new(start=start, end=end, uid=uid, summary=entry.text, description=source))
    year = min((event.decoded("dtstart").year for event in calendar.events), default=2000)
    calendar.add_missing_timezones(first_date=date(year, 1, 1), last_date=date(year + 15, 1, 1))
    return bytes(calendar.to_ical())
