"""Delivers each event to the plugins that subscribe to its type."""

from dataclasses import dataclass

from bot.core.events import Event, PostCommitEvent, TransactionalEvent
from bot.core.registry import PluginRegistry
from bot.infra.database import Transactions


@dataclass
class EventBus:
    registry: PluginRegistry
    transactions: Transactions

    async def publish(self, event: TransactionalEvent | PostCommitEvent) -> bool:
        """Returns True if a subscriber says that it acted on the event."""
        if isinstance(event, TransactionalEvent):
            return await self.transactions.transaction(lambda: self._deliver(event))
        if self.transactions.in_transaction:
            raise RuntimeError(f"{type(event).__name__} must not be published inside a transaction.")
        return await self._deliver(event)

    async def _deliver(self, event: Event) -> bool:
        subscriptions = [each for plugin in self.registry.plugins for each in plugin.subscriptions]
        results = [await each.run(event) for each in subscriptions if isinstance(event, each.event)]
        return any(results)
