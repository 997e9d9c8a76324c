"""Keeps a restored reminder from being sent again if it has, or may have, gone off since the backup."""

from dataclasses import dataclass
from datetime import datetime

from bot.core import Reply, Turn, say
from bot.features.reminders.care.doses import DoseService
from bot.features.reminders.delivery import advance, start_round
from bot.features.reminders.models import Reminder, ReminderDue
from bot.features.reminders.repository import ReminderRepository
from bot.infra.jobs.restored import PAST_RUNS_KEY, PastRuns

_MAX_ROUNDS = 1000  # After that many, it no longer matters whose turn it is in a rota.


@dataclass
class RestoredReminders:
    reminders: ReminderRepository
    doses: DoseService

    async def skip(self, turn: Turn, due: ReminderDue) -> None:
        """Passes over the occurrences that were sent. Any that fell due after the last send are still sent, late."""
        reminder = await self.reminders.get(turn.person.id, due.id)
        if reminder is None or reminder.due_at is None:
            return
        past = PastRuns.model_validate(turn.work.job.payload[PAST_RUNS_KEY])
        went_out = past.ran_at if reminder.is_task else past.sent_at
        if went_out and went_out <= turn.now:  # Otherwise a clock that was ahead sent it too early.
            repeats = reminder.next_at and reminder.schedule.upcoming(reminder.next_at)
            # A one-off may have been moved to an earlier time.
            await self._pass_over(reminder, went_out if repeats else max(went_out, reminder.due_at))
        if past.unknown_until and reminder.due_at and reminder.due_at <= past.unknown_until:
            text = turn.t("reminders.maybe_sent", due=turn.moment(reminder.due_at), text=reminder.text)
            say(turn.in_private_chat(), Reply(text, reminder.sources, untrusted=reminder.untrusted))
            await self._pass_over(reminder, past.unknown_until)
        await self.reminders.save_with_timer(reminder, fired=True)

    async def _pass_over(self, reminder: Reminder, until: datetime) -> None:
        if reminder.due_at is None or reminder.due_at > until:
            return
        for at in reminder.upcoming(_MAX_ROUNDS if reminder.rota else 1):
            if at <= until and at != reminder.snoozed_until:
                start_round(reminder, reminder.rota)
        if reminder.keeps_record:
            await self.doses.doubt_open_doses(reminder, until)
            if reminder.next_at and reminder.next_at <= until:
                await self.doses.open_round(reminder, until, in_doubt=True)
            await self.doses.set_alert_timer(reminder)
        advance(reminder, until)
        reminder.nag_at = None  # It may have been marked done since.
