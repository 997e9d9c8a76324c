"""Starts exports and imports, and starts and stops the learning from what was imported."""

from dataclasses import dataclass

from bot.core import Person, PersonRepository, Scheduler, UserContext
from bot.core.personal_data import ExportRecord
from bot.core.ports import CalendarImport, Reminders
from bot.core.registry import PluginRegistry
from bot.core.services.events.service import EventService
from bot.core.turn_factory import TurnFactory
from bot.features.transfer.events import EventImporter
from bot.features.transfer.importer import Importer
from bot.features.transfer.learner import ImportLearner
from bot.features.transfer.models import Estimate, EventImport, ExportData, ImportTally, LearnImported
from bot.features.transfer.repository import EventImportRepository
from bot.infra.database import Transactions
from bot.infra.i18n import Translator
from bot.infra.models import Models
from bot.timeparse.zones import region_of
from memory.memory import Memory

_LEARNING_PREFERENCE = "studying"


def is_learning(person: Person) -> bool:
    """Whether the person has agreed that a model reads their imports, and has not stopped it since."""
    return bool(person.preferences.get(_LEARNING_PREFERENCE))


def regions_of(user: UserContext) -> set[str]:
    """Returns the regions that the person's language and time zone point to."""
    return set(filter(None, [user.person.region, region_of(user.zone)]))


@dataclass
class TransferService:
    learner: ImportLearner
    calendar: CalendarImport
    memory: Memory
    models: Models
    people: PersonRepository
    registry: PluginRegistry
    scheduler: Scheduler
    transactions: Transactions
    events: EventService
    event_imports: EventImportRepository
    turns: TurnFactory
    reminders: Reminders

    def importer(self, user: UserContext, me: str, tally: ImportTally, t: Translator) -> Importer:
        parts = self.memory, self.people, self.calendar, self.learner, self.registry.personal_data, self.transactions
        events = EventImporter(self.events, self.event_imports, self.memory, self.turns, self.reminders)
        return Importer(user, me, tally, t, *parts, events)

    async def restore_event_import(self, user: UserContext, record: ExportRecord) -> bool:
        mark = EventImport.model_validate(record | {"person": user.person.id, "is_restored": True})
        if is_new := await self.event_imports.get(mark.person, mark.id) is None:
            await self.event_imports.save(mark)
        return is_new

    async def export_soon(self, user: UserContext) -> None:
        """Queues an export. It is sent to the context's place, which must be private."""
        await self.scheduler.schedule(user.address, f"export:{user.person.id}", ExportData(), user.now)

    async def left_to_learn(self, user: UserContext) -> Estimate | None:
        """Returns None if nothing that was imported waits for a model, or if no model can learn from it."""
        estimate = await self.learner.estimate(user)
        return estimate if estimate.waiting and self.models.can.learn else None

    async def set_learning(self, person: Person, on: bool) -> None:
        await self.people.prefer(person, _LEARNING_PREFERENCE, on)

    async def learn_soon(self, user: UserContext, *, with_model: bool) -> None:
        timer = f"study:{user.person.id}{user.scope.room or ''}"
        await self.scheduler.schedule(user.address, timer, LearnImported(with_model=with_model), user.now)

    async def stop_learning(self, user: UserContext) -> bool:
        """Returns whether there was anything to stop. In a room, only that room's import counts."""
        if not is_learning(user.person) or (user.room and await self.memory.log.next_in_backlog(user.scope) is None):
            return False
        await self.set_learning(user.person, False)
        return True
