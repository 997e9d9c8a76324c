"""Puts reminders back on their schedules after they were sent by a clock that was ahead."""

from dataclasses import dataclass
from datetime import datetime
from functools import partial

from bot.core import Scheduler, Turn, say
from bot.core.context import Address
from bot.core.events import ClockJumpUndone
from bot.features.reminders.care.doses import DoseService
from bot.features.reminders.models import Reminder, SentEarly
from bot.features.reminders.repository import ReminderRepository
from bot.infra.database import Transactions
from bot.infra.jobs import pools
from memory.clock import Clock


@dataclass
class ClockJumpRepair:
    reminders: ReminderRepository
    scheduler: Scheduler
    transactions: Transactions
    clock: Clock
    doses: DoseService

    async def bring_back(self, undone: ClockJumpUndone) -> None:
        chats: dict[str, Address] = {}
        for reminder in await self.reminders.touched_after(self.clock.now()):
            if await self.transactions.transaction(partial(self._rewind, reminder.person, reminder.id, undone.until)):
                chats[reminder.room or reminder.person] = reminder.address
        for chat, address in chats.items():
            await self.scheduler.schedule(
                address, f"sent early:{chat}", SentEarly(), self.clock.now(), pool=pools.TIMED
            )

    async def tell(self, turn: Turn, _: SentEarly) -> None:
        say(turn, turn.t("reminders.sent_early"))

    async def _rewind(self, person: str, id: str, until: datetime) -> bool:
        """Returns whether the reminder is now due sooner."""
        reminder, now = await self.reminders.get(person, id), self.clock.now()
        if reminder is None or reminder.touched_at <= now:
            return False
        was_due = reminder.due_at
        rewind(reminder, now)
        if reminder.due_at and reminder.due_at > until:
            return False
        await self.reminders.save_with_timer(reminder)
        await self.doses.forget_unanswered_after(reminder, now)
        return reminder.due_at is not None and (was_due is None or reminder.due_at < was_due)


def rewind(reminder: Reminder, now: datetime) -> None:
    """Undoes `advance`, so that occurrences which are in fact still to come are due again."""
    next_at = next(iter(reminder.schedule.upcoming(now)), None)
    if next_at and next_at != reminder.next_at and reminder.rota:
        reminder.rota = [reminder.rota[-1], *reminder.rota[:-1]]
    reminder.next_at = next_at
    snoozed = reminder.fired_snooze
    reminder.snoozed_until = snoozed if snoozed and snoozed > now else reminder.snoozed_until
    reminder.fired_snooze = reminder.sent_at = reminder.nag_at = None
    reminder.nags, reminder.touched_at = 0, now
