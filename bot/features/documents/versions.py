"""A file that is sent again becomes a new version, and /diff says what changed."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from bot.core import Choice, EventBus, Phrases, Question, Reply, Turn, say, say_not_found
from bot.core.choosing import which_document
from bot.core.events import DocumentChanged
from bot.core.turn_log import log_own_entry
from bot.features.documents.comparison import LISTED, DocumentComparer
from bot.features.documents.matching import base_name, likeliest, likeness
from bot.features.documents.models import DiffDocument, ReplaceDocument, SeparateDocument
from bot.infra.i18n import paragraphs
from memory import NotFound
from memory.documents import Saved
from memory.documents.differences import Difference
from memory.memory import Memory

DIFF_PHRASES = Phrases(
    (r"what(?:['’]?s| has| is)? (?:changed|different|new) in (?:the |my |our )?(.{2,80})", r"\1"),
    (r"(.{2,40}?)(?:改|变)了(?:什么|啥|哪些)", r"\1"),
)

_READ_WHOLE = 3


@dataclass
class VersionService:
    """Every method is slow, so call none in a transaction."""

    comparer: DocumentComparer
    memory: Memory
    events: EventBus

    async def take_as_version(self, turn: Turn, saved: Saved) -> bool:
        """If a file that has just been saved is a version of another, the person is told so, and what changed."""
        documents = self.memory.documents
        if saved.series:  # the same text again, or a second attempt at this turn
            current = (await documents.versions(turn.scope, saved.id))[-1]
            if current.id == saved.id:
                return False
            await self.replace(turn, ReplaceDocument(old=current.id, new=saved.id))
            return True
        others = [one for one in await documents.list(turn.scope) if one.id != saved.id and not one.origin]
        text = await documents.parts(turn.scope, saved.id) if others else []
        for old in likeliest(saved, [one for one in others if one.saved_at <= saved.saved_at], _READ_WHOLE):
            alike = await asyncio.to_thread(
                likeness, old.title, await documents.parts(turn.scope, old.id), saved.title, text
            )
            namesakes = [one for one in others if base_name(one.title) == base_name(saved.title)]
            if alike == "same" and len(namesakes) == 1:
                await self.replace(turn, ReplaceDocument(old=old.id, new=saved.id))
                return True
            if alike != "other":
                say(
                    turn.unlogged,
                    Question(
                        turn.t(
                            "documents.is_it_a_version", title=saved.title, old=old.title, day=turn.day(old.changed_at)
                        ),
                        [old.id, saved.id],
                        choices=[
                            Choice(turn.t("documents.a_version"), ReplaceDocument(old=old.id, new=saved.id)),
                            Choice(turn.t("documents.separate"), SeparateDocument(id=saved.id)),
                        ],
                        yes_or_no=True,
                        subject=saved.title,
                    ),
                )
                log_own_entry(turn, "assistant", turn.t("documents.noted", title=saved.title), [saved.id])
                return True
        return False

    async def replace(self, turn: Turn, which: ReplaceDocument) -> None:
        documents = self.memory.documents
        try:
            old = (await documents.versions(turn.scope, which.old))[-1]
            new = await documents.supersede(turn.scope, old.id, which.new)
        except NotFound:
            return say(turn, turn.t("documents.no_such"))
        changes = await self.comparer.differences(turn.scope, old, new)
        report = await self.comparer.report(turn, old, new, changes)
        ids = {old.id, *await documents.passage_ids(turn.scope, old.id)}

        async def tell() -> None:
            heading = turn.t("documents.new_version", title=new.title, version=new.version, old=old.title)
            separate = Choice(turn.t("documents.separate"), SeparateDocument(id=new.id))
            say(
                turn.unlogged,
                Question(
                    paragraphs(heading, report), [old.id, new.id], choices=[separate, *_more(turn, new, changes, 0)]
                ),
            )
            log_own_entry(
                turn, "assistant", turn.t("documents.noted_version", title=new.title, version=new.version), [new.id]
            )
            if changes:
                await self.events.publish(DocumentChanged(turn, new.id, "", new.title, changes, ids))

        return await turn.work.commit(tell)

    async def separate(self, turn: Turn, which: SeparateDocument) -> None:
        try:
            await self.memory.documents.separate(turn.scope, which.id)
        except NotFound:
            return say(turn, turn.t("documents.no_such"))
        return say(turn, turn.t("documents.kept_apart"))

    async def diff(self, turn: Turn, words: str) -> None:
        """With no name, of the document that changed last."""
        documents = self.memory.documents
        if words:
            found = await documents.look_up(turn.scope, words)
            if found.candidates and not found.only:
                return say(turn, which_document(turn, found.candidates, lambda one: DiffDocument(id=one.id)))
            saved = found.only
        else:
            revised = [one for one in await documents.list(turn.scope) if one.version > 1]
            saved = max(revised, key=lambda one: one.changed_at, default=None)
        if saved is None:
            return say_not_found(turn, turn.t("documents.no_such" if words else "documents.no_versions"))
        return await self.show_changes(turn, DiffDocument(id=saved.id))

    async def show_changes(self, turn: Turn, which: DiffDocument) -> None:
        try:
            versions = await self.memory.documents.versions(turn.scope, which.id)
        except NotFound:
            return say(turn, turn.t("documents.no_such"))
        if len(versions) < 2:
            return say(turn, Reply(turn.t("documents.one_version", title=versions[0].title), [versions[0].id]))
        end = next((at for at, one in enumerate(versions) if at and one.id == which.id), len(versions) - 1)
        old, new = versions[end - 1 : end + 1]
        changes = await self.comparer.differences(turn.scope, old, new)
        start = which.start if which.start < len(changes) else 0
        report = await self.comparer.report(turn, old, new, changes, start)
        if more := _more(turn, new, changes, start):
            return say(turn, Question(report, [old.id, new.id], choices=more))
        return say(turn, Reply(report, [old.id, new.id]))


def _more(turn: Turn, new: Saved, changes: Sequence[Difference], start: int) -> list[Choice]:
    rest = DiffDocument(id=new.id, start=start + LISTED)
    return [Choice(turn.t("documents.more_changes"), rest)] if rest.start < len(changes) else []
