"""Moving, skipping, snoozing, finishing and cancelling: by talking, by command or by button."""

from datetime import timedelta
from functools import partial
from typing import Any

from adapters.events import Command, Message
from bot.core.container import Core
from bot.core.formatting import listing
from bot.core.phrases import has_tools
from bot.core.plugin import Action, Arguments, ChatCommand, Deed, Feature, Pass
from bot.core.questions.models import Choice
from bot.core.turn import Turn
from bot.features.reminders import formatting as wording
from bot.features.reminders.handlers import cancel_all, list_reminders, offer_to_cancel_all
from bot.features.reminders.matching import meant
from bot.features.reminders.repository import Book, Reminder
from bot.infra.i18n import Markup, paragraphs, shortened
from bot.timeparse import (
    AgendaQuery,
    Cancel,
    Done,
    Move,
    ReminderChange,
    Rename,
    Schedule,
    Skip,
    Snooze,
    Unclear,
    moved,
    period,
    read_agenda_question,
    read_change,
)

_SNOOZE = timedelta(minutes=10)
_OFFERED = 4
_KINDS: dict[str, type[ReminderChange]] = {
    kind.__name__.lower(): kind for kind in (Move, Skip, Cancel, Snooze, Done, Rename)
}


class Changing:
    def __init__(self, core: Core, book: Book) -> None:
        self._core = core
        self._book = book

    def feature(self) -> Feature:
        def button(change: ReminderChange) -> Action:
            return Action(lambda turn, arguments: self._pressed(turn, arguments | _stored(change)), atomic=False)

        return Feature(
            commands={"reminders": ChatCommand(self._command, personal=False, atomic=False)},
            actions={
                "reminder.done": button(Done()),
                "reminder.snooze": button(Snooze()),
                "reminder.cancel": button(Cancel()),
                "reminder.refuse": button(Cancel()),
                "reminder.change": Action(self._pressed, atomic=False),
                "reminder.cancel_all": Action(cancel_all),
                "reminder.reschedule": Action(self._ask_new_time),
                "reminder.new_time": Action(self._new_time, atomic=False),
            },
            shortcut=self._shortcut,
        )

    def _shortcut(self, turn: Turn, text: str) -> Deed | None:
        change = read_change(text, turn.now)
        if change is None and not has_tools(turn):
            change = read_agenda_question(text, turn.now)
        return partial(self._talk, turn, change) if change else None

    async def _command(self, turn: Turn, words: str) -> None:
        change = read_change(words, turn.now) if words else None
        await self._talk(turn, (change or AgendaQuery(words=words)).model_copy(update={"explicit": True}))

    async def _talk(self, turn: Turn, change: ReminderChange) -> None:
        if isinstance(change, AgendaQuery):
            return await list_reminders(turn, change.words)
        if isinstance(change, Cancel) and change.everything:
            return await offer_to_cancel_all(turn.privately())
        turn = turn.privately() if turn.concealed and not await meant(turn, change) else turn
        found = await meant(turn, change)
        if not found and turn.room and change.explicit:
            turn = turn.privately()
            found = await meant(turn, change)
        if len(found) == 1:
            return await self._permit_and_apply(turn, found[0], change)
        if not found and not change.explicit:
            raise Pass
        return self.ask_which(turn, found, change) if found else turn.say(turn.t("reminders.not_found"))

    def ask_which(self, turn: Turn, found: list[Reminder], change: ReminderChange) -> None:
        lines = [wording.line(turn, reminder) for reminder in found]
        choices = [
            Choice(f"{number}. {shortened(reminder.text, 30)}", "reminder.change", reminder.name | _stored(change))
            for number, reminder in enumerate(found[:_OFFERED], 1)
        ]
        turn.say(paragraphs(turn.t("reminders.which"), listing(turn, lines, _OFFERED, numbered=True)), *choices)

    async def may_change(self, turn: Turn, reminder: Reminder) -> bool:
        ids = [turn.person.id, *await self._core.people.former_ids(turn.person)]
        return reminder.person in ids or reminder.named in ids or bool(turn.room and await turn.administers(turn.room))

    async def _pressed(self, turn: Turn, arguments: Arguments) -> None:
        reminder = await self._book.get(arguments["maker"], arguments["id"])
        if reminder is None:
            return turn.say(turn.t("reminders.gone"))
        return await self._permit_and_apply(
            turn, reminder, _KINDS[arguments["kind"]].model_validate(arguments["change"])
        )

    async def _permit_and_apply(self, turn: Turn, reminder: Reminder, change: ReminderChange) -> None:
        if not await self.may_change(turn, reminder):
            return turn.say(turn.t("reminders.not_yours"))

        async def apply() -> None:
            await turn.log("command", turn.text or "/reminders")
            await self.apply(turn, reminder, change)

        return await turn.finish(apply)

    async def apply(self, turn: Turn, seen: Reminder, change: ReminderChange) -> Markup:
        """Make the change and tell of it. Call it in a transaction."""
        reminder = await self._book.get(seen.person, seen.id)  # it may have fired since
        if reminder is None or (turn.room and reminder.room != turn.room.id):
            text = turn.t("reminders.gone")
        elif isinstance(change, Cancel) or (isinstance(change, Done) and not reminder.schedule.repeats):
            await self._book.delete(reminder)
            text = turn.t(
                "reminders.cancelled" if isinstance(change, Cancel) else "reminders.finished", text=reminder.text
            )
        elif isinstance(change, Rename) and reminder.person != turn.person.id:
            text = turn.t("reminders.only_maker_renames")  # it is sent, or carried out, in its maker's name
        elif isinstance(outcome := self._changed(turn, reminder, change), Unclear):
            await turn.expect("reminder.new_time", reminder.name)
            text = wording.question(turn, outcome)
        else:
            reminder.touched_at = turn.now
            await self._book.save(reminder)
            outcome = outcome if reminder.due_at else "ended"
            text = turn.t(f"reminders.{outcome}", text=reminder.text, when=wording.when(turn, reminder))
        turn.say(text, rests_on=seen.rests_on)
        return text

    def _changed(self, turn: Turn, reminder: Reminder, change: ReminderChange) -> str | Unclear:
        """Alters the reminder and names the outcome."""
        now, schedule = turn.now, reminder.schedule
        if isinstance(change, Move):
            new = moved(schedule, change.words, now)
            if isinstance(new, Unclear) or not new.upcoming(now):
                return new if isinstance(new, Unclear) else Unclear(reason="past")
            if (new.shortest_gap or timedelta.max).total_seconds() < self._core.settings.min_repeat_seconds:
                return Unclear(reason="too_often")
            reminder.reschedule(new, now)
            reminder.anchor = None
            return "moved"
        if isinstance(change, Rename):
            reminder.text, reminder.rests_on = change.what, [*reminder.rests_on, *turn.rests_on]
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

    async def _ask_new_time(self, turn: Turn, arguments: Arguments) -> None:
        await turn.expect("reminder.new_time", arguments)
        turn.say(turn.t("reminders.ask_new_time"))

    async def _new_time(self, turn: Turn, arguments: Arguments) -> None:
        reminder = await self._book.get(arguments["maker"], arguments["id"])
        if reminder is None or "remind" in turn.text.lower() or "提醒" in turn.text:
            raise Pass
        new = moved(reminder.schedule, turn.text, turn.now)
        if not isinstance(new, Schedule) and new.reason in ("missing", "ambiguous"):
            raise Pass
        await self._permit_and_apply(turn, reminder, Move(words=turn.text))


def _stored(change: ReminderChange) -> dict[str, Any]:
    return {"kind": type(change).__name__.lower(), "change": change.model_dump(mode="json")}
