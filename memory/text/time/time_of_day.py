"""Decides which time of day a person means by "at 8" or "in the evening"."""

from datetime import datetime, timedelta

from memory.text.time.parts import Daypart, Parts, TimeOfDay

_USUAL_HOUR: dict[Daypart, int] = {"morning": 9, "noon": 12, "afternoon": 15, "evening": 20, "night": 20}


def times_of_day(parts: Parts, now: datetime, *, today: bool = False) -> list[timedelta]:
    """Returns each stated time as the time since midnight, so "tonight at 2" is 26 hours.

    With `today`, a bare "at 8" is 20:00 once 08:00 has passed.
    """
    if parts.same_time and not parts.clocks:
        return [timedelta(hours=now.hour, minutes=now.minute)]
    if not parts.clocks:
        return sorted({timedelta(hours=_USUAL_HOUR[daypart]) for daypart in parts.dayparts or ("morning",)})
    paired = len(parts.dayparts) == len(parts.clocks)
    times: list[timedelta] = []
    for index, clock in enumerate(parts.clocks):
        daypart = parts.dayparts[index if paired else 0] if parts.dayparts else None
        moment = since_midnight(clock, daypart or (None if clock.is_24_hour else parts.leaning))
        may_be_evening = not clock.is_24_hour and not daypart and not parts.leaning and moment < timedelta(hours=12)
        passed = today and moment <= timedelta(hours=now.hour, minutes=now.minute)
        if may_be_evening and (passed or (times and moment <= times[-1])):  # "at 8 and 8"
            moment += timedelta(hours=12)
        times.append(moment)
    return sorted(set(times))


def since_midnight(clock: TimeOfDay, daypart: Daypart | None = None) -> timedelta:
    hour = clock.hour
    if daypart == "night" and (hour < 5 or (hour == 12 and not clock.is_24_hour)):
        hour = hour % 12 + 24
    elif not clock.is_24_hour and hour < 12 and daypart != "morning":
        hour += 12 * (hour < 7 or daypart not in (None, "noon"))
    elif not clock.is_24_hour and daypart == "evening":
        hour = 24
    return timedelta(hours=hour, minutes=clock.minute, seconds=clock.second)
