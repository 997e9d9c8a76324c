import asyncio
import json

import pytest
from aiohttp import web

from tests.stand_ins.model import Held, call
from tests.talking import use_tool

FACT = "Oakline delivers the oak on 12 April"


@pytest.fixture
async def watcher(start, site):
    return await start(model="none", allowed_hosts=site.host)


def served(text, media_type):
    return lambda _: web.Response(text=text, content_type=media_type)


def feed(*titles):
    entries = "".join(f"<entry><title>{title}</title><updated>{len(titles)}</updated></entry>" for title in titles)
    return served(f'<feed xmlns="http://www.w3.org/2005/Atom"><title>Town</title>{entries}</feed>', "application/xml")


def calendar(*events):
    text = "".join(f"BEGIN:VEVENT\nSUMMARY:{name}\nDTSTART:{start}\nEND:VEVENT\n" for name, start in events)
    return served(f"BEGIN:VCALENDAR\nX-WR-CALNAME:School\n{text}END:VCALENDAR", "text/calendar")


def delivery(day):
    return f"<title>Order</title><p>Oakline delivers the oak on {day} April.</p>"


async def passages(talk, query, **where):
    return [each["text"] for each in (await talk(recall=query, **where))["found"] if each["text"].startswith("[")]


async def test_of_a_feed_only_new_entries_are_news(watcher, site):
    site.pages["/"] = feed("The pool reopens", "The bridge is closed")
    assert "Watching Town" in (await watcher(f"/watch {site.url}/")).text
    site.pages["/"] = feed("The pool reopens")
    assert (await watcher.wait(hours=1)).text == ""
    site.pages["/"] = feed("Market moves to Sunday", "The pool reopens")
    told = (await watcher.wait(hours=1)).text
    assert "New: “Market moves to Sunday”" in told and "pool" not in told and "bridge" not in told
    assert (await watcher.wait(hours=1)).text == ""


async def test_a_feed_with_no_entries_yet_can_be_watched(watcher, site):
    site.pages["/"] = feed()
    assert "Watching Town" in (await watcher(f"/watch {site.url}/")).text
    site.pages["/"] = feed("The pool reopens")
    assert "New: “The pool reopens”" in (await watcher.wait(hours=1)).text


async def test_a_calendar_tells_of_a_moved_or_dropped_event_in_local_time_but_not_of_a_past_one(watcher, site):
    site.pages["/"] = calendar(("Spring concert", "20270412T170000Z"), ("Book fair", "20270301T100000Z"))
    await watcher(f"/watch {site.url}/")
    await watcher("remind me on 11 April to iron a shirt for the spring concert")
    site.pages["/"] = calendar(("Spring concert", "20270419T170000Z"))
    told = (await watcher.wait(hours=1)).text
    assert "Now: “Spring concert, 19 April 2027 18:00" in told and "iron a shirt" in told and "Book fair" not in told
    site.pages["/"] = calendar()
    assert "Gone: “Spring concert" in (await watcher.wait(hours=1)).text


async def test_a_watched_file_is_compared_with_its_next_upload(offline, tmp_path):
    (file := tmp_path / "prices.txt").write_text("A plank of oak costs 12 euros.")
    await offline(file=file)
    assert "Watching prices.txt" in (await offline("keep an eye on the prices")).text
    assert "Nothing that matters" in (await offline(file=file)).text
    file.write_text("A plank of oak costs 15 euros.")
    assert "Now: “A plank of oak costs 15 euros.”" in (await offline(file=file)).text
    assert await passages(offline, "oak") == ["[prices.txt] A plank of oak costs 15 euros."]


async def test_a_rooms_folder_follows_new_watched_emptied_and_deleted_files(start, tmp_path, everything_stored):
    talk = await start(model="none", owners="replay:ana")
    for name, text in {"wifi": "The router is in the attic.", "bins": "Zanzibar collects.", "gas": "Quixote"}.items():
        (tmp_path / f"{name}.md").write_text(text)
    await talk(f"/save {tmp_path}", room="family")
    await talk("/watch wifi", "bo", room="family")
    (tmp_path / "wifi.md").write_text("The router is in the cellar.")
    (tmp_path / "bins.md").unlink()
    (tmp_path / "gas.md").write_text("")
    (tmp_path / "torn.pdf").write_text("%PDF-1.4 torn")
    told = await talk.wait(minutes=20)
    assert "Now: “The router is in the cellar.”" in told.text and "torn.pdf" in told.text
    assert {room for _, room in told.places} == {"family"}
    assert [word for word in ("zanzibar", "quixote") if word in await everything_stored()] == []
    assert (await talk.wait(hours=1)).text == ""


@pytest.mark.parametrize(
    ("answer", "facts"),
    [
        ("Update it", {FACT: "replaced", FACT.replace("12", "26"): "current"}),
        ("Leave it", {FACT: "current"}),
        (None, {FACT: "current"}),
    ],
)
async def test_a_fact_is_disputed_for_as_long_as_a_proposal_about_it_is_open(watcher, site, answer, facts):
    site.pages["/"] = delivery(12)
    await watcher(f"/watch {site.url}/", room="studio")
    await watcher(f"/remember {FACT}", "bo", room="studio")
    site.pages["/"] = delivery(26)
    assert (await watcher.wait("bo", hours=1)).facts == {FACT: "disputed"}
    assert f"{FACT} (bo, disputed" in (await watcher("When does the oak come?", room="studio")).text
    assert (await (watcher.press(answer, "bo") if answer else watcher.wait("bo", days=61))).facts == facts


async def test_a_change_steers_a_running_task_that_read_the_page(start, site, model):
    talk = await start(allowed_hosts=site.host)
    site.pages["/order"] = delivery(12)
    await talk(f"/watch {site.url}/order")
    [watch] = await talk.store.database.watches.find().to_list()
    held = Held(call("calculate", expression="12 + 2"))
    model.chat = [call("read_page", url=f"{site.url}/order"), held, "We fit it on 28 April."]
    await talk.post(f"Plan the fitting from {site.url}/order")
    running = asyncio.create_task(talk.kith.worker.drain())
    await asyncio.wait_for(held.asked.wait(), 30)

    site.pages["/order"] = delivery(26)
    await talk.kith.queue.bring_forward(f"watch:{watch['id']}")
    await talk.kith.worker.run_lane(f"watch:{watch['id']}")
    held.released.set()
    await running
    assert "now says “Oakline delivers the oak on 26 April.”" in model.asked()[-1].last


async def test_polling_is_conditional_and_backs_off(start, site):
    def page(request):
        unchanged = request.headers.get("If-None-Match") == "1"
        return web.Response(status=304) if unchanged else web.Response(text="Open daily", headers={"ETag": "1"})

    site.pages["/"] = page
    talk = await start(model="none", allowed_hosts=site.host)
    await talk(f"keep an eye on {site.url}/")
    assert [(await talk.wait(minutes=16)).text for _ in range(4)] == [""] * 4
    assert [request.headers.get("If-None-Match") for request in site.requests] == [None, "1", "1"]


async def test_only_an_owner_names_a_folder_and_it_stays_indexed(start, tmp_path):
    talk = await start(model="none", owners="replay:ana")
    (file := tmp_path / "wifi.md").write_text("The router is in the attic.")
    assert "Only an owner" in (await talk(f"/save {tmp_path}", "bo")).text
    assert "Files indexed" in (await talk(f"/save {tmp_path}")).text
    file.write_text("The router is in the cellar now.")
    await talk.wait(minutes=20)
    assert [each["text"] for each in (await talk(recall="router"))["found"] if "[" in each["text"]] == [
        "[wifi.md] The router is in the cellar now."
    ]


async def test_a_page_in_a_new_order_is_no_news_but_diff_shows_it(watcher, site):
    site.pages["/"] = "<title>Rota</title><p>Monday</p><p>Ana</p><p>Tuesday</p><p>Bo</p>"
    await watcher(f"/watch {site.url}/")
    site.pages["/"] = "<title>Rota</title><p>Monday</p><p>Bo</p><p>Tuesday</p><p>Ana</p>"
    assert (await watcher.wait(hours=1)).text == ""
    assert "Moved: 2" in (await watcher("/diff Rota")).text


async def test_a_folder_with_too_many_files_is_refused(start, tmp_path, monkeypatch):
    monkeypatch.setattr("bot.features.watches.polling.MOST_FILES", 1)
    talk = await start(model="none", owners="replay:ana")
    for name in ("a.md", "b.md"):
        (tmp_path / name).write_text("Text")
    assert "which is my limit" in (await talk(f"/save {tmp_path}")).text


async def test_the_model_starts_lists_and_stops_the_watches_of_one_place(start, site, model, tmp_path):
    talk = await start(allowed_hosts=site.host)
    model.structured["check_request"] = {"asked_for": True}
    for name in ("Bus times", "Train times", "Clinic"):
        site.pages[f"/{name[0]}"] = f"<title>{name}</title><p>{name} are as usual.</p>"
        await use_tool(talk, model, "watch_page", None if name == "Clinic" else "family", url=f"{site.url}/{name[0]}")
    (file := tmp_path / "rota.md").write_text("Bo cooks on Friday.")
    await talk(file=file, user="bo", room="family")
    await use_tool(talk, model, "watch_document", "family", title="rota", more=True)

    async def watched():
        _, result = await use_tool(talk, model, "list_watches", "family")
        return {one["title"]: one["kind"] for one in json.loads(result)["items"]}

    assert await watched() == {"Bus times": "link", "Train times": "link", "rota.md": "upload"}
    assert "FAILED" in (await use_tool(talk, model, "stop_watching", "family", name="Clinic", more=True))[1]
    report, _ = await use_tool(talk, model, "stop_watching", "family", name="times", more=False)
    assert report.buttons == ["1", "2", "Cancel"]
    await use_tool(talk, model, "stop_watching", "family", name="Bus times", more=False)
    assert set(await watched()) == {"Train times", "rota.md"}
