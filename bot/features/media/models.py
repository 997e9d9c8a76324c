"""An attachment that cannot be used, and the payload of the button under a photographed appointment."""

from datetime import datetime

from bot.core import Payload
from bot.infra.i18n import Markup
from bot.infra.owned import DerivedFrom
from bot.timeparse import ReminderRequest


class UnusableAttachment(Exception):
    """The person is told `wording`."""

    def __init__(self, wording: Markup) -> None:
        self.wording = wording


class AudioTooLong(Exception):
    pass


class RemindFromPicture(Payload):
    stored_as = "picture.remind"

    request: ReminderRequest
    derived_from: DerivedFrom = []
    said_time: str = ""
    said_at: datetime
