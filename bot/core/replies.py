"""What Kith says, as values. A feature's `formatting.py` makes them, and `say` or the web page shows them."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import timedelta

from adapters.events import Outgoing, Upload
from bot.core.payloads import Payload

ANSWER_IN_WORDS_WITHIN = timedelta(hours=12)

BY_MODEL = "by_model"
"""This key in `details` marks a reply that a model wrote, and not one that Kith worded from a record."""


@dataclass(frozen=True)
class Reply:
    text: str  # It is shown literally unless it is `Markup`.
    derived_from: Sequence[str] = ()  # The ids of the stored things that it repeats. Erasing one erases the reply.
    _: KW_ONLY
    searchable: bool = False  # Otherwise it is a notice, which the model sees in the window but no search finds.
    untrusted: bool = False  # It repeats text from outside, such as a document or another person's message.
    describes: str | None = None  # It gives the whole state of this thing, and replaces an unsent reply that did too.
    undoable: bool = False  # It confirms a destructive change, and so gets an Undo button.
    upload: Upload | None = None
    details: Mapping[str, str] = field(default_factory=dict)  # They are stored with its log entry.
    version_of: str | None = None  # A later reply to the same person with this name replaces it, if it is still unsent.


@dataclass(frozen=True)
class Choice:
    """A button: its label, and the payload that its handler gets."""

    label: str
    payload: Payload


@dataclass(frozen=True, kw_only=True)
class Question(Reply):
    """A reply that waits for one answer: a press of one of its buttons, or the person's next message."""

    choices: Sequence[Choice] = ()
    shared: bool = False  # Its buttons are never used up, and anyone in the room may press them.
    yes_or_no: bool = False  # A typed yes or no makes the first or the second choice.
    on_reply: Payload | None = None  # Its handler gets the next message, and raises `NotHandled` if that is no answer.
    stays_open: bool = False  # It goes on taking words after a message that did not answer it.
    takes_words_for: timedelta = ANSWER_IN_WORDS_WITHIN
    subject: str = ""  # Kith names this when it returns to the question. A newer question on it replaces this one.
    logged_as: str = ""  # The log gets this in the place of the text.


@dataclass(frozen=True, kw_only=True)
class Delivery:
    """How a reply is sent, where that is not as a plain new message."""

    ping: bool = False  # In a room, the person is mentioned.
    reply_to: str | None = None  # This is the platform's id of the message that it replies to.
    reminder: str | None = None  # This is the id of the reminder that it delivers.
    or_in_private: bool = False  # If its room refuses the reply, it goes to the person's private chat.
    if_undelivered: Outgoing | None = None  # This is sent if the platform refuses the reply.
    progress_of: str | None = None  # Replies with the same name here share one message, which is edited in place.
    key: str | None = None  # The first of those replies gives that name here too.
    draft: str | None = None  # This is the id of the message that showed the reply while the model wrote it.
    sealed: str | None = None  # This encrypted value stands in the text, and is decrypted only to be sent.
