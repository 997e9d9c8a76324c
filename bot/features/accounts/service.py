"""What a stranger can do: present a code. They cause no model call, and nothing that they say is kept."""

from collections.abc import Awaitable, Callable

from adapters.events import Command, Message, Outgoing
from bot.core.container import Core
from bot.core.turn import Event, Turn
from bot.features.accounts.repository import Grant, TooManyAttempts, code_in
from bot.infra.i18n import Markup, Translator, language_of
from bot.infra.jobs import JobAttempt
from bot.infra.jobs.outbox import OutboxMessage
from bot.infra.records import new_id


class Welcome:
    def __init__(self, core: Core, use_grant: Callable[[Turn, Grant], Awaitable[None]]) -> None:
        self._core = core
        self._use_grant = use_grant

    async def greet(self, run: JobAttempt, event: Event) -> None:
        await run.step(lambda: self._greet(run, event), last=True)

    async def _greet(self, run: JobAttempt, event: Event) -> None:
        text = event.text if isinstance(event, Message) else event.arguments if isinstance(event, Command) else ""
        t = Translator(
            language_of(text) or ("zh" if (event.sender.language or "").startswith("zh") else "en"),
            event.place.platform,
        )
        code = code_in(text)
        if not event.place.private:
            return await self._tell(event, t("people.room_not_admitted"))
        known = await self._core.people.by_account(event.sender.key)
        if code is None or (known and known.removed):
            return await self._tell(event, t("people.stranger", account=event.sender.key))
        try:
            grant = await self._core.codes.redeem(code, event.sender)
        except TooManyAttempts:
            return await self._tell(event, t("people.too_many_codes"))
        if grant is None:
            return await self._tell(event, t("people.wrong_code"))
        turn = Turn(self._core, run, await self._core.people.admit(event.sender), event.place, None, event)
        await self._core.people.update(turn.person, pending=grant.purpose == "link")
        await self._use_grant(turn, grant)
        return await turn.flush()

    async def _tell(self, event: Event, text: Markup) -> None:
        message = Outgoing(key=new_id(), to=event.place, text=text, addressee=event.sender)
        await self._core.outbox.post(OutboxMessage(message=message))
