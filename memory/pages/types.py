"""A page is a list of lines, each with its own sources, so that one line can be changed or erased alone."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Literal
from urllib.parse import unquote

from memory.text.normalization import fold
from memory.types import Provenance, Record

PageKind = Literal["memory", "persona", "note", "skill", "wiki", "other"]
MEMORY, PERSONA, INDEX = "MEMORY.md", "PERSONA.md", "wiki/Index.md"
CODE, CORRECTS = "code", "corrects:"  # the keys of a person's line of code, and of a claim that they reworded
HANDED_OVER = "Hand over"  # A commit with this reason gives the page to the person who makes it.
MOST_LINES, MOST_BYTES = 3000, 200_000  # of a page that a person writes

_LONGEST_NAME, _LONGEST_NAME_BYTES, _START_OF_A_NAME = 100, 240, 50
_ESCAPED = re.compile(r'[\x00-\x1f<>:"/\\|?*#^\[\]]|^\.|%(?=[0-9a-fA-F]{2})')  # for file systems, and for links
_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*]')
_GIT_FOLDER = re.compile(r"git~1[. ]*", re.IGNORECASE)  # Windows takes this name for `.git`.
_RESERVED = re.compile(r"con|prn|aux|nul|(?:com|lpt)\d", re.IGNORECASE)


class PageLine(Provenance):
    text: str
    own: bool = False
    """A person wrote the line, so no dream rewrites it."""
    untrusted: bool = False
    """A model wrote the line with outside text in view."""
    key: str = ""
    """A dream recognises a heading or a link by this key."""
    also: tuple[str, ...] = ()
    """The titles of the other pages that hold this claim."""
    hides: tuple[str, ...] = ()
    """These marks stand for the claims that the line rewords. No dream writes those claims while this line stays."""


class Page(Record):
    path: str
    lines: tuple[PageLine, ...] = ()
    """A page that has been deleted has no lines."""
    about: str = ""
    """A skill's description, or the section of the index that a wiki page is under."""
    version: int = 0
    tally: dict[str, int] = {}
    """Counts of the page's uses and their outcomes, by keys of the form "version/what"."""
    outdated: tuple[str, ...] = ()
    """These versions of facts have ended since the page was written."""
    edited: bool = False
    """A person has saved the page, so a dream keeps its layout."""
    deleted: tuple[str, ...] = ()
    """Marks of Kith's lines that people deleted, which no dream writes again. They hold none of the words."""
    final_newline: bool = True

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines) + ("\n" if self.lines and self.final_newline else "")

    @property
    def kind(self) -> PageKind:
        by_name: dict[str, PageKind] = {MEMORY: "memory", PERSONA: "persona", "notes": "note", "wiki": "wiki"}
        is_skill = re.fullmatch(r"skills/[^/]+/(?:SKILL|TRIAL)\.md", self.path)
        return "skill" if is_skill else by_name.get(self.path.partition("/")[0], "other")

    @property
    def title(self) -> str:
        return unquote(self.name)

    @property
    def name(self) -> str:
        """Returns the title as it is spelt in the file's name and in links."""
        return self.path.split("/")[1] if self.kind == "skill" else self.path.split("/")[-1].removesuffix(".md")

    @property
    def derived_from(self) -> list[str]:
        return list(dict.fromkeys(id for line in self.lines for id in line.derived_from))

    @property
    def sources(self) -> list[str]:
        """Returns the ids for the `shown` of whatever is written with this page in view."""
        return list(dict.fromkeys(id for line in self.lines for id in (*line.derived_from, *line.shown)))

    def with_lines(self, lines: Iterable[PageLine]) -> "Page":
        return self.model_copy(update={"lines": tuple(lines)})


class Revision(Page):
    """A page as one commit left it. The `reason` quotes nothing, since it outlives erasure."""

    id: str
    commit: str
    order: int
    reason: str
    person: str | None = None
    """This person made the change. None means that Kith did."""
    at: datetime


def page_id(path: str) -> str:
    """Returns the folded path, since many file systems take two names that differ in case for one."""
    return fold(path)


def version_key(version: str) -> str:
    """Returns the source id that a line has for one version of a fact. A first version's bare id is the fact's too."""
    return f"v{version}"


def file_name(title: str) -> str:
    """Different titles get different names: what a file's name cannot hold is percent-encoded, or else hashed."""

    def escaped(text: str) -> str:
        name = _ESCAPED.sub(lambda found: f"%{ord(found[0]):02X}", text)
        return f"%{ord(name[0]):02X}{name[1:]}" if _RESERVED.fullmatch(name.partition(".")[0]) else name

    title = " ".join(title.encode(errors="replace").decode().split()) or "Untitled"
    if len(title) <= _LONGEST_NAME and len(escaped(title).encode()) <= _LONGEST_NAME_BYTES:
        return escaped(title)
    return f"{escaped(title[:_START_OF_A_NAME])}… {title_hash(title)}"


def title_hash(title: str) -> str:
    return hashlib.blake2b(fold(title).encode(errors="replace"), digest_size=4).hexdigest()


def is_too_long(text: str) -> bool:
    return len(text.encode(errors="replace")) > MOST_BYTES or len(split_lines(text)) > MOST_LINES


def with_unix_newlines(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text)


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, it leaves form feeds and Unicode's separators in their lines."""
    return with_unix_newlines(text).removesuffix("\n").split("\n") if text else []


def is_safe(path: str) -> bool:
    """Returns whether a path stays inside a page folder, and out of its hidden folders."""
    names = path.split("/")
    plain = all(name and name[0] != "." and not _UNSAFE.search(name) and len(name.encode()) < 250 for name in names)
    return plain and len(names) <= 4 and path.endswith(".md") and not any(map(_GIT_FOLDER.fullmatch, names))


def lines_of(
    text: str, derived_from: Sequence[str] = (), *, own: bool = True, shown: Sequence[str] = (), untrusted: bool = False
) -> list[PageLine]:
    return [
        PageLine(text=line, derived_from=tuple(derived_from), shown=tuple(shown), own=own, untrusted=untrusted)
        for line in split_lines(text.strip("\r\n"))
    ]
