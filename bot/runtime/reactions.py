"""Logs reactions where Kith listens, and those on its own messages. They are never answered."""

from collections.abc import Sequence
from dataclasses import dataclass

from adapters.events import Reaction, ReactionsCleared
from bot.core import EventBus, Person, PersonRepository, Room
from bot.core.events import ReactionAdded
from bot.core.identity.repository import RoomRepository
from bot.core.turn_factory import TurnFactory
from bot.infra.i18n import shortened
from bot.infra.jobs import JobAttempt
from bot.infra.jobs.holds import HoldRepository
from bot.infra.jobs.sent import SentRepository
from bot.runtime.authentication import Authenticator
from memory import Entry, Scope
from memory.memory import Memory

_LONGEST_EMOJI = 60  # On Matrix a reaction can be any text.


@dataclass
class ReactionLog:
    authenticator: Authenticator
    people: PersonRepository
    rooms: RoomRepository
    holds: HoldRepository
    sent: SentRepository
    memory: Memory
    turns: TurnFactory
    events: EventBus

    async def note(self, attempt: JobAttempt, event: Reaction | ReactionsCleared) -> None:
        holds, place = await self.holds.current(), event.place
        room = None if place.private else await self.rooms.get(place.key)
        person = await self.people.by_account(event.sender.key) if isinstance(event, Reaction) else None
        if room is None and not (place.private and person):
            return None
        scope = Scope(person.id if person else "anyone", room.id if room else None)
        holds.check(scope.person, scope.room)
        if not (wordings := await self._wordings(scope, event)):
            return None
        reactions = self.memory.reactions
        if isinstance(event, ReactionsCleared):
            return await attempt.commit(
                lambda: reactions.remove(scope, wordings, event.emoji, of_anyone=True), finish=True
            )
        message = max(wordings, key=lambda entry: entry.edit)
        sender = await self._heard_sender(attempt, event, person, room, message) if event.added else None
        # The reaction of someone who has opted out is not kept, but on a message of Kith's it is meant for Kith.
        is_for_kith = room and room.listening and message.role in ("assistant", "notice")
        may_act = person and room and person.not_overheard and not (person.removed or room.bans(person.accounts))
        actor = sender or (person if is_for_kith and may_act else None)

        async def work() -> None:
            for emoji in _emoji(event.removed):
                await reactions.remove(scope, wordings, emoji, of_anyone=False)
            for emoji in _emoji(event.added):
                if sender:
                    by = Scope(sender.id, scope.room)
                    await reactions.add(
                        by, message, emoji, speaker=sender.name, at=event.at, message_id=event.deleted_as
                    )
                if room and actor:
                    turn = self.turns.in_room(attempt, actor, room, message.conversation)
                    await self.events.publish(ReactionAdded(turn, emoji, message, event.message_id))
                    await turn.work.flush()

        return await attempt.commit(work, finish=True)

    async def _wordings(self, scope: Scope, event: Reaction | ReactionsCleared) -> list[Entry]:
        """Returns the log's entries for the message. A reaction to one that Kith has not kept would say nothing."""
        said = await self.memory.log.of_message(scope, None, event.message_id)
        said = [entry for entry in said if entry.speaker and f"{entry.conversation}:".startswith(f"{event.place.key}:")]
        if not said and (own := await self.sent.entry_of(scope, event.place.platform, event.message_id)):
            return await self.memory.log.of_ids(scope, [own])
        return said

    async def _heard_sender(
        self, attempt: JobAttempt, event: Reaction, known: Person | None, room: Room | None, message: Entry
    ) -> Person | None:
        if room is None:
            return known if known and not known.removed else None
        is_heard = room.listening or message.role in ("assistant", "notice")
        return await self.authenticator.admit_sender(attempt, event, known, room) if is_heard else None


def _emoji(given: Sequence[str]) -> list[str]:
    return [emoji for each in given if (emoji := shortened(each, _LONGEST_EMOJI))]
