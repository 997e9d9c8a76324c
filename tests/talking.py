"""Talking to a whole Kith, in this process, through a replay session."""

import asyncio
import itertools
import json
import re
from contextlib import asynccontextmanager
from datetime import timedelta

from adapters.common.inbound import parse_command
from adapters.common.markdown import plain
from adapters.events import Message, Press
from bot.core import PersonRepository
from bot.core.services.people.private_access import PrivateAccess
from bot.core.turn_factory import TurnFactory
from bot.entrypoints.replay.channel import account, place
from bot.entrypoints.replay.script import ScriptLine
from bot.infra.jobs.job import LEASE
from memory import Scope
from memory.storage.store import Store
from memory.text.speech import assertions
from tests.stand_ins.model import call


class Report(dict):
    @property
    def text(self):
        return "\n".join(each["text"] for each in self["sent"])

    @property
    def buttons(self):
        return self["sent"][-1]["buttons"]

    @property
    def places(self):
        return [(each["user"], each["room"]) for each in self["sent"]]

    @property
    def facts(self):
        return {fact["text"]: fact["status"] for fact in self["facts"]}

    @property
    def reminders(self):
        return {each["text"]: [at[:16] for at in each["next"]] for each in self["reminders"]}


class Talk:
    _numbers = itertools.count(1)

    def __init__(self, session):
        self.session, self.kith, self.clock = session, session.kith, session.clock
        self.store = session.kith.get(Store)

    async def __call__(self, text=None, user="ana", **fields):
        return Report(await self.session.play(ScriptLine(user=user, text=text, **fields), next(self._numbers)))

    async def press(self, label, user="ana"):
        return await self(user=user, press=label)

    async def wait(self, user="ana", **duration):
        return await self(user=user, at=self.clock.now() + timedelta(**duration))

    async def person(self, user="ana"):
        return await self.kith.get(PersonRepository).by_account(account(user).key)

    async def invite_everyone(self):
        """Their private use then goes on after they have left their rooms."""
        for person in await self.kith.get(PersonRepository).everyone():
            await self.kith.get(PrivateAccess).invite(person)

    async def room(self, name, *members, **fields):
        """Says who is in a room from now on."""
        return await self(user=None, room=name, members=list(members), **fields)

    async def context(self, user="ana"):
        return self.kith.get(TurnFactory).user(await self.person(user))

    async def scope(self, user="ana"):
        return Scope((await self.person(user)).id)

    async def post(self, text, user="ana", room=None):
        """Put a message in the inbox, without working on it."""
        id = f"posted-{next(self._numbers)}"
        where = {"place": place(user, room), "sender": account(user), "at": self.clock.now()}
        await self.kith.inbox.store(parse_command(Message(id=id, message_id=id, text=text, **where)))

    async def post_press(self, label, user="ana"):
        """Put a press of one of the user's latest buttons in the inbox, without working on it."""
        sent = self.session.channel.last_buttons[user]
        data = next(button.data for button in sent.message.buttons if button.label == label)
        where = {"place": place(user, sent.room), "sender": account(user), "at": self.clock.now()}
        await self.kith.inbox.store(Press(id=f"posted-{next(self._numbers)}", message_id="", data=data, **where))

    @property
    def unreported(self):
        return [plain(sent.message.text) for sent in self.session.channel.sent]


@asynccontextmanager
async def serving(*talks):
    """Their workers run by themselves, as in `kith serve`."""
    tasks = [asyncio.create_task(talk.kith.worker.serve()) for talk in talks]
    try:
        await eventually(lambda: all(talk.store.sharded or talk.kith.queue.notifier.is_following for talk in talks))
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


async def eventually(holds):
    async with asyncio.timeout(30):
        while not holds():
            await asyncio.sleep(0.01)


async def until_idle(talk):
    """Until no job is due or running."""
    soon = talk.clock.now() + LEASE
    async with asyncio.timeout(30):
        while not await talk.kith.queue.is_idle(talk.kith.worker.pools, until=soon):
            await asyncio.sleep(0.02)


async def use_tool(talk, model, tool, room=None, /, **arguments):
    """Has the model call a tool. Returns what was sent, and the result that the model was given."""
    model.chat = [call(tool, **arguments), "✓"]
    report = await talk("please?", room=room)
    return report, model.asked()[-1].last


def new_lines(request):
    """The number, speaker and text of each person's line that a reading is asked about."""
    lines = re.findall(r'^(\d+)\. \d\d:\d\d (.*?): (".*")$', request.last.partition("NEW MESSAGES")[2], re.M)
    return [(int(number), name, json.loads(said)) for number, name, said in lines if name != "Assistant"]


def new_messages(request):
    return [said for _, _, said in new_lines(request)]


def tracks_once(model, answer):
    """Script the next reading to give these commitments and decisions, beside the facts that it is scripted to find."""
    usual = model.structured.get("extract", {})
    usual = getattr(usual, "usual", usual)

    def read(request):
        model.structured["extract"] = usual
        return (usual(request) if callable(usual) else usual) | (answer(request) if callable(answer) else answer)

    read.usual, model.structured["extract"] = usual, read


def learns(model, **fields_by_word):
    """Script the model to take each statement as a fact, with these fields where the word is in it."""

    def fact(line, said):
        fields = next((fields for word, fields in fields_by_word.items() if word in said), {})
        return {"line": line, "quote": said, "text": said, **fields}

    def is_fact(said):
        return assertions(said) or any(word in said for word in fields_by_word)

    model.structured["extract"] = lambda request: {
        "facts": [fact(line, said) for line, _, said in new_lines(request) if is_fact(said)]
    }


def finds_repeats(model, *words):
    """Script the model to find that a reply gives an erased thing away if it has one of these words."""

    def verdicts(request):
        texts = json.loads(request.last)["texts"]
        return {"verdicts": [{"number": t["number"], "reveals": any(w in t["text"] for w in words)} for t in texts]}

    model.structured["judge_repeats"] = verdicts


def judges(model, relation, old):
    """Script the model to find that a new fact bears so on the known one that has `old` in it."""

    def judgment(request):
        known = re.findall(r"^(\d+)\. (.*)", request.last, re.M)
        olds, news = (
            [int(number) for number, text in known if old in text],
            re.findall(r"^New (\d+)", request.last, re.M),
        )
        return {"verdicts": [{"new": int(new), "known": each, "relation": relation} for new in news for each in olds]}

    model.structured["judge"] = judgment
