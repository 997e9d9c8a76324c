"""Changes that someone makes on purpose to a room's fact, which need not be their own."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from memory.errors import NotFound, NotPermitted
from memory.facts import overrides
from memory.facts.policy import Plan, withdrawn
from memory.facts.repository import FactRepository, reference
from memory.facts.rooms import is_claim, limits_on, with_pin
from memory.facts.views import (
    changed,
    ended_by,
    ending_of,
    first_heard,
    is_pinned_in,
    seen_from,
    shared_with,
    with_event,
    with_pins_of,
)
from memory.pages.scrubbing import outdate
from memory.scope import Scope, audience, person_space, room_space, within
from memory.types import LIVE, Change, Fact, OnChange, Replacement, Source, new_id


class RoomChange(NamedTuple):
    """A change as one room sees it."""

    room: str
    old: Fact | None
    new: Fact | None


class RoomFacts:
    """Methods raise `NotFound` if a fact no longer holds, and `NotPermitted` if the person may not change it.

    With `approved_by`, it is that person's right to make the change that counts.
    """

    def __init__(self, fact_repository: FactRepository) -> None:
        self._fact_repository = fact_repository
        self._store = fact_repository.store

    async def sides(self, replacement: Replacement) -> tuple[Fact, Fact | None]:
        """Returns the old fact as its room sees it, and the new one in the words that the room would get."""
        if replacement.new is None:
            return seen_from(await self._whole(replacement.room, replacement.old), replacement.room), None
        old, new = await self._whole_sides(replacement)
        return seen_from(old, replacement.room), seen_from(new, replacement.said_in)

    async def replace(
        self,
        scope: Scope,
        replacement: Replacement,
        on_change: OnChange | None = None,
        *,
        approved_by: str | None = None,
    ) -> Change:
        """Carry out one of a change's `offers` or `requests`. The room then has the new fact in place of the old."""
        rules, room, retracts = self._fact_repository.rules, replacement.room, replacement.retracts
        approver = approved_by or scope.person

        async def work() -> Change:
            old, before = await self._whole_sides(replacement)
            if not await rules.may_change(approver, room, seen_from(old, room)):
                raise NotPermitted(room)
            now = self._fact_repository.clock.now()
            new = before if room in before.rooms else shared_with(before, room, replacement.said_in, now)
            claims = [room] if await is_claim(rules, approver, room) else []
            new = changed(
                overrides.with_override(
                    new if retracts else with_pins_of(new, seen_from(old, room)), old, [room], retracts=retracts
                ),
                claimed_in=(*(other for other in new.claimed_in if other != room), *claims),
                communal=new.communal or old.communal,
            )
            new = with_event(new, None) if retracts else new
            others = await self._details_since(old, before, replacement, approver)
            for other in others:
                new = overrides.with_override(new, other, [room], retracts=retracts)
            plan, kind = Plan([new], amended=before), "retracted" if retracts else "replaced"
            for fact in (old, *(other for other in others if room in other.rooms)):
                closed = ended_by(fact, seen_from(new, room), retracts=retracts)
                told = tuple(each.room for each in new.overrides if each.version == fact.version and each.room)
                limits = await limits_on(rules, approver, fact, new, told)
                is_override = bool(limits.unaware or limits.refusing)
                plan.writes += [] if is_override else [closed]
                plan.changes.append(
                    Change(kind=kind, person=scope.person, old=closed, new=new, said_in=room, is_override=is_override)
                )
            return (await self._fact_repository.apply(plan, scope.person, room, on_change, asked_in=scope))[0]

        return await self._store.transaction(work)

    async def retract(
        self,
        scope: Scope,
        room: str,
        version: str,
        source: Source | None = None,
        on_change: OnChange | None = None,
        *,
        approved_by: str | None = None,
    ) -> Change:
        """End one of a room's facts with no next version.

        A common matter that must go on holding in another room overrides itself here. Any other such fact, and one
        that is someone else's own, is only taken out of the room, which cannot be undone.
        """

        async def work() -> Change:
            old = await self._whole(room, version)
            await self._require_right(approved_by or scope.person, room, old)
            limits = await limits_on(self._fact_repository.rules, approved_by or scope.person, old, None, (room,))
            now = self._fact_repository.clock.now()
            closed = changed(old, status="retracted", valid_to=now, closed_by=source)
            change = Change(kind="retracted", person=scope.person, old=closed, said_in=room)
            if not (limits.unaware or limits.refusing) and (old.is_common or old.person == scope.person):
                plan = Plan([closed], [change])
            elif old.is_common:
                ended_in = {each.room for each in old.overrides if each.version == version}
                offers = tuple(
                    Replacement(room=other, old=version, person=scope.person, said_in=room, retracts=True)
                    for other in limits.unaware
                    if other not in ended_in
                )
                change = change.model_copy(update={"is_override": True, "offers": offers})
                plan = Plan([overrides.with_override(old, old, [room], retracts=True)], [change], amended=old)
            else:
                await self._fact_repository.withdraw_from(old, room)
                plan = Plan([], [change.model_copy(update={"is_override": True})])
            return (await self._fact_repository.apply(plan, scope.person, room, on_change, asked_in=scope))[0]

        return await self._store.transaction(work)

    async def decline(self, request: Replacement) -> None:
        """End the claim behind one of a change's `requests`. The caller checks the right to decline it.

        A claim that is about its speaker, or that they have also made elsewhere, only leaves the room.
        """
        repository, room = self._fact_repository, request.room

        async def work() -> None:
            claim = await repository.one({"space": person_space(request.person), "version": request.new})
            if claim is None or not claim.live or room not in claim.claimed_in:
                return
            is_only_here = claim.rooms == (room,) and all(source.room == room for source in claim.sources)
            if is_only_here and not claim.is_personal:
                await repository.apply(Plan([withdrawn(claim)]), request.person, room, None, undoable=False)
            else:
                await repository.withdraw_from(claim, room)

        await self._store.transaction(work)

    async def pin(self, scope: Scope, room: str, version: str, pinned: bool) -> Fact:
        """Pin or unpin one of a room's facts. A member's claim that an admin pins becomes the room's own."""

        async def work() -> Fact:
            rules, old = self._fact_repository.rules, await self._whole(room, version, live=False)
            await self._require_right(scope.person, room, old)
            if await is_claim(rules, scope.person, room):
                raise NotPermitted(room)
            claimed_in = tuple(other for other in old.claimed_in if other != room or not pinned)
            # Only a common matter is compared with what other members say.
            communal = old.communal or (pinned and old.origin == "stated" and not old.is_personal)
            new = changed(old, claimed_in=claimed_in, communal=communal)
            new = await with_pin(rules, scope.person, new, room, pinned=pinned)
            await self._fact_repository.save([new], new.rooms)
            return seen_from(new, room)

        return await self._store.transaction(work)

    async def mark_claims(self, room: str) -> None:
        """Make what members said while a room was trusted their claim, unless it is pinned. Use no transaction."""
        repository, space = self._fact_repository, room_space(room)

        async def mark(seen: Fact) -> None:
            whole = await repository.one(reference(seen))
            if whole and room in whole.rooms and room not in whole.claimed_in and not is_pinned_in(whole, room):
                await repository.save([changed(whole, claimed_in=(*whole.claimed_in, room))], whole.rooms)
                await outdate(self._store, [(space, whole.version)])

        for fact in await repository.read({"space": space, "status": {"$in": LIVE}, "claimed_in": {"$ne": room}}):
            if await is_claim(repository.rules, fact.person, room):
                await self._store.transaction(partial(mark, fact))

    async def copies(self, fact: Fact) -> Sequence[Fact]:
        """Returns a version as each of its rooms sees it."""
        whole = await self._fact_repository.one(reference(fact))
        return [seen_from(whole, room) for room in whole.rooms] if whole else []

    async def by_room(self, change: Change) -> Sequence[RoomChange]:
        """Returns what each room can observe of a change that has just been made."""
        old, new = [fact and await self._fact_repository.one(reference(fact)) for fact in (change.old, change.new)]
        said_in = change.said_in
        if change.is_override:
            rooms = [said_in] if said_in else []
        else:
            told = () if new is None else [said_in] if said_in and said_in in new.rooms else new.rooms
            rooms = [*(old.rooms if old else ()), *told]
        found = []
        for room in dict.fromkeys(rooms):
            before = seen_from(old, room) if old and room in old.rooms else None if new else change.old
            # A room that only reads the place of the change has the new version in that place's words.
            source = next((each for each in (room, said_in) if new and each in new.rooms), None)
            found.append(RoomChange(room, before, seen_from(new, source) if new and source else None))
        return found

    async def hand_over(self, room: str, version: str, receiver: str, name: str) -> Fact:
        """Make a room's fact someone else's, without its messages, so that it outlives its first owner's erasure.

        The caller checks the right to do so. The first owner keeps what other rooms have of it.
        """
        repository = self._fact_repository

        async def work() -> Fact:
            old = await self._whole(room, version)
            seen = seen_from(old, room)
            owner = {"person": receiver, "speaker": name, "shared_with": (room,), "learned_at": first_heard(seen)}
            new = changed(seen, **owner, sources=(), derived_from=(), status="current")
            if old.rooms == (room,):
                for space in audience(old.person, old.rooms):
                    await repository.remove(space, [version])
                await repository.touch([person_space(old.person)])
                await repository.drop_answered_questions(old.person)
            else:
                await repository.withdraw_from(old, room)
                new = changed(new, id=(id := new_id()), version=id)
                await repository.carry_overrides(old, new)
            await repository.save([new])
            return new

        return await self._store.transaction(work)

    async def _details_since(self, old: Fact, new: Fact, replacement: Replacement, approver: str) -> list[Fact]:
        """Returns the facts that have restated `old` since `new` overrode it, except those the approver may not end."""
        repository = self._fact_repository
        place = await repository.rules.readable(Scope(replacement.person, replacement.said_in))
        where = {**within(*place.spaces, room_space(replacement.room)), "restates": replacement.old}
        found = []
        for seen in await repository.read(where):
            fact = await repository.one(reference(seen))
            if fact and fact.live and fact.version not in (old.version, new.version) and ending_of(fact, [new]):
                copies = [seen_from(fact, room) for room in fact.rooms if room not in fact.claimed_in]
                if all([await repository.rules.may_change(approver, copy.rooms[0], copy) for copy in copies]):
                    found.append(fact)
        return found

    async def _require_right(self, person: str, room: str, fact: Fact) -> None:
        """Only an admin may change what someone else said, unless it is about a common matter."""
        rules = self._fact_repository.rules
        is_theirs_to_change = fact.is_common or fact.person == person or await rules.is_admin(person, room)
        if not (is_theirs_to_change and await rules.may_change(person, room, seen_from(fact, room))):
            raise NotPermitted(room)

    async def _whole(self, room: str, version: str, *, live: bool = True) -> Fact:
        """Returns the owner's copy of a room's version. It may hold what the room must not hear."""
        seen = await self._fact_repository.one({"space": room_space(room), "version": version})
        whole = await self._fact_repository.one(reference(seen)) if seen else None
        if whole is None or (live and not whole.live):
            raise NotFound("That has changed meanwhile.")
        return whole

    async def _latest_wording(self, room: str, version: str) -> Fact:
        """Returns a live version, or the one into which its speaker's later details have been merged."""
        old = await self._whole(room, version, live=False)
        merged = {"space": room_space(room), "id": old.id, "restates": version, "status": {"$in": LIVE}}
        latest = old if old.live else await self._fact_repository.one(merged)
        return await self._whole(room, latest.version if latest else version)

    async def _whole_sides(self, replacement: Replacement) -> tuple[Fact, Fact]:
        old = await self._latest_wording(replacement.room, replacement.old)
        new = await self._fact_repository.one({"space": person_space(replacement.person), "version": replacement.new})
        [seen] = await self._fact_repository.as_known_in(Scope(replacement.person, replacement.room), [old])
        if new is None or new.status in ("replaced", "retracted") or not seen.live:
            raise NotFound("That has changed meanwhile.")
        return old, new
