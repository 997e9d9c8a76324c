"""Registers the memory feature."""

from functools import partial

from bot.core import (
    ChatCommand,
    Container,
    DocumentSaved,
    Handler,
    Hook,
    MessageLogged,
    Plugin,
    ResolveConflict,
    Subscription,
)
from bot.features.memory.forgetting import ForgettingService
from bot.features.memory.handlers import MemoryHandlers
from bot.features.memory.learning import LearningService
from bot.features.memory.lookups import LookupHandlers
from bot.features.memory.models import Erase, EraseEverything, Learn, ShareFact, TidyMemory
from bot.features.memory.phrases import shortcut
from bot.features.memory.service import MemoryService
from bot.features.memory.tools import MemoryTools


def create(container: Container) -> Plugin:
    handlers, lookups, service = container[MemoryHandlers], container[LookupHandlers], container[MemoryService]
    learning, forgetting, tools = container[LearningService], container[ForgettingService], container[MemoryTools].all()
    commands = [
        ChatCommand("remember", handlers.remember, private=False, atomic=False),
        ChatCommand("memory", lookups.facts, atomic=False),
        ChatCommand("recall", lookups.recall, atomic=False),
        ChatCommand("why", lookups.why, atomic=False),
        ChatCommand("history", lookups.history, atomic=False),
        ChatCommand("changes", lookups.changes, atomic=False),
        ChatCommand("undo", handlers.undo),
        ChatCommand("forget", handlers.forget, atomic=False),
        ChatCommand("pin", handlers.pin),
        ChatCommand("share", handlers.share, atomic=False),
        ChatCommand("unshare", handlers.unshare),
    ]
    return Plugin(
        commands=commands,
        actions=[
            Handler(ResolveConflict, service.resolve_conflict),
            Handler(ShareFact, service.share),
            Handler(Erase, forgetting.erase),
            Handler(EraseEverything, forgetting.erase_everything),
        ],
        jobs=[Handler(Learn, learning.learn, atomic=False), Handler(TidyMemory, learning.tidy, atomic=False)],
        subscriptions=[
            Subscription(MessageLogged, learning.learn_soon),
            Subscription(DocumentSaved, lambda saved: learning.tidy_later(saved.turn)),
        ],
        tools=lambda _: tools,
        shortcuts=[Hook(partial(shortcut, {command.name: command for command in commands}))],
    )
