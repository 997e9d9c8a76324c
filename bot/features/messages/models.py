"""A message that was passed on, and the payloads of its buttons."""

from dataclasses import dataclass
from datetime import datetime

from bot.core import Payload
from bot.core.identity.models import Recipient
from bot.core.services.reaching.models import Unreachable
from bot.infra.owned import DerivedFrom, Owned

LONGEST_MESSAGE = 2000


class PassedMessage(Owned):
    """A message that `person` sent. Every copy is derived from this record, so that the sender can erase them all."""

    text: str
    to: list[str]  # The names of the receivers.
    at: datetime


@dataclass(frozen=True)
class PassedOn:
    message: PassedMessage
    refusals: list[Unreachable]  # One for each person whom it did not reach.


class WrittenAnswer(Payload):
    stored_as = "message.written"
    sender: Recipient
    asked_at: datetime


class SendMessage(Payload):
    """The answer to whom some words were meant for."""

    stored_as = "message.send"
    to: list[Recipient]
    text: str
    asks: bool
    derived_from: DerivedFrom
