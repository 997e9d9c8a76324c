"""Changing things from the page: corrections, reminders, lists, notes, and forms that are sent twice."""

import asyncio
import html
import re

import pytest

from adapters.events import Refused
from tests.stand_ins.model import Slowly
from tests.talking import learns


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Rent is $950", "Rent is £950"),
        ("The freezer is at 18 degrees", "The freezer is at -18 degrees"),
        ("My name is jo anne mcdonald", "My name is Joanne McDonald"),
    ],
)
async def test_a_correction_is_applied_as_written(web, old, new):
    browser = await web.signed_in()
    await browser.submit("/facts", text=old)
    await browser.submit(f"/facts/{(await web.fact(old)).id}/edit", text=new)
    assert [fact.text for fact in await web.talk.kith.memory.facts.list(await web.talk.scope())] == [new]


async def test_a_correction_is_in_the_wiki_at_once_and_is_credited_to_the_person(web, model):
    learns(model, Mia={"entities": [{"name": "Mia", "kind": "person"}]})
    await web.talk("My daughter Mia is seven")
    await web.talk("/dream")
    learns(model)
    browser = await web.signed_in()
    await browser.submit(f"/facts/{(await web.fact('Mia')).id}/edit", text="My daughter Mia is eight")
    page = (await web.talk("/wiki Mia")).text
    assert "eight" in page and "seven" not in page
    assert re.search(r"ana, .*“My daughter Mia is eight”", (await web.talk("/history Mia")).text)


async def test_a_reminder_in_the_remember_box_is_set_and_is_not_a_fact(web):
    await web.talk("/timezone Lisbon")
    browser = await web.signed_in()
    response = await browser.submit("/facts", text="remind me tomorrow at 10 to buy milk")
    assert response.url.path == "/agenda" and "10:00" in response.text
    assert "buy milk" in (await web.talk("/reminders")).text
    assert await web.talk.kith.memory.facts.list(await web.talk.scope()) == []


@pytest.mark.parametrize("web", [{"timezone": None}], indirect=True)
async def test_a_reminder_from_the_page_waits_for_a_zone_that_is_given_in_the_chat(web):
    browser = await web.signed_in()
    asked = await browser.submit("/reminders", what="statin", when="tomorrow at 9")
    assert "which time zone" in asked.text and "Answer under Chat" in asked.text
    assert "which time zone" in (await browser.get("/chat")).text
    answered = await web.talk("Tokyo")
    assert "which time zone" not in answered.text
    assert answered["reminders"][0]["next"] == ["2027-03-11T09:00:00+09:00"]


async def test_a_reminder_is_added_moved_and_cancelled_and_each_form_may_be_sent_twice(web):
    await web.talk("/timezone Lisbon")
    browser = await web.signed_in()
    unclear = await browser.submit("/reminders", what="call the vet", when="whenever")
    assert 'role="alert"' in unclear.text and 'value="call the vet"' in unclear.text

    form = await browser.form(what="call the vet", when="tomorrow at 9")
    await asyncio.gather(*(browser.post("/reminders", data=form) for _ in range(2)))
    [id] = re.findall(r'action="/reminders/([^/]+)/move"', await browser.text("/agenda"))
    await browser.submit(f"/reminders/{id}/move", when="tomorrow at 16:30")
    assert "16:30" in (await web.talk("/reminders")).text

    form = await browser.form()
    first, second = [await browser.post(f"/reminders/{id}/cancel", data=form) for _ in range(2)]
    assert "Cancelled" in first.text and "already done" in second.text


async def test_a_reminder_that_could_not_be_delivered_stays_on_the_agenda(web, monkeypatch):
    async def refuse(_):
        raise Refused("blocked")

    browser = await web.signed_in()
    await web.talk("/remind me in 10 minutes to call the vet")
    monkeypatch.setattr(web.talk.session.channel, "send", refuse)
    await web.talk.wait(minutes=11)
    assert re.search("could not be delivered.*call the vet", await browser.text("/agenda"), re.DOTALL)


async def test_forgetting_twice_says_that_it_was_done(web):
    browser = await web.signed_in()
    await browser.submit("/facts", text="I keep bees")
    path, form = f"/facts/{(await web.fact('bees')).id}/forget", await browser.form()
    first, second = [await browser.post(path, data=form) for _ in range(2)]
    assert "Forgotten" in first.text and "already done" in second.text


async def test_a_browser_that_signs_in_twice_is_signed_in_and_no_other_is(web):
    link, browser = await web.link(), await web.stranger()
    await browser.get(link)
    before = dict(browser.cookies)
    await browser.post(link)
    browser.cookies = before  # the first answer never arrived
    assert "What Kith knows about you" in (await browser.post(link)).text
    other = await web.stranger()
    await other.get(link)
    await other.post(link)
    assert (await other.get("/")).status_code == 401


async def test_a_feed_address_names_the_real_port_and_survives_a_reload(web):
    browser = await web.signed_in()
    form = await browser.form(replaces="none")
    first, again = [re.search(r"http\S+\.ics", (await browser.post("/agenda/feed", data=form)).text)[0] for _ in "12"]
    assert first == again and first.startswith(web.url)
    assert "BEGIN:VCALENDAR" in await browser.text(first)


async def test_search_finds_a_note_and_links_to_it(web):
    browser = await web.signed_in()
    await browser.submit("/notes", title="Heating", text="The boiler is serviced in May")
    link = re.search(r'href="(/pages/notes/[^"]+)"', await browser.text("/search?q=boiler"))[1]
    assert "serviced in May" in await browser.text(link)


async def test_a_clash_of_edits_shows_both_texts_and_loses_neither(web):
    browser = await web.signed_in()
    await browser.submit("/notes", title="Heating", text="The boiler is serviced in May")
    path = re.search(r'href="/pages/(notes/[^"]+)"', await browser.text("/library"))[1]

    def base_of(page):
        return html.unescape(re.search(r'name="base" value="([^"]*)"', page)[1])

    base = base_of(await browser.text(f"/edit/{path}"))
    await web.talk("/wiki note Heating: The valve sticks")
    clash = await browser.submit(f"/edit/{path}", base=base, text=f"{base}\nBleed the radiators")
    assert clash.status_code == 409 and "Bleed the radiators" in clash.text
    assert re.search("<ins>.*The valve sticks", clash.text)
    assert "Bleed" not in await browser.text(f"/pages/{path}")

    typed = html.unescape(re.search(r"<textarea[^>]*>\n(.*)</textarea>", clash.text, re.DOTALL)[1])
    assert re.search("▼ Your edit ▼+\n+Bleed the radiators\n▼+ Saved meanwhile by ana ▼+\n- The valve sticks\n▲", typed)
    saved = await browser.submit(f"/edit/{path}", base=base_of(clash.text), text=typed.replace("\n", "\r\n"))
    assert "▼" not in saved.text and "▲" not in saved.text
    assert "The valve sticks" in saved.text and "Bleed the radiators" in saved.text


async def test_a_rooms_list_commitments_and_decisions_are_shown_only_to_its_members(web):
    for said in ("/list shopping: add saffron", "/todo add write the plan by Friday", "/decisions add store: SQLite"):
        await web.talk(said, room="Team")
    await web.talk("hello", "bo")
    ana, bo = await web.signed_in(), await web.signed_in("bo")
    page = await ana.text("/rooms")
    assert all(words in page for words in ("saffron", "write the plan", "SQLite"))
    assert not re.search("saffron|write the plan|SQLite", await bo.text("/rooms"))

    tick = {"room": re.search(r'name="room" value="([^"]+)"', page)[1], "name": "shopping"}
    item = re.search(r'action="(/lists/items/[^"]+)"', page)[1]
    await bo.submit(item, **tick)
    assert "saffron" in (await web.talk("/list shopping", room="Team")).text
    await ana.submit(item, **tick)
    await ana.submit("/lists", action="add", text="Safranfäden", room=tick["room"], name="SHOPPING")
    assert "already ticked off" in (await ana.submit(item, **tick)).text
    assert (await web.talk("/list shopping", room="Team")).buttons == ["✓ Safranfäden"]
    assert "saffron" not in (await web.talk("/list shopping", room="Team")).text
    await ana.submit(re.search(r'action="(/commitments/[^"]+)"', page)[1], action="done")
    assert "write the plan" not in (await web.talk("/todo", room="Team")).text


async def test_an_upload_becomes_a_version_that_can_be_compared(web):
    browser = await web.signed_in()
    for days in (30, 14):
        text = f"Refunds are given within {days} days. The shop opens at nine. Parking is free for customers."
        await browser.post("/chat", data=await browser.form(), files={"file": ("terms.txt", text.encode())})
        await web.talk.wait(seconds=5)
    document = await browser.text(re.search(r'href="(/documents/[^"]+)"', await browser.text("/library"))[1])
    changes = await browser.text(re.search(r'href="(/documents/[^"]+/since/[^"]+)"', document)[1])
    assert "30" in changes and "14" in changes and "Parking" not in changes


async def test_the_chat_shows_a_reply_as_it_grows_and_then_shows_it_once(web, model):
    browser, seen = await web.signed_in(), []
    model.chat = [Slowly("One thing. ", *["And another. "] * 8, "The end.")]
    await browser.submit("/chat", text="tell me things")
    assert 'data-answering="true"' in await browser.text("/chat/lines")
    working = asyncio.create_task(web.talk.kith.worker.drain())
    while not working.done():
        seen.append(await browser.text("/chat/lines"))
    await working
    assert any("One thing." in page and "The end." not in page for page in seen)
    final = await browser.text("/chat/lines")
    assert final.count("One thing.") == final.count("The end.") == 1 and 'data-answering="false"' in final


async def test_what_is_forgotten_in_the_chat_is_left_in_no_collection(web, store):
    browser = await web.signed_in()

    async def send(**fields):
        await browser.submit("/chat", **fields)
        await web.talk.wait(seconds=5)
        return await browser.text("/chat/lines")

    for text in ("/remember I keep zebrafinches", "/memory", "/recall zebrafinches", "/export"):
        assert "zebrafinches" in await send(text=text)
    asked = await send(text="/forget zebrafinches")
    page = await send(button=html.unescape(re.search(r'value="([^"]+)">Forget<', asked)[1]))
    assert "Forgotten" in page and "zebrafinches" not in page
    for name in await store.database.list_collection_names():
        assert "zebrafinch" not in repr(await store.database[name].find().to_list()), name


async def test_the_chat_says_where_an_export_goes(web):
    browser = await web.signed_in()
    await browser.submit("/chat", text="/export")
    assert "All your data" in (await web.talk.wait(seconds=5)).text
    assert "to your private chat" in await browser.text("/chat/lines")


async def test_one_persons_erasure_leaves_a_bystanders_chat_alone(web):
    browser = await web.signed_in("bo")
    await browser.submit("/chat", text="/persona")  # its answer names no source
    await web.talk.wait(seconds=5)
    assert "/persona" in await browser.text("/chat/lines")
    await web.talk("/remember I keep zebrafinches")
    await web.talk("/forget zebrafinches")
    assert "Forgotten" in (await web.talk.press("Forget")).text
    assert "/persona" in await browser.text("/chat/lines")


async def test_the_editor_gives_back_what_was_typed_and_joins_a_change_made_elsewhere(web):
    browser, path = await web.signed_in(), "notes/C%2523.md"
    await browser.submit("/notes", title="C#", text="LINQ")

    async def opened():
        return html.unescape(
            re.search(r"<textarea[^>]*>\n(.*)</textarea>", await browser.text(f"/edit/{path}"), re.S)[1]
        )

    typed = "\n- Bürste\n\n```\n[[ -f <a> ]]\n```\n- Bürste\n"
    saved = await browser.submit(f"/edit/{path}", base=await opened(), text=typed.replace("\n", "\r\n"))
    assert "[[ -f &lt;a&gt; ]]\n</code>" in saved.text and await opened() == typed

    await web.talk("/wiki note C#: records")
    await browser.submit(f"/edit/{path}", base=typed, text=f"Top{typed}")
    assert await opened() == f"Top{typed}- records\n"
    refused = await browser.submit(f"/edit/{path}", base=typed, text="again\n" * 3001)
    assert refused.status_code == 413 and refused.text.count("again\n") == 3001


async def test_the_agenda_asks_before_a_move_drops_a_time_and_pages_what_is_long(web, monkeypatch):
    await web.talk("/remind every day at 8 and 20 to take the pills")
    await web.talk("/remind on 1 June at 9 renew the passport")
    ana = await web.signed_in()
    path = re.search(r'action="(/reminders/[^"]+/move)"', await ana.text("/agenda"))[1]
    asked = (await ana.submit(path, when="9")).text
    reading = re.search(r'name="reading" value="(\w+)">From now on every day at 09:00 and 20:00', asked)[1]
    assert "every day at 08:00 and 20:00" in await ana.text("/agenda")
    await ana.submit(path, when="9", reading=reading)
    monkeypatch.setattr("bot.entrypoints.web.pages.agenda._PAGE_SIZE", 1)
    first = await ana.text("/agenda")
    assert "every day at 09:00 and 20:00" in first and "Later (1 more)" in first and "passport" not in first
    assert "passport" in await ana.text("/agenda?page=2")


async def test_undo_in_the_chat_follows_what_was_done_on_the_page(web):
    await web.talk("/remember I keep bees")
    await web.talk("/remind tomorrow at 9 book the vet")
    ana = await web.signed_in()
    await ana.submit(re.search(r'action="(/reminders/[^"]+/cancel)"', await ana.text("/agenda"))[1])
    assert list((await web.talk("/undo")).reminders) == ["book the vet"]
    await web.talk("/remember I keep newts")
    await ana.submit("/notes", title="Haus", text="Müll am Montag")
    undone = await web.talk("/undo")
    assert "the note “Haus”" in undone.text and set(undone.facts.values()) == {"current"}


async def test_the_page_offers_to_undo_what_it_has_removed(web):
    await web.talk("/list add Äpfel, jalapeños")
    ana = await web.signed_in()
    ticked = await ana.submit("/lists", name="to-do", text="Äpfel", action="remove")
    step = re.search(r'name="step" value="([^"]+)"', ticked.text)[1]
    await web.talk("/list add Brot")
    undone = await ana.submit("/undo", step=step, back_to="/rooms")
    assert "Undone: you ticked off the list item “Äpfel”" in undone.text and 'name="step"' not in undone.text
    assert "undone already" in (await ana.submit("/undo", step=step, back_to="/rooms")).text
    listed = (await web.talk("/list")).text
    assert all(item in listed for item in ("Äpfel", "jalapeños", "Brot"))


async def test_the_agenda_names_another_zone_and_reads_a_new_time_in_its_own(web):
    await web.talk("/timezone Lisbon")
    await web.talk("/remind every day at 5pm Tokyo time call Aiko")
    ana = await web.signed_in()
    page = await ana.text("/agenda")
    assert "every day at 17:00 (Tokyo time)" in page
    moved = await ana.submit(re.search(r'action="(/reminders/[^"]+/move)"', page)[1], when="9am")
    assert "09:00 (Lisbon time), every day at 09:00" in moved.text and "Tokyo" not in moved.text
