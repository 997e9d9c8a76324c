"""Works out what an imported event makes of what earlier files said of its UID. A long series is slow, so use a thread.

Invitations to a series and to its single times come as separate files, and in any order.
"""

from dataclasses import dataclass, field, replace
from datetime import date

from bot.core.services.events.models import StoredEvent
from bot.core.services.events.outside import fit_to_store, meaning_digest
from bot.features.transfer.models import EventImport, OccurrenceImport
from bot.features.transfer.readers.calendars import reminded_at
from bot.features.transfer.readers.records import ImportedEvent, ImportedOccurrence, ImportedTime
from bot.ical.expansion import local_time, on_days
from bot.ical.moving_series import as_own_time, following
from bot.ical.reading import in_zone
from bot.ical.revisions import EventRevision
from memory.calendar import CalendarEvent, day_of


@dataclass(frozen=True)
class EarlierImport:
    uid: str
    mark: EventImport  # It is blank if the UID is new.
    stored: StoredEvent | None


@dataclass(frozen=True)
class MergedEvent:
    event: CalendarEvent | None
    times: tuple[ImportedTime, ...]
    mark: EventImport
    is_news: bool  # Otherwise the stored event stays as it is, with any changes that the person has made.
    # These changes to single times no longer hold. Each has its usual time, and no event if it was cancelled.
    dropped: list[tuple[date, CalendarEvent | None]] = field(default_factory=list)
    # The series' reminder in `times` also covers the changed times that have their own from these log entries.
    covered: list[str] = field(default_factory=list)


def merged(imported: ImportedEvent, earlier: EarlierImport) -> MergedEvent | None:
    """Returns None if the file is older than what is known."""
    mark, stored = earlier.mark, earlier.stored.event if earlier.stored else None
    if imported.revision is None:
        found = _with_single_times(imported, mark, stored)
    elif mark.revision and imported.revision.is_older_than(mark.revision):
        return None
    else:
        found = _with_series(imported, imported.revision, mark, stored)
    # Restored reminders follow the event by themselves, and new ones would double them.
    return replace(found, times=()) if found and stored and mark.is_restored else found


def _with_series(
    imported: ImportedEvent, revision: EventRevision, mark: EventImport, stored: CalendarEvent | None
) -> MergedEvent:
    """An earlier change to one time stays for as long as the series has that time."""
    given, digest = imported.event, meaning_digest(imported.event)
    revised = mark.model_copy(update={"revision": revision, "digest": digest, "occurrences": []})
    if given is None:
        return MergedEvent(None, imported.times, revised, digest != mark.digest or mark.revision is None)
    marks = {_own_time(given, each.replaces): _mark_of(each, is_separate=False) for each in imported.occurrences}
    series, times, dropped, covered = given, imported.times, [], []
    for known in mark.occurrences:
        at = _own_time(given, known.replaces)
        if at in marks and not marks[at].revision.is_older_than(known.revision):
            continue
        occurrence = _stored_occurrence(stored, known)
        if known.digest and occurrence is None:  # The person has since cancelled it.
            continue
        # Unlike an invitation, a calendar's export has all the changes that were made before it was written.
        is_left_out = not imported.is_invitation and (
            not known.is_separate or known.revision.is_stamped_before(revision)
        )
        if at in marks or (given.repeats and _has_time(given, at) and not is_left_out):
            if occurrence and stored and mark.revision and stored.zone == given.zone:
                occurrence = following(occurrence, stored, given, at)
            series, marks[at] = _with_occurrence(series, at, occurrence), known
            times = _with_moved_time(times, imported.uid, given, at, occurrence)
            covered += [known.entry] if known.entry else []
        elif occurrence or at not in given.skipped:
            dropped.append((at, occurrence))
    revised.occurrences = list(marks.values())
    is_news = digest != mark.digest or bool(dropped)
    return MergedEvent(
        series if series is given else fit_to_store(series, series.zone), times, revised, is_news, dropped, covered
    )


def _with_single_times(imported: ImportedEvent, mark: EventImport, stored: CalendarEvent | None) -> MergedEvent | None:
    """The file lacks the series, so it changes only the times that it has. Reminders follow by themselves."""
    series = stored and _as_series(stored, mark, imported)
    marks = {_key(series, each.replaces): each for each in mark.occurrences}
    changed, is_news, has_newest = series, False, False
    for each in imported.occurrences:
        at, new = _key(series, each.replaces), _mark_of(each, is_separate=True)
        if (known := marks.get(at)) and each.revision.is_older_than(known.revision):
            continue
        is_usual = series is not None and _has_time(series.replace(skipped=()) if known else series, at)
        if mark.revision and not is_usual and each.revision.predates(mark.revision):
            continue
        has_newest = True
        if known and known.digest == new.digest:
            marks[at] = known.model_copy(update={"revision": new.revision})
        else:
            marks[at], is_news = new, True
            changed = _with_occurrence(changed, at, each.event) if changed and (is_usual or each.event) else changed
    if not has_newest:
        return None
    revised = mark.model_copy(update={"occurrences": list(marks.values())})
    if changed is None:
        return MergedEvent(imported.event, imported.times, revised, is_news)
    return MergedEvent(stored if changed is series else fit_to_store(changed, changed.zone), (), revised, is_news)


def _as_series(stored: CalendarEvent, mark: EventImport, imported: ImportedEvent) -> CalendarEvent | None:
    """Returns None if the file replaces the stored event. Single times of an unknown series form one of their own."""
    if stored.repeats:
        return stored
    own = [_own_time(stored, each.replaces) for each in mark.occurrences if each.digest]
    if not own or own == [_own_time(stored, each.replaces) for each in imported.occurrences]:
        return None
    return stored.starting(own[0]).replace(added=(own[0],), changed=(stored.replace(replaces=own[0]),))


def _stored_occurrence(stored: CalendarEvent | None, known: OccurrenceImport) -> CalendarEvent | None:
    if stored is None or not known.digest:
        return None
    at = _own_time(stored, known.replaces)
    if not stored.repeats:
        return stored.replace(replaces=at)
    return next((each for each in stored.changed if each.replaces == at and at not in stored.skipped), None)


def _with_occurrence(series: CalendarEvent, at: date, occurrence: CalendarEvent | None) -> CalendarEvent:
    changed = tuple(each for each in series.changed if each.replaces != at)
    skipped = tuple(each for each in series.skipped if each != at)
    if occurrence is None:
        return series.replace(changed=changed, skipped=(*skipped, at))
    added = series.added if _has_time(series.replace(skipped=()), at) else (*series.added, at)
    changed += (in_zone(occurrence, series.zone).replace(replaces=at),)
    return series.replace(changed=changed, skipped=skipped, added=added)


def _with_moved_time(
    times: tuple[ImportedTime, ...], uid: str, series: CalendarEvent, at: date, occurrence: CalendarEvent | None
) -> tuple[ImportedTime, ...]:
    move = reminded_at(series, at), reminded_at(occurrence, occurrence.start) if occurrence else None
    return tuple(
        replace(each, moves=(*each.moves, move)) if each.id == uid else each for each in times if each.replaces != at
    )


def _has_time(series: CalendarEvent, at: date) -> bool:
    return any(each.event.start == at for each in on_days(series.replace(changed=()), day_of(at), day_of(at)))


def _own_time(series: CalendarEvent, moment: date) -> date:
    return as_own_time(series, moment if series.all_day else local_time(series, moment))


def _key(series: CalendarEvent | None, moment: date) -> date:
    return _own_time(series, moment) if series else moment


def _mark_of(occurrence: ImportedOccurrence, *, is_separate: bool) -> OccurrenceImport:
    return OccurrenceImport(
        replaces=occurrence.replaces,
        revision=occurrence.revision,
        digest=meaning_digest(occurrence.event and occurrence.event.replace(replaces=None)),
        is_separate=is_separate,
        entry=occurrence.entry,
    )
