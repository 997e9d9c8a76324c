"""Delivers a person's exact words in their name. For the receiver they are untrusted text, and never a request."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core import Person, PersonRepository, Turn, UserContext
from bot.core.identity.models import Contact
from bot.core.personal_data import ExportRecord, ExportSection
from bot.core.ports import SharedThing
from bot.core.services.reaching.service import ReachService
from bot.core.services.shared.models import PRIVATE, Fields, ThingChange
from bot.core.services.shared.service import SharedThingService
from bot.features.messages.delivery import deliver
from bot.features.messages.models import PassedMessage, PassedOn
from bot.features.messages.repository import PassedMessageRepository
from memory.memory import Memory


@dataclass
class MessageService:
    messages: PassedMessageRepository
    reach: ReachService
    memory: Memory
    people: PersonRepository
    shared: SharedThingService

    async def pass_on(self, turn: Turn, contacts: Sequence[Contact], text: str, sources: list[str]) -> PassedOn:
        """Call it in a transaction."""
        message = PassedMessage(
            person=turn.person.id, text=text, to=[], at=turn.now, derived_from=sources, shown=turn.work.shown
        )
        refusals = []
        for contact in contacts:
            if refused := await self.reach.refusal(turn, contact):
                refusals.append(refused)
            else:
                message.to.append(contact.person.name)
                deliver(turn, contact, message)
        if message.to:
            await self.messages.save(message)
            await self.shared.record_irreversible(turn, "sent_message")
        return PassedOn(message, refusals)

    async def set_blocked(self, turn: Turn, sender: Person, *, blocked: bool) -> None:
        """The sender counts as the maker, so that their erasure takes their name out of the journal."""
        thing = SharedThing(kind="block", id=sender.id, room=PRIVATE, maker=sender.id, title=sender.name)
        before, after = await self.read_block(turn, thing), {"blocked": blocked}
        if before != after:
            await self.write_block(turn, thing, after)
            await self.shared.record(turn, ThingChange(thing, "add" if blocked else "remove", before, after))

    async def read_block(self, turn: Turn, thing: SharedThing) -> Fields:
        sender = await self.people.get(thing.id)
        return {"blocked": await self.reach.has_blocked(turn.person, sender)} if sender else {}

    async def write_block(self, turn: Turn, thing: SharedThing, fields: Fields) -> None:
        if sender := await self.people.get(thing.id):
            await (self.reach.block if fields["blocked"] else self.reach.unblock)(turn, sender)

    async def describe(self, user: UserContext) -> ExportSection:
        lines = [
            user.t("messages.line", day=user.day(message.at), names=", ".join(message.to), text=message.text)
            for message in await self.messages.of_person(user.person.id)
        ]
        return ExportSection(user.t("messages.heading"), lines)

    async def restore(self, user: UserContext, record: ExportRecord) -> bool:
        """Restores only the sender's record, and sends nothing again."""
        message = PassedMessage.model_validate(record | {"person": user.person.id})
        is_known = await self.messages.get(message.person, message.id)
        if is_known or await self.memory.log.any_erased(user.scope, message.derived_from):
            return False
        await self.messages.save(message)
        return True
