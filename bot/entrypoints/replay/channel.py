"""A simulated platform that records what Kith sends, and says of each room what the script has said."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta

from adapters.channel import Audience, Inbox, Membership, MenuEntry, Readers
from adapters.common import files
from adapters.events import Account, Attachment, Outgoing, Place, Refused
from bot.core.questions.models import shared_owner
from bot.entrypoints.replay.script import ScriptLine
from bot.infra.i18n import LANGUAGES, Translator


def is_undo(label: str) -> bool:
    return any(label.casefold() == Translator(language)("shared.undo").casefold() for language in LANGUAGES)


def account(user: str) -> Account:
    """The users "ana#1" and "ana#2" are two people who are both called ana."""
    return Account(platform="replay", id=user, name=user.partition("#")[0] or user)


def place(user: str, room: str | None) -> Place:
    return Place(platform="replay", chat=f"#{room}" if room else f"@{user}", private=not room, title=room or "")


@dataclass(frozen=True)
class Sent:
    message: Outgoing
    at: float = field(default_factory=time.perf_counter)

    @property
    def user(self) -> str:
        to = self.message.addressee or self.message.to
        return to.id if isinstance(to, Account) else ""

    @property
    def room(self) -> str | None:
        to = self.message.to
        return to.chat[1:] if isinstance(to, Place) and not to.private else None


class ReplayChannel:
    platform = "replay"
    deletable_for: timedelta | None = None

    def __init__(self) -> None:
        self.sent: list[Sent] = []
        self.deleted: list[str] = []
        self.by_id: dict[str, Sent] = {}
        self.members: dict[str | None, set[str]] = defaultdict(set)
        self.described: dict[str, Readers] = {}  # These are the rooms that a line with `members` has described.
        self.last_buttons: dict[str, Sent] = {}
        self.last_buttons_in: dict[str, Sent] = {}
        self.last_undo: dict[str, Sent] = {}
        self.last_undo_in: dict[str, Sent] = {}

    async def open(self) -> str:
        return "Kith"

    async def close(self) -> None:
        pass

    async def listen(self, inbox: Inbox, menu: Sequence[MenuEntry]) -> None:
        pass

    def split(self, message: Outgoing) -> list[Outgoing]:
        return [message]

    async def send(self, part: Outgoing) -> str:
        self.sent.append(sent := Sent(part))
        self.by_id[part.replaces or part.key] = sent
        others = [button for button in part.buttons if not is_undo(button.label)]
        if len(others) < len(part.buttons):
            self.last_undo[sent.user] = sent
            self.last_undo_in |= {sent.room: sent} if sent.room else {}
        if others:  # After a confirmation with only an Undo button, a script can still answer an earlier question.
            self.last_buttons[sent.user] = sent
            self.last_buttons_in |= {sent.room: sent} if sent.room else {}
            for user in self.members[sent.room] if sent.room and shared_owner(part.buttons[0].data) else ():
                self.last_buttons[user] = sent
        return part.replaces or part.key

    async def delete(self, to: Place | Account, message_id: str) -> None:
        self.deleted.append(message_id)

    async def show_typing(self, place: Place, message_id: str) -> None:
        pass

    async def membership(self, room: Place, account: Account) -> Membership:
        """Kith asks this only about a room that no line has described, where everyone is an admin."""
        return Membership.ADMIN

    async def readers(self, room: Place, known: Sequence[Account]) -> Readers:
        if (readers := self.described.get(room.chat[1:])) is None:
            raise Refused("the script does not say who is in this room")
        is_public = readers.audience is Audience.WORKSPACE
        return replace(readers, count=len(set().union(*self.members.values()))) if is_public else readers

    async def belongs_to_workspace(self, room: Place, account: Account) -> bool:
        return room.chat[1:] in self.described

    def describe(self, room: str, line: ScriptLine) -> tuple[set[str], set[str]]:
        """Takes a line with `members`. Returns who has joined and who has left, which is nobody for the first one."""
        now = set(line.members or ())
        before = {member.id for member in self.described[room].members or ()} if room in self.described else now
        self.members[room] = set(now)
        self.described[room] = Readers(
            Audience.WORKSPACE if line.public else Audience.MEMBERS,
            tuple(map(account, sorted(now))),
            frozenset(line.admins),
            count=len(now),
            shows_history=line.history,
        )
        return now - before, before - now

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        return await files.read(attachment, limit)
