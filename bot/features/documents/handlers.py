"""Handles /save, /documents and /diff, and their buttons."""

import re
from contextlib import suppress
from dataclasses import dataclass

from bot.core import EventBus, Phrases, Turn, say, say_not_found
from bot.core.choosing import which_document
from bot.core.events import FolderNamed
from bot.core.formatting import document_refusal, left_out_notice
from bot.core.phrases import is_local_path
from bot.core.ports import UnreadableDocument
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.shared.formatting import denied
from bot.core.services.shared.models import Denial
from bot.core.services.shared.service import SharedThingService
from bot.features.documents import formatting
from bot.features.documents.models import BrowseDocument, Comparison, DiffDocument, RemoveDocument
from bot.features.documents.outlines import OutlineService
from bot.features.documents.service import DocumentService
from bot.features.documents.uploads import UploadHandlers, say_saved
from bot.features.documents.versions import VersionService, look_up_document
from bot.infra.http import WEB_ADDRESS, FetchFailed, address_in
from memory import NotFound
from memory.documents import Saved
from memory.memory import Memory
from memory.text.normalization import plain

SAVE_PHRASES = Phrases(
    (
        rf"(?:save|index|bookmark|保存|收藏)(?: this| the|一下|这个)?(?: page| link|网页|链接)?[:： ]*({WEB_ADDRESS})",
        r"\1",
    )
)
DOCUMENTS_PHRASES = Phrases(
    (r"(?:show|list)(?: me)?(?: all)? (?:my|our|the) (?:saved )?(?:documents|docs|files)", ""),
    (r"what (?:documents|files) (?:do (?:i|we|you) have|are saved)|(?:看看|列出|查看)(?:我们?的)?文[档件]", ""),
    (r"(?:summari[sz]e|open|delete|remove) (?:the|my|our) (.{3,80})", r"\1"),
    (r"总结一?下?(.{2,40})", r"\1"),
)
DIFF_PHRASES = Phrases(
    (r"what(?:['’]?s| has| is)? (?:changed|different|new) in (?:the |my |our )?(.{2,80})", r"\1"),
    (r"(.{2,40}?)(?:改|变)了(?:什么|啥|哪些)", r"\1"),
)

_VERSION = re.compile(r"(?:version|版本) ?(\d{1,4}) (?:of )?(.+)", re.IGNORECASE)
_MOVE = re.compile(r"(?:move|移动)\s*(.+?)\s*(?: to |到)\s*(.+)", re.IGNORECASE)


@dataclass
class DocumentHandlers:
    service: DocumentService
    versions: VersionService
    uploads: UploadHandlers
    outlines: OutlineService
    memory: Memory
    events: EventBus
    visibility: VisibilityService
    shared: SharedThingService

    async def save(self, turn: Turn, words: str) -> None:
        if any(file.kind == "file" for file in turn.attachments):
            await self.uploads.save_attachments(turn)
        elif url := address_in(words):
            await self._save_link(turn, url)
        elif is_local_path(words):
            await self.events.publish(FolderNamed(turn, words))
        else:
            say(turn, turn.t("documents.how"))

    async def _save_link(self, turn: Turn, url: str) -> None:
        try:
            stored, _ = await self.service.save_link(turn, url)
        except (FetchFailed, UnreadableDocument) as error:
            return say(turn, document_refusal(turn, url, error))
        if stored.left_out:
            say(turn, left_out_notice(turn, stored))
        return say_saved(turn, stored.saved, formatting.filed_with_summary(turn, stored.saved))

    async def browse(self, turn: Turn, words: str) -> None:
        seen = await self.visibility.of(turn)
        everything = await self.memory.documents.list(seen.scope)
        senders = await self.shared.senders(everything)
        if not everything:
            return say_not_found(turn, formatting.library(turn, everything, seen.titles, senders))
        if not words:
            return say(turn, formatting.library(turn, everything, seen.titles, senders))
        name, request = _parse_request(words)
        found = await look_up_document(self.memory, seen.scope, name)
        in_topic = [saved for saved in everything if plain(words) in map(plain, saved.outline.topic)]

        def request_for(saved: Saved) -> BrowseDocument:
            return request.model_copy(update={"id": saved.id})

        if in_topic and (found.only is None or len(in_topic) > 1):
            return say(turn, formatting.library(turn, in_topic, seen.titles, senders))
        if found.only:
            return await self.open(turn, request_for(found.only))
        if found.candidates:
            return say(turn, which_document(turn, found.candidates, request_for, seen.titles, senders))
        return say_not_found(turn, turn.t("documents.no_such"))

    async def open(self, turn: Turn, request: BrowseDocument) -> None:
        if request.topic is None and request.version is None:
            scope = await self.visibility.scope(turn)
            with suppress(NotFound):
                await self.outlines.improved(turn, scope, (await self.memory.documents.versions(scope, request.id))[-1])
        await turn.work.commit_and_finish(lambda: self._open(turn, request))

    async def _open(self, turn: Turn, request: BrowseDocument) -> None:
        seen = await self.visibility.of(turn)
        try:
            if request.topic is not None:
                return say(
                    turn, formatting.moved(turn, await self.service.move(turn, seen.scope, request.id, request.topic))
                )
            versions = await self.memory.documents.versions(seen.scope, request.id)
        except NotFound:
            return say(turn, turn.t("documents.no_such"))
        if request.version is None:
            may_erase = await self.service.may_erase(turn, versions[-1])
            senders = await self.shared.senders(versions[-1:])
            return say(turn, formatting.overview(turn, versions[-1], seen.titles, senders, may_erase=may_erase))
        if saved := next((version for version in versions if version.version == request.version), None):
            return say(turn, formatting.version_as_file(turn, saved, await self.service.text(seen.scope, saved)))
        return say(turn, turn.t("documents.no_such"))

    async def erase(self, turn: Turn, chosen: RemoveDocument) -> None:
        versions = await self.service.to_erase(turn, chosen.id)
        if isinstance(versions, Denial):
            return say(turn, denied(turn, versions))
        if not versions:
            return say(turn, turn.t("documents.not_erased"))
        say(turn, turn.t("documents.removed"))  # The erasure takes what has been said, and sends it when it is done.
        return await self.service.erase(turn, versions)

    async def diff(self, turn: Turn, words: str) -> None:
        seen = await self.visibility.of(turn)
        found = await self.versions.look_up(seen.scope, words)
        if found.only:
            await self.show_changes(turn, DiffDocument(id=found.only.id))
        elif found.candidates:
            senders = await self.shared.senders(found.candidates)
            say(turn, which_document(turn, found.candidates, lambda one: DiffDocument(id=one.id), seen.titles, senders))
        else:
            say_not_found(turn, turn.t("documents.no_such" if words else "documents.no_versions"))

    async def show_changes(self, turn: Turn, request: DiffDocument) -> None:
        try:
            result = await self.versions.compare_with_previous(turn, request.id, explain=request.start == 0)
        except NotFound:
            return say(turn, turn.t("documents.no_such"))
        if isinstance(result, Comparison):
            return say(turn, formatting.changes(turn, result, request.start))
        return say(turn, formatting.only_one_version(turn, result))


def _parse_request(words: str) -> tuple[str, BrowseDocument]:
    """Returns the name of a document, and what to do with it."""
    if match := _VERSION.fullmatch(words):
        return match[2], BrowseDocument(version=int(match[1]))
    if match := _MOVE.fullmatch(words):
        return match[1], BrowseDocument(topic=tuple(re.split(r"[/>›]", match[2])))
    return words, BrowseDocument()
