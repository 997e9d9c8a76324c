"""Saves what a person typed into a page, and keeps their facts in step with it."""

import asyncio
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from bot.core import Scheduler, Turn, UserContext
from bot.core.ports import SkillDescriptions
from bot.core.services.facts import FactAnnouncer
from bot.features.wiki.models import LearnEdit, LearnLines
from bot.infra.jobs import Postpone, pools
from bot.infra.models import Models
from bot.infra.owned import new_id
from memory import LearningStuck, LogMessage, NotFound, NotPermitted, Scope, SecretRefused
from memory.consolidation.wiki import deletion_marks
from memory.memory import Memory
from memory.pages import Page, PageLine, Revision
from memory.pages.editing import Written, code_lines, fact_of, matched, statement
from memory.pages.types import CODE, CORRECTS
from memory.types import Entry

_CONVERSATION = "pages"  # The log has an entry in this conversation for each line typed into a page.


@dataclass
class EditService:
    memory: Memory
    models: Models
    skills: SkillDescriptions
    announcer: FactAnnouncer
    scheduler: Scheduler

    async def store(self, user: UserContext, page: Page, text: str, reason: str) -> Sequence[Revision]:
        """Makes `text` the page's text. Call it in a transaction."""
        lines, gone = await asyncio.to_thread(matched, page.lines, text if text.strip() else "")
        reworded = {new.replaces for new in lines if isinstance(new, Written) and statement(new.text)}
        deleted = deletion_marks(line for line in gone if line not in reworded)
        fields = {
            "edited": bool(lines),
            "final_newline": text.endswith("\n") or not lines,
            "deleted": tuple(dict.fromkeys([*page.deleted, *deleted])),
        }
        return await self.store_lines(user, page.model_copy(update=fields), lines, gone, reason)

    async def store_lines(
        self, user: UserContext, page: Page, lines: Sequence[PageLine | Written], gone: list[PageLine], reason: str
    ) -> Sequence[Revision]:
        """Makes `lines` the page's lines, in place of those that are `gone`. Call it in a transaction."""
        code = await asyncio.to_thread(code_lines, [line.text for line in lines])
        typed = {index: line for index, line in enumerate(lines) if isinstance(line, Written) and line.text.strip()}
        claims = {index: line.said or statement(line.text) for index, line in typed.items() if index not in code}
        stated = {index: claim for index, claim in claims.items() if claim}
        common = {"conversation": _CONVERSATION, "speaker": user.person.name, "zone": user.zone, "role": "command"}
        messages = [
            LogMessage(message_id=new_id(), text=stated.get(index, line.text), cleared=user.cleared, **common)
            for index, line in typed.items()
        ]
        logged = await self.memory.log.observe(user.scope, *messages)
        entries = {index: entry.id for index, entry in zip(typed, logged, strict=True)}
        corrected = {index: fact for index in stated if (old := typed[index].replaces) and (fact := fact_of(old))}

        def page_line(index: int, line: PageLine | Written) -> PageLine:
            if isinstance(line, PageLine):
                return line.model_copy(update={"key": CODE}) if line.own and index in code else line
            key = CODE if index in code else f"{CORRECTS}{corrected[index]}" if index in corrected else ""
            ids, hides = (entries[index],) if index in entries else (), deletion_marks(filter(None, [line.replaces]))
            return PageLine(text=line.text, own=True, key=key, derived_from=ids, shown=line.shown, hides=tuple(hides))

        saved = page.with_lines(page_line(index, line) for index, line in enumerate(lines))
        about = self.skills.description_of(saved.text) if page.kind == "skill" else page.about
        revisions = await self.memory.pages.commit(user.scope, [saved.model_copy(update={"about": about})], reason)
        if page.kind in ("wiki", "memory", "note"):
            for index, fact in corrected.items():
                job = LearnEdit(entry=entries[index], replaces=fact, is_undoing=_is_undoing(user))
                await self.scheduler.enqueue(user.address, f"edits:{user.scope.space}", job)
            await self._learn_soon(user, [entries[index] for index in stated if index not in corrected], gone)
        return revisions

    async def typed_entries(self, user: UserContext, ids: Collection[str]) -> list[Entry]:
        """Returns those of the log entries that are lines typed into a page."""
        return [entry for entry in await self.memory.log.get(user.scope, ids) if entry.conversation == _CONVERSATION]

    async def correct(self, turn: Turn, edit: LearnEdit) -> None:
        """Corrects the fact whose line was reworded. If that is someone else's, the line is learned as new."""
        announce = self.announcer.on_change(turn if edit.is_undoing else replace(turn, cause="talk"), asked=False)
        for entry in await self.memory.log.get(turn.scope, [edit.entry]):
            try:
                with suppress(SecretRefused):
                    await self.memory.edit(turn.scope, edit.replaces or "", statement(entry.text), entry, announce)
            except NotFound:
                await turn.work.commit(lambda: self._learn_soon(turn, [edit.entry], []))

    async def learn(self, turn: Turn, job: LearnLines) -> None:
        """Learns new lines, then retracts removed ones. In this order, a fact that is restated keeps its history."""
        announce = self.announcer.on_change(turn if job.is_undoing else replace(turn, cause="talk"), asked=False)
        if self.models.can.learn:
            try:
                await self.memory.learn(turn.scope, _CONVERSATION, announce)
            except LearningStuck:
                if job.waits:
                    raise
                await turn.work.commit(lambda: self._learn_later(turn))
        for fact in await self.memory.facts.list(turn.scope) if job.removed else ():
            if {source.entry for source in fact.sources} & set(job.removed) and await self._is_unwritten(turn, fact.id):
                with suppress(NotPermitted):  # An admin has locked or pinned the fact, so it outlasts its line.
                    await self.memory.facts.retract(turn.scope, fact.id, announce)
        if job.waits and not self.models.can.learn:
            raise Postpone(pools.UNTIL_RESTART_SECONDS)

    async def _learn_soon(self, user: UserContext, new: list[str], gone: list[PageLine]) -> None:
        ids = [id for line in gone if line.own for id in line.derived_from]
        removed = [entry.id for entry in await self.typed_entries(user, ids)]
        await self.memory.log.set_unread(user.scope, removed, unread=False)
        await self.memory.log.set_unread(user.scope, new, unread=True)
        lane = f"edits:{user.scope.space}"
        if new or removed:
            await self.scheduler.enqueue(user.address, lane, LearnLines(removed=removed, is_undoing=_is_undoing(user)))
        if new and not self.models.can.learn:
            await self._learn_later(user)

    async def _learn_later(self, user: UserContext) -> None:
        """Queues the lines that cannot be read now in a lane of their own, so that corrections can pass them."""
        await self.scheduler.schedule(
            user.address, f"unread-edits:{user.scope.space}", LearnLines(waits=True), user.now
        )

    async def _is_unwritten(self, user: UserContext, fact: str) -> bool:
        """Whether the fact was only ever typed into pages, and none of them still has those lines."""
        versions = await self.memory.facts.history(Scope(user.person.id), fact)
        ids = {source.entry for version in versions for source in version.sources}
        is_only_typed = len(await self.typed_entries(user, ids)) == len(ids)
        return is_only_typed and not await self.memory.pages.some(user.scope, [], ids)


def _is_undoing(user: UserContext) -> bool:
    return isinstance(user, Turn) and user.cause == "undo"
