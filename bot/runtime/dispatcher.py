"""Takes a stored event to its answer: a command, a button, an open question, a shortcut or the agent."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import partial

from adapters.events import (
    BotMessage,
    Command,
    Deletion,
    Edit,
    Incoming,
    Message,
    Press,
    Reaction,
    ReactionsCleared,
    ReadersChanged,
    RoomMoved,
)
from bot.core import EventBus, Turn, say
from bot.core.events import KithMentioned, MessageLogged, RequestEdited
from bot.core.identity.repository import RoomRepository
from bot.core.registry import PluginRegistry
from bot.core.services.data_changes.models import RetractMessage
from bot.core.services.data_changes.service import DataChangeService
from bot.core.services.people.platform_cache import PlatformOutage
from bot.core.services.people.room_changes import RoomChanges
from bot.core.services.questions import AnswerRouter
from bot.core.services.reading.service import ReadingService
from bot.core.speaking import say_if_resumed
from bot.core.turn import NotAllowed, UserEvent
from bot.infra.database import detached
from bot.infra.jobs import JobAttempt
from bot.infra.jobs.inbox import Arrival
from bot.infra.jobs.outbox import Channels
from bot.infra.models import Models
from bot.runtime.agent.agent import Agent
from bot.runtime.authentication import Authenticator
from bot.runtime.grouping import MessageGrouper
from bot.runtime.handlers import RuntimeHandlers
from bot.runtime.other_bots import BotMessageLog
from bot.runtime.overhearing import Overhearing
from bot.runtime.overtaking import Overtaking
from bot.runtime.reactions import ReactionLog
from memory import Entry
from memory.memory import Memory
from memory.text.matching import Keywords

_TYPING_AFTER_SECONDS = 0.25  # A quicker answer needs no typing indicator.
_TYPING_EVERY_SECONDS = 4.5


@dataclass
class Dispatcher:
    authenticator: Authenticator
    grouper: MessageGrouper
    overhearing: Overhearing
    overtaking: Overtaking
    reactions: ReactionLog
    other_bots: BotMessageLog
    registry: PluginRegistry
    questions: AnswerRouter
    agent: Agent
    events: EventBus
    data_changes: DataChangeService
    rooms: RoomRepository
    memory: Memory
    channels: Channels
    models: Models
    room_changes: RoomChanges
    reading: ReadingService
    handlers: RuntimeHandlers

    async def dispatch(self, attempt: JobAttempt) -> None:
        arrival = Arrival.model_validate(attempt.job.payload)
        try:
            await self._dispatch(attempt, arrival)
        except PlatformOutage as outage:  # A turn that waited for the platform would hold up its whole conversation.
            await attempt.commit(partial(self._report_outage, arrival.event, outage), finish=True)

    async def _report_outage(self, event: Incoming, outage: PlatformOutage) -> None:
        if not await self.handlers.tell_sender(event, outage.worded):
            raise outage

    async def _dispatch(self, attempt: JobAttempt, arrival: Arrival) -> None:
        event = arrival.event if arrival.excess else await self.grouper.join_parts(attempt, arrival.event)
        if isinstance(event, RoomMoved):
            return await attempt.commit(lambda: self.rooms.move(event.place, event.to), finish=True)
        if isinstance(event, ReadersChanged):
            return await self.room_changes.apply(attempt, event)
        if isinstance(event, Reaction | ReactionsCleared):
            return await self.reactions.note(attempt, event)
        if isinstance(event, BotMessage):
            return await self.other_bots.note(attempt, event)
        if isinstance(event, Deletion):
            return await self.data_changes.retract_deleted(attempt, event)
        if (turn := await self.authenticator.authenticate(attempt, event)) is None:
            return None
        if arrival.excess:
            _refuse(turn.unlogged, arrival.excess)
            return await turn.work.commit_and_finish()
        if arrival.source_entry:
            if not (said := await self.memory.log.get(turn.scope, [arrival.source_entry])):
                return None
            turn.work.entries[turn.scope] = said[0]
        else:
            turn = await self.registry.through_gates(replace(turn, cleared=arrival.cleared))
        if not turn.work.finished:
            try:
                await self._handle(turn, event)
            except NotAllowed as refusal:
                say(turn, refusal.text)
        return await turn.work.commit_and_finish()

    async def _handle(self, turn: Turn, event: UserEvent) -> None:
        if isinstance(event, Edit):
            return await turn.work.commit_and_finish(lambda: self._edit(turn, event))
        if isinstance(event, Message) and not event.addressed:
            return await self.overhearing.log(turn)
        if turn.person.left and not self._is_open_to_leavers(event):
            return await self._from_leaver(turn)
        with self._typing(event), self.overtaking.allowed(turn.work.job):
            if turn.attachments:
                await say_if_resumed(turn)
            match event:
                case Message():
                    return await self._message(turn, event)
                case Command():
                    return await self._command(turn, event)
                case Press():
                    return await self._press(turn, event)

    def _is_open_to_leavers(self, event: UserEvent) -> bool:
        command = self.registry.commands.get(event.name) if isinstance(event, Command) else None
        return isinstance(event, Press) or bool(command and command.for_leavers)

    async def _from_leaver(self, turn: Turn) -> None:
        """Someone who has left their last room can still send an invitation code, or confirm an erasure."""
        is_code = self.registry.is_code(turn, turn.text) and await self.registry.run_shortcut(turn)
        if not (is_code or await self.questions.confirm_in_words(turn)):
            say(turn.unlogged, turn.t("turn.left"))

    async def _message(self, turn: Turn, event: Message) -> None:
        for kind in event.unread:
            say(turn, turn.t(f"turn.unread_{kind}"))
        if event.unread and not (turn.text.strip() or turn.attachments):
            return None
        for read in self.registry.attachment_readers if turn.attachments else ():
            before, turn = turn.text, await read(turn)
            if turn.text != before:  # A voice note has become words, which may hold a secret.
                turn = await self.registry.through_gates(turn)
            if turn.work.finished:
                return None
        if turn.own_words != turn.text.rstrip():  # Quoted or forwarded words answer no question and match no shortcut.
            return await self.agent.converse(turn)
        if await self.questions.answer_in_words(turn) or await self.registry.run_shortcut(turn):
            return None
        if not self.models.can.use_tools_now and await self.questions.answer_by_label(turn):
            return None
        if not turn.text.strip():
            return say(turn, turn.t("turn.nothing_to_read"))
        if turn.room:
            await self.events.publish(KithMentioned(turn))
        return None if turn.work.finished else await self.agent.converse(turn)

    async def _command(self, turn: Turn, event: Command) -> None:
        commands = self.registry.commands
        if command := commands.get(event.name):
            reader = turn.in_private_chat() if command.private else turn
            if command.uses_facts and (warning := await self.reading.catch_up(reader)):
                say(reader.unlogged, warning)
            typed = f"/{event.name} {event.arguments}".strip()
            await command.invoke(replace(turn, request=typed), event.arguments)
        elif close := get_close_matches(event.name, commands, n=1, cutoff=0.7):
            say(turn, turn.t("turn.did_you_mean", name=close[0]))
        elif turn.room is None or event.concealed:  # In a room, the command may be meant for another bot.
            say(turn, turn.t("turn.unknown_command"))

    async def _press(self, turn: Turn, event: Press) -> None:
        if not await self.questions.answer_by_button(turn, event.data):
            say(turn, turn.t("turn.button_not_yours" if turn.room else "turn.button_spent", name=turn.person.name))

    async def _edit(self, turn: Turn, event: Edit) -> None:
        log, where = self.memory.log, (turn.scope, turn.conversation, event.message_id)
        change = RetractMessage(
            person=turn.person.id, room=turn.scope.room, conversation=turn.conversation, message_id=event.message_id
        )
        change.edited = True
        if await log.edit(*where, turn.text, turn.cleared):
            await self.events.publish(MessageLogged(turn))
        elif not await self.events.publish(RequestEdited(turn, entries := await log.of_message(*where))):
            if not any(_is_edited_away(entry, turn.text) for entry in entries):
                return
            say(turn.in_private_chat(), turn.t("turn.edit_taken_back"))
            change.edited = False
        await self.data_changes.submit_for(turn, change)

    @contextmanager
    def _typing(self, event: Message | Command | Press) -> Iterator[None]:
        async def keep_typing() -> None:
            await asyncio.sleep(_TYPING_AFTER_SECONDS)
            while True:
                await self.channels[event.place.platform].show_typing(event.place, event.message_id)
                await asyncio.sleep(_TYPING_EVERY_SECONDS)

        typing = detached(keep_typing())
        try:
            yield
        finally:
            typing.cancel()


def _is_edited_away(entry: Entry, new_text: str) -> bool:
    """Whether an edit has removed words that the person gave to a command. The command is not run again.

    An entry that starts with a slash is Kith's own note of the command, and not the person's words.
    """
    is_their_wording = entry.role == "command" and not entry.text.startswith("/")
    return is_their_wording and not Keywords.of(entry.text).occur_in(new_text)


def _refuse(turn: Turn, excess: str) -> None:
    if excess == "rate":
        say(turn, turn.t("turn.too_fast", limit=turn.settings.max_messages_per_minute))
    elif not isinstance(turn.event, Message) or turn.event.addressed:
        say(turn, turn.t("turn.too_long", limit=f"{turn.settings.max_message_characters:,}"))
