"""Moves, renames, skips, snoozes, finishes and cancels reminders."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core import Person, PersonRepository, Room, Turn, UserContext
from bot.core.identity.models import Contact
from bot.core.identity.repository import RoomRepository
from bot.core.ports import SharedThing
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.reaching.service import ReachService
from bot.core.services.shared.followers import Following, ThingRevision
from bot.core.services.shared.models import Denial
from bot.core.services.shared.service import SharedThingService
from bot.features.reminders import notifications, things
from bot.features.reminders.care.carers import CarerService
from bot.features.reminders.care.doses import DoseService, is_seen_by_room, outcome_of
from bot.features.reminders.care.models import Dose, DoseSettled, RoutineDose
from bot.features.reminders.effects import apply_change
from bot.features.reminders.limits import MemberLimits
from bot.features.reminders.models import Reminder, Settle
from bot.features.reminders.outcomes import (
    ChangedSinceAsked,
    ChangeRefused,
    NeedsNewTime,
    ReminderChanged,
    UpdateOutcome,
)
from bot.features.reminders.repository import ReminderRepository
from bot.features.reminders.things import ReminderState
from bot.timeparse import (
    Cancel,
    Done,
    Move,
    Readings,
    ReminderChange,
    Rename,
    Reschedule,
    Skip,
    Snooze,
    Unclear,
)


@dataclass(frozen=True)
class PermittedChange:
    """Only `authorize` makes one, so that no caller of `apply` can miss the check."""

    maker: str
    id: str
    change: ReminderChange


@dataclass
class ReminderUpdateService:
    """`visible`, `authorize` and `open_room` ask the platform, so they run before the others' transaction."""

    reminders: ReminderRepository
    people: PersonRepository
    membership: MembershipService
    reach: ReachService
    rooms: RoomRepository
    visibility: VisibilityService
    shared: SharedThingService
    limits: MemberLimits
    following: Following
    doses: DoseService
    carers: CarerService

    async def visible(self, user: UserContext, maker: str, id: str) -> Reminder | None:
        """Returns the reminder if the person may see it. Its maker always may, and others while in its room."""
        reminder = await self.reminders.get(maker, id)
        may_see = reminder and (reminder.person == user.person.id or await self._room_of(user, reminder))
        return reminder if reminder and (may_see or await self.carers.is_carer(user, reminder)) else None

    async def authorize(
        self, user: UserContext, maker: str, id: str, change: ReminderChange
    ) -> PermittedChange | ChangeRefused:
        if (reminder := await self.reminders.get(maker, id)) is None:
            return ChangeRefused("gone")
        if not await self._may_change(user, reminder, change):
            return ChangeRefused("not_yours")
        return PermittedChange(reminder.person, id, change)

    async def open_room(self, user: UserContext, id: str) -> Room | None:
        """Returns the room if the person may still give a reminder to it."""
        room = await self.rooms.get(id)
        return room if room and room.admitted is not False and await self.membership.is_member(user, room) else None

    async def apply(self, turn: Turn, permitted: PermittedChange) -> UpdateOutcome:
        change = permitted.change
        reminder = await self.reminders.get(permitted.maker, permitted.id)  # It may have fired since the check.
        if reminder is None or (turn.room and not await self._is_usable_here(turn, reminder)):
            return ChangeRefused("gone")
        if reminder.keeps_record and (doses := await self.doses.meant(turn, [reminder], change)) is not None:
            if not await self.carers.may_see_record(turn, reminder):
                return ChangeRefused("not_yours")
            if doses.only is None:
                return await self.doses.choice(turn, doses.candidates, change)
            return await self.settle(turn, doses.only, Settle(outcome=outcome_of(change), said_at=change.said_at))
        outcome = await self._change(turn, reminder, change)
        is_news = bool(reminder.carers) if isinstance(change, Done) else not isinstance(change, Snooze)
        if isinstance(outcome, ReminderChanged) and is_news:
            await self.notify_others(turn, outcome.reminder, change)
        return outcome

    async def settle(self, turn: Turn, meant: RoutineDose, change: Settle) -> DoseSettled | Denial:
        """The caller has made sure that the routine is within the person's reach."""
        before, dose = meant.reminder, meant.dose.model_copy(deep=True)
        if dose.outcome == change.outcome:
            return DoseSettled(before, dose, was_already=True)
        change = change.model_copy(update={"due_at": dose.due_at})
        if denial := await self._denial(turn, change, before, before):
            return denial
        reminder = before.model_copy(update={"touched_at": turn.now}, deep=True)
        await self.doses.settle(turn, reminder, dose, change.outcome, change.said_at or turn.said_at)
        await self.reminders.save_with_timer(reminder)
        was, now = (ReminderState.of(*each, settles_dose=True) for each in ((before, [meant.dose]), (reminder, [dose])))
        is_routine = _is_routine(await self._ids(turn), before, change)
        await self.shared.record(turn, things.alteration(turn, change, was, now, is_routine=is_routine))
        return DoseSettled(reminder, dose)

    async def as_thing_for(self, user: UserContext, reminder: Reminder) -> SharedThing:
        """A carer has the rights of the reminder's maker."""
        thing = things.reminder_thing(reminder)
        is_carer = await self.carers.is_carer(user, reminder)
        return thing.model_copy(update={"maker": user.person.id}) if is_carer else thing

    async def claim(self, turn: Turn, maker: str, id: str) -> tuple[Reminder, Person] | None:
        """Returns the reminder and whoever claimed it first. From now on, any nagging is for that person."""
        reminder = await self.reminders.get(maker, id)
        if reminder is None or not reminder.sent_at or reminder.room != turn.scope.room:
            return None
        claimer = (await self.people.get(reminder.claimed_by) if reminder.claimed_by else None) or turn.person
        claimed = reminder.model_copy(update={"claimed_by": claimer.id})
        if claimed != reminder:
            await self.reminders.save_with_timer(claimed)
            await self.shared.record(turn, things.adjustment(reminder, claimed))
        return claimed, claimer

    async def give_to_room(self, turn: Turn, maker: str, id: str, room: Room) -> Reminder | None:
        if reminder := await self.reminders.get(maker, id):
            await self.shared.require_admin(turn, room)
            before = reminder.model_copy()
            reminder.room, reminder.to, reminder.target = room.id, room.place, "room"
            await self.reminders.save_with_timer(reminder)
            await self.shared.record(turn, things.addition(turn, reminder, before))
        return reminder

    async def cancel_all(self, turn: Turn, ids: Sequence[str] | None) -> int:
        """Cancels the person's reminders that are among `ids` and not locked. Returns how many active ones are left."""
        for reminder in await self.reminders.of_person(turn.person.id):
            if ids is not None and reminder.id not in ids:
                continue
            denial = await self.shared.denial(turn, things.reminder_thing(reminder))
            if denial is None or denial.reason == "not_a_member":
                await self.reminders.delete(reminder)
                await self.notify_others(turn, reminder, Cancel())
                await self.shared.record(turn, things.alteration(turn, Cancel(), reminder, None))
        return await self.reminders.count_active(turn.person.id)

    async def may_undo(self, turn: Turn, reminder: Reminder, change: ReminderChange) -> bool:
        """Whether the person may now make such a change without anyone's approval."""
        if not await self._may_change(turn, reminder, change):
            return False
        ids = await self._ids(turn)
        if isinstance(change, Done) and reminder.keeps_record:
            return await self.carers.may_see_record(turn, reminder)
        thing = await self.as_thing_for(turn, reminder)
        if ids & {reminder.recipient, *reminder.rota} or (reminder.target == "room" and reminder.sent_at):
            thing = thing.model_copy(update={"maker": turn.person.id})
        return await self.shared.denial(turn, thing) is None

    async def _may_change(self, user: UserContext, reminder: Reminder, change: ReminderChange) -> bool:
        """Whether the reminder is within the person's reach. For a room's, `_denial` then applies the room's rule."""
        ids = await self._ids(user)
        if reminder.person in ids and (
            isinstance(change, Cancel | Done) or not (reminder.room or reminder.shared_room)
        ):
            return True
        if await self.carers.is_carer(user, reminder):
            return True
        if await self._room_of(user, reminder) is None:
            return False
        return reminder.room is not None or bool(ids & {reminder.person, reminder.recipient, *reminder.rota})

    async def _is_usable_here(self, turn: Turn, reminder: Reminder) -> bool:
        return reminder.room == turn.scope.room or any(
            room.id == reminder.room for room in await self.visibility.rooms(turn)
        )

    async def _ids(self, user: UserContext) -> set[str]:
        return {user.person.id, *await self.people.former_ids(user.person)}

    async def _denial(
        self, turn: Turn, change: ReminderChange, before: Reminder, after: Reminder | None
    ) -> Denial | None:
        """Whoever a reminder is for may always refuse it, put it off, or say that it is done once it has come."""
        if before.room is None:
            return None
        ids = await self._ids(turn)
        if turn.scope.room in (None, before.room):
            if ids & {before.recipient, *before.rota} and isinstance(change, Cancel | Done | Snooze):
                return None
            if isinstance(change, Done) and _is_routine(ids, before, change):
                return None
        thing, is_ending = await self.as_thing_for(turn, before), isinstance(change, Cancel | Done)
        is_for_admins = before.target == "room" and before.person in ids
        if not is_ending and (is_for_admins or (after and after.is_frequent and not before.is_frequent)):
            # A member could not set such a reminder in a moderated room, so there its maker's right does not count.
            thing = thing.model_copy(update={"maker": None})
        denial = await self.shared.check(turn, thing, things.proposal(turn, change, before, after))
        is_leavers_own = denial and denial.reason == "not_a_member" and before.person in ids and is_ending
        return None if is_leavers_own else denial

    async def _room_of(self, user: UserContext, reminder: Reminder) -> Room | None:
        """Returns the room through which a reminder is shared, if the person is in it."""
        if user.room and user.room.id == reminder.room:
            return user.room
        room_id = reminder.room or reminder.shared_room
        room = await self.rooms.get(room_id) if room_id else None
        return room if room and await self.membership.is_member(user, room) else None

    async def _change(self, turn: Turn, before: Reminder, change: ReminderChange) -> UpdateOutcome:
        is_anothers = isinstance(change, Rename) and turn.person.id != before.person
        if is_anothers and (before.is_task or not before.room) and not await self.carers.is_carer(turn, before):
            assert isinstance(change, Rename)
            # It is carried out, or sent in private, in its maker's name.
            revision = ThingRevision(text=change.what, derived_from=turn.derived_from)
            return await self.following.put_to_owner(turn, things.as_follower(before), revision)
        if isinstance(change, Rename) and await self._maker_has_left(turn, before):
            return ChangeRefused("maker_has_left")  # They can still list and export it, and would read the new words.
        if isinstance(change, Reschedule) and change.replaces != before.schedule:
            return ChangedSinceAsked(before)
        reminder = before.model_copy(deep=True)
        effect = apply_change(turn, reminder, change)
        if isinstance(effect, Unclear | Readings):
            return NeedsNewTime(before, effect)
        is_gone = effect in ("cancelled", "finished") or (effect == "left_rota" and not reminder.rota)
        after = None if is_gone else reminder
        if after and (limit := await self.limits.exceeded_by(turn, after, before)):
            return ChangeRefused(limit)
        if denial := await self._denial(turn, change, before, after):
            return denial
        is_move = isinstance(change, Move | Reschedule)
        old_doses, new_doses = list[Dose](), list[Dose]()
        if before.keeps_record and is_move:
            old_doses = await self.doses.follow_move(before, reminder, turn.now)
        elif before.keeps_record and isinstance(change, Skip) and reminder.schedule.skipped != before.schedule.skipped:
            old_doses, new_doses = await self.doses.follow_skip(turn, before, reminder)
        reminder.touched_at = before.touched_at if effect == "left_rota" else turn.now
        await (self.reminders.delete(reminder) if is_gone else self.reminders.save_with_timer(reminder))
        states = ReminderState.of(before, old_doses), after and ReminderState.of(after, new_doses)
        is_routine = _is_routine(await self._ids(turn), before, change)
        await self.shared.record(turn, things.alteration(turn, change, *states, is_routine=is_routine))
        return ReminderChanged(reminder, effect, await self.carers.named(reminder) if is_move else ())

    async def _maker_has_left(self, turn: Turn, reminder: Reminder) -> bool:
        if reminder.room is None or reminder.person == turn.person.id:
            return False
        maker, room = await self.people.get(reminder.person), await self.rooms.get(reminder.room)
        return bool(maker and room and not await self.membership.includes(room, maker))

    async def cancel(self, turn: Turn, reminder: Reminder) -> None:
        """Ends a reminder whose fact has ended. The caller journals that for a room's."""
        await self.reminders.delete(reminder)
        await self.notify_others(turn, reminder, Cancel())
        if not reminder.room:
            await self.shared.record(turn, things.alteration(turn, Cancel(), reminder, None))

    async def notify_others(self, turn: Turn, reminder: Reminder, change: ReminderChange) -> None:
        """Its carers hear of a change, and of a private reminder also its maker and its person.

        The journal tells the maker of a room's reminder.
        """
        carers = await self.carers.in_reach(reminder)
        readers = {each.id: each for each in carers if not (reminder.room and each.id == reminder.person)}
        maker = None if reminder.room else await self.people.get(reminder.person)
        if maker and (not reminder.carers or await self.carers.may_see_record(turn.privately_to(maker), reminder)):
            readers[maker.id] = maker
        readers |= {each.id: each for each in await self._receivers_to_tell(turn, reminder, change)}
        if reminder.room and reminder.carers and not is_seen_by_room(turn, reminder):
            people = await self.carers.subjects(reminder)
            readers |= {
                each.id: each
                for each in people
                if await self._room_of(turn.for_person(each), reminder) and each.id != reminder.person
            }
        for person in readers.values():
            if person.id != turn.person.id:
                notifications.announce_change(turn, person, reminder, change)

    async def _receivers_to_tell(self, turn: Turn, reminder: Reminder, change: ReminderChange) -> list[Person]:
        """Of a reminder that was set for others in private. All who were told of it hear if that is undone."""
        if not reminder.shared_room:
            return []
        is_taken_back = isinstance(change, Cancel) and turn.cause == "undo"
        if isinstance(change, Cancel) and not (is_taken_back or reminder.carers):
            return []
        room, found = await self.rooms.get(reminder.shared_room), []
        for id in reminder.subjects if is_taken_back else reminder.subjects[:1]:
            person = await self.people.get(id)
            if person is None or person.id in (turn.person.id, reminder.person):
                continue
            if reminder.carers or (room and not await self.reach.refusal(turn, Contact(person, room))):
                found.append(person)
        return found


def _is_routine(ids: set[str], reminder: Reminder, change: ReminderChange) -> bool:
    """Whether someone whom the reminder has reached only says that it is done, or puts it off."""
    if isinstance(change, Settle) and any(map(reminder.involves, ids)):
        return True
    is_for_them = reminder.target == "room" or bool(ids & {reminder.recipient, *reminder.rota})
    return isinstance(change, Done | Snooze) and is_for_them and reminder.sent_at is not None
