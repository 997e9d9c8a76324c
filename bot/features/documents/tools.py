"""The model's tools for saving and reading documents."""

from dataclasses import dataclass

from pydantic import Field

from bot.core import Fault, Permission, Tool, ToolContext, ToolFailed, ToolInput, ToolResult, tool
from bot.core.formatting import document_refusal
from bot.core.ports import UnreadableDocument
from bot.core.tools import in_parts
from bot.features.documents.service import DocumentService
from bot.infra.http import FetchFailed
from memory.documents.splitting import citation
from memory.memory import Memory
from memory.text.lookup import LookupResult

_LISTED = 40


class SaveLink(ToolInput):
    """Save a web page or an online file (PDF, Word, Excel…) to the documents here, to answer from later."""

    url: str


class ReadDocument(ToolInput):
    """Read or summarise a saved document or file (contract, PDF, report), in parts. With no title, list them all."""

    title: str = ""
    version: int | None = Field(default=None, description="Only for an earlier one than the current. The first is 1")
    part: int = Field(default=1, ge=1)


@dataclass
class DocumentTools:
    service: DocumentService
    memory: Memory

    def all(self) -> list[Tool]:
        return [
            tool("save_link", SaveLink, self._save, Permission.CHANGE, address="url", seconds=180),
            tool("read_document", ReadDocument, self._read, Permission.READ, untrusted=True),
        ]

    async def _save(self, call: ToolContext, given: SaveLink) -> ToolResult:
        call.note_outside_text()  # the title is the page's own text
        try:
            saved, _ = await self.service.save_link(call.turn, given.url)
        except FetchFailed as failure:
            raise ToolFailed(Fault.UNAVAILABLE, str(failure)) from None
        except UnreadableDocument as error:
            raise ToolFailed(Fault.UNAVAILABLE, document_refusal(call.turn, given.url, error)) from None
        return ToolResult(self.service.confirm(call.turn, saved), shown_to_person=True)

    async def _read(self, call: ToolContext, given: ReadDocument) -> str:
        documents, scope = self.memory.documents, call.turn.scope
        found = await documents.look_up(scope, given.title) if given.title else LookupResult()
        if (saved := found.only) is None:
            every, start = found.candidates or (await documents.list(scope))[::-1], (given.part - 1) * _LISTED
            listed, parts = every[start : start + _LISTED], -(-len(every) // _LISTED)
            call.cite(one.id for one in listed)
            lines = [f"{one.title} (id {one.id}): {one.outline.summary[:100]}" for one in listed]
            heading = (
                ["That is not the title of just one document. Give the id of one of these:"] if given.title else []
            )
            part = [f"[part {given.part} of {parts}]"] if parts > 1 else []
            return "\n".join([*heading, *lines, *part]) if every else "Nothing is saved here."
        if given.version not in (None, saved.version):
            versions = {one.version: one for one in await documents.versions(scope, saved.id)}
            if given.version not in versions:
                raise ToolFailed(Fault.LOGIC, f"the versions that are kept are {sorted(versions)}")
            saved = versions[given.version]
        call.cite([saved.id])
        text = "".join(f"[{citation(saved.title, p.place)}]\n{p.text}" for p in await documents.parts(scope, saved.id))
        return in_parts(text, given.part)
