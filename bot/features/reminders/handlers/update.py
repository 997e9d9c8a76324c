"""/reminders, its plain-language forms, and a reminder's buttons."""

import re
from dataclasses import dataclass
from functools import partial

from bot.core import Callback, NotHandled, Reply, Turn, log_message, say
from bot.core.replies import Delivery
from bot.features.reminders import formatting
from bot.features.reminders.care.doses import outcome_of
from bot.features.reminders.care.models import DoseSettled, RoutineDose
from bot.features.reminders.care.notifications import confirming
from bot.features.reminders.listing import ReminderListing
from bot.features.reminders.matching import ReminderMatcher
from bot.features.reminders.models import (
    CancelAllButton,
    ClaimButton,
    DoneButton,
    GiveToRoomButton,
    NewTimeAnswer,
    ReminderPayload,
    RescheduleButton,
    Settle,
    WhichButton,
)
from bot.features.reminders.outcomes import ChangeRefused, ReminderStored
from bot.features.reminders.repository import ReminderRepository
from bot.features.reminders.update import ReminderUpdateService
from bot.timeparse import (
    AgendaQuery,
    Cancel,
    Done,
    Move,
    ReminderChange,
    Unclear,
    move_schedule,
    read_change,
)
from memory.text.lookup import LookupResult

_OURS = re.compile(r"\b(?:we|our)\b|我们|咱们", re.IGNORECASE)


@dataclass
class UpdateHandlers:
    updates: ReminderUpdateService
    reminders: ReminderRepository
    matcher: ReminderMatcher
    listing: ReminderListing

    def shortcut(self, turn: Turn, text: str) -> Callback | None:
        change = read_change(text, turn.said_at)
        return partial(self._carry_out, turn, change) if change else None

    async def command(self, turn: Turn, words: str) -> None:
        change = read_change(words, turn.said_at) if words else None
        await self._carry_out(turn, (change or AgendaQuery(words=words)).model_copy(update={"explicit": True}))

    async def press(self, change: ReminderChange, turn: Turn, button: ReminderPayload) -> None:
        await self._change(turn, button.maker, button.id, change)

    async def done(self, turn: Turn, button: DoneButton) -> None:
        await self.press(Settle(due_at=button.due_at) if button.due_at else Done(), turn, button)

    async def settle(self, turn: Turn, doses: LookupResult[RoutineDose], change: ReminderChange) -> None:
        if meant := doses.only:
            return await self._change(turn, meant.reminder.person, meant.reminder.id, meant.change(outcome_of(change)))
        return say(turn, formatting.updated(turn, await self.updates.doses.choice(turn, doses.candidates, change)))

    async def pick(self, turn: Turn, button: WhichButton) -> None:
        await self.press(button.requested_change, turn, button)

    async def ask_new_time(self, turn: Turn, button: RescheduleButton) -> None:
        if reminder := await self.updates.visible(turn, button.maker, button.id):
            say(turn, formatting.new_time_question(reminder, turn.t("reminders.ask_new_time")))
        else:
            say(turn, turn.t("reminders.gone"))

    async def new_time(self, turn: Turn, answer: NewTimeAnswer) -> None:
        reminder = await self.reminders.get(answer.maker, answer.id)
        if reminder is None or "remind" in turn.text.lower() or "提醒" in turn.text:
            raise NotHandled
        new = move_schedule(reminder.schedule, turn.text, turn.said_at, region=turn.person.region)
        if isinstance(new, Unclear) and new.reason in ("missing", "ambiguous"):
            raise NotHandled
        await self.press(Move(words=turn.text), turn, answer)

    async def claim(self, turn: Turn, button: ClaimButton) -> None:
        if (claimed := await self.updates.claim(turn, button.maker, button.id)) is None:
            return say(turn, turn.t("reminders.gone"))
        reminder, claimer = claimed
        return say(turn, Reply(turn.t("reminders.claimed", name=claimer.name, text=reminder.text), reminder.sources))

    async def give_to_room(self, turn: Turn, button: GiveToRoomButton) -> None:
        if (room := await self.updates.open_room(turn, button.room)) is None:
            return say(turn, turn.t("reminders.left_room"))

        async def give() -> None:
            if reminder := await self.updates.give_to_room(turn, button.maker, button.id, room):
                say(turn, Reply(formatting.confirmation(turn, ReminderStored(reminder)), reminder.sources))
            else:
                say(turn, turn.t("reminders.gone"))

        return await turn.work.commit_and_finish(give)

    async def cancel_all(self, turn: Turn, button: CancelAllButton) -> None:
        left = await self.updates.cancel_all(turn, button.ids)
        text = turn.t("reminders.cancelled_but_newer", count=left) if left else turn.t("reminders.all_cancelled")
        say(turn, Reply(text, undoable=True))

    async def _carry_out(self, turn: Turn, change: ReminderChange) -> None:
        private = turn.in_private_chat()
        if isinstance(change, AgendaQuery):
            reader = turn if _OURS.search(turn.text) else private  # "Our reminders" are the room's, and listed there.
            return say(reader, await self.listing.as_reply(turn, reader, change.words))
        if isinstance(change, Cancel) and change.everything:
            return say(private, formatting.confirm_cancel_all(private, await self.reminders.of_person(turn.person.id)))
        place, doses = await self.matcher.find_dose(turn, change)
        if doses is not None:
            return await self.settle(place, doses, change)
        found = await self.matcher.find(turn, change)
        if not found.exact and turn.room and (turn.concealed or change.explicit):
            own = await self.matcher.find(private, change)
            if (own.exact and change.which) or not found.near:
                # Words that were typed in one room may not be meant for another's reminder.
                is_elsewhere = any(item.room not in (None, turn.scope.room) for item in own.exact)
                turn, found = private, LookupResult(near=own.candidates) if is_elsewhere else own
        if found.only:
            return await self._change(turn, found.only.person, found.only.id, change)
        if found.candidates:
            return say(turn, formatting.which_reminder(turn, found.candidates, change, turn.said_at))
        if not change.explicit:
            raise NotHandled
        return say(turn, turn.t("reminders.not_found"))

    async def _change(self, turn: Turn, maker: str, id: str, change: ReminderChange) -> None:
        permitted = await self.updates.authorize(turn, maker, id, change)
        if isinstance(permitted, ChangeRefused):
            return say(turn, formatting.updated(turn, permitted))

        async def apply() -> None:
            await log_message(turn, "command", turn.request or turn.text)
            outcome = await self.updates.apply(turn, permitted)
            delivery = confirming(outcome) if isinstance(outcome, DoseSettled) else Delivery()
            say(turn, formatting.updated(turn, outcome), delivery)

        return await turn.work.commit_and_finish(apply)
