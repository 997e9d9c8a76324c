"""Reports the progress of the first start's downloads."""

import asyncio
from collections.abc import Callable

from bot.infra.models import Models, Tier

_REPORT_SECONDS = 5


class Downloads:
    def __init__(self) -> None:
        self._search_status: str | None = None

    def progress(self, name: str, done: int, size: int) -> None:
        self._search_status = f"{name}: downloading, {done >> 20} of {size >> 20} MB" if done < size else None

    def status(self, models: Models) -> str | None:
        return (
            " · ".join(filter(None, [models.progress and f"Starter model: {models.progress}", self._search_status]))
            or None
        )

    async def narrate(self, models: Models, write: Callable[[str], None]) -> None:
        previous = None
        while True:
            await asyncio.sleep(_REPORT_SECONDS)
            if (status := self.status(models)) and status != previous:
                write(status)
                previous = status


def about_model(models: Models) -> str:
    match models.tier:
        case Tier.STARTER:
            return "Model: the small local starter, which is slow and often wrong. `kith setup` connects a better one."
        case Tier.NONE:
            return "Model: none. Commands, reminders and recall work; `kith setup` connects one."
        case Tier.FULL:
            return f"Model: {models.name}."
