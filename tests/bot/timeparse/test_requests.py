from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.timeparse import (
    Anchored,
    Readings,
    ReminderRequest,
    Schedule,
    StatedTime,
    Unclear,
    complete_request,
    describe_repeat,
    find_zone,
    move_schedule,
    read_change,
    read_period,
    read_request,
    read_task,
    read_when,
    resolve_stated_time,
)

NOW = datetime(2027, 3, 10, 14, 20, tzinfo=ZoneInfo("Europe/London"))
LINES = Path(__file__).with_name("requests.txt").read_text(encoding="utf-8").splitlines()
CASES = [line.split(" | ") for line in LINES if not line.startswith("#")]


def shown(when):
    if not isinstance(when, Schedule):
        return "ask"
    return ", ".join(f"{moment.astimezone(NOW.tzinfo):%m-%d %H:%M}" for moment in when.upcoming(NOW, 3))


@pytest.mark.parametrize("case", CASES, ids=range(len(CASES)))
def test_wording(case):
    text = case[0]
    request = read_request(text, NOW)
    assert [text, *([shown(request.when), request.what] if request else ["none"])][: len(case)] == case
    if request:
        assert ReminderRequest.model_validate(request.model_dump(mode="json")) == request


@pytest.mark.parametrize(
    ("text", "target", "name", "what"),
    [
        ("remind us at 5 to leave", "room", None, "leave"),
        ("remind everyone to vote tomorrow", "room", None, "vote"),
        ("明天提醒大家交表", "room", None, "交表"),
        ("remind Bo to call at 5", "named", "Bo", "call"),
        ("remind @bo_b at 5 to call", "named", "bo_b", "call"),
        ("remind @José Silva to call at 5", "named", "José Silva", "call"),
        ("remind @Bo tomorrow to call", "named", "Bo", "call"),
        ("remind @小王 to call at 5", "named", "小王", "call"),
        ("明天提醒小王交表", "named", "小王", "交表"),
        ("remind friday to call", "me", None, "call"),
    ],
)
def test_target(text, target, name, what):
    request = read_request(text, NOW)
    assert (request.target, request.name, request.what) == (target, name, what)


@pytest.mark.parametrize("text", ["tomorrow 9am call mum", "me to call mum tomorrow", "call mum tomorrow at 9"])
def test_command_needs_no_verb(text):
    request = read_request(text, NOW, commanded=True)
    assert (request.what, shown(request.when)) == ("call mum", "03-11 09:00")


@pytest.mark.parametrize(
    ("text", "minutes"),
    [
        ("remind me at 5 to pay until I do it", 30),
        ("nag me to pay at 5", 30),
        ("remind me at 5 to pay and keep nagging me every 10 minutes until it's done", 10),
    ],
)
def test_nagging(text, minutes):
    request = read_request(text, NOW)
    assert (request.what, shown(request.when), request.nag) == ("pay", "03-10 17:00", timedelta(minutes=minutes))


@pytest.mark.parametrize(
    ("text", "hours", "words", "what"),
    [
        ("remind me an hour before the dentist", -1, "the dentist", "the dentist"),
        ("remind me 2 days before my flight to check in", -48, "my flight", "check in"),
        ("看牙医前一小时提醒我", -1, "看牙医", "看牙医"),
    ],
)
def test_time_can_hang_on_an_event(text, hours, words, what):
    request = read_request(text, NOW)
    assert (request.when, request.what) == (Anchored(offset=timedelta(hours=hours), words=words), what)


@pytest.mark.parametrize(
    ("text", "answer", "expected"),
    [
        ("remind me to call", "tomorrow at 5", "03-11 17:00"),
        ("remind me to call", "ok, make it 5 please", "03-10 17:00"),
        ("remind me to call", "10 minutes", "03-10 14:30"),
        ("remind me next week at 4 to call", "Thursday", "03-18 16:00"),
        ("remind me tomorrow at dusk to call", "6", "03-11 18:00"),
        ("remind me today at 1pm to call", "tomorrow", "03-11 13:00"),
        ("remind me every month to call", "the 5th", "04-05 09:00, 05-05 09:00, 06-05 09:00"),
        ("remind me twice a day to call", "8am and 6pm", "03-10 18:00, 03-11 08:00, 03-11 18:00"),
        ("提醒我call", "那就明天下午吧", "03-11 15:00"),
    ],
)
def test_answer_completes_the_same_request(text, answer, expected):
    request = complete_request(read_request(text, NOW), answer, NOW)
    assert (request.what, shown(request.when)) == ("call", expected)


@pytest.mark.parametrize("answer", ["never mind", "I have 2 kids", "what's the weather tomorrow?", ""])
def test_other_talk_is_no_answer(answer):
    assert complete_request(read_request("remind me to call", NOW), answer, NOW) is None


def test_tomorrow_stays_the_same_day_when_answered_after_midnight():
    request = read_request("remind me tomorrow after work to call", NOW)
    assert shown(complete_request(request, "6pm", NOW + timedelta(hours=11)).when) == "03-11 18:00"


def test_region_orders_a_numeric_date():
    assert shown(read_when("04/05", NOW, region="US")) == "04-05 09:00"
    assert read_when("04/05", NOW.astimezone(ZoneInfo("America/Chicago"))).start.month == 4


def test_only_a_delay_needs_no_zone():
    assert [read_when(words, NOW).needs_zone for words in ("in 10 minutes", "every 2 hours", "at 5")] == [0, 0, 1]


def test_task_is_told_from_reminder_and_from_chat():
    task = read_task("every morning, tell me my day", NOW)
    assert (task.what, shown(task.when)) == ("tell me my day", "03-11 09:00, 03-12 09:00, 03-13 09:00")
    assert read_task("每天早上八点告诉我今天的安排", NOW).what == "告诉我今天的安排"
    for text in ("every morning tell me what I need to do", "每天早上八点告诉我今天的安排"):
        assert (read_request(text, NOW), read_task(text, NOW).when.repeats) == (None, True)
    for text in ("I run every morning", "every morning tell me to stretch", "tell me why I wake at 3 every night"):
        assert read_task(text, NOW) is None


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        ({"in_days": 1, "times": ["9:30"]}, "03-11 09:30"),
        ({"weekdays": ["friday"], "nth": -1, "repeat": "monthly"}, "03-26 09:00, 04-30 09:00, 05-28 09:00"),
        ({"month": 2, "day": 30}, "ask"),
        ({"in_days": 0, "times": ["08:00"]}, "ask"),
        ({"times": ["late"]}, "ask"),
        ({"times": ["16:00"], "zone": "Narnia"}, "ask"),
        ({"in_minutes": 10**15}, "ask"),
        ({}, "ask"),
    ],
)
def test_a_models_reading_is_checked(stated, expected):
    assert shown(resolve_stated_time(StatedTime(**stated), NOW)) == expected


WORDS = sorted({word for case in CASES for word in (case[0].split() if case[0].isascii() else case[0])})


@settings(max_examples=400)
@given(st.lists(st.sampled_from(WORDS) | st.integers(0, 99999).map(str) | st.text(max_size=2), max_size=9))
def test_any_text_gives_a_future_time_or_a_question(words):
    text = " ".join(words)
    request = read_request(text, NOW, commanded=True)
    for when in (request and request.when, move_schedule(read_when("every Friday", NOW), text, NOW)):
        if isinstance(when, Schedule):
            assert when.upcoming(NOW)
            assert bool(describe_repeat(when, "en")) == bool(describe_repeat(when, "zh")) == when.repeats
        else:
            assert isinstance(when, Unclear | Anchored | Readings | None)
    for read in (read_change, read_task, read_period):
        read(text, NOW)
    find_zone(text)


def test_a_long_text_is_a_request_only_at_its_ends():
    pasted = "Some words. " * 2500
    assert shown(read_request(f"remind me to read this: {pasted} tomorrow at 5", NOW).when) == "03-11 17:00"
    assert read_request(f"{pasted} Remind me at 5. {pasted}", NOW) is None
