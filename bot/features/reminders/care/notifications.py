"""Private messages to a routine's person and its carers."""

from collections.abc import Sequence

from bot.core import Choice, Person, Question, Reply, Turn, say
from bot.core.replies import Delivery
from bot.core.speaking import outgoing_text
from bot.features.reminders.care import formatting
from bot.features.reminders.care.models import CarersButton, Dose, RoutineDose
from bot.features.reminders.models import Reminder
from bot.infra.i18n import Markup, paragraphs, shortened
from memory import Entry

_QUOTED_LINES = 3
_QUOTED_CHARACTERS = 300


def confirming(settled: RoutineDose) -> Delivery:
    """The ledger notes a reminder's messages, from which a restore knows that its backup lacks this answer."""
    return Delivery(reminder=settled.reminder.id) if settled.dose.was_sent and settled.reminder.carers else Delivery()


def alert(
    turn: Turn, carer: Person, reminder: Reminder, overdue: Sequence[Dose], person: Person | None, said: Sequence[Entry]
) -> None:
    """Tells of the last overdue dose, and lists any earlier ones. `said` is the person's talk that is still unread."""
    their_turn, last = turn.privately_to(carer), RoutineDose(reminder, overdue[-1])
    t, now, name = their_turn.t, their_turn.now, person.name if person else ""
    status, when = last.dose.status(now), their_turn.moment(last.dose.due_at)
    key = "nobody" if status == "missed" and not person else status
    snooze, wrote_at, quoted = reminder.snoozed_until, last.dose.wrote_at, said[-_QUOTED_LINES:]
    earlier = [
        t("care.line", when=formatting.dose_time(their_turn, dose.due_at), status=t(f"care.status_{dose.status(now)}"))
        for dose in reversed(overdue[:-1])
    ]
    text = paragraphs(
        t(f"care.alert_{key}", name=name or t("care.someone"), text=reminder.text, when=when),
        t("care.put_off", when=formatting.dose_time(their_turn, snooze)) if snooze else None,
        formatting.other_overdue(their_turn, earlier),
        t("care.wrote", name=name, when=formatting.dose_time(their_turn, wrote_at)) if wrote_at else None,
        t("care.unread", name=name, count=len(said)) if said else None,
        *(_quotation(their_turn, line) for line in quoted),
    )
    choices = formatting.dose_buttons(their_turn, last)
    sources = [*reminder.sources, *(line.id for line in quoted)]
    # A message with a name of its own is tried on the carer's other platforms too.
    say(their_turn, Question(text, sources, choices=choices, untrusted=True), Delivery(reminder=last.dose.id))


def announce_dose(
    turn: Turn, reader: Person, settled: RoutineDose, person: Person | None, *, takes_back: bool = False
) -> None:
    """Tells what the turn's person has said of a dose. `person` is whom it is for, unless that is the reader."""
    their_turn, outcome = turn.privately_to(reader), settled.dose.outcome
    is_for_another = person is not None and person.id != turn.person.id
    dose = formatting.dose_line(their_turn, settled, person.name if person and is_for_another else None)
    key = "after_all" if takes_back and outcome == "done" else outcome or "open"
    text = their_turn.t(f"care.said_{key}", name=turn.person.name, dose=dose)
    say(their_turn, Reply(text, settled.reminder.sources, untrusted=True))


def acknowledge_overheard(turn: Turn, settled: RoutineDose, person: Person | None) -> None:
    private = turn.in_private_chat()
    dose = formatting.dose_line(private, settled, person.name if person and person.id != turn.person.id else None)
    text = private.t(f"care.overheard_{settled.dose.outcome}", dose=dose)
    choices = [Choice(private.t("care.wrong"), settled.button(None))]
    untrusted = settled.reminder.is_outside_text_for(turn.person.id)
    say(private, Question(text, settled.reminder.sources, choices=choices, untrusted=untrusted), confirming(settled))


def announce_carers(
    turn: Turn,
    reminder: Reminder,
    subjects: Sequence[Person],
    former: Sequence[Person],
    carers: Sequence[Person],
    *,
    by: Person | None,
    tells_subjects: bool = True,
) -> None:
    """Tells everyone concerned who is told from now on. Without `by`, a carer has left."""
    former_ids, carer_ids, subject_ids = ({person.id for person in group} for group in (former, carers, subjects))
    readers = {person.id: person for person in (*(subjects if tells_subjects else ()), *former, *carers)}
    for reader in (reader for reader in readers.values() if not (by and reader.id == by.id)):
        their_turn = turn.privately_to(reader)
        t, text, choices = their_turn.t, shortened(reminder.text, 200), []
        terms: Markup | None = formatting.who_is_told(their_turn, reminder, carers) or t("care.nobody_is_told")
        key = "changed_by" if by else "carer_left"
        if reader.id in subject_ids:
            choices = [tell_nobody(their_turn, reminder)] if carers else []
        elif reader.id not in carer_ids:
            key, terms = "you_are_removed", None
        elif reader.id not in former_ids:
            key, choices = (
                "you_are_added",
                [Choice(t("reminders.refuse"), reminder.payload(CarersButton, remove=["me"]))],
            )
        if subjects and reader.id not in subject_ids:
            text = t("care.text_for", text=text, name=formatting.names_of(subjects))
        news = paragraphs(t(f"care.{key}", name=by.name if by else "", text=text), terms)
        undelivered = outgoing_text(turn, turn.t("reach.undelivered", name=reader.name)) if by else None
        question = Question(news, reminder.sources, choices=choices, untrusted=True)
        say(their_turn, question, Delivery(if_undelivered=undelivered))


def announce_person_left(turn: Turn, carer: Person, subjects: Sequence[Person]) -> None:
    """The carer may no longer see the routine, so it is not quoted."""
    their_turn = turn.privately_to(carer)
    say(their_turn, Reply(their_turn.t("care.person_left", name=formatting.names_of(subjects))))


def tell_nobody(turn: Turn, reminder: Reminder) -> Choice:
    return Choice(turn.t("care.tell_nobody"), reminder.payload(CarersButton, removes_all=True))


def _quotation(turn: Turn, line: Entry) -> Markup:
    said = shortened(line.text, _QUOTED_CHARACTERS)
    return turn.t("care.quotation", time=formatting.clock_time(turn, line.at), text=said)
