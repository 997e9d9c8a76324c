"""Finds why Kith believes a fact, how the fact has changed, and what its last answer drew on."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core import UserContext
from bot.core.services.people.visibility import VisibilityService
from memory import Entry, Fact, Item, Scope
from memory.memory import Memory

_RECENT_ENTRIES = 4


@dataclass(frozen=True)
class FactEvidence:
    fact: Fact
    versions: Sequence[Fact]
    messages: Sequence[Entry]


@dataclass(frozen=True)
class AnswerSources:
    items: list[Item]
    tools: str
    first_fact: FactEvidence | None


@dataclass
class EvidenceService:
    memory: Memory
    visibility: VisibilityService

    async def of_fact(self, user: UserContext, words: str) -> FactEvidence | None:
        """Finds the fact that the words mean, preferring the person's own to anyone else's."""
        facts, scope = self.memory.facts, await self.visibility.scope(user)
        found = await facts.find(user.scope, words, 1, everyone=not scope.private)
        found = found or await facts.find(scope, words, 1, everyone=True)
        return await self._evidence(scope, found[0]) if found else None

    async def is_rooms_own(self, user: UserContext, words: str) -> bool:
        """Whether the words mean a fact that belongs to the whole room, whose history the room may therefore see."""
        found = await self.memory.facts.find(user.scope, words, 1, everyone=True) if user.room else []
        return bool(found and found[0].communal)

    async def of_last_answer(self, user: UserContext) -> AnswerSources | None:
        scope = await self.visibility.scope(user)
        recent = await self.memory.log.recent(scope, user.conversation, _RECENT_ENTRIES)
        reply = next((entry for entry in reversed(recent) if entry.role == "assistant"), None)
        if reply is None:
            return None
        items = await self.memory.why(scope, user.conversation)
        fact = next((item.id for item in items if item.kind == "fact"), None)
        evidence = await self._evidence(scope, await self.memory.facts.get(scope, fact)) if fact else None
        return AnswerSources(items, str(reply.details.get("tools", "")), evidence)

    async def _evidence(self, scope: Scope, fact: Fact) -> FactEvidence:
        facts = self.memory.facts
        return FactEvidence(fact, await facts.history(scope, fact.id), await facts.evidence(scope, fact.id))
