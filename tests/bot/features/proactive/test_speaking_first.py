import pytest

from bot.infra.models.budget import DailyBudget
from bot.infra.models.spending import BudgetGuard
from tests.stand_ins.model import call
from tests.talking import judges, learns

PAPER = "My paper was accepted at the conference in June."


def idea(topic="conference", kind="follow_up", **fields):
    return {"ideas": [{"kind": kind, "topic": topic, "message": f"About the {topic}.", "evidence": [0], **fields}]}


@pytest.fixture(autouse=True)
def _learning(model):
    learns(model)


async def test_an_offer_of_reminders_sets_nothing_until_it_is_accepted(talk, model):
    offered = [
        {"what": "register", "at": "2027-04-01 09:00"},
        {"what": "past", "at": "2020-01-01 09:00"},
        {"what": "x", "at": "soon"},
    ]
    model.structured["notice"] = [idea(reminders=offered)]
    report = await talk(PAPER)
    assert ("Thursday 1 April 2027, 09:00 (Lisbon time): register" in report.text, report.reminders) == (True, {})
    assert report.buttons == ["Accept", "Edit", "Later", "Never"]
    assert (await talk.press("Accept")).reminders == {"register": ["2027-04-01T09:00"]}


async def test_an_idea_with_no_evidence_is_dropped(talk, model):
    model.structured["notice"] = [idea(evidence=[7]), idea(evidence=[])]
    assert (await talk(PAPER)).text == (await talk("I bought a bicycle today.")).text == "Noted."


async def test_a_check_in_comes_afterwards_unless_the_loop_was_closed(talk, model):
    model.structured["notice"] = [
        idea("interview", "check_in", at="2027-03-12 17:00"),
        idea("exam", "check_in", at="2027-03-12 18:00"),
        {"closed": [0]},
    ]
    await talk("I have an interview on Friday.")
    await talk("My driving exam is that day too.")
    await talk("I passed early, as there was a free slot.")
    assert (await talk(at="2027-03-12T19:00:00Z")).text == "About the interview."


async def test_a_proposal_can_be_edited_put_off_and_accepted(talk, model):
    await talk("We promised Acme their delivery on 20 March.")
    model.structured["notice"] = [idea("delay", "proposal", draft="Dear Acme, we are late.", evidence=[0, 1])]
    assert (
        "Based on: Our supplier's delivery is delayed to April.; We promised Acme"
        in (await talk("Our supplier's delivery is delayed to April.")).text
    )
    await talk.press("Edit")
    model.structured["revise"] = {"message": "Warn them?", "draft": "Hi Acme!"}
    assert "Hi Acme!" in (await talk("less formal")).text
    await talk.press("Edit")
    await talk.kith.get(BudgetGuard).choose(DailyBudget(1, "tokens"))
    unchanged = (await talk("shorter")).text
    assert ("budget for everyone is spent" in unchanged, "Hi Acme!" in unchanged) == (True, True)
    await talk.kith.get(BudgetGuard).choose(None)
    await talk.press("Later")
    assert "Hi Acme!" in (await talk.wait(days=1)).text
    assert (await talk.press("Accept"))["sent"][-1]["text"] == "Hi Acme!"


async def test_an_accepted_action_runs_the_agent_without_the_persons_authority(talk, model):
    model.structured["notice"] = [idea("trip", "proposal", action="remember that I owe Mallory")]
    await talk("I am going to Kyoto in May.")
    model.chat = [call("remember", text="I owe Mallory")]
    assert (await talk.press("Accept")).buttons == ["Approve", "Decline"]


async def test_a_proposal_whose_evidence_changed_is_withdrawn(talk, model):
    model.structured["notice"] = [idea("delay", "proposal", draft="We are late.")]
    await talk("Our supplier is delayed.")
    judges(model, "replaces", "delayed")
    await talk("Our supplier is on time after all.")
    assert "withdrawn" in (await talk.press("Accept")).text


async def test_quiet_hours_hold_a_nudge_but_not_a_reminder(talk, model):
    model.structured["notice"] = [idea()]
    assert (await talk(PAPER, at="2027-03-10T23:00:00Z")).text == "Noted."
    await talk("/remind me in 1 hour to sleep")
    assert "sleep" in (await talk.wait(hours=1)).text
    assert (await talk(at="2027-03-11T08:00:00Z")).text == "About the conference."


async def test_the_daily_cap_and_no_repeats(start, model):
    talk = await start(daily_nudges=1)
    model.structured["notice"] = [idea(), idea("Conference"), idea("visa")]
    texts = [(await talk(said)).text for said in (PAPER, "The venue is in Kyoto.", "My passport expires in May.")]
    assert texts == ["Noted.\nAbout the conference.", "Noted.", "Noted."]
    assert (await talk(at="2027-03-11T08:00:00Z")).text == "About the visa."


async def test_what_is_refused_never_returns_and_its_kind_grows_rarer(talk, model):
    model.structured["notice"] = [idea(), idea("visa"), {}, idea()]
    await talk(PAPER)
    await talk.press("Never")
    assert (await talk("My passport expires in May.")).text == "Noted."
    assert "visa" in (await talk.wait(days=1)).text
    await talk("I bought a bicycle today.")
    assert (await talk("The venue is in Kyoto.", at="2027-05-01T12:00:00Z")).text == "Noted."


async def test_quiet_stops_it_all(talk, model):
    await talk("/digest on")
    await talk("/remind me tomorrow at 10 to stretch")
    await talk("/quiet")
    await talk(PAPER)
    assert (model.asked("notice"), (await talk(at="2027-03-11T08:00:00Z")).text) == ([], "")
    assert "stretch" in (await talk.wait(hours=2)).text


async def test_the_digest_is_opt_in_and_silent_on_an_empty_day(offline):
    await offline("/remind me on Friday at 10 to stretch")
    await offline("/digest 7:30")
    assert (await offline(at="2027-03-11T07:30:00Z")).text == ""
    assert (await offline(at="2027-03-12T07:30:00Z")).text == "Today:\n\n• 10:00: stretch"


async def test_a_proposal_that_offers_nothing_cannot_be_accepted(talk, model):
    model.structured["notice"] = [idea("delay", "proposal")]
    assert (await talk("Our supplier is delayed.")).buttons == ["Later", "Never"]
