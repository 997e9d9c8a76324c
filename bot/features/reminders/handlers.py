"""All of a person's reminders at once: listing them, and cancelling them."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from bot.core.plugin import Arguments
from bot.core.questions.models import Choice
from bot.core.turn import Turn
from bot.features.reminders import formatting as wording
from bot.features.reminders.repository import Book, Reminder
from bot.infra.i18n import bullets, paragraphs
from bot.timeparse import period

_LISTED = 50
_OURS = re.compile(r"\b(?:we|our)\b|我们|咱们", re.IGNORECASE)


async def list_reminders(turn: Turn, words: str) -> None:
    """In private, with the reminders of the room where it was asked. "Ours" are the room's, and are listed there."""
    there = turn if _OURS.search(turn.text) else turn.privately()
    found = {each.id: each for asker in (there, turn) for each in await Book(turn.core).visible_to(asker)}
    active = [each for each in found.values() if each.due_at]
    if span := period(words, turn.now) if words else None:
        active = _within(active, max(span[0], turn.now), span[1])
    lines = [wording.line(there, reminder) for reminder in active[:_LISTED]]
    more = turn.t("turn.more", count=len(active) - _LISTED) if len(active) > _LISTED else None
    failed = {letter.about for letter in await turn.core.outbox.undelivered(turn.person.id)}
    lost = [turn.t("reminders.undelivered", text=each.text) for each in found.values() if each.id in failed]
    listed = bullets(lines, numbered=span is None) if lines else turn.t("reminders.none")
    there.say(paragraphs(listed, more, *lost[:_LISTED]))


def _within(reminders: Sequence[Reminder], start: datetime, end: datetime) -> list[Reminder]:
    """Each as it will stand at `start`, so that a daily one shows its time on that day. Soonest first."""
    then = []
    for reminder in reminders:
        next_at = next(iter(reminder.schedule.upcoming(start - timedelta(seconds=1))), None)
        times = {"next_at": reminder.next_at and next_at, "snoozed_until": reminder.snoozed_until, "nag_at": None}
        ahead = {name: at if at and at >= start else None for name, at in times.items()}
        then.append(reminder.model_copy(update=ahead))
    return sorted((each for each in then if each.due_at and each.due_at < end), key=lambda each: each.due_at or end)


async def offer_to_cancel_all(turn: Turn) -> None:
    count = sum(bool(reminder.due_at) for reminder in await Book(turn.core).made_by(turn.person.id))
    choices = (
        Choice(turn.t("reminders.cancel_all"), "reminder.cancel_all"),
        Choice(turn.t("reminders.keep_it"), "dismiss"),
    )
    if count:
        await turn.confirm(turn.t("reminders.confirm_cancel_all", count=count), *choices)
    else:
        turn.say(turn.t("reminders.none"))


async def cancel_all(turn: Turn, _: Arguments) -> None:
    for reminder in await Book(turn.core).made_by(turn.person.id):
        await Book(turn.core).delete(reminder)
    turn.say(turn.t("reminders.all_cancelled"))
