"""`Memory`, the library's entry point. It builds the other parts and exposes them."""

from collections.abc import Collection, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Self

from memory.clock import Clock, SystemClock
from memory.clock_jumps import undo_clock_jump
from memory.consolidation import Consolidator
from memory.documents import Documents
from memory.encoder import EMBEDDER, RERANKER, CrossEncoder, Encoder, Progress
from memory.entities.known import KnownEntity
from memory.entities.service import Entities
from memory.erasure.eraser import Eraser
from memory.facts.candidates import Candidates
from memory.facts.fading import fade
from memory.facts.learner import Learner
from memory.facts.reader import Reader, TalkReader
from memory.facts.reconciler import Correction
from memory.facts.repository import FactRepository
from memory.facts.room_changes import RoomFacts
from memory.facts.rooms import RoomRules
from memory.facts.service import Facts
from memory.facts.style import store_style_wishes
from memory.facts.tracked import TrackedFacts
from memory.graph import Graph
from memory.messages.episodes import Episodes
from memory.messages.imported import ImportedLines
from memory.messages.log import Log
from memory.messages.reactions import Reactions
from memory.messages.unread import UnreadTalk
from memory.pages import Pages
from memory.scope import Scope
from memory.search.cache import IndexCache
from memory.search.carry_over import CarryOver
from memory.search.closest import CloseMatch, closest
from memory.search.deep import Deep
from memory.search.fast import Search
from memory.search.retriever import Retriever
from memory.search.store import SearchStore
from memory.storage.schema import FORMAT
from memory.storage.store import Store
from memory.text.pieces import gist
from memory.transfer.belongings import Belongings
from memory.transfer.people import People
from memory.types import Change, Context, Depth, Entry, Excerpt, Fact, Item, OnChange, Upkeep


class Memory:
    """`learn`, `read_talk`, `remember`, `edit`, `upkeep` and `index_pending` are slow, and run in no transaction."""

    def __init__(
        self, store: Store, clock: Clock, encoder: Encoder, reranker: CrossEncoder, index_bytes: int, fact_budget: int
    ) -> None:
        self.reader: Reader | None = None
        """May be set at any time."""
        self.encoder = encoder
        self.reranker = reranker
        self.search_store = SearchStore(store)
        self._fact_budget = fact_budget
        self._index_cache = IndexCache(self.search_store, encoder, index_bytes)
        self._fact_repository = fact_repository = FactRepository(store, self.search_store, clock)
        self._search = search = Search(self._index_cache, encoder, clock)
        self.log = Log(store, self.search_store, clock, partial(store_style_wishes, fact_repository))
        self.imported = ImportedLines(store)
        self.reactions = Reactions(store, self.log)
        self.facts = Facts(fact_repository, self.log, search)
        self.room_facts = RoomFacts(fact_repository)
        self.tracked = TrackedFacts(fact_repository)
        self.episodes = Episodes(store, self.search_store, clock)
        self.graph = Graph(fact_repository, self.log, search, encoder)
        self.eraser = Eraser(fact_repository, self.facts, self.search_store, self._index_cache, encoder)
        self.documents = Documents(store, self.search_store, clock)
        self.pages = Pages(store, clock)
        self.people = People(fact_repository, self.search_store, Belongings(store, self.documents, self.pages))
        candidates = Candidates(fact_repository, search)
        self.dreams = Consolidator(fact_repository, candidates, self.pages, fact_budget)
        self.unread = UnreadTalk(store)
        self._learner = Learner(fact_repository, self.log, candidates, self.episodes)
        self.entities = Entities(search, self._learner)
        deep = Deep(search, self.facts, self.graph, reranker, clock)
        carry_over = CarryOver(encoder, clock)
        self._retriever = Retriever(
            fact_repository, self.log, self.episodes, self.search_store, search, deep, carry_over
        )

    @classmethod
    async def open(
        cls,
        store: Store,
        *,
        cache: Path,
        clock: Clock | None = None,
        reader: Reader | None = None,
        progress: Progress | None = None,
        patience: float | None = 0,
        preload: bool = True,
        embedder: str = EMBEDDER,
        index_bytes: int = 200_000_000,
        fact_budget: int = 2000,
        wait_for_backlog: bool = True,
    ) -> Self:
        """Prepares FORMAT. With `preload` the embedder starts to load now, and otherwise when it is first needed.

        `progress(name, bytes done, bytes in all)` is called during downloads. `patience` is how many seconds a
        search waits for a model's first download before it does without; None waits for as long as it takes.
        If `wait_for_backlog` is False, `recall` finds what has not yet been embedded by its words alone.
        """
        await store.prepare(FORMAT)
        encoder = Encoder(embedder, cache, progress, patience)
        reranker = CrossEncoder(RERANKER, cache, progress, patience)
        memory = cls(store, clock or SystemClock(), encoder, reranker, index_bytes, fact_budget)
        memory.reader = reader
        memory._retriever.waits_for_backlog = wait_for_backlog
        if preload:
            encoder.start()
        return memory

    @property
    def rules(self) -> RoomRules:
        """Says who can read each room, and who may change its facts. It may be set at any time."""
        return self._fact_repository.rules

    @rules.setter
    def rules(self, rules: RoomRules) -> None:
        self._fact_repository.rules = rules

    @property
    def index_bytes(self) -> int:
        """Returns about how much memory the search indexes hold now."""
        return self._index_cache.size

    async def close(self) -> None:
        await self._index_cache.close()
        await self.encoder.close()
        await self.reranker.close()

    async def recall(
        self,
        scope: Scope,
        query: str,
        depth: Depth | None = None,
        limit: int = 10,
        *,
        zone: str = "UTC",
        speaker: str | None = None,
    ) -> list[Item]:
        """Search, best match first. "fast" leaves out past facts, and "deep" adds the graph and reranks."""
        return await self._retriever.recall(scope, query, depth, limit, zone, speaker)

    async def closest(
        self, scope: Scope, text: str, *, documents: Collection[str], entries: Collection[str], limit: int
    ) -> list[CloseMatch]:
        """Returns the closest to a text among these documents' passages and these log entries, best first."""
        return await closest(self._search, self.encoder, scope, text, documents, entries, limit)

    async def with_disagreements_marked(self, scope: Scope, facts: Sequence[Fact]) -> list[Fact]:
        """Returns the facts to show. One that disagrees with any fact that this place may see is `disputed`."""
        return await self._retriever.with_disagreements_marked(scope, facts)

    async def excerpts(self, scope: Scope, hits: Sequence[Item], query: str, characters: int) -> list[Excerpt]:
        """Returns the messages among `hits`, each with the messages around it."""
        return await self._retriever.excerpts(scope, hits, query, characters)

    async def said_between(
        self, scope: Scope, since: datetime, until: datetime, *, speaker: str | None = None, limit: int = 5000
    ) -> list[Item]:
        """Returns the last `limit` messages and replies between two times, oldest first."""
        return await self._retriever.said_between(scope, since, until, speaker, limit)

    def expect(self, query: str) -> None:
        """Start to embed a message that `context` will soon be given, so that this overlaps with logging it."""
        self.encoder.begin(gist(query))

    async def context(
        self, scope: Scope, conversation: str, query: str, *, budget: int = 3000, zone: str = "UTC", characters: int = 0
    ) -> Context:
        """Returns what this turn's prompt should hold, within `budget` tokens. Log the turn's message first.

        With `characters`, it also has `excerpts`, which for a question with a close match fill the context up to
        that size, or up to a part of it in a short private history. It then has `profiles` too.
        """
        return await self._retriever.context(scope, conversation, query, budget, zone, characters)

    async def profile(self, scope: Scope, of: KnownEntity | None = None) -> list[Item]:
        """Returns the tastes, constraints and standing instructions of someone, or else of the scope's person.

        It has only facts that this place may see, the most binding first.
        """
        return await self._retriever.profile(scope, of)

    async def why(self, scope: Scope, conversation: str) -> list[Item]:
        """Returns what Kith's last reply in this conversation drew on: the recalled items and any safety facts."""
        return await self._retriever.why(scope, conversation)

    async def learn(
        self, scope: Scope, conversation: str, on_change: OnChange | None = None, *, rounds: int | None = None
    ) -> list[Change]:
        """Learn from all that is unread in the conversation, whoever said it. A round reads or reconciles one burst.

        With no reader, raises `ModelUnavailable` if anything waits. Raises `LearningStuck` if the reader has given
        no usable answer for some message, after learning from those that can pass it.
        """
        return await self._learner.learn(scope, conversation, self.reader, on_change, rounds)

    async def read_talk(
        self, scope: Scope, reader: TalkReader, on_change: OnChange | None = None, *, rounds: int | None = None
    ) -> list[Change]:
        """Like `learn`, but one call reads a stretch of the whole place, for all its speakers, and summarises it too.

        It leaves imported messages to `learn`, and those that arrive meanwhile to the next call.
        """
        return await self._learner.read_talk(scope, reader, on_change, rounds)

    async def remember(
        self, scope: Scope, text: str, source: Entry | None = None, on_change: OnChange | None = None
    ) -> list[Change]:
        """Store what a person asks to have remembered; as given if no model answers. Raises `SecretRefused`."""
        return await self._learner.remember(scope, text, source, self.reader, on_change)

    async def remember_as_given(self, scope: Scope, source: Entry) -> list[Change]:
        """Store a logged message as a fact, word for word, with no model call. Raises `SecretRefused`."""
        return await self._learner.remember(scope, source.text, source, None, None)

    async def edit(
        self,
        scope: Scope,
        fact: str,
        text: str,
        source: Entry | None = None,
        on_change: OnChange | None = None,
        *,
        in_every_room: bool = False,
    ) -> list[Change]:
        """Replace a fact's text with exactly this text. No model may overrule the correction.

        The fact is the person's own, or a room's common matter. Rooms that cannot read this place keep the old
        text, unless `in_every_room` is given for the person's own fact. If it only may be a common matter, both texts
        are kept as a disagreement.
        """
        old = await self.facts.get(scope, fact)
        if old.person == scope.person or not (old.is_common or (old.may_be_common and scope.room in old.rooms)):
            old = await self.facts.own(scope, fact)
        correction = Correction(old, in_every_room and old.person == scope.person)
        return await self._learner.remember(scope, text, source, self.reader, on_change, correction)

    async def upkeep(self, scope: Scope, *, leave_unread: bool = False) -> Upkeep:
        """Close finished stretches of talk in this place, and let the person's facts expire, fade and be archived.

        With `leave_unread`, a stretch that has unread messages is left for `read_talk` to summarise.
        """
        faded = await fade(self._fact_repository, scope.person, self._fact_budget)
        episodes = await self.episodes.close_finished(scope, self.reader, self.rules, leave_unread=leave_unread)
        await self.index_pending(scope)
        return faded.model_copy(update={"episodes": episodes})

    async def undo_clock_jump(self) -> None:
        """After a clock that was ahead has been put right: facts that expired or faded too early hold again."""
        await undo_clock_jump(self._fact_repository)

    async def index_pending(self, scope: Scope) -> None:
        """Embed this place's new texts and store their vectors now, so that the next search need not."""
        await self._index_cache.index_pending(scope.space)
