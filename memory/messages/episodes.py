"""Summarises each finished stretch of talk as an episode, so that a prompt need not grow with the history."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import pairwise, takewhile

from memory.clock import Clock
from memory.errors import ModelUnavailable
from memory.facts.reader import Summariser, Summary
from memory.facts.rooms import RoomRules
from memory.messages.log import read_entry, storable
from memory.messages.unread import awaits_reading
from memory.scope import Scope, within
from memory.search.store import SearchDocument, SearchStore
from memory.storage.schema import EPISODES, LOG
from memory.storage.store import Document, Store, distinct
from memory.text.speech import assertions
from memory.text.terms import terms
from memory.types import STRETCH, Entry, Episode, new_id

LONGEST = 24
"""Talk that runs on is cut after this many entries, about as many as leave the window."""
_FEWEST_ENTRIES_FOR_A_MODEL = 8
_SUMMARY_CHARACTERS = 600
_KEY_EVENTS = 5
_AT_A_TIME = 1200


def stored_episode(episode: Episode) -> Document:
    return {**episode.model_dump(), "rests_on": [*episode.entries, *episode.context]}


def episode_text(episode: Episode) -> str:
    return " ".join([episode.summary, *episode.key_events])


def episode_listing(episode: Episode, room: str | None) -> SearchDocument:
    text = episode_text(episode)
    # A summary is not corrected when a fact changes, so only deep recall, which looks at the past, finds it.
    listing = SearchDocument(episode.id, episode.id, "episode", text, episode.started_at, room=room, status="archived")
    return listing._replace(drawn_from=episode.drawn_from)


def stretches(entries: Sequence[Entry], now: datetime) -> Iterator[list[Entry]]:
    """Yields the finished stretches in one conversation's entries."""
    stretch: list[Entry] = []
    for entry in entries:
        if stretch and (entry.at - stretch[-1].at >= STRETCH or len(stretch) == LONGEST):
            yield stretch
            stretch = []
        stretch.append(entry)
    if stretch and now - stretch[-1].at >= STRETCH:
        yield stretch


def _is_persons_prose(entry: Entry) -> bool:
    return entry.role == "person" or (entry.role == "command" and not entry.text.startswith(("/", "[")))


def main_sentences(entries: Sequence[Entry]) -> Summary:
    """Summarise without a model: pick the statements that share most words with the rest, and keep their order."""
    statements = [
        (entry.speaker, statement[:200])
        for entry in filter(_is_persons_prose, entries)
        for statement in assertions(entry.text[:2000])
    ]
    usage = Counter(term for _, sentence in statements for term in set(terms(sentence)))
    chosen: list[tuple[str, str]] = []
    for statement in sorted(
        dict.fromkeys(statements), key=lambda statement: -sum(usage[term] ** 0.5 for term in set(terms(statement[1])))
    ):
        if sum(len(speaker) + len(sentence) + 3 for speaker, sentence in [*chosen, statement]) <= _SUMMARY_CHARACTERS:
            chosen.append(statement)
    chosen.sort(key=statements.index)
    return Summary(text=" ".join(f"{speaker}: {sentence}" if speaker else sentence for speaker, sentence in chosen))


class Episodes:
    def __init__(self, store: Store, search_store: SearchStore, clock: Clock) -> None:
        self._store = store
        self._search_store = search_store
        self._clock = clock

    async def latest(
        self, scope: Scope, conversation: str, before: datetime | None = None, limit: int = 3
    ) -> list[Episode]:
        """Returns the last episodes that began before a moment, oldest first."""
        where = {
            **within(scope.space),
            **scope.not_hidden(),
            "conversation": conversation,
            **({"started_at": {"$lt": before}} if before else {}),
        }
        rows = await self._store[EPISODES].find(where, sort=[("ended_at", -1)], limit=limit).to_list()
        return [Episode.model_validate(row) for row in reversed(rows)]

    async def close_finished(
        self, scope: Scope, summariser: Summariser | None, rules: RoomRules, *, leave_unread: bool
    ) -> int:
        closed = 0
        for conversation in await distinct(self._store[LOG], "conversation", {**scope.here(), "unsummarised": True}):
            rows = await self._unsummarised(scope, conversation)
            unread = {row["id"] for row in rows if leave_unread and awaits_reading(row)}
            for stretch in stretches(list(map(read_entry, rows)), self._clock.now()):
                if unread.isdisjoint(entry.id for entry in stretch):
                    summary = await _summarise(await _with_roles(stretch, scope.room, rules), summariser)
                    closed += await self.close(scope, stretch, summary)
        return closed

    async def due_with(self, scope: Scope, messages: Sequence[Entry], rules: RoomRules) -> list[tuple[Entry, ...]]:
        """Returns the stretches that a model should summarise while it reads these messages.

        One that is still running counts if much of it is new, since its lines would otherwise be sent again.
        """
        due, new = [], {entry.id for entry in messages}
        for conversation in dict.fromkeys(entry.conversation for entry in messages):
            rows = await self._unsummarised(scope, conversation)
            entries = list(map(read_entry, takewhile(lambda row: row["id"] in new or not awaits_reading(row), rows)))
            finished = list(stretches(entries, self._clock.now()))
            running = entries[sum(map(len, finished)) :]
            is_mostly_new = sum(entry.id in new for entry in running) >= _FEWEST_ENTRIES_FOR_A_MODEL
            for stretch in [*finished, running] if is_mostly_new else finished:
                is_visible = all(scope.may_show(entry.room, entry.at, entry.drawn_from) for entry in stretch)
                if is_visible and _needs_a_model(stretch) and any(entry.id in new for entry in stretch):
                    due.append(tuple(await _with_roles(stretch, scope.room, rules)))
        return due

    async def _unsummarised(self, scope: Scope, conversation: str) -> list[Document]:
        where = {**scope.here(), "unsummarised": True, "conversation": conversation}
        return await self._store[LOG].find(where, sort=[("at", 1), ("order", 1)], limit=_AT_A_TIME).to_list()

    async def close(
        self, scope: Scope, stretch: Sequence[Entry], summary: Summary, context: Collection[str] = ()
    ) -> bool:
        """Stores a stretch's episode, unless another worker has. `context` is all else that its writer saw."""
        entries = tuple(entry.id for entry in stretch)
        cleared = {value for entry in stretch for value in entry.cleared}
        episode = Episode(
            id=new_id(),
            conversation=stretch[0].conversation,
            summary=storable(summary.text, cleared)[:_SUMMARY_CHARACTERS],
            key_events=tuple(storable(event, cleared)[:150] for event in summary.key_events[:_KEY_EVENTS]),
            started_at=stretch[0].at,
            ended_at=stretch[-1].at,
            entries=entries,
            context=tuple(id for id in context if id not in entries),
            untrusted=any(entry.untrusted for entry in stretch),
            drawn_from=tuple(sorted({room for entry in stretch for room in entry.drawn_from})),
        )
        waiting = {**scope.here(), "id": {"$in": episode.entries}, "unsummarised": True}

        async def work() -> bool:
            # Another worker may have been first, or a message may have been erased while the model wrote.
            if await self._store[LOG].count_documents(waiting) != len(stretch):
                return False
            if context and await self._store[LOG].find_one(
                {**within(scope.space), "id": {"$in": episode.context}, "erased": True}
            ):
                return False
            await self._store[LOG].update_many(waiting, {"$unset": {"unsummarised": ""}})
            if episode.summary:
                await self._store[EPISODES].insert_one({"space": scope.space, **stored_episode(episode)})
                await self._search_store.put([(scope.space, episode_listing(episode, scope.room))])
            return bool(episode.summary)

        return await self._store.transaction(work)


async def _with_roles(stretch: Sequence[Entry], room: str | None, rules: RoomRules) -> Sequence[Entry]:
    """In a moderated room, puts each speaker's role before their name, since a member's words are only their claim."""
    if room is None or not await rules.is_moderated(room):
        return stretch
    spoken = [entry for entry in stretch if entry.role in ("person", "command")]
    admins = {person for person in {entry.person for entry in spoken} if await rules.is_admin(person, room)}
    names = {entry.id: f"[{'admin' if entry.person in admins else 'member'}] {entry.speaker}" for entry in spoken}
    return [entry.model_copy(update={"speaker": names.get(entry.id, entry.speaker)}) for entry in stretch]


def _needs_a_model(stretch: Sequence[Entry]) -> bool:
    # Several replies in a row, such as the confirmations of one request, count as one.
    repeats = sum(first.role == second.role == "assistant" for first, second in pairwise(stretch))
    is_long = len(stretch) - repeats >= _FEWEST_ENTRIES_FOR_A_MODEL
    return (is_long and any(map(_is_persons_prose, stretch))) or len(stretch) == LONGEST


async def _summarise(stretch: Sequence[Entry], summariser: Summariser | None) -> Summary:
    picked = main_sentences(stretch)
    if summariser and _needs_a_model(stretch):
        with suppress(ModelUnavailable):
            return await summariser.summarise(stretch) or picked
    return picked
