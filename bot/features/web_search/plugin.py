"""Registers the web search feature."""

from bot.core import Container, Plugin
from bot.features.web_search.tools import web_tools


def create(container: Container) -> Plugin:
    return Plugin(tools=web_tools)
