"""Words what the sender of a passed-on message is told."""

from collections.abc import Sequence

from bot.core import Person, Reply, Turn, UserContext
from bot.core.choosing import Option, which_one
from bot.core.services.people.names import distinct_name
from bot.core.services.reaching.formatting import why_not_reached
from bot.core.services.reaching.models import AddressedText
from bot.features.messages.models import LONGEST_MESSAGE, PassedOn, SendMessage
from bot.infra.i18n import Markup, paragraphs


def passed_on(user: UserContext, result: PassedOn) -> Reply:
    message = result.message
    sent = user.t("messages.sent", names=", ".join(message.to), text=message.text) if message.to else None
    return Reply(paragraphs(sent, why_not_reached(user, result.refusals)), [message.id, *message.derived_from])


def which_receivers(turn: Turn, readings: Sequence[AddressedText], *, asks: bool) -> Reply:
    if any(len(reading.text) > LONGEST_MESSAGE for reading in readings):
        return too_long(turn)
    options, offered = [], [contact.person for reading in readings for contact in reading.contacts]
    for reading in readings:
        receivers = [contact.stored for contact in reading.contacts]
        payload = SendMessage(to=receivers, text=reading.text, asks=asks, derived_from=turn.derived_from)
        names = ", ".join(distinct_name(contact.person, offered) for contact in reading.contacts)
        line = turn.t("messages.option", names=names, text=reading.text)
        options.append(Option(line, payload, turn.derived_from))
    return which_one(turn, options, turn.t("messages.confirm" if len(options) > 1 else "messages.confirm_one"))


def blocked_people(user: UserContext, people: Sequence[Person]) -> Markup:
    names = ", ".join(person.name for person in people)
    return paragraphs(user.t("messages.blocked", names=names) if names else None, user.t("messages.block_how"))


def too_long(user: UserContext) -> Reply:
    return Reply(user.t("messages.too_long", limit=f"{LONGEST_MESSAGE:,}"))
