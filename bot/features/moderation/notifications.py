"""Tells someone what has been handed over to them."""

from bot.core import Turn, say
from bot.features.moderation import formatting
from bot.features.moderation.models import HandoverPlan


def tell_receiver(turn: Turn, done: HandoverPlan) -> None:
    if done.receiver.id != turn.person.id:
        theirs = turn.privately_to(done.receiver)
        say(theirs, formatting.received(theirs, turn.person, done))
