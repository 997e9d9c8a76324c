"""Joins what Kith says about several changes into one message."""

from bot.core import Turn
from bot.infra.jobs.outbox import OutboxMessage
from bot.runtime.agent.models import Task


def can_join(turn: Turn, outgoing: OutboxMessage) -> bool:
    """Whether a message can be joined with others. One with buttons, or for someone else, is sent by itself."""
    message = outgoing.message
    is_plain_text = not (message.buttons or message.upload or message.replaces or outgoing.rewrites)
    return is_plain_text and (message.to, outgoing.person) == (turn.to, turn.person.id)


def send_confirmations(turn: Turn, task: Task) -> None:
    """Sends the confirmations that the task has held back, as one message. Commit the task together with this."""
    held, task.confirmations = task.confirmations, []
    if plain := [each for each in held if not each.version_of]:
        turn.work.add(_as_one(plain))
    for offer in (each for each in held if each.version_of):
        turn.work.add(offer)


def _as_one(held: list[OutboxMessage]) -> OutboxMessage:
    first, text = held[0], "\n".join(each.message.text for each in held)
    joined = {
        "message": first.message.model_copy(update={"text": text}),
        "derived_from": list(dict.fromkeys(id for each in held for id in each.derived_from)),
        "otherwise": (),
    }
    return first.model_copy(update=joined)
