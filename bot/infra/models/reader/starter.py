"""The reader for the starter model. It is slow, so each question to it has a cached start and a one-token answer.

A fact is a sentence of the message, word for word. The model is asked whether it is worth keeping only if it is not
plainly about the speaker. The word lists keep a sentence or order the questions, and never drop one.
"""

import re
from collections.abc import Mapping, Sequence

from bot.infra.models import CompletionRequest, Models
from bot.infra.prompts import prompt
from memory import Entry, Fact, Passage, Statement, Summary, Verdict
from memory.facts.statements import as_given
from memory.text.areas import areas
from memory.text.normalization import fold
from memory.text.speech import assertions, is_personal, own_text, sentences
from memory.text.terms import any_of, words

_LONGEST_SENTENCE = 300
_PASTED = 1500  # a longer message is taken for someone else's text
_MOST_DOUBTFUL = 4
_COMPARED = 3  # A new fact is compared with this many of the nearest known facts.
# These are probabilities. docs/benchmarks.md says how they were chosen.
_WORTH_ASKING, _SURE, _SAME = 0.4, 0.99, 0.6

_CHATTER = re.compile(
    r"\b(?:you|your|i (?:think|guess|mean|see|wonder|agree|don't (?:know|understand|get it|care)|have a question)"
    r"|i(?:'m| am| feel) (?:so |a bit |very |just )?"
    r"(?:bored|tired|hungry|sorry|confused|back|here|fine|good|ok|sure)\W*$"
    r"|let me|i need (?:help|a (?:list|recipe|summary)))\b|你|我觉得|我不知道"
)
_OF_SOMEONE = re.compile(
    r"(?!(?:It|That|This|There|He|She|They|What|Here|Today|Life|Work)\b)([A-Z][a-z]+) (?:is|has|lives|works|likes|loves"
    r"|hates|moved|got|can't|doesn't)\b"
)
_COMMON = re.compile(r"(?:the|our|it)\b|我们|会议|.{0,6}开会")
_TASTE = any_of("loves?, likes?, enjoys?, hates?, dislikes?", "喜欢 讨厌")


class StarterReader:
    def __init__(self, models: Models) -> None:
        self._models = models

    async def extract(self, passage: Passage) -> Sequence[Statement]:
        texts = [entry.text for entry in passage.messages if len(entry.text) <= _PASTED]
        stated = [one for text in texts for one in assertions(text) if not _CHATTER.search(fold(one))]
        others = [one for text in texts for one in sentences(own_text(text)) if not any(map(one.startswith, stated))]
        said = [one for one in dict.fromkeys([*stated, *others]) if len(one) <= _LONGEST_SENTENCE and words(one)]
        kept = {one for one in said if one in stated and (is_personal(one) or _OF_SOMEONE.match(one))}
        doubtful = [sentence for sentence in said if sentence not in kept]
        for sentence in doubtful[:_MOST_DOUBTFUL]:
            question = f"Sentence: {_one_line(sentence)}\nWorth remembering:"
            shares = await self._ask("worth_keeping", question, ("yes", "no"), "extract", passage.person)
            kept |= {sentence} if shares.get("yes", 0) > shares.get("no", 0) else set()
        return [_statement(sentence, passage.messages[0].room) for sentence in said if sentence in kept]

    async def judge(self, new: Fact, quote: str, candidates: Sequence[Fact]) -> Sequence[Verdict]:
        """Returns at most one verdict. Its probability decides whether Kith applies it or asks."""
        # What is said in one message is one account, and not a change of mind.
        places = [place for place, old in enumerate(candidates) if old.sources != new.sources or not new.sources]
        changed: dict[int, float] = {}
        for place in places[:_COMPARED]:
            earlier, later = sorted((candidates[place], new), key=lambda fact: fact.said_at)
            question = f"Earlier: {_one_line(earlier.text)}\nLater: {_one_line(later.text)}\nOut of date:"
            shares = await self._ask("out_of_date", question, ("yes", "no", "same"), "judge", new.person)
            if shares.get("same", 0) >= _SAME:
                return [Verdict(candidate=place, relation="same")]
            changed[place] = shares.get("yes", 0)
        likeliest = max(changed, key=changed.__getitem__, default=None)
        if likeliest is None or changed[likeliest] < _WORTH_ASKING:
            return []
        # No guess of a small model may take an allergy away.
        may_be_sure = candidates[likeliest].kind != "safety"
        return [Verdict(candidate=likeliest, relation="replaces", sure=may_be_sure and changed[likeliest] >= _SURE)]

    async def summarise(self, entries: Sequence[Entry]) -> Summary | None:
        """Returns None, so that memory picks the main sentences. The starter would take a minute and invent things."""
        return None

    async def _ask(
        self, examples: str, question: str, labels: Sequence[str], purpose: str, person: str
    ) -> Mapping[str, float]:
        request = CompletionRequest(prompt(__package__, examples), [], person, purpose, labels=labels, opening=question)
        return await self._models.weigh(request)


def _one_line(text: str) -> str:
    return " ".join(text[:_LONGEST_SENTENCE].split())


def _statement(sentence: str, room: str | None) -> Statement:
    someone = None if is_personal(sentence) else _OF_SOMEONE.match(sentence)
    communal = bool(room and _COMMON.match(fold(sentence)))
    given = as_given(sentence)
    fields = {
        "subject": someone[1] if someone else "group" if communal else "self",
        "attribute": min(areas(fold(sentence)), default=""),
        "kind": "preference" if given.kind == "other" and _TASTE.search(fold(sentence)) else given.kind,
        "origin": "third_party" if someone and room else "stated",
        "confidence": 0.9,
        "communal": communal,
    }
    return given.model_copy(update=fields)
