"""/undo takes back the last change, or says that it cannot. It never takes something older in its place."""

import pytest

from tests.stand_ins.model import call
from tests.talking import learns


async def test_a_cancelled_reminder_comes_back_and_nothing_older_goes(offline):
    await offline("/todo add clean the gutters")
    before = (await offline("/remind every day at 9 Tabletten für Oma")).reminders
    await offline("/reminders cancel Tabletten")
    await offline("/reminders tomorrow")
    back = await offline("/undo")
    assert back.reminders == before and back.text.startswith("Brought back:\n\n• Tabletten für Oma")
    assert "gutters" in (await offline("/todo")).text
    assert "Tabletten" in (await offline.wait(days=1)).text


async def test_all_that_one_turn_cancelled_comes_back_but_only_for_a_day(offline):
    await offline("/remind on Monday at 9 call mum")
    before = (await offline("/remind on Monday at 10 call dad")).reminders
    for hours, after in [(1, before), (25, {})]:
        await offline("/reminders cancel all")
        await offline.press("Cancel all")
        await offline.wait(hours=hours)
        assert (await offline("/undo")).reminders == after


async def test_undo_stops_at_a_change_of_any_other_kind(talk, model):
    await talk("/remind tomorrow at 9 call mum")
    model.chat = [call("write_note", title="Trip", text="by car"), "Noted."]
    for number, change in enumerate(
        [
            "/reminders move mum to 10",
            "/wiki note Keys: under the mat",
            "/timezone Tokyo",
            "/quiet",
            "note it",
        ]
    ):
        await talk(f"/remember Locker {number} is mine")
        await talk(change)
        refused = await talk("/undo")
        assert "can't undo" in refused.text and list(refused.facts.values()) == ["current"] * (number + 1), change


async def test_looking_at_things_is_no_change(offline):
    await offline("/list add milk")
    await offline("/remember I keep bees")
    for look in ("/list", "/reminders", "/agenda", "/timezone", "/help", "/memory", "/todo", "/timezone Nowhereton"):
        await offline(look)
    assert (await offline("/undo")).text == "Taken back: I keep bees"


async def test_a_fact_that_is_learned_late_does_not_count_as_the_last_change(talk, model):
    learns(model, bees={})
    await talk("/remind tomorrow at 9 call mum")
    model.chat = [call("change_reminder", which="mum", action="cancel", more=False)]
    assert (await talk("I keep bees now. Drop the call with mum")).facts
    back = await talk("/undo")
    assert list(back.reminders) == ["call mum"] and set(back.facts.values()) == {"current"}


@pytest.mark.parametrize("forgotten", ["Zahnarzt", "everything"])
async def test_forgetting_reaches_the_copy_of_a_cancelled_reminder(offline, everything_stored, forgotten):
    await offline("/remind tomorrow at 9 Zahnarzt")
    await offline("/reminders cancel 1")
    await offline.press((await offline(f"/forget {forgotten}")).buttons[0])
    assert (await offline("/undo")).reminders == {} and "zahnarzt" not in await everything_stored()


async def test_undoing_what_settled_a_question_asks_it_again(talk, model):
    def judge(sure):
        verdicts = [{"known": number, "relation": "replaces", "sure": sure} for number in (1, 2)]
        model.structured["judge"] = {"verdicts": verdicts}

    learns(model, Warfarin={"kind": "safety"})
    judge(sure=False)
    await talk("Warfarin is at 20:00.")
    await talk("Warfarin is at 18:00.")
    await talk("Anything else?")
    shown = model.asked()[-1].text
    assert "Warfarin is at 20:00. BUT ana said" in shown and "Always keep in mind" not in shown
    judge(sure=True)
    await talk("Warfarin is at 19:00.")

    undone = await talk("/undo")

    assert "Which is right?" in undone.text
    assert sorted(undone.facts.values()) == ["disputed", "disputed", "retracted"]
    assert (await talk.press("The old one")).facts["Warfarin is at 20:00."] == "current"
