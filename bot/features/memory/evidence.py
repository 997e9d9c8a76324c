"""Finds why Kith believes a fact, how the fact has changed, and what its last answer drew on."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core import Turn, UserContext
from bot.core.origins import Origins
from bot.core.services.origins import OriginService
from bot.core.services.people.visibility import Visibility, VisibilityService
from memory import Entry, Fact, Item
from memory.facts.views import ending_of
from memory.memory import Memory
from memory.text.matching import Keywords

_RECENT_ENTRIES = 4
_CANDIDATES = 5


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

    async def of_fact(self, user: Turn, words: str) -> FactEvidence | None:
        """Finds the fact that the words mean.

        Among those with the words, it prefers one that holds, is no mere claim, and is of the room where they asked.
        Then it prefers this place's own.
        """
        facts, visible = self.memory.facts, await self.visibility.of(user)
        own = await facts.find(user.scope, words, _CANDIDATES, everyone=user.room is not None)
        anyones = await facts.find(visible.scope, words, _CANDIDATES, everyone=True)
        # Only the wider scope shows that another room has ended one of this place's facts.
        ended = {fact.id for fact in anyones if not fact.live}
        keywords, asked_in = Keywords.of(words), user.origin.scope.room

        def rank(fact: Fact) -> tuple[bool, ...]:
            if not keywords.occur_in(fact.text):
                return (True,)
            is_elsewhere = asked_in is not None and asked_in not in fact.rooms
            return False, not fact.live or fact.id in ended, bool(fact.claimed_in), is_elsewhere

        if (best := min([*own, *anyones], key=rank, default=None)) is None:
            return None
        return await self._evidence(visible, await facts.get(visible.scope, best.id))

    async def is_rooms_own(self, user: Turn, words: str) -> bool:
        """Whether the words mean a fact that belongs to a whole room, whose history this room may therefore see."""
        evidence = await self.of_fact(user, words) if user.room else None
        return evidence is not None and evidence.fact.is_common and bool(evidence.fact.rooms)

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
