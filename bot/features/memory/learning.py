"""Learning from what people say, after the reply has gone, and tidying memory afterwards."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from cachetools import LRUCache

from adapters.events import Message
from bot.core import EventBus, Scheduler, Turn, UserContext
from bot.core.events import MessageLogged, NameNotFound, SpaceIdle
from bot.core.services.reading import waits
from bot.core.services.reading.service import ReadingService
from bot.features.memory.models import Learn, TidyMemory
from bot.infra.database import Transactions
from bot.infra.jobs import Postpone, pools
from bot.infra.models import Models
from memory.memory import Memory

_WAIT_SECONDS = 90  # It leaves half a minute for the calls, so that a quiet room is acted on within two minutes.
_STARTER_WAIT_SECONDS = 4  # Its calls cost nothing.
_TIDY_EVERY = timedelta(minutes=15)
_IDLE_AFTER = timedelta(hours=1)
_CLOSE_ENOUGH = timedelta(minutes=1)  # Timers that were set this recently are left as they are.
_REMEMBERED_SPACES = 5000


@dataclass
class LearningJobs:
    memory: Memory
    models: Models
    scheduler: Scheduler
    reading: ReadingService
    events: EventBus
    transactions: Transactions

    def __post_init__(self) -> None:
        self._tidy_set_at = LRUCache[str, datetime](_REMEMBERED_SPACES)

    async def learn_soon(self, logged: MessageLogged) -> None:
        """Sets the timer for learning. The job waits on if the place turns out to be busy."""
        turn = logged.turn
        await self.tidy_later(turn)
        # An earlier attempt may have logged more.
        is_first_attempt = turn.work.job.attempts + turn.work.job.postponed == 1
        may_be_tracked = turn.room is not None and self.models.can.reason
        has_news = may_be_tracked or turn.work.has_something_to_learn
        if isinstance(turn.event, Message) and is_first_attempt and not has_news:
            return
        wait = self._shortest_wait(turn)
        if self.models.can.reason:
            wait = waits.first_wait(wait, logged.answered, used_tool=logged.used_tool)
        await self._learn_at(turn, turn.now + wait)

    async def learn_now(self, missing: NameNotFound) -> None:
        await self.reading.catch_up(missing.turn)

    async def tidy_later(self, user: UserContext) -> None:
        """Sets timers to tidy memory after the conversation and also during it, since a busy room is never idle."""
        space, now = user.scope.space, user.now
        if space in self._tidy_set_at and timedelta(0) <= now - self._tidy_set_at[space] < _CLOSE_ENOUGH:
            return
        self.transactions.after_commit(lambda: self._tidy_set_at.update({space: now}))
        for idle, delay in ((False, _TIDY_EVERY), (True, _IDLE_AFTER)):
            timer, job = f"upkeep:{idle}:{user.scope.space}", TidyMemory(idle=idle)
            await self.scheduler.schedule(user.address, timer, job, user.now + delay, never_later=not idle)

    async def learn(self, turn: Turn, _: Learn) -> None:
        if not self.models.can.learn:
            raise Postpone(pools.UNTIL_RESTART_SECONDS)
        if not (self.models.can.reason and (shortest := self._shortest_wait(turn))):
            return await self.reading.read(turn)
        talk = await self.memory.unread.waiting(turn.scope, waits.TRAFFIC_PERIOD)
        # A platform's clock may be ahead of Kith's, and talk that seems to be from the future must not wait for it.
        if talk and talk.since <= turn.now < (due := waits.due_at(talk, shortest, in_room=turn.room is not None)):
            return await turn.work.commit_and_finish(partial(self._learn_at, turn, due))
        # After a long wait, the tidying that the messages called for has already run without their facts.
        await turn.work.commit(partial(self.tidy_later, turn))
        return await self.reading.read(turn)

    async def _learn_at(self, turn: Turn, at: datetime) -> None:
        """A full model reads all of a place's threads together, and the starter reads each by itself."""
        timer = f"learn:{turn.scope.space if self.models.can.reason else turn.conversation}"
        await self.scheduler.schedule(turn.address, timer, Learn(), at, never_later=True)

    def _shortest_wait(self, user: UserContext) -> timedelta:
        usual = _WAIT_SECONDS if self.models.can.reason else _STARTER_WAIT_SECONDS
        seconds = user.settings.learn_after_seconds
        return timedelta(seconds=usual if seconds is None else seconds)

    async def tidy(self, turn: Turn, job: TidyMemory) -> None:
        await self.memory.upkeep(turn.scope, leave_unread=self.models.can.reason)
        if job.idle:
            await self.events.publish(SpaceIdle(turn))
