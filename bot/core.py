"""The parts that every feature stands on. `bot.app` builds them."""

from collections.abc import Mapping
from dataclasses import dataclass

from adapters.channel import Channel
from bot.feature import Features
from bot.infra.jobs import Queue
from bot.infra.jobs.outbox import Outbox
from bot.infra.models import Models
from bot.infra.settings import Settings
from bot.people.codes import Codes
from bot.people.directory import Directory
from bot.people.rooms import Rooms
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
