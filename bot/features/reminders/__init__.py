"""Reminders, which are sent word for word, and scheduled tasks, which run the agent."""

from bot.core.container import Core
from bot.core.plugin import Feature
from bot.features.reminders.anchors import Anchors
from bot.features.reminders.create import Setting
from bot.features.reminders.delivery import Firing
from bot.features.reminders.repository import REMINDERS, Book
from bot.features.reminders.tools import ReminderTools
from bot.features.reminders.update import Changing


def reminder_features(core: Core) -> list[Feature]:
    book = Book(core)
    setting, changing = Setting(core, book), Changing(core, book)
    parts = (setting, changing, Firing(core, book), Anchors(core, book), ReminderTools(book, setting, changing))
    return [Feature(owned=[REMINDERS], requested=[REMINDERS]), *(part.feature() for part in parts)]
