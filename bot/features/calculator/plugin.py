"""Registers the calculator feature."""

from bot.core import Container, Plugin
from bot.features.calculator.tools import CALCULATE


def create(container: Container) -> Plugin:
    return Plugin(tools=lambda _: [CALCULATE])
