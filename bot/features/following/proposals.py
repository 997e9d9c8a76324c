"""Works out what a thing should become, and how much of that Kith may do without asking."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

import regex

from bot.core.services.shared.followers import Follower, ThingRevision
from bot.features.following.matching import is_timed_by
from bot.features.following.models import Assessment, Inquiry, News
from bot.features.following.values import (
    is_distinctive,
    numbers_in,
    outdated_numbers,
    tokens_in,
    topic_of,
    with_number_replaced,
    words_in,
)
from bot.timeparse import Schedule
from bot.timeparse.events import event_time, is_series, schedule_from_event, time_from_event
from memory import Fact
from memory.text.normalization import fold

_CONFIDENT = 0.5


def propose(inquiry: Inquiry, assessment: Assessment | None, now: datetime) -> ThingRevision | None:
    """Returns the revision that the model or the values suggest. In a dispute there is none."""
    follower, news = inquiry.follower, inquiry.news
    if news.kind == "disputed" or news.new is None:
        return None
    if inquiry.is_timed and (schedule := moved_schedule(follower, news, inquiry.zone)):
        return ThingRevision(schedule=schedule, anchor=news.new.id, derived_from=[news.new.id])
    moves = inquiry.is_timed or assessment is None or assessment.moves
    at = moved_time(follower, news, inquiry.zone) if moves else None
    at = at if at and at > now and at != follower.at else None
    text = " ".join(assessment.text.split()) if assessment else ""
    if not _is_grounded(text, follower, news, at):
        text = (_with_new_value(follower.text, news) or "") if text or assessment is None else ""
    text = "" if text == follower.text else text
    if not (text or at) or (follower.states_its_time and at and not text):
        return None
    sources = [news.new.id, *([news.new.version] if text else [])]
    return ThingRevision(text=text or None, at=at, anchor=news.new.id if at else None, derived_from=sources)


def part_to_make_unasked(
    inquiry: Inquiry, proposed: ThingRevision | None, assessment: Assessment | None, others: Sequence[Fact]
) -> ThingRevision | None:
    """New words need a model that is sure. A new time needs none, if the thing is timed by the event."""
    follower, news = inquiry.follower, inquiry.shared_news
    if not (proposed and news and news.new) or follower.asks_first:
        return None
    new = news.new
    if new.claimed_in and new.person != inquiry.owner.id:
        return None
    is_judged = bool(assessment and assessment.affected and assessment.sure)
    is_trusted = is_judged and not (new.untrusted or follower.is_in_owners_name) and new.confidence >= _CONFIDENT
    is_as_proposed = assessment and " ".join(assessment.text.split()) in (proposed.text, "", follower.text)
    if is_trusted and is_as_proposed and not _names_another(follower, news, others):
        return proposed
    has_time = proposed.at or proposed.schedule
    return replace(proposed, text=None, derived_from=[new.id]) if inquiry.is_timed and has_time else None


def moved_schedule(follower: Follower, news: News, zone: str) -> Schedule | None:
    """Returns the new times of a thing that is timed by an event, if either of them repeats."""
    if not (follower.anchor and news.new and (is_series(news.new) or follower.at is None)):
        return None
    return schedule_from_event(news.new, follower.anchor.offset, zone)


def moved_time(follower: Follower, news: News, zone: str) -> datetime | None:
    """Returns the time that keeps the thing as far from the event as it was, if that can be told."""
    old, new = news.old, news.new
    if new is None or follower.at is None:
        return None
    if follower.anchor and (old is None or is_timed_by(follower, old, zone)):
        return time_from_event(new, follower.anchor.offset, zone)
    before, after = event_time(old, zone) if old else None, event_time(new, zone)
    if old is None or before is None or after is None or old.all_day != new.all_day:
        return None
    shift = after.date() - before.date() if follower.all_day else after - before
    return follower.at.astimezone(after.tzinfo) + shift


def _with_new_value(text: str, news: News) -> str | None:
    """Returns the text with the new value in the place of the old one, if both can be found."""
    old, new = news.old, news.new
    if new is None:
        return None
    if old and old.value and new.value and fold(old.value) != fold(new.value):
        whole_value = rf"(?<![\w.,]){regex.escape(old.value)}(?!\w|[.,]\d)"
        reworded, count = regex.subn(whole_value, lambda _: new.value, text, flags=regex.IGNORECASE)
        if count == 1:
            return str(reworded)
    outdated = (outdated_numbers(news) if old else numbers_in(text) - numbers_in(new.text)) & numbers_in(text)
    fresh = numbers_in(new.text) - numbers_in(old.text if old else text)
    if len(outdated) != 1 or len(fresh) != 1 or new.event_at:
        return None
    return with_number_replaced(text, outdated.pop(), fresh.pop())


def _is_grounded(proposed: str, follower: Follower, news: News, at: datetime | None) -> bool:
    """Whether a model's wording has only the thing's own words and the new fact's, and drops only outdated numbers.

    The model sees the things of several people at once, so this also keeps the words of each from the others.
    """
    if news.new is None:
        return False
    known = f"{follower.text} {news.new.text} {news.new.value}"
    if at:
        known += f" {at:%A %a %B %b %H:%M} {at.year} {at.month} {at.day} {at.hour} {at.hour % 12} {at.minute} am pm"
    dropped = numbers_in(follower.text) - numbers_in(proposed)
    keeps_the_rest = at is not None or news.old is None or dropped <= numbers_in(news.old.text)
    return bool(proposed) and keeps_the_rest and tokens_in(proposed) <= tokens_in(known)


def _names_another(follower: Follower, news: News, others: Sequence[Fact]) -> bool:
    """Whether the thing names what another fact is about, such as a second medicine, and not what has changed."""
    words = set(filter(is_distinctive, words_in(follower.text)))
    names_this = any(words & topic_of(fact) for fact in news.facts)
    return not names_this and any(words & topic_of(fact) for fact in others)
