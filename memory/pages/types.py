"""A page is a list of lines, each with what it rests on, so that one line can be changed or erased alone."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Literal

from memory.text.normalization import fold
from memory.types import Provenance, Record

PageKind = Literal["memory", "persona", "note", "skill", "wiki", "other"]
MEMORY, PERSONA, INDEX = "MEMORY.md", "PERSONA.md", "wiki/Index.md"

_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*#^\[\]]')  # for file systems, and for links
_RESERVED = re.compile(r"con|prn|aux|nul|(?:com|lpt)\d", re.IGNORECASE)


class PageLine(Provenance):
    text: str
    own: bool = False
    """A person wrote it, so no dream rewrites it."""
    untrusted: bool = False
    """A model wrote it with outside text in view."""
    key: str = ""
    """What a dream knows a heading or a link by."""
    also: tuple[str, ...] = ()
    """The titles of the other pages that hold this claim."""


class Page(Record):
    path: str
    lines: tuple[PageLine, ...] = ()
    """None are left on a page that has been deleted."""
    about: str = ""
    """A skill's description, or the section of the index that a wiki page is under."""
    version: int = 0
    tally: dict[str, int] = {}
    """Uses and outcomes, as "version/what"."""
    outdated: tuple[str, ...] = ()
    """Versions of facts that have ended since it was written."""

    @property
    def text(self) -> str:
        return "".join(f"{line.text}\n" for line in self.lines)

    @property
    def kind(self) -> PageKind:
        by_name: dict[str, PageKind] = {MEMORY: "memory", PERSONA: "persona", "notes": "note", "wiki": "wiki"}
        is_skill = re.fullmatch(r"skills/[^/]+/(?:SKILL|TRIAL)\.md", self.path)
        return "skill" if is_skill else by_name.get(self.path.partition("/")[0], "other")

    @property
    def title(self) -> str:
        return self.path.split("/")[1 if self.kind == "skill" else -1].removesuffix(".md")

    @property
    def derived_from(self) -> list[str]:
        return list(dict.fromkeys(id for line in self.lines for id in line.derived_from))

    @property
    def sources(self) -> list[str]:
        """For the `shown` of whatever is written with this page in view."""
        return list(dict.fromkeys(id for line in self.lines for id in (*line.derived_from, *line.shown)))

    def holding(self, lines: Iterable[PageLine]) -> "Page":
        return self.model_copy(update={"lines": tuple(lines)})


class Revision(Page):
    """A page as one commit left it. The `reason` quotes nothing, since it outlives erasure."""

    id: str
    commit: str
    order: int
    reason: str
    person: str | None = None
    """Whose doing it was. None: Kith's own."""
    at: datetime


def page_id(path: str) -> str:
    """Many file systems take two names that differ in case for one."""
    return fold(path)


def version_key(version: str) -> str:
    """What a line rests on for one version of a fact. A first version's own id is also that of the whole fact."""
    return f"v{version}"


def file_name(title: str) -> str:
    name = " ".join(_UNSAFE.sub(" ", title).split())[:60].strip(". ") or "Untitled"
    return f"{name} page" if _RESERVED.fullmatch(name.partition(".")[0]) else name


def is_safe(path: str) -> bool:
    """Whether it stays inside a mirror, and out of its hidden folders."""
    names = path.split("/")
    plain = all(name and name[0] != "." and not _UNSAFE.search(name) and len(name.encode()) < 250 for name in names)
    return plain and len(names) <= 4 and path.endswith(".md")


def lines_of(
    text: str, derived_from: Sequence[str] = (), *, own: bool = True, shown: Sequence[str] = (), untrusted: bool = False
) -> list[PageLine]:
    return [
        PageLine(text=line.rstrip(), derived_from=tuple(derived_from), shown=tuple(shown), own=own, untrusted=untrusted)
        for line in text.strip().splitlines()
    ]
