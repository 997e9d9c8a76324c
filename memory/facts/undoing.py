"""Taking back a change to a fact, from the journal that `FactRepository` keeps."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from memory.errors import NotPermitted
from memory.facts import policy
from memory.facts.repository import FactRepository
from memory.facts.views import changed, seen_from
from memory.scope import Scope, audience, person_space, room_space, within
from memory.storage.schema import JOURNAL
from memory.storage.store import Document
from memory.types import LIVE, Change, ConflictQuestion, Fact

_DEPTH = 100


class UndoLimit(NamedTuple):
    """Describes a change that the caller made outside memory. Only what the person did after it may be undone."""

    order: int  # This is `time.time_ns()` when the change was made.
    asked_at: datetime
    request: Collection[str] = ()  # These log entries asked for the change.


async def undo_last(fact_repository: FactRepository, scope: Scope, since: UndoLimit | None) -> Change | None:
    """Undo the last change that no later one has overtaken. It must run in a transaction.

    Raises `NotPermitted` if the person may no longer change the fact, as after an admin has locked it.
    """
    journal = fact_repository.store[JOURNAL]
    where = {**within(person_space(scope.person)), **({"room": scope.room} if scope.room else {})}
    newer = {"order": {"$gt": since.order}} if since else {}
    for row in await journal.find({**where, **newer}, sort=[("order", -1)], limit=_DEPTH).to_list():
        if since and await _was_only_learned_later(fact_repository, row, since):
            continue
        await journal.delete_one({**where, "_id": row["_id"]})
        if change := await _revert(fact_repository, scope.person, row):
            return change
    return None


async def _was_only_learned_later(fact_repository: FactRepository, row: Document, since: UndoLimit) -> bool:
    """Returns whether the row only added a fact that was said before the limit, and was learned after it.

    A fact that replaces another is announced as undoable, so such a row always counts as later.
    """
    added = await fact_repository.one(row["opened"]) if row["opened"] and not row["closed"] else None
    return added is not None and all(
        source.at < since.asked_at or source.entry in since.request for source in added.sources
    )


async def _revert(fact_repository: FactRepository, person: str, row: Document) -> Change | None:
    """Withdraw what a journal row opened, and restore what it closed. Returns None if that is no longer possible."""
    opened = await fact_repository.one(row["opened"]) if row["opened"] else None
    if row["opened"] and not (opened and (opened.live or (opened.status == "expired" and row["closed"]))):
        return None
    for room in opened.rooms if opened else ():
        if opened and not await fact_repository.rules.may_change(person, room, seen_from(opened, room)):
            raise NotPermitted(room)
    withdrawn = [policy.withdrawn(opened)] if opened else []
    if (amended := row.get("amended")) and not await _undo_amendment(fact_repository, person, amended):
        return None
    restored = []
    for where in row["closed"]:
        old = await fact_repository.one(where)
        if old and old.status in ("replaced", "retracted"):
            rivals = await fact_repository.read(
                {**within(*audience(old.person, old.rooms)), "id": old.id, "status": {"$in": LIVE}}
            )
            if all(opened and rival.version == opened.version for rival in rivals):
                restored.append(policy.reopened(old))
    if not (withdrawn or restored or amended):
        return None
    sides = {fact.version: changed(fact, status="disputed") for fact in restored}
    questions = [
        ConflictQuestion.model_validate(
            settled | {"person": person, "old": sides[settled["old"]], "new": sides[settled["new"]]}
        )
        for settled in row.get("settled", ())
        if settled["old"] in sides and settled["new"] in sides
    ]
    disputed = {fact.version for question in questions for fact in (question.old, question.new)}
    restored = [sides[fact.version] if fact.version in disputed else fact for fact in restored]
    await fact_repository.save(withdrawn + restored)
    await fact_repository.drop_answered_questions(person)
    for doubted in row.get("doubted", ()):
        await fact_repository.lift_doubts(doubted)
    for question in questions:
        await fact_repository.ask(question)
    if amended and not restored:  # The old version was only overridden, so it holds again without a write.
        holds = await fact_repository.one(amended["old"])
        change = Change(kind="added", person=person, new=holds, said_in=amended["room"], is_override=True)
        return change if holds else None
    old, new = next(iter(withdrawn), None), next(iter(restored), None)
    return Change(kind="replaced" if old and new else "retracted" if old else "added", person=person, old=old, new=new)


async def _undo_amendment(fact_repository: FactRepository, person: str, amended: Document) -> bool:
    """Put a version back as it stood in one room. Returns False if it has ended since."""
    fact, room = await fact_repository.one({name: amended[name] for name in ("space", "version")}), amended["room"]
    if fact is None or not fact.live or room not in fact.rooms:
        return False
    if not await fact_repository.rules.may_change(person, room, seen_from(fact, room)):
        raise NotPermitted(room)
    before = Fact.model_validate(fact.model_dump() | amended["before"])
    restored = changed(before, rooms=fact.rooms)
    if room in before.rooms:
        await fact_repository.remove(room_space(room), [fact.version])  # That also has the room's pages revised.
        await fact_repository.save([restored])
    else:
        await fact_repository.withdraw_from(restored, room)
    return True
