"""/listen"""

from dataclasses import dataclass
from datetime import datetime

from bot.core import Room, Turn, UserContext, say
from bot.core.phrases import OFF_WORDS, ON_WORDS
from bot.core.services.people.membership import MembershipService
from bot.features.listening.service import ListeningService
from bot.infra.i18n import Markup, paragraphs, shortened
from bot.timeparse.extraction import parse_time_only

_ME = ("me", "我")
_FOREVER = ("forever", "always", "永久")
_MOST_HOURS = 10 * 366 * 24


@dataclass
class ListeningHandlers:
    service: ListeningService
    membership: MembershipService

    async def command(self, turn: Turn, arguments: str) -> None:
        words, room = arguments.lower().split(), turn.room
        rest = [word for word in words if word not in _ME]
        if len(words) == 2 and len(rest) == 1 and rest[0] in (*ON_WORDS, *OFF_WORDS):
            private = turn.in_private_chat()
            await turn.work.commit_and_finish(lambda: self.service.set_overheard(private, rest[0] in ON_WORDS))
        elif room is None:
            say(turn, turn.t("listening.listen_in_private"))
        elif not rest:
            state = turn.t("listening.is_listening" if room.listening else "listening.is_not_listening")
            say(
                turn,
                paragraphs(
                    state, _retention(turn, room.retention_hours) if room.listening else None, turn.t("listening.how")
                ),
            )
        elif not await self.membership.administers(turn, room):
            say(turn, turn.t("listening.admins_only"))
        else:
            await self._configure(turn, room, " ".join(words))

    async def _configure(self, turn: Turn, room: Room, words: str) -> None:
        listening, hours = words not in OFF_WORDS, room.retention_hours
        if words in _FOREVER:
            hours = None
        elif listening and words not in ON_WORDS and (hours := _hours(words, turn.now)) is None:
            refusal = turn.t("listening.bad_time", words=shortened(words, 60))
            return say(turn, paragraphs(refusal, turn.t("listening.how")))
        state = turn.t("listening.listening" if listening else "listening.not_listening", name=turn.person.name)
        say(turn, paragraphs(state, _retention(turn, hours) if hours or words in _FOREVER else None))
        return await turn.work.commit_and_finish(
            lambda: self.service.configure(turn, room, listening=listening, retention_hours=hours)
        )


def _hours(words: str, now: datetime) -> int | None:
    """The length of a time such as "30 days" or "两周". A month has 30 days, and a year 365."""
    length = words.removeprefix("on ").removeprefix("for ")
    parts = parse_time_only(f"in {length}" if length.isascii() else f"{length}后", now)
    if parts is None:
        return None
    hours = 24 * (30 * (parts.plus_months or 0) + 5 * ((parts.plus_months or 0) // 12) + (parts.plus_days or 0))
    hours += (parts.plus_seconds or 0) // 3600
    return hours if 1 <= hours <= _MOST_HOURS else None


def _retention(user: UserContext, hours: int | None) -> Markup:
    from babel.units import format_unit

    if hours is None:
        return user.t("listening.kept_forever")
    count, unit = (hours, "hour") if hours % 24 else (hours // 24, "day")
    return user.t("listening.kept_for", time=format_unit(count, f"duration-{unit}", locale=user.person.language))
