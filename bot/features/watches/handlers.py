"""/watch, and its plain-language forms."""

import re
from dataclasses import dataclass

from bot.core import Phrases, Turn, say, say_not_found
from bot.core.choosing import which_document
from bot.core.formatting import document_refusal
from bot.core.phrases import is_local_path
from bot.core.ports import DocumentIngest, UnreadableDocument
from bot.features.watches.models import WatchDocument
from bot.features.watches.service import WatchService
from bot.infra.http import WEB_ADDRESS, FetchFailed, address_in
from bot.infra.i18n import bullets, paragraphs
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
    documents: DocumentIngest
    memory: Memory

    async def command(self, turn: Turn, words: str) -> None:
        if attached := await self.documents.save_attachments(turn):
            for saved in attached:
                await self.service.watch_document(turn, saved)
        elif not words:
            lines = [one.label for one in await self.service.visible_to(turn)]
            say(turn, paragraphs(bullets(lines) or turn.t("watches.none"), turn.t("watches.how")))
        elif stop := _STOP.fullmatch(words):
            await self.service.stop(turn, stop[1] or "")
        elif url := address_in(words):
            try:
                await self.service.watch_link(turn, url)
            except (FetchFailed, UnreadableDocument) as error:
                say(turn, document_refusal(turn, url, error))
        elif is_local_path(words):
            await self.service.watch_folder(turn, words)
        elif (found := await self.memory.documents.look_up(turn.scope, words)).only:
            await self.service.watch_document(turn, found.exact[0])
        elif found.candidates:
            say(turn, which_document(turn, found.candidates, lambda one: WatchDocument(id=one.id)))
        else:
            say_not_found(turn, turn.t("watches.how"))
