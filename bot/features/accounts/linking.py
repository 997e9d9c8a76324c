"""Joining one person's accounts. Each side must agree, because each gets to see all that the other has said."""

from dataclasses import dataclass
from typing import Literal

from bot.core import Person, PersonRepository, Turn, UserContext
from bot.core.services.shared.service import SharedThingService
from bot.features.accounts.models import CONFIRM_LINK_WITHIN, Grant, LinkRequest
from bot.features.accounts.repository import LinkRepository


@dataclass(frozen=True)
class LinkProgress:
    state: Literal["lapsed", "waits", "declined", "agreed"]
    people: tuple[Person, Person] | None = None  # They are known once both have agreed.


@dataclass
class LinkService:
    links: LinkRepository
    people: PersonRepository
    shared: SharedThingService

    async def propose(self, user: UserContext, grant: Grant) -> tuple[LinkRequest, Person] | None:
        """Returns the request and whoever issued the code, or None if that is the same person."""
        issuer = await self.people.get(grant.person or "")
        if issuer is None or issuer.id == user.person.id:
            return None
        link = LinkRequest(person=issuer.id, joining=user.person.id, expires_at=user.now + CONFIRM_LINK_WITHIN)
        await self.links.save(link, keep=CONFIRM_LINK_WITHIN)
        return link, issuer

    async def answer(self, user: Turn, issuer: str, id: str, *, agrees: bool) -> LinkProgress:
        link = await self.links.get(issuer, id)
        if link is None or link.expires_at < user.now:
            return LinkProgress("lapsed")
        link.agreed = [*link.agreed, user.person.id]
        if agrees and {link.person, link.joining} - set(link.agreed):
            await self.links.save(link, keep=CONFIRM_LINK_WITHIN)
            await self.shared.record_irreversible(user, "account_link")
            return LinkProgress("waits")
        await self.links.delete(link)
        first, second = await self.people.get(link.person), await self.people.get(link.joining)
        if not agrees or first is None or second is None or first.id == second.id:
            return LinkProgress("declined")
        await self.shared.record_irreversible(user, "account_link")
        return LinkProgress("agreed", (first, second))

    async def unlink(self, user: Turn) -> bool:
        """Detaches the account that the person writes from. Returns False if it is their only one."""
        if has_others := len(user.person.accounts) > 1:
            await self.people.detach(user.person, user.account)
            await self.shared.record_irreversible(user, "unlinking")
        return has_others
