"""Slack's export of a workspace: a folder for each channel, with a file for each day."""

import html
import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from bot.features.transfer.readers.records import ImportedMessage, ImportItem, JsonRecord, Speaker, moment, text_of
from bot.features.transfer.readers.source import ImportSource

_MESSAGE_SUBTYPES = (None, "file_share", "thread_broadcast", "me_message", "bot_message")
_LINK = re.compile(r"<((?:[@#!]|\w+:)[^<>|]+)(?:\|([^<>]*))?>")


def slack_names(users: ImportSource) -> dict[str, str]:
    return {user["id"]: _name(user.get("profile") or {}) or user["name"] for _, user in users.values({"item"})}


def slack_message(file: str, names: Mapping[str, str], message: JsonRecord, position: str) -> Iterator[ImportItem]:
    if message.get("subtype") in _MESSAGE_SUBTYPES:
        user, channel = message.get("user") or "", PurePosixPath(file).parent.name
        name = names.get(user) or _name(message.get("user_profile") or {}) or message.get("username") or user or "?"
        text = _LINK.sub(lambda found: _link_text(found, names), text_of(message["text"]))
        speaker, by_a_program = Speaker(user, text_of(name)), "bot_id" in message
        at = moment(message["ts"])
        yield ImportedMessage(
            f"slack:{channel}", message["ts"], html.unescape(text), at, speaker, by_a_program, channel
        )


def _name(profile: JsonRecord) -> str:
    return str(profile.get("display_name") or profile.get("real_name") or "")


def _link_text(found: re.Match[str], names: Mapping[str, str]) -> str:
    target, label = found[1], found[2]
    if target[0] in "@#!":
        return target[0].replace("!", "@") + (label or names.get(target[1:]) or target[1:]).lstrip("@")
    return f"{label} ({target})" if label and not target.endswith(label) else label or target
