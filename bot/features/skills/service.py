"""/skills: listing, writing, installing, keeping and rolling back."""

import asyncio
import re
from collections.abc import Sequence

from adapters.channel import TooLarge
from adapters.events import DeliveryError
from bot.core.container import Core
from bot.core.phrases import shortcut_for
from bot.core.plugin import Action, Arguments, ChatCommand, Feature
from bot.core.tools import Call, Input, Permission, tool
from bot.core.turn import Turn
from bot.features.documents.service import ADDRESS, address_in
from bot.features.skills.format import KEPT, TRIAL, BadSkill, Skill, folder_of, instructions_of, is_trial, path_of, slug
from bot.features.skills.learner import consider, decisions
from bot.features.skills.prompt import skills_here
from bot.features.skills.unpacking import Package, unpack
from bot.features.wiki.folders import write
from bot.infra.http import FetchFailed, fetch
from bot.infra.i18n import Markup, bullets, paragraphs, shortened
from bot.infra.models import Tier
from memory.pages import Page
from memory.pages.types import page_id

_MOST_SKILLS = 100
_WORDS = re.compile(r"(?:(new|install|rollback|remove|keep|drop)(?:\s+|$))?(.*)", re.DOTALL)


class DraftSkill(Input):
    """Turn what was just done or described into a reusable skill, or improve the skill of this name."""

    name: str = ""


class Skills:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._pages = core.memory.pages

    def feature(self) -> Feature:
        tools = [
            tool("draft_skill", DraftSkill, self._draft_tool, Permission.CHANGE, invited_by=re.compile("skill|技能"))
        ]
        return Feature(
            commands={"skills": ChatCommand(self._command, personal=False, atomic=False)},
            actions={"skill.decide": Action(self._decide)},
            shortcut=shortcut_for(
                "skills",
                (r"(?:show|list)(?: me)? (?:my|our|your) skills|what skills do you have|你有哪些技能", ""),
                (r"(?:make|save|turn) (?:this|that) (?:as |into )?a skill|把这个?(?:做成|存为)技能", "new"),
                (rf"install (?:this |the )?skill[: ]*({ADDRESS})", r"install \1"),
                (r"roll back the (.+) skill", r"rollback \1"),
            ),
            intake=self._intake,
            tools=lambda _: tools,
        )

    async def _command(self, turn: Turn, words: str) -> None:
        await self._intake(turn)
        said = _WORDS.fullmatch(words)
        assert said
        if turn.run.finished:
            return None
        if said[1] == "install" and (url := address_in(said[2])):
            try:
                content = (await fetch(url, self._core.settings)).content
            except FetchFailed as failure:
                return turn.say(turn.t("documents.refused", name=url, cause=str(failure)))
            return None if await self._install(turn, content) else turn.say(turn.t("skills.malformed"))
        return await turn.finish(lambda: self._answer(turn, said[1], said[2]))

    async def _answer(self, turn: Turn, verb: str | None, words: str) -> None:
        skills = await skills_here(turn)
        if verb == "new":
            return await self._new(turn, words)
        if not words:
            return turn.say(
                paragraphs(
                    bullets([_line(turn, page) for page in skills]) or turn.t("skills.none"), turn.t("skills.how")
                )
            )
        name = slug(re.sub(r"\s+v?\d{1,6}$", "", words) if verb == "rollback" else words)
        pages = {page.path.rpartition("/")[2]: page for page in skills if page.title == name}
        if not pages:
            return turn.not_found(turn.t("skills.no_such"))
        if verb == "rollback":
            version = re.search(r"\s+v?(\d{1,6})$", words)
            return await self._roll_back(turn, name, int(version[1]) if version else None)
        if verb == "remove":
            await write(turn, await self._replacing(turn, name, []), "Remove a skill")
            return turn.say(turn.t("skills.removed", name=name))
        if verb in ("keep", "drop"):
            return await self._decide(turn, {"name": name, "keep": "new" if verb == "keep" else "old"})
        page = pages.get(KEPT) or pages[TRIAL]
        versions = [
            _line(turn, one.model_copy(update={"tally": page.tally, "about": one.reason}))
            for one in await self._pages.history(turn.scope, page.path, 10)
        ]
        choices = decisions(turn, name, pages[TRIAL].version) if TRIAL in pages else []
        return turn.say(paragraphs(page.about, instructions_of(page)[:2500], bullets(versions)), *choices)

    async def _new(self, turn: Turn, words: str) -> None:
        await turn.log("command", f"/skills new {words}")
        if (given := re.fullmatch(r"([^:：\n]{1,60})[:：]\s*(.+)", words, re.DOTALL)) and slug(given[1]):
            skill = Skill(slug(given[1]), shortened(f"{given[1]}: {given[2]}", 200), given[2])
            turn.say(await self._keep(turn, skill, [skill.page(KEPT, turn.rests_on)], "Write a skill"))
        elif self._core.models.background_tier is Tier.FULL:
            await consider(turn, "asked")
        else:
            turn.say(turn.t("skills.needs_model"))

    async def _keep(self, turn: Turn, skill: Skill, pages: list[Page], reason: str) -> Markup:
        if len({page.title for page in await skills_here(turn)} - {skill.name}) >= _MOST_SKILLS:
            return turn.t("skills.full", limit=_MOST_SKILLS)
        await write(turn, pages, reason)
        return turn.t("skills.added", name=skill.name)

    async def _replacing(self, turn: Turn, name: str, pages: Sequence[Page]) -> list[Page]:
        """What to write so that a skill's folder holds only these pages."""
        held, kept = await self._pages.list(turn.scope, folder_of(name)), {page_id(page.path) for page in pages}
        return [*(page.holding(()) for page in held if page_id(page.path) not in kept), *pages]

    async def _roll_back(self, turn: Turn, name: str, version: int | None) -> None:
        """Its reference files go back with it, and a trial of a later version ends."""
        history = await self._pages.history(turn.scope, path_of(name, KEPT))
        wanted = next((old for old in history[1:] if old.lines and version in (None, old.version)), None)
        if wanted is None:
            return turn.say(turn.t("wiki.no_version"))
        then = [page for page in await self._pages.as_of(turn.scope, folder_of(name), wanted) if not is_trial(page)]
        await write(turn, await self._replacing(turn, name, then), f"Revert to version {wanted.version}")
        return turn.say(turn.t("skills.rolled_back", name=name, version=wanted.version))

    async def _decide(self, turn: Turn, arguments: Arguments) -> None:
        name = arguments["name"]
        trial = await self._pages.get(turn.scope, path_of(name, TRIAL))
        if trial is None or trial.version != arguments.get("version", trial.version):
            return turn.say(turn.t("skills.no_trial"))
        kept = [trial.model_copy(update={"path": path_of(name, KEPT)})] if arguments["keep"] == "new" else []
        await write(
            turn, [trial.holding(()), *kept], "Keep the version on trial" if kept else "Drop the version on trial"
        )
        return turn.say(turn.t("skills.added" if kept else "skills.dropped", name=name))

    async def _intake(self, turn: Turn) -> None:
        for file in turn.attachments:
            if file.name.lower().endswith(("skill.md", ".skill", ".zip")) and not turn.run.finished:
                try:
                    channel = self._core.channels[turn.to.platform]
                    await self._install(turn, await channel.download(file, self._core.settings.max_attachment_bytes))
                except (TooLarge, DeliveryError):
                    continue  # the next feature says why

    async def _install(self, turn: Turn, content: bytes) -> bool:
        """False if it is a zip of something else."""
        try:
            found = await asyncio.to_thread(unpack, content)
        except BadSkill as error:
            turn.say(turn.t(f"skills.{error}"))
            await turn.finish()
            return True

        async def install(package: Package) -> None:
            skill, count, left_out = package.skill, len(package.references), shortened(", ".join(package.left_out), 300)
            await turn.log("command", f"/skills install {skill.name}")
            pages = await self._replacing(turn, skill.name, package.pages(turn.rests_on))
            turn.say(
                paragraphs(
                    await self._keep(turn, skill, pages, "Install a skill"),
                    skill.description,
                    turn.t("skills.references", count=count) if count else None,
                    turn.t("skills.left_out", files=left_out) if left_out else None,
                )
            )

        if found:
            await turn.finish(lambda: install(found))
        return found is not None

    async def _draft_tool(self, call: Call, given: DraftSkill) -> str:
        async def change() -> str:
            await consider(call.turn, "asked", name=slug(given.name))
            return "Kith will show the person a draft in a moment. It is not in use until they keep it."

        return await call.once(change)


def _line(turn: Turn, page: Page) -> Markup:
    about = shortened(page.about, 120)
    if is_trial(page):
        return turn.t("skills.trial_line", name=page.title, about=about)
    counts = {what: page.tally.get(f"{page.version}/{what}", 0) for what in ("uses", "failed", "liked", "corrected")}
    return turn.t("skills.line", name=page.title, version=page.version, about=about, **counts)
