"""Learning that fails is tried again, and is never marked as done."""

import pytest

from tests.stand_ins.model import Refusal
from tests.talking import judges, learns, new_lines, new_messages

PROSE = "Certainly! Here is what I noticed in the conversation."


@pytest.fixture
async def talk(start):
    return await start(owners="replay:olga")


def alerts(*reports):
    return [each["text"] for report in reports for each in report["sent"] if each["user"] == "olga"]


@pytest.mark.parametrize("answer", [PROSE, {"memories": ["allergic"]}, '[{"text": "allergic"}]', Refusal()])
async def test_all_is_learned_in_order_after_hours_of_unusable_answers(talk, model, answer):
    model.structured["extract"] = lambda _: answer
    reports = [
        await talk("I am allergic to penicillin."),
        await talk("I live in Leeds."),
        await talk("I moved to Köln."),
    ]
    reports += [await talk.wait(minutes=20) for _ in range(9)]
    assert reports[-1].facts == {} and len(model.asked("extract")) <= 5 * len(reports)

    learns(model)
    judges(model, "replaces", "Leeds")
    reports.append(await talk.wait(minutes=20))

    assert reports[-1].facts == {
        "I am allergic to penicillin.": "current",
        "I live in Leeds.": "replaced",
        "I moved to Köln.": "current",
    }
    [alert] = alerts(*reports)
    assert "learning is stuck" in alert and "penicillin" not in alert


async def test_a_message_that_is_refused_holds_up_no_other_and_is_read_when_it_can_be(talk, model):
    learns(model)
    usual = model.structured["extract"]
    model.structured["extract"] = lambda request: Refusal() if "morphine" in request.last else usual(request)
    await talk("I take morphine.")
    assert (await talk("I keep bees.")).facts == {"I keep bees.": "current"}
    assert len(alerts(*[await talk.wait(hours=hours) for hours in (1, 1, 5, 5, 5, 24, 48, 48)])) == 1

    model.structured["extract"] = usual
    assert (await talk.wait(days=1)).facts["I take morphine."] == "current"


async def test_a_fact_waits_for_a_judgment_that_can_be_used(talk, model):
    learns(model)
    await talk("I live in Leeds.")
    model.structured["judge"] = PROSE
    assert (await talk("I moved to Porto.")).facts == {"I live in Leeds.": "current"}

    judges(model, "replaces", "Leeds")
    assert (await talk.wait(minutes=1)).facts == {"I live in Leeds.": "replaced", "I moved to Porto.": "current"}


@pytest.mark.parametrize("unreadable", ["", "slides"])
async def test_a_commitment_is_tracked_once_the_model_can_read_it(talk, model, unreadable):
    def track(request):
        lines = [number for number, _, said in new_lines(request) if "slides" in said]
        return {"commitments": [{"lines": [line], "task": "send the slides", "owner": "ana"} for line in lines]}

    model.structured["extract"] = lambda request: (
        PROSE if unreadable in request.text.partition("NEW MESSAGES,")[2] else {}
    )
    await talk("Notes. " * 300 + "I'll send the slides.", room="team")
    assert "may be out of date" in (await talk("/todo", room="team")).text
    assert len(alerts(await talk.wait(hours=1), await talk.wait(hours=1))) == 1

    model.structured["extract"] = track
    await talk.wait(hours=2)
    model.structured["extract"] = {}
    assert "send the slides" in (await talk("/todo", room="team")).text


async def test_a_long_message_is_read_to_its_end_and_every_fact_is_kept(talk, model):
    said = [f"My key number {number} is blue." for number in range(42)]
    model.structured["extract"] = lambda request: {
        "facts": [{"quote": one, "text": one} for one in said if one in new_messages(request)[0]]
    }

    assert set((await talk("And so on. " * 1500 + " ".join(said))).facts) == set(said)


async def test_a_fact_that_was_kept_unjudged_is_judged_by_a_later_dream(talk, model):
    learns(model)
    await talk("I live in Leeds.")
    model.structured["judge"] = PROSE
    await talk("/remember I moved to Porto.")
    await talk("/dream")
    assert set((await talk.wait(minutes=1)).facts.values()) == {"current"}

    judges(model, "replaces", "Leeds")
    await talk("/dream")
    assert set((await talk.wait(minutes=1)).facts.values()) == {"disputed"}
