"""Real audio, spoken by Piper, through real Whisper."""

import asyncio
from functools import partialmethod

import numpy as np
import pytest
from aiohttp import web
from piper import PiperVoice, SynthesisConfig

from bot.app import open_kith
from bot.features.help.service import HelpService
from bot.features.media import voice
from bot.features.media.audio import RATE, as_voice_note
from bot.features.media.speech import SpeechToText, TextToSpeech
from bot.features.media.whisper import windows
from bot.infra.settings import Settings
from tests.stand_ins.discord import DiscordServer
from tests.stand_ins.model import call
from tests.stand_ins.platform import File
from tests.stand_ins.slack import SlackServer
from tests.stand_ins.telegram import TelegramServer
from tests.talking import use_tool


@pytest.fixture
def record(cache, tmp_path, monkeypatch):
    """Without Piper's random variation, which cannot be seeded and now and then slurs a word."""
    steady = SynthesisConfig(noise_scale=0, noise_w_scale=0)
    monkeypatch.setattr(PiperVoice, "synthesize", partialmethod(PiperVoice.synthesize, syn_config=steady))
    mouth = TextToSpeech(Settings(cache=cache))

    async def record(words):
        (path := tmp_path / "note.ogg").write_bytes((await mouth.say(words, "en")).content)
        return path

    return record


async def test_voice_is_answered_by_voice_on_every_platform(record, store, cache, model, tmp_path):
    note = File("note.ogg", (await record("What should we cook this evening?")).read_bytes(), "audio/ogg", voice=True)
    model.default = "You could make some vegetable soup."
    async with TelegramServer() as telegram, DiscordServer() as discord, SlackServer() as slack:
        people = {platform: platform.person("Ana") for platform in (telegram, discord, slack)}
        owners = [person.key for person in people.values()]
        settings = Settings(home=tmp_path, cache=cache, owners=owners, model="openai:scripted", model_url=model.url)
        async with open_kith(settings, store=store) as kith, asyncio.TaskGroup() as group:
            running = [group.create_task(kith.work())]
            for platform, ana in people.items():
                await (channel := platform.channel()).open()
                kith.attach(channel)
                running.append(group.create_task(channel.listen(kith.inbox, kith.get(HelpService).menu())))
                await platform.connected.wait()
                await platform.say(ana, "", file=note)
                await platform.wait_for("this evening", seconds=90)
                await platform.wait_for("soup", seconds=90)
                [spoken] = [sent.file for sent in platform.sent if sent.file]
                assert spoken.content.startswith(b"OggS") and (spoken.voice or platform is slack)
                assert platform.violations == []
            for task in running:
                task.cancel()
    assert "soup" in (await SpeechToText(settings).transcribe("kith.ogg", spoken.content)).lower()


async def test_a_spoken_request_works_like_a_typed_one_and_voice_can_be_turned_off(talk, model, record):
    model.chat = [call("set_reminder", what="call my mother", when="at six", more=False)]
    report = await talk(file=await record("Remind me at six to call my mother."))
    assert report["sent"][0]["text"].startswith("🎙") and list(report.reminders.values()) == [["2027-03-10T18:00"]]
    await talk("/voice on")
    assert (await talk("How are you today?"))["sent"][0]["file"] == "kith.ogg"
    await talk("/voice off")
    assert not any("file" in sent for sent in (await talk(file=await record("How are you today?")))["sent"])


async def test_what_cannot_be_heard_is_explained(start, tmp_path, monkeypatch):
    talk, path = await start(model="none", max_voice_seconds=3), tmp_path / "note.ogg"
    silence = {seconds: as_voice_note(np.zeros(seconds * RATE, np.float32), RATE) for seconds in (1, 4)}
    for content, answer in ((b"OggS?", "not audio"), (silence[1], "no words"), (silence[4], "limit of 0.05 minutes")):
        path.write_bytes(content)
        assert answer in (await talk(file=path)).text
    monkeypatch.setattr(voice, "has_extra", lambda _: False)
    assert "kith setup" in (await talk(file=path)).text


async def test_a_configured_service_transcribes_instead(start, tmp_path):
    async def transcribe(request):
        form = await request.post()
        assert (form["model"], request.headers["Authorization"]) == ("whisper-1", "Bearer key")
        return (
            web.json_response({"text": "明天九点提醒我交房租"})
            if form["file"].file.read()
            else web.Response(status=400)
        )

    app = web.Application()
    app.router.add_post("/v1/audio/transcriptions", transcribe)
    await (runner := web.AppRunner(app)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    talk = await start(model="none", speech_url=f"http://127.0.0.1:{runner.addresses[0][1]}/v1", speech_key="key")
    (path := tmp_path / "note.ogg").touch()
    assert "can't transcribe" in (await talk(file=path)).text
    path.write_bytes(b"sound")
    assert (await talk(file=path)).reminders == {"交房租": ["2027-03-11T09:00"]}
    await runner.cleanup()


async def test_noise_is_not_made_into_words(cache):
    hiss = np.random.default_rng(0).normal(0, 0.05, 3 * RATE).astype(np.float32)
    assert await SpeechToText(Settings(cache=cache)).transcribe("note.ogg", as_voice_note(hiss, RATE)) == ""


def test_a_long_note_is_cut_at_a_pause():
    samples = np.ones(50 * RATE, np.float32)
    samples[27 * RATE : 28 * RATE] = 0
    assert [len(window) // RATE for window in windows(samples)] == [27, 22]


async def test_the_model_sets_one_persons_voice_and_a_room_is_not_told(talk, model):
    report, result = await use_tool(talk, model, "set_voice_replies", "family", mode="off", more=True)
    assert report.places[0] == ("ana", None) and "text only" in report.text and "text only" not in result
    assert "text only" in (await talk("/voice")).text and "text only" not in (await talk("/voice", "bo")).text
