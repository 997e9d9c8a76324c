"""Decides whether something that Kith wrote gives away what is being erased, though it does not quote it."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from memory.encoder import Encoder
from memory.errors import ModelUnavailable
from memory.text.matching import Keywords
from memory.text.terms import is_stop_word, words

_UNCOMMON = 11.5  # see `Network.rarity`
_MOST_CALLS = 24
_DOUBTS_A_CALL = 40
_CHARACTERS_A_CALL = 16_000
_SECONDS_TO_JUDGE = 90  # people wait while an erasure runs


@dataclass(frozen=True)
class Doubt:
    """A text whose writer was shown some statements that are being erased."""

    text: str
    request: str
    """The message that it answers, if that stays."""
    erased: tuple[str, ...]
    staying: tuple[str, ...]
    """What else its writer was shown."""
    was_recalled: bool


class RepeatJudge(Protocol):
    async def reveals(self, person: str, erased: Sequence[str], doubts: Sequence[Doubt]) -> Mapping[int, bool]:
        """For the index of each doubt that it could judge, whether that gives any of the statements away."""


class RepeatDetector:
    """It makes a bounded number of model calls, so each erasure has its own."""

    def __init__(self, encoder: Encoder, judge: RepeatJudge | None, person: str) -> None:
        self._encoder = encoder
        self._judge = judge
        self._person = person
        self._calls_left = _MOST_CALLS

    async def repeats(self, doubts: Sequence[Doubt]) -> list[bool]:
        """The judge decides. Where it gives no verdict, a text goes if it probably drew on what is erased."""
        verdicts = [doubt.was_recalled or await self._shares_a_word(doubt) for doubt in doubts]
        # Those that would otherwise stay are judged first, since a mistake there is a leak.
        order = sorted(range(len(doubts)), key=lambda place: (verdicts[place], -place))
        batches = list(_batches(doubts, order))[: self._calls_left] if self._judge else []
        self._calls_left -= len(batches)

        async def judge(batch: list[int]) -> None:
            assert self._judge
            erased = list(dict.fromkeys(statement for place in batch for statement in doubts[place].erased))
            with suppress(ModelUnavailable, TimeoutError):
                async with asyncio.timeout(_SECONDS_TO_JUDGE):
                    given = await self._judge.reveals(self._person, erased, [doubts[place] for place in batch])
                for index, place in enumerate(batch):
                    verdicts[place] = given.get(index, verdicts[place])

        await asyncio.gather(*map(judge, batches))
        return verdicts

    async def _shares_a_word(self, doubt: Doubt) -> bool:
        """Whether it has a word that can have come only from what is erased. A word as common as "und" is no sign."""
        await asyncio.sleep(0)  # a large erasure must not hold up the event loop
        said = [word for word in words("\n".join(doubt.erased)) if not is_stop_word(word)]
        network = await self._encoder.network()
        if network:
            said = [word for word in said if min(map(network.rarity, (word, word.title()))) >= _UNCOMMON]
        shared = Keywords.of(*said).found_in(doubt.text)
        return bool(shared) and shared.found_in("\n".join(doubt.staying)) != shared


def _batches(doubts: Sequence[Doubt], order: Sequence[int]) -> Iterator[list[int]]:
    """As many doubts as one call can read. One that is too long by itself is in none."""
    batch, texts = list[int](), set[str]()
    for place in order:
        own = {doubts[place].text, doubts[place].request, *doubts[place].erased}
        if sum(map(len, own)) > _CHARACTERS_A_CALL:
            continue
        if sum(map(len, texts | own)) > _CHARACTERS_A_CALL or len(batch) == _DOUBTS_A_CALL:
            yield batch
            batch, texts = [], set()
        batch.append(place)
        texts |= own
    if batch:
        yield batch
