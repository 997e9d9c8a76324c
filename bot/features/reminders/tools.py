"""The model's reminder tools."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Literal

from pydantic import Field

from bot.core import Fault, Permission, Tool, ToolContext, ToolFailed, ToolInput, ToolResult, tool
from bot.core.services.people.directory import names_in
from bot.core.tools import in_parts
from bot.features.reminders import formatting
from bot.features.reminders.audience import ReminderAudience
from bot.features.reminders.matching import ReminderMatcher
from bot.features.reminders.models import ReminderDraft
from bot.features.reminders.service import ReminderService
from bot.features.reminders.update import ReminderUpdateService, ask_which, ask_which_move
from bot.timeparse import (
    Anchored,
    Cancel,
    Done,
    Move,
    Readings,
    ReminderChange,
    ReminderRequest,
    Rename,
    Schedule,
    Skip,
    Snooze,
    Unclear,
    moved,
    read_request,
    read_when,
)
from bot.timeparse.checking import rival_move, rival_time
from bot.timeparse.clock_settings import read_clock


class SetReminder(ToolInput):
    """Set a reminder. Kith asks for a missing time."""

    what: str = Field(description="Sent word for word, so keep their own words")
    when: str = Field(
        description='In English: "tomorrow at 9", "every other Friday 18:00", "2027-03-11 09:00", "an hour before the '
        'dentist" (moves with it), "daily at 8, nag me every 10 minutes". Empty if none was given'
    )
    who: str = Field(
        "me", description='"me", "room", or names as they said them, with commas between. In private, a room\'s name'
    )
    in_turn: bool = Field(False, description="Those named take turns")
    tell_me_by: str = Field("", description='To hear if they have not done it: "20:00", or "soon"')
    breaks: list[tuple[date, date]] = Field([], description="First and last day of each pause in a repeat")
    task: bool = Field(False, description="At that time, carry out `what` as a request to you")


class ListReminders(ToolInput):
    """List the reminders here."""

    part: int = Field(1, ge=1)


class ChangeReminder(ToolInput):
    """Change a reminder, also one that has just been sent."""

    which: str = Field(description="Words from its text")
    action: Literal["move", "skip", "snooze", "done", "cancel", "rename"]
    when: str = Field("", description="In English: the new time (only what they said of it), or the period to skip")
    what: str = Field("", description="To rename it: its new text")


@dataclass
class ReminderTools:
    service: ReminderService
    updates: ReminderUpdateService
    matcher: ReminderMatcher
    audience: ReminderAudience

    def all(self) -> list[Tool]:
        return [
            tool("set_reminder", SetReminder, self._set, Permission.CHANGE, seconds=600, confirms=True),
            tool("list_reminders", ListReminders, self._list, Permission.READ),
            tool("change_reminder", ChangeReminder, self._change, Permission.CHANGE, confirms=True),
        ]

    async def _set(self, call: ToolContext, given: SetReminder) -> ToolResult:
        turn = call.turn
        now = turn.said_at
        read = read_request(given.when, now, commanded=True, region=turn.person.region)
        when = read.when if read else Unclear(reason="missing")
        half_read = read is not None and len(read.what.split()) > 1
        if read and isinstance(when, Anchored):  # the words that are no time name the event
            when = when if read.what == when.words else when.model_copy(update={"words": f"{when.words} {read.what}"})
            half_read = half_read and not (await self.service.anchors.events(turn, when)).candidates
        if given.when and (half_read or (isinstance(when, Unclear) and when.reason in ("missing", "ambiguous"))):
            when = await self.service.read_by_model(turn, given.when)
        target: Literal["me", "room", "named"] = (
            "me" if given.who == "me" else "room" if given.who == "room" else "named"
        )
        if target == "named" and not await self.audience.is_a_name(turn, given.who):
            guesses = await self.audience.reach.guesses(turn, given.who)
            if meant := [one.names for one in guesses if not one.text]:
                raise ToolFailed(Fault.LOGIC, f"nobody has just that name. They may mean: {' or '.join(meant)}")
        for first, last in given.breaks:
            if isinstance(when, Schedule):
                days = first, last + timedelta(days=1)
                when = when.skipping(*(datetime.combine(day, time.min, now.tzinfo) for day in days))
        request = ReminderRequest(
            what=given.what,
            when=when,
            target=target,
            name=given.who,
            nag=read.nag if read else None,
            rotates=given.in_turn,
            report=bool(given.tell_me_by),
            report_by=read_clock(given.tell_me_by),
        )
        kind: Literal["reminder", "task"] = "task" if given.task else "reminder"
        draft = await self.audience.addressed(
            turn, ReminderDraft(request=request, kind=kind, said_time=given.when, said_at=now)
        )
        if draft.recipients or draft.room:
            call.require_approval_unless_said(given.what, *names_in(given.who))

        rival = (
            rival_time(call.asked, given.what, when, now, turn.person.region) if isinstance(when, Schedule) else None
        )

        async def take() -> ToolResult:
            if rival and turn.event:
                theirs = draft.timed(rival).model_copy(update={"said": call.asked, "said_time": ""})
                return ToolResult(await self.service.ask_which_time(turn, theirs, draft), shown_to_person=True)
            return ToolResult(await self.service.create(turn, draft), shown_to_person=True)

        return await call.commit(take)

    async def _list(self, call: ToolContext, given: ListReminders) -> str:
        active = [reminder for reminder in await self.audience.all_visible(call.turn) if reminder.due_at]
        if any(reminder.is_outside_text_for(call.turn.person.id) for reminder in active):
            call.note_outside_text()
        call.cite(id for reminder in active for id in reminder.sources)
        lines = [formatting.line(call.turn, one, await self.audience.whose(call.turn, one)) for one in active]
        return in_parts("\n".join(lines), given.part) or "There are none."

    async def _change(self, call: ToolContext, given: ChangeReminder) -> ToolResult:
        turn, which = call.turn, given.which
        changes: dict[str, ReminderChange] = {
            "move": Move(which=which, words=given.when),
            "skip": Skip(which=which, words=given.when),
            "snooze": Snooze(which=which, until=read_when(given.when, turn.said_at) if given.when else None),
            "done": Done(which=which),
            "cancel": Cancel(which=which),
            "rename": Rename(which=which, what=given.what.strip()),
        }
        if given.action == "rename" and not given.what.strip():
            raise ToolFailed(Fault.LOGIC, "what is required")
        change = changes[given.action]
        found = await self.matcher.meant(turn, change)
        if not found.candidates:
            raise ToolFailed(Fault.UNAVAILABLE, "no reminder here has those words; list_reminders shows them")
        if (reminder := found.only) is None:
            ask_which(turn, found.candidates, change)
            return ToolResult("a question about which reminder they mean", shown_to_person=True)
        if not await self.updates.may_change(turn, reminder, change):
            raise ToolFailed(Fault.UNAVAILABLE, "only its maker, its target or an admin may change it")

        if isinstance(change, Rename) and (reminder.via or reminder.room != turn.scope.room):
            call.require_approval_unless_said(change.what)
        rival = rival_move(call.asked, reminder.schedule, given.when, turn.said_at) if given.action == "move" else None
        if rival and isinstance(moved(reminder.schedule, rival, turn.said_at), Readings):
            change, rival = Move(words=rival), None  # their own words get the question that the model's would skip

        async def apply() -> ToolResult:
            if rival:
                ask_which_move(turn, reminder, rival, given.when)
                return ToolResult("a choice between two times", shown_to_person=True)
            return ToolResult(await self.updates.apply(turn, reminder, change), shown_to_person=True)

        return await call.commit(apply)
