"""Logs what Kith overhears in a room. Messages that have piled up are logged together, in one transaction."""

from dataclasses import dataclass, replace

from adapters.events import Message
from bot.core import EventBus, Person, PersonRepository, Turn
from bot.core.events import MessageLogged, MessagesOverheard
from bot.core.turn_log import log_event
from bot.infra.jobs import Job, Queue
from bot.runtime.authentication import Authenticator
from bot.runtime.waiting_events import waiting_behind

_BATCH_SIZE = 100


@dataclass
class Overhearing:
    authenticator: Authenticator
    people: PersonRepository
    queue: Queue
    events: EventBus

    async def log(self, turn: Turn) -> None:
        """Logs the turn's message and the overheard ones behind it, and finishes the turn."""
        backlog = await self._backlog(turn)
        with_text = [each for each in (turn, *(later for _, later in backlog)) if each.text.strip()]

        async def log() -> None:
            entries = []
            for each in with_text:
                assert isinstance(each.event, Message)
                entries.append(await log_event(each, each.event, each.text))
            await self.queue.absorb(turn.work.job, [job for job, _ in backlog])
            await self.events.publish(MessageLogged(with_text[-1]))
            await self.events.publish(MessagesOverheard(with_text[-1], entries))

        await turn.work.commit_and_finish(log if with_text else None)

    async def _backlog(self, turn: Turn) -> list[tuple[Job, Turn]]:
        """Returns the waiting messages up to the first that needs a job of its own. Their turns commit with `turn`."""
        backlog = []
        senders: dict[str, Person | None] = {}
        for waiting in await waiting_behind(self.queue, turn.work.job, _BATCH_SIZE):
            message = waiting.plain_message
            if message is None or message.addressed or message.group or message.place != turn.to:
                break
            if message.sender.key not in senders:
                senders[message.sender.key] = await self._admit_member(turn, message)
            if (sender := senders[message.sender.key]) is None:
                break
            backlog.append((waiting.job, replace(turn, person=sender, event=message, text=message.text)))
        return backlog

    async def _admit_member(self, turn: Turn, message: Message) -> Person | None:
        """Returns None for someone who is new to the room, because erasing their data would not stop this job."""
        person = await self.people.by_account(message.sender.key)
        if person is None or turn.scope.room not in person.rooms:
            return None
        return await self.authenticator.admit_sender(turn.work.attempt, message, person, turn.room)
