"""The payloads of the buttons and the job, and what a lookup returns."""

from dataclasses import dataclass

from bot.core import Payload
from memory import Entity, Fact, KnownEntity
from memory.types import Link


class FindLookalikes(Payload):
    stored_as = "entities.find_lookalikes"

    version: str
    asks_in_private: bool


class LinkEntities(Payload):
    stored_as = "entities.link"

    one: Entity
    other: Entity
    link: Link
    room: str | None  # The two are known in this room, although the question may have been asked in private.


@dataclass(frozen=True)
class EntityCard:
    entity: KnownEntity
    facts: list[Fact]  # The newest is first.


@dataclass(frozen=True)
class Lookalikes:
    """Two who may be one. If they already count as one, `new` is `known`, and the sides are one name twice."""

    new: KnownEntity
    known: KnownEntity
    sides: tuple[Entity, Entity]


class AmbiguousName(Exception):
    def __init__(self, words: str, entities: list[KnownEntity]) -> None:
        self.words, self.entities = words, entities


class SameNameTwice(Exception):
    """Both sides are one name, which the person does not share with other speakers."""

    def __init__(self, *, is_used_by_others: bool) -> None:
        self.is_used_by_others = is_used_by_others
