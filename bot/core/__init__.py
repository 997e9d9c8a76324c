"""The names that a feature needs to be a plugin. Anything else in `core` is imported from its own module."""

from bot.core.container import Container
from bot.core.context import UserContext
from bot.core.event_bus import EventBus
from bot.core.identity.models import Person, Room
from bot.core.identity.repository import PersonRepository
from bot.core.payloads import Dismiss, Payload
from bot.core.personal_data import PersonalData
from bot.core.phrases import Phrases
from bot.core.plugin import ChatCommand, Handler, Hook, Plugin, Priority, Subscription
from bot.core.questions.models import Choice
from bot.core.scheduler import Scheduler
from bot.core.tools import Fault, Permission, Tool, ToolContext, ToolFailed, ToolInput, tool
from bot.core.turn import NotHandled, Turn
from bot.core.unit_of_work import Callback

__all__ = [
    "Callback",
    "ChatCommand",
    "Choice",
    "Container",
    "Dismiss",
    "EventBus",
    "Fault",
    "Handler",
    "Hook",
    "NotHandled",
    "Payload",
    "Permission",
    "Person",
    "PersonRepository",
    "PersonalData",
    "Phrases",
    "Plugin",
    "Priority",
    "Room",
    "Scheduler",
    "Subscription",
    "Tool",
    "ToolContext",
    "ToolFailed",
    "ToolInput",
    "Turn",
    "UserContext",
    "tool",
]
