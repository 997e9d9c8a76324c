from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from icalendar import Calendar, use_zoneinfo

from bot.core.services.events.outside import meaning_digest
from bot.ical.expansion import occurrences
from bot.ical.patching import patched
from bot.ical.reading import CalendarFile
from bot.ical.writing import as_file
from memory.calendar import CalendarEvent

LONDON = ZoneInfo("Europe/London")
NOW = datetime(2027, 3, 10, tzinfo=UTC)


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
        (file("DTSTART:20270405T170000 RRULE:FREQ=WEEKLY;UNTIL=20270413"), ["05 17:00", "12 17:00"]),
        (file("DTSTART:20270405T170000 RRULE:FREQ=WEEKLY;UNTIL=20270412"), ["05 17:00"]),
        (file("DTSTART;VALUE=DATE:20270405 RRULE:FREQ=WEEKLY;UNTIL=20270412"), ["05 00:00", "12 00:00"]),
        (file("DTSTART:20270405T170000Z DTEND:20270405T160000Z"), ["05 17:00"]),
        (
            file("DTSTART:20270405T080000 RRULE:FREQ=DAILY;BYHOUR=8,20;COUNT=6 EXDATE;VALUE=DATE:20270406"),
            ["05 08:00", "05 20:00", "07 08:00", "07 20:00"],
        ),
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
    found = [items(file(lines))[0] for lines in ("SUMMARY:x", "DTSTART;TZID=Mars:20270409T140000", "DTSTART:00010101")]
    assert [(each.line, each.cause) for each in found] == [
        (2, "it lacks 'DTSTART'"),
        (2, "its time zone, Mars, is unknown"),
        (2, "the year 1 is out of range"),
    ]


def test_one_files_zones_never_change_how_another_is_read():
    def defining(name, offset):
        rules = f"BEGIN:STANDARD DTSTART:19700101T000000 TZOFFSETFROM:{offset} TZOFFSETTO:{offset} END:STANDARD"
        return file(f"DTSTART;TZID={name}:20270420T100000", header=f"BEGIN:VTIMEZONE TZID:{name} {rules} END:VTIMEZONE")

    try:
        for name in ("Home", "Pacific~Standard~Time"):
            Calendar.from_ical(defining(name, "+0900"))  # This puts the zone in the library's cache.
            assert [starts(defining(name, offset)) for offset in ("+0300", "-0330")] == [["20 08:00"], ["20 14:30"]]
        assert starts(file("DTSTART;TZID=Pacific~Standard~Time:20270420T100000")) == ["20 18:00"]
        assert [each.cause for each in items(file("DTSTART;TZID=Home:20270420"))] == ["its time zone, Home, is unknown"]
    finally:
        use_zoneinfo()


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
