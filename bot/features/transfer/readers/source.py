"""One file, alone or in an archive, read as a stream in whatever encoding it has."""

import io
import re
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from typing import IO, Any, TextIO

import ijson

from bot.infra.decoding import encoding_of

_SAMPLE = 2**16
_CONTEXT = 32  # The sample starts at a multiple of this, so that the characters of UTF-16 stay whole.
_ASCII, _NOT_ASCII = bytes(range(128)), bytes(range(128, 256))
_DEEPEST_PATH = 2000
# The parser gives up at half of an emoji, which is what a program leaves when it cuts a text short.
_ESCAPES = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", re.IGNORECASE)
_LONGEST_ESCAPE = 12


@dataclass
class ImportSource:
    name: str
    size: int
    open: Callable[[], IO[bytes]]
    read_so_far: int = 0

    @cached_property
    def encoding(self) -> str:
        """A file may be too large to hold, so this goes by whole characters from the first one that is not ASCII."""
        with self.open() as file:
            first = file.read(_SAMPLE)
            parts = chain([first], iter(partial(file.read, _SAMPLE), b""))
            sample = next((part for part in parts if not part.isascii()), first) + file.read(_SAMPLE)
            sample = sample.rstrip(_NOT_ASCII) if file.read(1) else sample
        plain_start = 0 if sample.isascii() else len(sample) - len(sample.lstrip(_ASCII))
        return encoding_of(sample[max(0, plain_start // _CONTEXT - 1) * _CONTEXT :])

    @contextmanager
    def text(self) -> Iterator[TextIO]:
        with self.open() as file, io.TextIOWrapper(file, self.encoding, errors="replace") as text:
            yield text
        self.read_so_far = self.size

    def events(self) -> Iterator[tuple[str, str, Any]]:
        """Yields the parser's events for JSON or JSON lines. Raises `ValueError` where that breaks off."""
        with self.text() as text:
            try:
                # Parsing has two stages, so that the depth is checked before a whole chunk's paths are built.
                events = ijson.basic_parse(ijson.from_iter(self._chunks(text)), multiple_values=True, use_float=True)
                for event in ijson.parse(events):
                    if len(event[0]) > _DEEPEST_PATH:
                        raise ValueError("the JSON is nested too deeply")
                    yield event
            except ijson.JSONError:
                raise ValueError("the JSON is broken or cut short here") from None

    def values(self, paths: Container[str]) -> Iterator[tuple[str, Any]]:
        """Yields each value at one of these paths, such as "results.item". Only one is in memory at a time."""
        events = self.events()
        for path, kind, value in events:
            if path in paths and kind not in ("map_key", "end_map", "end_array"):
                builder, depth = ijson.ObjectBuilder(), 0
                while True:
                    builder.event(kind, value)
                    depth += kind.startswith("start") - kind.startswith("end")
                    if not depth:
                        break
                    _, kind, value = next(events)
                yield path, builder.value

    def _chunks(self, text: TextIO) -> Iterator[bytes]:
        while chunk := text.read(_SAMPLE):
            while "\\" in chunk[-_LONGEST_ESCAPE:] and len(chunk) < 64 * _SAMPLE and (more := text.read(256)):
                chunk += more
            self.read_so_far = text.buffer.tell()
            yield _ESCAPES.sub(lambda escape: "?" if escape[1] else escape[0], chunk).encode()
