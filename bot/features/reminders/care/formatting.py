"""Words doses, carers and the record."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from babel.dates import format_skeleton
from babel.lists import format_list

from adapters.common.markdown import plain
from bot.core import Choice, Person, Question, Reply, UserContext
from bot.core.choosing import Option, which_one
from bot.core.formatting import listing
from bot.core.services.reaching.formatting import why_unreachable
from bot.core.services.reaching.models import Unreachable
from bot.features.reminders.care.deadlines import planned_time
from bot.features.reminders.care.models import (
    MOST_CARERS,
    RECORD_KEPT,
    CareRecord,
    CarerProblem,
    CarersChanged,
    DoseSettled,
    NeedsDoseChoice,
    RecordedDose,
    RoutineDose,
)
from bot.features.reminders.models import Reminder, WhichButton
from bot.infra.i18n import Markup, bullets, paragraphs, shortened
from bot.timeparse.descriptions import describe_length

_LISTED_DOSES = 31
_LISTED_ROUTINES = 10
_LISTED_DEADLINES = 4
_DOSES_LOOKED_AT = 50


def dose_time(user: UserContext, at: datetime) -> str:
    local = at.astimezone(user.now.tzinfo)
    return f"{format_skeleton('MMMEd', local, locale={'en': 'en_GB'}.get(user.t.language, 'zh'))} {local:%H:%M}"


def clock_time(user: UserContext, at: datetime) -> str:
    return f"{at.astimezone(user.now.tzinfo):%H:%M}"


def names_of(people: Sequence[Person]) -> str:
    return ", ".join(person.name for person in people)


def dose_line(user: UserContext, each: RoutineDose, name: str | None = None) -> Markup:
    text, when = shortened(each.reminder.text, 200), dose_time(user, each.dose.due_at)
    return user.t("care.dose_for" if name else "care.dose", text=text, when=when, name=name)


def settled(user: UserContext, result: DoseSettled) -> Reply:
    """It names no next time, since the same medicine may have another reminder that comes sooner."""
    reminder, state = result.reminder, result.dose.outcome or "open"
    text = user.t(f"care.{'already' if result.was_already else 'now'}_{state}", dose=dose_line(user, result))
    return Reply(text, reminder.sources, untrusted=reminder.is_outside_text_for(user.person.id))


def which_dose(user: UserContext, choice: NeedsDoseChoice) -> Reply:
    if not choice.options:
        return Reply(user.t("care.no_such_dose"))
    options = [
        Option(
            dose_line(user, each, choice.names.get(each.dose.person)),
            WhichButton.of(each.reminder, each.change(choice.outcome).model_copy(update={"said_at": choice.said_at})),
            each.reminder.sources,
        )
        for each in sorted(choice.options, key=lambda each: each.dose.due_at)
    ]
    heading = f"care.{'this' if len(options) == 1 else 'which'}_{choice.outcome or 'open'}"
    return which_one(user, options, user.t(heading))


def is_it_done(user: UserContext, each: RoutineDose) -> Question:
    """Only a button answers it, since a typed "ok" may mean "I will"."""
    text, reminder = user.t("care.is_it_done", dose=dose_line(user, each)), each.reminder
    untrusted = reminder.is_outside_text_for(user.person.id)
    return Question(text, reminder.sources, choices=dose_buttons(user, each), untrusted=untrusted)


def dose_buttons(user: UserContext, each: RoutineDose) -> list[Choice]:
    return [Choice(user.t("reminders.done"), each.button("done")), Choice(user.t("care.skip"), each.button("skipped"))]


def who_is_told(user: UserContext, reminder: Reminder, carers: Sequence[Person]) -> Markup | None:
    if not carers:
        return None
    if (due_at := reminder.next_at or reminder.snoozed_until or reminder.sent_at) is None:
        return user.t("care.carers", names=names_of(carers))
    names, schedule = names_of(carers), reminder.schedule
    later = schedule.upcoming(due_at, _DOSES_LOOKED_AT) if schedule.repeats else []
    doses = {planned_time(schedule, at): at for at in reversed([due_at, *later])}.values()
    deadlines = sorted((clock_time(user, at), clock_time(user, reminder.deadline(at))) for at in doses)
    if len({time for _, time in deadlines}) == 1:
        return user.t("care.will_tell", names=names, time=deadlines[0][1])
    if len(deadlines) <= _LISTED_DEADLINES:
        times = [plain(user.t("care.deadline", dose=dose, time=time)) for dose, time in deadlines]
        return user.t("care.will_tell", names=names, time=format_list(times, "or", locale=user.t.language))
    waits = [(reminder.deadline(at) - at).total_seconds() for at in doses]
    least, most = (describe_length(wait, user.t.language) for wait in (min(waits), max(waits)))
    return user.t(f"care.will_tell_{'within' if least == most else 'between'}", names=names, least=least, most=most)


def carers_changed(user: UserContext, changed: CarersChanged) -> Reply:
    reminder = changed.reminder
    terms = who_is_told(user, reminder, changed.carers) or user.t("care.nobody_is_told")
    text = user.t("care.terms", text=shortened(reminder.text, 200), terms=terms)
    return Reply(text, reminder.sources, untrusted=reminder.is_outside_text_for(user.person.id))


def carer_refusal(user: UserContext, problem: CarerProblem) -> Markup:
    if isinstance(problem, Unreachable):
        return why_unreachable(user, problem)
    return user.t(f"care.carer_{problem.reason}", name=shortened(problem.name, 40), most=MOST_CARERS)


def records(user: UserContext, found: Sequence[CareRecord], start: datetime) -> Reply:
    if not found:
        return Reply(user.t("care.no_routines"))
    listed, more = found[:_LISTED_ROUTINES], len(found) - _LISTED_ROUTINES
    text = paragraphs(
        *(_record(user, record) for record in listed),
        user.t("care.more_routines", count=more) if more > 0 else None,
        user.t("care.kept_for", days=RECORD_KEPT.days) if user.now - start > RECORD_KEPT else None,
    )
    untrusted = any(record.reminder.is_outside_text_for(user.person.id) for record in listed)
    return Reply(text, [id for record in listed for id in record.reminder.sources], untrusted=untrusted)


def _record(user: UserContext, record: CareRecord) -> Markup:
    counts = Counter(dose.status for dose in record.doses)
    tally = ", ".join(f"{user.t(f'care.status_{status}')} {count}" for status, count in counts.most_common())
    title = user.t(
        "care.record_of" if record.people else "care.record",
        name=names_of(record.people),
        text=shortened(record.reminder.text, 200),
        tally=Markup(tally) or user.t("care.nothing_recorded"),
    )
    earlier = record.left_out + max(0, len(record.doses) - _LISTED_DOSES)
    lines = [_recorded_line(user, dose, has_rota=len(record.people) > 1) for dose in record.doses[-_LISTED_DOSES:]]
    return paragraphs(
        title,
        bullets(lines),
        user.t("care.earlier_doses", count=earlier) if earlier else None,
        who_is_told(user, record.reminder, record.carers),
    )


def _recorded_line(user: UserContext, dose: RecordedDose, *, has_rota: bool) -> Markup:
    when = dose_time(user, dose.due_at) + (f" ({dose.person.name})" if has_rota and dose.person else "")
    status = user.t(f"care.status_{dose.status}")
    if dose.said_at is None:
        return user.t("care.line", when=when, status=status)
    is_same_day = user.day(dose.said_at) == user.day(dose.due_at)
    said = clock_time(user, dose.said_at) if is_same_day else dose_time(user, dose.said_at)
    name = dose.said_by.name if dose.said_by else user.t("care.someone")
    return user.t("care.line_said", when=when, status=status, name=name, said=said)


def other_overdue(user: UserContext, lines: Sequence[Markup]) -> Markup | None:
    return paragraphs(user.t("care.also_overdue"), listing(user, lines, _LISTED_ROUTINES)) if lines else None
