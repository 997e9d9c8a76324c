"""Runs and undoes a dream: a background pass that tidies a space's facts and publishes them to its wiki.

Whatever changes is marked with `dream_at`, and loses the mark in the transaction that publishes it. So a dream reads
only what changed, and one that was cut short goes on where it stopped.
"""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from memory.consolidation import tidying, wiki
from memory.consolidation.prose import PageWriter
from memory.consolidation.publisher import UNPUBLISHED, WikiPublisher
from memory.documents import Saved
from memory.errors import ModelUnavailable
from memory.facts import policy
from memory.facts.candidates import Candidates, Proposal, with_other_names
from memory.facts.fading import fade
from memory.facts.reader import Judge
from memory.facts.repository import FactRepository, reference
from memory.facts.rooms import limits_on
from memory.facts.views import at_moment, seen_from
from memory.pages import Pages
from memory.pages.scrubbing import keep_deleted
from memory.scope import Scope, audience, person_space, within
from memory.storage.schema import DOCUMENTS, DREAM_STEPS, DREAMS, FACTS, REVISIONS
from memory.storage.store import Document, distinct
from memory.types import Fact, OnChange, Record, new_id

_BATCH = 50
_DREAMS_KEPT = 10


class Dream(Record):
    """The report of one dream. It holds only counts, so erasure need not touch it."""

    id: str
    at: datetime
    state: str = "running"  # then "done", and perhaps "undone"
    counts: dict[str, int] = {}
    """How many things were read, merged, questioned, redated, archived and judged, and how many pages changed."""
    more: bool = False
    """The budget ran out before the work did."""
    number: int | None = None
    """The dream's number in the list that was last shown."""


async def _never_pause() -> None:
    pass


@dataclass(frozen=True)
class ConsolidationOptions:
    """How to dream. `pause` runs between steps, and may raise to end the attempt."""

    judge: Judge | None = None
    zone: str = "UTC"
    words: wiki.WikiWording = wiki.english
    on_change: OnChange | None = None
    pause: Callable[[], Awaitable[None]] = _never_pause
    most_changes: int = 2000
    most_calls: int = 30
    writer: PageWriter | None = None


class Consolidator:
    def __init__(self, fact_repository: FactRepository, candidates: Candidates, pages: Pages, fact_budget: int) -> None:
        self._fact_repository = fact_repository
        self._store = fact_repository.store
        self._facts = fact_repository.store[FACTS]
        self._candidates = candidates
        self._pages = pages
        self._fact_budget = fact_budget
        self.wiki = WikiPublisher(fact_repository, pages)

    async def dream(self, scope: Scope, options: ConsolidationOptions | None = None) -> Dream | None:
        """Returns the report, or None if there was nothing new. It is slow, so never run it in a transaction."""
        scope, options = scope.with_all_talk, options or ConsolidationOptions()
        unfinished = await self._store[DREAMS].find_one({"space": scope.space, "state": "running"})
        id = unfinished["id"] if unfinished else new_id()
        spent = Counter(unfinished.get("counts", {}) if unfinished else {})
        if scope.private:
            await fade(
                self._fact_repository,
                scope.person,
                self._fact_budget,
                partial(self._record_step, scope, id, "archived"),
            )
        unjudged = {"space": scope.space, "unjudged": True}
        with suppress(ModelUnavailable):  # unprocessed facts keep `dream_at`, so the next run reads them
            for fact in await self._fact_repository.read(unjudged, limit=options.most_changes) if options.judge else ():
                if spent["judged"] < options.most_calls:
                    await options.pause()
                    spent["judged"] += await self._compare(scope, id, fact, options)
        while spent["read"] < options.most_changes:
            await options.pause()
            if not (read := await self._store.transaction(partial(self._publish, scope, id, options))):
                break
            spent["read"] += read
        if writer := options.writer:
            with suppress(ModelUnavailable):  # the pages keep their mark, so the next run writes them
                for page in await self.wiki.waiting_for_prose(scope, options.most_calls - spent["written"]):
                    await options.pause()
                    if await self.wiki.write_prose(scope, page, writer, options.words, id):
                        await self._store.transaction(partial(self._count, scope, id, "written", 1))
                        spent["written"] += 1
        more = spent["read"] >= options.most_changes or max(spent["judged"], spent["written"]) >= options.most_calls
        this = {"space": scope.space, "id": id}
        pages = len(await distinct(self._store[REVISIONS], "page", {"space": scope.space, "commit": id}))
        await self._store[DREAMS].update_one(this, {"$set": {"state": "done", "more": more, "counts.pages": pages}})
        row = await self._store[DREAMS].find_one(this)
        return Dream.model_validate(row) if row else None

    async def latest(self, scope: Scope) -> Dream | None:
        row = await self._store[DREAMS].find_one({"space": scope.space}, sort=[("id", -1)])
        return Dream.model_validate(row) if row else None

    async def recent(self, scope: Scope) -> list[Dream]:
        """Returns the dreams that are still kept, newest first."""
        rows = self._store[DREAMS].find({"space": scope.space}, sort=[("id", -1)], limit=_DREAMS_KEPT)
        return [Dream.model_validate(row) async for row in rows]

    async def number(self, scope: Scope) -> list[Dream]:
        """Number the `recent` dreams for a list, and return them. Each keeps its number until the next list."""
        dreams = await self.recent(scope)
        for number, dream in enumerate(dreams, 1):
            await self._store[DREAMS].update_one({"space": scope.space, "id": dream.id}, {"$set": {"number": number}})
        return dreams

    async def numbered(self, scope: Scope, number: int) -> Dream | None:
        """Returns the dream with this number in the last list. If none was ever listed, 1 is the latest."""
        dreams = await self.recent(scope)
        return ({dream.number: dream for dream in dreams if dream.number} or dict(enumerate(dreams, 1))).get(number)

    async def undo(self, scope: Scope, dream: str | None = None) -> Dream | None:
        """Take back a recent dream: by default, the latest that still stands. What has changed since is left."""

        async def work() -> Dream | None:
            recent = await self.recent(scope)
            last = next((report for report in recent if report.state != "undone" and dream in (None, report.id)), None)
            if last is None or last.state != "done":
                return None
            where = {"space": scope.space, "dream": last.id}
            for step in await self._store[DREAM_STEPS].find(where, sort=[("id", -1)]).to_list():
                await self._undo_step(step)
            await self.wiki.unpublish(scope.with_all_talk, last.id)
            await self._store[DREAMS].update_one({"space": scope.space, "id": last.id}, {"$set": {"state": "undone"}})
            return last

        return await self._store.transaction(work)

    async def _compare(self, scope: Scope, dream: str, seen: Fact, options: ConsolidationOptions) -> int:
        """Look for a fact's duplicates and contradictions. Returns how many model calls that took."""
        fact, others = await self._fact_repository.one(reference(seen)), []
        if fact and fact.status == "current":
            near = await self._candidates.of(Proposal(fact, fact.text, scope.room))
            visible = [other for other in near.facts if scope.private or scope.room in other.rooms]
            as_known, *visible = await self._fact_repository.as_known_in(scope, [fact, *visible])
            others = tidying.suspects(fact, visible) if as_known.live else []
        verdicts = None
        if fact and others and options.judge:
            new, *visible_others = (
                with_other_names(seen_from(each, scope.room), near.entities) for each in (fact, *others)
            )
            verdicts = await options.judge.judge(new, new.text, visible_others)

        async def work() -> None:
            for verdict in verdicts or ():
                if fact and 0 <= verdict.candidate < len(others):
                    pair = [fact, others[verdict.candidate]]
                    if [await self._fact_repository.one(reference(other)) for other in pair] != pair:
                        continue
                    if verdict.relation == "same" and verdict.sure and tidying.may_merge(*pair):
                        await self._apply(scope, dream, "merged", pair, tidying.merged(*pair))
                    elif verdict.relation in ("replaces", "retracts"):
                        await self._question(scope, dream, pair, options)
            if verdicts is not None or not others:  # with no usable answer, the next dream asks again
                await self._mark([fact or seen], {"$unset": {"unjudged": ""}})
            if others:
                await self._count(scope, dream, "judged", 1)

        await self._store.transaction(work)
        return int(bool(others))

    async def _question(self, scope: Scope, dream: str, pair: Sequence[Fact], options: ConsolidationOptions) -> None:
        """Ask whoever said the newer of two contradicting facts, unless they may not change the older."""
        older, newer = sorted(pair, key=lambda fact: fact.said_at)
        limits = await limits_on(self._fact_repository.rules, newer.person, older, newer, newer.rooms)
        asked = {"space": person_space(newer.person), "old.version": older.version, "new.version": newer.version}
        if not (limits.is_protected or await self._fact_repository.questions(asked)):
            plan = tidying.questioned(older, newer, limits, scope.room)
            await self._fact_repository.apply(plan, pair[0].person, scope.room, options.on_change, undoable=False)
            await self._record_step(scope, dream, "questioned", pair, plan.writes)

    async def _publish(self, scope: Scope, dream: str, options: ConsolidationOptions) -> int:
        """Tidy and publish one batch of changed facts and documents. Returns how many were read."""
        now = self._fact_repository.clock.now()
        due = {"space": scope.space, "dream_at": {"$lte": now}}
        for row in await self._facts.find({**due, "status": "current", "spared": None}, limit=_BATCH).to_list():
            await self._tidy(scope, dream, Fact.model_validate(row), options.zone)
            await self._facts.update_one({"space": scope.space, "_id": row["_id"]}, {"$set": {"spared": "mended"}})
        ready = {**due, "$or": [{"spared": {"$ne": None}}, {"status": {"$ne": "current"}}]}
        facts = [at_moment(Fact.model_validate(row), now) async for row in self._facts.find(ready, limit=4 * _BATCH)]
        documents = [Saved.model_validate(row) async for row in self._store[DOCUMENTS].find(due, limit=_BATCH)]
        if not facts and not documents:
            return 0
        await self.wiki.publish(scope, facts, documents, options.zone, options.words, dream)
        await self._mark_published(scope, facts, options.zone)
        done = {"space": scope.space, "id": {"$in": [saved.id for saved in documents]}}
        await self._store[DOCUMENTS].update_many(done, {"$unset": {"dream_at": "", UNPUBLISHED: ""}})
        await self._count(scope, dream, "read", len(facts) + len(documents))
        return len(facts) + len(documents)

    async def _tidy(self, scope: Scope, dream: str, seen: Fact, zone: str) -> None:
        """Do the tidying that needs no model: replace a stale "tomorrow" with its date, or merge an exact duplicate."""
        fact, now = await self._fact_repository.one(reference(seen)), self._fact_repository.clock.now()
        if fact is None or fact.status != "current":
            return None
        if (stale := tidying.stale_from(fact, zone)) and stale <= now and (both := tidying.redated(fact, zone, now)):
            await keep_deleted(self._store, list(audience(fact.person, fact.rooms)), fact.version, both[-1].version)
            return await self._apply(scope, dream, "redated", [fact], both)
        alike = await self._facts.find_one({**reference(fact), "space": scope.space}, {"likeness": 1}) or {}
        twins = {"space": scope.space, "likeness": alike.get("likeness", ""), "version": {"$ne": fact.version}}
        for other in await self._fact_repository.read({**twins, "status": "current"}):
            if (twin := await self._fact_repository.one(reference(other))) and tidying.is_twin(fact, twin):
                return await self._apply(scope, dream, "merged", [fact, twin], tidying.merged(fact, twin))

    async def _mark_published(self, scope: Scope, facts: Sequence[Fact], zone: str) -> None:
        """Clear the facts' marks. Each is read again when it changes or expires, or its relative date goes stale."""
        now, here = self._fact_repository.clock.now(), {"space": scope.space}
        published = {**here, "version": {"$in": [fact.version for fact in facts]}}
        await self._facts.update_many(published, {"$unset": {"dream_at": "", UNPUBLISHED: ""}})
        for fact in facts:
            if times := [
                at for at in (tidying.stale_from(fact, zone), fact.expires_at) if fact.live and at and at > now
            ]:
                wake = {"$set": {"dream_at": min(times)}, "$unset": {"spared": ""}}
                await self._facts.update_one({**here, "version": fact.version}, wake)

    async def _apply(self, scope: Scope, dream: str, what: str, before: Sequence[Fact], after: Sequence[Fact]) -> None:
        await self._fact_repository.save(after)
        for old in before:
            if old.rooms and old.version != after[-1].version:
                await self._fact_repository.carry_overrides(old, after[-1])
        await self._record_step(scope, dream, what, before, after)

    async def _record_step(
        self, scope: Scope, dream: str, what: str, before: Sequence[Fact], after: Sequence[Fact]
    ) -> None:
        """Keep what undoing a step will need."""
        if not after:
            return
        ids = [id for fact in before for id in (fact.id, fact.version, *(source.entry for source in fact.sources))]
        sides = {"before": [fact.model_dump() for fact in before], "after": [fact.model_dump() for fact in after]}
        await self._store[DREAM_STEPS].insert_one(
            {"space": scope.space, "id": new_id(), "dream": dream, "rests_on": ids, **sides}
        )
        await self._mark(after, {"$unset": {"unjudged": ""}})
        await self._count(scope, dream, what, len(after) if what == "archived" else 1)

    async def _count(self, scope: Scope, dream: str, what: str, count: int) -> None:
        begun = {"state": "running", "at": self._fact_repository.clock.now()}
        this = {"space": scope.space, "id": dream}
        noted = await self._store[DREAMS].update_one(
            this, {"$inc": {f"counts.{what}": count}, "$setOnInsert": begun}, upsert=True
        )
        if noted.upserted_id:
            others = {"$nin": [dream, *(kept.id for kept in await self.recent(scope))]}
            await self._store[DREAMS].delete_many({"space": scope.space, "id": others})
            await self._store[DREAM_STEPS].delete_many({"space": scope.space, "dream": others})

    async def _mark(self, facts: Sequence[Fact], update: Document) -> None:
        spaces = {space for fact in facts for space in audience(fact.person, fact.rooms)}
        await self._facts.update_many({**within(*spaces), "version": {"$in": [f.version for f in facts]}}, update)

    async def _undo_step(self, step: Document) -> None:
        before, after = ([Fact.model_validate(document) for document in step[side]] for side in ("before", "after"))
        for fact in after:
            now = await self._fact_repository.one(reference(fact))
            if now is None or (now.status, now.sources, now.rooms) != (fact.status, fact.sources, fact.rooms):
                return
        opened = [policy.withdrawn(fact) for fact in after if fact.version not in {old.version for old in before}]
        await self._fact_repository.save([*opened, *before])
        await self._fact_repository.drop_questions(before)
        await self._mark(before, {"$set": {"spared": "undone"}, "$unset": {"unjudged": ""}})
