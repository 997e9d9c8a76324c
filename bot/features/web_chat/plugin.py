"""Registers the web chat feature."""

from bot.core import Container, DataRemoved, PersonalData, Plugin, Subscription
from bot.features.web_chat.repository import WEB_FILES, WEB_MESSAGES
from bot.features.web_chat.service import WebChatService


def create(container: Container) -> Plugin:
    return Plugin(
        subscriptions=[Subscription(DataRemoved, container[WebChatService].clear_unsourced)],
        personal_data=[
            PersonalData(WEB_MESSAGES, text_fields=["text"], export_as=None),
            PersonalData(WEB_FILES, export_as=None),
        ],
    )
