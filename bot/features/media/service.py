"""Getting hold of what a message carries."""

from dataclasses import dataclass, replace

from adapters.channel import TooLarge
from adapters.events import Attachment, DeliveryError, Message
from bot.core import Turn
from bot.features.media.models import UnusableAttachment
from bot.infra.jobs.outbox import Channels


@dataclass
class AttachmentService:
    channels: Channels

    async def download(self, turn: Turn, attachment: Attachment) -> bytes:
        limit = turn.settings.max_attachment_bytes
        try:
            return await self.channels[turn.to.platform].download(attachment, limit)
        except TooLarge:
            raise UnusableAttachment(turn.t("media.too_large", megabytes=f"{limit / 2**20:g}")) from None
        except DeliveryError:
            raise UnusableAttachment(turn.t("media.not_fetched")) from None


def split_off(turn: Turn, kind: str) -> tuple[list[Attachment], Turn]:
    """The attachments of one kind, and the turn without them, so that no later feature reads them again."""
    taken = [each for each in turn.attachments if each.kind == kind]
    if taken and isinstance(turn.event, Message):
        rest = tuple(each for each in turn.attachments if each.kind != kind)
        turn = replace(turn, event=turn.event.model_copy(update={"attachments": rest}))
    return taken, turn


async def send_transcript(turn: Turn) -> Turn:
    """Send what was read from the attachments now. The turn ends here if nothing is left to answer."""
    if turn.text.strip() or turn.attachments:
        await turn.work.commit(turn.work.flush)
    else:
        await turn.work.commit_and_finish()
    return turn
