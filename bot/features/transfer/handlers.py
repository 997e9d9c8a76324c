"""/export, /import, and files that are sent in a private chat."""

import asyncio
from dataclasses import dataclass

from adapters.channel import TooLarge
from adapters.events import Attachment, DeliveryError
from bot.core import Choice, Phrases, Turn
from bot.features.transfer.models import ImportProgress, SpeakerChoice
from bot.features.transfer.readers.bundle import Bundle, may_be_importable
from bot.features.transfer.readers.records import UnknownFormat
from bot.features.transfer.repository import UploadRepository
from bot.features.transfer.service import TransferService
from bot.infra.i18n import shortened
from bot.infra.jobs.outbox import Channels
from bot.infra.owned import fingerprint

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

    async def export(self, turn: Turn, _: str) -> None:
        await self.service.export_soon(turn)

    async def import_files(self, turn: Turn, _: str) -> None:
        await self.read_attachments(turn)
        if not turn.work.finished and (turn.attachments or not await self.service.offer_learning(turn)):
            turn.say(turn.t("transfer.unknown" if turn.attachments else "transfer.how"))

    async def read_attachments(self, turn: Turn) -> Turn:
        """In a room a file is the room's, and an import is one person's."""
        files = [each for each in turn.attachments if may_be_importable(each.name)] if turn.room is None else []
        taken = [progress for file in files if (progress := await self._keep(turn, file))]

        async def begin() -> None:
            for progress, choices in taken:
                if choices:
                    turn.unlogged.ask(turn.t("transfer.who", name=progress.name), *choices)
                else:
                    await self.service.import_soon(turn, progress)

        if taken:
            await turn.work.commit_and_finish(begin)
        return turn

    async def _keep(self, turn: Turn, file: Attachment) -> tuple[ImportProgress, list[Choice]] | None:
        """With the speakers to choose from, if that is not plain. None leaves the file to other features."""
        settings = turn.settings
        try:
            content = await self.channels[turn.to.platform].download(file, settings.max_attachment_bytes)
            bundle = await asyncio.to_thread(Bundle.of_upload, file.name, content, settings.max_unpacked_bytes)
        except (TooLarge, UnknownFormat) as error:
            if isinstance(error, TooLarge) or error.reason == "too_large":
                turn.say(turn.t("transfer.use_the_command", name=file.name))
            return None
        except DeliveryError:
            return None
        progress = ImportProgress(file=fingerprint(turn.job.key, file.reference), name=file.name)
        await self.uploads.write(turn.person.id, progress.file, content)
        speakers = await asyncio.to_thread(bundle.speakers)
        accounts = [account.id for account in turn.person.accounts if account.platform == "telegram"]
        if (me := await asyncio.to_thread(bundle.evident, speakers, accounts)) is not None:
            return progress.model_copy(update={"me": me}), []
        labels = {each.id: shortened(each.name, 30) for each in speakers[:_SPEAKER_BUTTONS]} | {
            "": turn.t("transfer.nobody")
        }
        return progress, [
            Choice(label, SpeakerChoice(file=progress.file, name=progress.name, me=id)) for id, label in labels.items()
        ]
