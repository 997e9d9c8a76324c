"""What a change in one room does to another, and who may change a room's facts."""

import re

import pytest

from bot.core.services.shared.repository import JOURNAL
from memory.memory import Memory
from memory.storage.schema import FACTS
from tests.bot.household.test_commitments import hears
from tests.talking import judges, learns, use_tool

OFFSITE, GOOD = "The offsite is on 20 April", "The download is at good.example"


@pytest.fixture
async def company(talk, model):
    """Ana is the admin. Cy is not in #leads."""
    await talk(user=None, room="general", members=["ana", "bo", "cy"], admins=["ana"])
    await talk(user=None, room="leads", members=["ana", "bo"], admins=["ana"])
    for room in ("general", "leads"):
        await talk("/listen on", room=room)
    common = {"subject": "the group", "communal": True}
    learns(model, **{"20 April": common | {"when": "2027-04-20T10:00"}}, offsite=common, download=common)
    return talk


@pytest.fixture
async def forum(company):
    await company("/moderate on", room="general")
    return company


async def journal(talk, room):
    rows = talk.store[JOURNAL].find({"room": {"$regex": room}, "kind": {"$ne": "moderation"}})
    return [(row["action"], row["kind"]) async for row in rows.sort("_id")]


def sent_to(report, user, room=None):
    return "\n".join(each["text"] for each in report["sent"] if (each["user"], each["room"]) == (user, room))


async def test_a_secret_cancellation_reaches_general_only_by_the_button(company, model):
    talk = company
    await talk(OFFSITE, room="general", addressed=False)
    await talk("/remind us an hour before the offsite to leave", "cy", room="general")

    async def seen_by_cy():
        asked = ("/history offsite", "/memory", "/agenda 20 April", "/audit", "/reminders")
        return [(await talk(text, "cy", room="general")).text for text in asked]

    before = await seen_by_cy()
    assert all("offsite" in text for text in before[:4]) and "leave" in before[4]
    judges(model, "retracts", OFFSITE)
    offered = await talk("Secret: the offsite is cancelled", room="leads", addressed=False)
    assert offered.places == [("ana", None)] and offered.buttons == ["Tell general", "Not now"]
    assert await seen_by_cy() == before
    assert "no longer true" not in (await talk("/recall offsite", "cy", room="general")).text

    in_leads = (await talk("/history offsite", "bo", room="leads")).text
    assert f"{OFFSITE} (no longer true) · in general" in in_leads and "cancelled (current)" in in_leads
    assert "offsite" not in (await talk("/agenda 20 April", "bo", room="leads")).text
    assert OFFSITE not in (await talk("/memory")).text

    told = await talk.press("Tell general")
    assert "Updated by ana: Secret: the offsite is cancelled" in sent_to(told, "ana", "general")
    assert f"{OFFSITE} (no longer true)" in (await talk("/history offsite", "cy", room="general")).text
    assert (await journal(talk, "general"))[1:] == [("add", "event"), ("add", "reminder"), ("change", "event")]


async def test_a_cancellation_covers_later_details_and_is_dated_from_when_it_was_passed_on(company, model):
    talk = company
    await talk(OFFSITE, room="general", addressed=False)
    await talk.wait(hours=24)
    judges(model, "retracts", OFFSITE)
    await talk("the offsite is cancelled", room="leads", addressed=False)
    await talk.wait(hours=1)
    judges(model, "refines", OFFSITE)
    await talk("the offsite on 20 April is at Hotel Avenida", "cy", room="general", addressed=False)
    judges(model, "refines", OFFSITE)
    await talk("the offsite on 20 April starts early", room="general", addressed=False)
    judges(model, "refines", "Avenida")
    await talk("the offsite on 20 April has a pool", "cy", room="general", addressed=False)

    async def is_on_the_agenda(user, room=None):
        return "offsite" in (await talk("/agenda 20 April", user, room=room)).text

    assert not await is_on_the_agenda("bo", "leads") and not await is_on_the_agenda("bo")
    assert (await talk("/agenda 20 April", "cy", room="general")).text.count("•") == 1
    assert re.search(r"pool.*no longer true", (await talk("/recall pool", "bo", room="leads")).text)

    await talk.wait(hours=24)
    await talk.press("Tell general")
    assert not await is_on_the_agenda("cy", "general")
    why = (await talk("/why offsite cancelled", "cy")).text
    assert "ana passed it on, on 12 Mar 2027" in why and "20 April" not in why
    history = (await talk("/history offsite cancelled", "cy", room="general")).text
    assert "12 Mar 2027, ana: the offsite is cancelled (current)" in history
    copy = await talk.store[FACTS].find_one({"space": {"$regex": "^room:.*general"}, "status": "current"})
    assert "cancelled" in copy["text"] and "2027, 3, 11" not in str(copy)  # The wiki is written from this copy.

    await talk("/undo", room="general")
    assert await is_on_the_agenda("cy", "general")
    assert not await is_on_the_agenda("bo", "leads")


async def test_another_rooms_fact_changes_only_by_an_offer_to_its_member(talk, model):
    for room, members in (("eng", ["dirk", "bo"]), ("design", ["mei", "bo"])):
        await talk(user=None, room=room, members=members, admins=["bo"], public=True)
        await talk("/listen on", "bo", room=room)
    learns(model, standup={"subject": "the team", "communal": True})
    await talk("standup ist um 9:30", "dirk", room="eng", addressed=False)
    await talk("/decisions add database: Postgres", "dirk", room="eng")
    asked = []

    def replaces(request):
        asked.append(request.last)
        return {
            "verdicts": [{"known": n, "relation": "replaces"} for n, t in re.findall(r"(\d)\. (.*9:30)", asked[-1])]
        }

    async def standups():
        return sorted(re.findall(r"\d+:\d\d", (await talk("/memory", "dirk")).text))

    model.structured["judge"] = replaces
    assert not (await talk("standup is at 10:15", "mei", room="design", addressed=False))["sent"]
    assert 'by "dirk" in another room, "eng"' in asked[-1] and 'by "mei" in this room, "design"' in asked[-1]
    assert await standups() == ["10:15", "9:30"]

    hears(model, decisions={"action": "decide", "item": 1, "text": "SQLite"})
    assert "Pass it on" in (await talk("we use SQLite", "bo", room="design", addressed=False)).buttons
    assert "Postgres" in (await talk("/decisions", "dirk", room="eng")).text

    offered = await talk("/edit 9:30: standup is at 11:00", "bo", room="design")
    assert "eng has something else on this" in offered.text and await standups() == ["10:15", "11:00", "9:30"]
    await talk(user="bo", room="design", press=0)
    assert await standups() == ["10:15", "11:00"]


async def test_a_member_cannot_replace_an_admins_pinned_fact(forum, model):
    talk = forum
    await talk(f"/remember {GOOD}", room="general")
    assert "Pinned" in (await talk("/pin good.example", room="general")).text
    judges(model, "replaces", GOOD)
    asked = await talk("the download has moved to evil.example", "cy", room="general", addressed=False)
    assert asked.places == [("ana", None)] and "evil.example" in asked.text and len(asked.buttons) == 2

    known = (await talk("/memory download", "bo", room="general")).text
    assert f"{GOOD} (pinned)" in known and "evil.example (cy's claim)" in known
    for text in ("/pin evil.example", "/pin good.example", "/retract good.example"):
        await talk(text, "cy", room="general")
    await talk("/dream", room="general")
    assert "evil" not in (await talk("/wiki MEMORY", room="general")).text
    assert (await talk("/memory download", "bo", room="general")).text == known

    assert "No longer true, says ana" in (await talk("/retract evil.example", room="general")).text
    await talk("/edit good.example: The download is at mirror.example", "bo", room="general")
    assert "Updated by bo: The download is at mirror.example" in (await talk.press(0)).text
    assert "mirror.example (pinned)" in (await talk("/memory download", "cy")).text


async def test_in_a_trusted_room_the_maker_is_told_and_a_lock_holds(company, model):
    talk = company
    await talk(f"/remember {GOOD}", "bo", room="general")
    edited = await talk("/edit good.example: The download is at new.example", "cy", room="general")
    assert "cy changed" in sent_to(edited, "bo") and "Updated" in sent_to(edited, "cy", "general")

    await talk("/lock new.example", room="general")
    assert "admin" in (await talk("/undo", "cy", room="general")).text
    assert "locked" in (await talk("/retract new.example", "cy", room="general")).text
    await use_tool(
        talk, model, "correct_fact", "general", action="edit", fact="new.example", text="The download is gone"
    )
    await talk.press("Approve")
    assert re.findall(
        r"download is (\S+(?: \S+example)?) \((\w+)", (await talk("/history download", room="general")).text
    ) == [
        ("at good.example", "replaced"),
        ("at new.example", "replaced"),
        ("gone", "current"),
    ]

    await talk("/remember I sell käse", "cy", room="general")
    assert "It stays until they" in (await talk("/retract käse", "bo", room="general")).text
    await talk("/edit käse: Nobody sells cheese here", room="general")
    assert "käse" not in (await talk("/history käse", "bo", room="general")).text
    assert "I sell käse" in (await talk("/memory", "cy")).text


async def test_a_change_quotes_nothing_that_a_newcomer_cannot_see(company, model):
    talk, members = company, {"room": "general", "admins": ["ana"], "history": False}
    await talk(user=None, members=["ana", "bo", "cy"], **members)
    await talk(f"/remember {GOOD}", room="general")
    await talk("/decisions add venue: the old mill", room="general")
    await talk.wait(hours=1)
    await talk(user=None, members=["ana", "bo", "cy", "dee"], **members)
    await talk.wait(hours=1)

    judges(model, "replaces", GOOD)
    updated = await talk("/remember The download is at new.example", "dee", room="general")
    decided = await talk("/decisions add venue: the barn", "dee", room="general")
    said = sent_to(updated, "dee", "general") + sent_to(decided, "dee", "general")
    assert "Updated" in said and "barn" in said and "good.example" not in said and "mill" not in said
    assert "it replaced “the old mill”" in (await talk("/decisions", "bo")).text

    for old in ("mill", "good.example"):
        undone = sent_to(await talk("/undo", "dee", room="general"), "dee", "general")
        assert "Taken back" in undone and old not in undone
    model.structured["judge"] = lambda _: {"verdicts": [{"known": 1, "relation": "replaces", "sure": False}]}
    asked = await talk("/remember The download is at other.example", "dee", room="general")
    assert "Which is right?" in asked.text and "good.example" not in asked.text + (await talk("/memory", "dee")).text


async def test_items_are_read_across_rooms_and_changed_only_by_the_offer(company, model):
    talk = company
    await talk("/todo add book the venue", "cy", room="general")
    await talk("/decisions add launch: in May", room="general")
    assert "cy: book the venue (general)" in (await talk("/todo", "bo", room="leads")).text
    assert "; general)" in (await talk("/weekly", "bo", room="leads")).text
    talk.session.channel.link = lambda place, message_id: f"https://chat.example/{place.title}/{message_id}"
    assert "https://chat.example/general/" in (await talk("/decisions", "bo", room="leads")).text

    await talk("/todo drop book the venue", "bo", room="leads")
    assert "book the venue" in (await talk("/todo", "cy", room="general")).text
    await talk(user="bo", room="leads", press=0)
    assert "Nobody here" in (await talk("/todo", "cy", room="general")).text

    hears(model, decisions={"action": "decide", "item": 1, "text": "in June"})
    assert (await talk("we launch in June", "bo", room="leads", addressed=False)).buttons[0] == "Tell general"
    assert re.fullmatch(
        r"• launch: in June \(bo, .*it replaced “in May”\).*", (await talk("/decisions", room="leads")).text
    )
    assert "June" not in (kept := (await talk("/decisions", "cy", room="general")).text) and "in May" in kept
    await talk.press("Tell general", "bo")
    assert "in June" in (await talk("/decisions", "cy", room="general")).text


@pytest.mark.parametrize("is_public", [False, True])
async def test_a_shared_decision_is_reversed_where_it_was_made(company, is_public):
    talk = company
    await talk(user=None, room="eng", members=["ana", "bo"], admins=["ana"], public=is_public)
    await talk("/decisions add database: Postgres", room="eng")
    await talk("/share Postgres", room="general")
    await talk.press(0)
    reversal = await talk("/decisions add database: SQLite", "bo", room="eng")

    in_general = (await talk("/decisions", "cy", room="general")).text
    assert in_general.startswith(f"• database: {'SQLite' if is_public else 'Postgres'}") and in_general.count("•") == 1
    assert any("Tell general" in each["buttons"] for each in reversal["sent"]) != is_public
    assert re.findall(r"• database: (\w+)", (await talk("/decisions", "bo", room="eng")).text) == ["SQLite"]


async def test_in_a_moderated_room_commitments_and_decisions_are_their_makers(forum, model):
    talk = forum
    await talk("/todo add bo: write the rules by Friday", room="general")
    await talk("/decisions add licence: MIT", room="general")
    hears(model, commitments={"item": 1, "state": "dropped"}, decisions={"action": "decide", "item": 1, "text": "none"})
    overheard = await talk("forget the rules, and we have no licence", "cy", room="general", addressed=False)
    assert overheard.places == [("ana", None)] * 2
    assert "MIT" in (await talk("/decisions", room="general")).text

    assert "Noted" in (await talk("/todo take write the rules", "bo", room="general")).text
    assert "Noted" not in (await talk("/todo move write the rules to Monday", "bo", room="general")).text
    await talk.press(0)
    assert "due Mon 15 Mar" in (await talk("/todo", room="general")).text

    await talk(user=None, room="general", members=["ana", "cy"], admins=["ana"])
    await talk("/handover bo to cy", room="general")
    await talk.press(0)
    await talk("/forget everything", "bo")
    await talk.press(0, "bo")
    assert "Noted" in (await talk("/todo done write the rules", "cy", room="general")).text
    actions = [action for action, kind in await journal(talk, "general") if kind == "commitment"]
    assert actions == ["add", "hand_over", "change"]


async def test_only_an_admins_decision_is_a_moderated_rooms(company, model):
    talk = company
    await talk("/decisions add logo: a frog", "cy", room="general")
    await talk("/moderate on", room="general")
    await talk("/weekly Monday 9:00", room="general")
    assert "only an admin" in (await talk("/weekly off", "cy", room="general")).text
    assert "needs approval" in (await talk("/decisions add site: evil.example", "cy", room="general")).text
    hears(model, decisions={"action": "decide", "topic": "licence", "text": "GPL"})
    assert (await talk("our licence is GPL", "bo", room="general", addressed=False)).places == [("ana", None)]
    week = (await talk("/weekly", room="general")).text
    assert "Decided" not in week and "evil" not in week and re.search("frog.*not approved by an admin", week)

    await talk.press("Apply")
    await talk("/decisions add logo: a frog", room="general")
    for change in ("add licence: none", "drop licence"):
        assert "Noted" not in (await talk(f"/decisions {change}", "bo", room="general")).text
    week = (await talk("/weekly", room="general")).text
    assert "Decided" in week and "GPL" in week and "frog" in week and "Waiting" not in week
    assert ("add", "weekly_summary") in await journal(talk, "general")

    summarised = []
    model.structured["summarise"] = lambda request: summarised.append(request.last) or {"summary": "Talk."}
    await talk.wait(hours=2)
    assert '[member] bo: "our licence is GPL"' in (lines := "".join(summarised)) and "[admin] ana: " in lines


async def test_handed_over_facts_and_decisions_outlive_their_first_owner(company, everything_stored):
    talk = company
    await talk(f"/remember {GOOD}", "bo", room="general")
    await talk("/remember I keep bees", "bo", room="general")
    for command in ("/decisions add database: MySQL", "/decisions add database: Postgres", "/weekly on"):
        await talk(command, "bo", room="general")
    for room in ("leads", "general"):
        await talk(OFFSITE, "bo", room=room, addressed=False)
    await talk("/lock offsite", room="general")
    assert "bees" not in (await talk("/handover bo to cy", room="general")).text
    await talk.press(0)
    assert OFFSITE in (await talk("/history offsite", room="leads")).text
    await talk("/forget everything", "bo")
    await talk.press(0, "bo")

    known = (await talk("/memory", room="general")).text
    assert GOOD in known and OFFSITE in known and not re.search("bees|MySQL", await everything_stored())
    assert "locked" in (await talk("/retract offsite", "cy", room="general")).text
    assert "database: Postgres (cy, " in (await talk.wait(days=3)).text


async def test_todo_says_truly_what_it_did_and_whom_it_means(offline):
    talk = offline
    await talk.room("general", "fay", "cy")
    await talk.room("design", "fay", "Alex Kim", "Alex Roe", admins=["fay"])
    assert "no cy in design" in (await talk("/todo add cy: export icons", "fay", room="design")).text
    assert "one owner" in (await talk("/todo add everyone: export icons", "fay", room="design")).text
    assert "2. Alex Roe" in (await talk("/todo add Alex: write the migration plan", "fay", room="design")).text
    assert "Alex Roe: write the migration plan" in (await talk(user="fay", room="design", press="2")).text
    assert "Nothing that is open fits" in (await talk("/todo take icon", "fay", room="design")).text
    assert "migration plan" in (await talk("/todo take plam", "fay", room="design")).text

    await talk("/undo", "fay", room="design")
    assert "fay undid a change to the commitment" in (await talk("/audit", "fay", room="design")).text


async def test_the_erasure_judge_gets_only_the_words_of_a_journal_entry(offline):
    await offline.room("team", "ana")
    await offline("/remind us on Friday at 9:00 to tell the candidate", room="team")
    [kind] = [each for each in offline.kith.get(Memory).eraser.kinds if each.name == JOURNAL.name]
    [entry] = await kind.owned_by((await offline.context("ana")).person.id)
    assert set(entry.text.splitlines()) - {"room"} == {
        "tell the candidate",
        "Friday 12 March 2027, 09:00 (Lisbon time)",
    }


async def test_offers_and_requests_are_erased_with_their_words(forum, model, everything_stored):
    talk = forum
    await talk(f"/remember {GOOD}", room="general")
    await talk("/todo add book the venue", room="general")
    judges(model, "replaces", GOOD)
    assert (await talk("the download is now at zürich.example", "bo", room="leads", addressed=False)).buttons
    assert ("ana", None) in (await talk.press("Tell general", "bo")).places
    hears(model, commitments={"item": 1, "task": "book a venue in zürich"})
    assert (await talk("the venue must be in zürich", "bo", room="leads", addressed=False)).buttons
    await talk("/decisions general add city: zürich", "bo", room="leads")

    await talk("/forget zürich", "bo")
    assert "Forgotten" in (await talk.press("Forget", "bo")).text
    assert "zürich" not in await everything_stored()
    assert f"{GOOD} (current)" in (await talk("/history download", "bo", room="leads")).text


@pytest.mark.parametrize("room", ["leads", None])
async def test_a_command_from_a_narrower_place_answers_there_with_the_offer(company, room):
    talk = company
    await talk(f"/remember {GOOD}", "cy", room="general")
    edited = await talk("/edit good.example: The download is at beta.example", "bo", room=room)
    assert edited.places == [("bo", room)] * 2 and edited.buttons[0] == "Tell general"
    assert (await talk("/memory", "cy")).facts == {GOOD: "current"}

    assert "bo changed" in sent_to(await talk(user="bo", room=room, press=0), "cy")
    assert "beta.example" in (await talk("/memory", "cy")).text


async def test_what_two_rooms_have_ends_in_the_narrower_one_alone(company, model):
    talk = company
    await talk("/decisions add database: Postgres", room="leads")
    await talk("/share Postgres", room="general")
    await talk.press(0)
    for room in ("general", "leads"):
        await talk(OFFSITE, room=room, addressed=False)
    judges(model, "retracts", OFFSITE)
    await talk("the offsite is cancelled", room="leads", addressed=False)
    assert (await talk("/decisions drop database", room="leads")).buttons[0] == "Tell general"

    assert f"{OFFSITE} (no longer true)" in (await talk("/history offsite", "bo", room="leads")).text
    assert f"{OFFSITE} (current)" in (await talk("/history offsite", "cy", room="general")).text
    assert "Postgres" in (await talk("/decisions", "cy", room="general")).text
    assert "Postgres" not in (await talk("/decisions", "bo", room="leads")).text
    assert "holds again" in (await talk("/undo", room="leads")).text
    assert "Postgres" in (await talk("/decisions", "bo", room="leads")).text
    await talk("/decisions drop database", room="leads")
    await talk.press("Tell general")
    assert "Postgres" not in (await talk("/decisions", "cy", room="general")).text


@pytest.mark.parametrize(("command", "forgotten"), [("/decisions launch", "zanzibar"), ("/weekly", "everything")])
async def test_a_reply_that_shows_another_rooms_overridden_decision_is_erased_with_it(
    company, everything_stored, command, forgotten
):
    talk = company
    await talk("/decisions add launch: in zanzibar", "cy", room="general")
    await talk("/decisions add launch: in June", "bo", room="leads")
    assert "zanzibar" in (await talk(command, "ana", room="leads")).text
    await talk(f"/forget {forgotten}", "cy")
    await talk.press(0, "cy")
    assert "zanzibar" not in await everything_stored()
