"""Consolidation, which people know as /dream: it tidies memory and writes the wiki while nobody is waiting."""

from collections.abc import Callable
from dataclasses import dataclass

from bot.core import Choice, Question, Scheduler, Turn, UserContext, say
from bot.core.events import SpaceIdle
from bot.core.services.facts import FactAnnouncer
from bot.core.services.people.language import room_language
from bot.features.wiki.folders import FolderService
from bot.features.wiki.models import Consolidate, UndoConsolidation
from bot.features.wiki.writer import ModelPageWriter
from bot.infra.i18n import Markup, Translator, bullets, paragraphs
from bot.infra.jobs import Postpone, Queue, pools
from bot.infra.jobs.outbox import Channels
from bot.infra.models import Models
from memory.consolidation import ConsolidationOptions, Dream
from memory.memory import Memory

_YIELD_SECONDS = 3
_MOST_YIELDS = 40  # a Kith that is never quiet must still consolidate
_COUNTED = ("read", "merged", "questioned", "redated", "archived", "pages", "written")


@dataclass
class ConsolidationService:
    memory: Memory
    models: Models
    folders: FolderService
    announcer: FactAnnouncer
    scheduler: Scheduler
    queue: Queue
    channels: Channels

    async def start(self, user: UserContext, *, asked: bool) -> str:
        """Each space has one lane, so that its runs never overlap. Returns the lane's name."""
        lane = f"dream:{user.scope.space}"
        await self.scheduler.enqueue(user.address, lane, Consolidate(asked=asked))
        return lane

    async def on_idle(self, idle: SpaceIdle) -> None:
        await self.start(idle.turn, asked=False)

    async def run(self, turn: Turn, job: Consolidate) -> None:
        async def yield_to_turns() -> None:
            for platform in self.channels if turn.work.job.postponed < _MOST_YIELDS else ():
                if await self.queue.backlog(pools.turns(platform), 1):
                    raise Postpone(_YIELD_SECONDS)

        options = ConsolidationOptions(
            writer=ModelPageWriter(self.models, turn.person.id) if self.models.can.reason else None,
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
        if job.asked:
            undo = [Choice(turn.t("wiki.undo"), UndoConsolidation(id=dream.id))] if dream else []
            say(turn.unlogged, Question(consolidation_report(turn, dream), choices=undo))

    async def undo(self, turn: Turn, which: UndoConsolidation) -> None:
        undone = await self.memory.dreams.undo(turn.scope, which.id)
        await self.folders.sync_soon(turn.scope.space)
        say(turn, turn.t("wiki.undone" if undone else "wiki.nothing_to_undo"))


async def wiki_wording(memory: Memory, user: UserContext) -> Callable[[str], str]:
    """A room's headings are in its own language, whoever spoke last."""
    t = Translator(await room_language(memory, user, user.room)) if user.room else user.t
    return lambda key: t(f"wiki.{key}")


def consolidation_report(user: UserContext, dream: Dream | None) -> Markup:
    if dream is None:
        return user.t("wiki.nothing_new")
    lines = [user.t(f"wiki.dream_{what}", count=dream.counts[what]) for what in _COUNTED if dream.counts.get(what)]
    return paragraphs(user.t("wiki.dreamt"), bullets(lines), user.t("wiki.dream_more" if dream.more else "wiki.see"))
