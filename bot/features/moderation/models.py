"""The results of an admin's commands, and the payloads of their buttons."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from bot.core import Payload, Person, Room
from bot.core.ports import SharedThing
from bot.core.services.shared.models import JournalEntry

ENTRIES_A_PAGE = 20


@dataclass(frozen=True)
class AuditPage:
    room: Room
    number: int
    entries: Sequence[JournalEntry]
    total: int
    names: Mapping[str, str]  # It has no name for someone who has been erased.
    hides_older: bool


@dataclass(frozen=True)
class HandoverPlan:
    room: Room
    giver: Person
    receiver: Person
    things: Sequence[SharedThing]
    other_rooms: Sequence[Room] = ()  # The giver also has things in these, which this room may use.


@dataclass(frozen=True)
class HandoverRefused:
    reason: Literal["nothing_to_hand_over", "unknown_receiver", "which_person", "same_person"]
    name: str


class ShowAudit(Payload):
    stored_as = "moderation.audit"

    room: str
    page: int


class SetLock(Payload):
    stored_as = "moderation.lock"

    thing: SharedThing
    locked: bool


class ConfirmHandover(Payload):
    stored_as = "moderation.hand_over"

    room: str
    giver: str
    receiver: str
    keys: list[str]  # These are the keys of the things that the preview named.


class MarkClaims(Payload):
    stored_as = "moderation.mark_claims"
