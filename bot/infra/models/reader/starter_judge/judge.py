"""The starter tier's judge: wording, similarity and a small entailment model, weighed together.

The starter itself is not asked. Its verdicts on such pairs are little better than a coin's, and take seconds each.
"""

import re
from collections.abc import Sequence

import numpy as np

from bot.infra.models.reader.starter_judge.cues import cues
from bot.infra.models.reader.starter_judge.weighing import Inference, certain, likelihood, paraphrases, signals
from memory import Fact, Verdict
from memory.encoder import CrossEncoder, Encoder
from memory.text.terms import fold, has_chinese
from memory.types import STRETCH

ENTAILMENT = "cross-encoder/nli-MiniLM2-L6-H768"

_LOOKED_AT = 3
_WORTH_ASKING = 0.0  # log-odds
_REFERS_BACK = re.compile(r"(?:(?:actually|sorry|no|oh),? )*(?:it|that|make (?:it|that))\b|改[成到为]")


class SmallJudge:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._entailment = CrossEncoder.beside(encoder, ENTAILMENT)

    async def judge(self, new: Fact, quote: str, candidates: Sequence[Fact]) -> Sequence[Verdict]:
        """Sure only where the wording leaves no doubt. Otherwise at most one verdict, which becomes a question."""
        cosines = await self.cosines(new.text, [old.text for old in candidates])
        pairs = [(cues(old.text), cues(new.text), cosine) for old, cosine in zip(candidates, cosines, strict=True)]
        places = [place for place, old in enumerate(candidates) if _about_the_same_person(old, new)]
        if sure := [Verdict(candidate=place, relation=known) for place in places if (known := certain(*pairs[place]))]:
            return sure
        # What is said in one message is one account, and not a change of mind.
        places = [place for place in places if candidates[place].sources != new.sources]
        if (meant := _referred_to(new, {place: candidates[place] for place in places})) is not None:
            return [Verdict(candidate=meant, relation="replaces", sure=False)]

        places.sort(key=lambda place: -likelihood(signals(*pairs[place], None)))
        odds = {}
        for place in dict.fromkeys([*places[:_LOOKED_AT], *sorted(places, key=lambda place: -cosines[place])[:1]]):
            inference = await self.inference(candidates[place].text, new.text)
            if inference and paraphrases(*pairs[place][:2], inference):
                return [Verdict(candidate=place, relation="same")]
            odds[place] = likelihood(signals(*pairs[place], inference))
        likeliest = max(odds, key=odds.__getitem__, default=None)
        if likeliest is None or odds[likeliest] < _WORTH_ASKING:
            return []
        return [Verdict(candidate=likeliest, relation="replaces", sure=False)]

    async def cosines(self, new: str, olds: Sequence[str]) -> list[float]:
        await self._encoder.ready()
        vectors = await self._encoder.embed([new, *olds])
        return [0.0] * len(olds) if vectors is None else (vectors[1:] @ vectors[0]).tolist()

    async def inference(self, old: str, new: str) -> Inference | None:
        """None for other languages than English, or while the model cannot be had."""
        if has_chinese(old + new) or not (cues(old).english or cues(new).english):
            return None
        logits = await self._entailment.score([(new, old), (old, new)])
        if logits is None:
            return None
        contradiction, entailment, _ = (np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)).T
        return Inference(float(contradiction.mean()), float(entailment[0]), float(entailment[1]))


def _referred_to(new: Fact, candidates: dict[int, Fact]) -> int | None:
    """In "it's moved to Thursday", "it" is what was said last."""
    if not (_REFERS_BACK.match(fold(new.text)) and (cues(new.text).changes or cues(new.text).ends)):
        return None
    just_said = [place for place, old in candidates.items() if abs(new.said_at - old.said_at) < STRETCH]
    return max(just_said, key=lambda place: candidates[place].said_at, default=None)


def _about_the_same_person(old: Fact, new: Fact) -> bool:
    """Relatives are told apart by the wording. Here it is names: "Tom likes tea" says nothing of the speaker."""
    named = {fact.subject for fact in (old, new) if fact.subject[:1].isupper()}
    return all(name in old.text and name in new.text for name in named)
