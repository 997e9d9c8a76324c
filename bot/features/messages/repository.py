"""Stored messages."""

from bot.features.messages.models import PassedMessage
from bot.infra.repository import OwnedRepository, owned_collection

PASSED_MESSAGES = owned_collection("passed_messages")


class PassedMessageRepository(OwnedRepository[PassedMessage]):
    collection = PASSED_MESSAGES
    model = PassedMessage
