"""Lets other features look up the events of followed calendars, which are not stored as facts."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from bot.core.context import UserContext
from bot.core.ports import AgendaEntry


@dataclass
class FollowedEvents:
    """The feature that follows calendars adds its source in its `plugin.py`."""

    sources: list[Callable[[UserContext], Awaitable[Sequence[AgendaEntry]]]] = field(default_factory=list)

    async def coming(self, user: UserContext) -> list[AgendaEntry]:
        """Returns the times that this place may see, the soonest first. It may be called in a transaction."""
        return sorted([entry for source in self.sources for entry in await source(user)], key=lambda each: each.start)
