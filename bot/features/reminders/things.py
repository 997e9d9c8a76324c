"""A room's reminders as shared things: how their changes are described, and how they change hands."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from adapters.common.markdown import plain
from bot.core import Person, Room, Turn, UserContext
from bot.core.events import PersonErasureStarted
from bot.core.identity.models import Recipient
from bot.core.ports import SharedThing
from bot.core.services.shared.followers import EventAnchor, Follower, FollowerKey, Following
from bot.core.services.shared.models import PRIVATE, ChangeAction, ProposedChange, ThingChange
from bot.features.reminders import formatting
from bot.features.reminders.care.formatting import dose_time
from bot.features.reminders.care.models import Dose
from bot.features.reminders.models import Reminder, RescheduleButton, Settle, WhichButton
from bot.features.reminders.repository import ReminderJournal, ReminderRepository
from bot.timeparse import Cancel, Done, ReminderChange, Rename, Skip
from memory.text.matching import BLANK

_ACTIONS: dict[type, ChangeAction] = {Cancel: "remove", Done: "finish", Rename: "reword", Skip: "skip"}


class ReminderState(Reminder):
    """A reminder as the journal holds it, with the doses that the change touched."""

    doses: list[Dose] = []
    settles_dose: bool = False

    @classmethod
    def of(cls, reminder: Reminder, doses: Sequence[Dose] = (), *, settles_dose: bool = False) -> "ReminderState":
        return cls.model_construct(**dict(reminder), doses=list(doses), settles_dose=settles_dose)

    @property
    def reminder(self) -> Reminder:
        return Reminder.model_validate(self.model_dump())


def reminder_thing(reminder: Reminder) -> SharedThing:
    return SharedThing(
        kind="reminder",
        id=reminder.id,
        room=reminder.room or PRIVATE,
        maker=reminder.person,
        title=reminder.text,
        derived_from=reminder.sources[1:],
    )


def as_follower(reminder: Reminder) -> Follower:
    anchor, schedule = reminder.anchor, reminder.schedule
    return Follower(
        FollowerKey("reminder", reminder.id, reminder.person, reminder.room),
        reminder.text,
        reminder.sources,
        at=None if schedule.repeats else schedule.first,
        anchor=EventAnchor(anchor.fact, timedelta(seconds=anchor.seconds)) if anchor else None,
        worded_at=reminder.reworded_at or reminder.made_at or reminder.touched_at,
        is_sent=True,
        receivers=list(dict.fromkeys(filter(None, [reminder.recipient, *reminder.rota]))),
        is_for_everyone=reminder.target == "room",
        is_in_owners_name=reminder.is_task,
        reschedule=reminder.payload(RescheduleButton),
    )


def addition(user: UserContext, reminder: Reminder, before: Reminder | None = None) -> ThingChange:
    """`before` is the private reminder, if it is given to a room."""
    now = plain(formatting.when(user, reminder))
    return ThingChange(reminder_thing(reminder), "add", before, reminder, now, names=_named_in(reminder))


def alteration(
    user: UserContext, change: ReminderChange, before: Reminder, after: Reminder | None, *, is_routine: bool = False
) -> ThingChange:
    now, names = _result(user, change, after), _named_in(before)
    return ThingChange(reminder_thing(before), _action(change), before, after, now, is_routine, names)


def adjustment(before: Reminder, after: Reminder) -> ThingChange:
    """Describes a change of who looks after the reminder, which those concerned hear of in another way."""
    return ThingChange(reminder_thing(before), "change", before, after, is_routine=True, names=_named_in(before))


def _named_in(reminder: Reminder) -> list[str]:
    """The entry may hold these people's words or doses, so their erasure has to reach it."""
    return [*(reminder.subjects if reminder.keeps_record else ()), *filter(None, [reminder.reworded_by])]


def proposal(turn: Turn, change: ReminderChange, before: Reminder, after: Reminder | None) -> ProposedChange:
    """The change keeps the time when it was asked for, from which "tomorrow" counts however late it is approved."""
    button = WhichButton.of(before, change.model_copy(update={"said_at": change.said_at or turn.said_at, "which": ""}))
    return ProposedChange(_action(change), button, _result(turn, change, after), is_partial=True)


def _action(change: ReminderChange) -> ChangeAction:
    if isinstance(change, Settle):
        return "finish" if change.outcome == "done" else "skip" if change.outcome else "restore"
    return _ACTIONS.get(type(change), "move")


def _result(user: UserContext, change: ReminderChange, after: Reminder | None) -> str:
    if isinstance(change, Settle) and change.due_at:
        return dose_time(user, change.due_at)
    if after is None or isinstance(change, Cancel | Done):
        return ""
    return after.text if isinstance(change, Rename) else plain(formatting.when(user, after))


@dataclass
class ReminderThings:
    reminders: ReminderRepository
    journal: ReminderJournal
    following: Following

    async def in_room(self, _: UserContext, room: Room, __: str = "") -> list[SharedThing]:
        return [reminder_thing(reminder) for reminder in await self.reminders.in_rooms([room]) if reminder.due_at]

    async def give(self, _: Turn, thing: SharedThing, receiver: Person) -> None:
        if (reminder := await self.reminders.get(thing.maker or "", thing.id)) is None:
            return
        await self.reminders.delete(reminder)
        await self.following.hand_over(as_follower(reminder).key, receiver)
        giver, reminder.person, reminder.inherited = reminder.person, receiver.id, True
        reminder.derived_from, reminder.shown, reminder.anchor = [], [], None
        reminder.rota = list(dict.fromkeys(receiver.id if id == giver else id for id in reminder.rota))
        if reminder.recipient == giver:
            reminder.recipient = receiver.id
        if any(carer.person == giver for carer in reminder.carers):
            others = [carer for carer in reminder.carers if carer.person not in (giver, receiver.id)]
            reminder.carers = [Recipient(person=receiver.id, room=thing.room), *others]
        if reminder.claimed_by == giver:
            reminder.claimed_by = None
        await self.reminders.save_with_timer(reminder)

    async def take_back_wording(self, erasure: PersonErasureStarted) -> None:
        """Other people's reminders that the erased person reworded get the last wording that was not theirs."""
        for reminder in await self.reminders.reworded_by(erasure.ids):
            entries = await self.journal.rewordings(reminder_thing(reminder), erasure.ids)
            states = [Reminder.model_validate(entry.before) for entry in entries if entry.before]
            earlier = [state for state in states if (state.reworded_by or state.person) not in erasure.ids]
            text, author = (earlier[-1].text, earlier[-1].reworded_by) if earlier else (BLANK, None)
            await self.reminders.set_text(reminder, text, author)
