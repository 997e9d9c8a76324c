"""What the readers of voice notes and of photos share."""

from dataclasses import replace

from adapters.channel import TooLarge
from adapters.events import Attachment, DeliveryError, Message
from bot.core import Turn
from bot.features.media.models import UnusableAttachment
from bot.infra.jobs.outbox import Channels


async def download(channels: Channels, turn: Turn, attachment: Attachment) -> bytes:
    try:
        return await channels[turn.to.platform].download(attachment, turn.settings.max_attachment_bytes)
    except (TooLarge, DeliveryError) as error:
        raise UnusableAttachment("too_large" if isinstance(error, TooLarge) else "not_fetched") from None


def split_off(turn: Turn, kind: str) -> tuple[list[Attachment], Turn]:
    """Returns the attachments of one kind, and the turn without them, so that no later feature reads them again."""
    taken = [file for file in turn.attachments if file.kind == kind]
    if taken and isinstance(turn.event, Message):
        rest = tuple(file for file in turn.attachments if file.kind != kind)
        turn = replace(turn, event=turn.event.model_copy(update={"attachments": rest}))
    return taken, turn


async def send_transcript(turn: Turn) -> Turn:
    """Sends what was read from the attachments now. The turn ends here if nothing is left to answer."""
    if turn.text.strip() or turn.attachments:
        await turn.work.commit(turn.work.flush)
    else:
        await turn.work.commit_and_finish()
    return turn
