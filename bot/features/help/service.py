"""The menu of commands."""

from dataclasses import dataclass

from adapters.channel import MenuEntry
from bot.core.registry import PluginRegistry
from bot.infra.i18n import LANGUAGES, Translator, wording


@dataclass
class HelpService:
    registry: PluginRegistry

    def names(self) -> list[str]:
        """Returns the commands that have a description, in the order of the plugins."""
        return [name for name in self.registry.commands if name in wording()["commands"]]

    def menu(self) -> list[MenuEntry]:
        return [
            MenuEntry(name, {language: Translator(language)(f"commands.{name}") for language in LANGUAGES})
            for name in self.names()
        ]
