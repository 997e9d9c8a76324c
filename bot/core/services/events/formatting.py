"""Words an event: as the statement that memory keeps, and as a line for a reader."""

import re
from datetime import date, datetime, tzinfo

from adapters.common.markdown import plain
from bot.core.context import UserContext
from bot.core.replies import Reply
from bot.core.services.events.models import LONGEST_WORDS, MOST_EVENTS, EventRefused
from bot.ical.descriptions import describe_day, describe_rules, describe_times
from bot.ical.editing import MOST_EXCEPTIONS
from bot.ical.expansion import on_days
from bot.infra.i18n import Translator, shortened
from bot.timeparse import without_times
from memory import Fact
from memory.calendar import CalendarEvent, as_datetime, day_of
from memory.text.terms import terms

_LISTED_EXCEPTIONS = 6
_LONGEST_STATEMENT = 1000


def as_statement(t: Translator, event: CalendarEvent, now: datetime, zone: tzinfo | None = None) -> str:
    """Returns words like "Piano: every Monday at 16:30, from Mon, 15 Mar 2027; for Lena; taken by Jonas"."""
    parts = [plain(t("events.titled", title=event.title, when=when(t, event, zone))), *particulars(t, event)]
    return _joined(t, parts, exceptions(t, event, now))


def as_news(t: Translator, old: CalendarEvent, new: CalendarEvent, now: datetime, zone: tzinfo | None = None) -> str:
    """Like `as_statement`, but if only some times of a series have changed, it gives just those."""
    known = exceptions(t, old, now)
    added = [each for each in exceptions(t, new, now) if each not in known] + _as_usual_again(t, old, new, now)
    if added and (old.title, when(t, old), particulars(t, old)) == (new.title, when(t, new), particulars(t, new)):
        return plain(t("events.titled", title=new.title, when=_joined(t, [], added)))
    return as_statement(t, new, now, zone)


def _as_usual_again(t: Translator, old: CalendarEvent, new: CalendarEvent, now: datetime) -> list[str]:
    def special(event: CalendarEvent) -> set[date]:
        return {*event.skipped, *(each.replaces for each in event.changed if each.replaces)}

    times = sorted(special(old) - special(new), key=as_datetime)
    return [
        plain(
            t("events.on", when=", ".join(filter(None, [describe_times(new.starting(at), t.language), taker(t, new)])))
        )
        for at in times
        if day_of(at) >= now.date() and on_days(new, day_of(at), day_of(at))
    ]


def _joined(t: Translator, parts: list[str], special: list[str]) -> str:
    more = [plain(t("turn.more", count=len(special) - _LISTED_EXCEPTIONS))] if special[_LISTED_EXCEPTIONS:] else []
    return shortened("; ".join([*parts, *special[:_LISTED_EXCEPTIONS], *more]), _LONGEST_STATEMENT)


def when(t: Translator, event: CalendarEvent, zone: tzinfo | None = None) -> str:
    """A repeat is given in its own zone, which is named if the reader has another."""
    if not event.rules:
        return describe_times(event, t.language, zone)
    words = plain(t("events.series", repeat=describe_rules(event, t.language), first=describe_times(event, t.language)))
    return words if event.all_day or zone is None or str(zone) == event.zone else f"{words} ({event.zone})"


def particulars(t: Translator, event: CalendarEvent) -> list[str]:
    """Returns who goes, who takes them and where."""
    goes = t("events.goes", names=", ".join(event.goes)) if event.goes else ""
    return [plain(each) for each in (goes, taker(t, event), event.place and t("events.at", place=event.place)) if each]


def taker(t: Translator, event: CalendarEvent) -> str:
    if event.takes:
        return plain(t("events.takes", name=event.takes))
    return plain(t("events.nobody_takes")) if event.needs_taking else ""


def exceptions(t: Translator, event: CalendarEvent, now: datetime) -> list[str]:
    """Returns the coming times at which a series differs from its rule."""
    replaced = {each.replaces for each in event.changed}
    found = [(at, t("events.not_on", day=describe_day(at, t.language))) for at in event.skipped]
    for at in set(event.added) - replaced - set(event.skipped):
        found.append((at, t("events.also_on", when=describe_times(event.starting(at), t.language))))
    for each in event.changed:
        usual, words = each.replaces or each.start, describe_times(each, t.language)
        if day_of(usual) != day_of(each.start):
            words = plain(t("events.instead_of", when=words, day=describe_day(usual, t.language)))
        special = [part for part in particulars(t, each) if part not in particulars(t, event)]
        titles = [each.title] if each.title != event.title else []
        if usual not in event.skipped:
            found.append((each.start, t("events.on", when=", ".join([words, *titles, *special]))))
    found.sort(key=lambda pair: as_datetime(pair[0]))
    return [plain(words) for at, words in found if day_of(at) >= now.date()]


def refused(user: UserContext, refusal: EventRefused) -> Reply:
    stored = refusal.event
    text = user.t(
        f"events.{refusal.reason}",
        title=stored and stored.event.title,
        when=stored and when(user.t, stored.event, user.now.tzinfo),
        name=stored and next(iter(stored.event.goes), stored.fact.speaker),
        cause=refusal.cause,
        limit={"too_long": LONGEST_WORDS, "too_many": f"{MOST_EVENTS:,}"}.get(refusal.reason, MOST_EXCEPTIONS),
    )
    return Reply(text, [stored.id] if stored else [])


def title_of(fact: Fact) -> str:
    """Returns a fact's words without the date and time, which the agenda gives."""
    if title := fact.details.get("title"):
        return shortened(title, 120)
    words = " ".join(without_times(fact.text, fact.said_at).split()).strip(" ,.，。") if len(fact.text) < 300 else ""
    words = re.sub(r"(?i)^(?:is planning|has|have|i have) (?:an? )?| (?:is|are)$", "", words)
    words = shortened(words or fact.text, LONGEST_WORDS - len(fact.speaker) - 2)
    # One word, such as "Birthday", needs a name.
    if fact.subject == "self" and fact.speaker and len(terms(words)) == 1:
        return f"{fact.speaker}: {words}"
    return words[:1].upper() + words[1:]
