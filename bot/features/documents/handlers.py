"""/save, /documents, and a file that is sent with a message."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import PurePath

from adapters.events import Upload
from bot.core import Choice, EventBus, Phrases, Question, Reply, Turn, log_message, say, say_not_found
from bot.core.choosing import which_document
from bot.core.events import FolderNamed
from bot.core.formatting import document_refusal
from bot.core.phrases import is_local_path
from bot.core.ports import UnreadableDocument
from bot.features.documents.models import BrowseDocument, RemoveDocument
from bot.features.documents.service import DocumentService
from bot.infra.http import WEB_ADDRESS, FetchFailed, address_in
from bot.infra.i18n import Markup, bullets, paragraphs
from bot.infra.models import Models, Tier
from memory import NotFound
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
            # Only a full model can tell a question about the unread file from one that it can still answer.
            is_unanswerable = not (saved or self.models.can.use_tools) and seeks_knowledge(turn.text)
            if is_answered or is_unanswerable or _ONLY_SAVE.fullmatch(turn.text.strip()):
                await turn.work.commit_and_finish()
            elif saved and self.models.tier is Tier.NONE and _PRESENTS.match(turn.text):
                await turn.work.commit_and_finish(lambda: log_message(turn))  # "I can't chat" would be no answer to it
            elif self.models.can.use_tools:
                await turn.work.commit(turn.work.flush)
        return turn

    async def save(self, turn: Turn, words: str) -> None:
        if any(file.kind == "file" for file in turn.attachments):
            await self.service.save_attachments(turn)
        elif url := address_in(words):
            try:
                self.service.confirm(turn, (await self.service.save_link(turn, url))[0])
            except (FetchFailed, UnreadableDocument) as error:
                say(turn, document_refusal(turn, url, error))
        elif is_local_path(words):
            await self.events.publish(FolderNamed(turn, words))
        else:
            say(turn, turn.t("documents.how"))

    async def browse(self, turn: Turn, words: str) -> None:
        everything = await self.memory.documents.list(turn.scope)
        if not everything:
            return say_not_found(turn, paragraphs(turn.t("documents.none"), turn.t("documents.how")))
        if not words:
            return say(turn, _tree(turn, everything))
        name, wanted = _read_request(words)
        found = await self.memory.documents.look_up(turn.scope, name)
        branch = [saved for saved in everything if plain(words) in map(plain, saved.outline.topic)]
        if branch and (found.only is None or len(branch) > 1):
            return say(turn, _tree(turn, branch))
        if found.only:
            return await self.open(turn, wanted.model_copy(update={"id": found.only.id}))
        if found.candidates:
            return say(
                turn, which_document(turn, found.candidates, lambda one: wanted.model_copy(update={"id": one.id}))
            )
        return say_not_found(turn, turn.t("documents.no_such"))

    async def open(self, turn: Turn, wanted: BrowseDocument) -> None:
        documents = self.memory.documents
        try:
            versions = await documents.versions(turn.scope, wanted.id)
        except NotFound:
            return say(turn, turn.t("documents.no_such"))
        saved = versions[-1]
        if wanted.topic is not None:
            await documents.file_under(turn.scope, saved.id, saved.outline.model_copy(update={"topic": wanted.topic}))
            return say(turn, turn.t("documents.saved", title=saved.title, topic=" › ".join(wanted.topic)))
        if wanted.version is None:
            return _describe(turn, saved)
        if (old := next((one for one in versions if one.version == wanted.version), None)) is None:
            return say(turn, turn.t("documents.no_such"))
        text = "".join(part.text for part in await documents.parts(turn.scope, old.id))
        upload = Upload(name=f"{PurePath(old.title).stem} v{old.version}.txt", content=text.encode(errors="replace"))
        about = turn.t("documents.version_of", title=old.title, version=old.version, day=turn.day(old.saved_at))
        return say(turn, Reply(about, [old.id], upload=upload))


def _read_request(words: str) -> tuple[str, BrowseDocument]:
    """The name of a document, and what to do with it."""
    if said := _VERSION.fullmatch(words):
        return said[2], BrowseDocument(version=int(said[1]))
    if said := _MOVE.fullmatch(words):
        topic = tuple(name.strip()[:40] for name in re.split(r"[/>›]", said[2]) if name.strip())[:3]
        return said[1], BrowseDocument(topic=topic)
    return words, BrowseDocument()


def _describe(turn: Turn, saved: Saved) -> None:
    points = [f"{point.text} ({citation(saved.title, point.place)})" for point in saved.outline.points]
    about = turn.t("documents.about", title=saved.title, day=turn.day(saved.changed_at))
    remove = Choice(turn.t("documents.remove"), RemoveDocument(id=saved.id))
    older = turn.t("documents.older", version=saved.version, title=saved.title) if saved.version > 1 else None
    text = paragraphs(about, saved.origin, saved.outline.summary, bullets(points), older)
    say(turn, Question(text, choices=[remove] if saved.person == turn.person.id else []))


def _tree(turn: Turn, documents: Sequence[Saved]) -> Markup:
    ordered = sorted(documents, key=lambda saved: (saved.outline.topic, saved.title))
    branches, listed = list[Markup](), 0
    for topic, same in groupby(ordered, lambda saved: saved.outline.topic):
        titles = [saved.title for saved in same]
        heading = turn.t("documents.branch", topic=" › ".join(topic) or turn.t("documents.unfiled"), count=len(titles))
        shown = titles if len(documents) <= _LISTED else titles[: max(1, _LISTED * len(titles) // len(documents))]
        if len(branches) < _LISTED:
            branches.append(paragraphs(heading, bullets(shown)))
            listed += len(shown)
    unlisted = turn.t("documents.unlisted", count=len(documents) - listed) if listed < len(documents) else None
    return paragraphs(*branches, unlisted, turn.t("documents.browse"))
