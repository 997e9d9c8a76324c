"""Codes that let someone in, and requests to link two accounts."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from pydantic import BaseModel

from adapters.events import Account
from bot.core import Payload
from bot.infra.owned import Owned

Purpose = Literal["owner", "invite", "link"]

CONFIRM_LINK_WITHIN = timedelta(hours=1)
CODE_ALPHABET = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"  # It lacks the characters that are easily confused.

_CODE = re.compile(rf"[{CODE_ALPHABET}]{{5}}-[{CODE_ALPHABET}]{{5}}", re.IGNORECASE)


class TooManyAttempts(Exception):
    pass


class Grant(BaseModel):
    """What a code allows."""

    purpose: Purpose
    expires_at: datetime
    person: str | None = None  # This person asked for the code, from `account`.
    account: Account | None = None


class LinkRequest(Owned):
    """A request to link `person`, who asked for the code, with `joining`, who entered it."""

    joining: str
    expires_at: datetime
    agreed: list[str] = []


class LinkAnswer(Payload):
    stored_as = "link.answer"

    person: str
    id: str
    agrees: bool


def code_in(text: str) -> str | None:
    """Returns the code, if the text holds nothing else."""
    text = text.strip(" `.\n")
    # An ordinary pair of words such as "thats-great" has no digit, and every code has one.
    return text if _CODE.fullmatch(text) and any(map(str.isdigit, text)) else None


AccessTarget = Literal["person", "room", "workspace"]


@dataclass(frozen=True)
class Admission:
    target: AccessTarget
    admitted: bool
    code: str = ""  # The invitation, which is for the owner's eyes only.


class AccessRefused(Exception):
    def __init__(self, reason: Literal["owners_only", "no_workspace"]) -> None:
        self.reason = reason
