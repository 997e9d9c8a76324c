"""Registers the messages feature."""

from functools import partial

from bot.core import ChatCommand, Container, Handler, PersonalData, Plugin, Priority
from bot.core.services.reaching.models import Block, StartAnswer
from bot.core.services.shared.reverters import FieldReverter, Reverters
from bot.features.messages.handlers import ASK_PHRASES, TELL_PHRASES, MessageHandlers
from bot.features.messages.models import SendMessage, WrittenAnswer
from bot.features.messages.repository import PASSED_MESSAGES
from bot.features.messages.service import MessageService
from bot.features.messages.tools import MessageTools


def create(container: Container) -> Plugin:
    service, handlers, tools = container[MessageService], container[MessageHandlers], container[MessageTools].all()
    command = partial(ChatCommand, private=False, atomic=False, priority=Priority.LAST)
    container[Reverters]["block"] = FieldReverter(service.read_block, service.write_block)
    return Plugin(
        commands=[
            command("tell", handlers.tell, phrases=TELL_PHRASES),
            command("ask", partial(handlers.tell, asks=True), phrases=ASK_PHRASES),
            ChatCommand("block", handlers.block, atomic=False),
        ],
        actions=[
            Handler(SendMessage, handlers.send_chosen, atomic=False, consent=True),
            Handler(StartAnswer, handlers.start_answer, atomic=False, consent=True),
            Handler(Block, handlers.block_chosen),
            Handler(WrittenAnswer, handlers.answer, atomic=False),
        ],
        tools=lambda user: tools if user.person.rooms else [],
        personal_data=[
            PersonalData(
                PASSED_MESSAGES,
                text_fields=["text"],
                requested=True,
                export_as="passed_message",
                describe=service.describe,
                restore=service.restore,
            )
        ],
    )
