import re

import pytest

from bot.core import DataChangeService, EraseRepeats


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
    monkeypatch.setattr("bot.core.data_changes.waiting._PATIENCE_SECONDS", 0)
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
