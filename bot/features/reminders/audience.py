"""Which reminders a person sees, and whom a new one is for. It asks the platform, so keep it out of transactions."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import groupby

from adapters.common import markdown
from bot.core import PersonRepository, Room, Turn, UserContext
from bot.core.ports import AgendaEntry
from bot.core.services.people.directory import names_in
from bot.core.services.people.membership import MembershipService
from bot.core.services.reaching.models import Unreachable
from bot.core.services.reaching.service import ReachService, rooms_named
from bot.features.reminders import formatting
from bot.features.reminders.models import Reminder, ReminderDraft
from bot.features.reminders.repository import ReminderRepository
from bot.infra.i18n import shortened
from memory.text.normalization import plain

_MOST_TIMES_LISTED = 100
_MOST_TIMES_A_DAY = 4


@dataclass
class ReminderAudience:
    reminders: ReminderRepository
    reach: ReachService
    membership: MembershipService
    people: PersonRepository

    async def all_visible(self, user: UserContext) -> list[Reminder]:
        """With those that others set for themselves in the person's rooms."""
        return await self.reminders.visible_to(user, await self.membership.rooms_here(user))

    async def concerning(self, user: UserContext, rooms: Sequence[Room] | None = None) -> list[Reminder]:
        """Those that the person made or gets, or that are for all of one of their rooms."""
        found = await self.reminders.visible_to(
            user, await self.membership.rooms_here(user) if rooms is None else rooms
        )
        if user.room:
            return found
        ids = {user.person.id, *await self.people.former_ids(user.person)}
        return [one for one in found if one.target == "room" or ids & {one.person, one.named, *one.rota}]

    async def agenda(
        self, user: UserContext, rooms: Sequence[Room], start: datetime, end: datetime
    ) -> list[AgendaEntry]:
        entries = []
        for reminder in await self.concerning(user, rooms):
            rows = [] if reminder.is_task else _on_the_agenda(user, reminder, start, end)
            whose = await self.whose(user, reminder) if rows else ""
            is_outside_text = reminder.is_outside_text_for(user.person.id)
            entries += [
                AgendaEntry(
                    reminder.id, at, text, source=whose, quotes=reminder.sources, is_outside_text=is_outside_text
                )
                for at, text in rows
            ]
        return entries

    async def whose(self, user: UserContext, reminder: Reminder) -> str:
        """Whom it is for or from, and in which room, as far as that is not plain to the reader."""
        target = next(iter(reminder.rota), reminder.named) or (reminder.person if reminder.target == "me" else None)
        notes = []
        if target and (user.room or target != user.person.id) and (named := await self.people.get(target)):
            notes.append(user.t("reminders.for", name=named.name))
        elif target and reminder.person != user.person.id and (maker := await self.people.get(reminder.person)):
            notes.append(user.t("reminders.from", name=maker.name))
        if reminder.room and not user.room:
            notes.append(user.t("reminders.in", room=getattr(reminder.to, "title", "") or user.t("reminders.a_room")))
        return ", ".join(map(markdown.plain, notes))

    async def addressed(self, turn: Turn, draft: ReminderDraft) -> ReminderDraft:
        """In private, with the people or the room that its names mean. A name that is unclear is left out."""
        draft = draft.model_copy(update={"recipients": {}})
        if turn.room or draft.kind == "task":
            return draft
        names = [
            name for one in (draft.request, *draft.others) if one.target == "named" for name in names_in(one.name or "")
        ]
        rooms = await self.membership.rooms_here(turn) if names else []
        for name in names:
            if (
                len(names) == 1
                and not await self.reach.directory.find(turn, name, rooms)
                and len(named := rooms_named(name, rooms)) == 1
            ):
                return draft.model_copy(
                    update={"room": named[0].id, "request": draft.request.model_copy(update={"target": "room"})}
                )
            with suppress(Unreachable):
                draft.recipients[name] = [contact.stored for contact in await self.reach.resolve(turn, name)]
        return draft

    async def is_a_name(self, turn: Turn, words: str) -> bool:
        """Whether each of them is someone who has been in the person's rooms, or one of those rooms."""
        rooms = [turn.room] if turn.room else await self.reach.rooms.some(turn.person.rooms)
        for name in names_in(words) if rooms else ():
            is_a_room = not turn.room and any(plain(room.title) == plain(name) for room in rooms)
            if not (is_a_room or await self.reach.directory.find(turn, name, rooms)):
                return False
        return bool(rooms)


def _on_the_agenda(user: UserContext, reminder: Reminder, start: datetime, end: datetime) -> list[tuple[datetime, str]]:
    """Its times, each with its text. A time that also stands for later ones names the repeat."""
    since = max(start, reminder.next_at or start) - timedelta(microseconds=1)
    scheduled = reminder.schedule.upcoming(since, _MOST_TIMES_LISTED) if reminder.next_at else []
    times = sorted(at for at in {*scheduled, reminder.next_at, reminder.snoozed_until} if at and start <= at < end)
    repeat = markdown.plain(formatting.repeat(user, reminder.schedule))
    with_repeat, rows = f"{shortened(reminder.text, 120)} ({repeat})", list[tuple[datetime, str]]()
    for _, grouped in groupby(times, lambda at: at.astimezone(user.now.tzinfo).date()):
        day = list(grouped)
        rows += [(day[0], with_repeat)] if len(day) > _MOST_TIMES_A_DAY else [(at, reminder.text) for at in day]
    return [*rows[:-1], (rows[-1][0], with_repeat)] if len(times) >= _MOST_TIMES_LISTED else rows
