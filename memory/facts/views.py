"""Narrows a fact to what one room may see of it, or to what it is at one moment."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from memory.calendar import CalendarEvent
from memory.types import Change, Claim, Fact, Override, Source


def changed(fact: Fact, **fields: Any) -> Fact:
    return fact.model_copy(update=fields)


def claim_of(fact: Claim) -> Claim:
    return Claim(**{name: getattr(fact, name) for name in Claim.model_fields})


def with_event(fact: Fact, event: CalendarEvent | None) -> Fact:
    return changed(fact, calendar_event=event, **_time_of(event))


def _time_of(event: CalendarEvent | None) -> dict[str, Any]:
    if event is None or event.repeats:
        return {"event_at": None, "all_day": False}
    return {"event_at": event.begins_at, "all_day": event.all_day}


def seen_from(fact: Fact, room: str | None) -> Fact:
    """Returns the fact without anything that was said outside `room`. With no room, it is returned whole."""
    if room is None:
        return fact
    sources = tuple(source for source in fact.sources if source.room == room)
    wording = fact.wordings.get(room)
    return changed(
        _dated_for(room, fact, sources),
        **(dict(wording) | _time_of(wording.calendar_event) if wording else {}),
        rooms=(room,),
        shared_with=(room,) if room in fact.shared_with else (),
        wordings={},
        sources=sources,
        closed_by=fact.closed_by if fact.closed_by and fact.closed_by.room == room else None,
        confirmations=max(1, min(fact.confirmations, len(sources))),
        uses=0,
        used_at=None,
        overrides=tuple(each for each in fact.overrides if each.room == room),
        claimed_in=(room,) if room in fact.claimed_in else (),
        pinned=is_pinned_in(fact, room),
        pinned_in=None,
    )


def is_pinned_in(fact: Fact, room: str) -> bool:
    return fact.pinned and room not in fact.claimed_in and (fact.pinned_in is None or room in fact.pinned_in)


def with_pins_of(new: Fact, old: Fact) -> Fact:
    """Returns a fact that follows `old`, pinned wherever that was. Someone else's private pin does not pass on."""
    rooms = [room for fact in (new, old) for room in fact.rooms if is_pinned_in(fact, room)]
    if not old.pinned or (old.person != new.person and {*rooms}.isdisjoint(new.rooms)):
        return new
    return changed(new, pinned=True, pinned_in=tuple(dict.fromkeys(rooms)))


def _dated_for(room: str, fact: Fact, said_there: Sequence[Source]) -> Fact:
    """Returns the fact without any date from before the room heard of it elsewhere."""
    if (at := fact.shared_at.get(room)) is None:
        is_repeat = said_there and said_there[0] != fact.sources[0]
        return changed(fact, shared_at={}, valid_from=said_there[0].at if is_repeat else fact.valid_from)
    dates = {name: max(at, own) for name in ("valid_from", "valid_to", "learned_at") if (own := getattr(fact, name))}
    return changed(fact, shared_at={room: at}, **dates)


def seen_by(fact: Fact, person: str, room: str | None) -> Fact:
    """Returns the person's own fact whole. Another's is narrowed to `room`, or else to the room where it was said."""
    if fact.person == person:
        return fact
    return seen_from(fact, room if room in fact.rooms else where_said(fact))


def shared_with(fact: Fact, room: str, shared_from: str | None, now: datetime) -> Fact:
    """Returns the fact with one more room. Sharing from a room passes on only the wording that this room sees."""
    wordings = {other: wording for other, wording in fact.wordings.items() if other != room}
    if shared_from in fact.wordings:
        wordings[room] = fact.wordings[shared_from]
    rooms, shared = (tuple(dict.fromkeys([*some, room])) for some in (fact.rooms, fact.shared_with))
    shared_at = fact.shared_at if room in fact.rooms else fact.shared_at | {room: now}
    return changed(fact, rooms=rooms, shared_with=shared, shared_at=shared_at, wordings=wordings)


def ended_by(old: Fact, new: Fact, *, retracts: bool) -> Fact:
    return changed(old, status="retracted" if retracts else "replaced", valid_to=max(old.valid_from, new.valid_from))


def ending_of(fact: Fact, newer: Sequence[Fact]) -> tuple[Fact, Override] | None:
    """Returns the last of the newer facts that ends this one, with the override by which it does."""
    for new in reversed(newer):
        for each in new.overrides_in_force:
            if each.version == fact.version or (each.version in fact.restates and new.learned_at <= fact.learned_at):
                return new, each
    return None


def with_disputes_marked(facts: Sequence[Fact], others: Sequence[Fact] = ()) -> list[Fact]:
    """Returns the facts to show beside `others`. Of two that contradict each other, neither is given as current."""
    live = {fact.version: fact for fact in (*facts, *others) if fact.live}
    sides = {
        side for fact in live.values() for other in fact.contradicts if other in live for side in (fact.version, other)
    }
    return [changed(fact, status="disputed") if fact.version in sides else fact for fact in facts]


def first_heard(fact: Fact) -> datetime:
    """Returns when a room first heard its copy of a fact."""
    return min([fact.learned_at, *(source.at for source in fact.sources)])


def change_seen_from(change: Change, room: str | None) -> Change:
    """Returns the change as `room` may hear it. If the room cannot see every fact in it, it is for the person alone."""
    said_in = change.said_in or room
    if room and not all(room in fact.rooms for fact in (change.old, change.new) if fact):
        room = None

    def narrowed(fact: Fact) -> Fact:
        return seen_from(fact, room) if room else seen_by(fact, change.person, said_in)

    old, new = (fact and narrowed(fact) for fact in (change.old, change.new))
    question = change.question and change.question.model_copy(update={"old": old, "new": new, "room": room})
    return change.model_copy(update={"old": old, "new": new, "question": question, "room": room, "said_in": said_in})


def where_said(fact: Fact) -> str:
    """Returns the first of the fact's rooms in which it was said, or else the first that it was shared with."""
    return next((source.room for source in fact.sources if source.room in fact.rooms), next(iter(fact.rooms), ""))


def at_moment(fact: Fact, now: datetime) -> Fact:
    """A fact is expired from the moment its time is up, whether or not upkeep has run."""
    if fact.live and fact.expires_at and fact.expires_at <= now:
        return changed(fact, status="expired", valid_to=fact.expires_at)
    return fact
