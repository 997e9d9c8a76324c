"""Learning from what was imported: what it would cost, and doing it a little at a time."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from bot.core.context import Asker
from bot.infra.i18n import Markup, Translator
from bot.infra.models import Tier
from bot.infra.records import Owned, Records, owned
from memory import Message, SecretRefused

WAITING_NOTES = owned("waiting_notes")

_NOTES_AT_ONCE = 5
_ROUNDS_AT_ONCE = 6
# A call's fixed part (instructions, schema, what is known) and its answer, in tokens.
_EXTRACTING, _JUDGING, _ANSWER = 1500, 700, 120
_MESSAGES_A_CALL, _MESSAGES_A_FACT, _CHARACTERS_A_TOKEN = 20, 2, 3


class WaitingNote(Owned):
    """Its id is that of the log entry which is to become a fact."""


@dataclass(frozen=True)
class Estimate:
    waiting: int
    calls: int
    tokens: int
    dollars: float | None

    def worded(self, t: Translator) -> Markup:
        cost = t("moving.no_price") if self.dollars is None else t("moving.price", dollars=f"{self.dollars:,.2f}")
        return t(
            "moving.estimate", count=f"{self.waiting:,}", calls=f"{self.calls:,}", tokens=f"{self.tokens:,}", cost=cost
        )


class Studies:
    """Changes are not announced one by one, since years of them would bury the chat. /memory shows open questions."""

    def __init__(self, asker: Asker) -> None:
        self._core, self._scope = asker.core, asker.scope
        self._notes = Records(asker.core.store, WAITING_NOTES, WaitingNote)

    @property
    def has_model(self) -> bool:
        return self._core.models.background_tier is not Tier.NONE

    async def put_aside(self, notes: list[Message]) -> None:
        async def keep() -> None:
            for entry in await self._core.memory.log.observe(self._scope, *notes):
                await self._notes.save(WaitingNote(id=entry.id, person=entry.person, rests_on=[entry.id]))

        if notes:
            await self._core.store.transaction(keep)

    async def estimate(self) -> Estimate:
        talk = await self._core.memory.log.backlog(self._scope)
        notes = await self._notes.collection.count_documents({"person": self._scope.person})
        extractions = notes + talk.days + talk.messages // _MESSAGES_A_CALL
        judgments = notes + talk.messages // _MESSAGES_A_FACT
        read = extractions * _EXTRACTING + judgments * _JUDGING + talk.characters // _CHARACTERS_A_TOKEN
        written = (extractions + judgments) * _ANSWER
        model = self._core.settings.memory_model or self._core.models.name
        dollars = await asyncio.to_thread(_price, model, read, written) if read and self.has_model else None
        return Estimate(notes + talk.messages, extractions + judgments, read + written, dollars)

    async def advance(self, *, with_model: bool) -> bool:
        """Do a few model calls' worth. False once nothing is left. Raises `ModelUnavailable`.

        Without a model, notes become facts as they stand, and talk goes on waiting.
        """
        memory, scope = self._core.memory, self._scope
        notes = await self._notes.find({"person": scope.person}, limit=_NOTES_AT_ONCE)
        for note in notes:
            for entry in await memory.log.get(scope, [note.id]):
                with suppress(SecretRefused, ValueError):
                    await (
                        memory.remember(scope, entry.text, entry)
                        if with_model
                        else memory.remember_as_given(scope, entry)
                    )
            await self._notes.delete(note)
        if not notes and with_model and (conversation := await memory.log.next_in_backlog(scope)):
            await memory.learn(scope, conversation, rounds=_ROUNDS_AT_ONCE)
            return True
        return bool(notes)


def _price(model: str, read: int, written: int) -> float | None:
    from genai_prices import Usage, calc_price

    # A million at once would be priced as one very long prompt.
    share = max(1, read // 10_000)
    try:
        usage = Usage(input_tokens=read // share, output_tokens=written // share)
        return share * float(calc_price(usage, model.partition(":")[2]).total_price)
    except LookupError:
        return None
