"""What the page's chat holds beside the log, and a line of it as the page shows it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from adapters.events import Button, Upload
from bot.infra.owned import Owned


class WebMessage(Owned):
    """Something sent to the page. The log has most of these too, but not previews, codes, documents or drafts."""

    text: str
    at: datetime
    buttons: tuple[Button, ...] = ()
    upload: Upload | None = None
    is_draft: bool = False
    sealed: str | None = None  # See `OutboxMessage.sealed`.


class WebFilePart(Owned):
    """A piece of a file that waits for its turn to read it."""

    file: str
    content: bytes


@dataclass(frozen=True)
class ChatLine:
    id: str
    at: datetime
    text: str  # The text is CommonMark.
    is_from_person: bool = False
    buttons: Sequence[Button] = ()
    file_name: str = ""
    is_draft: bool = False
