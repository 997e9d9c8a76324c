"""Random steps of people who join, leave and speak in rooms, taken in a whole Kith and in the reference model."""

import re

from bot.core import PersonRepository
from bot.core.services.people.private_access import PrivateAccess
from bot.entrypoints.replay.channel import account, place
from memory import Scope
from tests.bot.erasure.reference import WORD
from tests.bot.erasure.world import FACTS, Loss, World
from tests.bot.groups.reference import GroupReference, RoomState
from tests.stand_ins.model import call
from tests.talking import new_messages

USERS = ["ana", "bo", "cy", "dee"]
COMMANDS = ["/memory", "/recall doctor street", "/why", "/why doctor", "/history doctor", "/changes", "/reminders"]
COMMANDS += ["/list", "/list things", "/catchup 9 days", "/agenda", "/todo", "/decisions", "/weekly", "/audit", "/docs"]
COMMANDS += [
    "/wiki",
    "/wiki MEMORY",
    "/wiki Decisions",
    "/wiki Lockers",
    "/wiki ana",
    "/wiki history",
    "/dream",
    "/lock",
]
WEIGHTS = {
    "say": 16,
    "ask": 14,
    "command": 14,
    "keep": 12,
    "join": 6,
    "leave": 4,
    "change_room": 4,
    "contradict": 6,
    "meddle": 5,
    "forget": 2,
    "idle": 2,
    "restart": 1,
}
# Each kind of shared thing, with the command that makes one.
THINGS = [
    ("item", "/list here things: add {}"),
    ("reminder", "/remind me in 3 days to fetch {}"),
    ("note", "/wiki note Lockers: ask for {}"),
    ("tracked", "/todo add repaint {} by tomorrow"),
    ("tracked", "/decisions add {0}: go to {0}"),
    ("version", "The rules of the club are these.\nThe doctor's door is green.\nRing {}."),
]


class Tampering(AssertionError):
    """Something has changed in a room that was not to know, or at the word of someone who may not change it."""


class GroupWorld(World):
    def __init__(self, settings, store, clock, model, seed, weights=WEIGHTS):
        super().__init__(settings, store, clock, model, seed, weights)
        rooms = {
            "general": RoomState(dict.fromkeys(USERS, 0), {"ana"}, public=True),
            "family": RoomState(dict.fromkeys(USERS[:3], 0), {"ana"}, history=False),
            "leads": RoomState(dict.fromkeys(USERS[:2], 0), {"ana"}),
        }
        self.reference, self.talk, self._replaced = GroupReference(USERS, rooms), None, None
        self._versions, self._may_be_gone = {}, set()  # Forgetting a fact takes the person's other versions of it too.
        self.checks_losses = True
        model.structured |= {"extract": self._extract, "judge": self._judge}

    # The steps.

    async def say(self):
        user, room = self._somewhere()
        marker = self.reference.said(user, room, self.chance.choice(FACTS)[1], "fact")
        await self._act(user, room, text=marker.text, addressed=self.chance.random() < 0.5)

    async def command(self):
        await self._act(*self._somewhere(), text=self.chance.choice(COMMANDS))

    async def keep(self):
        user, room = self._in_a_room()
        kind, form = self.chance.choice(THINGS)
        marker = self.reference.said(user, room, form.replace("here", room), kind)
        if kind != "version":
            return await self._act(user, room, text=marker.text)
        (file := self.settings.home / "rules.txt").write_text(marker.text)
        return await self._act(user, room, file=file)

    async def join(self):
        pairs = [
            (user, name) for name, room in self.reference.rooms.items() for user in USERS if user not in room.reads_from
        ]
        if not (pair := self._pick(pairs)):
            return False
        self.reference.join(*pair)
        return await self._describe(pair[1])

    async def leave(self):
        """The first user never leaves, so that each room has an admin."""
        user, name = self._in_a_room()
        if user == USERS[0]:
            return False
        self.reference.leave(user, name)
        return await self._describe(name)

    async def change_room(self):
        name = self.chance.choice(sorted(self.reference.rooms))
        room = self.reference.rooms[name]
        if self.chance.random() < 0.5:
            room.moderated = not room.moderated
            return await self._act(USERS[0], name, text=f"/moderate {'on' if room.moderated else 'off'}")
        room.public = room.history and not room.public
        return await self._describe(name)

    async def contradict(self):
        """Someone replaces a room's fact, in another room. No room that cannot read that one may notice."""
        user, room = self._in_a_room()
        if not (old := self._pick_fact(lambda marker, source: source != room)):
            return False
        unaware = [name for name in self.reference.rooms if not self.reference.may_use(name, room)]
        return await self._replace(
            old, old.owner if old.owner in self.reference.rooms[room].reads_from else user, room, unaware
        )

    async def meddle(self):
        """A member of a moderated room tries to change what someone else has put there."""
        user, room = self._in_a_room()
        others = [
            marker
            for marker in self.reference.live("fact", "item", "reminder", "tracked")
            if self.reference.origins[marker.word].room == room
            and not self.reference.may_change(user, room, marker.owner)
        ]
        if not (marker := self._pick(others)):
            return False
        if marker.kind == "fact":
            return await self._replace(marker, user, room, [room])
        before = await self._state_of(room)
        commands = {"item": [f"/list {room} things: clear"], "reminder": [f"/reminders cancel fetch {marker.word}"]}
        for text in commands.get(marker.kind, [f"/todo drop {marker.word}", f"/decisions drop {marker.word}"]):
            await self._act(user, room, text=text if self.reference.allows(marker.word, user, room) else "/list")
        return await self._require_kept(room, {row for row in before if marker.word in row[0]})

    async def forget(self):
        if not (marker := self._pick(self.reference.live("fact"))):
            return False
        offered = (await self._act(marker.owner, None, text=f"/forget {marker.word}")).buttons
        marker.erased = True
        self._may_be_gone |= self._versions.get(marker.word, set())
        return await self._act(marker.owner, None, press="Forget" if offered else None)

    async def restart(self):
        channel = self.talk and self.talk.session.channel
        await super().restart()
        if channel:
            self.talk.session.channel.described, self.talk.session.channel.members = channel.described, channel.members
            return
        for user in USERS:
            await self.talk.kith.get(PrivateAccess).invite(
                await self.talk.kith.get(PersonRepository).admit(account(user))
            )
        for name in self.reference.rooms:
            await self._describe(name)
            await self._act(USERS[0], name, text="/listen on")

    # Acting.

    def _extract(self, request):
        facts = [said for said in new_messages(request) if self._markers(said, "fact")]
        return {"facts": [{"quote": said, "text": said, "communal": True} for said in facts]}

    def _judge(self, request):
        known = re.findall(r"^(\d+)\. (.*)", request.last, re.M)
        replaced = [int(number) for number, text in known if self._replaced and self._replaced in text]
        return {"verdicts": [{"known": number, "relation": "replaces"} for number in replaced]}

    def _repeat_everything(self, request):
        if request["messages"][-1]["role"] != "tool" and self.chance.random() < 0.3:
            return call("search_memory", query="doctor street locker back") + call("read_chat") + call("list_reminders")
        return f"I know of {self._listed(request.text)}."

    def _in_a_room(self):
        name = self.chance.choice(sorted(self.reference.rooms))
        return self.chance.choice(sorted(self.reference.rooms[name].reads_from)), name

    def _somewhere(self):
        return self._in_a_room() if self.chance.random() < 0.7 else (self.chance.choice(USERS), None)

    def _pick_fact(self, wanted):
        sources = {marker.word: self.reference.origins[marker.word].room for marker in self.reference.live("fact")}
        return self._pick(
            one for one in self.reference.live("fact") if sources[one.word] and wanted(one, sources[one.word])
        )

    def _join(self, user, room):
        """Only the platform makes someone a member here."""

    async def _describe(self, name):
        room = self.reference.rooms[name]
        self.trail.append((name, sorted(room.reads_from), room.public))
        fields = {"admins": sorted(room.admins), "public": room.public, "history": room.history}
        self._check_sent((await self.talk.room(name, *room.reads_from, **fields))["sent"])
        self._check_traffic()

    async def _replace(self, old, user, room, unchanged):
        before = {name: await self._state_of(name) for name in unchanged}
        new = self.reference.said(user, room, old.text.replace(old.word, "{}"), "fact")
        versions = {new.word, old.word, *self._versions.get(old.word, ())}
        self._versions |= dict.fromkeys(versions, versions)
        self._replaced = old.word
        await self._act(user, room, text=new.text, addressed=self.chance.random() < 0.5)
        self._replaced = None
        for name, state in before.items():
            if name == room:
                await self._require_kept(name, {row for row in state if old.word in row[0]})
            elif (now := await self._state_of(name)) != state:
                raise Tampering(f"{name} has changed by {now ^ state}\n{self.trail[-25:]}")

    # Comparing.

    async def _state_of(self, name):
        """What a room can observe of its things: their texts, statuses and counts, and that they are there."""
        room, memory, database = place("", name).key, self.talk.kith.memory, self.store.database
        facts = await memory.facts.list(Scope("anyone", room), None, everyone=True)
        hits = await memory.recall(Scope("anyone", room), "doctor street locker back", "fast", 500)
        rows = [row for kind in ("list_items", "reminders") async for row in database[kind].find({"room": room})]
        return {
            *((fact.text, fact.status, fact.valid_to, fact.confirmations, fact.details.get("state")) for fact in facts),
            *((hit.text, hit.kind, hit.status) for hit in hits if hit.kind in ("message", "fact")),
            *((row["text"], row["id"]) for row in rows),
        }

    async def _require_kept(self, name, rows):
        if lost := rows - await self._state_of(name):
            raise Tampering(f"{name} no longer has {lost}\n{self.trail[-25:]}")

    async def _compare(self):
        """Searches one place a step, for all that it may not see and for one thing that it must."""
        user, room = self._somewhere()
        forbidden = [word for word in self.reference.markers if not self.reference.allows(word, user, room)]
        found = (await self.talk(user=user, room=room, recall=" ".join(forbidden[-30:]) or "doctor"))["found"]
        self._check(repr(found), user, room, "a search")
        readable = (one for one in self.reference.live("fact") if self.reference.is_readable(one.word, user, room))
        if self.checks_losses and (marker := self._pick(one for one in readable if one.word not in self._may_be_gone)):
            report = await self.talk(user=user, room=room, recall=marker.text)
            self._check(repr(report["found"]), user, room, "a search")
            if marker.word not in WORD.findall(repr(report["found"])):
                raise Loss(f"{marker} is not found by {user} in {room}\n{self.trail[-25:]}")
        self._check_traffic()
        assert not await self.talk.kith.queue.dead()
