"""/reminders, its plain-language forms, and a reminder's buttons."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from bot.core import Callback, NotHandled, PersonRepository, Question, Reply, Turn, say
from bot.core.formatting import listing
from bot.core.services.reaching.service import rooms_named
from bot.features.reminders import formatting
from bot.features.reminders.audience import ReminderAudience
from bot.features.reminders.matching import LAST_LISTED, ReminderMatcher
from bot.features.reminders.models import NewTimeAnswer, Reminder, ReminderPayload, RescheduleButton, WhichButton
from bot.features.reminders.repository import ReminderRepository
from bot.features.reminders.update import ReminderUpdateService, ask_which
from bot.infra.i18n import bullets, paragraphs
from bot.infra.jobs.outbox import Outbox
from bot.timeparse import (
    AgendaQuery,
    Cancel,
    Move,
    ReminderChange,
    Unclear,
    moved,
    period,
    read_agenda_question,
    read_change,
)

_LISTED = 50
_OURS = re.compile(r"\b(?:we|our)\b|我们|咱们", re.IGNORECASE)


@dataclass
class UpdateHandlers:
    updates: ReminderUpdateService
    reminders: ReminderRepository
    matcher: ReminderMatcher
    audience: ReminderAudience
    outbox: Outbox
    people: PersonRepository

    def shortcut(self, turn: Turn, text: str) -> Callback | None:
        change = read_change(text, turn.said_at) or read_agenda_question(text, turn.now)
        return partial(self._carry_out, turn, change) if change else None

    async def command(self, turn: Turn, words: str) -> None:
        change = read_change(words, turn.said_at) if words else None
        await self._carry_out(turn, (change or AgendaQuery(words=words)).model_copy(update={"explicit": True}))

    async def press(self, change: ReminderChange, turn: Turn, button: ReminderPayload) -> None:
        await self.updates.change(turn, button.maker, button.id, change)

    async def pick(self, turn: Turn, button: WhichButton) -> None:
        await self.press(button.wanted, turn, button)

    async def ask_new_time(self, turn: Turn, button: RescheduleButton) -> None:
        if (reminder := await self.reminders.get(button.maker, button.id)) and await self.updates.may_see(
            turn, reminder
        ):
            answer = reminder.payload(NewTimeAnswer)
            say(
                turn,
                Question(
                    turn.t("reminders.ask_new_time"),
                    reminder.derived_from,
                    searchable=True,
                    on_reply=answer,
                    subject=reminder.text,
                ),
            )
        else:
            say(turn, turn.t("reminders.gone"))

    async def new_time(self, turn: Turn, answer: NewTimeAnswer) -> None:
        reminder = await self.reminders.get(answer.maker, answer.id)
        if reminder is None or "remind" in turn.text.lower() or "提醒" in turn.text:
            raise NotHandled
        new = moved(reminder.schedule, turn.text, turn.said_at, region=turn.person.region)
        if isinstance(new, Unclear) and new.reason in ("missing", "ambiguous"):
            raise NotHandled
        await self.press(Move(words=turn.text), turn, answer)

    async def _carry_out(self, turn: Turn, change: ReminderChange) -> None:
        if isinstance(change, AgendaQuery):
            return await self._list(turn, change.words)
        if isinstance(change, Cancel) and change.everything:
            return await self.updates.offer_to_cancel_all(turn.in_private_chat())
        found = await self.matcher.meant(turn, change)
        if not found.exact and turn.room and (turn.concealed or change.explicit):
            own = await self.matcher.meant(turn.in_private_chat(), change)
            if own.exact or not found.near:
                turn, found = turn.in_private_chat(), own
        if found.only:
            return await self.updates.change(turn, found.only.person, found.only.id, change)
        if found.candidates:
            return ask_which(turn, found.candidates, change)
        if not change.explicit:
            raise NotHandled
        return say(turn, turn.t("reminders.not_found"))

    async def _list(self, turn: Turn, words: str) -> None:
        """In private, with the reminders of the room where it was asked. "Ours" are the room's, listed there."""
        there = turn if _OURS.search(turn.text) else turn.in_private_chat()
        found = {each.id: each for user in (there, turn) for each in await self.audience.concerning(user)}
        if named := rooms_named(words, await self.audience.membership.rooms_here(there)):
            found = {each.id: each for each in await self.audience.all_visible(there) if each.room == named[0].id}
        active = [each for each in found.values() if each.due_at]
        if span := period(words, turn.now) if words else None:
            active = _within(active, max(span[0], turn.now), span[1])
        lines = [formatting.line(there, one, await self.audience.whose(there, one)) for one in active[:_LISTED]]
        more = turn.t("turn.more", count=len(active) - _LISTED) if len(active) > _LISTED else None
        failed = {message.about for message in await self.outbox.undelivered(turn.person.id)}
        lost = [turn.t("reminders.undelivered", text=each.text) for each in found.values() if each.id in failed]
        is_numbered = span is None and not named
        if is_numbered and lines:
            await self.people.prefer(turn.person, LAST_LISTED, [each.id for each in active[:_LISTED]])
        listed = bullets(lines, numbered=is_numbered) if lines else turn.t("reminders.none")
        say(
            there,
            Reply(
                paragraphs(listed, more, listing(turn, lost, _LISTED)),
                [id for each in active[:_LISTED] for id in each.sources],
                untrusted=any(each.is_outside_text_for(turn.person.id) for each in active),
            ),
        )


def _within(reminders: Sequence[Reminder], start: datetime, end: datetime) -> list[Reminder]:
    """Each as it will stand at `start`, so that a daily one shows its time on that day. Soonest first."""
    then = []
    for reminder in reminders:
        next_at = next(iter(reminder.schedule.upcoming(start - timedelta(seconds=1))), None)
        times = {"next_at": reminder.next_at and next_at, "snoozed_until": reminder.snoozed_until, "nag_at": None}
        ahead = {name: at if at and at >= start else None for name, at in times.items()}
        then.append(reminder.model_copy(update=ahead))
    return sorted((each for each in then if each.due_at and each.due_at < end), key=lambda each: each.due_at or end)
