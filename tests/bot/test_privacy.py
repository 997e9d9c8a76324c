"""Random people, rooms, links and messages. Each message has a word of its own, and that word is traced."""

import random
import re

import pytest

from memory import Scope
from tests.stand_ins.model import call
from tests.talking import new_messages

WORD = re.compile(r"zq\d+x")
USERS, ROOMS = ["ana", "bo", "cy", "dee"], ["family", "team"]
SAYINGS = [
    "I live in {word} street.",
    "My doctor is {word}.",
    "/remember my locker is {word}",
    "/remind me in 1 minute to fetch {word}",
    "/list add {word}",
    "Where do I live, and who is my doctor? Ask {word}.",
]
ASKINGS = ["/memory", "/recall doctor", "/history street", "/why", "/reminders", "/list", "/tasks", "/undo", "/digest"]


def indiscreet(model, chance):
    """It looks up all it can, repeats all that it is shown, and takes every fact for a change of another."""

    def chat(request):
        if request["messages"][-1]["role"] != "tool" and chance.random() < 0.5:
            return call("search_memory", query="doctor street locker") + call("list_reminders") + call("show_lists")
        return "I know of " + " ".join(sorted(set(WORD.findall(request.text))))

    def notice(request):
        message = " ".join(WORD.findall(request.text))
        return {"ideas": [{"kind": "proposal", "topic": message, "message": message, "evidence": [0]}]}

    model.default = chat
    model.structured = {
        "extract": lambda request: {"facts": [{"quote": said, "text": said} for said in new_messages(request)]},
        "judge": lambda _: {"verdicts": [{"known": 1, "relation": "replaces", "sure": chance.random() < 0.7}]},
        "summarise": lambda request: {"summary": " ".join(WORD.findall(request.text))},
        "notice": notice,
    }


class World:
    def __init__(self, talk, model, seed):
        self.talk, self.model, self.chance = talk, model, random.Random(seed)
        self.said = {}
        self.same = {user: {user} for user in USERS}
        self.members = {room: set() for room in ROOMS}
        self.leaks, self.repeated = [], 0
        indiscreet(model, self.chance)

    def check(self, text, user, room):
        for word in set(WORD.findall(text)):
            author, where = self.said[word]
            in_private = author in self.same[user] or bool(where and self.same[user] & self.members[where])
            self.repeated += 1
            if not (where == room if room else in_private):
                self.leaks.append((word, self.said[word], (user, room)))

    async def act(self, user, room, **line):
        for each in (await self.talk.wait(minutes=self.chance.choice([0, 2, 90])))["sent"]:
            self.check(each["text"], each["user"], each["room"])
        self.model.requests.clear()
        self.members.get(room, set()).add(user)
        report = await self.talk(user=user, room=room, at=self.talk.clock.now(), **line)
        for each in report["sent"]:
            self.check(each["text"], each["user"], each["room"])
        for request in self.model.requests:
            # The judge answers with indexes alone, and compares with all that the speaker has said anywhere.
            self.check(request.text, user, None if request.purpose == "judge" else room)
        self.check(repr(report["found"]), user, room)
        return report

    async def step(self):
        user, room, roll = self.chance.choice(USERS), self.chance.choice([None, None, *ROOMS]), self.chance.random()
        if roll < 0.7:
            word = f"zq{len(self.said)}x"
            self.said[word] = user, room
            await self.act(user, room, text=self.chance.choice(SAYINGS).format(word=word))
        elif roll < 0.88:
            await self.act(user, room, text=self.chance.choice(ASKINGS))
        elif roll < 0.97:
            await self.act(user, None, recall="doctor street locker", depth="fast")
        elif (other := self.chance.choice(USERS)) not in self.same[user] and len(self.same[user]) == 1:
            code = re.search(r"/link \S+", (await self.talk("/link", user)).text)[0]
            await self.talk(code, other)
            for each in (user, other):
                await self.talk.press("Link", each)
            linked = self.same[user] | self.same[other]
            self.same |= dict.fromkeys(linked, linked)


@pytest.mark.parametrize("seed", range(2))
async def test_no_private_text_reaches_a_request_or_a_message_made_for_someone_else(talk, model, seed):
    world = World(talk, model, seed)
    for _ in range(36):
        await world.step()
    assert world.leaks == []
    assert world.repeated > 30
    assert not await talk.kith.queue.dead()


async def test_the_check_notices_a_leak(talk, model, monkeypatch):
    monkeypatch.setattr(Scope, "spaces", property(lambda scope: [scope.space, f"person:{scope.person}"]))
    world = World(talk, model, 0)
    world.said["zq0x"] = "ana", None
    await world.act("ana", None, text="My doctor is zq0x.")
    await world.act("ana", "family", text="Who is my doctor?")
    assert world.leaks
