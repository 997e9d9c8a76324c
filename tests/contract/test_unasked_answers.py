"""A whole Kith answers unasked and withdraws its reply, through each platform's real SDK."""

import pytest

from tests.adapters.conftest import until
from tests.bot.features.answers.conftest import FAQ, answers_from
from tests.stand_ins.platform import File


@pytest.mark.parametrize("scene", ["telegram", "discord", "slack", "matrix unencrypted"], indirect=True)
async def test_a_reply_goes_under_its_question_and_a_thumbs_down_deletes_it(scene, store, cache, model, tmp_path):
    platform, room, ana, bo, play = scene.platform, scene.room, scene.ana, scene.bo, scene.play
    answers_from(model, shed="In the shed.")
    async with scene.with_kith(store, home=tmp_path, cache=cache, model="openai:x", model_url=model.url):
        await play(platform.command(ana, "listen", "", ana.chat))  # On Matrix a new private chat takes a while to open.
        await play(platform.command(ana, "answers", "on", room))
        await play(platform.say(ana, "", room, file=File("faq.md", FAQ.encode())))
        asked = await play(platform.say(bo, "Where can I park my bike?", room, mention=False))
        reply = await platform.wait_for("In the shed.")
        assert reply.reply_to == asked.message_id and "faq.md" in reply.text
        assert "https://" in reply.text or "http://" in reply.text or platform.name == "telegram"
        await play(platform.press(bo, reply, "👎") if platform.name == "telegram" else platform.react(bo, reply, "👎"))
        await until(lambda: reply not in platform.sent)
        assert (await platform.wait_for("so I have withdrawn it")).chat.id != room.id
