"""Messages that a model could not read. They stay unread, and are tried again at growing intervals."""

from datetime import datetime, timedelta

from memory.clock import Clock
from memory.errors import LearningStuck
from memory.scope import Scope
from memory.storage.schema import LOG
from memory.storage.store import Document, Store
from memory.types import Entry

_SHORTEST_WAIT, _LONGEST_WAIT = timedelta(seconds=30), timedelta(days=1)
_LONGEST_WAIT_OF_ALL = timedelta(hours=1)  # where later messages wait too

FACTS_RETRY, TRACKING_RETRY = "retry_facts", "retry_tracking"


def harmless_copy(entry: Entry) -> Entry:
    """If a model cannot read this either, the fault is the model's and not the message's."""
    return entry.model_copy(update={"text": "Good morning."})


class Retries:
    def __init__(self, store: Store, clock: Clock, field: str) -> None:
        """`field` is where an entry keeps this kind of reading's first failure and its next try."""
        self.field = field
        self._entries = store[LOG]
        self._clock = clock

    def due(self) -> Document:
        """Leaves out what has been set aside. No wait is longer than the longest, unless the clock was wrong."""
        now = self._clock.now()
        return {f"{self.field}.at": {"$not": {"$gt": now, "$lte": now + _LONGEST_WAIT}}}

    async def note_failure(self, entry: Entry, *, set_aside: bool) -> LearningStuck:
        """Later messages pass one that is `set_aside`. Otherwise they wait behind it, and so keep their order."""
        now, this = self._clock.now(), {**Scope(entry.person, entry.room).here(), "id": entry.id}
        stored = await self._entries.find_one(this) or {}
        since: datetime = min(stored.get(self.field, {}).get("since", now), now)
        # Each try costs calls, and one message's fault is less likely to pass than a model's.
        wait = min((now - since) / 2, _LONGEST_WAIT) if set_aside else min((now - since) / 10, _LONGEST_WAIT_OF_ALL)
        wait = max(wait, _SHORTEST_WAIT)
        retry = {"since": since} | ({"at": now + wait} if set_aside else {})
        await self._entries.update_one({**this, "erased": None}, {"$set": {self.field: retry}})
        # One message that is never read must not count as trouble for ever, or it would hide the next.
        is_news = not set_aside or now - since < _LONGEST_WAIT
        return LearningStuck(wait, failing_for=now - since if is_news else timedelta())

    async def raise_if_set_aside(self, unread: Document, failure: LearningStuck | None) -> None:
        """Call it when nothing more is due. `failure` is the latest of this run."""
        soonest = f"{self.field}.at"
        if first := await self._entries.find_one({**unread, soonest: {"$exists": True}}, sort=[(soonest, 1)]):
            wait = min(max(first[self.field]["at"] - self._clock.now(), timedelta(seconds=1)), _LONGEST_WAIT)
            raise LearningStuck(wait, failing_for=failure.failing_for if failure else timedelta())
