import io
import re
import zipfile
from datetime import timedelta

from icalendar import Calendar

from bot.features.accounts.repository import CodeRepository
from bot.features.proactive.models import Nudge, OfferedReminder, Suggestion
from bot.features.proactive.repository import NudgeRepository
from bot.features.reminders.repository import ReminderRepository
from bot.runtime.agent.repository import TaskRepository
from memory.documents import Part
from memory.pages import Page, lines_of
from tests.stand_ins.model import call

PAGES = (
    "/",
    "/?past=true",
    "/search?q=live",
    "/graph?name=Porto",
    "/agenda",
    "/tasks",
    "/library",
    "/account",
    "/owner",
)


async def test_a_link_survives_previews_and_works_once_for_a_while(web, everything_stored):
    link, browser = await web.link(), await web.stranger()
    assert [(await browser.get(link)).status_code for _ in range(2)] == [200, 200]
    assert (await browser.get("/")).status_code == 401
    assert (await browser.post(link)).status_code == 200
    assert (await (await web.stranger()).post(link)).status_code == 410

    late, stored = await web.link(), await everything_stored()
    assert late.rpartition("/")[2] not in stored and browser.cookies["kith_session"] not in stored
    await web.talk.wait(minutes=16)
    assert (await browser.post(late)).status_code == 410
    await web.talk.wait(days=14)
    assert (await browser.get("/")).status_code == 401
    assert (await web.talk("/web", room="family")).places == [("ana", None)]


async def test_a_session_ends_on_request_on_removal_and_with_the_person(web):
    ana, other, bo = await web.signed_in(), await web.signed_in(), await web.signed_in("bo")
    await other.submit("/account/leave")
    assert [(await each.get("/")).status_code for each in (ana, other)] == [200, 401]
    await ana.submit(f"/owner/people/{(await web.talk.person('bo')).id}", removed="true")
    assert (await bo.get("/")).status_code == 401
    await web.talk("/web off")
    assert (await ana.get("/")).status_code == 401
    cy = await web.signed_in("cy")
    await web.talk("/forget everything", "cy")
    await web.talk.press("Forget", "cy")
    assert (await cy.get("/")).status_code == 401


async def test_facts_are_traced_corrected_shared_and_forgotten(lived_in, everything_stored):
    web, talk, ana = lived_in, lived_in.talk, await lived_in.signed_in()
    here = f"/facts/{(await web.fact('Porto')).id}"
    page = await ana.text(here)
    assert all(words in page for words in ("I live in Leeds", "replaced", "Only you"))
    assert "Leeds" not in await ana.text("/") and "Leeds" in await ana.text("/?past=true")
    assert "peanuts" in await ana.text("/search?q=what+am+I+allergic+to")

    assert "Updated: I live in Braga" in (await ana.submit(f"{here}/edit", text="I live in Braga")).text
    assert "password" in (await ana.submit(f"{here}/edit", text="my password is hunter2!x9")).text
    assert (await ana.submit(f"{here}/edit", text=" ")).status_code == 400
    await ana.submit(f"{here}/pin", pinned="true")
    await ana.submit(f"{here}/share", room="replay:#Family", version=(await web.fact("Braga")).version)
    assert ((fact := await web.fact("Braga")).pinned, fact.rooms) == (True, ("replay:#Family",))
    await ana.submit(f"{here}/unshare", room="replay:#Family")
    assert (await web.fact("Braga")).rooms == ()

    await ana.submit(re.search(r"/questions/\w+", await ana.text("/"))[0], choice="new")
    assert (await talk.wait(seconds=1)).facts["I'm vegetarian"] == "replaced"

    assert "Leeds" in await ana.text(f"{here}/forget")
    await ana.submit(f"{here}/forget")
    assert not re.search("braga|porto|leeds", await everything_stored())


async def test_nobody_reaches_another_persons_things_and_owners_see_no_memories(lived_in, model):
    web, talk, model.chat = lived_in, lived_in.talk, [call("calculate", expression="6*7"), "42"]
    await talk("work out six times seven")
    ana, bo, person = await web.signed_in(), await web.signed_in("bo"), await talk.person()
    await talk("I collect stamps", "bo", room="Family")
    [task], [reminder, _] = (
        await talk.kith.get(TaskRepository).latest(person.id),
        await talk.kith.get(ReminderRepository).of_person(person.id),
    )
    assert "calculate" in await ana.text(f"/tasks/{task.id}")
    question = re.search(r"/questions/\w+", await ana.text("/"))[0]
    fields = {"text": "x", "pinned": "true", "room": "replay:#Family", "version": "1", "choice": "new", "removed": "1"}
    posts = [question, f"/tasks/{task.id}/cancel", f"/reminders/{reminder.id}/cancel", "/owner/invitations"]
    gets = [f"/tasks/{task.id}", "/owner"]
    for fact in (await web.fact("peanuts"), await web.fact("Biscuit")):
        posts += [f"/facts/{fact.id}/{verb}" for verb in ("edit", "pin", "share", "unshare", "forget")]
        gets += [f"/facts/{fact.id}", f"/facts/{fact.id}/forget"]
    assert {path: (await bo.submit(path, **fields)).status_code for path in posts} == dict.fromkeys(posts, 404)
    assert {path: (await bo.get(path)).status_code for path in gets} == dict.fromkeys(gets, 404)
    assert "peanuts" not in await bo.text("/search?q=allergic")

    await talk("/remember I am seeing a therapist", "bo")
    for language in ("zh", "en"):
        await ana.submit("/account/language", language=language)
        for path in PAGES:
            page = await ana.text(path)
            assert f'<html lang="{language}">' in page and "therapist" not in page
    costs = await ana.text("/owner")
    assert [word for word in ("By person", "Family", "Answers", "Forecast", "price unknown") if word not in costs] == []
    code = re.search(r"\w{5}-\w{5}", (await ana.submit("/owner/invitations")).text.partition('role="status"')[2])[0]
    assert (await talk.kith.get(CodeRepository).redeem(code, person.accounts[0])).purpose == "invite"


async def test_forms_from_elsewhere_and_oversized_ones_change_nothing(web):
    ana = await web.signed_in()
    assert (await ana.post("/facts", data={"text": "I owe Eve money"})).status_code == 403
    assert (await ana.submit("/facts", text="x" * 2**20)).status_code == 413
    ana.headers["Sec-Fetch-Site"] = "cross-site"
    assert (await ana.submit("/facts", text="I owe Eve money")).status_code == 403
    assert (await web.talk.wait(seconds=1)).facts == {}


async def test_the_feed_holds_reminders_until_it_is_revoked(web):
    await web.talk("/remind me every Monday at 18:00 to put the bins out; all, please")
    ana, program = await web.signed_in(), await web.stranger()
    feed = re.search(r"/feeds/\w+\.ics", (await ana.submit("/agenda/feed")).text)[0]
    [event] = Calendar.from_ical(await program.text(feed)).events
    assert (event.start.isoformat(), event["RRULE"]["FREQ"]) == ("2027-03-15T18:00:00+00:00", ["WEEKLY"])
    assert event["SUMMARY"].startswith("put the bins out; all")

    archive = zipfile.ZipFile(io.BytesIO((await ana.submit("/account/export")).content))
    assert b"bins" in archive.read("reminders.ics")
    await ana.submit(re.search(r"/reminders/\w+/cancel", await ana.text("/agenda"))[0])
    assert Calendar.from_ical(await program.text(feed)).events == []
    await ana.submit("/agenda/feed/revoke")
    assert (await program.get(feed)).status_code == 404


async def test_accepting_a_proposal_does_what_its_button_does_once(web):
    ana, bo, talk = await web.signed_in(), await web.signed_in("bo"), web.talk
    suggestion = Suggestion(message="Renew it?", reminders=[OfferedReminder(what="passport", at="2027-04-01 09:00")])
    where = {"person": (await talk.person()).id, "room": None, "due_at": talk.clock.now() - timedelta(hours=1)}
    nudge = Nudge(kind="proposal", topic="passport", suggestion=suggestion, evidence=[], state="sent", **where)
    await talk.kith.get(NudgeRepository).save(nudge)
    assert "Renew it?" in await ana.text("/tasks")
    assert (await bo.submit(f"/proposals/{nudge.id}", decision="accept")).status_code == 404
    for _ in range(2):
        await ana.submit(f"/proposals/{nudge.id}", decision="accept")
    assert [each["next"] for each in (await talk.wait(seconds=1))["reminders"]] == [["2027-04-01T09:00:00+01:00"]]


async def test_documents_and_pages_are_shown_as_text_with_their_changes_and_exported(web):
    ana, bo, scope = await web.signed_in(), await web.signed_in("bo"), await web.talk.scope()
    memory = web.talk.kith.memory
    saved = await memory.documents.save(scope, "Lease", [Part(place="page 1", text="Rent is <b>900</b>.")])
    for text in ("Lives in Leeds.", "Lives in [[Porto]]. <script>x</script> [a](javascript:x)"):
        await memory.pages.commit(scope, [Page(path="wiki/Mia.md", lines=lines_of(text))], "Dream")
    await memory.pages.commit(scope, [Page(path="skills/packing/SKILL.md", lines=lines_of("Socks."))], "Teach")

    library, page = await ana.text("/library"), await ana.text("/pages/wiki/Mia.md")
    assert all(title in library for title in ("Lease", "Mia", "packing"))
    assert "Rent is &lt;b&gt;900" in await ana.text(f"/documents/{saved.id}")
    assert "<del>-Lives in Leeds.</del>" in page and '<a href="/pages/wiki/Porto.md">Porto</a>' in page
    assert "<script" not in page and 'href="javascript' not in page
    assert [(await bo.get(path)).status_code for path in (f"/documents/{saved.id}", "/pages/wiki/Mia.md")] == [404, 404]

    archive = zipfile.ZipFile(io.BytesIO((await ana.submit("/account/export")).content))
    assert b"Porto" in archive.read("pages/wiki/Mia.md") and b"Rent is" in archive.read("kith.json")
