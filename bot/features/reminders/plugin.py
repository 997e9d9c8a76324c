"""What becomes of a person's reminders when their time zone changes."""

from datetime import timedelta

from bot.core.turn import Turn
from bot.features.reminders.repository import Book


async def follow_zone(turn: Turn, book: Book) -> None:
    moved = 0
    for reminder in await book.made_by(turn.person.id):
        if reminder.next_at is None or (reminder.target != "me" and not reminder.zone_assumed):
            continue
        before = reminder.next_at
        schedule = reminder.schedule
        schedule = (
            schedule.model_copy(update={"zone": turn.zone}) if reminder.zone_assumed else schedule.in_zone(turn.zone)
        )
        reminder.schedule, reminder.zone_assumed = schedule, False
        # A time that has already passed in the new zone is sent now, not dropped.
        reminder.next_at = next(iter(schedule.upcoming(min(turn.now, before - timedelta(seconds=1)))), turn.now)
        moved += reminder.next_at != before
        await book.save(reminder)
    if moved:
        turn.privately().say(turn.t("reminders.moved_with_zone", count=moved))
