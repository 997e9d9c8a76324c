"""Who is acting, where and when. That decides what may be seen and how it is worded."""

from dataclasses import dataclass, field
from datetime import datetime
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from adapters.events import Account, Place
from bot.core.identity.models import OpenQuestion, Person, Room
from bot.infra.i18n import Translator
from bot.infra.server_zone import server_zone
from bot.infra.settings import Settings
from bot.timeparse import describe_moment
from memory import Scope
from memory.clock import Clock

WEB = "web"
"""The platform of the page's chat. Its place is named by the account that signed in, whose conversation it shares."""


class Address(BaseModel):
    """A `UserContext`, as a job or a record stores it."""

    person: str
    to: Place | Account
    room: str | None = None


@dataclass(frozen=True)
class UserContext:
    person: Person
    to: Place | Account
    room: Room | None
    clock: Clock
    settings: Settings
    # The person has just said that these values are no secrets.
    cleared: tuple[str, ...] = field(default=(), kw_only=True)

    @property
    def scope(self) -> Scope:
        """This place alone. `VisibilityService` gives the scope that also has the rooms which it may use."""
        if self.room is None:
            return Scope(self.person.id)
        since = self.room.hidden_before
        return Scope(self.person.id, self.room.id, since={self.room.id: since} if since else {})

    @property
    def address(self) -> Address:
        return Address(person=self.person.id, to=self.to, room=self.scope.room)

    @property
    def conversation(self) -> str:
        if isinstance(self.to, Place) and self.to.platform != WEB:
            return self.to.conversation
        account = self.to.chat if isinstance(self.to, Place) else self.to.key
        return self.person.chat_of.get(account, account)

    @property
    def account(self) -> Account:
        return self.person.account_on(self.to.platform)

    @property
    def is_owner(self) -> bool:
        return self.person.is_owner(self.settings.owners)

    @property
    def t(self) -> Translator:
        return Translator(self.person.language, self.to.platform)

    @property
    def knows_zone(self) -> bool:
        return bool(self.person.known_zone or self.settings.timezone)

    @property
    def zone(self) -> str:
        known = self.person.known_zone or self.settings.timezone
        return known or (self.room and self.room.zone) or self.person.owner_zone or server_zone() or "UTC"

    @property
    def now(self) -> datetime:
        return self.clock.now().astimezone(ZoneInfo(self.zone))

    @property
    def answers_in(self) -> str | None:
        """The conversation in which a question asked here can be answered. None means any of their private chats."""
        return self.conversation if self.room else None

    @property
    def open_questions(self) -> list[OpenQuestion]:
        """The questions that a message here may answer, the newest first."""
        asked = reversed(self.person.open_questions)
        return [each for each in asked if each.conversation == self.answers_in and self.now < each.until]

    def moment(self, at: datetime) -> str:
        return describe_moment(at.astimezone(ZoneInfo(self.zone)), self.t.language)

    def day(self, at: datetime) -> str:
        from babel.dates import format_date

        return format_date(at.astimezone(ZoneInfo(self.zone)), locale={"en": "en_GB"}.get(self.t.language, "zh"))
