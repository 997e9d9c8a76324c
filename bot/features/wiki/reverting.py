"""Takes a page back to an earlier version, together with the facts that edits of pages have changed since."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core import EventBus, PersonRepository, Turn
from bot.core.events import PagesCommitted
from bot.core.services.pages import PageService, PageVersions
from bot.core.services.shared.models import Denial, JournalEntry, ProposedChange
from bot.core.services.shared.reverters import ChangedSince, Reversal, Reverter
from bot.features.wiki.editing import EditService
from bot.features.wiki.models import OpenPage, Reverted
from memory import NotFound
from memory.consolidation.wiki import PROSE
from memory.memory import Memory
from memory.pages import Page, PageLine
from memory.pages.editing import Written, fact_of, statement
from memory.pages.types import version_key
from memory.types import Fact


@dataclass
class RevertService:
    memory: Memory
    edits: EditService
    events: EventBus
    page_service: PageService

    async def revert(self, turn: Turn, path: str, version: int | None) -> Reverted | Denial | None:
        """Returns None if there is no such earlier version. Call it in a transaction."""
        try:
            wanted = await self.memory.pages.earlier(turn.scope, path, version)
        except NotFound:
            return None
        [current] = await self.memory.pages.some(turn.scope, [path], deleted=True)
        revert = OpenPage(path=path, verb="revert", version=wanted.version)
        version_name = turn.t("wiki.version_number", version=wanted.version)
        if denial := await self.page_service.check(turn, current, ProposedChange("restore", revert, version_name)):
            return denial
        lines, unrestored = await self._lines(turn, wanted, current)
        gone = [line for line in current.lines if line not in lines]
        revisions = await self.edits.store_lines(turn, wanted, lines, gone, f"Revert to version {wanted.version}")
        if not (revisions or unrestored):
            return None
        await self.page_service.record(turn, revisions, "restore")
        await self.events.publish(PagesCommitted(turn.scope.space))
        after = revisions[0] if revisions else current
        dropped = {fact_of(line) for line in gone} - {fact_of(line) for line in (*after.lines, *wanted.lines)} - {None}
        return Reverted(current, after, wanted, unrestored, bool(dropped))

    async def undo(self, turn: Turn, path: str, before: int, after: int) -> bool:
        """Takes a page from version `after` back to `before`. Returns False if it is so. Raises `ChangedSince`."""
        pages = self.memory.pages
        try:
            wanted = await pages.earlier(turn.scope, path, before) if before else Page(path=path)
            left = await pages.earlier(turn.scope, path, after)
        except NotFound:
            raise ChangedSince from None
        [current] = await pages.some(turn.scope, [path], deleted=True)
        if current.text == wanted.text:
            return False
        lines, unrestored = await self._lines(turn, wanted, current)
        if current.text != left.text or unrestored:
            raise ChangedSince
        gone = [line for line in current.lines if line not in lines]
        await self.edits.store_lines(turn, wanted, lines, gone, "Undo a change")
        await self.events.publish(PagesCommitted(turn.scope.space))
        return True

    async def _lines(
        self, turn: Turn, wanted: Page, current: Page
    ) -> tuple[list[PageLine | Written], list[tuple[str, Fact]]]:
        """Returns the lines to store, and the claims that cannot come back."""
        lines, unrestored = list[PageLine | Written](), list[tuple[str, Fact]]()
        missing = [id for line in wanted.lines if line.own and line not in current.lines for id in line.derived_from]
        typed = {entry.id for entry in await self.edits.typed_entries(turn, missing) if entry.person == turn.person.id}
        for line in wanted.lines:
            versions = await self._versions(turn, line)
            if not versions:  # A typed line is read again, since its fact ended when it left the page.
                is_typed = line.own and not typed.isdisjoint(line.derived_from)
                lines.append(Written(line.text, None, shown=line.derived_from) if is_typed else line)
                continue
            fact = await self.memory.facts.get(turn.scope, versions[-1].id)
            stated = next((version for version in reversed(versions) if _states(line, version)), None)
            present = [other for other in current.lines if fact_of(other) == fact_of(line)]
            # An edit is pending if someone has reworded the line and the fact does not say so yet.
            is_pending = any(
                other.own and not any(_states(other, version) for version in versions) for other in present
            )
            is_own = fact.person == turn.person.id
            is_still_true = fact.live and _states(line, fact) and not (is_own and is_pending and line not in present)
            if is_still_true or (line.own and not is_own):
                lines.append(line)
            elif is_own and fact.live and (is_pending or await self.edits.typed_entries(turn, _entries(fact)[-1:])):
                replaced = line.model_copy(update={"hides": (*line.hides, version_key(fact.version))})
                lines.append(Written(line.text, replaced, stated.text if stated else "", line.derived_from))
            else:
                lines += [other for other in present if other not in lines]
                old = stated.text if stated else statement(line.text)
                if not fact.live or fact.text != old:
                    unrestored.append((old, fact))
        return _without_unsupported_prose(lines), unrestored

    async def _versions(self, turn: Turn, line: PageLine) -> Sequence[Fact]:
        """Returns none for a line that states no fact, such as one from a document."""
        try:
            return await self.memory.facts.history(turn.scope, fact) if (fact := fact_of(line)) else ()
        except NotFound:
            return ()


@dataclass
class PageReverter(Reverter):
    """Takes back a change to any page, also to the persona or a skill."""

    reverts: RevertService
    people: PersonRepository

    async def revert(self, turn: Turn, entries: Sequence[JournalEntry]) -> Reversal:
        reverted = []
        for entry in entries:
            before, after = (dict(PageVersions.model_validate(each).versions) for each in (entry.before, entry.after))
            # A note belongs to whoever first wrote it since it was last removed, so it comes back in its maker's name.
            maker = entry.thing.maker if entry.thing and entry.action == "remove" else None
            writer = turn.for_person((await self.people.get(maker) if maker else None) or turn.person)
            if any([await self.reverts.undo(writer, path, before[path], after[path]) for path in after]):
                reverted.append(entry)
        return Reversal(reverted)


def _without_unsupported_prose(lines: Sequence[PageLine | Written]) -> list[PageLine | Written]:
    """Keeps a line of prose only if every claim that it was written from is among the lines."""
    claimed = {id for line in lines if isinstance(line, PageLine) and not line.key for id in line.derived_from}
    prose = (line for line in lines if isinstance(line, PageLine) and line.key == PROSE)
    unsupported = [line for line in prose if not claimed.issuperset(line.derived_from)]
    return [line for line in lines if line not in unsupported]


def _entries(fact: Fact) -> list[str]:
    return [source.entry for source in fact.sources]


def _states(line: PageLine, fact: Fact) -> bool:
    return not {version_key(fact.version), *_entries(fact)}.isdisjoint(line.derived_from)
