"""Invitations, updates and cancellations that come as separate files."""

import json
import zipfile
from datetime import datetime
from functools import cache
from itertools import permutations
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from bot.core.services.events.models import StoredEvent
from bot.features.transfer.exporter import Exporter
from bot.features.transfer.merging import EarlierImport, merged
from bot.features.transfer.models import EventImport
from bot.features.transfer.readers.bundle import Bundle
from bot.ical.expansion import occurrences
from tests.bot.features.documents.test_containers import encrypted
from tests.bot.features.transfer.test_histories import zipped

INVITATIONS = Path(__file__).with_name("samples") / "invitations"
BERLIN = ZoneInfo("Europe/Berlin")
OLDER = "the file is older"


def text(name):
    return (INVITATIONS / f"{name}.ics").read_text()


def together(first, *others):
    events = "".join(each[each.index("BEGIN:VEVENT") : each.index("END:VCALENDAR")] for each in others)
    return first.replace("END:VCALENDAR", f"{events}END:VCALENDAR")


@cache
def read(content):
    [imported] = Bundle.of_upload("a.ics", content.encode(), 2**20).read(BERLIN)
    return imported


def times_after(*texts):
    mark, event = EventImport(person="ana"), None
    for imported in map(read, texts):
        if found := merged(imported, EarlierImport("", mark, event and StoredEvent(None, event, None))):
            mark, event = EventImport.model_validate(found.mark.model_dump()), found.event if found.is_news else event
    period = datetime(2027, 3, 1, tzinfo=BERLIN), datetime(2027, 3, 25, tzinfo=BERLIN)
    return (
        [f"{each.start:%d %H:%M} {each.event.place}".strip() for each in occurrences(event, *period)] if event else []
    )


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("evening evening-moved", ["11 19:30 Raum 2"]),
        ("swim swim-one-moved", ["05 16:00", "13 10:00", "19 16:00"]),
        ("sync sync-one-moved sync-one-cancelled", ["02 16:00", "10 17:00", "16 15:00"]),
        ("sync sync-one-moved sync-one-cancelled sync-earlier", ["02 15:00", "09 15:00", "16 14:00", "23 14:00"]),
        ("sync sync-one-moved sync-cancelled", []),
        ("sync-one-moved sync-one-cancelled", ["10 17:00"]),
    ],
)
def test_files_give_the_same_times_in_any_order_and_when_sent_again(names, expected):
    for order in permutations(names.split()):
        assert times_after(*map(text, order)) == times_after(*map(text, order * 2)) == expected, order


def test_several_single_times_join_their_series_whenever_it_comes():
    first = text("swim-one-moved")
    second = first.replace("20270312", "20270319").replace("20270313", "20270318")
    assert times_after(first, second) == ["13 10:00", "18 10:00"]
    for files in ([first, second], [together(first, second)]):
        for order in permutations([*files, text("swim")]):
            assert times_after(*order) == ["05 16:00", "13 10:00", "18 10:00"]


def test_only_a_later_export_of_the_calendar_takes_a_move_back():
    earlier, later = (text(name).replace("METHOD:REQUEST", "METHOD:PUBLISH") for name in ("swim", "swim-with-place"))
    assert times_after(earlier, text("swim-one-moved"), earlier)[1] == "13 10:00"
    assert times_after(earlier, text("swim-one-moved"), later)[1] == "12 16:00 Nordbad"


@pytest.fixture
async def send(offline, tmp_path):
    await offline("/timezone Berlin")

    async def send(content, user="ana"):
        """The files are about March, which has begun, so they are sent as those of the same weekdays in 2032."""
        (path := tmp_path / "invite.ics").write_text(content.replace("2027", "2032"))
        return await offline(file=path, user=user)

    return send


async def test_an_older_invitation_is_left_out_here_and_after_moving(offline, send, tmp_path):
    await send(text("evening"))
    moved = await send(text("evening-moved"))
    assert "Changed: Elternabend: Thu, 11 Mar 2032 19:30–20:30; at Raum 2 (it was Thu, 4 Mar 2032 19:00" in moved.text
    again = await send(text("evening"))
    assert OLDER in again.text and again.reminders == {"Elternabend (Raum 2)": ["2032-03-11T19:30"]}
    [export] = await offline.kith.get(Exporter).export(await offline.context(), tmp_path)
    await offline(file=export, user="bo")
    assert OLDER in (await send(text("evening"), "bo")).text
    back = text("evening").replace("SEQUENCE:0", "SEQUENCE:2")
    assert list((await send(back, "bo")).reminders.values()) == [["2032-03-04T19:00"]]
    assert (await send(back)).reminders == {"Elternabend (Aula)": ["2032-03-04T19:00"]}
    files = {"invite (1).ics": text("evening-moved"), "invite.ics": text("evening")}
    (folder := tmp_path / "mail.zip").write_bytes(zipped({n: t.replace("2027", "2032") for n, t in files.items()}))
    assert list((await offline(file=folder, user="cy")).reminders) == ["Elternabend (Raum 2)"]


async def test_a_moved_time_keeps_its_reminder_until_it_is_erased(offline, send, tmp_path, everything_stored):
    await send(together(text("swim"), text("swim-one-moved")))
    again = await send(text("swim-one-moved").replace("0313", "0314").replace("SEQUENCE:1", "SEQUENCE:2"))
    times = ["2032-03-05T16:00", "2032-03-14T10:00", "2032-03-19T16:00"]
    assert [[at[:16] for at in each["next"]] for each in again["reminders"]] == [times]
    assert (await send(text("swim-with-place"))).reminders == {"Swim (Nordbad)": times}
    assert "10:00–11:00: Swim (at Nordbad; reminder 10:00)" in (await offline("/agenda 14 March 2032")).text
    await offline("/forget Swim")
    await offline.press("Forget")
    [export] = await offline.kith.get(Exporter).export(await offline.context(), tmp_path)
    with zipfile.ZipFile(export) as archive:
        [mark] = [each for each in json.loads(archive.read("kith.json")) if each["type"] == "event_import"]
    assert mark["occurrences"] == [] and "nordbad" not in await everything_stored()


async def test_a_time_that_came_moved_with_its_series_has_one_reminder_after_an_update(send):
    await send(together(text("swim"), text("swim-one-moved")))
    updated = await send(text("swim-with-place"))
    times = sorted(at[:16] for each in updated["reminders"] for at in each["next"])
    assert times == ["2032-03-05T16:00", "2032-03-13T10:00", "2032-03-19T16:00"]


async def test_a_zip_of_documents_with_a_calendar_among_them_loses_none(offline, tmp_path):
    files = {"Camp/kit.txt": "Bring Gummistiefel.", "Camp/swim.ics": text("swim").replace("2027", "2032")}
    (file := tmp_path / "camp.zip").write_bytes(zipped(files))
    assert "Saved camp.zip" in (await offline(file=file)).text
    assert "Gummistiefel" in (await offline("/recall Gummistiefel")).text
    assert list((await offline("/import", file=file)).reminders) == ["Swim"]
    file.write_bytes(encrypted(zipped({"keys.txt": "With Dev", "pay.pdf": "Locked"}), "pay.pdf"))
    assert "pay.pdf" in (await offline(file=file, user="bo")).text


async def test_the_report_says_what_became_of_a_series(offline, send):
    assert "Reminders: 2" in (await send(text("sync"))).text
    await send(text("sync-one-moved"))
    report = (await send(text("sync-one-cancelled"))).text
    assert "Cancelled: NY sync: not on Tue, 23 Mar 2032" in report and "Coming events" not in report
    report = (await send(text("sync-earlier"))).text
    assert "the change of “NY sync” from Tue, 9 Mar 2032 to Wed, 10 Mar 2032 17:00" in report
    assert "the cancellation of “NY sync” on Tue, 23 Mar 2032" in report
    report = (await send(text("sync-cancelled"))).text
    assert "Cancelled: NY sync: every Tuesday" in report and "Coming events" not in report
    assert OLDER in (await send(text("sync"))).text
    assert "not among your events" in (await send(text("sync-cancelled"), "bo")).text
    late = await send(text("sync"), "bo")
    assert OLDER in late.text and not late.reminders
