"""Registers the secrets feature."""

from bot.core import ChatCommand, Container, Handler, Hook, PersonalData, Plugin, Priority, Subscription
from bot.core.events import DocumentRead, Searched
from bot.core.services.shared.reverters import FieldReverter, Reverters
from bot.features.secrets.decisions import SecretDecisions
from bot.features.secrets.documents import DocumentSealer
from bot.features.secrets.gate import SecretGate
from bot.features.secrets.handlers import ONLY_ASKS, SecretHandlers
from bot.features.secrets.models import DecideSecret
from bot.features.secrets.repository import SEALED_VALUES
from bot.features.secrets.service import SecretService
from bot.features.secrets.tools import SecretTools


def create(container: Container) -> Plugin:
    service, handlers, tools = container[SecretService], container[SecretHandlers], container[SecretTools].all()
    container[Reverters]["sealed_value"] = FieldReverter(service.read, service.discard)
    return Plugin(
        commands=[
            ChatCommand(
                "secrets",
                handlers.command,
                private=False,
                atomic=False,
                logged=False,
                takes_secrets=True,
                reads_with=ONLY_ASKS,
            )
        ],
        actions=[Handler(DecideSecret, container[SecretDecisions].decide, consent=True)],
        subscriptions=[
            Subscription(Searched, handlers.searched),
            Subscription(DocumentRead, container[DocumentSealer].seal),
        ],
        tools=lambda _: tools,
        gates=[container[SecretGate].check],
        code_readers=[handlers.exact_question],
        shortcuts=[Hook(handlers.loose_question, Priority.LAST)],
        personal_data=[
            PersonalData(
                SEALED_VALUES,
                text_fields=["text"],
                requested=True,
                export_as="sealed_value",
                describe=service.describe,
                restore=service.restore,
            )
        ],
    )
