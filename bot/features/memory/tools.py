"""Memory as the model meets it. Every tool reads through the scope of the turn, so it cannot be asked to see more."""

from collections.abc import Iterable
from datetime import date, datetime, time
from typing import Literal

from pydantic import Field

from bot.core.tools import SHOWN, Call, Fault, Input, Permission, ToolFailed, tool
from bot.features.memory.forgetting import offer_to_forget
from bot.features.memory.learning import announcer
from bot.runtime.agent.prompting import item_note
from memory import Fact, SecretRefused

_NOTHING = "Nothing is known about that here."
_LISTED = 40
_OWN_REPLIES = 1


class SearchMemory(Input):
    """Search all that is remembered here, past versions and saved documents included."""

    query: str
    as_of: date | None = Field(None, description="Instead, list what was true on that day")
    changed_since: date | None = None


class Remember(Input):
    """Store or correct one fact."""

    text: str = Field(min_length=1, description="As the person would say it")


class Forget(Input):
    """Show the person, in private, what forgetting something would erase. They then decide."""

    about: str


class MemoryGraph(Input):
    """About one person, place or project: who and what is connected to it, its timeline, the evidence, or the like."""

    name: str
    view: Literal["around", "timeline", "evidence", "similar"]


async def _search(call: Call, given: SearchMemory) -> str:
    turn, facts = call.turn, call.turn.core.memory.facts
    if given.as_of:
        held = await facts.as_of(turn.scope, datetime.combine(given.as_of, time.max, turn.now.tzinfo), everyone=True)
        asked = {fact.id for fact in await facts.find(turn.scope, given.query, everyone=True)}
        return _dated(call, sorted(held, key=lambda fact: fact.id in asked))  # the last are those that are kept
    if given.changed_since:
        changes = await facts.changes_since(
            turn.scope, datetime.combine(given.changed_since, time.min, turn.now.tzinfo), everyone=True
        )
        return _dated(call, (fact for change in changes for fact in (change.old, change.new) if fact))
    found = await turn.core.memory.recall(await turn.search_scope(), given.query, "deep", zone=turn.zone)
    items = [item for item in found if item.relevant and item.id not in turn.rests_on]
    echoes = [item for item in items if item.kind == "reply"][_OWN_REPLIES:]  # they mostly repeat the rest
    items = [item for item in items if item not in echoes]
    call.rests_on.extend(item.id for item in items)
    if any(item.kind == "passage" or item.person != turn.person.id for item in items):
        call.taint()
    return "\n".join(item_note(turn, item) for item in items) or _NOTHING


async def _remember(call: Call, given: Remember) -> str:
    turn = call.turn
    try:
        changes = await turn.core.memory.remember(turn.scope, given.text, turn.entry, announcer(turn))
    except SecretRefused:
        raise ToolFailed(Fault.UNAVAILABLE, "passwords, keys and card numbers are never stored") from None
    return SHOWN + ", ".join(change.kind for change in changes) if changes else "It was known already."


async def _forget(call: Call, given: Forget) -> str:
    offered = await offer_to_forget(call.turn, given.about)
    if call.turn.room:  # whether anything was found is itself private
        return "If anything matches, the person has been asked about it in private."
    return SHOWN + "what would be erased. Nothing is until they press its button." if offered else _NOTHING


async def _graph(call: Call, given: MemoryGraph) -> str:
    graph, scope = call.turn.core.memory.graph, await call.turn.search_scope()
    match given.view:
        case "around":
            return _dated(call, (edge.fact for edge in await graph.around(scope, given.name, hops=2)))
        case "timeline":
            return _dated(call, await graph.timeline(scope, given.name))
        case "similar":
            return _dated(call, (node.facts[-1] for node in await graph.similar(scope, given.name)))
        case "evidence":
            entries = (await graph.evidence(scope, given.name))[-_LISTED:]
            call.rests_on.extend(entry.id for entry in entries)
            if any(entry.person != call.turn.person.id for entry in entries):
                call.taint()
            return (
                "\n".join(f"- [{entry.at:%F}, {entry.speaker} said] {entry.text[:300]}" for entry in entries)
                or _NOTHING
            )


def _dated(call: Call, facts: Iterable[Fact]) -> str:
    listed = list({fact.version: fact for fact in facts}.values())[-_LISTED:]
    call.rests_on.extend(fact.id for fact in listed)
    if any(fact.person != call.turn.person.id for fact in listed):
        call.taint()

    def line(fact: Fact) -> str:
        until = f"{fact.valid_to:%F}" if fact.valid_to else "now"
        return f"- [{fact.valid_from:%F} to {until}, from {fact.speaker or 'them'}] {fact.text}"

    return "\n".join(map(line, listed)) or _NOTHING


MEMORY_TOOLS = [
    tool("search_memory", SearchMemory, _search, Permission.READ, common=True, seconds=120),
    tool("remember", Remember, _remember, Permission.CHANGE, common=True, seconds=600),
    tool("forget", Forget, _forget, Permission.READ, common=True),
    tool("memory_graph", MemoryGraph, _graph, Permission.READ),
]
