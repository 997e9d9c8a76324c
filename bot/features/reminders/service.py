"""From a request to a stored reminder. Whatever is missing is asked for, and the answer completes the same request."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from bot.core import (
    Choice,
    Payload,
    Person,
    PersonRepository,
    Question,
    Reply,
    Scheduler,
    Turn,
    UserContext,
    note_change,
    say,
)
from bot.core.choosing import Option, which_one
from bot.core.events import TimezoneChanged
from bot.core.formatting import fact_line
from bot.core.identity.repository import RoomRepository
from bot.core.replies import Delivery
from bot.core.services.people.directory import PeopleDirectory, names_in
from bot.core.services.questions import QuestionService
from bot.core.services.reaching.models import Block, Contact
from bot.core.services.reaching.service import ReachService
from bot.core.speaking import outgoing_text
from bot.features.reminders import formatting
from bot.features.reminders.anchors import AnchorService, timed_by
from bot.features.reminders.models import (
    Anchor,
    EventChoice,
    GiveToRoomButton,
    RefuseButton,
    Reminder,
    ReminderDraft,
    TimeChoice,
    WhatAnswer,
    WhenAnswer,
    ZoneAnswer,
    ZoneNeverCame,
)
from bot.features.reminders.repository import ReminderRepository
from bot.infra.i18n import Markup, echoed, paragraphs, shortened
from bot.infra.models import Models
from bot.infra.prompts import prompt
from bot.timeparse import Anchored, ReminderRequest, Schedule, StatedTime, Unclear, checked, read_requests, read_when
from memory import Fact, ModelUnavailable

_WAIT_FOR_ZONE = timedelta(hours=1)
_LONGEST_READ = 4000
_OFFERED_ROOMS = 8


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
    reach: ReachService
    rooms: RoomRepository

    async def visible_to(self, user: UserContext) -> list[Reminder]:
        return await self.reminders.visible_to(user)

    async def create_from_request(
        self, turn: Turn, request: ReminderRequest, derived_from: list[str], said_at: datetime, said_time: str = ""
    ) -> None:
        draft = ReminderDraft(request=request, derived_from=derived_from, said_at=said_at, said_time=said_time)
        await self.create(turn, draft)

    async def create_for_event(self, turn: Turn, chosen: EventChoice) -> None:
        await self.create(turn, ReminderDraft(**chosen.model_dump(exclude={"fact"})), event=chosen.fact)

    async def create(self, turn: Turn, draft: ReminderDraft, *, event: str | None = None) -> Markup:
        """Store it, or ask for what it lacks. Returns what the person is told. `event` is the fact that times it."""
        await self.stop_waiting_for_zone(turn)  # the zone is asked for only once
        draft = draft.model_copy(
            update={"derived_from": list(dict.fromkeys([*draft.derived_from, *turn.derived_from]))}
        )
        draft = _one_for_each_name(draft)
        named = await self._people_named_in(turn, draft)
        if (
            draft.request.target == "named"
            and not named
            and (draft.request.rotates or len(names_in(draft.request.name or "")) < 2)
        ):
            why = "reminders.unknown_member" if turn.room else "reach.unknown"
            say(turn, Reply(refusal := turn.t(why, name=draft.request.name), draft.derived_from, searchable=True))
            return await self._create_the_rest(turn, draft, refusal, event)
        when, anchor = draft.request.when, None
        if when == Unclear(reason="missing") and named and draft.request.nag:  # "nag her until she does it"
            when = Schedule.once(turn.now + timedelta(minutes=1)).model_copy(update={"needs_zone": False})
        if isinstance(when, Anchored):
            events = await (self.anchors.chosen(turn, when, event) if event else self.anchors.events(turn, when))
            if events.candidates and not events.only:
                return _ask_which_event(turn, draft, events.candidates)
            when, anchor = timed_by(turn, events.only, when)
        if isinstance(when, Schedule) and not when.upcoming(draft.said_at):
            when = Unclear(reason="past")
        needs_zone = when.needs_zone and not when.zone_named if isinstance(when, Schedule) else when.reason == "past"
        if needs_zone and not turn.knows_zone and not turn.person.zone_asked:
            turn = replace(turn, person=await self.people.update(turn.person, zone_asked=True))
            timer, deadline = f"zone:{turn.person.id}", turn.now + _WAIT_FOR_ZONE
            await self.scheduler.schedule(turn.address, timer, ZoneNeverCame(), deadline)
            return _ask(turn, draft, ZoneAnswer, turn.t("reminders.ask_zone"))
        if isinstance(when, Unclear) and draft.request.alternatives:
            return _ask_which_alternative(turn, draft)
        if isinstance(when, Unclear):
            return _ask(turn, draft.timed(when), WhenAnswer, formatting.question(turn, when, draft.said))
        if not draft.request.what:
            return _ask(turn, draft, WhatAnswer, turn.t("reminders.ask_what"))
        told = await self._store(turn, draft, when, anchor, named, zone_assumed=needs_zone and not turn.knows_zone)
        return await self._create_the_rest(turn, draft, told, event)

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
        say(
            turn, Question(question, turn.derived_from, choices=choices, searchable=True, on_reply=answer, subject=what)
        )
        return question

    async def create_in_new_zone(self, turn: Turn, draft: ReminderDraft) -> None:
        """Read the request's time again, now that the person's zone is known."""
        then = draft.said_at.astimezone(ZoneInfo(turn.zone))
        if draft.said_time:
            when: Schedule | Unclear | Anchored = read_when(draft.said_time, then, region=turn.person.region)
        else:
            again = read_requests(draft.said, then, commanded=True, region=turn.person.region)
            when = again[0].when if again else Unclear(reason="missing")
            draft = draft.model_copy(update={"others": again[1:] or draft.others})
        if isinstance(first := draft.request.when, Schedule):
            if isinstance(when, Schedule):
                when = when.model_copy(update={"skipped": first.skipped})  # a model gives breaks apart from the words
            elif isinstance(when, Unclear) and when.reason != "past":
                when = first.model_copy(update={"zone": turn.zone})  # a model read it, so the rules cannot
        await self.create(turn, draft.timed(when))

    async def stop_waiting_for_zone(self, turn: Turn) -> None:
        """Set the reminder that waits for the person's zone, in an assumed one."""
        for waiting in () if turn.knows_zone else await self.questions.take_open(turn, ZoneAnswer):
            turn = replace(turn, person=await self.people.follow_owner_zone(turn.person, turn.settings.owners))
            is_stale = isinstance(waiting.request.when, Schedule) and waiting.request.when.zone != turn.zone
            await (self.create_in_new_zone if is_stale else self.create)(turn, waiting)

    async def follow_timezone(self, changed: TimezoneChanged) -> None:
        turn, moved = changed.turn, 0
        for reminder in await self.reminders.of_person(turn.person.id):
            if (before := reminder.next_at) and (reminder.target == "me" or reminder.zone_assumed):
                _move_to_zone(reminder, turn.zone, before, turn.now)
                moved += reminder.next_at != before
                await self.reminders.save_with_timer(reminder)
        if moved:
            say(turn.in_private_chat(), turn.t("reminders.moved_with_zone", count=moved))
        for waiting in await self.questions.take_open(turn, ZoneAnswer):
            await self.create_in_new_zone(turn, waiting)

    async def read_by_model(self, turn: Turn, words: str) -> Schedule | Unclear:
        """For wording that the rules do not know. The model fills in a form, and code computes the time."""
        stated = None
        if self.models.can.reason and len(words) <= _LONGEST_READ:  # the time might be in the part that is cut off
            with suppress(ModelUnavailable):
                stated = await self.models.ask(
                    prompt(__package__, "time"),
                    f"Now: {turn.said_at:%A %Y-%m-%d %H:%M}\nWords: {words}",
                    StatedTime,
                    purpose="time",
                    person=turn.person.id,
                )
        return checked(stated, turn.said_at) if stated else Unclear(reason="missing")

    async def _create_the_rest(self, turn: Turn, draft: ReminderDraft, told: Markup, event: str | None) -> Markup:
        if (following := draft.following) is None:
            return told
        same_event = event if following.request.when == draft.request.when else None
        return paragraphs(told, await self.create(turn, following, event=same_event))

    async def _store(
        self,
        turn: Turn,
        draft: ReminderDraft,
        schedule: Schedule,
        anchor: Anchor | None,
        named: Sequence[Contact],
        *,
        zone_assumed: bool,
    ) -> Markup:
        request = draft.request
        room = turn.room or (await self.rooms.get(draft.room) if draft.room and request.target == "room" else None)
        others = [contact.person for contact in named if contact.person.id != turn.person.id]
        if refusal := await self._refusal(turn, schedule, others):
            say(turn, Reply(refusal, draft.derived_from, searchable=True))
            return refusal
        reminder = Reminder(
            person=turn.person.id,
            text=request.what,
            schedule=schedule,
            to=turn.to if room == turn.room or room is None else room.place,
            room=room and room.id,
            kind=draft.kind,
            target=request.target if room or others else "me",
            named=named[0].person.id if named and (room or others) else None,
            via=named[-1].room.id if others and not room else None,
            rota=[contact.person.id for contact in named] if request.rotates and len(named) > 1 else [],
            report=request.report and bool(others or (room and request.target == "room")),
            report_by=request.report_by,
            nag_seconds=request.nag and max(request.nag.total_seconds(), turn.settings.min_repeat_seconds),
            anchor=anchor,
            zone_assumed=zone_assumed,
            touched_at=turn.now,
            made_at=turn.now,
            derived_from=[*draft.derived_from, *([anchor.fact] if anchor else [])],
            shown=turn.work.shown,
            untrusted=turn.work.read_outside_text,
        )
        reminder.reschedule(schedule, draft.said_at)  # if it has fallen due since, it is sent at once
        if twin := await self.reminders.twin_of(reminder):
            text = turn.t("reminders.already_set", text=twin.text, when=formatting.when(turn, twin))
            say(turn, Reply(text, twin.sources, searchable=True))
            return text
        await self.reminders.save_with_timer(reminder)
        note_change(turn)
        people = [contact.person for contact in named]
        text = formatting.confirmation(turn, reminder, people, has_agent=self.models.can.use_tools)
        if others and turn.room:
            theirs, refuse = turn.for_person(others[0]), reminder.payload(RefuseButton)
            say(
                theirs,
                Question(
                    text,
                    reminder.sources,
                    choices=[Choice(theirs.t("reminders.refuse"), refuse)],
                    shared=bool(reminder.rota),
                ),
            )
        elif request.target == "room" and room is None and (rooms := await self.rooms.some(turn.person.rooms)):
            gifts = (
                Choice(
                    turn.t("reminders.give", room=shortened(one.title, 30)),
                    reminder.payload(GiveToRoomButton, room=one.id),
                )
                for one in rooms[:_OFFERED_ROOMS]
            )
            if left_out := rooms[_OFFERED_ROOMS:]:
                text = paragraphs(text, turn.t("reminders.more_rooms", count=len(left_out), room=left_out[0].title))
            say(turn, Question(text, reminder.derived_from, choices=list(gifts), searchable=True))
        else:
            say(turn, Reply(text, reminder.derived_from, searchable=True))
            for person in others:
                _announce(turn, person, reminder, people)
        return text

    async def _refusal(self, turn: Turn, schedule: Schedule, others: Sequence[Person]) -> Markup | None:
        settings, gap = turn.settings, schedule.shortest_gap
        if turn.room and turn.room.admitted is False:
            return turn.t("reminders.room_closed")
        if gap and gap < timedelta(seconds=settings.min_repeat_seconds):
            return turn.t("reminders.too_often", seconds=settings.min_repeat_seconds)
        if await self.reminders.count_active(turn.person.id) >= settings.max_reminders:
            return turn.t("reminders.too_many", limit=f"{settings.max_reminders:,}")
        for person in () if turn.room else others:
            if refusal := await self.reach.refusal(turn, person):
                return refusal
        return None

    async def _people_named_in(self, turn: Turn, draft: ReminderDraft) -> list[Contact]:
        """Nobody, unless each name in the request means exactly one person."""
        request, found = draft.request, []
        for name in names_in(request.name or "") if request.target == "named" else ():
            if turn.room:
                meant = [Contact(person, turn.room) for person in await self.directory.find(turn, name, [turn.room])]
            else:
                stored = [
                    (await self.people.get(one.person), await self.rooms.get(one.room))
                    for one in draft.recipients.get(name, ())
                ]
                meant = [Contact(person, room) for person, room in stored if person and room]
            if len(meant) != 1:
                return []
            found += meant
        return found


def _announce(turn: Turn, person: Person, reminder: Reminder, people: Sequence[Person]) -> None:
    """Someone for whom a reminder was set in private hears of it at once, with all its terms."""
    theirs, names = turn.privately_to(person), ", ".join(one.name for one in people)
    key = "reminders.set_for_you_in_turn" if reminder.rota else "reminders.set_for_you"
    text = theirs.t(
        key, maker=turn.person.name, when=formatting.when(theirs, reminder), text=echoed(reminder.text), name=names
    )
    say(
        theirs,
        Question(
            paragraphs(text, formatting.will_report(theirs, reminder, turn.person)),
            reminder.sources,
            choices=[
                Choice(theirs.t("reminders.refuse"), reminder.payload(RefuseButton)),
                Choice(theirs.t("reach.block"), Block(sender=turn.person.id)),
            ],
            untrusted=True,
        ),
        Delivery(if_undelivered=outgoing_text(turn, turn.t("reach.undelivered", name=person.name))),
    )


def _one_for_each_name(draft: ReminderDraft) -> ReminderDraft:
    """ "Remind Tom and Mia" is a reminder for each. It is split once its time and text are known, to ask only once."""
    request = draft.request
    names = names_in(request.name or "") if request.target == "named" else []
    if len(names) < 2 or request.rotates:
        return draft
    first, *rest = (request.model_copy(update={"name": name}) for name in names)
    is_whole = request.what and not isinstance(request.when, Unclear)
    return draft.model_copy(update={"request": first, "others": [*rest, *draft.others]}) if is_whole else draft


def _ask(turn: Turn, draft: ReminderDraft, answer: type[Payload], question: Markup) -> Markup:
    say(
        turn,
        Question(
            question,
            draft.derived_from,
            searchable=True,
            on_reply=answer.model_validate(draft.model_dump()),
            subject=draft.request.what or draft.said or draft.said_time,
            stays_open=answer is ZoneAnswer,
        ),
    )
    return question


def _ask_which_alternative(turn: Turn, draft: ReminderDraft) -> Markup:
    """A figure may be part of the time or of the text, so each answer settles both."""
    options = []
    for what, when in draft.request.alternatives:
        request = draft.request.model_copy(update={"what": what, "when": when, "alternatives": ()})
        line = turn.t("reminders.alternative", text=shortened(what, 200), when=formatting.time_label(turn, when))
        chosen = TimeChoice(**draft.model_copy(update={"request": request}).model_dump())
        options.append(Option(line, chosen, draft.derived_from))
    say(turn, asked := which_one(turn, options, turn.t("reminders.which_alternative")))
    return Markup(asked.text)


def _ask_which_event(turn: Turn, draft: ReminderDraft, facts: Sequence[Fact]) -> Markup:
    options = [
        Option(fact_line(turn, fact), EventChoice(**draft.model_dump(), fact=fact.id), [fact.id, *draft.derived_from])
        for fact in facts
    ]
    answer = WhenAnswer(**draft.timed(Unclear(reason="missing")).model_dump())
    say(
        turn,
        asked := which_one(turn, options, turn.t("reminders.which_event", text=draft.request.what), on_reply=answer),
    )
    return Markup(asked.text)


def _move_to_zone(reminder: Reminder, zone: str, next_at: datetime, now: datetime) -> None:
    old = reminder.schedule
    reminder.schedule = old.model_copy(update={"zone": zone}) if reminder.zone_assumed else old.in_zone(zone)
    reminder.zone_assumed = False
    # A time that has already passed in the new zone is sent now, not dropped.
    reminder.next_at = next(iter(reminder.schedule.upcoming(min(now, next_at - timedelta(seconds=1)))), now)
