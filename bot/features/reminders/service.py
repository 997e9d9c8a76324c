"""From a request to a stored reminder. Whatever is missing is asked for, and the answer completes the same request."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from bot.core import (
    Choice,
    Payload,
    PeopleDirectory,
    Person,
    PersonRepository,
    QuestionService,
    ReminderDraft,
    Scheduler,
    TimezoneChanged,
    Turn,
    UserContext,
    names_in,
)
from bot.features.reminders import formatting
from bot.features.reminders.anchors import AnchorService
from bot.features.reminders.models import (
    Anchor,
    RefuseButton,
    Reminder,
    TimeChoice,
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
    directory: PeopleDirectory

    async def visible_to(self, user: UserContext) -> list[Reminder]:
        return await self.reminders.visible_to(user)

    async def create(self, turn: Turn, draft: ReminderDraft) -> Markup:
        """Store it, or ask for what it lacks. Returns what the person is told."""
        await self.stop_waiting_for_zone(turn)  # the zone is asked for only once
        draft = draft.model_copy(
            update={"derived_from": list(dict.fromkeys([*draft.derived_from, *turn.derived_from]))}
        )
        draft = _one_for_each_name(draft)
        named = await self._member_named_in(turn, draft.request)
        if draft.request.target == "named" and named is None and len(names_in(draft.request.name or "")) < 2:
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
            return _ask(turn, draft.timed(when), WhenAnswer, formatting.question(turn, when, draft.said))
        if not draft.request.what:
            return _ask(turn, draft, WhatAnswer, turn.t("reminders.ask_what"))
        told = await self._store(turn, draft, when, anchor, named, zone_assumed=needs_zone and not turn.knows_zone)
        return await self._create_the_rest(turn, draft, told)

    async def ask_which_time(self, turn: Turn, *drafts: ReminderDraft) -> Markup:
        """A model and the grammar read the time differently."""
        drafts = tuple(each.model_copy(update={"derived_from": turn.derived_from}) for each in drafts)
        choices = [
            Choice(formatting.time_label(turn, each.request.when), TimeChoice(**each.model_dump()))
            for each in drafts
            if isinstance(each.request.when, Schedule)
        ]
        what, answer = drafts[0].request.what, WhenAnswer(**drafts[0].timed(Unclear(reason="ambiguous")).model_dump())
        question = turn.t("reminders.two_times", text=what)
        turn.ask(question, *choices, on_reply=answer, subject=what, derived_from=turn.derived_from)
        return question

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
            made_at=turn.now,
            derived_from=[*draft.derived_from, *([anchor.fact] if anchor else [])],
            shown=turn.work.shown,
        )
        reminder.reschedule(schedule, draft.said_at)  # if it has fallen due since, it is sent at once
        if twin := await self.reminders.twin_of(reminder):
            text = turn.t("reminders.already_set", text=twin.text, when=formatting.when(turn, twin))
            turn.say(text, derived_from=twin.sources)
            return text
        await self.reminders.save_with_timer(reminder)
        text = formatting.confirmation(turn, reminder, named, has_agent=self.models.can.use_tools)
        if named and named.id != turn.person.id:
            theirs = turn.for_person(named)
            theirs.ask(
                text, Choice(theirs.t("reminders.refuse"), reminder.payload(RefuseButton)), quotes=reminder.sources
            )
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
        if turn.room is None or request.target != "named" or not request.name:
            return None
        found = await self.directory.find(turn, request.name, [turn.room])
        return found[0] if len(found) == 1 else None


def _one_for_each_name(draft: ReminderDraft) -> ReminderDraft:
    """ "Remind Tom and Mia" is a reminder for each. It is split once its time and text are known, to ask only once."""
    request = draft.request
    names = names_in(request.name or "") if request.target == "named" else []
    if len(names) < 2:
        return draft
    first, *rest = (request.model_copy(update={"name": name}) for name in names)
    is_whole = request.what and not isinstance(request.when, Unclear)
    return draft.model_copy(update={"request": first, "others": [*rest, *draft.others]}) if is_whole else draft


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
