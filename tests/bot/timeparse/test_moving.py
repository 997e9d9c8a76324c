"""A move keeps a repeat's frequency, end and count, and drops nothing without a question."""

import calendar
import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.timeparse import Readings, Schedule, describe_repeat, move_schedule, read_when

NOW = datetime(2026, 12, 16, 14, 20, tzinfo=ZoneInfo("Europe/Berlin"))  # a Wednesday


def shown(schedule, now=NOW):
    return ", ".join(f"{at:%d.%m %H:%M}" for at in schedule.upcoming(now, 3))


@pytest.mark.parametrize(
    ("before", "words", "after"),
    [
        ("every month on the 1st", "5 January", "05.01 09:00, 05.02 09:00, 05.03 09:00"),
        ("每月1号", "1月5日", "05.01 09:00, 05.02 09:00, 05.03 09:00"),
        ("every month on the 1st", "2027-01-31 18:00", "31.01 18:00, 28.02 18:00, 31.03 18:00"),
        ("every 3 months on the 1st, 2 times", "5 February", "05.02 09:00, 05.05 09:00"),
        ("on the last Friday of every month", "Monday", "28.12 09:00, 25.01 09:00, 22.02 09:00"),
        ("every day at 8 and 20", "an hour later", "16.12 21:00, 17.12 09:00, 17.12 21:00"),
        ("every day at 8 and 20", "every day at 9", "17.12 09:00, 18.12 09:00, 19.12 09:00"),
        ("every day at 9, 2 times", "10", "17.12 10:00, 18.12 10:00"),
        ("every Monday at 9, 2 times", "Tuesday", "22.12 09:00, 29.12 09:00"),
        ("every 2 hours, 2 times", "30 minutes later", "16.12 16:50, 16.12 18:50"),
        ("every day at 9 starting 1 April", "10", "01.04 10:00, 02.04 10:00, 03.04 10:00"),
        ("every other Friday at 4pm", "5pm Tokyo time", "18.12 17:00, 01.01 17:00, 15.01 17:00"),
        ("every Friday at 23:30", "an hour later", "19.12 00:30, 26.12 00:30, 02.01 00:30"),
        ("Monday and Thursday at 9", "10", "17.12 10:00, 21.12 10:00"),
    ],
)
def test_a_plain_move_keeps_all_that_was_not_named(before, words, after):
    assert shown(move_schedule(read_when(before, NOW), words, NOW)) == after


@pytest.mark.parametrize(
    ("before", "words", "first", "last"),
    [
        ("every day at 8 and 20", "9", "every day at 09:00 and 20:00", "every day at 09:00"),
        ("每天8点和20点", "九点", "every day at 09:00 and 20:00", "every day at 09:00"),
        ("every weekday at 9", "Monday at 10", "every weekday at 09:00", "every Monday at 10:00"),
        ("每个工作日九点", "周一十点", "every weekday at 09:00", "every Monday at 10:00"),
        (
            "every month on the 1st and 15th",
            "the 5th",
            "every month on the 1st and the 15th at 09:00",
            "every month on the 5th at 09:00",
        ),
        (
            "every Monday at 9 until 28 December",
            "Tuesday",
            "every Tuesday at 09:00, until 29 December 2026",
            "every Tuesday at 09:00, until 28 December 2026",
        ),
    ],
)
def test_a_move_that_could_drop_an_occurrence_is_asked_about(before, words, first, last):
    options = move_schedule(read_when(before, NOW), words, NOW).options
    assert [describe_repeat(each.schedule, "en") for each in (options[0], options[-1])] == [first, last]
    assert [each.kind == "fewer" for each in options] == [False] * (len(options) - 1) + [True]


def test_what_was_skipped_or_moved_once_survives_the_next_move():
    daily = read_when("every day at 9", NOW)
    [tomorrow] = daily.upcoming(NOW)
    skipped = daily.skipping(tomorrow, tomorrow + timedelta(seconds=1))
    assert shown(move_schedule(skipped, "10", NOW)) == "18.12 10:00, 19.12 10:00, 20.12 10:00"
    once = move_schedule(daily, "tomorrow at 11", NOW).options[0].schedule
    assert shown(move_schedule(once, "8", NOW)) == "17.12 11:00, 18.12 08:00, 19.12 08:00"
    assert [each.start.hour for each in once.as_series(NOW)] == [9, 11]


def test_the_words_are_read_in_their_speakers_zone():
    in_new_york = NOW.astimezone(ZoneInfo("America/New_York"))
    for before in ("tomorrow at 15:00", "every Thursday at 15:00"):
        new = move_schedule(read_when(before, NOW), "Friday", in_new_york)
        assert new.upcoming(NOW) == [datetime(2026, 12, 18, 15, tzinfo=NOW.tzinfo)]


def test_an_imported_rule_keeps_its_months_and_loses_its_alarms_lead():
    start = datetime(2026, 1, 10, 12, tzinfo=NOW.tzinfo)
    quarterly = Schedule.from_ical(start, ["FREQ=MONTHLY;BYMONTH=1,4,7,10"]).model_copy(update={"lead_seconds": 3600})
    assert shown(move_schedule(quarterly, "the 12th", NOW)) == "12.01 11:00, 12.04 11:00, 12.07 11:00"


REPEATS = [
    *(
        "every day at 9",
        "every day at 8 and 20",
        "every 3 days at 7",
        "every weekday at 9",
        "every other Friday at 4pm",
    ),
    *("every Monday and Thursday at 7 and 19", "every month on the 1st", "every 2 months on the 1st and 15th"),
    *("every year on 5 March", "every hour from 9 to 12"),
]
ENDS = ["", ", 30 times", " until 20 June 2027"]
MOVES = [
    *("9", "10:30", "8pm", "7 and 19", "九点", "an hour later", "45 minutes earlier", "2 days later", "in 2 hours"),
    *(
        "Monday",
        "Saturday at 10",
        "周三十点",
        "Tuesday and Friday",
        "tomorrow",
        "next week",
        "the 5th",
        "5 January",
        "1月20日",
    ),
]


def as_described(text, day):
    """The times of a day that an English description promises, if that day is in one of its rounds."""
    times = set()
    for part in text.partition(", until")[0].split("; "):
        days, _, clocks = part.rpartition(" at ")
        weekdays = [name for name in calendar.day_name if name in days] or calendar.day_name[
            : 7 - 2 * ("weekday" in days)
        ]
        dates = [
            *map(int, re.findall(r"the (\d+)", days)),
            *[calendar.monthrange(day.year, day.month)[1]] * ("last" in days),
        ]
        months = [name for name in calendar.month_name[1:] if name in days]
        if f"{day:%A}" in weekdays and day.day in (dates or [day.day]) and f"{day:%B}" in (months or [f"{day:%B}"]):
            times |= {*re.findall(r"\d\d:\d\d", clocks)}
    return times


def check_description(schedule, now):
    ruled = schedule.model_copy(update={"added": (), "skipped": ()})
    text, times = describe_repeat(schedule, "en"), ruled.upcoming(now, 40)
    if not times:
        return
    assert re.findall(r"\d\d:\d\d", text) == re.findall(r"\d\d:\d\d", describe_repeat(schedule, "zh"))
    assert all(f"{at:%H:%M}" in as_described(text, at) or at.dst() != (at - timedelta(1)).dst() for at in times), text
    if end := re.search(r"until (\d+ \w+ \d+)", text):
        assert times[-1].date() <= datetime.strptime(end[1], "%d %B %Y").date()
    interval, unit = re.match(r"every (\d*) ?(day|month|year|)", text).groups()
    for day in (times[0] + timedelta(days) for days in range(1, min((times[-1] - times[0]).days, 400))):
        rounds = {
            "day": (day.date() - times[0].date()).days,
            "": (day.date() - times[0].date() + timedelta(times[0].weekday())).days // 7,
            "month": (day.year - times[0].year) * 12 + day.month - times[0].month,
            "year": day.year - times[0].year,
        }
        promised = 0 if rounds[unit] % int(interval or 1) else len(as_described(text, day))
        assert promised == sum(at.date() == day.date() for at in times), (text, day)


def pace(schedule):
    """Its frequency and interval, and how many occurrences a round has."""
    rounds = {*re.findall(r"FREQ=\w+(?:;INTERVAL=\d+)?", " ".join(schedule.rules))}
    text = describe_repeat(schedule, "en")
    days = 1 if "DAILY" in str(rounds) else 7 if "WEEKLY" in str(rounds) else 31 if "MONTHLY" in str(rounds) else 365
    return rounds, sum(len(as_described(text, datetime(2027, 1, 1) + timedelta(day))) for day in range(days))


def left(schedule, now):
    return len(schedule.model_copy(update={"added": ()}).upcoming(now, 2000)) if schedule.until else None


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.sampled_from(REPEATS),
    st.sampled_from(ENDS),
    st.lists(st.tuples(st.sampled_from(MOVES), st.integers(0, 4), st.integers(0, 40)), min_size=1, max_size=4),
)
def test_after_any_moves_description_and_times_agree_and_nothing_went_unasked(repeat, end, moves):
    now, schedule = NOW, read_when(repeat + end, NOW)
    for words, choice, hours in moves:
        now += timedelta(hours=hours)
        if not schedule.repeats or schedule.is_a_few_dates:
            return
        new, may_drop = move_schedule(schedule, words, now), False
        if isinstance(new, Readings):
            chosen = new.options[choice % len(new.options)]
            new, may_drop = chosen.schedule, chosen.kind in ("fewer", "from")
        if not isinstance(new, Schedule):
            continue
        assert new.upcoming(now)
        if not (may_drop or new.is_a_few_dates or not new.repeats):
            assert pace(new)[0] == pace(schedule)[0] and pace(new)[1] >= pace(schedule)[1]
            assert (new.until is None) == (schedule.until is None)
            if new.until and pace(new) == pace(schedule) and new.added == schedule.added:
                assert left(new, now) == left(schedule, now) or (
                    new.until == schedule.until and left(new, now) > left(schedule, now)
                )
        if new.repeats and not new.is_a_few_dates:
            check_description(new, now)
        schedule = Schedule.model_validate(new.model_dump(mode="json"))
