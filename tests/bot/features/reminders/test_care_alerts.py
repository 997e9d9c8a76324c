"""No alert is false, late or lost, and whoever was told of a change hears of its undoing. It is 14:20 on 10 March."""

from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from bot.features.reminders.care.deadlines import deadline_of, waits_after_move, waits_until
from bot.timeparse import read_when
from tests.bot.features.reminders.test_care import ROUTINE, at, by_user, family_of

NOW = datetime(2027, 3, 10, 14, 20, tzinfo=ZoneInfo("Europe/Berlin"))


@pytest.mark.parametrize(
    ("when", "by", "minutes"),
    [
        ("every day at 2:30am", "03:15", {"02:30": 45}),
        ("every day at 1:30am", "02:30", {"01:30": 60}),
        ("every day at 3:30am", "04:00", {"03:30": 30}),
        ("every day at 8 and 18", "09:00", {"08:00": 60, "18:00": 180}),
        ("every day at 8, 14 and 22", "09:00", {"08:00": 60, "14:00": 60, "22:00": 60}),
        ("every day at 8 and 20", "21:30", {"08:00": 90, "20:00": 90}),
    ],
)
def test_a_deadline_keeps_its_distance_through_both_changes_of_the_clocks(when, by, minutes):
    schedule = read_when(when, NOW)
    waits = waits_until(schedule, time.fromisoformat(by))
    assert {dose: wait / 60 for dose, wait in waits.items()} == minutes
    for day in (datetime(2027, 3, 26, 22, tzinfo=UTC), datetime(2027, 10, 29, 22, tzinfo=UTC)):
        doses = schedule.upcoming(day, 3 * len(minutes))
        found = [(deadline_of(schedule, waits, dose) - dose) / timedelta(minutes=1) for dose in doses]
        assert found == 3 * list(minutes.values())


def test_each_moved_dose_keeps_its_own_wait():
    waits = waits_until(read_when("every day at 8 and 18", NOW), time(9))
    assert waits_after_move(waits, read_when("every day at 8:45 and 18", NOW)) == {"08:45": 3600, "18:00": 10800}
    assert waits_after_move(waits, read_when("every day at 8 and 22", NOW)) == {"08:00": 3600, "22:00": 10800}


async def test_the_alert_follows_a_dose_that_the_clocks_or_a_carer_move(offline):
    talk = await family_of(offline, "/name")
    await talk("/timezone Berlin", "sarah", at=at(27, "12:00"))
    await talk("remind helga every day at 2:30am to take Antibiotikum and tell me if she hasnt by 3:15am", "sarah")
    assert list(by_user(await talk(at=at(28, "01:30")))) == ["helga"]
    assert not (await talk(at=at(28, "02:14")))["sent"]
    assert "has not marked" in by_user(await talk(at=at(28, "02:15")))["sarah"]
    assert "by 03:45" in by_user(await talk("move Antibiotikum to every day at 3am", "sarah"))["sarah"]
    await talk("/undo", "sarah")
    assert "by 03:15" in (await talk("/care", "sarah")).text


async def test_words_that_kith_cannot_read_get_one_question_and_the_alert_says_that_she_wrote(offline):
    talk = await family_of(offline)
    assert "Is this done?" not in (await talk("Guten Tag", "helga")).text
    await talk(at=at(10, "20:00"))
    for words, name in (("Tabletten genommen", "jonas"), ("remind me at 11pm to lock up", "helga")):
        assert "Is this done?" not in (await talk(words, name)).text
    asked = (await talk("Tabletten genommen", "helga", at=at(10, "20:10"))).text
    assert "kept your message" in asked and "Is this done? take Ramipril (Wed 10 Mar 20:00)" in asked
    assert "Is this done?" not in (await talk("took them", "helga")).text
    alert = by_user(await talk(at=at(10, "21:00")))["jonas"]
    assert "helga wrote to me in private (Wed 10 Mar 20:10)" in alert and "genommen" not in alert

    await talk(at=at(11, "08:00"))
    await talk("taken", "helga")
    assert "Done: take Ramipril (Thu 11 Mar 08:00)" in (await talk.press("Done", "helga")).text
    assert not (await talk(at=at(11, "09:30")))["sent"]


async def test_she_is_asked_during_an_outage_but_not_when_a_full_model_has_answered(talk, model):
    await family_of(talk)
    await talk(at=at(10, "20:00"))
    model.chat = ["Morgen wird es sonnig."]
    assert "Is this done?" not in (await talk("Wie wird das Wetter?", "helga")).text
    model.down = True
    assert "Is this done?" in (await talk("Tabletten genommen", "helga")).text
    await talk(at=at(11, "08:00"))
    assert "Is this done? take Ramipril (Thu 11 Mar 08:00)" in (await talk("genommen", "helga")).text


async def test_whoever_heard_of_a_change_hears_of_its_undoing(offline):
    talk = await family_of(offline, room="family")
    await talk(at=at(10, "20:00"))
    for words in (
        "/reminders cancel ramipril",
        "rename Ramipril to Ramipril 5",
        "/care skip helga",
        "/care done helga",
    ):
        told, told_again = by_user(await talk(words, "jonas")), by_user(await talk("/undo", "jonas"))
        assert "helga" in told and told_again.keys() == told.keys(), words
        assert ("jonas has brought back a reminder" in told_again["helga"]) == ("cancel" in words)
    await talk("/remind lena tomorrow at 9 Turnbeutel", "sarah")
    assert "cancelled a reminder: Turnbeutel" in by_user(await talk("/undo", "sarah"))["lena"]


async def test_carers_who_are_named_in_a_repeated_request_are_added(offline):
    plain = "/remind helga every day at 8 and 20 to take Ramipril"
    talk = await family_of(offline, plain)
    told = by_user(await talk(ROUTINE, "sarah"))
    assert all("I'll tell sarah, jonas" in told[name] for name in ("sarah", "jonas", "helga"))
    await talk("/reminders cancel Ramipril", "jonas")
    await talk(plain, "sarah")
    assert "can't undo" in (await talk("/undo", "jonas")).text
    often = await talk("/remind helga every 2 hours to drink and tell me if she hasn't", "sarah")
    assert "within 1 hour each time" in by_user(often)["helga"]


async def test_an_open_dose_outlives_a_new_time_of_day_but_not_a_pause(offline):
    talk = await family_of(offline)
    await talk(at=at(10, "20:00"))
    await talk("done", "helga")
    await talk(at=at(11, "08:00"))
    moved = await talk("move Ramipril to every day at 8, 14 and 20", "sarah", at=at(11, "08:30"))
    assert moved.reminders["take Ramipril"][0] == "2027-03-11T14:00"
    assert "Thursday 11 March 2027, 08:00" in by_user(await talk(at=at(11, "09:00")))["jonas"]
    await talk(at=at(11, "14:00"))
    await talk("skip Ramipril this week", "sarah", at=at(11, "14:30"))
    assert not (await talk(at=at(11, "22:00")))["sent"]


async def test_a_late_dose_keeps_its_time_to_answer_and_carers_hear_when_she_has_left(offline):
    talk = await family_of(offline)
    await talk(at=at(10, "20:50"))
    await talk("/care carers add lena", "sarah")
    assert not (await talk(at=at(10, "21:30")))["sent"]
    await talk("done", "helga")
    await talk.invite_everyone()
    await talk.room("family", "sarah", "jonas", "lena")
    told = by_user(await talk(at=at(11, "08:00")))
    assert "no longer tell you when helga" in told["jonas"] and "Ramipril" not in told["jonas"]
