from datetime import time
from itertools import product

import pytest

from bot.timeparse import read_clock, read_clock_range

HOURS = [*map(str, range(27)), *(f"0{hour}" for hour in range(10)), "99"]


def expected(hour, minutes, half):
    if int(hour) > 24 or int(minutes[1:] or 0) > 59:
        return None
    hours = int(hour) % 12 + 12 * ("p" in half.lower()) if half else int(hour) % 24
    return time(hours, int(minutes[1:] or 0))


def test_every_time_in_figures_is_read_as_it_stands():
    for hour, minutes, half in product(HOURS, ["", ":00", ":05", ":59", ":60"], ["", "am", " pm", "  PM"]):
        text, clock = hour + minutes + half, expected(hour, minutes, half)

        assert read_clock(text) == clock, text
        assert read_clock_range(f"{text}-{text}") == (clock and (clock, clock)), text


@pytest.mark.parametrize(
    ("text", "clock"),
    [
        ("on at 7:30", time(7, 30)),
        ("AT 5", time(5)),
        ("７", time(7)),
        ("٧:٣٠", time(7, 30)),
        ("noon", time(12)),
        ("half past seven", time(7, 30)),
        ("8 in the evening", time(20)),
        ("晚上十点半", time(22, 30)),
    ],
)
def test_a_time_of_day_is_read_in_other_wording(text, clock):
    assert read_clock(text) == clock


@pytest.mark.parametrize("text", ["", "on", "off", "开", "pm", "-5", "7 apples", "tomorrow at 7", "7 8", "evening"])
def test_anything_else_is_no_time_of_day(text):
    assert read_clock(text) is None


@pytest.mark.parametrize("text", ["22-7", "22:00 – 07:00", "10pm to 7am", "10PMTO7AM", "22到7", "晚上10点到早上7点"])
def test_a_range_is_read(text):
    assert read_clock_range(text) == (time(22), time(7))


@pytest.mark.parametrize("text", ["", "22", "22-", "22-7-9", "22-25", "late to early"])
def test_anything_else_is_no_range(text):
    assert read_clock_range(text) is None
