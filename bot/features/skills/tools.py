"""The model's tools for skills."""

import asyncio
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from bot.core import Permission, Tool, ToolContext, ToolInput, ToolResult, tool, tool_on_request
from bot.core.tools import records_in_parts
from bot.features.skills import formatting
from bot.features.skills.format import BadSkill, is_trial, slug
from bot.features.skills.learner import SkillLearner
from bot.features.skills.models import ConsiderSkill
from bot.features.skills.prompt import skills_in
from bot.features.skills.service import SkillService
from bot.features.skills.unpacking import unpack
from bot.infra.http import FetchFailed, fetch
from memory.memory import Memory


class DraftSkill(ToolInput):
    """Turn what was just done or described into a reusable skill, or improve the skill of this name."""

    name: str = ""


class ListSkills(ToolInput):
    """The skills of this place."""

    part: int = Field(1, ge=1)


class ChangeSkill(ToolInput):
    """Remove a skill, take it back to an earlier version, or keep or drop its version on trial."""

    action: Literal["remove", "roll_back", "keep", "drop"]
    name: str
    version: int | None = Field(None, ge=1, description="To roll back to. By default the one before.")


class InstallSkill(ToolInput):
    """Install a SKILL.md, or a zip that holds one."""

    url: str


@dataclass
class SkillTools:
    service: SkillService
    learner: SkillLearner
    memory: Memory

    def all(self) -> list[Tool]:
        return [
            tool("draft_skill", DraftSkill, self._draft, Permission.CHANGE, brief="from what was just done"),
            tool_on_request("list_skills", ListSkills, self._list, Permission.READ),
            tool_on_request("change_skill", ChangeSkill, self._change, Permission.CHANGE, confirms=True),
            tool_on_request(
                "install_skill",
                InstallSkill,
                self._install,
                Permission.CHANGE,
                confirms=True,
                address="url",
                seconds=120,
            ),
        ]

    async def _draft(self, call: ToolContext, given: DraftSkill) -> ToolResult:
        async def change() -> ToolResult:
            await self.learner.consider_later(call.turn, ConsiderSkill(why="asked", name=slug(given.name)))
            return ToolResult("Kith will show the person a draft in a moment. It is not in use until they keep it.")

        return await call.commit(change)

    async def _list(self, call: ToolContext, given: ListSkills) -> object:
        skills = await skills_in(self.memory, call.turn.scope)
        call.cite(id for page in skills for id in page.sources)
        call.note_outside_text()  # A skill that was installed brings its own description.
        records = [
            {"name": page.title, "about": page.about, "version": page.version, "on_trial": is_trial(page)}
            for page in skills
        ]
        return records_in_parts(records, given.part)

    async def _change(self, call: ToolContext, given: ChangeSkill) -> ToolResult:
        turn, name, keep = call.turn, slug(given.name), given.action == "keep"

        async def change() -> ToolResult:
            if not await self.service.pages_of(turn, name):
                return call.show(turn.t("skills.no_such"))
            if given.action == "remove":
                await self.service.remove(turn, name)
                return call.show(formatting.removed(turn, name))
            if given.action == "roll_back":
                version = await self.service.roll_back(turn, name, given.version)
                return call.show(formatting.rolled_back(turn, name, version))
            had_trial = await self.service.end_trial(turn, name, keep=keep)
            return call.show(formatting.trial_ended(turn, name, had_trial, keep=keep))

        return await call.commit(change)

    async def _install(self, call: ToolContext, given: InstallSkill) -> ToolResult:
        turn = call.turn.unlogged  # The skill's words must not enter the log as Kith's own.
        try:
            package = await asyncio.to_thread(unpack, (await fetch(given.url, turn.settings)).content)
        except FetchFailed as failure:
            return call.show(turn.t("documents.refused", name=given.url, cause=str(failure)))
        except BadSkill as error:
            return call.show(turn.t(f"skills.{error}"))
        if package is None:
            return call.show(turn.t("skills.malformed"))

        async def install() -> ToolResult:
            return call.show_in(turn, formatting.installed(turn, package, await self.service.install(turn, package)))

        return await call.commit(install)
