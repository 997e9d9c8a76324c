"""The model's tools for watches."""

from dataclasses import dataclass

from pydantic import Field

from bot.core import Fault, Permission, Tool, ToolContext, ToolFailed, ToolInput, ToolResult, say, tool, tool_on_request
from bot.core.choosing import which_document
from bot.core.formatting import document_refusal, left_out_notice
from bot.core.ports import DocumentIngest, UnreadableDocument
from bot.core.services.shared.service import SharedThingService
from bot.core.tools import records_in_parts
from bot.features.watches import formatting
from bot.features.watches.models import WatchDocument, WatchRefused
from bot.features.watches.repository import WatchRepository
from bot.features.watches.service import WatchService
from bot.infra.http import FetchFailed, HttpResponse
from memory.documents import Saved
from memory.memory import Memory


class WatchPage(ToolInput):
    """Watch or monitor a web page, a feed or a calendar, and tell the person whenever it changes."""

    url: str


class WatchSavedDocument(ToolInput):
    """Watch a saved document, and tell the person what each new version changes."""

    title: str = Field(min_length=1)


class ListWatches(ToolInput):
    """The pages, files and folders that are being watched here."""

    part: int = Field(1, ge=1)


class StopWatching(ToolInput):
    """Stop a watch. What was saved of it stays."""

    name: str = Field(min_length=1, description="Its title or address")


@dataclass
class WatchTools:
    service: WatchService
    watches: WatchRepository
    documents: DocumentIngest
    memory: Memory
    shared: SharedThingService

    def all(self) -> list[Tool]:
        return [
            tool(
                "watch_page",
                WatchPage,
                self._page,
                Permission.CHANGE,
                address="url",
                seconds=180,
                runs_alone=True,
                brief="",
            ),
            tool_on_request("watch_document", WatchSavedDocument, self._document, Permission.CHANGE, confirms=True),
            tool_on_request("list_watches", ListWatches, self._list, Permission.READ, untrusted=True),
            tool_on_request("stop_watching", StopWatching, self._stop, Permission.CHANGE, confirms=True),
        ]

    async def _page(self, call: ToolContext, given: WatchPage) -> ToolResult:
        await self.service.require_may_watch_link(call.turn)
        try:
            stored, page = await self.documents.save_link(call.turn, given.url)
        except (FetchFailed, UnreadableDocument) as error:
            call.note_outside_text()  # The cause may quote the server.
            raise ToolFailed(Fault.UNAVAILABLE, document_refusal(call.turn, given.url, error)) from None
        if stored.left_out:
            say(call.turn.unlogged, left_out_notice(call.turn, stored))
        return await self._start(call, stored.saved, page)

    async def _document(self, call: ToolContext, given: WatchSavedDocument) -> ToolResult:
        turn, found = call.turn.unlogged, await self.memory.documents.look_up(call.turn.scope, given.title)
        if found.only:
            return await self._start(call, found.only)
        if found.candidates:
            senders = await self.shared.senders(found.candidates)
            return call.show_in(
                turn, which_document(turn, found.candidates, lambda one: WatchDocument(id=one.id), senders=senders)
            )
        raise ToolFailed(Fault.LOGIC, "no document here has that title; read_document lists them")

    async def _start(self, call: ToolContext, saved: Saved, page: HttpResponse | None = None) -> ToolResult:
        """Starts the watch. Starting it twice stores it once, so this needs no `call.commit`."""
        call.note_outside_text()  # The title is the document's own text.
        try:
            text = formatting.started(call.turn, await self.service.watch_document(call.turn, saved, page))
        except WatchRefused as refusal:
            text = formatting.refused(call.turn, refusal)
        say(call.turn.unlogged, text)
        return ToolResult(text, shown_to_person=True)

    async def _list(self, call: ToolContext, given: ListWatches) -> object:
        watches = await self.watches.in_scope(call.turn.scope)
        call.cite(id for watch in watches for id in watch.derived_from)
        records = [watch.model_dump(include={"title", "kind", "target", "failures"}) for watch in watches]
        return records_in_parts(records, given.part)

    async def _stop(self, call: ToolContext, given: StopWatching) -> ToolResult:
        turn, found = call.turn.unlogged, await self.service.look_up(call.turn.scope, given.name)
        if not found.candidates:
            raise ToolFailed(Fault.LOGIC, "nothing of that name is watched here; list_watches gives the names")

        async def change() -> ToolResult:
            if found.only is None:
                return call.show_in(turn, formatting.which_to_stop(turn, found.candidates))
            return call.show_in(turn, formatting.stopped(turn, await self.service.stop(turn, found.only.id)))

        return await call.commit(change)
