"""Registers the memory feature."""

from functools import partial

from bot.core import ChatCommand, Container, Handler, Hook, Plugin, Subscription
from bot.core.events import DocumentSaved, MessageLogged, NameNotFound, RequestDeclined
from bot.core.ports import Handover, ThingSource
from bot.core.services.facts import ReplaceFact, ResolveConflict
from bot.core.services.shared.facts import ChatRoomRules, SharedFacts
from bot.core.services.shared.reverters import FieldReverter, Reverters
from bot.features.memory.claims import ClaimService
from bot.features.memory.correction_handlers import CorrectionHandlers
from bot.features.memory.erasure_handlers import ErasureHandlers
from bot.features.memory.fact_tools import FactTools
from bot.features.memory.handlers import MemoryHandlers
from bot.features.memory.learning import LearningJobs
from bot.features.memory.lookups import LookupHandlers
from bot.features.memory.models import (
    DisputeClaim,
    EditFact,
    Erase,
    EraseEverything,
    Learn,
    PinFact,
    PreviewErasure,
    RetractClaim,
    RetractFact,
    ShareFact,
    TidyMemory,
    UnshareFact,
)
from bot.features.memory.notifications import BlankingNotices
from bot.features.memory.phrases import shortcut
from bot.features.memory.reading import ChatReader
from bot.features.memory.repeats import ModelRepeatJudge
from bot.features.memory.room_facts import RoomFactService
from bot.features.memory.search_tools import MemorySearchTools
from bot.features.memory.service import SharingReverter
from memory.memory import Memory


def create(container: Container) -> Plugin:
    handlers, lookups, erasures = container[MemoryHandlers], container[LookupHandlers], container[ErasureHandlers]
    learning, eraser = container[LearningJobs], container[Memory].eraser
    tools = [*container[MemorySearchTools].all(), *container[FactTools].all(), container[ChatReader].tool()]
    eraser.judge, eraser.on_blanked = container[ModelRepeatJudge], container[BlankingNotices].tell_owner
    corrections, container[Memory].rules = container[CorrectionHandlers], container[ChatRoomRules]
    room_facts = container[RoomFactService]
    on_facts = partial(ChatCommand, uses_facts=True)
    lookup = partial(on_facts, atomic=False, reads_with=".*")
    commands = [
        ChatCommand("remember", handlers.remember, private=False, atomic=False),
        lookup("memory", lookups.facts),
        on_facts("dispute", handlers.dispute, atomic=False),
        lookup("recall", lookups.recall, uses_facts=False),
        lookup("why", lookups.why),
        lookup("history", lookups.history),
        lookup("changes", lookups.changes),
        on_facts("edit", corrections.edit, private=False, atomic=False),
        on_facts("retract", corrections.retract, private=False, atomic=False),
        ChatCommand("forget", erasures.forget, atomic=False, logged=False, takes_secrets=True, for_leavers=True),
        on_facts("pin", handlers.pin),
        on_facts("share", handlers.share, atomic=False),
        on_facts("unshare", handlers.unshare),
    ]
    claims, reverters = container[ClaimService], container[Reverters]
    reverters["pin"] = FieldReverter(room_facts.read_pin, room_facts.write_pin)
    reverters["dispute"] = FieldReverter(claims.read_dispute, claims.lift_dispute)
    reverters["sharing"] = container[SharingReverter]
    return Plugin(
        commands=commands,
        actions=[
            Handler(ResolveConflict, handlers.resolve_conflict),
            Handler(DisputeClaim, handlers.dispute_chosen, atomic=False, consent=True),
            Handler(RetractClaim, handlers.retract),
            Handler(EditFact, corrections.edit_chosen, atomic=False),
            Handler(RetractFact, corrections.retract_chosen),
            Handler(ReplaceFact, corrections.replace, consent=True),
            Handler(PinFact, handlers.pin_chosen),
            Handler(UnshareFact, handlers.unshare_chosen),
            Handler(ShareFact, handlers.share_chosen, consent=True),
            Handler(Erase, erasures.erase, atomic=False, logged=False, consent=True),
            Handler(PreviewErasure, erasures.preview_with_fact, atomic=False, logged=False, consent=True),
            Handler(EraseEverything, erasures.erase_everything, logged=False, consent=True),
        ],
        jobs=[Handler(Learn, learning.learn, atomic=False), Handler(TidyMemory, learning.tidy, atomic=False)],
        subscriptions=[
            Subscription(MessageLogged, learning.learn_soon),
            Subscription(RequestDeclined, room_facts.end_declined_claim),
            Subscription(NameNotFound, learning.learn_now),
            Subscription(DocumentSaved, lambda saved: learning.tidy_later(saved.turn)),
        ],
        shared_things=ThingSource(room_facts.things, Handover(room_facts.common_matters, container[SharedFacts].give)),
        tools=lambda _: tools,
        shortcuts=[Hook(partial(shortcut, {command.name: command for command in commands}))],
    )
