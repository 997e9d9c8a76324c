"""What Kith derives, repeats or counts keeps to the readers of its sources."""

from adapters.channel import Audience, Readers
from bot.core.services.personal_data.service import PersonalDataService
from tests.bot.features.secrets.test_holding_back import arrive
from tests.bot.household.test_commitments import hears
from tests.stand_ins.model import call
from tests.talking import learns


async def prompt_of(talk, model, text, user, room):
    model.requests.clear()
    await talk(text, user, room=room)
    return "\n".join(request.text for request in model.requests)


async def test_a_preview_does_not_count_replies_in_a_room_that_the_eraser_cannot_read(talk, model):
    await talk.room("general", "ana", "cy")
    await talk.room("leads", "ana")
    await talk("/remember the mascot is an axolotl", "cy", room="general")
    model.chat = ["Cy says the mascot is an axolotl."]
    await talk("what is the mascot?", room="leads")
    assert (await talk("/forget axolotl", "cy")).text.endswith("the chat: 1")  # It is Kith's answer to Cy.

    await talk.press(0, "cy")
    assert "axolotl" not in await prompt_of(talk, model, "what is the mascot?", "ana", "leads")


async def test_an_interrupted_question_is_not_repeated_to_a_new_reader(talk, model):
    await talk.room("leads", "ana", "bo")
    await talk.room("pair", "ana", "bo")
    await talk("the buyer is Zoltán", room="leads")
    repeated = []
    for members in (("ana", "bo"), ("ana", "bo", "cy")):
        model.chat = [call("ask_person", question="Shall it go to Zoltán?")]
        await talk("draft a letter to the buyer", room="pair")
        await talk("/remind us to sign", room="pair")
        await talk.room("pair", *members)
        repeated.append("Zoltán" in (await talk("tomorrow at 9", room="pair")).text)
    assert repeated == [True, False]
    assert "Zolt" not in await prompt_of(talk, model, "and now?", "cy", "pair")


async def test_a_skills_trial_is_hidden_with_the_answer_that_it_repeats(talk, model):
    await talk.room("leads", "ana", "bo")
    await talk.room("pair", "ana", "bo")
    await talk("the buyer is Zoltán", room="leads")
    model.structured["skill"] = {"name": "weekly report", "description": "The weekly report.", "instructions": "Short"}
    await talk("/skills new weekly report: Risks first", room="pair")
    await talk("Write the weekly report", room="pair")
    await talk("Too long. Budget first", room="pair")
    model.chat = ["Zoltán buys.", "Zoltán buys, in short."]
    assert (await talk("Write the weekly report", room="pair")).text.count("Zoltán buys") == 3

    await talk.room("pair", "ana", "bo", "cy")
    assert "Zolt" not in await prompt_of(talk, model, "who buys?", "cy", "pair")


async def test_the_tracker_stores_no_words_that_it_read_only_in_another_room(talk, model):
    await talk.room("leads", "ana", "bo", "dee")
    await talk.room("pair", "ana", "bo", admins=["ana"])
    await talk("/listen on", room="pair")
    await talk("/decisions add Zephyr launch: in May", room="leads")
    hears(
        model,
        decisions={"action": "decide", "item": 1, "text": "Zephyr starts in June", "project": "Zephyr"},
        commitments={"task": "call Zephyr's buyer", "owner": "ana"},
    )
    await talk("let's launch in June instead, I'll call them", room="pair", addressed=False)
    await talk.room("pair", "ana", "bo", "cy")
    for command, kept in (("/decisions", "June"), ("/todo", "call them")):
        shown = (await talk(command, "cy", room="pair")).text
        assert kept in shown and "Zephyr" not in shown


async def test_a_birthday_from_hidden_talk_is_not_raised_to_a_newcomer(offline):
    await offline.room("family", "ana", "tom", history=False)
    await offline("/remember toms birthday is 20 march", room="family")
    await offline.wait(minutes=1)
    await offline.room("family", "ana", "tom", "carer", history=False)
    assert (await offline.wait(days=3)).places == [("ana", None)]


async def test_a_reply_to_another_rooms_sealed_value_does_not_bring_it_to_the_model(talk, model):
    await talk.room("family", "ana", "bo", "cy")
    await talk.room("parents", "ana", "bo")
    await talk("/secrets keep gate word: blue heron", "cy", room="family")
    given = (await talk("/secrets gate word", room="parents")).text
    await arrive(talk, user="bo", room="parents", text="is that right?", quoted=given)
    assert "blue heron" in given and "is that right" in model.asked()[-1].text
    assert not any("heron" in request.text for request in model.requests)


async def test_a_pin_shows_only_in_rooms_that_can_read_where_it_was_made(talk, model):
    await talk.room("general", "ana", "bo", "cy")
    await talk.room("leads", "ana", "bo")
    learns(model, offsite={"subject": "the group", "communal": True})
    await talk("/remember The offsite is in Porto", room="general")
    await talk("/share offsite", room="leads")
    await talk.press(0)

    async def pinned_in():
        return [room for room in ("general", "leads") if "pinned" in (await talk("/audit", "bo", room=room)).text]

    assert "Pinned" in (await talk("/pin offsite")).text and await pinned_in() == []
    await talk("/pin offsite", "bo", room="leads")
    assert await pinned_in() == ["leads"] and "pinned" not in (await talk("/memory offsite", "cy")).text
    await talk("/pin offsite", "cy", room="general")
    await talk("/pin offsite", "bo", room="leads")
    assert "(pinned)" in (await talk("/memory offsite", "cy")).text


async def test_a_leavers_export_has_no_later_digest_or_summary_that_they_had_set_up(offline):
    await offline.room("team", "ana", "bo")
    for command in ("/digest 8:00", "/weekly on"):
        await offline(command, "bo", room="team")
    await offline.room("team", "ana")
    await offline("/remind us every day at 15:00 to feed the axolotl", room="team")
    await offline("/decisions add mascot: the quokka", room="team")
    sent = (await offline.wait(days=1)).text + (await offline.wait(days=2)).text
    assert sent.count("axolotl") > 2 and "quokka" in sent
    export = repr([row async for row in offline.kith.get(PersonalDataService).export(await offline.context("bo"))])
    assert "/weekly" in export and "axolotl" not in export and "quokka" not in export


async def test_a_room_that_reports_no_joins_gives_no_earlier_talk_by_way_of_a_private_chat(offline):
    hiding = Readers(Audience.PART_OF_WORKSPACE, reports_joins=False, shows_history=False)
    offline.session.channel.described["mods"] = hiding
    await offline("/listen on", room="mods")
    await offline("We have decided that the door code word is Kolibri.", room="mods", addressed=False)
    await offline("/list add Kolibri food", room="mods")
    await offline.wait(hours=1)
    await offline("hello", "bo", room="mods")
    for command in ("/catchup since yesterday", "/audit mods"):
        assert "Kolibri" not in (await offline(command, "bo")).text
        assert "Kolibri" in (await offline(command)).text


async def test_a_leaver_does_not_read_new_words_in_their_reminder(offline):
    await offline.room("team", "ana", "bo")
    await offline("/remind us tomorrow at 9 standup", "bo", room="team")
    await offline.room("team", "ana")
    assert "/handover" in (await offline("/reminders rename standup to meet the quokka", room="team")).text
    listed = (await offline("/reminders", "bo")).text
    assert "standup" in listed and "quokka" not in listed
