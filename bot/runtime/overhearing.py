"""Logs what Kith overhears in a room. Messages that have piled up are logged together, in one transaction."""

from dataclasses import dataclass
from itertools import takewhile

from adapters.events import Message
from bot.core import EventBus, MessageLogged, Turn
from bot.infra.jobs import Job, Queue
from bot.infra.jobs.inbox import Arrival
from bot.runtime.authentication import Authenticator

_MOST = 100


@dataclass
class Overhearing:
    authenticator: Authenticator
    queue: Queue
    events: EventBus

    async def log(self, turn: Turn) -> None:
        """Finishes the turn."""
        behind = await self.queue.behind(turn.job, _MOST)
        messages = list(takewhile(bool, map(_overheard, behind)))
        others = await self.authenticator.regulars(turn, [message for message in messages if message])
        said = [each for each in (turn, *others) if each.text.strip()]

        async def log() -> None:
            for each in said:
                assert isinstance(each.event, Message)
                await each.log_event(each.event, each.text)
            if others:
                await self.queue.absorb(turn.job, behind[: len(others)])
            await self.events.publish(MessageLogged(said[-1]))

        await turn.work.commit_and_finish(log if said else None)


def _overheard(job: Job) -> Message | None:
    arrival = Arrival.model_validate(job.payload)
    event = arrival.event
    return event if isinstance(event, Message) and not (arrival.excess or event.addressed or event.group) else None
