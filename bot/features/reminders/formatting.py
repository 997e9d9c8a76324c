"""Words reminders and the outcomes of requests, always from the stored record."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from babel.dates import format_skeleton, format_timedelta

from bot.core import Choice, Dismiss, Payload, Question, Reply, UserContext
from bot.core.choosing import Option, which_one
from bot.core.formatting import fact_line, listing
from bot.core.identity.models import Contact
from bot.core.services.people.names import distinct_name
from bot.core.services.reaching.models import Unreachable
from bot.core.services.shared.followers import OwnerAsked
from bot.core.services.shared.formatting import denied, owner_asked
from bot.core.services.shared.models import Denial
from bot.features.reminders.care import formatting as care
from bot.features.reminders.care.models import CarerRefused, DoseSettled, NeedsDoseChoice
from bot.features.reminders.limits import MOST_OF_A_MEMBER
from bot.features.reminders.models import (
    CancelAllButton,
    EventChoice,
    GiveToRoomButton,
    NewTimeAnswer,
    PeopleChoice,
    Reminder,
    ReminderDraft,
    TimeChoice,
    WhatAnswer,
    WhenAnswer,
    WhichButton,
    ZoneAnswer,
)
from bot.features.reminders.outcomes import (
    AlreadySet,
    ChangedSinceAsked,
    ChangeRefused,
    CreateOutcome,
    NeedsEventChoice,
    NeedsNewTime,
    NeedsPersonChoice,
    NeedsText,
    NeedsTime,
    NeedsZone,
    RefusalReason,
    ReminderChanged,
    ReminderRefused,
    ReminderStored,
    UpdateOutcome,
)
from bot.infra.i18n import Markup, echoed, paragraphs, shortened
from bot.timeparse import (
    MoveEffect,
    Reading,
    Readings,
    ReminderChange,
    Reschedule,
    Schedule,
    Unclear,
    describe_moment,
    describe_repeat,
    describe_zone,
)
from bot.timeparse.checking import time_words

_SHOWN_EXCEPTIONS = 6
_OFFERED_ROOMS = 8
_OFFERED_REMINDERS = 4
_SHOWN_RESTORED = 20


def created(user: UserContext, outcome: CreateOutcome) -> Reply:
    match outcome:
        case ReminderStored(reminder, possible_rooms=rooms) if rooms:
            return _offer_to_rooms(user, outcome)
        case ReminderStored(reminder):
            return Reply(confirmation(user, outcome), reminder.derived_from, searchable=True)
        case AlreadySet(reminder, carers):
            text = paragraphs(_with_time(user, "already_set", reminder), care.who_is_told(user, reminder, carers))
            return Reply(text, reminder.sources, searchable=True)
        case ReminderRefused(draft, reason):
            return Reply(refusal(user, reason, draft.request.name), draft.derived_from, searchable=True)
        case NeedsZone(draft):
            return _ask(draft, ZoneAnswer, user.t("reminders.ask_zone"))
        case NeedsText(draft):
            return _ask(draft, WhatAnswer, user.t("reminders.ask_what"))
        case NeedsTime(draft) if draft.request.alternatives:
            return _which_alternative(user, draft)
        case NeedsTime(draft, unclear):
            return _ask(draft.with_time(unclear), WhenAnswer, ask_for_time(user, unclear, draft.said))
        case NeedsPersonChoice():
            return _which_person(user, outcome)
        case NeedsEventChoice():
            return _which_event(user, outcome)


def updated(user: UserContext, outcome: UpdateOutcome) -> Reply:
    match outcome:
        case ReminderChanged():
            return _changed(user, outcome)
        case DoseSettled():
            return care.settled(user, outcome)
        case NeedsDoseChoice():
            return care.which_dose(user, outcome)
        case ChangeRefused(reason):
            return Reply(user.t(f"reminders.{reason}", most=MOST_OF_A_MEMBER))
        case OwnerAsked():
            return owner_asked(user, outcome)
        case Denial():
            return denied(user, outcome)
        case ChangedSinceAsked(reminder):
            return Reply(_with_time(user, "changed_since", reminder), reminder.sources)
        case NeedsNewTime(reminder, problem):
            if isinstance(problem, Readings):
                return _which_reading(user, reminder, problem)
            return new_time_question(reminder, ask_for_time(user, problem))


def confirmation(user: UserContext, stored: ReminderStored) -> Markup:
    reminder = stored.reminder
    elsewhere = reminder.target == "room" and not user.room
    kind = "task" if reminder.is_task else "rota" if reminder.rota else "other_room" if elsewhere else reminder.target
    names, room = ", ".join(person.name for person in stored.people), getattr(reminder.to, "title", "")
    return paragraphs(
        user.t(f"reminders.set_{kind}", text=echoed(reminder.text), when=when(user, reminder), name=names, room=room),
        care.who_is_told(user, reminder, stored.carers),
        user.t("reminders.follows_fact") if reminder.anchor else None,
        user.t("reminders.zone_assumed", zone=user.zone) if reminder.zone_assumed else None,
        user.t("reminders.task_needs_model") if stored.lacks_model else None,
    )


def refusal(user: UserContext, reason: RefusalReason, name: str | None = None) -> Markup:
    if isinstance(reason, Unreachable | CarerRefused):
        return care.carer_refusal(user, reason)
    if reason == "unknown_person":
        return user.t("reminders.unknown_member" if user.room else "reach.unknown", name=name)
    seconds, limit = user.settings.min_repeat_seconds, f"{user.settings.max_reminders:,}"
    return user.t(f"reminders.{reason}", seconds=seconds, limit=limit, most=MOST_OF_A_MEMBER)


def brought_back(user: UserContext, restored: Sequence[Reminder]) -> Reply:
    listed = [item for item in restored if item.due_at] or restored
    return Reply(
        paragraphs(user.t("reminders.back"), listing(user, [line(user, item) for item in listed], _SHOWN_RESTORED)),
        [id for item in listed[:_SHOWN_RESTORED] for id in item.sources],
        untrusted=any(item.is_outside_text_for(user.person.id) for item in listed),
    )


def undone(user: UserContext, changes: Sequence[Markup], reminder: Reminder | None, sources: Sequence[str]) -> Reply:
    """Says what was taken back, and how the reminder stands now."""
    lines = [user.t("reminders.undone", change=change) for change in changes]
    return Reply(paragraphs(*lines, _with_time(user, "set_now", reminder) if reminder else None), sources)


def confirm_cancel_all(user: UserContext, reminders: Sequence[Reminder]) -> Reply:
    if not (count := sum(bool(reminder.due_at) for reminder in reminders)):
        return Reply(user.t("reminders.none"))
    choices = [
        Choice(user.t("reminders.cancel_all"), CancelAllButton(ids=[reminder.id for reminder in reminders])),
        Choice(user.t("reminders.keep_it"), Dismiss()),
    ]
    return Question(user.t("reminders.confirm_cancel_all", count=count), choices=choices, yes_or_no=True)


def which_people(user: UserContext, drafts: Sequence[ReminderDraft]) -> Question:
    options = [
        Option(
            user.t("reminders.people_option", names=draft.request.name or user.person.name, text=draft.request.what),
            PeopleChoice(**draft.model_dump()),
            draft.derived_from,
        )
        for draft in drafts
    ]
    return which_one(user, options, user.t("reminders.for_whom"))


def _which_person(user: UserContext, unclear: NeedsPersonChoice) -> Question:
    draft, people = unclear.draft, [contact.person for contact in unclear.contacts]

    def option(contact: Contact) -> Option:
        chosen = draft.model_copy(update={"recipients": {**draft.recipients, unclear.name: [contact.stored]}})
        return Option(distinct_name(contact.person, people), PeopleChoice(**chosen.model_dump()), draft.derived_from)

    return which_one(user, [option(contact) for contact in unclear.contacts])


def which_time(user: UserContext, drafts: Sequence[ReminderDraft]) -> Question:
    """Asks which is right, when the grammar and a model read a new reminder's time differently."""
    choices = [
        Choice(_time_label(user, draft.request.when), TimeChoice(**draft.model_dump()))
        for draft in drafts
        if isinstance(draft.request.when, Schedule)
    ]
    draft = drafts[0].with_time(Unclear(reason="ambiguous"))
    return replace(_ask(draft, WhenAnswer, user.t("reminders.two_times", text=draft.request.what)), choices=choices)


def which_new_time(user: UserContext, reminder: Reminder, schedules: Sequence[Schedule]) -> Question:
    """Asks which is right, when the grammar and a model read a move differently."""
    choices = [Choice(_time_label(user, schedule), _reschedule_button(reminder, schedule)) for schedule in schedules]
    question = new_time_question(reminder, user.t("reminders.two_times", text=reminder.text))
    return replace(question, derived_from=reminder.sources, choices=choices)


def which_reminder(user: UserContext, found: Sequence[Reminder], change: ReminderChange, said_at: datetime) -> Question:
    change = change.model_copy(update={"said_at": said_at})
    if len(found) == 1:
        return which_one(user, [Option(line(user, found[0]), WhichButton.of(found[0], change), found[0].sources)])
    offered, lines = found[:_OFFERED_REMINDERS], [line(user, reminder) for reminder in found]
    choices = [
        Choice(f"{number}. {shortened(reminder.text, 30)}", WhichButton.of(reminder, change))
        for number, reminder in enumerate(offered, 1)
    ]
    text = paragraphs(user.t("reminders.which"), listing(user, lines, _OFFERED_REMINDERS, numbered=True))
    return Question(text, [id for reminder in offered for id in reminder.sources], choices=choices)


def new_time_question(reminder: Reminder, text: Markup) -> Question:
    answer = reminder.payload(NewTimeAnswer)
    return Question(text, reminder.derived_from, searchable=True, on_reply=answer, subject=reminder.text)


def _changed(user: UserContext, changed: ReminderChanged) -> Reply:
    reminder, effect = changed.reminder, changed.effect
    key = "moved" if isinstance(effect, MoveEffect) else effect
    has_ended = not reminder.due_at and key not in ("cancelled", "finished", "left_rota")
    text = _with_time(user, "ended" if has_ended else key, reminder)
    text = paragraphs(text, care.who_is_told(user, reminder, changed.carers))
    untrusted = reminder.person != user.person.id and not user.room
    if not isinstance(effect, MoveEffect) or effect.alternative is None:
        undoable = key in ("cancelled", "left_rota", "skipped")
        return Reply(
            text, reminder.derived_from, searchable=True, untrusted=untrusted, describes=reminder.id, undoable=undoable
        )
    note, label = _move_note(user, effect)
    choices = [Choice(label, _reschedule_button(reminder, effect.alternative))]
    return Question(
        paragraphs(text, note), reminder.derived_from, choices=choices, searchable=True, untrusted=untrusted
    )


def _offer_to_rooms(user: UserContext, stored: ReminderStored) -> Question:
    reminder = stored.reminder
    offered, left_out = stored.possible_rooms[:_OFFERED_ROOMS], stored.possible_rooms[_OFFERED_ROOMS:]
    choices = [
        Choice(
            user.t("reminders.give", room=shortened(room.title, 30)), reminder.payload(GiveToRoomButton, room=room.id)
        )
        for room in offered
    ]
    more = user.t("reminders.more_rooms", count=len(left_out), room=left_out[0].title) if left_out else None
    return Question(
        paragraphs(confirmation(user, stored), more), reminder.derived_from, choices=choices, searchable=True
    )


def _ask(draft: ReminderDraft, answer: type[Payload], text: Markup) -> Question:
    return Question(
        text,
        draft.derived_from,
        searchable=True,
        on_reply=answer.model_validate(draft.model_dump()),
        subject=draft.request.what or draft.said or draft.said_time,
        stays_open=answer is ZoneAnswer,
    )


def _which_alternative(user: UserContext, draft: ReminderDraft) -> Question:
    """Asks whether a number is part of the time or of the text. Each option gives both a time and a text."""
    options = []
    for what, schedule in draft.request.alternatives:
        request = draft.request.model_copy(update={"what": what, "when": schedule, "alternatives": ()})
        text = user.t("reminders.alternative", text=shortened(what, 200), when=_time_label(user, schedule))
        chosen = TimeChoice(**draft.model_copy(update={"request": request}).model_dump())
        options.append(Option(text, chosen, draft.derived_from))
    return which_one(user, options, user.t("reminders.which_alternative"))


def _which_event(user: UserContext, needs: NeedsEventChoice) -> Question:
    draft = needs.draft
    options = [
        Option(fact_line(user, fact), EventChoice(**draft.model_dump(), fact=fact.id), [fact.id, *draft.derived_from])
        for fact in needs.events
    ]
    answer = WhenAnswer(**draft.with_time(Unclear(reason="missing")).model_dump())
    question = which_one(user, options, user.t("reminders.which_event", text=draft.request.what), on_reply=answer)
    return replace(question, untrusted=any(fact.untrusted for fact in needs.events))


def _which_reading(user: UserContext, reminder: Reminder, readings: Readings) -> Question:
    options = [
        Option(reading_line(user, reading), _reschedule_button(reminder, reading.schedule), reminder.sources)
        for reading in readings.options
    ]
    return which_one(user, options, _with_time(user, "which_reading", reminder))


def _reschedule_button(reminder: Reminder, schedule: Schedule) -> WhichButton:
    return WhichButton.of(reminder, Reschedule(schedule=schedule, replaces=reminder.schedule))


def _with_time(user: UserContext, key: str, reminder: Reminder) -> Markup:
    return user.t(f"reminders.{key}", text=reminder.text, when=when(user, reminder))


def when(user: UserContext, reminder: Reminder) -> Markup:
    """Names the next weekday, date, time and zone, and any repeat."""
    upcoming = reminder.upcoming(1)
    if not upcoming:
        return user.t("reminders.already_sent")
    moment = user.moment(upcoming[0])
    schedule = reminder.schedule
    # A repeat is worded in its own zone, which in a room may be someone else's.
    if (schedule.zone_named or (schedule.repeats and schedule.needs_zone)) and schedule.zone != user.zone:
        there = describe_moment(upcoming[0].astimezone(schedule.first.tzinfo), user.t.language)
        moment = user.t("reminders.two_zones", there=there, here=moment)
    notes = [repeat(user, schedule)]
    exceptions = _exceptions(user, schedule) if schedule.repeats else []
    notes += exceptions[:_SHOWN_EXCEPTIONS]
    if len(exceptions) > _SHOWN_EXCEPTIONS:
        notes.append(user.t("reminders.more_exceptions", count=len(exceptions) - _SHOWN_EXCEPTIONS))
    if reminder.nag_seconds:
        gap = format_timedelta(timedelta(seconds=reminder.nag_seconds), threshold=2, locale=user.t.language)
        notes.append(user.t("reminders.nagging", gap=gap))
    for note in filter(None, notes):
        moment = user.t("reminders.joined", first=moment, second=note)
    return user.t("memory.plain", text=moment)


def repeat(user: UserContext, schedule: Schedule) -> Markup:
    """Describes a repeat, with its zone if that is not the reader's. The result is empty for a one-off."""
    text = describe_repeat(schedule, user.t.language)
    if text and schedule.needs_zone and schedule.zone != user.zone:
        return user.t("reminders.in_zone", repeat=text, zone=describe_zone(schedule.first, user.t.language))
    return user.t("memory.plain", text=text)


def _move_note(user: UserContext, effect: MoveEffect) -> tuple[Markup, Markup]:
    """Returns a note of what a move holds back or leaves out, and the label of the button that brings it back."""
    moments = effect.held_back or effect.left_out
    times = ", ".join(f"{at.astimezone(user.now.tzinfo):%H:%M}" for at in moments)
    first, last = _day_and_time(user, moments[0]), _day_and_time(user, moments[-1])
    if effect.held_back:
        return user.t("reminders.held_back", times=times), user.t("reminders.also_today", times=times)
    if moments[-1].astimezone(user.now.tzinfo).date() == user.now.date():
        note, label = user.t("reminders.left_out_today", times=times), user.t("reminders.keep_today", times=times)
    elif len(moments) == 1:
        note, label = user.t("reminders.left_out_one", when=first), user.t("reminders.keep_one", when=first)
    else:
        note = user.t("reminders.left_out", count=len(moments), first=first, last=last)
        label = user.t("reminders.keep_them")
    if effect.starts_sooner and effect.alternative:
        label = user.t("reminders.start_sooner", when=_day_and_time(user, effect.alternative.upcoming(user.now)[0]))
    return note, label


def _exceptions(user: UserContext, schedule: Schedule) -> list[Markup]:
    """Names what is still to be skipped or added, the soonest first."""
    notes = [(at, user.t("reminders.also", when=_day_and_time(user, at))) for at in schedule.added_after(user.now)]
    for start, end in schedule.skipped:
        first, last = (at.replace(tzinfo=schedule.first.tzinfo) for at in (start, end - timedelta(seconds=1)))
        days = _day_and_time(user, first) if first == last else " – ".join(dict.fromkeys(map(user.day, (first, last))))
        if last > user.now and not (first == last and start in schedule.added):
            notes.append((first, user.t("reminders.except", days=days)))
    return [note for _, note in sorted(notes)]


def _day_and_time(user: UserContext, at: datetime) -> str:
    return f"{user.day(at)} {at.astimezone(user.now.tzinfo):%H:%M}"


def reading_line(user: UserContext, reading: Reading) -> Markup:
    """Words one answer to how a repeat should move."""
    schedule = reading.schedule
    at = reading.at or next(iter(schedule.upcoming(user.now)), schedule.first)
    rounds = repeat(user, schedule) or user.t("reminders.just_once")
    return user.t(f"reminders.reading_{reading.kind}", repeat=rounds, when=_day_and_time(user, at))


def line(user: UserContext, reminder: Reminder, whose: str = "") -> Markup:
    if whose:
        return user.t(
            "reminders.line_whose", text=shortened(reminder.text, 200), when=when(user, reminder), whose=whose
        )
    kind = "task" if reminder.kind == "task" else "own" if reminder.room in (None, user.scope.room) else "shared"
    room = getattr(reminder.to, "title", "") or user.t("reminders.a_room")
    return user.t(f"reminders.line_{kind}", text=shortened(reminder.text, 200), when=when(user, reminder), room=room)


def _time_label(user: UserContext, schedule: Schedule) -> str:
    """Words a schedule briefly enough for a button."""
    first = next(iter(schedule.upcoming(user.now)), schedule.first).astimezone(user.now.tzinfo)
    moment = format_skeleton("MMMEd", first, locale={"en": "en_GB"}.get(user.t.language, "zh"))
    return ", ".join(filter(None, [f"{moment} {first:%H:%M}", describe_repeat(schedule, user.t.language)]))


def ask_for_time(user: UserContext, unclear: Unclear, request_text: str = "") -> Markup:
    if unclear.reason == "ambiguous" and (words := time_words(request_text, user.now)):
        return user.t("reminders.ask_unread", words=shortened(words, 80))
    return user.t(f"reminders.ask_{unclear.lacks if unclear.reason == 'missing' and unclear.lacks else unclear.reason}")
