"""From a request to a stored reminder. Whatever is missing is asked for, and the answer completes the same request."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from rapidfuzz import fuzz, process, utils

from adapters.events import Command, Message
from bot.core import (
    Choice,
    Payload,
    Person,
    PersonRepository,
    QuestionService,
    ReminderDraft,
    Scheduler,
    TimezoneChanged,
    Turn,
    UserContext,
)
from bot.features.reminders import formatting
from bot.features.reminders.anchors import AnchorService
from bot.features.reminders.models import (
    Anchor,
    RefuseButton,
    Reminder,
    WhatAnswer,
    WhenAnswer,
    ZoneAnswer,
    ZoneNeverCame,
)
from bot.features.reminders.repository import ReminderRepository
from bot.infra.i18n import Markup, paragraphs
from bot.infra.models import Models
from bot.infra.prompts import prompt
from bot.timeparse import Anchored, ReminderRequest, Schedule, StatedTime, Unclear, checked, read_requests, read_when
from memory import ModelUnavailable, redact

_WAIT_FOR_ZONE = timedelta(hours=1)


@dataclass
class ReminderService:
    """Provides the `Reminders` port. Call the methods that take a turn in a transaction, except `read_by_model`."""

    reminders: ReminderRepository
    anchors: AnchorService
    people: PersonRepository
    questions: QuestionService
    scheduler: Scheduler
    models: Models

    async def visible_to(self, user: UserContext) -> list[Reminder]:
        return await self.reminders.visible_to(user)

    async def create(self, turn: Turn, draft: ReminderDraft) -> Markup:
        """Store it, or ask for what it lacks. Returns what the person is told."""
        await self.stop_waiting_for_zone(turn)  # the zone is asked for only once
        draft = draft.model_copy(
            update={"derived_from": list(dict.fromkeys([*draft.derived_from, *turn.derived_from]))}
        )
        named = await self._member_named_in(turn, draft.request)
        if draft.request.target == "named" and named is None:
            why = "reminders.unknown_member" if turn.room else "reminders.others_in_rooms"
            turn.say(refusal := turn.t(why, name=draft.request.name), derived_from=draft.derived_from)
            return await self._create_the_rest(turn, draft, refusal)
        when, anchor = draft.request.when, None
        if isinstance(when, Anchored):
            when, anchor = await self.anchors.resolve(turn, when)
        if isinstance(when, Schedule) and not when.upcoming(draft.said_at):
            when = Unclear(reason="past")
        needs_zone = when.needs_zone and not when.zone_named if isinstance(when, Schedule) else when.reason == "past"
        if needs_zone and not turn.knows_zone and not turn.person.zone_asked:
            await self.people.update(turn.person, zone_asked=True)
            timer, deadline = f"zone:{turn.person.id}", turn.now + _WAIT_FOR_ZONE
            await self.scheduler.schedule(turn.address, timer, ZoneNeverCame(), deadline)
            return _ask(turn, draft, ZoneAnswer, turn.t("reminders.ask_zone"))
        if isinstance(when, Unclear):
            return _ask(turn, draft.timed(when), WhenAnswer, formatting.question(turn, when))
        if not draft.request.what:
            return _ask(turn, draft, WhatAnswer, turn.t("reminders.ask_what"))
        told = await self._store(turn, draft, when, anchor, named, zone_assumed=needs_zone and not turn.knows_zone)
        return await self._create_the_rest(turn, draft, told)

    async def create_in_new_zone(self, turn: Turn, draft: ReminderDraft) -> None:
        """Read the request's time again, now that the person's zone is known."""
        then = draft.said_at.astimezone(ZoneInfo(turn.zone))
        if draft.said_time:
            when: Schedule | Unclear | Anchored = read_when(draft.said_time, then)
        else:
            again = read_requests(draft.said, then, commanded=True, region=turn.person.region)
            when = again[0].when if again else Unclear(reason="missing")
            draft = draft.model_copy(update={"others": again[1:] or draft.others})
        if isinstance(when, Unclear) and isinstance(draft.request.when, Schedule) and when.reason != "past":
            when = draft.request.when.model_copy(update={"zone": turn.zone})  # a model read it, so the rules cannot
        await self.create(turn, draft.timed(when))

    async def stop_waiting_for_zone(self, turn: Turn) -> None:
        """Set the reminder that waits for the person's zone, in an assumed one."""
        for waiting in () if turn.knows_zone else await self.questions.take_open(turn, ZoneAnswer):
            await self.create(turn, waiting)

    async def follow_timezone(self, changed: TimezoneChanged) -> None:
        turn, moved = changed.turn, 0
        for reminder in await self.reminders.of_person(turn.person.id):
            if (before := reminder.next_at) and (reminder.target == "me" or reminder.zone_assumed):
                _move_to_zone(reminder, turn.zone, before, turn.now)
                moved += reminder.next_at != before
                await self.reminders.save_with_timer(reminder)
        if moved:
            turn.in_private_chat().say(turn.t("reminders.moved_with_zone", count=moved))
        for waiting in await self.questions.take_open(turn, ZoneAnswer):
            await self.create_in_new_zone(turn, waiting)

    async def read_by_model(self, turn: Turn, words: str) -> Schedule | Unclear:
        """For wording that the rules do not know. The model fills in a form, and code computes the time."""
        stated = None
        if self.models.can.reason:
            with suppress(ModelUnavailable):
                stated = await self.models.ask(
                    prompt(__package__, "time"),
                    f"Now: {turn.now:%A %Y-%m-%d %H:%M}\nWords: {redact(words[:1000])}",
                    StatedTime,
                    purpose="time",
                    person=turn.person.id,
                )
        return checked(stated, turn.now) if stated else Unclear(reason="missing")

    async def _create_the_rest(self, turn: Turn, draft: ReminderDraft, told: Markup) -> Markup:
        return paragraphs(told, await self.create(turn, draft.following)) if draft.following else told

    async def _store(
        self,
        turn: Turn,
        draft: ReminderDraft,
        schedule: Schedule,
        anchor: Anchor | None,
        named: Person | None,
        *,
        zone_assumed: bool,
    ) -> Markup:
        request = draft.request
        if refusal := await self._refusal(turn, schedule):
            turn.say(refusal, derived_from=draft.derived_from)
            return refusal
        reminder = Reminder(
            person=turn.person.id,
            text=request.what,
            schedule=schedule,
            to=turn.to,
            room=turn.scope.room,
            kind=draft.kind,
            target=request.target if turn.room else "me",
            named=named.id if named else None,
            nag_seconds=request.nag and max(request.nag.total_seconds(), turn.settings.min_repeat_seconds),
            anchor=anchor,
            zone_assumed=zone_assumed,
            touched_at=turn.now,
            derived_from=[*draft.derived_from, *([anchor.fact] if anchor else [])],
            shown=turn.work.shown,
        )
        reminder.reschedule(schedule, draft.said_at)  # if it has fallen due since, it is sent at once
        await self.reminders.save_with_timer(reminder)
        text = formatting.confirmation(turn, reminder, named, has_agent=self.models.can.use_tools)
        if named and named.id != turn.person.id:
            theirs = turn.for_person(named)
            theirs.ask(
                text, Choice(theirs.t("reminders.refuse"), reminder.payload(RefuseButton)), quotes=reminder.sources
            )
            turn.record("assistant", text, reminder.derived_from)
        else:
            turn.say(text, derived_from=reminder.derived_from)
        return text

    async def _refusal(self, turn: Turn, schedule: Schedule) -> Markup | None:
        settings, gap = turn.settings, schedule.shortest_gap
        if turn.room and turn.room.admitted is False:
            return turn.t("reminders.room_closed")
        if gap and gap < timedelta(seconds=settings.min_repeat_seconds):
            return turn.t("reminders.too_often", seconds=settings.min_repeat_seconds)
        if await self.reminders.count_active(turn.person.id) >= settings.max_reminders:
            return turn.t("reminders.too_many", limit=f"{settings.max_reminders:,}")
        return None

    async def _member_named_in(self, turn: Turn, request: ReminderRequest) -> Person | None:
        """The one member of this room who goes by the name in a request."""
        name = request.name
        if turn.room is None or request.target != "named" or not name:
            return None
        for account in turn.event.mentions if isinstance(turn.event, Message | Command) else ():
            if name.casefold() in (account.name.casefold(), (account.handle or "").casefold()):
                return await self.people.admit(account)
        members = await self.people.everyone(turn.room.id)
        names = [" ".join([each.name, each.account_on(turn.to.platform).handle or ""]) for each in members]
        found = process.extract(
            name, names, scorer=fuzz.token_set_ratio, processor=utils.default_process, score_cutoff=90
        )
        return members[found[0][2]] if len(found) == 1 else None


def _ask(turn: Turn, draft: ReminderDraft, answer: type[Payload], question: Markup) -> Markup:
    turn.ask(
        question,
        on_reply=answer.model_validate(draft.model_dump()),
        subject=draft.request.what or draft.said or draft.said_time,
        stays_open=answer is ZoneAnswer,
        derived_from=draft.derived_from,
    )
    return question


def _move_to_zone(reminder: Reminder, zone: str, next_at: datetime, now: datetime) -> None:
    old = reminder.schedule
    reminder.schedule = old.model_copy(update={"zone": zone}) if reminder.zone_assumed else old.in_zone(zone)
    reminder.zone_assumed = False
    # A time that has already passed in the new zone is sent now, not dropped.
    reminder.next_at = next(iter(reminder.schedule.upcoming(min(now, next_at - timedelta(seconds=1)))), now)
