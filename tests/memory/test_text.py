from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.text.periods import find_period
from memory.text.speech import assertions, sentences
from memory.text.wishes import wishes

WEDNESDAY = datetime(2027, 3, 10, 14, 20, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "lean", "start", "unit"),
    [
        ("where did I live last March?", -1, "2026-03-01", "month"),
        ("since June", -1, "2026-06-01", "month"),
        ("a trip in June", 1, "2027-06-01", "month"),
        ("on 8 May, 2023", -1, "2023-05-08", "day"),
        ("October 13, 2023", -1, "2023-10-13", "day"),
        ("2027-03-18T15:00", 1, "2027-03-18T15:00", "minute"),
        ("Thursday at 3pm", 1, "2027-03-11T15:00", "minute"),
        ("last Wednesday", -1, "2027-03-03", "day"),
        ("two weeks ago", -1, "2027-02-22", "week"),
        ("in 2019", -1, "2019-01-01", "year"),
        ("下周五下午三点半", 1, "2027-03-19T15:30", "minute"),
        ("去年十二月", -1, "2026-12-01", "month"),
        ("这个月", 1, "2027-03-01", "month"),
        ("三天前", -1, "2027-03-07", "day"),
        ("2027-03-18T03:30", 1, "2027-03-18T03:30", "minute"),
        ("2027-05", -1, "2027-05-01", "month"),
        ("this Monday", 1, "2027-03-08", "day"),
        ("last Monday", -1, "2027-03-08", "day"),
        ("上周一", -1, "2027-03-01", "day"),
        ("last weekend", -1, "2027-03-01", "week"),
        ("last night's party", -1, "2027-03-09", "day"),
        ("May of last year", -1, "2026-05-01", "month"),
        ("May 5-7, 2023", -1, "2023-05-05", "day"),
        ("last year, on 8 May 2026", -1, "2026-05-08", "day"),
        ("tonight at 8", 1, "2027-03-10T20:00", "minute"),
        ("March 12 10am", 1, "2027-03-12T10:00", "minute"),
        ("around 20 people came yesterday", -1, "2027-03-09", "day"),
        ("at one point yesterday", -1, "2027-03-09", "day"),
        ("五月一起去", 1, "2027-05-01", "month"),
        ("前年五月", -1, "2025-05-01", "month"),
    ],
)
def test_a_period_is_read(text, lean, start, unit):
    period = find_period(text, WEDNESDAY, lean=lean)

    assert (period.start, period.unit) == (datetime.fromisoformat(start).replace(tzinfo=UTC), unit)


@pytest.mark.parametrize("text", ["I may march on", "it costs 2000", "31 February", "on Mondays", "每周二"])
def test_what_names_no_period_gives_none(text):
    assert find_period(text, WEDNESDAY) is None


@pytest.mark.parametrize("text", ["Frida Kahlo", "which one may be best", "the next day", "周末", "5000年历史"])
def test_words_that_only_a_reminder_would_take_for_a_time_name_no_period(text):
    assert find_period(text, WEDNESDAY) is None


PIECES = [
    "last ",
    "in ",
    "999 ",
    "years ",
    "ago",
    "29 ",
    "feb ",
    "2099",
    "-13",
    " at ",
    "25:61",
    "十",
    "月",
    "点",
    "pin ",
    ".",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=8).map("".join))
def test_any_text_can_be_read(text):
    period = find_period(text, WEDNESDAY, "Not/AZone")

    assert period is None or period.start < period.end
    assert all(sentence in text for sentence in assertions(text))


@pytest.mark.parametrize(
    ("text", "asserted"),
    [
        ("I'm vegan, what can I cook?", ["I'm vegan"]),
        ("Thanks! I see Dr. Lee on Monday.", ["I see Dr. Lee on Monday."]),
        ("how many kids do I have", []),
        ("Remind me to call mum", []),
        ("Imagine I lived on Mars.", []),
        ("> I am a quoted line\n```\nI am code\n```", []),
        ("我有三个孩子。你记得吗？", ["我有三个孩子。"]),
        ("如果我有钱就买船。", []),
    ],
)
def test_only_statements_assert(text, asserted):
    assert assertions(text) == asserted


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("Keep your replies short, please.", ["short"]),
        ("Could you be more concise? No more emojis.", ["short", "none"]),
        ("回答简短一点", ["short"]),
        ("Make my essay shorter", []),
        ("The days are getting shorter", []),
    ],
)
def test_a_wish_about_style_is_told_from_other_talk(text, values):
    assert [wish.value for wish in wishes(text)] == values


def test_a_german_ordinal_ends_no_sentence():
    assert sentences("Das Fest ist am 3. Mai. Wir kommen.") == ["Das Fest ist am 3. Mai.", "Wir kommen."]
    assert sentences("I am 35. She is not.") == ["I am 35.", "She is not."]
