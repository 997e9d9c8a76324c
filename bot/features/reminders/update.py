"""Moving, renaming, skipping, snoozing, finishing and cancelling a reminder."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from adapters.events import Command, Message
from bot.core import Choice, Dismiss, PersonRepository, Question, Reply, Room, Turn, log_message, note_change, say
from bot.core.choosing import Option, which_one
from bot.core.events import UndoRequested
from bot.core.formatting import listing
from bot.core.identity.repository import RoomRepository
from bot.core.services.people.membership import MembershipService
from bot.core.services.reaching.service import ReachService
from bot.features.reminders import formatting
from bot.features.reminders.models import (
    CancelAllButton,
    ClaimButton,
    GiveToRoomButton,
    NewTimeAnswer,
    Reminder,
    WhichButton,
)
from bot.features.reminders.repository import UNDO_WITHIN, CancelledReminderRepository, ReminderRepository
from bot.infra.i18n import Markup, paragraphs, shortened
from bot.timeparse import (
    Cancel,
    Done,
    Move,
    MoveEffect,
    Readings,
    ReminderChange,
    Rename,
    Reschedule,
    Schedule,
    Skip,
    Snooze,
    Unclear,
    effect_of_move,
    moved,
    passed_today,
    period,
)

_SNOOZE = timedelta(minutes=10)
_OFFERED = 4
_NAMED = 20


@dataclass
class ReminderUpdateService:
    reminders: ReminderRepository
    cancelled: CancelledReminderRepository
    people: PersonRepository
    membership: MembershipService
    reach: ReachService
    rooms: RoomRepository

    async def may_see(self, turn: Turn, reminder: Reminder) -> bool:
        """Its maker always, and others while they are in its room. Call this and `may_change` outside a transaction."""
        return reminder.person == turn.person.id or await self._room_of(turn, reminder) is not None

    async def may_change(self, turn: Turn, reminder: Reminder, change: ReminderChange) -> bool:
        ids = {turn.person.id, *await self.people.former_ids(turn.person)}
        if reminder.person in ids and (isinstance(change, Cancel | Done) or not (reminder.room or reminder.via)):
            return True
        if (room := await self._room_of(turn, reminder)) is None:
            return False
        if ids & {reminder.person, reminder.named, *reminder.rota}:
            return True
        is_for_anyone = reminder.target == "room" and isinstance(change, Done | Snooze)
        return is_for_anyone or (reminder.room is not None and await self.membership.administers(turn, room))

    async def _room_of(self, turn: Turn, reminder: Reminder) -> Room | None:
        """The room through which a reminder is shared, if the person is in it."""
        if turn.room and turn.room.id == reminder.room:
            return turn.room
        room_id = reminder.room or reminder.via
        room = await self.rooms.get(room_id) if room_id else None
        return room if room and await self.membership.is_member(turn, room) else None

    async def claim(self, turn: Turn, button: ClaimButton) -> None:
        """From now on, any nagging is for this person."""
        reminder = await self.reminders.get(button.maker, button.id)
        if reminder is None or not reminder.sent_at or reminder.room != turn.scope.room:
            return say(turn, turn.t("reminders.gone"))
        claimer = await self.people.get(reminder.claimed_by) if reminder.claimed_by else None
        note_change(turn)
        reminder.claimed_by = (claimer or turn.person).id
        await self.reminders.save_with_timer(reminder)
        return say(
            turn,
            Reply(
                turn.t("reminders.claimed", name=(claimer or turn.person).name, text=reminder.text), reminder.sources
            ),
        )

    async def give_to_room(self, turn: Turn, button: GiveToRoomButton) -> None:
        room = await self.rooms.get(button.room)
        if room is None or room.admitted is False or not await self.membership.is_member(turn, room):
            return say(turn, turn.t("reminders.left_room"))

        async def give() -> None:
            if (reminder := await self.reminders.get(button.maker, button.id)) is None:
                return say(turn, turn.t("reminders.gone"))
            note_change(turn)
            reminder.room, reminder.to, reminder.target = room.id, room.place, "room"
            await self.reminders.save_with_timer(reminder)
            return say(turn, Reply(formatting.confirmation(turn, reminder, (), has_agent=True), reminder.sources))

        return await turn.work.commit_and_finish(give)

    async def change(self, turn: Turn, maker: str, id: str, change: ReminderChange) -> None:
        """Check the person's right, then make the change and finish the turn."""
        reminder = await self.reminders.get(maker, id)
        if reminder is None:
            return say(turn, turn.t("reminders.gone"))
        if not await self.may_change(turn, reminder, change):
            return say(turn, turn.t("reminders.not_yours"))

        async def apply() -> None:
            await log_message(turn, "command", turn.request or turn.text)
            await self.apply(turn, reminder, change)

        return await turn.work.commit_and_finish(apply)

    async def apply(self, turn: Turn, seen: Reminder, change: ReminderChange) -> Markup:
        """Make the change and tell of it. Call it in a transaction."""
        reminder = await self.reminders.get(seen.person, seen.id)  # it may have fired since
        choices: list[Choice] = []
        if reminder is None or (turn.room and reminder.room != turn.room.id):
            text = turn.t("reminders.gone")
        elif isinstance(change, Cancel) and turn.person.id in reminder.rota and turn.person.id != reminder.person:
            reminder.rota.remove(turn.person.id)
            await (self.reminders.save_with_timer(reminder) if reminder.rota else self.reminders.delete(reminder))
            note_change(turn)
            text = turn.t("reminders.left_rota", text=reminder.text)
        elif isinstance(change, Cancel) or (isinstance(change, Done) and not reminder.schedule.repeats):
            await self._cancel(turn, reminder)
            outcome_key = "reminders.cancelled" if isinstance(change, Cancel) else "reminders.finished"
            text = turn.t(outcome_key, text=reminder.text)
        elif isinstance(change, Rename) and reminder.person != turn.person.id:
            text = turn.t("reminders.only_maker_renames")  # it is sent, or carried out, in its maker's name
        elif isinstance(change, Reschedule) and change.replaces != reminder.schedule:
            text = turn.t("reminders.changed_since", text=reminder.text, when=formatting.when(turn, reminder))
            say(turn, Reply(text, reminder.sources))
            return text
        elif isinstance(outcome := _alter(turn, reminder, change), Readings):
            return _ask_which_reading(turn, reminder, outcome)
        elif isinstance(outcome, Unclear):
            text, answer = formatting.question(turn, outcome), reminder.payload(NewTimeAnswer)
            say(turn, Question(text, seen.derived_from, searchable=True, on_reply=answer, subject=reminder.text))
            return text
        else:
            reminder.touched_at = turn.now
            await self.reminders.save_with_timer(reminder)
            note_change(turn)
            text, choices = _confirmation(turn, reminder, outcome)
        untrusted = seen.person != turn.person.id and not turn.room
        if choices:
            say(turn, Question(text, seen.derived_from, choices=choices, searchable=True, untrusted=untrusted))
        else:
            say(turn, Reply(text, seen.derived_from, searchable=True, untrusted=untrusted))
        if (
            reminder
            and not turn.room
            and not isinstance(change, Snooze)
            and (reminder.report or not isinstance(change, Done))
        ):
            await self._tell_the_other(turn, reminder, change)
        return text

    async def _cancel(self, turn: Turn, reminder: Reminder) -> None:
        await self.reminders.delete(reminder)
        await self.cancelled.save(reminder.model_copy(update={"touched_at": turn.now}), keep=UNDO_WITHIN)
        note_change(turn, [(reminder.person, reminder.id)])

    async def bring_back(self, undo: UndoRequested) -> bool:
        """Restore what the person's last turn cancelled. One that has fallen due since is sent at once."""
        turn = undo.turn
        copies = [await self.cancelled.get(maker, id) for maker, id in undo.change.cancelled]
        kept = [each for each in copies if each and turn.now - each.touched_at < UNDO_WITHIN]
        for maker, count in Counter(each.person for each in kept if each.due_at).items():
            if await self.reminders.count_active(maker) + count > turn.settings.max_reminders:
                say(turn, turn.t("reminders.too_many", limit=f"{turn.settings.max_reminders:,}"))
                return True
        for reminder in kept:
            await self.cancelled.delete(reminder)
            reminder.touched_at = turn.now
            if await self.reminders.twin_of(reminder) is None:  # someone may have set it again
                await self.reminders.save_with_timer(reminder)
                await self._tell_the_other(turn, reminder, Move(words=""))
        if kept:
            is_the_rooms = turn.origin.room and all(each.room == turn.origin.room.id for each in kept)
            there, named = turn.origin if is_the_rooms else turn, [each for each in kept if each.due_at] or kept
            lines = listing(there, [formatting.line(there, each) for each in named], _NAMED)
            say(
                there,
                Reply(
                    paragraphs(there.t("reminders.back"), lines),
                    [id for each in named[:_NAMED] for id in each.sources],
                    untrusted=any(each.is_outside_text_for(turn.person.id) for each in named),
                ),
            )
        return bool(kept)

    async def _tell_the_other(self, turn: Turn, reminder: Reminder, change: ReminderChange) -> None:
        """Of a reminder that was set in private for someone else, each hears what the other does with it."""
        other = reminder.named if reminder.person == turn.person.id else reminder.person
        person = await self.people.get(other) if reminder.via and other and other != turn.person.id else None
        if person is None or (isinstance(change, Rename) and reminder.person != turn.person.id):
            return
        is_the_maker = person.id == reminder.person
        if is_the_maker or (not isinstance(change, Cancel | Done) and not await self.reach.refusal(turn, person)):
            theirs = turn.privately_to(person)
            kind = "refused" if isinstance(change, Cancel) else "did" if isinstance(change, Done) else "changed"
            text = theirs.t(
                f"reminders.other_{kind}",
                name=turn.person.name,
                text=reminder.text,
                when=formatting.when(theirs, reminder),
            )
            say(theirs, Reply(text, reminder.sources, untrusted=not is_the_maker))

    async def offer_to_cancel_all(self, turn: Turn) -> None:
        theirs = await self.reminders.of_person(turn.person.id)
        if count := sum(bool(reminder.due_at) for reminder in theirs):
            say(
                turn,
                Question(
                    turn.t("reminders.confirm_cancel_all", count=count),
                    choices=[
                        Choice(
                            turn.t("reminders.cancel_all"), CancelAllButton(ids=[reminder.id for reminder in theirs])
                        ),
                        Choice(turn.t("reminders.keep_it"), Dismiss()),
                    ],
                    yes_or_no=True,
                ),
            )
        else:
            say(turn, turn.t("reminders.none"))

    async def cancel_all(self, turn: Turn, button: CancelAllButton) -> None:
        for reminder in await self.reminders.of_person(turn.person.id):
            if button.ids is None or reminder.id in button.ids:
                await self._cancel(turn, reminder)
        left = await self.reminders.count_active(turn.person.id)
        say(turn, turn.t("reminders.cancelled_but_newer", count=left) if left else turn.t("reminders.all_cancelled"))


def ask_which(turn: Turn, found: Sequence[Reminder], change: ReminderChange) -> None:
    change = change.model_copy(update={"said_at": turn.said_at})
    if len(found) == 1:
        [near] = found
        say(turn, which_one(turn, [Option(formatting.line(turn, near), WhichButton.of(near, change), near.sources)]))
        return
    lines = [formatting.line(turn, reminder) for reminder in found]
    choices = [
        Choice(f"{number}. {shortened(reminder.text, 30)}", WhichButton.of(reminder, change))
        for number, reminder in enumerate(found[:_OFFERED], 1)
    ]
    text = paragraphs(turn.t("reminders.which"), listing(turn, lines, _OFFERED, numbered=True))
    say(turn, Question(text, [id for reminder in found[:_OFFERED] for id in reminder.sources], choices=choices))


def ask_which_move(turn: Turn, reminder: Reminder, *readings: str) -> None:
    """A model and the grammar read the new time differently."""
    choices = [
        Choice(
            formatting.time_label(turn, new),
            WhichButton.of(reminder, Reschedule(schedule=new, replaces=reminder.schedule)),
        )
        for words in readings
        if isinstance(new := moved(reminder.schedule, words, turn.said_at, region=turn.person.region), Schedule)
    ]
    question, answer = turn.t("reminders.two_times", text=reminder.text), reminder.payload(NewTimeAnswer)
    say(
        turn,
        Question(question, reminder.sources, choices=choices, searchable=True, on_reply=answer, subject=reminder.text),
    )


def _ask_which_reading(turn: Turn, reminder: Reminder, readings: Readings) -> Markup:
    options = [
        Option(
            formatting.reading_line(turn, each),
            WhichButton.of(reminder, Reschedule(schedule=each.schedule, replaces=reminder.schedule)),
            reminder.sources,
        )
        for each in readings.options
    ]
    question = turn.t("reminders.which_reading", text=reminder.text, when=formatting.when(turn, reminder))
    say(turn, asked := which_one(turn, options, question))
    return Markup(asked.text)


def _confirmation(turn: Turn, reminder: Reminder, outcome: str | MoveEffect) -> tuple[Markup, list[Choice]]:
    key = "ended" if not reminder.due_at else "moved" if isinstance(outcome, MoveEffect) else outcome
    text = turn.t(f"reminders.{key}", text=reminder.text, when=formatting.when(turn, reminder))
    if not isinstance(outcome, MoveEffect) or outcome.alternative is None:
        return text, []
    note, label = formatting.move_note(turn, outcome)
    instead = Reschedule(schedule=outcome.alternative, replaces=reminder.schedule)
    return paragraphs(text, note), [Choice(label, WhichButton.of(reminder, instead))]


def _move(reminder: Reminder, new: Schedule, now: datetime) -> str | MoveEffect:
    old, reminder.anchor = reminder.schedule, None
    if {*new.added} - {*old.added} and new.rules == old.rules:
        reminder.reschedule(new, now)
        return "moved_once"
    earlier = [at for at in reminder.passed_before_move if old.wall(at).date() == old.wall(now).date()]
    passed = sorted({*earlier, *passed_today(old, now)})
    if reminder.snoozed_until or reminder.nag_at:  # the last one is still to be done
        passed = passed[:-1]
    effect = effect_of_move(old, new, passed, now)
    reminder.passed_before_move = passed
    reminder.reschedule(effect.schedule, now)
    return effect


def _alter(turn: Turn, reminder: Reminder, change: ReminderChange) -> str | MoveEffect | Unclear | Readings:
    """Change the reminder in place, and name the outcome."""
    now, schedule = turn.now, reminder.schedule
    said_at, region = (change.said_at or turn.said_at).astimezone(now.tzinfo), turn.person.region
    if isinstance(change, Move | Reschedule):
        new = moved(schedule, change.words, said_at, region=region) if isinstance(change, Move) else change.schedule
        if not isinstance(new, Schedule):
            return new
        if not new.upcoming(now):
            return Unclear(reason="past")
        if (new.shortest_gap or timedelta.max).total_seconds() < turn.settings.min_repeat_seconds:
            return Unclear(reason="too_often")
        return _move(reminder, new, now)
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
    span = period(change.words, said_at, region=region) if isinstance(change, Skip) and change.words else None
    if isinstance(change, Skip) and change.words and span is None:
        return Unclear(reason="ambiguous")
    if span is None and reminder.next_at:
        span = (reminder.next_at, reminder.next_at + timedelta(seconds=1))
    reminder.reschedule(schedule.skipping(*span) if span else schedule, now)
    return "skipped" if isinstance(change, Skip) else "finished_this_time"
