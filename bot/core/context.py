"""A person in a place, which settles what may be seen and how it is worded."""

import asyncio
from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from adapters.channel import Membership
from adapters.events import Account, DeliveryError, Place
from bot.core.container import Core
from bot.core.identity.models import Room
from bot.core.identity.repository import Person
from bot.core.plugin import Briefing
from bot.infra.i18n import Translator
from bot.timeparse import describe_moment
from memory import Scope

_SEARCHED_ROOMS = 10
_PLATFORM_SECONDS = 3


class Address(BaseModel):
    """An asker, as a job or a record stores one."""

    person: str
    to: Place | Account
    room: str | None = None


class Asker:
    def __init__(self, core: Core, person: Person, to: Place | Account | None = None, room: Room | None = None) -> None:
        """With no place, it is the person's first private chat."""
        self.core = core
        self.person = person
        self.to = to or person.accounts[0]
        self.room = room

    @property
    def scope(self) -> Scope:
        return Scope(self.person.id, self.room.id if self.room else None)

    @property
    def address(self) -> Address:
        return Address(person=self.person.id, to=self.to, room=self.scope.room)

    @property
    def conversation(self) -> str:
        return self.to.conversation if isinstance(self.to, Place) else self.to.key

    @property
    def account(self) -> Account:
        return self.person.account_on(self.to.platform)

    @property
    def is_owner(self) -> bool:
        return self.core.people.is_owner(self.person)

    @property
    def t(self) -> Translator:
        return Translator(self.person.language, self.to.platform)

    @property
    def knows_zone(self) -> bool:
        return bool(self.person.known_zone or self.core.settings.timezone)

    @property
    def zone(self) -> str:
        return self.person.known_zone or self.core.settings.timezone or (self.room and self.room.zone) or "UTC"

    @property
    def now(self) -> datetime:
        return self.core.clock.now().astimezone(ZoneInfo(self.zone))

    def moment(self, at: datetime) -> str:
        return describe_moment(at.astimezone(ZoneInfo(self.zone)), self.person.language)

    def day(self, at: datetime) -> str:
        from babel.dates import format_date

        return format_date(at.astimezone(ZoneInfo(self.zone)), locale={"en": "en_GB"}.get(self.t.language, "zh"))

    async def briefings(self, text: str) -> list[Briefing]:
        """What the features want in a prompt that is about `text`."""
        hooks = self.core.features.each(lambda feature: feature.briefing)
        return [briefing for brief in hooks for briefing in await brief(self, text)]

    async def in_character(self, instructions: str) -> str:
        """For any call that speaks or decides for Kith."""
        return "\n\n".join([instructions, *(each.text for each in await self.briefings("") if each.stable)])

    async def standing(self, room: Room) -> Membership:
        """What the platform says now. Where it cannot say, the answer is no."""
        channel = self.core.channels.get(room.place.platform)
        standings = {Membership.ABSENT}
        for account in self.person.accounts:
            if channel and account.platform == channel.platform:
                try:
                    standings.add(await asyncio.wait_for(channel.standing(room.place, account), _PLATFORM_SECONDS))
                except (DeliveryError, TimeoutError):
                    continue
        return max(standings, key=list(Membership).index)

    async def administers(self, room: Room) -> bool:
        return self.is_owner or await self.standing(room) is Membership.ADMIN

    async def confirmed_rooms(self) -> list[Room]:
        """The rooms that the person spoke in last, as far as they are still in them."""
        rooms = [room for id in self.person.rooms[:_SEARCHED_ROOMS] if (room := await self.core.rooms.get(id))]
        standings = await asyncio.gather(*map(self.standing, rooms))
        return [room for room, standing in zip(rooms, standings, strict=True) if standing is not Membership.ABSENT]

    async def search_scope(self) -> Scope:
        """In private, a search also covers the person's rooms."""
        if self.room:
            return self.scope
        return replace(self.scope, member_of=tuple(room.id for room in await self.confirmed_rooms()))
