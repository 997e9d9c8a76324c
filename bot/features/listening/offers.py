"""Sends a room's waiting offers as one message, and carries out the one that is pressed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from adapters.events import Place
from bot.core import Turn, say
from bot.core.registry import PluginRegistry
from bot.core.services.offers.models import AcceptOffer, OverheardOffer, SendOffers
from bot.core.services.offers.service import OfferService
from bot.core.services.people.language import for_whole_room
from bot.features.listening import formatting
from bot.infra.jobs import Queue
from bot.infra.jobs.inbox import turn_lane
from memory.memory import Memory

_LOOK_AGAIN_AFTER = timedelta(seconds=15)
_LONGEST_READING = timedelta(minutes=5)
_SECONDS_AFTER_AN_ANSWER = 90
_LATEST_ENTRIES = 10


@dataclass
class OfferHandlers:
    service: OfferService
    plugins: PluginRegistry
    memory: Memory
    queue: Queue

    async def send(self, turn: Turn, _: SendOffers) -> None:
        assert turn.room
        if not (offers := await self.service.waiting(turn)):
            return
        conversations = {offer.conversation for offer in offers}
        place = turn.room.place.in_conversation(conversations.pop() if len(conversations) == 1 else None)
        if await self._is_still_reading(turn, offers) or await self._is_answering(turn, place):
            await self.service.send_at(turn, turn.now + _LOOK_AGAIN_AFTER)
            return
        turn = await for_whole_room(self.memory, replace(turn, to=place))
        say(turn, formatting.offers(turn, offers))
        await self.service.note_sent(turn, offers)

    async def accept(self, turn: Turn, button: AcceptOffer) -> None:
        offer = await self.service.note_pressed(turn, button)
        if offer is None or await self.service.close_if_settled(turn, offer):
            say(turn, turn.t("listening.offer_settled"))
            return
        choice = offer.choices[button.choice]
        with turn.work.as_one_commit():
            await self.plugins.actions[choice.action].invoke(turn, choice.arguments)
        await self.service.close_if_settled(turn, offer)

    async def _is_still_reading(self, turn: Turn, offers: Sequence[OverheardOffer]) -> bool:
        """A reading stores its events later than its other findings, and all of them belong in one message."""
        first = min(offer.found_at for offer in offers)
        talk = await self.memory.unread.waiting(turn.scope, timedelta())
        return talk is not None and talk.since <= first and turn.now - first < _LONGEST_READING

    async def _is_answering(self, turn: Turn, place: Place) -> bool:
        """A question can set a reading off, and its answer must come first and have time to be read."""
        seconds = turn.settings.learn_after_seconds
        since = turn.now - timedelta(seconds=_SECONDS_AFTER_AN_ANSWER if seconds is None else seconds)
        latest = await self.memory.log.window(turn.scope, place.conversation, _LATEST_ENTRIES, with_hidden=True)
        has_spoken = any(entry.role in ("assistant", "notice") and entry.at > since for entry in latest)
        return has_spoken or await self.queue.is_under_way(turn_lane(place))
