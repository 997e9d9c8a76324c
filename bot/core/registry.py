"""All that the plugins have registered."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from bot.core.context import UserContext
from bot.core.personal_data import PersonalData
from bot.core.plugin import AttachmentReader, ChatCommand, FileReader, Handler, Hook, Plugin, ReplyFilter, Shortcut
from bot.core.tools import Tool
from bot.core.turn import NotHandled, Turn
from bot.core.unit_of_work import Callback
from bot.infra.database import Collection
from bot.infra.models import Models

T = TypeVar("T")


class PluginRegistry:
    def __init__(self, models: Models) -> None:
        self._models = models
        self.plugins: list[Plugin] = []
        self.commands: dict[str, ChatCommand] = {}
        self.actions: dict[str, Handler[Any]] = {}
        self.personal_data: list[PersonalData] = []
        self._shortcuts: list[Hook[Shortcut]] = []

    def add(self, plugin: Plugin) -> None:
        self.plugins.append(plugin)
        self.commands |= {command.name: command for command in plugin.commands}
        self.actions |= {action.payload.stored_as: action for action in plugin.actions}
        self.personal_data += plugin.personal_data
        self._shortcuts += plugin.shortcuts
        self._shortcuts += [
            Hook(partial(self._phrase, each), each.priority) for each in plugin.commands if each.phrases
        ]

    @property
    def collections(self) -> list[Collection]:
        others = (collection for plugin in self.plugins for collection in plugin.collections)
        return [*(data.collection for data in self.personal_data), *others]

    @property
    def file_readers(self) -> dict[str, FileReader]:
        return {kind: reader for plugin in self.plugins for kind, reader in plugin.file_readers.items()}

    @property
    def attachment_readers(self) -> list[AttachmentReader]:
        return _in_order(hook for plugin in self.plugins for hook in plugin.attachment_readers)

    @property
    def reply_filters(self) -> list[ReplyFilter]:
        return _in_order(hook for plugin in self.plugins for hook in plugin.reply_filters)

    def tools_for(self, user: UserContext) -> list[Tool]:
        return [tool for plugin in self.plugins if plugin.tools for tool in plugin.tools(user)]

    async def through_gates(self, turn: Turn) -> Turn:
        for gate in (gate for plugin in self.plugins for gate in plugin.gates):
            turn = turn if turn.work.finished else await gate(turn)
        return turn

    def is_code(self, turn: Turn, text: str) -> bool:
        return any(reader(turn, text) for plugin in self.plugins for reader in plugin.code_readers)

    def shortcuts_matching(self, turn: Turn, text: str, *, model_failed: bool = False) -> Iterator[Callback]:
        """Returns a callback for each shortcut that would handle the message in place of the model."""
        shortcuts = [reader for plugin in self.plugins for reader in plugin.code_readers]
        if model_failed or not self._models.can.use_tools_now:
            shortcuts += _in_order(self._shortcuts)
        return filter(None, (shortcut(turn, text) for shortcut in shortcuts))

    async def run_shortcut(self, turn: Turn, *, model_failed: bool = False) -> bool:
        """Returns False if no shortcut handled the turn's message."""
        text = turn.own_words
        for shortcut in self.shortcuts_matching(replace(turn, request=text), text, model_failed=model_failed):
            with suppress(NotHandled):
                await shortcut()
                return True
        return False

    def _phrase(self, command: ChatCommand, turn: Turn, text: str) -> Callback | None:
        assert command.phrases
        arguments = command.phrases.arguments_in(text)
        return None if arguments is None else partial(command.invoke, turn, arguments)


def _in_order(hooks: Iterable[Hook[T]]) -> list[T]:
    return [hook.run for hook in sorted(hooks, key=lambda hook: hook.priority)]
