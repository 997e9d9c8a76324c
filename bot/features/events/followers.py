"""Offers coming events to the feature that follows changes of facts: a taxi may be booked for an appointment."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from bot.core import Turn, UserContext
from bot.core.services.events.attribution import concerned_name
from bot.core.services.facts import FactAnnouncer
from bot.core.services.shared.facts import SharedFacts, as_thing
from bot.core.services.shared.followers import Follower, FollowerKey, FollowerReach, ThingRevision
from bot.core.services.shared.models import Denial, ProposedChange
from memory import Fact, NotFound, Scope
from memory.facts.views import with_event
from memory.memory import Memory
from memory.types import new_id


@dataclass
class EventFollowers:
    memory: Memory
    shared: SharedFacts
    announcer: FactAnnouncer

    async def within(self, _: UserContext, reach: FollowerReach) -> list[Follower]:
        facts = [fact for scope in reach.scopes for fact in await self.memory.facts.upcoming(scope, everyone=True)]
        return [_follower(fact) for fact in facts if fact.calendar_event]

    async def get(self, _: UserContext, key: FollowerKey) -> Follower | None:
        with suppress(NotFound):
            fact = await self.memory.facts.get(Scope(key.owner, key.room), key.id)
            return _follower(fact) if fact.live and fact.event_at and fact.calendar_event else None
        return None

    async def revise(
        self, turn: Turn, follower: Follower, revision: ThingRevision, proposal: ProposedChange | None
    ) -> Denial | None:
        """Only the event's owner gets this far."""
        own, record = Scope(turn.person.id), partial(self.announcer.record, turn)
        old = await self.memory.facts.own(own, follower.key.id)
        for seen in await self.memory.room_facts.copies(old):
            if denial := await self.shared.check(turn, await self.shared.thing(seen, seen.rooms[0]), proposal):
                return denial
        if revision.ends:
            await self.memory.facts.retract(own, old.id, record)
            return None
        event = old.calendar_event
        assert old.event_at and event
        at, now = revision.at or old.event_at, turn.clock.now()
        changes: dict[str, object] = {
            "version": new_id(),
            "text": revision.text or old.text,
            "value": "",
            "wordings": {},
        }
        # A room that heard the event in other words must not get these.
        changes["rooms"] = tuple(room for room in old.rooms if room not in old.wordings)
        changes |= {"valid_from": now, "learned_at": now, "derived_from": (*old.derived_from, *revision.derived_from)}
        changes |= {"status": "current", "expires_at": old.expires_at and old.expires_at + (at - old.event_at)}
        local = at.astimezone(event.begins_at.tzinfo).replace(tzinfo=None)
        moved = event.starting(local.date() if event.all_day else local)
        await self.memory.tracked.write(own, with_event(old.model_copy(update=changes), moved), old, record)
        return None


def _follower(fact: Fact) -> Follower:
    room = next(iter(fact.rooms), None)
    return Follower(
        FollowerKey("event", fact.id, fact.person, room),
        fact.text,
        as_thing(fact, room or "", None).sources,
        at=fact.event_at,
        all_day=fact.all_day,
        asks_first=True,
        is_in_owners_name=True,
        states_its_time=True,
        entered_title=fact.calendar_event.title if fact.calendar_event and fact.is_entered else "",
        about=concerned_name(fact),
    )
