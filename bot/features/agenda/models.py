"""A room's digest, and the payloads of the agenda's jobs."""

from bot.core import Payload
from bot.infra.owned import DerivedFrom, Owned


class RoomDigest(Owned):
    """A room's daily digest. `person` asked for it, and its time is in their zone."""

    room: str
    at: str  # HH:MM


class SendDigest(Payload):
    stored_as = "digest"


class RaiseOccasion(Payload):
    stored_as = "occasion"
    fact: str
    derived_from: DerivedFrom
