import pytest

from adapters.events import Refused
from tests.stand_ins.model import call


def by_user(report):
    return {each["user"]: each["text"] for each in report["sent"]}


async def test_words_go_by_relation_in_the_senders_name_and_can_be_answered(home):
    await home("/remember Sarah is my wife", "Tom")
    told = await home("tell my wife ill be late", "Tom")
    assert by_user(told) == {"Sarah": "💬 From Tom: “ill be late”", "Tom": "Sent to Sarah: “ill be late”"}
    assert {room for _, room in told.places} == {None}
    await home.press("Answer", "Sarah")
    assert by_user(await home("remind me at 5 to wait", "Sarah"))["Tom"] == "💬 From Sarah: “remind me at 5 to wait”"
    assert (await home.wait("Tom", seconds=1)).reminders == {}


@pytest.mark.parametrize(
    ("typed", "got"),
    [
        ("/tell Tom, Mia is late", {"Tom": "Mia is late"}),
        ("/tell tom and mia dinner: now", {"Tom": "dinner: now", "Mia": "dinner: now"}),
        ("/tell Tom, Mia: come", {"Tom": "come", "Mia": "come"}),
        ("/tell everyone come", {"Tom": "come", "Mia": "come"}),
        ("/tell Tom and Zed come", {}),
        ("/tell Zed come", {}),
        ("/tell Tom my pin is 4821", {}),
    ],
)
async def test_only_those_who_are_named_get_it(home, typed, got):
    await home("hello", "Zed")
    sent = by_user(await home(typed, "Sarah"))
    assert sent.pop("Sarah") and sent == {name: f"💬 From Sarah: “{text}”" for name, text in got.items()}


async def test_asking_everyone_brings_each_answer_or_refusal_and_nothing_else(home):
    await home("ask everyone what they want for dinner and tell me", "Sarah")
    assert by_user(await home.press("No thanks", "Mia"))["Sarah"] == "Mia would rather not answer."
    assert "Sarah" not in by_user(await home("a secret of mine", "Tom"))
    await home.press("Answer", "Tom")
    await home.wait(minutes=20)
    assert "Sarah" not in by_user(await home("another secret", "Tom"))


async def test_a_block_a_limit_a_leaver_and_a_refusing_platform_are_all_reported(home):
    await home("/tell Tom one", "Sarah")
    await home.press("Block", "Tom")
    assert (
        list(by_user(blocked := await home("/tell Tom two", "Sarah"))) == ["Sarah"]
        and "could not deliver" in blocked.text
    )
    assert list(by_user(await home("/remind Tom at 5 to nap", "Sarah"))) == ["Sarah"]
    await home("/block off sarah", "Tom")
    channel, send = home.session.channel, home.session.channel.send

    async def refusing(part):
        if part.to.key == "replay:Tom":
            raise Refused("blocked")
        return await send(part)

    channel.send = refusing
    assert "could not deliver that to Tom" in (await home("/tell Tom three", "Sarah")).text
    home.left.add("Mia")
    assert list(by_user(await home("/tell Mia hi", "Sarah"))) == ["Sarah"]
    assert list(by_user(await home("/tell Sarah hi", "Mia"))) == ["Mia"]
    home.left.clear()
    assert ["Mia" in by_user(await home(f"/tell Mia {n}", "Sarah")) for n in range(5)] == [True] * 4 + [False]


async def test_a_models_own_wording_needs_a_yes_and_passed_words_carry_no_authority(home_with_model, model):
    home = home_with_model
    model.chat = [call("pass_on", who="Tom", text="I'll be late", more=False)]
    assert "Tom" in by_user(await home("tell tom ill be late", "Sarah"))
    model.chat = [call("pass_on", who="Tom", text="I am at the party shop", more=False)]
    asked = await home("tell tom why", "Sarah")
    assert asked.places == [("Sarah", None)] and "“I am at the party shop”" in asked.text
    assert "Tom" in by_user(await home.press("Approve", "Sarah"))
    model.chat = [call("remember", text="I owe Sarah 500", more=False)]
    assert (await home("ok", "Tom")).buttons == ["Approve", "Decline"]


async def test_the_sender_can_erase_every_copy(home):
    await home("/tell Tom the zebra is hidden", "Sarah")
    await home("/forget zebra", "Sarah")
    await home.press("Forget", "Sarah")
    for name in await home.store.database.list_collection_names():
        assert "zebra" not in repr(await home.store.database[name].find().to_list()), name


async def test_a_private_reminder_nags_with_her_knowledge_and_tells_its_maker(home):
    set_ = await home(
        "remind Mia at 6pm to pack and nag her until she does it, and tell me if she hasn't by 8", "Sarah"
    )
    assert all("I'll tell Sarah if it isn't marked done by 20:00" in by_user(set_)[name] for name in ("Sarah", "Mia"))
    assert "pack" not in (await home("/reminders", "Tom")).text + (await home("/agenda", "Tom", room="family")).text
    assert by_user(await home.wait(hours=3, minutes=42)) == {"Mia": "⏰ From Sarah: pack"}
    assert list(by_user(await home.wait(minutes=31))) == ["Mia"]
    alert = by_user(await home.wait(hours=2))["Sarah"]
    assert alert.startswith("Mia has not marked this done: pack") and "Wednesday 10 March 2027, 18:00" in alert
    assert by_user(await home.press("Done", "Mia"))["Sarah"].startswith("✓ It is done after all, says Mia: pack")
    assert (await home.wait(hours=2)).text == ""


async def test_a_refusal_is_told_and_a_leaver_gets_nothing(home):
    await home("/remind tom tonight at 8 put the bins out", "Sarah")
    assert "said no" in by_user(await home.press("No thanks", "Tom"))["Sarah"]
    await home("/remind tom at 5 to ring the vet", "Sarah")
    home.left.add("Tom")
    assert list(by_user(await home.wait(hours=4))) == ["Sarah"]
    assert "vet" not in (await home("/reminders", "Tom")).text


async def test_a_chore_rotates_and_skips_whoever_has_left(home):
    await home("remind Tom and Mia in turn every day at 18:00 to wash up", "Sarah", room="family")
    turns = [(await home.wait(days=1)).places for _ in range(3)]
    assert turns == [[(name, "family")] for name in ("Tom", "Mia", "Tom")]
    home.left.add("Mia")
    assert (await home.wait(days=1)).places == [("Tom", "family")]


async def test_anyone_claims_or_finishes_a_rooms_reminder_and_changes_need_membership(home):
    assert "for everyone in family" in (await home("/remind family at 5 to feed the cat", "Sarah")).text
    assert "feed the cat" in (await home("/agenda", "Mia")).text
    assert (await home("move the cat reminder to 4", "Sarah")).places == [("Sarah", None)]
    await home.wait(hours=2)
    assert (await home.press("I'll do it", "Tom")).text == "Tom is on it: feed the cat"
    assert (await home.press("Done", "Mia")).text == "Done: feed the cat"


async def test_remind_us_in_private_stays_private_until_it_is_given_to_the_room(home):
    assert (await home("remind us at 5 to hide the present", "Sarah")).buttons == ["For everyone in family"]
    assert "present" not in (await home("/agenda", "Tom")).text
    await home.press("For everyone in family", "Sarah")
    assert "present" in (await home("/agenda", "Tom")).text
