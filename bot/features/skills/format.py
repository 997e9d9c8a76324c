"""SKILL.md, as agentskills.io has it: YAML with a name and a description, then instructions."""

import json
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from memory.pages import Page, lines_of
from memory.pages.types import file_name, title_hash

LONGEST = 40_000
KEPT, TRIAL = "SKILL.md", "TRIAL.md"
_LONGEST_NAME, _START_OF_A_NAME = 64, 50
_FRONT = re.compile(r"\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|$)(.*)", re.DOTALL)


class BadSkill(ValueError):
    """A skill cannot be read. The argument names an entry under [skills] in wording.toml."""


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    instructions: str

    @classmethod
    def read(cls, text: str) -> "Skill":
        import yaml

        if len(text) > LONGEST:
            raise BadSkill("too_long")
        try:
            found = _FRONT.fullmatch(text)
            front = yaml.safe_load(found[1]) if found else None
        except (yaml.YAMLError, RecursionError, ValueError):
            raise BadSkill("malformed") from None
        fields = [front.get(key) for key in ("name", "description")] if isinstance(front, dict) else [None]
        if not (found and all(isinstance(field, str) and slug(field) for field in fields)):
            raise BadSkill("malformed")
        return cls(slug(str(fields[0])), " ".join(str(fields[1]).split())[:1024], found[2].strip())

    @property
    def text(self) -> str:
        name, description = (json.dumps(value, ensure_ascii=False) for value in (self.name, self.description))
        return f"---\nname: {name}\ndescription: {description}\n---\n\n{self.instructions}"

    def page(self, file: str, derived_from: Sequence[str], shown: Sequence[str] = ()) -> Page:
        return Page(
            path=path_of(self.name, file),
            lines=tuple(lines_of(self.text, derived_from, shown=shown)),
            about=self.description,
        )


def slug(name: str) -> str:
    """Normalises only case and word separators, so "C#" is not "C". A long name ends in a hash."""
    name = "-".join(re.findall(r"[^\s_-]+", unicodedata.normalize("NFC", name.lower())))
    fits = len(name) <= _LONGEST_NAME and unquote(file_name(name)) == name
    return name if fits or not name else f"{name[:_START_OF_A_NAME].rstrip('-')}-{title_hash(name)}"


def path_of(name: str, file: str) -> str:
    return f"{folder_of(name)}/{file}"


def instructions_of(page: Page) -> str:
    found = _FRONT.fullmatch(page.text)
    return found[2].strip() if found else page.text


def folder_of(name: str) -> str:
    return f"skills/{file_name(name)}"


def is_trial(page: Page) -> bool:
    return page.kind == "skill" and page.path.endswith(TRIAL)
