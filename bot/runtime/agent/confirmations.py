"""Joins what Kith says about several changes into one message."""

from adapters.events import Button
from bot.core import Tool, Turn
from bot.infra.jobs.outbox import OutboxMessage
from bot.runtime.agent.models import Task


def can_join(turn: Turn, tool: Tool, outgoing: OutboxMessage) -> bool:
    """Whether a message can be joined with others.

    One with buttons, or for someone else, is sent by itself, unless the tool asks for `one_message`.
    """
    message = outgoing.message
    if message.upload or message.replaces or outgoing.rewrites:
        return False
    if tool.one_message:
        return len(message.buttons) <= 1
    return not message.buttons and (message.to, outgoing.person) == (turn.to, turn.person.id)


def send_confirmations(turn: Turn, task: Task) -> None:
    """Sends the confirmations that the task has held back, as one message for each place. Commit the task with this."""
    held, task.confirmations = task.confirmations, []
    by_place: dict[tuple[str, str | None], list[OutboxMessage]] = {}
    for each in (each for each in held if not each.version_of):
        by_place.setdefault((each.message.to.key, each.person), []).append(each)
    for messages in by_place.values():
        turn.work.add(_as_one(messages))
    for offer in (each for each in held if each.version_of):
        turn.work.add(offer)


def _as_one(held: list[OutboxMessage]) -> OutboxMessage:
    """Where the message gets buttons, each is numbered like the line that it belongs to."""
    first, lines, buttons = held[0], list[str](), list[Button]()
    for message in (each.message for each in held):
        mark = f" ({len(buttons) + 1})" if message.buttons and len(held) > 1 else ""
        lines.append(message.text + mark)
        buttons += [button.model_copy(update={"label": button.label + mark}) for button in message.buttons]
    joined = {
        "message": first.message.model_copy(update={"text": "\n".join(lines), "buttons": tuple(buttons)}),
        "derived_from": list(dict.fromkeys(id for each in held for id in each.derived_from)),
        "otherwise": (),
    }
    return first.model_copy(update=joined)
