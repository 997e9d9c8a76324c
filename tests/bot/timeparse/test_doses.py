from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from bot.timeparse import (
    describe_repeat,
    effect_of_move,
    move_schedule,
    passed_today,
    read_request,
    read_requests,
    read_when,
)

MORNING = datetime(2027, 3, 10, 0, 5, tzinfo=ZoneInfo("Europe/Lisbon"))


def shown(moments):
    return " ".join(f"{at.astimezone(MORNING.tzinfo):%d/%H:%M}" for at in moments)


@pytest.mark.parametrize(
    ("when", "what"),
    [
        ("every day at 8 and 20", "gran pills"),
        ("every day at 8, 14 and 20", "2 pills"),
        ("every day at 9 for 7 days", "antibiotic"),
        ("every 8 hours for a week", "antibiotic"),
        ("every day at 9 until the 20th", "antibiotic"),
        ("every day at 9 from the 20th", "antibiotic"),
        ("every month on the 31st", "pharmacy"),
        ("every month on the 1st and 15th", "pharmacy"),
        ("at 6,", "2 eggs"),
        ("every day at 9", "10 minutes stretching"),
    ],
)
def test_a_command_needs_no_to_between_its_time_and_its_text(when, what):
    [request] = read_requests(f"{when} {what}", MORNING, commanded=True)
    assert (request.what, request.when) == (what, read_when(when, MORNING))


@pytest.mark.parametrize(
    "text",
    [
        "every day at 8, 20 pills",
        "every day at 9 antibiotic for 7 days after food",
        "tomorrow 7 dentist",
        "at 9 on the 31st pharmacy",
    ],
)
def test_a_figure_that_could_be_either_has_two_readings(text):
    request = read_request(text, MORNING, commanded=True)
    assert request.when.reason == "ambiguous" and len({when for _, when in request.alternatives}) == 2


@pytest.mark.parametrize(
    ("when", "end"),
    [("every day at 9 for 7 days", "16 March 2027"), ("every Monday for 10 days", "22 March 2027")],
)
def test_a_course_is_described_by_its_last_occurrence(when, end):
    assert describe_repeat(read_when(when, MORNING), "en").endswith(f"until {end}")


@pytest.mark.parametrize(
    ("before", "hour", "words", "stored", "alternative"),
    [
        ("every day at 19, 3 times", 19, "9pm", "11/21:00 12/21:00", "10/21:00 11/21:00"),
        ("every day at 20, 2 times", 14, "9am", "11/09:00 12/09:00", "10/20:00 11/09:00"),
        ("every day at 19 until Friday", 19, "9pm", "11/21:00 12/21:00", "10/21:00 11/21:00 12/21:00"),
        ("every day at 8 and 20", 8, "an hour later", "10/21:00 11/09:00 11/21:00", "10/09:00 10/21:00 11/09:00"),
        ("every day at 15 and 20", 14, "9am and 9pm", "10/21:00 11/09:00 11/21:00", "10/15:00 10/21:00 11/09:00"),
        ("every Wednesday at 20", 14, "9am", "17/09:00 24/09:00 31/09:00", "10/20:00 17/09:00 24/09:00"),
        ("every day at 8am", 14, "every day at 8am and 8pm", "10/20:00 11/08:00 11/20:00", None),
        ("every day at 23:30", 14, "an hour later", "11/00:30 12/00:30 13/00:30", None),
        ("every day at 00:30", 14, "an hour earlier", "10/23:30 11/23:30 12/23:30", None),
        ("every Monday and Thursday", 14, "Tuesday and Friday", "12/09:00 16/09:00 19/09:00", None),
        ("every Wednesday at 20", 14, "Thursday", "11/20:00 18/20:00 25/20:00", None),
    ],
)
def test_a_move_gives_today_as_many_as_before_or_offers_to(before, hour, words, stored, alternative):
    old, now = read_when(before, MORNING), MORNING.replace(hour=hour)
    effect = effect_of_move(old, move_schedule(old, words, now), passed_today(old, now), now)
    assert shown(effect.schedule.upcoming(now, 3)) == stored
    assert (effect.alternative and shown(effect.alternative.upcoming(now, 3))) == alternative


@pytest.mark.parametrize("before", ["every day at 5pm Tokyo time", "tomorrow at 5pm Tokyo time"])
@pytest.mark.parametrize(
    ("words", "at", "zone"),
    [
        ("9am", "09:00", "Europe/Lisbon"),
        ("6pm Tokyo time", "09:00", "Asia/Tokyo"),
        ("an hour later", "09:00", "Asia/Tokyo"),
    ],
)
def test_a_new_time_is_in_its_speakers_zone_unless_they_name_another(before, words, at, zone):
    new = move_schedule(read_when(before, MORNING), words, MORNING)
    assert shown(new.upcoming(MORNING)).endswith(at) and new.zone == zone
