"""The model's tool for watching a page."""

from dataclasses import dataclass

from bot.core import Fault, Permission, Tool, ToolContext, ToolFailed, ToolInput, ToolResult, tool
from bot.core.ports import UnreadableDocument
from bot.features.watches.service import WatchService
from bot.infra.http import FetchFailed


class WatchPage(ToolInput):
    """Watch or monitor a web page, a feed or a calendar, and tell the person whenever it changes."""

    url: str


@dataclass
class WatchTools:
    service: WatchService

    def all(self) -> list[Tool]:
        return [tool("watch_page", WatchPage, self._watch, Permission.CHANGE, address="url", seconds=180)]

    async def _watch(self, call: ToolContext, given: WatchPage) -> ToolResult:
        call.note_outside_text()  # the title is the page's own text
        try:
            return ToolResult(await self.service.watch_link(call.turn, given.url), shown_to_person=True)
        except (FetchFailed, UnreadableDocument) as error:
            raise ToolFailed(Fault.UNAVAILABLE, str(error)) from None
