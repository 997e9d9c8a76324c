"""The reader for the starter model. It is slow, so each question to it has a cached start and a short answer.

A fact is a sentence of the message, word for word. The model is asked whether it is worth keeping only if it is not
plainly about the speaker. The word lists keep a sentence or order the questions, and never drop one.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.infra.models import CompletionRequest, Models
from bot.infra.prompts import prompt
from memory import Entry, Fact, Passage, Statement, Summary, Verdict
from memory.facts.statements import as_given
from memory.text.areas import areas
from memory.text.normalization import fold, plain
from memory.text.speech import assertions, is_personal, own_text, sentences
from memory.text.terms import any_of, words

_LONGEST_SENTENCE = 300
_PASTED = 1500  # a longer message is taken for someone else's text
_MOST_DOUBTFUL = 4
_COMPARED = 3  # A new fact is compared with this many of the nearest known facts.
_ABOUT_TOKENS = 40
# These are probabilities. docs/benchmarks.md says how they were chosen.
_WORTH_ASKING, _WORTH_ASKING_ACROSS_ATTRIBUTES, _SURE, _SAME = 0.35, 0.85, 0.95, 0.6
_NOT_NOW = {"once": 0.5, "wish": 0.5, "past": 0.95}  # The model leans to "past" for any news in the past tense.
_WORTH_KEEPING, _OF_SPEAKER, _MEDICAL = 0.3, 0.8, 0.9

_NUMBER = re.compile(r"\d+(?:[.,:]\d+)*")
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
        doubtful = [sentence for sentence in said if sentence not in kept][:_MOST_DOUBTFUL]
        read = [await self._read(one, passage, is_kept=one in kept) for one in said if one in kept or one in doubtful]
        return [statement for statement in read if statement]

    async def judge(self, new: Fact, quote: str, candidates: Sequence[Fact]) -> Sequence[Verdict]:
        """Returns at most one verdict, on the fact that the new one repeats or most probably replaces."""
        # What is said in one message is one account, and not a change of mind.
        places = [place for place, old in enumerate(candidates) if old.sources != new.sources or not new.sources]
        changes: dict[int, _Comparison] = {}
        for place in places[:_COMPARED]:
            comparison = await self._compare(candidates[place], new)
            if comparison.is_repeat:
                return [Verdict(candidate=place, relation="same")]
            if comparison.may_be_change:
                changes[place] = comparison
        if not changes:
            return []
        likeliest = max(changes, key=lambda place: changes[place].out_of_date)
        return [Verdict(candidate=likeliest, relation="replaces", sure=changes[likeliest].is_plain_change)]

    async def summarise(self, entries: Sequence[Entry]) -> Summary | None:
        """Returns None, so that memory picks the main sentences. The starter would take a minute and invent things."""
        return None

    async def _read(self, sentence: str, passage: Passage, *, is_kept: bool) -> Statement | None:
        """Each question continues the one before, so the model reads the sentence only once."""

        async def share(opening: str, *labels: str) -> float | None:
            request = _request("worth_keeping", opening, "extract", passage.person, labels)
            return (await self._models.weigh(request)).get(labels[0])

        opening = f"Sentence: {_one_line(sentence)}\nWorth remembering:"
        if not is_kept and (await share(opening, "yes", "no") or 0) < _WORTH_KEEPING:
            return None
        opening += " yes\nAbout:"
        of_speaker = await share(opening, "speaker", "other")
        is_of_speaker = is_personal(sentence) if of_speaker is None else of_speaker >= _OF_SPEAKER
        opening += f" {'speaker' if is_of_speaker else 'other'}\nMedical:"
        is_medical = (await share(opening, "yes", "no") or 0) >= _MEDICAL
        return _statement(sentence, passage.messages[0].room, is_of_speaker=is_of_speaker, is_medical=is_medical)

    async def _compare(self, old: Fact, new: Fact) -> "_Comparison":
        """The model judges much better once it has said when the later fact holds, and each one's attribute and value.

        It is not told the speakers, since it then takes a common matter for each one's own.
        """
        earlier, later = (_one_line(fact.text) for fact in sorted((old, new), key=lambda fact: fact.said_at))
        request = _request("out_of_date", f"Earlier: {earlier}\nLater: {later}\nHolds:", "judge", new.person)
        shares = await self._models.weigh(replace(request, labels=("now", *_NOT_NOW)))
        holds = next((label for label, least in _NOT_NOW.items() if shares.get(label, 0) >= least), "now")
        request = replace(request, opening=f"{request.opening} {holds}\nAbout:")
        about = await self._models.finish_line(replace(request, max_tokens=_ABOUT_TOKENS))
        opening = f"{request.opening} {about}\nOut of date:"
        shares = await self._models.weigh(replace(request, opening=opening, labels=("yes", "no", "same")))
        attributes = [fold(each.partition(" = ")[0]).strip() for each in about.partition(" / ")[::2]]
        return _Comparison(old, new, attributes, holds == "now", shares.get("yes", 0), shares.get("same", 0))


@dataclass(frozen=True)
class _Comparison:
    old: Fact
    new: Fact
    attributes: list[str]  # The model named these two, in English.
    is_lasting: bool
    out_of_date: float
    same: float

    @property
    def is_repeat(self) -> bool:
        return self.same >= _SAME and not (self._has_other_numbers or self._is_each_speakers_own)

    @property
    def may_be_change(self) -> bool:
        if self._is_about_safety:
            return self.out_of_date >= _WORTH_ASKING or (self._is_one_attribute and self._has_other_numbers)
        least = _WORTH_ASKING if self._is_one_attribute else _WORTH_ASKING_ACROSS_ATTRIBUTES
        return self.out_of_date >= least and not self._is_each_speakers_own

    @property
    def is_plain_change(self) -> bool:
        """No guess of a small model may take an allergy away, or take one person's "my sister" for another's."""
        facts = (self.old, self.new)
        is_relative = self.old.person != self.new.person and any(is_personal(fact.text) for fact in facts)
        is_sure = self._is_one_attribute and self.is_lasting and self.out_of_date >= _SURE
        return is_sure and not (self._is_about_safety or is_relative)

    @property
    def _is_one_attribute(self) -> bool:
        return all(self.attributes) and len(set(map(plain, self.attributes))) == 1

    @property
    def _is_each_speakers_own(self) -> bool:
        return self.old.person != self.new.person and all(each.startswith("my ") for each in self.attributes)

    @property
    def _is_about_safety(self) -> bool:
        return self.old.kind == "safety"

    @property
    def _has_other_numbers(self) -> bool:
        old, new = (set(_NUMBER.findall(fact.text)) for fact in (self.old, self.new))
        return bool(old and new - old)


def _request(examples: str, opening: str, purpose: str, person: str, labels: Sequence[str] = ()) -> CompletionRequest:
    return CompletionRequest(prompt(__package__, examples), [], person, purpose, labels=labels, opening=opening)


def _one_line(text: str) -> str:
    return " ".join(text[:_LONGEST_SENTENCE].split())


def _statement(sentence: str, room: str | None, *, is_of_speaker: bool, is_medical: bool) -> Statement:
    someone = None if is_personal(sentence) else _OF_SOMEONE.match(sentence)
    communal = bool(room and _COMMON.match(fold(sentence)))
    given = as_given(sentence)
    is_taste = given.kind == "other" and _TASTE.search(fold(sentence))
    fields = {
        "subject": someone[1] if someone else "group" if communal else "self" if is_of_speaker else "",
        "attribute": min(areas(fold(sentence)), default=""),
        "kind": "safety" if is_medical else "preference" if is_taste else given.kind,
        "origin": "third_party" if someone and room else "stated",
        "confidence": 0.9,
        "communal": communal,
    }
    return given.model_copy(update=fields)
