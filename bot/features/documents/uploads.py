"""Handles files that are sent with a message, and the buttons that say whether one is a new version of another."""

import re
from dataclasses import dataclass

from adapters.events import Attachment
from bot.core import EventBus, Reply, Turn, log_message, say
from bot.core.events import LetterReceived
from bot.core.formatting import document_refusal, left_out_notice
from bot.core.ports import UnreadableDocument
from bot.core.turn_log import log_own_entry
from bot.features.documents import formatting
from bot.features.documents.models import ReplaceDocument, SeparateDocument
from bot.features.documents.service import DocumentService
from bot.features.documents.versions import VersionService
from bot.infra.models import Models, Tier
from memory import NotFound
from memory.documents import Saved
from memory.memory import Memory
from memory.text.speech import seeks_knowledge

_ONLY_SAVE = re.compile(
    r"(?:please |请|帮我)*(?:save|keep|index|保存|存一?下)?(?: (?:this|it|these)(?: files?)?)?\W*", re.I
)
_WHAT_CHANGED = re.compile(r"(?:what(?:['’]?s| has)? (?:changed|new|different)|(?:改|变)了(?:什么|啥))\W*", re.I)
_PRESENTS = re.compile(
    r"(?!.*(?:remind|remember|提醒|记住|[?？]))(?:here|this is|fyi|see|for your|这是|大家看|请?看)", re.I
)
_NO_LETTERS: tuple[str, ...] = (
    ".csv",
    ".tsv",
    ".xls",
    ".xlsx",
    ".xlsm",
    ".ods",
    ".ics",
    ".log",
    ".json",
    ".xml",
    ".epub",
)
_NO_LETTERS += (".ipynb", ".zip")
_LONGEST_LETTER = 600  # This counts passages, and is enough for the transcript of a meeting of three hours.


@dataclass
class UploadHandlers:
    """Provides the `DocumentUploads` port."""

    service: DocumentService
    versions: VersionService
    memory: Memory
    models: Models
    events: EventBus

    async def read_attachments(self, turn: Turn) -> Turn:
        if any(file.kind == "file" for file in turn.attachments):
            letters = list[LetterReceived]()
            saved = await self._save_all(turn, letters)
            is_answered = any(document.version > 1 for document in saved) and _WHAT_CHANGED.fullmatch(turn.text.strip())
            # Only a full model can tell a question about the unread file from one that it can still answer.
            is_unanswerable = not (saved or self.models.can.use_tools) and seeks_knowledge(turn.text)
            if is_answered or is_unanswerable or _ONLY_SAVE.fullmatch(turn.text.strip()):
                await turn.work.commit_and_finish()
            elif len(letters) == len(saved) > 0 and all(letter.is_answered for letter in letters):
                await turn.work.commit_and_finish(lambda: log_message(turn))
            elif saved and self.models.tier is Tier.NONE and _PRESENTS.match(turn.text):
                await turn.work.commit_and_finish(lambda: log_message(turn))  # "I can't chat" would not answer it.
            elif self.models.can.use_tools:
                await turn.work.commit(turn.work.flush)
        return turn

    async def save_attachments(self, turn: Turn) -> list[Saved]:
        return await self._save_all(turn, None)

    async def text_of(self, turn: Turn, file: Attachment) -> str:
        try:
            parsed = await self.service.parse_attachment(turn, file)
        except UnreadableDocument as error:
            return document_refusal(turn, file.name, error)
        parts = (f"[{part.place}] {part.text}" if part.place else part.text for part in parsed.parts)
        left_out = [f"(Not read: {', '.join(parsed.left_out)})"] if parsed.left_out else []
        return "\n".join([*left_out, *parts])

    async def replace(self, turn: Turn, chosen: ReplaceDocument) -> None:
        await self._supersede(turn, chosen.old, chosen.new)

    async def separate(self, turn: Turn, chosen: SeparateDocument) -> None:
        try:
            await turn.work.commit(lambda: self.versions.separate(turn, chosen.id))
        except NotFound:
            return say(turn, turn.t("documents.no_such"))
        return say(turn, turn.t("documents.kept_apart"))

    async def _save_all(self, turn: Turn, letters: list[LetterReceived] | None) -> list[Saved]:
        """With a list in `letters`, each file may be a letter, and those that were taken for one are added to it."""
        files = [file for file in turn.attachments if file.kind == "file"]
        return [saved for file in files if (saved := await self._save(turn, file, letters))]

    async def _save(self, turn: Turn, file: Attachment, letters: list[LetterReceived] | None) -> Saved | None:
        try:
            stored = await self.service.save_upload(turn, file)
        except UnreadableDocument as error:
            say(turn, document_refusal(turn, file.name, error))
            return None
        if stored is None:
            return None
        if stored.left_out:
            say(turn.unlogged, left_out_notice(turn, stored))
        saved = stored.saved
        predecessor = await self.versions.find_predecessor(turn, saved)
        if predecessor and predecessor.is_certain:
            await self._supersede(turn, predecessor.document.id, saved.id)
        letter = None if letters is None else await self._as_letter(turn, saved, is_unannounced=predecessor is None)
        if letter and letters is not None:
            letters.append(letter)
        if predecessor and not predecessor.is_certain:
            say_saved(turn, saved, formatting.is_it_a_version(turn, predecessor.document, saved))
        elif not (predecessor or letter):
            say_saved(turn, saved, formatting.filed_with_summary(turn, saved))
        return await self.memory.documents.get(turn.scope, saved.id)

    async def _as_letter(self, turn: Turn, saved: Saved, *, is_unannounced: bool) -> LetterReceived | None:
        """Offers a document to the other features as a letter. Returns None unless one has spoken of it."""
        if saved.passages > _LONGEST_LETTER or saved.title.lower().endswith(_NO_LETTERS):
            return None
        text = await self.service.text(turn.scope, saved)
        letter = LetterReceived(turn, text, [saved.id], saved.title, is_unannounced)
        return letter if await self.events.publish(letter) else None

    async def _supersede(self, turn: Turn, old_id: str, new_id: str) -> None:
        try:
            comparison = await self.versions.supersede(turn, old_id, new_id)
        except NotFound:
            return say(turn, turn.t("documents.no_such"))

        async def announce() -> None:
            new = comparison.new
            say(turn.unlogged, formatting.new_version(turn, comparison))
            note = turn.t("documents.noted_version", title=new.title, version=new.version)
            log_own_entry(turn, "assistant", note, [new.id])
            await self.versions.publish(turn, comparison)

        return await turn.work.commit(announce)


def say_saved(turn: Turn, saved: Saved, reply: Reply | str) -> None:
    """Says the reply but logs only the title, since the document's words would reach later prompts as Kith's own."""
    say(turn.unlogged, reply)
    log_own_entry(turn, "assistant", turn.t("documents.noted", title=saved.title), [saved.id])
