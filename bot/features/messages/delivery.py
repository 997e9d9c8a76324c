"""Sends a passed-on message to one receiver, with buttons to answer it or to block its sender."""

from bot.core import Turn, say
from bot.core.identity.models import Contact
from bot.core.replies import Delivery
from bot.core.services.reaching.formatting import passed_on_words
from bot.core.speaking import outgoing_text
from bot.features.messages.models import PassedMessage


def deliver(turn: Turn, contact: Contact, message: PassedMessage) -> None:
    to_receiver, sender = turn.privately_to(contact.person), Contact(turn.person, contact.room)
    question = passed_on_words(to_receiver, sender, message.text, [message.id, *message.derived_from])
    undelivered = outgoing_text(turn.in_private_chat(), turn.t("reach.undelivered", name=contact.person.name))
    say(to_receiver, question, Delivery(if_undelivered=undelivered))
