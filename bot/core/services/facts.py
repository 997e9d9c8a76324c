"""Tells people, and the other features, when a fact changes."""

from dataclasses import dataclass, replace

from bot.core.context import UserContext
from bot.core.event_bus import EventBus
from bot.core.events import FactChanged
from bot.core.identity.repository import PersonRepository
from bot.core.payloads import Payload
from bot.core.replies import Choice, Question, Reply
from bot.core.speaking import say
from bot.core.turn import Turn
from bot.infra.i18n import echoed
from memory import Change, ConflictChoice
from memory.text.normalization import without_full_stop
from memory.types import ConflictQuestion, OnChange


class ResolveConflict(Payload):
    stored_as = "memory.answer"

    question: str
    choice: ConflictChoice


@dataclass
class FactAnnouncer:
    people: PersonRepository
    events: EventBus

    def on_change(self, turn: Turn, *, asked: bool = True) -> OnChange:
        """A callback for the memory library, which calls it in the transaction that makes each change.

        Unless the person `asked` for the change, only what they might want to correct is mentioned.
        A change that Kith only overheard is never mentioned in the room.
        """

        async def announce(change: Change) -> None:
            person = turn.person if change.person == turn.person.id else await self.people.get(change.person)
            if person is None:
                return
            owner_turn = replace(turn, work=await turn.work.for_open_transaction()).for_person(person)
            in_this_room = change.room is not None and change.room == turn.scope.room
            is_silent = in_this_room and change.overheard
            audience = owner_turn if in_this_room and not is_silent else owner_turn.in_private_chat()
            if change.question or asked or (change.kind in ("replaced", "retracted") and not is_silent):
                say(audience, change_reply(audience, change))
            await self._publish(owner_turn, change)

        return announce

    async def publish(self, turn: Turn, change: Change) -> None:
        """Tell only the other features. Call it in the transaction that makes the change."""
        await self._publish(replace(turn, work=await turn.work.for_open_transaction()), change)

    async def _publish(self, turn: Turn, change: Change) -> None:
        await self.events.publish(FactChanged(turn, change))
        await turn.work.flush()


def change_reply(user: UserContext, change: Change) -> Reply:
    if change.question:
        return conflict_question(user, change.question)
    facts = [fact for fact in (change.old, change.new) if fact]
    old, new = (echoed(without_full_stop(fact.text)) for fact in (facts[0], facts[-1]))
    return Reply(user.t(f"memory.{change.kind}", old=old, new=new), [fact.id for fact in facts], searchable=True)


def conflict_question(user: UserContext, conflict: ConflictQuestion) -> Question:
    choices = [
        Choice(user.t(f"memory.keep_{answer}"), ResolveConflict(question=conflict.id, choice=answer))
        for answer in ("new", "old", "both")
    ]
    text = user.t("memory.questioned", old=conflict.old.text, new=conflict.new.text)
    return Question(text, [conflict.old.id, conflict.new.id], choices=choices, searchable=True)
