"""What the runtime itself answers: /stop, a Cancel button, and a turn that failed for good."""

from collections.abc import Callable
from dataclasses import dataclass

from adapters.events import Command, Incoming, Message, Press
from bot.core import Dismiss, EventBus, PersonRepository, Turn, say
from bot.core.events import StopRequested
from bot.infra.i18n import Language, Translator
from bot.infra.jobs import Job, Queue
from bot.infra.jobs.inbox import Arrival, turn_lane
from bot.infra.jobs.job import opaque
from bot.infra.jobs.outbox import Outbox
from bot.runtime.overtaking import lane_ahead_of


@dataclass
class RuntimeHandlers:
    queue: Queue
    outbox: Outbox
    people: PersonRepository
    events: EventBus

    async def stop(self, turn: Turn, _: str) -> None:
        assert turn.event is not None
        lane, from_sender = turn_lane(turn.event.place), {"event.sender.id": turn.event.sender.id}
        stopped = await self.queue.interrupt(lane, from_sender)
        stopped |= await self.queue.interrupt(lane_ahead_of(opaque(lane)), from_sender)
        stopped |= await self.events.publish(StopRequested(turn))
        say(turn, turn.t("turn.stopped" if stopped else "turn.nothing_to_stop"))

    async def dismiss(self, turn: Turn, _: Dismiss) -> None:
        say(turn, turn.t("turn.left_alone"))

    async def apologise(self, job: Job) -> None:
        event = Arrival.model_validate(job.payload).event
        await self.tell_sender(event, lambda language: Translator(language)("turn.failed"))

    async def tell_sender(self, event: Incoming, worded: Callable[[Language], str]) -> bool:
        """Answers an event whose turn has failed. Returns False, and says nothing, if it was not addressed to Kith."""
        if not (isinstance(event, Command | Press) or (isinstance(event, Message) and event.addressed)):
            return False
        person = await self.people.by_account(event.sender.key)
        await self.outbox.reply(event, worded(person.language if person else "en"))
        return True
