"""The parts that every feature stands on. `bot.app` builds them."""

from collections.abc import Mapping
from dataclasses import dataclass

from adapters.channel import Channel
from bot.core.identity.models import Rooms
from bot.core.identity.repository import Directory
from bot.core.plugin import Features
from bot.features.accounts.repository import Codes
from bot.infra.jobs import Queue
from bot.infra.jobs.outbox import Outbox
from bot.infra.models import Models
from bot.infra.settings import Settings
from memory import Memory
from memory.clock import Clock
from memory.storage.store import Store


@dataclass(frozen=True)
class Core:
    settings: Settings
    clock: Clock
    store: Store
    memory: Memory
    models: Models
    queue: Queue
    outbox: Outbox
    people: Directory
    rooms: Rooms
    codes: Codes
    channels: Mapping[str, Channel]
    features: Features
