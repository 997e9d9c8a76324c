import re

import pytest

from tests.talking import judges, learns, new_lines, tracks_once

FRIDAY_MORNING = "2027-03-12T09:00:00Z"


def hears(model, **news):
    """Script the next reading of the room. Each change rests on the last line, unless it names others from the end."""

    def answer(request):
        last = new_lines(request)[-1][0]
        return {
            kind: [change | {"lines": [last + back for back in change.get("lines", [0])]}]
            for kind, change in news.items()
        }

    tracks_once(model, answer)


@pytest.fixture
def overhear(home_with_model, model):
    async def overhear(text, user, id=None, **news):
        hears(model, **news)
        return await home_with_model(text, user, room="family", addressed=False, id=id)

    return overhear


async def test_a_promise_is_handed_over_slips_and_is_done(home_with_model, overhear):
    talk, plan = home_with_model, {"task": "write the test plan", "owner": "Tom", "due": "2027-03-12"}
    assert not (await overhear("ill write the test plan by friday", "Tom", commitments=plan))["sent"]
    assert "Due: write the test plan" in (await talk("/agenda", "Tom")).text
    await overhear("ill take the test plan off tom", "Mia", commitments={"item": 1, "owner": "Mia"})
    assert (await talk("/todo", "Sarah", room="family")).text == "• Mia: write the test plan (due Fri 12 Mar)"
    assert "test plan" not in (await talk("/agenda", "Tom")).text + (await talk("/todo", "Tom")).text
    await overhear("that slips to monday", "Sarah", commitments={"item": 1, "due": "2027-03-15"})
    assert "(due Mon 15 Mar; was due Fri 12 Mar)" in (await talk("/weekly", "Tom")).text.replace("; family", "")
    await overhear("mia finished it", "Sarah", commitments={"item": 1, "state": "done"})
    assert "Nobody here has anything open" in (await talk("/todo", "Sarah", room="family")).text
    trail = await talk("/history test plan", "Tom", room="family")
    assert trail.places == [("Tom", "family")] and "ill take the test plan off tom" in trail.text
    assert not (await talk(at="2027-03-16T12:00:00Z"))["sent"]


async def test_what_someone_else_gave_you_needs_your_yes_and_a_no_hands_it_back(home_with_model, overhear):
    talk = home_with_model
    await talk("/todo add order the boards", "Sarah", room="family")
    assert not (await overhear("tom will order the boards", "Sarah", commitments={"item": 1, "owner": "Tom"}))["sent"]
    asked = await talk.wait("Tom", minutes=31)
    assert (asked.places, asked.buttons) == ([("Tom", None)], ["I'll do it", "No"])
    assert "Tom: order the boards (waiting for their yes)" in (await talk("/todo", "Mia", room="family")).text
    await talk.press("No", "Tom")
    assert (await talk("/todo", "Mia", room="family")).text == "• Sarah: order the boards"


async def test_a_yes_in_the_room_saves_the_question(home_with_model, overhear):
    await overhear("tom can you book the van", "Sarah", commitments={"task": "book the van", "owner": "Tom"})
    await overhear("fine yes", "Tom", commitments={"item": 1})
    assert not (await home_with_model.wait(hours=2))["sent"]
    assert (await home_with_model("/todo", "Tom")).text == "• Tom: book the van (family)"


@pytest.mark.parametrize(
    "change",
    [
        {"task": "paint the shed", "owner": "Zed"},
        {"task": "paint the shed", "owner": "Tom", "lines": [9]},
        {"task": "paint the shed", "owner": "Tom", "lines": [-1]},
        {"task": "", "owner": "Tom"},
        {"item": 4, "state": "done"},
    ],
)
async def test_a_change_with_no_grounds_is_dropped(home_with_model, overhear, change):
    await overhear("nice weather", "Tom", commitments=change)
    assert (await home_with_model("/memory all", "Tom")).facts == {}


async def test_a_judge_never_changes_a_commitment(home_with_model, model):
    await home_with_model("/todo add paint the shed", "Tom", room="family")
    learns(model)
    judges(model, "replaces", "shed")
    await home_with_model("I sold the shed and moved house.", "Tom")
    assert "paint the shed" in (await home_with_model("/todo", "Tom")).text


async def test_by_hand_and_the_owner_is_asked_once_before_it_is_late(home):
    assert "(due Fri 12 Mar)" in (await home("/todo add write the test plan by friday", "Tom", room="family")).text
    given = await home("/todo add Mia: order 3 boards by 12 March 17:00", "Sarah", room="family")
    assert given.places == [("Sarah", "family"), ("Mia", None)]
    assert "Mia: order 3 boards (due Fri 12 Mar 17:00; family)" in (await home.press("I'll do it", "Mia")).text
    due = await home(at=FRIDAY_MORNING)
    assert (due.places, due.buttons) == ([("Tom", None)], ["Done", "One more day"])
    assert "due Sat 13 Mar" in (await home.press("One more day", "Tom")).text
    assert (await home(at="2027-03-12T14:00:00Z")).places == [("Mia", None)]
    assert not (await home(at="2027-03-12T20:00:00Z"))["sent"]
    assert "Mia: order 3 boards (late, due" in (await home("/todo", "Sarah", room="family")).text
    assert "waiting for their yes" in (await home("/todo give test plan to Sarah", "Tom")).text
    assert "Nothing that is open fits" in (await home("/todo done the moon", "Tom")).text
    assert "can't tell which day" in (await home("/todo move boards to whenever", "Tom")).text
    assert "(done" in (await home("/todo done boards", "Tom")).text
    await home("/undo", "Tom")
    assert "order 3 boards" in (await home("/todo family", "Tom")).text


async def test_nobody_is_asked_more_than_twice_a_day_or_by_someone_they_blocked(home):
    await home("/block Sarah", "Mia")
    tasks = ["wash up", "hoover", "dust", "mow"]
    sent = [
        (await home(f"/todo add {who}: {task}", "Sarah", room="family")).places
        for task in tasks
        for who in ("Tom", "Mia")
    ]
    assert [place for places in sent for place in places if place[1] is None] == [("Tom", None)] * 2
    assert (await home(at="2027-03-11T09:00:00Z")).buttons == [
        "I'll do it: dust",
        "No: dust",
        "I'll do it: mow",
        "No: mow",
    ]


async def test_a_private_one_stays_private_and_someone_who_leaves_loses_the_rooms(home):
    assert "only you see it" in (await home("/todo add buy the surprise cake by friday", "Tom")).text
    await home("/todo add fix the gate by friday", "Tom", room="family")
    assert "cake" not in (await home("/todo", "Tom", room="family")).text + (await home("/todo family", "Mia")).text
    await home("/todo", "Tom")
    home.left.add("Tom")
    assert "changed meanwhile" in (await home.press("Done: fix the gate", "Tom")).text
    assert "gate" not in (await home("/todo", "Tom")).text + (await home(at=FRIDAY_MORNING)).text


async def test_erasing_a_promise_takes_the_versions_that_only_repeat_it(home_with_model, overhear, everything_stored):
    await overhear("ill call zanzibar", "Tom", id="1", commitments={"task": "call zanzibar", "owner": "Tom"})
    await overhear("that is done", "Mia", commitments={"item": 1, "state": "done"})
    await home_with_model(user="Tom", delete="1")
    assert "zanzibar" not in (await everything_stored()).lower()


async def test_one_members_decision_replaces_anothers_and_the_wiki_does_not_lag(home_with_model, overhear):
    talk = home_with_model
    await overhear("shall we use postgres", "Tom")
    first = {"action": "decide", "topic": "database", "text": "use Postgres", "lines": [-1, 0]}
    await overhear("yes", "Sarah", decisions=first)
    await talk("/dream", "Tom", room="family")
    second = {"action": "decide", "item": 1, "text": "use SQLite", "why": "no server"}
    await overhear("scrap postgres, we're going with sqlite. no server", "Mia", decisions=second)
    assert (await talk("/decisions", "Tom", room="family")).text == (
        "• database: use SQLite (Mia, 10 Mar 2027; because no server; it replaced “use Postgres”)"
    )
    page = (await talk("/wiki Decisions", "Tom", room="family")).text
    assert "SQLite" in page and "Postgres" not in page
    assert "Before that, database: use Postgres (Sarah" in (await talk("/decisions postgres", "Tom")).text


async def test_a_disagreement_stands_beside_a_decision_until_it_is_settled(home):
    await home("/decisions add venue: the town hall because it is free", "Sarah", room="family")
    await home("/decisions dispute venue: the park", "Tom", room="family")
    assert (await home("/decisions", "Mia", room="family")).text.splitlines() == [
        "• venue: the town hall (Sarah, 10 Mar 2027; because it is free)",
        "• venue: Tom disagrees: the park (10 Mar 2027)",
    ]
    assert "it replaced “the town hall”" in (await home("/decisions family add Venue: the park", "Mia")).text
    assert "disagrees" not in (await home("/decisions", "Mia", room="family")).text
    assert "Withdrawn" in (await home("/decisions drop venue", "Tom", room="family")).text
    assert "no decisions" in (await home("/decisions", "Mia")).text


async def test_the_weekly_summary_comes_every_week_until_it_is_stopped(home):
    for words in (
        "/todo add dust",
        "/todo done dust",
        "/todo add mow by tomorrow",
        "/todo add paint",
        "/decisions add go",
    ):
        await home(words, "Tom", room="family")
    assert "Friday 12 March 2027, 16:00" in (await home("/weekly on", "Sarah", room="family")).text
    text = (await home(at="2027-03-12T16:00:00Z")).text
    assert re.search(r"Done.*dust.*Slipped.*mow.*Decided.*go.*Waiting.*paint", text, re.S)
    assert "dust" not in (later := await home(at="2027-03-19T16:00:00Z")).text and "paint" in later.text
    await home("/weekly off", "Tom", room="family")
    assert not (await home(at="2027-03-26T16:00:00Z"))["sent"]


async def test_an_outage_is_admitted_and_the_talk_is_read_afterwards(home_with_model, model):
    model.down = True
    await home_with_model("ill fix the gate", "Tom", room="family", addressed=False)
    assert "may be out of date" in (await home_with_model("/todo", "Tom", room="family")).text
    model.down = False
    hears(model, commitments={"task": "fix the gate", "owner": "Tom"})
    await home_with_model.wait(minutes=30)
    assert (await home_with_model("/todo", "Tom", room="family")).text == "• Tom: fix the gate"


async def test_a_proposal_is_in_the_rooms_language_and_whoever_can_act_may_accept(home_with_model, overhear, model):
    talk, promise = home_with_model, {"task": "ship to Acme", "owner": "Sarah", "due": "2027-03-20"}
    await overhear("I promised Acme that we ship on the 20th", "Sarah", commitments=promise)
    await overhear("that sounds good to me", "Mia")
    learns(model)
    idea = {"kind": "proposal", "topic": "delay", "message": "Sarah, this is at risk.", "draft": "We are late."}
    model.structured["notice"] = [
        {"ideas": [idea | {"evidence": [0, 1]}, {**idea, "kind": "follow_up", "evidence": [0]}]}
    ]
    warned = await overhear("供应商说电池要推迟到四月才能发货", "Tom")
    assert (len(warned["sent"]), warned.buttons) == (1, ["Accept", "Edit", "Later", "Never"])
    assert "ship to Acme" in model.asked("notice")[-1].last
    talk.session.channel.last_buttons["Sarah"] = talk.session.channel.last_buttons["Tom"]
    assert "We are late." in (await talk.press("Accept", "Sarah")).text
    assert "已经有人答复" in (await talk.press("Accept", "Tom")).text
