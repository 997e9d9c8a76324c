"""The reader for the starter model, which is slow and often wrong.

A fact is a sentence of the message, word for word. Rules keep what is plainly about the speaker, and the model is asked
only about the rest.
"""

import re
from collections.abc import Sequence

from pydantic import BaseModel

from bot.infra.models import Models
from bot.infra.models.reader.starter_judge.cues import cues
from bot.infra.models.reader.starter_judge.judge import SmallJudge
from bot.infra.prompts import prompt
from memory import Entry, Fact, Passage, Statement, Summary, Verdict
from memory.encoder import Encoder
from memory.facts.statements import as_given
from memory.text.speech import assertions, is_personal
from memory.text.terms import fold, plain

_LONGEST_SENTENCE = 300
_PASTED = 1500  # a longer message is taken for someone else's text
_DOUBTFUL_CHARACTERS = 400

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


class Quoted(BaseModel):
    quote: str
    topic: str


class Labels(BaseModel):
    facts: list[Quoted]


class StarterReader:
    def __init__(self, models: Models, encoder: Encoder) -> None:
        self._models = models
        self._judge = SmallJudge(encoder)

    async def judge(self, new: Fact, quote: str, candidates: Sequence[Fact]) -> Sequence[Verdict]:
        return await self._judge.judge(new, quote, candidates)

    async def extract(self, passage: Passage) -> Sequence[Statement]:
        said = [
            sentence
            for entry in passage.messages
            for sentence in (assertions(entry.text) if len(entry.text) <= _PASTED else ())
            if len(sentence) <= _LONGEST_SENTENCE and not _CHATTER.search(fold(sentence))
        ]
        topics = await self._topics([sentence for sentence in said if not _is_plainly_a_fact(sentence)], passage.person)
        kept = [sentence for sentence in said if sentence in topics or _is_plainly_a_fact(sentence)]
        return [_statement(sentence, topics.get(sentence, ""), passage.messages[0].room) for sentence in kept]

    async def summarise(self, entries: Sequence[Entry]) -> Summary | None:
        """It would take a minute, and invent things. The main sentences serve better."""
        return None

    async def _topics(self, doubtful: Sequence[str], person: str) -> dict[str, str]:
        """Those of the sentences that the model quotes as facts, each with its topic."""
        if not doubtful:
            return {}
        text = " ".join(doubtful)[:_DOUBTFUL_CHARACTERS]
        answer = await self._models.ask(
            prompt(__package__, "label"), text, Labels, purpose="extract", person=person, max_tokens=200
        )
        quoted = {plain(fact.quote): fact.topic[:30] for fact in answer.facts} if answer else {}
        return {sentence: quoted[plain(sentence)] for sentence in doubtful if plain(sentence) in quoted}


def _is_plainly_a_fact(sentence: str) -> bool:
    cue, given = cues(sentence), as_given(sentence)
    personal = is_personal(sentence) or _OF_SOMEONE.match(sentence)
    news = cue.ends or cue.changes or cue.says_changed or cue.news
    return bool(personal or news or cue.occasion or ((given.when or cue.slot) and cue.values))


def _statement(sentence: str, topic: str, room: str | None) -> Statement:
    cue, given = cues(sentence), as_given(sentence)
    someone = None if is_personal(sentence) else _OF_SOMEONE.match(sentence)
    communal = bool(room and _COMMON.match(fold(sentence)) and (given.when or cue.changes or cue.ends))
    fields = {
        "subject": someone[1] if someone else cue.about or ("group" if communal else "self"),
        "attribute": topic or min(cue.areas, default=""),
        "kind": "preference" if cue.liking else "other",
        "sentiment": (-0.5 if cue.negative else 0.5) if cue.liking else 0,
        "origin": "third_party" if someone and room else "stated",
        "confidence": 0.6 if cue.passing else 0.9,
        "communal": communal,
    }
    return given.model_copy(update=fields)
