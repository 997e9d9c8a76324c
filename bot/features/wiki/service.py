"""Adding to a topic note."""

from dataclasses import dataclass

from bot.core import PageService, Turn
from bot.infra.i18n import Markup
from memory.memory import Memory
from memory.pages import MEMORY, Page, PageLine, lines_of
from memory.pages.types import file_name, page_id

_MOST_NOTE_LINES = 300


@dataclass
class WikiService:
    memory: Memory
    page_service: PageService

    async def add_to_note(self, turn: Turn, title: str, text: str) -> Markup:
        if not (title and text.strip()):
            return turn.t("wiki.how")
        path = (
            MEMORY if page_id(f"{title.removesuffix('.md')}.md") == page_id(MEMORY) else f"notes/{file_name(title)}.md"
        )
        page = await self.memory.pages.get(turn.scope, path) or Page(
            path=path, lines=(PageLine(text=f"# {title}", key="#"),)
        )
        lines = [
            *page.lines,
            *lines_of(text if "\n" in text.strip() else f"- {text.strip()}", turn.derived_from, shown=turn.work.shown),
        ]
        if len(lines) > _MOST_NOTE_LINES:
            return turn.t("wiki.note_full", limit=_MOST_NOTE_LINES)
        await self.page_service.write(turn.scope, [page.holding(lines)], "Add to a note")
        return turn.t("wiki.noted", title=page.title)
