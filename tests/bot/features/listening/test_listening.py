import pytest

from adapters.events import Message
from bot.entrypoints.replay.channel import account, place
from tests.talking import judges, learns


async def overhear(talk, text, user="ana"):
    return await talk(text, user, room="family", addressed=False)


async def test_overheard_talk_goes_after_the_rooms_time_with_all_that_repeats_it(talk, model, everything_stored):
    learns(model)
    assert "erased after 30 days" in (await talk("/listen 30 days", room="family")).text
    await overhear(talk, "I am moving to Tromsø.")
    await overhear(talk, "I keep axolotls.")
    await talk("/pin axolotls")
    await talk("/remember the wifi is called Hedgehog", "bo", room="family")
    model.chat = ["Ana is moving to Tromsø."]
    await talk("where is Ana moving?", "bo", room="family")
    await talk.wait(days=29)
    await overhear(talk, "I have bought a ukulele.")
    assert "tromsø" in await everything_stored()

    assert (await talk.wait(days=2)).text == ""
    stored = await everything_stored()
    assert [word for word in ("tromsø", "axolotls", "hedgehog", "ukulele") if word not in stored] == ["tromsø"]


async def test_the_time_still_runs_after_listening_ends_and_forever_lifts_it(offline, everything_stored):
    await offline("/listen 2 days", room="family")
    await overhear(offline, "I am moving to Tromsø.")
    await offline("/listen off", room="family")
    await offline.wait(days=3)
    assert "tromsø" not in await everything_stored()

    assert "until someone erases it" in (await offline("/listen forever", room="family")).text
    await overhear(offline, "I have bought a ukulele.")
    await offline.wait(days=300)
    assert "ukulele" in await everything_stored()


@pytest.mark.parametrize(
    ("words", "reply"),
    [
        ("1 week", "after 7 days"),
        ("for 12 hours", "after 12 hours"),
        ("30d", "after 30 days"),
        ("a month", "after 30 days"),
        ("1 year", "after 365 days"),
        ("on 90 days", "after 90 days"),
        ("30天", "after 30 days"),
        ("30 天", "after 30 days"),
        ("30", "is not such a time"),
        ("0 days", "is not such a time"),
        ("5 minutes", "is not such a time"),
        ("99999999 years", "is not such a time"),
        ("banana", "is not such a time"),
    ],
)
async def test_how_long(offline, words, reply):
    assert reply in (await offline(f"/listen {words}", room="family")).text


async def test_a_member_can_opt_out_of_being_overheard(talk, model, everything_stored):
    learns(model)
    await talk("/listen on", room="family")
    await overhear(talk, "I am moving to Tromsø.", "bo")
    await overhear(talk, "I keep axolotls.")
    await talk("/remember I play the ukulele", "bo", room="family")

    assert (await talk("/listen me off", "bo", room="family")).places == [("bo", None)]
    await overhear(talk, "I have shingles.", "bo")
    stored = await everything_stored()
    assert [word for word in ("tromsø", "shingles", "axolotls", "ukulele") if word in stored] == ["axolotls", "ukulele"]

    await talk("/forget everything", "bo")
    await talk.press("Forget", "bo")
    await overhear(talk, "I have shingles.", "bo")
    assert "shingles" not in await everything_stored()
    await talk("/listen me on", "bo")
    await overhear(talk, "I have shingles.", "bo")
    assert "shingles" in await everything_stored()


@pytest.mark.parametrize("order", [("ana", "bo"), ("bo", "ana")])
async def test_a_change_is_announced_only_if_its_own_message_was_addressed_to_kith(talk, model, order):
    learns(model)
    await talk("/listen on", room="family")
    await overhear(talk, "I live in Tromsø.")
    await overhear(talk, "I live in Málaga.", "bo")
    judges(model, "replaces", "I live in")

    moves = {"ana": ("I live in Köln.", True), "bo": ("I live in Kraków.", False)}
    for user in order:
        text, addressed = moves[user]
        where = {"place": place(user, "family"), "sender": account(user), "at": talk.clock.now()}
        await talk.kith.inbox.store(Message(id=text, message_id=text, text=text, addressed=addressed, **where))
    report = await talk.wait(minutes=1)

    assert "Köln" in report.text
    assert "Kraków" not in report.text
    assert (await talk.wait("bo")).facts["I live in Kraków."] == "current"
