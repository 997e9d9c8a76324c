import re
from datetime import UTC, datetime

import recurring_ical_events
from icalendar import Calendar


async def test_a_series_is_added_swapped_and_cancelled_on_the_page_and_reaches_the_feed_whole(web):
    await web.talk.room("family", "ana", "bo")
    await web.talk("/listen on", room="family")
    ana, program = await web.signed_in(), await web.stranger()
    [room] = re.findall(r'<option value="([^"]+)">family', await ana.text("/agenda"))
    piano = {"title": "<b>Flöte</b>", "goes": "Lena", "takes": "me", "room": room}
    unread = (await ana.submit("/events", **piano, when="now and then")).text
    assert "now and then” as a coming time" in unread and 'value="&lt;b&gt;Flöte&lt;/b&gt;"' in unread
    page = (await ana.submit("/events", **piano, when="every Monday 16:30-17:00")).text
    paths = re.findall(r'action="(/events/\w+)"', page)
    assert len(paths) == 5 and "<b>Flöte" not in page

    await ana.submit(paths[0], day="2027-03-15", covers="day", takes="bo", when="17:00")
    await ana.submit(paths[0], day="2027-03-22", covers="day", cancel="true")
    feed = re.search(r"/feeds/\w+\.ics", (await ana.submit("/agenda/feed")).text)[0]
    calendar = recurring_ical_events.of(Calendar.from_ical(await program.text(feed)))
    march = calendar.between(datetime(2027, 3, 1, tzinfo=UTC), datetime(2027, 4, 1, tzinfo=UTC))
    assert sorted((f"{each.start:%d %R}", each["DESCRIPTION"]) for each in march) == [
        ("15 17:00", "Lena, in family\ntaken by bo"),
        ("29 16:30", "Lena, in family\ntaken by ana"),
    ]
    assert "17:00–17:30: <b>Flöte</b> (Lena; taken by bo)" in (await web.talk("/agenda", "bo", room="family")).text

    outsider = await web.signed_in("cy")
    assert (await outsider.submit(paths[0], day="2027-03-15", cancel="true")).status_code == 404
    assert (await outsider.submit("/events", **piano, when="Friday")).status_code == 404
    gone = (await ana.submit(paths[0], day="2027-03-15", covers="all", cancel="true")).text
    assert paths[0] not in gone and "Undo" in gone
