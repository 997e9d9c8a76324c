"""An attachment that cannot be used, and the payload of the button under a photographed appointment."""

from bot.core import Payload, ReminderDraft
from bot.infra.i18n import Markup


class UnusableAttachment(Exception):
    """The person is told `wording`."""

    def __init__(self, wording: Markup) -> None:
        self.wording = wording


class AudioTooLong(Exception):
    pass


class RemindFromPicture(Payload, ReminderDraft):
    stored_as = "picture.remind"
