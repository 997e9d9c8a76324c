"""Joining one person's accounts. Each side must agree, because each gets to see all that the other has said."""

from dataclasses import dataclass, replace

from adapters.events import Account
from bot.core import Choice, PersonRepository, Question, Turn, say
from bot.core.services.data_changes.service import DataChangeService
from bot.features.accounts.models import CONFIRM_LINK_WITHIN, Grant, LinkAnswer, LinkRequest
from bot.features.accounts.repository import LinkRepository


@dataclass
class LinkService:
    links: LinkRepository
    people: PersonRepository
    data_changes: DataChangeService

    async def propose(self, turn: Turn, grant: Grant) -> None:
        issuer = await self.people.get(grant.person or "")
        if issuer is None or grant.account is None or issuer.id == turn.person.id:
            return say(turn, turn.t("accounts.link_needs_other_account"))
        link = LinkRequest(person=issuer.id, joining=turn.person.id, expires_at=turn.now + CONFIRM_LINK_WITHIN)
        await self.links.save(link, keep=CONFIRM_LINK_WITHIN)
        _ask(replace(turn.for_person(issuer), to=grant.account), link, turn.account)
        return _ask(turn, link, grant.account)

    async def answer(self, turn: Turn, answer: LinkAnswer) -> None:
        link = await self.links.get(answer.person, answer.id)
        if link is None or link.expires_at < turn.now:
            return say(turn, turn.t("accounts.link_lapsed"))
        link.agreed = [*link.agreed, turn.person.id]
        if answer.agrees and {link.person, link.joining} - set(link.agreed):
            await self.links.save(link, keep=CONFIRM_LINK_WITHIN)
            return say(turn, turn.t("accounts.link_waits"))
        await self.links.delete(link)
        keep, other = await self.people.get(link.person), await self.people.get(link.joining)
        if not answer.agrees or keep is None or other is None or keep.id == other.id:
            return say(turn, turn.t("turn.left_alone"))
        for theirs in map(turn.for_person, (keep, other)):
            say(theirs, theirs.t("accounts.linked"))
        return await self.data_changes.merge(turn, keep, other)

    async def unlink(self, turn: Turn) -> None:
        if len(turn.person.accounts) == 1:
            say(turn, turn.t("accounts.nothing_linked"))
        else:
            say(turn, turn.t("accounts.unlinked"))
            await self.people.detach(turn.person, turn.account)


def _ask(turn: Turn, link: LinkRequest, other: Account) -> None:
    say(
        turn,
        Question(
            turn.t("accounts.confirm_link", name=other.name or other.id, account=other.key),
            choices=[
                Choice(turn.t("accounts.link"), LinkAnswer(person=link.person, id=link.id, agrees=True)),
                Choice(turn.t("turn.cancel"), LinkAnswer(person=link.person, id=link.id, agrees=False)),
            ],
        ),
    )
