"""A room's pages as shared things, and how its notes change hands."""

from dataclasses import dataclass

from bot.core import EventBus, Person, Room, Turn, UserContext
from bot.core.events import PagesCommitted
from bot.core.ports import SharedThing
from bot.core.services.pages import PageService
from bot.infra.owned import new_id
from memory import LogMessage, Scope
from memory.memory import Memory
from memory.pages import MEMORY, Page, PageLine
from memory.pages.types import HANDED_OVER


@dataclass
class PageThings:
    memory: Memory
    page_service: PageService
    events: EventBus

    async def in_room(self, user: UserContext, room: Room, _: str) -> list[SharedThing]:
        pages = await self.memory.pages.list(user.scope)
        pages = [Page(path=MEMORY), *(page for page in pages if page.kind in ("note", "wiki"))]
        return [await self.page_service.thing(user, room, page) for page in pages]

    async def held(self, user: UserContext, room: Room) -> list[SharedThing]:
        """Returns each note once for each person who started it or has lines in it."""
        things = []
        for page, thing in await self._notes(user, room):
            holders = {thing.maker, *(await self._writers(user, page)).values()}
            things += [thing.model_copy(update={"maker": holder}) for holder in holders if holder]
        return things

    async def give(self, turn: Turn, given: SharedThing, receiver: Person) -> None:
        """The giver's lines are written again in the receiver's name, and rest on a log entry of the receiver's."""
        assert turn.room
        page, thing = next(pair for pair in await self._notes(turn, turn.room) if pair[1].key == given.key)
        writers, theirs = await self._writers(turn, page), Scope(receiver.id, given.room)
        message = LogMessage(conversation="handovers", message_id=new_id(), text="/handover", role="command")
        [entry] = await self.memory.log.observe(theirs, message)
        is_the_maker = thing.maker == given.maker
        lines = [
            line.model_copy(update={"derived_from": (entry.id,), "shown": ()})
            if writers.get(line) == given.maker or (is_the_maker and line.key == "#")
            else line
            for line in page.lines
        ]
        reason = HANDED_OVER if is_the_maker else "Hand over some lines"
        await self.memory.pages.commit(theirs, [page.with_lines(lines)], reason)
        await self.events.publish(PagesCommitted(theirs.space))

    async def _notes(self, user: UserContext, room: Room) -> list[tuple[Page, SharedThing]]:
        scope = user.scope.with_all_talk
        pages = [*await self.memory.pages.list(scope, "notes"), *await self.memory.pages.some(scope, [MEMORY])]
        return [(page, await self.page_service.thing(user, room, page)) for page in pages]

    async def _writers(self, user: UserContext, page: Page) -> dict[PageLine, str]:
        """Returns who wrote each line that is a person's own."""
        people = await self.memory.pages.contributors(user.scope, page)
        return {line: people[id] for line in page.lines if line.own for id in line.derived_from if id in people}
