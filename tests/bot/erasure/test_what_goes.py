"""What an erasure takes and what it leaves, as people see it in chat."""

import pytest

from adapters.events import Refused
from bot.entrypoints.replay.channel import place
from bot.entrypoints.replay.script import BadLine, parse
from bot.infra.jobs.inbox import turn_lane
from bot.infra.jobs.job import JOBS
from bot.runtime.data_changes.waiting import DataChangeWaiter
from tests.stand_ins.model import call
from tests.talking import finds_repeats, learns

DELETE = "Forget, and delete Kith's messages"
POEM = "Silver rain falls on the harbour,\nand the gulls have all gone home."


async def found(talk, words, user="bo", room="family"):
    return " ".join(item["text"] for item in (await talk(user=user, room=room, recall=words))["found"])


async def share(talk, words, room="family"):
    await talk(f"/share {words}", room=room)
    await talk.press(0)


async def test_a_reply_to_someone_else_that_quotes_a_person_goes_with_them(talk, model, everything_stored):
    await talk("/listen on", room="family")
    await talk("I have shingles, so I am staying in.", room="family", addressed=False)
    model.chat = ["Ana has shingles and is staying in.", "No, but it will keep her indoors at home.", POEM]
    for asked in ("summarise this chat", "is that serious?", "a poem please"):
        await talk(asked, "bo", room="family")
    finds_repeats(model, "indoors")
    await talk("/forget everything")

    assert "other people's messages and screens" in (await talk.press("Forget")).text
    stored = await everything_stored()
    assert [word for word in ("shingles", "indoors", "silver rain", "summarise this chat") if word in stored] == [
        "silver rain",
        "summarise this chat",
    ]
    assert "shingles" not in await found(talk, "shingles")


async def test_a_fact_is_followed_into_a_room_that_it_has_left(talk, model, everything_stored):
    await talk("/remember my salary is 84261937 euros")
    await share(talk, "salary")
    model.chat = ["Ana earns 84261937 euros."]
    await talk("what is Ana's salary?", "bo", room="family")
    [fact] = await talk.kith.memory.facts.list(await talk.scope())
    await talk.kith.memory.facts.unshare(await talk.scope(), fact.id, "replay:#family")  # as format 1 did it
    assert "84261937" in await found(talk, "salary euros")

    await talk("/forget salary")
    await talk.press("Forget")
    assert "84261937" not in await everything_stored()


@pytest.mark.parametrize("line", [{"delete": "slip"}, {"edit": "slip", "text": "See you all on Sunday."}])
async def test_taking_back_a_slip_in_a_room_makes_the_fact_private_again(talk, model, line):
    learns(model)
    await talk("I am seeing a therapist called Okonjo.")
    await talk("I am seeing a therapist called Okonjo.", room="family", id="slip")
    model.chat = ["Ana sees Okonjo."]
    await talk("who is Ana's therapist?", "bo", room="family")
    assert "Okonjo" in await found(talk, "therapist")

    assert (await talk(**line)).facts["I am seeing a therapist called Okonjo."] == "current"
    assert "Okonjo" not in await found(talk, "therapist Okonjo")
    assert "Okonjo" not in await found(talk, "therapist Okonjo", room=None)
    assert "Okonjo" in await found(talk, "therapist", "ana", None)


async def test_deleting_a_message_leaves_what_was_also_shared_and_the_reminder_it_set(talk, model):
    learns(model)
    await talk("I keep axolotls.")
    await share(talk, "axolotls")
    await talk("I keep axolotls.", room="family", id="again")
    await talk("/remind me in 2 hours to feed them", id="reminder")
    await talk(delete="again")

    assert list((await talk(delete="reminder")).reminders) == ["feed them"]
    assert "axolotls" in await found(talk, "axolotls")
    assert (await talk.wait(hours=2)).text == "⏰ feed them"


async def test_an_edited_request_to_remember_is_taken_back(offline, everything_stored):
    await offline("/remember my locker is 44719263", id="request")
    assert (await offline("/remember my locker is 44719263, thanks", edit="request")).text == ""

    assert "no longer remember" in (await offline("never mind", edit="request")).text
    assert "44719263" not in await everything_stored()


@pytest.mark.parametrize(
    "line", ['{"user": "a", "edit": "1"}', '{"user": "a", "delete": "1", "text": "x"}', '{"delete": "1"}']
)
def test_an_incomplete_edit_or_deletion_is_a_bad_line(line):
    with pytest.raises(BadLine):
        parse(line)


async def test_a_line_cannot_delete_another_users_message(offline):
    await offline("/remember I keep axolotls", room="family", id="hers")
    with pytest.raises(BadLine, match="not bo's"):
        await offline(user="bo", room="family", delete="hers")


async def test_a_reply_that_only_shared_a_prompt_with_an_allergy_stays(talk, model, everything_stored):
    learns(model, peanuts={"kind": "safety"})
    await talk("/remember I am allergic to peanuts")
    model.chat = [POEM, "Skip the satay, since groundnuts would give you a reaction."]
    await talk("a poem please")
    await talk("what shall I order?")
    assert all("peanuts" in request.text for request in model.asked())

    finds_repeats(model, "groundnuts")
    await talk("/forget peanuts")
    await talk.press("Forget")
    stored = await everything_stored()
    assert [word for word in ("peanut", "groundnuts", "silver rain") if word in stored] == ["silver rain"]


async def test_another_persons_words_and_reminders_are_theirs(talk, model):
    learns(model)
    await talk("Anna has swimming on Tuesday at 5.", room="family")
    await talk("Anna has swimming on Tuesday at 5, I think.", "bo", room="family")
    model.chat = [call("set_reminder", what="take Anna to swimming", when="every Tuesday at 4pm"), "✓"]
    await talk("could a reminder help with that?", "bo", room="family")
    await talk("/remind me an hour before Anna's swimming to pack", "bo", room="family")
    model.chat = ["Anna swims on Tuesday at 5."]
    await talk("when does Anna have swimming?", "bo")
    before = await talk(user="bo")
    assert len(before.reminders) == 2

    preview = await talk("/forget Anna swimming")
    assert [word for word in ("I think", "take Anna", "pack") if word in preview.text] == []
    await talk.press("Forget")
    after = await talk(user="bo")
    assert (after.facts, after.reminders) == (before.facts, before.reminders)
    assert "I think" in await found(talk, "swimming")


async def test_the_preview_does_not_count_what_goes_from_someone_elses_private_chat(talk, model, everything_stored):
    await talk("/remember I am moving to Tromsø", room="family")
    await talk("hello", "bo", room="family")
    before = (await talk("/forget Tromsø")).text
    model.chat = ["Ana is moving to Tromsø."]
    await talk("where is Ana moving?", "bo")

    after = (await talk("/forget Tromsø")).text
    assert after.rpartition("Messages of mine")[0] == before.rpartition("Messages of mine")[0]
    await talk.press(DELETE)
    assert "tromsø" not in await everything_stored()


async def test_a_scheduled_task_that_waits_in_the_queue_is_erased(talk, model, everything_stored):
    model.chat = [call("set_reminder", what="look up zolpidem prices", when="in 1 hour", task=True), "✓"]
    await talk("look that drug up for me later")
    talk.clock.move_to(talk.clock.now().replace(hour=16))
    await talk.kith.worker.run_lane(f"remind:{(await talk.store.database.reminders.find_one())['id']}")
    await talk.store[JOBS].update_one(
        {"kind": "scheduled_task"}, {"$set": dict.fromkeys(("due_at", "not_before"), talk.clock.now().replace(hour=20))}
    )
    await talk.store.database.reminders.delete_many({})

    await talk("/forget zolpidem")
    await talk.press("Forget")
    assert "zolpidem" not in await everything_stored()


async def test_only_ones_own_dead_jobs_go(offline):
    queue = offline.kith.queue
    for user in ("ana", "bo"):
        await offline("/remember I keep axolotls", user)
        await offline.post(f"a turn of {user}", user)
        [job] = await offline.store[JOBS].find({"kind": "turn", "state": "ready"}).to_list()
        await queue.dead_letter(await queue.claim(job["lane"]), "broken")

    await offline("/forget axolotls")
    await offline.press("Forget")
    assert [job.payload["event"]["text"] for job in await queue.dead()] == ["a turn of bo"]


async def test_replies_that_quote_a_removed_document_go(talk, model, everything_stored, tmp_path):
    (lease := tmp_path / "lease.txt").write_text("The gate code for the garden is 90417358. Pets are not allowed.")
    await talk(file=lease, id="upload")
    model.chat = ["The gate code is 90417358.", "As I said, 90417358 opens the gate.", POEM]
    for asked in ("what is the garden gate code?", "sorry, again?", "a poem please"):
        await talk(asked)

    await talk(delete="upload")
    stored = await everything_stored()
    assert ("90417358" in stored, "silver rain" in stored) == (False, True)


async def test_a_waiting_answer_is_replaced_by_a_notice(talk, model):
    await talk("/remember I am moving to Tromsø", room="family")
    await talk("/forget Tromsø")
    model.chat = ["Ana is moving to Tromsø."]
    await talk.post("where is Ana moving?", "bo", "family")
    await talk.kith.worker.run_lane(turn_lane(place("bo", "family")))
    await talk.post_press("Forget")
    await talk.kith.worker.run_lane(turn_lane(place("ana", None)))

    [answer] = [each["text"] for each in (await talk(user="bo"))["sent"] if each["user"] == "bo"]
    assert answer.startswith("I withdrew my answer")


async def test_a_task_that_has_changed_something_is_not_begun_again(talk, model, everything_stored):
    await talk("/remember I am moving to Tromsø", room="family")
    await talk("/forget Tromsø")

    async def erased_meanwhile(_):
        await talk.post_press("Forget")
        await talk.kith.worker.run_lane(turn_lane(place("ana", None)))
        await talk.kith.get(DataChangeWaiter).finish()
        return "Boxes for Tromsø are on the list."

    model.chat = [call("change_list", action="add", items=["boxes"]), erased_meanwhile]
    report = await talk("where is Ana moving? add what she needs to the list", "bo", room="family")
    said = report.text + (await talk.wait(seconds=30)).text  # after a slow erasure, the task ends at its next try
    assert "I stopped, because something that this task drew on has been erased" in said
    assert (len(model.asked()), "Tromsø" in said) == (2, False)
    assert ("tromsø" in (stored := await everything_stored()), "boxes" in stored) == (False, True)


async def test_kith_offers_to_delete_its_messages_that_repeat_it(talk, model):
    texts, send = {}, talk.session.channel.send

    async def noted(part):
        texts[part.key] = part.text
        return await send(part)

    talk.session.channel.send = noted
    await talk("/remember I am moving to Tromsø", room="family")
    model.chat = ["Ana is moving to Tromsø.", POEM, "In private: Ana is moving to Tromsø."]
    await talk("where is Ana moving?", "bo", room="family")
    await talk("a poem please", "bo", room="family")
    await talk("where is Ana moving?", "bo")
    await talk("/memory")
    assert "can also delete from the chat: 3" in (await talk("/forget Tromsø")).text

    await talk.press(DELETE)
    deleted = talk.session.channel.deleted
    assert len(deleted) == 4 and all("Tromsø" in texts[id] for id in deleted)  # the preview goes too
    assert [text for id, text in texts.items() if "Tromsø" in text and id not in deleted] == [
        "In private: Ana is moving to Tromsø."
    ]


async def test_a_refusal_to_delete_is_reported_once(offline):
    async def refuse(*_):
        raise Refused("too old")

    offline.session.channel.delete = refuse
    await offline("/remember I keep axolotls")
    await offline("/memory")
    await offline("/forget everything")
    assert (await offline.press(DELETE)).text.count("would not delete") == 1


async def test_nothing_is_deleted_from_a_chat_unasked(offline):
    await offline("/remember I keep axolotls")
    await offline("/forget axolotls")
    await offline("yes")
    assert (offline.session.channel.deleted, await offline.store.database.sent_messages.count_documents({})) == ([], 0)
