"""A simulated platform that records what Kith sends. Everyone on it is an admin of their rooms."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from adapters.channel import Inbox, Membership, MenuEntry
from adapters.common import files
from adapters.events import Account, Attachment, Outgoing, Place
from bot.core.questions.models import shared_owner


def account(user: str) -> Account:
    return Account(platform="replay", id=user, name=user)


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
        self.members: dict[str | None, set[str]] = defaultdict(set)
        self.last_buttons: dict[str, Sent] = {}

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
        if part.buttons:
            self.last_buttons[sent.user] = sent
            for user in self.members[sent.room] if sent.room and shared_owner(part.buttons[0].data) else ():
                self.last_buttons[user] = sent
        return part.replaces or part.key

    async def delete(self, to: Place | Account, message_id: str) -> None:
        self.deleted.append(message_id)

    async def show_typing(self, place: Place, message_id: str) -> None:
        pass

    async def membership(self, room: Place, account: Account) -> Membership:
        return Membership.ADMIN

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        return await files.read(attachment, limit)
