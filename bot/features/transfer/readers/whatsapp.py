"""WhatsApp's export of one chat. It is in the phone's language, so only the shape of a line says what it is."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, tzinfo
from functools import cached_property
from itertools import takewhile
from pathlib import PurePosixPath

import regex

from bot.features.transfer.readers.day_periods import StampWords, day_periods, hour_of_day
from bot.features.transfer.readers.records import (
    ImportedMessage,
    ImportItem,
    Speaker,
    guarded,
    text_of,
    without_controls,
)
from bot.features.transfer.readers.source import ImportSource
from bot.features.transfer.readers.stamps import DIRECTION_MARKS, Stamp, stamp_of, without_marks
from bot.features.transfer.readers.written_dates import DateDoubt, DateOrder, WrittenDate, date_doubt, fitting_orders
from bot.infra.owned import fingerprint

_SPEAKER = re.compile(rf"([^:\n]{{1,80}}?)(?::[{DIRECTION_MARKS}]*(?:[^\S\n]|$)|：)")
_QUOTATION_MARK = regex.compile(r"(?![’'])\p{Quotation_Mark}")
# In place of media, Android writes words in angle brackets, or a file's name. A caption follows on the next line.
_MEDIA = re.compile(r"[<＜][^\W\d][^<>]*[>＞]|null|\S+-WA\d{4}\.\w+ ?[(（][^()]+[)）]")
# After a message, an iPhone marks its own note invisibly, and Android writes a sentence in angle brackets.
_TRAILING_NOTE = regex.compile(r"(?:[\u200e\u200f]<[^<>]+>|(?<=\s)<\p{Lu}[^<>\s]*(?: [^<>\s]+){2,}>)$")
_IPHONE_MARK = "\u200e"
_SPACES = {0x202F: " ", 0xA0: " ", 0x202A: "", 0x202C: ""}
_MOST_DAY_PERIODS = 24


@dataclass(frozen=True)
class _Line:
    number: int
    text: str
    stamp: Stamp | None

    @cached_property
    def speaker(self) -> re.Match[str] | None:
        """A line of WhatsApp's own has none, though it may quote a name with a colon in it."""
        found = _SPEAKER.match(self.text, self.stamp.length) if self.stamp else None
        return found if found and len(_QUOTATION_MARK.findall(found[1])) % 2 == 0 else None


class _Stamps:
    """What the stamps of one export have in common. Its first line says which layout and which clock it has."""

    def __init__(self, lines: Iterable[str]) -> None:
        counts, dates, after_noon = Counter[StampWords](), dict[tuple[StampWords, WrittenDate], None](), set()
        for line, stamp in ((line, line.stamp) for line in _lines(lines) if line.stamp):
            counts[stamp.words] += 1
            if line.speaker:
                dates[stamp.words, stamp.date] = None
            after_noon |= {stamp.words} if stamp.time[0] > 12 else set()
        first = next(iter(counts), ())
        worded = [words for words, _ in counts.most_common(_MOST_DAY_PERIODS) if _has_letters(words)]
        may_have_periods = _has_letters(first) and first not in after_noon
        self.periods = day_periods({first, *worded} - after_noon) if may_have_periods else {}
        # The words of a 24-hour clock, such as "klo", are the same on every line.
        self.has_12_hours = first in self.periods or (may_have_periods and len(worded) > 1 and not after_noon)
        self.known: Collection[StampWords] = self.periods if self.has_12_hours else [first]
        self.dates = list(dict.fromkeys(written for words, written in dates if words in self.known))

    def starts_a_message(self, line: _Line) -> bool:
        """A date that someone typed at the start of a line seldom has just the phone's form."""
        if line.stamp is None:
            return False
        is_possible = self.has_12_hours or not _has_letters(line.stamp.words)
        return line.stamp.words in self.known or (is_possible and line.speaker is not None)

    def time_of(self, stamp: Stamp) -> time:
        hour, minute, second = stamp.time
        if self.has_12_hours and hour <= 12 and _has_letters(stamp.words):
            if stamp.words not in self.periods:
                raise ValueError(f"I don't know what time of day “{' '.join(stamp.words).strip(', ')}” is")
            hour = hour_of_day(hour, self.periods[stamp.words])
        return time(hour, minute, second)


def is_whatsapp(opening: str) -> bool:
    lines = list(_lines(opening.lstrip().splitlines()))
    if not (lines and lines[0].stamp and any(line.speaker for line in lines)):
        return False
    return any(lines[0].stamp.date.read(order) for order in fitting_orders([lines[0].stamp.date]))


def is_named_as_export(name: str) -> bool:
    return "whatsapp" in name.casefold() or PurePosixPath(name).name == "_chat.txt"


def is_like_a_log(opening: str) -> bool:
    """Whether its speakers are all like "INFO", few of its lines have one, or its stamps hold words of any kind."""
    stamps = _Stamps(opening.splitlines())
    lines = [line for line in _lines(opening.splitlines()) if line.stamp]
    speakers = [line.speaker[1] for line in lines if line.speaker and line.stamp and line.stamp.words in stamps.known]
    return 4 * len(speakers) < len(lines) or all(
        name.isascii() and name.strip().partition(" ")[0].isupper() for name in speakers
    )


def whatsapp_date_doubt(source: ImportSource, regions: Collection[str], now: datetime) -> DateDoubt | None:
    with source.text() as file:
        return date_doubt(source.name, _Stamps(file).dates, regions, now)


def whatsapp(source: ImportSource, zone: tzinfo, order: DateOrder | None = None) -> Iterator[ImportItem]:
    """Yields the messages. Ids come from content, and the chat's from its first message, since files get renamed."""
    with source.text() as file:
        stamps = _Stamps(file)
    order = order or fitting_orders(stamps.dates)[0]
    conversation, seen, written = "", Counter[str](), ""

    def message(stamp: Stamp, id: str, name: str, text: str) -> Iterator[ImportItem]:
        if (day := stamp.date.read(order)) is None:
            raise ValueError(f"{stamp.date} is no date")
        name = text_of(without_marks(name)).lstrip("~").strip()
        at = datetime.combine(day, stamps.time_of(stamp), zone)
        yield ImportedMessage(conversation, id, text_of(text), at, Speaker(name, name))

    for line, rest in _messages(source, stamps, order):
        if line.stamp and (speaker := line.speaker) and (text := _own_words(line, speaker.end(), rest)):
            if written != (written := line.text[: line.stamp.length]):
                seen.clear()
            seen[id := fingerprint(written, text)] += 1
            conversation = conversation or f"whatsapp:{id}"
            yield from guarded(f"line {line.number}", message, line.stamp, f"{id}:{seen[id]}", speaker[1], text)


def _own_words(line: _Line, start: int, rest: str) -> str:
    """Returns a message without what WhatsApp has put in it."""
    first = line.text[start:].strip()
    first = "" if _MEDIA.fullmatch(without_marks(first)) else first
    text = _TRAILING_NOTE.sub("", f"{first}\n{rest}".strip()).strip()
    if line.stamp and line.stamp.is_from_an_iphone:
        # A line with media starts with a mark, and its note starts with the same one.
        mark = line.text[0] if line.text[0] in "\u200e\u200f" else ""
        if text.startswith(_IPHONE_MARK) or (mark and text.startswith(mark)):
            return ""
        caption, found, note = text.rpartition(f" {mark}") if mark else ("", "", "")
        text = caption.strip() if found and "\n" not in note else text
    return text if without_marks(text).strip() else ""


def _messages(source: ImportSource, stamps: _Stamps, order: DateOrder) -> Iterator[tuple[_Line, str]]:
    """Yields the first line of each message, and its other lines."""
    block = list[_Line]()
    with source.text() as file:
        for line in _lines(file):
            if line.speaker and stamps.starts_a_message(line):
                yield from [(block[0], _continuation(block, line, stamps, order))] if block else ()
                block = [line]
            elif block:
                block.append(line)
    yield from [(block[0], _continuation(block, None, stamps, order))] if block else ()


def _continuation(block: list[_Line], following: _Line | None, stamps: _Stamps, order: DateOrder) -> str:
    """A message ends at a line of WhatsApp's own. One that is dated outside its neighbours' days was typed."""

    def day_of(line: _Line | None) -> date | None:
        return line.stamp.date.read(order) if line and line.stamp else None

    def is_typed(line: _Line) -> bool:
        day = day_of(line) if stamps.starts_a_message(line) else None
        return day is None or not (day_of(block[0]) or date.min) <= day <= (day_of(following) or date.max)

    return "\n".join(line.text for line in takewhile(is_typed, block[1:]))


def _lines(lines: Iterable[str]) -> Iterator[_Line]:
    """A stamp in another layout than the first was pasted into a message, and counts as none."""
    layout = None
    for number, text in enumerate(lines, 1):
        stamp = stamp_of(plain := without_controls(text).rstrip("\n").translate(_SPACES))
        layout = layout or (stamp and stamp.layout)
        yield (
            _Line(number, plain, stamp) if stamp and stamp.layout == layout else _Line(number, text.rstrip("\n"), None)
        )


def _has_letters(words: StampWords) -> bool:
    return any(character.isalpha() for text in words for character in text)
