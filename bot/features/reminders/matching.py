"""Finds the reminder that a person means: by its words, by its number, or as "it"."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.core import Turn
from bot.features.reminders.audience import ReminderAudience
from bot.features.reminders.care.choosing import is_recent
from bot.features.reminders.care.doses import DoseService
from bot.features.reminders.care.models import RoutineDose
from bot.features.reminders.models import Reminder
from bot.features.reminders.repository import ReminderJournal
from bot.timeparse import Cancel, Done, ReminderChange, Skip, Snooze
from memory.memory import Memory
from memory.text.lookup import LookupResult, is_name_among, look_up, look_up_whole

LAST_LISTED = "listed_reminders"  # `Person.preferences` keeps the ids of the last numbered list under this key.

_UNDER_DISCUSSION = timedelta(hours=1)
_STILL_OPEN = timedelta(hours=24)


@dataclass
class ReminderMatcher:
    audience: ReminderAudience
    journal: ReminderJournal
    memory: Memory
    doses: DoseService

    async def find(self, turn: Turn, change: ReminderChange) -> LookupResult[Reminder]:
        """Returns the reminders that a change may be about."""
        is_listed = change.which.isdecimal() and LAST_LISTED in turn.person.preferences
        by_words = change.which and not change.which.isdecimal()
        visible = await (self.audience.all_visible(turn) if by_words or is_listed else self.audience.concerning(turn))
        live = [
            item for item in visible if item.due_at or (_was_just_sent(turn, item) and not isinstance(change, Cancel))
        ]
        if change.which.isdecimal():  # A number counts only if the person is speaking of reminders.
            return (
                _numbered(turn, visible, int(change.which[:9])) if change.explicit and not turn.room else LookupResult()
            )
        here = [item for item in live if not turn.room or item.room == turn.room.id]
        if change.which:  # A room's own reminders come before those of the rooms that it may use.
            found = await self._by_words(turn, change.which, here, visible)
            return found if found.exact or here == live else await self._by_words(turn, change.which, live, visible)
        own = [item for item in here if _is_theirs(turn, item) or _is_open_to_all(turn, item)]
        discussed = await self._under_discussion(turn, change, own)
        if len(discussed) == 1 and await self._other_was_cancelled_since(turn, discussed[0]):
            return LookupResult(near=discussed)
        # They may mean one that they have spoken of since, or have only begun to set.
        is_a_guess = isinstance(change, Cancel) and change.ordinal is None and len(discussed) == 1
        if is_a_guess and await self._last_said(turn) > max(discussed[0].touched_at, turn.now - _UNDER_DISCUSSION):
            return LookupResult(near=discussed)
        return LookupResult(discussed)

    async def find_dose(
        self, turn: Turn, change: ReminderChange, *, by_model: bool = False
    ) -> tuple[Turn, LookupResult[RoutineDose] | None]:
        """Returns the doses that a change may settle, or None if it settles none, and the place to answer in.

        A model's words may be in another language than the reminder's, so where they fit nothing, open doses are near.
        """
        if not isinstance(change, Done | Skip) or change.ordinal is not None:
            return turn, None
        places = [turn, turn.in_private_chat()] if turn.room else [turn]
        for place in places:
            found = await self.find(place, change)
            if (doses := await self._doses_among(place, change, found)) is not None or found.exact:
                return place, doses
        for place in places if by_model else ():
            doses = await self.doses.meant(place, await self._own_routines(place), change)
            if doses and any(not each.dose.outcome and is_recent(each, turn.said_at) for each in doses.candidates):
                return place, LookupResult(near=doses.candidates)
        return turn, None

    async def _doses_among(
        self, turn: Turn, change: ReminderChange, found: LookupResult[Reminder]
    ) -> LookupResult[RoutineDose] | None:
        others = [item for item in found.candidates if not item.keeps_record]
        routines = [item for item in found.candidates if item.keeps_record]
        if others and (not routines or any(_was_just_sent(turn, item) for item in others)):
            return None
        if not change.which:
            routines = await self._own_routines(turn)
        routines = [item for item in routines if await self.audience.carers.may_see_record(turn, item)]
        if (doses := await self.doses.meant(turn, routines, change)) is None:
            return None
        is_current = any(is_recent(each, turn.said_at) for each in doses.exact)
        if (others and not is_current) or not (change.which or change.explicit or found.exact or is_current):
            return None
        is_clear = bool(found.exact) if change.which else not (doses.only and _is_unprompted(turn, doses.only))
        return doses if is_clear else LookupResult(near=doses.candidates)

    async def _own_routines(self, turn: Turn) -> list[Reminder]:
        routines = [item for item in await self.audience.concerning(turn) if item.keeps_record]
        here = [item for item in routines if not turn.room or item.room == turn.room.id]
        theirs = [item for item in here if item.involves(turn.person.id) or _is_open_to_all(turn, item)]
        return [item for item in theirs if await self.audience.carers.may_see_record(turn, item)]

    async def _by_words(
        self, turn: Turn, words: str, live: list[Reminder], visible: list[Reminder]
    ) -> LookupResult[Reminder]:
        """Looks a reminder up by its text. The whole text of one, even one that is over, never selects another."""
        pending = [item for item in live if item.due_at]
        for candidates in (pending, live):
            if (found := look_up_whole(words, candidates, lambda item: [item.text])).exact:
                return found
        found = look_up(words, pending, lambda item: [item.text])
        found = found if found.exact else look_up(words, live, lambda item: [item.text])
        if found.only and is_name_among(words, (item.text for item in visible)):
            return LookupResult(near=found.exact)
        # "Cancel the milk one" may be said twice, or by two members.
        if found.only and (gone := await self.journal.recently_ended(turn)):
            made_at = found.only.made_at or found.only.touched_at
            earlier = [entry.thing.title for entry in gone if entry.thing and entry.at >= made_at]
            return LookupResult(near=found.exact) if look_up(words, earlier, lambda text: [text]).exact else found
        return found

    async def _other_was_cancelled_since(self, turn: Turn, reminder: Reminder) -> bool:
        """Returns whether another reminder was cancelled after this one was discussed, so "it" may mean that one."""
        since = max(reminder.touched_at, turn.now - _UNDER_DISCUSSION)
        return any(entry.at > since for entry in await self.journal.recently_ended(turn))

    async def _under_discussion(self, turn: Turn, change: ReminderChange, own: list[Reminder]) -> list[Reminder]:
        """Returns the reminders under discussion, for a change that names none."""
        if change.ordinal is not None:
            discussed = [item for item in own if turn.now - item.touched_at < _UNDER_DISCUSSION]
            in_order = sorted(discussed, key=lambda item: item.made_at or item.touched_at)
            return in_order[change.ordinal :][:1] if len(discussed) > 1 and not change.explicit else discussed or own
        if isinstance(change, Done | Snooze):
            recent = [item for item in own if _was_just_sent(turn, item)]
        else:
            since = await self._topic_start(turn, change)
            recent = [item for item in own if item.touched_at >= since]
        if recent:
            return [max(recent, key=lambda reminder: reminder.touched_at)]
        skips_a_period = isinstance(change, Skip) and change.words and re.search("skip|跳过", turn.text, re.IGNORECASE)
        return [item for item in own if change.explicit or (skips_a_period and item.schedule.repeats)]

    async def _topic_start(self, turn: Turn, change: ReminderChange) -> datetime:
        """Returns when the current topic began. After another message, "it" no longer means the reminder."""
        return turn.now - _UNDER_DISCUSSION if change.explicit else await self._last_said(turn)

    async def _last_said(self, turn: Turn) -> datetime:
        """Returns when a person last wrote here before this turn, but no earlier than an hour ago."""
        talk = await self.memory.log.recent(turn.scope, turn.conversation, 4)
        message_times = [entry.at for entry in talk if entry.role == "person" and entry.id not in turn.derived_from]
        return max([turn.now - _UNDER_DISCUSSION, *message_times])


def _numbered(turn: Turn, visible: list[Reminder], number: int) -> LookupResult[Reminder]:
    """Finds a reminder by its number in the list that the person saw, whatever was sent or cancelled since."""
    listed = turn.person.preferences.get(LAST_LISTED)
    if listed and 0 < number <= len(listed):
        return LookupResult([item for item in visible if item.id == listed[number - 1]])
    at_that_position = [item for item in visible if item.due_at][number - 1 : number]
    return LookupResult(near=at_that_position) if listed else LookupResult(at_that_position)


def _is_unprompted(turn: Turn, meant: RoutineDose) -> bool:
    """A carer's bare "done" may be about anything, unless Kith has alerted them. It must not silence an alert."""
    is_anothers = bool(meant.reminder.subjects) and turn.person.id != meant.dose.person
    return is_anothers and meant.dose.awaits_alert


def _is_theirs(turn: Turn, reminder: Reminder) -> bool:
    return turn.person.id in (reminder.person, reminder.recipient, *(carer.person for carer in reminder.carers))


def _is_open_to_all(turn: Turn, reminder: Reminder) -> bool:
    return bool(turn.room and reminder.target == "room" and reminder.sent_at)


def _was_just_sent(turn: Turn, reminder: Reminder) -> bool:
    return reminder.sent_at is not None and turn.now - reminder.sent_at < _STILL_OPEN
