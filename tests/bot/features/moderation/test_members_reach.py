"""How far a moderated room's member can have Kith carry their words, and that those keep their name."""

import pytest

PEOPLE = ["abe", "bea", "cal", "dot", "eli", "fay", "gus", "hal", "ida", "jon", "kim", "lou"]


@pytest.fixture
async def makers(offline, in_room):
    await offline.room("makers", "mod", "troll", "pal", *PEOPLE, admins=["mod"])
    await offline.room("friends", "troll", "pal")
    say = in_room(offline, "makers")
    await say("mod", "/moderate on")
    return say


def reached(report, sender):
    return {user for user, _ in report.places} - {sender}


async def test_a_member_reaches_five_strangers_a_day(offline, makers):
    everyone = f"/tell {', '.join(PEOPLE)}: the download has moved"
    assert reached(await offline(everyone, "mod"), "mod") == set(PEOPLE)
    report = await offline(everyone, "troll")
    assert reached(report, "troll") == set(PEOPLE[:5]) and report.text.count("at most 5 people") == 1
    assert "at most 5 people" in (await offline("/remind gus tomorrow at 9 to download", "troll")).text
    await offline("/tell troll: who are you?", "hal")
    report = await offline("/tell abe, hal, ida, pal, mod: hello", "troll")
    assert reached(report, "troll") == {"abe", "hal", "pal", "mod"}
    await offline.wait(hours=25)
    assert reached(await offline("/tell ida: hello", "troll"), "troll") == {"ida"}


async def test_a_members_repeats_for_strangers_are_few_and_at_most_daily(offline, makers):
    report = await offline("/remind abe and bea every hour to download", "troll")
    assert "at most once a day" in report.text and not report.reminders and not reached(report, "troll")
    assert (await offline("/remind pal every hour to stretch", "troll")).reminders
    report = await offline("/remind abe, bea, cal and dot every day at 9 to download", "troll")
    assert reached(report, "troll") == {"abe", "bea", "cal"} and "3 repeating" in report.text
    await offline("/remind dot tomorrow at 9 to vote", "troll")
    assert "3 repeating" in (await offline("/reminders move vote to every day at 9", "troll")).text
    assert "at most once a day" in (await offline("/reminders move vote to every hour", "troll")).text


async def test_a_members_reminders_in_the_room_are_named_and_counted_and_stop_with_a_ban(offline, makers):
    replies = [(await makers("troll", f"/remind me every day at 12:00 OFFICIAL {word}")).text for word in "wxyz"]
    assert ["Reminder set" in reply for reply in replies] == [True, True, True, False] and "3 reminders" in replies[3]
    assert (await offline.wait(days=1)).text.count("⏰ troll's own reminder: OFFICIAL") == 3
    for command, is_listed in (("/ban troll", False), ("/ban off troll", True)):
        await makers("mod", command)
        for listing in ("/agenda", "/reminders makers"):
            assert ("OFFICIAL" in (await makers("abe", listing)).text) is is_listed, (command, listing)


async def test_someone_who_is_only_in_a_wider_room_is_not_taken_for_a_reminders_text(offline, makers):
    await offline.room("staff", "mod", "pal")
    for said in ("/remind bea on 20 March at 14:00 put your shoes on", "/tell bea: put your shoes on"):
        report = await offline(said, "mod", room="staff")
        assert "bea is not in this room" in report.text and "makers" in report.text and not report.reminders
    report = await makers("abe", "/remind zed on 20 March at 14:00 shoes")
    assert list(report.reminders) == ["zed shoes"]
