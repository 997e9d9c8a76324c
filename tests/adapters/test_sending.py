"""What every adapter must do with what Kith says, through the real SDKs."""

from contextlib import suppress

import pytest

from adapters.common.markdown import literal
from adapters.events import Account, Button, InDoubt, Outgoing, Place, Refused, TryLater, Upload
from tests.stand_ins.platform import Fault


def to(platform, chat, text="Hello", **more):
    place = Place(platform=platform.name, chat=chat.id, private=chat.private, thread=chat.thread)
    return Outgoing(key="key", to=place, text=text, **more)


async def deliver(channel, message):
    return [await channel.send(part) for part in channel.split(message)]


async def test_a_persons_words_arrive_exactly_and_notify_nobody(platform, channel, ana):
    words = (
        f"@everyone @someone <!channel> <@{ana.id}> *a* _b_ `c` [d](tg://user?id=1) & 😀\n# e\nhttps://example.org/a_b"
    )
    await deliver(channel, to(platform, platform.room(ana), literal(words), buttons=[Button(label="OK", data="ok")]))
    [sent] = platform.sent
    assert (sent.text, sent.pings, sent.previews) == (words, set(), False)


async def test_only_the_named_person_is_notified(platform, channel, ana):
    thread = platform.thread(platform.room(ana))
    ping = Account(platform=platform.name, id=ana.id, name="Ana")
    await deliver(channel, to(platform, thread, "**@everyone** [x](tg://user?id=1)", ping=ping))
    assert [(sent.chat, sent.pings) for sent in platform.sent] == [(thread, {ana.id})]


async def test_a_long_reply_arrives_whole_with_buttons_last(platform, channel, ana):
    lines = [f"line{number} = '😀<&>'" for number in range(600)]
    buttons = [Button(label=f"Choice {number}", data=str(number)) for number in range(7)]
    await deliver(
        channel, to(platform, ana.chat, "Here:\n\n```python\n{}\n```".format("\n".join(lines)), buttons=buttons)
    )
    assert [line for sent in platform.sent for line in sent.text.splitlines() if line.startswith("line")] == lines
    assert all(sent.text.count("```") in (0, 2) for sent in platform.sent)
    assert [len(sent.buttons) for sent in platform.sent] == [0] * (len(platform.sent) - 1) + [7]


async def test_kiths_own_messages_can_be_deleted_and_deleting_again_is_no_error(platform, channel, ana):
    private = Outgoing(key="private", to=Account(platform=platform.name, id=ana.id), text="Secret")
    in_thread = to(platform, platform.thread(platform.room(ana)), "Secret")
    file = to(platform, ana.chat, "", upload=Upload(name="secret.txt", content=b"Secret"))
    await deliver(channel, to(platform, ana.chat, "This stays").model_copy(update={"key": "stays"}))
    for message in (private, in_thread, file):
        [id] = await deliver(channel, message)
        await channel.delete(message.to, id)
    [id] = await deliver(channel, private.model_copy(update={"key": "again"}))
    for _ in range(2):
        await channel.delete(private.to, id)
    assert [sent.text for sent in platform.sent] == ["This stays"]


async def test_an_edit_replaces_text_and_buttons_and_can_be_repeated(platform, channel, ana):
    [first] = await deliver(channel, to(platform, ana.chat, buttons=[Button(label="Done", data="d")]))
    for _ in range(2):
        assert await deliver(channel, to(platform, ana.chat, "Done", replaces=first)) == [first]
    assert [(sent.text, sent.buttons) for sent in platform.sent] == [("Done", {})]


@pytest.mark.parametrize(("kind", "name"), [("file", "a.md"), ("image", "a.png"), ("voice", "a.ogg")])
async def test_uploads(platform, channel, ana, kind, name):
    await deliver(
        channel, to(platform, ana.chat, "Here", upload=Upload(name=name, content=b"\0\xff", kind=kind, seconds=2))
    )
    upload, text = platform.sent
    assert (upload.file.name, upload.file.content, upload.file.voice, text.text) == (
        name,
        b"\0\xff",
        kind == "voice",
        "Here",
    )


async def test_a_blank_reply_is_not_refused(platform, channel, ana):
    assert len(await deliver(channel, to(platform, ana.chat, " \n"))) == 1


async def test_a_rate_limit_is_waited_out_or_passed_on(platform, channel, ana):
    platform.faults.append(Fault.RATE_LIMIT)
    try:
        await deliver(channel, to(platform, ana.chat))
    except TryLater as later:
        assert (later.seconds, platform.sent) == (1, [])
    else:
        assert len(platform.sent) == 1


@pytest.mark.parametrize(
    ("fault", "error", "arrived"), [(Fault.SERVER_ERROR, TryLater, 0), (Fault.LOST_ANSWER, InDoubt, 1)]
)
async def test_a_failure_says_whether_the_message_may_have_arrived(platform, channel, ana, fault, error, arrived):
    platform.faults.append(fault)
    with pytest.raises(error) as failure:
        await deliver(channel, to(platform, ana.chat))
    assert len(platform.sent) == arrived
    assert platform.token not in str(failure.value)


async def test_being_blocked_is_final(platform, channel, ana):
    ana.blocks_kith = True
    with pytest.raises(Refused):
        await channel.send(Outgoing(key="k", to=Account(platform=platform.name, id=ana.id), text="Hello"))


@pytest.mark.parametrize("platform", ["discord"], indirect=True)
async def test_discord_drops_a_repeat_after_a_lost_answer(platform, channel, ana):
    platform.faults.append(Fault.LOST_ANSWER)
    with suppress(InDoubt):
        await deliver(channel, to(platform, ana.chat))
    assert await deliver(channel, to(platform, ana.chat)) == [sent.id for sent in platform.sent]


async def test_typing_shows(platform, channel, ana):
    said = await platform.say(ana, "hello")
    await channel.show_typing(to(platform, ana.chat).to, said.id)
    assert platform.typing == [ana.chat]


@pytest.mark.parametrize("platform", ["slack"], indirect=True)
@pytest.mark.parametrize("trouble", ["expired", "never stopped"])
async def test_slack_finishes_a_reply_whose_stream_has_expired_or_was_never_stopped(platform, channel, ana, trouble):
    thread = platform.thread(platform.room(ana))
    draft = to(platform, thread, "One.", addressee=Account(platform="slack", id=ana.id))
    draft = draft.model_copy(update={"text": "One. Two.", "replaces": await channel.show_draft(draft)})
    if trouble == "expired":
        platform.streaming.clear()
    await channel.show_draft(draft)
    assert [sent.text for sent in platform.sent] == ["One. Two."]
    await deliver(channel, to(platform, thread, "One. Two. Three.", replaces=draft.replaces))
    assert ([sent.text for sent in platform.sent], platform.streaming) == (["One. Two. Three."], set())


@pytest.mark.parametrize("where", ["private", "room", "thread"])
async def test_drafts_leave_one_finished_message(platform, channel, ana, where):
    room = platform.room(ana)
    chat = {"private": ana.chat, "room": room, "thread": platform.thread(room)}[where]
    draft, texts = to(platform, chat, addressee=Account(platform=platform.name, id=ana.id)), ["One.", "One. Two."]
    can_show, seen = channel.draft_interval(draft.to) is not None, []
    for text in texts * can_show:
        draft = draft.model_copy(update={"text": text})
        draft = draft.model_copy(update={"replaces": await channel.show_draft(draft)})
        seen.append(platform.drafts[-1] if platform.drafts else platform.sent[0].text)
    await channel.end_draft(draft)
    await deliver(channel, to(platform, chat, "One. Two. Three.", replaces=draft.replaces))

    assert can_show is (platform.name != "telegram" or where == "private")
    assert seen == texts * can_show
    assert bool(platform.drafts) is ((platform.name, where) in (("telegram", "private"), ("slack", "thread")))
    assert [(sent.chat, sent.text) for sent in platform.sent] == [(chat, "One. Two. Three.")]
