from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
import recurring_ical_events
from icalendar import Calendar

from bot.core.services.events.outside import meaning_digest
from bot.ical.expansion import occurrences
from bot.ical.patching import patched
from bot.ical.reading import CalendarFile, UnreadableItem
from bot.ical.writing import as_file
from memory.calendar import CalendarEvent, as_datetime

LONDON = ZoneInfo("Europe/London")
NOW = datetime(2027, 3, 10, tzinfo=UTC)
SAMPLES = Path(__file__).parents[4] / "shared/data/calendars"


def file(*events, header=""):
    components = (f"BEGIN:VEVENT UID:a {each} END:VEVENT" for each in events)
    lines = " ".join(["BEGIN:VCALENDAR", header, *components, "END:VCALENDAR"]).split()
    return "\r\n".join(lines).replace("~", " ")


def items(text, owner=()):
    return list(CalendarFile(text.split("\n"), LONDON, owner).items())


def starts(text, owner=()):
    period = datetime(2027, 1, 1, tzinfo=LONDON), datetime(2028, 1, 1, tzinfo=LONDON)
    found = [each for item in items(text, owner) if item.event for each in occurrences(item.event, *period)]
    return [f"{each.start:%d %H:%M}" for each in found]


WEEKLY = "DTSTART;TZID=Europe/London:20270405T170000 RRULE:FREQ=WEEKLY;COUNT=3"
SECOND = "TZID=Europe/London:20270412T170000"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (file("DTSTART;TZID=Pacific~Standard~Time:20270420T100000"), ["20 18:00"]),
        (file("DTSTART;TZID=/mozilla.org/20050126_1/Europe/Berlin:20270420T100000"), ["20 09:00"]),
        (file("DTSTART:20270417T210000", header="X-WR-TIMEZONE:Europe/Madrid"), ["17 20:00"]),
        (file("DTSTART;VALUE=DATE:20270503 RRULE:"), ["03 00:00"]),
        (file("SEQUENCE:1 DTSTART:20270409T140000Z", "SEQUENCE:0 DTSTART:20270408T090000Z"), ["09 15:00"]),
        (
            file(
                "DTSTART;VALUE=DATE:20270405 RRULE:FREQ=WEEKLY;COUNT=3",
                "RECURRENCE-ID;TZID=Europe/London:20270412T000000 DTSTART;VALUE=DATE:20270413",
            ),
            ["05 00:00", "13 00:00", "19 00:00"],
        ),
        (
            file(WEEKLY, f"RECURRENCE-ID;RANGE=THISANDFUTURE;{SECOND} DTSTART:20270412T173000Z"),
            ["05 17:00", "12 18:30", "19 18:30"],
        ),
        (file(WEEKLY, f"RECURRENCE-ID;{SECOND} DTSTART;{SECOND} STATUS:CANCELLED"), ["05 17:00", "19 17:00"]),
        (file("DTSTART:20270405T170000 RRULE:FREQ=WEEKLY;UNTIL=20270412"), ["05 17:00", "12 17:00"]),
        (
            file(*(f"RECURRENCE-ID:202704{day}T090000Z DTSTART:202704{day}T100000Z" for day in (19, 12))),
            ["12 11:00", "19 11:00"],
        ),
    ],
)
def test_calendars_are_read_as_their_programs_mean_them(text, expected):
    assert starts(text) == expected


def test_only_the_owners_own_refusal_takes_an_event_away():
    guests = "ATTENDEE;PARTSTAT=DECLINED:mailto:Bo@example.org ATTENDEE;PARTSTAT=ACCEPTED:mailto:ana@example.org"
    text = file(f"DTSTART:20270409T140000Z {guests}")
    assert (starts(text, ["bo@example.org"]), starts(text, ["ana"]), starts(text)) == ([], ["09 15:00"], ["09 15:00"])
    alone = file("DTSTART:20270409T140000Z ORGANIZER:mailto:ana@x.org ATTENDEE;PARTSTAT=DECLINED:mailto:bo@x.org")
    assert (starts(alone), starts(alone, ["ana@x.org"])) == ([], ["09 15:00"])


def test_what_cannot_be_read_is_named():
    causes = [items(file(lines))[0] for lines in ("SUMMARY:x", "DTSTART;TZID=Mars:20270409T140000", "DTSTART:00010101")]
    assert causes == [
        UnreadableItem(2, "it lacks 'DTSTART'"),
        UnreadableItem(2, "its time zone, Mars, is unknown"),
        UnreadableItem(2, "the year 1 is out of range"),
    ]


def test_an_event_means_the_same_after_it_is_written_and_read():
    start = datetime(2027, 4, 5, 16, 30)
    piano = CalendarEvent(title="钢琴; Müller, a\\b", start=start, zone="Europe/Berlin", goes=("Lena, jr; x", "小明"))
    swapped = piano.starting(start + timedelta(8)).replace(replaces=start + timedelta(7)).taken_by("?")
    series = piano.taken_by("Jonas").replace(rules=("FREQ=WEEKLY;BYDAY=MO",), changed=(swapped,), notes="a\nb")
    for event in (piano, series, CalendarEvent(title="Bins", start=date(2027, 4, 5), zone="Asia/Tokyo")):
        [item] = items(as_file({"a": event}, NOW).decode())
        assert meaning_digest(item.event) == meaning_digest(event)


def test_a_change_keeps_what_kith_does_not_model():
    extras = "X-COLOUR:red ATTENDEE;CN=Bo:mailto:bo@x.org BEGIN:VALARM ACTION:DISPLAY TRIGGER:-PT9M END:VALARM"
    text = file(f"SUMMARY;LANGUAGE=de:Chor {WEEKLY} DURATION:PT1H {extras}")
    [item] = items(text)
    second = datetime(2027, 4, 12, 17)
    moved = item.event.starting(second + timedelta(hours=1)).replace(rules=(), replaces=second)
    written = patched(text, item, item.event.replace(place="Aula", changed=(moved,)), NOW).decode()
    assert starts(written) == ["05 17:00", "12 18:00", "19 17:00"]
    assert [written.count(each) for each in ("X-COLOUR:red", "CN=Bo", "TRIGGER:-PT9M")] == [2, 2, 2]
    assert "SUMMARY;LANGUAGE=de:Chor" in written and "DURATION:PT1H" in written and "LOCATION:Aula" in written
    [again] = items(written)
    assert starts(patched(written, again, item.event, NOW).decode()) == starts(text)


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="../shared/data/calendars, with other programs' files, is absent")
def test_reading_and_expanding_agrees_with_the_library_on_real_files():
    def instant(at):
        return (as_datetime(at) if getattr(at, "tzinfo", None) else as_datetime(at).replace(tzinfo=LONDON)).timestamp()

    def end_of(event):
        """Some programs end a whole day on the day that it starts."""
        return event.end if isinstance(event.end, datetime) else max(event.end, event.start + timedelta(1))

    differing, compared = [], 0
    for path in sorted(SAMPLES.glob("*.ics")):
        text = path.read_text(encoding="utf-8")
        events = [item.event for item in items(text) if item.event and not item.is_todo]
        first = min((event.begins_at.year for event in events), default=2020)
        period = datetime(first - 1, 1, 1, tzinfo=LONDON), datetime(first + 3, 1, 1, tzinfo=LONDON)
        found = [each for event in events for each in occurrences(event, *period)]
        ours = {(instant(each.start), instant(each.end or each.start), each.event.title) for each in found}
        spelt_out = text.replace("UNTIL=20250920", "UNTIL=20250920T235959Z")  # The library leaves out a last day.
        theirs = {
            (instant(each.start), instant(end_of(each)), each.get("SUMMARY", "").strip() or "…")
            for each in recurring_ical_events.of(Calendar.from_ical(spelt_out)).between(*period)
            if each.get("STATUS") != "CANCELLED"
        }
        if "mixed_datetime_and_date" in path.name:  # The library gives these whole days the zone of their end.
            assert [(each.start, each.end) for each in events] == [(date(2023, 7, 24), date(2023, 8, 17))]
            continue
        compared += len(theirs)
        differing += [(path.name, sorted(ours - theirs)[:2], sorted(theirs - ours)[:2])] if ours != theirs else []
    assert differing == [] and compared > 500
