"""Each way into Kith gives a calendar the times that recurring-ical-events gives it."""

import random
import re
from datetime import UTC, datetime, time, timedelta
from email.message import EmailMessage
from itertools import takewhile
from pathlib import Path

import pytest
import recurring_ical_events
from aiohttp import web
from icalendar import Calendar, use_zoneinfo

from bot.features.calendars.reader_process import FilesToRead, read
from bot.features.documents import formats
from bot.features.transfer.readers.bundle import Bundle
from bot.features.web_search.service import events_in
from bot.ical.expansion import occurrences
from tests.bot.ical.test_reading import LONDON, file

SAMPLES = Path(__file__).with_name("samples")
OTHER_PROGRAMS = Path(__file__).parents[4] / "shared/data/calendars"
EXPECTED = {
    "outlook-zone": ("Budget review", ["04-20 18:00"]),
    "moved-all-day": ("Garden waste", ["04-05", "04-13", "04-19"]),
    "this-and-future": ("Swimming", ["04-05 17:00", "04-12 18:30", "04-19 18:30", "04-26 18:30"]),
    "calendar-wide-zone": ("Cup final", ["04-17 20:00"]),
    "two-revisions": ("Vet", ["04-09 15:00"]),
    "empty-rule": ("School closed", ["05-03"]),
}


def sample(name):
    return (SAMPLES / f"{name}.ics").read_text(encoding="utf-8")


def instant(at, hour=0):
    at = at if isinstance(at, datetime) else datetime.combine(at, time(hour))
    return (at if at.tzinfo else at.replace(tzinfo=LONDON)).astimezone(UTC)


def by_the_library(text, start, end):
    def end_of(event):
        """Some programs end a whole day on the day that it starts, and the library shows it on that day."""
        begins, ends = event["DTSTART"].dt, event["DTEND"].dt
        return ends if isinstance(ends, datetime) else max(ends, begins + timedelta(1))

    try:
        found = recurring_ical_events.of(Calendar.from_ical(text)).between(start, end)
    finally:
        use_zoneinfo()  # The library forgets this file's zones.
    found = [(each["DTSTART"].dt, each) for each in found if each.get("STATUS") != "CANCELLED"]
    events = sorted((instant(at), instant(end_of(each)), each.get("SUMMARY", "").strip() or "…") for at, each in found)
    reminders = sorted(instant(at, 9) for at, _ in found if start <= instant(at, 9) < end)
    listed = sorted(
        f"{instant(at).astimezone(LONDON):%F %H:%M}"[: 16 if hasattr(at, "hour") else 10] for at, _ in found
    )
    return {"followed": events, "linked": events, "imported": events, "reminders": reminders, "listed": listed}


def by_kith(text, start, end):
    def rows(found):
        return sorted((instant(each.start), instant(each.end or each.start), each.event.title) for each in found)

    imported = [each for each in Bundle.of_upload("a.ics", text.encode(), 2**24).read(LONDON) if each.event]
    schedules = [time.schedule for each in imported for time in each.times]
    before = start - timedelta(seconds=1)
    files = FilesToRead(texts=[("", text)], zone=LONDON.key, owner=[])
    found = {
        "followed": rows(read(files.model_copy(update={"period": (start, end)})).occurrences),
        "imported": rows(one for each in imported for one in occurrences(each.event, start, end)),
        "reminders": sorted(
            instant(at) for each in schedules for at in takewhile(end.__gt__, each.occurrences_after(before))
        ),
        "listed": sorted(each["when"][4:20] for each in events_in(text, start, end)),
    }
    linked = read(files).objects[""].event  # A CalDAV object holds one event.
    return found | {"linked": rows(occurrences(linked, start, end)) if linked else found["followed"]}


@pytest.mark.skipif(
    not OTHER_PROGRAMS.is_dir(), reason="../shared/data/calendars, with other programs' files, is absent"
)
def test_other_programs_files():
    compared = 0
    for path in sorted(OTHER_PROGRAMS.glob("*.ics")):
        text = path.read_text(encoding="utf-8")
        first = min((each["DTSTART"].dt.year for each in Calendar.from_ical(text).events), default=2020)
        period = datetime(first - 1, 1, 1, tzinfo=LONDON), datetime(first + 2, 1, 1, tzinfo=LONDON)
        expected = by_the_library(text, *period)
        assert by_kith(text, *period) == expected, path.name
        compared += len(expected["followed"])
    assert compared > 500


def made_up_series(chance):
    """Returns a series over the changes of the clocks in March 2027, with exceptions of each kind."""
    zone = chance.choice(["Europe/Berlin", "America/New_York", "Australia/Sydney", "Z", "floating", "date"])
    first, step = datetime(2027, 3, chance.randint(1, 9), chance.choice([0, 9, 23])), chance.choice([1, 7, 14])

    def written(name, at):
        forms = {"Z": f":{at:%Y%m%dT%H%M%S}Z", "floating": f":{at:%Y%m%dT%H%M%S}", "date": f";VALUE=DATE:{at:%Y%m%d}"}
        return name + forms.get(zone, f";TZID={zone}:{at:%Y%m%dT%H%M%S}")

    def rule():
        repeat = {1: "DAILY", 7: chance.choice(["WEEKLY", "WEEKLY;BYDAY=MO,TH"]), 14: "WEEKLY;INTERVAL=2"}[step]
        return f"RRULE:FREQ={repeat}" + chance.choice(["", ";COUNT=6", ";UNTIL=20270412", ";UNTIL=20270412T090000Z"])

    skipped, moved, added = (first + timedelta(step * number) for number in chance.sample(range(1, 5), 3))
    extras = [rule(), written("EXDATE", skipped), written("RDATE", added + timedelta(50)), "DURATION:P2D"]
    series = " ".join(["SUMMARY:A", written("DTSTART", first), rule(), *chance.sample(extras, chance.randint(0, 4))])
    reach = chance.choice(["", ";RANGE=THISANDFUTURE"])
    start = moved + timedelta(days=chance.choice([-1, 0, 3]), hours=chance.choice([0, -4]))
    change = f"SUMMARY:B {written('RECURRENCE-ID' + reach, moved)} {written('DTSTART', start)}"
    # The library forgets a RANGE when it applies the zone of a whole file.
    header = "" if reach else chance.choice(["", "X-WR-TIMEZONE:Asia/Tokyo", "X-WR-TIMEZONE:America/Chicago"])
    return file(series, *[change] * chance.randint(0, 1), header=header)


def test_made_up_series():
    chance, period = random.Random(5545), (datetime(2027, 2, 1, tzinfo=LONDON), datetime(2027, 5, 1, tzinfo=LONDON))
    for text in (made_up_series(chance) for _ in range(60)):
        assert by_kith(text, *period) == by_the_library(text, *period), text


async def test_ordinary_files_are_on_the_agenda_whether_imported_or_followed(start, site, tmp_path):
    talk = await start(model="none", allowed_hosts=["127.0.0.1"])
    for user in ("ana", "bo"):
        await talk("/timezone London", user)
    reminders = {}
    for name in EXPECTED:
        reminders = (await talk(file=SAMPLES / f"{name}.ics", user="ana"))["reminders"]
    together = "".join(map(sample, sorted(EXPECTED.keys() - {"calendar-wide-zone"})))
    for path, text in {"/a.ics": together, "/b.ics": sample("calendar-wide-zone")}.items():
        site.pages[path] = lambda _, text=text: web.Response(text=text, content_type="text/calendar")
        await talk(f"/calendar {site.url}{path}", "bo")
    for user in ("ana", "bo"):
        shown = []
        for line in (await talk("/agenda 1 April to 31 May", user)).text.splitlines():
            if heading := re.fullmatch(r"\w{3} (\d+ \w{3})", line):
                day = datetime.strptime(f"{heading[1]} 2027", "%d %b %Y")
            elif entry := re.match(r"• (?:(\d\d:\d\d): |All day: )?([\w ]+\w)", line):
                shown.append((entry[2], f"{day:%m-%d} {entry[1] or ''}".strip()))
        assert sorted(shown) == sorted((title, at) for title, times in EXPECTED.values() for at in times)
    assert sorted((each["text"], at[5:16].replace("T", " ")) for each in reminders for at in each["next"]) == sorted(
        (title, at if " " in at else f"{at} 09:00") for title, times in EXPECTED.values() for at in times
    )


def test_a_calendar_as_a_document_or_in_an_email():
    def text_of(name, content):
        return "\n".join(text for _, _, text in formats.read(name, content, 100, 10**6)[2])

    assert {name: text_of("a.ics", sample(name).encode()).splitlines() for name in EXPECTED} == {
        "outlook-zone": ["Budget review, 20 April 2027 10:00 PDT (America/Los_Angeles)"],
        "moved-all-day": [
            "Garden waste, 05 April 2027, FREQ=WEEKLY;COUNT=3",
            "Garden waste, 13 April 2027 in place of 12 April 2027",
        ],
        "this-and-future": [
            "Swimming, 05 April 2027 17:00 BST (Europe/London), FREQ=WEEKLY;COUNT=4",
            "Swimming, 12 April 2027 18:30 BST (Europe/London) in place of 12 April 2027 17:00 BST"
            " and likewise from then on",
        ],
        "calendar-wide-zone": ["Cup final, 17 April 2027 21:00 CEST (Europe/Madrid)"],
        "two-revisions": ["Vet, 09 April 2027 14:00 UTC"],
        "empty-rule": ["School closed, 03 May 2027"],
    }
    mail = EmailMessage()
    mail.set_content("Bis dann")
    mail.add_alternative(sample("outlook-zone"), subtype="calendar", params={"method": "REQUEST"})
    assert "Budget review, 20 April 2027 10:00 PDT" in text_of("a.eml", mail.as_bytes())
