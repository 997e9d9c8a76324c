"""Splits an iCalendar file into its events and to-dos. Each is parsed alone, so that a mistake costs no other."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from zoneinfo import ZoneInfo

from icalendar import Component, vText
from icalendar.parser import unescape_backslash

from bot.ical.outlook import ALL_DAY_MARKS, set_whole_days
from bot.ical.writing import GOES, TAKES
from bot.ical.zones import FileZones

_NEEDED = {"DTSTART", "DUE", "RRULE", "EXDATE", "RDATE", "RECURRENCE-ID"}
_TIMES = _NEEDED - {"RRULE"} | {"DTEND", "TRIGGER"}
_WORDS = {"SUMMARY", "LOCATION", "DESCRIPTION", "COMMENT", "URL", "ATTENDEE", "ORGANIZER", GOES, TAKES}
_READ = _NEEDED | _TIMES | _WORDS | {"BEGIN", "END", "UID", "SEQUENCE", "DTSTAMP", "STATUS", "TRANSP", "DURATION"}
_READ |= set(ALL_DAY_MARKS)
_COMPONENTS = ("VTIMEZONE", "VEVENT", "VTODO")
_CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f]")


@dataclass(frozen=True)
class ComponentText:
    kind: str
    line: int
    position: int  # It counts the file's VEVENTs from 0.
    lines: list[str]  # They are unfolded, and lack the BEGIN and the END.

    @property
    def own_lines(self) -> list[str]:
        """They leave out those of its alarms, which have a UID and a description of their own."""
        depth, own = 0, []
        for line in self.lines:
            name = name_of(line)
            own += [line] if not depth and name not in ("BEGIN", "END") else []
            depth += (name == "BEGIN") - (name == "END")
        return own

    @property
    def uid(self) -> str:
        uids = (line.partition(":")[2].strip() for line in self.own_lines if name_of(line) == "UID")
        return str(vText.from_ical(next(uids, "")))

    @property
    def title(self) -> str:
        """It can be read even if the rest cannot."""
        titles = (line.partition(":")[2] for line in self.own_lines if name_of(line) == "SUMMARY")
        return clean_text(unescape_backslash(next(titles, "")))

    @property
    def is_undated_todo(self) -> bool:
        return self.kind == "VTODO" and not {"DUE", "DTSTART"} & set(map(name_of, self.lines))


class FileComponents:
    def __init__(self, lines: Iterable[str], zone: ZoneInfo) -> None:
        self.headers: dict[str, str] = {}
        self.by_uid: dict[str | int, list[ComponentText]] = defaultdict(list)
        self.unended: list[ComponentText] = []
        self._zones = FileZones(zone)
        current, events = None, 0
        for number, line in _unfolded(lines):
            name, value = name_of(line), line.partition(":")[2].strip()
            if name == "BEGIN" and value.upper() in _COMPONENTS:
                self.unended += [current] if current else []
                current = ComponentText(value.upper(), number, events, [])
                events += current.kind == "VEVENT"
            elif current is None:
                self.headers.setdefault(name, value)
            elif name == "END" and value.upper() in _COMPONENTS:
                self._keep(current)
                current = None
            elif current.kind == "VTIMEZONE" or (name in _READ and value):
                # Without its type, the library leaves the text of an X- property escaped.
                is_untyped = name in (GOES, TAKES) and line[len(name) :].startswith(":")
                current.lines.append(f"{name};VALUE=TEXT:{value}" if is_untyped else line)
        self.unended += [current] if current else []

    def parsed(self, text: ComponentText) -> Any:
        """Returns a VEVENT without its broken properties. Raises `ValueError` if one that says when it is is broken.

        A to-do becomes an event at the time when it is due.
        """
        lines = []
        for line in text.lines:
            try:
                lines.append(self._zones.resolved(line) if name_of(line) in _TIMES else line)
            except ValueError:
                if name_of(line) in _NEEDED:
                    raise
        component = parse_event(lines)
        for name, _ in component.errors:
            if name in _NEEDED or not name:
                raise ValueError(f"its {name or 'text'} cannot be read")
            if name in ("DTEND", "DURATION", "SEQUENCE", "DTSTAMP"):
                component.pop(name, None)
        if text.kind == "VTODO":
            component.pop("DURATION", None)
            if "DUE" in component:
                component["DTSTART"] = component["DUE"]
        set_whole_days(component)
        return component

    def _keep(self, text: ComponentText) -> None:
        if text.kind == "VTIMEZONE":
            self._zones.define(text.lines)
        else:
            self.by_uid[text.uid or text.line].append(text)


def with_whole_characters(content: bytes) -> bytes:
    """Some programs fold a line in the middle of a character, which would keep the file from being read as UTF-8."""
    return re.sub(rb"(?<=[\x80-\xff])(\r?\n[ \t])([\x80-\xbf]+)", rb"\2\1", content)


def is_calendar(opening: str) -> bool:
    return bool(re.search(r"^[\s\ufeff]*BEGIN:VCALENDAR", opening[:1000], re.IGNORECASE | re.MULTILINE))


def parse_event(lines: Iterable[str]) -> Any:
    return Component.from_ical("\n".join(["BEGIN:VEVENT", *lines, "END:VEVENT"]))


def name_of(line: str) -> str:
    return re.split("[:;]", line, maxsplit=1)[0].upper()


def values_of(component: Any, name: str) -> list[Any]:
    values = component.get(name, [])
    return values if isinstance(values, list) else [values]


def words_of(component: Any, name: str) -> str:
    return next(map(clean_text, values_of(component, name)), "")


def clean_text(value: object) -> str:
    return _CONTROLS.sub("", str(value)).encode(errors="replace").decode().strip()


def _unfolded(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Yields each content line with the number of its first line in the file."""
    first, pieces = 0, list[str]()
    for number, line in enumerate(lines, 1):
        if not (line := line.rstrip("\r\n")):
            continue
        if pieces and line[0] in " \t":
            pieces.append(line[1:])
            continue
        if pieces:
            yield first, "".join(pieces).strip()
        first, pieces = number, [line]
    if pieces:
        yield first, "".join(pieces).strip()
