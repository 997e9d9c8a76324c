"""Turns a request into a stored reminder, or finds what it lacks. An answer then completes the same draft."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from bot.core import PersonRepository, Room, Scheduler, Turn, UserContext
from bot.core.identity.models import Contact, Recipient
from bot.core.identity.repository import RoomRepository
from bot.core.services.people.directory import PeopleDirectory, names_in
from bot.core.services.questions import AnswerRouter
from bot.core.services.reaching.service import ReachService
from bot.core.services.shared.service import SharedThingService
from bot.features.reminders import notifications, things
from bot.features.reminders.anchors import AnchorService, schedule_from_fact
from bot.features.reminders.care.carers import CarerService
from bot.features.reminders.care.models import CarerProblem, CarerRefused, CarersChanged
from bot.features.reminders.care.notifications import announce_carers
from bot.features.reminders.care.sharing import CareSharingService
from bot.features.reminders.limits import MemberLimits
from bot.features.reminders.models import Anchor, Reminder, ReminderDraft, ZoneAnswer, ZoneNeverCame
from bot.features.reminders.outcomes import (
    AlreadySet,
    CreateOutcome,
    NeedsEventChoice,
    NeedsPersonChoice,
    NeedsText,
    NeedsTime,
    NeedsZone,
    RefusalReason,
    ReminderRefused,
    ReminderStored,
)
from bot.features.reminders.repository import ReminderRepository
from bot.infra.jobs import pools
from bot.infra.models import Models
from bot.infra.prompts import prompt
from bot.timeparse import Anchored, Schedule, StatedTime, Unclear, read_requests, read_when, resolve_stated_time
from memory import ModelUnavailable

_WAIT_FOR_ZONE = timedelta(hours=1)
_MAX_CHARACTERS_FOR_MODEL = 4000


@dataclass
class ReminderService:
    """Call its methods in a transaction, except `read_by_model`."""

    reminders: ReminderRepository
    anchors: AnchorService
    people: PersonRepository
    questions: AnswerRouter
    scheduler: Scheduler
    models: Models
    directory: PeopleDirectory
    reach: ReachService
    rooms: RoomRepository
    limits: MemberLimits
    shared: SharedThingService
    carers: CarerService
    sharing: CareSharingService

    async def create(self, turn: Turn, draft: ReminderDraft, *, event_id: str | None = None) -> list[CreateOutcome]:
        """Returns an outcome for each request in the draft, up to the first that needs an answer from the person.

        `event_id` is the fact that the person has chosen to time the reminder by.
        """
        # Kith asks for the zone only once, so an earlier request that still waits for the answer is set now.
        outcomes = await self.stop_waiting_for_zone(turn)
        sources = list(dict.fromkeys([*draft.derived_from, *turn.derived_from]))
        draft = _split_by_name(draft.model_copy(update={"derived_from": sources}))
        outcomes.append(await self._create_first(turn, draft, event_id))
        if isinstance(outcomes[-1], ReminderStored | AlreadySet | ReminderRefused) and (next_draft := draft.next_draft):
            same_event = event_id if next_draft.request.when == draft.request.when else None
            outcomes += await self.create(turn, next_draft, event_id=same_event)
        return outcomes

    async def _create_in_new_zone(self, turn: Turn, draft: ReminderDraft) -> list[CreateOutcome]:
        """Reads the request's time again, now that the person's zone is known."""
        said_at = draft.said_at.astimezone(ZoneInfo(turn.zone))
        if draft.said_time:
            when: Schedule | Unclear | Anchored = read_when(draft.said_time, said_at, region=turn.person.region)
        else:
            requests = read_requests(draft.said, said_at, commanded=True, region=turn.person.region)
            when = requests[0].when if requests else Unclear(reason="missing")
            draft = draft.model_copy(update={"others": requests[1:] or draft.others})
        if isinstance(original := draft.request.when, Schedule):
            if isinstance(when, Schedule):  # Skipped dates came in a field of their own, so the words lack them.
                when = when.model_copy(update={"skipped": original.skipped})
            elif isinstance(when, Unclear) and when.reason != "past":
                when = original.model_copy(update={"zone": turn.zone})  # Only a model could read these words.
        return await self.create(turn, draft.with_time(when))

    async def stop_waiting_for_zone(self, turn: Turn) -> list[CreateOutcome]:
        """Sets the reminder that waits for the person's zone. One from another place is set there, by its timer."""
        if not any(each.action == ZoneAnswer.stored_as for each in turn.person.open_questions):
            return []
        if waiting := await self.questions.take_open(turn, ZoneAnswer):
            await self.scheduler.cancel(_zone_timer(turn))
            return await self._set_waiting(turn, waiting)
        await self.scheduler.bring_forward(_zone_timer(turn))
        return []

    async def zone_answered(self, turn: Turn, draft: ReminderDraft) -> list[CreateOutcome]:
        await self.scheduler.cancel(_zone_timer(turn))
        return await self._create_in_new_zone(turn, draft)

    async def end_wait_for_zone(self, turn: Turn, timer: ZoneNeverCame) -> list[CreateOutcome]:
        waiting = await self.questions.take_open(turn, ZoneAnswer)
        return await self._set_waiting(turn, waiting or [*filter(None, [timer.waiting])])

    async def _set_waiting(self, turn: Turn, drafts: Sequence[ReminderDraft]) -> list[CreateOutcome]:
        """Sets them in the person's zone, or in an assumed one if that is still unknown."""
        outcomes = []
        for draft in drafts:
            if not turn.knows_zone:
                turn = replace(turn, person=await self.people.follow_owner_zone(turn.person, turn.settings.owners))
            is_stale = turn.knows_zone or (
                isinstance(draft.request.when, Schedule) and draft.request.when.zone != turn.zone
            )
            outcomes += await (self._create_in_new_zone if is_stale else self.create)(turn, draft)
        return outcomes

    async def move_to_new_zone(self, user: UserContext) -> int:
        """Keeps the local times of the person's reminders, and returns how many are now due at another moment."""
        moved = 0
        for reminder in await self.reminders.of_person(user.person.id):
            if (before := reminder.next_at) and (reminder.target == "me" or reminder.zone_assumed):
                _move_to_zone(reminder, user.zone, before, user.now)
                moved += reminder.next_at != before
                await self.reminders.save_with_timer(reminder)
        return moved

    async def read_by_model(self, turn: Turn, words: str) -> Schedule | Unclear:
        """Reads a time that the grammar cannot. The model fills in a form, and code computes the time."""
        stated = None
        if self.models.can.reason and len(words) <= _MAX_CHARACTERS_FOR_MODEL:  # Shortening it might cut off the time.
            with suppress(ModelUnavailable):
                stated = await self.models.ask(
                    prompt(__package__, "time"),
                    f"Now: {turn.said_at:%A %Y-%m-%d %H:%M}\nWords: {words}",
                    StatedTime,
                    purpose="time",
                    person=turn.person.id,
                    room=turn.scope.room,
                )
        return resolve_stated_time(stated, turn.said_at) if stated else Unclear(reason="missing")

    async def _create_first(self, turn: Turn, draft: ReminderDraft, event_id: str | None) -> CreateOutcome:
        """Stores the draft's first request, or returns what it still lacks."""
        request, by_name = draft.request, await self._people_named_in(turn, draft)
        if unclear := next((name for name, matches in by_name.items() if len(matches) > 1), None):
            return NeedsPersonChoice(draft, unclear, by_name[unclear])
        contacts = [matches[0] for matches in by_name.values()] if all(by_name.values()) else []
        # Several names are checked one by one, once `_split_by_name` has split the request.
        will_be_split = not request.rotates and len(names_in(request.name or "")) > 1
        if request.target == "named" and not contacts and not will_be_split:
            unknown = next((name for name, matches in by_name.items() if not matches), "")
            return ReminderRefused(draft, await self.reach.in_another_room(turn, unknown) or "unknown_person")
        room = turn.room or (await self.rooms.get(draft.room) if draft.room and request.target == "room" else None)
        if request.target == "room" and await self.limits.is_only_a_member(turn, room):
            return ReminderRefused(draft, "admins_only")
        when, anchor = request.when, None
        if when == Unclear(reason="missing") and contacts and request.nag:  # "Nag her until she does it" starts now.
            when = Schedule.once(turn.now + timedelta(minutes=1)).model_copy(update={"needs_zone": False})
        if isinstance(when, Anchored):
            events = await (self.anchors.chosen(turn, when, event_id) if event_id else self.anchors.events(turn, when))
            if events.candidates and not events.only:
                return NeedsEventChoice(draft, events.candidates)
            when, anchor = schedule_from_fact(turn, events.only, when)
        if isinstance(when, Schedule) and not when.upcoming(draft.said_at):
            when = Unclear(reason="past")
        # A time may seem to be past only because the assumed zone is wrong.
        needs_zone = (when.needs_zone and not when.zone_named) if isinstance(when, Schedule) else when.reason == "past"
        lacks_zone = needs_zone and not turn.knows_zone
        if lacks_zone and not turn.person.zone_asked:
            await self.people.update(turn.person, zone_asked=True)
            job = ZoneNeverCame(waiting=draft, derived_from=draft.derived_from)
            await self.scheduler.schedule(
                turn.address, _zone_timer(turn), job, turn.now + _WAIT_FOR_ZONE, pool=pools.TIMED
            )
            return NeedsZone(draft)
        if isinstance(when, Unclear):
            return NeedsTime(draft, when)
        if not request.what:
            return NeedsText(draft)
        return await self._store(turn, draft, when, anchor, contacts, room, zone_assumed=lacks_zone)

    async def _store(
        self,
        turn: Turn,
        draft: ReminderDraft,
        schedule: Schedule,
        anchor: Anchor | None,
        contacts: Sequence[Contact],
        room: Room | None,
        *,
        zone_assumed: bool,
    ) -> CreateOutcome:
        request = draft.request
        other_people = [contact.person for contact in contacts if contact.person.id != turn.person.id]
        if reason := await self._reason_to_refuse(turn, schedule):
            return ReminderRefused(draft, reason)
        reminder = Reminder(
            person=turn.person.id,
            text=request.what,
            schedule=schedule,
            to=turn.to if room == turn.room or room is None else room.place,
            room=room and room.id,
            kind=draft.kind,
            target=request.target if room or other_people else "me",
            recipient=contacts[0].person.id if contacts and (room or other_people) else None,
            shared_room=contacts[-1].room.id if other_people and not room else None,
            rota=[contact.person.id for contact in contacts] if request.rotates and len(contacts) > 1 else [],
            report_by=request.report_by,
            nag_seconds=request.nag and max(request.nag.total_seconds(), turn.settings.min_repeat_seconds),
            anchor=anchor,
            zone_assumed=zone_assumed,
            touched_at=turn.now,
            made_at=turn.now,
            derived_from=[*draft.derived_from, *([anchor.fact] if anchor and anchor.fact else [])],
            shown=turn.work.shown,
            untrusted=turn.work.read_outside_text,
        )
        reminder.reschedule(schedule, draft.said_at)  # If it has fallen due since, it is sent at once.
        if reminder.is_frequent and await self.limits.is_only_a_member(turn, room):
            return ReminderRefused(draft, "too_frequent_for_room")
        if request.report and (other_people or (room and request.target == "room")):
            reminder.carers = [Recipient(person=turn.person.id, room=reminder.room or contacts[-1].room.id)]
        if duplicate := await self.reminders.duplicate_of(reminder):
            return await self._set_again(turn, draft, duplicate, reminder.carers)
        if limit := await self.limits.exceeded_by(turn, reminder):
            return ReminderRefused(draft, limit)
        for contact in () if turn.room else contacts:
            if contact.person in other_people and (refusal := await self.reach.refusal(turn, contact)):
                return ReminderRefused(draft, refusal)
        if problem := await self.carers.add(turn, reminder, draft.carers):
            return ReminderRefused(draft, problem)
        if request.event and not anchor and not schedule.repeats:
            await self.anchors.anchor_to_stated(turn, reminder, request.event)
        await self.reminders.save_with_timer(reminder)
        await self.shared.record(turn, things.addition(turn, reminder))
        people = [contact.person for contact in contacts]
        carers = await self.carers.named(reminder)
        for recipient in () if turn.room else other_people:
            notifications.announce_new(turn, recipient, reminder, people, carers)
        if reminder.keeps_record:
            await self.carers.note_involved(reminder)
            subjects = await self.carers.subjects(reminder)
            announce_carers(turn, reminder, subjects, (), carers, by=turn.person, tells_subjects=False)
        # A reminder for "us" that was set in private is offered to each of the person's rooms.
        rooms = await self.rooms.some(turn.person.rooms) if request.target == "room" and room is None else []
        return ReminderStored(reminder, people, rooms, reminder.is_task and not self.models.can.use_tools, carers)

    async def _set_again(
        self, turn: Turn, draft: ReminderDraft, existing: Reminder, as_carer: Sequence[Recipient]
    ) -> CreateOutcome:
        """The reminder exists, but the request may name carers or a deadline that it lacks."""
        if not (added := {**({turn.person.name: as_carer} if as_carer else {}), **draft.carers}):
            return AlreadySet(existing)
        outcome = await self.sharing.add(turn, existing, added, draft.request.report_by)
        if isinstance(outcome, CarerProblem):
            return ReminderRefused(draft, outcome)
        if isinstance(outcome, CarersChanged):
            return AlreadySet(outcome.reminder, outcome.carers)
        return ReminderRefused(draft, CarerRefused("not_allowed"))

    async def _reason_to_refuse(self, turn: Turn, schedule: Schedule) -> RefusalReason | None:
        settings, gap = turn.settings, schedule.shortest_gap
        if turn.room and turn.room.admitted is False:
            return "room_closed"
        if gap and gap < timedelta(seconds=settings.min_repeat_seconds):
            return "too_often"
        if await self.reminders.count_active(turn.person.id) >= settings.max_reminders:
            return "too_many"
        return None

    async def _people_named_in(self, turn: Turn, draft: ReminderDraft) -> dict[str, list[Contact]]:
        """Returns, for each name in the request, everyone whom it may mean."""
        request, found = draft.request, {}
        for name in names_in(request.name or "") if request.target == "named" else ():
            if turn.room and name not in draft.recipients:
                found[name] = [Contact(one, turn.room) for one in await self.directory.find(turn, name, [turn.room])]
            else:
                stored = [
                    (await self.people.get(recipient.person), await self.rooms.get(recipient.room))
                    for recipient in draft.recipients.get(name, ())
                ]
                found[name] = [Contact(person, room) for person, room in stored if person and room]
        return found


def _zone_timer(user: UserContext) -> str:
    return f"zone:{user.person.id}"


def _split_by_name(draft: ReminderDraft) -> ReminderDraft:
    """Splits "remind Tom and Mia" into a request for each, once its time and text are known, to ask only once."""
    request = draft.request
    names = names_in(request.name or "") if request.target == "named" else []
    if len(names) < 2 or request.rotates:
        return draft
    first, *rest = (request.model_copy(update={"name": name}) for name in names)
    is_complete = request.what and not isinstance(request.when, Unclear)
    return draft.model_copy(update={"request": first, "others": [*rest, *draft.others]}) if is_complete else draft


def _move_to_zone(reminder: Reminder, zone: str, next_at: datetime, now: datetime) -> None:
    old = reminder.schedule
    reminder.set_schedule(old.model_copy(update={"zone": zone}) if reminder.zone_assumed else old.in_zone(zone))
    reminder.zone_assumed = False
    # A time that has already passed in the new zone is sent now, not dropped.
    reminder.next_at = next(iter(reminder.schedule.upcoming(min(now, next_at - timedelta(seconds=1)))), now)
