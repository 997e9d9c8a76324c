"""/start, /link and /invite, and what Kith answers a stranger."""

from dataclasses import dataclass, replace
from functools import partial

from adapters.events import Command, Message
from bot.core import Callback, PersonRepository, Turn, say, say_not_found
from bot.core.events import StrangerArrived
from bot.core.phrases import OFF_WORDS
from bot.core.services.data_changes.service import DataChangeService
from bot.core.services.people.private_access import PrivateAccess
from bot.core.turn_factory import TurnFactory
from bot.features.accounts import formatting
from bot.features.accounts.linking import LinkService
from bot.features.accounts.models import AccessRefused, AccessTarget, Grant, LinkAnswer, TooManyAttempts, code_in
from bot.features.accounts.repository import CodeRepository
from bot.features.accounts.service import AccountService
from bot.infra.i18n import Translator, language_of
from bot.infra.jobs.outbox import Outbox

_LINK_WORDING = {"lapsed": "accounts.link_lapsed", "waits": "accounts.link_waits", "declined": "turn.left_alone"}


@dataclass
class AccessHandlers:
    accounts: AccountService
    links: LinkService
    codes: CodeRepository
    people: PersonRepository
    data_changes: DataChangeService
    turns: TurnFactory
    outbox: Outbox
    private_access: PrivateAccess

    def bare_code(self, turn: Turn, text: str) -> Callback | None:
        if turn.room or not (code := code_in(text)):
            return None
        return partial(turn.work.commit_and_finish, lambda: self._redeem(turn.unlogged, code))

    async def start(self, turn: Turn, code: str) -> None:
        if code:
            await self._redeem(turn, code)
        else:
            say(turn, turn.t("turn.left" if turn.person.left else "accounts.welcome", name=turn.person.name))

    async def link(self, turn: Turn, words: str) -> None:
        if words.lower() in OFF_WORDS:
            say(turn, formatting.unlinked(turn, await self.links.unlink(turn)))
        elif words:
            await self._redeem(turn, words)
        else:
            say(turn, formatting.link_code(turn, await self.codes.issue("link", turn.person.id, turn.account)))

    async def answer_link(self, turn: Turn, button: LinkAnswer) -> None:
        progress = await self.links.answer(turn, button.person, button.id, agrees=button.agrees)
        if progress.people is None:
            return say(turn, turn.t(_LINK_WORDING[progress.state]))
        for each_side in map(turn.for_person, progress.people):
            say(each_side, each_side.t("accounts.linked"))
        return await self.data_changes.merge(turn, *progress.people)

    async def invite(self, turn: Turn, arguments: str) -> None:
        words = set(arguments.lower().split())
        target: AccessTarget = (
            "workspace" if words & {"workspace", "server"} else "person" if "person" in words else "room"
        )
        try:
            done = await self.accounts.set_access(turn, target, admitted=words.isdisjoint(OFF_WORDS))
        except AccessRefused as refusal:
            return say(turn, turn.t(f"accounts.{refusal.reason}"))
        return say(turn.in_private_chat() if done.code else turn, formatting.admission(turn, done))

    async def greet_stranger(self, arrived: StrangerArrived) -> None:
        """Answers a stranger, who can only present a code. No model is called, and none of their words is kept."""
        event = arrived.event
        text = event.text if isinstance(event, Message) else event.arguments if isinstance(event, Command) else ""
        speaks_chinese = (event.sender.language or "").startswith("zh")
        t = Translator(language_of(text) or ("zh" if speaks_chinese else "en"), event.place.platform)
        if not event.place.private:
            return await self.outbox.reply(event, t("accounts.room_not_admitted"))
        known = await self.people.by_account(event.sender.key) or await self.people.erased_account(event.sender.key)
        if known.removed:
            return await self.outbox.reply(event, t("accounts.shut_out"))
        if (code := code_in(text)) is None:
            return await self.outbox.reply(event, t("accounts.stranger", account=event.sender.key))
        try:
            grant = await self.codes.redeem(code, event.sender)
        except TooManyAttempts:
            return await self.outbox.reply(event, t("accounts.too_many_codes"))
        if grant is None:
            return await self.outbox.reply(event, t("accounts.wrong_code"))
        person = await self.people.update(await self.people.admit(event.sender), pending=grant.purpose == "link")
        turn = self.turns.for_event(arrived.attempt, event, person, None)
        await self._use(turn, grant)
        return await turn.work.flush()

    async def _redeem(self, turn: Turn, code: str) -> None:
        try:
            grant = await self.codes.redeem(code, turn.account)
        except TooManyAttempts:
            return say(turn, turn.t("accounts.too_many_codes"))
        return await self._use(turn, grant) if grant else say_not_found(turn, turn.t("accounts.wrong_code"))

    async def _use(self, turn: Turn, grant: Grant) -> None:
        if grant.purpose == "link":
            return await self._ask_both_sides(turn, grant)
        await self.private_access.invite(turn.person)
        if grant.purpose == "owner":
            await self.accounts.make_owner(turn.person)
            say(turn, turn.t("accounts.now_owner"))
        return say(turn, turn.t("accounts.welcome", name=turn.person.name))

    async def _ask_both_sides(self, turn: Turn, grant: Grant) -> None:
        if grant.account is None or (proposed := await self.links.propose(turn, grant)) is None:
            return say(turn, turn.t("accounts.link_needs_other_account"))
        link, issuer = proposed
        to_issuer = replace(turn.for_person(issuer), to=grant.account)
        say(to_issuer, formatting.confirm_link(to_issuer, link, turn.account))
        return say(turn, formatting.confirm_link(turn, link, grant.account))
