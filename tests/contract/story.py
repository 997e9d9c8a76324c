"""Kith's main job, played on all three platforms at once through the real SDKs and one real process.

Each platform has its own Ana and Bo, so the three plays also show that they learn nothing of each other.
"""

import asyncio
import re
from contextlib import AsyncExitStack
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from tests.contract.serving import Serving, with_new_database
from tests.stand_ins.discord import DiscordServer
from tests.stand_ins.model import Held, ModelServer, call
from tests.stand_ins.platform import Fault
from tests.stand_ins.slack import SlackServer
from tests.stand_ins.telegram import TelegramServer

ZONE = "Europe/Lisbon"
PATIENCE = 60  # seconds; after a kill, the dead process's leases must run out


def extract(request):
    """Stands in for a model's reading of the few statements in this story."""
    new = request.last.partition("NEW MESSAGES")[2]
    said = re.finditer(r"I have (\w+) (kids|\w+-parrots|cats)", new)
    return {"facts": [{"quote": m[0], "text": f"Has {m[1]} {m[2]}", "attribute": m[2], "value": m[1]} for m in said]}


def judge(request):
    known, _, new = request.last.partition("NEW:")
    about_kids = re.findall(r"(\d+)\. .*kids", known) if "kids" in new else []
    return {"verdicts": [{"known": int(number), "relation": "replaces"} for number in about_kids]}


class Play:
    """One platform's part. `elsewhere` is the platform on which Ana has a second account."""

    def __init__(self, platform, elsewhere, model):
        self.platform, self.elsewhere, self.model = platform, elsewhere, model
        self.ana, self.bo = platform.person("Ana", timezone=ZONE), platform.person("Bo", timezone=ZONE)
        self.ana_elsewhere = elsewhere.person("Ana", timezone=ZONE)
        self.room = platform.room(self.ana, self.bo)
        self.secret = f"{platform.name}-parrots"
        self.held = Held("Back again.")

    async def hear(self, words, chat=None, **wanted):
        return await self.platform.wait_for(words, chat or self.ana.chat, seconds=PATIENCE, **wanted)

    async def learned(self, person, words, chat=None):
        """Learning follows the reply, so ask until it shows."""
        for _ in range(30):
            await self.platform.command(person, "memory", chat=chat)
            answers = [sent for sent in self.platform.sent if sent.chat is person.chat and "What I know" in sent.text]
            if answers and words in answers[-1].text:
                return answers[-1].text
            await asyncio.sleep(1)
        raise AssertionError(f"{self.platform.name} never learned {words!r}")

    async def a_stranger_is_turned_away(self):
        await self.platform.say(self.bo, "I have nine cats, says the stranger")
        await self.hear("don't know you", self.bo.chat)
        assert not any("says the stranger" in request.text for request in self.model.requests)

    async def a_fact_changes_and_keeps_its_history(self):
        await self.platform.say(self.ana, f"I have two kids. And I have five {self.secret}.")
        await self.hear("Noted")
        await self.learned(self.ana, "two kids")
        await self.platform.say(self.ana, "I have three kids now")
        await self.hear("Noted")
        assert "two kids" not in await self.learned(self.ana, "three kids")
        await self.platform.command(self.ana, "history", "kids")
        assert "three kids" in (await self.hear("two kids (replaced)")).text
        await self.platform.command(self.ana, "why", "kids")
        assert "I have two kids" in (await self.hear("I have three kids now")).text

    async def a_reminder_is_confirmed_in_her_zone(self):
        await self.platform.say(self.ana, "remind me tomorrow at 9 to call mum")
        if self.platform.name != "slack":  # which gives the zone itself
            await self.hear("which time zone")
            await self.platform.say(self.ana, "I'm in Lisbon")
        tomorrow = datetime.now(ZoneInfo(ZONE)) + timedelta(days=1)
        confirmation = await self.hear("Reminder set")
        assert f"{tomorrow.day} {tomorrow:%B %Y}, 09:00 (Lisbon time): call mum" in confirmation.text

    async def her_other_account_is_linked(self):
        await self.platform.command(self.ana, "link")
        code = re.search(r"/link ([\w-]+)", (await self.hear("From your other account")).text)[1]
        await self.elsewhere.command(self.ana_elsewhere, "link", code)
        for platform, account in ((self.platform, self.ana), (self.elsewhere, self.ana_elsewhere)):
            await platform.press(account, await platform.wait_for("", account.chat, button="Link"), "Link")
        await self.elsewhere.wait_for("accounts are linked", self.ana_elsewhere.chat)
        await self.elsewhere.command(self.ana_elsewhere, "memory")
        assert self.secret in (await self.elsewhere.wait_for("three kids", self.ana_elsewhere.chat)).text

    async def a_room_learns_nothing_private(self):
        await self.platform.command(self.ana, "invite", chat=self.room)
        await self.hear("Everyone in this room", self.room)
        await self.platform.say(self.bo, "overheard gossip", self.room, mention=False)
        await self.platform.say(self.bo, "I have four cats", self.room)
        await self.hear("Noted", self.room)
        for person in (self.ana, self.bo):
            await self.platform.say(person, "Asked in the room: how many kids and birds has Ana?", self.room)
            await self.hear("Noted", self.room)
        assert "kids" not in await self.learned(self.bo, "four cats", self.room)
        assert "cats" not in await self.learned(self.ana, "three kids", self.room)
        prompts = [request.text for request in self.model.asked() if "Asked in the room" in request.last]
        shown = [sent.text for sent in self.platform.sent if sent.chat in (self.room, self.bo.chat)]
        assert prompts
        assert not [text for text in prompts + shown if re.search("parrots|three kids|call mum", text)]
        assert not any("overheard gossip" in request.text for request in self.model.requests)

    async def work_is_under_way(self):
        await self.platform.say(self.ana, "remind me in 1 second to water the fern", self.room)
        self.fern = await self.hear("water the fern", self.room, button="Done")
        await self.platform.say(self.ana, "remind me in 5 seconds to stir the *soup* @everyone")
        await self.hear("Reminder set")
        await self.platform.command(self.ana, "poll", "Lunch: soup, *rice*", chat=self.room)
        self.poll = await self.hear("soup: 0", self.room, button="*rice*")
        await self.platform.press(self.bo, self.poll, "soup")
        await self.hear("soup: 1 (Bo)", self.room)
        await self.platform.say(self.ana, f"Hold on, {self.platform.name}")
        await asyncio.wait_for(self.held.asked.wait(), PATIENCE)

    async def she_writes_while_kith_is_dead(self):
        self.held.released.set()
        self.platform.faults.extend([Fault.RATE_LIMIT, Fault.SERVER_ERROR])
        await self.platform.say(self.ana, "/remember I keep bees")

    async def nothing_was_lost(self):
        await self.hear("Back again")
        await self.hear("Remembered: I keep bees")
        await self.hear("stir the *soup* @everyone", button="Done")

    async def an_old_button_obeys_only_her(self):
        await self.platform.press(self.bo, self.fern, "Done")
        await self.platform.wait_for("someone else's")
        assert not any("Done: water the fern" in sent.text for sent in self.platform.sent)
        await self.platform.press(self.ana, self.fern, "Done")
        await self.platform.command(self.ana, "reminders")
        assert "call mum" in (await self.hear("09:00 (Lisbon time)")).text
        await self.hear("Done: water the fern", self.room)

    async def the_poll_goes_on_in_its_one_message(self):
        await self.platform.press(self.bo, self.poll, "*rice*")
        assert await self.hear("*rice*: 1 (Bo)", self.room) is self.poll
        await self.platform.command(self.ana, "poll", "close", chat=self.room)
        await self.hear("The result of “Lunch”", self.room)
        assert await self.hear("This poll has ended", self.room) is self.poll and not self.poll.buttons

    async def nothing_was_doubled_or_refused(self):
        for words in ("Back again", "Remembered: I keep bees", "⏰ stir"):
            assert sum(words in sent.text for sent in self.platform.sent) == 1
        assert {ping for sent in self.platform.sent if not sent.chat.private for ping in sent.pings} <= {
            self.ana.id,
            self.bo.id,
        }
        assert self.platform.violations == []


async def play_story(mongodb_url, home):
    """In a new database on that server, which may be a replica set or a sharded cluster."""
    async with AsyncExitStack() as stack:
        model, *platforms = [
            await stack.enter_async_context(server())
            for server in (ModelServer, TelegramServer, DiscordServer, SlackServer)
        ]
        plays = [Play(platform, platforms[index - 1], model) for index, platform in enumerate(platforms)]

        def chat(request):
            held = [play.held(request) for play in plays if f"Hold on, {play.platform.name}" in request.last]
            if wanted := re.search(r"remind me (.+?) to (.+)", request.last):
                return call("set_reminder", when=wanted[1], what=wanted[2], more=False)
            return held[0] if held else "Noted."

        async def all_play(*scenes):
            for scene in scenes:
                await asyncio.gather(*map(scene, plays))

        model.default, model.structured = chat, {"extract": extract, "judge": judge}
        model.structured["check_request"] = {"asked_for": True}  # a Discord server's members are not trusted
        settings = {
            "KITH_MONGODB_URL": with_new_database(mongodb_url),
            "KITH_OWNERS": ",".join(play.ana.key for play in plays),
            "KITH_MODEL": "openai:x",
            "KITH_MODEL_URL": model.url,
            "KITH_LEARN_AFTER_SECONDS": "0",
        }
        kith = await stack.enter_async_context(Serving(home, platforms, settings))
        await all_play(
            Play.a_stranger_is_turned_away,
            Play.a_fact_changes_and_keeps_its_history,
            Play.a_reminder_is_confirmed_in_her_zone,
            Play.her_other_account_is_linked,
            Play.a_room_learns_nothing_private,
            Play.work_is_under_way,
        )
        await kith.kill()
        await all_play(Play.she_writes_while_kith_is_dead)
        await kith.start()
        await all_play(
            Play.nothing_was_lost,
            Play.an_old_button_obeys_only_her,
            Play.the_poll_goes_on_in_its_one_message,
            Play.nothing_was_doubled_or_refused,
        )
        assert not [word for word in ("Traceback", "parrots", *(p.token for p in platforms)) if word in kith.log]
        return settings["KITH_MONGODB_URL"]
