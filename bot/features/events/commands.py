"""Reads the arguments of /event."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from bot.features.events.models import EventWords

EventVerb = Literal["add", "move", "change", "cancel"]

_VERBS: dict[str, EventVerb] = {"add": "add", "move": "move", "change": "change", "swap": "change", "cancel": "cancel"}
_VERBS |= {"remove": "cancel", "delete": "cancel"}
_VERBS |= {"添加": "add", "改期": "move", "修改": "change", "取消": "cancel"}
_LABELS = {"who": "goes", "takes": "takes", "place": "place", "title": "title", "room": "room"}
_LABELS |= {"参加": "goes", "接送": "takes", "地点": "place", "标题": "title", "群": "room"}
_VERB = re.compile(rf"(?i)({'|'.join(_VERBS)})(?:\s+|(?<![a-z])|$)")
# A label needs a colon after it, or else a comma or a semicolon before it.
_LABEL = re.compile(rf"(?i)(?:\s*[;,；，]\s*|\s+(?=\w+\s*[:：]))({'|'.join(_LABELS)})(?:\s*[:：]\s*|\s+)")
_TO = re.compile(r"(?i) to |改?到")
_ON = re.compile(r"(?i) (?:on )?")
DURING = re.compile(r"(?i)(.+?) during (.+)")
_MOST_WORDS = 12


@dataclass(frozen=True)
class EventCommand:
    verb: EventVerb
    text: str  # This is all that is neither the verb nor labelled.
    words: EventWords
    room: str


def read_command(arguments: str) -> EventCommand:
    verb = _VERB.match(arguments)
    text, *labelled = _LABEL.split(arguments[verb.end() :] if verb else arguments)
    given = {
        _LABELS[label.lower()]: value.strip(" ;；") for label, value in zip(labelled[::2], labelled[1::2], strict=True)
    }
    room = given.pop("room", "")
    return EventCommand(_VERBS[verb[1].lower()] if verb else "add", " ".join(text.split()), EventWords(**given), room)


def before_a_verb(title: str) -> str:
    """Returns the words in front of a verb that is out of its place, as in "piano cancel", or else nothing."""
    words = title.split()
    return next((" ".join(words[:at]) for at, word in enumerate(words) if word.lower() in _VERBS), "")


def titles_and_times(text: str) -> Iterator[tuple[str, str]]:
    """Yields each way to read "TITLE to WHEN". Both may hold a "to" of their own."""
    return ((text[: found.start()].strip(), text[found.end() :].strip()) for found in _TO.finditer(text))


def titles_and_days(text: str) -> Iterator[tuple[str, str]]:
    """Yields each way to read "TITLE on DAYS", those with the longest DAYS first."""
    return ((text[: found.start()], text[found.end() :]) for found in list(_ON.finditer(text))[-_MOST_WORDS:])
