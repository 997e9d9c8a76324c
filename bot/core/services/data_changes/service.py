"""Starts an erasure or an account link. From that commit on, nothing can read the data until the change is done."""

from collections.abc import Sequence
from dataclasses import dataclass

from adapters.events import Deletion, Outgoing
from bot.core.context import UserContext
from bot.core.identity.models import Person
from bot.core.identity.repository import PersonRepository, RoomRepository
from bot.core.services.data_changes.models import (
    DataChange,
    ForgetPerson,
    ForgetSome,
    Forgetting,
    MergePeople,
    RetractMessage,
    RoomErasure,
)
from bot.core.turn import Turn
from bot.infra.database import Transactions
from bot.infra.jobs import JobAttempt, Queue, pools
from bot.infra.jobs.holds import Hold, HoldRepository
from bot.infra.jobs.outbox import OutboxMessage
from bot.infra.owned import new_id
from memory import Erasure, Scope
from memory.memory import Memory


@dataclass
class DataChangeService:
    """Every method joins the transaction that is open, if there is one."""

    holds: HoldRepository
    queue: Queue
    people: PersonRepository
    rooms: RoomRepository
    memory: Memory
    transactions: Transactions

    async def forget(
        self, turn: Turn, erasure: Erasure | None, *, delete_messages: bool = False, others: RoomErasure | None = None
    ) -> None:
        """Erases what `erasure` lists, or all of the person's data if it is None."""
        person = turn.person.id
        change: Forgetting = ForgetPerson(person=person)
        if erasure is not None:
            change = ForgetSome(
                person=person, erasure=erasure, others=others, if_more=_notice(turn, "turn.more_to_forget")
            )
        change.asked_by = person
        if delete_messages:
            change.delete_messages, change.if_not_deleted = True, _notice(turn, "turn.not_deleted")
        speakers = await self.people.some(list(others.parts)) if others else []
        await self.submit_for(turn, change, people=[turn.person, *speakers], rooms=[others.room] if others else [])

    async def merge(self, turn: Turn, keep: Person, other: Person) -> None:
        if await self.memory.people.size(other.id) > await self.memory.people.size(keep.id):
            keep, other = other, keep  # Moving the smaller memory is quicker.
        await self.submit_for(turn, MergePeople(keep=keep.id, other=other.id), people=[keep, other])

    async def retract_deleted(self, attempt: JobAttempt, deletion: Deletion) -> None:
        """Platforms do not say whose message it was, nor always in which thread, so the chat decides where to look."""
        place, holds = deletion.place, await self.holds.current()
        room = None if place.private else await self.rooms.get(place.key)
        person = await self.people.by_chat(place.key) if place.private else None
        if room is None and person is None:
            return
        scope = Scope(person.id if person else "anyone", room.id if room else None)
        holds.check(scope.person, scope.room)
        said = await self.memory.log.of_message(scope, None, deletion.message_id)
        said = [entry for entry in said if f"{entry.conversation}:".startswith(f"{place.key}:")]
        speaker = await self.people.get(said[0].person) if said else None
        if speaker or (room and said and said[0].role == "bot"):
            change = RetractMessage(
                person=said[0].person,
                room=scope.room,
                conversation=said[0].conversation,
                message_id=deletion.message_id,
            )
            people, rooms = ([speaker], []) if speaker else ([], [room.id] if room else [])
            await attempt.commit(lambda: self.submit(change, people=people, rooms=rooms), finish=True)

    async def submit_for(
        self, turn: Turn, change: DataChange, *, people: Sequence[Person] = (), rooms: Sequence[str] = ()
    ) -> None:
        """What the turn has said so far is sent once the change is done. By default the data is the turn's person's."""
        change.when_done, change.asked_in = turn.work.take_messages(), turn.work.id
        await turn.work.run_last_callback()
        change.back_to = turn.work.take_messages()
        change.if_failed = _notice(turn, "turn.change_failed")
        await self.submit(change, people=people or ([] if rooms else [turn.person]), rooms=rooms)

    async def submit(self, change: DataChange, *, people: Sequence[Person] = (), rooms: Sequence[str] = ()) -> None:
        """Queues the change, and holds back all other work on the data of these people and rooms."""

        async def work() -> None:
            spoken_in = [room for each in people for room in (*each.rooms, *await self.memory.log.rooms_of(each.id))]
            held = list(dict.fromkeys([*rooms, *spoken_in]))
            hold = Hold(people=[each.id for each in people], rooms=held, members=await self.people.members(held))
            await self.holds.place(hold)
            payload = change.model_dump(mode="json", exclude_defaults=True) | {"hold": hold.id}
            await self.queue.push(hold.lane, change.stored_as, payload, pool=pools.DATA_CHANGES)

        await self.transactions.transaction(work)


def _notice(user: UserContext, wording: str) -> OutboxMessage:
    """Returns a message for the person's private chat. However often it is posted, it is sent once."""
    to, key = user.account if user.room else user.to, new_id()
    return OutboxMessage(message=Outgoing(key=key, to=to, text=user.t(wording), addressee=user.account), rewrites=key)
