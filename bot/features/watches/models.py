"""A watch, and when it next looks."""

from datetime import timedelta
from typing import Literal

from pymongo import IndexModel

from bot.infra.records import Owned, owned
from memory import Scope
from memory.storage.store import Document

WATCHES = owned("watches", IndexModel("room"), IndexModel("kind"))
SOONEST = timedelta(minutes=15)
_LATEST = timedelta(hours=6)
_LATEST_WHEN_FAILING = timedelta(days=1)


def kept_in(scope: Scope) -> Document:
    """The filter for records of a room, whoever made them, or else of one person's private chats."""
    return {"room": scope.room} if scope.room else {"person": scope.person, "room": None}


class Watch(Owned):
    kind: Literal["link", "upload", "folder"]
    target: str  # an address, a file's name or a path
    title: str
    room: str | None
    document: str = ""
    validators: dict[str, str] = {}  # the headers that make the next request conditional
    stamps: list[tuple[str, str]] = []  # of a folder: each file's path, and its time and size
    quiet: int = 0  # looks since it last changed
    failures: int = 0

    @property
    def timer(self) -> str:
        return f"watch:{self.id}"

    @property
    def wait(self) -> timedelta:
        if self.failures:
            return min(SOONEST * (1 << min(self.failures, 10)), _LATEST_WHEN_FAILING)
        return min(SOONEST * 1.5 ** min(self.quiet, 20), _LATEST)
