"""A trial of a drafted skill, and the payloads of skills' buttons and jobs."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from bot.core import Payload
from bot.infra.owned import Owned
from memory.pages import Page

MOST_SKILLS = 100


@dataclass(frozen=True)
class KeptSkill:
    name: str
    replaced: Page | None  # An earlier skill of that name, if its text was different.


class Trial(Owned):
    """All that one answer was made from, so that a second answer can be made without running a tool twice."""

    room: str | None = None
    name: str
    material: str
    answer: str
    drawn_from: list[str] = []  # The material may hold what these other rooms do.
    at: datetime | None = None


class ConsiderSkill(Payload):
    stored_as = "skill.consider"

    why: Literal["asked", "feedback", "hard", "habit", "reflection"]
    entries: list[str] = []  # These log entries hold the request.
    name: str | None = None  # This names the skill to improve.
    tools: Sequence[str] = ()


class RunTrial(Payload):
    stored_as = "skill.try"

    id: str


class SkillDecision(Payload):
    stored_as = "skill.decide"

    name: str
    keep: Literal["new", "old"]
    version: int | None = None  # The person saw this version of the trial.
