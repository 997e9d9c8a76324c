"""Handles /watch and its buttons, and an upload that is a new version of a watched file."""

import re
from collections.abc import Awaitable
from dataclasses import dataclass
from functools import partial

from bot.core import Phrases, Turn, say, say_not_found
from bot.core.choosing import which_document
from bot.core.events import FileParsed, FolderNamed
from bot.core.formatting import document_refusal, left_out_notice
from bot.core.phrases import is_local_path
from bot.core.ports import DocumentIngest, DocumentUploads, UnreadableDocument
from bot.core.services.shared.documents import document_thing
from bot.core.services.shared.models import IRREVERSIBLE, ThingChange
from bot.core.services.shared.service import SharedThingService
from bot.features.watches import formatting
from bot.features.watches.changes import ChangeReporter
from bot.features.watches.models import StopWatch, Watch, WatchDocument, WatchRefused
from bot.features.watches.repository import WatchRepository
from bot.features.watches.service import WatchService
from bot.infra.http import WEB_ADDRESS, FetchFailed, address_in
from memory import NotFound
from memory.memory import Memory

WATCH_PHRASES = Phrases(
    (
        rf"(?:watch(?= (?:this|the) (?:page|feed)| http)|monitor|keep an eye on|关注|监控)"
        rf"(?: this| the|这个)?(?: page| feed|网页)?[:： ]*({WEB_ADDRESS})",
        r"\1",
    ),
    (rf"(?:tell me|let (?:me|us) know) (?:if|when) ({WEB_ADDRESS}) changes", r"\1"),
    (r"(?:stop watching |不再关注)(.+)", r"stop \1"),
    (r"what are you watching|你在关注什么", ""),
    (r"(?:watch|monitor|keep an eye on) (?:the|my|our) (.{3,80})", r"\1"),
)

_STOP = re.compile(r"(?:stop|off|remove|cancel|停止|取消)(?:\s+(.*))?", re.IGNORECASE | re.DOTALL)


@dataclass
class WatchHandlers:
    service: WatchService
    watches: WatchRepository
    changes: ChangeReporter
    documents: DocumentIngest
    uploads: DocumentUploads
    memory: Memory
    shared: SharedThingService

    async def command(self, turn: Turn, words: str) -> None:
        if attached := await self.uploads.save_attachments(turn):
            for saved in attached:
                await _say_outcome(turn, self.service.watch_document(turn, saved))
        elif not words:
            say(turn, formatting.watch_list(turn, await self.watches.in_scope(turn.scope)))
        elif stop := _STOP.fullmatch(words):
            await self._stop_by_name(turn, stop[1] or "")
        elif url := address_in(words):
            await self._watch_link(turn, url)
        elif is_local_path(words):
            await _say_outcome(turn, self.service.watch_folder(turn, words))
        elif (found := await self.memory.documents.look_up(turn.scope, words)).only:
            await _say_outcome(turn, self.service.watch_document(turn, found.exact[0]))
        elif found.candidates:
            senders = await self.shared.senders(found.candidates)
            say(turn, which_document(turn, found.candidates, lambda one: WatchDocument(id=one.id), senders=senders))
        else:
            say_not_found(turn, turn.t("watches.how"))

    async def watch_document(self, turn: Turn, chosen: WatchDocument) -> None:
        try:
            versions = await self.memory.documents.versions(turn.scope, chosen.id)
        except NotFound:
            return say(turn, turn.t("documents.no_such"))
        return await _say_outcome(turn, self.service.watch_document(turn, versions[-1]))

    async def watch_folder(self, event: FolderNamed) -> None:
        await _say_outcome(event.turn, self.service.watch_folder(event.turn, event.path))

    async def stop(self, turn: Turn, chosen: StopWatch) -> None:
        say(turn, formatting.stopped(turn, await self.service.stop(turn, chosen.id)))

    async def take_new_version(self, upload: FileParsed) -> bool:
        """Takes an upload with the name of a watched file as that file's next version. Returns whether it did."""
        turn = upload.turn
        for watch in await self.watches.in_scope(turn.scope):
            if watch.kind == "upload" and watch.target == upload.name:
                try:
                    saved = await self.memory.documents.get(turn.scope, watch.document)
                except NotFound:  # Someone else's document was watched, and has been erased.
                    await self.watches.delete(watch)
                    continue
                if saved.room and await self.shared.denial(turn, document_thing(saved)):
                    continue  # The file becomes a document of its own.
                if not await self.changes.apply(turn, saved, upload.parsed):
                    say(turn.unlogged, turn.t("watches.same", title=upload.name))
                else:
                    revised = await self.memory.documents.get(turn.scope, saved.id)
                    change = ThingChange(document_thing(saved), "change", saved, revised, reverter=IRREVERSIBLE)
                    await turn.work.commit(partial(self.shared.record, turn, change))
                return True
        return False

    async def _watch_link(self, turn: Turn, url: str) -> None:
        await self.service.require_may_watch_link(turn)
        try:
            stored, page = await self.documents.save_link(turn, url)
        except (FetchFailed, UnreadableDocument) as error:
            return say(turn, document_refusal(turn, url, error))
        if stored.left_out:
            say(turn, left_out_notice(turn, stored))
        return await _say_outcome(turn, self.service.watch_document(turn, stored.saved, page))

    async def _stop_by_name(self, turn: Turn, name: str) -> None:
        found = await self.service.look_up(turn.scope, name)
        if found.only:
            await turn.work.commit_and_finish(lambda: self.stop(turn, StopWatch(id=found.exact[0].id)))
        elif found.candidates:
            say(turn, formatting.which_to_stop(turn, found.candidates))
        else:
            say_not_found(turn, turn.t("watches.no_such"))


async def _say_outcome(turn: Turn, starting: Awaitable[Watch]) -> None:
    try:
        say(turn, formatting.started(turn, await starting))
    except WatchRefused as refusal:
        say(turn, formatting.refused(turn, refusal))
