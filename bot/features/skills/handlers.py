"""/skills, and a skill that is sent as a file."""

import asyncio
import re
from dataclasses import dataclass

from adapters.channel import TooLarge
from adapters.events import DeliveryError
from bot.core import Phrases, Turn, log_message, say, say_not_found
from bot.features.skills import formatting
from bot.features.skills.format import KEPT, TRIAL, BadSkill, Skill, slug
from bot.features.skills.learner import SkillLearner
from bot.features.skills.models import ConsiderSkill, SkillDecision
from bot.features.skills.prompt import skills_in
from bot.features.skills.service import SkillService
from bot.features.skills.unpacking import unpack
from bot.infra.http import WEB_ADDRESS, FetchFailed, address_in, fetch
from bot.infra.i18n import shortened
from bot.infra.jobs.outbox import Channels
from bot.infra.models import Models
from memory.memory import Memory
from memory.text.titles import split_title, split_version

SKILLS_PHRASES = Phrases(
    (r"(?:show|list)(?: me)? (?:my|our|your) skills|what skills do you have|你有哪些技能", ""),
    (r"(?:make|save|turn) (?:this|that) (?:as |into )?a skill|把这个?(?:做成|存为)技能", "new"),
    (rf"install (?:this |the )?skill[: ]*({WEB_ADDRESS})", r"install \1"),
    (r"roll back the (.+) skill", r"rollback \1"),
)

_WORDS = re.compile(r"(?:(new|install|rollback|remove|keep|drop)(?:\s+|$))?(.*)", re.DOTALL)

_SHOWN_VERSIONS = 10
_LONGEST_TITLE = 60  # More words than this before a colon describe a skill for the model to draft.


@dataclass
class SkillHandlers:
    service: SkillService
    learner: SkillLearner
    memory: Memory
    models: Models
    channels: Channels

    async def command(self, turn: Turn, words: str) -> None:
        await self.read_attachments(turn)
        if turn.work.finished:
            return None
        match = _WORDS.fullmatch(words)
        assert match
        verb, rest = match.groups()
        if verb == "install" and (url := address_in(rest)):
            try:
                content = (await fetch(url, turn.settings)).content
            except FetchFailed as failure:
                return say(turn, turn.t("documents.refused", name=url, cause=str(failure)))
            return None if await self._install(turn, content) else say(turn, turn.t("skills.malformed"))
        return await turn.work.commit_and_finish(lambda: self._answer(turn, verb, rest))

    async def _answer(self, turn: Turn, verb: str | None, words: str) -> None:
        skills = await skills_in(self.memory, turn.scope)
        if verb == "new":
            return await self._new(turn, words)
        if not words:
            return say(turn, formatting.overview(turn, skills))
        is_a_name = any(page.title == slug(words) for page in skills)
        title, version = split_version(words) if verb == "rollback" and not is_a_name else (words, None)
        name = slug(title)
        if not (pages := await self.service.pages_of(turn, name)):
            return say_not_found(turn, turn.t("skills.no_such"))
        if verb == "rollback":
            return say(turn, formatting.rolled_back(turn, name, await self.service.roll_back(turn, name, version)))
        if verb == "remove":
            await self.service.remove(turn, name)
            return say(turn, formatting.removed(turn, name))
        if verb in ("keep", "drop"):
            return await self.decide(turn, SkillDecision(name=name, keep="new" if verb == "keep" else "old"))
        page = pages.get(KEPT) or pages[TRIAL]
        history = await self.memory.pages.history(turn.scope, page.path, _SHOWN_VERSIONS)
        authors = await self.service.page_service.authors(turn, history)
        return say(turn, formatting.in_full(turn, page, history, authors, pages.get(TRIAL)))

    async def decide(self, turn: Turn, decision: SkillDecision) -> None:
        keep = decision.keep == "new"
        had_trial = await self.service.end_trial(turn, decision.name, keep=keep, version=decision.version)
        say(turn, formatting.trial_ended(turn, decision.name, had_trial, keep=keep))

    async def _install(self, turn: Turn, content: bytes) -> bool:
        """Finishes the turn, unless the content is a zip of something else. Returns whether it did."""
        try:
            package = await asyncio.to_thread(unpack, content)
        except BadSkill as error:
            say(turn, turn.t(f"skills.{error}"))
            await turn.work.commit_and_finish()
            return True
        if package is None:
            return False

        async def install() -> None:
            say(turn, formatting.installed(turn, package, await self.service.install(turn, package)))

        await turn.work.commit_and_finish(install)
        return True

    async def _new(self, turn: Turn, words: str) -> None:
        await log_message(turn, "command", f"/skills new {words}")
        title, steps = (part.strip() for part in split_title(words))
        if slug(title) and steps and len(title) <= _LONGEST_TITLE and "\n" not in title:
            skill = Skill(slug(title), shortened(f"{title}: {steps}", 200), steps)
            kept = await self.service.keep(turn, skill, [skill.page(KEPT, turn.derived_from)], "Write a skill")
            say(turn, formatting.kept(turn, kept))
        elif self.models.can.reason:
            await self.learner.consider_later(turn, ConsiderSkill(why="asked"))
        else:
            say(turn, turn.t("skills.needs_model"))

    async def read_attachments(self, turn: Turn) -> Turn:
        for file in turn.attachments:
            if file.name.lower().endswith(("skill.md", ".skill", ".zip")) and not turn.work.finished:
                try:
                    channel = self.channels[turn.to.platform]
                    await self._install(turn, await channel.download(file, turn.settings.max_attachment_bytes))
                except (TooLarge, DeliveryError):
                    continue  # The next attachment reader tells the person why.
        return turn
