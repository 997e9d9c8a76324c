"""Registers the web chat feature."""

from bot.core import Container, PersonalData, Plugin, Subscription
from bot.core.events import DataRemoved
from bot.features.web_chat.repository import WEB_FILES, WEB_MESSAGES
from bot.features.web_chat.service import WebChatService
from memory.memory import Memory


def create(container: Container) -> Plugin:
    service = container[WebChatService]
    container[Memory].eraser.on_erasing = service.erase_quotations
    return Plugin(
        subscriptions=[Subscription(DataRemoved, service.delete_read_uploads)],
        personal_data=[
            PersonalData(WEB_MESSAGES, text_fields=["text"], export_as=None),
            PersonalData(WEB_FILES, export_as=None),
        ],
    )
