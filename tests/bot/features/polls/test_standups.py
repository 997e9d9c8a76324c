from datetime import datetime

import pytest

from adapters.events import Refused
from tests.bot.features.polls.conftest import team_of, to
from tests.stand_ins.model import Fail, call
from tests.talking import new_lines

DAILY = "/standup weekdays 9:30: Was steht an?"


async def at(talk, moment):
    return await talk(at=datetime.fromisoformat(f"2027-03-{moment}+00:00"))


def asked(report):
    return sorted(user for user, room in report.places if room is None)


async def test_each_is_asked_in_their_morning_and_nudged_once_and_one_summary_follows(start, clock):
    team = await team_of(await start(model="none", real_waits=True))
    assert "every weekday at 09:30 (each in their own time zone)" in (await team(DAILY, room="team")).text
    await team("/timezone Tokyo", "çy")
    await team("/timezone Los Angeles", "bo")
    assert asked(await at(team, "11T00:29")) == []
    first = await at(team, "11T00:31")
    assert asked(first) == ["çy"] and "I'll post it in team, word for word and with your name" in first.text
    await team("**移行**を進める", "çy")
    await team.press("I'm blocked", "çy")

    clock.move_to(team.clock.now())
    team = await team_of(await start(model="none", real_waits=True))
    assert asked(await at(team, "11T09:31")) == ["ana"]
    assert asked(await at(team, "11T17:00")) == ["ana"]
    await team("my knee hurts")
    assert asked(await at(team, "11T17:31")) == ["bo"]
    summary = to(await team("docs\nand tests", "bo"), room="team")
    assert summary.split("\n\n")[1:] == [
        "çy: **移行**を進める",
        "bo: docs\nand tests",
        "🚧 Blocked: çy",
        "No answer: ana",
    ]

    friday = await at(team, "13T12:00")
    assert asked(friday) == sorted(2 * ["ana", "bo", "çy"]) and to(friday, room="team").count("Stand-up") == 1
    assert (await at(team, "15T00:00")).text == ""


async def test_a_request_is_not_posted_and_an_answer_can_be_changed_or_taken_back(team):
    await team.room("team", "ana", "bo", "çy", "dee")
    await team("/standup now", room="team")
    assert "Reminder set" in (await team("remind me at 5 to take my pills")).text
    assert "Is that your answer" in (await team("can you move my therapy to thursday", "dee")).text
    await team("first try")
    await team.press("Change")
    await team("secnod try", id="typo")
    for text in ("second try", "second try, and more"):
        await team(text, edit="typo")
    await team("/standup and a review")
    await team("a regret", "bo")
    await team.press("Take it back", "bo")
    await team("a slip", "çy", id="slip")
    await team(user="çy", delete="slip")
    summary = to(await team.wait(hours=3), room="team")
    assert summary.split("\n\n")[1:] == [
        "ana: second try, and more\nand a review",
        "Chose not to answer: bo",
        "No answer: dee, çy",
    ]
    assert "team" not in {room for _, room in (await team("too late", "çy")).places}


async def test_the_model_keeps_requests_out_finds_blockers_and_promises_become_commitments(team_with_model, model):
    team = team_with_model
    model.chat = [call("set_standup", action="start", when="now", question="¿Qué tal?", more=False)]
    assert asked(await team("do a stand-up now", room="team")) == ["ana", "bo", "çy"]
    model.structured["standup"] = lambda request: {
        "is_answer": "biopsia" not in request.last,
        "is_blocked": "esperando" in request.last,
    }
    model.structured["extract"] = lambda request: {
        "commitments": [
            {"lines": [number], "task": "enviar el informe", "owner": name, "due": "2027-03-12"}
            for number, name, said in new_lines(request)
            if "informe" in said
        ]
    }
    model.chat = ["Es una prueba."]
    assert "Es una prueba." in (await team("¿qué es una biopsia?", "bo")).text
    await team("Enviaré el informe el viernes", "bo")
    await team("esperando las claves", "çy")
    model.chat = [call("vote_or_answer_standup", standup_text="y revisar", more=False)]
    model.structured["check_request"] = {"asked_for": True}
    await team("y revisar", "çy")
    summary = to(await team.press("Skip today"), room="team")
    assert "claves\ny revisar\n\n🚧 Blocked: çy" in summary and "biopsia" not in summary
    assert "bo: enviar el informe (due Fri 12 Mar)" in (await team("/todo", room="team")).text
    assert "claves" in (await team("/recall claves")).text

    await team("/forget informe", "bo")
    await team.press("Forget", "bo")
    assert "informe" not in (await team("/todo", room="team")).text + (await team("/recall informe")).text


async def test_with_two_standups_the_person_says_where_an_answer_goes(team):
    await team.room("leads", "ana", "bo")
    for room in ("leads", "team"):
        await team("/standup now", room=room)
    assert (await team("planning the layoffs")).buttons == ["Post in leads", "Post in team", "Cancel"]
    assert "Stand-up for team" in (await team.press("Post in leads")).text
    await team("planning the party")
    ended = await team.wait(hours=3)
    assert "layoffs" in to(ended, room="leads") and "layoffs" not in to(ended, room="team")
    assert "party" in to(ended, room="team")


async def test_nobody_is_asked_who_has_left_opted_out_or_is_hours_late(team):
    await team.room("team", "ana", "bo", "çy", "dee", admins=["ana"])
    await team(DAILY, room="team")
    await team("/standup me off", "bo", room="team")
    await team("/timezone Tokyo", "çy")
    await team.room("team", "ana", "bo", "çy", admins=["ana"])
    assert asked(await at(team, "11T09:31")) == ["ana"]
    assert "Not asked, since their time had passed: çy" in to(await team("all fine"), room="team")
    await team("/undo", "bo")
    await team("/timezone Lisbon", "çy")
    assert asked(await at(team, "12T09:31")) == ["ana", "bo", "çy"]
    await team("/standup off", room="team")
    await team.wait(hours=4)
    assert (await at(team, "15T09:31")).text == ""
    await team("/undo", room="team")
    assert asked(await at(team, "16T09:31")) == ["ana", "bo", "çy"]


async def test_someone_whom_kith_cannot_write_to_is_told_in_the_room_and_can_fetch_the_question(team):
    channel, send = team.session.channel, team.session.channel.send

    async def refusing(part):
        if part.to.key == "replay:bo":
            raise Refused("never started")
        return await send(part)

    channel.send = refusing
    assert "bo, I have a question for you" in to(await team("/standup now", room="team"), room="team")
    channel.send = send
    assert "Thanks" not in (await team("can we talk about my divorce", "bo")).text
    assert "Stand-up for team" in (await team("/standup", "bo")).text
    await team("here now", "bo")
    assert "bo: here now" in to(await team.wait(hours=3), room="team")


async def test_in_a_moderated_room_it_is_for_admins_and_can_be_handed_over(team):
    await team(DAILY, "bo", room="team")
    await team("/moderate on", room="team")
    for typed in ("/standup now", "/standup off"):
        assert "only an admin" in (await team(typed, "çy", room="team")).text
    await team("/handover bo to ana", room="team")
    await team(room="team", press=0)
    await team("/forget everything", "bo")
    await team.press("Forget", "bo")
    assert "Was steht an?" in to(await at(team, "11T09:31"), "çy")


@pytest.mark.parametrize(
    ("typed", "answer"),
    [
        ("9:00: Q", "every weekday at 09:00"),
        ("每个工作日9点：进展？", "09:00"),
        ("every Monday 16:00 Berlin time: Q", "every Monday at 16:00 (Berlin time)"),
        ("tomorrow 10:00: Q", "Thu 11 Mar 10:00"),
        ("weekdays 9:30 what's up", "Put a colon after the time"),
        ("every 10 minutes: Q", "at most once a day"),
    ],
)
async def test_a_standups_time_is_confirmed_or_refused(team, typed, answer):
    assert answer in (await team(f"/standup {typed}", room="team")).text


async def test_a_message_that_may_be_for_something_else_is_posted_only_after_a_press(team):
    await team("/tell bo are you leaving?")
    await team.press("Answer", "bo")
    await team("/remind in 1 minute to take the pills", "çy")
    await team.wait(minutes=2)
    await team("/standup now", room="team")
    assert "Is that your answer" in (await team("yes, on Friday", "bo")).text
    assert "From bo: “yes, on Friday”" in to(await team("yes, on Friday", "bo"), "ana")
    assert (await team("swallowed them both", "çy")).buttons == ["Post in team", "Cancel"]
    await team("/standup me off")
    await team("my biopsy was positive")
    assert to(await team.wait(hours=3), room="team").endswith("your way?\n\nNo answer: bo, çy")


async def test_while_the_model_is_away_an_answer_needs_a_press(team_with_model, model):
    team, model.structured["standup"] = team_with_model, Fail(401)
    await team("/standup now", room="team")
    await team("fixing the build", "bo")
    await team.press("Post in team", "bo")
    await team("what does a positive biopsy mean", "çy")
    summary = to(await team.wait(hours=3), room="team")
    assert "bo: fixing the build" in summary and "biopsy" not in summary


async def test_a_change_on_the_day_asks_nobody_twice_and_a_block_does_not_show(team):
    await team("/timezone Los Angeles")
    await team("/block ana", "çy")
    assert "ana, bo, çy" in (await team("/standup daily 6am: Old?", room="team")).text
    assert asked(await at(team, "11T08:01")) == ["bo"]
    await team("/standup daily 6am: New?", room="team")
    assert "under way" in (await team("/standup now", room="team")).text
    assert "New?" not in (await at(team, "11T16:01")).text + (await at(team, "11T23:00")).text
    assert "New?" in (await at(team, "12T08:01")).text
