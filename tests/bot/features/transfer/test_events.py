import zipfile
from datetime import date

import pytest

from bot.core.services.events.service import EventService
from bot.features.transfer import events as importing
from bot.features.transfer.exporter import Exporter
from tests.bot.ical.test_reading import SECOND, WEEKLY, file


@pytest.fixture
def send(offline, tmp_path):
    async def send(*texts, user="ana"):
        (path := tmp_path / "a.ics").write_text("\r\n".join(texts), encoding="utf-8")
        return await offline(file=path, user=user)

    return send


async def stored(talk, user="ana"):
    found = await talk.kith.get(EventService).of_place(await talk.context(user), None, date(2000, 1, 1))
    return {each.id: f"{each.event.title} {each.event.start:%d %H:%M}" for each in found}


def vet(lines="", uid="a", day="09"):
    return file(f"SUMMARY:Tierärztin DTSTART:202704{day}T140000Z {lines}").replace("UID:a", f"UID:{uid}")


async def test_an_imported_event_is_changed_cancelled_and_never_doubled(offline, send):
    assert "Coming events: 1" in (await send(vet(), file("SUMMARY:Over DTSTART:20200101").replace(":a", ":b"))).text
    [id] = first = await stored(offline)
    assert first == {id: "Tierärztin 09 15:00"}
    assert "Nothing new" in (await send(vet())).text
    assert "shall i" not in (await send(vet(day="10"))).text.lower()
    assert await stored(offline) == {id: "Tierärztin 10 15:00"}
    assert (await offline("/agenda 10 April")).text.endswith("• 15:00: Tierärztin (reminder 15:00)")
    assert (await offline("/event move Tierärztin to 17:00")).reminders == {"Tierärztin": ["2027-04-10T17:00"]}
    assert "Shall I" in (await send(vet("STATUS:CANCELLED"))).text
    assert await stored(offline) == {}


async def test_an_erased_event_does_not_come_back_with_its_file(offline, send):
    await send(vet())
    await offline("/forget Tierärztin")
    await offline.press("Forget")
    await send(vet())
    assert await stored(offline) == {}


async def test_a_change_to_all_later_times_moves_their_reminders(send):
    later = f"SUMMARY:Late RECURRENCE-ID;RANGE=THISANDFUTURE;{SECOND} DTSTART:20270412T173000Z"
    report = await send(file(f"SUMMARY:Swim {WEEKLY}", later))
    times = sorted(at for each in report["reminders"] for at in each["next"])
    assert [at[5:16] for at in times] == ["04-05T17:00", "04-12T18:30", "04-19T18:30"]


async def test_events_past_the_limit_are_reported(offline, send, monkeypatch):
    monkeypatch.setattr(importing, "MOST_EVENTS", 2)
    assert "past the limit of 2 coming" in (await send(*(vet(uid=day, day=day) for day in ("11", "12", "13")))).text
    assert len(await stored(offline)) == 2


async def test_the_exported_calendar_gives_the_same_events(offline, send, tmp_path):
    await send(vet(), file(f"SUMMARY:游泳 {WEEKLY}").replace("UID:a", "UID:b"))
    [path] = await offline.kith.get(Exporter).export(await offline.context(), tmp_path)
    with zipfile.ZipFile(path) as archive:
        text = archive.read("events.ics").decode()
    for user in ("ana", "bo"):
        await send(text, user=user)
        assert sorted((await stored(offline, user)).values()) == ["Tierärztin 09 15:00", "游泳 05 17:00"]


async def test_an_invitation_to_one_time_changes_only_that_time_of_its_series(offline, send):
    await send(file(f"SUMMARY:Schwimmen {WEEKLY}"))
    moved = await send(file(f"SUMMARY:Schwimmen RECURRENCE-ID;{SECOND} DTSTART:20270413T173000Z"))
    assert moved.reminders == {"Schwimmen": ["2027-04-05T17:00", "2027-04-13T18:30", "2027-04-19T17:00"]}
    last = "TZID=Europe/London:20270419T170000"
    await send(file(f"SUMMARY:Schwimmen RECURRENCE-ID;{last} DTSTART;{last}", header="METHOD:CANCEL"))
    agenda = (await offline("/agenda 1 April to 30 April")).text
    assert agenda.count("Schwimmen") == 2 and "18:30: Schwimmen" in agenda


async def test_a_repeat_that_no_reminder_can_have_is_an_event_and_is_named(offline, send):
    report = await send(file("SUMMARY:Inventur DTSTART:20270405T080000Z RRULE:FREQ=YEARLY;BYWEEKNO=14,15;BYDAY=MO"))
    assert "cannot remind you of its repeats: rules: BYWEEKNO" in report.text
    assert "09:00: Inventur" in (await offline("/agenda 12 April")).text


async def test_a_dose_every_eight_hours_is_on_the_agenda_and_can_be_skipped(offline, send):
    report = await send(file("SUMMARY:Amoxicillin DTSTART:20270405T060000Z RRULE:FREQ=HOURLY;INTERVAL=8;COUNT=6"))
    assert report.reminders == {"Amoxicillin": ["2027-04-05T07:00", "2027-04-05T15:00", "2027-04-05T23:00"]}
    assert (await offline("/agenda 6 April")).text.count("00: Amoxicillin") == 3
    await offline("/event cancel Amoxicillin on 6 April")
    assert "00: Amoxicillin" not in (await offline("/agenda 6 April")).text
    assert (await offline("/agenda 5 April")).text.count("00: Amoxicillin") == 3
