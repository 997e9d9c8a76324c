"""Chooses what goes into one turn's prompt, within a budget of tokens. Pure functions."""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime, timedelta
from typing import TypeVar

from memory.documents.splitting import cited
from memory.documents.table_excerpts import has_table, table_excerpt
from memory.text.normalization import fold
from memory.text.periods import Period
from memory.text.relevant_part import relevant_part
from memory.text.terms import tokens
from memory.types import Fact, Item

T = TypeVar("T")

RECALLED = 5
SOON = timedelta(hours=24)

_ALWAYS_SHOWN = 3
_ITEM_CHARACTERS = 600
_OVERHEAD = 6  # tokens for a line's speaker and date
_CERTAIN = 0.8


def cost(text: str) -> int:
    return tokens(text) + _OVERHEAD


class Budget:
    def __init__(self, total: int) -> None:
        self.total = total
        self.left = total

    def take(self, things: Iterable[T], text: Callable[[T], str], share: float = 1) -> list[T]:
        """Returns, and pays for, the first things that fit both in what is left and in a share of the whole budget."""
        taken = []
        floor = max(0, self.left - share * self.total)
        for thing in things:
            if self.left - (price := cost(text(thing))) < floor:
                break
            self.left -= price
            taken.append(thing)
        return taken


def best_hits(items: Sequence[Item]) -> list[Item]:
    """Returns the first few of a search's results, and after them those that are relevant."""
    return [item for rank, item in enumerate(items) if rank < _ALWAYS_SHOWN or item.relevant]


def hits_for_prompt(items: Sequence[Item], query: str, shown: Collection[str], budget: int) -> list[Item]:
    """Returns the best hits that the prompt does not already hold. A message is left out if its fact is included."""
    ranked = best_hits([item for item in items if item.id not in shown])
    fact_sources = {source for item in ranked[:RECALLED] if item.kind == "fact" for source in item.sources}
    kept: dict[tuple[str, str], Item] = {}
    for item in ranked:
        if item.kind != "message" or not fact_sources.issuperset(item.sources):
            kept.setdefault((item.speaker, item.text), item)
    best = list(kept.values())[:RECALLED]
    return [item.model_copy(update={"text": _cut(item, query, budget), "focus": 0}) for item in best]


def _cut(item: Item, query: str, budget: int) -> str:
    """Shorten an item's text, more so if it is not relevant or is long for the budget. A passage keeps its citation."""
    fits = item.kind != "passage" or tokens(item.text) < budget // 4
    if item.kind == "passage" and has_table(item.text):
        return item.text if fits else table_excerpt(item.text, query, _ITEM_CHARACTERS // 4)
    is_whole = item.relevant and fits
    size = _ITEM_CHARACTERS if is_whole else _ITEM_CHARACTERS // 4
    if item.kind != "passage":
        return relevant_part(item.text, query, size, item.focus)
    citation, text = cited(item.text)
    return f"[{citation}] {relevant_part(text, query, size, max(0, item.focus - len(citation)))}"


def event_to_mention(events: Sequence[Fact], query: str, period: Period | None, now: datetime) -> Fact | None:
    """Returns an event to bring up unasked, if there is one.

    It must have been stated outright, more than a day ago. It must also be within the next day, or on the day that the
    message makes plans for, which is `period`.
    """
    for fact in events:
        is_certain = fact.status == "current" and fact.origin == "stated" and fact.confidence >= _CERTAIN
        if not (is_certain and fact.event_at and fact.event_at > now and now - fact.said_at > SOON):
            continue
        clashes = (
            period
            and period.unit in ("day", "minute")
            and abs(fact.event_at - period.start) < SOON
            and (fact.event_at.astimezone(period.start.tzinfo).date() == period.start.date())
        )
        if (clashes or fact.event_at - now < SOON) and fold(fact.text) not in fold(query):
            return fact
    return None
