"""What memory must know about rooms before it changes a fact: who can read them, and who may change what there."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from memory.errors import NotPermitted
from memory.facts.views import changed, first_heard, is_pinned_in, seen_from
from memory.scope import Scope
from memory.types import Change, Fact


class RoomRules(Protocol):
    """A subclass inherits these answers: no room can read another, and every room trusts its members.

    The methods may be called inside a transaction.
    """

    async def readable(self, scope: Scope) -> Scope:
        """Returns the scope with every room that its place may read."""
        return scope

    async def may_read(self, room: str, source: str) -> bool:
        """Returns whether everyone who can read `room` can also read `source`."""
        return False

    async def is_moderated(self, room: str) -> bool:
        return False

    async def is_admin(self, person: str, room: str) -> bool:
        return False

    async def trusted_members(self, room: str) -> Sequence[str]:
        """Returns no one for a moderated room. A room's safety facts are compared with these people's private ones."""
        return ()

    async def may_change(self, person: str, room: str, fact: Fact) -> bool:
        """Returns whether the person may replace or retract a fact, which is given as the room sees it."""
        if not await self.is_moderated(room) or (fact.person == person and not fact.pinned):
            return True
        return await self.is_admin(person, room)

    async def hidden_before(self, scope: Scope, room: str) -> datetime | None:
        """Returns the moment before which the scope's place may be shown nothing of the room's, if there is one."""
        return None


class SeparateRooms(RoomRules):
    """The rules that hold unless the caller gives others."""


@dataclass(frozen=True)
class Limits:
    """How far a new statement may change one known fact."""

    unaware: tuple[str, ...] = ()
    """These rooms hold the fact and cannot read where the statement was made, so nothing may change for them."""
    refusing: tuple[str, ...] = ()
    """In these rooms the speaker may not change the fact."""
    is_protected: bool = False
    """The statement leaves the fact as it is, for everyone."""
    is_unseen: bool = False
    """A room that gets the statement cannot read the fact, so the fact must not affect how the statement is stored."""
    offer_to: tuple[str, ...] = ()
    """The fact is someone else's in these other rooms, and one of them would see it end. The change is only offered."""


async def is_claim(rules: RoomRules, person: str, room: str) -> bool:
    """Returns whether what the person says in the room counts only as their claim."""
    return await rules.is_moderated(room) and not await rules.is_admin(person, room)


async def with_claims_marked(rules: RoomRules, fact: Fact, approved_by: str | None = None) -> Fact:
    person = approved_by or fact.person
    return changed(fact, claimed_in=tuple([room for room in fact.rooms if await is_claim(rules, person, room)]))


async def with_pin(rules: RoomRules, person: str, fact: Fact, place: str | None, *, pinned: bool) -> Fact:
    """Returns the fact once a person has pinned or unpinned it in a room, or with None in private.

    That counts only in the rooms that can read the place, and among moderated ones only where the person is an admin.
    Unpinning in private counts everywhere, or else raises `NotPermitted`.
    """
    rooms = []
    for room in fact.rooms:
        was_pinned = is_pinned_in(fact, room)
        is_told = room == place or await rules.may_read(room, place) if place else not pinned
        is_changed = is_told and was_pinned != pinned
        is_refused = is_changed and await is_claim(rules, person, room)
        if is_refused and place in (None, room):
            raise NotPermitted(room)
        rooms += [room] if (pinned if is_changed and not is_refused else was_pinned) else []
    status = "current" if pinned and fact.status == "archived" else fact.status
    return changed(fact, pinned=pinned or bool(rooms), pinned_in=tuple(rooms), status=status)


async def quotable(rules: RoomRules, scope: Scope, fact: Fact) -> Fact:
    """Returns a fact that is narrowed for a place, without its words if they are from talk that is hidden there."""
    if not fact.rooms or (scope.private and fact.person == scope.person):
        return fact
    since = await rules.hidden_before(scope, fact.rooms[0])
    is_hidden = since is not None and first_heard(fact) < since
    return changed(fact, text="", value="", entities=(), details={}, calendar_event=None) if is_hidden else fact


async def quotable_change(rules: RoomRules, change: Change) -> Change:
    scope = Scope(change.person, change.room)
    old, new = [fact and await quotable(rules, scope, fact) for fact in (change.old, change.new)]
    question = change.question and change.question.model_copy(update={"old": old, "new": new})
    return change.model_copy(update={"old": old, "new": new, "question": question})


async def unaware_rooms(rules: RoomRules, fact: Fact, told: tuple[str, ...]) -> tuple[str, ...]:
    """Returns the fact's rooms that cannot read news which only the `told` rooms have. With none, it is private."""
    if not told and fact.is_personal:  # A person's private word about themselves counts in every room.
        return ()
    others = [room for room in fact.rooms if room not in told]
    return tuple([room for room in others if not any([await rules.may_read(room, source) for source in told])])


async def limits_on(rules: RoomRules, person: str, old: Fact, new: Fact | None, told: tuple[str, ...]) -> Limits:
    """Returns the limits on a change that `person` makes in the `told` rooms, or with none, in private."""
    unaware = await unaware_rooms(rules, old, told)
    affected = [] if old.is_personal and old.person == person and not told else old.rooms
    refusing = [
        room
        for room in affected
        if room not in unaware and not await rules.may_change(person, room, seen_from(old, room))
    ]
    # A member's claim must not hide what the room has from another room, either.
    hides = (
        bool(unaware)
        and old.person != person
        and any([await is_claim(rules, person, room) for room in told if room not in old.rooms])
    )
    is_unseen = new is not None and bool(await unaware_rooms(rules, new, old.rooms))
    is_elsewhere = old.person != person and set(old.rooms).isdisjoint(told)
    offer_to = old.rooms if is_elsewhere and len(unaware) < len(old.rooms) and told else ()
    return Limits(unaware, tuple(refusing), bool(refusing) or hides, is_unseen, offer_to)
