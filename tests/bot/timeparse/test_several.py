from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from bot.timeparse import Schedule, read_requests

NOW = datetime(2027, 3, 10, 14, 20, tzinfo=ZoneInfo("Europe/Lisbon"))


def read(text):
    return [
        f"{request.what} {' '.join(f'{at:%d %H:%M}' for at in request.when.upcoming(NOW, 2))}"
        for request in read_requests(text, NOW)
    ]


@pytest.mark.parametrize(
    ("text", "reminders"),
    [
        ("remind me Monday at 9 and Friday at 5 to call", ["call 15 09:00", "call 12 17:00"]),
        (
            "remind me to run Mon at 9, Tuesday at 3 and Friday at 5",
            ["run 15 09:00", "run 16 15:00", "run 12 17:00"],
        ),
        ("remind me every Monday at 9 and Friday at 5 to run", ["run 15 09:00 22 09:00", "run 12 17:00 19 17:00"]),
        ("remind me tomorrow at 10 to call and at 3 to leave", ["call 11 10:00", "leave 11 15:00"]),
        ("remind me in 10 minutes to stir and in 30 minutes to serve", ["stir 10 14:30", "serve 10 14:50"]),
        ("周一九点和周五下午五点提醒我打电话", ["打电话 15 09:00", "打电话 12 17:00"]),
        ("明天十点提醒我买菜，下午三点提醒我接孩子", ["买菜 11 10:00", "接孩子 11 15:00"]),
        ("提醒我明天两点出发，三点开会", ["出发，三点开会 11 14:00"]),
        ("remind me at 5 to call Bo, and at 8 the shop shuts", ["call Bo, and at 8 the shop shuts 10 17:00"]),
        ("remind me at 8am and 8pm every day to eat", ["eat 10 20:00 11 08:00"]),
        ("remind me that mum's birthday is 20 March", ["mum's birthday is 20 March 20 09:00"]),
        ("remind me tomorrow to ask where the key is", ["ask where the key is 11 09:00"]),
        ("don't forget that mum's birthday is 20 March", []),
    ],
)
def test_a_message_gives_as_many_reminders_as_it_asks_for(text, reminders):
    assert read(text) == reminders


@pytest.mark.parametrize(("count", "expected"), [(13, 13), (15, 0), (25, 0)])
def test_more_reminders_than_the_rules_take_apart_get_a_question(count, expected):
    text = "remind me " + " and ".join(f"on {day} April at 9 to do x{day}" for day in range(1, count + 1))
    assert sum(isinstance(each.when, Schedule) for each in read_requests(text, NOW)) == expected
