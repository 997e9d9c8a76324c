"""Decides which dose is meant by a "done" that names no time. Pure functions."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from bot.features.reminders.care.models import RoutineDose
from bot.features.reminders.models import DoseOutcome
from memory.text.lookup import LookupResult

EARLY = timedelta(hours=1)  # A dose can be settled this long before its time without being named.

_RECENT = timedelta(hours=12)
_SAID_AGAIN_WITHIN = timedelta(hours=2)
_LISTENS_FOR, _LISTENS_IF_FOLLOWED_UP = timedelta(hours=3), timedelta(hours=24)


def current_doses(doses: Sequence[RoutineDose], at: datetime) -> list[RoutineDose]:
    """Of one routine's doses in order, returns the last that was due and the one that is about to be."""
    last = [each for each in doses if each.dose.due_at <= at][-1:]
    coming = [each for each in doses if at < each.dose.due_at <= at + EARLY][:1]
    if last and coming and coming[0].dose.due_at - at > at - last[0].dose.due_at:
        return last
    return coming if coming and coming[0].dose.outcome else [*last, *coming]


def is_recent(each: RoutineDose, at: datetime) -> bool:
    return at - max(each.dose.due_at, each.dose.said_at or each.dose.due_at) < _RECENT


def awaits_answer(each: RoutineDose, at: datetime) -> bool:
    """Whether words at that time may be about this dose. That lasts longer where silence has consequences."""
    listens_for = _LISTENS_IF_FOLLOWED_UP if each.reminder.carers or each.reminder.nag_seconds else _LISTENS_FOR
    return not each.dose.outcome and at - each.dose.due_at < listens_for


def choose_dose(current: Sequence[RoutineDose], at: datetime, outcome: DoseOutcome | None) -> LookupResult[RoutineDose]:
    """Chooses among the current doses of some routines. The result may be a dose that is settled already.

    A dose that was waiting when another was settled is only near, since the words may just have been said again.
    """
    pool = [each for each in current if is_recent(each, at)] or list(current)
    settled = sorted((each for each in pool if each.dose.outcome), key=lambda each: each.dose.said_at or at)
    unsettled = [each for each in pool if not each.dose.outcome]
    if not unsettled or outcome is None:
        return LookupResult(settled[-1:])
    last_said = settled[-1].dose.said_at if settled else None
    if last_said is None or at - last_said >= _SAID_AGAIN_WITHIN:
        return LookupResult(unsettled)
    has_come_since = any(last_said < each.dose.due_at <= at for each in unsettled)
    return LookupResult(unsettled) if has_come_since else LookupResult(near=unsettled)
