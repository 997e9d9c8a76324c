import re

import pytest

from bot.core.services.data_changes.models import EraseRepeats
from bot.core.services.data_changes.service import DataChangeService
from bot.entrypoints.replay.channel import place
from bot.features.web_chat.service import WebChatService
from bot.infra.jobs.inbox import turn_lane


async def test_the_page_and_the_chat_preview_the_same_erasure(web):
    talk = web.talk
    await talk("/remember the dentist is on 20 March at 3pm")
    await talk("/remind me an hour before the dentist to floss")
    ana, here = await web.signed_in(), f"/facts/{(await web.fact('dentist')).id}/forget"

    page, chat = await ana.text(here), (await talk("/forget the dentist is on 20 March at 3pm")).text
    listed = re.findall(r"<li>(.*?)</li>", page)
    assert "reminders: floss" in listed and all(line in chat for line in listed)
    assert "Forgotten" in (await ana.submit(here, delete_messages="true")).text
    assert (await talk()).reminders == {}
    assert talk.session.channel.deleted


@pytest.mark.parametrize("keep_sharing", [True, False])
async def test_a_room_gets_a_corrected_fact_or_none(web, keep_sharing):
    talk = web.talk
    await talk("/remember I live in Leeds")
    await talk("/share Leeds", room="family")
    await talk.press(0)
    ana, here = await web.signed_in(), f"/facts/{(await web.fact('Leeds')).id}"

    page = (await ana.submit(f"{here}/edit", text="I live in Porto", keep_sharing=keep_sharing)).text
    found = repr((await talk(user="bo", room="family", recall="live Leeds Porto"))["found"])
    assert ("Leeds" in found, "Porto" in found, "Only you" in page) == (False, keep_sharing, not keep_sharing)


async def test_old_sessions_and_feeds_stay_dead_when_someone_is_let_back_in(web):
    ana, bo = await web.signed_in(), await web.signed_in("bo")
    feed = re.search(r"/feeds/\w+\.ics", (await bo.submit("/agenda/feed")).text)[0]
    assert (await bo.get(feed)).status_code == 200
    for removed in ("true", "false"):
        await ana.submit(f"/owner/people/{(await web.talk.person('bo')).id}", removed=removed)

    assert [(await bo.get(path)).status_code for path in ("/", feed)] == [401, 404]
    assert (await (await web.signed_in("bo")).get("/")).status_code == 200


async def test_no_page_shows_data_that_is_being_changed(web, monkeypatch):
    monkeypatch.setattr("bot.runtime.data_changes.waiting._PATIENCE_SECONDS", 0)
    ana, person = await web.signed_in(), await web.talk.person()
    await web.talk.kith.get(DataChangeService).submit(EraseRepeats(person=person.id, fact=""), people=[person])

    assert (await ana.get("/")).status_code == 503
    await web.talk()
    assert (await ana.get("/")).status_code == 200


async def test_the_page_shows_a_new_preview_if_more_has_come_to_match(web):
    await web.talk("/remember I keep axolotls")
    ana, here = await web.signed_in(), f"/facts/{(await web.fact('axolotls')).id}/forget"
    [shown] = re.findall(r'name="shown" value="(\w+)"', await ana.text(here))
    await web.talk("/remind tomorrow at 9 keep the axolotls cool")

    again = (await ana.submit(here, shown=shown)).text
    assert "erased nothing yet" in again and "axolotls cool" in again and (await web.talk()).facts


async def test_a_revoked_feed_stays_dead_when_its_form_is_sent_again(web):
    ana = await web.signed_in()
    form = await ana.form(replaces=re.search(r'name="replaces" value="(\w+)"', await ana.text("/agenda"))[1])
    feed = re.search(r"/feeds/\w+\.ics", (await ana.post("/agenda/feed", data=form)).text)[0]
    await ana.submit("/agenda/feed/revoke")

    assert "/feeds/" not in (await ana.post("/agenda/feed", data=form)).text
    assert (await ana.get(feed)).status_code == 404
    state = re.search(r'name="replaces" value="(\w+)"', await ana.text("/agenda"))[1]
    assert "/feeds/" in (await ana.submit("/agenda/feed", replaces=state)).text


@pytest.mark.parametrize("room", [None, "family"])
async def test_an_erasure_takes_from_web_chats_only_what_quotes_it(web, everything_stored, room):
    talk, ana, bo = web.talk, await web.signed_in(), await web.signed_in("bo")
    for user in ("ana", "bo"):
        await talk("/help", user, room="family")
    await talk("/wiki note Pets: We keep zebrafinches", room=room)
    for browser, text in ((bo, "/persona"), (ana, "/persona"), (ana, "/wiki Pets"), (bo, "/wiki Pets")):
        await browser.submit("/chat", text=text)
        await talk.wait(seconds=5)
    await talk("/forget zebrafinches")
    await talk.post_press("Forget")
    await talk.kith.worker.run_lane(turn_lane(place("ana", None)))
    user = await talk.context()
    await talk.kith.get(WebChatService).say(user, "/save", [("lease.txt", b"The rent is due on the first.")])

    await talk.wait(seconds=5)

    assert "zebrafinch" not in await everything_stored()
    for browser in (ana, bo):
        assert "/persona" in await browser.text("/chat/lines")
    assert "lease" in await ana.text("/library")
