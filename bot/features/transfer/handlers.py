"""/export, /import, and files that hold someone's history."""

import asyncio
from dataclasses import dataclass

from adapters.channel import TooLarge
from adapters.events import Attachment, DeliveryError
from bot.core import Choice, Phrases, Question, Room, Turn, say
from bot.core.services.people.membership import MembershipService
from bot.features.transfer.models import ImportProgress, SpeakerChoice
from bot.features.transfer.readers.bundle import Bundle, may_be_importable
from bot.features.transfer.readers.records import UnknownFormat
from bot.features.transfer.repository import UploadRepository
from bot.features.transfer.service import TransferService
from bot.infra.i18n import Markup, shortened
from bot.infra.jobs.outbox import Channels
from bot.infra.owned import fingerprint
from memory.text.normalization import plain

EXPORT_PHRASES = Phrases(
    (r"(?:export|download|send me) (?:all )?(?:of )?my (?:data|memory|memories)", ""),
    (r"导出我的(?:所有|全部)?(?:数据|记忆)", ""),
)

_SPEAKER_BUTTONS = 8


@dataclass
class TransferHandlers:
    service: TransferService
    uploads: UploadRepository
    channels: Channels
    membership: MembershipService

    async def export(self, turn: Turn, _: str) -> None:
        await self.service.export_soon(turn)

    async def import_files(self, turn: Turn, words: str) -> None:
        """A file that a room did not see is imported there only if the command names its chat, or says "here"."""
        there = turn.origin
        if there.room and (words or not there.concealed):
            await self._import(there, words)
            if not turn.attachments and await self.service.offer_learning(there):
                return
        if not turn.work.finished:
            await self._import(turn, "")
        if not turn.work.finished and (turn.attachments or not await self.service.offer_learning(turn)):
            say(turn, turn.t("transfer.unknown" if turn.attachments else "transfer.how"))

    async def read_attachments(self, turn: Turn) -> Turn:
        await self._import(turn, "")
        return turn

    async def _import(self, turn: Turn, chat: str) -> None:
        """Finishes the turn, unless no file is one to import here."""
        files = [each for each in turn.attachments if may_be_importable(each.name)]
        taken, refusals = list[tuple[ImportProgress, list[Choice]]](), list[Markup]()
        for file in files:
            try:
                taken += filter(None, [await self._keep(turn, file, chat)])
            except UnknownFormat as error:
                refusals.append(turn.t(f"transfer.{error.reason}", **error.values))

        async def begin() -> None:
            for refusal in refusals:
                say(turn.unlogged, refusal)
            for progress, choices in taken:
                if choices:
                    say(turn.unlogged, Question(turn.t("transfer.who", name=progress.name), choices=choices))
                else:
                    await self.service.import_soon(turn, progress)

        if taken or refusals:
            await turn.work.commit_and_finish(begin)

    async def _conversation_for(self, turn: Turn, room: Room, bundle: Bundle, chat: str) -> str:
        """An export may hold other chats too, which the room must not get."""
        if not await self.membership.administers(turn, room):
            raise UnknownFormat("admins_only")
        chats, wanted = await asyncio.to_thread(bundle.chats), plain(room.title if chat in ("", "here") else chat)
        named = [id for id, name in chats.items() if len(chats) == 1 or plain(name) == wanted.lstrip("#")]
        if len(named) != 1:
            raise UnknownFormat("which_chat")
        return named[0]

    async def _keep(self, turn: Turn, file: Attachment, chat: str) -> tuple[ImportProgress, list[Choice]] | None:
        """With the speakers to choose from, if that is not plain. None leaves the file to other features."""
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
        if turn.room and not bundle.is_chat:
            return None
        progress = ImportProgress(file=fingerprint(turn.work.job.key, file.reference), name=file.name)
        progress.conversation = await self._conversation_for(turn, turn.room, bundle, chat) if turn.room else None
        await self.uploads.write(turn.person.id, progress.file, content)
        speakers = await asyncio.to_thread(bundle.speakers, progress.conversation)
        speakers.sort(key=lambda speaker: plain(speaker.name) != plain(turn.person.name))
        accounts = [account.id for account in turn.person.accounts if account.platform in ("telegram", "slack")]
        if (me := await asyncio.to_thread(bundle.evident, speakers, accounts)) is not None:
            return progress.model_copy(update={"me": me}), []
        labels = {each.id: shortened(each.name, 30) for each in speakers[:_SPEAKER_BUTTONS]} | {
            "": turn.t("transfer.nobody")
        }
        return progress, [
            Choice(label, SpeakerChoice(**progress.model_dump() | {"me": id})) for id, label in labels.items()
        ]
