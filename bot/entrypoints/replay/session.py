"""Plays lines, one at a time, and reports what each led to."""

import hashlib
import re
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from adapters.common import files
from adapters.common.inbound import parse_command
from adapters.common.markdown import plain
from adapters.events import (
    Attachment,
    BotMessage,
    Deletion,
    Edit,
    Incoming,
    Message,
    Place,
    Press,
    Reaction,
    ReadersChanged,
)
from bot.app import Kith, open_kith
from bot.core import PersonRepository, Room
from bot.core.identity.repository import RoomRepository
from bot.core.services.people.visibility import VisibilityService
from bot.core.turn_factory import TurnFactory
from bot.entrypoints.replay.channel import ReplayChannel, Sent, account, is_undo, place
from bot.entrypoints.replay.earlier import EarlierMessages
from bot.entrypoints.replay.script import BadLine, ScriptLine
from bot.features.reminders.audience import ReminderAudience
from bot.infra.owned import new_id
from bot.infra.settings import Settings
from bot.runtime.clock_changes.service import ClockMonitor
from memory.clock import SimulatedClock, SystemClock
from memory.encoder import Progress
from memory.storage.store import Store

Report = dict[str, Any]

_BETWEEN_LINES = timedelta(seconds=5)
_RECALL_LIMIT = 20
_MENTION = re.compile(r"(?<!\w)@(\w+)")


class ReplaySession:
    def __init__(self, kith: Kith, clock: SimulatedClock, folder: Path, *, real_waits: bool = False) -> None:
        self.kith = kith
        self.clock = clock
        self.channel = ReplayChannel()
        self._folder = folder
        self._real_waits = real_waits
        self._message_places: dict[tuple[str, str], list[Place]] = defaultdict(
            list
        )  # The key is a user and a message id.
        self._earlier = EarlierMessages()
        self._reported_deletions = 0
        kith.attach(self.channel)

    async def play(self, line: ScriptLine, number: int) -> Report:
        """Plays one line, and returns its report. After a `BadLine`, what had fallen due is in the next report."""
        await self._wait_until(line.at or self.clock.now() + _BETWEEN_LINES)
        sent_before, started = len(self.channel.sent), time.perf_counter()
        if line.room and line.members is not None:
            await self._describe(line.room, line)
        elif event := self.event_of(line, number):
            await self.kith.inbox.store(event)
            await self.kith.worker.drain()
        ended = self.channel.sent[sent_before].at if len(self.channel.sent) > sent_before else time.perf_counter()
        found = []
        if line.user and line.recall is not None:
            started = time.perf_counter()
            found = await self._recall(line.user, line)
            ended = time.perf_counter()
        sent, self.channel.sent = self.channel.sent, []
        self._earlier.add_answer(line.id or str(number), sent, self.clock.now())
        stored = await self._facts_and_reminders(line.user)
        return {
            "sent": list(map(_report_sent, sent)),
            **self._deletions(),
            **stored,
            "found": found,
            "ms": round((ended - started) * 1000, 1),
        }

    async def play_together(self, lines: Sequence[ScriptLine], number: int, *, learn: bool = True) -> list[Report]:
        """Plays messages of different chats side by side. Each report has what was sent to its line's chat."""
        self.clock.move_to(self.clock.now() + _BETWEEN_LINES)
        for line in lines:
            if event := self.event_of(line, number):
                await self.kith.inbox.store(event)
        await self.kith.worker.drain(len(lines), background=learn)
        sent, self.channel.sent = list(map(_report_sent, self.channel.sent)), []
        return [
            {"sent": [each for each in sent if (each["room"] or each["user"]) == (line.room or line.user)]}
            | await self._facts_and_reminders(line.user)
            for line in lines
        ]

    def _deletions(self) -> Report:
        ids, self._reported_deletions = self.channel.deleted[self._reported_deletions :], len(self.channel.deleted)
        known = [self.channel.by_id[id] for id in ids if id in self.channel.by_id]
        return {"deleted": list(map(_report_sent, known))} if known else {}

    async def _wait_until(self, moment: datetime) -> None:
        """With real waits the clock stops at each timer on the way, since one may set another that is due sooner."""
        queue, pools = self.kith.queue, self.kith.worker.pools
        while self._real_waits and (due := await queue.next_due(pools, self.clock.now(), ())) and due < moment:
            await self._run_at(due)
        await self._run_at(moment)

    async def _run_at(self, moment: datetime) -> None:
        self.clock.move_to(moment)
        await self.kith.get(ClockMonitor).check()
        await self.kith.worker.drain()

    async def _describe(self, name: str, line: ScriptLine) -> None:
        joined, left = (tuple(map(account, sorted(names))) for names in self.channel.describe(name, line))
        room = Room.at(place("", name))
        await self.kith.get(RoomRepository).add(room)
        await self.kith.inbox.store(
            ReadersChanged(id=new_id(), place=room.place, at=self.clock.now(), joined=joined, left=left)
        )
        await self.kith.worker.drain()

    def event_of(self, line: ScriptLine, number: int) -> Incoming | None:
        if line.user is None:
            return None
        if not line.bot:
            self.channel.members[line.room].add(line.user)
        common: dict[str, Any] = {"sender": account(line.user), "at": self.clock.now()}
        if line.press is not None:
            return self._press(line.user, line.room, line.press, common | {"id": f"press:{number}"})
        if line.react is not None and line.reply_to is not None:
            return self._reaction(line.user, line, common | {"id": f"reaction:{number}"})
        if line.delete is not None:
            where = self._place_of(line.user, line.delete, line.room)
            return Deletion(id=f"delete:{number}", place=where, at=self.clock.now(), message_id=line.delete)
        if line.edit is not None:
            where = self._place_of(line.user, line.edit, line.room)
            self._earlier.edit(where, line.edit, line.text or "")
            common |= {"id": f"edit:{number}", "place": where, "message_id": line.edit, "text": line.text or ""}
            return BotMessage(**common, edited=True) if line.bot else Edit(**common)
        if line.text is None and line.file is None:
            return None
        text, id = line.text or "", line.id or str(number)
        mentioned = {name for name in self.channel.members[line.room] if _names(text, name)}
        mentioned.update(_MENTION.findall(text))
        replied = self._earlier.find(place(line.user, line.room), line.reply_to) if line.reply_to else None
        message = Message(
            **common,
            id=f"{line.user}:{id}:{hashlib.sha256(text.encode()).hexdigest()}",  # An identical line is a redelivery.
            message_id=id,
            place=place(line.user, line.room),
            text=text,
            addressed=line.addressed or not line.room,
            quoted=replied.text or None if replied else None,
            reply_to=replied.original if replied else None,
            mentions=tuple(map(account, sorted(mentioned)[:20])) if line.room else (),
            attachments=(self._attachment(line.file),) if line.file else (),
        )
        self._message_places[line.user, id].append(message.place)
        self._earlier.add(message, "bot" if line.bot else "person")
        if line.bot:
            return BotMessage(**common, id=message.id, place=message.place, message_id=id, text=text)
        return parse_command(message)

    def _reaction(self, user: str, line: ScriptLine, common: dict[str, Any]) -> Reaction:
        where = place(user, line.room)
        common["removed" if line.remove else "added"] = (line.react,)
        return Reaction(
            **common, place=where, message_id=self._earlier.find(where, line.reply_to or "").original.message_id
        )

    def _place_of(self, user: str, id: str, room: str | None) -> Place:
        """Returns where a message was sent, so a line need not repeat the room of one that it edits or deletes."""
        places, stated = self._message_places[user, id], place(user, room)
        if not places and any(
            other == id and stated in sent_in for (_, other), sent_in in self._message_places.items()
        ):
            raise BadLine(f"the message {id!r} is not {user}'s")
        return stated if stated in places or not places else places[-1]  # An earlier run may have stored the message.

    def _attachment(self, path: Path) -> Attachment:
        try:
            return files.attach(path if path.exists() else self._folder / path)
        except (OSError, ValueError) as error:
            raise BadLine(f"the file {path} cannot be read ({getattr(error, 'strerror', error)})") from None

    def _press(self, user: str, room: str | None, which: int | str, common: dict[str, Any]) -> Press:
        sent = self.channel.last_buttons_in.get(room) if room else self.channel.last_buttons.get(user)
        if is_undo(str(which)):
            sent = self.channel.last_undo_in.get(room) if room else self.channel.last_undo.get(user)
        if sent is None:
            raise BadLine(f"{f'the room {room}' if room else user} has been sent no buttons")
        buttons = sent.message.buttons
        by_name = {str(index): button for index, button in enumerate(buttons)}
        by_name |= {button.label.casefold(): button for button in buttons}
        if (button := by_name.get(str(which).casefold())) is None:
            raise BadLine(f"there is no button {which!r}; from 0, they are {', '.join(b.label for b in buttons)}")
        return Press(**common, place=place(user, sent.room), message_id=sent.message.key, data=button.data)

    async def _recall(self, name: str, line: ScriptLine) -> list[Report]:
        person = await self.kith.get(PersonRepository).admit(account(name))
        where = place(name, line.room)
        room = await self.kith.get(RoomRepository).get(where.key) or Room.at(where) if line.room else None
        user = self.kith.get(TurnFactory).user(person, room)
        scope = await self.kith.get(VisibilityService).scope(user)
        items = await self.kith.memory.recall(scope, line.recall or "", line.depth, _RECALL_LIMIT, zone=user.zone)
        return [{"text": item.text, "sources": list(item.sources)} for item in items]

    async def _facts_and_reminders(self, name: str | None) -> Report:
        person = await self.kith.get(PersonRepository).by_account(account(name).key) if name else None
        if person is None:
            return {"facts": [], "reminders": []}
        user = self.kith.get(TurnFactory).user(person)
        facts = await self.kith.memory.facts.list(user.scope, None)
        concerning = await self.kith.get(ReminderAudience).concerning(user)
        own = [reminder for reminder in concerning if reminder.target != "room" or reminder.person == person.id]
        reminders = [(reminder.text, reminder.upcoming(3)) for reminder in own]
        return {
            "facts": [{"text": fact.text, "status": fact.status, "sources": fact.message_ids} for fact in facts],
            "reminders": [
                {"text": text, "next": [at.astimezone(user.now.tzinfo).isoformat(timespec="seconds") for at in times]}
                for text, times in reminders
                if times
            ],
        }


def _report_sent(sent: Sent) -> Report:
    message = sent.message
    buttons = [button.label for button in message.buttons]
    upload = {"file": message.upload.name} if message.upload else {}
    reply = {"reply_to": message.reply_to} if message.reply_to else {}
    return {"user": sent.user, "room": sent.room, "text": plain(message.text), "buttons": buttons, **upload, **reply}


def _names(text: str, name: str) -> bool:
    """A name inside another word, as bo is in "boot", mentions nobody."""
    return re.search(rf"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])", text, re.IGNORECASE) is not None


@asynccontextmanager
async def open_replay(
    settings: Settings,
    store: Store,
    folder: Path = Path(),
    progress: Progress | None = None,
    *,
    learn_at_once: bool = True,
    start: datetime | None = None,
) -> AsyncIterator[ReplaySession]:
    """Opens a Kith with a scratch home. A line's `file` that is not in the working directory is sought in `folder`."""
    clock = SimulatedClock(start or SystemClock().now().replace(microsecond=0))
    with TemporaryDirectory(prefix="kith-replay-") as home:
        pause = 0 if learn_at_once else settings.learn_after_seconds
        scratch: dict[str, object] = {"home": Path(home), "mcp_config": settings.mcp_file, "learn_after_seconds": pause}
        scratch |= {"backup_daily": False, "backup_folder": None}
        async with (
            open_kith(
                settings.model_copy(update=scratch),
                store=store,
                clock=clock,
                wait_for_downloads=True,
                progress=progress,
            ) as kith,
            kith.background_tasks(),
        ):
            yield ReplaySession(kith, clock, folder, real_waits=not learn_at_once)
