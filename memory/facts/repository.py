"""Stores facts, the questions about them, and the journal that undo reads.

The owner's space holds each version whole. Every room that sees it holds a copy with only what that room was told.
"""

import time
from collections.abc import Iterable, Sequence
from zlib import crc32

from pymongo import ReplaceOne, UpdateOne

from memory.clock import Clock
from memory.facts.policy import Plan
from memory.facts.views import at_moment, change_seen_from, changed, seen_from
from memory.pages.scrubbing import outdate, scrub
from memory.pages.types import version_key
from memory.scope import audience, person_space, room_of, room_space, within
from memory.search.store import SearchDocument, SearchStore
from memory.storage.schema import DUE, FACTS, JOURNAL, QUESTIONS, SPACES
from memory.storage.store import Document, Store
from memory.text.normalization import fold, plain
from memory.types import TRACKED, Change, Claim, ConflictQuestion, Fact, OnChange, new_id

OLDEST_FIRST = [("valid_from", 1), ("learned_at", 1), ("version", 1)]


def topic_of(claim: Claim) -> str:
    return fold(f"{claim.subject}/{claim.attribute}") if claim.attribute else ""


def fact_listing(fact: Fact, room: str | None) -> SearchDocument:
    return SearchDocument(
        key=fact.version,
        id=fact.id,
        kind="fact",
        text=fact.text,
        at=fact.valid_from,
        person=fact.person,
        speaker=fact.speaker,
        room=room,
        sources=fact.message_ids[-5:],
        status=fact.status,
        entries=[source.entry for source in fact.sources],
        topic=topic_of(fact),
        communal=fact.communal,
        event_at=fact.event_at,
        all_day=fact.all_day,
        until=fact.valid_to or fact.expires_at,
        untrusted=fact.untrusted,
        learned_at=fact.learned_at,
    )


def reference(fact: Fact) -> Document:
    """Returns the filter for the owner's copy of a version, which is the complete one."""
    return {"space": person_space(fact.person), "version": fact.version}


def _stored(space: str, fact: Fact) -> Document:
    """Returns the document to store, with the marks that make the next dream read it."""
    marks = {"dream_at": DUE, "likeness": crc32(plain(fact.text).encode())}
    unjudged = {"unjudged": True} if fact.status == "current" and fact.kind not in TRACKED else {}
    # An empty `derived_from` is left out, so that its index stays sparse.
    fields = fact.model_dump(exclude=set() if fact.derived_from else {"derived_from"})
    return {"space": space, **fields, **marks, **unjudged}


class FactRepository:
    def __init__(self, store: Store, search_store: SearchStore, clock: Clock) -> None:
        self.store = store
        self.clock = clock
        self._search_store = search_store
        self._facts = store[FACTS]
        self._questions = store[QUESTIONS]

    async def read(self, where: Document, sort: Sequence[tuple[str, int]] = OLDEST_FIRST, limit: int = 0) -> list[Fact]:
        """Returns each matching version once, preferring the owner's copy to a room's."""
        documents = await self._facts.find(where, sort=list(sort), limit=limit).to_list()
        now = self.clock.now()
        found: dict[str, Fact] = {}
        for document in documents:
            if document["version"] not in found or room_of(document["space"]) is None:
                found[document["version"]] = at_moment(Fact.model_validate(document), now)
        return list(found.values())

    async def one(self, where: Document) -> Fact | None:
        return next(iter(await self.read(where, limit=1)), None)

    async def revisions(self, spaces: Sequence[str]) -> dict[str, str | None]:
        """Returns a token for each space, which changes whenever the space's facts do."""
        return {row["space"]: row.get("facts") async for row in self.store[SPACES].find(within(*spaces))}

    async def save(self, facts: Iterable[Fact]) -> None:
        # Ended versions are written first, since a fact may have only one current version at a time.
        copies = [
            (space, seen_from(fact, room_of(space)))
            for fact in sorted(facts, key=lambda fact: fact.status == "current")
            for space in audience(fact.person, fact.rooms)
        ]
        if not copies:
            return
        await self.touch({space for space, copy in copies if copy.communal or room_of(space) is None})
        await self._facts.bulk_write(
            [
                ReplaceOne({"space": space, "version": copy.version}, _stored(space, copy), upsert=True)
                for space, copy in copies
            ]
        )
        await self._search_store.put([(space, fact_listing(copy, room_of(space))) for space, copy in copies])
        await outdate(self.store, [(space, copy.version) for space, copy in copies if copy.status != "current"])

    async def touch(self, spaces: Iterable[str]) -> None:
        """Change the spaces' revisions. Two transactions that touch one space conflict, so one of them starts again."""
        writes = [UpdateOne({"space": space}, {"$set": {"facts": new_id()}}, upsert=True) for space in sorted(spaces)]
        await self.store[SPACES].bulk_write(writes)

    async def remove(self, space: str, versions: Sequence[str]) -> None:
        await self._facts.delete_many({"space": space, "version": {"$in": list(versions)}})
        await self._search_store.remove(space, versions)
        await scrub(self.store, [space], [version_key(version) for version in versions])

    async def withdraw_from(self, fact: Fact, room: str) -> Fact:
        """Stop a room from seeing a version, and return the version as it is then."""
        await self.remove(room_space(room), [fact.version])
        if not fact.live:  # The room's messages counted as outdated through this fact, so they now need the status.
            messages = await self._search_store.with_ids(
                within(room_space(room)), [source.entry for source in fact.sources]
            )
            await self._search_store.put(
                [(room_space(room), message._replace(status=fact.status)) for message in messages]
            )
        wordings = {other: wording for other, wording in fact.wordings.items() if other != room}
        rooms, shared = (tuple(other for other in names if other != room) for names in (fact.rooms, fact.shared_with))
        kept = changed(fact, rooms=rooms, shared_with=shared, wordings=wordings)
        await self.save([kept])
        return kept

    async def apply(
        self, plan: Plan, person: str, room: str | None, on_change: OnChange | None, *, undoable: bool = True
    ) -> list[Change]:
        """Carry out a plan that `person` caused in `room`. It must run in a transaction."""
        changes = [change_seen_from(change, room) for change in plan.changes]
        await self.save(plan.writes)
        for change in changes:
            if change.question:
                await self.ask(change.question)
        if undoable:
            await self._journal(plan, person, room)
        for owner in dict.fromkeys(fact.person for fact in plan.writes if not fact.live):
            await self.drop_answered_questions(owner)
        if on_change:
            for change in changes:
                await on_change(change)
        return changes

    async def questions(self, where: Document) -> list[ConflictQuestion]:
        """Returns open questions with their complete facts, which the caller must narrow before a room sees them."""
        found = []
        for row in await self._questions.find(where, sort=[("id", 1)]).to_list():
            old, new = await self.one(row["old"]), await self.one(row["new"])
            if old and new and old.live and new.live:
                found.append(ConflictQuestion.model_validate({**row, "old": old, "new": new}))
        return found

    async def close_question(self, row: Document) -> None:
        """Drop a question. Its facts are current again, unless another question is open about them."""
        sides = [row["old"], row["new"]]
        await self._questions.delete_many({**within(*{side["space"] for side in sides}), "id": row["id"]})
        for side in sides:
            fact = await self.one(side)
            other = {
                "space": side["space"],
                "$or": [{"old.version": side["version"]}, {"new.version": side["version"]}],
            }
            if fact and fact.status == "disputed" and not await self._questions.find_one(other):
                await self.save([changed(fact, status="current")])

    async def drop_questions(self, facts: Sequence[Fact]) -> None:
        """Drop the questions that are between any two of these facts."""
        among = {"$in": [fact.version for fact in facts]}
        owners = within(*{person_space(fact.person) for fact in facts})
        await self._questions.delete_many({**owners, "old.version": among, "new.version": among})

    async def drop_answered_questions(self, person: str) -> None:
        """Drop the questions of which a side has since ended or been erased."""
        for row in await self._questions.find(within(person_space(person))).to_list():
            sides = await self.one(row["old"]), await self.one(row["new"])
            if not all(side and side.live for side in sides):
                await self.close_question(row)

    async def ask(self, question: ConflictQuestion) -> None:
        row = question.model_dump(exclude={"old", "new"}) | {
            "old": reference(question.old),
            "new": reference(question.new),
        }
        owners = {question.old.person, question.new.person}
        await self._questions.insert_many([{"space": person_space(owner), **row} for owner in owners])

    async def _journal(self, plan: Plan, person: str, room: str | None) -> None:
        """Record what `undo_last` needs: the version that the plan opened, and those that it closed."""
        undoable = [change for change in plan.changes if change.kind not in ("confirmed", "backdated")]
        if not undoable or not plan.writes:
            return
        opened = next((change.new for change in undoable if change.new), None)
        closed = [reference(change.old) for change in undoable if change.old and not change.old.live]
        row: Document = {"space": person_space(person), "room": room, "order": time.time_ns(), "closed": closed}
        if len(closed) > 1:  # They may be the two sides of a question, which an undo must ask again.
            among = {"$in": [version["version"] for version in closed]}
            questions = self._questions.find({"space": row["space"], "old.version": among, "new.version": among})
            row["settled"] = [
                {name: question[name] for name in ("id", "relation", "reason", "room")}
                | {side: question[side]["version"] for side in ("old", "new")}
                async for question in questions
            ]
        await self.store[JOURNAL].insert_one({**row, "opened": opened and reference(opened)})
