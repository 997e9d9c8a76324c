"""Messages on their way out. They are committed with whatever caused them, and sent in order until they arrive."""

import asyncio
from collections.abc import Mapping
from datetime import timedelta

from pydantic import BaseModel

from adapters.channel import Channel
from adapters.events import Account, InDoubt, Outgoing, Place, Refused, TryLater
from bot.infra.jobs import pools
from bot.infra.jobs.attempt import JobAttempt, JobHandler, PermanentError, Postpone
from bot.infra.jobs.queue import Queue
from bot.infra.metrics import SENDS

_PATIENCE = timedelta(days=3)
_SPLIT_IN_A_THREAD = 8000
_DOUBTS = 3  # a repeat is better than a loss, but a flood is not


class OutboxMessage(BaseModel):
    message: Outgoing
    person: str | None = None
    about: str | None = None  # the id of the reminder that it delivers
    otherwise: tuple[Outgoing, ...] = ()  # tried in turn if the platform refuses the message
    rewrites: str | None = None  # letters that give the same name here share one message, edited in place


class Outbox:
    def __init__(self, queue: Queue, channels: Mapping[str, Channel]) -> None:
        self._queue = queue
        self._channels = channels
        self.handlers = {"send": JobHandler(self._deliver)}

    async def post(self, letter: OutboxMessage) -> None:
        to, payload = letter.message.to, letter.model_dump(exclude_defaults=True)
        first_of_its_name = letter.rewrites if letter.message.key == letter.rewrites else None
        await self._queue.push(
            _lane(to), "send", payload, pool=pools.sends(to.platform), key=first_of_its_name, person=letter.person
        )

    async def undelivered(self, person: str) -> list[OutboxMessage]:
        return [
            OutboxMessage.model_validate(job.payload) for job in await self._queue.dead(person) if job.kind == "send"
        ]

    async def _deliver(self, run: JobAttempt) -> None:
        letter = OutboxMessage.model_validate(run.job.payload)
        platform = letter.message.to.platform
        try:
            await run.finish(await self._send(run, letter))
        except TryLater as error:
            SENDS.labels(platform, "later").inc()
            if self._queue.clock.now() - run.job.created_at < _PATIENCE:
                raise Postpone(error.seconds) from None
            await self._fall_back(run, letter, error)
        except InDoubt as error:
            SENDS.labels(platform, "in_doubt").inc()
            if (doubts := run.job.payload.get("doubts", 0)) < _DOUBTS:
                await run.note({"doubts": doubts + 1})
                raise Postpone(4**doubts) from None
            await self._fall_back(run, letter, error)
        except Refused as error:
            SENDS.labels(platform, "refused").inc()
            await self._fall_back(run, letter, error)

    async def _send(self, run: JobAttempt, letter: OutboxMessage) -> str | None:
        message, message_id = letter.message, None
        channel = self._channels[message.to.platform]
        if letter.rewrites and letter.rewrites != message.key:
            earlier = await self._queue.result(_lane(message.to), letter.rewrites)
            message = message.model_copy(update={"replaces": earlier})
        long = len(message.text) > _SPLIT_IN_A_THREAD
        parts = await asyncio.to_thread(channel.split, message) if long else channel.split(message)
        for index in range(run.job.payload.get("parts_sent", 0), len(parts)):
            message_id = await channel.send(parts[index])
            SENDS.labels(channel.platform, "sent").inc()
            if index + 1 < len(parts):
                await run.note({"parts_sent": index + 1})
        return message_id

    async def _fall_back(self, run: JobAttempt, letter: OutboxMessage, error: Exception) -> None:
        if not letter.otherwise:
            raise PermanentError(f"{letter.message.to.platform}: {error}")
        another = letter.model_copy(update={"message": letter.otherwise[0], "otherwise": letter.otherwise[1:]})
        await run.step(lambda: self.post(another), last=True)


def _lane(to: Place | Account) -> str:
    return f"send:{to.conversation if isinstance(to, Place) else to.key}"
