"""Which reminder a person means: by its words, by its number, or as "it"."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.core import Turn
from bot.features.reminders.audience import ReminderAudience
from bot.features.reminders.models import Reminder
from bot.timeparse import Cancel, Done, ReminderChange, Skip, Snooze
from memory.memory import Memory
from memory.text.lookup import LookupResult, look_up

_UNDER_DISCUSSION = timedelta(hours=1)
_STILL_OPEN = timedelta(hours=24)


@dataclass
class ReminderMatcher:
    audience: ReminderAudience
    memory: Memory

    async def meant(self, turn: Turn, change: ReminderChange) -> LookupResult[Reminder]:
        """The reminders that a change may be about."""
        by_words = change.which and not change.which.isdecimal()
        visible = await (self.audience.all_visible(turn) if by_words else self.audience.concerning(turn))
        live = [
            each for each in visible if each.due_at or (_was_just_sent(turn, each) and not isinstance(change, Cancel))
        ]
        if change.which.isdecimal():  # a number in the list, but only if it is reminders that are being spoken of
            listed = [each for each in visible if each.due_at and change.explicit and turn.room is None]
            return LookupResult([each for number, each in enumerate(listed, 1) if str(number) == change.which])
        if change.which:
            pending = look_up(change.which, [each for each in live if each.due_at], lambda each: [each.text])
            return pending if pending.exact else look_up(change.which, live, lambda each: [each.text])
        mine = [each for each in live if turn.person.id in (each.person, each.named) or _is_open_to_all(turn, each)]
        return LookupResult(await self._spoken_of(turn, change, mine))

    async def _spoken_of(self, turn: Turn, change: ReminderChange, mine: list[Reminder]) -> list[Reminder]:
        """For a change that names no reminder."""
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


def _is_open_to_all(turn: Turn, reminder: Reminder) -> bool:
    return bool(turn.room and reminder.target == "room" and reminder.sent_at)


def _was_just_sent(turn: Turn, reminder: Reminder) -> bool:
    return reminder.sent_at is not None and turn.now - reminder.sent_at < _STILL_OPEN
