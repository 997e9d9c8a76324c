"""No dose is doubled or dropped unnoticed. It is 14:20 on Wednesday 10 March."""

import pytest

from tests.stand_ins.model import call
from tests.talking import learns

EVENING = "2027-03-10T19:00:00Z"


async def test_a_number_that_may_be_an_amount_gets_both_readings(offline):
    asked = await offline("/remind every day at 8 and 20 tablets")
    assert not asked.reminders and "“20 tablets”" in asked.text and "08:00 and 20:00" in asked.text
    assert (await offline("1")).reminders["tablets"][:2] == ["2027-03-10T20:00", "2027-03-11T08:00"]
    await offline("/remind every day at 8 and 10 mg warfarin")
    assert (await offline.press("2")).reminders["10 mg warfarin"][:2] == ["2027-03-11T08:00", "2027-03-12T08:00"]


async def test_a_dose_that_was_sent_is_not_sent_again_after_any_number_of_moves(offline):
    await offline("/remind every day at 19 warfarin")
    await offline(at=EVENING)
    await offline.press("Done")
    for words, hour in [("9pm", "21"), ("8am", "08"), ("10pm", "22")]:
        moved = await offline(f"move warfarin to {words}")
        assert moved.reminders["warfarin"][0] == f"2027-03-11T{hour}:00"
    assert "none today at 22:00" in moved.text
    assert (await offline.press("Also today at 22:00")).reminders["warfarin"][0] == "2027-03-10T22:00"


async def test_a_snoozed_dose_moves_to_later_today(offline):
    await offline("/remind every day at 19 warfarin")
    await offline(at=EVENING)
    await offline.press("Snooze")
    assert (await offline("move warfarin to 9pm")).reminders["warfarin"][0] == "2027-03-10T21:00"


async def test_a_dose_that_a_move_leaves_out_can_be_kept(offline):
    await offline("每天晚上八点提醒我吃药")
    moved = await offline("把吃药的提醒改到早上九点")
    assert moved.reminders["吃药"][0] == "2027-03-11T09:00" and "今天 20:00 的那次就不提醒了" in moved.text
    kept = await offline.press("保留今天 20:00 的")
    assert kept.reminders["吃药"][:2] == ["2027-03-10T20:00", "2027-03-11T09:00"]


async def test_a_late_start_says_how_many_it_leaves_out(offline):
    await offline("/remind every month on the 1st rent")
    moved = await offline("move rent to 5 January")
    assert moved.reminders["rent"][:2] == ["2028-01-05T09:00", "2028-02-05T09:00"] and "leaves out 9 " in moved.text
    [sooner] = moved.buttons
    assert (await offline.press(sooner)).reminders["rent"][:2] == ["2027-04-05T09:00", "2027-05-05T09:00"]


@pytest.mark.parametrize("event", ["cardiology", "the cardiology appointment", "Gran's cardiology appointment"])
async def test_the_model_may_name_an_event_in_several_words(talk, model, event):
    learns(model, cardiology={"kind": "event", "when": "2027-03-18T08:00"})
    await talk("Gran's cardiology appointment is on 18 March 2027 at 8:00")
    model.chat = [call("set_reminder", what="leave", when=f"an hour before {event}", more=False)]
    assert (await talk("remind me to leave an hour before that")).reminders == {"leave": ["2027-03-18T07:00"]}
