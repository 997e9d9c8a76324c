"""The model's tools for reading the wiki and writing notes."""

from dataclasses import dataclass

from pydantic import Field

from bot.core import Permission, Reply, Tool, ToolContext, ToolInput, ToolResult, say, tool
from bot.core.tools import in_parts
from bot.features.wiki.service import WikiService
from memory.memory import Memory


class ReadWiki(ToolInput):
    """Read a page of the wiki, or a topic note. With no title, list them."""

    title: str = ""
    part: int = Field(default=1, ge=1)


class WriteNote(ToolInput):
    """Add text to a topic note or how-to in the wiki. The title MEMORY is the note that you are always shown."""

    title: str
    text: str


@dataclass
class WikiTools:
    service: WikiService
    memory: Memory

    def all(self) -> list[Tool]:
        return [
            tool("read_wiki", ReadWiki, self._read, Permission.READ, untrusted=True),
            tool("write_note", WriteNote, self._write, Permission.CHANGE),
        ]

    async def _write(self, call: ToolContext, given: WriteNote) -> ToolResult:
        async def change() -> ToolResult:
            text = await self.service.add_to_note(call.turn, given.title, given.text)
            say(call.turn, Reply(text, (), searchable=True))
            return ToolResult(text, shown_to_person=True)

        return await call.commit(change)

    async def _read(self, call: ToolContext, given: ReadWiki) -> str:
        scope = call.turn.scope
        page, warning = await self.service.read(call.turn, given.title) if given.title else (None, None)
        if page:
            call.cite(page.sources)
            return in_parts(f"{warning or ''}\n{page.text}".lstrip(), given.part)
        if given.title and (near := await self.service.candidates(call.turn, given.title)):
            return f"That is not the title of just one page. Give one of these: {', '.join(page.path for page in near)}"
        titles = ", ".join(page.title for page in await self.memory.pages.list(scope))
        return in_parts(titles, given.part) or "There are no pages here yet."
