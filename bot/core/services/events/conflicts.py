"""Finds people who are wanted in two places at once, and children with nobody to take them. It only warns."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache
from typing import NamedTuple

from adapters.common.markdown import plain as plain_text
from bot.core.context import UserContext
from bot.core.ports import AgendaEntry
from memory.text.matching import Keywords
from memory.text.normalization import plain

_SHORTEST_EVENT = timedelta(minutes=30)  # An event with no end lasts this long, and so does taking someone to one.


class _Engagement(NamedTuple):
    start: datetime
    end: datetime
    position: int
    name: str
    is_taking: bool


def with_warnings(
    user: UserContext, entries: Sequence[AgendaEntry], members: Sequence[str], identity: Callable[[str], str]
) -> list[AgendaEntry]:
    """`members` are the names of those who chat here. `identity` gives one value for all of a person's names."""
    identity = cache(identity)
    events = {position: entry for position, entry in enumerate(entries) if entry.kind == "event" and entry.keeps_busy}
    timed = {position: entry for position, entry in events.items() if not entry.all_day}
    names = {plain(name): name for name in (*members, *(name for each in timed.values() for name in each.people))}
    goers = {position: entry.people or _named_in(entry.text, names) for position, entry in timed.items()}
    warnings, quoted = defaultdict[int, list[str]](list), defaultdict[int, list[str]](list)
    for earlier, later in _overlaps(timed, goers, identity):
        if not _go_together(entries[earlier.position], entries[later.position], earlier, later):
            for one, other in ((later, earlier), (earlier, later)):
                clock, title = f"{other.start.astimezone(user.now.tzinfo):%R}", entries[other.position].text
                warnings[one.position].append(user.t("events.clash", name=one.name, title=title, time=clock))
                quoted[one.position] += entries[other.position].derived_from
    for at, entry in enumerate(entries):
        if entry.needs_taking and not entry.taker:
            going = ", ".join(goers.get(at, entry.people))
            warnings[at].append(user.t("events.needs_taker" if going else "events.no_taker", names=going))
    return [
        replace(
            entry,
            warnings=[*dict.fromkeys(map(plain_text, warnings[at]))],
            derived_from=[*entry.derived_from, *quoted[at]],
        )
        if at in warnings
        else entry
        for at, entry in enumerate(entries)
    ]


def _named_in(title: str, names: dict[str, str]) -> list[str]:
    """Both "Lena dentist" and "Dentist Lena" are Lena's, but "Buy a present for Lena" is not."""
    words = [plain(word) for word in title.split()]
    return [names[word] for word in (words if len(words) == 2 else words[:1]) if word in names]


def _overlaps(
    timed: dict[int, AgendaEntry], goers: dict[int, Sequence[str]], identity: Callable[[str], str]
) -> Iterator[tuple[_Engagement, _Engagement]]:
    by_person: dict[str, list[_Engagement]] = defaultdict(list)
    for position, entry in timed.items():
        setting_off = entry.start + _SHORTEST_EVENT
        for name in goers[position]:
            by_person[identity(name)].append(_Engagement(entry.start, entry.end or setting_off, position, name, False))
        if entry.taker:
            end = min(entry.end or setting_off, setting_off)
            by_person[identity(entry.taker)].append(_Engagement(entry.start, end, position, entry.taker, True))
    for engagements in by_person.values():
        longest = None
        for each in sorted(engagements):
            if longest and each.start < longest.end and each.position != longest.position:
                yield longest, each
            longest = each if longest is None or each.end > longest.end else longest


def _go_together(one: AgendaEntry, other: AgendaEntry, first: _Engagement, second: _Engagement) -> bool:
    """One drive can serve two children, and two people may tell of one event in different words."""
    is_same_place = bool(one.place) and plain(one.place) == plain(other.place)
    is_same_event = Keywords.of(one.text).occur_in(other.text) or Keywords.of(other.text).occur_in(one.text)
    return (is_same_place and (first.is_taking or second.is_taking)) or (is_same_event and one.start == other.start)
