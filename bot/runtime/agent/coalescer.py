"""Messages that pile up behind a turn. They join it, so that they get one answer."""

from adapters.events import Message
from bot.core.turn import Turn
from bot.infra.jobs import Job
from bot.infra.jobs.inbox import Arrival
from memory import Entry

_MOST = 20


class Followers:
    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._taken: dict[str, Job] = {}
        self._closed: set[str] = set()

    async def take(self) -> list[Entry]:
        """Log the same person's next plain messages, up to the first that needs a turn of its own."""
        turn, entries = self._turn, []
        for job in await turn.core.queue.behind(turn.run.job, _MOST) if turn.event else ():
            if job.key in self._taken:
                continue
            message = self._plain_message(Arrival.model_validate(job.payload))
            if message is None:
                break
            entries.append(await turn.observe(message, message.text))
            self._taken[job.key] = job
        return entries

    async def close(self) -> None:
        """Call it in the transaction that records what became of them."""
        core = self._turn.core
        if jobs := [job for key, job in self._taken.items() if key not in self._closed]:
            await core.queue.absorb(self._turn.run.job, jobs)
            core.store.after_commit(lambda: self._closed.update(job.key for job in jobs))

    def _plain_message(self, arrival: Arrival) -> Message | None:
        turn, event = self._turn, arrival.event
        if arrival.excess or not isinstance(event, Message) or event.attachments or not event.addressed:
            return None
        if event.place.conversation != turn.conversation:  # a room's task, resumed from a private chat
            return None
        shortcuts = turn.core.features.each(lambda feature: feature.shortcut)
        spoken_for = turn.person.awaited or any(shortcut(turn, event.text) for shortcut in shortcuts)
        return event if turn.event and event.sender.key == turn.event.sender.key and not spoken_for else None
