"""A trial of a drafted skill, and the payloads of skills' buttons and jobs."""

from collections.abc import Sequence
from typing import Literal

from bot.core import Choice, Payload, UserContext
from bot.infra.owned import Owned


class Trial(Owned):
    """All that one answer was made from, so that another can be made with no tool run twice."""

    room: str | None = None
    name: str
    material: str
    answer: str


class ConsiderSkill(Payload):
    stored_as = "skill.consider"

    why: Literal["asked", "feedback", "hard", "habit", "reflection"]
    entries: list[str] = []  # the request, in the log
    name: str | None = None  # of the skill to improve
    tools: Sequence[str] = ()


class RunTrial(Payload):
    stored_as = "skill.try"

    id: str


class SkillDecision(Payload):
    stored_as = "skill.decide"

    name: str
    keep: Literal["new", "old"]
    version: int | None = None  # of the trial that the person saw


def decisions(user: UserContext, name: str, version: int) -> list[Choice]:
    return [
        Choice(user.t(f"skills.keep_{which}"), SkillDecision(name=name, version=version, keep=which))
        for which in ("new", "old")
    ]
