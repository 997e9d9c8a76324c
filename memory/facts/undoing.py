"""Taking back a change to a fact, from the journal that `FactRepository` keeps."""

from datetime import datetime

from memory.errors import NotPermitted
from memory.facts import policy
from memory.facts.repository import FactRepository
from memory.facts.views import changed, seen_from
from memory.scope import Scope, audience, person_space, room_space, within
from memory.storage.schema import JOURNAL
from memory.storage.store import Document
from memory.types import LIVE, Change, ConflictQuestion, Fact

_DEPTH = 100


async def undo_last(fact_repository: FactRepository, scope: Scope, since: datetime | None) -> Change | None:
    """Undo the last change that no later one has overtaken, unless it is older than `since`. Use a transaction.

    Raises `NotPermitted` if the person may no longer change the fact, as after an admin has locked it.
    """
    where = {**within(person_space(scope.person)), **({"room": scope.room} if scope.room else {})}
    for row in await fact_repository.store[JOURNAL].find(where, sort=[("order", -1)], limit=_DEPTH).to_list():
        if since and (made_at := await _made_at(fact_repository, row)) and made_at < since:
            continue
        if change := await _take_back(fact_repository, scope.person, row):
            return change
    return None


async def undo_one(fact_repository: FactRepository, scope: Scope, person: str, order: int) -> Change | None:
    """Undo one change of `person`'s, with the rights of the scope's person. Otherwise it is like `undo_last`."""
    row = await fact_repository.store[JOURNAL].find_one({"space": person_space(person), "order": order})
    return await _take_back(fact_repository, scope.person, row) if row else None


async def order_of(fact_repository: FactRepository, person: str, change: Change) -> int | None:
    """Returns the place in the journal of a change that has just been made, or None if it cannot be undone."""
    fact = change.new or change.old
    if fact is None:
        return None
    either = [
        {"opened.version" if change.new else "closed.version": fact.version},
        {"amended.version": fact.version, "amended.room": change.said_in},
    ]
    # The change's row is the person's newest, so an older change of the same version is not taken for it.
    journal, theirs = fact_repository.store[JOURNAL], {"space": person_space(person)}
    newest = await journal.find_one(theirs, {"order": 1}, sort=[("order", -1)])
    row = await journal.find_one({**theirs, "order": newest["order"], "$or": either}) if newest else None
    return row["order"] if row else None


async def _made_at(fact_repository: FactRepository, row: Document) -> datetime | None:
    if row["opened"]:
        opened = await fact_repository.one(row["opened"])
        return opened.learned_at if opened else None
    closed = await fact_repository.one(row["closed"][0]) if row["closed"] else None
    return closed.valid_to if closed else None


async def _take_back(fact_repository: FactRepository, person: str, row: Document) -> Change | None:
    await fact_repository.store[JOURNAL].delete_one({"space": row["space"], "_id": row["_id"]})
    return await _revert(fact_repository, person, row)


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
