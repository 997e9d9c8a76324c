"""A turn for someone who is waiting somewhere other than a chat: on the web page, or in another program."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from adapters.common.markdown import plain
from bot.core.container import Core
from bot.core.context import Asker
from bot.core.questions.models import Choice
from bot.core.turn import Turn
from bot.infra.i18n import escaped
from bot.infra.jobs import Job, JobAttempt
from bot.infra.records import new_id

T = TypeVar("T")


class _Unqueued(JobAttempt):
    """There is no lease to fence with, and no second attempt: whoever waits sees the failure."""

    def __init__(self, core: Core) -> None:
        job = Job(lane="", key=new_id(), kind="direct", pool="", payload={}, created_at=core.clock.now())
        super().__init__(core.queue, job)

    async def step(self, work: Callable[[], Awaitable[T]], *, last: bool = False) -> T:
        result = await self._queue.store.transaction(work)
        self.finished = last
        return result

    async def finish(self, result: str | None = None) -> None:
        self.finished = True


class _Direct(Turn):
    def __init__(self, asker: Asker) -> None:
        super().__init__(asker.core, _Unqueued(asker.core), asker.person, asker.to, None)
        self.said: dict[str, None] = {}  # a transaction that is run again says the same again
        self._waiting = asker.person.id

    def say(self, text: str, *choices: Choice, **how: Any) -> None:
        for_another = self.person.id != self._waiting
        if not for_another:
            self.said[plain(escaped(text))] = None
        if choices or for_another:
            super().say(text, *choices, **how)


async def directly(asker: Asker, work: Callable[[Turn], Awaitable[object]], *, atomic: bool = False) -> str:
    """Do `work` as a private turn, and return what it said, as plain text. What has buttons also goes to the chat."""
    turn = _Direct(asker)

    async def perform() -> None:
        await work(turn)

    await turn.perform(perform, atomic=atomic)
    return "\n\n".join(turn.said)


async def press(asker: Asker, name: str, **arguments: Any) -> str:
    """Do what a button with this action does."""
    action = asker.core.features.actions[name]
    return await directly(asker, lambda turn: action.run(turn, arguments), atomic=action.atomic)
