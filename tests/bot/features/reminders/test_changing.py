"""A change hits the reminder that was meant, and only what was asked."""

import pytest

from tests.stand_ins.model import call


async def test_a_move_that_would_drop_a_dose_waits_for_an_answer(offline):
    before = (await offline("remind me every day at 8 and 20 to take the pills")).reminders
    asked = await offline("move the pills reminder to 9")
    assert asked.reminders == before and "4. Fewer reminders: only every day at 09:00" in asked.text
    assert (await offline("1")).reminders["take the pills"][:2] == ["2027-03-10T20:00", "2027-03-11T09:00"]


async def test_one_occurrence_can_move_by_itself(offline):
    await offline("每个工作日九点提醒我开会")
    assert "只改这一次" in (await offline("把开会的提醒改到明天十一点")).text
    assert (await offline.press("1")).reminders["开会"][:2] == ["2027-03-11T11:00", "2027-03-12T09:00"]
    assert not (await offline(at="2027-03-11T10:00:00Z"))["sent"]
    assert (await offline(at="2027-03-11T11:00:00Z")).text == "⏰ 开会"


async def test_a_model_cannot_answer_that_question_for_the_person(talk, model):
    before = (await talk("/remind every day at 8 and 20 to take the pills")).reminders
    for when in ("9", "every day at 9"):
        model.chat = [call("change_reminder", which="pills", action="move", when=when, more=False)]
        asked = await talk("move the pills to 9")
        assert asked.reminders == before and asked.buttons == ["1", "2", "3", "4", "Cancel"]
    await talk("/reminders move pills to 7 and 19")
    assert "has changed since" in (await talk.press("4")).text


async def test_cancelling_all_spares_what_was_set_after_the_question(offline):
    await offline("/remind at 5 call mum")
    await offline("/reminders cancel all")
    await offline("/remind at 6 call dad")
    assert list((await offline.press("Cancel all")).reminders) == ["call dad"]


async def test_a_number_means_what_it_did_in_the_list(offline):
    for hour, what in [(3, "call mum"), (4, "call dad"), (5, "call gran")]:
        await offline(f"/remind at {hour} {what}")
    await offline("/reminders")
    await offline("/reminders cancel 1")
    assert list((await offline("/reminders cancel 2")).reminders) == ["call gran"]
    assert list((await offline("/reminders cancel 1")).reminders) == ["call gran"]


@pytest.mark.parametrize("said", ["/reminders cancel milk", "/reminders cancel that", "/reminders mark milk done"])
async def test_saying_it_twice_takes_no_other_reminder(offline, said):
    await offline("/remind at 6 oat milk")
    await offline.wait(seconds=5)
    await offline("/remind at 5 milk")
    assert list((await offline(said)).reminders) == ["oat milk"]
    again = await offline(said)
    assert (list(again.reminders), again.buttons) == (["oat milk"], ["Yes", "Cancel"])


async def test_finishing_a_commitment_twice_takes_no_other(offline):
    await offline("/todo add buy milk")
    await offline("/todo add buy oat milk")
    await offline("/todo done buy milk")
    assert (await offline("/todo done buy milk")).buttons == ["Yes", "Cancel"]


async def test_an_offer_to_rooms_says_how_many_have_no_button(offline):
    for number in range(10):
        await offline("/list", room=f"club{number}")
    offered = await offline("remind us at 5 to vote")
    assert len(offered.buttons) == 8 and "no button here: 2" in offered.text


@pytest.mark.parametrize("room", [None, "family"])
async def test_the_reminder_is_not_an_earlier_one_while_another_is_being_set(offline, room):
    await offline("remind me tomorrow at 9 to iron", room=room)
    await offline("remind me to water the plants", room=room, after="2m")
    asked = await offline("cancel the reminder", room=room, after="1m")
    assert [reminder["text"] for reminder in asked["reminders"]] == ["iron"] and "ancelled" not in asked.text
