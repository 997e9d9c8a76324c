"""Writes a turn to the message log: the person's words at once, and Kith's own entries at the next commit."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from adapters.events import Command, Message, Press
from bot.core.turn import Turn
from bot.infra.owned import new_id
from memory import Entry, LogMessage
from memory.types import Role

LogDetails = Mapping[str, str | int | float]

REPLIES_TO = "replies_to"
"""This key in an overheard message's `details` has the platform's id of the message that it replies to."""
TO_SOMEONE = "to_someone"
"""This key in an overheard message's `details` says that it mentions someone else, or replies to them."""
RELAYED = "relayed"
"""This key in `details` marks a person's words that are no message of theirs on the platform."""


async def log_message(turn: Turn, role: Role = "person", text: str | None = None) -> Entry | None:
    """Logs the turn's message, if it has one that is not logged yet. Kith learns only from the role `person`."""
    entries = turn.work.entries
    if turn.scope not in entries and isinstance(turn.event, Message | Command):
        entries[turn.scope] = await log_event(turn, turn.event, turn.text if text is None else text, role)
    return entries.get(turn.scope)


async def log_request(turn: Turn, text: str) -> Entry:
    """Logs what the person asked for in a command, in a form of the web page or through MCP."""
    if await log_message(turn, "command", text) is None:
        turn.work.entries[turn.scope] = await log_source(turn, text)
    return turn.work.entries[turn.scope]


async def log_source(turn: Turn, text: str) -> Entry:
    """Logs words of the person's that came in no message, so that a fact can name them as its source."""
    message = _new_message(turn, new_id(), text, "command", speaker=turn.person.name, at=turn.said_at)
    return await turn.work.log_now(turn.scope, message.model_copy(update={"conversation": "pages"}))


async def log_event(turn: Turn, event: Message | Command, text: str, role: Role = "person") -> Entry:
    addressed = not isinstance(event, Message) or event.addressed
    details = {} if addressed else addressing_of(event)
    more = {"at": event.at, "speaker": turn.person.name, "addressed": addressed, "details": details}
    return await turn.work.log_now(turn.scope, _new_message(turn, event.message_id, text, role, **more))


def addressing_of(event: Message | Command) -> dict[str, str | int | float]:
    """Returns the `details` that say whom a message is for, without naming anyone."""
    replied = event.reply_to
    addressees = [*event.mentions, *([replied.author] if replied else [])]
    details: dict[str, str | int | float] = {REPLIES_TO: replied.message_id} if replied else {}
    is_to_someone = any(account is None or account.key != event.sender.key for account in addressees)
    return details | {TO_SOMEONE: 1} if is_to_someone else details


def log_own_entry(
    turn: Turn,
    role: Role,
    text: str,
    derived_from: Sequence[str] = (),
    details: LogDetails | None = None,
    untrusted: bool = False,
) -> str:
    """Logs a reply, a notice or a call of Kith's, and returns the id that its entry will have."""
    message = _new_message(
        turn,
        new_id(),
        str(text),
        role,
        derived_from=tuple(
            dict.fromkeys([*(turn.derived_from or _log_command(turn)), *turn.quoted_entries, *derived_from])
        ),
        shown=turn.work.shown if text else (),
        recalled=turn.work.recalled if text else (),
        drawn_from=turn.drawn_from if text else (),
        details=dict(details or {}),
        untrusted=untrusted,
    )
    return turn.work.add_to_log(turn.scope, message)


def log_relayed(turn: Turn, text: str, at: datetime) -> str:
    """Logs words of the person's that Kith posts here for them. They are read and erased like any said here."""
    message = _new_message(turn, new_id(), text, "person", speaker=turn.person.name, at=at, details={RELAYED: 1})
    return turn.work.add_to_log(turn.scope, message)


def log_placeholder(turn: Turn, message_id: str, text: str) -> str:
    """Logs a notice that has no sources, in the place of a message whose words must not be kept."""
    return turn.work.add_to_log(turn.scope, _new_message(turn, message_id, text, "notice"))


def _log_command(turn: Turn) -> list[str]:
    """A command is logged only in the place where it was seen, so never in a room that it was hidden from."""
    event = turn.event
    if not (turn.request and turn.is_logged and event) or turn.redirected_from or (turn.room and turn.concealed):
        return []
    id = event.id if isinstance(event, Press) else event.message_id
    message = _new_message(turn, id, turn.request, "command", at=event.at, speaker=turn.person.name)
    return [turn.work.add_to_log(turn.scope, message)]


def _new_message(turn: Turn, message_id: str, text: str, role: Role, **more: Any) -> LogMessage:
    return LogMessage(
        conversation=turn.conversation,
        message_id=message_id,
        text=text,
        role=role,
        zone=turn.zone,
        cleared=turn.cleared,
        **more,
    )
