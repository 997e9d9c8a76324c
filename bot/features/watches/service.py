"""Starts, finds and stops watches."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from adapters.events import Command
from bot.core import Person, PersonRepository, Room, Turn, UserContext
from bot.core.ports import DocumentIngest, SharedThing
from bot.core.services.shared.models import PRIVATE, Denial, ProposedChange, ThingChange
from bot.core.services.shared.reverters import ChangedSince
from bot.core.services.shared.service import SharedThingService
from bot.features.watches.models import StopWatch, Watch, WatchRefused
from bot.features.watches.polling import MOST_FILES, file_stamps, validators
from bot.features.watches.repository import WatchRepository
from bot.infra.database import Transactions
from bot.infra.http import FetchFailed, HttpResponse
from memory import Scope
from memory.documents import Saved
from memory.text.lookup import LookupResult, look_up

_MOST_WATCHES = 100


@dataclass
class WatchService:
    """The methods that start a watch raise `WatchRefused`."""

    watches: WatchRepository
    documents: DocumentIngest
    transactions: Transactions
    shared: SharedThingService
    people: PersonRepository

    async def watch_document(self, turn: Turn, saved: Saved, page: HttpResponse | None = None) -> Watch:
        """Starts a watch. A `page` that has just been fetched lets the first check be a conditional request."""
        if "://" in saved.origin:
            await self.require_may_watch_link(turn)
        source = await self.documents.log_source(turn, saved.origin or saved.title)
        watch = Watch(
            person=turn.person.id,
            kind="link" if "://" in saved.origin else "upload",
            target=saved.origin or saved.title,
            title=saved.title,
            room=turn.scope.room,
            document=saved.id,
            validators=validators(page) if page else {},
            derived_from=[saved.id, source.id],
        )
        return await self._add(turn, watch)

    async def watch_folder(self, turn: Turn, path: str) -> Watch:
        if not (turn.is_owner and isinstance(turn.event, Command)):
            raise WatchRefused("owners_only")
        folder = await asyncio.to_thread(lambda: Path(path.replace("\0", "")).expanduser().resolve())
        home = await asyncio.to_thread(turn.settings.home.resolve)
        if not await asyncio.to_thread(folder.is_dir):
            raise WatchRefused("no_folder")
        if folder.is_relative_to(home) or home.is_relative_to(folder):  # Kith's home holds everyone's pages.
            raise WatchRefused("own_home")
        try:
            await asyncio.to_thread(file_stamps, folder, self.documents.can_read)
        except FetchFailed:
            raise WatchRefused("too_many_files", MOST_FILES) from None
        source = await self.documents.log_source(turn, str(folder))
        watch = Watch(
            person=turn.person.id,
            kind="folder",
            target=str(folder),
            title=folder.name,
            room=turn.scope.room,
            derived_from=[source.id],
        )
        return await self._add(turn, watch)

    async def look_up(self, scope: Scope, name: str) -> LookupResult[Watch]:
        """Finds watches by name. With no name, every watch in the scope matches."""
        watches = await self.watches.in_scope(scope)
        if not name:
            return LookupResult(watches)
        return look_up(name, watches, lambda watch: [watch.title, watch.target, watch.label])

    async def stop(self, turn: Turn, id: str) -> Watch | Denial | None:
        """Returns the watch that was stopped, or None if this place no longer has it. Call it in a transaction."""
        if (watch := next((one for one in await self.watches.in_scope(turn.scope) if one.id == id), None)) is None:
            return None
        if denial := await self.shared.check(turn, _thing(watch), ProposedChange("remove", StopWatch(id=id))):
            return denial
        await self.shared.record(turn, ThingChange(_thing(watch), "remove", before=watch))
        await self.watches.delete(watch)
        return watch

    async def resume(self, turn: Turn, restored: Sequence[Watch]) -> None:
        """Has the watches checked again that /undo has brought back."""
        watches = await self.watches.in_scope(turn.scope)
        for watch in restored:
            if len(watches) > _MOST_WATCHES or sum(other.target == watch.target for other in watches) > 1:
                raise ChangedSince
            if watch.kind == "link":
                await self.require_may_watch_link(turn)
            if watch.kind != "upload" and (maker := await self.people.get(watch.person)):
                await self.watches.schedule_check(turn.for_person(maker).address, watch, turn.now)

    async def require_may_watch_link(self, turn: Turn) -> None:
        """Kith posts whatever a watched page comes to say, so in a moderated room only admins choose such pages."""
        if turn.room:
            await self.shared.require_admin(turn, turn.room)

    async def in_room(self, user: UserContext, room: Room, _: str = "") -> list[SharedThing]:
        return [_thing(watch) for watch in await self.watches.in_scope(Scope(user.person.id, room.id))]

    async def transferable(self, user: UserContext, room: Room) -> list[SharedThing]:
        """A folder is read with its owner's rights, so its watch stays theirs."""
        watches = await self.watches.in_scope(Scope(user.person.id, room.id))
        return [_thing(watch) for watch in watches if watch.kind != "folder"]

    async def give(self, turn: Turn, thing: SharedThing, receiver: Person) -> None:
        if watch := await self.watches.get(thing.maker or "", thing.id):
            await self.watches.delete(watch)
            given = watch.model_copy(update={"person": receiver.id, "derived_from": [watch.document]})
            await self.watches.save(given)
            if given.kind == "link":
                await self.watches.schedule_check(turn.for_person(receiver).address, given, turn.now + given.wait)

    async def _add(self, turn: Turn, watch: Watch) -> Watch:
        """Stores nothing if the same target is being watched already."""

        async def add() -> None:
            others = await self.watches.in_scope(turn.scope)
            if any(other.target == watch.target for other in others):
                return
            if len(others) >= _MOST_WATCHES:
                raise WatchRefused("full", _MOST_WATCHES)
            await self.watches.save(watch)
            await self.shared.record(turn, ThingChange(_thing(watch), "add", after=watch))
            if watch.kind != "upload":
                first_check = turn.now if watch.kind == "folder" else turn.now + watch.wait
                await self.watches.schedule_check(turn.address, watch, first_check)

        await self.transactions.transaction(add)
        return watch


def _thing(watch: Watch) -> SharedThing:
    return SharedThing(
        kind="watch",
        id=watch.id,
        room=watch.room or PRIVATE,
        maker=watch.person,
        title=watch.title,
        derived_from=watch.derived_from,
    )
