"""The rooms that have asked for a weekly summary."""

from pymongo import IndexModel

from bot.features.team.models import WeeklySummary
from bot.infra.repository import OwnedRepository, owned_collection

WEEKLY_SUMMARIES = owned_collection("weekly_summaries", IndexModel("room"))


class WeeklySummaryRepository(OwnedRepository[WeeklySummary]):
    collection = WEEKLY_SUMMARIES
    model = WeeklySummary

    async def of_room(self, room: str) -> WeeklySummary | None:
        return await self._find_one({"room": room})
