"""Handles /export, /import, and files that hold someone's history."""

import asyncio
from dataclasses import dataclass, replace

from adapters.channel import TooLarge
from adapters.events import Attachment, Command, DeliveryError
from bot.core import Phrases, Room, Turn, say
from bot.core.context import WEB
from bot.core.ports import DocumentUploads
from bot.core.services.people.membership import MembershipService
from bot.features.transfer import formatting
from bot.features.transfer.jobs import TransferJobs
from bot.features.transfer.models import ImportProgress, KeepAsDocument, LearningChoice
from bot.features.transfer.readers.bundle import Bundle, may_be_importable
from bot.features.transfer.readers.records import Speaker, UnknownFormat
from bot.features.transfer.repository import UploadRepository
from bot.features.transfer.service import TransferService, regions_of
from bot.infra.jobs.outbox import Channels
from bot.infra.owned import fingerprint
from memory.text.normalization import plain

EXPORT_PHRASES = Phrases(
    (r"(?:export|download|send me) (?:all )?(?:of )?my (?:data|memory|memories)", ""),
    (r"导出我的(?:所有|全部)?(?:数据|记忆)", ""),
)


@dataclass(frozen=True)
class _KeptFile:
    progress: ImportProgress
    speakers: list[Speaker]  # The person must say which of these they are. It is empty if that is known.
    otherwise: KeepAsDocument | None = None  # This is offered if the file may be no chat.


@dataclass
class TransferHandlers:
    service: TransferService
    jobs: TransferJobs
    uploads: UploadRepository
    channels: Channels
    membership: MembershipService
    documents: DocumentUploads

    async def export(self, turn: Turn, _: str) -> None:
        if turn.to.platform == WEB:
            say(turn, turn.t("transfer.export_goes_to_chat"))
        await self.service.export_soon(turn)

    async def import_files(self, turn: Turn, words: str) -> None:
        """Handles /import.

        A file that a room did not see goes there only if the command names its chat or says "here".
        """
        origin = turn.origin
        for_room = origin.room and (words or not origin.concealed)
        for place in [origin, turn] if for_room else [turn]:
            await self._import(place, words, is_asked_for=True)
            if turn.work.finished:
                return None
            if not turn.attachments and (estimate := await self.service.left_to_learn(place)):
                return say(place, formatting.offer_to_learn(place, estimate))
        return say(turn, turn.t("transfer.unknown" if turn.attachments else "transfer.how"))

    async def read_attachments(self, turn: Turn) -> Turn:
        await self._import(turn, "", is_asked_for=False)
        return turn

    async def decide_learning(self, turn: Turn, choice: LearningChoice) -> None:
        await self.service.set_learning(turn.person, choice.now)
        await self.service.learn_soon(turn, with_model=choice.now)
        say(turn, turn.t("transfer.learning" if choice.now else "transfer.not_learning"))

    async def keep_as_document(self, turn: Turn, choice: KeepAsDocument) -> None:
        """The press stands for sending the file with /save."""
        assert turn.event
        sent = turn.event.model_dump(include={"id", "place", "at", "sender", "message_id"})
        await self.documents.save_attachments(
            replace(turn, event=Command(**sent, name="save", attachments=(choice.attachment,)))
        )
        await turn.work.commit_and_finish(lambda: self.uploads.discard(turn.person.id, choice.file))

    async def _import(self, turn: Turn, chat: str, *, is_asked_for: bool) -> None:
        """Finishes the turn, unless it has no file to import here. In a room, `chat` names the chat to import."""
        files = [each for each in turn.attachments if may_be_importable(each.name)]
        kept, refusals = list[_KeptFile](), list[UnknownFormat]()
        for file in files:
            try:
                kept += filter(None, [await self._keep(turn, file, chat, is_asked_for=is_asked_for)])
            except UnknownFormat as error:
                refusals.append(error)

        async def begin() -> None:
            for error in refusals:
                say(turn.unlogged, formatting.refusal(turn.t, error))
            for each in kept:
                if each.speakers:
                    say(turn.unlogged, formatting.which_speaker(turn, each.progress, each.speakers, each.otherwise))
                else:
                    await self.jobs.start_import(turn, each.progress)

        if kept or refusals:
            await turn.work.commit_and_finish(begin)

    async def _conversation_for(self, turn: Turn, room: Room, bundle: Bundle, chat: str) -> str:
        """Returns the one chat to import into a room. An export may hold others too, which the room must not get."""
        if not await self.membership.administers(turn, room):
            raise UnknownFormat("admins_only")
        chats, wanted = await asyncio.to_thread(bundle.chats), plain(room.title if chat in ("", "here") else chat)
        ids = [id for id, name in chats.items() if len(chats) == 1 or plain(name) == wanted.lstrip("#")]
        if len(ids) != 1:
            raise UnknownFormat("which_chat")
        return ids[0]

    async def _keep(self, turn: Turn, file: Attachment, chat: str, *, is_asked_for: bool) -> _KeptFile | None:
        """Stores a file for the import's jobs. Returns None to leave the file to other features."""
        settings = turn.settings
        try:
            content = await self.channels[turn.to.platform].download(file, settings.max_attachment_bytes)
            bundle = await asyncio.to_thread(Bundle.of_upload, file.name, content, settings.max_unpacked_bytes)
        except (TooLarge, UnknownFormat) as error:
            reason = error.reason if isinstance(error, UnknownFormat) else "too_large"
            if reason in ("manifest", "locked"):
                raise
            if reason == "too_large" and not (turn.room or file.name.lower().endswith(".txt")):
                say(turn, turn.t("transfer.use_the_command", name=file.name))
            return None
        except DeliveryError:
            return None
        if (turn.room and not bundle.is_chat) or (bundle.is_of_documents and not is_asked_for):
            return None
        if bundle.may_be_no_chat and not is_asked_for:
            may_import = not turn.room or await self.membership.administers(turn, turn.room)
            if not may_import or await asyncio.to_thread(bundle.is_like_a_log):
                return None
        progress = ImportProgress(file=fingerprint(turn.work.job.key, file.reference), name=file.name)
        progress.conversation = await self._conversation_for(turn, turn.room, bundle, chat) if turn.room else None
        progress.date_doubts = await asyncio.to_thread(bundle.date_doubts, regions_of(turn), turn.now)
        await self.uploads.write(turn.person.id, progress.file, content)
        speakers = await asyncio.to_thread(bundle.speakers, progress.conversation)
        speakers.sort(key=lambda speaker: plain(speaker.name) != plain(turn.person.name))
        if (me := await asyncio.to_thread(bundle.own_speaker, speakers, turn.person.accounts)) is not None:
            return _KeptFile(progress.model_copy(update={"me": me}), [])
        otherwise = KeepAsDocument(file=progress.file, attachment=file) if bundle.may_be_no_chat else None
        return _KeptFile(progress, speakers, otherwise)
