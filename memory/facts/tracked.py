"""Commitments and decisions. They are versioned facts that any member of their room may change.

The caller decides what the next version says. Each version belongs to whoever said it, and the fact to the room.
A commitment gives the id of the person who is to do it as `owner` in its details, and who had it before as
`earlier_owner`.
"""

from collections.abc import Sequence
from datetime import datetime

from memory.errors import NotFound
from memory.facts import overrides, policy
from memory.facts.repository import OLDEST_FIRST, FactRepository, reference
from memory.facts.rooms import Limits, limits_on, with_claims_marked
from memory.facts.views import changed, with_pins_of
from memory.scope import Scope, audience, person_space, within
from memory.storage.schema import FACTS, LOG
from memory.storage.store import Document, Store
from memory.types import LIVE, TRACKED, Change, Fact, FactKind, OnChange

_FINISHED_STATES = ["done", "dropped", "refused"]


class TrackedFacts:
    def __init__(self, fact_repository: FactRepository) -> None:
        self._fact_repository = fact_repository
        self._store = fact_repository.store

    async def current(
        self, scope: Scope, kind: FactKind, limit: int = 0, *, finished_since: datetime | None = None
    ) -> list[Fact]:
        """Returns the live facts of a kind, oldest first. In private, it omits rooms that the person has left.

        `finished_since` leaves out the commitments that were over before then.
        """
        where: Document = {"kind": kind, "status": {"$in": LIVE}}
        if finished_since:
            where["$nor"] = [{"details.state": {"$in": _FINISHED_STATES}, "valid_from": {"$lte": finished_since}}]
        return [fact for fact in await self._read(scope, where, limit) if fact.live]

    async def versions(self, scope: Scope, ids: Sequence[str]) -> list[Fact]:
        """Returns every version of these facts, oldest first. One that a fact overrides is given that fact's id."""
        own = await self._read(scope, {"id": {"$in": list(ids)}})
        heirs = {each.version: fact.id for fact in own for each in fact.overrides}
        older = await self._read(scope, {"version": {"$in": list(heirs)}}) if heirs else []
        return [*(changed(fact, id=heirs[fact.version]) for fact in older if heirs[fact.version] != fact.id), *own]

    async def changed_since(self, scope: Scope, moment: datetime) -> list[Fact]:
        """Returns the versions that began after a moment, oldest first."""
        return await self._read(scope, {"kind": {"$in": TRACKED}, "valid_from": {"$gt": moment}})

    async def write(
        self,
        scope: Scope,
        new: Fact,
        old: Fact | None,
        on_change: OnChange | None = None,
        *,
        approved_by: str | None = None,
    ) -> Change:
        """Store a fact that the scope's person stated, as the next version of `old` if that is given.

        Raises `NotFound` if `old` no longer holds, or if a message that `new` rests on has been erased.
        The rooms of `old` that cannot read those of `new` keep it as it is.
        What an admin has approved is not merely its speaker's claim.
        """
        rules = self._fact_repository.rules

        async def work() -> Change:
            rests_on = [*(source.entry for source in new.sources), *new.derived_from]
            spaces = {*scope.filed_in, *audience(new.person, new.rooms)}
            if await self._store[LOG].find_one({**within(*spaces), "id": {"$in": rests_on}, "erased": True}):
                raise NotFound("A message that this rests on has been erased.")
            marked = await with_claims_marked(rules, new, approved_by)
            added = Change(kind="added", person=new.person, new=marked)
            if old is None:
                return await self._apply(scope, [marked], added, on_change)
            whole = await self._reread_if_live(old)
            limits = await limits_on(rules, scope.person, whole, new, new.rooms)
            # The caller has checked the right to change it in its own room, and here that is done for the others.
            spared = (*limits.unaware, *(room for room in limits.refusing if room not in new.rooms))
            if limits.is_protected and not limits.refusing:
                return await self._apply(scope, [marked], added, on_change)
            if spared:
                plan = overrides.overridden(whole, marked, next(iter(new.rooms), None), Limits(unaware=spared))
                return await self._apply(scope, plan.writes, plan.changes[0], on_change)
            start = max(new.valid_from, whole.valid_from)
            closed = changed(whole, status="replaced", valid_to=start)
            successor = changed(with_pins_of(marked, whole), id=old.id, valid_from=start, overrides=whole.overrides)
            change = Change(kind="replaced", person=new.person, old=closed, new=successor)
            return await self._apply(scope, [closed, successor], change, on_change)

        return await self._store.transaction(work)

    async def _read(self, scope: Scope, where: Document, limit: int = 0) -> list[Fact]:
        """A room's facts are read from the room's own space, so that they hold nothing that was said elsewhere."""
        visible = {**scope.visible(), "$or": [{"space": {"$ne": person_space(scope.person)}}, {"communal": False}]}
        if scope.private:  # An imported fact has lost its room.
            visible["$or"].append({"rooms": []})
        newest_first = [(name, -1) for name, _ in OLDEST_FIRST]
        return (await self._fact_repository.read_in(scope, visible | where, newest_first, limit))[::-1]

    async def _reread_if_live(self, seen: Fact) -> Fact:
        whole = await self._fact_repository.one(reference(seen))
        if whole is None or not whole.live:
            raise NotFound("That has changed meanwhile.")
        return whole

    async def _apply(self, scope: Scope, writes: list[Fact], change: Change, on_change: OnChange | None) -> Change:
        plan = policy.Plan(writes, [change])
        return (await self._fact_repository.apply(plan, scope.person, scope.room, on_change))[0]


async def reassign_commitments(store: Store, keep: str, other: str) -> None:
    """Give `other`'s commitments to `keep` when the two are merged. Every version changes, since erasure needs that."""
    for field in ("details.owner", "details.earlier_owner"):
        await store[FACTS].update_many({field: other}, {"$set": {field: keep}})
