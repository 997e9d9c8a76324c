"""Which reminder a person means: by its words, by its number, or as "it"."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.core import Turn
from bot.features.reminders.audience import ReminderAudience
from bot.features.reminders.models import Reminder
from bot.features.reminders.repository import CancelledReminderRepository
from bot.timeparse import Cancel, Done, ReminderChange, Skip, Snooze
from memory.memory import Memory
from memory.text.lookup import LookupResult, is_name_among, look_up, look_up_whole

LAST_LISTED = "listed_reminders"  # `Person.preferences` keeps the ids of the last numbered list under this key.

_UNDER_DISCUSSION = timedelta(hours=1)
_STILL_OPEN = timedelta(hours=24)


@dataclass
class ReminderMatcher:
    audience: ReminderAudience
    cancelled: CancelledReminderRepository
    memory: Memory

    async def find(self, turn: Turn, change: ReminderChange) -> LookupResult[Reminder]:
        """Returns the reminders that a change may be about."""
        is_listed = change.which.isdecimal() and LAST_LISTED in turn.person.preferences
        by_words = change.which and not change.which.isdecimal()
        visible = await (self.audience.all_visible(turn) if by_words or is_listed else self.audience.concerning(turn))
        live = [
            each for each in visible if each.due_at or (_was_just_sent(turn, each) and not isinstance(change, Cancel))
        ]
        if change.which.isdecimal():  # A number counts only if the person is speaking of reminders.
            return (
                _numbered(turn, visible, int(change.which[:9])) if change.explicit and not turn.room else LookupResult()
            )
        if change.which:
            return await self._by_words(turn, change.which, live, visible)
        mine = [each for each in live if turn.person.id in (each.person, each.recipient) or _is_open_to_all(turn, each)]
        found = await self._spoken_of(turn, change, mine)
        if len(found) == 1 and await self._was_overtaken(turn, found[0]):
            return LookupResult(near=found)
        return LookupResult(found)

    async def _by_words(
        self, turn: Turn, words: str, live: list[Reminder], visible: list[Reminder]
    ) -> LookupResult[Reminder]:
        """Words that are the whole text of one reminder never mean another unasked, even once that one is over."""
        pending = [each for each in live if each.due_at]
        for among in (pending, live):
            if (found := look_up_whole(words, among, lambda each: [each.text])).exact:
                return found
        found = look_up(words, pending, lambda each: [each.text])
        found = found if found.exact else look_up(words, live, lambda each: [each.text])
        if found.only and is_name_among(words, (each.text for each in visible)):
            return LookupResult(near=found.exact)
        # "Cancel the milk one" may be said twice, or by two members.
        if found.only and (gone := await self.cancelled.recent(turn)):
            earlier = [each for each in gone if each.touched_at >= (found.only.made_at or found.only.touched_at)]
            return LookupResult(near=found.exact) if look_up(words, earlier, lambda each: [each.text]).exact else found
        return found

    async def _was_overtaken(self, turn: Turn, reminder: Reminder) -> bool:
        """ "It" may still be another reminder, which has been cancelled since this one was spoken of."""
        since = max(reminder.touched_at, turn.now - _UNDER_DISCUSSION)
        return any(each.touched_at > since for each in await self.cancelled.recent(turn))

    async def _spoken_of(self, turn: Turn, change: ReminderChange, mine: list[Reminder]) -> list[Reminder]:
        """Returns the reminders under discussion, for a change that names none."""
        if change.ordinal is not None:
            lately = [each for each in mine if turn.now - each.touched_at < _UNDER_DISCUSSION]
            in_order = sorted(lately, key=lambda each: each.made_at or each.touched_at)
            return in_order[change.ordinal :][:1] if len(lately) > 1 and not change.explicit else lately or mine
        if isinstance(change, Done | Snooze):
            recent = [each for each in mine if _was_just_sent(turn, each)]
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


def _numbered(turn: Turn, visible: list[Reminder], number: int) -> LookupResult[Reminder]:
    """A number means what it did in the list that the person saw, whatever has been sent or cancelled since."""
    listed = turn.person.preferences.get(LAST_LISTED)
    if listed and 0 < number <= len(listed):
        return LookupResult([each for each in visible if each.id == listed[number - 1]])
    now_there = [each for each in visible if each.due_at][number - 1 : number]
    return LookupResult(near=now_there) if listed else LookupResult(now_there)


def _is_open_to_all(turn: Turn, reminder: Reminder) -> bool:
    return bool(turn.room and reminder.target == "room" and reminder.sent_at)


def _was_just_sent(turn: Turn, reminder: Reminder) -> bool:
    return reminder.sent_at is not None and turn.now - reminder.sent_at < _STILL_OPEN
