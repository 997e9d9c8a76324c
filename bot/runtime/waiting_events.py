"""The events that wait in a conversation behind the turn that is running."""

from dataclasses import dataclass

from adapters.events import Message
from bot.infra.jobs import Job, Queue
from bot.infra.jobs.inbox import Arrival
from memory.text.secrets import find_secrets


@dataclass(frozen=True)
class WaitingEvent:
    job: Job
    arrival: Arrival

    @property
    def plain_message(self) -> Message | None:
        """The event, if it is text that another turn can log. Otherwise it needs a turn of its own.

        Only a message's own turn refuses it for passing a limit, reads its attachments or holds back a secret in it.
        """
        event = self.arrival.event
        if self.arrival.excess or not isinstance(event, Message):
            return None
        return None if event.attachments or event.unread or find_secrets(event.text) else event


async def waiting_behind(queue: Queue, job: Job, limit: int) -> list[WaitingEvent]:
    """Returns the next events in the job's conversation, oldest first."""
    return [WaitingEvent(each, Arrival.model_validate(each.payload)) for each in await queue.behind(job, limit)]
