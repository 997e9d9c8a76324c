"""Stores a new fact: finds similar known facts, has them judged, and commits what the policy decides."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import NamedTuple

from memory.entities.known import KnownEntities
from memory.errors import Contended, LearningStuck, NotFound
from memory.facts import overrides, policy
from memory.facts.amounts import differ_in_amount
from memory.facts.candidates import Candidates, Proposal, with_other_names
from memory.facts.private_notes import private_safety_facts, with_owners_asked
from memory.facts.reader import FactComparison, Judge, Verdict
from memory.facts.repository import FactRepository, reference
from memory.facts.rooms import limits_on, with_claims_marked
from memory.facts.views import changed, seen_by
from memory.scope import Scope, audience, person_space
from memory.text.normalization import plain
from memory.types import Change, ConflictQuestion, Fact, OnChange

_ATTEMPTS = 12

TakeWork = Callable[[], Awaitable[bool]]


class Correction(NamedTuple):
    """Names the fact that a person is rewording."""

    old: Fact
    in_every_room: bool = False
    """The old wording ends even in the rooms that cannot read the new one."""


class Reconciler:
    def __init__(self, fact_repository: FactRepository, candidates: Candidates) -> None:
        self._fact_repository = fact_repository
        self._candidates = candidates

    async def reconcile(
        self,
        proposal: Proposal,
        judge: Judge | None,
        on_change: OnChange | None,
        take_work: TakeWork,
        replacing: Correction | None = None,
    ) -> list[Change]:
        """Store a proposed fact, or with `replacing`, make it the next version of that one.

        `take_work` runs in the transaction, and returns False if another worker has already done this work. A model is
        too slow to hold a transaction open for, so if the facts change while it judges, the work starts again.
        """
        rules = self._fact_repository.rules
        new = await with_claims_marked(rules, changed(proposal.fact, judged=judge is not None))
        other_rooms = None if replacing else await self._other_rooms(proposal)
        spaces = Scope(new.person, proposal.room).filed_in
        read: list[Fact] = []
        verdicts: dict[tuple[str, ...], list[Verdict]] = {}

        async def commit(plan: policy.Plan, revisions: dict[str, str | None]) -> list[Change] | None:
            if await self._fact_repository.revisions(spaces) != revisions or await self._is_stale(read, spaces):
                return None
            if not await take_work():
                return []
            changes = await self._fact_repository.apply(plan, new.person, proposal.room, on_change)
            return [change for change in changes if change.person == new.person]  # The others are someone's secret.

        async def judged(known: Sequence[Fact], entities: KnownEntities) -> list[tuple[Fact, Verdict]]:
            key = tuple(fact.version for fact in known)
            if key not in verdicts:
                verdicts[key] = await _judge(_comparison(proposal, known, entities), judge)
            return _with_other_amounts(new, known, verdicts[key], entities)

        async def judged_plan() -> policy.Plan:
            near = await self._candidates.of(proposal, other_rooms)
            related = await judged(near.facts, near.entities)
            private = await private_safety_facts(self._fact_repository, new, near.entities)
            in_private = await judged(private, near.entities)
            read[:] = [old for old, _ in (*related, *in_private)]
            restates = await self._restated(related, other_rooms or Scope(new.person, proposal.room))
            limits = {old.version: await limits_on(rules, new.person, old, new, new.rooms) for old, _ in related}
            direct = [(old, verdict) for old, verdict in related if verdict.relation != "doubts"]
            plan = overrides.reconcile(changed(new, restates=restates), direct, limits, proposal.room)
            plan.doubted = overrides.doubted(plan, new, related, limits)
            return with_owners_asked(plan, new, in_private)

        for _ in range(_ATTEMPTS):
            revisions = await self._fact_repository.revisions(spaces)
            plan = await (self._correction(replacing, new) if replacing else judged_plan())
            if (changes := await self._fact_repository.store.transaction(partial(commit, plan, revisions))) is not None:
                return changes
        raise Contended(f"The facts changed {_ATTEMPTS} times while one was being reconciled.")

    async def comparison(self, proposal: Proposal) -> FactComparison:
        """Returns what `reconcile` would now ask a judge about a proposal."""
        near = await self._candidates.of(proposal, await self._other_rooms(proposal))
        return _comparison(proposal, near.facts, near.entities)

    async def _other_rooms(self, proposal: Proposal) -> Scope:
        return await self._fact_repository.rules.readable(Scope(proposal.fact.person, proposal.room))

    async def _restated(self, judged: policy.Judged, place: Scope) -> tuple[str, ...]:
        """Returns the versions of rooms' facts that a statement repeats or refines, as far as they hold in its room."""
        olds = [old for old, verdict in judged if verdict.relation in ("same", "refines") and old.rooms and place.room]
        live = [old for old in await self._fact_repository.as_known_in(place, olds) if old.live]
        return tuple(dict.fromkeys(version for old in live for version in (*old.restates, old.version)))

    async def _is_stale(self, facts: Sequence[Fact], watched: Sequence[str]) -> bool:
        """Returns whether a fact from outside the `watched` spaces, whose revisions are compared, has changed."""
        outside = [fact for fact in facts if set(audience(fact.person, fact.rooms)).isdisjoint(watched)]
        return [await self._fact_repository.one(reference(fact)) for fact in outside] != outside

    async def _correction(self, correction: Correction, new: Fact) -> policy.Plan:
        own, room = Scope(correction.old.person).own(), next(iter(new.rooms), None)
        versions = await self._fact_repository.read({**own, "id": correction.old.id})
        if not versions:  # it has been erased meanwhile
            return policy.reconcile(new, [])
        old = max(reversed(versions), key=lambda version: (version.live, version.valid_to is None))
        if old.person != new.person and not old.live:
            raise NotFound("That has changed meanwhile.")
        if old.live and not correction.in_every_room:
            limits = await limits_on(self._fact_repository.rules, new.person, old, new, new.rooms)
            if limits.is_protected or limits.offer_to or old.is_own_word_against(new.person):
                replaces = Verdict(candidate=0, relation="replaces")
                return overrides.reconcile(new, [(old, replaces)], {old.version: limits}, room)
            if limits.unaware:
                return overrides.overridden(old, new, room, limits)
        sides = [{"old.version": old.version}, {"new.version": old.version}]
        rivals, unsettled = dict[str, Fact](), list[ConflictQuestion]()
        for question in await self._fact_repository.questions({"space": person_space(old.person), "$or": sides}):
            rival = policy.other_side(question, old)
            if await self._may_end(rival, new):
                rivals[rival.version] = rival
            elif await self._may_ask_again(question, new):
                unsettled.append(question)
        return policy.corrected(old, new, list(rivals.values()), unsettled)

    async def _may_end(self, rival: Fact, correction: Fact) -> bool:
        """Someone else's side of a question ends only if it is a common matter, and all who have it hear of this."""
        if rival.person == correction.person:
            return True
        limits = await limits_on(self._fact_repository.rules, correction.person, rival, correction, correction.rooms)
        return bool(rival.rooms) and not (rival.is_personal or limits.unaware or limits.is_protected)

    async def _may_ask_again(self, question: ConflictQuestion, correction: Fact) -> bool:
        """Returns whether those who would be asked may hear the correction."""
        if question.room:
            return question.room in correction.rooms
        if question.person == correction.person:
            return True
        scope = await self._fact_repository.rules.readable(Scope(question.person))
        return any(room in scope.other_rooms for room in correction.rooms)


def _comparison(proposal: Proposal, known: Sequence[Fact], entities: KnownEntities) -> FactComparison:
    seen = [seen_by(fact, proposal.fact.person, proposal.room) if fact.rooms else fact for fact in known]
    new, *candidates = (with_other_names(fact, entities) for fact in (proposal.fact, *seen))
    return FactComparison(new, proposal.quote, candidates)


def exact_repeat(comparison: FactComparison) -> int | None:
    """Returns the index of a candidate that the new fact repeats word for word, which needs no judge."""
    new = comparison.new
    for position, old in enumerate(comparison.candidates):
        if plain(old.text) == plain(new.text) and (old.person, old.event_at) == (new.person, new.event_at):
            return position
    return None


async def _judge(comparison: FactComparison, judge: Judge | None) -> list[Verdict]:
    """Raises `LearningStuck` if the judge gives no usable answer."""
    if (position := exact_repeat(comparison)) is not None:
        return [Verdict(candidate=position, relation="same")]
    if judge is None or not comparison.candidates:
        return []
    if (answer := await judge.judge(*comparison)) is None:
        raise LearningStuck
    return [verdict for verdict in answer if 0 <= verdict.candidate < len(comparison.candidates)]


def _with_other_amounts(
    new: Fact, known: Sequence[Fact], verdicts: Sequence[Verdict], entities: KnownEntities
) -> list[tuple[Fact, Verdict]]:
    """Pairs the related facts with their verdicts. Another dose is asked about, even if the judge saw no change."""
    given = {verdict.candidate: verdict for verdict in verdicts if verdict.relation != "coexists"}
    is_a_repeat = any(each.relation == "same" and known[each.candidate].text == new.text for each in verdicts)
    for position, old in enumerate(known):
        is_judged_a_change = position in given and given[position].relation in ("replaces", "retracts")
        if old.live and new.live and not (is_judged_a_change or is_a_repeat) and differ_in_amount(old, new, entities):
            given[position] = Verdict(candidate=position, relation="replaces", sure=False)
    return [(known[position], given[position]) for position in sorted(given)]
