"""Kith's own wording, in English and Chinese. Each folder's `wording.toml` has the languages side by side."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Literal

from adapters.common.markdown import literal

Language = Literal["en", "zh"]
LANGUAGES: tuple[Language, ...] = ("en", "zh")

_COMMAND = re.compile(r"(?<![A-Za-z0-9/.:}])/(?!kith)(?=[a-z]{3}|\{)")
# Slack keeps the other commands for itself, and Matrix's clients keep them all.
_COMMAND_PREFIXES = {"slack": "/kith ", "matrix": "!"}
_LONGEST_ECHO = 2000
_HAN = re.compile(r"[\u4e00-\u9fff]")
_KANA = re.compile(r"[\u3040-\u30ff]")
_LATIN_WORD = re.compile(r"[A-Za-z]{2,}")


class Markup(str):
    """CommonMark that is meant as such. Any other text is escaped when it goes into Kith's wording."""


class Translator:
    def __init__(self, language: Language, platform: str = "") -> None:
        self.language = language
        self.command_prefix = _COMMAND_PREFIXES.get(platform, "/")

    def __call__(self, key: str, /, **values: object) -> Markup:
        """Returns the wording under `table.name`, with the values filled in."""
        topic, _, name = key.partition(".")
        template = self.with_command_prefix(wording()[topic][name][self.language])
        return Markup(template.format_map({blank: escaped(value) for blank, value in values.items()}))

    def with_command_prefix(self, own_text: str) -> str:
        """Writes each /command as it is typed on the platform. It is for Kith's own text, and never for a person's."""
        return _COMMAND.sub(self.command_prefix, own_text)


def escaped(value: object) -> Markup:
    return value if isinstance(value, Markup) else Markup(literal(str(value)))


def paragraphs(*parts: str | None) -> Markup:
    return Markup("\n\n".join(escaped(part) for part in parts if part))


def bullets(items: list[Markup] | list[str], *, numbered: bool = False) -> Markup:
    marks = (f"{number}." if numbered else "-" for number in range(1, len(items) + 1))
    return Markup("\n".join(f"{mark} {escaped(item)}" for mark, item in zip(marks, items, strict=True)))


def shortened(text: str, length: int) -> str:
    """Returns the text on one line, cut to `length` characters."""
    text = " ".join(text[: length * 4].split())
    return text if len(text) <= length else f"{text[: length - 1].rstrip()}…"


def echoed(text: str) -> str:
    """Returns a person's own words for a confirmation, shortened if they are very long."""
    return text if len(text) <= _LONGEST_ECHO else shortened(text, _LONGEST_ECHO)


def language_of(text: str) -> Language | None:
    """Returns the language of Kith's that suits someone who wrote this, or None if the text does not show it."""
    sample = text[:500]
    han, words = len(_HAN.findall(sample)), len(_LATIN_WORD.findall(sample))
    if han >= max(2, words) and not _KANA.search(sample):
        return "zh"
    return "en" if words >= 3 and not han else None


@cache
def wording() -> dict[str, dict[str, dict[Language, str]]]:
    """Returns the tables of every `wording.toml` in the package. A table may be spread over several files."""
    tables: dict[str, dict[str, dict[Language, str]]] = {}
    for path in Path(__file__).parents[1].rglob("wording.toml"):
        for topic, entries in tomllib.loads(path.read_text(encoding="utf-8")).items():
            tables.setdefault(topic, {}).update(entries)
    return tables
