"""Turns unread messages, and what people ask to have remembered, into facts.

Learning has two steps. First a model extracts statements from some messages, and they are stored on the log entry that
each came from. Then each statement is reconciled with the known facts, and leaves the entry in the same transaction.
So a statement counts once however often this runs, and erasing the entry removes it.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import count, takewhile

from memory.errors import LearningStuck, ModelUnavailable, SecretRefused
from memory.facts import policy
from memory.facts.batches import Batches, Bursts, Stretches
from memory.facts.candidates import Candidates, Proposal
from memory.facts.extraction import ModelAtFault, StatementExtractor
from memory.facts.passages import EARLIER_MESSAGES, Passages
from memory.facts.prejudged import prejudge
from memory.facts.reader import Judge, Reader, Statement, TalkReader
from memory.facts.reconciler import Correction, Reconciler
from memory.facts.repository import FactRepository
from memory.facts.statements import MAX_CHARACTERS, as_correction, as_fact, as_given, origin_of, unquoted
from memory.messages.cleared import cleared_in
from memory.messages.episodes import Episodes
from memory.messages.log import Log, read_entry, storable
from memory.messages.retries import RETRY, Retries
from memory.messages.unread import UNREAD_MARKS
from memory.scope import Scope, person_space, within
from memory.storage.schema import FACTS, LOG
from memory.storage.store import Document, distinct
from memory.text.secrets import holds_secret
from memory.types import STRETCH, Change, Entry, Fact, LogMessage, OnChange, new_id

_EXTRACTED = {"statements": {"$exists": True}}


class Learner:
    def __init__(self, fact_repository: FactRepository, log: Log, candidates: Candidates, episodes: Episodes) -> None:
        self._fact_repository = fact_repository
        self._log = log
        self._episodes = episodes
        self._passages = Passages(log, candidates)
        self._reconciler = Reconciler(fact_repository, candidates)
        self._store = fact_repository.store
        self._entries = self._store[LOG]
        self._extractor = StatementExtractor(self._store)
        self._retries = Retries(self._store, fact_repository.clock)

    async def learn(
        self, scope: Scope, conversation: str, reader: Reader | None, on_change: OnChange | None, rounds: int | None
    ) -> list[Change]:
        return await self._learn(Bursts(scope, conversation, reader, self._passages), on_change, rounds)

    async def read_talk(
        self, scope: Scope, reader: TalkReader, on_change: OnChange | None, rounds: int | None
    ) -> list[Change]:
        stretches = Stretches(scope, reader, self._passages, self._episodes, self._fact_repository.rules)
        return await self._learn(stretches, on_change, rounds)

    async def _learn(self, batches: Batches, on_change: OnChange | None, rounds: int | None) -> list[Change]:
        """Learns from unread messages, in up to `rounds` rounds, or until those that were waiting are done.

        A round either has the model read a batch and stores its statements on their entries, or turns stored
        statements into facts. So a crash between the two costs no second reading.
        """
        changes: list[Change] = []
        unread, has_retries, failure = batches.unread, False, None
        for _ in count() if rounds is None else range(rounds):
            waiting = await self._waiting(unread | self._retries.due() if has_retries else unread, batches.size)
            if not has_retries and any(RETRY in document for document in waiting):
                has_retries, waiting = True, await self._waiting(unread | self._retries.due(), batches.size)
            if not waiting:
                break
            document = waiting[0]  # This is always the entry being worked on, which a failure is noted against.
            try:
                if extracted := list(takewhile(lambda row: "statements" in row, waiting)):
                    proposals = await self._proposals(extracted)
                    judge = await prejudge(batches.judge(), self._reconciler, list(proposals.values()))
                    for document in extracted:
                        changes += await self._reconcile_statements(document, proposals, judge, on_change)
                    continue
                read, with_statements = await self._extractor.extract(batches, waiting)
                if read == len(waiting) < batches.size:
                    if not with_statements:
                        break
                    unread = unread | _EXTRACTED  # In a busy room, each newer message would get a call of its own.
            except ModelAtFault:
                raise await self._retries.note_failure(read_entry(document), set_aside=False) from None
            except LearningStuck:
                has_retries, failure = True, await self._retries.note_failure(read_entry(document), set_aside=True)
        else:  # The rounds are used up, and more may be waiting.
            return changes
        if has_retries:
            await self._retries.raise_if_set_aside(batches.unread, failure)
        return changes

    async def _waiting(self, unread: Document, limit: int) -> list[Document]:
        return await self._entries.find(unread, sort=[("at", 1), ("order", 1)], limit=limit).to_list()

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
                proposed = await reader.extract(await self._passages.of(scope, [entry])) or ()
                statements = [statement for statement in proposed if origin_of(statement, [entry])]
        if replacing:
            statements = [as_correction(text, replacing.old, statements[0] if len(statements) == 1 else None)]
        elif not statements:
            statements = [as_given(text)]
        else:  # The person asked for all of it, so text that no statement quotes is kept word for word.
            statements = [*statements, *map(as_given, unquoted(text, statements))]
        changes: list[Change] = []
        proposals = [await self._proposal(statement, entry) for statement in statements]
        judge: Judge | None = reader
        with suppress(ModelUnavailable):
            judge = reader and await prejudge(reader, self._reconciler, proposals, are_all_wanted=True)
        for proposal in proposals:
            take_work = partial(self._is_new, proposal.fact, source)
            reconcile = partial(self._reconciler.reconcile, proposal, on_change=on_change, take_work=take_work)
            judged: list[Change] = []
            with suppress(ModelUnavailable):
                judged = await reconcile(judge=judge, replacing=replacing)
            changes += judged or await reconcile(judge=None)
        return changes

    async def _is_new(self, fact: Fact, source: Entry) -> bool:
        """Returns False if this message has already given this fact, or has been erased meanwhile."""
        space = within(person_space(fact.person))
        stored = await self._store[FACTS].find_one({**space, "sources.entry": source.id, "text": fact.text})
        return stored is None and await self._entries.find_one({**space, "id": source.id, "erased": None}) is not None

    async def _reconcile_statements(
        self, document: Document, proposals: Mapping[str, Proposal], judge: Judge, on_change: OnChange | None
    ) -> list[Change]:
        entry = read_entry(document)
        where = {"space": document["space"], "id": entry.id}
        routine = {stored["text"] for stored in document["statements"] if stored.get("is_routine")}

        def with_origin(change: Change) -> Change:
            """Nobody waits for Kith's answer to an edit, so that counts as overheard too."""
            origin = {"overheard": bool(entry.edit) or not entry.addressed, "conversation": entry.conversation}
            return change.model_copy(update=origin | {"is_routine": bool(change.new and change.new.text in routine)})

        async def announce(change: Change) -> None:
            if on_change:
                await on_change(with_origin(change))

        async def take_work(key: str) -> bool:
            """Removes the statement from its entry. Returns False if another worker has done so already."""
            result = await self._entries.update_one(
                {**where, "statements.key": key}, {"$pull": {"statements": {"key": key}}}
            )
            return result.modified_count == 1

        async def finish() -> list[Change]:
            done = await self._entries.update_one({**where, "statements": []}, {"$unset": UNREAD_MARKS})
            return await self._retract_edited_away(entry, announce) if done.modified_count and entry.edit else []

        changes: list[Change] = []
        for key in (stored["key"] for stored in document["statements"]):
            changes += await self._reconciler.reconcile(proposals[key], judge, announce, partial(take_work, key))
        changes += await self._store.transaction(finish)
        return [with_origin(change) for change in changes]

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

    async def _proposals(self, documents: Sequence[Document]) -> dict[str, Proposal]:
        """Returns a proposal for each statement that is stored on these entries, by its key."""
        return {
            stored["key"]: await self._proposal(Statement.model_validate(stored), read_entry(document))
            for document in documents
            for stored in document["statements"]
        }

    async def _proposal(self, statement: Statement, entry: Entry) -> Proposal:
        earlier = await self._log.before(
            Scope(entry.person, entry.room), entry.conversation, entry.at, EARLIER_MESSAGES
        )
        recent = [message.id for message in earlier if entry.at - message.at < STRETCH]
        return Proposal(
            as_fact(statement, entry, self._fact_repository.clock.now()), statement.quote, entry.room, recent
        )
