"""Sums the model's use by person, room and purpose, and forecasts a month."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from bot.core import PersonRepository
from bot.core.identity.repository import RoomRepository
from bot.features.usage.models import UsageLine, UsageReport
from bot.infra.models.usage import IMPORT, Dimension, Meter, Usage
from memory.clock import Clock

MONTH_DAYS = 30
_PACE_DAYS = 7


@dataclass
class UsageReporter:
    meter: Meter
    people: PersonRepository
    rooms: RoomRepository
    clock: Clock

    async def of_person(self, person: str) -> UsageReport:
        return await self._report(MONTH_DAYS, ("room", "purpose"), person=person)

    async def of_room(self, room: str) -> UsageReport:
        """It has no split by person, since a member may see nobody's use but their own."""
        return await self._report(MONTH_DAYS, ("purpose",), room=room)

    async def of_everyone(self, days: int = MONTH_DAYS) -> UsageReport:
        """Only owners may see it."""
        return await self._report(days, ("person", "room", "purpose"))

    async def _report(
        self, days: int, dimensions: tuple[Dimension, ...], person: str | None = None, room: str | None = None
    ) -> UsageReport:
        splits = {by: await self._named(by, await self.meter.split(days, by, person, room)) for by in dimensions}
        today, total = await self.meter.total(1, person, room), await self.meter.total(days, person, room)
        return UsageReport(today, total, await self._forecast(person, room), splits)

    async def _named(self, by: Dimension, split: dict[str | None, Usage]) -> list[UsageLine]:
        ids, names = [key for key in split if key], dict[str | None, str]()
        if by == "person":
            names = {person.id: person.name for person in await self.people.some(ids)}
        elif by == "room":
            names = {room.id: room.title for room in await self.rooms.some(ids)}
        return [UsageLine(key, names.get(key, ""), usage) for key, usage in split.items()]

    async def _forecast(self, person: str | None, room: str | None) -> Usage:
        """An import happens once, so it is left out. So are the days before the first use."""
        now, days = self.clock.now(), await self.meter.daily(MONTH_DAYS, person, room)
        if not days:
            return Usage()
        start = max(datetime.fromisoformat(days[0].day).date(), now.date() - timedelta(_PACE_DAYS - 1))
        elapsed = (now - datetime.combine(start, datetime.min.time(), UTC)) / timedelta(days=1)
        imported = (await self.meter.split(_PACE_DAYS, "purpose", person, room)).get(IMPORT, Usage())
        recent, times = (await self.meter.total(_PACE_DAYS, person, room)).minus(imported), MONTH_DAYS / max(1, elapsed)
        counts = {name: round(getattr(recent, name) * times) for name in ("calls", "tokens", "unpriced_tokens")}
        return Usage.model_validate(counts | {"cost": max(0, recent.cost * times)})
