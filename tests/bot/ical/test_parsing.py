from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from bot.ical.descriptions import describe_rules, describe_times
from bot.ical.parsing import new_event, read_times, split_times
from bot.timeparse import read_period

NOW = datetime(2027, 3, 10, 14, 20, tzinfo=ZoneInfo("Europe/Berlin"))


@pytest.mark.parametrize(
    ("text", "title", "times", "repeat"),
    [
        ("Friday 3pm to 4pm Tom and Mia", "Tom and Mia", "Fri, 12 Mar 2027 15:00–16:00", ""),
        ("Friday 9 to 5 course", "course", "Fri, 12 Mar 2027 09:00–17:00", ""),
        ("dentist Friday 15:00", "dentist", "Fri, 12 Mar 2027 15:00", ""),
        ("Friday 15:00 prepare for Monday", "prepare for Monday", "Fri, 12 Mar 2027 15:00", ""),
        ("tomorrow 9 for 2 hours Good food", "Good food", "Thu, 11 Mar 2027 09:00–11:00", ""),
        ("today Bin day", "Bin day", "Wed, 10 Mar 2027", ""),
        ("19:00 dinner", "dinner", "Wed, 10 Mar 2027 19:00", ""),
        ("Saturday 80th birthday", "80th birthday", "Sat, 13 Mar 2027", ""),
        ("from 12 April to 14 April Camp", "Camp", "Mon, 12 Apr 2027 – Wed, 14 Apr 2027", ""),
        ("Friday 18:00 to Sunday 12:00 trip", "trip", "Fri, 12 Mar 2027 18:00 – Sun, 14 Mar 2027 12:00", ""),
        ("明天下午三点到四点看牙医", "看牙医", "Thu, 11 Mar 2027 15:00–16:00", ""),
        ("every Tuesday Müll", "Müll", "Tue, 16 Mar 2027", "every Tuesday"),
        ("Mon-Fri 8:00 school run", "school run", "Thu, 11 Mar 2027 08:00", "every weekday at 08:00"),
        (
            "every other Friday at 18:00 until June swim",
            "swim",
            "Fri, 12 Mar 2027 18:00",
            "every 2 weeks on Friday at 18:00, until 30 June 2027",
        ),
    ],
)
def test_a_line_gives_an_event(text, title, times, repeat):
    edit, words = split_times(text, NOW, None)
    event = new_event(words, edit, NOW)
    assert (event.title, describe_times(event, "en"), describe_rules(event, "en")) == (title, times, repeat)


@pytest.mark.parametrize(
    "text",
    ["dentist", "Friday", "dentist 15:00", "18.03. 15 Uhr Zahnarzt", "31 February x", "yesterday 9 x", "March trip"],
)
def test_a_line_with_no_day_or_no_title_gives_none(text):
    assert split_times(text, NOW, None) is None


@pytest.mark.parametrize(
    ("words", "stated"),
    [
        ("5", {"clock": "17:00:00"}),
        ("an hour later", {"clock": "16:00:00"}),
        ("a week later", {"day": "2027-04-01"}),
        ("today", {"day": "2027-03-10"}),
        ("16:00-17:30", {"clock": "16:00:00", "length": "PT1H30M"}),
        ("all day", {"all_day": True}),
    ],
)
def test_a_move_states_only_what_was_said(words, stated):
    edit = read_times(words, NOW, None, NOW.replace(day=25, hour=15, minute=0))
    assert edit.model_dump(mode="json", exclude_defaults=True) == stated


@pytest.mark.parametrize(
    ("words", "first", "after"),
    [
        ("next 14 days", "03-10", "03-24"),
        ("the next two weeks", "03-10", "03-24"),
        ("past 3 days", "03-08", "03-11"),
        ("1 to 31 March", "03-01", "04-01"),
        ("April to June", "04-01", "07-01"),
        ("2027-04-01 to 2027-04-03", "04-01", "04-04"),
        ("20 December to 5 January", "12-20", "01-06"),
    ],
)
def test_any_stretch_of_days_is_a_period(words, first, after):
    assert [f"{edge:%m-%d}" for edge in read_period(words, NOW)] == [first, after]
