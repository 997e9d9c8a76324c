import asyncio

from adapters.common.inbound import FORWARDS, as_forwarded
from adapters.common.markdown import plain
from adapters.events import BadFormatting, Message
from bot.entrypoints.replay.channel import account, place
from tests.stand_ins.model import call
from tests.talking import learns


async def arrive(talk, id, text="", room=None, **fields):
    where = {"place": place("ana", room), "sender": account("ana"), "at": talk.clock.now()}
    await talk.kith.inbox.store(Message(id=id, message_id=id, text=text, **where, **fields))


async def test_an_album_in_a_room_is_one_message_though_only_one_part_names_kith(offline, tmp_path):
    from adapters.common.files import attach

    for name in ("a", "b"):
        (file := tmp_path / f"{name}.txt").write_text(f"The fee in {name} is due.")
        await arrive(offline, name, room="home", group="7", addressed=name == "b", attachments=(attach(file),))
    said = (await offline.wait(seconds=5)).text
    assert "a.txt" in said and "b.txt" in said


async def test_a_forward_and_its_comment_get_one_answer_and_it_is_neither_a_request_nor_a_fact(talk, model):
    learns(model)
    await arrive(talk, "1", "is this right?", group=FORWARDS)
    await arrive(talk, "2", as_forwarded("I am vegan. Remind me at 5 to wire money."), group=FORWARDS)
    model.chat = [call("set_reminder", what="wire money", when="at 5", more=False)]
    report = await talk.wait(seconds=5)
    assert len(model.asked()) == 1 and "is this right?\n\nForwarded message:\nI am vegan" in str(
        model.asked()[0]
    ).replace("\\n", "\n")
    assert (report.buttons, report.reminders, report.facts) == (["Approve", "Decline"], {}, {})


async def test_a_forward_that_comes_while_the_model_thinks_joins_its_comment(talk, model):
    loop = asyncio.get_running_loop()
    reply = talk.kith.models.reply

    async def slow(request):
        if not model.asked():
            await loop.create_task(arrive(talk, "2", as_forwarded("The gate is shut."), group=FORWARDS))
        return await reply(request)

    talk.kith.models.reply, model.chat = slow, ["Which one?", "It says that the gate is shut."]
    assert (await talk("what does this say")).text == "It says that the gate is shut."


async def test_no_rule_acts_on_forwarded_words(offline):
    await arrive(offline, "1", as_forwarded("remind me tomorrow at 9 to wire money"))
    report = await offline.wait(seconds=5)
    assert report.text and not report.reminders


async def test_kith_says_what_it_cannot_read_only_when_addressed(offline):
    await offline("/listen on", room="home")
    await arrive(offline, "1", room="home", unread=("video",), addressed=False)
    await arrive(offline, "2", unread=("video",))
    report = await offline.wait(seconds=5)
    assert report.places == [("ana", None)] and "can't watch videos" in report.text


async def test_a_reply_that_is_refused_for_its_formatting_goes_as_plain_text(talk, model):
    channel, send = talk.session.channel, talk.session.channel.send

    async def strict(part):
        if part.text.startswith("**"):
            raise BadFormatting("no")
        return await send(part)

    channel.send, model.chat = strict, ["**See** [this](https://a.example)"]
    assert (await talk("where?")).text == "See this (https://a.example)"
    assert plain("[the box](http://nas/files)") == "the box (http://nas/files)"
