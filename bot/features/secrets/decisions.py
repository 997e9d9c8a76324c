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

    async def decide(self, turn: Turn, button: DecideSecret) -> None:
        try:
            held = HeldWords.model_validate_json(await self.keyring.open(button.held))
        except KeyUnavailable as error:  # The buttons come again, since the key may yet be put back.
            return say(turn, formatting.what_to_do(turn, turn.t("secrets.cannot_open", cause=str(error)), button.held))
        if button.decision == "clear":
            return await self._clear(turn, held)
        if button.decision == "seal":
            sealing = await self.service.seal(turn, held.room, labelled_values(held.text, held.found))
            say(turn, formatting.sealed(turn, sealing))
        else:
            say(turn, turn.t("secrets.forgotten"))
        # Sealing is noted too, since the value may be forgotten later while a backup still holds this question.
        await self.notes.write_applied("secret", turn.person, [button.held])
        if _needs_a_turn(held.event, rest := masked(held.text, held.found)):
            await self._resume(turn, held, rest, ())
        return None

    async def _clear(self, turn: Turn, held: HeldWords) -> None:
        if isinstance(event := held.event, Edit):
            scope = Scope(turn.person.id, held.room)
            logged = await self.memory.log.of_message(scope, event.place.conversation, event.message_id)
            if masked(held.text, held.found) not in [entry.text for entry in logged if not entry.superseded]:
                return say(turn, turn.t("secrets.changed_since"))
            say(turn, turn.t("secrets.restored"))
        return await self._resume(turn, held, held.text, tuple(secret.value for secret in held.found))

    async def _resume(self, turn: Turn, held: HeldWords, text: str, cleared: tuple[str, ...]) -> None:
        """Queues the words as a turn of their own, with all its usual checks."""
        changes: dict[str, object] = {"id": new_id(), "arguments" if isinstance(held.event, Command) else "text": text}
        if held.from_a_program and turn.event:
            changes |= {"place": turn.event.place, "sender": turn.event.sender}
        event = held.event.model_copy(update=changes)
        arrival, pool = Arrival(event=event, cleared=cleared), pools.turns(event.place.platform)
        await self.queue.push(turn_lane(event.place), "turn", arrival.model_dump(), pool=pool, key=event.id)


def _needs_a_turn(event: Message | Command | Edit, rest: str) -> bool:
    """Returns False for an edit, which is logged already, and for words that did nothing but give the secret."""
    if isinstance(event, Edit):
        return False
    is_statement = isinstance(event, Message) or event.name == "remember"
    return bool(event.attachments) or not (is_statement and is_only_a_mark(rest))
