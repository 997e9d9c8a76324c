"""The reports that rooms and people have scheduled."""

from pymongo import IndexModel

from bot.features.team.models import ScheduledReport
from bot.infra.repository import OwnedRepository, kept_in, owned_collection
from memory import Scope

SCHEDULED_REPORTS = owned_collection("weekly_summaries", IndexModel("room"))


class ScheduledReportRepository(OwnedRepository[ScheduledReport]):
    collection = SCHEDULED_REPORTS
    model = ScheduledReport

    async def of_place(self, scope: Scope) -> list[ScheduledReport]:
        return await self._find(kept_in(scope))
