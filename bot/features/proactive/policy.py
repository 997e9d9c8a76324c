"""When Kith may speak first. Reminders that a person set are not bound by any of this."""

import re
from collections.abc import Sequence
from datetime import datetime, time, timedelta

from pydantic import BaseModel
from rapidfuzz import fuzz, utils

from bot.core.container import Core
from bot.core.context import Asker
from bot.core.phrases import shortcut_for
from bot.core.plugin import ChatCommand, Feature
from bot.core.turn import Turn
from bot.features.proactive.models import Nudge

_SAME_TOPIC = 85
_RECENT_OF_A_KIND = 4
_HOURS = re.compile(
    r"(\d{1,2})(?::(\d\d))?\s*(am|pm)?\s*(?:-|–|to|到)\s*(\d{1,2})(?::(\d\d))?\s*(am|pm)?", re.IGNORECASE
)
_SHORTCUT = shortcut_for(
    "quiet",
    (r"(?:stop|no more|don'?t send me)(?: sending)?(?: me)?(?: any)? (?:suggestions|follow-?ups|nudges)", ""),
    (r"(?:别|不要)再?主动(?:找我|给我发消息|提建议)了?", ""),
    (r"don'?t (?:message|disturb|bother) me after (\d{1,2}(?::\d\d)? ?pm|2\d:\d\d)", r"\1-"),
)


class Manners(BaseModel):
    silent: bool = False
    quiet_from: time
    quiet_until: time
    digest_at: time | None = None

    @classmethod
    def of(cls, asker: Asker) -> "Manners":
        usual = asker.core.settings.model_dump(include={"quiet_from", "quiet_until"})
        return cls.model_validate(usual | asker.person.preferences.get("manners", {}))

    async def save(self, asker: Asker) -> None:
        await asker.core.people.prefer(asker.person, "manners", self.model_dump(mode="json"))

    def after_quiet_hours(self, at: datetime) -> datetime:
        start, end, clock = self.quiet_from, self.quiet_until, at.time()
        quiet = start <= clock < end if start <= end else clock >= start or clock < end
        return next_time(end, at) if quiet else at


def next_time(clock: time, after: datetime) -> datetime:
    today = datetime.combine(after.date(), clock, after.tzinfo)
    return today if today > after else today + timedelta(days=1)


def earliest(nudge: Nudge, others: Sequence[Nudge], manners: Manners, daily_cap: int, now: datetime) -> datetime:
    """`others` come latest first, and `now` is in the person's zone."""
    sent = [(other, other.sent_at.astimezone(now.tzinfo)) for other in others if other.sent_at and other.id != nudge.id]
    at = next_time(time.min, now) if sum(then.date() == now.date() for _, then in sent) >= daily_cap else now
    alike = [(other, then) for other, then in sent if other.kind == nudge.kind][:_RECENT_OF_A_KIND]
    if refusals := sum(other.state == "refused" for other, _ in alike):
        at = max(at, max(then for _, then in alike) + timedelta(days=3 ** (refusals - 1)))
    return manners.after_quiet_hours(at)


def is_repeat(nudge: Nudge, others: Sequence[Nudge]) -> bool:
    """The same topic again, unless what it rests on has changed since and the person did not say never."""

    def repeats(other: Nudge) -> bool:
        same_topic = fuzz.token_sort_ratio(nudge.topic, other.topic, processor=utils.default_process) >= _SAME_TOPIC
        same_grounds = other.evidence == nudge.evidence
        if other.state == "refused":
            return same_topic or (same_grounds and other.kind == nudge.kind)
        news = any(each not in other.evidence for each in nudge.evidence)
        return other.kind == nudge.kind and (same_grounds or (same_topic and (other.is_open or not news)))

    return any(map(repeats, others))


class Quiet:
    def __init__(self, core: Core) -> None:
        self._core = core

    def feature(self) -> Feature:
        return Feature(commands={"quiet": ChatCommand(self._quiet)}, shortcut=_SHORTCUT)

    async def _quiet(self, turn: Turn, words: str) -> None:
        manners = Manners.of(turn)
        hours = _HOURS.fullmatch(f"{words}{manners.quiet_until:%H:%M}" if words.endswith("-") else words)
        start, end = (clock_time(*hours.groups()[:3]), clock_time(*hours.groups()[3:])) if hours else (None, None)
        if start and end:
            manners.quiet_from, manners.quiet_until = start, end
        elif words.lower() in ("", "on", "off", "开", "关"):
            manners.silent = words.lower() not in ("off", "关")
        else:
            return turn.say(turn.t("proactive.quiet_how"))
        await manners.save(turn)
        span = {"start": f"{manners.quiet_from:%H:%M}", "end": f"{manners.quiet_until:%H:%M}"}
        return turn.say(turn.t("proactive.silent" if manners.silent else "proactive.quiet_hours", **span))


def clock_time(hour: str, minute: str | None, half: str | None) -> time | None:
    hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
    return time(hours % 24, int(minute or 0)) if int(hour) <= 24 and int(minute or 0) < 60 else None
