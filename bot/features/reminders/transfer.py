"""Reminders in an export, an import and a calendar (RFC 5545)."""

import asyncio
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, timedelta
from zoneinfo import ZoneInfo

from icalendar import Calendar, Event

from bot.core import PersonRepository, UserContext
from bot.core.personal_data import ExportRecord, ExportSection
from bot.core.services.people.membership import MembershipService
from bot.core.services.shared.followers import imported_id
from bot.features.reminders import formatting
from bot.features.reminders.models import Anchor, Reminder
from bot.features.reminders.repository import ReminderRepository
from bot.ical.writing import as_bytes
from bot.infra.i18n import Markup
from bot.infra.owned import fingerprint
from bot.timeparse import Schedule
from memory.memory import Memory

_OWN_DOMAIN = "@kith"
_EVENT_DURATION = timedelta(minutes=15)
_RAREST_NAG = timedelta(days=366)
# The rest, such as the maker's chat and who else is told, is the maker's own business.
_SEEN_BY_ITS_RECIPIENT = {"id", "person", "text", "schedule", "room", "rota", "nag_seconds", "touched_at"}
_SEEN_BY_ITS_RECIPIENT |= {"next_at", "snoozed_until", "nag_at", "sent_at"}


@dataclass
class ReminderTransfer:
    """Provides the `CalendarImport` port."""

    reminders: ReminderRepository
    memory: Memory
    people: PersonRepository
    membership: MembershipService

    async def from_others(self, user: UserContext) -> list[ExportRecord]:
        return [
            reminder.model_dump(mode="json", include=_SEEN_BY_ITS_RECIPIENT) | {"set_by": maker, "untrusted": True}
            for reminder, maker in await self._received(user)
        ]

    async def describe(self, user: UserContext) -> ExportSection:
        made, received = await self.reminders.of_person(user.person.id), await self._received(user)
        recipients = {reminder.recipient for reminder in made}
        names = {id: person.name for id in recipients if id and (person := await self.people.get(id))}

        def section() -> ExportSection:
            noted = [(item, user.t("transfer.set_by", name=maker)) for item, maker in received]
            for item in made:
                name = names.get(item.recipient or "") if _is_for_others(item) and not item.rota else None
                noted.append((item, user.t("transfer.set_for", name=name) if name else Markup("")))
            lines = [formatting.line(user, item, whose) for item, whose in noted if item.due_at]
            own = [
                *(item for item in made if not _is_for_others(item)),
                *(item for item, _ in received if not item.rota),
            ]
            return ExportSection(user.t("transfer.heading_reminders"), lines, {"reminders.ics": as_calendar(own)})

        return await asyncio.to_thread(section)

    async def restore(self, user: UserContext, record: ExportRecord) -> bool | None:
        """An imported reminder becomes private.

        One for someone else is left out, since a file cannot prove who that is.
        """
        private: ExportRecord = {"person": user.person.id, "to": user.to, "room": None, "target": "me", "named": None}
        private |= {"via": None, "rota": [], "carers": [], "refused_carers": [], "claimed_by": None}
        reminder = Reminder.model_validate(record | private)
        ids = reminder.id, imported_id(user.person.id, reminder.id)
        is_known = any([await self.reminders.get(user.person.id, id) for id in ids])
        if is_known or await self.memory.log.any_erased(user.scope, reminder.derived_from):
            return False
        original = Reminder.model_validate(record | {"to": user.to})
        if "set_by" in record:
            still_set = await self.reminders.set_by_others_for(user.person, user.person.rooms)
            if any(item.id == reminder.id for item in still_set):
                return False
        if _is_for_others(original):
            return None
        reminder.id = ids[1]
        if reminder.due_at and reminder.due_at < user.now and reminder.schedule.repeats:
            reminder.reschedule(reminder.schedule, user.now)
        await self._save_within_limits(user, reminder)
        return True

    async def is_own_event(self, user: UserContext, uid: str) -> bool:
        return uid.endswith(_OWN_DOMAIN) and bool(
            await self.reminders.get(user.person.id, uid.removesuffix(_OWN_DOMAIN).partition("+")[0])
        )

    async def add_event(
        self,
        user: UserContext,
        id: str,
        text: str,
        schedule: Schedule,
        source: str,
        timed_by: tuple[str, timedelta] | None,
    ) -> bool:
        reminder = Reminder(
            id=fingerprint(user.person.id, id),
            person=user.person.id,
            text=text,
            schedule=schedule,
            to=user.to,
            touched_at=user.now - timedelta(days=1),  # "Cancel that" must not mean one of hundreds.
            derived_from=[source],
            anchor=Anchor(fact=timed_by[0], seconds=timed_by[1].total_seconds()) if timed_by else None,
        )
        reminder.reschedule(schedule, user.now)
        if reminder.due_at:
            await self._save_within_limits(user, reminder)
        return bool(reminder.due_at)

    async def _received(self, user: UserContext) -> list[tuple[Reminder, str]]:
        """Returns the reminders that others set for the person, each with the name of its maker."""
        found = await self.reminders.set_by_others_for(user.person, await self.membership.rooms_to_export(user))
        return [(item, maker.name) for item in found if (maker := await self.people.get(item.person))]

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


def _is_for_others(reminder: Reminder) -> bool:
    return bool(reminder.rota) or reminder.recipient not in (None, reminder.person)


def as_calendar(
    reminders: Iterable[Reminder], events: Iterable[Event] = (), caveats: Mapping[str, str] | None = None
) -> bytes:
    """The caveats are those of the reminders, by id."""
    calendar = Calendar({"VERSION": "2.0", "PRODID": "-//Kith//Reminders//EN", "X-WR-CALNAME": "Kith"})
    for reminder in reminders:
        if reminder.due_at:
            schedule = reminder.schedule
            if not schedule.repeats:  # It may have been snoozed.
                schedule = Schedule.once(reminder.due_at.astimezone(ZoneInfo(schedule.zone)))
            for number, series in enumerate(schedule.as_series(reminder.due_at - timedelta(seconds=1))):
                event = Event.from_ical("\r\n".join(["BEGIN:VEVENT", *series.to_ical(), "END:VEVENT"]))
                event.add("uid", (f"{reminder.id}+{number}" if number else reminder.id) + _OWN_DOMAIN)
                event.add("dtstamp", reminder.touched_at.astimezone(UTC))
                event.add("summary", _summary(reminder.text, (caveats or {}).get(reminder.id, "")))
                event.add("duration", _EVENT_DURATION)
                calendar.add_component(event)
    calendar.subcomponents += events
    return as_bytes(calendar)


def _summary(text: str, caveat: str) -> str:
    """A calendar program may show nothing but the summary."""
    return f"{text} ({caveat})" if caveat else text
