"""Messages that a model could not read. They stay unread, and are tried again at growing intervals."""

from datetime import datetime, timedelta

from memory.clock import Clock
from memory.errors import LearningStuck
from memory.scope import Scope
from memory.storage.schema import LOG
from memory.storage.store import Document, Store
from memory.types import Entry

_SHORTEST_WAIT, _LONGEST_WAIT = timedelta(seconds=30), timedelta(days=1)
_LONGEST_BLOCKING_WAIT = timedelta(hours=1)  # This applies when later messages wait behind the one that failed.

RETRY = "retry_facts"  # An entry keeps the times of its first failure and its next try in this field.


def harmless_copy(entry: Entry) -> Entry:
    """Returns the entry with a harmless text. If a model cannot read that either, the fault is the model's."""
    return entry.model_copy(update={"text": "Good morning."})


class Retries:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._entries = store[LOG]
        self._clock = clock

    def due(self) -> Document:
        """Returns a filter that leaves out the entries set aside for later. An impossibly late time counts as due."""
        now = self._clock.now()
        return {f"{RETRY}.at": {"$not": {"$gt": now, "$lte": now + _LONGEST_WAIT}}}

    async def note_failure(self, entry: Entry, *, set_aside: bool) -> LearningStuck:
        """Record that an entry could not be read, and return the error to raise.

        Later messages overtake one that is `set_aside`. Otherwise they wait behind it, and so keep their order.
        """
        now, this = self._clock.now(), {**Scope(entry.person, entry.room).here(), "id": entry.id}
        stored = await self._entries.find_one(this) or {}
        since: datetime = min(stored.get(RETRY, {}).get("since", now), now)
        # Each try costs calls, and one message's fault is less likely to pass than a model's.
        wait = min((now - since) / 2, _LONGEST_WAIT) if set_aside else min((now - since) / 10, _LONGEST_BLOCKING_WAIT)
        wait = max(wait, _SHORTEST_WAIT)
        retry = {"since": since} | ({"at": now + wait} if set_aside else {})
        await self._entries.update_one({**this, "erased": None}, {"$set": {RETRY: retry}})
        # A message that can never be read must not be reported for ever, or it would hide the next failure.
        is_news = not set_aside or now - since < _LONGEST_WAIT
        return LearningStuck(wait, failing_for=now - since if is_news else timedelta())

    async def raise_if_set_aside(self, unread: Document, failure: LearningStuck | None) -> None:
        """Raise `LearningStuck` if an unread entry waits for its next try. `failure` is the latest of this run."""
        soonest = f"{RETRY}.at"
        if first := await self._entries.find_one({**unread, soonest: {"$exists": True}}, sort=[(soonest, 1)]):
            wait = min(max(first[RETRY]["at"] - self._clock.now(), timedelta(seconds=1)), _LONGEST_WAIT)
            raise LearningStuck(wait, failing_for=failure.failing_for if failure else timedelta())
