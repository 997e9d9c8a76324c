"""Messages that a change to a reminder causes, apart from the answer to whoever made the change."""

from collections.abc import Sequence

from bot.core import Choice, Person, Question, Reply, Turn, say
from bot.core.replies import Delivery
from bot.core.services.reaching.models import Block
from bot.core.speaking import outgoing_text
from bot.features.reminders import formatting
from bot.features.reminders.care.formatting import who_is_told
from bot.features.reminders.care.notifications import tell_nobody
from bot.features.reminders.models import BringBack, RefuseButton, Reminder
from bot.infra.i18n import echoed, paragraphs
from bot.timeparse import Cancel, Done, ReminderChange


def announce_new(
    turn: Turn, recipient: Person, reminder: Reminder, people: Sequence[Person], carers: Sequence[Person]
) -> None:
    """Tells someone at once, and with all its terms, of a reminder that was set for them in private."""
    their_turn = turn.privately_to(recipient)
    text = their_turn.t(
        "reminders.set_for_you_in_turn" if reminder.rota else "reminders.set_for_you",
        maker=turn.person.name,
        when=formatting.when(their_turn, reminder),
        text=echoed(reminder.text),
        name=", ".join(person.name for person in people),
    )
    text = paragraphs(text, who_is_told(their_turn, reminder, carers))
    choices = [
        Choice(their_turn.t("reminders.refuse"), reminder.payload(RefuseButton)),
        Choice(their_turn.t("reach.block"), Block(sender=turn.person.id)),
    ]
    choices += [tell_nobody(their_turn, reminder)] if carers else []
    delivery = Delivery(if_undelivered=outgoing_text(turn, turn.t("reach.undelivered", name=recipient.name)))
    say(their_turn, Question(text, reminder.sources, choices=choices, untrusted=True), delivery)


def announce_change(turn: Turn, person: Person, reminder: Reminder, change: ReminderChange) -> None:
    their_turn = turn.privately_to(person)
    is_refusal = turn.person.id in reminder.subjects and person.id == reminder.person
    ending = "refused" if is_refusal else "cancelled"
    kind = ending if isinstance(change, Cancel) else "did" if isinstance(change, Done) else "changed"
    kind = "brought_back" if isinstance(change, BringBack) else kind
    when = formatting.when(their_turn, reminder)
    text = their_turn.t(f"reminders.other_{kind}", name=turn.person.name, text=reminder.text, when=when)
    say(
        their_turn,
        Reply(
            text, reminder.sources, untrusted=reminder.is_outside_text_for(person.id) or person.id != reminder.person
        ),
    )
