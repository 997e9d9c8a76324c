"""Joining one person's accounts. Each side must agree, because each gets to see all that the other has said."""

from datetime import datetime, timedelta

from adapters.events import Account
from bot.core.container import Core
from bot.core.identity.repository import Person
from bot.core.plugin import Action, Arguments, Feature
from bot.core.questions.models import Choice
from bot.core.turn import Turn
from bot.features.accounts.repository import Grant
from bot.infra.records import PURGE, Owned, Records, owned

LINKS = owned("links", PURGE)
_CONFIRM_WITHIN = timedelta(hours=1)


class Link(Owned):
    """`person` asked for the code, and `joining` entered it."""

    joining: str
    expires_at: datetime
    agreed: list[str] = []


class Linking:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._links = Records(core.store, LINKS, Link)

    def feature(self) -> Feature:
        return Feature(actions={"link.answer": Action(self._answer)}, owned=[LINKS])

    async def propose(self, turn: Turn, grant: Grant) -> None:
        asker = await self._core.people.get(grant.person or "")
        if asker is None or grant.account is None or asker.id == turn.person.id:
            return turn.say(turn.t("people.link_needs_other_account"))
        link = Link(person=asker.id, joining=turn.person.id, expires_at=turn.now + _CONFIRM_WITHIN)
        await self._links.save(link, keep=_CONFIRM_WITHIN)
        first = turn.towards(asker)
        first.to = grant.account
        self._ask(first, link, turn.account)
        return self._ask(turn, link, grant.account)

    async def unlink(self, turn: Turn) -> None:
        if len(turn.person.accounts) == 1:
            turn.say(turn.t("people.nothing_linked"))
        else:
            turn.say(turn.t("people.unlinked"))
            await self._core.people.detach(turn.person, turn.account)

    def _ask(self, turn: Turn, link: Link, other: Account) -> None:
        which = {"person": link.person, "id": link.id}
        turn.say(
            turn.t("people.confirm_link", name=other.name or other.id, account=other.key),
            Choice(turn.t("people.link"), "link.answer", which | {"agrees": True}),
            Choice(turn.t("turn.cancel"), "link.answer", which | {"agrees": False}),
        )

    async def _answer(self, turn: Turn, arguments: Arguments) -> None:
        link = await self._links.get(arguments["person"], arguments["id"])
        if link is None or link.expires_at < turn.now:
            return turn.say(turn.t("people.link_lapsed"))
        link.agreed = [*link.agreed, turn.person.id]
        if arguments["agrees"] and {link.person, link.joining} - set(link.agreed):
            await self._links.save(link, keep=_CONFIRM_WITHIN)
            return turn.say(turn.t("people.link_waits"))
        await self._links.delete(link)
        keep, other = await self._core.people.get(link.person), await self._core.people.get(link.joining)
        if not arguments["agrees"] or keep is None or other is None or keep.id == other.id:
            return turn.say(turn.t("turn.left_alone"))
        for person in (keep, other):
            turn.towards(person).say(turn.towards(person).t("people.linked"))
        await turn.flush()
        return await self._merge(keep, other)

    async def _merge(self, keep: Person, other: Person) -> None:
        core = self._core
        if await core.memory.people.size(other.id) > await core.memory.people.size(keep.id):
            keep, other = other, keep  # all that moves must fit one transaction
        for on_merge in core.features.each(lambda feature: feature.on_merge):
            await on_merge(keep, other)
        for collection in core.features.owned:
            # A shard key can be changed for only one document at a time, so they are written anew.
            if records := await core.store[collection].find({"person": other.id}, {"_id": 0}).to_list():
                await core.store[collection].delete_many({"person": other.id})
                await core.store[collection].insert_many([record | {"person": keep.id} for record in records])
        await core.memory.people.merge(keep.id, other.id)
        await core.models.meter.merge(keep.id, other.id)
        await core.people.merge(keep, other)
