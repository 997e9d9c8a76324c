"""The job that erases old talk."""

from bot.core import Payload


class ExpireOverheard(Payload):
    stored_as = "listening.expire"
    room: str
