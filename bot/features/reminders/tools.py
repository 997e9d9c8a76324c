"""The model's reminder tools."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Literal

from pydantic import Field

from bot.core import (
    Fault,
    Permission,
    Tool,
    ToolContext,
    ToolFailed,
    ToolInput,
    ToolResult,
    Turn,
    say,
    tool,
    tool_on_request,
)
from bot.core.services.people.directory import names_in
from bot.core.tools import records_in_parts
from bot.features.reminders import formatting
from bot.features.reminders.audience import ReminderAudience
from bot.features.reminders.care.doses import outcome_of
from bot.features.reminders.care.models import DoseSettled
from bot.features.reminders.care.notifications import confirming
from bot.features.reminders.handlers.create import say_outcomes
from bot.features.reminders.listing import ReminderListing
from bot.features.reminders.matching import ReminderMatcher
from bot.features.reminders.models import ReminderDraft, Settle
from bot.features.reminders.outcomes import ChangeRefused
from bot.features.reminders.repository import ReminderRepository
from bot.features.reminders.service import ReminderService
from bot.features.reminders.update import ReminderUpdateService
from bot.infra.i18n import paragraphs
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
    move_schedule,
    read_request,
    read_when,
)
from bot.timeparse.checking import contradicting_move, contradicting_time, with_stated_event
from bot.timeparse.follow_up import read_told_by


class SetReminder(ToolInput):
    """Kith asks for a missing time."""

    what: str = Field(description="In their own words")
    when: str = Field(
        description='In English: "every other Friday 18:00", "an hour before the dentist", '
        '"daily at 8, nag me every 10 minutes". Empty if not given'
    )
    who: str = Field("me", description='"me", "room", "Tom, my wife", or a room\'s name')
    in_turn: bool = False
    tell_me_by: str = Field("", description='If undone, tell: "me, Tom by 9:30" (later doses too)')
    breaks: list[tuple[date, date]] = Field([], description="First and last day of each pause in a repeat")
    task: bool = Field(False, description="`what` is for you to carry out then")


class ListReminders(ToolInput):
    """List the reminders here."""

    show: bool = Field(False, description="Kith shows them the list")
    part: int = Field(1, ge=1)


class ChangeReminder(ToolInput):
    """Change a reminder, also one that has just been sent."""

    which: str = Field(description="Words from its text")
    action: Literal["move", "skip", "snooze", "done", "cancel", "rename"]
    when: str = Field("", description="In English: only what they said of the new time, or the period to skip")
    what: str = Field("", description="Its new text")


class CancelAllReminders(ToolInput):
    """Ask the person to confirm that all their own reminders are to be cancelled."""


def _read_time(given: SetReminder, now: datetime, region: str | None) -> ReminderRequest | None:
    """A bare "an hour before" counts from the event that the reminder is about."""
    parsed = read_request(given.when, now, commanded=True, region=region)
    if parsed and not parsed.what and isinstance(parsed.when, Unclear):
        completed = read_request(f"{given.when} the event", now, commanded=True, region=region)
        if completed and isinstance(completed.when, Anchored):
            when = completed.when.model_copy(update={"words": given.what})
            return completed.model_copy(update={"what": given.what, "when": when})
    return parsed


@dataclass
class ReminderTools:
    service: ReminderService
    updates: ReminderUpdateService
    matcher: ReminderMatcher
    audience: ReminderAudience
    listing: ReminderListing
    reminders: ReminderRepository

    def all(self) -> list[Tool]:
        return [
            tool("set_reminder", SetReminder, self._set, Permission.CHANGE, seconds=600, confirms=True),
            tool("list_reminders", ListReminders, self._list, Permission.READ, confirms=True),
            tool("change_reminder", ChangeReminder, self._change, Permission.CHANGE, confirms=True),
            tool_on_request(
                "cancel_all_reminders", CancelAllReminders, self._cancel_all, Permission.CHANGE, confirms=True
            ),
        ]

    async def _set(self, call: ToolContext, given: SetReminder) -> ToolResult:
        turn = call.turn
        now = turn.said_at
        parsed = _read_time(given, now, turn.person.region)
        when, event = (parsed.when, parsed.event) if parsed else (Unclear(reason="missing"), None)
        has_unread_words = parsed is not None and len(parsed.what.split()) > 1 and not event
        if stated := with_stated_event(call.asked, when, now, turn.person.region):
            when, event, has_unread_words = stated.when, stated.event, False
        if parsed and isinstance(when, Anchored):  # The words that are not a time name the event.
            when = (
                when if parsed.what == when.words else when.model_copy(update={"words": f"{when.words} {parsed.what}"})
            )
            await self.audience.read_talk_for(turn, when)
            has_unread_words = has_unread_words and not (await self.service.anchors.events(turn, when)).candidates
        if given.when and (has_unread_words or (isinstance(when, Unclear) and when.reason in ("missing", "ambiguous"))):
            when = await self.service.read_by_model(turn, given.when)
        target: Literal["me", "room", "named"] = (
            "me" if given.who == "me" else "room" if given.who == "room" else "named"
        )
        if target == "named" and not await self.audience.is_a_name(turn, given.who):
            guesses = await self.audience.reach.guesses(turn, given.who)
            if names := [guess.names for guess in guesses if not guess.text]:
                raise ToolFailed(Fault.LOGIC, f"nobody has just that name. They may mean: {' or '.join(names)}")
        for first, last in given.breaks:
            if isinstance(when, Schedule):
                days = first, last + timedelta(days=1)
                when = when.skipping(*(datetime.combine(day, time.min, now.tzinfo) for day in days))
        told, report_by = await self._told_by(turn, given.tell_me_by)
        carers = [] if told == "me" else names_in(told)
        request = ReminderRequest(
            what=given.what,
            when=when,
            event=event,
            target=target,
            name=given.who,
            nag=parsed.nag if parsed else None,
            rotates=given.in_turn,
            report=bool(given.tell_me_by) and not carers,
            report_by=report_by,
        )
        kind: Literal["reminder", "task"] = "task" if given.task else "reminder"
        said, said_time = (call.asked, "") if stated else ("", given.when)
        draft = ReminderDraft(request=request, kind=kind, said=said, said_time=said_time, said_at=now)
        draft = await self.audience.addressed(turn, draft.with_carers(carers, report_by))
        if carers:
            call.require_approval_unless_said(given.what, *(name for name in carers if name != "me"))
        if any(draft.recipients.values()) or draft.room:
            call.require_approval_unless_said(given.what, *names_in(given.who))

        contradiction = None
        if isinstance(when, Schedule):
            contradiction = contradicting_time(call.asked, given.what, when, now, turn.person.region)

        async def create() -> ToolResult:
            if contradiction and turn.event:
                by_grammar = draft.with_time(contradiction).model_copy(update={"said": call.asked, "said_time": ""})
                drafts = [
                    option.model_copy(update={"derived_from": turn.derived_from}) for option in (by_grammar, draft)
                ]
                return call.show(formatting.which_time(turn, drafts))
            replies = say_outcomes(turn, await self.service.create(turn, draft))
            return ToolResult(paragraphs(*(reply.text for reply in replies)), shown_to_person=True)

        return await call.commit(create)

    async def _told_by(self, turn: Turn, words: str) -> tuple[str, time | None]:
        """Words that are not wholly read go back to the model, since a carer who is left out would never be alerted."""
        read = read_told_by(words)
        if read is None or (read[0] not in ("", "me") and not await self.audience.is_a_name(turn, read[0])):
            how = 'Give only known names, and "by HH:MM" unless it is an hour after each time'
            raise ToolFailed(Fault.LOGIC, f"tell_me_by cannot be read. {how}")
        return read

    async def _list(self, call: ToolContext, given: ListReminders) -> ToolResult:
        turn, private = call.turn, call.turn.in_private_chat()
        if given.show and turn.room:
            return call.show_in(private, await self.listing.as_reply(turn, private))
        active = [reminder for reminder in await self.audience.all_visible(turn) if reminder.due_at]
        if any(reminder.is_outside_text_for(turn.person.id) for reminder in active):
            call.note_outside_text()
        call.cite(id for reminder in active for id in reminder.sources)
        caveats = {id: {"caveat": note} for id, note in (await self.listing.caveats(turn, active)).items()}
        records = [await self.listing.as_record(turn, each) | caveats.get(each.id, {}) for each in active]
        data = records_in_parts(records, given.part)
        return call.show(await self.listing.as_reply(turn, turn), data) if given.show else ToolResult(data)

    async def _cancel_all(self, call: ToolContext, _: CancelAllReminders) -> ToolResult:
        turn = call.turn.in_private_chat()

        async def ask() -> ToolResult:
            return call.show_in(
                turn, formatting.confirm_cancel_all(turn, await self.reminders.of_person(turn.person.id))
            )

        return await call.commit(ask)

    async def _settle(self, call: ToolContext, change: ReminderChange) -> ToolResult | None:
        """Returns None unless the change is about one dose. One that this room may not see is settled in private."""
        turn, doses = await self.matcher.find_dose(call.turn, change, by_model=True)
        if doses is None:
            return None
        show = call.show if turn.room == call.turn.room else call.show_privately
        if (meant := doses.only) is None:
            return show(formatting.updated(turn, await self.updates.doses.choice(turn, doses.candidates, change)))
        settle = meant.change(outcome_of(change))
        permitted = await self.updates.authorize(turn, meant.reminder.person, meant.reminder.id, settle)
        if isinstance(permitted, ChangeRefused):
            return show(formatting.updated(turn, permitted))

        async def apply() -> ToolResult:
            outcome = await self.updates.apply(turn, permitted)
            reply = formatting.updated(turn, outcome)
            if turn.room != call.turn.room or not isinstance(outcome, DoseSettled):
                return show(reply)
            say(turn, reply, confirming(outcome))
            call.cite(reply.derived_from)
            if reply.untrusted:
                call.note_outside_text()
            return ToolResult(reply.text, shown_to_person=True)

        return await call.commit(apply)

    async def _change(self, call: ToolContext, given: ChangeReminder) -> ToolResult:
        turn, which = call.turn, given.which
        changes: dict[str, ReminderChange] = {
            "move": Move(which=which, words=given.when),
            "skip": Skip(which=which, words=given.when),
            "snooze": Snooze(which=which, until=read_when(given.when, turn.said_at) if given.when else None),
            "done": Settle(which=which, words=given.when) if given.when else Done(which=which),
            "cancel": Cancel(which=which),
            "rename": Rename(which=which, what=given.what.strip()),
        }
        if given.action == "rename" and not given.what.strip():
            raise ToolFailed(Fault.LOGIC, "what is required")
        change = changes[given.action]
        if answer := await self._settle(call, change):
            return answer
        found = await self.matcher.find(turn, change)
        if not found.candidates:
            raise ToolFailed(Fault.UNAVAILABLE, "no reminder here has those words; list_reminders shows them")
        if (reminder := found.only) is None:
            return call.show(formatting.which_reminder(turn, found.candidates, change, turn.said_at))
        contradiction = None
        if given.action == "move":
            contradiction = contradicting_move(call.asked, reminder.schedule, given.when, turn.said_at)
        if contradiction and isinstance(move_schedule(reminder.schedule, contradiction, turn.said_at), Readings):
            # The person's words need a question that the model's would skip.
            change, contradiction = Move(words=contradiction), None
        permitted = await self.updates.authorize(turn, reminder.person, reminder.id, change)
        if isinstance(permitted, ChangeRefused):
            raise ToolFailed(Fault.UNAVAILABLE, formatting.updated(turn, permitted).text)
        if isinstance(change, Rename) and (
            reminder.shared_room or reminder.carers or (reminder.room and not turn.room)
        ):
            call.require_approval_unless_said(change.what)

        async def apply() -> ToolResult:
            if contradiction:
                times = [
                    move_schedule(reminder.schedule, words, turn.said_at, region=turn.person.region)
                    for words in (contradiction, given.when)
                ]
                schedules = [result for result in times if isinstance(result, Schedule)]
                return call.show(formatting.which_new_time(turn, reminder, schedules))
            return call.show(formatting.updated(turn, await self.updates.apply(turn, permitted)))

        return await call.commit(apply)
