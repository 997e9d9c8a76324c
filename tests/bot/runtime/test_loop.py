import asyncio
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import timedelta

from bot.core import Fault, Offered, Permission, ToolFailed
from bot.runtime.agent.repository import TaskRepository
from tests.stand_ins.model import Fail, Held, Refusal, call


def plan(*steps):
    return call("plan", steps=[{"goal": step["id"], **step} for step in steps])


def failing(fault, times=99):
    left = [times]

    async def work(_):
        left[0] -= 1
        if left[0] >= 0:
            raise ToolFailed(fault, "it went wrong")
        return "recovered"

    return work


@asynccontextmanager
async def serving(talk):
    task = asyncio.create_task(talk.kith.worker.serve())
    yield
    while not await talk.kith.queue.is_idle(["turns:replay", "sends:replay"]):
        await asyncio.sleep(0.02)
    task.cancel()
    await asyncio.wait([task])


async def killed(talk, text, when):
    """As by SIGKILL: the job stays claimed."""
    await talk.post(text)

    async def never(*_, **__):
        pass

    talk.kith.queue.release = never
    draining = asyncio.create_task(talk.kith.worker.drain())
    await when.wait()
    draining.cancel()
    await asyncio.wait([draining])


async def test_a_simple_message_costs_one_call_and_leaves_no_task(talk, model):
    assert (await talk("hello")).text == "Noted."
    assert len(model.asked()) == 1
    assert "no tasks" in (await talk("/tasks")).text


async def test_the_stable_part_comes_first_and_a_request_does_not_grow(talk, model):
    for number in range(45):
        await talk(f"Today I walked {number} kilometres along the coast, and then " + "sat down to rest " * 20)
    early, late = model.asked()[38], model.asked()[-1]
    assert (early["messages"][0], early["tools"]) == (late["messages"][0], late["tools"])
    sizes = [len(request.text) for request in model.asked()]  # The window grows and is folded, so peaks are compared.
    assert max(sizes[30:]) < min(max(sizes[15:30]) * 1.05, 13_000)


async def test_messages_that_pile_up_get_one_answer_but_a_command_gets_its_own(talk, model):
    for text in ("one apple", "two pears", "/remind me in 1 hour to shop", "three plums"):
        await talk.post(text)
    sent = [each["text"][:8] for each in (await talk.wait(seconds=1))["sent"]]
    assert sent == ["Noted.", "Reminder", "Noted."]
    assert model.asked()[0].last == "one apple\ntwo pears"


async def test_stop_ends_a_running_turn_and_only_ones_own(talk, model):
    model.chat = [held := Held("Too late.")]
    async with serving(talk):
        await talk.post("write me an epic", room="team")
        await held.asked.wait()
        await talk.post("/stop", "bo", room="team")
        await talk.post("/stop", room="team")
        await talk.post("/timezone", room="team")
    assert sorted(text[:7] for text in talk.unreported) == ["For you", "I wasn'", "Stopped"]


async def test_a_new_message_steers_a_running_task(talk, model, workshop):
    async def slow(_):
        await talk.post("make it vegan")
        return "three places"

    workshop.add("find", slow)
    model.chat = [call("find"), "Three vegan places."]
    assert (await talk("find dinner")).text == "Three vegan places."
    assert model.asked()[-1].last == "make it vegan"


async def test_a_note_from_outside_steers_a_running_task(talk, model, workshop):
    async def slow(_):
        [task] = await talk.kith.get(TaskRepository).latest((await talk.person()).id)
        await talk.kith.get(TaskRepository).add_note(task, "The menu has changed.")
        return "found"

    workshop.add("find", slow)
    model.chat = [call("find"), "Done."]
    await talk("find dinner")
    assert "The menu has changed." in model.asked()[-1].last


async def test_a_plan_runs_side_by_side_feeds_results_on_and_hands_back_conditions(talk, model, workshop):
    both = asyncio.Barrier(2)

    async def together(_):
        await both.wait()
        return [{"url": "https://a.example/menu"}]

    workshop.add("search", together)
    workshop.add("diets", together)
    workshop.add("open", "a menu", required=["url"])
    workshop.add("book")
    model.chat = [
        plan(
            {"id": "gather"},
            {"id": "a", "part_of": "gather", "tool": "search"},
            {"id": "b", "part_of": "gather", "tool": "diets"},
            {"id": "c", "tool": "open", "arguments": {"url": "{{a.0.url}}"}, "after": ["gather"]},
            {"id": "d", "tool": "book", "after": ["c"], "condition": "it has vegan dishes"},
        ),
        "See https://a.example/menu.",
    ]
    report = await talk("find dinner")
    assert (workshop.calls["open"], workshop.calls["book"]) == ([{"url": "https://a.example/menu"}], [])
    assert "YOUR TURN: decide whether" in model.asked()[1].text
    assert "See https://a.example/menu." in report.text
    assert "Tools I called: search, diets, open" in (await talk("/why")).text
    assert "1 of 1 succeeded" in (await talk("/usage")).text


async def test_progress_is_one_message_edited_in_place(talk, model, workshop):
    workshop.add("fetch", permission=Permission.FETCH)
    model.chat = [call("fetch"), call("fetch", page="2"), "Done."]
    await talk.post("go")
    await talk.kith.worker.drain()
    first, *edits, answer = (sent.message for sent in talk.session.channel.sent)
    assert ({edit.replaces for edit in edits}, answer.replaces) == ({first.key}, None)


async def test_a_transient_failure_is_retried_without_the_model(talk, model, workshop):
    workshop.add("flaky", failing(Fault.TRANSIENT, times=1))
    model.chat = [call("flaky"), "Done."]
    await talk("go")
    assert (len(workshop.calls["flaky"]), model.asked()[1].last) == (2, "recovered")


async def test_an_unavailable_tool_is_substituted_and_informs_the_next_plan(talk, model, workshop):
    workshop.add("primary", failing(Fault.UNAVAILABLE))
    workshop.add("spare")
    model.chat = [call("primary"), call("spare"), "Done."]
    assert (await talk("go")).text == "Done."
    assert "another tool or route" in model.asked()[1].last
    await talk("and again")
    assert "prefer another route:\\n- primary" in model.asked()[-1].text
    await talk("and again", room="team")
    assert "prefer another route" not in model.asked()[-1].text


async def test_a_logic_error_gets_one_round_of_reflection(talk, model, workshop):
    workshop.add("real", required=["city"])
    model.chat = [call("invented"), call("real", city="Porto"), "Done."]
    assert (await talk("go")).text == "Done."
    model.chat = [call("real"), call("invented"), "Never said."]
    assert "wrong twice" in (await talk("go again")).text
    assert "city is required" in model.asked()[-1].last


async def test_an_invented_result_is_caught(talk, model, workshop):
    workshop.add("search", "nothing found")
    model.chat = [call("search"), "Try https://made-up.example/cafe", "I found nothing."]
    assert (await talk("find a cafe")).text == "I found nothing."


async def test_an_unrecoverable_failure_is_told_with_what_was_done(talk, model, workshop):
    async def broken(_):
        raise KeyError

    workshop.add("first_step")
    workshop.add("second_step", broken)
    model.chat = [call("first_step"), call("second_step")]
    text = (await talk("go")).text
    assert ("tools broke" in text, "✓ first step" in text, "✗ second step" in text) == (True, True, True)


async def test_the_loop_guard_closes_a_route_and_points_back(talk, model, workshop):
    workshop.add("search")
    workshop.add("open")
    model.chat = [call("search"), *[call("open", url="a")] * 4, "Giving up on that."]
    await talk("go")
    assert len(workshop.calls["open"]) == 3
    assert "route is closed" in model.asked()[-1].last
    assert "Go back to the result of search" in model.asked()[-1].last


async def test_steps_tokens_and_time_are_bounded(start, model, workshop):
    async def endless(_):
        await asyncio.Future()

    workshop.add("work")
    workshop.add("endless", endless)
    model.default = lambda request: call("work", number=len(model.requests))
    assert "more steps" in (await workshop.install(await start(max_steps=3))("go")).text
    assert "more tokens" in (await workshop.install(await start(max_task_tokens=10))("go on", "bo")).text
    model.default = call("endless")
    assert "time limit" in (await workshop.install(await start(max_task_seconds=1))("go on", "cy")).text


async def test_a_tools_time_size_and_schema_are_held_to(talk, model, workshop):
    async def endless(_):
        await asyncio.Future()

    workshop.add("endless", endless, seconds=0.05)
    workshop.add("wordy", "x" * 100, characters=10)
    workshop.add("wrong", "text", gives={"type": "array"})
    model.chat = [call("endless") + call("wordy") + call("wrong"), "Done."]
    await talk("go")
    for told in ("no answer within 0.05 seconds", "[cut at 10 characters]", "does not fit its own schema"):
        assert told in model.asked()[1].text


async def test_a_question_can_be_answered_days_later_after_a_restart(start, talk, model, workshop):
    workshop.add("book", required=["city"])
    model.chat = [call("ask_person", question="Which city?")]
    assert (await talk("book a hotel")).text == "Which city?"
    later = workshop.install(await start())
    [task] = await later.kith.get(TaskRepository).latest((await later.person()).id)
    model.chat = [call("resume_task", id=task.id), call("book", city="Porto"), "Booked."]
    assert (await later("Porto", at=later.clock.now() + timedelta(days=3))).text == "Booked."
    assert "they answered: Porto" in model.asked()[-1].text
    assert "book a hotel (finished)" in (await later("/tasks")).text


async def test_a_task_left_for_three_turns_is_asked_about_once(talk, model):
    model.chat = [call("ask_person", question="Which city?")]
    await talk("book a hotel")
    asked = ["Shall I go on" in (await talk(f"chatter {number}")).text for number in range(5)]
    assert asked == [False, False, True, False, False]
    assert (await talk.press("Go on")).text == "Which city?"
    await talk("/tasks")
    assert "cancelled" in (await talk.press("Cancel the task")).text


async def test_a_rooms_task_resumed_in_private_does_not_take_in_private_messages(talk, model, workshop):
    async def slow(_):
        await talk.post("my biopsy came back")
        return "found"

    workshop.add("find", slow)
    workshop.tools[0], slow_tool = replace(workshop.tools[0], run=lambda _: asyncio.sleep(0, "ok")), workshop.tools[0]
    model.chat = [call("find"), *[Fail(503)] * 3, call("find", again="yes"), "Found it."]
    await talk("find dinner", room="team")
    workshop.tools[0] = slow_tool
    await talk("/tasks")
    await talk.press("Go on")
    assert [request.text.count("everyone reads") for request in model.asked() if "biopsy" in request.text] == [0]


async def test_an_action_needs_approval_of_its_exact_arguments(talk, model, workshop):
    workshop.add("send", permission=Permission.ACT)
    model.chat = [call("send", to="bo\u202e", body="```"), "Sent."]
    asked = await talk("mail Bo")
    assert ("to: “bo\\u202e”" in asked.text, workshop.calls["send"]) == (True, [])
    assert "Sent." in (await talk.press("Approve")).text
    assert workshop.calls["send"] == [{"to": "bo\u202e", "body": "```"}]

    model.chat = [call("send", to="cy"), "All right."]
    await talk("mail Cy")
    await talk.press("Decline")
    assert (len(workshop.calls["send"]), "declined" in model.asked()[-1].last) == (1, True)


async def test_a_restart_does_not_repeat_a_finished_change(start, talk, model):
    model.chat = [call("set_reminder", what="book", when="tomorrow at 9", more=True), held := Held(), "All set."]
    await killed(talk, "see to it that I book", held.asked)
    report = await (await start()).wait(minutes=1)
    assert (len(report["reminders"]), report.text.count("Reminder set"), "All set." in report.text) == (1, 1, True)


async def test_an_action_cut_off_midway_is_asked_about_not_repeated(start, talk, model, workshop):
    workshop.add("pay", held := Held(), Permission.ACT)
    model.chat = [call("pay", amount="5"), "Paid."]
    await talk("pay the bill")

    async def never(*_, **__):
        pass

    talk.kith.queue.release = never
    pressing = asyncio.create_task(talk.press("Approve"))
    await held.asked.wait()
    pressing.cancel()
    await asyncio.wait([pressing])
    later = workshop.install(await start())
    assert "don't know whether it went through" in (await later.wait(minutes=1)).text
    assert "Paid." in (await later.press("It went through")).text
    assert len(workshop.calls["pay"]) == 1


async def test_an_outage_pauses_a_task(talk, model, workshop):
    workshop.add("search")
    model.chat = [call("search"), *[Fail(503)] * 3, "Found it."]
    assert "paused" in (await talk("go")).text
    assert (await talk.press("Go on")).text == "Found it."
    assert len(workshop.calls["search"]) == 1


async def test_odd_replies_are_handled(talk, model):
    model.chat = [Refusal(), "", "Second try.", "", "", Fail(400, "context_length_exceeded"), "Squeezed."]
    answers = [(await talk(f"question {number}")).text for number in range(4)]
    assert answers == [
        "My model declined to answer that.",
        "Second try.",
        "My model gave no answer. Please try again.",
        "Squeezed.",
    ]


async def test_a_spent_budget_drops_to_the_tier_without_a_model(start):
    talk = await start(person_daily_tokens=10)
    await talk("hello")
    assert "budget for today is spent" in (await talk("hello again")).text
    assert "Reminder set" in (await talk("remind me in 1 hour to rest")).text
    assert (await talk("hello", "bo")).text == "Noted."


async def test_every_step_is_logged_without_secrets(talk, model, workshop, store):
    workshop.add("search")
    model.chat = [call("search", key="sk-abcdefghijklmnopqrstuvwxyz123456"), "Done."]
    await talk("go")
    log = await store.database.log.find().to_list()
    assert sorted(entry["role"] for entry in log) == ["assistant", "model", "model", "person", "tool"]
    assert "abcdefghij" not in repr(log) + repr(await store.database.tasks.find().to_list())


async def test_with_many_tools_only_the_relevant_are_sent_and_no_other_can_be_called(talk, model, workshop):
    for name in ("weather_forecast", "stock_price", "translate_text", *(f"widget_{number}" for number in range(30))):
        workshop.add(name, offered=Offered.IF_RELEVANT)
    model.chat = [call("stock_price"), call("find_tools", need="price of a stock"), call("stock_price"), "Done."]
    await talk("will it rain tomorrow? check the weather")
    offered = model.asked()[0].tools
    assert "weather_forecast" in offered and sum(name.startswith("widget_") for name in offered) < 4
    assert len(workshop.calls["stock_price"]) == 1


async def test_the_best_tools_are_sent_however_unlike_the_request_they_are(talk, model, workshop):
    for name in ("hass_svc", "qz_lookup"):
        workshop.add(name, offered=Offered.IF_RELEVANT)
    await talk("把灯关了")
    assert {"hass_svc", "qz_lookup"} <= set(model.asked()[0].tools)
