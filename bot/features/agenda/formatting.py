"""Words the agenda and the digest's setting."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import groupby

from adapters.common.markdown import plain
from bot.core import Reply, UserContext
from bot.core.formatting import listing
from bot.core.ports import AgendaEntry
from bot.features.agenda.service import BEHIND, SERIES_CUT
from bot.ical.descriptions import describe_day
from bot.infra.i18n import Markup, bullets, paragraphs, shortened
from memory.calendar import DAY
from memory.text.terms import terms

_LISTED = 60


def agenda(user: UserContext, entries: Sequence[AgendaEntry], start: datetime, end: datetime) -> Reply:
    """Lists whole days until there are `_LISTED` lines, and then says how to see the rest."""
    dated, routines = _sections(user, entries)
    days = [(day, list(group)) for day, group in groupby(dated, lambda entry: _day(user, max(entry.start, start)))]
    parts, shown = list[Markup](), list[AgendaEntry]()
    for day, of_day in days:
        if shown and len(shown) + len(of_day) > _LISTED:
            last = _day(user, end - timedelta(seconds=1))
            parts.append(user.t("agenda.later", count=len(dated) - len(shown), first=day, last=last))
            break
        shown += of_day
        parts += [user.t("agenda.day", day=_day_words(user, day)), _lines(user, of_day, day)]
    text = paragraphs(*parts, _routine_lines(user, routines, start)) or user.t("agenda.nothing")
    return _reply(paragraphs(text, *_notices(entries)), [*shown, *routines])


def today(user: UserContext, entries: Sequence[AgendaEntry], footer: Markup | None = None) -> Reply:
    dated, routines = _sections(user, entries)
    lines = paragraphs(_lines(user, dated, user.now.date()), _routine_lines(user, routines, user.now))
    text = paragraphs(user.t("agenda.today"), lines) if lines else user.t("agenda.empty_day")
    return _reply(paragraphs(text, *_notices(entries), footer), [*dated[:_LISTED], *routines])


def digest_set(user: UserContext, at: time | None) -> Reply | Markup:
    if at is None:
        return Reply(user.t("agenda.digest_off"), undoable=True)
    return user.t("agenda.room_digest_on" if user.room else "agenda.digest_on", time=f"{at:%H:%M}", zone=user.zone)


def with_routines_folded(entries: Sequence[AgendaEntry]) -> list[AgendaEntry]:
    """Keeps the first time of each routine. An event's only time, or one with a warning, is a plain entry."""
    counts = Counter(entry.id for entry in entries if entry.routine and not entry.warnings)
    folded, seen = list[AgendaEntry](), set[str]()
    for entry in entries:
        if not entry.routine or entry.warnings or (entry.kind == "event" and counts[entry.id] == 1):
            folded.append(replace(entry, routine=""))
        elif entry.id not in seen:
            seen.add(entry.id)
            folded.append(entry)
    return folded


def last_day(entry: AgendaEntry, zone: tzinfo | None) -> date:
    return max(entry.start, (entry.end or entry.start) - timedelta(seconds=1)).astimezone(zone).date()


def _sections(user: UserContext, entries: Sequence[AgendaEntry]) -> tuple[list[AgendaEntry], list[AgendaEntry]]:
    """Returns the entries of the days, and the routines. A reminder of a listed event becomes a note on it."""
    listed = [entry for entry in with_routines_folded(entries) if entry.id not in (BEHIND, SERIES_CUT)]
    for reminder in [entry for entry in listed if entry.timed_by and not (entry.caveat or entry.routine)]:
        day, clock = _day(user, reminder.start), f"{reminder.start.astimezone(user.now.tzinfo):%R}"
        events = (
            at for at, each in enumerate(listed) if each.id == reminder.timed_by and _day(user, each.start) >= day
        )
        if (at := next(events, None)) is not None and _adds_no_words(reminder, event := listed[at]):
            when = clock if _day(user, event.start) == day else f"{_day_words(user, day)} {clock}"
            note = plain(user.t("agenda.reminded", time=when))
            listed[at] = replace(event, caveat="; ".join(filter(None, [event.caveat, note])))
            listed.remove(reminder)
    return [entry for entry in listed if not entry.routine], [entry for entry in listed if entry.routine]


def _adds_no_words(reminder: AgendaEntry, event: AgendaEntry) -> bool:
    """A reminder such as "take the referral letter" must stay a line of its own."""
    # Kith words an alarm as "Dentist (in 30 minutes)", and a deadline as "Due tomorrow: Return the form".
    is_kiths = reminder.text.startswith(f"{event.text} (") or reminder.text.endswith(
        (f": {event.text}", f"：{event.text}")
    )
    return is_kiths or set(terms(reminder.text)) <= set(terms(f"{event.text} {event.place}"))


def _notices(entries: Sequence[AgendaEntry]) -> list[str]:
    return [entry.text for entry in entries if entry.id in (BEHIND, SERIES_CUT)]


def _reply(text: Markup, entries: Sequence[AgendaEntry]) -> Reply:
    derived_from = dict.fromkeys(id for entry in entries for id in entry.derived_from)
    return Reply(text, list(derived_from), untrusted=any(entry.is_outside_text for entry in entries))


def _lines(user: UserContext, entries: Sequence[AgendaEntry], day: date) -> Markup:
    return listing(user, [_line(user, entry, day) for entry in entries], _LISTED)


def _line(user: UserContext, entry: AgendaEntry, day: date) -> Markup:
    zone = user.now.tzinfo
    start, last = entry.start.astimezone(zone), last_day(entry, zone)
    is_long = entry.end is not None and (entry.all_day or entry.end - entry.start >= DAY)
    clock = "" if entry.all_day or (is_long and start.date() < day) else f"{start:%H:%M}"
    if entry.end and entry.end > start and not is_long:
        ends = f"{entry.end.astimezone(zone):%H:%M}"
        clock = f"{clock}–{ends}" if start.date() == day else plain(user.t("agenda.until", day=ends))
    until = plain(user.t("agenda.until", day=_day_words(user, last))) if is_long and last > day else ""
    text = _with_notes(user, entry, shortened(entry.text, 200), until)
    line = user.t("agenda.at", time=clock, text=text) if clock else text
    return user.t("agenda.warning", line=line, warnings=" ".join(entry.warnings)) if entry.warnings else line


def _routine_lines(user: UserContext, routines: Sequence[AgendaEntry], start: datetime) -> Markup | None:
    lines = []
    for entry in routines:
        repeat, first = entry.routine, _day(user, entry.start)
        if entry.start - max(start, user.now) > 3 * DAY:  # A weekend may lie before the first time.
            repeat = plain(user.t("agenda.routine_from", repeat=repeat, day=_day_words(user, first)))
        lines.append(_with_notes(user, entry, user.t("agenda.routine", text=shortened(entry.text, 200), repeat=repeat)))
    return paragraphs(user.t("agenda.routines"), bullets(lines)) if lines else None


def _with_notes(user: UserContext, entry: AgendaEntry, text: str, until: str = "") -> Markup:
    taker = plain(user.t("events.takes", name=entry.taker)) if entry.taker else ""
    place = plain(user.t("events.at", place=entry.place)) if entry.place else ""
    notes = "; ".join(filter(None, [until, entry.source, taker, place, entry.caveat]))
    return user.t("memory.noted" if notes else "memory.plain", text=text, notes=notes)


def _day(user: UserContext, moment: datetime) -> date:
    return moment.astimezone(user.now.tzinfo).date()


def _day_words(user: UserContext, day: date) -> str:
    return describe_day(day, user.t.language, with_year=day.year != user.now.year)
