"""Offers open commitments, decisions and scheduled reports to /lock and /handover."""

from dataclasses import dataclass, replace

from bot.core import Person, Room, Turn, UserContext
from bot.core.identity.repository import RoomRepository
from bot.core.ports import Handover, SharedThing, ThingSource
from bot.core.services.shared.facts import as_thing
from bot.features.team.models import Commitment, Tracked
from bot.features.team.report_schedules import ReportScheduleService, report_thing
from bot.features.team.service import TeamService


@dataclass
class TeamThings:
    service: TeamService
    schedules: ReportScheduleService
    rooms: RoomRepository

    @property
    def source(self) -> ThingSource:
        return ThingSource(self._all, Handover(self._held, self._give))

    async def _all(self, user: UserContext, room: Room, _: str) -> list[SharedThing]:
        facts = [item.fact for item in await self._pending(user, room)]
        facts += [item.fact for item in await self.service.decisions(user, [room]) if item.room == room]
        return [*(as_thing(fact, room.id, fact.person) for fact in facts), *await self._reports(user, room)]

    async def _held(self, user: UserContext, room: Room) -> list[SharedThing]:
        things = [as_thing(item.fact, room.id, item.details.owner or None) for item in await self._pending(user, room)]
        for item in await self.service.decisions(user, [room]):
            if item.room == room and item.details.state == "decided":  # A disagreement is its speaker's own opinion.
                things.append(as_thing(item.fact, room.id, item.fact.person))
        return [*things, *await self._reports(user, room)]

    async def _give(self, turn: Turn, thing: SharedThing, receiver: Person) -> None:
        if (room := await self.rooms.get(thing.room)) is None:
            return
        if thing.kind == "decision":
            await self.service.shared.give(turn, thing, receiver)
        elif thing.kind != "commitment":
            await self.schedules.give(turn.in_room(room), thing, receiver)
        else:
            for item in await self._pending(turn, room):
                if item.fact.id == thing.id:
                    await self.service.give_away(turn, item, receiver)

    async def _reports(self, user: UserContext, room: Room) -> list[SharedThing]:
        return [report_thing(user, report) for report in await self.schedules.of_place(replace(user, room=room))]

    async def _pending(self, user: UserContext, room: Room) -> list[Tracked[Commitment]]:
        items = await self.service.commitments(user, [room], finished_since=user.now)
        return [item for item in items if item.room == room and item.details.is_pending]
