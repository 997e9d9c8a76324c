from datetime import UTC, datetime

import pytest

from bot.timeparse import Unclear, read_request

NOW = datetime(2027, 3, 9, 10, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "at"),
    [
        ("remind me in 2,5 hours to check the dough", "12:30"),
        ("remind me in 1,25h to check the dough", "11:15"),
        ("remind me in 2½ hours to check the dough", "12:30"),
        ("remind me in 2٫5 hours to check the dough", "12:30"),
        ("remind me in .5 hours to check the dough", "10:30"),
        ("2,5小时后提醒我看面团", "12:30"),
        ("remind me at 5 to buy 1,5 litres", "17:00"),
        ("remind me in 2,3 hours to check the dough", None),
        ("remind me in 2, 5 hours to check the dough", None),
        ("remind me in 2,5 Stunden Teig", None),
        ("2,3小时后提醒我看面团", None),
    ],
)
def test_a_fraction_is_read_whole_or_asked_about(text, at):
    when = read_request(text, NOW).when
    assert (None if isinstance(when, Unclear) else f"{when.first:%H:%M}") == at
