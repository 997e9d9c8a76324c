"""Keeps a restored queue from repeating what has been sent or answered since the backup."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

from adapters.events import Account, Command, Edit, Message, Outgoing, Place, Press
from bot.core import PersonRepository
from bot.core.registry import PluginRegistry
from bot.infra.i18n import Translator
from bot.infra.jobs import Job, Queue, pools
from bot.infra.jobs.inbox import Arrival, JobInbox
from bot.infra.jobs.outbox import Outbox, OutboxMessage
from bot.infra.jobs.restored import PAST_RUNS_KEY, PastRuns, RestoredQueue
from bot.infra.ledger.jobs import JobsDone
from bot.infra.owned import new_id
from memory.clock import Clock


@dataclass
class SettledJobs:
    """Counts by "done", "unknown" and "waiting". A timer that is not yet due is "ahead"."""

    messages: Counter[str] = field(default_factory=Counter)
    timers: Counter[str] = field(default_factory=Counter)
    skipped_history: dict[str, datetime] = field(default_factory=dict)


@dataclass
class JobSettlement:
    restored: RestoredQueue
    queue: Queue
    inbox: JobInbox
    outbox: Outbox
    people: PersonRepository
    registry: PluginRegistry
    clock: Clock

    async def settle(self, done: JobsDone, *, keep_messages: bool) -> SettledJobs:
        """With `keep_messages`, those that the ledger says nothing of are taken to be still waiting."""
        settled, lanes_notified, lanes_served = SettledJobs(), set[str](), set[str]()
        handlers = [each for plugin in self.registry.plugins for each in plugin.jobs]
        skippable = {each.payload.stored_as for each in handlers if each.skip}
        async for job in self.restored.open_jobs():
            reached = done.in_lane(job.lane)
            if is_done := reached is not None and reached >= job.created_at:
                lanes_served.add(job.lane)
            if job.kind in skippable:
                settled.timers[await self._settle_timer(job, done)] += 1
            elif job.pool == pools.DATA_CHANGES and is_done:
                await self.restored.change_payload(job, when_done=[], back_to=[])
            elif _is_overheard(job):
                # It was logged, perhaps in a batch with the job before it, and may have been erased since.
                if job.lane in lanes_served:
                    await self._drop(job)
            elif waiting := await self._who_waits(job):
                state = "done" if is_done else "waiting" if done.since or keep_messages else "unknown"
                settled.messages[state] += 1
                if state != "waiting":
                    await self._drop(job)
                if state == "unknown" and job.lane not in lanes_notified:
                    lanes_notified.add(job.lane)
                    await self._tell(*waiting, job.kind)
        for job in await self.queue.running():
            await self.queue.release(job, blameless=True)
        await self.queue.hurry(pools.DATA_CHANGES)
        for platform in await self.restored.platforms_with_history():
            if until := done.heard_on(platform) if done.since else self.clock.now():
                await self.inbox.skip_history(platform, until)
                settled.skipped_history[platform] = until
        return settled

    async def _settle_timer(self, job: Job, done: JobsDone) -> str:
        """Notes on a timer what it did since the backup. Its handler's `skip` acts on that when it next runs."""
        now, due = self.clock.now(), job.not_before or job.created_at

        def if_since_backup(at: datetime | None) -> datetime | None:
            return at if at and (at >= due or (done.since and at > done.since)) else None

        ran_at = done.in_lane(job.lane)
        past = PastRuns(
            ran_at=ran_at if ran_at and ran_at >= due else None,
            sent_at=if_since_backup(done.reminder_sent(job.payload.get("id", ""))),
            unknown_until=now if due <= now and not done.since else None,
        )
        if past == PastRuns():
            return "waiting" if due <= now else "ahead"
        await self.restored.change_payload(job, **{PAST_RUNS_KEY: past.model_dump()})
        return "done" if past.ran_at or past.sent_at else "unknown"

    async def _who_waits(self, job: Job) -> tuple[Place | Account, str | None] | None:
        """Returns the chat and the person, if the job sends or answers a message."""
        if job.kind == "send":
            return OutboxMessage.model_validate(job.payload).message.to, job.person
        event = Arrival.model_validate(job.payload).event if job.kind == "turn" else None
        if not isinstance(event, Message | Command | Press):
            return None
        person = await self.people.by_account(event.sender.key)
        return event.place, person.id if person else None

    async def _drop(self, job: Job) -> None:
        await self.queue.discard({"lane": job.lane, "key": job.key})

    async def _tell(self, to: Place | Account, id: str | None, kind: str) -> None:
        if person := await self.people.get(id) if id else None:
            t = Translator(person.language, to.platform)
            text = t("turn.maybe_unanswered" if kind == "turn" else "turn.maybe_unsent")
            await self.outbox.post(OutboxMessage(message=Outgoing(key=new_id(), to=to, text=text), person=person.id))


def _is_overheard(job: Job) -> bool:
    event = Arrival.model_validate(job.payload).event if job.kind == "turn" else None
    return isinstance(event, Edit) or (isinstance(event, Message) and not event.addressed)
