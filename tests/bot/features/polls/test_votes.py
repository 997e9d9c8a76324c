import re

import pytest

from bot.features.polls.parsing import read_poll
from bot.features.transfer.exporter import Exporter
from tests.bot.features.polls.conftest import team_of, to
from tests.stand_ins.model import call
from tests.talking import use_tool


async def vote(talk, **choices):
    for user, label in choices.items():
        report = await talk(user=user, room="team", press=label)
    return report


@pytest.mark.parametrize(
    ("typed", "question", "options"),
    [
        ("Lunch: pizza, sushi", "Lunch", ["pizza", "sushi"]),
        ("Pizza or sushi? pizza,sushi,", "Pizza or sushi?", ["pizza", "sushi"]),
        ("Re: start at 9:30, or later?: 9:30, 10:00", "Re: start at 9:30, or later?", ["9:30", "10:00"]),
        ("Wie weit: 1,5 km, 2,5 km", "Wie weit", ["1,5 km", "2,5 km"]),
        ("Guests:1,2,3", "Guests", ["1", "2", "3"]),
        ("Date: Sat, 13 March; Sun, 14 March", "Date", ["Sat, 13 March", "Sun, 14 March"]),
        ("Logo\n- https://a.example/1\n- neither, thanks", "Logo", ["https://a.example/1", "neither, thanks"]),
        ("晚饭吃什么：火锅、饺子；匿名", "晚饭吃什么", ["火锅", "饺子"]),
        ("Secret Santa budget: £10, £20", "Secret Santa budget", ["£10", "£20"]),
        ("Motion: against; secret garden; for", "Motion", ["against", "secret garden", "for"]),
        ("When: 7:30, 8:00 until 6pm", "When", ["7:30", "8:00"]),
        ("Stay: until 5, until 6", "Stay", ["until 5", "until 6"]),
        ("film: up, cars, secret", "film", ["up", "cars"]),
        ("secret santa budget: 10, 20", "secret santa budget", ["10", "20"]),
        ("close the office: yes, no", "close the office", ["yes", "no"]),
    ],
)
def test_a_poll_is_read_as_people_type_it(typed, question, options):
    words = read_poll(typed)
    assert (words.question, words.options, words.is_secret) == (
        question,
        options,
        bool(re.search("匿名|^secret|secret$", typed)),
    )


async def test_votes_are_tallied_in_one_message_across_a_restart_and_the_winner_is_decided(team, start, clock):
    posted = await team("/poll Abendessen: Käse, *寿司*, tacos", room="team")
    assert posted.buttons == ["Käse", "*寿司*", "tacos"] and "Everyone in team sees your vote" in posted.text
    card = team.session.channel.last_buttons_in["team"].message
    assert "Käse: 2 (ana, bo)" in (await vote(team, ana="Käse", bo="Käse")).text
    assert "Käse: 2" in (await vote(team, bo="Käse")).text

    clock.move_to(team.clock.now())
    again = await team_of(await start(model="none"))
    again.session.channel.last_buttons_in = team.session.channel.last_buttons_in
    changed = await vote(again, bo="*寿司*", çy="*寿司*")
    assert "Käse: 1 (ana)\n• *寿司*: 2 (bo, çy)" in changed.text
    edited = again.session.channel.last_buttons_in["team"].message
    assert (edited.replaces, edited.buttons) == (card.key, card.buttons)

    assert (await again.wait(minutes=59)).text == ""
    ended = await again.wait(minutes=2)
    assert "The result of “Abendessen”: *寿司*" in ended.text and ended.buttons == []
    assert (
        "Abendessen: *寿司* (ana, 10 Mar 2027; because a poll gave it 2 of 3"
        in (await again("/decisions", room="team")).text
    )
    assert "has ended already" in (await vote(again, ana="tacos")).text
    assert (await again.wait(days=2)).text == ""


async def test_a_tie_no_votes_and_a_cancelled_poll_decide_nothing(team):
    await team("/poll Colour: red, blue; until Friday", room="team")
    await vote(team, ana="red", bo="blue", çy="red")
    await team("/undo", "çy")
    await team("/poll Size: S, L", room="team")
    await team("/poll Shape: round, flat", room="team")
    assert (await team("/poll close", room="team")).buttons == ["1", "2", "3", "Cancel"]
    assert "cancelled" in (await team("/poll cancel shape", room="team")).text
    assert "no votes" in (await team.wait(hours=25)).text
    assert (await team.wait(hours=28)).text == ""
    assert "a tie between red, blue" in (await team.wait(hours=1)).text
    assert "red" not in (await team("/decisions", room="team")).text


async def test_undo_opens_a_poll_again_and_takes_its_decision_back(team):
    await team("/poll Colour: red, blue", room="team", id="asked")
    await team(room="team", delete="asked")
    await vote(team, bo="blue")
    assert "bo closed the poll" in to(await team("/poll close", "bo", room="team"), "ana")
    assert (await team("/undo", "bo", room="team")).buttons == ["red", "blue"]
    assert "blue" not in (await team("/decisions", room="team")).text
    assert "blue: 2" in (await vote(team, çy="blue")).text


async def test_a_secret_vote_shows_in_nothing_that_another_can_see(team_with_model, model, tmp_path):
    team = team_with_model
    await team("/poll secret Who leads: Zoë, Yuri", room="team")
    voted = await vote(team, bo="Zoë")
    assert to(voted, "bo") == "Your vote on “Who leads”: Zoë"
    assert "• Zoë\n• Yuri\n\nVotes so far: 1" in to(voted, room="team")
    await vote(team, çy="Zoë")
    seen = [(await team(said, room="team")).text for said in ("/poll", "/audit", "who voted?", "/poll close")]
    assert "Zoë: 2" in seen[-1] and "can't" in (await team("/undo", room="team")).text
    assert not re.search(r"\b(bo|çy)\b", " ".join(seen)) and "[Zoë]" not in repr(model.requests)
    [path] = await team.kith.get(Exporter).export(await team.context("ana"), tmp_path)
    assert "Nothing new" in (await team(file=path)).text


async def test_in_a_moderated_room_a_members_result_waits_for_an_admin(team):
    await team("/moderate on", room="team")
    for number in range(2):
        await team(f"/poll Ban {number}: yes, no", "bo", room="team")
    assert "can have 2 open polls" in (await team("/poll More: yes, no", "bo", room="team")).text
    await vote(team, bo="yes")
    assert "The result" not in (await team("/poll close ban 1", "çy", room="team")).text
    closed = await team("/poll close ban 1", "bo", room="team")
    assert "The result" in to(closed, room="team") and "Ban 1: yes" in to(closed, "ana")
    assert "Ban 1" not in (await team("/decisions", room="team")).text
    assert "only an admin" in (await team("/poll Spam: a, b; who everyone", "bo")).text


async def test_a_poll_in_private_stays_among_those_who_were_asked(team):
    assert "Whom should I ask" in (await team("/poll Gift: book, scarf")).text
    asked = await team("/poll Gift for çy: book, scarf; who bo")
    assert set(asked.places) == {("ana", None), ("bo", None)} and "Only ana sees who chose what" in to(asked, "bo")
    assert "book: 1 (bo)" in to(await team.press("book", "bo"), "ana")
    assert "Gift" not in (await team("/poll", "çy", room="team")).text + (await team("/poll", "çy")).text
    ended = await team.wait(hours=2)
    assert set(ended.places) == {("ana", None), ("bo", None)} and "The result" in to(ended, "bo")
    assert not any(each["buttons"] for each in ended["sent"])
    await team("/poll Holiday: sea, hills; who everyone")
    await team.press("sea", "bo")
    await team("/poll close")
    await team.press("Make it the decision of team")
    decisions = (await team("/decisions", room="team")).text
    assert "Holiday: sea" in decisions and "Gift" not in decisions


async def test_only_those_who_are_named_vote_and_linked_accounts_count_once(team):
    await team.room("team", "ana", "bo", "bo#2", "çy", admins=["ana"])
    await team("/poll Day: Mon, Tue; who çy", room="team")
    assert "only for the people who were asked" in (await vote(team, bo="Mon")).text
    await team("/poll Hour: 9, 10", room="team")
    await vote(team, **{"bo": "9", "bo#2": "10"})
    await team(re.search(r"/link \S+", (await team("/link", "bo")).text)[0], "bo#2")
    for user in ("bo", "bo#2"):
        await team.press("Link", user)
    assert "9: 0\n• 10: 1" in (await team("/poll close hour", room="team")).text


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("Lunch", "Give a question and two to ten options"),
        ("Lunch: Pizza, pizza", "all different"),
        (f"Lunch: {', '.join('abcdefghijk')}", "2 to 10 options"),
        (f"Lunch: a, {'b' * 61}", "each option 60"),
        ("Lunch: a, b; until soonish", "can't read “soonish”"),
        ("Lunch: a, b; until 1 June", "within 30 days"),
        ("Lunch: a, b; secret; who bo", "would show their vote"),
        ("Lunch: a, b; who Zed", "don't know who Zed is"),
    ],
)
async def test_a_poll_that_cannot_start_names_the_cause(team, typed, cause):
    assert cause in (await team(f"/poll {typed}", room="team")).text
    assert await team.store.database.polls.count_documents({}) == 0


async def test_a_model_starts_and_closes_a_poll_and_needs_a_yes_for_words_sent_in_private(team_with_model, model):
    team, poll = team_with_model, {"question": "Which restaurant?", "options": ["Roma", "Kyoto"], "more": False}
    model.chat = [call("start_poll", who="everyone", **poll)]
    posted = await team("ask everyone which restaurant, Roma or Kyoto, and tell me what wins", room="team")
    assert (posted.places, posted.buttons) == ([("ana", "team")], ["Roma", "Kyoto"])
    await vote(team, bo="Kyoto")
    model.chat = [call("close_poll", action="close", more=False)]
    assert "The result of “Which restaurant?”: Kyoto" in (await team("close it", room="team")).text

    model.chat = [call("start_poll", who="bo", **poll)]
    asked = await team("ask bo where to eat")
    assert asked.places == [("ana", None)] and "with the options Roma, Kyoto" in asked.text
    assert "Which restaurant?" in to(await team.press("Approve"), "bo")


async def test_an_import_brings_back_records_that_send_nothing_and_cast_no_vote(team, tmp_path):
    await team("/poll Colour: türkis, blue", room="team")
    await team("/standup weekdays: What is new?", room="team")
    await vote(team, ana="türkis")
    [path] = await team.kith.get(Exporter).export(await team.context("ana"), tmp_path)
    imported = await team(user="bo", file=path)
    assert set(imported.places) == {("bo", None)} and "stand-ups, which are left out" in imported.text
    assert await team.store.database.polls.count_documents({"options": "türkis"}) == 2
    assert "türkis: 1 (ana)" in (await team("/poll", room="team")).text


async def test_ask_brings_each_answer_and_then_all_of_them_with_who_is_silent(team):
    assert "Your answer goes only to ana" in to(await team("/ask everyone ¿qué cenamos?", room="team"), "bo")
    await team.press("Answer", "bo")
    assert to(await team("Knödel", "bo"), "ana") == "💬 From bo: “Knödel”"
    summary = await team.wait(hours=25)
    assert (summary.places, summary.text.split("\n\n")[1:]) == ([("ana", None)], ["bo: Knödel", "No answer: çy"])
    await team.press("Answer", "çy")
    assert to(await team("late, but fish", "çy"), "ana") == "💬 From çy: “late, but fish”"


async def test_what_an_erased_poll_had_replaced_holds_again_and_the_admins_hear_of_it(team):
    await team("/decisions add Venue: the barn", "çy", room="team")
    await team("/poll Venue: Scheune, hall", "bo", room="team")
    await vote(team, ana="Scheune")
    await team("/poll close", "bo", room="team")
    await team("/forget everything", "bo")
    assert "polls: 1" in to(await team.press("Forget", "bo"), "ana")
    assert "Venue: the barn" in (await team("/decisions", room="team")).text


async def test_a_cancelled_question_and_a_banned_makers_poll_take_no_answers(team):
    await team("/ask bo dinner?")
    await team("/poll cancel")
    assert "has ended" in (await team.press("Answer", "bo")).text
    await team("/poll Spam: a, b", "çy", room="team")
    await team("/ban çy", room="team")
    assert "has ended" in (await vote(team, bo="a")).text


async def test_a_vote_can_be_typed_also_in_private_by_a_member(team):
    await team.room("leads", "ana", "bo")
    await team("/poll Ort: Köln, Wien", room="leads")
    assert "Köln: 1 (bo)" in (await team("/vote koln", "bo", room="leads")).text
    assert "No poll is open" in (await team("/vote Wien", "çy")).text
    assert (await team("/vote Graz", "bo")).buttons == ["Köln", "Wien"]
    assert "Wien: 1 (bo)" in to(await team("/vote wien", "bo"), room="leads")
    assert "ana (leads) asks: Ort" in (await team("/poll", "bo")).text
    await team.room("leads", "ana")
    assert "no longer in the room" in (await team.press("Köln", "bo")).text
    closed = await team("/poll close")
    assert "The result" in to(closed, room="leads") and "posted its result in leads" in to(closed, "ana")


async def test_with_a_model_votes_and_answers_can_be_in_ones_own_words(team_with_model, model):
    team = team_with_model
    await team("/poll Lunch: pizza, sushi", room="team")
    model.chat = [call("vote_or_answer_standup", choose=["pizza"], more=False)]
    model.structured["check_request"] = {"asked_for": True}
    assert "pizza: 1 (bo)" in (await team("pizza for me", "bo", room="team")).text
    assert "ana asks: **Lunch**" in model.asked()[-1].text

    _, read = await use_tool(team, model, "read_polls", "team")
    assert "pizza: 1 (bo)" in read and '"not_answered": ["ana", "çy"]' in read

    await team("/ask everyone what do you want for xmas?")
    model.structured["standup"] = lambda request: {"is_answer": "socks" in request.last}
    assert not to(await team("I feel ill", "çy"), "ana")
    assert not to(await team("socks", "bo"), "ana")
    assert "From bo: “socks”" in to(await team("yes", "bo"), "ana")
    assert "bo: socks\n\nNo answer: çy" in to(await team.wait(days=1), "ana")
