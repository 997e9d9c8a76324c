"""A skill as people share one: a SKILL.md, or a zip of its folder."""

import io
import re
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from bot.features.skills.format import KEPT, LONGEST, TRIAL, Skill, path_of
from bot.infra.decoding import decode
from memory.pages import Page, lines_of
from memory.pages.types import is_safe, page_id

_READABLE = (".md", ".markdown", ".txt", ".rst", ".csv", ".tsv", ".json", ".yaml", ".yml", ".toml", ".xml", ".html")
_MOST_REFERENCES = 30
_CLUTTER = re.compile(r"(?:^|/)(?:\.[^./]|__MACOSX/)")


@dataclass(frozen=True)
class Package:
    skill: Skill
    references: dict[str, str] = field(default_factory=dict)
    """The text of each file, by the path of its page."""
    left_out: list[str] = field(default_factory=list)

    def pages(self, derived_from: Sequence[str]) -> list[Page]:
        """Returns SKILL.md last, so that each of its revisions follows those of the files that came with it."""
        references = [
            Page(path=path, lines=tuple(lines_of(text, derived_from))) for path, text in self.references.items()
        ]
        return [*references, self.skill.page(KEPT, derived_from)]


def unpack(content: bytes) -> Package | None:
    """Returns None for a zip that holds no skill. Raises `BadSkill`."""
    if not content.startswith(b"PK"):
        return Package(Skill.read(decode(content)))
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            files = [name for name in archive.namelist() if not name.endswith("/") and not _CLUTTER.search(name)]
            # Kith's own export holds skills too, further down.
            main = min((name for name in files if re.fullmatch(r"(?:[^/]+/)?SKILL\.md", name)), key=len, default=None)
            return _package(archive, main, files) if main else None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError):
        return None


def _package(archive: zipfile.ZipFile, main: str, files: Sequence[str]) -> Package:
    package, root = Package(Skill.read(_text(archive, main))), main.removesuffix(KEPT)
    taken = {page_id(path_of(package.skill.name, file)) for file in (KEPT, TRIAL)}
    for name in (name for name in files if name.startswith(root) and name != main):
        file = name.removeprefix(root)
        path = path_of(package.skill.name, file if file.endswith(".md") else f"{file}.md")  # Every page is Markdown.
        readable = PurePosixPath(file).suffix.lower() in _READABLE and not file.startswith("scripts/")
        fits = is_safe(path) and page_id(path) not in taken and len(package.references) < _MOST_REFERENCES
        if readable and fits and archive.getinfo(name).file_size <= LONGEST * 4:
            package.references[path] = _text(archive, name)
            taken.add(page_id(path))
        else:
            package.left_out.append(file)
    return package


def _text(archive: zipfile.ZipFile, name: str) -> str:
    with archive.open(name) as file:
        return decode(file.read(4 * LONGEST + 4))
