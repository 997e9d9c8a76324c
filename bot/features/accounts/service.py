"""Letting people and rooms in."""

from dataclasses import dataclass, replace

from adapters.events import Command, Message, Place
from bot.core import EventBus, Person, PersonRepository, Room, Turn, say, say_not_found
from bot.core.events import AccessChanged, PersonErasureStarted, StrangerArrived
from bot.core.identity.repository import RoomRepository
from bot.core.services.data_changes.notes import ErasureNotes
from bot.core.turn_factory import TurnFactory
from bot.features.accounts.linking import LinkService
from bot.features.accounts.models import Grant, TooManyAttempts, code_in
from bot.features.accounts.repository import CodeRepository
from bot.infra.database import Transactions
from bot.infra.i18n import Translator, language_of
from bot.infra.jobs import Queue, pools
from bot.infra.jobs.outbox import Outbox
from bot.infra.settings import Settings


@dataclass
class AccountService:
    settings: Settings
    codes: CodeRepository
    people: PersonRepository
    rooms: RoomRepository
    links: LinkService
    turns: TurnFactory
    outbox: Outbox
    queue: Queue
    notes: ErasureNotes
    events: EventBus
    transactions: Transactions

    async def needs_owner(self) -> bool:
        return not self.settings.owners and not await self.people.anyone_paired()

    async def invite(self, turn: Turn) -> None:
        code = await self.codes.issue("invite", turn.person.id)
        say(turn.in_private_chat(), turn.t("accounts.invitation", code=code))

    async def revoke_invitations(self, turn: Turn) -> None:
        await self.codes.revoke(purpose="invite")
        say(turn, turn.t("accounts.invitations_revoked"))

    async def admit_room(self, room: Room, admitted: bool) -> None:
        await self.rooms.save(room.model_copy(update={"admitted": admitted, "listening": room.listening and admitted}))
        await self._resume_jobs()

    async def admit_workspace(self, place: Place, admitted: bool) -> None:
        await self.rooms.admit_workspace(place, admitted)
        await self._resume_jobs()

    async def set_removed(self, person: Person, removed: bool) -> None:
        """Shut a person out, or let them back in."""

        async def change() -> None:
            await self.people.update(person, removed=removed, paired=person.paired and not removed)
            await self.notes.write_applied("shut_out" if removed else "let_in", person)
            await self.events.publish(AccessChanged(person.id))
            await self._resume_jobs()

        if removed != person.removed:
            await self.transactions.transaction(change)

    async def redeem(self, turn: Turn, code: str) -> None:
        try:
            grant = await self.codes.redeem(code, turn.account)
        except TooManyAttempts:
            return say(turn, turn.t("accounts.too_many_codes"))
        return await self._use(turn, grant) if grant else say_not_found(turn, turn.t("accounts.wrong_code"))

    async def greet_stranger(self, arrived: StrangerArrived) -> None:
        """All that a stranger can do is present a code. They cause no model call, and none of their words is kept."""
        event = arrived.event
        text = event.text if isinstance(event, Message) else event.arguments if isinstance(event, Command) else ""
        speaks_chinese = (event.sender.language or "").startswith("zh")
        t = Translator(language_of(text) or ("zh" if speaks_chinese else "en"), event.place.platform)
        if not event.place.private:
            return await self.outbox.reply(event, t("accounts.room_not_admitted"))
        known = await self.people.by_account(event.sender.key) or await self.people.erased_account(event.sender.key)
        if (code := code_in(text)) is None or known.removed:
            return await self.outbox.reply(event, t("accounts.stranger", account=event.sender.key))
        try:
            grant = await self.codes.redeem(code, event.sender)
        except TooManyAttempts:
            return await self.outbox.reply(event, t("accounts.too_many_codes"))
        if grant is None:
            return await self.outbox.reply(event, t("accounts.wrong_code"))
        turn = self.turns.for_event(arrived.attempt, event, await self.people.admit(event.sender), None)
        turn = replace(turn, person=await self.people.update(turn.person, pending=grant.purpose == "link"))
        await self._use(turn, grant)
        return await turn.work.flush()

    async def revoke_codes(self, erasure: PersonErasureStarted) -> None:
        for id in erasure.ids:
            await self.codes.revoke(person=id)

    async def _resume_jobs(self) -> None:
        """Jobs wait while their person or room is shut out. Those that still are go back to waiting."""
        for pool in (pools.TIMED, pools.TASKS, pools.BACKGROUND):
            await self.queue.hurry(pool)

    async def _use(self, turn: Turn, grant: Grant) -> None:
        if grant.purpose == "link":
            return await self.links.propose(turn, grant)
        if grant.purpose == "owner":
            turn = replace(turn, person=await self.people.update(turn.person, paired=True))
            await self.codes.revoke(purpose="owner")
            say(turn, turn.t("accounts.now_owner"))
        return say(turn, turn.t("accounts.welcome", name=turn.person.name))
