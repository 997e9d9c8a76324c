"""Everyday requests take one call to the model, and a poor reply loses nothing."""

import json

from tests.stand_ins.model import Refusal, Slowly, call


async def calls_for(talk, model, text, *answers):
    """Returns what was sent, and the purposes of the calls that the turn made."""
    model.requests.clear()
    model.chat = list(answers)
    sent = (await talk(text)).text
    return sent, [request.purpose for request in model.requests if request.purpose.startswith("ch")]


def add(*items):
    return call("change_list", action="add", items=list(items), name="shopping")


async def test_an_everyday_request_takes_one_call_even_if_the_model_does_not_say_that_it_is_done(talk, model):
    week = call("read_agenda", first_day="2027-03-10", last_day="2027-03-14", show=True, more=False)
    for text, answer, expected in [
        ("Add milk to the list", add("milk"), "milk"),
        ("can you put eggs and jam on our shopping list please?", add("eggs", "jam"), "jam"),
        ("把牛奶加到购物清单", add("牛奶"), "牛奶"),
        ("remind me tomorrow at 9 to call mum", call("set_reminder", what="call mum", when="tomorrow at 9"), "mum"),
        ("What's on this week?", week, "call mum"),
    ]:
        sent, purposes = await calls_for(talk, model, text, answer)
        assert (expected in sent, purposes) == (True, ["chat"]), text
    week = call("read_agenda", first_day="2027-03-10", last_day="2027-03-14")
    _, purposes = await calls_for(talk, model, "What's on?", week, "You have a reminder:\n- Thursday 9:00, call mum")
    assert purposes == ["chat", "chat", "check_claims"]


async def test_the_rest_of_a_compound_request_is_not_lost(talk, model):
    for text, item in [
        ("add milk, and what's on tomorrow?", "milk"),
        ("add tea. What about tomorrow?", "tea"),
        ("add figs and rice", "figs"),
        ("add oil, who is it for", "oil"),
        ("把盐加到清单，明天有什么安排", "盐"),
    ]:
        sent, _ = await calls_for(talk, model, text, add(item), "Here is the rest.")
        assert item in sent and sent.endswith("Here is the rest."), text


async def test_a_tool_without_its_schema_takes_no_extra_call_and_a_wrong_call_gets_the_schema(talk, model):
    zone = call("use_tool", name="set_time_zone", arguments=json.dumps({"zone": "Asia/Tokyo"}), more=False)
    sent, purposes = await calls_for(talk, model, "I live in Tokyo now", zone)
    assert ("Asia/Tokyo" in sent, purposes) == (True, ["chat"])
    assert "set_time_zone(zone)" in model.asked()[0].text and "set_time_zone" not in model.asked()[0].tools

    wrong = call("use_tool", name="calculate", arguments='{"sum": "6*7"}', more=False)
    right = call("use_tool", name="calculate", arguments={"expression": "6*7"}, more=False)
    await calls_for(talk, model, "six times seven?", wrong, right, "It is 42.")
    assert ["calculate" in request.tools for request in model.asked()] == [False, True, True]
    assert model.asked()[-1].last == "42"


async def test_an_answer_beside_a_call_is_sent_if_the_model_then_leaves_it_out(talk, model):
    answer = "Yes, botanically a tomato is a fruit."
    beside = Slowly(answer, then=call("show_lists"), pause=0)
    for last in ("", "✓"):
        assert (await calls_for(talk, model, "is a tomato a fruit? also check my lists", beside, last))[0] == answer
    assert "has not been sent" in model.asked()[-1].last
    sent, _ = await calls_for(talk, model, "is it a fruit? see my lists, and add it", beside, add("tomato"), "")
    assert "tomato" in sent.splitlines()[0] and sent.endswith(answer)
    announcement = Slowly("Let me look.", then=call("show_lists"), pause=0)
    assert (await calls_for(talk, model, "what do we lack?", announcement, "", "A tomato."))[0] == "A tomato."


async def test_the_rules_take_a_request_to_which_the_model_gives_nothing(talk, model):
    for number, nothing in enumerate(["", "✓", Refusal()]):
        model.chat = [nothing]
        report = await talk(f"remind me tomorrow at {number + 8} to water bed {number}")
        assert report.reminders[f"water bed {number}"] == [f"2027-03-11T{number + 8:02}:00"]
    assert (await calls_for(talk, model, "how far is the moon?", "", "It is far."))[0] == "It is far."


async def test_facts_that_are_remembered_together_are_read_in_one_call_and_confirmed_in_one_message(talk, model):
    dates = ["The trip is on 19 March", "The concert is on 24 March", "Term ends on 25 March"]
    calls = [call("remember", text=text, more=False) for text in dates]
    model.structured["extract"] = {"facts": [{"quote": text, "text": text, "subject": text[:8]} for text in dates]}
    model.chat = [calls[0] + add("glue") + calls[1] + calls[2]]
    report = await talk("keep those dates, and add glue")
    assert set(report.facts) == set(dates) and len(report["sent"]) == 1
    assert all(words in report.text for words in (*dates, "glue"))
    assert len(model.asked("extract")) == 2  # The other one reads the message itself.
    assert not model.asked("judge")
