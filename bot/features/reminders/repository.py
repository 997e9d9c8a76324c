"""Stored reminders. Saving one also sets its timer, so the two cannot disagree."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from pymongo import IndexModel

from bot.core import Person, PersonRepository, Room, Scheduler, UserContext
from bot.core.ports import SharedThing
from bot.core.services.shared.models import JournalEntry
from bot.core.services.shared.repository import JournalRepository
from bot.features.reminders.care.models import RECORD_KEPT
from bot.features.reminders.models import Reminder, ReminderDue, SharedReminderDue
from bot.infra.jobs import pools
from bot.infra.repository import PURGE, OwnedRepository, owned_collection, resting_on
from memory import Fact
from memory.storage.store import Store
from memory.text.normalization import plain


def _indexes(*names: str) -> list[IndexModel]:
    return [IndexModel(name, partialFilterExpression={name: {"$gt": ""}}) for name in names]


REMINDERS = owned_collection("reminders", *_indexes("room", "via", "reworded_by", "carers.room"), PURGE)

_KEPT_AFTER_THE_LAST = timedelta(days=30)  # Its Snooze button works for this long.


class ReminderRepository(OwnedRepository[Reminder]):
    collection = REMINDERS
    model = Reminder

    def __init__(self, store: Store, scheduler: Scheduler, people: PersonRepository) -> None:
        super().__init__(store)
        self._scheduler = scheduler
        self._people = people

    async def save_with_timer(self, reminder: Reminder, *, fired: bool = False) -> None:
        """A reminder that has just `fired` has no timer left to cancel."""
        kept = RECORD_KEPT if reminder.keeps_record else _KEPT_AFTER_THE_LAST
        await self.save(reminder, keep=None if reminder.due_at else kept)
        if reminder.due_at or not fired:
            await self.set_timer(reminder)

    async def set_timer(self, reminder: Reminder) -> None:
        if reminder.due_at is None:
            return await self._scheduler.cancel(_timer(reminder))
        job = (SharedReminderDue if reminder.shared_room or reminder.rota else ReminderDue)(id=reminder.id)
        return await self._scheduler.schedule(
            reminder.address, _timer(reminder), job, reminder.due_at, pool=pools.TIMED
        )

    async def delete(self, record: Reminder) -> None:
        await super().delete(record)
        await self._scheduler.cancel(_timer(record))

    async def get(self, person: str, id: str) -> Reminder | None:
        """A button may name a maker who has since been linked into another person."""
        if found := await super().get(person, id):
            return found
        linked = await self._people.get(person)
        return await super().get(linked.id, id) if linked and linked.id != person else None

    async def reworded_by(self, people: Sequence[str]) -> list[Reminder]:
        return await self._find({"reworded_by": {"$in": list(people)}})

    async def set_text(self, reminder: Reminder, text: str, reworded_by: str | None) -> None:
        this = {"person": reminder.person, "id": reminder.id}
        await self._documents.update_one(this, {"$set": {"text": text, "reworded_by": reworded_by}})

    async def duplicate_of(self, reminder: Reminder) -> Reminder | None:
        """Returns the same reminder, if it was asked for earlier."""
        same = reminder.model_dump(include={"person", "next_at", "room", "target", "recipient", "kind", "nag_seconds"})
        for other in await self._find(same | {"next_at": {"$eq": reminder.next_at, "$ne": None}}):
            if plain(other.text) == plain(reminder.text) and other.schedule.rules == reminder.schedule.rules:
                return other
        return None

    async def count_active(self, person: str) -> int:
        return await self._documents.count_documents({"person": person, "purge_at": {"$exists": False}})

    async def touched_after(self, moment: datetime) -> list[Reminder]:
        return await self._find({"touched_at": {"$gt": moment}})

    async def within(self, people: Sequence[str], rooms: Sequence[str], fact: Fact | None) -> list[Reminder]:
        """Returns the reminders that these people made or these rooms share, and those that derive from the fact."""
        places = [{field: {"$in": list(rooms)}} for field in ("room", "via") if rooms]
        where = [{"person": {"$in": list(people)}}, *places, *([resting_on(fact)] if fact else [])]
        return await self._find({"$or": where, "purge_at": {"$exists": False}})

    async def set_by_others_for(self, person: Person, rooms: Sequence[str]) -> list[Reminder]:
        """Returns the reminders in these rooms that name the person, or that they take turns at or have claimed."""
        ids = {"$in": [person.id, *await self._people.former_ids(person)]}
        in_rooms = {"$or": [{field: {"$in": list(rooms)}} for field in ("room", "via")]}
        for_them = {"$or": [{field: ids} for field in ("named", "rota", "claimed_by")]}
        return await self._find({"person": {"$ne": person.id}, "$and": [in_rooms, for_them]})

    async def in_rooms(self, rooms: Sequence[Room]) -> list[Reminder]:
        return await self._find({"room": {"$in": [room.id for room in rooms]}})

    async def visible_to(self, user: UserContext, rooms: Sequence[Room] = ()) -> list[Reminder]:
        """Returns the reminders of this place and of the `rooms` that it may use, the soonest first."""
        person = user.person
        if user.room:
            found = await self.in_rooms([user.room, *rooms])
        else:
            found = await self.of_person(person.id)
            if room_ids := [room.id for room in rooms]:
                ids = {"$in": [person.id, *await self._people.former_ids(person)]}
                for_them = {"via": {"$in": room_ids}, "$or": [{"named": ids}, {"rota": ids}]}
                cared_for = {"carers.room": {"$in": room_ids}, "carers.person": ids}
                found += await self._find(
                    {"person": {"$ne": person.id}, "$or": [{"room": {"$in": room_ids}}, for_them, cared_for]}
                )
        found = await self._without_shut_out(user, found, [*filter(None, [user.room]), *rooms])
        return sorted(found, key=lambda reminder: (reminder.due_at is None, reminder.due_at or reminder.touched_at))

    async def _without_shut_out(
        self, user: UserContext, reminders: list[Reminder], rooms: Sequence[Room]
    ) -> list[Reminder]:
        """Leaves out those whose maker is banned or removed, since they are not sent until that is lifted."""
        makers = await self._people.some(list({reminder.person for reminder in reminders} - {user.person.id}))
        stopped = {(one.id, room.id) for one in makers for room in rooms if one.removed or room.bans(one.accounts)}
        return [one for one in reminders if (one.person, one.room or one.shared_room) not in stopped]


class ReminderJournal(JournalRepository):
    """Reads what has become of reminders."""

    async def recently_ended(self, user: UserContext) -> list[JournalEntry]:
        """Returns the last day's endings of the room's reminders, or in private those that the person ended."""
        where = {"room": user.room.id} if user.room else {"person": user.person.id}
        ended = {"kind": "reminder", "action": {"$in": ["remove", "finish"]}, "after": None, "is_undone": False}
        return await self._find(where | ended | {"at": {"$gt": user.now - timedelta(days=1)}})

    async def rewordings(self, thing: SharedThing, people: Sequence[str]) -> list[JournalEntry]:
        """Returns the oldest first. A private reminder's entries are those that these people made."""
        where = {"room": thing.room} if thing.room else {"person": {"$in": list(people)}}
        return await self._find({**where, "key": thing.key, "action": "reword"}, sort="at")


def _timer(reminder: Reminder) -> str:
    return f"remind:{reminder.id}"
