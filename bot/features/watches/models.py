"""A watch, how long it waits between checks, and the payloads of its buttons and jobs."""

from datetime import timedelta
from typing import Literal

from bot.core import Payload
from bot.infra.owned import Owned

_SHORTEST_WAIT = timedelta(minutes=15)
_LONGEST_WAIT = timedelta(hours=6)
_LONGEST_WAIT_WHEN_FAILING = timedelta(days=1)


class Watch(Owned):
    kind: Literal["link", "upload", "folder"]
    target: str  # This is an address, a file's name or a folder's path.
    title: str
    room: str | None
    document: str = ""
    validators: dict[str, str] = {}  # These headers make the next request conditional.
    stamps: list[tuple[str, str]] = []  # A folder's watch keeps each file's path, with its time and size.
    quiet: int = 0  # This counts the checks since the last change.
    failures: int = 0

    @property
    def timer(self) -> str:
        return f"watch:{self.id}"

    @property
    def label(self) -> str:
        return self.title if self.title == self.target else f"{self.title} ({self.target})"

    @property
    def wait(self) -> timedelta:
        if self.failures:
            return min(_SHORTEST_WAIT * (1 << min(self.failures, 10)), _LONGEST_WAIT_WHEN_FAILING)
        return min(_SHORTEST_WAIT * 1.5 ** min(self.quiet, 20), _LONGEST_WAIT)


class WatchRefused(Exception):
    def __init__(self, reason: str, limit: int | None = None) -> None:
        super().__init__(reason)
        self.reason = reason  # It names an entry under [watches] in wording.toml.
        self.limit = limit


class CheckWatch(Payload):
    stored_as = "watch"

    id: str


class StopWatch(Payload):
    stored_as = "watch.stop"

    id: str


class WatchDocument(Payload):
    stored_as = "watch.document"

    id: str


class UpdateFact(Payload):
    stored_as = "watch.update"

    fact: str
    text: str


class KeepFact(Payload):
    stored_as = "watch.leave"

    fact: str


class ProposalExpired(Payload):
    stored_as = "watch.lapse"

    fact: str
