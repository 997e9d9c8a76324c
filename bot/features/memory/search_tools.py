"""The model's tools for searching memory. They read in the turn's scope, so the model cannot ask to see more."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Literal

from pydantic import Field

from bot.core import Permission, Tool, ToolContext, ToolInput, tool, tool_on_request
from bot.core.formatting import excerpt_notes, focused, item_note
from bot.core.services.origins import OriginService
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.reading.service import ReadingService
from bot.features.memory.reading import note_read
from bot.infra.i18n import shortened
from memory import Fact, best_hits
from memory.memory import Memory
from memory.text.relevant_part import relevant_part

_NOTHING = "Nothing is known about that here."
_LISTED = 40
_OWN_REPLIES = 1
_HITS = 20
_LINKED = 5
_TALK_CHARACTERS = 4500


class SearchMemory(ToolInput):
    """Search all facts, talk and documents."""

    query: str
    speaker: str | None = None
    as_of: date | None = Field(None, description="Instead, list what was true on that day")
    changed_since: date | None = None


class MemoryGraph(ToolInput):
    """About one person, place or project: who and what is connected to it, its timeline, the evidence, or the like."""

    name: str
    view: Literal["around", "timeline", "evidence", "similar"]


@dataclass
class MemorySearchTools:
    memory: Memory
    reading: ReadingService
    visibility: VisibilityService
    origins: OriginService

    def all(self) -> list[Tool]:
        return [
            tool("search_memory", SearchMemory, self._search, Permission.READ, seconds=120, characters=12_000),
            tool_on_request("memory_graph", MemoryGraph, self._graph, Permission.READ, seconds=300),
        ]

    async def _search(self, call: ToolContext, given: SearchMemory) -> str:
        turn, facts, zone = call.turn, self.memory.facts, call.turn.now.tzinfo
        visible = await self.visibility.of(turn)
        scope = visible.scope
        if given.as_of or given.changed_since:  # A search finds unread talk by itself, but these list only facts.
            await self.reading.catch_up(turn)
        if given.as_of:
            valid = await facts.as_of(scope, datetime.combine(given.as_of, time.max, zone), everyone=True)
            matching = {fact.id for fact in await facts.find(scope, given.query, everyone=True)}
            return _list_facts(call, sorted(valid, key=lambda fact: fact.id in matching))  # The last ones are kept.
        if given.changed_since:
            since = datetime.combine(given.changed_since, time.min, zone)
            changes = await facts.changes_since(scope, since, everyone=True)
            return _list_facts(call, (fact for change in changes for fact in (change.old, change.new) if fact))
        found = await self.memory.recall(scope, given.query, "deep", _HITS, zone=turn.zone, speaker=given.speaker)
        items = best_hits([item for item in found if item.id not in turn.derived_from])
        # Kith's own replies mostly repeat the other hits.
        echoes = [item for item in items if item.kind == "reply"][_OWN_REPLIES:]
        items = [item for item in items if item not in echoes]
        known = [focused(item, given.query) for item in items if item.kind not in ("message", "reply")][: _HITS // 2]
        excerpts = await self.memory.excerpts(scope, items, given.query, _TALK_CHARACTERS)
        shown = [*known, *(line for excerpt in excerpts for line in excerpt)]
        note_read(call, shown)
        origins = await self.origins.of(visible, shown, linked=items[:_LINKED])
        talk = excerpt_notes(turn, excerpts, origins)
        return "\n".join([*(item_note(turn, item, origins) for item in known), *talk]) or _NOTHING

    async def _graph(self, call: ToolContext, given: MemoryGraph) -> str:
        await self.reading.catch_up(call.turn)
        graph, scope = self.memory.graph, await self.visibility.scope(call.turn)
        match given.view:
            case "around":
                return _list_facts(call, (edge.fact for edge in await graph.around(scope, given.name, hops=2)))
            case "timeline":
                return _list_facts(call, await graph.timeline(scope, given.name))
            case "similar":
                return _list_facts(call, (node.facts[-1] for node in await graph.similar(scope, given.name)))
            case "evidence":
                found = await graph.evidence(scope, given.name)
                entries = found[-_LISTED:]
                call.cite(entry.id for entry in entries)
                if any(entry.untrusted for entry in entries):
                    call.note_outside_text()
                parts = ((entry, shortened(relevant_part(entry.text, given.name, 298), 300)) for entry in entries)
                lines = (f"- [{entry.at:%F}, {entry.speaker} said] {part}" for entry, part in parts)
                return "\n".join([*_left_out(len(found)), *lines]) or _NOTHING


def _list_facts(call: ToolContext, facts: Iterable[Fact]) -> str:
    found = list({fact.version: fact for fact in facts}.values())
    listed = found[-_LISTED:]
    call.cite(fact.id for fact in listed)
    if any(fact.untrusted for fact in listed):
        call.note_outside_text()

    def line(fact: Fact) -> str:
        until = f"{fact.valid_to:%F}" if fact.valid_to else "now"
        return f"- [{fact.valid_from:%F} to {until}, from {fact.speaker or 'them'}] {fact.text}"

    return "\n".join([*_left_out(len(found)), *map(line, listed)]) or _NOTHING


def _left_out(found: int) -> list[str]:
    return [f"[{found - _LISTED} more are left out; search for words to find them]"] if found > _LISTED else []
