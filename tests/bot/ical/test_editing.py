from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from bot.ical.editing import EditRefused, EventEdit, edited
from bot.ical.expansion import occurrences
from bot.ical.speakers_zone import in_one_zone
from memory.calendar import CalendarEvent, checked_rule, repeating

BERLIN, TODAY = ZoneInfo("Europe/Berlin"), date(2027, 3, 10)
LESSON = CalendarEvent(title="Klavier", start=datetime(2027, 3, 1, 16, 30), zone="Europe/Berlin", takes="Jonas")
PIANO = repeating(LESSON.replace(end=datetime(2027, 3, 1, 17, 15)), "FREQ=WEEKLY;BYDAY=MO")


def march(day):
    return date(2027, 3, day)


def after(*edits, event=PIANO, zone=BERLIN):
    for edit in edits:
        event = edited(event, EventEdit(**edit), TODAY)
        assert CalendarEvent.model_validate(event.model_dump()) == event
    found = occurrences(event, datetime(2027, 3, 10, tzinfo=zone), datetime(2027, 4, 8, tzinfo=zone))
    return [f"{each.start:%d %H:%M} {each.event.takes}".strip() for each in found]


def test_a_series_keeps_its_local_time_and_is_read_in_the_readers_zone():
    assert after() == ["15 16:30 Jonas", "22 16:30 Jonas", "29 16:30 Jonas", "05 16:30 Jonas"]
    assert [line[:8] for line in after(zone=ZoneInfo("UTC"))] == ["15 15:30", "22 15:30", "29 14:30", "05 14:30"]


@pytest.mark.parametrize("zone", ["Pacific/Auckland", "Pacific/Honolulu", "Europe/Berlin"])
def test_whole_days_are_the_same_days_in_every_zone(zone):
    bins = repeating(CalendarEvent(title="Müll", start=march(10), zone="Asia/Tokyo"), "FREQ=WEEKLY;INTERVAL=2;BYDAY=TU")
    assert after(event=bins, zone=ZoneInfo(zone)) == ["16 00:00", "30 00:00"]


def april(day):
    return date(2027, 4, day)


FROM_APRIL = {"first_day": april(1), "last_day": date.max, "clock": time(17)}
SWAP = {"first_day": march(22), "takes": "Sarah"}
BREAK = {"first_day": march(27), "last_day": date(2027, 4, 3), "cancels": True}
MOVE = {"first_day": march(15), "day": march(17), "clock": time(18)}


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ([SWAP, BREAK, MOVE], ["17 18:00 Jonas", "22 16:30 Sarah", "05 16:30 Jonas"]),
        ([SWAP, BREAK, MOVE, {"clock": time(15)}], ["17 18:00 Jonas", "22 15:00 Sarah", "05 15:00 Jonas"]),
        ([SWAP, BREAK, {"day": march(16)}], ["16 16:30 Jonas", "23 16:30 Sarah", "06 16:30 Jonas"]),
        ([SWAP, MOVE, {"takes": "Oma"}], ["17 18:00 Oma", "22 16:30 Sarah", "29 16:30 Oma", "05 16:30 Oma"]),
        ([BREAK, MOVE, {"first_day": march(15), "takes": "?"}], ["17 18:00", "22 16:30 Jonas", "05 16:30 Jonas"]),
        ([BREAK, MOVE, {"first_day": march(17), "cancels": True}], ["22 16:30 Jonas", "05 16:30 Jonas"]),
        ([SWAP, {"first_day": march(23), "last_day": date.max, "cancels": True}], ["15 16:30 Jonas", "22 16:30 Sarah"]),
        (
            [SWAP, {"first_day": march(23), "last_day": date.max, "rule": "FREQ=WEEKLY;BYDAY=WE", "clock": time(9)}],
            ["15 16:30 Jonas", "22 16:30 Sarah", "31 09:00 Jonas", "07 09:00 Jonas"],
        ),
        ([FROM_APRIL, {"clock": time(8)}], ["15 08:00 Jonas", "22 08:00 Jonas", "29 08:00 Jonas", "05 08:00 Jonas"]),
        ([FROM_APRIL, {"day": march(16)}], ["16 16:30 Jonas", "23 16:30 Jonas", "30 16:30 Jonas", "06 17:00 Jonas"]),
        ([{"first_day": march(29), "day": april(2)}, FROM_APRIL], [*after()[:2], "02 16:30 Jonas", "05 17:00 Jonas"]),
        ([{"first_day": april(5), "day": march(31)}, FROM_APRIL], [*after()[:3], "31 16:30 Jonas"]),
        ([BREAK, {"first_day": march(29), "clock": time(10)}], [*after()[:2], "29 10:00 Jonas", "05 16:30 Jonas"]),
    ],
)
def test_exceptions_outlast_other_changes(edits, expected):
    assert after(*edits) == expected


def test_a_counted_series_keeps_its_end_when_it_moves():
    four = repeating(LESSON, "FREQ=WEEKLY;COUNT=4")
    assert after({"clock": time(9)}, event=four) == ["15 09:00 Jonas", "22 09:00 Jonas"]
    assert after({"day": march(16)}, event=four) == ["16 16:30 Jonas", "23 16:30 Jonas"]
    postponed = {"first_day": march(22), "day": april(6)}
    assert after(postponed, {"clock": time(9)}, event=four) == ["15 09:00 Jonas", "06 16:30 Jonas"]


def test_a_break_does_not_go_to_another_lesson_of_its_week():
    twice, cancelled = repeating(LESSON, "FREQ=WEEKLY;BYDAY=MO,TH"), {"first_day": march(25), "cancels": True}
    assert after(cancelled, {"rule": "FREQ=WEEKLY;BYDAY=MO"}, event=twice) == after()


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ({"rule": "FREQ=WEEKLY;BYDAY=WE", "clock": time(17), "day": march(10)}, ["10 17:00", "17 17:00"]),
        ({"first_day": march(15), "clock": time(17)}, ["15 17:00", "22 08:30"]),
        ({"clock": time(20)}, ["15 20:00", "22 20:00"]),
        ({"first_day": march(15), "day": march(14)}, ["14 08:30", "22 08:30"]),
    ],
)
def test_an_edit_means_the_days_and_times_of_its_speaker(edit, expected):
    pacific = ZoneInfo("America/Los_Angeles")
    moved = edited(*in_one_zone(PIANO, EventEdit(**edit), datetime(2027, 3, 10, 8, tzinfo=pacific)), TODAY)
    assert [line[:8] for line in after(event=moved, zone=pacific)[:2]] == expected


@pytest.mark.parametrize(
    ("event", "edit", "problem"),
    [
        (PIANO, {"first_day": march(16), "cancels": True}, "not_then"),
        (LESSON, {"first_day": march(16), "cancels": True}, "not_then"),
        (PIANO, {"first_day": march(15), "last_day": march(22), "day": march(16)}, "one_day_only"),
        (repeating(LESSON, "FREQ=WEEKLY;BYDAY=MO,TH"), {"day": march(16)}, "needs_repeat"),
        (repeating(LESSON, "FREQ=WEEKLY;COUNT=4"), FROM_APRIL, "not_then"),
        (PIANO.replace(skipped=(datetime(2027, 3, 22, 16, 30),)), SWAP, "not_then"),
        (PIANO, {"length": timedelta(weeks=380_000)}, "lasts_too_long"),
        (PIANO, {"length": timedelta(0)}, "ends_first"),
        (PIANO, {"rule": "FREQ=SECONDLY"}, "bad_repeat"),
    ],
)
def test_an_edit_that_makes_no_sense_is_refused(event, edit, problem):
    with pytest.raises(EditRefused) as refusal:
        edited(event, EventEdit(**edit), TODAY)
    assert refusal.value.problem == problem


@pytest.mark.parametrize(
    "rule",
    [
        "",
        "weekly",
        "FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30",
        "FREQ=DAILY;INTERVAL=0",
        "FREQ=DAILY;UNTIL=soon",
        "FREQ=DAILY;X=1",
    ],
)
def test_a_rule_that_cannot_be_expanded_is_refused(rule):
    with pytest.raises(ValueError):
        checked_rule(rule, LESSON.start)
