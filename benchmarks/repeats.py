"""A year of repeats in 20 zones, fired one by one, against a calculation that uses no recurrence rule.

Usage: python -m benchmarks.repeats
"""

from calendar import monthrange
from collections import Counter
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from bot.timeparse import Schedule, read_when

ZONES = [
    "UTC",
    "Europe/London",
    "Europe/Lisbon",
    "Europe/Berlin",
    "Europe/Dublin",
    "America/New_York",
    "America/Los_Angeles",
    "America/St_Johns",
    "America/Santiago",
    "America/Havana",
    "America/Nuuk",
    "Africa/Cairo",
    "Africa/Casablanca",
    "Asia/Beirut",
    "Asia/Kathmandu",
    "Asia/Shanghai",
    "Australia/Sydney",
    "Australia/Lord_Howe",
    "Pacific/Chatham",
    "Antarctica/Troll",
]
FIRST = date(2028, 1, 1)  # a Saturday, in a leap year
DAYS = [FIRST + timedelta(days=index) for index in range(366)]


def days_left(day):
    return monthrange(day.year, day.month)[1] - day.day


REPEATS = {
    "every day at 00:30": (lambda day: True, [time(0, 30)]),
    "every day at 1:30am and 2:30am": (lambda day: True, [time(1, 30), time(2, 30)]),
    "every day at 23:30": (lambda day: True, [time(23, 30)]),
    "every weekday at 8:30": (lambda day: day.weekday() < 5, [time(8, 30)]),
    "every other Sunday at 2am": (lambda day: (day - FIRST).days % 14 == 1, [time(2)]),
    "every 3 days at 9": (lambda day: (day - FIRST).days % 3 == 0, [time(9)]),
    "the last Sunday of every month at 1:15am": (lambda day: day.weekday() == 6 and days_left(day) < 7, [time(1, 15)]),
    "the 31st of every month": (lambda day: days_left(day) == 0, [time(9)]),
    "the 30th of every month": (lambda day: day.day == min(30, day.day + days_left(day)), [time(9)]),
    "every year on February 29": (lambda day: (day.month, day.day) == (2, 29), [time(9)]),
}


def instant(wall, zone):
    """The first instant that shows this time; where none does, as far past the jump as the time was into it."""
    guess = wall.replace(tzinfo=UTC)
    before, after = (guess - (guess + timedelta(days=days)).astimezone(zone).utcoffset() for days in (-2, 2))
    return min(
        (moment for moment in (before, after) if moment.astimezone(zone).replace(tzinfo=None) == wall), default=before
    )


def compare(words, zone_name):
    """How many were due, missed, and doubled or stray."""
    zone = ZoneInfo(zone_name)
    falls_on, times = REPEATS[words]
    due = Counter({instant(datetime.combine(day, at), zone) for day in DAYS if falls_on(day) for at in times})
    now = datetime.combine(FIRST, time(), zone)
    schedule = Schedule.model_validate(read_when(words, now).model_dump(mode="json"))
    fired = Counter()
    while (now := schedule.upcoming(now)[0]).astimezone(UTC) <= max(due):
        fired[now.astimezone(UTC)] += 1
    return due.total(), (due - fired).total(), (fired - due).total()


if __name__ == "__main__":
    due, missed, extra = map(sum, zip(*(compare(words, zone) for words in REPEATS for zone in ZONES), strict=True))
    print(f"{len(REPEATS)} repeats in {len(ZONES)} zones: {due:,} due, {missed} missed, {extra} doubled or stray")
