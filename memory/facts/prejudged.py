"""Has the statements of one reading judged together, ahead of their being reconciled one by one."""

from collections.abc import Sequence

from memory.facts.candidates import Proposal
from memory.facts.reader import BatchJudge, FactComparison, Judge, Verdict
from memory.facts.reconciler import Reconciler, exact_repeat
from memory.text.normalization import fold
from memory.types import Fact, are_two_peoples_own_words

_FACTS_A_CALL = 10


class Prejudged:
    """A judge that knows some verdicts already. It asks again about a fact that has gained a candidate."""

    def __init__(self, reader: Judge) -> None:
        self._reader = reader
        # The keys are the new fact's version, and then the candidate's. None means that the two coexist.
        self._verdicts: dict[str, dict[str, Verdict | None]] = {}

    def add(self, comparison: FactComparison, verdicts: Sequence[Verdict]) -> None:
        given = {verdict.candidate: verdict for verdict in verdicts}
        by_version = {old.version: given.get(index) for index, old in enumerate(comparison.candidates)}
        self._verdicts[comparison.new.version] = by_version

    async def judge(self, new: Fact, quote: str, candidates: Sequence[Fact]) -> Sequence[Verdict] | None:
        known = self._verdicts.get(new.version, {})
        if any(old.version not in known for old in candidates):
            return await self._reader.judge(new, quote, candidates)
        verdicts = enumerate(known[old.version] for old in candidates)
        return [verdict.model_copy(update={"candidate": index}) for index, verdict in verdicts if verdict]


async def prejudge(
    reader: Judge, reconciler: Reconciler, proposals: Sequence[Proposal], *, are_all_wanted: bool = False
) -> Judge:
    """Returns the judge for statements that are about to be reconciled, in this order.

    With `are_all_wanted`, the person has asked for them together, so those on different matters coexist.
    """
    if len(proposals) < 2 or not isinstance(reader, BatchJudge):
        return reader
    judge, comparisons = Prejudged(reader), []
    for index, proposal in enumerate(proposals):
        comparison, new = await reconciler.comparison(proposal), proposal.fact
        # The earlier statements will be facts by the time that this one is reconciled.
        earlier = [each.fact for each in proposals[:index] if not are_two_peoples_own_words(each.fact, new)]
        if are_all_wanted and not comparison.candidates and _matter(new) not in map(_matter, earlier):
            judge.add(comparison._replace(candidates=earlier), [])
            continue
        comparison = comparison._replace(candidates=[*comparison.candidates, *earlier])
        if comparison.candidates and exact_repeat(comparison) is None:
            comparisons.append(comparison)
    for start in range(0, len(comparisons), _FACTS_A_CALL):
        some = comparisons[start : start + _FACTS_A_CALL]
        for comparison, verdicts in zip(some, await reader.judge_all(some) or (), strict=False):
            judge.add(comparison, verdicts)
    return judge


def _matter(fact: Fact) -> tuple[str, str]:
    return fold(fact.subject), fold(fact.attribute)
