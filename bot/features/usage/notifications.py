"""Tells the owners that the budget is running out, and who or what has spent it."""

from dataclasses import dataclass

from bot.core import PersonRepository
from bot.core.identity.repository import RoomRepository
from bot.core.ports import OwnerNotices
from bot.features.usage import formatting
from bot.features.usage.reports import UsageReporter
from bot.infra.models.spending import BudgetGuard, BudgetNotice
from bot.infra.settings import Settings


@dataclass
class BudgetNotifier:
    reporter: UsageReporter
    guard: BudgetGuard
    notices: OwnerNotices
    people: PersonRepository
    rooms: RoomRepository
    settings: Settings

    async def ids(self) -> list[str]:
        return [owner.id for owner in await self.people.owners(self.settings.owners)]

    async def tell(self, notice: BudgetNotice) -> None:
        person = await self.people.get(notice.person) if notice.person else None
        room = await self.rooms.get(notice.room) if notice.room else None
        name, today = person.name if person else room.title if room else "", await self.reporter.of_everyone(days=1)
        await self.notices.tell_owners(
            lambda owner: formatting.notice(owner, notice, name, today, owner.moment(self.guard.renews_at))
        )
