"""An attachment that cannot be used, and the payload of the button under a photographed appointment."""

from datetime import datetime

from bot.core import Payload
from bot.infra.owned import DerivedFrom
from bot.timeparse import ReminderRequest


class UnusableAttachment(Exception):
    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason  # It names an entry under [media] in wording.toml.


class AudioTooLong(Exception):
    pass


class RemindFromPicture(Payload):
    """Only questions that an earlier release asked have this button, and they may still be open."""

    stored_as = "picture.remind"

    request: ReminderRequest
    derived_from: DerivedFrom = []
    said_time: str = ""
    said_at: datetime
