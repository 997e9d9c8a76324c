"""Memory's reader: extracting, judging and summarising with whichever model does the background work."""

from collections.abc import Sequence

from bot.infra.models import Models, NoModel, Tier
from bot.infra.models.reader.full import FullReader, RoomTitles
from bot.infra.models.reader.starter import StarterReader
from memory import Entry, Fact, FactComparison, Passage, Reader, Statement, Summary, Verdict

__all__ = ["ModelReader"]


class ModelReader:
    def __init__(self, models: Models, room_titles: RoomTitles | None = None) -> None:
        self._models = models
        self._readers: dict[Tier, Reader] = {
            Tier.FULL: FullReader(models, room_titles),
            Tier.STARTER: StarterReader(models),
        }

    async def extract(self, passage: Passage) -> Sequence[Statement] | None:
        return await self._reader.extract(passage)

    async def judge(self, new: Fact, quote: str, candidates: Sequence[Fact]) -> Sequence[Verdict] | None:
        return await self._reader.judge(new, quote, candidates)

    async def judge_all(self, comparisons: Sequence[FactComparison]) -> Sequence[Sequence[Verdict]] | None:
        return await reader.judge_all(comparisons) if isinstance(reader := self._reader, FullReader) else None

    async def summarise(self, entries: Sequence[Entry]) -> Summary | None:
        return await self._reader.summarise(entries)

    @property
    def _reader(self) -> Reader:
        if (reader := self._readers.get(self._models.background_tier)) is None:
            raise NoModel
        return reader
