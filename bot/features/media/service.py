"""Getting hold of what a message carries."""

from adapters.channel import TooLarge
from adapters.events import Attachment, DeliveryError, Message
from bot.core.turn import Turn
from bot.infra.i18n import Markup


class Unusable(Exception):
    """An attachment cannot be read. The person is told `wording`."""

    def __init__(self, wording: Markup) -> None:
        self.wording = wording


async def fetch(turn: Turn, attachment: Attachment) -> bytes:
    limit = turn.core.settings.max_attachment_bytes
    try:
        return await turn.core.channels[turn.to.platform].download(attachment, limit)
    except TooLarge:
        raise Unusable(turn.t("media.too_large", megabytes=f"{limit / 2**20:g}")) from None
    except DeliveryError:
        raise Unusable(turn.t("media.not_fetched")) from None


def take(turn: Turn, kind: str) -> list[Attachment]:
    """The attachments of one kind, which no later feature then sees."""
    taken = [each for each in turn.attachments if each.kind == kind]
    if taken and isinstance(turn.event, Message):
        rest = tuple(each for each in turn.attachments if each.kind != kind)
        turn.event = turn.event.model_copy(update={"attachments": rest})
    return taken
