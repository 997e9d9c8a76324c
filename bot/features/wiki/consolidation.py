"""Consolidation, which people know as /dream: it tidies memory and writes the wiki while nobody is waiting."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.core import Scheduler, Turn, UserContext
from bot.core.events import SpaceIdle
from bot.core.ports import SharedThing
from bot.core.services.facts import FactAnnouncer
from bot.core.services.shared.models import IRREVERSIBLE, PRIVATE, JournalEntry, ThingChange
from bot.core.services.shared.reverters import Reversal, Reverter
from bot.core.services.shared.service import SharedThingService
from bot.features.wiki.folders import FolderService
from bot.features.wiki.headings import wiki_wording
from bot.features.wiki.models import Consolidate
from bot.features.wiki.writer import ModelPageWriter
from bot.infra.jobs import Postpone, Queue, pools
from bot.infra.jobs.outbox import Channels
from bot.infra.models import Models
from memory.consolidation import ConsolidationOptions, Dream
from memory.memory import Memory

_YIELD_SECONDS = 3
_MOST_YIELDS = 40  # A Kith that is never quiet must still consolidate.


@dataclass
class ConsolidationService:
    memory: Memory
    models: Models
    folders: FolderService
    announcer: FactAnnouncer
    scheduler: Scheduler
    queue: Queue
    channels: Channels
    shared: SharedThingService

    async def start(self, user: UserContext, *, asked: bool, with_prose: bool = False) -> str:
        """Queues a run and returns its lane. Each space has one lane, so that its runs never overlap."""
        lane = f"dream:{user.scope.space}"
        await self.scheduler.enqueue(user.address, lane, Consolidate(asked=asked, with_prose=with_prose))
        return lane

    async def on_idle(self, idle: SpaceIdle) -> None:
        await self.start(idle.turn, asked=False)

    async def run(self, turn: Turn, *, with_prose: bool) -> Dream | None:
        async def yield_to_turns() -> None:
            for platform in self.channels if turn.work.job.postponed < _MOST_YIELDS else ():
                if await self.queue.backlog(pools.turns(platform), 1):
                    raise Postpone(_YIELD_SECONDS)

        options = ConsolidationOptions(
            writer=ModelPageWriter(self.models, turn.person.id, turn.scope.room)
            if with_prose and self.models.can.reason
            else None,
            judge=self.memory.reader if self.models.can.reason else None,
            zone=turn.zone,
            words=await wiki_wording(self.memory, turn),
            on_change=self.announcer.on_change(turn, asked=False),
            pause=yield_to_turns,
            most_calls=turn.settings.dream_calls,
        )
        await self.folders.mirror.sync(turn.scope.space)
        dream = await self.memory.dreams.dream(turn.scope, options)
        await self.folders.mirror.sync(turn.scope.space)
        return dream

    async def record_asked(self, turn: Turn, dream: Dream) -> None:
        """Makes a dream that the person asked for their next step to undo."""
        change = ThingChange(_thing(turn, dream), "add")
        await self.shared.record(replace(turn, cause="request"), change)

    async def undo(self, turn: Turn, id: str | None = None) -> Dream | None:
        """Undoes a dream, by default the latest that still stands. Raises `NotAllowed`."""
        if turn.room:
            await self.shared.require_admin(turn, turn.room)
        undone = await self.memory.dreams.undo(turn.scope, id)
        if undone:
            await self.shared.record(turn, ThingChange(_thing(turn, undone), "remove", reverter=IRREVERSIBLE))
        await self.folders.sync_soon(turn.scope.space)
        return undone

    async def undo_numbered(self, turn: Turn, number: int | None) -> Dream | None:
        """Undoes the dream that has this number in the list that the person last saw."""
        if number is None:
            return await self.undo(turn)
        dream = await self.memory.dreams.numbered(turn.scope, number)
        return await self.undo(turn, dream.id) if dream else None


@dataclass
class DreamReverter(Reverter):
    service: ConsolidationService

    async def revert(self, turn: Turn, entries: Sequence[JournalEntry]) -> Reversal:
        return Reversal([entry for entry in entries if entry.thing and await self.service.undo(turn, entry.thing.id)])


def _thing(user: UserContext, dream: Dream) -> SharedThing:
    return SharedThing(kind="dream", id=dream.id, room=user.scope.room or PRIVATE, maker=None, title="")
