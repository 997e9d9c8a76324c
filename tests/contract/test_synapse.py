"""A family of three uses a real `kith serve` through a real Synapse, in encrypted rooms."""

import asyncio
import re

import pytest

from tests.adapters.conftest import until
from tests.contract.serving import Serving, with_new_database
from tests.stand_ins.model import ModelServer
from tests.synapse import Homeserver
from tests.talking import judges, learns


@pytest.mark.timeout(300)
async def test_a_family_of_three(synapse_url, mongodb_url, tmp_path):
    async with Homeserver(synapse_url, tmp_path) as matrix, ModelServer() as model:
        learns(model)
        judges(model, "replaces", "two kids")
        ana, bo, cy = (matrix.person(name) for name in ("Ana", "Bo", "Cy"))
        room = matrix.room(ana, bo, cy)
        settings = {
            "KITH_MONGODB_URL": with_new_database(mongodb_url),
            "KITH_TIMEZONE": "UTC",
            "KITH_LEARN_AFTER_SECONDS": "0",
        }
        settings |= {"KITH_MODEL": "openai:scripted", "KITH_MODEL_URL": model.url} | matrix.environment

        async def ask(person, text, answer, chat=None):
            await matrix.say(person, text, chat)
            return await matrix.wait_for(answer, chat or person.chat, seconds=60)

        async with Serving(tmp_path, [], settings) as kith:
            await matrix.until_kith_is_in_every_room()
            await ask(ana, re.search(r"private chat: (\S+)", kith.log)[1], "owner")
            await ask(bo, "hello", "invit")
            await ask(bo, re.search(r"\w{5}-\w{5}", (await ask(ana, "!invite", "-")).text)[0], "Hello, Bo")

            await ask(ana, "!remember I have two kids", "two kids")
            await ask(ana, "I have three kids now.", "Updated")

            await ask(ana, "!invite", "", room)
            await ask(ana, "!list shopping: add saffron", "saffron", room)
            await ask(bo, "!remember the ladder is in the shed", "shed", room)
            await ask(cy, "hello", "Noted", room)
            await matrix.press(bo, await ask(bo, "!list shopping", "saffron"), "✓ saffron")
            await matrix.wait_for("Ticked off", bo.chat)

            await ask(ana, "!tell Bo I am late", "Sent to Bo")
            await matrix.wait_for("From Ana: “I am late”", bo.chat)

            poll = await ask(ana, "!poll Lunch: soup, rice", "soup: 0", room)
            await matrix.press(bo, poll, "rice")
            await matrix.press(bo, await matrix.wait_for("rice: 1 (Bo)", room), "soup")
            await matrix.wait_for("soup: 1 (Bo)", room)
            assert not (await ask(ana, "!poll secret Chair: Ana, Bo", "buttons in private", room)).buttons
            await matrix.press(bo, await matrix.wait_for("Chair", bo.chat), "Ana")
            await matrix.wait_for("Votes so far: 1", room)

            await ask(bo, "!remind me in 5 seconds to stir", "Reminder set")
            await kith.kill()
            await matrix.say(ana, "!memory")
            await asyncio.sleep(5)
            await kith.start()
            await matrix.wait_for("⏰", bo.chat, seconds=90)
            assert "two kids" not in (await matrix.wait_for("What I know", ana.chat, seconds=90)).text

            await matrix.press(ana, await ask(ana, "!forget kids", "erase"), "Forget")
            await matrix.wait_for("Forgotten", ana.chat, seconds=60)
            await ask(ana, "!recall kids", "don't know")

            await ask(cy, "!recall ladder", "shed")
            await matrix.leave(cy, room)
            assert "shed" not in (await ask(cy, "!recall ladder", "export")).text
            assert not [sent for sent in matrix.sent if sent.chat is room and re.search("kids|late", sent.text)]
            assert "ladder" not in kith.log


@pytest.mark.timeout(300)
async def test_rooms_share_what_all_their_readers_can_read(synapse_url, mongodb_url, tmp_path):
    async with Homeserver(synapse_url, tmp_path, encrypted=False) as matrix:
        ana, bo, cy, di = (matrix.person(name) for name in ("Ana", "Bo", "Cy", "Di"))
        family, parents = matrix.room(ana, bo, cy, hides_history=True), matrix.room(ana, bo, name="Parents")
        settings = {"KITH_MONGODB_URL": with_new_database(mongodb_url), "KITH_TIMEZONE": "UTC", "KITH_MODEL": "none"}

        async def ask(person, text, chat=None):
            """Returns the first thing that Kith says there afterwards."""
            chat, before = chat or person.chat, len(matrix.sent)
            await matrix.say(person, text, chat)
            await until(lambda: any(sent.chat is chat for sent in matrix.sent[before:]))
            return next(sent.text for sent in matrix.sent[before:] if sent.chat is chat)

        async with Serving(tmp_path, [], settings | {"KITH_OWNERS": ana.key} | matrix.environment):
            await matrix.until_kith_is_in_every_room()
            await ask(ana, "!listen on", family)
            await ask(ana, "!invite", parents)
            await ask(ana, "!remember the ladder is in the shed", family)
            await ask(bo, "!remember the present is a bicycle", parents)

            found = await ask(bo, "Where is the ladder?", parents)
            assert ("shed" in found, "Family" in found) == (True, True), found
            assert "bicycle" in await ask(bo, "What is the present?", parents)
            assert "bicycle" not in await ask(bo, "What is the present?", family)

            assert "shed" in await ask(cy, "Where is the ladder?")  # Cy has never spoken.
            assert "bicycle" not in await ask(cy, "What is the present?")

            await matrix.join(di, family)
            assert "/listen me off" in (await matrix.wait_for("Welcome, Di", family)).text.replace("!", "/")
            await ask(ana, "!remember the spade is in the garage", family)
            assert "garage" in await ask(di, "Where is the spade?")
            for chat in (di.chat, family):
                assert "shed" not in await ask(di, "Where is the ladder?", chat)
            assert "shed" in await ask(cy, "Where is the ladder?")

            await matrix.leave(cy, family)
            ended = await matrix.wait_for("export", cy.chat)
            assert await ask(cy, "Where is the spade?") == ended.text

            assert "garage" in await ask(bo, "Where is the spade?", parents)
            await matrix.join(cy, parents)
            assert "garage" not in await ask(bo, "Where is the spade?", parents)
