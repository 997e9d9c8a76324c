"""Opens a dose when a routine is sent, finds the one that a person means, and settles it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import takewhile

from bot.core import PersonRepository, Scheduler, Turn
from bot.features.reminders.care import notifications
from bot.features.reminders.care.carers import CarerService
from bot.features.reminders.care.choosing import EARLY, choose_dose, current_doses, is_recent
from bot.features.reminders.care.deadlines import planned_time, times_of_day
from bot.features.reminders.care.models import RECORD_KEPT, Dose, NeedsDoseChoice, RoutineDose
from bot.features.reminders.care.periods import NamedTime, read_dose_time
from bot.features.reminders.care.repository import DoseRepository
from bot.features.reminders.models import DoseOutcome, Reminder, ReportDue, Settle
from bot.infra.jobs import pools
from bot.timeparse import Done, ReminderChange, Schedule, Skip
from memory.text.lookup import LookupResult

LATE = timedelta(minutes=5)

_SECOND, _DAY = timedelta(seconds=1), timedelta(days=1)
_TIME_TO_ANSWER = timedelta(hours=1)
_MOST_AT_ONCE = 1000
_NEXT = re.compile(r"\bnext\b|下", re.IGNORECASE)  # The grammar gives "skip" and "skip the next" as the same change.


def outcome_of(change: ReminderChange) -> DoseOutcome | None:
    return change.outcome if isinstance(change, Settle) else "skipped" if isinstance(change, Skip) else "done"


def is_seen_by_room(turn: Turn, reminder: Reminder) -> bool:
    """An undoing runs in the reminder's room wherever it was asked for, so the room may not have seen it."""
    return turn.room is not None and turn.room.id == reminder.room and turn.cause != "undo"


@dataclass
class DoseService:
    """Call the methods that change something in a transaction. The caller saves the reminder."""

    doses: DoseRepository
    carers: CarerService
    people: PersonRepository
    scheduler: Scheduler

    async def current(self, reminder: Reminder, at: datetime) -> list[RoutineDose]:
        """Returns the routine's last dose that was due by then, and the one that is about to be."""
        stored = await self.doses.latest(reminder, at + EARLY, 70) or await self._sent_without_record(reminder)
        return current_doses(await self._with_unsent(reminder, stored, at - _DAY, at + EARLY), at)

    async def meant(
        self, turn: Turn, routines: Sequence[Reminder], change: ReminderChange
    ) -> LookupResult[RoutineDose] | None:
        """Returns the doses that a change may settle, or None if it is about the reminder as a whole."""
        at = (change.said_at or turn.said_at).astimezone(turn.now.tzinfo)
        if not routines or not isinstance(change, Done | Skip):
            return None
        if isinstance(change, Settle) and change.due_at:
            return LookupResult(await self._due_at(routines[0], change.due_at, at))
        if isinstance(change, Skip):
            return await self._skipped(turn, routines, change, at)
        if isinstance(change, Settle) and change.words:
            named = read_dose_time(change.words, at, turn.person.region)
            found = await self._named(routines, named) if named else []
            return LookupResult([each for each in found if each.dose.due_at <= at + EARLY] or found)
        current = [each for reminder in routines for each in await self.current(reminder, at)]
        if not current and not any(reminder.schedule.repeats for reminder in routines):
            return None
        chosen = choose_dose(current, at, outcome_of(change))
        if any(is_recent(each, at) or not each.dose.outcome for each in chosen.candidates) or not outcome_of(change):
            return chosen
        # A later dose is offered, but tomorrow's only where there is not one every day.
        ahead = [each for reminder in routines for each in await self._next(reminder, at)]
        return LookupResult(near=ahead) if ahead else chosen

    async def choice(self, turn: Turn, options: Sequence[RoutineDose], change: ReminderChange) -> NeedsDoseChoice:
        others = {each.dose.person for each in options if each.reminder.subjects} - {turn.person.id}
        names = {person.id: person.name for person in await self.people.some(list(others))}
        return NeedsDoseChoice(options, outcome_of(change), change.said_at or turn.said_at, names)

    async def open_round(self, reminder: Reminder, now: datetime, *, in_doubt: bool = False) -> Dose | None:
        """Records every dose that has fallen due, and returns the last. None if the routine is for nobody now."""
        assert reminder.next_at
        if (person := await self._person(reminder, reminder.recipient)) is None:
            return None
        times = _unsent_times(reminder, now - RECORD_KEPT, now) or [reminder.next_at]
        known = {dose.id: dose for dose in await self.doses.between(reminder, times[0], now + _SECOND)}
        opened = [known.get(new.id, new) for new in (Dose.of(reminder, person, at) for at in times)]
        for dose in (dose for dose in opened if dose.outcome != "done"):
            # Someone who is reminded late still gets their time to answer.
            time_to_answer = min(dose.deadline - dose.due_at, _TIME_TO_ANSWER)
            is_late = now - dose.due_at > LATE and not in_doubt
            dose.deadline = max(dose.deadline, now + time_to_answer) if is_late else dose.deadline
            dose.outcome, dose.awaits_alert = None, bool(reminder.carers)
            dose.was_sent = dose.is_in_doubt = in_doubt
        await self.doses.save_all(opened, now)
        await self.carers.note_involved(reminder)
        return opened[-1]

    async def being_repeated(self, reminder: Reminder, now: datetime) -> Dose | None:
        """Returns the dose that a nag or a snooze is about. A reminder that was put off unsent has none yet."""
        if known := await self.doses.latest(reminder, now, 1) or await self._sent_without_record(reminder):
            return known[0]
        person = await self._person(reminder, reminder.recipient)
        dose = Dose.of(reminder, person, now) if person else None
        return dose and dose.model_copy(update={"awaits_alert": bool(reminder.carers)})

    async def note_sent(self, dose: Dose, now: datetime) -> None:
        dose.was_sent = True
        await self.doses.save_all([dose], now)

    async def awaiting_alert(self, reminder: Reminder, now: datetime) -> list[Dose]:
        if found := await self.doses.awaiting_alert(reminder):
            return found
        unrecorded = [] if await self.doses.latest(reminder, now, 1) else await self._sent_without_record(reminder)
        return [dose.model_copy(update={"deadline": min(dose.deadline, now)}) for dose in unrecorded]

    async def doubt_open_doses(self, reminder: Reminder, now: datetime) -> None:
        """After a restore, an answer to these may have been lost."""
        waiting = await self.awaiting_alert(reminder, now)
        await self.doses.save_all([dose.model_copy(update={"is_in_doubt": True}) for dose in waiting], now)

    async def set_alert_timer(
        self, reminder: Reminder, *, not_before: datetime | None = None, has_waited: bool = False
    ) -> None:
        """A routine has one timer, for its earliest deadline. It may find that the dose has been settled since."""
        if reminder.carers and (waiting := await self.doses.awaiting_alert(reminder)):
            at, job = min(dose.deadline for dose in waiting), ReportDue(id=reminder.id, has_waited=has_waited)
            timer = f"report:{reminder.id}"
            await self.scheduler.schedule(reminder.address, timer, job, max(at, not_before or at), pool=pools.TIMED)

    async def follow_carers(self, before: Reminder, reminder: Reminder, now: datetime) -> None:
        """Applies new carers, or their new time, to a dose that is not overdue yet."""
        last = await self.doses.latest(reminder, now, 1) or await self._sent_without_record(reminder)
        for dose in (dose for dose in last if not dose.outcome and now < dose.deadline):
            # A dose that was sent late keeps its later deadline, unless a new one is set.
            if (deadline := reminder.deadline(dose.due_at)) != before.deadline(dose.due_at):
                dose.deadline = max(now, deadline)
            dose.awaits_alert = bool(reminder.carers)
            await self.doses.save_all([dose], now)
        await self.set_alert_timer(reminder)

    async def follow_move(self, before: Reminder, after: Reminder, now: datetime) -> list[Dose]:
        """Drops the open dose if it is the one that has moved, so that no alert names its old time, and returns it."""
        today, repeats = before.schedule.wall_time(now).date(), before.schedule.repeats

        def is_today(at: datetime) -> bool:
            return before.schedule.wall_time(at).date() == today

        left_before, left_after = (sum(map(is_today, each.schedule.upcoming(now, 50))) for each in (before, after))
        last = await self.doses.latest(before, now, 1) if not repeats or left_after > left_before else []
        moved = [dose for dose in last if not dose.outcome and not dose.told and (is_today(dose.due_at) or not repeats)]
        if repeats and after.schedule.added == before.schedule.added:  # The day may only have gained another dose.
            kept = times_of_day(after.schedule)
            moved = [dose for dose in moved if planned_time(before.schedule, dose.due_at) not in kept]
        for dose in moved:
            await self.doses.delete(dose)
            after.sent_at = None
        return moved

    async def follow_skip(self, turn: Turn, before: Reminder, after: Reminder) -> tuple[list[Dose], list[Dose]]:
        """Records the doses that a skip of at most a day leaves out. Returns those that were stored, and all.

        A longer skip is a pause. It leaves no entries, but settles a dose that still waits for its alert.
        """
        start, end = (at.replace(tzinfo=before.schedule.first.tzinfo) for at in after.schedule.skipped[-1])
        if end - start > _DAY:
            doses = stored = [dose for dose in await self.doses.awaiting_alert(before) if start <= dose.due_at < end]
        else:
            stored = await self.doses.between(before, start, end)
            doses = [each.dose for each in await self._with_unsent(before, stored, start, end - _SECOND)]
        skipped = [dose.model_copy() for dose in doses if not dose.outcome]
        for dose in skipped:
            _note_outcome(turn, dose, "skipped", turn.said_at)
        await self.doses.save_all(skipped, turn.now)
        return [dose for dose in stored if not dose.outcome], skipped

    async def put_back(self, reminder: Reminder, before: Sequence[Dose], after: Sequence[Dose], now: datetime) -> None:
        """Takes back what a move or a skip did to doses, except to those that have changed since."""
        earlier, later = ({dose.id: dose for dose in doses} for doses in (before, after))
        for id, dose in (earlier | later).items():
            stored = await self.doses.due_at(reminder, dose.due_at)
            if stored is None or (id in later and stored.outcome == later[id].outcome):
                if id in earlier:
                    await self.doses.save_all([earlier[id]], now)
                elif stored:
                    await self.doses.delete(stored)
        await self.set_alert_timer(reminder)

    async def unsettle(self, turn: Turn, reminder: Reminder, before: Dose, after: Dose) -> bool:
        """Takes back what was said of a dose. Returns False if something else has been said of it since."""
        dose = await self.doses.due_at(reminder, after.due_at)
        if dose is None or dose.outcome != after.outcome:
            return False
        await self.settle(turn, reminder, dose, before.outcome, turn.now)
        if before.outcome:
            dose.said_by, dose.said_at = before.said_by, before.said_at
            await self.doses.save_all([dose], turn.now)
        return True

    async def resume(self, reminder: Reminder, now: datetime) -> None:
        """For a routine that is back after a cancellation. Of the doses in between, only the last is still due."""
        reminder.next_at = next(reversed(_unsent_times(reminder, now - RECORD_KEPT, now)), reminder.next_at)
        await self.set_alert_timer(reminder)

    async def forget_unanswered_after(self, reminder: Reminder, now: datetime) -> None:
        """A clock that was ahead opened these."""
        for dose in await self.doses.between(reminder, now, datetime.max.replace(tzinfo=now.tzinfo) - _DAY):
            if not dose.outcome:
                await self.doses.delete(dose)

    async def settle(
        self, turn: Turn, reminder: Reminder, dose: Dose, outcome: DoseOutcome | None, said_at: datetime
    ) -> None:
        """Records what was said of a dose, and tells those who should know. With no outcome, it is open again."""
        now, last = turn.now, await self.doses.latest(reminder, turn.now, 1)
        earlier = dose.outcome
        _note_outcome(turn, dose, outcome, said_at)
        is_last = not last or last[0].due_at <= dose.due_at
        if not dose.was_sent and (is_last or dose.due_at > now):
            (_leave_out if outcome else _put_back)(reminder, dose.due_at)
        elif is_last and outcome:
            reminder.sent_at = reminder.nag_at = reminder.snoozed_until = None
        elif is_last:
            reminder.sent_at = now
            reminder.nag_at = now + timedelta(seconds=reminder.nag_seconds) if reminder.nag_seconds else None
        if outcome is None:
            dose.deadline, dose.awaits_alert = max(dose.deadline, now), bool(reminder.carers) and dose.was_sent
        await self._announce(turn, RoutineDose(reminder, dose), earlier)
        is_still_to_come = outcome is None and not dose.was_sent and dose.due_at > now
        await (self.doses.delete(dose) if is_still_to_come else self.doses.save_all([dose], now))
        if dose.awaits_alert:
            await self.set_alert_timer(reminder)

    async def _announce(self, turn: Turn, settled: RoutineDose, earlier: DoseOutcome | None) -> None:
        reminder, dose = settled.reminder, settled.dose
        person = await self.people.get(dose.person) if reminder.subjects else None
        is_seen = is_seen_by_room(turn, reminder)
        if person and person.id != turn.person.id and not is_seen:
            notifications.announce_dose(turn, person, settled, None)
        is_news = "skipped" in (dose.outcome, earlier) or not reminder.schedule.repeats
        carers = await self.carers.in_reach(reminder) if is_news or dose.told else []
        for carer in carers:
            if carer.id != turn.person.id and (is_news or carer.id in dose.told):
                notifications.announce_dose(turn, carer, settled, person, takes_back=carer.id in dose.told)
        dose.told = [carer.id for carer in carers] if dose.outcome == "skipped" else []

    async def _skipped(
        self, turn: Turn, routines: Sequence[Reminder], change: Skip, at: datetime
    ) -> LookupResult[RoutineDose] | None:
        """A skip is about one dose if it names one, or if it names no time while one is open."""
        if change.words:
            named = read_dose_time(change.words, at, turn.person.region, ahead=True)
            found = await self._named(routines, named) if named and named.end - named.start <= _DAY else []
            is_past = all(each.dose.due_at <= at for each in found)
            return LookupResult(found) if named and found and (named.has_time_of_day or is_past) else None
        if _NEXT.search(turn.text):
            return None
        current = [each for reminder in routines for each in await self.current(reminder, at)]
        due = [each for each in current if each.dose.due_at <= at and is_recent(each, at)]
        return choose_dose(current, at, "skipped") if any(each.dose.outcome != "done" for each in due) else None

    async def _named(self, routines: Sequence[Reminder], named: NamedTime) -> list[RoutineDose]:
        found = []
        for reminder in routines:
            stored = await self.doses.between(reminder, named.start, named.end, _MOST_AT_ONCE)
            found += await self._with_unsent(reminder, stored, named.start, named.end)
        return [each for each in found if named.includes(each.dose.due_at)]

    async def _due_at(self, reminder: Reminder, due_at: datetime, at: datetime) -> list[RoutineDose]:
        stored = await self.doses.due_at(reminder, due_at)
        known = [stored] if stored else await self._sent_without_record(reminder)
        found = await self._with_unsent(reminder, known, due_at - _SECOND, due_at + _SECOND)
        exact = [each for each in found if abs(each.dose.due_at - due_at) < _SECOND]
        return exact if exact or reminder.schedule.repeats else await self.current(reminder, at)

    async def _next(self, reminder: Reminder, at: datetime) -> list[RoutineDose]:
        due = reminder.next_at
        is_rare = (reminder.schedule.shortest_gap or timedelta.max) > _DAY + EARLY
        if due and (is_rare or due.astimezone(at.tzinfo).date() == at.date()):
            return await self._with_unsent(reminder, [], due, due)
        return []

    async def _with_unsent(
        self, reminder: Reminder, stored: Sequence[Dose], start: datetime, end: datetime
    ) -> list[RoutineDose]:
        """Adds the period's doses that have no record yet, and puts all in order."""
        times = _unsent_times(reminder, start, end)
        person = await self._person(reminder, next(iter(reminder.rota), reminder.recipient)) if times else None
        unsent = [Dose.of(reminder, person, at) for at in times] if person else []
        doses = {dose.id: dose for dose in (*unsent, *stored)}.values()
        return [RoutineDose(reminder, dose) for dose in sorted(doses, key=lambda dose: dose.due_at)]

    async def _sent_without_record(self, reminder: Reminder) -> list[Dose]:
        """A reminder may have been sent before it kept a record."""
        person = await self._person(reminder, reminder.recipient) if reminder.sent_at else None
        if not (person and reminder.sent_at):
            return []
        return [Dose.of(reminder, person, reminder.sent_at).model_copy(update={"was_sent": True})]

    async def _person(self, reminder: Reminder, recipient: str | None) -> str | None:
        person = await self.people.get(recipient or reminder.person)
        return person.id if person else None


def _unsent_times(reminder: Reminder, start: datetime, end: datetime) -> list[datetime]:
    """Returns the routine's times from `start` to `end` that have not been sent. Of very many, it gives the last."""
    if reminder.next_at is None or reminder.next_at > end:
        return []
    if end - max(start, reminder.next_at) > EARLY and (gap := reminder.schedule.shortest_gap):
        start = max(start, end - min(gap, RECORD_KEPT) * _MOST_AT_ONCE)
    later = reminder.schedule.occurrences_after(max(reminder.next_at, start - _SECOND))
    return [at for at in (reminder.next_at, *takewhile(lambda at: at <= end, later)) if at >= start]


def _note_outcome(turn: Turn, dose: Dose, outcome: DoseOutcome | None, said_at: datetime) -> None:
    dose.outcome, dose.said_by, dose.said_at = outcome, turn.person.id, said_at
    dose.awaits_alert = dose.is_in_doubt = False


def _occurs_at(schedule: Schedule, moment: datetime) -> bool:
    """In the hour that the clocks show twice, Python holds no time equal to one of another zone."""
    moment = moment.astimezone(UTC)
    return [at.astimezone(UTC) for at in schedule.upcoming(moment - _SECOND)] == [moment]


def _leave_out(reminder: Reminder, due_at: datetime) -> None:
    """Keeps a dose that was settled early from being sent, also after a move to later that day."""
    if reminder.next_at and abs(reminder.next_at - due_at) < _SECOND:
        reminder.next_at = next(iter(reminder.schedule.upcoming(reminder.next_at)), None)
        reminder.passed_before_move = [*reminder.passed_before_move[-24:], due_at]
        reminder.sent_at = reminder.nag_at = reminder.snoozed_until = None
        if reminder.rota:
            reminder.recipient, reminder.rota = reminder.rota[0], [*reminder.rota[1:], reminder.rota[0]]
    if _occurs_at(reminder.schedule, due_at):
        reminder.schedule = reminder.schedule.skipping(due_at, due_at + _SECOND)


def _put_back(reminder: Reminder, due_at: datetime) -> None:
    schedule, wall = reminder.schedule, reminder.schedule.wall_time(due_at)
    skipped = tuple(span for span in schedule.skipped if span != (wall, wall + _SECOND))
    schedule = schedule.model_copy(update={"skipped": skipped})
    if _occurs_at(schedule, due_at):
        reminder.schedule = schedule
        reminder.passed_before_move = [at for at in reminder.passed_before_move if at != due_at]
        if reminder.next_at is None or due_at < reminder.next_at:
            reminder.next_at, reminder.rota = due_at, [*reminder.rota[-1:], *reminder.rota[:-1]]
