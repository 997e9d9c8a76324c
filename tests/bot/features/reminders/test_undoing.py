"""Every change to a reminder or a dose can be taken back, with its timers. It is 14:20 on Wednesday 10 March."""

from tests.bot.features.reminders.test_care import at, by_user, family_of


async def test_each_kind_of_change_is_taken_back_in_turn(offline):
    states = [(await offline("/reminders")).reminders]
    for words in (
        "/remind every day at 19 Blumen gießen",
        "move Blumen to 9pm",
        "skip Blumen tomorrow",
        "rename Blumen to Kräuter",
        "snooze until 5pm",
        "/reminders cancel Kräuter",
    ):
        states.append((await offline(words)).reminders)
        assert states[-1] != states[-2], words
    assert (await offline.press("Undo")).reminders == states[-2]
    for earlier in reversed(states[:-2]):
        undone = await offline("/undo")
        assert undone.reminders == earlier and "Undone" in undone.text
    assert not (await offline.wait(days=2))["sent"] and not await offline.store.database.doses.count_documents({})


async def test_undoing_a_move_does_not_send_a_dose_twice(offline):
    await offline("/remind every day at 20 warfarin")
    await offline("move warfarin to 7pm")
    assert "warfarin" in (await offline(at=at(10, "19:00"))).text
    assert (await offline("/undo")).reminders["warfarin"][0] == "2027-03-11T20:00"
    await offline("/reminders cancel all")
    await offline.press("Cancel all")
    await offline.press("Undo")
    assert "warfarin" in (await offline(at=at(11, "20:00"))).text


async def test_an_undone_answer_or_cancellation_still_leads_to_its_alert(offline):
    talk = await family_of(offline)
    await talk(at=at(10, "20:00"))
    await talk.press("Done", "helga")
    assert "Wed 10 Mar 20:00" in (await talk("/undo", "helga")).text
    await talk("/reminders cancel Ramipril", "jonas")
    assert not (await talk(at=at(10, "21:02")))["sent"]
    back = by_user(await talk.press("Undo", "jonas"))
    assert "Brought back" in back["jonas"] and "has not marked this done" in back["sarah"] and "helga" in back

    await talk("done", "helga", at=at(11, "07:30"))
    await talk.press("2", "helga")
    assert (await talk("/undo", "helga")).reminders["take Ramipril"][0] == "2027-03-11T08:00"


async def test_a_change_of_carers_is_undone_unless_she_has_spoken_or_they_have_left(offline):
    talk = await family_of(offline)
    await talk("/care carers remove me", "jonas")
    assert "I'll tell sarah, jonas" in by_user(await talk("/undo", "jonas"))["helga"]
    await talk("/care carers remove jonas", "sarah")
    await talk("/care carers remove everyone", "helga")
    assert "can't undo" in (await talk("/undo", "sarah")).text
    await talk("/undo", "helga")

    await talk("/care carers add lena", "sarah")
    await talk("rename Ramipril to Ramipril 5 mg", "lena")
    await talk.invite_everyone()
    await talk.room("family", "sarah", "helga")
    assert "may no longer change" in (await talk("/undo", "lena")).text
    await talk("/forget everything", "lena")
    await talk.press("Forget", "lena")
    assert list((await talk("/reminders", "helga")).reminders) == ["take Ramipril"]


async def test_a_maker_takes_back_a_members_change_to_a_rooms_routine(offline):
    talk = await family_of(offline, room="family")
    before = talk.set.reminders
    await talk("/reminders cancel Ramipril", "lena", room="family")
    assert (await talk.press("Undo", "sarah")).reminders == before
    assert "Ramipril" in by_user(await talk(at=at(10, "20:00")))["family"]
    assert by_user(await talk(at=at(10, "21:00"))).keys() == {"sarah", "jonas"}
    assert by_user(await talk("skip Ramipril next week", "jonas")).keys() == {"sarah", "jonas", "helga"}
