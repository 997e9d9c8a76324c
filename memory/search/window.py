"""Chooses the window: the latest messages that a prompt holds.

A window that moved on with each message could never be cached. So it keeps its start and grows, and is folded when
it is full. Only ids and sizes are remembered. The text is read afresh, so what is erased or hidden is gone at once.
"""

from collections.abc import Hashable, Sequence
from itertools import chain, repeat

from cachetools import LRUCache

from memory.messages.log import WINDOW
from memory.search.context import Budget, cost
from memory.text.terms import tokens
from memory.types import Entry

_FOLDED, _FRESH, _FULL = 0.34, 0.55, 0.64  # These are shares of the budget.
_FEWEST_ENTRIES, _FOLDED_ENTRIES = 4, WINDOW // 2
_CONVERSATIONS = 5000

_Allowances = dict[str, int]  # It gives the most tokens that each entry may take, by its id and oldest first.


class Windows:
    def __init__(self) -> None:
        self._last: LRUCache[Hashable, _Allowances] = LRUCache(_CONVERSATIONS)

    def fit(self, key: Hashable, entries: Sequence[Entry], budget: Budget) -> list[Entry]:
        """Returns the latest entries that fit, oldest first. The newest is always included, shortened if need be."""
        last, afresh = self._last.get(key, {}), _allowances(entries, budget.total)
        window = _latest_that_fit(_shortened(entries, afresh), budget.total)
        # What has been said since the last window is never folded away unseen.
        while any(entry.id in last for entry in window) and _is_foldable(window, budget.total):
            window = window[1:]
        start = next((place for place, entry in enumerate(entries) if entry.id == next(iter(last), None)), len(entries))
        grown = _shortened(entries[start:], afresh | last)
        if len(grown) >= len(window) and _cost(grown) <= _FULL * budget.total:
            window, afresh = grown, afresh | last
        self._last[key] = {entry.id: afresh[entry.id] for entry in window}
        budget.left -= _cost(window)
        return window


def _allowances(entries: Sequence[Entry], total: int) -> _Allowances:
    newest = max(50, int(total * _FRESH) - cost(""))
    # The newest is often about the one before it, as in "make that shorter".
    sizes = chain([newest, newest * 3 // 4], repeat(newest // 4))
    return {entry.id: size for entry, size in zip(reversed(entries), sizes, strict=False)}


def _latest_that_fit(entries: Sequence[Entry], total: int) -> list[Entry]:
    return Budget(total).take(reversed(entries), lambda entry: entry.text, _FRESH)[::-1] or list(entries[-1:])


def _is_foldable(window: Sequence[Entry], total: int) -> bool:
    return len(window) > _FOLDED_ENTRIES or (len(window) > _FEWEST_ENTRIES and _cost(window) > _FOLDED * total)


def _cost(entries: Sequence[Entry]) -> int:
    return sum(cost(entry.text) for entry in entries)


def _shortened(entries: Sequence[Entry], allowances: _Allowances) -> list[Entry]:
    def shortened(entry: Entry) -> Entry:
        size, allowance = tokens(entry.text), allowances[entry.id]
        if size <= allowance:
            return entry
        half = max(1, len(entry.text) * (allowance - 3) // size // 2)
        return entry.model_copy(update={"text": f"{entry.text[:half]} … {entry.text[-half:]}"})

    return list(map(shortened, entries))
