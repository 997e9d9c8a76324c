"""Asks each reading of a room's talk whether a one-off reminder that it was sent is done, and offers to mark that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from pydantic import BaseModel

from bot.core import Choice, Turn, UserContext
from bot.core.services.offers.models import OfferDraft
from bot.core.services.offers.service import OfferService
from bot.core.services.people.language import for_whole_room
from bot.features.reminders.models import DoneButton, Reminder
from bot.features.reminders.repository import ReminderRepository
from bot.infra.i18n import shortened
from bot.infra.models.reader.formatting import quoted
from bot.infra.models.reader.topics import ReadingTopic
from bot.infra.prompts import prompt
from memory import Entry, Passage
from memory.memory import Memory

_LISTENS_FOR = timedelta(days=2)
_SHOWN_REMINDERS, _SHOWN_CHARACTERS = 10, 120


class ReminderDone(BaseModel):
    line: int
    item: int


class RemindersDone(BaseModel):
    reminders_done: list[ReminderDone] = []


@dataclass
class ReminderOffers:
    reminders: ReminderRepository
    offers: OfferService
    memory: Memory

    async def topic(self, turn: Turn, passage: Passage) -> ReadingTopic | None:
        if turn.room is None or passage.lines_only:
            return None
        last = passage.messages[-1].at
        sent = [
            (each.sent_at, each)
            for each in await self.reminders.in_rooms([turn.room])
            if _awaits_done(each) and each.sent_at and last - _LISTENS_FOR < each.sent_at <= last
        ]
        shown = [each for _, each in sorted(sent, key=lambda pair: pair[0])[-_SHOWN_REMINDERS:]]
        if not (shown and (lines := await self.offers.open_lines(turn, passage, "done"))):
            return None
        listed = [f"{n}. {quoted(shortened(each.text, _SHOWN_CHARACTERS))}" for n, each in enumerate(shown, 1)]
        return ReadingTopic(
            prompt(__package__, "done"),
            RemindersDone,
            {"SENT REMINDERS (no source of facts)": listed},
            [id for each in shown for id in each.sources],
            lambda _: False,
            partial(self._apply, turn, shown, lines),
        )

    async def is_still_open(self, _: UserContext, button: DoneButton) -> bool:
        reminder = await self.reminders.get(button.maker, button.id)
        return reminder is not None and _awaits_done(reminder)

    async def _apply(
        self, turn: Turn, shown: Sequence[Reminder], lines: Mapping[int, Entry], answer: RemindersDone
    ) -> None:
        turn = await for_whole_room(self.memory, turn)
        for done in answer.reminders_done:
            entry, reminder = lines.get(done.line), shown[done.item - 1] if 0 < done.item <= len(shown) else None
            if entry and reminder and reminder.sent_at and reminder.sent_at <= entry.at:
                text = turn.t("reminders.offer_done", text=shortened(reminder.text, _SHOWN_CHARACTERS))
                choices = [Choice(turn.t("reminders.done"), reminder.payload(DoneButton))]
                draft = OfferDraft("done", [reminder.id], text, choices, reminder.sources, reminder.untrusted)
                await self.offers.propose(turn, entry, draft)


def _awaits_done(reminder: Reminder) -> bool:
    """A reminder that keeps a record is settled by `care/overhearing.py`, with no offer."""
    is_one_off = not (reminder.schedule.repeats or reminder.keeps_record or reminder.is_task)
    return is_one_off and reminder.sent_at is not None and reminder.next_at is None
