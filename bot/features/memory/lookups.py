"""The commands that only read memory: what Kith knows, and why."""

from dataclasses import dataclass

from bot.core import EventBus, Reply, Turn, say, say_not_found
from bot.core.events import Searched
from bot.core.formatting import is_outside_text, search_results, shares_a_word
from bot.core.services.facts import conflict_question
from bot.core.services.origins import OriginService
from bot.core.services.people.visibility import VisibilityService
from bot.core.speaking import with_hidden_note
from bot.features.memory import formatting
from bot.features.memory.claims import ClaimService
from bot.features.memory.evidence import EvidenceService
from bot.timeparse import read_period
from memory.facts.views import with_disputes_marked
from memory.memory import Memory

_FOUND_FACTS = 2 * formatting.LISTED_FACTS  # More are found than listed, so that the list can say that there are more.
_FOUND_ITEMS = 10
_QUESTIONS_AT_ONCE = 3


@dataclass
class LookupHandlers:
    memory: Memory
    visibility: VisibilityService
    origins: OriginService
    claims: ClaimService
    evidence: EvidenceService
    events: EventBus

    async def facts(self, turn: Turn, words: str) -> None:
        """Lists the person's own facts, and the common matters of the rooms that the place where they asked may use."""
        own, visible = await self.visibility.scope(turn), await self.visibility.of(turn.origin)
        wants_all, scope = words.lower() in ("all", "全部"), visible.scope
        if words and not wants_all:
            facts = list(await self.memory.facts.find(own, words, _FOUND_FACTS))
            in_rooms = await self.memory.facts.find(scope, words, _FOUND_FACTS, everyone=True) if visible.rooms else []
        else:
            facts = await self.memory.facts.list(own, None) if wants_all else (await self.memory.facts.list(own))[::-1]
            in_rooms = (await self.memory.facts.list(scope, everyone=True))[::-1] if visible.rooms else []
        claims = [] if words else (await self.claims.about(turn)).facts
        in_rooms = [
            fact for fact in in_rooms if fact.is_common and fact.person != turn.person.id and fact not in claims
        ]
        shown = [*facts, *in_rooms, *claims]
        facts, in_rooms, claims = (with_disputes_marked(part, shown) for part in (facts, in_rooms, claims))
        if facts:
            say(turn, formatting.known_facts(turn, facts))
        if in_rooms:
            say(turn, formatting.known_in_rooms(turn, in_rooms, {room.id: room.title for room in visible.rooms}))
        if claims:
            say(turn, formatting.claims(turn, claims))
        if not (facts or in_rooms or claims):
            say(turn, turn.t("memory.unknown" if words else "memory.empty"))
        questions = await self.memory.facts.questions(turn.scope) if facts else []
        if len(questions) > _QUESTIONS_AT_ONCE:
            say(turn, turn.t("memory.more_questions", count=len(questions), shown=_QUESTIONS_AT_ONCE))
        for question in questions[:_QUESTIONS_AT_ONCE]:
            say(turn, conflict_question(turn, question))

    async def recall(self, turn: Turn, words: str) -> None:
        if not words:
            return say(turn, turn.t("memory.recall_what"))
        visible = await self.visibility.of(turn)
        items = await self.memory.recall(visible.scope, words, "deep", _FOUND_ITEMS, zone=turn.zone)
        if await self.events.publish(Searched(turn, words)) and not any(item.relevant for item in items):
            return None
        # A summary mostly repeats the messages that are found beside it.
        if any(item.relevant and item.kind != "episode" for item in items):
            items = [item for item in items if item.kind != "episode"]
        text, found = search_results(turn, words, items, await self.origins.of(visible, items))
        if not shares_a_word(words, found):  # Someone who checks that a word is forgotten must not store it again.
            turn = turn.unlogged
        untrusted = any(is_outside_text(item) for item in found)
        return say(turn, Reply(with_hidden_note(turn, text), [item.id for item in found], untrusted=untrusted))

    async def why(self, turn: Turn, words: str) -> None:
        if not words:
            say(turn, formatting.answer_sources(turn, await self.evidence.of_last_answer(turn.origin)))
        elif evidence := await self.evidence.of_fact(turn, words):
            say(turn, formatting.why(turn, evidence))
        else:
            say_not_found(turn, turn.t("memory.no_such_fact"))

    async def history(self, turn: Turn, words: str) -> None:
        if not words:
            return await self.changes(turn, "")
        if not turn.origin.concealed and await self.evidence.is_rooms_own(turn.origin, words):
            turn = turn.origin
        if evidence := await self.evidence.of_fact(turn, words):
            return say(turn, formatting.history(turn, evidence))
        return say_not_found(turn, turn.t("memory.no_such_fact"))

    async def changes(self, turn: Turn, words: str) -> None:
        since = read_period(words, turn.now) if words else None
        start = since[0] if since else turn.now.replace(year=2000, day=1)
        while start > turn.now:  # "June" means the next one, but "since June" means the last.
            start = start.replace(year=start.year - 1, day=min(start.day, 28))
        say(turn, formatting.changes(turn, await self.memory.facts.changes_since(turn.scope, start)))
