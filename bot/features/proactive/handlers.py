"""/quiet"""

from dataclasses import dataclass

from bot.core import PersonRepository, Phrases, Turn, say
from bot.core.identity.models import NOTIFICATIONS
from bot.core.phrases import OFF_WORDS, ON_WORDS
from bot.core.services.people.notifications import NotificationPreferences
from bot.timeparse import read_clock_range

QUIET_PHRASES = Phrases(
    (r"(?:stop|no more|don'?t send me)(?: sending)?(?: me)?(?: any)? (?:suggestions|follow-?ups|nudges)", ""),
    (r"(?:别|不要)再?主动(?:找我|给我发消息|提建议)了?", ""),
    (r"don'?t (?:message|disturb|bother) me after (\d{1,2}(?::\d\d)? ?pm|2\d:\d\d)", r"\1-"),
)


@dataclass
class NotificationHandlers:
    people: PersonRepository

    async def quiet(self, turn: Turn, words: str) -> None:
        preferences = NotificationPreferences.of(turn)
        if hours := read_clock_range(f"{words}{preferences.quiet_until:%H:%M}" if words.endswith("-") else words):
            preferences.quiet_from, preferences.quiet_until = hours
        elif words.lower() in ("", *ON_WORDS, *OFF_WORDS):
            preferences.silent = words.lower() not in OFF_WORDS
        else:
            return say(turn, turn.t("proactive.quiet_how"))
        await self.people.prefer(turn.person, NOTIFICATIONS, preferences.model_dump(mode="json"))
        span = {"start": f"{preferences.quiet_from:%H:%M}", "end": f"{preferences.quiet_until:%H:%M}"}
        return say(turn, turn.t("proactive.silent" if preferences.silent else "proactive.quiet_hours", **span))
