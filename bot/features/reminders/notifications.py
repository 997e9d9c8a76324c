"""Messages that a change to a reminder causes, apart from the answer to whoever made the change."""

from collections.abc import Sequence

from bot.core import Choice, Dismiss, Person, Question, Reply, Turn, say
from bot.core.replies import Delivery
from bot.core.services.reaching.models import Block
from bot.core.speaking import outgoing_text
from bot.features.reminders import formatting
from bot.features.reminders.models import CancelButton, RefuseButton, Reminder, RescheduleButton
from bot.infra.i18n import echoed, paragraphs
from bot.timeparse import Cancel, Done, ReminderChange
from memory import Fact


def announce_new(turn: Turn, recipient: Person, reminder: Reminder, people: Sequence[Person]) -> None:
    """Tells someone at once, and with all its terms, of a reminder that was set for them in private."""
    their_turn = turn.privately_to(recipient)
    text = their_turn.t(
        "reminders.set_for_you_in_turn" if reminder.rota else "reminders.set_for_you",
        maker=turn.person.name,
        when=formatting.when(their_turn, reminder),
        text=echoed(reminder.text),
        name=", ".join(person.name for person in people),
    )
    text = paragraphs(text, formatting.will_report(their_turn, reminder, turn.person))
    choices = [
        Choice(their_turn.t("reminders.refuse"), reminder.payload(RefuseButton)),
        Choice(their_turn.t("reach.block"), Block(sender=turn.person.id)),
    ]
    delivery = Delivery(if_undelivered=outgoing_text(turn, turn.t("reach.undelivered", name=recipient.name)))
    say(their_turn, Question(text, reminder.sources, choices=choices, untrusted=True), delivery)


def announce_change(turn: Turn, person: Person, reminder: Reminder, change: ReminderChange) -> None:
    their_turn = turn.privately_to(person)
    kind = "refused" if isinstance(change, Cancel) else "did" if isinstance(change, Done) else "changed"
    when = formatting.when(their_turn, reminder)
    text = their_turn.t(f"reminders.other_{kind}", name=turn.person.name, text=reminder.text, when=when)
    say(their_turn, Reply(text, reminder.sources, untrusted=person.id != reminder.person))


def announce_moved_with_event(turn: Turn, reminder: Reminder) -> None:
    text = turn.t("reminders.moved", text=reminder.text, when=formatting.when(turn, reminder))
    say(turn, Reply(text, reminder.derived_from, searchable=True))


def ask_about_lost_event(turn: Turn, reminder: Reminder, event: Fact) -> None:
    text = turn.t("reminders.anchor_gone", event=event.text, text=reminder.text, when=formatting.when(turn, reminder))
    choices = [
        Choice(turn.t("reminders.cancel_it"), reminder.payload(CancelButton)),
        Choice(turn.t("reminders.keep_it"), Dismiss()),
        Choice(turn.t("reminders.reschedule"), reminder.payload(RescheduleButton)),
    ]
    say(turn, Question(text, reminder.derived_from, choices=choices, searchable=True))
