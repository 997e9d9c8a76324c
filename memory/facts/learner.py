"""Turns unread messages, and what people ask to have remembered, into facts.

Learning has two steps. First a model extracts statements from a burst of one person's messages, and they are stored on
the log entry that each came from. Then each statement is reconciled with the known facts, and leaves the entry in the
same transaction. So a statement counts once however often this runs, and erasing the entry removes it.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import count, groupby, takewhile

from memory.errors import LearningStuck, ModelUnavailable, SecretRefused
from memory.facts import policy
from memory.facts.candidates import Candidates, Proposal
from memory.facts.reader import Passage, Reader, Statement
from memory.facts.reconciler import Correction, Reconciler
from memory.facts.repository import FactRepository
from memory.facts.statements import MAX_CHARACTERS, as_correction, as_fact, as_given, origin_of, unquoted
from memory.facts.views import changed, first_heard, seen_from
from memory.messages.cleared import cleared_in
from memory.messages.log import Log, read_entry, storable
from memory.messages.retries import FACTS_RETRY, Retries, harmless_copy
from memory.scope import Scope, person_space, within
from memory.storage.schema import FACTS, LOG
from memory.storage.store import Document, distinct
from memory.text.secrets import holds_secret
from memory.types import STRETCH, Change, Entry, Fact, LogMessage, OnChange, new_id

_BURST_MESSAGES = 20
_BURST_CHARACTERS = 8000
_EARLIER_MESSAGES = 6
_KNOWN_FACTS = 6
_UNREAD_MARKS = {"unread": "", "statements": "", FACTS_RETRY: ""}


class _ModelAtFault(Exception):
    """The model cannot read even a harmless message, so the real message is not to blame."""


class Learner:
    def __init__(self, fact_repository: FactRepository, log: Log, candidates: Candidates) -> None:
        self._fact_repository = fact_repository
        self._log = log
        self._candidates = candidates
        self._reconciler = Reconciler(fact_repository, candidates)
        self._store = fact_repository.store
        self._entries = self._store[LOG]
        self._retries = Retries(self._store, fact_repository.clock, FACTS_RETRY)

    async def learn(
        self, scope: Scope, conversation: str, reader: Reader | None, on_change: OnChange | None, rounds: int | None
    ) -> list[Change]:
        """Learns from a conversation's unread messages, in up to `rounds` rounds, or until none is left.

        A round either has the model read a burst and stores its statements on their entries, or turns stored
        statements into facts. So a crash between the two costs no second reading.
        """
        changes: list[Change] = []
        unread = {**scope.here(), "conversation": conversation, "unread": True}
        has_retries, failure = False, None
        for _ in count() if rounds is None else range(rounds):
            waiting = await self._waiting(unread | self._retries.due() if has_retries else unread)
            if not has_retries and any(FACTS_RETRY in document for document in waiting):
                has_retries, waiting = True, await self._waiting(unread | self._retries.due())
            if not waiting:
                break
            if reader is None:
                raise ModelUnavailable("There is no model to learn with.")
            document = waiting[0]  # This is always the entry being worked on, which a failure is noted against.
            try:
                if "statements" not in document:
                    finished = await self._extract(scope, waiting, reader)
                    if finished == len(waiting) < _BURST_MESSAGES:  # Those were all the unread messages.
                        break
                for document in takewhile(lambda row: "statements" in row, waiting):
                    changes += await self._reconcile_statements(document, reader, on_change)
            except _ModelAtFault:
                raise await self._retries.note_failure(read_entry(document), set_aside=False) from None
            except LearningStuck:
                has_retries, failure = True, await self._retries.note_failure(read_entry(document), set_aside=True)
        else:  # The rounds are used up, and more may be waiting.
            return changes
        if has_retries:
            await self._retries.raise_if_set_aside(unread, failure)
        return changes

    async def _waiting(self, unread: Document) -> list[Document]:
        return await self._entries.find(unread, sort=[("at", 1), ("order", 1)], limit=_BURST_MESSAGES).to_list()

    async def remember(
        self,
        scope: Scope,
        text: str,
        source: Entry | None,
        reader: Reader | None,
        on_change: OnChange | None,
        replacing: Correction | None = None,
    ) -> list[Change]:
        cleared = await cleared_in(self._store, scope, [text])  # The person has said that these are no secrets.
        if holds_secret(text, cleared):
            raise SecretRefused("That holds a password, a key or a card number.")
        if not (text := storable(text, cleared).strip()):
            raise ValueError("There is nothing to remember.")
        if source is None:
            message = LogMessage(conversation="", message_id=new_id(), text=text, role="command")
            [source] = await self._log.observe(scope, message)
        elif (source.person, source.room) != (scope.person, scope.room):
            raise ValueError("The source must be the person's own message, said in this place.")
        entry = source.model_copy(update={"text": text, "cleared": (*source.cleared, *cleared)})
        statements: Sequence[Statement] = ()
        if reader and len(text) <= MAX_CHARACTERS:
            with suppress(ModelUnavailable):
                proposed = await reader.extract(await self._passage(scope, [entry])) or ()
                statements = [statement for statement in proposed if origin_of(statement, [entry])]
        if replacing:
            statements = [as_correction(text, replacing.old, statements[0] if len(statements) == 1 else None)]
        elif not statements:
            statements = [as_given(text)]
        else:  # The person asked for all of it, so text that no statement quotes is kept word for word.
            statements = [*statements, *map(as_given, unquoted(text, statements))]
        changes: list[Change] = []
        for statement in statements:
            proposal = await self._proposal(statement, entry)
            take_work = partial(self._is_new, proposal.fact, source)
            reconcile = partial(self._reconciler.reconcile, proposal, on_change=on_change, take_work=take_work)
            judged: list[Change] = []
            with suppress(ModelUnavailable):
                judged = await reconcile(judge=reader, replacing=replacing)
            changes += judged or await reconcile(judge=None)
        return changes

    async def _is_new(self, fact: Fact, source: Entry) -> bool:
        """Returns False if this message has already given this fact, or has been erased meanwhile."""
        space = within(person_space(fact.person))
        stored = await self._store[FACTS].find_one({**space, "sources.entry": source.id, "text": fact.text})
        return stored is None and await self._entries.find_one({**space, "id": source.id, "erased": None}) is not None

    async def _extract(self, scope: Scope, waiting_entries: Sequence[Document], reader: Reader) -> int:
        """Have the model read the first burst, and store its statements on their entries.

        If the burst holds nothing to learn, returns how many messages are thereby finished. Otherwise returns 0.
        """
        burst = _burst(waiting_entries)
        was_set_aside = "at" in waiting_entries[0].get(FACTS_RETRY, {})  # It has a time for its next try.
        statements = None if was_set_aside else await reader.extract(await self._passage(scope, burst))
        if statements is None:
            if not was_set_aside and await _read_alone(harmless_copy(burst[0]), reader) is None:
                raise _ModelAtFault
            # The first message is read alone, so that one refused message does not hold up the others.
            burst, statements = burst[:1], await _read_alone(burst[0], reader)
        if statements is None:
            raise LearningStuck
        found: dict[str, list[Document]] = {entry.id: [] for entry in burst}
        for statement in statements:
            if entry := origin_of(statement, burst):
                found[entry.id].append({"key": new_id(), **statement.model_dump(exclude_defaults=True)})
        waiting = {**_scope_of(burst[0]).here(), "unread": True, "statements": {"$exists": False}}

        # An edit may retract what its first wording said, so it goes on to the next step even with no statement.
        kept = {entry.id: found[entry.id] for entry in burst if found[entry.id] or entry.edit}
        if not kept:
            unread = {**waiting, "id": {"$in": list(found)}}
            # If a crash loses this write, the messages are only read again.
            await self._store.unjournaled(LOG).update_many(unread, {"$unset": _UNREAD_MARKS})
            return len(burst)

        async def store() -> None:
            # If another worker was first, or a message has gone, what was read from these may be stale.
            if await self._entries.count_documents({**waiting, "id": {"$in": list(found)}}) == len(found):
                for id in found:
                    update = {"$set": {"statements": kept[id]}} if id in kept else {"$unset": _UNREAD_MARKS}
                    await self._entries.update_one({**waiting, "id": id}, update)

        await self._store.transaction(store)
        return 0

    async def _reconcile_statements(
        self, document: Document, reader: Reader, on_change: OnChange | None
    ) -> list[Change]:
        entry = read_entry(document)
        where = {"space": document["space"], "id": entry.id}

        def with_overheard(change: Change) -> Change:
            """Nobody waits for Kith's answer to an edit, so that counts as overheard too."""
            return change.model_copy(update={"overheard": bool(entry.edit) or not entry.addressed})

        async def announce(change: Change) -> None:
            if on_change:
                await on_change(with_overheard(change))

        async def take_work(key: str) -> bool:
            """Removes the statement from its entry. Returns False if another worker has done so already."""
            result = await self._entries.update_one(
                {**where, "statements.key": key}, {"$pull": {"statements": {"key": key}}}
            )
            return result.modified_count == 1

        async def finish() -> list[Change]:
            done = await self._entries.update_one({**where, "statements": []}, {"$unset": _UNREAD_MARKS})
            return await self._retract_edited_away(entry, announce) if done.modified_count and entry.edit else []

        changes: list[Change] = []
        for stored in document["statements"]:
            proposal = await self._proposal(Statement.model_validate(stored), entry)
            changes += await self._reconciler.reconcile(proposal, reader, announce, partial(take_work, stored["key"]))
        changes += await self._store.transaction(finish)
        return [with_overheard(change) for change in changes]

    async def _retract_edited_away(self, edited: Entry, on_change: OnChange | None) -> list[Change]:
        """Retract the facts that came only from a message's old wordings.

        A fact that was also said elsewhere stays, but this room no longer sees it.
        """
        space = within(person_space(edited.person))
        same_message = {"conversation": edited.conversation, "message_id": edited.message_id, "room": edited.room}
        old_wordings = set(await distinct(self._entries, "id", {**space, **same_message, "superseded": True}))
        facts = await self._fact_repository.read({**space, "sources.entry": {"$in": list(old_wordings)}})
        retracted = [
            policy.withdrawn(fact)
            for fact in facts
            if fact.live and {source.entry for source in fact.sources} <= old_wordings
        ]
        for fact in facts:
            said_there = {source.entry for source in fact.sources if source.room == edited.room}
            said_elsewhere = len(said_there) < len(fact.sources)
            if said_elsewhere and said_there <= old_wordings and edited.room in set(fact.rooms) - set(fact.shared_with):
                await self._fact_repository.withdraw_from(fact, edited.room or "")
        plan = policy.Plan(retracted, [Change(kind="retracted", person=edited.person, old=fact) for fact in retracted])
        return await self._fact_repository.apply(plan, edited.person, edited.room, on_change)

    async def _passage(self, scope: Scope, burst: Sequence[Entry]) -> Passage:
        """Returns the burst with what the model needs to understand it: earlier messages and related facts."""
        first, last = burst[0], burst[-1]
        ids, lines = {entry.id for entry in burst}, _EARLIER_MESSAGES + 2 * len(burst)
        talk = await self._log.before(scope, first.conversation, last.at, lines)
        earlier = [entry for entry in talk if entry.id not in ids][-_EARLIER_MESSAGES - len(burst) :]
        as_statement = as_given(" ".join(entry.text for entry in burst)[:MAX_CHARACTERS])
        # The burst is treated as one fact that is never stored, only to find the known facts near it.
        probe = changed(as_fact(as_statement, first, first.at), expires_at=None)
        proposal = Proposal(probe, as_statement.text, first.room, [entry.id for entry in earlier])
        near = await self._candidates.of(proposal)
        known = [
            seen_from(fact, first.room)
            for fact in near
            if fact.live and (first.room is None or first.room in fact.rooms)
        ]
        known = [fact for fact in known if scope.may_show(first.room, first_heard(fact))]
        return Passage(
            person=first.person, messages=tuple(burst), earlier=tuple(earlier), known=tuple(known[:_KNOWN_FACTS])
        )

    async def _proposal(self, statement: Statement, entry: Entry) -> Proposal:
        earlier = await self._log.before(_scope_of(entry), entry.conversation, entry.at, _EARLIER_MESSAGES)
        recent = [message.id for message in earlier if entry.at - message.at < STRETCH]
        return Proposal(
            as_fact(statement, entry, self._fact_repository.clock.now()), statement.quote, entry.room, recent
        )


async def _read_alone(entry: Entry, reader: Reader) -> Sequence[Statement] | None:
    return await reader.extract(Passage(person=entry.person, messages=(entry,)))


def _scope_of(entry: Entry) -> Scope:
    return Scope(entry.person, entry.room)


def _burst(waiting: Sequence[Document]) -> list[Entry]:
    """Returns the oldest unread message, and what the same person went on to say that day."""
    entries = (read_entry(document) for document in waiting if "statements" not in document)
    _, same_day = next(groupby(entries, lambda entry: entry.at.date()))
    first, *rest = same_day
    burst, size = [first], len(first.text)
    for entry in rest:
        if entry.person == first.person and (size := size + len(entry.text)) <= _BURST_CHARACTERS:
            burst.append(entry)
    return burst
