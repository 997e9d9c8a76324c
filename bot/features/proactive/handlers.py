"""/quiet and /digest."""

from dataclasses import dataclass
from datetime import time

from bot.core import NOTIFICATIONS, OFF_WORDS, ON_WORDS, PersonRepository, Phrases, Turn, UserContext
from bot.features.proactive.digest import DigestService
from bot.features.proactive.policy import NotificationPreferences
from bot.infra.i18n import paragraphs
from bot.timeparse import read_clock, read_clock_range

QUIET_PHRASES = Phrases(
    (r"(?:stop|no more|don'?t send me)(?: sending)?(?: me)?(?: any)? (?:suggestions|follow-?ups|nudges)", ""),
    (r"(?:别|不要)再?主动(?:找我|给我发消息|提建议)了?", ""),
    (r"don'?t (?:message|disturb|bother) me after (\d{1,2}(?::\d\d)? ?pm|2\d:\d\d)", r"\1-"),
)


_USUAL_DIGEST = time(8)


@dataclass
class NotificationHandlers:
    digest_service: DigestService
    people: PersonRepository

    async def quiet(self, turn: Turn, words: str) -> None:
        preferences = NotificationPreferences.of(turn)
        if hours := read_clock_range(f"{words}{preferences.quiet_until:%H:%M}" if words.endswith("-") else words):
            preferences.quiet_from, preferences.quiet_until = hours
        elif words.lower() in ("", *ON_WORDS, *OFF_WORDS):
            preferences.silent = words.lower() not in OFF_WORDS
        else:
            return turn.say(turn.t("proactive.quiet_how"))
        await self._save(turn, preferences)
        span = {"start": f"{preferences.quiet_from:%H:%M}", "end": f"{preferences.quiet_until:%H:%M}"}
        return turn.say(turn.t("proactive.silent" if preferences.silent else "proactive.quiet_hours", **span))

    async def digest(self, turn: Turn, words: str) -> None:
        at = _USUAL_DIGEST if words.lower() in ON_WORDS else read_clock(words)
        if at is None and words.lower() not in OFF_WORDS:
            today, quotes = await self.digest_service.today(turn)
            return turn.say(
                paragraphs(today or turn.t("proactive.empty_day"), turn.t("proactive.digest_how")), quotes=quotes
            )
        preferences = NotificationPreferences.of(turn)
        preferences.digest_at, preferences.silent = at, preferences.silent and at is None
        await self._save(turn, preferences)
        await self.digest_service.schedule(turn)
        return turn.say(
            turn.t("proactive.digest_on", time=f"{at:%H:%M}", zone=turn.zone) if at else turn.t("proactive.digest_off")
        )

    async def _save(self, user: UserContext, preferences: NotificationPreferences) -> None:
        await self.people.prefer(user.person, NOTIFICATIONS, preferences.model_dump(mode="json"))
