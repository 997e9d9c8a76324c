"""Registers the letters feature."""

from bot.core import ChatCommand, Container, Handler, PersonalData, Plugin, Subscription
from bot.core.events import LetterReceived
from bot.features.letters.handlers import PLAN_PHRASES, LetterHandlers
from bot.features.letters.models import AddCard, DropLine, PlanDocument
from bot.features.letters.repository import LETTER_CARDS
from bot.features.letters.tools import LetterTools

_WORDS = ("title", "lines.title", "lines.edit.title", "lines.edit.place", "lines.edit.goes")


def create(container: Container) -> Plugin:
    handlers, tools = container[LetterHandlers], container[LetterTools].all()
    return Plugin(
        commands=[ChatCommand("plan", handlers.command, private=False, atomic=False, phrases=PLAN_PHRASES)],
        actions=[
            Handler(AddCard, handlers.add, consent=True),
            Handler(DropLine, handlers.drop),
            Handler(PlanDocument, handlers.plan_document, atomic=False),
        ],
        subscriptions=[Subscription(LetterReceived, handlers.received)],
        gates=[handlers.read_message],
        tools=lambda _: tools,
        personal_data=[PersonalData(LETTER_CARDS, text_fields=_WORDS)],
    )
