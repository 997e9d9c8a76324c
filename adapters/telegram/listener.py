"""Store Telegram's updates, and only then confirm them."""

import asyncio
import time
from collections import defaultdict
from itertools import pairwise
from typing import Any

import telegram
from tenacity import RetryCallState, retry, retry_if_exception_type, stop_after_attempt

from adapters.channel import Inbox, StoresMany
from adapters.common.http import best_effort, task_group
from adapters.common.inbound import FORWARDS, skipping_unreadable
from adapters.events import Incoming, InDoubt, Message, RoomMoved, TryLater
from adapters.telegram.failures import translate_errors
from adapters.telegram.reading import UPDATES, read

_POLL_SECONDS = 25
_SHORTEST_POLL = 0.05  # a server that does not hold the request open must not be asked in a busy loop
_FAILED_POLLS = 5  # The caller gets the error after this many failures in a row.


def _seconds_to_wait(state: RetryCallState) -> float:
    failure = state.outcome.exception() if state.outcome else None
    return getattr(failure, "seconds", None) or 0.1 * 2.0**state.attempt_number


class TelegramListener:
    def __init__(self, bot: telegram.Bot, inbox: Inbox) -> None:
        self._bot, self._inbox = bot, inbox
        self.is_polling = False  # It is true if the last poll was answered.

    async def poll(self) -> None:
        """Asking with a higher offset is what confirms an update, so the offset moves only once it is stored."""
        offset = None
        while True:
            started = time.monotonic()
            updates = await self._updates(offset)
            await self.take(updates)
            # The offset is dropped once Telegram has seen it, since after a quiet week ids restart at a random number.
            offset = updates[-1]["update_id"] + 1 if updates else None
            if not updates:
                await asyncio.sleep(started + _SHORTEST_POLL - time.monotonic())

    @retry(
        retry=retry_if_exception_type((TryLater, InDoubt)),
        stop=stop_after_attempt(_FAILED_POLLS),
        wait=_seconds_to_wait,
        reraise=True,
    )
    async def _updates(self, offset: int | None) -> list[dict[str, Any]]:
        """Returns the updates unparsed, because `get_updates` fails a whole batch for one that it cannot read."""
        # A poll that does not wait shows at once whether Telegram answers.
        asked = {"offset": offset, "timeout": _POLL_SECONDS if self.is_polling else 0, "allowed_updates": UPDATES}
        try:
            with translate_errors(signing_in=True):
                updates = await self._bot.do_api_request("getUpdates", asked, read_timeout=_POLL_SECONDS + 10)
        except Exception:
            self.is_polling = False
            raise
        self.is_polling = True
        return list(updates)

    async def take(self, updates: list[dict[str, Any]]) -> None:
        """Stores each chat's events in order, and different chats concurrently."""
        by_chat = defaultdict[str, list[Incoming]](list)
        moved: dict[str, str] = {}
        for update in updates:
            with skipping_unreadable("Telegram"):
                if event := read(telegram.Update.de_json(update, self._bot), self._bot.bot):
                    by_chat[moved.get(event.place.chat, event.place.chat)].append(event)
                    if isinstance(event, RoomMoved):  # The old id and the new one are the same chat.
                        moved[event.to.chat] = event.place.chat
        async with task_group() as tasks:
            for events in by_chat.values():
                tasks.create_task(self._store(events))
        await asyncio.gather(
            *(self._stop_spinner(each["callback_query"]) for each in updates if "callback_query" in each)
        )

    async def _store(self, events: list[Incoming]) -> None:
        for place, (event, following) in enumerate(pairwise(events)):
            # A comment comes just before its forwards, and must not be answered without them.
            if isinstance(event, Message) and isinstance(following, Message) and following.group == FORWARDS:
                events[place] = event.model_copy(update={"group": FORWARDS})
        if isinstance(self._inbox, StoresMany):
            return await self._inbox.store_all(events)
        for event in events:
            await self._inbox.store(event)
        return None

    async def _stop_spinner(self, query: dict[str, Any]) -> None:
        async with best_effort("stop a Telegram button's spinner", 2):
            await self._bot.answer_callback_query(query["id"])
