"""Registers the web access feature."""

from bot.core import ChatCommand, Container, PersonalData, Plugin
from bot.features.web_access.handlers import WebAccessHandlers
from bot.features.web_access.repository import WEB_ADDRESSES, WEB_KEYS


def create(container: Container) -> Plugin:
    return Plugin(
        commands=[ChatCommand("web", container[WebAccessHandlers].command, atomic=False)],
        personal_data=[PersonalData(WEB_KEYS, export_as=None)],
        collections=[WEB_ADDRESSES],
    )
