"""A place's events and a calendar on a real Radicale, kept the same."""

import asyncio
import json
import signal
import sys
from datetime import date, datetime, time

import pytest
from aiohttp import web

from bot.core.identity.repository import RoomRepository
from bot.core.services.events.models import EventSaved
from bot.core.services.events.service import EventService
from bot.core.services.personal_data.service import PersonalDataService
from bot.core.turn_factory import TurnFactory
from bot.features.calendars import reader_process, reading
from bot.features.calendars.dav import CalDavAccount
from bot.features.calendars.models import CalendarLogin
from bot.ical.editing import EventEdit
from bot.infra.http import FetchFailed
from bot.infra.settings import Settings
from memory.calendar import CalendarEvent
from tests.bot.conftest import _KEY
from tests.bot.household import killed_after_put
from tests.bot.household.conftest import family_of
from tests.bot.household.test_calendars import calendar, serve
from tests.stand_ins.model import call

ALARM = "X-COLOUR:red\r\nBEGIN:VALARM\r\nACTION:DISPLAY\r\nDESCRIPTION:Go\r\nTRIGGER:-PT9M\r\nEND:VALARM\r\nEND:VEVENT"


@pytest.fixture(autouse=True)
def reads_in_this_process(monkeypatch):
    """A process for each reading would take most of these tests' time. test_calendars.py uses the real one."""

    async def run(_, given):
        return reader_process.read(reader_process.FilesToRead.model_validate_json(given)).model_dump_json()

    monkeypatch.setattr(reading, "run_in_subprocess", run)


class Place:
    """Changes the events of the room "family", or Sarah's own, as /event does."""

    def __init__(self, talk, is_room=True):
        self.talk, self.is_room, self.service = talk, is_room, talk.kith.get(EventService)

    async def _in_place(self, user, act):
        rooms = await self.talk.kith.get(RoomRepository).all()
        room = next(room for room in rooms if room.title == "family") if self.is_room else None
        run = self.talk.kith.get(TurnFactory).run
        return await run(await self.talk.context(user), lambda turn: act(turn.in_room(room) if room else turn))

    async def stored(self):
        return await self._in_place("Sarah", lambda turn: self.service.of_place(turn, turn.room, date(2000, 1, 1)))

    async def events(self):
        return sorted(f"{each.event.title} {each.event.start:%d %H:%M}" for each in await self.stored())

    async def add(self, title, day, hour=10, user="Sarah", **fields):
        event = CalendarEvent(title=title, start=datetime(2027, 3, day, hour), zone="Europe/Lisbon", **fields)
        assert isinstance(await self._in_place(user, lambda turn: self.service.add(turn, turn.room, event)), EventSaved)

    async def edit(self, title, /, user="Sarah", **edit):
        [old] = [each for each in await self.stored() if each.event.title == title]
        outcome = await self._in_place(user, lambda turn: self.service.edit(turn, old, EventEdit(**edit)))
        assert isinstance(outcome, EventSaved)


async def link(talk, radicale, room="family"):
    await talk(f"/calendar {radicale.url} sarah hunter2", "Sarah")
    await talk(f"/calendar write {room}", "Sarah")
    return await talk.press("family", "Sarah")


async def soon(talk):
    return await talk.wait("Sarah", seconds=1)


async def polled(talk):
    return await talk.wait("Sarah", minutes=16)


async def press(talk, label, user="Tom"):
    channel = talk.session.channel
    channel.last_buttons[user] = channel.last_buttons["Sarah"]
    return await talk.press(label, user)


async def test_a_rooms_events_go_out_and_changes_come_in(home, radicale):
    family = Place(home)
    await family.add("钢琴", 15, 16, rules=("FREQ=WEEKLY",), goes=("Lena",), takes="Jonas, Sr.", needs_taking=True)
    await family.add("Fête", 20, user="Tom")
    await family.add("Rumour", 21, is_overheard=True)
    await Place(home, is_room=False).add("Therapy", 11)
    await radicale.put("family/a.ics", calendar(("Zahnärztin", "12T1000", "12T1100")).replace("END:VEVENT", ALARM))
    await radicale.put("family/b.ics", calendar(("Fête", "20T1000", "20T1200")))

    linked = await link(home, radicale)
    assert "Sarah has linked this room's events" in linked.text and "New: Zahnärztin" in linked.text
    assert radicale.events() == ["Fête 20 10:00", "Zahnärztin 12 10:00", "钢琴 15 16:00"]
    assert await family.events() == ["Fête 20 10:00", "Rumour 21 10:00", "Zahnärztin 12 10:00", "钢琴 15 16:00"]
    assert (await home("/agenda friday", "Sarah")).text.count("Zahnärztin") == 1
    assert all(each.fact.untrusted for each in await family.stored() if each.event.title == "Zahnärztin")

    await family.edit("Zahnärztin", "Tom", clock=time(14))
    await family.edit("钢琴", first_day=date(2027, 3, 22), day=date(2027, 3, 23))
    await family.edit("Rumour")
    await family.edit("Fête", "Tom", cancels=True)
    await soon(home)
    assert radicale.events() == ["Rumour 21 10:00", "Zahnärztin 12 14:00", "钢琴 15 16:00", "钢琴 23 16:00"]
    assert "TRIGGER:-PT9M" in radicale.files()["family/a.ics"] and "X-COLOUR:red" in radicale.files()["family/a.ics"]

    before = radicale.files()
    assert (await polled(home)).text == "" and radicale.files() == before
    await radicale.edit("Rumour", "T100000", "T183000")
    await radicale.edit("钢琴", "X-KITH-GOES", "X-DROPPED")
    await radicale.delete("family/a.ics")
    news = await polled(home)
    assert "Now: Rumour" in news.text and "18:30" in news.text and "Cancelled: Zahnärztin" in news.text
    assert await family.events() == ["Rumour 21 18:30", "钢琴 15 16:00"]
    assert [(*each.event.goes, each.event.takes) for each in await family.stored() if each.event.rules] == [
        ("Lena", "Jonas, Sr.")
    ]
    await home("/undo", "Sarah")
    assert radicale.events()[:2] == (await family.events())[:2] == ["Rumour 21 10:00", "Zahnärztin 12 14:00"]

    home.left.add("Sarah")
    assert "no longer linked to Sarah's calendar" in (await polled(home)).text
    await family.add("Later", 25, user="Tom")
    await polled(home)
    assert len(radicale.files()) == 3


async def test_a_clash_shows_both_versions_and_overwrites_neither(home, radicale):
    family = Place(home)
    for title in ("Vet", "Ballet"):
        await family.add(title, 12)
    await link(home, radicale)

    await radicale.edit("Vet", "T100000", "T150000")
    await family.edit("Vet", clock=time(11))
    asked = await soon(home)
    assert "Here: Vet: Fri, 12 Mar 2027 11:00" in asked.text and "calendar: Vet: Fri, 12 Mar 2027 15:00" in asked.text
    assert (await polled(home)).text == ""
    assert ((await family.events())[1], radicale.events()[1]) == ("Vet 12 11:00", "Vet 12 15:00")
    await press(home, "Take the calendar's")
    assert "settled or changed" in (await press(home, "Keep this one", "Mia")).text
    assert (await family.events())[1] == radicale.events()[1] == "Vet 12 15:00"

    await radicale.delete(radicale.path_of("Vet"))
    await family.edit("Vet", clock=time(9))
    assert "In the calendar: deleted" in (await soon(home)).text
    await press(home, "Keep this one")
    assert radicale.events()[1] == "Vet 12 09:00"

    await radicale.edit("Vet", "T090000", "T080000")
    await family.edit("Vet", cancels=True)
    assert "Here: deleted" in (await soon(home)).text
    await radicale.edit("Vet", "T080000", "T070000")
    assert "07:00" in (await press(home, "Keep this one")).text
    await press(home, "Take the calendar's")
    assert await family.events() == radicale.events() == ["Ballet 12 10:00", "Vet 12 07:00"]


async def test_an_edit_between_reading_and_writing_is_not_overwritten(home, radicale, monkeypatch):
    family, put = Place(home), CalDavAccount.put
    await family.add("Vet", 12)
    await link(home, radicale)

    async def overtaken(*arguments):
        await radicale.edit("Vet", "T100000", "T150000")
        return await put(*arguments)

    monkeypatch.setattr(CalDavAccount, "put", overtaken)
    await family.edit("Vet", clock=time(11))
    assert "not the same here" in (await soon(home)).text and radicale.events() == ["Vet 12 15:00"]


async def test_a_server_that_rewrites_events_is_not_answered(home, radicale, monkeypatch):
    own, put, written = Place(home, is_room=False), CalDavAccount.put, []

    async def rewriting(account, key, path, text, over):
        written.append(path)
        if "Refused" in text:
            raise FetchFailed("the server answered 403", status=403)
        await put(account, key, path, text.replace("SUMMARY:Vet", "DURATION:PT1H\r\nSUMMARY:Vet"), over)
        return ""

    monkeypatch.setattr(CalDavAccount, "put", rewriting)
    await own.add("Refused", 11)
    await own.add("Vet", 12)
    assert "1 × the server answered 403" in (await link(home, radicale, "")).text
    assert [(await polled(home)).text for _ in range(2)] == ["", ""] and len(written) == 2


async def test_an_empty_or_unreachable_calendar_wipes_nothing_and_an_erased_event_stays_away(
    home, radicale, everything_stored, monkeypatch
):
    own = Place(home, is_room=False)
    await Place(home).add("Picnic", 13)
    await own.add("Yoga", 11)
    await radicale.put("family/a.ics", calendar(("Onkologie", "12T1000", "12T1100")).replace("UID:Onk", "UID:1"))
    await link(home, radicale, "")
    both, files = ["Onkologie 12 10:00", "Yoga 11 10:00"], radicale.files()
    assert radicale.events() == both

    for path in files:
        await radicale.delete(path)
    assert "are gone from family" in (await polled(home)).text
    assert (await polled(home)).text == "" and await own.events() == both
    await home.press("Write them again", "Sarah")
    assert radicale.events() == both

    copy = radicale.files()[radicale.path_of("Onkologie")]
    await home("/forget Onkologie", "Sarah")
    await home.press("Forget", "Sarah")
    assert radicale.events() == ["Yoga 11 10:00"]
    await radicale.put("family/again.ics", copy)
    await polled(home)
    assert radicale.events() == await own.events() == ["Yoga 11 10:00"]
    assert "Onkologie" not in await everything_stored()

    async def unreachable(*_):
        raise FetchFailed("the server answered 503", transient=True, status=503)

    with monkeypatch.context() as patch:
        patch.setattr(CalDavAccount, "objects", unreachable)
        said = [(await home.wait("Sarah", hours=4)).text for _ in range(4)]
    assert "Your events here are untouched" in said[-1] and await own.events() == ["Yoga 11 10:00"]
    await radicale.delete(radicale.path_of("Yoga"))
    await home.wait("Sarah", hours=5)
    await home.press("Cancel them here", "Sarah")
    assert await own.events() == []

    await home("/forget everything", "Sarah")
    await home.press("Forget", "Sarah")
    assert [await home.store.database[name].count_documents({}) for name in ("calendar_links", "synced_events")] == [
        0,
        0,
    ]


async def test_a_kill_at_any_write_doubles_and_loses_nothing(home, radicale, mongodb_url, monkeypatch):
    family = Place(home)
    await family.add("Stays", 11)
    await link(home, radicale)

    async def stopped_at(method, *, has_arrived):
        """The worker never gets past that request, and nothing that it holds in memory survives."""
        real, reached = getattr(CalDavAccount, method), asyncio.Event()

        async def hang(*arguments):
            if has_arrived:
                await real(*arguments)
            reached.set()
            await asyncio.Future()

        with monkeypatch.context() as patch:
            patch.setattr(CalDavAccount, method, hang)
            working = asyncio.create_task(home.kith.worker.drain())
            await asyncio.wait_for(reached.wait(), 30)
            working.cancel()
            await asyncio.wait([working])

    async def recovers(*expected):
        assert "not the same" not in (await polled(home)).text
        assert await family.events() == radicale.events() == sorted(["Stays 11 10:00", *expected])

    for has_arrived in (False, True):
        await family.add("Vet", 12)
        await stopped_at("put", has_arrived=has_arrived)
        await family.edit("Vet", clock=time(11))
        await recovers("Vet 12 11:00")
        await family.edit("Vet", clock=time(12))
        await stopped_at("put", has_arrived=has_arrived)
        await family.edit("Vet", clock=time(11))
        await recovers("Vet 12 11:00")
        await family.edit("Vet", cancels=True)
        await stopped_at("delete", has_arrived=has_arrived)
        await recovers()

    await family.add("Onkologie", 12)
    await stopped_at("put", has_arrived=True)
    await home("/forget Onkologie", "Sarah")
    await home.press("Forget", "Sarah")
    await recovers()

    for day in (21, 22, 23):
        await family.add("Camp", day)
    settings = home.kith.settings.model_dump(mode="json", include={"home", "cache", "model", "allowed_hosts"})
    arguments = (
        mongodb_url,
        home.store.database.name,
        str(home.clock.now()),
        json.dumps(settings | {"secret_key": _KEY}),
    )
    process = await asyncio.create_subprocess_exec(sys.executable, "-m", killed_after_put.__name__, *arguments)
    assert (await process.wait(), len(radicale.events())) == (-signal.SIGKILL, 2)
    await recovers("Camp 21 10:00", "Camp 22 10:00", "Camp 23 10:00")


async def test_linking_needs_the_right_and_can_be_ended_and_undone(start, model, radicale):
    home = await family_of(await start(allowed_hosts=["127.0.0.1"]))
    family = Place(home)
    await home("/moderate on", "Sarah", room="family")
    assert "moderated" in (await home("/calendar write family", "Tom")).text
    assert "CalDAV account" in (await home("/calendar write", "Tom")).text
    await family.add("Claimed", 13, user="Tom")
    await family.add("Meeting", 14)
    await home(f"/calendar {radicale.url}sarah/family/ sarah hunter2", "Sarah")
    model.chat = [call("write_to_calendar", action="start", room="family", more=False)]
    assert "Write events to a calendar" in (await home("put the family's events on my phone", "Sarah")).text
    offer = await home.press("Approve", "Sarah")
    assert offer.buttons == ["family", "Cancel"] and "becomes an event of family" in offer.text
    await home.press("family", "Sarah")
    assert radicale.events() == ["Meeting 14 10:00"]
    await home("/calendar write", "Sarah")
    assert "already linked" in (await home.press("family", "Sarah")).text

    assert "no longer linked" in (await home("/calendar off", "Sarah")).text
    await family.edit("Meeting", clock=time(12))
    await polled(home)
    assert radicale.events() == ["Meeting 14 10:00"]
    await home.press("Undo", "Sarah")
    assert radicale.events() == ["Meeting 14 12:00"]
    assert "moderated" in (await home("/calendar write off", "Tom", room="family")).text
    assert "no longer write" in (await home("/calendar write off", "Sarah")).text
    await home.press("Undo", "Sarah")
    assert "I keep the events of family" in (await home("/calendar", "Sarah")).text
    exported = [record async for record in home.kith.get(PersonalDataService).export(await home.context("Sarah"))]
    assert "gAAAA" not in repr(exported)


async def test_free_time_counts_own_events_but_no_whole_day_or_refusal(home, site):
    declined = "ATTENDEE;PARTSTAT=DECLINED:mailto:sarah@example.org\r\nEND:VEVENT"
    text = calendar(("Sales", "13T0900", "13T1200")).replace("END:VEVENT", declined)
    text = text.replace("END:VCAL", "BEGIN:VEVENT\r\nSUMMARY:Bin day\r\nDTSTART:20270313\r\nEND:VEVENT\r\nEND:VCAL")
    site.pages["/a.ics"] = lambda _: web.Response(text=text, content_type="text/calendar")
    await home(f"/calendar {site.url}/a.ics", "Sarah")
    await home("/calendar share family", "Sarah")
    await Place(home, is_room=False).add("Therapy", 13, 20)
    agenda = (await home("/agenda saturday", "Sarah")).text
    assert "Bin day" in agenda and "Sales" not in agenda
    free = (await home("/free Sarah saturday", "Tom")).text
    assert "08:00–20:00" in free and "21:00–22:00" in free and "Therapy" not in free

    await home(f"/calendar {serve(site, '/b.ics', ('Golf', '13T0700', '13T1200'))}", "Sarah")
    await home("/undo", "Sarah")
    assert "Golf" not in (await home("/agenda saturday", "Sarah")).text
    await home("/calendar unshare", "Sarah")
    assert "08:00" not in (await home("/free Sarah saturday", "Tom")).text
    await home("/undo", "Sarah")
    assert "08:00–20:00" in (await home("/free Sarah saturday", "Tom")).text


@pytest.mark.parametrize(
    ("answer", "allowed", "cause"),
    [
        ("home", [], "private address"),
        ("home", ["127.0.0.1", "localhost"], "names another host"),
        ("redirect", ["127.0.0.1", "localhost"], "redirects to another host"),
        ("large", ["127.0.0.1"], "over the limit"),
        ("page", ["127.0.0.1"], "neither a calendar nor"),
    ],
)
async def test_the_librarys_requests_keep_to_the_guards(site, answer, allowed, cause):
    reached, other = [], site.url.replace("127.0.0.1", "localhost") + "/other/"
    home = f"""<multistatus xmlns="DAV:"><response><href>/dav/</href><propstat><prop>
        <calendar-home-set xmlns="urn:ietf:params:xml:ns:caldav"><href xmlns="DAV:">{other}</href></calendar-home-set>
        </prop><status>HTTP/1.1 200 OK</status></propstat></response></multistatus>"""
    answers = {
        "home": {"status": 207, "text": home},
        "redirect": {"status": 307, "headers": {"Location": other}},
        "large": {"status": 207, "text": "x" * 2**21},
        "page": {"text": "<html>"},
    }
    site.pages["/dav/"] = lambda _: web.Response(**answers[answer])
    site.pages["/other/"] = lambda request: reached.append(request) or web.Response()
    settings = Settings(allowed_hosts=allowed, max_attachment_bytes=2**20)
    with pytest.raises(FetchFailed, match=cause):
        await CalDavAccount(CalendarLogin(url=f"{site.url}/dav/", user="a", password="b"), settings).calendars()
    assert reached == []
