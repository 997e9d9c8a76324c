"""From a stored event to its answer."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from difflib import get_close_matches

from adapters.events import Command, Deletion, Edit, Message, Outgoing, Press, RoomMoved
from bot.core.container import Core
from bot.core.erasure import erase_message
from bot.core.plugin import Action, ChatCommand, Feature, Pass
from bot.core.questions.models import OFFERS, Offer, offer_id
from bot.core.turn import Turn
from bot.features.memory.learning import learn_soon
from bot.infra.i18n import Translator
from bot.infra.jobs import Job, JobAttempt, JobHandler
from bot.infra.jobs.inbox import Arrival, turn_lane
from bot.infra.jobs.outbox import OutboxMessage
from bot.infra.records import Records, new_id
from bot.runtime.authentication import Door
from memory.storage.store import detached

_TYPING_AFTER_SECONDS = 0.25  # a quicker answer is its own sign of life
_TYPING_EVERY_SECONDS = 4.5


class Dispatcher:
    def __init__(self, core: Core, door: Door, converse: Callable[[Turn], Awaitable[None]]) -> None:
        self._core = core
        self._door = door
        self._converse = converse
        self._offers = Records(core.store, OFFERS, Offer)

    def feature(self) -> Feature:
        return Feature(
            jobs={"turn": JobHandler(self._take, give_up=self._apologise)},
            commands={"stop": ChatCommand(self._stop, personal=False)},
            actions={"dismiss": Action(self._dismiss)},
            owned=[OFFERS],
        )

    async def _take(self, run: JobAttempt) -> None:
        arrival = Arrival.model_validate(run.job.payload)
        event = arrival.event
        if isinstance(event, RoomMoved):
            return await run.step(lambda: self._core.rooms.move(event.place, event.to), last=True)
        if isinstance(event, Deletion):
            return await erase_message(self._core, event)
        if (turn := await self._door.open(run, event)) is None:
            return None
        match event:
            case _ if arrival.excess:
                self._refuse(turn, arrival.excess)
            case Edit():
                await self._edit(turn, event)
            case Message(addressed=False):
                await self._overhear(turn)
            case Message():
                with self._typing(event):
                    await self._message(turn)
            case Command():
                with self._typing(event):
                    await self._command(turn, event)
            case Press():
                with self._typing(event):
                    await self._press(turn, event)
        return await turn.finish()

    async def _message(self, turn: Turn) -> None:
        for intake in self._core.features.each(lambda feature: feature.intake):
            if turn.attachments and not turn.run.finished:
                await intake(turn)
        if turn.run.finished or await self._answers_question(turn):
            return None
        for shortcut in self._core.features.each(lambda feature: feature.shortcut):
            if deed := shortcut(turn, turn.text):
                with suppress(Pass):
                    return await deed()
        if turn.text.strip():
            await self._converse(turn)
        else:
            turn.say(turn.t("turn.nothing_to_read"))

    async def _answers_question(self, turn: Turn) -> bool:
        awaited = turn.person.awaited
        if awaited is None or awaited.conversation != (turn.conversation if turn.room else None):
            return False

        async def spend() -> None:
            if turn.person.awaited in (awaited, None):
                await self._core.people.update(turn.person, awaited=None)

        action, is_open = self._core.features.actions[awaited.action], turn.now < awaited.until
        with suppress(Pass):
            if is_open:
                await turn.act(action, awaited.arguments, spend)
                return True
        if not (is_open and action.patient):
            await spend()
        return False

    async def _command(self, turn: Turn, event: Command) -> None:
        commands = self._core.features.commands
        if event.name in commands:
            await turn.command(event.name, event.arguments)
        elif close := get_close_matches(event.name, commands, n=1, cutoff=0.7):
            turn.say(turn.t("turn.did_you_mean", name=close[0]))
        elif turn.room is None or event.concealed:  # in a room it may be another bot's
            turn.say(turn.t("turn.unknown_command"))

    async def _press(self, turn: Turn, event: Press) -> None:
        offer = await self._offers.get(turn.person.id, offer_id(event.data))
        choice = offer.chosen(event.data) if offer else None
        if offer is None or choice is None:
            return turn.say(
                turn.t("turn.button_not_yours" if turn.room else "turn.button_spent", name=turn.person.name)
            )
        action = self._core.features.actions[choice.action]
        return await turn.act(action, choice.arguments, lambda: self._offers.delete(offer))

    async def _overhear(self, turn: Turn) -> None:
        async def keep() -> None:
            await turn.log()
            await learn_soon(turn)

        if turn.text.strip():
            await turn.finish(keep)

    async def _edit(self, turn: Turn, event: Edit) -> None:
        async def keep() -> None:
            if await self._core.memory.log.edit(turn.scope, turn.conversation, event.message_id, event.text):
                await learn_soon(turn)

        await turn.finish(keep)

    def _refuse(self, turn: Turn, excess: str) -> None:
        settings = self._core.settings
        if excess == "rate":
            turn.say(turn.t("turn.too_fast", limit=settings.max_messages_per_minute))
        elif not isinstance(turn.event, Message) or turn.event.addressed:
            turn.say(turn.t("turn.too_long", limit=f"{settings.max_message_characters:,}"))

    async def _stop(self, turn: Turn, _: str) -> None:
        assert turn.event is not None
        stopped = await self._core.queue.interrupt(
            turn_lane(turn.event.place), {"event.sender.id": turn.event.sender.id}
        )
        for on_stop in self._core.features.each(lambda feature: feature.on_stop):
            stopped |= await on_stop(turn)
        turn.say(turn.t("turn.stopped" if stopped else "turn.nothing_to_stop"))

    async def _dismiss(self, turn: Turn, _: object) -> None:
        turn.say(turn.t("turn.left_alone"))

    async def _apologise(self, job: Job) -> None:
        event = Arrival.model_validate(job.payload).event
        if isinstance(event, Command | Press) or (isinstance(event, Message) and event.addressed):
            person = await self._core.people.by_account(event.sender.key)
            text = Translator(person.language if person else "en")("turn.failed")
            await self._core.outbox.post(
                OutboxMessage(message=Outgoing(key=new_id(), to=event.place, text=text, addressee=event.sender))
            )

    @contextmanager
    def _typing(self, event: Message | Command | Press) -> Iterator[None]:
        async def keep_typing() -> None:
            await asyncio.sleep(_TYPING_AFTER_SECONDS)
            while True:
                await self._core.channels[event.place.platform].show_typing(event.place, event.message_id)
                await asyncio.sleep(_TYPING_EVERY_SECONDS)

        typing = detached(keep_typing())
        try:
            yield
        finally:
            typing.cancel()
