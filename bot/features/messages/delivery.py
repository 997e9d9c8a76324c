"""Sends a passed-on message to one receiver, with buttons to answer it or to block its sender."""

from bot.core import Choice, Question, Turn, say
from bot.core.replies import Delivery
from bot.core.services.reaching.models import Block, Contact, Recipient
from bot.core.speaking import outgoing_text
from bot.features.messages.models import DeclineToAnswer, PassedMessage, StartAnswer


def deliver(turn: Turn, contact: Contact, message: PassedMessage, *, asks: bool) -> None:
    to_receiver, sender = turn.privately_to(contact.person), Recipient(person=turn.person.id, room=contact.room.id)
    t = to_receiver.t
    choices = [
        Choice(t("messages.answer"), StartAnswer(sender=sender)),
        *([Choice(t("messages.decline"), DeclineToAnswer(sender=sender))] if asks else []),
        Choice(t("reach.block"), Block(sender=turn.person.id)),
    ]
    text = t("messages.asks" if asks else "messages.says", name=turn.person.name, text=message.text)
    question = Question(text, [message.id, *message.derived_from], choices=choices, searchable=True, untrusted=True)
    undelivered = outgoing_text(turn.in_private_chat(), turn.t("reach.undelivered", name=contact.person.name))
    say(to_receiver, question, Delivery(if_undelivered=undelivered))
