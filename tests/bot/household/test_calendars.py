from aiohttp import web

from bot.core.services.personal_data.service import PersonalDataService


def calendar(*events):
    lines = [
        f"BEGIN:VEVENT\r\nUID:{title}\r\nDTSTAMP:20270101T000000Z\r\nSUMMARY:{title}\r\nDTSTART:202703{start}00Z\r\nDTEND:202703{end}00Z\r\nEND:VEVENT"
        for title, start, end in events
    ]
    return "\r\n".join(["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:x", *lines, "END:VCALENDAR", ""])


def serve(site, path, *events):
    site.pages[path] = lambda _: web.Response(text=calendar(*events), content_type="text/calendar")
    return site.url + path


async def test_a_caldav_account_is_followed_through_a_move_and_a_cancellation(home, radicale):
    url = radicale.url
    await radicale.put("work/a.ics", calendar(("Dentist", "12T1000", "12T1100")))
    assert "401" in (await home(f"/calendar {url} sarah wrong", "Sarah")).text
    assert "Events to come: 1" in (await home(f"/calendar {url} sarah hunter2", "Sarah")).text
    assert "10:00–11:00: Dentist" in (await home("/agenda friday", "Sarah")).text
    await radicale.put("work/a.ics", calendar(("Dentist", "12T1500", "12T1600")))
    assert "to Friday 12 March 2027, 15:00" in (await home.wait(minutes=16)).text
    await radicale.delete("work/a.ics")
    assert "is cancelled" in (await home.wait(minutes=16)).text
    exported = [record async for record in home.kith.get(PersonalDataService).export(await home.context("Sarah"))]
    assert "hunter2" not in repr(exported) and url not in repr(exported)


async def test_an_address_reaches_no_model_and_is_stored_nowhere_in_clear(start, site, model, everything_stored):
    talk = await start(allowed_hosts=["127.0.0.1"])
    assert "Following" in (await talk(f"here is my calendar {serve(site, '/s3cr3t.ics')}")).text
    await talk("thanks, what is on?")
    assert "s3cr3t" not in await everything_stored() + repr(model.requests)


async def test_free_time_uses_only_agreed_calendars_and_names_no_event(home, site):
    await home(f"/calendar {serve(site, '/s', ('Surprise', '13T1900', '13T2300'))}", "Sarah")
    await home(f"/calendar {serve(site, '/t', ('Golf', '13T0700', '13T1200'))}", "Tom")
    await home.press("Yes, family", "Tom")
    before = (await home("when are we all free on saturday?", "Tom", room="family")).text
    assert "13 Mar 2027, 12:00–22:00" in before and "can't tell for Sarah, Mia" in before
    await home("/calendar share family", "Sarah")
    after = (await home("/free Tom Sarah saturday", "Mia")).text
    assert "12:00–19:00" in after and "Surprise" not in after and "Golf" not in after
    assert "Surprise" not in (await home("/agenda saturday", "Sarah", room="family")).text
    home.left.add("Sarah")
    assert "19:00" not in (await home("/free everyone saturday", "Tom")).text


async def test_only_the_calendar_with_just_that_name_is_dropped(home, site):
    for path, name in [("/a.ics", "Work"), ("/b.ics", "Homework")]:
        text = calendar().replace("PRODID:x", f"PRODID:x\r\nX-WR-CALNAME:{name}")
        site.pages[path] = lambda _, text=text: web.Response(text=text, content_type="text/calendar")
        await home(f"/calendar {site.url}{path}", "Sarah")
    assert (await home("/calendar off", "Sarah")).buttons == ["1", "2", "Cancel"]
    assert len((await home("/calendar off work", "Sarah"))["sent"]) == 1
    assert (await home("/calendar off work", "Sarah")).buttons == ["Yes", "Cancel"]
    assert "no longer follow Homework" in (await home.press("Yes", "Sarah")).text


async def test_a_calendar_with_too_many_events_says_where_it_ends(home, site):
    text = calendar(("shift", "10T1500", "10T1510")).replace("END:VEVENT", "RRULE:FREQ=HOURLY;COUNT=3001\r\nEND:VEVENT")
    site.pages["/full.ics"] = lambda _: web.Response(text=text, content_type="text/calendar")
    assert "leaves out those from 13 Jul 2027" in (await home(f"/calendar {site.url}/full.ics", "Sarah")).text
    assert "leaves out" in (await home("/agenda 20 July", "Sarah")).text
    free = (await home("/free me 20 July", "Sarah")).text
    assert "no further than" in free and "Free for" not in free


async def test_a_reminder_can_be_timed_by_a_followed_event_in_private_only(home, site):
    events = [("Review", "12T1000", "12T1100"), ("Zahnarzt Jörg", "15T0900", "15T1000")]
    await home(f"/calendar {serve(site, '/s', *events, ('Zahnarzt Mia', '16T0900', '16T1000'))}", "Sarah")
    assert not (await home("remind me an hour before Review", "Sarah", room="family")).reminders
    assert list((await home("remind me an hour before Review", "Sarah")).reminders.values()) == [["2027-03-12T09:00"]]
    asked = await home("remind me 2 hours before Zahnarzt", "Sarah")
    assert "Zahnarzt Jörg" in asked.text and "Zahnarzt Mia" in asked.text
    assert ["2027-03-16T07:00"] in (await home.press("2", "Sarah")).reminders.values()
