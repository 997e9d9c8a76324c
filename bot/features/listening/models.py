"""The job that erases old talk, and the button for a person's own choice."""

from bot.core import Payload


class ExpireOverheard(Payload):
    stored_as = "listening.expire"
    room: str


class SetOverheard(Payload):
    stored_as = "listening.set_overheard"
    overheard: bool
