"""Moving, renaming, skipping, snoozing, finishing and cancelling a reminder."""

from dataclasses import dataclass
from datetime import timedelta

from adapters.events import Command, Message
from bot.core import Choice, Dismiss, MembershipService, PersonRepository, Turn, listing
from bot.features.reminders import formatting
from bot.features.reminders.models import CancelAllButton, NewTimeAnswer, Reminder, WhichButton
from bot.features.reminders.repository import ReminderRepository
from bot.infra.i18n import Markup, paragraphs, shortened
from bot.timeparse import Cancel, Done, Move, ReminderChange, Rename, Schedule, Skip, Snooze, Unclear, moved, period

_SNOOZE = timedelta(minutes=10)
_OFFERED = 4


@dataclass
class ReminderUpdateService:
    reminders: ReminderRepository
    people: PersonRepository
    membership: MembershipService

    async def may_change(self, turn: Turn, reminder: Reminder) -> bool:
        """It may ask the platform, so call it outside a transaction."""
        ids = [turn.person.id, *await self.people.former_ids(turn.person)]
        if reminder.person in ids or reminder.named in ids:
            return True
        return bool(turn.room and await self.membership.administers(turn, turn.room))

    async def change(self, turn: Turn, maker: str, id: str, change: ReminderChange) -> None:
        """Check the person's right, then make the change and finish the turn."""
        reminder = await self.reminders.get(maker, id)
        if reminder is None:
            return turn.say(turn.t("reminders.gone"))
        if not await self.may_change(turn, reminder):
            return turn.say(turn.t("reminders.not_yours"))

        async def apply() -> None:
            await turn.log("command", turn.request or turn.text)
            await self.apply(turn, reminder, change)

        return await turn.work.commit_and_finish(apply)

    async def apply(self, turn: Turn, seen: Reminder, change: ReminderChange) -> Markup:
        """Make the change and tell of it. Call it in a transaction."""
        reminder = await self.reminders.get(seen.person, seen.id)  # it may have fired since
        if reminder is None or (turn.room and reminder.room != turn.room.id):
            text = turn.t("reminders.gone")
        elif isinstance(change, Cancel) or (isinstance(change, Done) and not reminder.schedule.repeats):
            await self.reminders.delete(reminder)
            outcome_key = "reminders.cancelled" if isinstance(change, Cancel) else "reminders.finished"
            text = turn.t(outcome_key, text=reminder.text)
        elif isinstance(change, Rename) and reminder.person != turn.person.id:
            text = turn.t("reminders.only_maker_renames")  # it is sent, or carried out, in its maker's name
        elif isinstance(outcome := _alter(turn, reminder, change), Unclear):
            text, answer = formatting.question(turn, outcome), reminder.payload(NewTimeAnswer)
            turn.ask(text, on_reply=answer, subject=reminder.text, derived_from=seen.derived_from)
            return text
        else:
            reminder.touched_at = turn.now
            await self.reminders.save_with_timer(reminder)
            outcome = outcome if reminder.due_at else "ended"
            text = turn.t(f"reminders.{outcome}", text=reminder.text, when=formatting.when(turn, reminder))
        turn.say(text, derived_from=seen.derived_from)
        return text

    async def offer_to_cancel_all(self, turn: Turn) -> None:
        if count := sum(bool(reminder.due_at) for reminder in await self.reminders.of_person(turn.person.id)):
            turn.ask(
                turn.t("reminders.confirm_cancel_all", count=count),
                Choice(turn.t("reminders.cancel_all"), CancelAllButton()),
                Choice(turn.t("reminders.keep_it"), Dismiss()),
                yes_or_no=True,
            )
        else:
            turn.say(turn.t("reminders.none"))

    async def cancel_all(self, turn: Turn, _: CancelAllButton) -> None:
        for reminder in await self.reminders.of_person(turn.person.id):
            await self.reminders.delete(reminder)
        turn.say(turn.t("reminders.all_cancelled"))


def ask_which(turn: Turn, found: list[Reminder], change: ReminderChange) -> None:
    lines = [formatting.line(turn, reminder) for reminder in found]
    choices = [
        Choice(f"{number}. {shortened(reminder.text, 30)}", WhichButton.of(reminder, change))
        for number, reminder in enumerate(found[:_OFFERED], 1)
    ]
    text = paragraphs(turn.t("reminders.which"), listing(turn, lines, _OFFERED, numbered=True))
    turn.ask(text, *choices, quotes=[id for reminder in found[:_OFFERED] for id in reminder.sources])


def ask_which_move(turn: Turn, reminder: Reminder, *readings: str) -> None:
    """A model and the grammar read the new time differently."""
    choices = [
        Choice(formatting.time_label(turn, new), WhichButton.of(reminder, Move(words=words)))
        for words in readings
        if isinstance(new := moved(reminder.schedule, words, turn.now), Schedule)
    ]
    question, answer = turn.t("reminders.two_times", text=reminder.text), reminder.payload(NewTimeAnswer)
    turn.ask(question, *choices, on_reply=answer, subject=reminder.text, derived_from=reminder.sources)


def _alter(turn: Turn, reminder: Reminder, change: ReminderChange) -> str | Unclear:
    """Change the reminder in place, and name the outcome."""
    now, schedule = turn.now, reminder.schedule
    if isinstance(change, Move):
        new = moved(schedule, change.words, now)
        if isinstance(new, Unclear) or not new.upcoming(now):
            return new if isinstance(new, Unclear) else Unclear(reason="past")
        if (new.shortest_gap or timedelta.max).total_seconds() < turn.settings.min_repeat_seconds:
            return Unclear(reason="too_often")
        reminder.reschedule(new, now)
        reminder.anchor = None
        return "moved"
    if isinstance(change, Rename):
        reminder.text, reminder.derived_from = change.what, [*reminder.derived_from, *turn.derived_from]
        return "renamed"
    if isinstance(change, Snooze):
        if isinstance(change.until, Unclear):
            return change.until
        pending = reminder.next_at if not schedule.repeats and reminder.next_at else now
        reminder.snoozed_until = change.until.first if change.until else pending + _SNOOZE
        reminder.nag_at = None
        reminder.next_at = reminder.next_at if schedule.repeats else None
        return "snoozed"
    if isinstance(change, Done) and (reminder.sent_at or not isinstance(turn.event, Message | Command)):
        reminder.sent_at = reminder.nag_at = reminder.snoozed_until = None
        return "finished_this_time"
    span = period(change.words, now) if isinstance(change, Skip) and change.words else None
    if isinstance(change, Skip) and change.words and span is None:
        return Unclear(reason="ambiguous")
    if span is None and reminder.next_at:
        span = (reminder.next_at, reminder.next_at + timedelta(seconds=1))
    reminder.reschedule(schedule.skipping(*span) if span else schedule, now)
    return "skipped" if isinstance(change, Skip) else "finished_this_time"
