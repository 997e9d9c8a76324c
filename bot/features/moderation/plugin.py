"""Registers moderation, with the journal and the requests of `core.services.shared`."""

from functools import partial

from bot.core import ChatCommand, Container, Handler, PersonalData, Plugin, Subscription
from bot.core.events import MessageLogged
from bot.core.services.shared.models import (
    AnswerRequest,
    ApplyApproved,
    ApplyPassedOn,
    ErasedRequest,
    JournalEntry,
    PassOnChange,
    SeveralChanges,
)
from bot.core.services.shared.repository import CHANGE_REQUESTS, JOURNAL, LOCKS
from bot.core.services.shared.reverters import FieldReverter, Reverters
from bot.features.moderation.claims import ClaimMarker
from bot.features.moderation.handlers import ModerationHandlers
from bot.features.moderation.handover import HandoverReverter
from bot.features.moderation.models import ConfirmHandover, MarkClaims, SetLock, ShowAudit
from bot.features.moderation.requests import RequestHandlers
from bot.features.moderation.service import ModerationService
from bot.features.moderation.tools import ModerationTools


def create(container: Container) -> Plugin:
    handlers, requests = container[ModerationHandlers], container[RequestHandlers]
    tools, command = container[ModerationTools].all(), partial(ChatCommand, private=False, reads_with="")
    claims = container[ClaimMarker]
    service, reverters = container[ModerationService], container[Reverters]
    reverters["moderation"] = FieldReverter(service.read_moderation, service.write_moderation, for_admins=True)
    reverters["lock"] = FieldReverter(service.read_lock, service.write_lock, for_admins=True)
    reverters["handover"] = container[HandoverReverter]
    return Plugin(
        commands=[
            command("moderate", handlers.moderate),
            command("audit", handlers.audit, reads_with=".*"),
            command("lock", partial(handlers.lock, locked=True)),
            command("unlock", partial(handlers.lock, locked=False)),
            command("handover", handlers.handover),
        ],
        tools=lambda user: tools if user.person.rooms else [],
        actions=[
            Handler(ShowAudit, handlers.show_audit),
            Handler(SetLock, handlers.set_lock),
            Handler(ConfirmHandover, handlers.confirm_handover, consent=True),
            Handler(AnswerRequest, requests.answer, consent=True),
            Handler(PassOnChange, requests.pass_on, consent=True),
            Handler(SeveralChanges, requests.apply_several),
        ],
        jobs=[
            Handler(ApplyApproved, requests.apply_approved, atomic=False),
            Handler(ApplyPassedOn, requests.apply_passed_on, atomic=False),
            Handler(MarkClaims, claims.mark, atomic=False),
        ],
        subscriptions=[Subscription(MessageLogged, claims.on_message_logged)],
        personal_data=[
            PersonalData(
                JOURNAL,
                text_fields=["thing.title", "now", "before", "after"],
                contributors_field="contributors",
                leaves=JournalEntry.without_words,
            ),
            PersonalData(
                CHANGE_REQUESTS,
                text_fields=["thing.title", "words"],
                contributors_field="contributors",
                leaves=ErasedRequest.of,
                withheld=["payload"],
            ),
        ],
        collections=[LOCKS],
    )
