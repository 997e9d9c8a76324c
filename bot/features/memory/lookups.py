"""The commands that only read memory: what Kith knows, and why."""

from dataclasses import dataclass, replace

from bot.core import EventBus, Reply, Turn, say, say_not_found
from bot.core.events import Searched
from bot.core.formatting import (
    fact_line,
    is_outside_text,
    item_line,
    listing,
    quote_line,
    search_results,
    shares_a_word,
    version_line,
)
from bot.core.services.facts import ask_about_conflict
from bot.core.services.people.membership import MembershipService
from bot.features.memory.claims import ClaimService
from bot.infra.i18n import Markup, bullets, paragraphs
from bot.timeparse import period
from memory import Fact, Scope
from memory.memory import Memory

_LISTED_FACTS = 80
_FOUND_FACTS = 2 * _LISTED_FACTS  # more than are listed, so that the list says when there are more
_LISTED = 10
_QUESTIONS_AT_ONCE = 3


@dataclass
class LookupHandlers:
    memory: Memory
    membership: MembershipService
    claims: ClaimService
    events: EventBus

    async def facts(self, turn: Turn, words: str) -> None:
        if words.lower() in ("all", "全部"):
            facts = await self.memory.facts.list(turn.scope, None)
        elif words:
            facts = list(await self.memory.facts.find(turn.scope, words, _FOUND_FACTS))
        else:
            facts = await self.memory.facts.list(turn.scope)
        claims = [] if words else await self.claims.about(turn)
        if claims and not facts:
            return self.claims.show(turn, claims)
        if not facts:
            return say(turn, turn.t("memory.unknown" if words else "memory.empty"))
        lines = [fact_line(turn, fact) for fact in (facts if words else reversed(facts))]
        say(
            turn,
            Reply(
                paragraphs(turn.t("memory.known"), listing(turn, lines, _LISTED_FACTS)),
                [fact.id for fact in (facts[:_LISTED_FACTS] if words else facts[-_LISTED_FACTS:])],
            ),
        )
        if claims:
            self.claims.show(turn, claims)
        questions = await self.memory.facts.questions(turn.scope)
        if len(questions) > _QUESTIONS_AT_ONCE:
            say(turn, turn.t("memory.more_questions", count=len(questions), shown=_QUESTIONS_AT_ONCE))
        for question in questions[:_QUESTIONS_AT_ONCE]:
            ask_about_conflict(turn, question)
        return None

    async def recall(self, turn: Turn, words: str) -> None:
        if not words:
            return say(turn, turn.t("memory.recall_what"))
        items = await self.memory.recall(
            await self.membership.search_scope(turn), words, "deep", _LISTED, zone=turn.zone
        )
        if await self.events.publish(Searched(turn, words)) and not any(item.relevant for item in items):
            return None
        # A summary mostly repeats the messages that are found beside it.
        if any(item.relevant and item.kind != "episode" for item in items):
            items = [item for item in items if item.kind != "episode"]
        text, found = search_results(turn, words, items)
        if not shares_a_word(words, found):  # someone who checks that a word is forgotten must not store it again
            turn = turn.unlogged
        untrusted = any(is_outside_text(item) for item in found)
        return say(turn, Reply(text, [item.id for item in found], untrusted=untrusted))

    async def why(self, turn: Turn, words: str) -> None:
        if not words:
            return say(turn, Reply(await self._last_answer(turn), turn.work.recalled, untrusted=True))
        scope = await self.membership.search_scope(turn)
        if fact := await self._fact(turn, scope, words):
            grounds = await self._grounds(turn, scope, fact)
            say(turn, Reply(grounds, turn.work.recalled))
        return None

    async def history(self, turn: Turn, words: str) -> None:
        if not words:
            return await self.changes(turn, "")
        there = turn.origin
        if there.room and not there.concealed:  # what a room has in common has a trail that the room may see
            found = await self.memory.facts.find(there.scope, words, 1, everyone=True)
            turn = there if found and found[0].communal else turn
        scope = await self.membership.search_scope(turn)
        if fact := await self._fact(turn, scope, words):
            versions = [version_line(turn, version) for version in await self.memory.facts.history(scope, fact.id)]
            say(
                turn,
                Reply(
                    paragraphs(
                        _latest(turn, versions, _LISTED_FACTS),
                        turn.t("memory.said"),
                        await self._evidence(turn, scope, fact),
                    ),
                    turn.work.recalled,
                ),
            )
        return None

    async def changes(self, turn: Turn, words: str) -> None:
        since = period(words, turn.now) if words else None
        start = since[0] if since else turn.now.replace(year=2000, day=1)
        while start > turn.now:  # "June" looks ahead, but "since June" looks back
            start = start.replace(year=start.year - 1, day=min(start.day, 28))
        changes = await self.memory.facts.changes_since(turn.scope, start)
        lines = [version_line(turn, fact) for change in reversed(changes) for fact in (change.new, change.old) if fact]
        say(
            turn,
            Reply(
                listing(turn, list(dict.fromkeys(lines)), 3 * _LISTED) if lines else turn.t("memory.no_changes"),
                [fact.id for change in changes[-3 * _LISTED :] for fact in (change.new, change.old) if fact],
            ),
        )

    async def _fact(self, turn: Turn, scope: Scope, words: str) -> Fact | None:
        """The person's own fact before anyone else's."""
        found = await self.memory.facts.find(replace(scope, member_of=()), words, 1, everyone=not scope.private)
        found = found or await self.memory.facts.find(scope, words, 1, everyone=True)
        if not found:
            say_not_found(turn, turn.t("memory.no_such_fact"))
        return found[0] if found else None

    async def _grounds(self, turn: Turn, scope: Scope, fact: Fact) -> Markup:
        return paragraphs(turn.t("memory.believed", text=fact.text), await self._evidence(turn, scope, fact))

    async def _evidence(self, turn: Turn, scope: Scope, fact: Fact) -> Markup:
        entries = await self.memory.facts.evidence(scope, fact.id)
        turn.work.note_recalled([fact.id, *(entry.id for entry in entries[-_LISTED:])])
        return _latest(turn, [quote_line(turn, entry) for entry in entries], _LISTED) or turn.t("memory.no_evidence")

    async def _last_answer(self, turn: Turn) -> Markup:
        there = turn.origin
        recent = await self.memory.log.recent(there.scope, there.conversation, 4)
        reply = next((entry for entry in reversed(recent) if entry.role == "assistant"), None)
        if reply is None:
            return turn.t("memory.no_answer_yet")
        scope = await self.membership.search_scope(there)
        items = await self.memory.why(scope, there.conversation)
        turn.work.note_recalled(item.id for item in items)
        tools = reply.details.get("tools")
        parts = [
            *([turn.t("memory.drew_on"), bullets([item_line(turn, item) for item in items])] if items else []),
            *([turn.t("memory.used_tools", tools=tools)] if tools else []),
        ]
        for item in [item for item in items if item.kind == "fact"][:1]:
            parts.append(await self._grounds(turn, scope, await self.memory.facts.get(scope, item.id)))
        return paragraphs(*parts) or turn.t("memory.drew_on_nothing")


def _latest(turn: Turn, lines: list[Markup], limit: int) -> Markup:
    earlier = turn.t("memory.earlier_ones", count=len(lines) - limit) if len(lines) > limit else None
    return paragraphs(earlier, bullets(lines[-limit:]))
