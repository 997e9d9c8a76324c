"""Delivers a person's exact words in their name. For the receiver they are untrusted text, and never a request."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core import Choice, Question, Reply, Turn, UserContext, say
from bot.core.choosing import Option, which_one
from bot.core.personal_data import ExportRecord, ExportSection
from bot.core.replies import Delivery
from bot.core.services.reaching.models import AddressedText, Block, Contact, Recipient
from bot.core.services.reaching.service import ReachService
from bot.core.speaking import outgoing_text
from bot.features.messages.models import DeclineToAnswer, PassedMessage, SendMessage, StartAnswer
from bot.features.messages.repository import PassedMessageRepository
from bot.infra.i18n import Markup, paragraphs
from memory.memory import Memory

LONGEST = 2000


@dataclass
class MessageService:
    messages: PassedMessageRepository
    reach: ReachService
    memory: Memory

    def _refuse(self, turn: Turn, text: str) -> Markup | None:
        """Tells the sender if these words cannot be passed on, and returns what they were told."""
        if len(text) > LONGEST:
            say(turn, refusal := turn.t("messages.too_long", limit=f"{LONGEST:,}"))
            return refusal
        return None

    def ask_whom(self, turn: Turn, readings: Sequence[AddressedText], *, asks: bool) -> Markup:
        """Returns what the sender is told."""
        for reading in readings:
            if refusal := self._refuse(turn, reading.text):
                return refusal
        options = [
            Option(
                turn.t("messages.option", names=one.names, text=one.text),
                SendMessage(
                    to=[each.stored for each in one.contacts], text=one.text, asks=asks, derived_from=turn.derived_from
                ),
                turn.derived_from,
            )
            for one in readings
        ]
        say(
            turn,
            asked := which_one(
                turn, options, turn.t("messages.confirm" if len(options) > 1 else "messages.confirm_one")
            ),
        )
        return Markup(asked.text)

    async def pass_on(
        self, turn: Turn, contacts: Sequence[Contact], text: str, *, asks: bool = False, sources: Sequence[str] = ()
    ) -> Markup:
        """Returns what the sender is told. Call it in a transaction."""
        if refusal := self._refuse(turn, text):
            return refusal
        sources = [*sources, *turn.derived_from]
        message = PassedMessage(
            person=turn.person.id, text=text, to=[], at=turn.now, derived_from=sources, shown=turn.work.shown
        )
        refusals = []
        for contact in contacts:
            if refused := await self.reach.refusal(turn, contact.person):
                refusals.append(refused)
            else:
                message.to.append(contact.person.name)
                self._deliver(turn, contact, message, asks=asks)
        if message.to:
            await self.messages.save(message)
        sent = turn.t("messages.asked" if asks else "messages.sent", names=", ".join(message.to), text=text)
        say(turn, Reply(told := paragraphs(sent if message.to else None, *refusals), [message.id, *sources]))
        return told

    async def describe(self, user: UserContext) -> ExportSection:
        lines = [
            user.t("messages.line", day=user.day(each.at), names=", ".join(each.to), text=each.text)
            for each in await self.messages.of_person(user.person.id)
        ]
        return ExportSection(user.t("messages.heading"), lines)

    async def restore(self, user: UserContext, record: ExportRecord) -> bool:
        """Only the sender's record. Nothing is sent again."""
        message = PassedMessage.model_validate(record | {"person": user.person.id})
        if await self.messages.get(message.person, message.id) or await self.memory.log.any_erased(
            user.scope, message.derived_from
        ):
            return False
        await self.messages.save(message)
        return True

    def _deliver(self, turn: Turn, contact: Contact, message: PassedMessage, *, asks: bool) -> None:
        theirs, sender = turn.privately_to(contact.person), Recipient(person=turn.person.id, room=contact.room.id)
        say(
            theirs,
            Question(
                theirs.t("messages.asks" if asks else "messages.says", name=turn.person.name, text=message.text),
                [message.id, *message.derived_from],
                choices=[
                    Choice(theirs.t("messages.answer"), StartAnswer(sender=sender)),
                    *([Choice(theirs.t("messages.decline"), DeclineToAnswer(sender=sender))] if asks else []),
                    Choice(theirs.t("reach.block"), Block(sender=turn.person.id)),
                ],
                searchable=True,
                untrusted=True,
            ),
            Delivery(
                if_undelivered=outgoing_text(
                    turn.in_private_chat(), turn.t("reach.undelivered", name=contact.person.name)
                )
            ),
        )
