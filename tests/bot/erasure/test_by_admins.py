"""An admin erases what members said in a room, and hears what members' erasures took from it."""

import pytest

from bot.core.services.shared.repository import JOURNAL
from tests.bot.test_restoring import backups  # noqa: F401


@pytest.fixture
async def forum(offline):
    await offline(user=None, room="forum", members=["ana", "bo", "cy", "dee"], admins=["ana", "dee"])
    await offline(user=None, room="other", members=["bo", "cy"], admins=["cy"])
    await offline("/listen on", room="forum")
    return offline


async def stored_in_forum(talk):
    return repr(
        [
            await talk.store.database[name].find({"space": {"$regex": "forum"}}).to_list()
            for name in ("log", "facts", "catalogue")
        ]
    )


async def test_an_admin_erases_only_this_rooms_part_and_a_restore_does_too(forum, backups):  # noqa: F811
    talk = forum
    await talk("good morning\nget it at évil.example", "bo", room="forum", addressed=False)
    await talk("/remember The mirror is évil.example", "cy", room="forum")
    await talk("/remember I own évil.example", "bo")
    await talk("/share I own", "bo", room="forum")
    await talk.press(0, "bo")
    await talk("/remember I bought évil.example cheaply", "bo")
    await talk("/remember Visit évil.example", "bo", room="other")
    await backups.make(talk)
    assert "mirror" not in (await talk("/forget évil.example", "bo", room="forum")).text
    assert "nothing of yours" in (await talk("/forget évil.example")).text

    preview = await talk("/forget évil.example", room="forum")
    assert preview.places == [("ana", None)]
    assert all(words in preview.text for words in ("get it at", "The mirror", "I own"))
    assert not any(words in preview.text for words in ("cheaply", "Visit", "morning"))
    await talk("évil.example again", "cy", room="forum", addressed=False)
    assert "More matches now" in (await talk("yes")).text
    done = await talk("yes")
    assert "Forgotten" in done.text and "facts: 1" in done.text and ("dee", None) in done.places
    entries = await talk.store[JOURNAL].find({"room": {"$regex": "forum"}}).to_list()
    assert [entry for entry in entries if "vil" in repr(entry)] == []
    assert [entry["action"] for entry in entries if entry["kind"] == "talk"] == ["erase"]

    for is_restored in (False, True):
        if is_restored:
            await backups.restore(talk)
        stored = await stored_in_forum(talk)
        assert "vil.example" not in stored and "good morning" in stored
        assert (await talk("/memory", "bo")).facts.keys() == {
            "I own évil.example",
            "I bought évil.example cheaply",
            "Visit évil.example",
        }
        assert not (await talk("/memory", "cy")).facts


async def test_the_role_is_checked_again_on_confirming(forum):
    await forum("get it at evil.example", "bo", room="forum", addressed=False)
    await forum("/forget evil.example", room="forum")
    await forum(user=None, room="forum", members=["ana", "bo", "cy", "dee"], admins=["dee"])

    assert "Forgotten" not in (await forum.press("Forget")).text
    assert "evil.example" in await stored_in_forum(forum)


async def test_admins_hear_kinds_and_counts_but_no_words(forum, everything_stored):
    talk = forum
    for text in (
        "/remind us tomorrow at 9 to water the ficus",
        "/list add saffron, 花椒",
        "/todo add mend the gate",
        "/decisions add venue: the mill",
        "/remember The boiler code is in the shed",
    ):
        await talk(text, "bo", room="forum")
    await talk("/remember I keep axolotls", "bo")
    await talk("/forget axolotls", "bo")
    assert (await talk.press(0, "bo")).places == [("bo", None)]

    await talk("/forget everything", "bo")
    notices = [each for each in (await talk.press(0, "bo"))["sent"] if each["user"] != "bo"]
    assert sorted((each["user"], each["room"]) for each in notices) == [("ana", None), ("dee", None)]
    counts = ["commitments: 1", "decisions: 1", "facts: 1", "list items: 2", "reminders: 1"]
    assert notices[0]["text"].split("\n• ")[1:] == counts
    stored = await everything_stored()
    assert not any(word in stored for word in ("ficus", "saffron", "mend the gate", "the mill", "boiler"))
