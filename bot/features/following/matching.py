"""Chooses the things that a change may bear on. A match only makes Kith look at a thing, or ask about it."""

from datetime import datetime, timedelta
from typing import Literal

from bot.core.services.shared.followers import Follower
from bot.features.following.models import News
from bot.features.following.values import is_distinctive, numbers_in, outdated_numbers, topic_of, words_in
from bot.timeparse import without_times
from bot.timeparse.checking import time_words
from bot.timeparse.events import event_time, time_from_event
from memory import Fact
from memory.calendar import CalendarEvent
from memory.text.speech import is_question, is_request, kind_in

Relevance = Literal["likely", "possible"]

_SAME_OUTING = timedelta(days=1)


def relevance(follower: Follower, news: News, zone: str) -> Relevance | None:
    old, new = news.old, news.new
    if old is None:
        return _relevance_of_addition(follower, new, zone) if new else None
    if is_timed_by(follower, old, zone):
        return "likely"
    if old.calendar_event and _is_unrelated_to_event(follower, old.calendar_event, new):
        return None
    if old.kind == "commitment":  # Its words change with each answer of its owner's.
        return None
    shared, is_dated = topic_of(old) & words_in(follower.text), old.event_at is not None
    is_named = any(map(is_distinctive, shared)) or bool(shared and is_dated and follower.at)
    repeats_number = bool(outdated_numbers(news) & numbers_in(follower.text))
    is_from_its_message = any(source.entry in follower.sources for source in old.sources)
    has_moved = is_dated and (new is None or new.event_at != old.event_at)
    is_near = bool(has_moved and follower.at and old.event_at and abs(follower.at - old.event_at) <= _SAME_OUTING)
    if (
        old.id in follower.sources
        or (is_from_its_message and (has_moved or news.is_safety))
        or (repeats_number and (shared or news.is_safety))
        or _repeats_old_words(follower.text, news)
        or (is_named and (new is None or is_near))
    ):
        return "likely"
    # A dose may be written in words that share nothing with the fact's.
    may_be_a_dose = news.is_safety and (follower.is_sent or numbers_in(follower.text))
    return "possible" if shared or repeats_number or is_from_its_message or is_near or may_be_a_dose else None


def _is_unrelated_to_event(follower: Follower, old: CalendarEvent, new: Fact | None) -> bool:
    """A swapped drive bears on nothing else, and a cancelled appointment not on a namesake of another day."""
    now = new.calendar_event if new and new.is_entered else None
    if now and (now.title, now.place, now.start, now.rules) == (old.title, old.place, old.start, old.rules):
        return True
    is_far = follower.at is not None and not old.repeats and abs(follower.at - old.begins_at) > _SAME_OUTING
    if follower.entered_title and old.title:  # "Taxi to the dentist" may rest on "Dentist", and "Dentist" on neither.
        return is_far or not words_in(old.title) < words_in(follower.entered_title)
    return follower.key.kind == "event" and is_far


def _relevance_of_addition(follower: Follower, new: Fact, zone: str) -> Relevance | None:
    """A request for a reminder is not learned as a fact, so the reminder may be all that holds the old value."""
    if new.kind == "commitment" or new.is_entered or any(source.entry in follower.sources for source in new.sources):
        return None
    shared, own, stated = topic_of(new) & words_in(follower.text), numbers_in(follower.text), numbers_in(new.text)
    if follower.anchor and shared and event_time(new, zone):
        return "likely" if time_from_event(new, follower.anchor.offset, zone) != follower.at else None
    is_named, agrees = any(map(is_distinctive, shared)), bool(stated) and stated <= own
    if follower.anchor and is_named and time_words(new.text, new.said_at):
        return "likely"  # It gives the event a time that cannot be worked out.
    if new.kind == "safety":
        if is_named and own:
            return None if agrees else "likely"
        # A number may be a dose, but an event's numbers are its date.
        return "possible" if shared or (own and not follower.states_its_time) else None
    if new.event_at and follower.at and follower.is_sent and is_named:
        return None if timedelta(0) <= new.event_at - follower.at <= _SAME_OUTING else "possible"
    return "possible" if is_named and own and stated and not agrees and not new.event_at else None


def is_timed_by(follower: Follower, fact: Fact, zone: str) -> bool:
    """Whether someone asked for the thing to be timed by this event, perhaps in the message that told of the event."""
    if (anchor := follower.anchor) is None:
        return False
    is_from_its_message = any(source.entry in follower.sources for source in fact.sources)
    return anchor.fact == fact.id or (is_from_its_message and time_from_event(fact, anchor.offset, zone) == follower.at)


def repeats_old_value(text: str, news: News) -> bool:
    return bool(outdated_numbers(news) & numbers_in(text)) or _repeats_old_words(text, news)


def may_concern(follower: Follower, line: str) -> bool:
    """Whether an unread line is worth reading before the thing is sent. A value may be changed in any words."""
    return bool(follower.anchor or numbers_in(follower.text) or words_in(follower.text) & words_in(line))


def seems_to_change(follower: Follower, line: str) -> bool:
    """Whether a line that no model could read names the thing, and gives another value or speaks of health."""
    own, stated = numbers_in(follower.text), numbers_in(line)
    if not (own or follower.anchor) or not any(map(is_distinctive, words_in(follower.text) & words_in(line))):
        return False
    differs = not stated <= own if stated else kind_in(line) == "safety"
    return differs and not (is_question(line) or is_request(line))


def mentions_medicine(follower: Follower, line: str, now: datetime) -> bool:
    """Whether a line that no model could read names what the thing gives a dose of. It may change that in any words."""
    if kind_in(follower.text) != "safety" or numbers_in(line) or is_question(line) or is_request(line):
        return False
    return any(map(is_distinctive, words_in(without_times(follower.text, now)) & words_in(line)))


def _repeats_old_words(text: str, news: News) -> bool:
    old, new = news.old, news.new
    if old is None or new is None or old.event_at:
        return False
    outdated = words_in(old.value) - words_in(new.value or new.text)
    return bool(outdated) and outdated <= words_in(text)
