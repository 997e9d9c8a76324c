from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from benchmarks.repeats import REPEATS, compare
from bot.timeparse import Schedule, read_period, read_when

LONDON = ZoneInfo("Europe/London")
NOW = datetime(2027, 3, 10, 14, 20, tzinfo=LONDON)


def coming(schedule, after=NOW, limit=3):
    return [f"{moment:%Y-%m-%d %H:%M%z}" for moment in schedule.upcoming(after, limit)]


@pytest.mark.parametrize("zone", ["Europe/London", "America/Santiago", "Australia/Lord_Howe"])
def test_a_year_of_repeats_misses_and_doubles_nothing(zone):
    assert {compare(words, zone)[1:] for words in REPEATS} == {(0, 0)}


def test_a_delay_is_elapsed_time_when_the_clocks_go_back():
    now = datetime(2027, 10, 31, 1, 30, tzinfo=LONDON)
    stored = Schedule.model_validate(read_when("in 1 hour", now).model_dump(mode="json"))
    assert coming(stored, now) == ["2027-10-31 01:30+0000"]
    assert coming(read_when("every 30 minutes", now), now, 2) == ["2027-10-31 01:00+0000", "2027-10-31 01:30+0000"]


def test_an_old_frequent_repeat_does_not_replay_its_past():
    schedule = read_when("every minute on weekdays", NOW)
    assert coming(schedule, NOW.replace(year=2127), 1) == ["2127-03-10 14:21+0000"]
    assert schedule.shortest_gap == timedelta(minutes=1)


def test_leap_day_is_the_28th_in_other_years():
    assert [m.day for m in read_when("every year on 29 February", NOW).upcoming(NOW, 2)] == [29, 28]


def test_skipping_leaves_the_rest():
    schedule = read_when("every Friday", NOW).skipping(*read_period("next week", NOW))
    assert [moment.day for moment in schedule.upcoming(NOW, 3)] == [12, 26, 2]


@pytest.mark.parametrize(
    ("words", "after_moving"),
    [
        ("every day at 9", "2027-03-11 09:00+0900"),
        ("tomorrow at 9", "2027-03-11 18:00+0900"),
        ("every day at 9 London time", "2027-03-11 09:00+0000"),
    ],
)
def test_moving_to_another_zone(words, after_moving):
    assert coming(read_when(words, NOW).in_zone("Asia/Tokyo"), limit=1) == [after_moving]


def test_icalendar_both_ways():
    start = datetime(2027, 3, 19, 9, tzinfo=LONDON)
    schedule = Schedule.from_ical(start, ["FREQ=WEEKLY;COUNT=3"], [datetime(2027, 3, 26, 9, tzinfo=UTC)])
    assert coming(schedule) == ["2027-03-19 09:00+0000", "2027-04-02 09:00+0100"]
    assert schedule.to_ical() == [
        "DTSTART;TZID=Europe/London:20270319T090000",
        "RRULE:FREQ=WEEKLY;UNTIL=20270402T080000Z",
        "EXDATE;TZID=Europe/London:20270326T090000",
    ]


@pytest.mark.parametrize(
    "rule", ["FREQ=SECONDLY", "FREQ=DAILY;INTERVAL=0", "FREQ=MINUTELY;BYMONTH=2;BYMONTHDAY=30", "x"]
)
def test_unsupported_rule_is_named(rule):
    with pytest.raises(ValueError, match="repeat rule"):
        Schedule.from_ical(NOW, [rule])
