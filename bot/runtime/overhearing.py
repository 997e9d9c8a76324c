"""Logs what Kith overhears in a room. Messages that have piled up are logged together, in one transaction."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from adapters.events import Message
from bot.core import EventBus, Turn
from bot.core.events import MessageLogged
from bot.infra.jobs import Job, Queue
from bot.infra.jobs.inbox import Arrival
from bot.runtime.authentication import Authenticator
from memory.text.secrets import find_secrets

_MOST = 100


@dataclass
class Overhearing:
    authenticator: Authenticator
    queue: Queue
    events: EventBus

    async def log(self, turn: Turn) -> None:
        """Finishes the turn."""
        behind = await self.queue.behind(turn.job, _MOST)
        others = await self.authenticator.regulars(turn, list(_overheard_first(behind)))
        said = [each for each in (turn, *others) if each.text.strip()]

        async def log() -> None:
            for each in said:
                assert isinstance(each.event, Message)
                await each.log_event(each.event, each.text)
            await self.queue.absorb(turn.job, behind[: len(others)])
            await self.events.publish(MessageLogged(said[-1]))

        await turn.work.commit_and_finish(log if said else None)


def _overheard_first(jobs: Iterable[Job]) -> Iterator[Message]:
    """Up to the first job that is anything else."""
    for job in jobs:
        arrival = Arrival.model_validate(job.payload)
        event = arrival.event
        if not isinstance(event, Message) or arrival.excess or event.addressed or event.group:
            return
        if find_secrets(event.text):  # only a turn of its own passes the gates
            return
        yield event
