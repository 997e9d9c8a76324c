"""Storing a complete request, and confirming it from the record; or saying why it is refused."""

from datetime import timedelta

from rapidfuzz import fuzz, process, utils

from adapters.events import Command, Message
from bot.core.identity.repository import Person
from bot.core.questions.models import Choice
from bot.core.turn import Turn
from bot.features.reminders import formatting as wording
from bot.features.reminders.models import Draft
from bot.features.reminders.repository import Anchor, Book, Reminder
from bot.infra.i18n import Markup, paragraphs
from bot.infra.models import Tier
from bot.timeparse import ReminderRequest, Schedule


async def store(
    turn: Turn, book: Book, draft: Draft, schedule: Schedule, anchor: Anchor | None, *, zone_assumed: bool
) -> Markup:
    request = draft.request
    named = await named_in(turn, request)
    if refusal := await _refusal(turn, book, schedule):
        turn.say(refusal, rests_on=draft.rests_on)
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
        nag_seconds=request.nag and max(request.nag.total_seconds(), turn.core.settings.min_repeat_seconds),
        anchor=anchor,
        zone_assumed=zone_assumed,
        touched_at=turn.now,
        rests_on=[*draft.rests_on, *([anchor.fact] if anchor else [])],
    )
    reminder.reschedule(schedule, draft.said_at)  # if it has fallen due since, it is sent at once
    await book.save(reminder)
    return _confirm(turn, reminder, named)


def _confirm(turn: Turn, reminder: Reminder, named: Person | None) -> Markup:
    kind = "task" if reminder.kind == "task" else reminder.target
    needs_model = reminder.kind == "task" and turn.core.models.tier is not Tier.FULL
    text = paragraphs(
        turn.t(
            f"reminders.set_{kind}",
            text=reminder.text,
            when=wording.when(turn, reminder),
            name=named and named.name,
        ),
        turn.t("reminders.follows_fact") if reminder.anchor else None,
        turn.t("reminders.zone_assumed", zone=turn.zone) if reminder.zone_assumed else None,
        turn.t("reminders.task_needs_model") if needs_model else None,
    )
    if named and named.id != turn.person.id:
        theirs = turn.towards(named)
        theirs.say(text, Choice(theirs.t("reminders.refuse"), "reminder.refuse", reminder.name))
        turn.record("assistant", text, reminder.rests_on)
    else:
        turn.say(text, rests_on=reminder.rests_on)
    return text


async def _refusal(turn: Turn, book: Book, schedule: Schedule) -> Markup | None:
    settings, gap = turn.core.settings, schedule.shortest_gap
    if gap and gap < timedelta(seconds=settings.min_repeat_seconds):
        return turn.t("reminders.too_often", seconds=settings.min_repeat_seconds)
    if await book.is_full(turn.person.id):
        return turn.t("reminders.too_many", limit=f"{settings.max_reminders:,}")
    return None


async def named_in(turn: Turn, request: ReminderRequest) -> Person | None:
    """The one member of this room who goes by the name in a request."""
    name = request.name
    if turn.room is None or request.target != "named" or not name:
        return None
    for account in turn.event.mentions if isinstance(turn.event, Message | Command) else ():
        if name.casefold() in (account.name.casefold(), (account.handle or "").casefold()):
            return await turn.core.people.admit(account)
    members = await turn.core.people.everyone(turn.room.id)
    names = [" ".join([each.name, each.account_on(turn.to.platform).handle or ""]) for each in members]
    found = process.extract(name, names, scorer=fuzz.token_set_ratio, processor=utils.default_process, score_cutoff=90)
    return members[found[0][2]] if len(found) == 1 else None
