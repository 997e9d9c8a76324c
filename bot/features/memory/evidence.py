"""Finds why Kith believes a fact, how the fact has changed, and what its last answer drew on."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core import UserContext
from bot.core.origins import Origins
from bot.core.services.origins import OriginService
from bot.core.services.people.visibility import Visibility, VisibilityService
from memory import Entry, Fact, Item
from memory.facts.views import ending_of
from memory.memory import Memory

_RECENT_ENTRIES = 4


@dataclass(frozen=True)
class FactEvidence:
    fact: Fact
    versions: Sequence[Fact]
    messages: Sequence[Entry]
    origins: Origins

    @property
    def reasons(self) -> list[Entry]:
        """Returns the messages, without those that stated only what the fact has overridden."""
        versions = [each for each in self.versions if each.id == self.fact.id or ending_of(self.fact, [each])]
        cited = {source.entry for version in versions for source in (*version.sources, version.closed_by) if source}
        return [entry for entry in self.messages if entry.id in cited]


@dataclass(frozen=True)
class AnswerSources:
    items: list[Item]
    origins: Origins
    tools: str
    first_fact: FactEvidence | None


@dataclass
class EvidenceService:
    memory: Memory
    visibility: VisibilityService
    origins: OriginService

    async def of_fact(self, user: UserContext, words: str) -> FactEvidence | None:
        """Finds the fact that the words mean, preferring the person's own to anyone else's."""
        facts, visible = self.memory.facts, await self.visibility.of(user)
        found = await facts.find(user.scope, words, 1, everyone=user.room is not None)
        found = found or await facts.find(visible.scope, words, 1, everyone=True)
        return await self._evidence(visible, found[0]) if found else None

    async def is_rooms_own(self, user: UserContext, words: str) -> bool:
        """Whether the words mean a fact that belongs to a whole room, whose history this room may therefore see."""
        evidence = await self.of_fact(user, words) if user.room else None
        return evidence is not None and evidence.fact.communal

    async def of_last_answer(self, user: UserContext) -> AnswerSources | None:
        visible = await self.visibility.of(user)
        scope = visible.scope
        recent = await self.memory.log.recent(scope, user.conversation, _RECENT_ENTRIES)
        reply = next((entry for entry in reversed(recent) if entry.role == "assistant"), None)
        if reply is None:
            return None
        items = await self.memory.why(scope, user.conversation)
        fact = next((item.id for item in items if item.kind == "fact"), None)
        evidence = await self._evidence(visible, await self.memory.facts.get(scope, fact)) if fact else None
        return AnswerSources(
            items, await self.origins.of(visible, items), str(reply.details.get("tools", "")), evidence
        )

    async def _evidence(self, visible: Visibility, fact: Fact) -> FactEvidence:
        versions = await self.memory.facts.history(visible.scope, fact.id, linked=True)
        messages = await self.memory.facts.evidence(visible.scope, fact.id, linked=True)
        return FactEvidence(fact, versions, messages, await self.origins.of(visible, messages))
