"""/listen"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime

from bot.core import Room, Turn, say
from bot.core.phrases import OFF_WORDS, ON_WORDS
from bot.core.ports import SharedThing
from bot.core.services.people.membership import MembershipService
from bot.core.services.shared.models import Fields
from bot.features.listening import formatting
from bot.features.listening.costs import MonthOfListening, likely_costs
from bot.features.listening.models import SetOverheard
from bot.features.listening.service import MOST_HOURS, ListeningService
from bot.infra.i18n import paragraphs, shortened
from bot.infra.models import Models
from bot.timeparse.extraction import parse_time_only

_ME = ("me", "我")
_OFFERS = ("offers", "建议")
_FOREVER = ("forever", "always", "永久")


@dataclass
class ListeningHandlers:
    service: ListeningService
    membership: MembershipService
    models: Models

    async def command(self, turn: Turn, arguments: str) -> None:
        words, room = arguments.lower().split(), turn.room
        rest = [word for word in words if word not in _ME]
        if len(words) == 2 and len(rest) == 1 and rest[0] in (*ON_WORDS, *OFF_WORDS):
            chosen = SetOverheard(overheard=rest[0] in ON_WORDS)
            await turn.work.commit_and_finish(lambda: self.set_overheard(turn.in_private_chat(), chosen))
        elif room is None:
            say(turn, turn.t("listening.listen_in_private"))
        elif not rest:
            say(turn, formatting.status(turn, room))
        elif words[0] in _OFFERS:
            await self._offers(turn, room, " ".join(words[1:]))
        elif not await self.membership.administers(turn, room):
            say(turn, turn.t("listening.admins_only"))
        else:
            costs = await likely_costs(self.models)
            await turn.work.commit_and_finish(lambda: self._configure(turn, room, " ".join(words), costs))

    async def set_overheard(self, turn: Turn, chosen: SetOverheard) -> None:
        """Applies the choice. The confirmation is said first, so that it waits until the overheard talk is erased."""
        say(turn, turn.t("listening.opted_in" if chosen.overheard else "listening.opted_out"))
        await self.service.set_overheard(turn, chosen.overheard)

    async def prepare_start(self, turn: Turn, room: Room) -> Callable[[], Awaitable[Room]]:
        """Provides the `RoomListening` port."""
        costs = await likely_costs(self.models)

        async def start() -> Room:
            started = await self.service.configure(turn, room, listening=True, retention_hours=room.retention_hours)
            say(turn, formatting.configured(turn, started, costs))
            return started

        return start

    async def restore(self, turn: Turn, _: SharedThing, fields: Fields) -> None:
        """The room is always told whether Kith listens, wherever the change is undone from."""
        assert turn.room
        say(turn, formatting.status(turn, await self.service.write(turn.room, fields)))

    async def _offers(self, turn: Turn, room: Room, word: str) -> None:
        async def switch() -> None:
            await self.service.set_offers(turn, room, enabled=word in ON_WORDS)
            say(turn, formatting.offers_status(turn, room, word in ON_WORDS))

        if not word:
            say(turn, formatting.offers_status(turn, room, await self.service.offers_enabled(room)))
        elif word not in (*ON_WORDS, *OFF_WORDS):
            say(turn, turn.t("listening.offers_how", words=shortened(word, 60)))
        elif not await self.membership.administers(turn, room):
            say(turn, turn.t("listening.admins_only"))
        else:
            await turn.work.commit_and_finish(switch)

    async def _configure(self, turn: Turn, room: Room, words: str, costs: list[MonthOfListening]) -> None:
        listening, hours = words not in OFF_WORDS, room.retention_hours
        if words in _FOREVER:
            hours = None
        elif listening and words not in ON_WORDS and (hours := _hours(words, turn.now)) is None:
            refusal = turn.t("listening.bad_time", words=shortened(words, 60))
            return say(turn, paragraphs(refusal, turn.t("listening.how")))
        room = await self.service.configure(turn, room, listening=listening, retention_hours=hours)
        return say(turn, formatting.configured(turn, room, costs, says_forever=words in _FOREVER))


def _hours(words: str, now: datetime) -> int | None:
    """Returns the hours in a time such as "30 days" or "两周". A month has 30 days, and a year 365."""
    length = words.removeprefix("on ").removeprefix("for ")
    parts = parse_time_only(f"in {length}" if length.isascii() else f"{length}后", now)
    if parts is None:
        return None
    hours = 24 * (30 * (parts.plus_months or 0) + 5 * ((parts.plus_months or 0) // 12) + (parts.plus_days or 0))
    hours += (parts.plus_seconds or 0) // 3600
    return hours if 1 <= hours <= MOST_HOURS else None
