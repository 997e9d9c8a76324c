"""Registers /undo and the Undo button."""

from bot.core import ChatCommand, Container, Handler, Permission, Plugin, tool
from bot.core.payloads import UndoChange
from bot.core.services.shared.reverters import Reverters
from bot.features.undo.facts import FactReverter
from bot.features.undo.handlers import UNDO_PHRASES, Undo, UndoHandlers


def create(container: Container) -> Plugin:
    handlers = container[UndoHandlers]
    container[Reverters]["fact"] = container[FactReverter]
    tools = [
        tool(
            "undo", Undo, handlers.tool, Permission.CHANGE, confirms=True, needs_person=True, brief="their last change"
        )
    ]
    return Plugin(
        commands=[ChatCommand("undo", handlers.command, private=False, atomic=False, phrases=UNDO_PHRASES)],
        actions=[Handler(UndoChange, handlers.press, atomic=False)],
        tools=lambda _: tools,
    )
