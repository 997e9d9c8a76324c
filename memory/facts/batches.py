"""The two ways to divide unread messages among a model's calls: a person's burst, or a stretch of a whole place."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby, takewhile
from typing import Literal, Protocol

from memory.errors import ModelUnavailable
from memory.facts.passages import EARLIER_MESSAGES, Passages
from memory.facts.reader import Judge, Passage, Reader, TalkFindings, TalkReader
from memory.facts.rooms import RoomRules
from memory.messages.episodes import Episodes, main_sentences
from memory.messages.unread import unread_talk
from memory.scope import Scope
from memory.storage.store import Document
from memory.types import Entry

_CHARACTERS = 8000  # A longer message is read by itself.

Extent = Literal["context", "stored", "lines"]
"""What the model sees beside a batch: all its context, only what the reader adds of its own, or nothing."""


class Batches(Protocol):
    @property
    def size(self) -> int:
        """The most messages in a batch."""

    @property
    def unread(self) -> Document:
        """The filter for the entries that wait."""

    @property
    def marks(self) -> Mapping[str, str]:
        """The fields to unset on an entry as soon as it has been read, even if it has statements to reconcile."""

    def first(self, waiting: Sequence[Entry]) -> list[Entry]:
        """Returns the batch that starts with the oldest waiting message."""

    async def read(self, batch: Sequence[Entry], extent: Extent) -> TalkFindings | None: ...

    def judge(self) -> Judge: ...


@dataclass(frozen=True)
class Bursts:
    """Each call reads one person's messages in one conversation."""

    scope: Scope
    conversation: str
    reader: Reader | None
    passages: Passages
    size: int = 20

    @property
    def unread(self) -> Document:
        return {**self.scope.here(), "conversation": self.conversation, "unread": True}

    @property
    def marks(self) -> Mapping[str, str]:
        return {}

    def first(self, waiting: Sequence[Entry]) -> list[Entry]:
        _, same_day = next(groupby(waiting, lambda entry: entry.at.date()))
        return _as_many_as_fit([entry for entry in same_day if entry.person == waiting[0].person])

    async def read(self, batch: Sequence[Entry], extent: Extent) -> TalkFindings | None:
        reader = self._available_reader()
        statements = await reader.extract(
            await self.passages.of(self.scope, batch) if extent == "context" else _bare(batch, extent)
        )
        return None if statements is None else TalkFindings(statements)

    def judge(self) -> Judge:
        return self._available_reader()

    def _available_reader(self) -> Reader:
        if self.reader is None:
            raise ModelUnavailable("There is no model to learn with.")
        return self.reader


@dataclass(frozen=True)
class Stretches:
    """Each call reads everyone's messages in all of a place's threads, and summarises them."""

    scope: Scope
    reader: TalkReader
    passages: Passages
    episodes: Episodes
    rules: RoomRules
    size: int = 80

    @property
    def unread(self) -> Document:
        return unread_talk(self.scope)

    @property
    def marks(self) -> Mapping[str, str]:
        return {"untracked": ""}

    def first(self, waiting: Sequence[Entry]) -> list[Entry]:
        """Talk that is hidden from a newcomer is read apart, so that it cannot get into a fact that they can see."""

        def is_shown(entry: Entry) -> bool:
            return self.scope.may_show(entry.room, entry.at)

        return _as_many_as_fit(list(takewhile(lambda entry: is_shown(entry) == is_shown(waiting[0]), waiting)))

    async def read(self, batch: Sequence[Entry], extent: Extent) -> TalkFindings | None:
        passage = await self._passage(batch) if extent == "context" else _bare(batch, extent)
        reading = await self.reader.read(passage)
        if reading is None or not passage.to_summarise:
            return reading
        shown = [*(entry.id for entry in passage.lines), *(fact.id for fact in passage.known), *reading.also_shown]

        async def on_stored() -> None:
            if reading.on_stored:
                await reading.on_stored()
            for index, stretch in enumerate(passage.to_summarise):
                if summary := reading.summaries.get(index):
                    await self.episodes.close(self.scope, stretch, summary, shown)
                elif index not in reading.summaries:
                    await self.episodes.close(self.scope, stretch, main_sentences(stretch))

        return replace(reading, on_stored=on_stored)

    def judge(self) -> Judge:
        return self.reader

    async def _passage(self, batch: Sequence[Entry]) -> Passage:
        # In a room, a request and its answer may be far apart. A long stretch is mostly its own context.
        is_short = self.scope.room is not None and len(batch) <= EARLIER_MESSAGES
        passage = await self.passages.of(self.scope, batch, EARLIER_MESSAGES * (2 if is_short else 1))
        stretches = await self.episodes.due_with(self.scope, batch, self.rules)
        listed = {entry.id for entry in passage.lines}
        others = [entry for stretch in stretches for entry in stretch if entry.id not in listed]
        return passage.model_copy(update={"earlier": (*others, *passage.earlier), "to_summarise": tuple(stretches)})


def _bare(batch: Sequence[Entry], extent: Extent) -> Passage:
    return Passage(person=batch[0].person, messages=tuple(batch), lines_only=extent == "lines")


def _as_many_as_fit(entries: Sequence[Entry]) -> list[Entry]:
    sizes = accumulate(len(entry.text) for entry in entries)
    return [entry for entry, size in zip(entries, sizes, strict=True) if size <= _CHARACTERS or entry is entries[0]]
