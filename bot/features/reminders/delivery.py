"""Sends a due reminder. Its message and its next time are committed together, so it is neither lost nor doubled."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.core import Choice, Person, PersonRepository, Question, Reply, Scheduler, Turn, say
from bot.core.identity.models import Recipient
from bot.core.payloads import ScheduledTask
from bot.core.replies import Delivery
from bot.core.services.people.platform_cache import PlatformOutage
from bot.core.services.reaching.service import ReachService
from bot.core.services.shared.followers import Following
from bot.core.speaking import outgoing_text
from bot.features.reminders.care.alerts import CareAlerts
from bot.features.reminders.care.carers import CarerService
from bot.features.reminders.care.choosing import EARLY
from bot.features.reminders.care.doses import LATE, DoseService
from bot.features.reminders.care.models import Dose, RoutineDose
from bot.features.reminders.care.notifications import announce_carers, announce_person_left
from bot.features.reminders.models import (
    ClaimButton,
    DoneButton,
    RefuseButton,
    Reminder,
    ReminderDue,
    ReminderPayload,
    RescheduleButton,
    SharedReminderDue,
    SnoozeButton,
)
from bot.features.reminders.repository import ReminderRepository
from bot.features.reminders.things import as_follower
from bot.infra.i18n import Markup, paragraphs
from bot.infra.jobs import pools

_MAX_NAGS = 24
_MAX_MISSED_COUNTED = 1000


@dataclass
class ReminderDelivery:
    reminders: ReminderRepository
    people: PersonRepository
    scheduler: Scheduler
    reach: ReachService
    following: Following
    doses: DoseService
    carers: CarerService
    alerts: CareAlerts

    async def deliver(self, turn: Turn, due: ReminderDue) -> None:
        reminder = await self.reminders.get(turn.person.id, due.id)
        if reminder is None or reminder.due_at is None:
            return
        reachable, warning = None, None
        if reminder.keeps_record and (reminder.carers or reminder.nag_at) and reminder.due_at <= turn.now:
            # Someone may have said that it is done, which is never to be asked for twice.
            await self.alerts.read_talk(turn, reminder, (reminder.sent_at or reminder.due_at) - EARLY)
        carers = await self.carers.in_reach(reminder)
        has_left = {person.id for person in await self.carers.named(reminder)} - {person.id for person in carers}
        if isinstance(due, SharedReminderDue):
            ids = dict.fromkeys(filter(None, [reminder.recipient, *reminder.rota]))
            reachable = [id for id in ids if await self._may_remind(turn.person, id, reminder)]
        if reminder.next_at and reminder.next_at <= turn.now:
            start_round(reminder, reachable)  # This copy only shows whose turn it will be.
        receiver = None if reminder.room else await self._responsible_for(reminder)
        if reminder.due_at <= turn.now:
            warning = await self.following.prepare(turn.for_person(receiver or turn.person), as_follower(reminder))
        await turn.work.commit_and_finish(lambda: self._deliver(turn, due, reachable, warning, has_left))

    async def _deliver(
        self, turn: Turn, due: ReminderDue, reachable: Collection[str] | None, warning: Reply | None, has_left: set[str]
    ) -> None:
        """Sends the reminder. For a shared one, `reachable` holds the ids of the people who may still get it."""
        reminder, now = await self.reminders.get(turn.person.id, due.id), turn.clock.now()
        if reminder is None or reminder.due_at is None:
            return None
        if reminder.due_at > now:  # It was moved while this job was being claimed.
            return await self.reminders.set_timer(reminder)
        is_new_round = bool(reminder.next_at and reminder.next_at <= now)
        if is_new_round:
            start_round(reminder, reachable)
        await self._drop_carers(turn, reminder, has_left)
        dose = None
        if reminder.keeps_record:
            dose = await (self.doses.open_round if is_new_round else self.doses.being_repeated)(reminder, now)
        is_done_early = is_new_round and dose is not None and dose.outcome is not None
        if reminder.is_task:
            if warning:
                say(turn, warning)
            task = ScheduledTask(goal=reminder.text, derived_from=reminder.sources, suggested=reminder.inherited)
            await self.scheduler.schedule(turn.address, f"task:{reminder.id}", task, now, pool=pools.TASKS)
        elif reachable is not None and reminder.recipient not in reachable:
            say(turn.in_private_chat(), Reply(turn.t("reminders.out_of_reach", text=reminder.text), reminder.sources))
            reminder.nag_seconds = None
        elif not is_done_early:
            await self._send(turn, reminder, reminder.due_at, warning, dose)
            if dose:
                await self.doses.note_sent(dose, now)
        advance(reminder, now)
        if is_done_early:
            reminder.sent_at = reminder.nag_at = None
        await self.doses.set_alert_timer(reminder)
        return await self.reminders.save_with_timer(reminder, fired=True)

    async def _drop_carers(self, turn: Turn, reminder: Reminder, has_left: set[str]) -> None:
        """Takes off the carers who have left or been erased, and tells the others and the reminder's person."""
        count, before = len(reminder.carers), reminder.carers
        left_behind = await self.carers.still_in_their_room(reminder, has_left)
        people = [await self.people.get(carer.person) for carer in before]
        reminder.carers = [carer for carer, one in zip(before, people, strict=True) if one and one.id not in has_left]
        if len(reminder.carers) < count:
            carers, subjects = await self.carers.named(reminder), await self.carers.subjects(reminder)
            announce_carers(turn, reminder, subjects, carers, carers, by=None)
            for carer in left_behind if subjects else ():  # They would take the silence to mean that all is well.
                announce_person_left(turn, carer, subjects)

    async def _may_remind(self, maker: Person, id: str, reminder: Reminder) -> bool:
        try:
            recipient = Recipient(person=id, room=reminder.shared_room or reminder.room or "")
            shares_a_room = await self.reach.still_shares(maker, recipient) is not None
        except PlatformOutage:  # They shared a room when it was set, and an outage must not hold up a dose.
            shares_a_room = True
        person = await self.people.get(id) if shares_a_room else None
        return person is not None and not (reminder.shared_room and await self.reach.has_blocked(person, maker))

    async def _responsible_for(self, reminder: Reminder) -> Person | None:
        person = reminder.recipient or reminder.claimed_by
        return await self.people.get(person) if person else None

    async def _send(
        self, turn: Turn, reminder: Reminder, due_at: datetime, warning: Reply | None, dose: Dose | None
    ) -> None:
        responsible = await self._responsible_for(reminder)
        if reminder.recipient and responsible is None:
            return
        their_turn = turn.for_person(responsible or turn.person)
        t, name = their_turn.t, their_turn.person.name
        if reminder.room:
            kind: str = "named" if responsible else reminder.target
            if kind == "me" and turn.room and turn.room.is_moderated:  # Unnamed, the words would pass as Kith's.
                kind = "own"
        else:
            kind = "plain" if their_turn.person.id == turn.person.id else "passed"
        text = t(f"reminders.due_{kind}", text=reminder.text, name=name, maker=turn.person.name)
        buttons: dict[str, type[ReminderPayload]] = {
            "snooze": SnoozeButton,
            "reschedule": RescheduleButton,
        }
        buttons |= {"claim": ClaimButton} if kind == "room" else {"refuse": RefuseButton} if kind == "passed" else {}
        choices = [Choice(t("reminders.done"), reminder.payload(DoneButton, due_at=dose and dose.due_at))]
        if dose and reminder.carers:
            choices.append(Choice(t("care.skip"), RoutineDose(reminder, dose).button("skipped")))
        choices += [Choice(t(f"reminders.{label}"), reminder.payload(button)) for label, button in buttons.items()]
        message = Question(
            paragraphs(text, warning.text if warning else None, _lateness(their_turn, reminder, due_at)),
            [*reminder.sources, *(warning.derived_from if warning else ())],
            choices=choices,
            untrusted=kind == "passed" or reminder.is_outside_text_for(their_turn.person.id) or warning is not None,
            shared=reminder.target == "room",
        )
        notice = outgoing_text(turn, turn.t("reach.undelivered", name=name)) if kind == "passed" else None
        # A warning quotes what the room has said since, which someone who has left it may not read.
        or_in_private = warning is None or await self._is_known_to_be_in_room(their_turn)
        say(
            their_turn,
            message,
            Delivery(ping=kind != "room", reminder=reminder.id, or_in_private=or_in_private, if_undelivered=notice),
        )

    async def _is_known_to_be_in_room(self, turn: Turn) -> bool:
        try:
            return turn.room is not None and await self.reach.membership.is_member(turn, turn.room)
        except PlatformOutage:
            return False


def start_round(reminder: Reminder, reachable: Collection[str] | None) -> None:
    """Starts a new occurrence: clears any claim, and gives the turn to the rota's next reachable person."""
    reminder.claimed_by = None
    if (index := next((n for n, id in enumerate(reminder.rota) if id in (reachable or ())), None)) is not None:
        reminder.recipient = reminder.rota[index]
        reminder.rota = [*reminder.rota[index + 1 :], *reminder.rota[: index + 1]]


def advance(reminder: Reminder, now: datetime) -> None:
    """Moves the reminder past all that is due, so that the message just sent stands for any missed repeats."""
    is_new_round = any(at and at <= now for at in (reminder.next_at, reminder.snoozed_until))
    if reminder.next_at and reminder.next_at <= now:
        reminder.next_at = next(iter(reminder.schedule.upcoming(now)), None)
    if reminder.snoozed_until and reminder.snoozed_until <= now:
        reminder.fired_snooze, reminder.snoozed_until = reminder.snoozed_until, None
    reminder.nags = 0 if is_new_round else reminder.nags + 1
    nagging = reminder.nag_seconds and reminder.nags < _MAX_NAGS
    reminder.nag_at = now + timedelta(seconds=reminder.nag_seconds or 0) if nagging else None
    reminder.sent_at = reminder.touched_at = now


def _lateness(turn: Turn, reminder: Reminder, due_at: datetime) -> Markup | None:
    if turn.now - due_at <= LATE:
        return None
    since = reminder.schedule.upcoming(due_at, _MAX_MISSED_COUNTED - 1) if due_at == reminder.next_at else []
    missed = 1 + sum(at <= turn.now for at in since)
    return turn.t("reminders.late" if missed == 1 else "reminders.missed", due=turn.moment(due_at), count=missed)
