"""Applies the rule to a change, and records the change. The package's docstring shows how a feature uses it."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from pydantic import BaseModel

from bot.core.context import UserContext
from bot.core.identity.models import Person, Room
from bot.core.identity.repository import PersonRepository, RoomRepository
from bot.core.payloads import StoredPayload
from bot.core.ports import SharedThing
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.names import distinct_name
from bot.core.services.people.platform_cache import PlatformOutage
from bot.core.services.reaching.service import ReachService
from bot.core.services.shared import notifications
from bot.core.services.shared.formatting import why_denied
from bot.core.services.shared.joining import joined, proposal_of
from bot.core.services.shared.models import (
    IRREVERSIBLE,
    ChangeRequest,
    Denial,
    Fields,
    JournalEntry,
    ProposedChange,
    ThingChange,
    private_thing,
)
from bot.core.services.shared.policy import Ruling, decide
from bot.core.services.shared.repository import ChangeRequestRepository, JournalRepository, LockRepository
from bot.core.services.shared.reverters import Reverters
from bot.core.turn import NotAllowed, Turn
from bot.infra.owned import Sourced
from memory.documents import Saved

REQUESTS_KEPT = timedelta(days=14)

_DAY = timedelta(days=1)
_MOST_REQUESTS_BY_ONE = 5  # This limit and the next count a room's requests of the last day.
_MOST_UNANSWERED = 20
_MOST_ADMINS_ASKED = 5


@dataclass
class SharedThingService:
    """Call `check` and `record` in the change's own transaction. The other methods only read."""

    journal: JournalRepository
    requests: ChangeRequestRepository
    locks: LockRepository
    membership: MembershipService
    reach: ReachService
    people: PersonRepository
    rooms: RoomRepository
    reverters: Reverters

    async def check(self, turn: Turn, thing: SharedThing, proposal: ProposedChange | None = None) -> Denial | None:
        """Returns None if the change may be made. If it needs approval, the proposal is sent off as a request."""
        denial = await self.denial(turn, thing)
        if denial is None or proposal is None:
            return denial
        if denial.reason == "not_yours":
            return await self._request(turn, thing, denial.room, proposal)
        if denial.reason == "elsewhere" and proposal.is_partial:
            if earlier := turn.work.offered_changes.get(key := (turn.person.id, thing.room, thing.key)):
                proposal = joined(turn, thing, earlier, proposal)
            turn.work.offered_changes[key] = proposal
        return replace(denial, proposal=proposal)

    async def require(self, turn: Turn, thing: SharedThing) -> None:
        """Raises `NotAllowed` unless the person may change the thing."""
        if denial := await self.denial(turn, thing):
            raise NotAllowed(why_denied(turn, denial))

    async def require_admin(self, user: UserContext, room: Room, *, even_if_trusted: bool = False) -> None:
        """Raises `NotAllowed` if the room is moderated and the person is not one of its admins."""
        if (even_if_trusted or room.is_moderated) and not await self.membership.administers(user, room):
            raise NotAllowed(user.t("shared.for_admins" if even_if_trusted else "shared.moderated", room=room.title))

    async def denial(self, turn: Turn, thing: SharedThing) -> Denial | None:
        """Like `check`, but it asks nobody."""
        if not thing.room:
            return None
        is_here = turn.room is not None and turn.room.id == thing.room
        if (room := turn.room if is_here else await self.rooms.get(thing.room)) is None:
            raise LookupError(f"A {thing.kind} belongs to the room {thing.room}, which is not stored.")
        if not is_here and not await self.membership.includes(room, turn.person):
            return Denial("not_a_member", thing, room)
        if turn.room and not is_here:
            return Denial("elsewhere", thing, room)
        match await self._ruling(turn.approved_by or turn.person, thing, room):
            case Ruling.ALLOWED:
                return None
            case Ruling.NEEDS_APPROVAL:
                return Denial("not_yours", thing, room)
            case Ruling.ADMINS_ONLY:
                return Denial("admins_only", thing, room)
            case Ruling.LOCKED:
                return Denial("locked", thing, room)

    async def allows(self, member: Person, thing: SharedThing, room: Room) -> bool:
        """Whether a member's role lets them change the thing, wherever they ask."""
        return await self._ruling(member, thing, room) is Ruling.ALLOWED

    async def denials(self, turn: Turn, things: Sequence[SharedThing]) -> list[Denial | None]:
        """Returns the `denial` of each of many things of one kind and room, with few queries."""
        locked = await self.locks.keys(things[0].room) if things and things[0].room else set()
        alike: dict[object, Denial | None] = {}
        found = []
        for thing in things:
            if (group := (thing.maker, thing.part_of, thing.key in locked)) not in alike:
                alike[group] = await self.denial(turn, thing)
            found.append((denial := alike[group]) and replace(denial, thing=thing))
        return found

    async def members_among(self, room: Room | None, people: Iterable[str]) -> dict[str, str]:
        """Returns the names, by id, of those whose words are only their own claim: a moderated room's non-admins."""
        if room is None or not room.is_moderated:
            return {}
        found = {id: person for id in set(people) if (person := await self.people.get(id))}
        admins = set[str]()
        with suppress(PlatformOutage):  # Nobody's words then count as an admin's.
            admins = {id for id, person in found.items() if await self.membership.is_admin(person, room)}
        return {id: person.name for id, person in found.items() if id not in admins}

    async def senders(self, documents: Sequence[Saved]) -> dict[str, str]:
        """Returns, by the id of each document of a moderated room, its sender's name."""
        rooms = await self.rooms.some(list({one.room for one in documents if one.room}))
        sent = [one for one in documents if any(room.id == one.room and room.is_moderated for room in rooms)]
        names = await self.names(one.person for one in sent)
        return {one.id: names[one.person] for one in sent if one.person in names}

    async def names(self, people: Iterable[str | None]) -> dict[str, str]:
        """Returns names by id. Two people of one name can be told apart."""
        found = await self.people.some(list(set(filter(None, people))))
        return {person.id: distinct_name(person, found) for person in found}

    async def record(self, turn: Turn, *changes: ThingChange) -> list[JournalEntry]:
        """Adds the changes to the journal, and tells each maker once of those that someone else made."""
        changes = tuple(change for change in changes if change.thing.room or turn.cause == "request")
        if not changes or turn.cause == "undo":
            return []
        earlier, start = await self.journal.contributors([change.thing for change in changes]), time.time_ns()
        entries = [_entry(turn, change, earlier[change.thing.key], start + at) for at, change in enumerate(changes)]
        await self.journal.add(entries)
        news: dict[tuple[str, str], list[JournalEntry]] = {}
        for change, entry in zip(changes, entries, strict=True):
            if change.thing.maker and entry.room and not change.is_routine:
                news.setdefault((change.thing.maker, entry.room), []).append(entry)
        for (maker, room), theirs in news.items():
            await self.tell(turn, maker, room, theirs)
        return entries

    async def has_recorded(self, turn: Turn, thing: SharedThing) -> bool:
        """Whether this request has changed the thing already, as in an attempt that was interrupted."""
        return any(entry.key == thing.key for entry in await self.journal.of_step(turn.person.id, turn.step))

    async def record_fields(self, turn: Turn, thing: SharedThing, before: Fields, after: Fields, now: str = "") -> None:
        """Records those fields of a setting that have changed, if any has."""
        if changed := [name for name in after if after[name] != before[name]]:
            old, new = ({name: fields[name] for name in changed} for fields in (before, after))
            await self.record(turn, ThingChange(thing, "change", old, new, now))

    async def record_irreversible(self, turn: Turn, kind: str) -> None:
        """Records an act that cannot be taken back, so that /undo names it and does not reach past it unasked."""
        await self.record(turn, ThingChange(private_thing(kind), "add", reverter=IRREVERSIBLE))

    async def set_lock(self, turn: Turn, thing: SharedThing, *, locked: bool) -> None:
        """The caller checks that the person is an admin."""
        if await self.locks.switch(thing, locked=locked):
            before, after = {"locked": not locked}, {"locked": locked}
            await self.record(turn, ThingChange(thing, "lock" if locked else "unlock", before, after, reverter="lock"))

    async def tell(self, turn: Turn, person: str, room_id: str, entries: Sequence[JournalEntry]) -> None:
        """Tells a member of changes to their things, unless they made or approved them."""
        knows = {turn.person.id, turn.approved_by and turn.approved_by.id}
        if person in knows:
            return
        maker, room = await self.people.get(person), await self.rooms.get(room_id)
        if maker and room and maker.id not in knows and await self._is_present(maker, room):
            reverters = [self.reverters.get(entry.reverter) for entry in entries if entry.step]
            can_undo = any(reverter and not reverter.for_admins for reverter in reverters)
            notifications.tell_maker(turn, maker, room, entries, with_undo=can_undo and not room.is_moderated)

    async def _ruling(self, member: Person, thing: SharedThing, room: Room) -> Ruling:
        maker = await self._maker(thing)
        facts = {
            "is_maker": maker is not None and maker.id == member.id,
            "is_moderated": room.is_moderated,
            "is_locked": await self.locks.covers(thing),
            "shapes_kith": thing.shapes_kith,
        }
        if decide(is_admin=False, **facts) is Ruling.ALLOWED:  # The platform need not be asked, and may be away.
            return Ruling.ALLOWED
        return decide(is_admin=await self.membership.is_admin(member, room), **facts)

    async def _request(self, turn: Turn, thing: SharedThing, room: Room, proposal: ProposedChange) -> Denial:
        since, task = turn.now - _DAY, turn.work.task_id or turn.work.id
        unanswered = await self.requests.unanswered(room.id, since)
        earlier = next((one for one in unanswered if (one.thing.key, one.person) == (thing.key, turn.person.id)), None)
        if earlier and proposal.is_partial and earlier.task == task:
            proposal = joined(turn, thing, proposal_of(earlier), proposal)
            if earlier.thing.maker != thing.maker:  # One of the changes is not the maker's to approve.
                thing = thing.model_copy(update={"maker": None})
        elif earlier:
            return Denial("already_requested", thing, room)
        elif await self.requests.count_not_approved(turn.person.id, room.id, since) >= _MOST_REQUESTS_BY_ONE:
            return Denial("too_many_requests", thing, room)
        elif len(unanswered) >= _MOST_UNANSWERED:
            return Denial("room_is_busy", thing, room)
        maker = await self._maker(thing)
        is_reachable = (
            maker and await self._is_present(maker, room) and not await self.reach.has_blocked(maker, turn.person)
        )
        makers = [maker] if maker and is_reachable else []
        admins = [await self.people.stored(one) for one in (await self.membership.admins(room))[:_MOST_ADMINS_ASKED]]
        if not (asked := list({person.id: person for person in (*makers, *admins)}.values())):
            return Denial("nobody_to_ask", thing, room)
        request = ChangeRequest(
            person=turn.person.id,
            room=room.id,
            at=turn.now,
            thing=thing,
            action=proposal.action,
            words=proposal.words,
            payload=StoredPayload.of(proposal.payload),
            asked_in=turn.address,
            proposal=proposal.id,
            task=task if proposal.is_partial else None,
            contributors=[maker.id] if maker else [],
            derived_from=[*(earlier.derived_from if earlier else ()), *turn.derived_from, *thing.sources],
            shown=turn.work.shown,
        )
        if earlier:  # Its buttons must not approve words that their message did not show.
            await self.requests.delete(earlier)
        await self.requests.save(request, keep=REQUESTS_KEPT)
        for person in asked:
            notifications.ask_for_approval(turn, person, room, request)
        return Denial("requested", thing, room, proposal, asked)

    async def _maker(self, thing: SharedThing) -> Person | None:
        return await self.people.get(thing.maker) if thing.maker else None

    async def _is_present(self, person: Person, room: Room) -> bool:
        return not person.removed and await self.membership.includes(room, person)


def _entry(turn: Turn, change: ThingChange, earlier: set[str], order: int) -> JournalEntry:
    thing, states = change.thing, [state for state in (change.before, change.after) if isinstance(state, Sourced)]
    entry = JournalEntry(
        person=turn.person.id,
        room=thing.room or None,
        at=turn.now,
        action=change.action,
        kind=thing.kind,
        key=thing.key,
        approved_by=turn.approved_by.id if turn.approved_by else None,
        step="" if change.action == "undo" else turn.step,
        tool_call=turn.tool_call,
        order=order,
        is_routine=change.is_routine,
        reverter=thing.kind if change.reverter is None else change.reverter,
        awaits_undo=turn.cause == "request" and change.action != "undo",
    )
    if change.action == "erase":  # The journal must not keep what has just been erased.
        return entry.model_copy(update={"reverter": IRREVERSIBLE})
    sources = [*turn.derived_from, *thing.sources, *(id for state in states for id in state.derived_from)]
    entry.derived_from = list(dict.fromkeys(sources))
    entry.shown = list(dict.fromkeys(id for state in states for id in state.shown))
    entry.contributors = sorted({*earlier, *change.names, *filter(None, [thing.maker])} - {turn.person.id})
    entry.thing, entry.now = thing, change.now
    entry.before, entry.after = _as_json(change.before), _as_json(change.after)
    return entry


def _as_json(state: BaseModel | Fields | None) -> dict[str, Any] | None:
    return state.model_dump(mode="json") if isinstance(state, BaseModel) else dict(state) if state else None
