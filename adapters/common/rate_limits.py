"""Keep sends within a platform's published rates, so that it seldom has to refuse one."""

import asyncio
import time
from collections import deque
from typing import NamedTuple

from adapters.common.recent import Recent
from adapters.events import TryLater

_LONGEST_SLEEP = 3  # a longer wait is left to the caller's queue, where it holds up nothing else


class Rate(NamedTuple):
    messages: int
    seconds: float


ONE_A_SECOND = Rate(3, 3)  # Telegram and Slack both allow short bursts


class Pace:
    def __init__(self) -> None:
        self._sent = Recent[deque[float]]()

    async def admit(self, rates: dict[str, Rate], patience: float = _LONGEST_SLEEP) -> None:
        """Count one message against each named rate, once all have room. Raises `TryLater` if that is far off."""
        while (wait := max(self._wait(name, rate) for name, rate in rates.items())) > 0:
            if wait > patience:
                raise TryLater("the chat has had as many messages as the platform allows", wait)
            await asyncio.sleep(wait)
        for name, rate in rates.items():
            self._sent.put(name, self._sent.get(name) or deque(maxlen=rate.messages)).append(time.monotonic())

    def _wait(self, name: str, rate: Rate) -> float:
        sent = self._sent.get(name)
        return sent[0] + rate.seconds - time.monotonic() if sent and len(sent) == rate.messages else 0
