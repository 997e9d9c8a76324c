"""Plays lines, one at a time, and reports what each led to."""

import hashlib
import re
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from adapters.common import files
from adapters.common.inbound import parse_command
from adapters.common.markdown import plain
from adapters.events import Attachment, Deletion, Edit, Incoming, Message, Place, Press
from bot.app import Kith, open_kith
from bot.core import PersonRepository, Room
from bot.core.services.people.membership import MembershipService
from bot.core.turn_factory import TurnFactory
from bot.entrypoints.replay.channel import ReplayChannel, Sent, account, place
from bot.entrypoints.replay.script import BadLine, ScriptLine
from bot.features.reminders.audience import ReminderAudience
from bot.infra.settings import Settings
from bot.runtime.clock_changes.service import ClockMonitor
from memory.clock import SimulatedClock, SystemClock
from memory.encoder import Progress
from memory.storage.store import Store

Report = dict[str, Any]

_BETWEEN_LINES = timedelta(seconds=5)
_FOUND = 20
_MENTION = re.compile(r"(?<!\w)@(\w+)")


class ReplaySession:
    def __init__(self, kith: Kith, clock: SimulatedClock, folder: Path) -> None:
        self.kith = kith
        self.clock = clock
        self.channel = ReplayChannel()
        self._folder = folder
        self._members = self.channel.members
        self._said_in: dict[tuple[str, str], list[Place]] = defaultdict(list)  # by user and message id
        kith.attach(self.channel)

    async def play(self, line: ScriptLine, number: int) -> Report:
        """Raises `BadLine`. What had fallen due by then is in the next report."""
        self.clock.move_to(line.at or self.clock.now() + _BETWEEN_LINES)
        await self.kith.get(ClockMonitor).check()
        await self.kith.worker.drain()
        earlier, started = len(self.channel.sent), time.perf_counter()
        if event := self._event(line, number):
            await self.kith.inbox.store(event)
            await self.kith.worker.drain()
        ended = self.channel.sent[earlier].at if len(self.channel.sent) > earlier else time.perf_counter()
        found = []
        if line.user and line.recall is not None:
            started = time.perf_counter()
            found = await self._recall(line.user, line)
            ended = time.perf_counter()
        sent, self.channel.sent = self.channel.sent, []
        held = await self._held_by(line.user)
        return {"sent": list(map(_shown, sent)), **held, "found": found, "ms": round((ended - started) * 1000, 1)}

    def _event(self, line: ScriptLine, number: int) -> Incoming | None:
        if line.user is None:
            return None
        self._members[line.room].add(line.user)
        common: dict[str, Any] = {"sender": account(line.user), "at": self.clock.now()}
        if line.press is not None:
            return self._press(line.user, line.press, common | {"id": f"press:{number}"})
        if line.delete is not None:
            where = self._place_of(line.user, line.delete, line.room)
            return Deletion(id=f"delete:{number}", place=where, at=self.clock.now(), message_id=line.delete)
        if line.edit is not None:
            where = self._place_of(line.user, line.edit, line.room)
            return Edit(**common, id=f"edit:{number}", place=where, message_id=line.edit, text=line.text or "")
        if line.text is None and line.file is None:
            return None
        text, id = line.text or "", line.id or str(number)
        named = {*_MENTION.findall(text), *(name for name in self._members[line.room] if name.lower() in text.lower())}
        message = Message(
            **common,
            id=f"{line.user}:{id}:{hashlib.sha256(text.encode()).hexdigest()}",  # the same line twice is a repeat
            message_id=id,
            place=place(line.user, line.room),
            text=text,
            addressed=line.addressed or not line.room,
            mentions=tuple(map(account, sorted(named)[:20])) if line.room else (),
            attachments=(self._attachment(line.file),) if line.file else (),
        )
        self._said_in[line.user, id].append(message.place)
        return parse_command(message)

    def _place_of(self, user: str, id: str, room: str | None) -> Place:
        """A line need not repeat the room of the message that it edits or deletes."""
        places, named = self._said_in[user, id], place(user, room)
        if not places and any(other == id and named in said for (_, other), said in self._said_in.items()):
            raise BadLine(f"the message {id!r} is not {user}'s")
        return named if named in places or not places else places[-1]  # an earlier run may have stored it

    def _attachment(self, path: Path) -> Attachment:
        try:
            return files.attach(path if path.exists() else self._folder / path)
        except (OSError, ValueError) as error:
            raise BadLine(f"the file {path} cannot be read ({getattr(error, 'strerror', error)})") from None

    def _press(self, user: str, which: int | str, common: dict[str, Any]) -> Press:
        sent = self.channel.last_buttons.get(user)
        if sent is None:
            raise BadLine(f"{user} has been sent no buttons")
        buttons = sent.message.buttons
        by_name = {str(index): button for index, button in enumerate(buttons)}
        by_name |= {button.label.casefold(): button for button in buttons}
        if (button := by_name.get(str(which).casefold())) is None:
            raise BadLine(f"there is no button {which!r}; from 0, they are {', '.join(each.label for each in buttons)}")
        return Press(**common, place=place(user, sent.room), message_id=sent.message.key, data=button.data)

    async def _recall(self, name: str, line: ScriptLine) -> list[Report]:
        person = await self.kith.get(PersonRepository).admit(account(name))
        user = self.kith.get(TurnFactory).user(person, Room.at(place(name, line.room)) if line.room else None)
        scope = await self.kith.get(MembershipService).search_scope(user)
        items = await self.kith.memory.recall(scope, line.recall or "", line.depth, _FOUND, zone=user.zone)
        return [{"text": item.text, "sources": list(item.sources)} for item in items]

    async def _held_by(self, name: str | None) -> Report:
        person = await self.kith.get(PersonRepository).by_account(account(name).key) if name else None
        if person is None:
            return {"facts": [], "reminders": []}
        user = self.kith.get(TurnFactory).user(person)
        facts = await self.kith.memory.facts.list(user.scope, None)
        concerning = await self.kith.get(ReminderAudience).concerning(user)
        own = [each for each in concerning if each.target != "room" or each.person == person.id]
        reminders = [(each.text, each.upcoming(3)) for each in own]
        return {
            "facts": [{"text": fact.text, "status": fact.status, "sources": fact.message_ids} for fact in facts],
            "reminders": [
                {"text": text, "next": [at.astimezone(user.now.tzinfo).isoformat(timespec="seconds") for at in times]}
                for text, times in reminders
                if times
            ],
        }


def _shown(sent: Sent) -> Report:
    message = sent.message
    buttons = [button.label for button in message.buttons]
    upload = {"file": message.upload.name} if message.upload else {}
    return {"user": sent.user, "room": sent.room, "text": plain(message.text), "buttons": buttons, **upload}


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
    """Files that Kith writes go to a scratch home. `folder` is where a line's `file` is looked for second."""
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
            yield ReplaySession(kith, clock, folder)
