"""Opens the database and the models, and creates each feature's plugin."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from typing import TypeVar

from adapters.channel import Channel
from bot.core import Container
from bot.core.registry import PluginRegistry
from bot.core.services.people.platform_cache import PlatformCache
from bot.core.services.personal_data.service import PersonalDataService
from bot.core.services.shared.facts import ChatRoomRules
from bot.features.accounts import plugin as accounts
from bot.features.agenda import plugin as agenda
from bot.features.answers import plugin as answers
from bot.features.calculator import plugin as calculator
from bot.features.calendars import plugin as calendars
from bot.features.catch_up import plugin as catch_up
from bot.features.documents import plugin as documents
from bot.features.entities import plugin as entities
from bot.features.events import plugin as events
from bot.features.following import plugin as following
from bot.features.help import plugin as help
from bot.features.letters import plugin as letters
from bot.features.listening import plugin as listening
from bot.features.lists import plugin as lists
from bot.features.mcp import plugin as mcp
from bot.features.media import plugin as media
from bot.features.members import plugin as members
from bot.features.memory import plugin as memory
from bot.features.messages import plugin as messages
from bot.features.moderation import plugin as moderation
from bot.features.persona import plugin as persona
from bot.features.polls import plugin as polls
from bot.features.proactive import plugin as proactive
from bot.features.reminders import plugin as reminders
from bot.features.secrets import plugin as secrets
from bot.features.skills import plugin as skills
from bot.features.team import plugin as team
from bot.features.transfer import plugin as transfer
from bot.features.undo import plugin as undo
from bot.features.usage import plugin as usage
from bot.features.watches import plugin as watches
from bot.features.web_access import plugin as web_access
from bot.features.web_chat import plugin as web_chat
from bot.features.web_search import plugin as web_search
from bot.features.wiki import plugin as wiki
from bot.infra.backup.archive import refuse_unfinished_restore
from bot.infra.database import DatabaseError, Transactions, open_store
from bot.infra.errors import SetupError
from bot.infra.jobs import Queue, pools
from bot.infra.jobs.inbox import JobInbox
from bot.infra.jobs.outbox import Channels
from bot.infra.jobs.worker import Worker
from bot.infra.keyring import Keyring
from bot.infra.ledger.jobs import JobLedger
from bot.infra.models import Models, Tier, open_models
from bot.infra.models.reader import ModelReader
from bot.infra.models.spending import BudgetGuard
from bot.infra.models.usage import Meter
from bot.infra.settings import Settings
from bot.runtime import plugin as runtime
from bot.runtime.agent import plugin as agent
from bot.runtime.backups import BackupScheduler
from bot.runtime.clock_changes.service import ClockMonitor
from bot.runtime.health import HealthMonitor
from bot.runtime.jobs import PluginJobs
from bot.runtime.migrations import stored_format
from memory.clock import Clock, SystemClock
from memory.encoder import Progress
from memory.memory import Memory
from memory.storage.store import Store

# /help lists commands in this order. A plugin that provides a port comes before those that use it.
PLUGINS = (
    help,
    memory,
    undo,
    entities,
    following,
    reminders,
    lists,
    secrets,
    catch_up,
    events,
    agenda,
    calendars,
    team,
    polls,
    messages,
    proactive,
    agent,
    runtime,
    accounts,
    usage,
    listening,
    answers,
    members,
    moderation,
    web_access,
    web_chat,
    media,
    documents,
    letters,
    watches,
    skills,
    wiki,
    transfer,
    persona,
    calculator,
    web_search,
    mcp,
)

_RETRY_SECONDS = 1

T = TypeVar("T")


@dataclass(frozen=True)
class Kith:
    """A running Kith, as an entry point sees it."""

    settings: Settings
    memory: Memory
    models: Models
    queue: Queue
    inbox: JobInbox
    worker: Worker
    container: Container

    def get(self, service: type[T]) -> T:
        return self.container[service]

    def attach(self, channel: Channel) -> None:
        """Starts taking turns and sending on an open channel. Until then its jobs wait, or go to another process.

        The channel is closed when Kith is, after the last send.
        """
        self.get(Channels)[channel.platform] = channel
        self.worker.take_on(pools.platform_slots(channel.platform))

    async def work(self, *, listening: bool = True) -> None:
        """Runs jobs as they fall due, until cancelled.

        A process that is not `listening` to platforms gets all its turns from other processes, so it polls more often.
        """
        self.memory.encoder.start()
        ledger = self.get(JobLedger)
        self.worker.runner.on_finished = ledger.record
        async with ledger.writing(), self.background_tasks(), asyncio.TaskGroup() as group:
            group.create_task(self.get(BackupScheduler).keep_backing_up())
            group.create_task(self._catch_up_on_learning())
            group.create_task(self.get(HealthMonitor).watch())
            group.create_task(self.get(ClockMonitor).watch())
            await self.worker.serve(poll_seconds=1 if listening else 0.25)

    @asynccontextmanager
    async def background_tasks(self) -> AsyncIterator[None]:
        plugins = self.get(PluginRegistry).plugins
        running = [asyncio.ensure_future(plugin.background()) for plugin in plugins if plugin.background]
        try:
            yield
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)

    async def ready(self) -> None:
        """Waits until the models and the plugins are ready. Call it inside `background_tasks`."""
        await self.models.ready()
        for plugin in self.get(PluginRegistry).plugins:
            if plugin.ready:
                await plugin.ready()

    async def _catch_up_on_learning(self) -> None:
        with suppress(SetupError):
            await self.models.ready()
            while self.models.can.learn:
                with suppress(DatabaseError):  # A failover just after the start must not end the process.
                    await self.queue.hurry(pools.BACKGROUND)
                    return
                await asyncio.sleep(_RETRY_SECONDS)


@asynccontextmanager
async def open_kith(
    settings: Settings,
    *,
    store: Store | None = None,
    clock: Clock | None = None,
    wait_for_downloads: bool = False,
    progress: Progress | None = None,
    restoring: bool = False,
) -> AsyncIterator[Kith]:
    """Opens a Kith. Without `wait_for_downloads`, it searches by keyword until the search models have arrived."""
    clock = clock or SystemClock()
    async with AsyncExitStack() as stack:
        store = store or await stack.enter_async_context(open_store(settings))
        if not restoring:
            await refuse_unfinished_restore(store, None if settings.mongodb_url else settings.home)
        models = await stack.enter_async_context(open_models(settings, store, clock))
        patience = None if wait_for_downloads else 0
        library = await Memory.open(
            store,
            cache=settings.cache,
            clock=clock,
            progress=progress,
            patience=patience,
            preload=False,
            index_bytes=settings.max_index_bytes,
            wait_for_backlog=wait_for_downloads,
        )
        stack.push_async_callback(library.close)

        container = _build_container(settings, clock, store, library, models)
        library.reader = ModelReader(models, container[ChatRoomRules].titles)
        queue, registry = container[Queue], container[PluginRegistry]
        models.on_recovery = lambda: queue.hurry(pools.BACKGROUND)
        models.on_outcome = container[HealthMonitor].model_answered
        stack.push_async_callback(_close_channels, container[Channels])
        stack.push_async_callback(container[PlatformCache].close)
        for module in PLUGINS:
            registry.add(module.create(container))
        container[PersonalDataService].join_cascade()
        await store.prepare(replace(stored_format(container[Keyring]), collections=registry.collections))

        slots = pools.own_slots(small_model=models.background_tier is Tier.STARTER)
        worker = Worker(queue, container[PluginJobs].handlers(), slots)
        container.provide(Worker, worker)
        models.while_waiting = worker.without_slot
        yield Kith(settings, library, models, queue, container[JobInbox], worker, container)


def _build_container(settings: Settings, clock: Clock, store: Store, library: Memory, models: Models) -> Container:
    container = Container()
    container.provide(Settings, settings)
    container.provide(Clock, clock)
    container.provide(Store, store)
    container.provide(Transactions, store)
    container.provide(Memory, library)
    container.provide(Models, models)
    container.provide(BudgetGuard, models.guard)
    container.provide(Meter, models.meter)
    container.provide(Channels, Channels())
    return container


async def _close_channels(channels: Channels) -> None:
    await asyncio.gather(*(channel.close() for channel in channels.values()), return_exceptions=True)
