"""/undo takes back the last change, or says that it cannot. It never takes something older in its place."""

import zipfile
from datetime import UTC, datetime, timedelta

import pytest

from bot.features.transfer.exporter import Exporter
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


async def test_all_that_one_turn_cancelled_comes_back_but_only_for_a_month(offline):
    await offline("/remind on Monday at 9 call mum")
    before = (await offline("/remind on Monday at 10 call dad")).reminders
    for hours, after in [(1, before), (31 * 24, {})]:
        await offline("/reminders cancel all")
        await offline.press("Cancel all")
        await offline.wait(hours=hours)
        assert (await offline("/undo")).reminders == after


async def test_facts_are_in_one_order_with_all_other_changes(offline):
    for change in ("/remember Spind 7 ist meiner", "/timezone Tokyo", "/remember 我养蜜蜂", "/wiki note Keys: mat"):
        await offline(change)
    for undone in (
        "the note “Keys”",
        "Taken back: 我养蜜蜂",
        "your time zone",
        "Taken back: Spind 7",
        "no change of yours",
    ):
        assert undone in (await offline("/undo")).text


async def test_what_cannot_be_undone_is_named_and_the_next_undo_goes_on(offline):
    await offline.room("family", "ana", "ben")
    await offline("/list add Äpfel, Birnen", room="family")
    await offline("/remember I keep bees")
    await offline.press((await offline("/forget bees")).buttons[0])
    await offline("/tell ben dinner is ready")
    for named in ("can't undo a message that has been sent", "can't undo an erasure", "erased"):
        assert named in (await offline("/undo")).text
        assert "Äpfel" in (await offline("/list", room="family")).text
    assert "you added the list item “Birnen”" in (await offline("/undo")).text


async def test_a_fact_that_was_only_learned_waits_behind_the_persons_changes(talk, model):
    learns(model, bees={})
    await talk("/list add milk")
    assert (await talk("I keep bees now.")).facts
    assert "milk" in (await talk("/undo")).text
    assert (await talk("/undo")).text == "Taken back: I keep bees now."


async def test_a_retracted_fact_comes_back_by_its_button_after_later_changes(offline):
    await offline("/remember Oma nimmt Ramipril")
    await offline("/retract Oma nimmt Ramipril")
    await offline("/remember I keep bees")
    assert set((await offline.press("Undo")).facts.values()) == {"current"}
    assert "used already" in (await offline.press("Undo")).text
    assert (await offline("/undo")).text == "Taken back: I keep bees"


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


async def test_an_export_has_the_private_entries_and_an_import_makes_none_undoable(offline, tmp_path):
    await offline("/list add azafrán")
    await offline("/list to-do: clear")
    entry = await offline.store.database.shared_changes.find_one()
    assert entry["room"] is None and 29 < (entry["purge_at"] - datetime.now(UTC)) / timedelta(days=1) <= 30
    [path] = await offline.kith.get(Exporter).export(await offline.context(), tmp_path)
    with zipfile.ZipFile(path) as archive:
        lines = [line for name in archive.namelist() for line in archive.read(name).decode().splitlines()]
    assert sum("shared_changes" in line and "azafr" in line for line in lines) == 2
    await offline(user="ben", file=path)
    await offline("/undo", "ben")
    assert "azafrán" not in (await offline("/undo", "ben")).text + (await offline("/list", "ben")).text


@pytest.mark.parametrize(
    ("made", "first", "second"),
    [
        (
            "/event every tuesday 16:00 Reiten",
            "/event change reiten; takes: ana",
            "/event move reiten on 23 march to 17:00",
        ),
        ("/remind us every day at 9 Reiten", "rename Reiten to Pony Reiten", "rename Reiten to 骑马"),
    ],
)
async def test_a_step_is_undone_after_all_once_the_later_change_has_been(offline, made, first, second):
    await offline.room("family", "ana", "ben", "eva")
    await offline(made, room="family")
    await offline("/timezone Berlin", "ben")
    await offline(first, "ben", room="family")
    await offline(second, "eva", room="family")
    assert "later change" in (await offline("/undo", "ben", room="family")).text
    await offline("/undo", "eva", room="family")
    undone = (await offline("/undo", "ben", room="family")).text
    assert "Reiten" in undone and "can't undo" not in undone
    assert "your time zone" in (await offline("/undo", "ben")).text
