from datetime import datetime, time, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

from hypothesis import given
from hypothesis import strategies as st

from bot.features.polls.slots import best_slots
from tests.bot.features.polls.conftest import to
from tests.stand_ins.model import call

KOLKATA = ZoneInfo("Asia/Kolkata")


@given(
    st.lists(st.integers(0, 14 * 1440), unique=True, max_size=12).map(sorted),
    st.sampled_from([15, 60, 200]),
    st.sampled_from([(None, None), (time(18), time(21))]),
)
def test_slots_lie_in_free_time_and_never_overlap(edges, minutes, hours):
    moments = [datetime(2027, 3, 10, tzinfo=KOLKATA) + timedelta(minutes=edge) for edge in edges]
    free, length = list(zip(moments[::2], moments[1::2], strict=False)), timedelta(minutes=minutes)
    slots = best_slots(free, length, ["Asia/Kolkata", "Europe/Berlin"], *hours)
    assert all(any(since <= slot and slot + length <= until for since, until in free) for slot in slots)
    assert all(later - earlier >= length for earlier, later in pairwise(slots))
    if hours[0]:
        assert all(hours[0] <= slot.time() and (slot + length).time() <= hours[1] for slot in slots)
    else:
        assert slots or all(until - since < length + timedelta(minutes=30) for since, until in free)


async def test_slots_fit_three_zones_and_the_calendars_and_the_winner_is_an_event(team):
    await team("/timezone New York", "bo")
    await team("/timezone Kolkata", "çy")
    await team("/event Tuesday 8:00-17:00 Therapy", "bo")  # He has not shared his calendar.
    await team("/event Thursday 18 March 13:00-18:00 Ultraschall", "çy")
    await team("/calendar share team", "çy")
    await team("/event Monday 12:00-18:00 Offsite", room="team")
    free = (await team("/free everyone tomorrow", room="team")).text
    assert "11 Mar 2027, 13:00–16:30" in free and "in Lisbon time" in free

    asked = await team("/meet 15 March to 19 March: Planung for 90 minutes", room="team")
    assert asked.buttons == ["Tue 16 Mar 12:00", "Wed 17 Mar 12:00", "Thu 18 Mar 12:30", "Fri 19 Mar 12:00"]
    assert "12:00 (Lisbon time) · 08:00 (New York time) · 17:30 (Kolkata time)" in asked.text
    assert "Not everyone has shared a calendar" in asked.text and "Ultraschall" not in asked.text
    for user, slot in [("ana", 0), ("ana", 1), ("bo", 0), ("bo", 1), ("bo", 0), ("çy", 3)]:
        await team(user=user, room="team", press=slot)
    assert "It is on the agenda" in (await team("/poll close", room="team")).text
    assert "Wed 17 Mar\n\n• 08:00–09:30: Planung" in (await team("/agenda next week", "bo")).text


async def test_quiet_hours_count_and_no_common_time_is_said(team):
    await team("/quiet 22:00-16:00", "bo")
    assert {label[-5:] for label in (await team("/meet Planning next week", room="team")).buttons} == {"16:00"}
    assert (
        "30 minutes for: Planning\n\n• Mon 15 Mar 16:00"
        in (await team("/meet 30 min next week Planning", room="team")).text
    )
    await team(user="bo", room="team", press=0)
    assert "That time has passed" in (await team.wait(days=6)).text
    await team("/quiet 17:00-18:00", "çy")
    await team("/timezone Berlin", "çy")
    assert "16:00–21:00" in (await team("/free everyone tomorrow", room="team")).text
    await team("/timezone Tokyo", "çy")
    assert "no 60 minutes" in (await team("/meet next week", room="team")).text


async def test_in_private_each_votes_in_their_own_zone_and_can_take_the_event(team_with_model, model):
    team = team_with_model
    await team("/timezone Berlin", "bo")
    days = {"first_day": "2027-03-13", "last_day": "2027-03-13"}
    model.chat = [call("propose_meeting_times", title="dinner", who="bo", earliest_start="19:00", more=False, **days)]
    asked = await team("find a time for dinner with bo on Saturday")
    assert asked.buttons == ["Sat 13 Mar 20:00", "Sat 13 Mar 21:00", "Block ana"]
    await team.press("Sat 13 Mar 21:00", "bo")
    assert "It is on the agenda" in to(await team.wait(hours=2), "ana")
    assert "dinner" not in (await team("/agenda Saturday", "bo")).text
    await team.press("Add to my agenda", "bo")
    assert "21:00–22:00: dinner" in (await team("/agenda Saturday", "bo")).text
    assert "dinner" not in (await team("/agenda Saturday", room="team")).text


async def test_a_choice_of_given_days_becomes_a_whole_day_event(team_with_model, model):
    team, days = team_with_model, ["2027-03-20", "2027-03-27"]
    model.chat = [
        call("propose_meeting_times", title="Oma", first_day=days[0], last_day=days[1], choices=days, more=False)
    ]
    assert (await team("which day for Oma?", room="team")).buttons == ["Sat 20 Mar", "Sat 27 Mar"]
    await team("/meet cancel", room="team")
    for typed in ("planning on Friday with Bo", "20 March, someday: Oma", ""):
        assert "Say when and what" in (await team(f"/meet {typed}", room="team")).text
    assert (await team("/meet sat 20 march, sat 27 march: Oma", room="team")).buttons == ["Sat 20 Mar", "Sat 27 Mar"]
    await team(user="bo", room="team", press=0)
    assert "Sat 20 Mar; Sat 27 Mar" in (await team("/vote 20 mar, 27 mar", "bo")).text
    model.chat = [call("vote_or_answer_standup", take_back=["20 Mar"], more=False)]
    assert "Sat 20 Mar: 0" in (await team("the 20th is out", "bo", room="team")).text
    await team("/meet close", room="team")
    assert (await team("/agenda 27 March", room="team")).text.endswith("Oma")
