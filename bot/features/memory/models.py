"""The payloads of memory's buttons and jobs."""

from bot.core import Payload
from bot.core.services.data_changes.models import RoomErasure
from memory import Erasure


class Learn(Payload):
    stored_as = "learn"


class TidyMemory(Payload):
    stored_as = "upkeep"

    idle: bool


class ShareFact(Payload):
    stored_as = "memory.share"

    fact: str
    version: str  # The person saw this version.
    room: str


class PinFact(Payload):
    stored_as = "memory.pin"

    fact: str
    pinned: bool
    room: str | None = None  # The person asked in this room.


class EditFact(Payload):
    stored_as = "memory.edit"

    fact: str
    words: str


class RetractFact(Payload):
    stored_as = "memory.retract_fact"

    fact: str


class UnshareFact(Payload):
    stored_as = "memory.unshare"

    fact: str
    room: str | None  # None means every room.


class Erase(Payload, Erasure):
    stored_as = "memory.erase"
    delete_messages: bool = False
    others: RoomErasure | None = None


class PreviewErasure(Payload):
    """Asks for a new preview of the same words, together with a fact that does not have them."""

    stored_as = "memory.preview_erasure"
    words: str
    fact: str


class EraseEverything(Payload):
    stored_as = "memory.erase_person"
    delete_messages: bool = False


class DisputeClaim(Payload):
    stored_as = "memory.dispute"
    fact: str


class RetractClaim(Payload):
    stored_as = "memory.retract"
    fact: str
