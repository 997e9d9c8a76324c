import pytest

from tests.stand_ins.model import call
from tests.talking import judges, learns


async def test_a_reminder_outlives_a_restart_and_arrives_once_word_for_word(start, talk, model):
    report = await talk("/remind me tomorrow at 9 to call *mum*")
    assert report.text == "Reminder set for Thursday 11 March 2027, 09:00 (Lisbon time): call *mum*"
    restarted = await start()
    assert (await restarted(at="2027-03-11T08:59:59Z")).text == ""
    due = await restarted(at="2027-03-11T09:00:00Z")
    assert (due.text, due.buttons, due.reminders) == ("⏰ call *mum*", ["Done", "Snooze", "Reschedule"], {})
    assert (await restarted.wait(days=2)).text == ""
    assert not model.asked()


async def test_the_zone_is_asked_for_once(start):
    talk = await start(model="none", timezone=None)
    assert "Reminder set" in (await talk("remind me in 10 minutes to stir")).text
    asked = await talk("remind me tomorrow at 9 to call mum")
    assert ("time zone" in asked.text, list(asked.reminders)) == (True, ["stir"])
    assert (await talk("I'm in Tokyo"))["reminders"][1]["next"] == ["2027-03-11T09:00:00+09:00"]

    await talk("remind me tomorrow at 9 to call dad", "bo")
    assert "used UTC" in (await talk("remind me tomorrow at 10 to call gran", "bo")).text
    moved = (await talk("/timezone New York", "bo"))["reminders"]
    assert [each["next"] for each in moved] == [["2027-03-11T09:00:00-05:00"], ["2027-03-11T10:00:00-05:00"]]

    for text in ("remind me tomorrow at 9 to call mum", "why do you ask?"):
        await talk(text, "cy")
    assert (await talk("Tokyo", "cy")).reminders == {"call mum": ["2027-03-11T09:00"]}


async def test_the_timezone_command_also_completes_a_waiting_request(start):
    talk = await start(model="none", timezone=None)
    await talk("明天下午三点提醒我开会")
    assert (await talk("/timezone 上海"))["reminders"] == [{"text": "开会", "next": ["2027-03-11T15:00:00+08:00"]}]


@pytest.mark.parametrize(
    "lines",
    [
        ["remind me to call mum", "tomorrow at 5pm"],
        ["remind me tomorrow at 5pm", "call mum"],
        ["remind me on 30 February to call mum", "tomorrow at 5pm"],
        ["/remind", "tomorrow at 5pm", "to call mum"],
    ],
)
async def test_an_answer_completes_the_same_request(offline, lines):
    for line in lines[:-1]:
        asked = await offline(line)
        assert (asked.text[-1], asked.reminders) == ("?", {})
    assert (await offline(lines[-1])).reminders == {"call mum": ["2027-03-11T17:00"]}


async def test_a_message_that_is_no_answer_is_treated_as_itself(talk):
    await talk("remind me to call mum")
    assert (await talk("what a lovely view")).text == "Noted."
    assert (await talk("tomorrow at 5pm")).reminders == {}


async def test_changing_by_talking(offline):
    await offline("remind me every Monday at 9 to water the plants")
    assert (await offline("skip next week")).reminders["water the plants"][0] == "2027-03-22T09:00"
    await offline("remind me tomorrow at 3pm to ring the dentist")
    assert (await offline("make that 5")).reminders["ring the dentist"] == ["2027-03-11T17:00"]
    await offline("remind me on Friday to pay the dentist")
    asked = await offline("cancel the dentsit one")
    assert (asked.buttons, len(asked.reminders)) == (["1. ring the dentist", "2. pay the dentist"], 3)
    assert list((await offline.press(1)).reminders) == ["ring the dentist", "water the plants"]
    await offline("cancel all my reminders")
    assert (await offline.press("Cancel all")).reminders == {}


async def test_talk_that_only_sounds_like_a_change_changes_nothing(offline):
    await offline("remind me on Friday to meet the team")
    report = await offline("cancel the tea")
    assert ("kept your message" in report.text, len(report.reminders)) == (True, 1)


async def test_ordinary_talk_neither_changes_nor_sets_anything(talk):
    before = (await talk("remind me every day at 9 to take my pill")).reminders
    for text in (
        "what shall we cook?",
        *("drop it", "not today", "remove 1", "I'll call you Monday", "what's changed since Python 3.10?"),
        "Find a yoga class that meets every Tuesday",
        "Reminders on my iPhone keep failing, how do I fix that?",
        "Remember my trip to Rome? Plan another like it",
    ):
        report = await talk(text)
        assert (report.text, report.reminders) == ("Noted.", before), text


async def test_done_pressed_days_late_does_not_skip_the_next_one(offline):
    await offline("remind me every month on the 15th to pay rent")
    await offline(at="2027-03-15T09:00:00Z")
    await offline.wait(days=3)
    assert (await offline.press("Done")).reminders["pay rent"][0] == "2027-04-15T09:00"


async def test_snooze_reschedule_and_done(offline):
    await offline("remind me at 15:00 to stir")
    await offline(at="2027-03-10T15:00:00Z")
    assert (await offline.press("Snooze")).reminders == {"stir": ["2027-03-10T15:10"]}
    assert (await offline.wait(minutes=10)).text == "⏰ stir"
    await offline.press("Reschedule")
    assert (await offline("tomorrow at 8")).reminders == {"stir": ["2027-03-11T08:00"]}
    await offline(at="2027-03-11T08:00:00Z")
    assert (await offline("done")).text == "Done: stir"


async def test_nagging_goes_on_until_done_and_a_repeat_goes_on_after(offline):
    await offline("remind me every day at 15:00 to take my pill, and nag me every 10 minutes until I do it")
    await offline(at="2027-03-10T15:00:00Z")
    assert "take my pill" in (await offline.wait(minutes=10)).text
    assert (await offline.press("Done")).text == "Done: take my pill (Wed 10 Mar 15:00)."
    assert (await offline.wait(hours=5)).text == ""
    assert "take my pill" in (await offline(at="2027-03-11T15:00:00Z")).text


async def test_missed_repeats_fold_into_one_marked_late(offline):
    await offline("remind me every day at 9 to floss")
    report = await offline(at="2027-03-14T12:00:00Z")
    assert len(report["sent"]) == 1
    assert "late: it fell due 4 times" in report.text
    assert report.reminders["floss"][0] == "2027-03-15T09:00"


async def test_a_request_that_waited_out_downtime_counts_from_when_it_was_written(offline):
    await offline.post("remind me in 1 hour to stir")
    await offline.post("remind me tomorrow at 9 to call mum")
    report = await offline(at="2027-03-11T01:00:00Z")
    assert ("⏰ stir\n\nThis is late" in report.text, report.reminders) == (True, {"call mum": ["2027-03-11T09:00"]})


async def test_a_move_keeps_a_repeats_local_time_and_a_one_offs_instant(offline):
    await offline("remind me every day at 9 to floss")
    await offline("remind me on Friday at 9 to board")
    reminders = (await offline("my time zone is Tokyo")).reminders
    assert (reminders["floss"][0], reminders["board"]) == ("2027-03-11T09:00", ["2027-03-12T18:00"])


async def test_limits_are_named(start):
    talk = await start(model="none", max_reminders=1, min_repeat_seconds=120)
    assert "once a minute" in (await talk("remind me every 10 seconds to blink")).text
    assert "once every 120 seconds" in (await talk("remind me every minute to blink")).text
    await talk("remind me in 1 hour to stir")
    assert "limit of 1 " in (await talk("remind me in 2 hours to serve")).text
    await talk.wait(hours=1)
    assert "Reminder set" in (await talk("remind me in 2 hours to serve")).text


async def test_in_a_room_for_everyone_and_for_a_member_who_can_refuse(offline):
    await offline("/name", "bo", room="family")
    await offline("remind us at 6pm to leave", room="family")
    await offline("remind Bo at 7pm to lock up", room="family")
    assert list((await offline("/reminders", "bo")).reminders) == ["lock up"]
    assert (await offline.press("No thanks", "bo")).reminders == {}
    due = await offline(at="2027-03-10T19:00:00Z")
    assert (due.places, "For everyone, from ana: leave" in due.text) == ([("ana", "family")], True)
    assert "can't tell who Zed is" in (await offline("remind Zed at 9pm to sleep", room="family")).text


async def test_when_moderated_only_maker_target_or_admin_may_change_one(offline):
    await offline.room("family", "ana", "bo", "cy", "mod", admins=["mod"])
    await offline("/moderate on", "mod", room="family")
    for user in ("cy", "mod"):
        await offline("remind cy at 6pm to leave", room="family")
        assert "Cancelled" not in (await offline("cancel the leave reminder", "bo", room="family")).text
        assert "Cancelled" in (await offline("cancel the leave reminder", user, room="family")).text


async def test_a_private_reminder_is_never_named_in_a_room(offline):
    await offline("remind me tomorrow to take lithium")
    assert "lithium" not in (await offline("/reminders", "bo", room="family")).text
    assert (await offline("cancel my lithium reminder", room="family")).places == [("ana", None)]


async def test_a_reminder_follows_the_fact_that_times_it(talk, model):
    learns(
        model,
        Friday={"kind": "event", "when": "2027-03-12T15:00"},
        Monday={"kind": "event", "when": "2027-03-15T11:00"},
    )
    await talk("My dentist appointment is on Friday at 3pm.")
    assert (await talk("/remind me an hour before the dentist to floss")).reminders == {"floss": ["2027-03-12T14:00"]}
    judges(model, "replaces", "Friday")
    assert (await talk("My dentist appointment is now Monday at 11.")).reminders == {"floss": ["2027-03-15T10:00"]}
    judges(model, "retracts", "Monday")
    asked = (await talk("My dentist called it off.")).text
    assert "Shall I cancel the reminder?" in asked and "“My dentist appointment is now Monday at 11" in asked
    assert (await talk.press("Cancel it")).reminders == {}


async def test_a_rooms_reminder_does_not_move_to_a_time_that_was_told_in_private(talk, model):
    learns(
        model,
        Friday={"kind": "event", "when": "2027-03-12T15:00"},
        Monday={"kind": "event", "when": "2027-03-15T11:00"},
    )
    await talk("My dentist appointment is on Friday at 3pm.", room="family")
    await talk("/remind us an hour before the dentist to leave", room="family")
    judges(model, "replaces", "Friday")
    report = await talk("My dentist appointment is now Monday at 11.")
    assert (report.reminders, set(report.places)) == ({"leave": ["2027-03-12T14:00"]}, {("ana", None)})


async def test_a_fact_stored_with_no_model_can_anchor_too(offline):
    await offline("/remember dentist on Friday at 3pm")
    assert (await offline("remind me an hour before the dentist to floss")).reminders == {"floss": ["2027-03-12T14:00"]}


async def test_the_model_handles_other_languages_and_code_checks_its_time(talk, model):
    model.chat = [call("set_reminder", what="ligar à mãe", when="amanhã às nove"), ""]
    model.structured["time"] = [{"in_days": 1, "times": ["09:00"]}, {"month": 2, "day": 30}]
    assert (await talk("lembra-me amanhã às nove de ligar à mãe")).reminders == {"ligar à mãe": ["2027-03-11T09:00"]}
    model.chat = [call("set_reminder", what="pagar", when="trinta de fevereiro"), ""]
    report = await talk("lembra-me a trinta de fevereiro de pagar")
    assert ("no such time" in report.text, len(report.reminders)) == (True, 1)


async def test_a_scheduled_task_runs_the_agent_with_the_audience_of_where_it_reports(talk, model):
    await talk("/remember my day starts with lithium")
    model.chat = [call("set_reminder", what="tell me my day", when="every morning", task=True, more=False)]
    assert "Task scheduled" in (await talk("every morning, tell me my day", room="family")).text
    model.chat = ["Nothing on today."]
    report = await talk(at="2027-03-11T09:00:00Z")
    assert (report.places, report.text) == ([("ana", "family")], "Nothing on today.")
    assert "lithium" not in model.asked()[-1].text


@pytest.mark.parametrize(
    ("text", "is_larger"),
    [
        (
            "Find three places near my office for Friday's team dinner, mind everyone's diets, and remind me to book",
            True,
        ),
        ("帮我查一下附近有什么好吃的餐厅，然后明天提醒我订位", True),
        ("remind me at 5 to call mum. Also, what is the capital of Peru?", True),
        ("Hey Kith, tomorrow at 9 could you please remind me to call mum?", False),
        ("明天下午三点提醒我开会", False),
    ],
)
async def test_a_reminder_inside_a_larger_request_is_not_set_by_the_rules(offline, text, is_larger):
    assert len((await offline(text)).reminders) == (0 if is_larger else 1)


async def test_one_message_may_ask_for_several_even_before_the_zone_is_known(start):
    talk = await start(model="none", timezone=None)
    assert "time zone" in (await talk("remind me Monday at 9 and Friday at 5")).text
    assert "remind you of" in (await talk("Tokyo")).text
    report = await talk("call the school")
    assert [(each["text"], *each["next"]) for each in report["reminders"]] == [
        ("call the school", "2027-03-12T17:00:00+09:00"),
        ("call the school", "2027-03-15T09:00:00+09:00"),
    ]


async def test_a_reminder_is_not_lost_when_the_zone_is_never_given(start):
    talk = await start(model="none", timezone=None)
    await talk("remind me on Friday at 9 to pay rent")
    report = await talk.wait(hours=2)
    assert "I used UTC" in report.text and report.reminders == {"pay rent": ["2027-03-12T09:00"]}


async def test_remind_me_again_snoozes_and_a_timer_needs_no_subject(offline):
    assert (await offline("set a timer for 10 minutes")).reminders == {"time is up": ["2027-03-10T14:30"]}
    await offline.wait(minutes=11)
    assert (await offline("remind me again in an hour")).reminders == {"time is up": ["2027-03-10T15:31"]}
    assert "time is up" in (await offline("what's on today?")).text


async def test_our_reminders_are_listed_in_the_room_with_the_zone_of_each_repeat(offline):
    await offline("remind me tomorrow at 9 to see the therapist")
    await offline("/timezone Tokyo", "bo")
    await offline("remind us every Monday at 10 to plan", "bo", room="team")
    report = await offline("what reminders do we have?", room="team")
    assert report.places == [("ana", "team")] and "therapist" not in report.text
    assert "10:00 (Tokyo time), which for you is Monday 15 March 2027, 01:00" in report.text


async def test_a_days_list_gives_the_times_on_that_day(offline):
    await offline("remind me every day at 8pm to take pills")
    await offline("remind me on Friday at 9 to board")
    assert (await offline("what's on Friday?")).text == (await offline("/agenda Friday")).text
    lines = (await offline("what reminders do I have on Friday?")).text.splitlines()
    assert [line.partition(" (")[0] for line in lines] == [
        "• board: Friday 12 March 2027, 09:00",
        "• take pills: Friday 12 March 2027, 20:00",
    ]


async def test_in_a_room_a_missing_zone_is_guessed_from_another_member(start):
    talk = await start(model="none", timezone=None)
    await talk("/timezone Tokyo")
    await talk("remind me in 5 minutes to stir", room="team")
    assert "time zone" in (await talk("remind me on Friday at 9 to ship", "bo", room="team")).text
    later = await talk.wait("bo", hours=2)
    assert "Friday 12 March 2027, 09:00 (Tokyo time)" in later.text
    assert "used Asia/Tokyo" in later.text


async def test_an_unknown_name_is_refused_before_the_zone_is_asked_for(start):
    talk = await start(model="none", timezone=None)
    assert "can't tell who dad is" in (await talk("remind dad on Saturday at 4 to fetch me", room="home")).text


async def test_a_nudge_that_leans_on_earlier_sentences_goes_to_the_model(talk, model):
    model.chat = [call("set_reminder", what="order the cake", when="13 March at 9"), "✓"]
    report = await talk("I'm planning a party for Bo on the 20th. Can you nudge me a week before to order the cake?")
    assert report.text.startswith("Reminder set for Saturday 13 March 2027, 09:00 (Lisbon time): order the cake\n")


async def test_no_such_thing_on_a_day_skips_its_reminder_and_is_otherwise_talk(offline):
    await offline("remind us every day at 9 about standup", room="team")
    report = await offline("No standup on Friday", room="team")
    assert report.reminders["standup"] == ["2027-03-11T09:00", "2027-03-13T09:00", "2027-03-14T09:00"]
    assert "kept your message" in (await offline("No school on Friday", room="team")).text


async def test_rewording_a_reminder_that_was_set_in_private_is_put_to_its_maker(offline):
    for user in ("ana", "bo"):
        await offline("/name", user, room="home")
    await offline("remind bo every day at 9 about bins")
    asked = await offline("rename the bins one to junk", "bo")
    assert "bo asks to change the reminder “bins” to “junk”" in asked.text and list(asked.reminders) == ["bins"]
    agreed = await offline.press("Change it")
    assert list(agreed.reminders) == ["junk"] and ("bo", None) in agreed.places
    assert list((await offline("rename the junk one to recycling")).reminders) == ["recycling"]


async def test_a_model_renames_a_reminder(talk, model):
    await talk("/remind me every day at 8 to stretch")
    model.chat = [call("change_reminder", which="stretch", action="rename", what="do yoga"), "✓"]
    report = await talk("Let's call the stretching thing yoga")
    assert report.reminders["do yoga"][0] == "2027-03-11T08:00"


async def test_what_is_said_along_with_a_reminder_is_learned(talk, model):
    learns(model)
    assert (await talk("I keep bees. Remind me tomorrow at 9 to buy sugar")).facts


async def test_a_model_that_hears_where_someone_lives_sets_their_zone(start, model):
    talk = await start(timezone=None)
    model.chat = [call("set_time_zone", zone="America/New_York"), "✓"]
    assert "America/New_York" in (await talk("I'm in New York, by the way")).text
    assert "09:00 (New York time)" in (await talk("/remind me tomorrow at 9 to call mum")).text
