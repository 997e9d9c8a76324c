"""/save, /documents, and a file that is sent with a message."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import PurePath

from adapters.events import Upload
from bot.core import Choice, EventBus, FolderNamed, Phrases, Turn, UnreadableDocument, document_refusal, is_local_path
from bot.features.documents.models import RemoveDocument
from bot.features.documents.service import DocumentService
from bot.infra.http import WEB_ADDRESS, FetchFailed, address_in
from bot.infra.i18n import Markup, bullets, paragraphs
from bot.infra.models import Models, Tier
from memory.documents import Saved
from memory.documents.splitting import citation
from memory.memory import Memory
from memory.text.normalization import plain
from memory.text.speech import seeks_knowledge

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

_LISTED = 40
_VERSION = re.compile(r"(?:version|版本) ?(\d{1,4}) (?:of )?(.+)", re.IGNORECASE)
_MOVE = re.compile(r"(?:move|移动)\s*(.+?)\s*(?: to |到)\s*(.+)", re.IGNORECASE)
_ONLY_SAVE = re.compile(
    r"(?:please |请|帮我)*(?:save|keep|index|保存|存一?下)?(?: (?:this|it|these)(?: files?)?)?\W*", re.I
)
_WHAT_CHANGED = re.compile(r"(?:what(?:['’]?s| has)? (?:changed|new|different)|(?:改|变)了(?:什么|啥))\W*", re.I)
_PRESENTS = re.compile(
    r"(?!.*(?:remind|remember|提醒|记住|[?？]))(?:here|this is|fyi|see|for your|这是|大家看|请?看)", re.I
)


@dataclass
class DocumentHandlers:
    service: DocumentService
    memory: Memory
    models: Models
    events: EventBus

    async def read_attachments(self, turn: Turn) -> Turn:
        if any(file.kind == "file" for file in turn.attachments):
            saved = await self.service.save_attachments(turn)
            is_answered = any(one.version > 1 for one in saved) and _WHAT_CHANGED.fullmatch(turn.text.strip())
            if is_answered or _ONLY_SAVE.fullmatch(turn.text.strip()) or (not saved and seeks_knowledge(turn.text)):
                await turn.work.commit_and_finish()
            elif saved and self.models.tier is Tier.NONE and _PRESENTS.match(turn.text):
                await turn.work.commit_and_finish(turn.log)  # "I can't chat" would be no answer to it
            elif saved and self.models.can.use_tools:
                await turn.work.commit(turn.work.flush)
        return turn

    async def save(self, turn: Turn, words: str) -> None:
        if any(file.kind == "file" for file in turn.attachments):
            await self.service.save_attachments(turn)
        elif url := address_in(words):
            try:
                self.service.confirm(turn, (await self.service.save_link(turn, url))[0])
            except (FetchFailed, UnreadableDocument) as error:
                turn.say(document_refusal(turn, url, error))
        elif is_local_path(words):
            await self.events.publish(FolderNamed(turn, words))
        else:
            turn.say(turn.t("documents.how"))

    async def browse(self, turn: Turn, words: str) -> None:
        documents = self.memory.documents
        everything, moving = await documents.list(turn.scope), _MOVE.fullmatch(words)
        branch = [saved for saved in everything if plain(words) in map(plain, saved.outline.topic)]
        is_plain_name = words and not _VERSION.fullmatch(words)
        saved = await documents.named(turn.scope, moving[1] if moving else words) if is_plain_name else None
        if not everything:
            turn.not_found(paragraphs(turn.t("documents.none"), turn.t("documents.how")))
        elif saved and moving:
            topic = tuple(name.strip()[:40] for name in re.split(r"[/>›]", moving[2]) if name.strip())[:3]
            await documents.file_under(turn.scope, saved.id, saved.outline.model_copy(update={"topic": topic}))
            turn.say(turn.t("documents.saved", title=saved.title, topic=" › ".join(topic)))
        elif words and not saved and (old := await self._old_version(turn, words)):
            text = "".join(part.text for part in await documents.parts(turn.scope, old.id))
            upload = Upload(
                name=f"{PurePath(old.title).stem} v{old.version}.txt", content=text.encode(errors="replace")
            )
            about = turn.t("documents.version_of", title=old.title, version=old.version, day=turn.day(old.saved_at))
            turn.say(about, quotes=[old.id], upload=upload)
        elif not words or (branch and (saved is None or len(branch) > 1)):
            turn.say(_tree(turn, branch if words else everything))
        elif saved:
            points = [f"{point.text} ({citation(saved.title, point.place)})" for point in saved.outline.points]
            about = turn.t("documents.about", title=saved.title, day=turn.day(saved.changed_at))
            remove = Choice(turn.t("documents.remove"), RemoveDocument(id=saved.id))
            older = turn.t("documents.older", version=saved.version, title=saved.title) if saved.version > 1 else None
            text = paragraphs(about, saved.origin, saved.outline.summary, bullets(points), older)
            turn.ask(text, *([remove] if saved.person == turn.person.id else []))
        else:
            turn.not_found(turn.t("documents.no_such"))

    async def _old_version(self, turn: Turn, words: str) -> Saved | None:
        said = _VERSION.fullmatch(words)
        saved = await self.memory.documents.named(turn.scope, said[2]) if said else None
        versions = await self.memory.documents.versions(turn.scope, saved.id) if saved else []
        return next((one for one in versions if said and one.version == int(said[1])), None)


def _tree(turn: Turn, documents: Sequence[Saved]) -> Markup:
    ordered = sorted(documents, key=lambda saved: (saved.outline.topic, saved.title))
    branches = []
    for topic, same in groupby(ordered, lambda saved: saved.outline.topic):
        titles = [saved.title for saved in same]
        heading = turn.t("documents.branch", topic=" › ".join(topic) or turn.t("documents.unfiled"), count=len(titles))
        shown = titles if len(documents) <= _LISTED else titles[: max(1, _LISTED * len(titles) // len(documents))]
        branches.append(paragraphs(heading, bullets(shown)))
    return paragraphs(*branches[:_LISTED], turn.t("documents.browse"))
