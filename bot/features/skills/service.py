"""Keeping, installing, removing and rolling back skills."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core import Room, Turn, UserContext, log_message
from bot.core.ports import SharedThing
from bot.core.services.pages import PageService
from bot.features.skills.format import KEPT, TRIAL, BadSkill, Skill, folder_of, is_trial, path_of
from bot.features.skills.models import MOST_SKILLS, KeptSkill
from bot.features.skills.prompt import skills_in
from bot.features.skills.unpacking import Package
from memory import Scope
from memory.memory import Memory
from memory.pages import Page
from memory.pages.types import page_id


@dataclass
class SkillService:
    """Provides the `SkillDescriptions` port."""

    memory: Memory
    page_service: PageService

    def description_of(self, text: str) -> str:
        try:
            return Skill.read(text).description
        except BadSkill:
            return ""

    async def pages_of(self, user: UserContext, name: str) -> dict[str, Page]:
        """Returns a skill's kept version and the one on trial, by their file names, as far as it has them."""
        skills = await skills_in(self.memory, user.scope)
        return {page.path.rpartition("/")[2]: page for page in skills if page.title == name}

    async def things(self, user: UserContext, room: Room, _: str) -> list[SharedThing]:
        skills = {page.title: page for page in await skills_in(self.memory, Scope(user.person.id, room.id))}
        return [await self.page_service.thing(user, room, page) for page in skills.values()]

    async def remove(self, turn: Turn, name: str) -> None:
        await self.page_service.write(turn, await self._folder_replacement(turn, name, []), "Remove a skill", "remove")

    async def keep(self, turn: Turn, skill: Skill, pages: list[Page], reason: str) -> KeptSkill | None:
        """Returns None if this place has as many skills as it may."""
        if len({page.title for page in await skills_in(self.memory, turn.scope)} - {skill.name}) >= MOST_SKILLS:
            return None
        old = await self.memory.pages.get(turn.scope, path_of(skill.name, KEPT))
        await self.page_service.write(turn, pages, reason, "change" if old else "add")
        return KeptSkill(skill.name, old if old and all(page.text != old.text for page in pages) else None)

    async def _folder_replacement(self, user: UserContext, name: str, pages: Sequence[Page]) -> list[Page]:
        """Returns what to write so that a skill's folder holds only these pages."""
        stored, kept = await self.memory.pages.list(user.scope, folder_of(name)), {page_id(page.path) for page in pages}
        return [*(page.with_lines(()) for page in stored if page_id(page.path) not in kept), *pages]

    async def roll_back(self, turn: Turn, name: str, version: int | None) -> int | None:
        """Returns the restored version, if there is one. Reference files go back too, and any trial ends."""
        history = await self.memory.pages.history(turn.scope, path_of(name, KEPT), 0)
        wanted = next((old for old in history[1:] if old.lines and version in (None, old.version)), None)
        if wanted is None:
            return None
        old_pages = await self.memory.pages.as_of(turn.scope, folder_of(name), wanted)
        pages = await self._folder_replacement(turn, name, [page for page in old_pages if not is_trial(page)])
        await self.page_service.write(turn, pages, f"Revert to version {wanted.version}", "restore")
        return wanted.version

    async def end_trial(self, turn: Turn, name: str, *, keep: bool, version: int | None = None) -> bool:
        """Returns False if no version is on trial, or another than the `version` that the person saw."""
        trial = await self.memory.pages.get(turn.scope, path_of(name, TRIAL))
        if trial is None or version not in (None, trial.version):
            return False
        kept = [trial.model_copy(update={"path": path_of(name, KEPT)})] if keep else []
        reason = "Keep the version on trial" if keep else "Drop the version on trial"
        await self.page_service.write(turn, [trial.with_lines(()), *kept], reason)
        return True

    async def install(self, turn: Turn, package: Package) -> KeptSkill | None:
        """Call it in a transaction."""
        await log_message(turn, "command", f"/skills install {package.skill.name}")
        pages = await self._folder_replacement(turn, package.skill.name, package.pages(turn.derived_from))
        return await self.keep(turn, package.skill, pages, "Install a skill")
