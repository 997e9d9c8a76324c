"""Carries out what a person has decided about words that were held back."""

from dataclasses import dataclass

from adapters.events import Command, Edit, Message
from bot.core import Turn, say
from bot.core.services.data_changes.notes import ErasureNotes
from bot.features.secrets import formatting
from bot.features.secrets.models import DecideSecret, HeldWords
from bot.features.secrets.service import SecretService, labelled_values
from bot.infra.jobs import Queue, pools
from bot.infra.jobs.inbox import Arrival, turn_lane
from bot.infra.keyring import Keyring, KeyUnavailable
from bot.infra.owned import new_id
from memory import Scope
from memory.memory import Memory
from memory.text.secrets import masked
from memory.text.secrets.naming import is_only_a_mark


@dataclass
class SecretDecisions:
    service: SecretService
    keyring: Keyring
    queue: Queue
    notes: ErasureNotes
    memory: Memory

    async def decide(self, turn: Turn, chosen: DecideSecret) -> None:
        try:
            held = HeldWords.model_validate_json(await self.keyring.open(chosen.held))
        except KeyUnavailable as error:  # the buttons come again, since the key may yet be put back
            return say(turn, formatting.what_to_do(turn, turn.t("secrets.cannot_open", cause=str(error)), chosen.held))
        if chosen.decision == "clear":
            return await self._clear(turn, held)
        if chosen.decision == "seal":
            say(
                turn,
                formatting.sealed(
                    turn, await self.service.seal(turn, held.room, labelled_values(held.text, held.found))
                ),
            )
        else:
            say(turn, turn.t("secrets.forgotten"))
        # Also when it is sealed, since the value may be forgotten later, while a backup has only this question.
        await self.notes.write_applied("secret", turn.person, [chosen.held])
        if _has_more_to_do(held.event, rest := masked(held.text, held.found)):
            await self._go_on(turn, held, rest, ())
        return None

    async def _clear(self, turn: Turn, held: HeldWords) -> None:
        if isinstance(event := held.event, Edit):
            scope = Scope(turn.person.id, held.room)
            logged = await self.memory.log.of_message(scope, event.place.conversation, event.message_id)
            if masked(held.text, held.found) not in [entry.text for entry in logged if not entry.superseded]:
                return say(turn, turn.t("secrets.changed_since"))
            say(turn, turn.t("secrets.restored"))
        return await self._go_on(turn, held, held.text, tuple(each.value for each in held.found))

    async def _go_on(self, turn: Turn, held: HeldWords, text: str, cleared: tuple[str, ...]) -> None:
        """The words get a turn of their own, with all its usual checks."""
        changes: dict[str, object] = {"id": new_id(), "arguments" if isinstance(held.event, Command) else "text": text}
        if held.from_a_program and turn.event:
            changes |= {"place": turn.event.place, "sender": turn.event.sender}
        event = held.event.model_copy(update=changes)
        arrival, pool = Arrival(event=event, cleared=cleared), pools.turns(event.place.platform)
        await self.queue.push(turn_lane(event.place), "turn", arrival.model_dump(), pool=pool, key=event.id)


def _has_more_to_do(event: Message | Command | Edit, rest: str) -> bool:
    """An edit has been logged with its marks already, and words that only told the secret need no other answer."""
    if isinstance(event, Edit):
        return False
    only_tells = isinstance(event, Message) or event.name == "remember"
    return bool(event.attachments) or not (only_tells and is_only_a_mark(rest))
