"""Outlook's zones and whole days."""

from datetime import date, datetime
from pathlib import Path

import pytest
from aiohttp import web

from bot.features.transfer.readers.bundle import Bundle
from bot.ical.reading import CalendarFile
from tests.bot.ical.test_reading import LONDON, file, items, starts

WHOLE_DAY = (Path(__file__).with_name("samples") / "outlook-whole-day.ics").read_text()
MARK = "X-MICROSOFT-CDO-ALLDAYEVENT:TRUE"
BERLIN = "TZID=W.~Europe~Standard~Time"


def test_a_whole_day_in_a_zone_with_commas_is_reminded_of_in_the_morning():
    [imported] = Bundle.of_upload("a.ics", WHOLE_DAY.encode(), 2**20).read(LONDON)
    assert (imported.event.start, imported.event.length.days) == (date(2027, 3, 30), 1)
    assert imported.times[0].schedule.first == datetime(2027, 3, 30, 9, tzinfo=LONDON)


def test_names_are_read_without_their_escapes():
    timed = WHOLE_DAY.replace(MARK, "")
    assert starts(timed) == starts(timed.replace("\\,", ",")) == ["29 23:00"]
    assert starts(timed.replace("\\,", ",").replace(",", "\\,").replace('"', "")) == ["29 23:00"]
    assert CalendarFile(["X-WR-CALNAME:Müller\\, Ana"], LONDON).name == "Müller, Ana"


@pytest.mark.parametrize(
    ("lines", "days"),
    [
        (f"DTSTART;{BERLIN}:20270405T000000 DTEND;{BERLIN}:20270406T000000", ["05"]),
        ("DTSTART:20270404T220000Z DTEND:20270405T220000Z", ["05"]),
        ("DTSTART:20270405T070000Z DTEND:20270406T070000Z", ["05"]),
        ("DTSTART:20270104T110000Z DTEND:20270105T110000Z", ["05"]),
        ("DTSTART:20270327T230000Z DTEND:20270328T220000Z", ["28"]),
        (
            f"DTSTART;{BERLIN}:20270405T000000 DTEND;{BERLIN}:20270406T000000 EXDATE;{BERLIN}:20270412T000000"
            f" RRULE:FREQ=WEEKLY;UNTIL=20270418T220000Z RDATE;{BERLIN}:20270421T000000",
            ["05", "19", "21"],
        ),
    ],
)
def test_marked_times_are_the_same_days_everywhere(lines, days):
    assert starts(file(f"{lines} {MARK}")) == [f"{day} 00:00" for day in days]
    assert items(file(f"{lines} {MARK}"))[0].event.length.days == 1


def test_a_mark_that_the_times_contradict_is_ignored():
    assert starts(file(f"DTSTART:20270405T070000Z DTEND:20270405T080000Z {MARK}")) == ["05 08:00"]
    assert starts(file(f"DTSTART;{BERLIN}:20270405T090000 DTEND;{BERLIN}:20270406T090000 {MARK}")) == ["05 08:00"]


async def test_a_followed_calendar_names_what_it_leaves_out(start, site):
    talk = await start(model="none", allowed_hosts=["127.0.0.1"])
    await talk("/timezone Berlin")
    call = file("SUMMARY:Call DTSTART;TZID=tzone://Microsoft/Utc:20270312T150000")
    lost = file("SUMMARY:Lunch\\,~Jörg DTSTART;TZID=Nowhere:20270312T120000").replace("UID:a", "UID:b")
    site.pages["/a.ics"] = lambda _: web.Response(text=f"{call}\r\n{lost}", content_type="text/calendar")
    for words in (f"/calendar {site.url}/a.ics", "/calendar"):
        assert "Lunch, Jörg: its time zone, Nowhere, is unknown" in (await talk(words)).text
    assert "16:00: Call" in (await talk("/agenda Friday")).text
