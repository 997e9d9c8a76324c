"""Stores facts, the questions about them, and the journal that undo reads.

The owner's space holds each version whole. Every room that sees it holds a copy with only what that room was told.
"""

import time
from collections.abc import Collection, Iterable, Sequence
from zlib import crc32

from pymongo import ReplaceOne, UpdateOne

from memory.clock import Clock
from memory.entities.listing import listed_entities
from memory.facts.policy import Plan
from memory.facts.rooms import RoomRules, SeparateRooms, quotable_change
from memory.facts.views import at_moment, change_seen_from, changed, ended_by, ending_of, seen_from
from memory.pages.scrubbing import outdate, scrub
from memory.pages.types import version_key
from memory.scope import Scope, audience, person_space, room_of, room_space, within
from memory.search.store import SearchDocument, SearchStore
from memory.storage.schema import DUE, FACTS, JOURNAL, QUESTIONS, SPACES
from memory.storage.store import Document, Store
from memory.text.normalization import fold, plain
from memory.types import TRACKED, Change, Claim, ConflictQuestion, Fact, OnChange, new_id

OLDEST_FIRST = [("valid_from", 1), ("learned_at", 1), ("version", 1)]
_AMENDED = {"rooms", "claimed_in", "overrides", "pinned", "pinned_in"}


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
        entries=[] if _is_earlier_series(fact) else [source.entry for source in fact.sources],
        topic=topic_of(fact),
        **listed_entities(fact),
        communal=fact.communal,
        event_at=fact.event_at,
        all_day=fact.all_day,
        until=fact.valid_to or fact.expires_at,
        untrusted=fact.untrusted,
        learned_at=fact.learned_at,
        replaces=tuple(each.version for each in fact.overrides_in_force if not each.retracts),
        retracts=tuple(each.version for each in fact.overrides_in_force if each.retracts),
        restates=fact.restates,
        contradicts=fact.contradicts,
        is_doubtful=fact.doubted_by is not None,
    )


def _is_earlier_series(fact: Fact) -> bool:
    """Each exception makes a new version of a series, which must not mark the talk of the others as outdated."""
    return fact.status == "replaced" and fact.calendar_event is not None and fact.calendar_event.repeats


def reference(fact: Fact) -> Document:
    """Returns the filter for the owner's copy of a version, which is the complete one."""
    return {"space": person_space(fact.person), "version": fact.version}


def _stored(space: str, fact: Fact) -> Document:
    """Returns the document to store, with the marks that make the next dream read it."""
    marks = {"dream_at": DUE, "likeness": crc32(plain(fact.text).encode())}
    unjudged = {"unjudged": True} if fact.status == "current" and fact.kind not in TRACKED else {}
    # These are left out while they are empty, so that their indexes stay sparse.
    fields = fact.model_dump(exclude={name for name in ("derived_from", "overrides") if not getattr(fact, name)})
    return {"space": space, **fields, **marks, **unjudged}


class FactRepository:
    def __init__(self, store: Store, search_store: SearchStore, clock: Clock) -> None:
        self.store = store
        self.clock = clock
        self.rules: RoomRules = SeparateRooms()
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

    async def read_in(
        self, scope: Scope, where: Document, sort: Sequence[tuple[str, int]] = OLDEST_FIRST, limit: int = 0
    ) -> list[Fact]:
        """Like `read`, for facts that are to be shown in a place. One stored as live may have ended there."""
        return await self.as_known_in(scope, await self.read(where, sort, limit))

    async def as_known_in(self, scope: Scope, facts: Sequence[Fact]) -> list[Fact]:
        """Returns the facts, with those ended that a fact which is visible here overrides."""
        versions = [each for fact in facts if fact.live and fact.rooms for each in (fact.version, *fact.restates)]
        if not versions:
            return list(facts)
        rows = self._facts.find({**scope.visible(), "overrides.version": {"$in": versions}})
        newer = [Fact.model_validate(row) async for row in rows]
        return [
            ended_by(fact, ending[0], retracts=ending[1].retracts)
            if fact.live and (ending := ending_of(fact, newer))
            else fact
            for fact in facts
        ]

    async def linked(self, scope: Scope, facts: Sequence[Fact]) -> list[Fact]:
        """Returns the visible versions that override one of these, or that one of these overrides."""
        older = [each.version for fact in facts for each in fact.overrides]
        own = [version for fact in facts for version in (fact.version, *fact.restates)]
        links = [{"version": {"$in": older}}, {"overrides.version": {"$in": own}}]
        return await self.read_in(scope, {"$and": [scope.visible(), {"$or": links}]})

    async def carry_overrides(self, old: Fact, restated: Fact) -> None:
        """Make whatever overrides a version also override the one that restates it."""
        async for row in self._facts.find({"overrides.version": old.version}):
            if row["space"] == person_space(row["person"]):
                fact = Fact.model_validate(row)
                carried = [
                    each.model_copy(update={"version": restated.version})
                    for each in fact.overrides
                    if each.version == old.version
                ]
                await self.save([changed(fact, overrides=tuple(dict.fromkeys([*fact.overrides, *carried])))])

    async def one(self, where: Document) -> Fact | None:
        return next(iter(await self.read(where, limit=1)), None)

    async def revisions(self, spaces: Sequence[str]) -> dict[str, str | None]:
        """Returns a token for each space, which changes whenever the space's facts do."""
        return {row["space"]: row.get("facts") async for row in self.store[SPACES].find(within(*spaces))}

    async def save(self, facts: Iterable[Fact], unless_changed: Collection[str] = ()) -> None:
        """Store each version in all its spaces. In the `unless_changed` rooms, an identical copy is left alone."""
        # Ended versions are written first, since a fact may have only one current version at a time.
        copies = [
            (space, seen_from(fact, room_of(space)))
            for fact in sorted(facts, key=lambda fact: fact.status == "current")
            for space in audience(fact.person, fact.rooms)
        ]
        if unless_changed:  # A write would make the room's next dream count a change.
            where = {
                **within(*map(room_space, unless_changed)),
                "version": {"$in": [copy.version for _, copy in copies]},
            }
            stored = [(row["space"], Fact.model_validate(row)) async for row in self._facts.find(where)]
            copies = [pair for pair in copies if pair not in stored]
        if not copies:
            return
        await self.touch({space for space, copy in copies if not copy.is_personal or room_of(space) is None})
        await self._facts.bulk_write(
            [
                ReplaceOne({"space": space, "version": copy.version}, _stored(space, copy), upsert=True)
                for space, copy in copies
            ]
        )
        await self._search_store.put([(space, fact_listing(copy, room_of(space))) for space, copy in copies])
        await outdate(self.store, [(space, copy.version) for space, copy in copies if copy.status != "current"])
        for space, copy in copies:
            if overridden := [each.version for each in copy.overrides]:  # The space's pages may state those.
                await self._facts.update_many(
                    {"space": space, "version": {"$in": overridden}}, {"$set": {"dream_at": DUE}}
                )
                await outdate(self.store, [(space, each.version) for each in copy.overrides_in_force])

    async def touch(self, spaces: Iterable[str]) -> None:
        """Change the spaces' revisions. Two transactions that touch one space conflict, so one of them starts again."""
        writes = [UpdateOne({"space": space}, {"$set": {"facts": new_id()}}, upsert=True) for space in sorted(spaces)]
        await self.store[SPACES].bulk_write(writes)

    async def remove(self, space: str, versions: Sequence[str]) -> None:
        these = {"space": space, "version": {"$in": list(versions)}}
        overriding = self._facts.find({**these, "overrides": {"$exists": True}}, {"overrides": 1})
        if overridden := [each["version"] async for row in overriding for each in row["overrides"]]:
            await self._facts.update_many({"space": space, "version": {"$in": overridden}}, {"$set": {"dream_at": DUE}})
        await self._facts.delete_many(these)
        await self._search_store.remove(space, versions)
        await scrub(self.store, [space], [version_key(version) for version in versions])
        await self.lift_doubts({"space": space, "doubted_by": {"$in": list(versions)}})

    async def lift_doubts(self, where: Document) -> None:
        for seen in await self.read(where):
            if fact := await self.one(reference(seen)):
                await self.save([changed(fact, doubted_by=None)])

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
        if fact.rooms == (room,):  # No room is left for whose sake an overridden fact must stay as it is stored.
            [fact] = await self.as_known_in(Scope(fact.person), [fact])
        wordings = {other: wording for other, wording in fact.wordings.items() if other != room}
        rooms, shared, claimed = (
            tuple(other for other in names if other != room)
            for names in (fact.rooms, fact.shared_with, fact.claimed_in)
        )
        overrides = tuple(
            each.model_copy(update={"room": None}) if each.room == room else each for each in fact.overrides
        )
        kept = changed(
            fact, rooms=rooms, shared_with=shared, wordings=wordings, claimed_in=claimed, overrides=overrides
        )
        kept = changed(kept, shared_at={other: at for other, at in fact.shared_at.items() if other != room})
        await self.save([kept], kept.rooms)
        return kept

    async def apply(
        self,
        plan: Plan,
        person: str,
        room: str | None,
        on_change: OnChange | None,
        *,
        undoable: bool = True,
        asked_in: Scope | None = None,
    ) -> list[Change]:
        """Carry out a plan that `person` caused in `room`. It must run in a transaction.

        If they did that from another place, which is `asked_in`, it is there that they can undo it.
        """
        changes = [change_seen_from(change, room) for change in plan.changes]
        await self.save(
            [*plan.writes, *plan.doubted], {other for fact in plan.writes for other in fact.rooms if other != room}
        )
        for change in changes:
            if change.question:
                await self.ask(change.question)
        changes = [each if each.kind == "added" else await quotable_change(self.rules, each) for each in changes]
        if undoable:
            await self._journal(plan, person, asked_in.room if asked_in else room)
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
            if fact is None or fact.status != "disputed":
                continue
            about_it = {"$or": [{"old.version": fact.version}, {"new.version": fact.version}]}
            # What someone else is asked in private must not show on the fact.
            not_secret = {"$or": [{"room": {"$ne": None}}, {"person": fact.person}]}
            if not await self._questions.find_one({"space": side["space"], "$and": [about_it, not_secret]}):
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
        opened = None if plan.amended else next((change.new for change in undoable if change.new), None)
        closed = [reference(each.old) for each in undoable if each.old and not (each.old.live or each.is_override)]
        row: Document = {"space": person_space(person), "room": room, "order": time.time_ns(), "closed": closed}
        if plan.doubted:
            row["doubted"] = list(map(reference, plan.doubted))
        if plan.amended:
            row["amended"] = {
                **reference(plan.amended),
                "room": plan.changes[0].said_in,
                "old": plan.changes[0].old and reference(plan.changes[0].old),
                "before": plan.amended.model_dump(include=_AMENDED),
            }
        if len(closed) > 1:  # They may be the two sides of a question, which an undo must ask again.
            among = {"$in": [version["version"] for version in closed]}
            questions = self._questions.find({"space": row["space"], "old.version": among, "new.version": among})
            row["settled"] = [
                {name: question[name] for name in ("id", "relation", "reason", "room")}
                | {side: question[side]["version"] for side in ("old", "new")}
                async for question in questions
            ]
        await self.store[JOURNAL].insert_one({**row, "opened": opened and reference(opened)})
