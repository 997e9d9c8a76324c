"""What every platform does to a message on its way in."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

from adapters.events import Attachment, Command, Message

_COMMAND = re.compile(r"\s*/([a-zA-Z]\w{0,31})(?:\s+|\Z)", re.ASCII)


_FORWARDED = "Forwarded message:\n"
FORWARDS = "forwards"
"""Forwarded messages have this `group`. A comment that is typed with a forward arrives as a separate message."""

log = logging.getLogger(__name__)


@contextmanager
def skipping_unreadable(platform: str) -> Iterator[None]:
    """Logs and skips a malformed event, which the platform would otherwise resend for ever ahead of all the others."""
    try:
        yield
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        log.warning("Skipped an event from %s that could not be read (%s)", platform, type(error).__name__)


def parse_command(message: Message) -> Message | Command:
    """Turns a message that reads `/word arguments` into a command, whether or not the platform sent it as one."""
    found = _COMMAND.match(message.text)
    if found is None:
        return message
    name, arguments = found[1].lower(), message.text[found.end() :]
    if name == "kith":
        name, arguments = first_word(arguments)
    shared = {field: getattr(message, field) for field in Command.model_fields.keys() & Message.model_fields.keys()}
    return Command(**shared | {"kind": "command"}, name=name, arguments=arguments.strip())


def as_forwarded(text: str) -> str:
    """Marks text as forwarded, so that it is taken neither as a command nor as a fact about the sender."""
    return _FORWARDED + text


def own_words(text: str) -> str:
    """Returns what the sender wrote themselves, which comes before anything that they forwarded."""
    return text.partition(_FORWARDED)[0].rstrip()


def as_poll(question: str, options: Iterable[str]) -> str:
    return "\n".join([f"[Poll] {question}", *(f"- {option}" for option in options)])


def with_file_names(text: str, files: Iterable[Attachment]) -> str:
    """Kith does not open a bot's files, so its message only names them."""
    return "\n".join(filter(None, [text, *(f"[File] {file.name}" for file in files)]))


def merge_messages(parts: Sequence[Message | Command]) -> Message | Command:
    """Joins an album, or forwards and their comment, into one event. It takes the id of the sender's own words."""
    attachments = tuple(file for part in parts for file in part.attachments)
    messages = [part for part in parts if isinstance(part, Message)]
    messages.sort(key=lambda message: not own_words(message.text))
    if command := next((part for part in parts if isinstance(part, Command)), None):
        return command.model_copy(update={"attachments": attachments, "group": None})
    whole = {
        "text": "\n\n".join(message.text for message in messages if message.text),
        "addressed": any(message.addressed for message in messages),
        "unread": tuple(dict.fromkeys(kind for message in messages for kind in message.unread)),
    }
    return messages[0].model_copy(update=whole | {"attachments": attachments, "group": None})


def first_word(text: str) -> tuple[str, str]:
    """Splits the text after `/kith` into a command's name and its arguments."""
    name, arguments, *_ = (*text.split(maxsplit=1), "", "")
    return name.lower().removeprefix("/") or "help", arguments


def without_own_mention(text: str, mention: str) -> str:
    """Removes the mentions that match the pattern `mention`, and the comma or colon after an opening one."""
    return re.sub(f"(?:{mention}) ?", "", re.sub(rf"^\s*(?:{mention})[,:，：]?", "", text)).strip()


def kind_of(media_type: str | None) -> Literal["image", "file"]:
    return "image" if media_type in ("image/jpeg", "image/png", "image/webp", "image/gif") else "file"
