"""Saves what a person typed into a page, and keeps their facts in step with it."""

import asyncio
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from bot.core import Scheduler, Turn, UserContext
from bot.core.ports import SkillDescriptions
from bot.core.services.facts import FactAnnouncer
from bot.features.wiki.models import LearnEdit, LearnLines
from bot.infra.jobs import Postpone, pools
from bot.infra.models import Models
from bot.infra.owned import new_id
from memory import LearningStuck, LogMessage, NotFound, Scope, SecretRefused
from memory.consolidation.wiki import deletion_marks
from memory.memory import Memory
from memory.pages import Page, PageLine, Revision
from memory.pages.editing import Written, code_lines, fact_of, matched, statement
from memory.pages.types import CODE, CORRECTS
from memory.types import Entry

_CONVERSATION = "pages"  # in the log, which has an entry for each typed line


@dataclass
class EditService:
    memory: Memory
    models: Models
    skills: SkillDescriptions
    announcer: FactAnnouncer
    scheduler: Scheduler

    async def store(self, user: UserContext, page: Page, text: str, reason: str) -> None:
        """Make `text` the page's text. It must run in a transaction."""
        found, gone = await asyncio.to_thread(matched, page.lines, text if text.strip() else "")
        reworded = {one.replaces for one in found if isinstance(one, Written) and statement(one.text)}
        deleted = deletion_marks(line for line in gone if line not in reworded)
        fields = {
            "edited": bool(found),
            "final_newline": text.endswith("\n") or not found,
            "deleted": tuple(dict.fromkeys([*page.deleted, *deleted])),
        }
        await self.store_lines(user, page.model_copy(update=fields), found, gone, reason)

    async def store_lines(
        self, user: UserContext, page: Page, found: Sequence[PageLine | Written], gone: list[PageLine], reason: str
    ) -> Sequence[Revision]:
        """Make these the page's lines, in place of those that are `gone`. It must run in a transaction."""
        code = await asyncio.to_thread(code_lines, [one.text for one in found])
        typed = {at: one for at, one in enumerate(found) if isinstance(one, Written) and one.text.strip()}
        stated = {at: said for at, one in typed.items() if at not in code and (said := one.said or statement(one.text))}
        common = {"conversation": _CONVERSATION, "speaker": user.person.name, "zone": user.zone, "role": "command"}
        messages = [
            LogMessage(message_id=new_id(), text=stated.get(at, one.text), cleared=user.cleared, **common)
            for at, one in typed.items()
        ]
        logged = await self.memory.log.observe(user.scope, *messages)
        entries = {at: entry.id for at, entry in zip(typed, logged, strict=True)}
        corrected = {at: fact for at in stated if (old := typed[at].replaces) and (fact := fact_of(old))}

        def line(at: int, one: PageLine | Written) -> PageLine:
            if isinstance(one, PageLine):
                return one.model_copy(update={"key": CODE}) if one.own and at in code else one
            key = CODE if at in code else f"{CORRECTS}{corrected[at]}" if at in corrected else ""
            ids, hides = (entries[at],) if at in entries else (), deletion_marks(filter(None, [one.replaces]))
            return PageLine(text=one.text, own=True, key=key, derived_from=ids, shown=one.shown, hides=tuple(hides))

        saved = page.with_lines(line(at, one) for at, one in enumerate(found))
        about = self.skills.description_of(saved.text) if page.kind == "skill" else page.about
        made = await self.memory.pages.commit(user.scope, [saved.model_copy(update={"about": about})], reason)
        if page.kind in ("wiki", "memory", "note"):
            for at, fact in corrected.items():
                job = LearnEdit(entry=entries[at], replaces=fact)
                await self.scheduler.enqueue(user.address, f"edits:{user.scope.space}", job)
            await self._learn_soon(user, [entries[at] for at in stated if at not in corrected], gone)
        return made

    async def typed(self, user: UserContext, ids: Collection[str]) -> list[Entry]:
        """Those of these entries of the log that are lines typed into a page."""
        return [one for one in await self.memory.log.get(user.scope, ids) if one.conversation == _CONVERSATION]

    async def correct(self, turn: Turn, edit: LearnEdit) -> None:
        """A reworded claim corrects its fact. Where that is someone else's, it is a statement like any other."""
        announce = self.announcer.on_change(turn, asked=False)
        for entry in await self.memory.log.get(turn.scope, [edit.entry]):
            try:
                with suppress(SecretRefused):
                    await self.memory.edit(turn.scope, edit.replaces or "", statement(entry.text), entry, announce)
            except NotFound:
                await turn.work.commit(lambda: self._learn_soon(turn, [edit.entry], []))

    async def learn(self, turn: Turn, job: LearnLines) -> None:
        """New lines are read first, so that a fact which one of them replaces or repeats keeps its history."""
        announce = self.announcer.on_change(turn, asked=False)
        if self.models.can.learn:
            try:
                await self.memory.learn(turn.scope, _CONVERSATION, announce)
            except LearningStuck:
                if job.waits:
                    raise
                await turn.work.commit(lambda: self._learn_later(turn))
        for fact in await self.memory.facts.list(turn.scope) if job.removed else ():
            if {source.entry for source in fact.sources} & set(job.removed) and await self._is_unwritten(turn, fact.id):
                await self.memory.facts.retract(turn.scope, fact.id, announce)
        if job.waits and not self.models.can.learn:
            raise Postpone(pools.UNTIL_RESTART_SECONDS)

    async def _learn_soon(self, user: UserContext, new: list[str], gone: list[PageLine]) -> None:
        ids = [id for line in gone if line.own for id in line.derived_from]
        removed = [one.id for one in await self.typed(user, ids)]
        await self.memory.log.set_unread(user.scope, removed, unread=False)
        await self.memory.log.set_unread(user.scope, new, unread=True)
        lane = f"edits:{user.scope.space}"
        if new or removed:
            await self.scheduler.enqueue(user.address, lane, LearnLines(removed=removed))
        if new and not self.models.can.learn:
            await self._learn_later(user)

    async def _learn_later(self, user: UserContext) -> None:
        """What cannot be read now waits in a lane of its own, so that corrections can pass it."""
        await self.scheduler.schedule(
            user.address, f"unread-edits:{user.scope.space}", LearnLines(waits=True), user.now
        )

    async def _is_unwritten(self, user: UserContext, fact: str) -> bool:
        """Whether the fact was only ever typed into pages, and none of them still has those lines."""
        whole = await self.memory.facts.history(Scope(user.person.id), fact)
        ids = {source.entry for version in whole for source in version.sources}
        return len(await self.typed(user, ids)) == len(ids) and not await self.memory.pages.some(user.scope, [], ids)
