"""/remind, its plain-language forms, and the answers to what a request left open."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from adapters.events import Message
from bot.core import Callback, Choice, EventBus, NotHandled, Question, Reply, Turn, log_message, say
from bot.core.events import MessageLogged, TimezoneChanged
from bot.core.formatting import zone_set
from bot.core.services.people.directory import names_in
from bot.core.services.people.timezones import TimezoneService
from bot.core.turn_factory import TurnFactory
from bot.features.reminders import formatting
from bot.features.reminders.audience import ReminderAudience
from bot.features.reminders.care.notifications import tell_nobody
from bot.features.reminders.models import (
    EventChoice,
    RefuseButton,
    ReminderDraft,
    WhatAnswer,
    WhenAnswer,
    ZoneAnswer,
    ZoneNeverCame,
)
from bot.features.reminders.outcomes import CreateOutcome, ReminderStored
from bot.features.reminders.service import ReminderService
from bot.infra.i18n import shortened
from bot.infra.models import Models
from bot.timeparse import (
    ReminderRequest,
    Snooze,
    Unclear,
    complete_request,
    find_zone,
    read_change,
    read_request,
    read_requests,
    read_task,
)
from bot.timeparse.checking import unread_words
from bot.timeparse.follow_up import read_carers

_MAX_ZONE_CHARACTERS = 80
_ALARM = re.compile(r"(?P<timer>timer|倒计时)|(?P<wake>wake (?:me|us)|叫醒)|(?P<alarm>alarm|闹钟)", re.IGNORECASE)


@dataclass
class CreateHandlers:
    service: ReminderService
    audience: ReminderAudience
    timezones: TimezoneService
    models: Models
    events: EventBus
    turns: TurnFactory

    def shortcut(self, turn: Turn, text: str) -> Callback | None:
        region = turn.person.region
        if isinstance(read_change(text, turn.now), Snooze):  # "Remind me again in an hour" sets nothing new.
            return None
        carers = read_carers(text)
        if requests := read_requests(carers.rest, turn.said_at, region=region):
            if unread := unread_words(carers.rest, requests[0], turn.now):
                return partial(turn.work.commit_and_finish, partial(self._report_unread, turn, unread))
            draft = _make_draft(turn, carers.rest, requests).with_carers(names_in(carers.names), carers.by)
        elif request := read_task(text, turn.said_at, region=region):
            draft = ReminderDraft(request=request, kind="task", said=text, said_at=turn.said_at)
        else:
            return None
        return partial(self._address_and_create, turn, draft)

    async def remind(self, turn: Turn, typed: str) -> None:
        text, carers, by = read_carers(typed)
        read = partial(read_requests, now=turn.said_at, commanded=True, region=turn.person.region)
        requests, for_others = read(text), read(f"remind {text}")
        if for_others and for_others[0].name and await self.audience.is_a_name(turn, for_others[0].name):
            requests, turn = for_others, replace(turn, text=f"remind {text}")
        request, *others = requests or [ReminderRequest(what=text, when=Unclear(reason="missing"))]
        if text and request.when == Unclear(reason="missing"):
            request = request.model_copy(update={"when": await self.service.read_by_model(turn, text)})
        draft = _make_draft(turn, turn.text or text, [request, *others])
        guessed = await self._for_guessed_people(turn, text, request)
        draft, *guessed = (each.with_carers(names_in(carers), by) for each in (draft, *guessed))
        turn = replace(
            turn.in_private_chat() if turn.concealed and request.target == "me" else turn, text=f"/remind {typed}"
        )
        if guessed:
            drafts = [await self.audience.addressed(turn, option) for option in (*guessed, draft)]
            await turn.work.commit_and_finish(partial(_ask_whom, turn, drafts))
        else:
            await self._address_and_create(turn, draft)

    async def _for_guessed_people(self, turn: Turn, text: str, original: ReminderRequest) -> list[ReminderDraft]:
        """Returns the same request for people whose names the grammar missed, such as Mia's in "Tom und Mia"."""
        drafts, known = [], len(names_in(original.name or ""))
        for guess in await self.audience.reach.guesses(turn, text) if original.target != "room" else ():
            requests = read_requests(guess.text, turn.said_at, commanded=True, region=turn.person.region)
            if len(guess.contacts) > known and guess.text and requests:
                target = {"target": "named", "name": guess.names}
                requests = [request.model_copy(update=target) for request in requests]
                draft = _make_draft(turn, guess.text, requests)
                drafts.append(
                    draft.with_time(original.when) if requests[0].when == Unclear(reason="missing") else draft
                )
        return drafts

    async def when_answer(self, turn: Turn, draft: WhenAnswer) -> None:
        said_at, region = turn.said_at, turn.person.region
        request = None if _is_request(turn) else complete_request(draft.request, turn.text, said_at, region=region)
        if request is None:
            raise NotHandled
        changes = {"request": request, "said": f"{draft.said} {turn.text}", "said_time": "", "said_at": said_at}
        await self._log_and_create(turn, draft.model_copy(update=changes))

    async def what_answer(self, turn: Turn, draft: WhatAnswer) -> None:
        what = turn.text.strip().removeprefix("to ")
        if self.models.can.use_tools_now or not what or what.endswith(("?", "？")) or _is_request(turn):
            raise NotHandled
        request = draft.request.model_copy(update={"what": what})
        await self._log_and_create(turn, draft.model_copy(update={"request": request}))

    async def zone_answer(self, turn: Turn, draft: ZoneAnswer) -> None:
        zone = find_zone(turn.text) if len(turn.text) <= _MAX_ZONE_CHARACTERS and not _is_request(turn) else None
        if zone is None:
            raise NotHandled
        say(turn, zone_set(turn, zone))
        turn = await self.timezones.change(turn, zone)
        say_outcomes(turn, await self.service.zone_answered(turn, draft))

    async def zone_never_came(self, turn: Turn, timer: ZoneNeverCame) -> None:
        outcomes = await self.service.end_wait_for_zone(turn, timer)
        say_outcomes(await self.turns.refreshed(turn), outcomes)  # The person may now have an owner's zone.

    async def zone_changed(self, changed: TimezoneChanged) -> None:
        turn = changed.turn
        if moved := await self.service.move_to_new_zone(turn):
            say(turn.in_private_chat(), turn.t("reminders.moved_with_zone", count=moved))
        say_outcomes(turn, await self.service.stop_waiting_for_zone(turn))

    async def create(self, turn: Turn, draft: ReminderDraft) -> None:
        say_outcomes(turn, await self.service.create(turn, draft))

    async def event_chosen(self, turn: Turn, chosen: EventChoice) -> None:
        draft = ReminderDraft(**chosen.model_dump(exclude={"fact"}))
        say_outcomes(turn, await self.service.create(turn, draft, event_id=chosen.fact))

    async def _report_unread(self, turn: Turn, words: str) -> None:
        await log_message(turn)
        say(turn, turn.t("reminders.not_understood", words=shortened(words, 100)))
        await self.events.publish(MessageLogged(turn))

    async def _address_and_create(self, turn: Turn, draft: ReminderDraft) -> None:
        draft = await self.audience.addressed(turn, draft)
        await turn.work.commit_and_finish(partial(self._log_and_create, turn, draft))

    async def _log_and_create(self, turn: Turn, draft: ReminderDraft) -> None:
        await log_message(turn, "person" if isinstance(turn.event, Message) else "command")
        await self.create(turn, draft)
        if isinstance(turn.event, Message):
            await self.events.publish(MessageLogged(turn))


def say_outcomes(turn: Turn, outcomes: Sequence[CreateOutcome]) -> list[Reply]:
    """In a room, a reminder for someone else is confirmed to that person, with a button to refuse it."""
    replies = []
    for outcome in outcomes:
        answering, reply = turn, formatting.created(turn, outcome)
        if isinstance(outcome, ReminderStored) and turn.room and outcome.others:
            answering, reminder = turn.for_person(outcome.others[0]), outcome.reminder
            refuse = Choice(answering.t("reminders.refuse"), reminder.payload(RefuseButton))
            choices = [refuse, *([tell_nobody(answering, reminder)] if reminder.carers else [])]
            reply = Question(reply.text, reminder.sources, choices=choices, shared=bool(reminder.rota))
        say(answering, reply)
        replies.append(reply)
    return replies


async def _ask_whom(turn: Turn, drafts: Sequence[ReminderDraft]) -> None:
    await log_message(turn, "command")
    drafts = [draft.model_copy(update={"derived_from": turn.derived_from}) for draft in drafts]
    say(turn, formatting.which_people(turn, drafts))


def _make_draft(turn: Turn, text: str, requests: Sequence[ReminderRequest]) -> ReminderDraft:
    """Makes a draft of the requests. A timer or an alarm without a subject gets a default text."""
    request, *others = requests
    if not request.what and (alarm := _ALARM.search(text)):
        request = request.model_copy(update={"what": str(turn.t(f"reminders.{alarm.lastgroup}"))})
    return ReminderDraft(request=request, others=others, said=text, said_at=turn.said_at)


def _is_request(turn: Turn) -> bool:
    return read_request(turn.text, turn.now) is not None
