"""Commits pages under their room's rule, and tells the features that keep copies of them."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from bot.core.context import UserContext
from bot.core.event_bus import EventBus
from bot.core.events import PagesCommitted
from bot.core.identity.models import Room
from bot.core.identity.repository import PersonRepository
from bot.core.ports import SharedThing
from bot.core.services.shared.models import PRIVATE, ChangeAction, Denial, ProposedChange, ThingChange
from bot.core.services.shared.service import SharedThingService
from bot.core.turn import Turn
from bot.infra.owned import fingerprint
from memory import NotFound, Scope
from memory.memory import Memory
from memory.pages import Page, Revision
from memory.pages.types import page_id


class PageVersions(BaseModel):
    """The stored state of a page or a skill, as its files' paths and versions. The pages' history has their text."""

    versions: list[tuple[str, int]]  # Version 0 is that of a page which does not exist yet.


@dataclass
class PageService:
    """A method that changes a room's pages for a person raises `NotAllowed` if the room's rule forbids that."""

    memory: Memory
    events: EventBus
    shared: SharedThingService
    people: PersonRepository

    async def write(
        self, turn: Turn, pages: Sequence[Page], reason: str, action: ChangeAction = "change", now: str = ""
    ) -> None:
        """The pages are one page, or the files of one skill."""
        if pages:
            await self.require(turn, pages[0])
        await self.record(turn, await self.memory.pages.commit(turn.scope, pages, reason), action, now)
        await self.events.publish(PagesCommitted(turn.scope.space))

    async def write_unchecked(self, scope: Scope, pages: Sequence[Page], reason: str, *, by_kith: bool = False) -> None:
        """Writes the owner's defaults, what Kith itself has learned, or a change that the caller has checked."""
        await self.memory.pages.commit(scope, pages, reason, by_kith=by_kith)
        await self.events.publish(PagesCommitted(scope.space))

    async def revert(self, turn: Turn, path: str, version: int | None) -> Revision | None:
        """Returns None if there is no such earlier version."""
        await self.require(turn, Page(path=path))
        try:
            revision = await self.memory.pages.revert(turn.scope, path, version)
        except NotFound:
            return None
        await self.record(turn, [revision], "restore")
        await self.events.publish(PagesCommitted(turn.scope.space))
        return revision

    async def check(self, turn: Turn, page: Page, proposal: ProposedChange, room: Room | None = None) -> Denial | None:
        """Checks a change to a page of `room`, which by default is the turn's."""
        room = room or turn.room
        return await self.shared.check(turn, await self.thing(turn, room, page), proposal) if room else None

    async def require(self, turn: Turn, page: Page) -> None:
        if turn.room:
            await self.shared.require(turn, await self.thing(turn, turn.room, page))

    async def may_learn(self, user: UserContext, page: Page) -> bool:
        """Whether Kith may change the page unasked. Members' talk must not shape it where their commands may not."""
        if user.room is None:
            return True
        return not (user.room.is_moderated or await self.shared.locks.covers(await self.thing(user, user.room, page)))

    async def record(self, turn: Turn, revisions: Sequence[Revision], action: ChangeAction, now: str = "") -> None:
        if revisions:
            before = PageVersions(versions=[(each.path, each.version - 1) for each in revisions])
            after = PageVersions(versions=[(each.path, each.version) for each in revisions])
            thing = await self.thing(turn, turn.room, revisions[0])
            if now:  # These words may come from other sources than this turn's message, as those of a proposal do.
                added = [id for line in revisions[0].lines[-1:] for id in (*line.derived_from, *line.shown)]
                thing = thing.model_copy(update={"derived_from": [*thing.derived_from, *added]})
            await self.shared.record(turn, ThingChange(thing, action, before, after, now, reverter="page"))

    async def thing(self, user: UserContext, room: Room | None, page: Page) -> SharedThing:
        """A note is its first writer's, or theirs to whom it was handed over.

        Every other page shapes Kith for all, and a skill's files are one thing.
        """
        folder, _, rest = page.path.partition("/")
        kind, title, maker, sources = f"{page.kind}_page", page.title, None, list[str]()
        path = page.path
        if folder == "skills":
            kind, title = "skill", rest.partition("/")[0]
            path = f"{folder}/{title}"
        elif page.kind in ("memory", "persona"):
            title = ""
        if title:
            first = await self.memory.pages.start(Scope(user.person.id, room.id if room else None), page.path)
            sources = (first or page).derived_from
            maker = first.person if first else user.person.id
        return SharedThing(
            kind=kind,
            id=fingerprint(room.id if room else user.person.id, page_id(path)),
            room=room.id if room else PRIVATE,
            maker=maker,
            title=title,
            derived_from=sources,
            shapes_kith=page.kind != "note",
        )

    async def authors(self, user: UserContext, revisions: Sequence[Revision]) -> dict[str, str]:
        """Returns, by each revision's id, who made it. Nobody is named in private, nor for Kith's own changes."""
        ids = {revision.person for revision in revisions if revision.person and user.room}
        names = {id: person.name for id in ids if (person := await self.people.get(id))}
        return {revision.id: names[revision.person] for revision in revisions if revision.person in names}
