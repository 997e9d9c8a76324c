"""The model's tools for documents. What they show stays out of the log, where it would pass for Kith's own words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from pydantic import Field

from bot.core import (
    Fault,
    Payload,
    Permission,
    Tool,
    ToolContext,
    ToolFailed,
    ToolInput,
    ToolResult,
    say,
    tool,
    tool_on_request,
)
from bot.core.choosing import which_document
from bot.core.formatting import document_refusal, left_out_notice
from bot.core.ports import UnreadableDocument
from bot.core.services.people.visibility import Visibility, VisibilityService
from bot.core.services.shared.service import SharedThingService
from bot.core.tools import in_parts, records_in_parts
from bot.features.documents import formatting
from bot.features.documents.models import BrowseDocument, Comparison, DiffDocument
from bot.features.documents.outlines import OutlineService
from bot.features.documents.service import DocumentService
from bot.features.documents.uploads import say_saved
from bot.features.documents.versions import VersionService, look_up_document
from bot.infra.http import FetchFailed
from memory import Scope
from memory.documents import Saved
from memory.documents.splitting import citation
from memory.memory import Memory
from memory.text.lookup import LookupResult

_QUOTED_CHARACTERS = 300


class SaveLink(ToolInput):
    """Save a web page or an online file (PDF, Word, Excel…) to the documents here, to answer from later."""

    url: str


class ReadDocument(ToolInput):
    """Read or summarise a saved document or file (contract, PDF, report), in parts. With no title, list them all."""

    title: str = ""
    version: int | None = Field(default=None, description="Only for an earlier one than the current. The first is 1")
    part: int = Field(default=1, ge=1)


class ShowDocument(ToolInput):
    """Show the person a saved document's outline. With no title, show them all the documents by topic."""

    title: str = ""
    version: int | None = Field(default=None, description="To send this version's text as a file. The first is 1")


class ShowChanges(ToolInput):
    """Show what changed between a document's last two versions. With no title, the one that changed last."""

    title: str = ""


class EraseDocument(ToolInput):
    """Show the person a document that they saved or administer, with the button that erases it."""

    title: str = Field(min_length=1)


class MoveDocument(ToolInput):
    """File a saved document under another topic."""

    title: str = Field(min_length=1)
    topic: list[str] = Field(min_length=1, max_length=3, description='From the broadest: ["Home", "Insurance"]')


@dataclass
class DocumentTools:
    service: DocumentService
    outlines: OutlineService
    versions: VersionService
    memory: Memory
    visibility: VisibilityService
    shared: SharedThingService

    def all(self) -> list[Tool]:
        on_request = partial(tool_on_request, confirms=True)
        return [
            tool(
                "save_link",
                SaveLink,
                self._save,
                Permission.CHANGE,
                address="url",
                seconds=180,
                runs_alone=True,
                brief="",
            ),
            tool(
                "read_document", ReadDocument, self._read, Permission.READ, untrusted=True, brief="no title lists them"
            ),
            on_request("show_document", ShowDocument, self._show, Permission.READ, seconds=60),
            on_request("show_document_changes", ShowChanges, self._diff, Permission.READ, untrusted=True, seconds=180),
            on_request("erase_document", EraseDocument, self._offer_erasure, Permission.CHANGE),
            on_request("move_document", MoveDocument, self._move, Permission.CHANGE),
        ]

    async def _save(self, call: ToolContext, given: SaveLink) -> ToolResult:
        turn = call.turn
        call.note_outside_text()  # The title is the page's own text.
        try:
            stored, _ = await self.service.save_link(turn, given.url)
        except (FetchFailed, UnreadableDocument) as error:
            raise ToolFailed(Fault.UNAVAILABLE, document_refusal(turn, given.url, error)) from None
        if stored.left_out:
            say(turn.unlogged, left_out_notice(turn, stored))
        say_saved(turn, stored.saved, formatting.filed_with_summary(turn, stored.saved))
        return ToolResult(formatting.filed(turn, stored.saved), shown_to_person=True)

    async def _read(self, call: ToolContext, given: ReadDocument) -> object:
        documents, seen = self.memory.documents, await self.visibility.of(call.turn)
        found = await look_up_document(self.memory, seen.scope, given.title) if given.title else LookupResult()
        if found.only is None:
            listed = found.candidates or (await documents.list(seen.scope))[::-1]
            origins = await self._origins(seen, listed)
            records = [_record(call, saved) | origins[saved.id] for saved in listed]
            page = records_in_parts(records, given.part)
            call.cite(saved.id for saved, record in zip(listed, records, strict=True) if record in page["items"])
            note = "That is not the title of just one document. Give the id of one of these."
            return {"note": note, **page} if given.title and listed else page
        saved = await self._version(seen.scope, found.only, given.version)
        call.cite([saved.id])
        parts = await documents.parts(seen.scope, saved.id)
        text = in_parts("".join(f"[{citation(saved.title, part.place)}]\n{part.text}" for part in parts), given.part)
        origin = (await self._origins(seen, [saved]))[saved.id]
        return "".join(f"[{name}: {value}]\n" for name, value in origin.items()) + text

    async def _origins(self, seen: Visibility, documents: Sequence[Saved]) -> dict[str, dict[str, str]]:
        """Says, by each document's id, if it is another room's, and if it is only a member's claim."""
        origins: dict[str, dict[str, str]] = {saved.id: {} for saved in documents}
        for room in seen.rooms:
            theirs = [saved for saved in documents if saved.room == room.id]
            members = await self.shared.members_among(room, (saved.person for saved in theirs))
            for saved in theirs:
                if room.id in seen.titles:
                    origins[saved.id]["room"] = room.title
                if saved.person in members:
                    origins[saved.id]["only_the_claim_of_the_member"] = members[saved.person]
        return origins

    async def _show(self, call: ToolContext, given: ShowDocument) -> ToolResult:
        turn, seen = call.turn.unlogged, await self.visibility.of(call.turn)
        if not given.title:
            everything = await self.memory.documents.list(seen.scope)
            senders = await self.shared.senders(everything)
            return call.show_in(turn, formatting.library(turn, everything, seen.titles, senders))
        found = await look_up_document(self.memory, seen.scope, given.title)
        if found.only is None:
            return await self._ask_which(
                call, seen, found, lambda match: BrowseDocument(id=match.id, version=given.version)
            )
        if given.version is None:
            may_erase = await self.service.may_erase(turn, found.only)
            senders = await self.shared.senders([found.only])
            saved = await self.outlines.improved(turn, seen.scope, found.only)
            return call.show_in(turn, formatting.overview(turn, saved, seen.titles, senders, may_erase=may_erase))
        saved = await self._version(seen.scope, found.only, given.version)
        return call.show_in(turn, formatting.version_as_file(turn, saved, await self.service.text(seen.scope, saved)))

    async def _diff(self, call: ToolContext, given: ShowChanges) -> ToolResult:
        turn, seen = call.turn.unlogged, await self.visibility.of(call.turn)
        found = await self.versions.look_up(seen.scope, given.title)
        if not (given.title or found.only):
            return call.show_in(turn, turn.t("documents.no_versions"))
        if found.only is None:
            return await self._ask_which(call, seen, found, lambda saved: DiffDocument(id=saved.id))
        result = await self.versions.compare_with_previous(turn, found.only.id)
        if not isinstance(result, Comparison):
            return call.show_in(turn, formatting.only_one_version(turn, result))
        say(turn, formatting.changes(turn, result))
        call.cite([result.old.id, result.new.id])
        changes = records_in_parts([change.described(_QUOTED_CHARACTERS) for change in result.changes], 1)
        data = {"title": result.new.title, "total": changes["total"], "changes": changes["items"]}
        return ToolResult(data, shown_to_person=True)

    async def _offer_erasure(self, call: ToolContext, given: EraseDocument) -> ToolResult:
        turn, seen = call.turn.unlogged, await self.visibility.of(call.turn)
        found = await look_up_document(self.memory, seen.scope, given.title)
        if found.only is None:
            return await self._ask_which(call, seen, found, lambda saved: BrowseDocument(id=saved.id))
        if not await self.service.may_erase(turn, found.only):
            raise ToolFailed(Fault.UNAVAILABLE, "only the person who saved it, or an admin of its room, can erase it")
        senders = await self.shared.senders([found.only])
        say(turn, formatting.overview(turn, found.only, seen.titles, senders, may_erase=True))
        return ToolResult("Nothing is erased until they press the button.", shown_to_person=True)

    async def _move(self, call: ToolContext, given: MoveDocument) -> ToolResult:
        turn, seen = call.turn.unlogged, await self.visibility.of(call.turn)
        found = await look_up_document(self.memory, seen.scope, given.title)

        async def change() -> ToolResult:
            if found.only is None:
                return await self._ask_which(
                    call, seen, found, lambda saved: BrowseDocument(id=saved.id, topic=tuple(given.topic))
                )
            moved = await self.service.move(turn, seen.scope, found.only.id, given.topic)
            return call.show_in(turn, formatting.moved(turn, moved))

        return await call.commit(change)

    async def _version(self, scope: Scope, current: Saved, number: int | None) -> Saved:
        if number in (None, current.version):
            return current
        versions = {saved.version: saved for saved in await self.memory.documents.versions(scope, current.id)}
        if number not in versions:
            raise ToolFailed(Fault.LOGIC, f"the versions that are kept are {sorted(versions)}")
        return versions[number]

    async def _ask_which(
        self, call: ToolContext, seen: Visibility, found: LookupResult[Saved], payload: Callable[[Saved], Payload]
    ) -> ToolResult:
        if not found.candidates:
            raise ToolFailed(Fault.LOGIC, "no document here has that title; read_document lists them")
        senders = await self.shared.senders(found.candidates)
        say(call.turn.unlogged, which_document(call.turn, found.candidates, payload, seen.titles, senders))
        return ToolResult("Kith has asked them which document they mean.", shown_to_person=True)


def _record(call: ToolContext, saved: Saved) -> dict[str, object]:
    return {
        "id": saved.id,
        "title": saved.title,
        "topic": saved.outline.topic,
        "version": saved.version,
        "changed": saved.changed_at.astimezone(call.turn.now.tzinfo).date(),
        "summary": saved.outline.summary[:100],
    }
