"""/who, /profile, and the question whether two names are one person."""

import re
from dataclasses import dataclass, replace
from datetime import timedelta

from bot.core import Reply, Scheduler, Turn, say, say_not_found
from bot.core.events import FactChanged
from bot.core.identity.repository import RoomRepository
from bot.core.services.facts import FactAnnouncer
from bot.core.services.people.membership import MembershipService
from bot.features.entities import formatting
from bot.features.entities.models import AmbiguousName, FindLookalikes, LinkEntities, SameNameTwice
from bot.features.entities.service import EntityService
from memory import Change, Entity, SecretRefused
from memory.entities.spelling import name_key
from memory.types import BEINGS, Link

_SIGN = re.compile(r"([!！][=＝]{1,2}|≠|[=＝]{1,2})")
_LONGEST_NAME = 100
_RECENT = timedelta(days=1)  # An import of old talk would otherwise bring a flood of questions.


@dataclass
class EntityHandlers:
    service: EntityService
    announcer: FactAnnouncer
    scheduler: Scheduler
    rooms: RoomRepository
    membership: MembershipService

    async def who(self, turn: Turn, words: str) -> None:
        turn = turn.in_private_chat() if turn.concealed else turn
        if _SIGN.search(words):
            one, sign, other = _SIGN.split(words, maxsplit=1)
            return await self.link_names(turn, one, other, "same" if sign[0] in "=＝" else "different")
        if not words:
            return say(turn, formatting.beings(turn, await self.service.beings(turn)))
        if not (cards := await self.service.cards(turn, words)):
            return await self._say_unknown(turn, words[:_LONGEST_NAME])
        for card in cards:
            say(turn, formatting.card(turn, card))
        return None

    async def profile(self, turn: Turn, words: str) -> None:
        turn = turn.in_private_chat() if turn.concealed else turn
        if not (profiles := await self.service.profiles(turn, words)):
            await self._say_unknown(turn, words[:_LONGEST_NAME])
        for name, facts in profiles:
            say(turn, formatting.profile(turn, name, facts))

    async def link_names(self, turn: Turn, one: str, other: str, link: Link) -> None:
        one, other = one.strip(" @"), other.strip(" @")
        if _SIGN.search(one + other):
            return say(turn, turn.t("entities.one_sign"))
        if not all(name_key(name) and len(name) <= _LONGEST_NAME for name in (one, other)):
            return say(turn, turn.t("entities.two_names", limit=_LONGEST_NAME))
        try:
            sides = await self.service.sides(turn, one, other)
        except AmbiguousName as cause:
            return say(turn, formatting.ambiguous(turn, cause))
        except SameNameTwice as cause:
            if cause.is_used_by_others:
                return say(turn, turn.t("entities.not_yours", name=one))
            return say(turn, turn.t("entities.two_names", limit=_LONGEST_NAME))
        if link == "same" and (pair := await self.service.of_different_kinds(turn, sides)):
            return say(turn, formatting.are_they_one(turn, pair, turn.scope.room))
        return await self._link(turn, turn, sides, link)

    async def link_chosen(self, turn: Turn, button: LinkEntities) -> None:
        room = await self.rooms.get(button.room) if button.room else None
        if button.room and not (room and await self.membership.includes(room, turn.person)):
            return say(turn, turn.t("memory.settled"))
        there = replace(turn.in_room(room), event=None, request="") if room and room != turn.room else turn
        return await self._link(turn, there, (button.one, button.other), button.link)

    async def look_for_lookalikes(self, changed: FactChanged) -> None:
        turn, change, fact = changed.turn, changed.change, changed.change.new
        if fact is None or fact.link or fact.claimed_in or turn.now - fact.said_at > _RECENT:
            return
        if fact.person == turn.person.id and any(each.kind.lower() in BEINGS for each in fact.entities):
            job = FindLookalikes(version=fact.version, asks_in_private=change.overheard)
            await self.scheduler.enqueue(turn.address, f"entities:{turn.scope.space}", job, key=fact.version)

    async def ask_about_lookalikes(self, turn: Turn, job: FindLookalikes) -> None:
        audience = turn.in_private_chat() if job.asks_in_private else turn
        for pair in await self.service.lookalikes(turn, job.version):
            say(audience, formatting.are_they_one(audience, pair, turn.scope.room))

    async def _say_unknown(self, turn: Turn, name: str) -> None:
        if near := await self.service.spelled_like(turn, name):
            return say(turn, formatting.near_name(turn, name, near[0]))
        return say_not_found(turn, turn.t("entities.unknown", name=name))

    async def _link(self, turn: Turn, there: Turn, sides: tuple[Entity, Entity], link: Link) -> None:
        """Stores the link in the place of `there`, and answers in that of `turn`."""
        if link == "same" and await self.service.are_two_members(there, sides):
            say(turn, turn.t("entities.two_members"))
            return
        text = formatting.statement(turn, sides, link)

        async def confirm(change: Change) -> None:
            if change.question or change.requests or (change.new and change.new.claimed_in):
                return await self.announcer.on_change(there)(change)
            say(turn, Reply(turn.t("entities.linked", text=text), [change.new.id] if change.new else []))
            return await self.announcer.publish(there, change)

        try:
            await self.service.link(there, sides, link, text, confirm)
        except SecretRefused:
            say(turn, turn.t("memory.secret"))
