"""The people whom a sender can reach, and the records that limit it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from bot.core.identity.models import Contact, Recipient
from bot.core.payloads import Payload
from bot.infra.owned import Owned


@dataclass(frozen=True)
class AddressedText:
    """One way to read words that start with names."""

    contacts: list[Contact]
    text: str
    is_a_guess: bool = False  # The sender must confirm a guess first.

    @property
    def names(self) -> str:
        return ", ".join(contact.person.name for contact in self.contacts)


class Unreachable(Exception):
    """`details` are the names and limits that explain the reason."""

    def __init__(
        self,
        reason: Literal[
            "unknown", "not_here", "which_person", "which_room", "nobody", "too_large", "too_many",
            "too_many_strangers", "undelivered",
        ],
        **details: object,
    ) -> None:  # fmt: skip
        self.reason = reason
        self.details = details


class BlockedSender(Owned):
    sender: str


class ContactMade(Owned):
    """Records that a person wrote to someone through Kith, which counts towards their limits."""

    at: datetime
    stranger: str | None = None  # A digest of the receiver, if the two share only moderated rooms.


class StartAnswer(Payload):
    """The Answer button under someone's passed-on words."""

    stored_as = "message.answer"
    sender: Recipient


class Block(Payload):
    """The button under anything that one person sends another."""

    stored_as = "reach.block"
    sender: str
