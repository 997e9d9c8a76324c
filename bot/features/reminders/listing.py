"""Lists reminders for a person, for the model and for the agenda. It asks the platform, so use no transaction."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import groupby

from adapters.common import markdown
from bot.core import PersonRepository, Reply, Room, UserContext
from bot.core.formatting import listing
from bot.core.ports import AgendaEntry
from bot.core.services.reaching.service import rooms_named
from bot.core.services.shared.followers import Following
from bot.features.reminders import formatting
from bot.features.reminders.audience import ReminderAudience
from bot.features.reminders.matching import LAST_LISTED
from bot.features.reminders.models import Reminder
from bot.infra.i18n import Markup, bullets, paragraphs, shortened
from bot.infra.jobs.outbox import Outbox
from bot.timeparse import read_period

_MAX_LISTED = 50
_MAX_TIMES_LISTED = 100
_MAX_TIMES_A_DAY = 4
_MOST_DAYS = 8  # A routine comes on at least this many days of a fortnight.


@dataclass
class ReminderListing:
    audience: ReminderAudience
    people: PersonRepository
    outbox: Outbox
    following: Following

    async def as_reply(self, user: UserContext, reader: UserContext, words: str = "") -> Reply:
        """Lists the reminders that `user` asked for, worded for `reader`. The words may name a room or a period."""
        found = {item.id: item for place in (reader, user) for item in await self.audience.concerning(place)}
        if rooms := rooms_named(words, await self.audience.visibility.rooms(reader)):
            found = {item.id: item for item in await self.audience.all_visible(reader) if item.room == rooms[0].id}
        active = [item for item in found.values() if item.due_at]
        if span := read_period(words, user.now) if words else None:
            active = _within(active, max(span[0], user.now), span[1])
        caveats, lines = await self.caveats(reader, active[:_MAX_LISTED]), list[Markup]()
        for item in active[:_MAX_LISTED]:
            line = formatting.line(reader, item, await self.whose(reader, item))
            lines.append(reader.t("memory.noted", text=line, notes=caveats[item.id]) if item.id in caveats else line)
        more = user.t("turn.more", count=len(active) - _MAX_LISTED) if len(active) > _MAX_LISTED else None
        failed = {message.about for message in await self.outbox.undelivered(user.person.id)}
        lost = [user.t("reminders.undelivered", text=item.text) for item in found.values() if item.id in failed]
        is_numbered = span is None and not rooms
        if is_numbered and lines:
            await self.people.prefer(user.person, LAST_LISTED, [item.id for item in active[:_MAX_LISTED]])
        listed = bullets(lines, numbered=is_numbered) if lines else user.t("reminders.none")
        return Reply(
            paragraphs(listed, more, listing(user, lost, _MAX_LISTED)),
            [id for item in active[:_MAX_LISTED] for id in item.sources],
            untrusted=any(item.is_outside_text_for(user.person.id) for item in active),
        )

    async def as_record(self, user: UserContext, reminder: Reminder) -> dict[str, object]:
        upcoming = reminder.upcoming(1)
        return {
            "text": shortened(reminder.text, 200),
            "kind": reminder.kind,
            "next": upcoming[0].astimezone(user.now.tzinfo).isoformat(timespec="minutes") if upcoming else None,
            "repeats": reminder.schedule.repeats,
            "when": markdown.plain(formatting.when(user, reminder)),
            "whose": await self.whose(user, reminder),
        }

    async def agenda(
        self, user: UserContext, rooms: Sequence[Room], start: datetime, end: datetime
    ) -> list[AgendaEntry]:
        entries, reminders = [], await self.audience.concerning(user, rooms)
        caveats = await self.caveats(user, reminders)
        for reminder in reminders:
            routine = markdown.plain(formatting.repeat(user, reminder.schedule)) if _is_on_most_days(reminder) else ""
            rows = [] if reminder.is_task else _on_the_agenda(user, reminder, start, end, is_routine=bool(routine))
            whose = await self.whose(user, reminder) if rows else ""
            is_outside_text = reminder.is_outside_text_for(user.person.id)
            entries += [
                AgendaEntry(
                    reminder.id,
                    at,
                    text,
                    kind="reminder",
                    source=whose,
                    derived_from=reminder.sources,
                    is_outside_text=is_outside_text,
                    caveat=caveats.get(reminder.id, ""),
                    routine=routine,
                    timed_by=reminder.anchor.fact if reminder.anchor else next(iter(reminder.derived_from), None),
                )
                for at, text in rows
            ]
        return entries

    async def caveats(self, user: UserContext, reminders: Sequence[Reminder]) -> dict[str, str]:
        """Returns, by id, a note for each reminder that a change has put in doubt."""
        in_doubt = await self.following.in_doubt(user, {each.id: each.person for each in reminders})
        return dict.fromkeys(in_doubt, markdown.plain(user.t("memory.doubtful_note")))

    async def whose(self, user: UserContext, reminder: Reminder) -> str:
        """Says whom a reminder is for or from, and in which room, as far as that is not plain to the reader."""
        target = next(iter(reminder.rota), reminder.recipient) or (reminder.person if reminder.target == "me" else None)
        notes = []
        if target and (user.room or target != user.person.id) and (recipient := await self.people.get(target)):
            notes.append(user.t("reminders.for", name=recipient.name))
        elif target and reminder.person != user.person.id and (maker := await self.people.get(reminder.person)):
            notes.append(user.t("reminders.from", name=maker.name))
        if reminder.room and reminder.room != user.scope.room:
            notes.append(user.t("reminders.in", room=getattr(reminder.to, "title", "") or user.t("reminders.a_room")))
        return ", ".join(map(markdown.plain, notes))


def _within(reminders: Sequence[Reminder], start: datetime, end: datetime) -> list[Reminder]:
    """Returns the reminders due in a period, soonest first, as copies that show their first time in that period."""
    copies = []
    for reminder in reminders:
        next_at = next(iter(reminder.schedule.upcoming(start - timedelta(seconds=1))), None)
        times = {"next_at": reminder.next_at and next_at, "snoozed_until": reminder.snoozed_until, "nag_at": None}
        ahead = {name: at if at and at >= start else None for name, at in times.items()}
        copies.append(reminder.model_copy(update=ahead))
    return sorted((copy for copy in copies if copy.due_at and copy.due_at < end), key=lambda copy: copy.due_at or end)


def _is_on_most_days(reminder: Reminder) -> bool:
    """Goes by the rule alone, so that a pause or a near end does not unfold a routine."""
    rule = reminder.schedule.model_copy(update={"skipped": (), "added": (), "until": None})
    day, days = rule.first.replace(hour=0, minute=0, second=0), list[date]()
    while rule.repeats and len(days) < _MOST_DAYS and (times := rule.upcoming(day - timedelta(seconds=1))):
        days.append(times[0].date())
        day = times[0].replace(hour=0, minute=0, second=0) + timedelta(days=1)
    return len(days) == _MOST_DAYS and (days[-1] - days[0]).days < 14


def _on_the_agenda(
    user: UserContext, reminder: Reminder, start: datetime, end: datetime, *, is_routine: bool
) -> list[tuple[datetime, str]]:
    """Returns a reminder's times, each with its text. A time that also stands for later ones names the repeat.

    A routine's entries have the repeat in a field of their own.
    """
    since = max(start, reminder.next_at or start) - timedelta(microseconds=1)
    scheduled = reminder.schedule.upcoming(since, _MAX_TIMES_LISTED) if reminder.next_at else []
    times = sorted(at for at in {*scheduled, reminder.next_at, reminder.snoozed_until} if at and start <= at < end)
    repeat = markdown.plain(formatting.repeat(user, reminder.schedule))
    with_repeat = reminder.text if is_routine else f"{shortened(reminder.text, 120)} ({repeat})"
    rows = list[tuple[datetime, str]]()
    for _, grouped in groupby(times, lambda at: at.astimezone(user.now.tzinfo).date()):
        day = list(grouped)
        rows += [(day[0], with_repeat)] if len(day) > _MAX_TIMES_A_DAY else [(at, reminder.text) for at in day]
    return [*rows[:-1], (rows[-1][0], with_repeat)] if len(times) >= _MAX_TIMES_LISTED else rows
