"""Stores a new fact: finds similar known facts, has them judged, and commits what the policy decides."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from memory.errors import Contended, LearningStuck
from memory.facts import policy
from memory.facts.candidates import Candidates, Proposal
from memory.facts.reader import Judge, Verdict
from memory.facts.repository import FactRepository
from memory.facts.views import changed, seen_from
from memory.scope import Scope
from memory.text.normalization import plain
from memory.types import Change, Fact, OnChange

_ATTEMPTS = 12

TakeWork = Callable[[], Awaitable[bool]]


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
        replacing: str | None = None,
    ) -> list[Change]:
        """Store a proposed fact, or with `replacing`, make it the next version of the fact with that id.

        `take_work` runs in the transaction, and returns False if another worker has already done this work. A model is
        too slow to hold a transaction open for, so if the facts change while it judges, the work starts again.
        """
        new = changed(proposal.fact, judged=judge is not None)
        spaces = Scope(new.person, proposal.room).filed_in
        verdicts: dict[tuple[str, ...], list[Verdict]] = {}

        async def commit(plan: policy.Plan, revisions: dict[str, str | None]) -> list[Change] | None:
            if await self._fact_repository.revisions(spaces) != revisions:
                return None
            return (
                await self._fact_repository.apply(plan, new.person, proposal.room, on_change)
                if await take_work()
                else []
            )

        async def judged_plan() -> policy.Plan:
            known = await self._candidates.of(proposal)
            key = tuple(fact.version for fact in known)
            if key not in verdicts:
                verdicts[key] = await _judge(proposal, known, judge)
            return policy.reconcile(new, [(known[verdict.candidate], verdict) for verdict in verdicts[key]])

        for _ in range(_ATTEMPTS):
            revisions = await self._fact_repository.revisions(spaces)
            plan = await (self._correction(replacing, new) if replacing else judged_plan())
            if (changes := await self._fact_repository.store.transaction(partial(commit, plan, revisions))) is not None:
                return changes
        raise Contended(f"The facts changed {_ATTEMPTS} times while one was being reconciled.")

    async def _correction(self, fact: str, new: Fact) -> policy.Plan:
        own = Scope(new.person).own()
        versions = await self._fact_repository.read({**own, "id": fact})
        if not versions:  # it has been erased meanwhile
            return policy.reconcile(new, [])
        old = max(reversed(versions), key=lambda version: (version.live, version.valid_to is None))
        sides = [(question.old, question.new) for question in await self._fact_repository.questions(own)]
        rivals = {
            rival.version: rival for pair in sides for side, rival in (pair, pair[::-1]) if side.version == old.version
        }
        return policy.corrected(old, new, list(rivals.values()))


async def _judge(proposal: Proposal, known: Sequence[Fact], judge: Judge | None) -> list[Verdict]:
    """Raises `LearningStuck` if the judge gives no usable answer."""
    new = proposal.fact
    visible = [fact if fact.person == new.person else seen_from(fact, proposal.room) for fact in known]
    for position, old in enumerate(visible):
        if plain(old.text) == plain(new.text) and (old.person, old.event_at) == (new.person, new.event_at):
            return [Verdict(candidate=position, relation="same")]
    if judge is None or not known:
        return []
    if (answer := await judge.judge(new, proposal.quote, visible)) is None:
        raise LearningStuck
    given = {verdict.candidate: verdict for verdict in answer if 0 <= verdict.candidate < len(known)}
    return [given[position] for position in sorted(given)]
