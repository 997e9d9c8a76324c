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
    """Returns the earliest time to send a nudge, given the daily cap, recent refusals and quiet hours.

    `others` are the person's nudges, latest first, and `now` is in the person's zone.
    """
    sent = [(other, other.sent_at.astimezone(now.tzinfo)) for other in others if other.sent_at and other.id != nudge.id]
    at = next_time(time.min, now) if sum(sent_at.date() == now.date() for _, sent_at in sent) >= daily_cap else now
    same_kind = [(other, sent_at) for other, sent_at in sent if other.kind == nudge.kind][:_RECENT_OF_A_KIND]
    if refusals := sum(other.state == "refused" for other, _ in same_kind):
        at = max(at, max(sent_at for _, sent_at in same_kind) + timedelta(days=3 ** (refusals - 1)))
    return preferences.after_quiet_hours(at)


def is_repeat(nudge: Nudge, others: Sequence[Nudge]) -> bool:
    """Whether the topic has been raised before. New evidence makes it new, unless the person said never."""

    def repeats(other: Nudge) -> bool:
        same_topic = plain(nudge.topic) == plain(other.topic)
        same_grounds = other.evidence == nudge.evidence
        if other.state == "refused":
            return same_topic or (same_grounds and other.kind == nudge.kind)
        has_new_evidence = any(item not in other.evidence for item in nudge.evidence)
        return other.kind == nudge.kind and (same_grounds or (same_topic and (other.is_open or not has_new_evidence)))

    return any(map(repeats, others))
