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

_UNCOMMON = 11.5  # A word is uncommon from this `Network.rarity` up.
_MOST_CALLS = 24
_DOUBTS_PER_CALL = 40
_CHARACTERS_PER_CALL = 16_000
_SECONDS_TO_JUDGE = 90  # people wait while an erasure runs


@dataclass(frozen=True)
class Doubt:
    """A text whose writer was shown some statements that are being erased."""

    text: str
    request: str
    """The message that the text answers, if that message is not being erased."""
    erased: tuple[str, ...]
    staying: tuple[str, ...]
    """The other sources that the writer was shown, which are not being erased."""
    was_recalled: bool
    """A search found one of the erased statements for this text."""


class RepeatJudge(Protocol):
    async def reveals(self, person: str, erased: Sequence[str], doubts: Sequence[Doubt]) -> Mapping[int, bool]:
        """Maps the index of each doubt that it could judge to whether that text gives an erased statement away."""


class RepeatDetector:
    """A detector has a budget of model calls, so each erasure needs a new one."""

    def __init__(self, encoder: Encoder, judge: RepeatJudge | None, person: str) -> None:
        self._encoder = encoder
        self._judge = judge
        self._person = person
        self._calls_left = _MOST_CALLS

    async def repeats(self, doubts: Sequence[Doubt]) -> list[bool]:
        """Returns whether each text repeats what is erased.

        The judge decides. Without its verdict, a text counts as a repeat if an erased statement was recalled for it, or
        if it shares an uncommon word with one.
        """
        verdicts = [doubt.was_recalled or await self._shares_a_word(doubt) for doubt in doubts]
        # Texts that would otherwise stay are judged first, since keeping one by mistake is a leak.
        order = sorted(range(len(doubts)), key=lambda position: (verdicts[position], -position))
        batches = list(_batches(doubts, order))[: self._calls_left] if self._judge else []
        self._calls_left -= len(batches)

        async def judge(batch: list[int]) -> None:
            assert self._judge
            erased = list(dict.fromkeys(statement for position in batch for statement in doubts[position].erased))
            with suppress(ModelUnavailable, TimeoutError):
                async with asyncio.timeout(_SECONDS_TO_JUDGE):
                    answers = await self._judge.reveals(self._person, erased, [doubts[position] for position in batch])
                for index, position in enumerate(batch):
                    verdicts[position] = answers.get(index, verdicts[position])

        await asyncio.gather(*map(judge, batches))
        return verdicts

    async def _shares_a_word(self, doubt: Doubt) -> bool:
        """Returns whether the text has an uncommon word that is in an erased statement and in no other source."""
        await asyncio.sleep(0)  # a large erasure must not hold up the event loop
        erased_words = [word for word in words("\n".join(doubt.erased)) if not is_stop_word(word)]
        network = await self._encoder.network()
        if network:
            erased_words = [
                word for word in erased_words if min(map(network.rarity, (word, word.title()))) >= _UNCOMMON
            ]
        shared = Keywords.of(*erased_words).found_in(doubt.text)
        return bool(shared) and shared.found_in("\n".join(doubt.staying)) != shared


def _batches(doubts: Sequence[Doubt], order: Sequence[int]) -> Iterator[list[int]]:
    """Yields the positions of as many doubts as one call can read. A doubt that is too long by itself is skipped."""
    batch, texts = list[int](), set[str]()
    for position in order:
        needed = {doubts[position].text, doubts[position].request, *doubts[position].erased}
        if sum(map(len, needed)) > _CHARACTERS_PER_CALL:
            continue
        if sum(map(len, texts | needed)) > _CHARACTERS_PER_CALL or len(batch) == _DOUBTS_PER_CALL:
            yield batch
            batch, texts = [], set()
        batch.append(position)
        texts |= needed
    if batch:
        yield batch
