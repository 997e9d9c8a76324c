"""A turn is Kith acting for one person in one place. `replies.py` speaks in a turn, and `turn_log.py` logs it."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal, Self

from adapters.common.inbound import own_words
from adapters.events import Account, Attachment, Command, Edit, Message, Press
from bot.core.context import UserContext
from bot.core.identity.models import Person, Room
from bot.core.unit_of_work import UnitOfWork
from bot.infra.i18n import Language, Markup, Translator
from bot.infra.jobs.job import opaque
from bot.infra.models import Image

UserEvent = Message | Command | Edit | Press

_DELAYED = timedelta(minutes=1)


class NotHandled(Exception):
    """A plain-language rule or an open question finds that the message is not for it. Its transaction rolls back."""


class NotAllowed(Exception):
    """The person's role in a room does not allow what they asked for. The transaction rolls back, and they are told."""

    def __init__(self, text: Markup) -> None:
        super().__init__(text)
        self.text = text


@dataclass(frozen=True)
class Turn(UserContext):
    """A turn never changes. Code that changes its person goes on with `replace(turn, person=changed)`."""

    work: UnitOfWork  # It collects what the turn says, until that is committed.
    event: UserEvent | None = None  # A job, the web page and MCP have none.
    text: str = ""  # The message, with what has been read from its attachments.
    outside_texts: tuple[str, ...] = ()  # The model gets these as context: a quotation, or what a photo shows.
    quoted_entries: tuple[str, ...] = ()  # Kith's answer is erased with these, whose words the log cannot check it for.
    images: tuple[Image, ...] = ()
    by_voice: bool = False
    redirected_from: "Turn | None" = None
    request: str = ""  # A command or a button's label, which is logged together with its answer.
    is_logged: bool = True
    is_scheduled: bool = False  # It has no event, but answers something that the person asked for earlier.
    asked_at: datetime | None = None  # If the request has waited, as for approval, `said_at` gives this time.
    language: Language | None = None  # It replaces the person's language when Kith speaks to a whole room.
    approved_by: Person | None = None  # The turn makes a change that this maker or admin has approved.
    # The turn's changes were asked for, or follow from talk that Kith reads, or are Kith's own, or undo earlier ones.
    cause: Literal["request", "talk", "background", "undo"] = "request"
    own_step: str = ""  # With this, its changes are a step of that name, whichever unit of work commits them.
    tool_call: str = ""  # It names the model's call that is running.

    @property
    def step(self) -> str:
        """Names the request in the journal. /undo takes back all of one step's changes together."""
        return opaque(self.own_step or self.work.id)

    @property
    def t(self) -> Translator:
        return Translator(self.language or self.person.language, self.to.platform)

    @property
    def account(self) -> Account:
        """The account that the person wrote from, since they may have two on one platform."""
        sender = self.event.sender.key if self.event and self.event.place.platform == self.to.platform else None
        return next((account for account in self.person.accounts if account.key == sender), super().account)

    @property
    def attachments(self) -> tuple[Attachment, ...]:
        return self.event.attachments if isinstance(self.event, Message | Command) else ()

    @property
    def own_words(self) -> str:
        """The message without the text that it forwards."""
        return own_words(self.text)

    @property
    def said_at(self) -> datetime:
        """After downtime or an approval, "tomorrow" and "in an hour" still count from when they were written."""
        now, at = self.now, self.asked_at or (self.event.at if self.event else None)
        return at.astimezone(now.tzinfo) if at and now - at > _DELAYED else now

    @property
    def concealed(self) -> bool:
        """Whether the platform hid the person's command from the room."""
        return isinstance(self.event, Command) and self.event.concealed

    @property
    def hides_history(self) -> bool:
        """Whether some earlier talk is withheld here, so that finding nothing does not mean that there is nothing."""
        return self.scope.hides_own_talk or self.work.hides_history

    @property
    def derived_from(self) -> list[str]:
        """The sources to give whatever this turn stores, so that it is erased with them.

        The list holds the id of the person's message once that is in the log, and is empty until then.
        """
        entry = self.work.entries.get(self.scope)
        return [entry.id] if entry else []

    @property
    def drawn_from(self) -> tuple[str, ...]:
        """The other rooms that this turn has read for the room that it speaks in."""
        return tuple(sorted(self.work.drawn_from.get(self.scope.room or "", ())))

    @property
    def origin(self) -> "Turn":
        """The turn in the place where the person spoke, even if this one answers somewhere else."""
        return self.redirected_from or self

    @property
    def unlogged(self) -> Self:
        """A turn whose replies stay out of the log, and so out of prompts: codes, documents and what is erased."""
        return replace(self, is_logged=False)

    def in_private_chat(self) -> Self:
        if self.room is None:
            return self
        return replace(self, to=self.account, room=None, redirected_from=self.origin, language=None)

    def in_room(self, room: Room) -> Self:
        return replace(self, to=room.place, room=room, redirected_from=None)

    def for_person(self, person: Person) -> Self:
        """Returns a turn for someone else, in this room or else in their private chat. It commits with this one."""
        if person.id == self.person.id:
            return self
        to = self.to if self.room else person.account_on(self.to.platform)
        return replace(self, person=person, to=to, event=None, is_scheduled=False, redirected_from=None)

    def privately_to(self, person: Person) -> Self:
        return self.in_private_chat().for_person(person)
