"""Reading facts, and the changes to them that need no model."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from datetime import date, datetime, timedelta
from itertools import groupby

from rapidfuzz import fuzz

from memory.errors import NotFound, NotPermitted
from memory.facts import overrides, policy
from memory.facts.repository import FactRepository, reference
from memory.facts.rooms import Limits, is_claim, limits_on, quotable, quotable_change, with_pin
from memory.facts.undoing import order_of, undo_last, undo_one
from memory.facts.views import change_seen_from, changed, seen_by, seen_from, shared_with
from memory.messages.log import Log
from memory.scope import Scope, person_space, within
from memory.search.fast import Search
from memory.storage.schema import QUESTIONS
from memory.storage.store import Document
from memory.text.matching import Keywords
from memory.text.normalization import fold
from memory.types import LIVE, OCCASIONS, Change, ConflictChoice, ConflictQuestion, Entry, Fact, OnChange, Status

_TYPO_SIMILARITY = 85
_ENDED = ["replaced", "retracted"]
_LAST_DAY = date(9000, 1, 1)


class Facts:
    """Methods that name a fact raise `NotFound` if it is not visible, or (to change it) not the person's."""

    def __init__(self, fact_repository: FactRepository, log: Log, search: Search) -> None:
        self._fact_repository = fact_repository
        self._store = fact_repository.store
        self._log = log
        self._search = search

    async def get(self, scope: Scope, fact: str) -> Fact:
        """Returns the version that holds now, or else the last one."""
        return _latest(await self.history(scope, fact))

    async def own(self, scope: Scope, fact: str) -> Fact:
        """Like `get`, but only for the person's own fact. It is complete, so it may hold what a room must not hear."""
        seen = await self.get(scope, fact)
        whole = await self._fact_repository.one(reference(seen)) if seen.person == scope.person else None
        if whole is None:
            raise NotFound("That fact is someone else's.")
        return whole

    async def find(self, scope: Scope, words: str, limit: int = 5, *, everyone: bool = False) -> Sequence[Fact]:
        """Returns the facts with these words, and then close ones. An old version's words find the latest version."""
        searched = scope if everyone else Scope(scope.person, scope.room, since=scope.since)
        indexes = [*(await self._search.indexes(searched)).values()]
        person = None if everyone else scope.person
        items = await self._search.find_facts(indexes, words, 4 * limit + 20, person)
        keywords = Keywords.of(words)
        ids = [item.id for item in items if keywords.occur_in(item.text)] + [
            item.id
            for item in items
            if item.relevant or fuzz.partial_ratio(words, item.text, processor=fold) >= _TYPO_SIMILARITY
        ]
        ids = [*dict.fromkeys(ids)][:limit]
        versions = await self._fact_repository.read_in(scope, {**_whose(scope, everyone), "id": {"$in": ids}})
        return [
            _latest(history) for fact in ids if (history := [version for version in versions if version.id == fact])
        ]

    async def history(self, scope: Scope, fact: str, *, linked: bool = False) -> Sequence[Fact]:
        """Returns every visible version, oldest first. `linked` adds what overrides it, and what it overrides."""
        versions = await self._fact_repository.read_in(scope, {**scope.visible(), "id": fact})
        # A disputed fact has an id of its own until it is accepted as the next version of another.
        if not versions and (successor := await self._fact_repository.one({**scope.visible(), "version": fact})):
            versions = await self._fact_repository.read_in(scope, {**scope.visible(), "id": successor.id})
        if not versions:
            raise NotFound("There is no such fact here.")
        if linked and (others := {other.id for other in await self._fact_repository.linked(scope, versions)}):
            return await self._fact_repository.read_in(
                scope, {**scope.visible(), "id": {"$in": [versions[0].id, *others]}}
            )
        return versions

    async def evidence(self, scope: Scope, fact: str, *, linked: bool = False) -> Sequence[Entry]:
        """Returns the visible messages behind every version, oldest first."""
        versions = await self.history(scope, fact, linked=linked)
        return await self._log.get(
            scope, {source.entry for version in versions for source in (*version.sources, version.closed_by) if source}
        )

    async def as_of(self, scope: Scope, moment: datetime, *, everyone: bool = False) -> Sequence[Fact]:
        """Returns the person's facts that were true at a moment, and with `everyone`, other people's too."""
        begun = await self._fact_repository.read_in(scope, {**_whose(scope, everyone), "valid_from": {"$lte": moment}})
        return [fact for fact in begun if (end := fact.valid_to or fact.expires_at) is None or end > moment]

    async def changes_since(self, scope: Scope, moment: datetime, *, everyone: bool = False) -> Sequence[Change]:
        """Returns what began, changed or ended after a moment, oldest first."""
        after = [{name: {"$gte": moment}} for name in ("valid_from", "valid_to", "expires_at")]
        found = await self._fact_repository.read_in(scope, {**_whose(scope, everyone), "$or": after})
        versions = [fact for fact in found if not _never_held(fact)]
        dated: list[tuple[datetime, Change]] = []
        for _, group in groupby(sorted(versions, key=lambda fact: fact.id), lambda fact: fact.id):
            chain = [*group]
            for old, new in zip([None, *chain], [*chain, None], strict=True):
                if new and new.valid_from >= moment:
                    change = Change(kind="replaced" if old else "added", person=new.person, old=old, new=new)
                    dated.append((new.valid_from, change_seen_from(change, scope.room)))
                elif old and old.valid_to and not new:
                    dated.append(
                        (
                            old.valid_to,
                            change_seen_from(Change(kind="retracted", person=old.person, old=old), scope.room),
                        )
                    )
        return [change for _, change in sorted(dated, key=lambda pair: pair[0])]

    async def upcoming(self, scope: Scope, until: datetime | None = None, *, everyone: bool = False) -> Sequence[Fact]:
        """Returns the facts whose event is still to come, soonest first."""
        now = self._fact_repository.clock.now()
        where = {
            **_whose(scope, everyone),
            "status": {"$in": LIVE},
            "event_at": {"$gt": now - timedelta(days=1), **({"$lte": until} if until else {})},
        }
        facts = await self._fact_repository.read_in(scope, where, [("event_at", 1)])
        return [fact for fact in facts if fact.live and fact.event_at and (fact.all_day or fact.event_at >= now)]

    async def events(
        self, scope: Scope, first: date, last: date = date.max, *, told_in: Collection[str] = ()
    ) -> Sequence[Fact]:
        """Returns everyone's visible facts whose `calendar_event` may take place on these days, or a day beside them.

        It also returns the versions that the log entries `told_in` gave, even if they have ended since.
        """
        day = timedelta(days=1)  # The days are the reader's, and an event has its own zone.
        may_be_then = {
            "status": {"$nin": _ENDED},
            "calendar_event.last_day": {"$gte": (first - day).isoformat()},
            "$or": [
                {"event_at": None},
                {"calendar_event.start": {"$lt": (min(last, _LAST_DAY) + 2 * day).isoformat()}},
            ],
        }
        told = [{"sources.entry": {"$in": list(told_in)}, "calendar_event": {"$ne": None}}] if told_in else []
        facts = await self._fact_repository.read_in(scope, {"$and": [scope.visible(), {"$or": [may_be_then, *told]}]})
        return [
            fact for fact in facts if fact.status not in _ENDED or any(each.entry in told_in for each in fact.sources)
        ]

    async def occasions(self, scope: Scope, *, everyone: bool = False) -> Sequence[Fact]:
        """Returns the facts that give the date of a birthday or an anniversary."""
        label = {"$regex": f"^(?:{'|'.join(OCCASIONS)})$", "$options": "i"}
        where = {**_whose(scope, everyone), "status": {"$in": LIVE}, "$or": [{"event": label}, {"attribute": label}]}
        return [fact for fact in await self._fact_repository.read_in(scope, where) if fact.live]

    async def pin(self, scope: Scope, fact: str, pinned: bool = True) -> Fact:
        """A pinned fact never fades. Pinning brings one back from the archive. A private pin shows in no room.

        Raises `NotPermitted` if that would change a pin in a moderated room of which the person is no admin.
        """

        async def pin(old: Fact) -> Fact:
            rules = self._fact_repository.rules
            return await self._save(await with_pin(rules, scope.person, old, scope.room, pinned=pinned))

        return await self._update(scope, fact, pin)

    async def share(self, scope: Scope, fact: str, room: str) -> Fact:
        """Let a room see this version, without its private sources or its past."""

        async def share(old: Fact) -> Fact:
            is_new_claim = room not in old.rooms and await is_claim(self._fact_repository.rules, scope.person, room)
            shared = shared_with(old, room, scope.room, self._fact_repository.clock.now())
            return await self._save(changed(shared, claimed_in=(*old.claimed_in, room)) if is_new_claim else shared)

        return await self._update(scope, fact, share)

    async def unshare(self, scope: Scope, fact: str, room: str) -> Fact:
        """Take every version of a fact from a room."""

        async def unshare(latest: Fact) -> Fact:
            for version in await self._fact_repository.read(
                {**within(person_space(scope.person)), "id": latest.id, "rooms": room}
            ):
                kept = await self._fact_repository.withdraw_from(version, room)
                latest = kept if kept.version == latest.version else latest
            return latest

        return await self._update(scope, fact, unshare)

    async def doubt(self, scope: Scope, fact: str, doubted: bool = True) -> None:
        """Mark a fact as disputed, since a source that it echoes now says otherwise; or lift that mark."""

        async def work() -> None:
            status = "current" if doubted else "disputed"
            visible = await self._fact_repository.one({**scope.visible(), "id": fact, "status": status})
            whole = await self._fact_repository.one(reference(visible)) if visible else None
            questions = await self._fact_repository.questions(Scope(whole.person).own()) if whole else []
            if whole and all(
                whole.version not in (question.old.version, question.new.version) for question in questions
            ):
                await self._fact_repository.save([changed(whole, status="disputed" if doubted else "current")])

        await self._store.transaction(work)

    async def retract(self, scope: Scope, fact: str, on_change: OnChange | None = None) -> Change:
        """The person takes back a fact of their own. `undo` restores it."""

        async def work() -> Change:
            old = await self.own(scope, fact)
            limits = await limits_on(self._fact_repository.rules, scope.person, old, None, old.rooms)
            if limits.refusing and not old.is_personal:
                raise NotPermitted(limits.refusing[0])
            closed = changed(old, status="retracted", valid_to=self._fact_repository.clock.now())
            plan = policy.Plan([closed], [Change(kind="retracted", person=scope.person, old=closed)])
            return (await self._fact_repository.apply(plan, scope.person, scope.room, on_change))[0]

        return await self._store.transaction(work)

    async def questions(self, scope: Scope) -> Sequence[ConflictQuestion]:
        """Returns the person's open questions that may be asked here."""
        rules, found = self._fact_repository.rules, []
        for question in await self._open_questions(scope, {}):
            sides = {side: _as_seen_by(scope, getattr(question, side), question.room) for side in ("old", "new")}
            found.append(
                question.model_copy(update={side: await quotable(rules, scope, sides[side]) for side in sides})
            )
        return found

    async def answer(
        self, scope: Scope, question: str, choice: ConflictChoice, on_change: OnChange | None = None
    ) -> Change:
        """Settle a conflict with the person's choice. Raises `NotFound` if it is already settled."""

        async def work() -> Change:
            row = await self._store[QUESTIONS].find_one({**_asked_in(scope), "id": question})
            asked = await self._open_questions(scope, {"id": question})
            if not (row and asked):
                raise NotFound("That question is already settled.")
            plan = await self._plan_for_answer(asked[0].model_copy(update={"person": scope.person}), choice)
            [change] = await self._fact_repository.apply(plan, scope.person, row["room"], None)
            await self._fact_repository.close_question(row)
            return await _report(change, on_change)

        return await self._store.transaction(work)

    async def undo(
        self, scope: Scope, on_change: OnChange | None = None, *, since: datetime | None = None
    ) -> Change | None:
        """Take back the person's last change, or in a room their last one there. In the result, `new` holds again."""

        async def work() -> Change | None:
            return await self._report_undone(scope, await undo_last(self._fact_repository, scope, since), on_change)

        return await self._store.transaction(work)

    async def order_of(self, person: str, change: Change) -> int | None:
        """Call it from an `on_change`. It returns what `undo_one` needs, or None if the change cannot be undone."""
        return await order_of(self._fact_repository, person, change)

    async def undo_one(self, scope: Scope, person: str, order: int, on_change: OnChange | None = None) -> Change | None:
        """Take back one change that `person` made. Returns None if a later change or an erasure has overtaken it."""

        async def work() -> Change | None:
            change = await undo_one(self._fact_repository, scope, person, order)
            return await self._report_undone(scope, change, on_change)

        return await self._store.transaction(work)

    async def _report_undone(self, scope: Scope, change: Change | None, on_change: OnChange | None) -> Change | None:
        if change is None:
            return None
        seen = await quotable_change(self._fact_repository.rules, change_seen_from(change, scope.room))
        return await _report(seen, on_change)

    async def list(
        self, scope: Scope, statuses: Collection[Status] | None = LIVE, *, everyone: bool = False, limit: int = 0
    ) -> list[Fact]:
        """The person's facts that are visible here, oldest first.

        `statuses=None` gives every version, `everyone` other people's facts too, and `limit` only the newest.
        """
        where = _whose(scope, everyone)
        if statuses is not None:
            where["status"] = {"$in": [*statuses, *(LIVE if set(statuses) - {"archived", *LIVE} else ())]}
        newest = await self._fact_repository.read_in(
            scope, where, [("valid_from", -1), ("learned_at", -1), ("version", -1)], limit
        )
        return [fact for fact in reversed(newest) if statuses is None or fact.status in statuses]

    async def _open_questions(self, scope: Scope, where: Document) -> Sequence[ConflictQuestion]:
        questions = await self._fact_repository.questions({**_asked_in(scope), **where})
        return [question for question in questions if question.may_be_settled_by(scope.person)]

    async def _plan_for_answer(self, question: ConflictQuestion, choice: ConflictChoice) -> policy.Plan:
        rules, person, room = self._fact_repository.rules, question.person, question.room
        if choice not in question.choices_for(person):
            raise NotPermitted(room or "")
        if choice == "both":
            is_anothers = room and question.new.person != person and not question.new.claimed_in
            if room and is_anothers and not question.old.is_personal and await is_claim(rules, person, room):
                raise NotPermitted(room)  # A member would be answering for the admin who contradicted them.
        else:
            holds, rejected = (question.new, question.old) if choice == "new" else (question.old, question.new)
            limits = await limits_on(rules, person, rejected, holds, holds.rooms)
            # In private, someone else's word about themselves ends only for the one who answers.
            if not holds.rooms and rejected.is_own_word_against(person):
                return overrides.answered(question, choice, Limits())
            if limits.refusing:
                raise NotPermitted(limits.refusing[0])
            # An override is stored on the fact that holds, so it must be the person's own.
            if limits.unaware and holds.person == person:
                return overrides.answered(question, choice, limits)
        return policy.answered(question, choice, self._fact_repository.clock.now())

    async def _update(self, scope: Scope, fact: str, update: Callable[[Fact], Awaitable[Fact]]) -> Fact:
        async def work() -> Fact:
            return seen_from(await update(await self.own(scope, fact)), scope.room)

        return await self._store.transaction(work)

    async def _save(self, fact: Fact) -> Fact:
        await self._fact_repository.save([fact], fact.rooms)
        return fact


def _whose(scope: Scope, everyone: bool) -> Document:
    return scope.visible() if everyone else scope.own()


def _asked_in(scope: Scope) -> Document:
    return {**within(person_space(scope.person)), **({"room": scope.room} if scope.room else {})}


def _as_seen_by(scope: Scope, fact: Fact, asked_in_room: str | None) -> Fact:
    return seen_from(fact, scope.room) if fact.person == scope.person else seen_by(fact, scope.person, asked_in_room)


def _never_held(fact: Fact) -> bool:
    """Returns whether the version was withdrawn as never having been true."""
    return fact.status == "retracted" and fact.valid_to == fact.valid_from


def _latest(versions: Sequence[Fact]) -> Fact:
    return max(reversed(versions), key=lambda fact: (fact.live, not _never_held(fact)))


async def _report(change: Change, on_change: OnChange | None) -> Change:
    if on_change:
        await on_change(change)
    return change
