"""The model's tools for the person's own facts. In a room they answer in private, and tell the model nothing."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from bot.core import Fault, Permission, Tool, ToolContext, ToolFailed, ToolInput, ToolResult, tool, tool_on_request
from bot.core.services.facts import FactAnnouncer
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.reading.service import ReadingService
from bot.core.tools import records_in_parts
from bot.core.turn_log import log_source
from bot.features.memory import formatting
from bot.features.memory.claims import ClaimService
from bot.features.memory.correction_handlers import CorrectionHandlers
from bot.features.memory.erasure_handlers import ErasureHandlers
from bot.features.memory.evidence import EvidenceService
from bot.features.memory.handlers import MemoryHandlers, exact_fact
from bot.features.memory.models import EditFact, PinFact, RetractFact
from bot.features.memory.room_facts import RoomFactService
from bot.features.memory.service import MemoryService
from memory import Entry, Fact, SecretRefused
from memory.facts.views import with_disputes_marked
from memory.memory import Memory


class Remember(ToolInput):
    """Store or correct facts."""

    text: str = Field(min_length=1, description="A fact a line, as the person would say it")


class Forget(ToolInput):
    """Show the person, in private, what forgetting something would erase. They then decide."""

    about: str = Field(description='Its key words, or "everything"')


class ListFacts(ToolInput):
    """All that is known about them, the newest first."""

    part: int = Field(1, ge=1)


class ExplainFact(ToolInput):
    """Show them why you believe a fact, or how it has changed."""

    view: Literal["why", "history"]
    fact: str = Field("", description="Its key words. Leave it out for what your last answer drew on.")


class ChangeFact(ToolInput):
    """Pin a fact so that it never fades, share it with a room, or dispute what someone else said about them."""

    action: Literal["pin", "unpin", "share", "unshare", "dispute"]
    fact: str = Field(min_length=1, description="Its key words")


class CorrectFact(ToolInput):
    """Reword a known fact, theirs or a room's, or mark it as no longer true."""

    action: Literal["edit", "retract"]
    fact: str = Field(min_length=1, description="Its key words")
    text: str = Field("", description="To edit: the whole new wording")


@dataclass
class FactTools:
    service: MemoryService
    room_facts: RoomFactService
    corrections: CorrectionHandlers
    visibility: VisibilityService
    claims: ClaimService
    evidence: EvidenceService
    handlers: MemoryHandlers
    erasures: ErasureHandlers
    announcer: FactAnnouncer
    memory: Memory
    reading: ReadingService

    def all(self) -> list[Tool]:
        read, change = Permission.READ, Permission.CHANGE
        return [
            tool(
                "remember",
                Remember,
                self._remember,
                change,
                seconds=600,
                confirms=True,
                brief="a fact a line, as they would say it",
                joins="text",  # All the facts are then read and judged in one call each.
            ),
            tool("forget", Forget, self._forget, read, confirms=True, brief='key words or "everything"; they confirm'),
            tool("list_facts", ListFacts, self._list, read, seconds=300, brief="about them"),
            tool_on_request("explain_fact", ExplainFact, self._explain, read, seconds=300, confirms=True),
            tool_on_request("pin_share_or_dispute_fact", ChangeFact, self._change, change, seconds=300, confirms=True),
            tool_on_request("correct_fact", CorrectFact, self._correct, change, seconds=600, confirms=True),
        ]

    async def _remember(self, call: ToolContext, given: Remember) -> ToolResult:
        turn, source = call.turn, await _source(call, given.text)
        try:
            changes = await self.service.remember(turn, given.text, self.announcer.on_change(turn), source)
        except SecretRefused:
            raise ToolFailed(Fault.UNAVAILABLE, "a credential is no fact; they can seal it with /secrets") from None
        kinds = ", ".join(change.kind for change in changes)
        return ToolResult(kinds or "It was known already.", shown_to_person=bool(changes))

    async def _correct(self, call: ToolContext, given: CorrectFact) -> ToolResult:
        await self.reading.catch_up(call.turn)
        turn, is_edit = call.turn, given.action == "edit"
        if is_edit and not given.text.strip():
            raise ToolFailed(Fault.LOGIC, "`text` is required")
        found = await self.corrections.find(
            turn,
            given.fact,
            lambda fact: EditFact(fact=fact.id, words=given.text) if is_edit else RetractFact(fact=fact.id),
        )
        if not isinstance(found, Fact):
            return call.show(found)
        told = ToolResult("Kith has told them the outcome.", shown_to_person=True)
        if is_edit:
            await self.corrections.correct(turn, found, given.text, await _source(call, given.text))
            return told

        async def retract() -> ToolResult:
            await self.corrections.retract_chosen(turn, RetractFact(fact=found.id))
            return told

        return await call.commit(retract)

    async def _forget(self, call: ToolContext, given: Forget) -> ToolResult | str:
        has_matches = await self.erasures.ask_to_confirm(call.turn, given.about)
        if call.turn.room:  # Whether anything was found is itself private.
            return "If anything matches, the person has been asked about it in private."
        if not has_matches:
            return "Nothing is known about that here."
        return ToolResult("A preview. Nothing is erased until they press its button.", shown_to_person=True)

    async def _list(self, call: ToolContext, given: ListFacts) -> object:
        await self.reading.catch_up(call.turn)
        turn = call.turn.in_private_chat()
        visible = await self.visibility.of(turn)
        facts = (await self.memory.facts.list(visible.scope))[::-1]
        if call.turn.room:
            return call.show_privately(formatting.known_facts(turn, facts) if facts else turn.t("memory.empty"))
        facts += (await self.claims.about(turn)).facts
        in_rooms = await self.memory.facts.list(visible.scope, everyone=True) if visible.rooms else []
        facts += [
            fact
            for fact in reversed(in_rooms)
            if fact.is_common and fact.person != turn.person.id and fact not in facts
        ]
        if any(fact.untrusted or fact.person != turn.person.id for fact in facts):
            call.note_outside_text()
        records = [
            {"text": fact.text, "since": f"{fact.valid_from:%F}", "status": fact.status, "said_by": fact.speaker}
            | ({"room": visible.titles.get(fact.rooms[0], "")} if fact.is_common and fact.rooms else {})
            for fact in with_disputes_marked(facts)
        ]
        part = records_in_parts(records, given.part)
        call.cite(fact.id for fact, record in zip(facts, records, strict=True) if record in part["items"])
        return part

    async def _explain(self, call: ToolContext, given: ExplainFact) -> ToolResult:
        await self.reading.catch_up(call.turn)
        turn = call.turn.in_private_chat()
        if not given.fact:
            return call.show_privately(formatting.answer_sources(turn, await self.evidence.of_last_answer(call.turn)))
        is_public = given.view == "history" and await self.evidence.is_rooms_own(call.turn, given.fact)
        turn, show = (call.turn, call.show) if is_public else (turn, call.show_privately)
        evidence = await self.evidence.of_fact(turn, given.fact)
        format_evidence = formatting.why if given.view == "why" else formatting.history
        return show(format_evidence(turn, evidence) if evidence else turn.t("memory.no_such_fact"))

    async def _change(self, call: ToolContext, given: ChangeFact) -> ToolResult:
        await self.reading.catch_up(call.turn)
        if given.action == "dispute":
            return await self._dispute(call, given.fact)
        turn, pinned = call.turn.in_private_chat(), given.action == "pin"
        if given.action in ("pin", "unpin"):
            found = await self.room_facts.to_pin(turn, given.fact)
        else:
            found = await self.memory.facts.find(turn.scope, given.fact)
        if not found:
            return call.show_privately(turn.t("memory.no_such_fact"))
        fact, room = exact_fact(given.fact, found), call.turn.scope.room
        if given.action == "share":
            rooms = await self.service.rooms_to_share_with(turn)
            return call.show_privately(formatting.confirm_sharing(turn, found[0], rooms))
        if given.action == "unshare":  # It erases, which cannot start in a task whose prompt may hold the fact.
            return call.show_privately(formatting.confirm_unsharing(turn, [fact] if fact else found, room))
        if fact is None:
            question = formatting.which_fact(turn, found, lambda fact: PinFact(fact=fact.id, pinned=pinned, room=room))
            return call.show_privately(question)

        async def pin() -> ToolResult:
            return call.show_privately(formatting.pinned(turn, await self.room_facts.pin(turn, fact.id, pinned, room)))

        return await call.commit(pin)

    async def _dispute(self, call: ToolContext, words: str) -> ToolResult:
        turn = call.turn.in_private_chat()
        claims = await self.claims.about(turn)
        found = await self.claims.matching(claims, words)
        if (fact := exact_fact(words, found)) is None:
            return call.show_privately(formatting.claims(turn, found or claims.facts))

        async def dispute() -> ToolResult:
            await self.claims.dispute(turn, claims, fact)
            return call.show_privately(
                formatting.disputed(turn, fact, is_marked=await self.claims.may_mark(turn, fact))
            )

        return await call.commit(dispute)


async def _source(call: ToolContext, text: str) -> Entry:
    turn = call.turn
    # After an approval, the turn has no message of its own.
    entry = turn.work.entries.get(turn.scope) or await log_source(turn, text)
    return entry.model_copy(update={"untrusted": turn.work.read_outside_text, "zone": turn.zone})
