"""Keeping, installing, removing and rolling back skills."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from bot.core import Turn, log_message, note_change, say
from bot.core.services.pages import PageService
from bot.features.skills.format import KEPT, TRIAL, BadSkill, Skill, folder_of, is_trial, path_of
from bot.features.skills.models import SkillDecision
from bot.features.skills.prompt import skills_in
from bot.features.skills.unpacking import Package, unpack
from bot.infra.i18n import Markup, paragraphs
from memory.memory import Memory
from memory.pages import Page
from memory.pages.types import page_id

_MOST_SKILLS = 100
_NAMED_FILES = 10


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

    async def remove(self, turn: Turn, name: str) -> None:
        await self.page_service.write(turn.scope, await self._replacing(turn, name, []), "Remove a skill")
        say(turn, turn.t("skills.removed", name=name))

    async def keep(self, turn: Turn, skill: Skill, pages: list[Page], reason: str) -> Markup:
        if len({page.title for page in await skills_in(self.memory, turn.scope)} - {skill.name}) >= _MOST_SKILLS:
            return turn.t("skills.full", limit=_MOST_SKILLS)
        old = await self.memory.pages.get(turn.scope, path_of(skill.name, KEPT))
        await self.page_service.write(turn.scope, pages, reason)
        is_other = old and all(page.text != old.text for page in pages)
        replaced = turn.t("skills.replaced", name=old.title, version=old.version) if old and is_other else None
        return paragraphs(turn.t("skills.added", name=skill.name), replaced)

    async def _replacing(self, turn: Turn, name: str, pages: Sequence[Page]) -> list[Page]:
        """What to write so that a skill's folder holds only these pages."""
        held, kept = await self.memory.pages.list(turn.scope, folder_of(name)), {page_id(page.path) for page in pages}
        return [*(page.holding(()) for page in held if page_id(page.path) not in kept), *pages]

    async def roll_back(self, turn: Turn, name: str, version: int | None) -> None:
        """Its reference files go back with it, and a trial of a later version ends."""
        history = await self.memory.pages.history(turn.scope, path_of(name, KEPT), 0)
        wanted = next((old for old in history[1:] if old.lines and version in (None, old.version)), None)
        if wanted is None:
            return say(turn, turn.t("wiki.no_version"))
        then = [
            page for page in await self.memory.pages.as_of(turn.scope, folder_of(name), wanted) if not is_trial(page)
        ]
        await self.page_service.write(
            turn.scope, await self._replacing(turn, name, then), f"Revert to version {wanted.version}"
        )
        return say(turn, turn.t("skills.rolled_back", name=name, version=wanted.version))

    async def decide(self, turn: Turn, decision: SkillDecision) -> None:
        name = decision.name
        trial = await self.memory.pages.get(turn.scope, path_of(name, TRIAL))
        if trial is None or decision.version not in (None, trial.version):
            return say(turn, turn.t("skills.no_trial"))
        kept = [trial.model_copy(update={"path": path_of(name, KEPT)})] if decision.keep == "new" else []
        await self.page_service.write(
            turn.scope, [trial.holding(()), *kept], "Keep the version on trial" if kept else "Drop the version on trial"
        )
        return say(turn, turn.t("skills.added" if kept else "skills.dropped", name=name))

    async def install(self, turn: Turn, content: bytes) -> bool:
        """False if it is a zip of something else."""
        try:
            found = await asyncio.to_thread(unpack, content)
        except BadSkill as error:
            say(turn, turn.t(f"skills.{error}"))
            await turn.work.commit_and_finish()
            return True

        async def install(package: Package) -> None:
            skill, count, left_out = package.skill, len(package.references), package.left_out
            await log_message(turn, "command", f"/skills install {skill.name}")
            note_change(turn)
            pages = await self._replacing(turn, skill.name, package.pages(turn.derived_from))
            say(
                turn,
                paragraphs(
                    await self.keep(turn, skill, pages, "Install a skill"),
                    skill.description,
                    turn.t("skills.references", count=count) if count else None,
                    turn.t("skills.left_out", files=", ".join(left_out[:_NAMED_FILES])) if left_out else None,
                    turn.t("turn.more", count=more) if (more := len(left_out[_NAMED_FILES:])) else None,
                ),
            )

        if found:
            await turn.work.commit_and_finish(lambda: install(found))
        return found is not None
