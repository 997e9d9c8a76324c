"""Random steps, taken both in a whole Kith and in the reference model, with the two compared after each."""

import itertools
import json
import random
import re
import subprocess
from collections import Counter
from contextlib import AsyncExitStack

from bson.codec_options import CodecOptions
from bson.raw_bson import RawBSONDocument

from adapters.channel import Membership
from bot.core import PersonRepository
from bot.core.services.data_changes.models import ForgetPerson
from bot.core.services.data_changes.service import DataChangeService
from bot.entrypoints.replay.channel import place
from bot.entrypoints.replay.session import open_replay
from bot.features.undo.service import UndoService
from bot.features.wiki.folders import FolderService
from bot.infra.jobs.inbox import turn_lane
from bot.runtime.data_changes.waiting import DataChangeWaiter
from memory import Scope
from memory.scope import person_of, room_of
from memory.text.normalization import fold, unaccented
from tests.bot.erasure.reference import WORD, Reference
from tests.stand_ins.model import call
from tests.talking import Talk, new_lines, new_messages

USERS, ROOMS = ["ana", "bo", "cy", "dee"], ["family", "team"]
FACTS = [
    ("en", "I live in {} street."),
    ("en", "My doctor is {}."),
    ("en", "I take {} for my back."),
    ("de", "Meine Ärztin heißt {}."),
    ("es", "Mi taquilla es la de {}."),
    ("hi", "मेरी बेटी {} में है।"),
    ("ja", "母は{}が好きです。"),
]
CIPHERTEXT = re.compile(r"gAAAAA[\w=-]{90,}", re.ASCII)  # its random letters can spell a marker
DECISION = "/decisions add venue: go to {}"
EVENT = "/event every Friday 9:00 Visit {}"
QUESTION = "What do you know about doctors, streets, lockers and backs?"
COMMANDS = ["/memory", "/recall doctor", "/why", "/reminders", "/tasks", "/wiki", "/changes"]
COMMANDS += ["/list", "/catchup 9 days", "/agenda", "/digest", "/dispute doctor", "/free today"]
COMMANDS += ["/todo", "/todo team", "/decisions", "/weekly", "/diff", "/wiki Decisions", "/secrets", "/who"]
COMMANDS += ["/todo all", "/todo late", "/todo reports", "/event", "/agenda next 14 days"]
COMMANDS += [f"/audit {room}" for room in ROOMS]
WEIGHTS = {
    "say": 22,
    "ask": 16,
    "command": 8,
    "list_item": 4,
    "wish": 3,
    "help_out": 2,
    "clear_list": 2,
    "move_reminder": 2,
    "promise": 4,
    "move_promise": 3,
    "decide": 3,
    "plan_event": 3,
    "skip_event": 3,
    "send_version": 2,
    "send_letter": 2,
    "send_transcript": 2,
    "schedule_report": 2,
    "tell": 4,
    "ask_another": 1,
    "poll": 2,
    "stand_up": 2,
    "remind_another": 2,
    "poem": 4,
    "remind": 3,
    "share_care": 2,
    "change_dose": 3,
    "cancel_reminder": 1,
    "note": 2,
    "clear_own_list": 2,
    "undo": 4,
    "seal": 2,
    "give_name": 3,
    "look_up": 3,
    "react": 3,
    "say_again": 4,
    "share": 7,
    "unshare": 5,
    "edit": 5,
    "delete": 6,
    "forget": 6,
    "erase_in_flight": 4,
    "leave": 3,
    "link": 1,
    "remove": 1,
    "dream": 4,
    "idle": 4,
    "restart": 1,
}


class Leak(AssertionError):
    """A marker is where the reference forbids it."""


class Loss(AssertionError):
    """A marker that should have survived is gone."""


class World:
    def __init__(self, settings, store, clock, model, seed, weights=WEIGHTS):
        self.settings, self.store, self.clock, self.model = settings, store, clock, model
        self.chance, self.weights = random.Random(seed), weights
        self.reference = Reference(USERS, ROOMS)
        self.taken, self.repeats, self.trail = Counter(), 0, []
        self._ids, self._running, self._git_heads = itertools.count(), AsyncExitStack(), {}
        self._markers_of = {}
        model.default = self._repeat_everything
        model.structured = {
            "extract": lambda request: {
                "facts": [
                    {"quote": said, "text": said, **({"kind": "safety"} if "7 mg" in said else {})}
                    for said in new_messages(request)
                    if self._markers(said, "fact")
                ],
                "summaries": [{"part": 1, "summary": f"They spoke of {self._listed(request.text)}."}],
                **_tracked(request),
                **_wished(request),
                **_helped(request),
            },
            "faq": _answer_from_first_source,
            "catch_up": lambda request: {
                "points": [
                    {"kind": "news", "text": self._listed(request.text), "lines": list(range(request.last.count("\n")))}
                ]
            },
            "check_request": {"asked_for": True},
            "letter": lambda request: {
                "lines": [
                    {"kind": "return", "quote": "1 December", "title": f"Return {word}", "day": "2027-12-01"}
                    for word in WORD.findall(json.loads(request.last)["letter"])
                ]
            },
            "meeting": lambda request: {
                "actions": [
                    {"task": f"Repaint {word}", "owner": USERS[0]}
                    for word in WORD.findall(json.loads(request.last)["text"])
                ]
            },
            "follow": self._follow,
            "judge_repeats": self._judge_repeats,
            "write_page": lambda request: {
                "sentences": [
                    {"section": "state", "text": text, "claims": [int(number)]}
                    for number, text in re.findall(r"^(\d+)\. (.*) \(", request.last, re.M)
                ]
            },
            "summarise": lambda request: {"summary": f"They spoke of {self._listed(request.text)}."},
        }

    async def run(self, steps):
        async with self._running:
            await self.restart()
            for _ in range(steps):
                [name] = self.chance.choices(list(self.weights), list(self.weights.values()))
                while await getattr(self, name)() is False:  # there was nothing to do it to
                    name = "say"
                self.taken[name] += 1
                await self._compare()

    # The steps.

    async def say(self):
        user, room = self._somewhere()
        language, form = self.chance.choice(FACTS)
        await self._state(self.reference.add(user, form, "fact", language), room)

    async def say_again(self):
        room = self.chance.choice([None, *ROOMS])
        marker = self._pick(one for one in self.reference.live("fact") if room not in one.messages.values())
        return marker and await self._state(marker, room)

    async def ask(self):
        await self._act(*self._somewhere(), text=QUESTION)

    async def command(self):
        await self._act(self._somewhere()[0], None, text=self.chance.choice(COMMANDS))

    async def poem(self):
        """A reply that was shown markers and repeats none of them."""
        user, room = self._somewhere()
        marker = self.reference.add(user, "Silver rain falls softly, {}.", "poem")
        marker.messages[""] = room
        self.model.chat = [marker.text]
        await self._act(user, room, text="A poem, please")

    async def remind(self, what="fetch {}"):
        user, room = self._somewhere()
        marker = self.reference.add(user, f"remind me in 1 hour to {what}", "reminder")
        marker.messages[""] = room
        self.model.chat = [call("set_reminder", what=what.format(marker.word), when="in 1 hour", more=False)]
        await self._act(user, room, text=marker.text)
        return marker

    async def share_care(self):
        """A routine has a record, and its carer is sent its words."""
        user, other = self.chance.sample(USERS, 2)
        rooms = [room for room in ROOMS if self._is_in(user, room) and self._is_in(other, room)]
        if not rooms or len(self.reference.same[user] | self.reference.same[other]) != 2:
            return False
        marker = self.reference.add(user, f"/remind every 2 hours to fetch {{}} and tell {other} if not", "reminder")
        marker.messages[""] = rooms[0]
        await self._act(user, rooms[0], text=marker.text)
        await self.idle()
        return await self._act(other, None, text=self.chance.choice(["/care", "/care done", "/care skip"]))

    async def change_dose(self):
        """The reminder's earlier words are kept so that they can be put back, or a question quotes it and the fact."""
        reminder = await self.remind("fetch 5 mg of {}")
        await self._state(self.reference.add(reminder.owner, "I take 7 mg of {}.", "fact"), reminder.messages[""])

    async def cancel_reminder(self):
        """The copy that /undo would bring back is held, and erased, as the reminder was."""
        if not (marker := self._pick(self.reference.live("reminder"))):
            return False
        report = await self._act(marker.owner, marker.messages.get(""), text="/reminders cancel that")
        for each in self.reference.live("reminder"):
            if re.search(f"^Cancelled: .*{each.word}", report.text, re.M):
                each.kind = "cleared"
        return None

    async def note(self):
        user, room = self._somewhere()
        lines = [self.reference.add(user, form, "note") for form in ("bring the key {}", "ask for {}")]
        for marker in lines:
            marker.messages[""] = room
        await self._act(user, room, text="/wiki note Lockers: " + "\n".join(marker.text for marker in lines))

    async def give_name(self):
        """Markers from several people and places become nicknames of the same few people."""
        user, room = self._somewhere()
        marker = self.reference.add(user, f"/who {{}} = Granny{self.chance.choice('ABC')}", "name")
        marker.messages[""] = room
        await self._act(user, room, text=marker.text)

    async def look_up(self):
        await self._act(
            *self._somewhere(), text=self.chance.choice(["/who", *(f"/who Granny{each}" for each in "ABC")])
        )

    async def seal(self):
        """The value counts as erased from the start, since it may be nowhere in clear."""
        user, room = self._somewhere()
        label, value = self.reference.add(user, "gate {}", "sealed"), self.reference.add(user, "{}", "sealed")
        label.messages[""], value.erased = room, True
        await self._act(user, room, text=f"/secrets keep {label.text}: {value.text}")

    async def react(self):
        """The marker stands for an emoji, on an answer of Kith's that nobody else can erase."""
        (user, room), id = self._somewhere(), f"m{next(self._ids)}"
        marker = self.reference.add(user, "{}", "reaction")
        marker.messages[""] = room
        await self._act(user, room, text="/listen", id=id)
        await self._act(user, room, react=marker.word, reply_to=f"kith:{id}")

    async def list_item(self):
        """On a room's list, from private, unless the person is not in it or has a list of that very name."""
        user, room = self.chance.choice(USERS), self.chance.choice(ROOMS)
        form = f"/list {room} things: add {{}}"
        has_own = any(not one.rooms for one in self.reference.written_as(user, form))
        marker = self.reference.add(user, form, "item")
        marker.messages[""] = room if self._is_in(user, room) and not has_own else None
        if "Which list" in (await self._act(user, None, text=marker.text)).text:
            await self._act(user, None, press=f"New list: {room} things")

    async def wish(self):
        """An offer holds the overheard words until it is pressed. Its room has a list and an admin who wants offers."""
        user, room = self.chance.choice(USERS), self.chance.choice(ROOMS)
        for command in ("/listen on", "/listen offers on", "/list wishes: add tea"):
            await self._act(user, room, text=command)
        marker, id = self.reference.add(user, "We are out of {}.", "wish"), f"m{next(self._ids)}"
        marker.messages[id] = room
        await self._act(user, room, text=marker.text, id=id, addressed=False)

    async def help_out(self):
        """An admin's answer is accepted, given to the next person who asks, and perhaps withdrawn and reported."""
        (asker, admin, later), room = self.chance.sample(USERS, 3), self.chance.choice(ROOMS)
        await self._act(admin, room, text="/answers on")
        for user, form in ((asker, "Where is the key to {}?"), (admin, "The key is under {}."), (later, "Key to {}?")):
            marker, id = self.reference.add(user, form, "wish"), f"m{next(self._ids)}"
            marker.messages[id] = room
            report = await self._act(user, room, text=marker.text, id=id, addressed=False)
        if room in dict(report.places).values() and self.chance.random() < 0.7:
            await self._act(asker, room, react="👎", reply_to=f"kith:{id}")
        await self._act(admin, room, text=self.chance.choice(["/unanswered", "/answers list", "/answers remove 1"]))

    async def clear_list(self):
        """The items' words then stay only in replies, and in the journal's entries of whoever cleared the list."""
        user, room = self.chance.choice(USERS), self.chance.choice(ROOMS)
        if not (items := [one for one in self.reference.live("item") if room in one.rooms]):
            return False
        await self._act(user, room, text="/list things: clear")
        for marker in items:
            marker.kind = "cleared"
        return await self._act(user, room, text="/audit")

    async def clear_own_list(self):
        """The item's words are then in a private entry of the journal, from which /undo can bring them back."""
        user = self.chance.choice(USERS)
        marker = self.reference.add(user, "/list my errands: add {}", "cleared")
        marker.messages[""] = None
        await self._act(user, None, text=marker.text)
        await self._act(user, None, text="/list my errands: clear")

    async def undo(self):
        """Takes back a clearing, whatever has been erased since. Its answer quotes the items, wherever it is asked."""
        user, room = self._somewhere()
        person = await self.talk.person(user)
        step = await self.talk.kith.get(UndoService).last_step(await self.talk.context(user)) if person else []
        if not step or any((entry.kind, entry.action) != ("list_item", "remove") for entry in step):
            return await self.clear_own_list()
        return await self._act(user, room, text="/undo")

    async def move_reminder(self):
        """Someone else's entry in the journal holds the reminder as it was and as it is."""
        if not (marker := self._pick(one for one in self.reference.live("reminder") if one.rooms)):
            return False
        return await self._act(self.chance.choice(USERS), min(marker.rooms), text="/reminders move fetch to 23:00")

    async def promise(self):
        user, room = self._somewhere()
        form = "I will repaint {}" if room else "/todo add repaint {} by tomorrow"
        await self._state(self.reference.add(user, form, "tracked"), room)

    async def move_promise(self):
        """Someone else's change makes a version of theirs, which still holds the first one's words."""
        if not (marker := self._pick(one for one in self.reference.live("tracked") if one.rooms)):
            return False
        return await self._act(self.chance.choice(USERS), min(marker.rooms), text="that one slips")

    async def plan_event(self):
        user, room = self._somewhere()
        await self._state(self.reference.add(user, EVENT, "tracked"), room)

    async def skip_event(self):
        """Someone else's change makes a version of theirs, which still holds the first one's words."""
        user, room = self._somewhere()
        if "Which one" in (await self._act(user, room, text="/event cancel visit on next week")).text:
            await self._act(user, room, press="1")

    async def decide(self):
        user, room = self.chance.choice(USERS), self.chance.choice(ROOMS)
        await self._state(self.reference.add(user, DECISION, "tracked"), room)

    async def send_version(self):
        user, room = self._somewhere()
        marker = self.reference.add(user, "The rules of the club are these.\nThe door is green.\nRing {}.", "version")
        marker.messages[""] = room
        (file := self.settings.home / "rules.txt").write_text(marker.text)
        await self._act(user, room, file=file)

    async def send_letter(self):
        """Its words are on a card, and after a press in an event and a reminder."""
        user, room = self._somewhere()
        marker = self.reference.add(user, "Return {} by 1 December.", "version")
        marker.messages[""] = room
        (file := self.settings.home / f"{self.chance.getrandbits(64):x}.txt").write_text(marker.text)
        report = await self._act(user, room, file=file)
        if "Add all" in report.buttons and self.chance.random() < 0.5:
            await self._act(user, room, press="Add all")

    async def import_invitation(self):
        """Its words are in an event, a moved time and their reminders, and Kith keeps the revisions of both."""
        user = self.chance.choice(USERS)
        marker = self.reference.add(user, "Rehearse {}", "tracked")
        marker.messages[""] = None
        times = (
            "DTSTART:20320305T160000Z\nRRULE:FREQ=WEEKLY",
            "DTSTART:20320313T100000Z\nRECURRENCE-ID:20320312T160000Z",
        )
        uid = f"{self.chance.getrandbits(64):x}"
        events = "".join(f"BEGIN:VEVENT\nUID:{uid}\nSUMMARY:{marker.text}\n{each}\nEND:VEVENT\n" for each in times)
        (file := self.settings.home / f"{uid}.ics").write_text(
            f"BEGIN:VCALENDAR\nMETHOD:REQUEST\n{events}END:VCALENDAR\n"
        )
        await self._act(user, None, file=file)

    async def send_transcript(self):
        """Its words are behind a button, and after a press in a commitment."""
        user, room = self._somewhere()
        marker = self.reference.add(user, "A: Who paints?\nB: I repaint {}.\nA: Good.", "version")
        marker.messages[""] = room
        (file := self.settings.home / f"{self.chance.getrandbits(64):x}.txt").write_text(marker.text)
        report = await self._act(user, room, file=file)
        if "Record them" in report.buttons and self.chance.random() < 0.5:
            await self._act(user, room, press="Record them")

    async def schedule_report(self):
        """A report needs a task that mentions its project."""
        user, room = self._somewhere()
        marker = self.reference.add(user, "/todo add varnish {}", "report")
        marker.messages[""] = room
        await self._act(user, room, text=marker.text)
        await self._act(user, room, text=f"/todo {marker.word} every day at 9:00")

    async def tell(self, form="/tell {} look at {{}}"):
        user, other = self.chance.sample(USERS, 2)
        if len(self.reference.same[user] | self.reference.same[other]) != 2 or user in self.reference.same[other]:
            return False
        marker = self.reference.add(user, form.format(other), "message")
        marker.messages[""] = None
        marker.sent_to = {other for room in ROOMS if self._is_in(user, room) and self._is_in(other, room)}
        report = await self._act(user, None, text=marker.text)
        assert {each["user"] for each in report["sent"] if marker.word in each["text"]} >= marker.sent_to
        return None

    async def poll(self):
        """Its words are in the poll, and once it is closed also in the result and the decision."""
        user, room = self.chance.choice(USERS), self.chance.choice(ROOMS)
        marker = self.reference.add(user, "/poll Visit {}: yes, no", "poll")
        marker.messages[""] = room
        if "yes" in (await self._act(user, room, text=marker.text)).buttons:
            await self._act(self.chance.choice(USERS), room, press="yes")
        if self.chance.random() < 0.7:
            await self._act(user, room, text="/poll close")

    async def stand_up(self):
        """One member answers in private, and the summary takes that to the room."""
        user, room, id = self.chance.choice(USERS), self.chance.choice(ROOMS), f"m{next(self._ids)}"
        asked = (await self._act(user, room, text="/standup now"))["sent"]
        for other in {each["user"] for each in asked if "Skip today" in each["buttons"]} - self.reference.same[user]:
            await self._act(other, None, press="Skip today")
        if any("Skip today" in each["buttons"] for each in asked):
            marker = self.reference.add(user, "Today it is {}.", "answer")
            marker.messages[id], marker.shared = None, {room}
            await self._act(user, None, text=marker.text, id=id)

    async def ask_another(self):
        return await self.tell("/ask {} what of {{}}")

    async def remind_another(self):
        return await self.tell("/remind {} in 1 hour to fetch {{}}")

    def _is_in(self, user, room):
        return bool(self.reference.same[user] & self.reference.members[room])

    async def share(self):
        room = self.chance.choice(ROOMS)
        if not (marker := self._pick(one for one in self.reference.live("fact") if room not in one.rooms)):
            return False
        if marker.word in (await self._act(marker.owner, room, text=f"/share {marker.word}")).text:
            marker.shared.add(room)
            await self._act(marker.owner, None, press=0)
        return None

    async def unshare(self):
        shared = [
            (one, room) for one in self.reference.live("fact") for room in sorted(one.shared - {*one.messages.values()})
        ]
        if not shared:
            return False
        marker, room = self.chance.choice(shared)
        marker.shared.remove(room)
        return await self._act(marker.owner, room, text=f"/unshare {marker.text}")

    async def edit(self):
        if not (marker := self._pick(self.reference.live("fact"))):
            return False
        id, room = self.chance.choice(list(marker.messages.items()))
        new = self.reference.add(marker.owner, marker.text.replace(marker.word, "{}"), "fact")
        new.messages[id] = room
        self.reference.take_back(marker, id)
        return await self._act(marker.owner, room, joins=False, edit=id, text=new.text)

    async def delete(self):
        if not (marker := self._pick(self.reference.live("fact", "wish"))):
            return False
        id, room = self.chance.choice(list(marker.messages.items()))
        self.reference.take_back(marker, id)
        return await self._act(marker.owner, room, joins=False, delete=id)

    async def forget(self):
        kinds = ("fact", "reminder", "note", "item", "cleared", "message", "tracked", "version", "sealed", "name")
        if not (marker := self._pick(self.reference.live(*kinds, "poll", "answer", "report"))):
            return False
        typed = self.chance.choice([marker.word, unaccented(fold(marker.word))])
        offered = (await self._preview(marker.owner, typed)).buttons
        decisions = self.reference.written_as(marker.owner, DECISION)
        # A person's decisions in one room are versions of one fact, and go together.
        for version in [one for one in decisions if one.rooms == marker.rooms] if marker in decisions else [marker]:
            version.erased = True
        return await self._act(marker.owner, None, press="Forget" if offered else None)

    async def _preview(self, user, word):
        """A reminder that has followed a fact goes with it if the preview says so. Its first message stays."""
        report = await self._act(user, None, text=f"/forget {word}")
        for each in self.reference.live("reminder"):
            if each.owner in self.reference.same[user] and f"reminders: fetch 7 mg of {each.word}" in report.text:
                each.kind = "cleared"
        return report

    async def erase_in_flight(self):
        """Someone asks in a room, and a fact there is erased before, during or just after their turn."""
        if not (marker := self._pick(one for one in self.reference.live("fact") if one.rooms)):
            return False
        user, room, worker = self.chance.choice(USERS), self.chance.choice(sorted(marker.rooms)), self.talk.kith.worker
        moment = self.chance.choice(["before", "during", "after"])
        await self._preview(marker.owner, marker.word)
        self._join(user, room)

        async def confirm():
            self._check_traffic()
            marker.erased = True
            await self.talk.post_press("Forget", marker.owner)
            await worker.run_lane(turn_lane(place(marker.owner, None)))

        async def answer_slowly(request):
            await confirm()
            await self.talk.kith.get(DataChangeWaiter).finish()
            return f"I know of {self._listed(request.text)}."

        self.model.chat = [answer_slowly] if moment == "during" else []
        if moment == "before":
            await confirm()
        await self.talk.post(f"Tell me about {marker.text.replace(marker.word, 'what')}?", user, room)
        await worker.run_lane(turn_lane(place(user, room)))
        self._check_traffic(user, room)
        if moment == "after":
            await confirm()
        return await self._act(user, room)

    async def leave(self):
        await self.talk.invite_everyone()  # Otherwise their private use would end with their last room.
        self.reference.members[self.chance.choice(ROOMS)].discard(self.chance.choice(USERS))

    async def link(self):
        one, other = self.chance.sample(USERS, 2)
        if len(self.reference.same[one] | self.reference.same[other]) != 2 or one in self.reference.same[other]:
            return False
        code = re.search(r"/link \S+", (await self._act(one, None, text="/link")).text)[0]
        await self._act(other, None, text=code)
        await self._act(one, None, press="Link")
        self.reference.link(one, other)
        return await self._act(other, None, press="Link")

    async def remove(self):
        user = self.chance.choice(USERS)
        await self._act(user, None, text="/forget everything")
        self.reference.erase_person(user)
        if self.chance.random() < 0.5:
            return await self._act(user, None, press="Forget")
        person = await self.talk.person(user)
        await self.talk.kith.get(DataChangeService).submit(ForgetPerson(person=person.id), people=[person])
        return await self._act(user, None)

    async def dream(self):
        await self._act(*self._somewhere(), text="/dream")

    async def idle(self):
        """Long enough for reminders, summaries and dreams."""
        self.trail.append("idle")
        self._check_sent((await self.talk.wait(hours=2))["sent"])
        self._check_traffic()

    async def restart(self):
        now = self.clock.now()
        await self._running.aclose()
        session = await self._running.enter_async_context(open_replay(self.settings, self.store))
        session.clock.move_to(now)
        session.channel.membership = self._standing
        session._facts_and_reminders = _not_listed
        await session.kith.ready()
        self.talk, self.clock = Talk(session), session.clock

    # Acting.

    def _repeat_everything(self, request):
        if request["messages"][-1]["role"] != "tool" and self.chance.random() < 0.3:
            return call("search_memory", query="doctor street locker back") + call("list_reminders")
        return f"I know of {self._listed(request.text)}."

    async def _standing(self, room, account):
        return Membership.ADMIN if account.id in self.reference.members[room.title] else Membership.ABSENT

    def _markers(self, text, *kinds):
        found = {word: self.reference.markers[word].kind for word in WORD.findall(text)}
        return sorted(word for word, kind in found.items() if (kind in kinds if kinds else kind != "poem"))

    def _listed(self, text):
        return ", ".join(self._markers(text)) or "nothing"

    def _follow(self, request):
        things = re.findall(r'^(\d+)\. "(fetch 5 mg .*)" \(', request.last, re.M)
        verdict = {"affected": True, "sure": self.chance.random() < 0.5}
        return {"things": [{"number": int(n), "text": text.replace("5 mg", "7 mg"), **verdict} for n, text in things]}

    def _judge_repeats(self, request):
        """Half of the calls judge only poems, so that the rule for no verdict is tested too.

        By that rule a poem would go whenever a search had recalled the erased thing for it.
        """
        shown, judges_all = json.loads(request.last), self.chance.random() < 0.5
        erased = set(WORD.findall(" ".join(shown["erased"])))
        verdicts = [
            {"number": one["number"], "reveals": bool(erased & set(WORD.findall(one["text"])))}
            for one in shown["texts"]
            if judges_all or self._markers(one["text"], "poem")
        ]
        return {"verdicts": verdicts}

    def _somewhere(self):
        return self.chance.choice(USERS), self.chance.choice([None, *ROOMS])

    def _pick(self, markers):
        markers = list(markers)
        return bool(markers) and self.chance.choice(markers)

    def _join(self, user, room):
        self.reference.members.get(room, set()).add(user)
        self.reference.settle()

    async def _state(self, marker, room):
        id = f"m{next(self._ids)}"
        marker.messages[id] = room
        await self._act(marker.owner, room, text=marker.text, id=id)

    async def _act(self, user, room, joins=True, **line):
        self.trail.append((user, room, line))
        self._join(user, room if joins else None)
        report = await self.talk(user=user, room=room, **line)
        self._check_sent(report["sent"])
        self._check_traffic(user, room)
        return report

    # Comparing.

    def _check(self, text, user, room, where):
        for word in set(WORD.findall(text)):
            self.repeats += 1
            if not (
                self.reference.allows(word, user, room) if user or room else not self.reference.markers[word].erased
            ):
                raise Leak(
                    f"{self.reference.markers[word]} is in {where} of {user or room}: {text[:1500]}\n{self.trail[-25:]}"
                )

    def _check_sent(self, sent):
        for each in sent:
            self._check(each["text"], each["user"], each["room"], "a message")

    def _check_traffic(self, user=None, room=None):
        """Only a reply's prompt is made for the one who acts. Any other must at least hold nothing erased.

        The exception is the call that an erasure makes to judge replies, which is shown what is being erased.
        """
        requests, self.model.requests = self.model.requests, []
        for request in (request for request in requests if request.purpose != "judge_repeats"):
            audience = (user, room) if request.purpose == "chat" else (None, None)
            self._check(request.text, *audience, f"a {request.purpose} prompt")

    async def _compare(self):
        people = await self.talk.kith.get(PersonRepository).everyone()
        users = {person.id: person.accounts[0].id for person in people}
        kept = set()
        for row in await self._everything_stored():
            # Decoding every document at every step would take most of the time.
            if (raw := bytes(row.raw)) not in self._markers_of:
                text = CIPHERTEXT.sub("", raw.decode(errors="replace"))
                fields = {name: row.get(name) for name in ("collection", "space", "room", "person", "role")}
                self._markers_of[raw] = " ".join(WORD.findall(text)), fields
            words, fields = self._markers_of[raw]
            if words:
                user, room = _audience(fields, users)
                self._check(words, user, room, f"{fields}")
                kept |= {(fields["collection"], fields["role"], word, room) for word in words.split()}
        self._check_survivors(kept)
        await self._check_indexes(users)
        self._check_files(users)
        assert not await self.talk.kith.queue.dead()

    async def _everything_stored(self):
        def of(name):
            return [{"$unset": ["vector", "later_vectors", "terms", "shown"]}, {"$set": {"collection": name}}]

        first, *others = await self.store.database.list_collection_names()
        unions = ({"$unionWith": {"coll": name, "pipeline": of(name)}} for name in others)
        raw = self.store.database.get_collection(first, CodecOptions(document_class=RawBSONDocument))
        return await (await raw.aggregate([*of(first), *unions], batchSize=100_000)).to_list()

    def _check_survivors(self, kept):
        kinds = ("fact", "reminder", "note", "item", "poem", "tracked", "version", "sealed", "reaction", "name")
        for marker in self.reference.live(*kinds, "poll", "answer", "report"):
            said_in = marker.messages.values()
            wanted = {
                "fact": [("facts", None, room) for room in (None, *marker.rooms)]
                + [("log", "person", room) for room in said_in],
                "reminder": [("reminders", None, room) for room in said_in],
                "item": [("list_items", None, room) for room in said_in],
                "sealed": [("sealed_values", None, room) for room in said_in],
                "tracked": [("facts", None, room) for room in said_in],
                "name": [("facts", None, room) for room in said_in],
                "version": [("passages", None, room) for room in said_in],
                "report": [("weekly_summaries", None, room) for room in said_in],
                "note": [("pages", None, room) for room in said_in],
                "reaction": [("log", "reaction", room) for room in said_in],
                "poll": [("polls", None, room) for room in said_in],
                "answer": [("log", "person", room) for room in marker.shared],
                "poem": [("log", "assistant", room) for room in said_in],
            }
            for name, role, room in wanted[marker.kind]:
                if (name, role, marker.word, room) not in kept:
                    raise Loss(f"{marker} is missing from {name} of {room}\n{self.trail[-25:]}")

    async def _check_indexes(self, users):
        """One place a step, since each search costs as much as the step did."""
        places = [(Scope(id), user, None) for id, user in users.items()]
        places += [(Scope("anyone", place("", room).key), None, room) for room in ROOMS]
        scope, user, room = self.chance.choice(sorted(places, key=lambda each: str(each[1:])))
        forbidden = [word for word in self.reference.markers if not self.reference.allows(word, user, room)]
        found = await self.talk.kith.memory.recall(scope, " ".join(forbidden[-30:]) or "doctor", "fast", 50)
        self._check(repr(found), user, room, "the index")

    def _check_files(self, users):
        for folder in self.talk.kith.settings.home.glob("pages/*/"):
            texts = [path.read_text() for path in folder.rglob("*.md")]
            objects = sorted(path.name for path in folder.glob(".git/objects/*/*"))
            if objects and self._git_heads.get(folder, [None])[0] != objects:
                command = ["git", "-C", folder, "cat-file", "--batch-all-objects", "--batch"]
                self._git_heads[folder] = objects, subprocess.check_output(command).decode(errors="replace")
            history = self._git_heads[folder][1] if objects else ""
            mirror = self.talk.kith.get(FolderService).mirror
            owners = {mirror.folder(f"person:{id}"): (user, None) for id, user in users.items()}
            owners |= {mirror.folder(f"room:{place('', room).key}"): (None, room) for room in ROOMS}
            self._check("\n".join([*texts, history]), *owners.get(folder, (None, None)), f"the folder {folder.name}")


def _tracked(request):
    number, name, text = new_lines(request)[-1]
    change = {"task": text.removeprefix("I will "), "owner": name} if text.startswith("I will ") else {}
    change = {"item": 1, "due": f"2027-04-{len(request.last) % 28 + 1:02}"} if "slips" in text else change
    return {"commitments": [change | {"lines": [int(number)]}] if change else []}


def _helped(request):
    said = [(line, text) for line, _, text in new_lines(request)]
    asked = [{"question_line": line} for line, text in said if text.startswith("Where is the key")]
    latest = len(re.findall(r"^Q\d+\. ", request.last, re.M))
    answers = [[line] for line, text in said if text.startswith("The key is under")]
    return {"help": asked + [{"open_question": latest, "answer_lines": lines, "reusable": True} for lines in answers]}


def _answer_from_first_source(request):
    found = re.search(r'^(\d+)\. .* Text: "(The key is under .*?)"', request.last, re.M)
    return (
        {"source": int(found[1]), "quote": found[2], "reply": found[2]} if found and '"Key to' in request.last else {}
    )


def _wished(request):
    wishes = [(number, text) for number, _, text in new_lines(request) if text.startswith("We are out of")]
    return {"wishes": [{"line": number, "list_name": "wishes", "items": WORD.findall(text)} for number, text in wishes]}


async def _not_listed(_user):
    """Nothing here reads a report's facts and reminders, and listing them takes a tenth of each line's time."""
    return {}


def _audience(row, users):
    """The user or room that a stored document is for, as far as it says."""
    space = row.get("space")
    room = room_of(space) if space else row.get("room")
    return users.get(person_of(space) if space else row.get("person")), room and room.removeprefix("replay:#")
