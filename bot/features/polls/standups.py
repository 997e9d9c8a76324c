"""Keeps a room's stand-up, and starts a poll for each of its times."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from bot.core import Person, PersonRepository, Room, Scheduler, Turn, UserContext
from bot.core.events import TimezoneChanged
from bot.core.ports import SharedThing
from bot.core.services.people.notifications import NotificationPreferences
from bot.core.services.reaching.service import ReachService
from bot.core.services.shared.models import ChangeAction, Fields, ThingChange, private_thing
from bot.core.services.shared.reverters import ChangedSince
from bot.core.services.shared.service import SharedThingService
from bot.features.polls.models import (
    LONGEST_QUESTION,
    STANDUP_LENGTH,
    Invitation,
    Poll,
    PollRefused,
    Standup,
    StandupDraft,
    StartStandup,
)
from bot.features.polls.repository import StandupRepository
from bot.features.polls.service import PollService, new_poll
from bot.infra.jobs import pools
from bot.timeparse import Schedule, describe_repeat

_LEFT_STANDUPS = "left_standups"  # This preference lists the rooms whose stand-up does not ask the person.
_STARTED_WITHIN = timedelta(days=1)  # After downtime, an older time is too late for every zone.


def _time_for(member: UserContext, schedule: Schedule, at: datetime) -> datetime:
    """A time of day is each member's own, unless it was given with a zone. Their quiet hours end first."""
    zone, is_own = ZoneInfo(member.zone), schedule.needs_zone and not schedule.zone_named
    theirs = schedule.wall_time(at).replace(tzinfo=zone) if is_own else at.astimezone(zone)
    return NotificationPreferences.of(member).after_quiet_hours(theirs)


@dataclass
class StandupService:
    """Call `members` outside a transaction, and the methods that change something inside one."""

    standups: StandupRepository
    service: PollService
    reach: ReachService
    people: PersonRepository
    shared: SharedThingService
    scheduler: Scheduler

    async def members(self, room: Room) -> list[Person]:
        """Returns those who are to be asked. Raises `Unreachable` if the room is too large."""
        everyone = await self.reach.everyone_in(room)
        return [person for person in everyone if room.id not in person.preferences.get(_LEFT_STANDUPS, ())]

    async def set(self, turn: Turn, draft: StandupDraft, sources: Sequence[str]) -> None:
        """A repeating stand-up replaces the room's earlier one. Raises `PollRefused` or `NotAllowed`."""
        room, schedule, question = draft.room, draft.schedule, draft.question
        await self.shared.require_admin(turn, room)
        if len(question) > LONGEST_QUESTION:
            raise PollRefused("long_question", limit=LONGEST_QUESTION)
        if schedule.repeats_within_a_day:
            raise PollRefused("too_often")
        running = await self.service.polls.standups_in(room.id)
        if running and not schedule.repeats:
            raise PollRefused("standup_running")
        # Nobody is asked twice on the day on which it is changed.
        since = max([turn.now, *(poll.deadline for poll in running if poll.has_begun)])
        first = next(schedule.occurrences_after(since), schedule.first)
        place = {"person": turn.person.id, "room": room.id, "derived_from": list(sources)}
        standup = Standup(question=question, schedule=schedule, next_at=first, shown=turn.work.shown, **place)
        if not schedule.repeats:
            return await self.service.add(turn, self._next_poll(turn, standup, draft.members))
        earlier = await self.standups.of_room(room.id)
        await self._replace(turn, earlier, standup, describe_repeat(schedule, turn.t.language))
        return await self._check_at(turn, room.id)

    async def stop(self, turn: Turn, room: Room) -> bool:
        """Returns whether there was a stand-up. Those who have been asked today can still answer."""
        await self.shared.require_admin(turn, room)
        if earlier := await self.standups.of_room(room.id):
            await self._replace(turn, earlier, None)
        for poll in (running := await self.service.polls.standups_in(room.id)):
            begun = [each for each in poll.invitations if each.step in ("asked", "nudged")]
            if asked := [each.model_copy(update={"step": "nudged"}) for each in begun]:
                await self.service.save(poll.model_copy(update={"invitations": asked}), turn.now)
            else:
                await self.service.end(turn, poll, cancels=True)
        return bool(earlier or running)

    async def start_if_due(self, turn: Turn, members: Sequence[Person]) -> bool:
        """Starts the next poll if the first member's time has come, and returns whether it had."""
        if (standup := await self.standups.of_room(turn.scope.room or "")) is None:
            return False
        poll = self._next_poll(turn, standup, members)
        if (first := min((each.ask_at for each in poll.invitations), default=standup.next_at)) > turn.now:
            await self._check_at(turn, standup.room, first)
            return False
        if members:
            await self.service.save(poll, turn.now)
        await self._go_on_after(turn, standup, max(standup.next_at, turn.now - _STARTED_WITHIN))
        return True

    async def skip(self, turn: Turn, standup: Standup) -> None:
        """Passes over the time that may have been started. One that is further off was set by a wrong clock."""
        is_near = standup.next_at < turn.now + _STARTED_WITHIN
        await self._go_on_after(turn, standup, max(standup.next_at, turn.now) if is_near else turn.now)

    async def resume(self, turn: Turn, restored: Sequence[Standup]) -> None:
        """Goes on with a stand-up that /undo has brought back, unless the room has a newer one."""
        if len(await self.standups.in_rooms([restored[0].room])) > 1:
            raise ChangedSince
        await self._go_on_after(turn, restored[0], max(turn.now, restored[0].next_at - timedelta(seconds=1)))

    async def follow_zone(self, changed: TimezoneChanged) -> None:
        for standup in await self.standups.in_rooms(changed.turn.person.rooms):
            await self.scheduler.bring_forward(f"standup:{standup.room}")

    async def set_left(self, turn: Turn, rooms: Sequence[str], *, left: bool) -> None:
        thing = private_thing("standup_part")
        before = await self.read_left(turn, thing)
        after = {"rooms": sorted({*before["rooms"], *rooms} if left else {*before["rooms"]} - {*rooms})}
        await self.write_left(turn, thing, after)
        await self.shared.record_fields(turn, thing, before, after)
        for tally in await self.service.asking(turn.person) if left else ():
            poll, invitation = tally.poll, tally.invitation_of(turn.person)
            if poll.kind == "standup" and poll.room in rooms and invitation and not tally.answer_of(turn.person):
                poll.invitations.remove(invitation)
                await self.service.save(poll, turn.now)

    async def read_left(self, turn: Turn, _: SharedThing) -> Fields:
        person = await self.people.get(turn.person.id) or turn.person
        return {"rooms": person.preferences.get(_LEFT_STANDUPS, [])}

    async def write_left(self, turn: Turn, _: SharedThing, fields: Fields) -> None:
        await self.people.prefer(turn.person, _LEFT_STANDUPS, fields["rooms"])

    async def things(self, _: UserContext, room: Room, words: str = "") -> list[SharedThing]:
        return [standup.thing for standup in await self.standups.in_rooms([room.id])]

    async def give(self, turn: Turn, thing: SharedThing, receiver: Person) -> None:
        standup, room = await self.standups.of_room(thing.room), await self.service.rooms.get(thing.room)
        if standup and room:
            await self.standups.delete(standup)
            await self.standups.save(
                standup.model_copy(update={"person": receiver.id, "derived_from": [], "shown": []})
            )
            await self._check_at(turn.in_room(room).for_person(receiver), room.id)

    async def _go_on_after(self, turn: Turn, standup: Standup, moment: datetime) -> None:
        if next_at := next(standup.schedule.occurrences_after(moment), None):
            await self.standups.save(standup.model_copy(update={"next_at": next_at}))
            await self._check_at(turn.for_person(await self.people.get(standup.person) or turn.person), standup.room)
        else:
            await self.standups.delete(standup)

    def _next_poll(self, turn: Turn, standup: Standup, members: Sequence[Person]) -> Poll:
        times = {member.id: _time_for(turn.for_person(member), standup.schedule, standup.next_at) for member in members}
        return new_poll(
            turn,
            standup.question,
            kind="standup",
            invitations=[Invitation(person=id, room=standup.room, ask_at=at) for id, at in times.items()],
            deadline=max(times.values(), default=standup.next_at) + STANDUP_LENGTH,
            derived_from=[standup.id, *standup.derived_from],
        )

    async def _replace(self, turn: Turn, earlier: Standup | None, new: Standup | None, now: str = "") -> None:
        standup = earlier or new
        assert standup
        await self.shared.require(turn, standup.thing)
        if earlier:
            await self.standups.delete(earlier)
        if new:
            await self.standups.save(new)
        action: ChangeAction = "add" if earlier is None else "change" if new else "remove"
        await self.shared.record(turn, ThingChange(standup.thing, action, earlier, new, now))

    async def _check_at(self, turn: Turn, room: str, at: datetime | None = None) -> None:
        await self.scheduler.schedule(turn.address, f"standup:{room}", StartStandup(), at or turn.now, pool=pools.TIMED)
