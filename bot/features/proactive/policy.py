"""When Kith may speak first. Reminders that a person set are not bound by any of this."""

from collections.abc import Sequence
from datetime import datetime, time, timedelta

from bot.core.services.people.notifications import NotificationPreferences, next_time
from bot.features.proactive.models import Nudge
from memory.text.normalization import plain

_RECENT_OF_A_KIND = 4


def earliest(
    nudge: Nudge, others: Sequence[Nudge], preferences: NotificationPreferences, daily_cap: int, now: datetime
) -> datetime:
    """`others` come latest first, and `now` is in the person's zone."""
    sent = [(other, other.sent_at.astimezone(now.tzinfo)) for other in others if other.sent_at and other.id != nudge.id]
    at = next_time(time.min, now) if sum(then.date() == now.date() for _, then in sent) >= daily_cap else now
    alike = [(other, then) for other, then in sent if other.kind == nudge.kind][:_RECENT_OF_A_KIND]
    if refusals := sum(other.state == "refused" for other, _ in alike):
        at = max(at, max(then for _, then in alike) + timedelta(days=3 ** (refusals - 1)))
    return preferences.after_quiet_hours(at)


def is_repeat(nudge: Nudge, others: Sequence[Nudge]) -> bool:
    """Whether the topic has been raised before. New evidence makes it new, unless the person said never."""

    def repeats(other: Nudge) -> bool:
        same_topic = plain(nudge.topic) == plain(other.topic)
        same_grounds = other.evidence == nudge.evidence
        if other.state == "refused":
            return same_topic or (same_grounds and other.kind == nudge.kind)
        news = any(each not in other.evidence for each in nudge.evidence)
        return other.kind == nudge.kind and (same_grounds or (same_topic and (other.is_open or not news)))

    return any(map(repeats, others))
