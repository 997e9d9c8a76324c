"""Takes back changes to reminders and their doses. What Kith has sent since stays sent, and is not sent twice."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from bot.core import PersonRepository, Reply, Turn
from bot.core.services.shared.formatting import entry_line
from bot.core.services.shared.models import JournalEntry
from bot.core.services.shared.reverters import ChangedSince, Reversal, Reverter
from bot.core.turn import NotAllowed
from bot.features.reminders import formatting
from bot.features.reminders.care.carers import CarerService
from bot.features.reminders.care.doses import DoseService
from bot.features.reminders.care.notifications import announce_carers
from bot.features.reminders.effects import apply_change
from bot.features.reminders.limits import MemberLimits
from bot.features.reminders.models import BringBack, Reminder
from bot.features.reminders.repository import ReminderRepository
from bot.features.reminders.things import ReminderState
from bot.features.reminders.update import ReminderUpdateService
from bot.timeparse import Cancel, Done, Move, Readings, Reschedule, Unclear

# People set these fields. Undoing a change puts back those that it changed, unless someone has changed them since.
_TERMS = (
    "text", "schedule", "to", "room", "target", "carers", "refused_carers", "report_by", "report_after", "claimed_by",
)  # fmt: skip
_WITH_THE_TEXT = ("reworded_by", "reworded_at", "derived_from")
# Sending changes these.
_PROGRESS = ("next_at", "snoozed_until", "nag_at", "sent_at", "passed_before_move", "rota", "recipient")


@dataclass
class ReminderReverter(Reverter):
    checks_rule = True

    reminders: ReminderRepository
    updates: ReminderUpdateService
    doses: DoseService
    carers: CarerService
    limits: MemberLimits
    people: PersonRepository

    async def revert(self, turn: Turn, entries: Sequence[JournalEntry]) -> Reversal:
        reverted, back, changed = [], list[Reminder](), dict[str, tuple[list[JournalEntry], Reminder | None]]()
        for entry in entries:
            before, after = (ReminderState.model_validate(one) if one else None for one in (entry.before, entry.after))
            state = after or before
            assert state
            current = await self.reminders.get(state.person, state.id)
            if (current is None and before is None) or (current and after is None):
                continue
            await self._require_right(turn, entry, current, before)
            if after is None and before:
                back.append(await self._bring_back(turn, entry, before.reminder))
            elif current is None or after is None:
                raise ChangedSince(entry)
            else:
                result = await self._take_back(turn, entry, current, before, after)
                changed[state.id] = ([*changed.get(state.id, ([], None))[0], entry], result)
            reverted.append(entry)
        replies = [await self._worded(turn, *each) for each in changed.values()]
        return Reversal(reverted, [*replies, *([formatting.brought_back(turn, back[::-1])] if back else [])])

    async def _require_right(
        self, turn: Turn, entry: JournalEntry, current: Reminder | None, before: ReminderState | None
    ) -> None:
        """Someone may take back their own stepping down, so the earlier state counts for that."""
        reminder = current or (before and before.reminder)
        assert reminder
        change = Cancel() if before is None else Done() if before.settles_dose else Move(words="")
        has_stepped_down = (
            before is not None and entry.person == turn.person.id and entry.action in ("change", "remove")
        )
        for each in [reminder, *([before.reminder] if before and has_stepped_down else [])]:
            if await self.updates.may_undo(turn, each, change):
                return
        raise NotAllowed(turn.t("reminders.not_yours_now"))

    async def _bring_back(self, turn: Turn, entry: JournalEntry, reminder: Reminder) -> Reminder:
        """One that has fallen due since is sent at once."""
        if duplicate := await self.reminders.duplicate_of(reminder):  # Someone may have set it again.
            if {each.person for each in reminder.carers} - {each.person for each in duplicate.carers}:
                raise ChangedSince(entry)  # To call it back would promise alerts that nobody gets.
            return duplicate
        if reminder.due_at and await self.reminders.count_active(reminder.person) >= turn.settings.max_reminders:
            raise NotAllowed(formatting.refusal(turn, "too_many"))
        if limit := await self.limits.exceeded_by(turn, reminder):
            raise NotAllowed(formatting.refusal(turn, limit))
        reminder.touched_at = turn.now
        if reminder.keeps_record:
            await self.doses.resume(reminder, turn.now)
        await self.reminders.save_with_timer(reminder)
        await self.updates.notify_others(turn, reminder, BringBack())
        return reminder

    async def _take_back(
        self, turn: Turn, entry: JournalEntry, current: Reminder, before: ReminderState | None, after: ReminderState
    ) -> Reminder | None:
        if before is None:
            if (current.text, current.schedule.rules) != (after.text, after.schedule.rules):
                raise ChangedSince(entry)
            await self.reminders.delete(current)
            await self.updates.notify_others(turn, current, Cancel())
            return None
        reminder = current.model_copy(update={"touched_at": turn.now}, deep=True)
        if before.settles_dose:
            if not await self.doses.unsettle(turn, reminder, before.doses[0], after.doses[0]):
                raise ChangedSince(entry)
        else:
            _put_back(turn, entry, reminder, before, after)
            await self.doses.put_back(reminder, before.doses, after.doses, turn.now)
            await self._announce(turn, current, reminder)
        await self.reminders.save_with_timer(reminder)
        return reminder

    async def _announce(self, turn: Turn, undone: Reminder, reminder: Reminder) -> None:
        is_moved = undone.schedule != reminder.schedule
        if undone.carers != reminder.carers or (undone.waits != reminder.waits and not is_moved):
            added = {each.person for each in reminder.carers} - {each.person for each in undone.carers}
            if added & {*reminder.refused_carers}:
                raise NotAllowed(turn.t("care.refused_since"))
            await self.doses.follow_carers(undone, reminder, turn.now)
            former, carers = await self.carers.in_reach(undone), await self.carers.in_reach(reminder)
            announce_carers(turn, reminder, await self.carers.subjects(reminder), former, carers, by=turn.person)
        if is_moved or undone.text != reminder.text or {*undone.rota} != {*reminder.rota}:
            await self.updates.notify_others(turn, reminder, Move(words=""))

    async def _worded(self, turn: Turn, entries: Sequence[JournalEntry], reminder: Reminder | None) -> Reply:
        changer = await self.people.get(entries[0].person) or turn.person
        name = turn.t("memory.you") if changer.id == turn.person.id and not turn.room else changer.name
        lines = [entry_line(turn, entry, name) for entry in reversed(entries)]
        sources = [id for entry in entries for id in (entry.id, *entry.derived_from)]
        return formatting.undone(turn, lines, reminder, sources)


def _put_back(turn: Turn, entry: JournalEntry, reminder: Reminder, before: Reminder, after: Reminder) -> None:
    terms = [name for name in _TERMS if getattr(before, name) != getattr(after, name)]
    if any(getattr(reminder, name) != getattr(after, name) for name in terms):
        raise ChangedSince(entry)
    progress = [name for name in _PROGRESS if not _is_same(before, after, name)]
    if all(_is_same(reminder, after, name) for name in _PROGRESS):
        terms += progress
    elif "schedule" in terms:
        # It has been sent since. A move back leaves out a time that would be the day's second.
        move = Reschedule(schedule=before.schedule, replaces=reminder.schedule)
        if isinstance(apply_change(turn, reminder, move), Unclear | Readings):
            raise ChangedSince(entry)
        terms.remove("schedule")
    elif left := [id for id in before.rota if id not in (*after.rota, *reminder.rota)]:
        reminder.rota = [*reminder.rota, *left]
    elif not terms:
        raise ChangedSince(entry)
    for name in (*terms, *(_WITH_THE_TEXT if "text" in terms else ())):
        setattr(reminder, name, getattr(before, name))
    if before.anchor != after.anchor:
        reminder.anchor = before.anchor


def _is_same(one: Reminder, other: Reminder, field: str) -> bool:
    """MongoDB keeps a time only to the millisecond."""
    first, second = getattr(one, field), getattr(other, field)
    if isinstance(first, datetime) and isinstance(second, datetime):
        return abs(first.timestamp() - second.timestamp()) < 0.001
    return bool(first == second)
