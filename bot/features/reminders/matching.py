"""Which reminder a person means: by its words, by its number, or as "it"."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from rapidfuzz import fuzz, utils

from bot.core import Turn
from bot.features.reminders.audience import ReminderAudience
from bot.features.reminders.models import Reminder
from bot.timeparse import Cancel, Done, ReminderChange, Skip, Snooze
from memory.memory import Memory

_UNDER_DISCUSSION = timedelta(hours=1)
_STILL_OPEN = timedelta(hours=24)
_MATCH, _NEAR_TIE = 80, 5


@dataclass
class ReminderMatcher:
    audience: ReminderAudience
    memory: Memory

    async def meant(self, turn: Turn, change: ReminderChange) -> list[Reminder]:
        """The reminders that a change may be about."""
        by_words = change.which and not change.which.isdecimal()
        visible = await (self.audience.all_visible(turn) if by_words else self.audience.concerning(turn))
        just_sent = [each for each in visible if each.sent_at and turn.now - each.sent_at < _STILL_OPEN]
        live = [each for each in visible if each.due_at or (each in just_sent and not isinstance(change, Cancel))]
        if change.which.isdecimal():  # a number in the list, but only if it is reminders that are being spoken of
            listed = [each for each in visible if each.due_at and change.explicit and turn.room is None]
            return [each for number, each in enumerate(listed, 1) if str(number) == change.which]
        if change.which:
            return matching(change.which, [each for each in live if each.due_at]) or matching(change.which, live)
        mine = [each for each in live if turn.person.id in (each.person, each.named) or _is_open_to_all(turn, each)]
        if change.ordinal is not None:
            lately = [each for each in mine if turn.now - each.touched_at < _UNDER_DISCUSSION]
            in_order = sorted(lately, key=lambda each: each.made_at or each.touched_at)
            return in_order[change.ordinal :][:1] if len(lately) > 1 and not change.explicit else lately or mine
        if isinstance(change, Done | Snooze):
            recent = [each for each in mine if each in just_sent]
        else:
            since = await self._topic_began(turn, change)
            recent = [each for each in mine if each.touched_at >= since]
        if recent:
            return [max(recent, key=lambda reminder: reminder.touched_at)]
        skips_a_period = isinstance(change, Skip) and change.words and re.search("skip|跳过", turn.text, re.IGNORECASE)
        return [each for each in mine if change.explicit or (skips_a_period and each.schedule.repeats)]

    async def _topic_began(self, turn: Turn, change: ReminderChange) -> datetime:
        """Once the person has spoken of something else, "it" no longer means the reminder."""
        talk = [] if change.explicit else await self.memory.log.recent(turn.scope, turn.conversation, 4)
        spoke = [entry.at for entry in talk if entry.role == "person" and entry.id not in turn.derived_from]
        return max([turn.now - _UNDER_DISCUSSION, *spoke])


def _is_open_to_all(turn: Turn, reminder: Reminder) -> bool:
    return bool(turn.room and reminder.target == "room" and reminder.sent_at)


def matching(words: str, reminders: Sequence[Reminder]) -> list[Reminder]:
    """The best match, with any that are about as good."""

    def score(reminder: Reminder) -> float:
        asked, text = utils.default_process(words), utils.default_process(reminder.text[:500])
        if asked == text:
            return 200
        # Chinese has no spaces to find words by; in English, "tea" must not find "team".
        return fuzz.partial_ratio(asked, text) if not asked.isascii() else _word_by_word(asked.split(), text.split())

    scored = [(score(reminder), reminder) for reminder in reminders]
    best = max((score for score, _ in scored), default=0)
    return [reminder for score, reminder in scored if score >= max(_MATCH, best - _NEAR_TIE)]


def _word_by_word(asked: list[str], text: list[str]) -> float:
    asked = [word for word in asked if word not in ("the", "my", "a", "to", "about", "one")]
    nearest = [max((_alike(word, other) for other in text), default=0) for word in asked]
    return sum(nearest) / len(nearest) if nearest else 0


def _alike(word: str, other: str) -> float:
    inflected = min(len(word), len(other)) > 3 and (word.startswith(other) or other.startswith(word))
    return (
        90
        if inflected and word != other
        else fuzz.ratio(word, other) * ((word[0] == other[0] and len(word) > 3) or word == other)
    )
