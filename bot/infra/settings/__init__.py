"""Defines the settings, and loads them."""

from bot.infra.settings.fields import PLATFORMS, PROVIDERS, Settings
from bot.infra.settings.loading import load_settings, parse_settings, read_text, suggestion, unknown_variables, variable

__all__ = [
    "PLATFORMS",
    "PROVIDERS",
    "Settings",
    "load_settings",
    "parse_settings",
    "read_text",
    "suggestion",
    "unknown_variables",
    "variable",
]
