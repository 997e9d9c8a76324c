"""The model's tool for drafting a skill."""

from dataclasses import dataclass

from bot.core import Permission, Tool, ToolContext, ToolInput, ToolResult, tool
from bot.features.skills.format import slug
from bot.features.skills.learner import SkillLearner
from bot.features.skills.models import ConsiderSkill


class DraftSkill(ToolInput):
    """Turn what was just done or described into a reusable skill, or improve the skill of this name."""

    name: str = ""


@dataclass
class SkillTools:
    learner: SkillLearner

    def all(self) -> list[Tool]:
        return [tool("draft_skill", DraftSkill, self._draft, Permission.CHANGE)]

    async def _draft(self, call: ToolContext, given: DraftSkill) -> ToolResult:
        async def change() -> ToolResult:
            await self.learner.consider_later(call.turn, ConsiderSkill(why="asked", name=slug(given.name)))
            return ToolResult("Kith will show the person a draft in a moment. It is not in use until they keep it.")

        return await call.commit(change)
