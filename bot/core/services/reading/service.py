"""One model call reads a stretch of a place's talk for facts, the summary, and every feature's topic."""

from dataclasses import dataclass, replace
from functools import partial

from adapters.events import Place
from bot.core.context import UserContext
from bot.core.registry import PluginRegistry
from bot.core.services.facts import FactAnnouncer
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.shared.facts import ChatRoomRules
from bot.core.turn import Turn
from bot.core.turn_factory import TurnFactory
from bot.infra.i18n import Markup
from bot.infra.models import BudgetSpent, Models
from bot.infra.models.reader.full import FullReader
from bot.infra.models.reader.topics import ReadingTopic
from memory import Change, Contended, LearningStuck, ModelUnavailable, Passage
from memory.memory import Memory

# Someone waits while Kith catches up, so it reads no more than this. Asking again reads more.
_PLACES_AT_ONCE = 4
_ROUNDS_AT_ONCE = 4


@dataclass
class ReadingService:
    """Call its methods outside a transaction."""

    memory: Memory
    models: Models
    registry: PluginRegistry
    announcer: FactAnnouncer
    visibility: VisibilityService
    rules: ChatRoomRules
    turns: TurnFactory

    async def read(self, turn: Turn, rounds: int | None = None) -> None:
        """Learns from the unread talk of the turn's place. Raises `ModelUnavailable`."""
        turn = replace(turn, cause="talk")

        async def announce(change: Change) -> None:
            in_thread = turn.to.in_conversation(change.conversation) if isinstance(turn.to, Place) else turn.to
            await self.announcer.on_change(replace(turn, to=in_thread), asked=False)(change)

        scope = await self.visibility.scope(turn) if turn.room else turn.scope  # Replies there may draw on other rooms.
        if self.models.can.reason:
            reader = FullReader(self.models, self.rules.titles, partial(self._topics, turn), charges_room=True)
            await self.memory.read_talk(scope, reader, announce, rounds=rounds)
        else:
            await self.memory.learn(scope, turn.conversation, announce, rounds=rounds)

    async def catch_up(self, user: UserContext) -> Markup | None:
        """Reads the unread talk that this place may use, for someone who asks what Kith knows.

        Returns a warning if some is left. The starter is too slow to wait for, and reads within seconds anyway.
        """
        if not self.models.can.reason:
            return None
        visible = await self.visibility.of(user)
        rooms = {room.id: room for room in visible.rooms}
        question = user.derived_from if isinstance(user, Turn) else ()
        unread_places = partial(self.memory.unread.places, visible.scope, user.now, but=question)
        if not (places := await unread_places()):
            return None
        for place in sorted(places, key=lambda place: place != user.scope.room)[:_PLACES_AT_ONCE]:
            # It has a turn of its own, so that what the reading says is not logged as an answer to the question.
            turn = replace(self.turns.without_job(user), room=user.room, is_logged=True)
            turn = turn if place == user.scope.room else turn.in_room(rooms[place]) if place else turn.in_private_chat()
            try:
                await self.read(turn, _ROUNDS_AT_ONCE)
            except (LearningStuck, BudgetSpent, Contended):  # These may hold for this place alone.
                continue
            except ModelUnavailable:
                break
        return user.t("memory.behind") if await unread_places() else None

    async def _topics(self, turn: Turn, passage: Passage) -> list[ReadingTopic]:
        sources = [source for plugin in self.registry.plugins for source in plugin.reading_topics]
        return [topic for source in sources if (topic := await source(turn, passage))]
