"""Words what the sender of a passed-on message is told."""

from collections.abc import Sequence

from bot.core import Person, Reply, Turn, UserContext
from bot.core.choosing import Option, which_one
from bot.core.services.people.names import distinct_name
from bot.core.services.reaching.formatting import why_unreachable
from bot.core.services.reaching.models import AddressedText, Unreachable
from bot.features.messages.models import LONGEST_MESSAGE, PassedOn, SendMessage
from bot.infra.i18n import Markup, paragraphs


def passed_on(user: UserContext, result: PassedOn | None) -> Reply:
    if result is None:
        return _too_long(user)
    message = result.message
    sent = user.t("messages.asked" if result.asks else "messages.sent", names=", ".join(message.to), text=message.text)
    return Reply(
        paragraphs(
            sent if message.to else None, *(why_unreachable(user, refusal) for refusal in _joined(result.refusals))
        ),
        [message.id, *message.derived_from],
    )


def which_receivers(turn: Turn, readings: Sequence[AddressedText], *, asks: bool) -> Reply:
    if any(len(reading.text) > LONGEST_MESSAGE for reading in readings):
        return _too_long(turn)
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


def _joined(refusals: Sequence[Unreachable]) -> list[Unreachable]:
    """Returns one refusal for each reason, which names all whom it concerns."""
    joined = []
    for reason, last in {refusal.reason: refusal for refusal in refusals}.items():
        names = ", ".join(str(refusal.details["name"]) for refusal in refusals if refusal.reason == reason)
        joined.append(Unreachable(reason, **last.details | {"name": names}))
    return joined


def _too_long(user: UserContext) -> Reply:
    return Reply(user.t("messages.too_long", limit=f"{LONGEST_MESSAGE:,}"))
