"""Which time of day a person means by "at 8" or "in the evening"."""

from datetime import datetime, timedelta

from memory.text.time.parts import Daypart, Parts, TimeOfDay

_USUAL_HOUR: dict[Daypart, int] = {"morning": 9, "noon": 12, "afternoon": 15, "evening": 20, "night": 20}


def times_of_day(parts: Parts, now: datetime, *, today: bool = False) -> list[timedelta]:
    """Each as the time since midnight; "tonight at 2" is 26 hours. With `today`, a bare 8 that has passed is 20:00."""
    if parts.same_time and not parts.clocks:
        return [timedelta(hours=now.hour, minutes=now.minute)]
    if not parts.clocks:
        return sorted({timedelta(hours=_USUAL_HOUR[daypart]) for daypart in parts.dayparts or ("morning",)})
    paired = len(parts.dayparts) == len(parts.clocks)
    times: list[timedelta] = []
    for index, clock in enumerate(parts.clocks):
        daypart = parts.dayparts[index if paired else 0] if parts.dayparts else None
        moment = since_midnight(clock, daypart or (None if clock.settled else parts.leaning))
        open_to_evening = not clock.settled and not daypart and not parts.leaning and moment < timedelta(hours=12)
        passed = today and moment <= timedelta(hours=now.hour, minutes=now.minute)
        if open_to_evening and (passed or (times and moment <= times[-1])):  # "at 8 and 8"
            moment += timedelta(hours=12)
        times.append(moment)
    return sorted(set(times))


def since_midnight(clock: TimeOfDay, daypart: Daypart | None = None) -> timedelta:
    hour = clock.hour
    if daypart == "night" and (hour < 5 or (hour == 12 and not clock.settled)):
        hour = hour % 12 + 24
    elif not clock.settled and hour < 12 and daypart != "morning":
        hour += 12 * (hour < 7 or daypart not in (None, "noon"))
    elif not clock.settled and daypart == "evening":
        hour = 24
    return timedelta(hours=hour, minutes=clock.minute, seconds=clock.second)
