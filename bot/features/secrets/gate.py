"""Stops what looks like a credential before it is logged or sent to a model, and asks the person who said it."""

import asyncio
from dataclasses import dataclass, replace
from typing import TypeVar

from adapters.events import Command, Edit, Message, Place
from bot.core import Reply, Turn, UserContext, say
from bot.core.registry import PluginRegistry
from bot.features.secrets import formatting
from bot.features.secrets.models import HeldWords
from bot.features.secrets.service import SecretService
from bot.infra.i18n import paragraphs, shortened
from bot.infra.keyring import Keyring, KeyUnavailable
from bot.infra.owned import new_id
from memory.memory import Memory
from memory.text.secrets import MARK, FoundSecret, find_secrets, masked
from memory.text.secrets.naming import labels_of

_SEARCHED_IN_A_THREAD = 4000
_QUOTED_CHARACTERS = 120

U = TypeVar("U", bound=UserContext)


@dataclass
class SecretGate:
    service: SecretService
    keyring: Keyring
    registry: PluginRegistry
    memory: Memory

    async def check(self, turn: Turn) -> Turn:
        """Holds back or masks the secrets in a turn. Text with nothing like a secret costs no call to the database."""
        match event := turn.event:
            case Command() if (command := self.registry.commands.get(event.name)) and not command.takes_secrets:
                turn, found = await self.find_uncleared(turn, event.arguments)
                if found:
                    await self._hold(turn.in_private_chat() if event.concealed else turn, event, found)
            case Message(addressed=True):
                turn = await self._without_quoted_secrets(turn, event)
                turn, found = await self.find_uncleared(turn, turn.text)
                if found and not self._goes_to_a_code_reader(turn):
                    assert isinstance(turn.event, Message)
                    await self._hold(turn, turn.event.model_copy(update={"text": turn.text, "group": None}), found)
            case Message() | Edit():
                turn, found = await self.find_uncleared(turn, turn.text)
                if found:
                    await self._ask_privately(turn, event, found)
                    turn = replace(turn, text=masked(turn.text, found))
        return turn

    async def find_uncleared(self, user: U, text: str) -> tuple[U, list[FoundSecret]]:
        """Returns the secrets to ask about, and the user with those that they cleared earlier added to `cleared`."""
        is_long = len(text) > _SEARCHED_IN_A_THREAD
        found = await asyncio.to_thread(find_secrets, text) if is_long else find_secrets(text)
        if known := await self.memory.log.cleared(user.scope, {secret.value for secret in found} - {*user.cleared}):
            user = replace(user, cleared=(*user.cleared, *known))
        return user, [secret for secret in found if secret.value not in user.cleared]

    async def question_for_program(self, user: UserContext, name: str, arguments: str) -> Reply:
        """Asks about a secret that another program passed on. The words are held as the equivalent command."""
        id, nowhere = new_id(), Place(platform="", chat="", private=True)
        command = Command(
            id=id, message_id=id, place=nowhere, at=user.now, sender=user.account, name=name, arguments=arguments
        )
        user, found = await self.find_uncleared(user, arguments)
        held = HeldWords(event=command, found=found, room=None, from_a_program=True)
        return await self._question(user, held, "secrets.held")

    async def _hold(self, turn: Turn, event: Message | Command | Edit, found: list[FoundSecret]) -> None:
        say(turn, await self._question(turn, HeldWords(event=event, found=found, room=turn.scope.room), "secrets.held"))
        await turn.work.commit_and_finish()

    async def _ask_privately(self, turn: Turn, event: Message | Edit, found: list[FoundSecret]) -> None:
        """Asks in private about words that wait for no answer. They are logged masked, and an edit can restore them."""
        if isinstance(event, Edit) and not await self._should_ask_about(turn, event, found):
            return
        fields = {"id": event.id, "place": event.place, "at": event.at, "sender": event.sender}
        edit = Edit(**fields, message_id=event.message_id, text=turn.text)
        # The question quotes a room's words, which must not outlive that message in the private log.
        private, held = turn.in_private_chat().unlogged, HeldWords(event=edit, found=found, room=turn.scope.room)
        say(private, await self._question(private, held, "secrets.left_out"))

    async def _should_ask_about(self, turn: Turn, edit: Edit, found: list[FoundSecret]) -> bool:
        """Returns False for an edit of a message that Kith never heard, or whose secrets it has already sealed."""
        logged = await self.memory.log.of_message(turn.scope, turn.conversation, edit.message_id)
        if not any(entry.role == "person" for entry in logged):
            return False
        return not {secret.value for secret in found} <= await self.service.decrypted_values(turn.scope)

    async def _question(self, user: UserContext, held: HeldWords, wording: str) -> Reply:
        labels = shortened(", ".join(filter(None, labels_of(held.text, held.found))), _QUOTED_CHARACTERS)
        question = user.t(wording, where=user.t("secrets.where", labels=labels) if labels else "")
        try:
            sealed = await self.keyring.seal(held.model_dump_json())
        except KeyUnavailable as error:
            return Reply(user.t("secrets.cannot_hold", cause=str(error)))
        audience = user.t("secrets.ask_for_room" if held.room else "secrets.ask_for_you")
        return formatting.what_to_do(user, paragraphs(question, audience), sealed)

    async def _without_quoted_secrets(self, turn: Turn, event: Message) -> Turn:
        """Masks the secrets in a quoted message, which may have been held back or may show a sealed value."""
        if not (quoted := event.quoted):
            return turn
        # A value may have been shown here from a room that can no longer be used, and these are only taken out.
        usable = (await self.service.visibility.scope(turn)).other_rooms if event.addressed else []
        sealed = await self.service.decrypted_values(replace(turn.scope, readable=(*usable, *turn.person.rooms)))
        for value in sorted(sealed, key=len, reverse=True):
            quoted = quoted.replace(value, MARK)
        _, found = await self.find_uncleared(turn, quoted)
        return replace(turn, event=event.model_copy(update={"quoted": masked(quoted, found)}))

    def _goes_to_a_code_reader(self, turn: Turn) -> bool:
        is_only_typed = not turn.attachments and turn.own_words == turn.text.rstrip()
        return is_only_typed and self.registry.is_code(turn, turn.own_words)
