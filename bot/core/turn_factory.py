"""Makes contexts and turns: for an event, for a job, or for someone waiting on the web page or in another program."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import TypeVar

from adapters.common.markdown import plain
from adapters.events import Edit, Message, Place
from bot.core.context import Address, UserContext
from bot.core.identity.models import Person, Room
from bot.core.identity.repository import PersonRepository, RoomRepository
from bot.core.replies import Question, Reply
from bot.core.speaking import say
from bot.core.turn import Turn, UserEvent
from bot.core.unit_of_work import TurnStores, UnitOfWork
from bot.infra.i18n import escaped
from bot.infra.jobs import JobAttempt, Postpone, pools
from bot.infra.jobs.holds import HoldRepository
from bot.infra.settings import Settings
from memory.clock import Clock

T = TypeVar("T")
Context = TypeVar("Context", bound=UserContext)

_WHILE_SHUT_OUT = timedelta(hours=6)


@dataclass
class TurnFactory:
    settings: Settings
    clock: Clock
    people: PersonRepository
    rooms: RoomRepository
    holds: HoldRepository
    stores: TurnStores

    def user(self, person: Person, room: Room | None = None) -> UserContext:
        """Returns the person's context in a room, or else in their first private chat."""
        return UserContext(person, room.place if room else person.accounts[0], room, self.clock, self.settings)

    def for_event(self, attempt: JobAttempt, event: UserEvent, person: Person, room: Room | None) -> Turn:
        work = UnitOfWork(self.stores, attempt)
        text = event.text if isinstance(event, Message | Edit) else ""
        return Turn(person, event.place, room, self.clock, self.settings, work, event, text)

    def in_room(self, attempt: JobAttempt, person: Person, room: Room, conversation: str) -> Turn:
        """Returns a turn for an act that is no message, such as a reaction."""
        work, place = UnitOfWork(self.stores, attempt), room.place.in_conversation(conversation)
        return Turn(person, place, room, self.clock, self.settings, work, cause="talk")

    async def for_job(self, attempt: JobAttempt, address: Address) -> Turn | None:
        """Returns None if the person or the room has been erased. If either is only shut out, it postpones the job."""
        holds = await self.holds.current()  # Holds are read first, so the person is not read halfway through a change.
        person = await self.people.get(address.person)
        room = await self.rooms.get(address.room) if address.room else None
        if person is None or (address.room and room is None):
            return None
        holds.check(person.id, address.room, only_own=attempt.job.pool == pools.TIMED)
        is_closed = room and await self.rooms.is_closed(room, to_owners=person.is_owner(self.settings.owners))
        if person.removed or is_closed or (room and room.bans(person.accounts)):
            raise Postpone(_WHILE_SHUT_OUT.total_seconds())
        to = address.to
        if room and isinstance(to, Place) and to.key != room.place.key:
            to = room.place
        elif room is None and to.key not in (*person.chats, *(account.key for account in person.accounts)):
            # It was asked for on the page, which nobody may be looking at now, or the account has been unlinked since.
            signed_in = (each for each in person.accounts if isinstance(to, Place) and each.key == to.chat)
            to = next(signed_in, person.accounts[0])
        work = UnitOfWork(self.stores, attempt)
        return Turn(person, to, room, self.clock, self.settings, work, cause="background")

    def without_job(self, user: UserContext) -> Turn:
        """Returns a private turn for a request of the web page or of MCP."""
        work = UnitOfWork(self.stores, None)
        return Turn(user.person, user.to, None, self.clock, self.settings, work, is_logged=False, cleared=user.cleared)

    async def run(self, user: UserContext, call: Callable[[Turn], Awaitable[T]], *, atomic: bool = True) -> T:
        """Calls a service for the web page or MCP, and commits what it did. `atomic` is as for a `ChatCommand`."""
        turn = self.without_job(user)
        if atomic:
            return await turn.work.commit(lambda: call(turn))
        result = await call(turn)
        await turn.work.commit_and_finish()
        return result

    async def as_plain_text(self, user: UserContext, *replies: Reply | str) -> str:
        """Words replies for the web page or MCP. A question is answered in the chat, so its buttons are sent there."""
        turn, questions = (
            self.without_job(user),
            [replace(each, undoable=False) for each in replies if isinstance(each, Question)],
        )
        for question in (each for each in questions if not each.choices):
            say(turn, question)
        turn.work.take_messages()  # Those questions are now open for a typed answer, and the page's chat shows them.
        for question in (each for each in questions if each.choices):
            say(turn, question)
        await turn.work.commit_and_finish()
        return "\n\n".join(plain(escaped(reply if isinstance(reply, str) else reply.text)) for reply in replies)

    async def refreshed(self, user: Context) -> Context:
        """Returns the context or turn with its person and room read again, after work that may have changed them."""
        room = await self.rooms.get(user.room.id) if user.room else None
        return replace(user, person=await self.people.get(user.person.id) or user.person, room=room or user.room)
