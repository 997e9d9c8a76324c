"""Kith acting for one person in one place. What it says is held, and committed together with what it did."""

from collections.abc import Awaitable, Callable, Sequence
from copy import copy
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Self, TypeVar

from adapters.events import Account, Attachment, Command, Edit, Message, Outgoing, Place, Press, Upload
from bot.core.container import Core
from bot.core.context import Address, Asker
from bot.core.identity.models import Room
from bot.core.identity.repository import Awaited, Person
from bot.core.plugin import Action, Arguments, Deed, Pass
from bot.core.questions.models import KEPT, OFFERS, Choice, Offer
from bot.infra.i18n import Markup, escaped
from bot.infra.jobs import JobAttempt, JobHandler, Postpone, pools
from bot.infra.jobs.outbox import OutboxMessage
from bot.infra.models import Image
from bot.infra.records import Records, new_id
from memory import Entry, Item, Scope
from memory import Message as Logged
from memory.types import Role

T = TypeVar("T")
Event = Message | Command | Edit | Press

_ANSWER_WITHIN = timedelta(hours=12)
_DELAYED = timedelta(minutes=1)
_WHILE_SHUT_OUT = timedelta(hours=6)


@dataclass
class _Held:
    letters: list[OutboxMessage] = field(default_factory=list)
    offers: list[Offer] = field(default_factory=list)
    logged: list[tuple[Scope, Logged]] = field(default_factory=list)

    def become(self, other: "_Held") -> None:
        self.letters, self.offers, self.logged = [*other.letters], [*other.offers], [*other.logged]


class Turn(Asker):
    def __init__(
        self,
        core: Core,
        run: JobAttempt,
        person: Person,
        to: Place | Account,
        room: Room | None,
        event: Event | None = None,
    ) -> None:
        super().__init__(core, person, to, room)
        self.run = run
        self.event = event
        self.text = event.text if isinstance(event, Message | Edit) else ""
        self.images: list[Image] = []
        self.by_voice = False
        self.entry: Entry | None = None
        self.origin = self  # where the person spoke, if this turn answers somewhere else
        self.tools_done: list[str] = []  # for checking what a model then claims
        self.recalled: Sequence[Item] = ()  # for citing what a model drew on
        self.drew_on_before: Sequence[str] = ()  # what the last reply here rested on
        self._held = _Held()
        self._spend: Deed | None = None

    @classmethod
    async def at(cls, core: Core, run: JobAttempt, address: Address) -> Self | None:
        """A turn for a job. None if the person has gone since; while they are only shut out, the job waits."""
        person = await core.people.get(address.person)
        room = await core.rooms.get(address.room) if address.room else None
        if person is None or (address.room and room is None):
            return None
        if person.removed:
            raise Postpone(_WHILE_SHUT_OUT.total_seconds())
        to = address.to
        if room and isinstance(to, Place) and to.key != room.place.key:
            to = room.place
        elif room is None and to.key not in (*person.chats, *(account.key for account in person.accounts)):
            # That account has been unlinked since.
            to = person.accounts[0]
        return cls(core, run, person, to, room)

    @property
    def attachments(self) -> tuple[Attachment, ...]:
        return self.event.attachments if isinstance(self.event, Message | Command) else ()

    @property
    def said_at(self) -> datetime:
        """After downtime, "tomorrow" and "in an hour" still count from when they were written."""
        now = self.now
        return self.event.at.astimezone(now.tzinfo) if self.event and now - self.event.at > _DELAYED else now

    @property
    def concealed(self) -> bool:
        """The room did not see what the person typed."""
        return isinstance(self.event, Command) and self.event.concealed

    @property
    def rests_on(self) -> list[str]:
        return [self.entry.id] if self.entry else []

    def privately(self) -> Self:
        """This turn, in the person's private chat."""
        if self.room is None:
            return self
        turn = copy(self)
        turn.to, turn.room, turn.entry = self.account, None, None
        return turn

    def towards(self, person: Person) -> Self:
        """A turn for someone else in the same room, whose words are committed with this one's."""
        if person.id == self.person.id:
            return self
        turn = copy(self)
        turn.person, turn.event, turn.entry, turn.origin = person, None, None, turn
        if self.room is None:
            turn.to = person.account_on(self.to.platform)
        return turn

    def say(
        self,
        text: str,
        *choices: Choice,
        rests_on: Sequence[str] | None = None,
        details: dict[str, str | int | float] | None = None,
        upload: Upload | None = None,
        ping: bool = False,
        about: str | None = None,
        rewrites: str | None = None,
        key: str | None = None,
    ) -> None:
        """Text that is not `Markup` is shown as it is.

        With `rests_on` it also goes in the log, as part of the talk, and is erased with any of those ids.
        For `about`, `rewrites` and `key`, see `OutboxMessage`.
        """
        offer = Offer(person=self.person.id, choices=list(choices), rests_on=[*self.rests_on, *(rests_on or ())])
        message = Outgoing(
            key=key or new_id(),
            to=self.to,
            text=escaped(text),
            buttons=offer.buttons,
            addressee=self.account,
            ping=self.account if ping and self.room else None,
            upload=upload,
        )
        otherwise = self._other_ways(message) if about or self.origin.room else ()
        self._held.letters.append(
            OutboxMessage(message=message, person=self.person.id, about=about, otherwise=otherwise, rewrites=rewrites)
        )
        if choices:
            self._held.offers.append(offer)
        if rests_on is not None:
            self.record("assistant", text, rests_on, details)

    def record(
        self, role: Role, text: str, rests_on: Sequence[str], details: dict[str, str | int | float] | None = None
    ) -> None:
        """Add something of Kith's own to the log, at the next commit."""
        sources = tuple(dict.fromkeys([*self.rests_on, *rests_on]))
        logged = self._logged(new_id(), str(text), role, rests_on=sources, details=details or {})
        self._held.logged.append((self.scope, logged))

    async def log(self, role: Role = "person", text: str | None = None) -> Entry | None:
        """Put the person's message in the log, once. Only the role `person` is learned from."""
        if self.entry is None and isinstance(self.event, Message | Command):
            self.entry = await self.observe(self.event, self.text if text is None else text, role)
        return self.entry

    async def observe(self, event: Message | Command, text: str, role: Role = "person") -> Entry:
        addressed = not isinstance(event, Message) or event.addressed
        said = self._logged(event.message_id, text, role, at=event.at, speaker=self.person.name, addressed=addressed)
        return (await self.core.memory.log.observe(self.scope, said))[0]

    async def expect(self, action: str, arguments: Arguments) -> None:
        """Offer the person's next message here to `action`, which raises `Pass` if it is no answer."""
        conversation = self.conversation if self.room else None
        awaited = Awaited(
            action=action, arguments=arguments, conversation=conversation, until=self.now + _ANSWER_WITHIN
        )
        await self.core.people.update(self.person, awaited=awaited)

    async def confirm(self, question: str, yes: Choice, no: Choice) -> None:
        """Ask about what the person has just requested. A typed yes or no does as well as a button."""
        self.say(question, yes, no)
        await self.expect("confirm", {"offer": self._held.offers[-1].id, "at": self.now, "asked": self.rests_on})

    async def later(
        self,
        timer: str,
        kind: str,
        payload: Arguments,
        at: datetime,
        *,
        pool: str = pools.BACKGROUND,
        never_later: bool = False,
    ) -> None:
        """Set a timer for an `errand` on behalf of this person, in this place."""
        payload = payload | {"for": self.address.model_dump(exclude_defaults=True)}
        await self.core.queue.schedule(
            timer, kind, payload, at, pool=pool, person=self.person.id, never_later=never_later
        )

    async def command(self, name: str, arguments: str = "") -> None:
        command = self.core.features.commands[name]
        turn = self.privately() if command.personal else self
        await turn.perform(lambda: command.run(turn, arguments.strip()), atomic=command.atomic)

    async def act(self, action: Action, arguments: Arguments, spend: Deed) -> None:
        """Run an action. Its last step also `spend`s the button or the question that led to it."""
        self._spend = spend
        try:
            await self.perform(lambda: action.run(self, arguments), atomic=action.atomic)
        finally:
            self._spend = None

    async def step(self, work: Callable[[], Awaitable[T]], *, last: bool = False) -> T:
        """Commit `work` with all that has been said. It may be run again, and must do nothing slow."""
        held, entry, person = copy(self._held), self.entry, dict(vars(self.person))

        def rewind() -> None:
            self._held.become(held)
            self.entry = entry
            vars(self.person).update(person)

        async def with_words() -> T:
            rewind()
            if last and self._spend:
                await self._spend()
            result = await work()
            await self.flush()
            return result

        try:
            return await self.run.step(with_words, last=last)
        except Exception:
            rewind()
            raise

    async def finish(self, work: Callable[[], Awaitable[object]] | None = None) -> None:
        """The last step. After it, this does nothing."""
        if self.run.finished:
            return
        if work or self._spend or self._held != _Held():
            await self.step(work or self.flush, last=True)
        else:
            await self.run.finish()  # one write needs no transaction

    async def flush(self) -> None:
        """Write what has been said. Call it only inside a transaction."""
        held = copy(self._held)
        self._held.become(_Held())
        for offer in held.offers:
            await Records(self.core.store, OFFERS, Offer).save(offer, keep=KEPT)
        for letter in held.letters:
            await self.core.outbox.post(letter)
        for scope in dict.fromkeys(scope for scope, _ in held.logged):
            await self.core.memory.log.observe(scope, *(logged for where, logged in held.logged if where == scope))

    def not_found(self, wording: Markup) -> None:
        """A command says so. Plain language that only looked like one goes on to the model.

        But not from a room: whether Kith then answers there would show what it knows in private.
        """
        if isinstance(self.event, Message) and self.origin is self:
            raise Pass
        self.say(wording)

    async def perform(self, work: Callable[[], Awaitable[None]], *, atomic: bool) -> None:
        """Do all the rest of the turn's work."""
        if not atomic:
            await work()
        await self.finish(work if atomic else None)

    def _other_ways(self, message: Outgoing) -> tuple[Outgoing, ...]:
        """A private message may go to the person's other private chats. A room hears at most that there was one."""
        if self.room:
            return ()
        accounts = [account for account in self.person.accounts if account.platform != self.to.platform]
        reachable = [account for account in accounts if account.platform in self.core.settings.platforms]
        ways = [message.model_copy(update={"to": account, "addressee": account}) for account in reachable]
        if self.origin.room and self.origin.event:
            notice = self.t("turn.open_private_chat", name=self.person.name)
            ways.append(Outgoing(key=new_id(), to=self.origin.to, text=notice, addressee=self.account))
        return tuple(ways)

    def _logged(self, message_id: str, text: str, role: Role, **more: Any) -> Logged:
        return Logged(
            conversation=self.conversation, message_id=message_id, text=text, role=role, zone=self.zone, **more
        )


def errand(core: Core, work: Callable[[Turn, Arguments], Awaitable[None]], *, atomic: bool = True) -> JobHandler:
    """A job done for a person. Its payload has their `Address` under "for"."""

    async def run(run: JobAttempt) -> None:
        if turn := await Turn.at(core, run, Address.model_validate(run.job.payload["for"])):
            await turn.perform(lambda: work(turn, run.job.payload), atomic=atomic)

    return JobHandler(run)
