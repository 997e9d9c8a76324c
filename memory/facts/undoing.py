"""Taking back a change to a fact, from the journal that `FactRepository` keeps."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from memory.facts import policy
from memory.facts.repository import FactRepository
from memory.facts.views import changed
from memory.scope import Scope, audience, person_space, within
from memory.storage.schema import JOURNAL
from memory.storage.store import Document
from memory.types import LIVE, Change, ConflictQuestion

_DEPTH = 100


class UndoLimit(NamedTuple):
    """A change that the caller made outside memory. Only what the person did after it may be taken back."""

    order: int  # `time.time_ns()`, when it was made
    asked_at: datetime
    request: Collection[str] = ()  # the log entries that asked for it


async def undo_last(fact_repository: FactRepository, scope: Scope, since: UndoLimit | None) -> Change | None:
    """Changes that have been overtaken are passed over. It must run in a transaction."""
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
    """Learning lags behind the talk. A fact that replaces another is announced as undoable, so that one counts."""
    added = await fact_repository.one(row["opened"]) if row["opened"] and not row["closed"] else None
    return added is not None and all(one.at < since.asked_at or one.entry in since.request for one in added.sources)


async def _revert(fact_repository: FactRepository, person: str, row: Document) -> Change | None:
    opened = await fact_repository.one(row["opened"]) if row["opened"] else None
    if row["opened"] and not (opened and (opened.live or (opened.status == "expired" and row["closed"]))):
        return None
    gone = [policy.withdrawn(opened)] if opened else []
    back = []
    for where in row["closed"]:
        old = await fact_repository.one(where)
        if old and old.status in ("replaced", "retracted"):
            rivals = await fact_repository.read(
                {**within(*audience(old.person, old.rooms)), "id": old.id, "status": {"$in": LIVE}}
            )
            if all(opened and rival.version == opened.version for rival in rivals):
                back.append(policy.reopened(old))
    if not gone and not back:
        return None
    sides = {fact.version: changed(fact, status="disputed") for fact in back}
    questions = [
        ConflictQuestion.model_validate(
            asked | {"person": person, "old": sides[asked["old"]], "new": sides[asked["new"]]}
        )
        for asked in row.get("settled", ())
        if asked["old"] in sides and asked["new"] in sides
    ]
    disputed = {fact.version for question in questions for fact in (question.old, question.new)}
    back = [sides[fact.version] if fact.version in disputed else fact for fact in back]
    await fact_repository.save(gone + back)
    await fact_repository.drop_answered_questions(person)
    for question in questions:
        await fact_repository.ask(question)
    old, new = next(iter(gone), None), next(iter(back), None)
    return Change(kind="replaced" if old and new else "retracted" if old else "added", person=person, old=old, new=new)
