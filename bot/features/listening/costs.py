"""What listening to a room is likely to cost in a month."""

import asyncio
from dataclasses import dataclass

from bot.infra.models import Models
from bot.infra.models.prices import listed_price

# Each row has a room's messages a day, and the input and output tokens for each, from `benchmarks.bill`.
# A quiet room costs more for each message, since fewer of them share a reading.
_ROOMS = ((20, 2100, 50), (2000, 100, 5))


@dataclass(frozen=True)
class MonthOfListening:
    messages_a_day: int
    tokens: int
    dollars: float | None  # It is None if the price is not known.


async def likely_costs(models: Models) -> list[MonthOfListening]:
    """Returns a quiet room's month and a busy one's, or nothing if the model is free. Call it outside a transaction."""
    model, months = models.background_choice, []
    for messages, read, written in () if model.is_free else _ROOMS:
        count = 30 * messages
        dollars = await asyncio.to_thread(listed_price, model, count * read, count * written)
        months.append(MonthOfListening(messages, count * (read + written), dollars))
    return months
