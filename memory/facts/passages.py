"""Gives unread messages what a model needs to understand them: the talk before them, and related facts."""

from collections.abc import Sequence
from itertools import chain, zip_longest

from memory.facts.candidates import Candidates, Proposal, with_other_names
from memory.facts.reader import Passage
from memory.facts.statements import MAX_CHARACTERS, as_fact, as_given
from memory.facts.views import changed, first_heard, seen_from
from memory.messages.log import Log
from memory.scope import Scope
from memory.types import Entry, Fact

EARLIER_MESSAGES = 6
_FACTS_A_SPEAKER = 6
_KNOWN_FACTS = 18


class Passages:
    def __init__(self, log: Log, candidates: Candidates) -> None:
        self._log = log
        self._candidates = candidates

    async def of(self, scope: Scope, messages: Sequence[Entry], earlier_lines: int = EARLIER_MESSAGES) -> Passage:
        conversations = dict.fromkeys(entry.conversation for entry in messages)
        lines_each = max(2, earlier_lines // len(conversations))
        earlier: list[Entry] = []
        for conversation in conversations:
            said_there = [entry for entry in messages if entry.conversation == conversation]
            earlier += await self._earlier(scope, said_there, lines_each)
        nearest = [
            await self._known(scope, [entry for entry in messages if entry.person == person], earlier)
            for person in dict.fromkeys(entry.person for entry in messages)
        ]
        # Each speaker's nearest fact comes before anyone's second nearest.
        known = {fact.version: fact for fact in chain.from_iterable(zip_longest(*nearest)) if fact}
        return Passage(
            person=messages[0].person,
            messages=tuple(messages),
            earlier=tuple(earlier),
            known=tuple(known.values())[:_KNOWN_FACTS],
        )

    async def _earlier(self, scope: Scope, messages: Sequence[Entry], lines: int) -> list[Entry]:
        """Returns the lines before one conversation's messages, and those between them, such as Kith's replies."""
        first, last, ids = messages[0], messages[-1], {entry.id for entry in messages}
        talk = await self._log.before(scope, first.conversation, last.at, lines + 2 * len(messages))
        before = [entry for entry in talk if entry.at < first.at][-lines:]
        return before + [entry for entry in talk if entry.at >= first.at and entry.id not in ids]

    async def _known(self, scope: Scope, messages: Sequence[Entry], earlier: Sequence[Entry]) -> list[Fact]:
        """Returns the facts nearest to one speaker's messages, among those that can be seen where they spoke."""
        first = messages[0]
        as_statement = as_given(" ".join(entry.text for entry in messages)[:MAX_CHARACTERS])
        # The messages are treated as one fact that is never stored, only to find the known facts near it.
        probe = changed(as_fact(as_statement, first, first.at), expires_at=None, subject="")
        near = await self._candidates.of(
            Proposal(probe, as_statement.text, first.room, [entry.id for entry in earlier])
        )
        known = [
            with_other_names(seen_from(fact, first.room), near.entities)
            for fact in near.facts
            if fact.live and (first.room is None or first.room in fact.rooms)
        ]
        return [fact for fact in known if scope.may_show(first.room, first_heard(fact))][:_FACTS_A_SPEAKER]
