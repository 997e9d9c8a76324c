"""Registers the mcp feature."""

from bot.core import Container, Plugin
from bot.features.mcp.service import McpService


def create(container: Container) -> Plugin:
    service = container[McpService]
    return Plugin(tools=service.tools_for, background=service.serve, ready=service.tried)
