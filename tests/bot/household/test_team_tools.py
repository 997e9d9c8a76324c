"""The model's typed tools for commitments and decisions."""

import json
from functools import partial

from tests.stand_ins.model import call
from tests.talking import use_tool


async def test_commitments_are_data_that_the_model_can_filter_count_and_change(home_with_model, model):
    talk, use = home_with_model, partial(use_tool, home_with_model, model)
    await talk("/todo add Tom: Müll rausbringen by Friday", "Sarah", room="family")
    await talk("/todo add renew my passport", "Sarah")
    await use("change_commitment", "family", action="add", task="买生日蛋糕", due="2027-03-15", more=True)

    listed = json.loads((await use("list_commitments", "family"))[1])
    assert listed["total"] == 2
    assert [(item["task"], item["owner"], item["state"], item["due"]) for item in listed["items"]] == [
        ("Müll rausbringen", "Tom", "proposed", "2027-03-12"),
        ("买生日蛋糕", "ana", "open", "2027-03-15"),
    ]

    model.structured["check_request"] = {"asked_for": True}  # The model has now read another member's words.
    await use("change_commitment", "family", action="done", task="Müll rausbringen", more=True)
    await use("change_commitment", "family", action="give", task="买生日蛋糕", owner="Mia", more=True)
    done, pending = [json.loads((await use("list_commitments", state=state))[1]) for state in ("done", "pending")]
    assert [(item["task"], item["room"]) for item in done["items"]] == [("Müll rausbringen", "family")]
    assert [(item["task"], item["owner"]) for item in pending["items"]] == [("买生日蛋糕", "Mia")]

    _, refusal = await use(
        "change_commitment", "family", action="give", task="蛋糕", owner="Tom", due="Friday", more=True
    )
    assert "make a call for each" in refusal

    model.chat = [
        call("list_commitments") + call("change_commitment", action="done", task="买生日蛋糕", more=True),
        "✓",
    ]
    await talk("what is open? And the cake is done", room="family")
    assert json.loads(model.asked()[-1]["messages"][-2]["content"])["total"] == 1  # It was read before the change.

    report, _ = await use("change_commitment", "family", action="drop", task="passport", more=True)
    assert "renew" not in report.text and "passport" in (await talk("/todo", "Sarah")).text


async def test_decisions_are_data_with_what_they_replaced(home_with_model, model):
    talk, use = home_with_model, partial(use_tool, home_with_model, model)
    await talk("/decisions add holiday: Málaga", "Sarah", room="family")
    await talk("/decisions add car: keep it", "Tom", room="family")
    await use("change_decision", "family", action="add", topic="holiday", text="Köln", why="trains", more=True)
    await use("change_decision", "family", action="drop", topic="car", more=True)

    [holiday] = json.loads((await use("list_decisions"))[1])["items"]
    assert (holiday["text"], holiday["why"], holiday["room"]) == ("Köln", "trains", "family")
    assert [(old["text"], old["by"]) for old in holiday["earlier"]] == [("Málaga", "Sarah")]

    report, _ = await use(
        "schedule_late_report", "family", action="start", report="weekly_summary", when="every Monday 9:30", more=True
    )
    assert "Monday" in report.text and "09:30" in report.text


async def test_a_commitment_that_waited_for_approval_names_the_message_that_asked_for_it(home_with_model, model):
    talk = home_with_model
    model.chat = [call("change_commitment", action="add", task="Book the refill", room="family", more=False)]
    await talk("put on the family's list that I'll sort out my zolpidem", "Sarah")
    await talk.press("Approve", "Sarah")
    assert "sort out my zolpidem" in (await talk("/why refill", "Sarah")).text
    assert "zolpidem" not in (await talk("/history refill", "Tom", room="family")).text
