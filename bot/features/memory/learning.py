"""Learning from what people say, after the reply has gone, and tidying memory afterwards."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from cachetools import LRUCache

from adapters.events import Message
from bot.core import EventBus, Scheduler, Turn, UserContext
from bot.core.events import MessageLogged, SpaceIdle
from bot.core.services.facts import FactAnnouncer
from bot.core.services.people.visibility import VisibilityService
from bot.features.memory.models import Learn, TidyMemory
from bot.infra.database import Transactions
from bot.infra.jobs import Postpone, pools
from bot.infra.models import Models
from memory.memory import Memory

_TIDY_EVERY = timedelta(minutes=15)
_IDLE_AFTER = timedelta(hours=1)
_CLOSE_ENOUGH = timedelta(minutes=1)  # Timers that were set this recently are left as they are.
_REMEMBERED_SPACES = 5000


@dataclass
class LearningJobs:
    memory: Memory
    models: Models
    scheduler: Scheduler
    announcer: FactAnnouncer
    events: EventBus
    transactions: Transactions
    visibility: VisibilityService

    def __post_init__(self) -> None:
        self._tidy_set_at = LRUCache[str, datetime](_REMEMBERED_SPACES)

    async def learn_soon(self, logged: MessageLogged) -> None:
        """Sets the timer for learning. The short wait lets a burst of messages cost one model call."""
        turn = logged.turn
        await self.tidy_later(turn)
        # An earlier attempt may have logged more.
        is_first_attempt = turn.work.job.attempts + turn.work.job.postponed == 1
        if isinstance(turn.event, Message) and is_first_attempt and not turn.work.has_something_to_learn:
            return
        at = turn.now + timedelta(seconds=turn.settings.learn_after_seconds)
        await self.scheduler.schedule(turn.address, f"learn:{turn.conversation}", Learn(), at, never_later=True)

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
        announce = self.announcer.on_change(turn, asked=False)
        scope = await self.visibility.scope(turn) if turn.room else turn.scope  # Replies there may draw on other rooms.
        await self.memory.learn(scope, turn.conversation, announce)

    async def tidy(self, turn: Turn, job: TidyMemory) -> None:
        await self.memory.upkeep(turn.scope)
        if job.idle:
            await self.events.publish(SpaceIdle(turn))
