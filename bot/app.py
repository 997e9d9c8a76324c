"""Builds the parts and wires them. This is the only place that does."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, replace

from adapters.channel import Channel
from bot.core.container import Core
from bot.core.identity.models import ROOMS, WORKSPACES, Rooms
from bot.core.identity.repository import ACCOUNTS, PEOPLE, Directory
from bot.core.plugin import Feature, Features
from bot.core.questions.service import CONFIRMING
from bot.features.accounts.handlers import Access
from bot.features.accounts.linking import Linking
from bot.features.accounts.repository import CODES, Codes
from bot.features.accounts.service import Welcome
from bot.features.accounts.tools import Profile
from bot.features.calculator.service import CALCULATE
from bot.features.documents.handlers import BROWSING
from bot.features.documents.service import Saving
from bot.features.help.handlers import HELP
from bot.features.lists.service import Lists
from bot.features.mcp.service import McpServers
from bot.features.media.pictures import Pictures
from bot.features.media.replies import Answering
from bot.features.media.voice import Voice
from bot.features.memory import phrases
from bot.features.memory.forgetting import Forgetting
from bot.features.memory.learning import Learning
from bot.features.memory.lookups import Lookups
from bot.features.memory.service import Changes
from bot.features.memory.tools import MEMORY_TOOLS
from bot.features.persona.handlers import Persona
from bot.features.proactive.digest import Digest
from bot.features.proactive.planner import Noticing
from bot.features.proactive.policy import Quiet
from bot.features.proactive.service import Raising
from bot.features.reminders import reminder_features
from bot.features.skills.learner import Growing
from bot.features.skills.service import Skills
from bot.features.transfer.service import Moving
from bot.features.watches.service import Watching
from bot.features.web_access.handlers import SigningIn
from bot.features.web_search.service import web_tools
from bot.features.wiki.dreams import Dreaming
from bot.features.wiki.folders import Folders
from bot.features.wiki.handlers import Wiki
from bot.features.wiki.prompt import BRIEFING
from bot.infra.database import open_store
from bot.infra.errors import SetupError
from bot.infra.jobs import JOBS, Queue, pools
from bot.infra.jobs.inbox import CURSORS, JobInbox
from bot.infra.jobs.outbox import Outbox
from bot.infra.jobs.worker import Worker
from bot.infra.models import Tier, open_models
from bot.infra.models.reader import ModelReader
from bot.infra.models.usage import USAGE
from bot.infra.settings import Settings
from bot.runtime.agent.agent import Agent
from bot.runtime.authentication import Door
from bot.runtime.dispatcher import Dispatcher
from bot.runtime.gateway import LEASES
from memory import Memory
from memory.clock import Clock, SystemClock
from memory.encoder import Progress
from memory.storage.store import Format, Store

FORMAT = Format("bot", collections=(), migrations=())  # the features bring the collections


def _features(core: Core) -> list[Feature]:
    """Where two shortcuts match a message, the earlier feature's wins."""
    agent, linking = Agent(core), Linking(core)
    access = Access(core, linking)
    door = Door(core, Welcome(core, access.use_grant).greet)
    saving, folders = Saving(core), Folders(core)
    return [
        Feature(jobs=core.outbox.handlers, collections=[JOBS, CURSORS, LEASES, USAGE]),
        Feature(collections=[PEOPLE, ACCOUNTS, ROOMS, WORKSPACES, CODES]),
        Dispatcher(core, door, agent.converse).feature(),
        CONFIRMING,
        access.feature(),
        linking.feature(),
        Profile(core).feature(),
        Quiet(core).feature(),
        *reminder_features(core),
        Feature(shortcut=phrases.shortcut, tools=lambda _: MEMORY_TOOLS),
        Voice(core).feature(),
        Pictures(core).feature(),
        Skills(core).feature(),
        Moving(core).feature(),
        saving.feature(),
        BROWSING,
        Watching(core, saving).feature(),
        folders.feature(),
        Wiki(core, folders).feature(),
        Dreaming(core, folders).feature(),
        Growing(core).feature(),
        Persona(core).feature(),
        BRIEFING,
        SigningIn(core).feature(),
        Learning(core).feature(),
        Lookups(core).feature(),
        Changes(core).feature(),
        Forgetting(core).feature(),
        Noticing(core).feature(),
        Raising(core).feature(),
        Digest(core).feature(),
        agent.feature(),
        Lists(core).feature(),
        Feature(tools=lambda asker: [CALCULATE, *web_tools(asker)]),
        McpServers(core.settings.mcp_file).feature(),
        HELP,
        Answering(core).feature(),
    ]


@dataclass(frozen=True)
class Kith:
    core: Core
    inbox: JobInbox
    worker: Worker
    _channels: dict[str, Channel]

    def attach(self, channel: Channel) -> None:
        """Take turns and send on a channel that is open. Until then its jobs wait, or go to another process.

        The channel is closed when Kith is, after the last send.
        """
        self._channels[channel.platform] = channel
        self.worker.take_on(pools.platform_slots(channel.platform))

    async def work(self, *, listening: bool = True) -> None:
        """Run jobs as they fall due, until cancelled. One that is not `listening` gets its turns only by polling."""
        self.core.memory.encoder.start()
        async with self.services(), asyncio.TaskGroup() as group:
            group.create_task(self._catch_up_on_learning())
            await self.worker.serve(poll_seconds=1 if listening else 0.25)

    @asynccontextmanager
    async def services(self) -> AsyncIterator[None]:
        running = [asyncio.ensure_future(serve()) for serve in self.core.features.each(lambda feature: feature.service)]
        try:
            yield
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)

    async def ready(self) -> None:
        """Wait for all that starts in the background. Call it inside `services`."""
        await self.core.models.ready()
        for ready in self.core.features.each(lambda feature: feature.ready):
            await ready()

    async def _catch_up_on_learning(self) -> None:
        with suppress(SetupError):
            await self.core.models.ready()
            if self.core.models.background_tier is not Tier.NONE:
                await self.core.queue.hurry(pools.BACKGROUND)


async def _close(channels: dict[str, Channel]) -> None:
    await asyncio.gather(*(channel.close() for channel in channels.values()), return_exceptions=True)


@asynccontextmanager
async def open_kith(
    settings: Settings,
    *,
    store: Store | None = None,
    clock: Clock | None = None,
    patient: bool = False,
    progress: Progress | None = None,
) -> AsyncIterator[Kith]:
    """A `patient` Kith waits for the search models to download, where a live one makes do with keywords."""
    clock = clock or SystemClock()
    async with AsyncExitStack() as stack:
        store = store or await stack.enter_async_context(open_store(settings))
        models = await stack.enter_async_context(open_models(settings, store, clock))
        memory = await Memory.open(
            store, cache=settings.cache, clock=clock, progress=progress, patience=None if patient else 0, preload=False
        )
        stack.push_async_callback(memory.close)
        memory.reader = ModelReader(models, memory.encoder)
        queue = Queue(store, clock)
        models.on_recovery = lambda: queue.hurry(pools.BACKGROUND)
        channels: dict[str, Channel] = {}
        stack.push_async_callback(_close, channels)
        core = Core(
            settings=settings,
            clock=clock,
            store=store,
            memory=memory,
            models=models,
            queue=queue,
            outbox=Outbox(queue, channels),
            people=Directory(store, settings.owners),
            rooms=Rooms(store),
            codes=Codes(store, clock),
            channels=channels,
            features=Features(),
        )
        core.features.add(*_features(core))
        await store.prepare(replace(FORMAT, collections=core.features.collections))
        worker = Worker(queue, core.features.jobs, pools.own_slots(small_model=models.background_tier is Tier.STARTER))
        yield Kith(core, JobInbox(queue, settings), worker, channels)
