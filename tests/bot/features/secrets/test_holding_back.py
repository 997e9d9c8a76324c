"""What looks like a credential waits for its sender's decision, however it arrives."""

import pytest

from adapters.events import Command, Message
from bot.entrypoints.mcp import McpTools
from bot.entrypoints.replay.channel import account, place
from bot.features.media.speech import SpeechToText
from bot.features.transfer.exporter import Exporter
from tests.stand_ins.model import call
from tests.talking import learns

SEAL, FORGET, CLEAR = BUTTONS = ["Keep it sealed", "Forget it", "It's no secret"]
CARD = "4111 1111 1111 1111"


async def arrive(talk, kind=Message, user="ana", room=None, **fields):
    """For what a replay's line cannot say."""
    id = f"{len(str(fields))} {talk.clock.now()}"
    where = {"place": place(user, room), "sender": account(user), "at": talk.clock.now()}
    await talk.kith.inbox.store(kind(id=id, message_id=id, **where, **fields))
    return await talk.wait(user, seconds=1)


async def test_a_credential_in_any_language_is_held_back_from_the_log_and_the_model(talk, model, leaked):
    learns(model)
    said = {
        "my pw is Zebra991x": "Zebra991x",
        "WLAN-Kennwort: Sonnenblume2019!": "Sonnenblume",
        "la contraseña del wifi es Girasol2019!": "Girasol",
        "wifi password is correct horse battery": "horse",
        "/remember пароль от почты: Ромашка2020": "Ромашка",
        f"/list shopping: add pay with {CARD}": CARD,
    }
    for text in said:
        assert (await talk(text)).buttons == BUTTONS
    assert (await talk("我的密码是lianhua88", "bo")).buttons == ["加密保存", "忘掉它", "不是秘密"]
    await talk("what did I just say?")
    assert await leaked(*said.values(), "lianhua88") == []


async def test_ordinary_words_and_numbers_are_kept_whole(offline, tmp_path):
    said = ["the safety pin is inside the blue tin", "the parcel number is 4417 2093 5561 0028"]
    for text in said:
        report = await offline(f"/remember {text}")
    assert list(report.facts) == said
    (letter := tmp_path / "letter.txt").write_text("Bitte zahlen Sie den Ausflug auf DE89 3704 0044 0532 0130 00 ein.")
    await offline(file=letter)
    assert "DE89 3704 0044 0532 0130 00" in (await offline("/recall Ausflug")).text


@pytest.mark.parametrize("button", [SEAL, FORGET])
async def test_the_rest_of_the_message_goes_on_without_the_value(talk, model, leaked, button):
    learns(model, nuts={"kind": "safety"})
    model.chat = [call("set_reminder", what="buy bread", when="at 6pm", more=False)]
    await talk("The wifi password is correct horse battery and Mia is allergic to nuts. Remind me at 6pm to buy bread")
    report = await talk.press(button)
    assert list(report.reminders) == ["buy bread"]
    assert any("is [secret] and Mia is allergic to nuts" in fact for fact in report.facts)
    assert ("correct horse battery" in (await talk("/secrets wifi")).text) == (button == SEAL)
    assert await leaked("horse") == []


async def test_only_its_sender_decides_and_no_model_can(talk, model):
    await talk("hello", "bo", room="family")
    await talk("the wifi password is Zebra991x", room="family")
    sent = talk.session.channel.last_buttons["bo"] = talk.session.channel.last_buttons["ana"]
    assert "someone else's" in (await talk.press(CLEAR, "bo")).text
    model.chat = [
        call("answer_question", question=sent.message.buttons[0].data.split(":")[0], button=CLEAR, more=False)
    ]
    await talk("whatever you think", room="family")
    assert "not open" in model.asked()[-1].last
    assert "Sealed for everyone in the room" in (await talk.press(SEAL)).text


async def test_what_is_no_secret_survives_everywhere_and_is_asked_about_once(talk, model):
    learns(model)
    await talk("hello", "bo", room="family")
    await talk("hello", room="family")
    await talk(f"The test card is {CARD}.")
    assert (await talk.press(CLEAR)).facts[f"The test card is {CARD}."] == "current"
    assert CARD in model.asked()[-1].last

    for command in (f"/list my todo: add try {CARD}", f"/remind me at 6pm to try {CARD}", f"/tell bo use {CARD}"):
        assert CARD in (await talk(command)).text
    await talk(f"/wiki note Payments: tests use {CARD}")
    assert CARD in (await talk("/wiki Payments")).text
    assert f"Use {CARD} in tests" in (await talk(f"/remember Use {CARD} in tests")).facts
    await talk.wait(hours=5)
    for user in ("ana", "bo"):
        await talk("which card?", user)
        assert CARD in model.asked()[-1].text
        assert "[secret]" not in repr(model.asked()[-1]["messages"])
    assert (await talk(f"is it {CARD}?", "cy")).buttons == BUTTONS


async def test_no_secret_goes_with_an_export_and_ends_with_erasure(offline, tmp_path, leaked):
    await offline("/remember the demo password is hunter22")
    await offline.press(CLEAR)
    [archive] = await offline.kith.get(Exporter).export(await offline.context(), tmp_path)
    await offline("/forget demo")
    await offline.press("Forget")
    assert await leaked("hunter22") == []
    assert (await offline("the demo password is hunter22")).buttons == BUTTONS
    assert list((await offline("/import", "bo", file=archive)).facts) == ["the demo password is hunter22"]


async def test_overheard_words_are_logged_with_a_mark_and_their_speaker_is_asked_in_private(talk, model, leaked):
    learns(model)
    await talk("/listen on", room="family")
    await talk("hi", "bo", room="family", addressed=False)
    where = {"place": place("bo", "family"), "sender": account("bo"), "at": talk.clock.now(), "addressed": False}
    for id, text in enumerate(["I am home", "Das WLAN-Passwort ist Apfelbaum77", "Mia wants Cyberpunk2077 for Easter"]):
        await talk.kith.inbox.store(Message(id=f"piled-{id}", message_id=f"piled-{id}", text=text, **where))
    assert (await talk.wait(seconds=5)).places == [("bo", None)] * 2
    assert "Mia wants [secret] for Easter" in repr((await talk(room="family", recall="Easter"))["found"])

    await talk.press(CLEAR, "bo")
    assert "Mia wants Cyberpunk2077 for Easter" in repr((await talk(room="family", recall="Easter"))["found"])
    assert await leaked("Apfelbaum") == []


async def test_an_edit_is_asked_about_and_a_late_answer_restores_no_older_wording(talk, leaked):
    await talk("the router is in the hall", id="m")
    assert (await talk("the router password is Zebra991x", edit="m")).buttons == BUTTONS
    await talk("the router is upstairs", edit="m")
    assert "changed or deleted since" in (await talk.press(CLEAR)).text
    assert (await talk("my pw is Panda772y", edit="never heard"))["sent"] == []
    assert await leaked("Zebra991x", "Panda772y") == []


async def test_a_message_with_a_secret_does_not_join_a_running_turn(talk, leaked):
    for text in ("help me with the router", "it is blinking", "the login is Zebra991x"):
        await talk.post(text)
    report = await talk.wait(seconds=1)
    assert [sent["buttons"] for sent in report["sent"]] == [[], BUTTONS]
    assert await leaked("Zebra991x") == []


async def test_a_voice_note_is_held_back_like_typed_words(talk, tmp_path, monkeypatch, leaked):
    async def transcribe(*_):
        return "The wifi password is purple monkey dishwasher."

    monkeypatch.setattr(SpeechToText, "transcribe", transcribe)
    monkeypatch.setattr(SpeechToText, "must_download", False)
    (note := tmp_path / "note.ogg").write_bytes(b"OggS")
    assert "dishwasher" not in (await talk(file=note)).text
    await talk.press(SEAL)
    assert "purple monkey dishwasher" in (await talk("/secrets wifi")).text
    assert await leaked("dishwasher") == []


async def test_a_reply_does_not_bring_a_quoted_secret_to_the_model(talk, model, leaked):
    await talk("/secrets keep gate: open sesame", room="family")
    given_back = (await talk("/secrets gate", "bo", room="family")).text
    for quoted in (given_back, "try Zebra991x on the laptop"):
        await arrive(talk, user="bo", room="family", text="is that the gate code for sure?", quoted=quoted)
    assert "try [secret] on the laptop" in model.asked()[-1].text
    assert await leaked("sesame", "Zebra991x") == []


async def test_a_command_that_the_room_did_not_see_stays_private(offline):
    typed = {"name": "remember", "arguments": "my bank PIN is 4821", "concealed": True}
    assert (await arrive(offline, Command, room="family", **typed)).places == [("ana", None)]
    assert {room for _, room in (await offline.press(SEAL)).places} == {None}
    assert "4821" not in (await offline("/secrets bank", room="family")).text
    assert "4821" in (await offline("/secrets bank")).text


async def test_what_another_program_passes_on_waits_for_the_person(offline, leaked):
    await offline("hello")
    tools = McpTools(offline.kith, (await offline.person()).id)
    assert "Not done yet" in await tools.remember("my pw is Zebra991x")
    await offline.wait(seconds=1)
    await offline.press(SEAL)
    await tools.set_reminder("buy Cyberpunk2077", "tomorrow at 9")
    await offline.wait(seconds=1)
    assert (await offline.press(CLEAR)).reminders == {"buy Cyberpunk2077": ["2027-03-11T09:00"]}
    assert "Zebra991x" in (await offline("what's my password?")).text
    assert await leaked("Zebra991x") == []


@pytest.mark.parametrize("command", ["/wiki note House:", "/skills new house:", "/persona background"])
async def test_a_command_that_keeps_pages_is_held_back_too(talk, everything_stored, command):
    report = await talk(f"{command} the wifi password is correct horse battery")
    assert len(report.buttons) == 3 and "horse" not in await everything_stored()
