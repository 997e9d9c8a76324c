"""WebVTT and SubRip, in which meeting programs save their transcripts."""

import html
import re
from collections.abc import Iterator

from bot.features.documents.readers.pieces import Piece

_TIMING = re.compile(r"^[ \t]*(?:(\d{1,3}):)?(\d\d):\d\d[.,]\d{1,3} *--> .*$", re.MULTILINE)
_VOICE = re.compile(r"<v(?:\.[^\s<>]+)?\s([^<>]{1,100})>")
_STYLE = re.compile(r"</?(?:[biuvc]|font|lang|ruby|rt)\b[^<>]{0,100}>|<[\d:.]{9,13}>|\{\\an\d\}")
_MINUTES_A_SECTION = 5


def is_subtitles(text: str) -> bool:
    opening = text[:2000].lstrip()
    return bool(re.match(r"WEBVTT|\d+\s*\n", opening) and _TIMING.search(opening))


def cues(text: str) -> Iterator[Piece]:
    """Gives a line for each cue, after its speaker's name. A section is named by the time at which it starts."""
    sections: dict[int, list[str]] = {}
    for block in re.split(r"\n[ \t]*\n", text.replace("\r\n", "\n")):
        if timing := _TIMING.search(block):
            minute = int(timing[1] or 0) * 60 + int(timing[2])
            words = html.unescape(_STYLE.sub("", _VOICE.sub(r"\1: ", block[timing.end() :])))
            sections.setdefault(minute - minute % _MINUTES_A_SECTION, []).append(" ".join(words.split()))
        elif block.strip() and not block.lstrip().startswith(("WEBVTT", "STYLE", "REGION")):
            sections.setdefault(max(sections, default=0), []).append(block.strip())
    for minute, lines in sections.items():
        yield "section", f"{minute // 60}:{minute % 60:02}:00", "\n".join(lines) + "\n"
