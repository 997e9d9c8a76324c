"""Registers the events feature."""

from bot.core import Container, Plugin


def create(container: Container) -> Plugin:
    return Plugin()
