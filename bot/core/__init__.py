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
from bot.core.replies import Choice, Question, Reply
from bot.core.scheduler import Scheduler
from bot.core.speaking import say, say_not_found
from bot.core.tools import (
    Fault,
    Offered,
    Permission,
    Tool,
    ToolContext,
    ToolFailed,
    ToolInput,
    ToolResult,
    tool,
    tool_on_request,
)
from bot.core.turn import NotHandled, Turn
from bot.core.turn_log import log_message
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
    "Offered",
    "Payload",
    "Permission",
    "Person",
    "PersonRepository",
    "PersonalData",
    "Phrases",
    "Plugin",
    "Priority",
    "Question",
    "Reply",
    "Room",
    "Scheduler",
    "Subscription",
    "Tool",
    "ToolContext",
    "ToolFailed",
    "ToolInput",
    "ToolResult",
    "Turn",
    "UserContext",
    "log_message",
    "say",
    "say_not_found",
    "tool",
    "tool_on_request",
]
