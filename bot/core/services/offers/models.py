"""An offer, how a room has answered its offers, and the payloads of their job and buttons."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

from pydantic import BaseModel

from bot.core.context import UserContext
from bot.core.payloads import Payload
from bot.core.questions.models import StoredChoice
from bot.core.replies import Choice
from bot.infra.i18n import Markup
from bot.infra.owned import Owned

OfferKind = Literal["wish", "done", "event"]

OFFERS_LAST = timedelta(days=7)
_FIRST_GAP, _LONGEST_GAP = timedelta(hours=2), timedelta(days=7)
_MOST_DOUBLINGS = 10


@dataclass(frozen=True)
class OfferDraft:
    kind: OfferKind
    subjects: Sequence[str]  # These name what it is about, and are compared with those of earlier offers.
    text: Markup
    choices: Sequence[Choice]
    derived_from: Sequence[str] = ()
    untrusted: bool = False


class OverheardOffer(Owned):
    """Its person is the speaker. It is deleted when it has been taken up."""

    room: str
    conversation: str
    kind: OfferKind
    subjects: list[str]  # These are digests.
    text: str
    choices: list[StoredChoice]
    untrusted: bool = False
    said_at: datetime
    found_at: datetime
    is_sent: bool = False


class OfferBackoff(BaseModel):
    """Counts the messages in a row that offered one kind of thing, and that nobody has pressed."""

    ignored: int
    last_sent_at: datetime

    def allows(self, now: datetime) -> bool:
        """One unpressed offer holds nothing back, since people often ask for a second thing before anyone looks."""
        if self.ignored < 2:
            return True
        return now - self.last_sent_at >= min(_FIRST_GAP * (1 << min(self.ignored - 2, _MOST_DOUBLINGS)), _LONGEST_GAP)


class RoomOfferState(BaseModel):
    """It holds no words and names nobody."""

    enabled: bool | None = None  # This is an admin's choice. With None, moderated and busy rooms get no offers.
    backoff: dict[OfferKind, OfferBackoff] = {}

    def allows(self, kind: OfferKind, now: datetime) -> bool:
        return kind not in self.backoff or self.backoff[kind].allows(now)


class OfferChecks(dict[type[Payload], Callable[[UserContext, Any], Awaitable[bool]]]):
    """For each type of an offer's first button, a function that says whether pressing it would still do something."""

    def __init__(self) -> None:
        super().__init__()


class SendOffers(Payload):
    stored_as = "offers.send"


class AcceptOffer(Payload):
    stored_as = "offers.accept"

    id: str
    choice: int
