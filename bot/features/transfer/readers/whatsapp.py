"""WhatsApp's export of one chat. Its dates are written as the phone's region writes them."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, tzinfo
from itertools import pairwise

from bot.features.transfer.readers.records import ImportedMessage, ImportItem, Speaker, guarded, text_of
from bot.features.transfer.readers.source import ImportSource
from bot.infra.owned import fingerprint

_AM_PM = r"[ap]\.? ?m\.?|[上下中]午|晚上|凌晨|早上|清晨|傍晚|午[前後]|오[전후]|vorm\.|nachm\."
_LINE = re.compile(
    r"\u200e?\[?(?P<date>\d{1,4}[./-] ?\d\d?[./-] ?\d{1,4})\.?,? (?:à |um |klo )?"
    rf"(?:(?P<before>{_AM_PM}) ?)?(?P<hour>\d\d?)[:.](?P<minute>\d\d)"
    rf"(?:[:.](?P<second>\d\d))?(?: ?(?P<after>{_AM_PM}))?"
    r"(?:\] | [-–] )(?:(?P<speaker>[^:\n\"“]{1,80}): )?(?P<text>.*)",
    re.IGNORECASE,
)
_AFTERNOON = ("p", "下", "中", "晚", "傍", "午後", "오후", "nachm")
# An iPhone starts its own notes with an invisible mark. Android puts them in angle brackets.
_SYSTEM_NOTE = re.compile(r"\u200e.*|<[^<>]+>|null|This message was deleted\.?|You deleted this message\.?", re.DOTALL)
_TRAILING_NOTE = re.compile(r"\s*(?:\u200e<[^<>]+>|<This message was edited>)$")
_SPACES = {0x202F: " ", 0xA0: " ", 0x202A: "", 0x202C: ""}


def is_whatsapp(opening: str) -> bool:
    opening = opening.translate(_SPACES)
    matches = [match for line in opening.splitlines() if (match := _LINE.match(line))]
    return any(match["speaker"] for match in matches) and opening.lstrip().startswith(matches[0][0])


def whatsapp(source: ImportSource, zone: tzinfo) -> Iterator[ImportItem]:
    """Yields the messages. Ids come from content, and the chat's from its first message, since files get renamed."""
    day_first, conversation, seen, stamp = _is_day_first(source), "", Counter[str](), ""
    for number, line, text in _messages(source):
        text = _TRAILING_NOTE.sub("", text).strip()
        if line["speaker"] and text and not _SYSTEM_NOTE.fullmatch(text):
            if stamp != (stamp := line.string[: line.start("speaker")]):
                seen.clear()
            seen[id := fingerprint(stamp, text)] += 1
            conversation = conversation or f"whatsapp:{id}"
            position = f"line {number}"
            yield from guarded(position, _message, conversation, f"{id}:{seen[id]}", line, text, day_first, zone)


def _message(
    conversation: str, id: str, line: re.Match[str], text: str, day_first: bool, zone: tzinfo
) -> Iterator[ImportItem]:
    half, hour = (line["before"] or line["after"] or "").lower(), int(line["hour"])
    hour = hour % 12 + 12 * half.startswith(_AFTERNOON) if half else hour
    at = _day(line["date"], day_first).replace(hour=hour, minute=int(line["minute"]), second=int(line["second"] or 0))
    name = text_of(line["speaker"]).strip("~\u200e ")
    yield ImportedMessage(conversation, id, text_of(text), at.replace(tzinfo=zone), Speaker(name, name))


def _messages(source: ImportSource) -> Iterator[tuple[int, re.Match[str], str]]:
    opened: tuple[int, re.Match[str]] | None = None
    lines: list[str] = []
    with source.text() as file:
        for number, line in enumerate(file, 1):
            if found := _LINE.match(line.translate(_SPACES)):
                if opened:
                    yield *opened, "".join(lines)
                opened, lines = (number, found), [found["text"], "\n"]
            else:
                lines.append(line)
    if opened:
        yield *opened, "".join(lines).rstrip()


def _is_day_first(source: ImportSource) -> bool:
    """Picks the order of day and month that gives valid, rising, close dates. In a tie, a 12-hour clock means US."""
    dates, american = dict[str, None](), False
    for _, line, _ in _messages(source):
        dates[line["date"]], american = None, (line["after"] or "").isupper()

    def oddness(day_first: bool) -> tuple[int, int, int]:
        days = []
        for written in dates:
            with suppress(ValueError):
                days.append(_day(written, day_first))
        gaps = [(later - earlier).days for earlier, later in pairwise(days)]
        return -len(days), sum(gap < 0 for gap in gaps), sum(map(abs, gaps))

    return min((not american, american), key=oddness)


def _day(written: str, day_first: bool) -> datetime:
    first, second, third = map(int, re.findall(r"\d+", written))
    if first > 31:
        return datetime(first, second, third)
    day, month = (first, second) if day_first else (second, first)
    return datetime(third if third > 99 else 2000 + third, month, day)
