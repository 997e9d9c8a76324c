"""What opens the web page: a sign-in link, a session or a calendar feed."""

from datetime import datetime, timedelta
from typing import Literal

from adapters.events import Account
from bot.infra.owned import Owned

KeyPurpose = Literal["link", "session", "feed"]

KEY_LIFETIME: dict[KeyPurpose, timedelta | None] = {
    "link": timedelta(minutes=15),
    "session": timedelta(days=14),
    "feed": None,
}


class WebKey(Owned):
    """A sign-in link, session or feed. Its id is a hash of the token, which is not stored."""

    purpose: KeyPurpose
    account: Account  # Unlinking this account ends the key.
    made_at: datetime
    notice: str = ""  # The session's next page shows this.
    undo_step: str = ""  # The notice has an Undo button for this step of the journal.

    def is_valid(self, now: datetime) -> bool:
        lifetime = KEY_LIFETIME[self.purpose]
        return lifetime is None or now < self.made_at + lifetime


class SentForm(Owned):
    """A form that was sent. Its id is a hash of all that was in it, so that sending it again does nothing."""

    led_to: str = ""  # The form redirected to this path. It is empty while the form is being carried out.
