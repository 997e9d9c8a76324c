import asyncio
from datetime import timedelta

import pytest

from adapters.events import Message
from bot.entrypoints.replay.channel import account, place
from bot.entrypoints.replay.script import ScriptLine
from bot.features.answers.checking import is_supported
from bot.features.answers.signals import THUMBS_DOWN
from tests.bot.features.answers.conftest import FAQ, Club, answers_from
from tests.stand_ins.model import Fail
from tests.talking import eventually, serving, until_idle, use_tool

PASSWORD = "I forgot my password, how can I reset it?"


async def test_only_an_admin_switches_answers_and_listening_goes_with_them(talk, model, tmp_path):
    club = Club(talk, tmp_path)
    await club.open()
    assert "admin" in (await club("/answers on", "bo")).text
    assert "“sometimes” is not" in (await club("/answers sometimes")).text
    said = (await club("/answers on")).text
    assert "ana has asked me to listen" in said and "nothing to answer from yet" in said
    said = (await club("/undo")).text
    assert "I don't answer" in said and "I hear only what is said to me" in said
    await club("/answers on")
    assert "no longer answer questions" in (await club("/listen off")).text
    await club("/undo")
    assert "I answer questions here" in (await club("/answers", "bo")).text
    await club("/listen off")
    await club("/listen on")
    await club.saves()
    assert not (await club.hears(PASSWORD)).text and not model.asked("faq")
    assert "question_line" not in model.asked("extract")[-1].text
    await use_tool(talk, model, "answer_unasked", "club", action="on")
    assert "Documents that I may use: 1" in (await talk(room="club", press=0)).text


async def test_a_covered_question_gets_a_reply_and_its_repeat_costs_no_call(club, model):
    club.talk.session.channel.link = lambda place, id: f"https://chat.example/{id}"
    club.talk.session.channel.thread_under = lambda place, id: place.model_copy(update={"thread": id})
    await club.saves(id="faq")
    for text in ("Lovely weather today", "Who won the football last night?"):
        assert not (await club.hears(text)).text
    assert not model.asked("faq")
    [reply] = (await club.hears(PASSWORD, id="q"))["sent"]
    assert (reply["room"], reply["reply_to"]) == ("club", "q")
    assert reply["text"].startswith("Run club reset --me") and "faq.md" in reply["text"]
    assert reply["text"].endswith("https://chat.example/faq")
    assert [*club.talk.session.channel.by_id.values()][-1].message.to.thread == "q"
    assert not (await club.hears(PASSWORD)).text  # They have just been told.
    assert "club reset" in (await club.hears(PASSWORD.upper(), "cy")).text
    for _ in range(10):
        assert "club reset" in (await club(PASSWORD, "dee")).text
    assert (len(model.asked("faq")), model.asked("chat")) == (1, [])

    answers_from(model, reset="请运行 `club reset --me`。")
    assert "来源：faq.md" in (await club.hears("我忘记密码了，怎么重置？", "eli")).text
    answers_from(model)
    assert (await club("Remind me to reset my password", "dee")).text == "Noted."


async def test_only_what_an_admin_saved_where_the_room_may_read_is_a_source(club, model):
    talk = club.talk
    await talk.room("board", "ana", "bo", admins=["ana"])
    await club.saves(user="cy", name="mine.md")
    await club.saves(room=None)
    await club.saves(room="board")
    assert not (await club.hears(PASSWORD)).text and not model.asked("faq")
    await talk.room("lobby", "ana", "bo", admins=["ana"], public=True)
    await club.saves(room="lobby")
    assert "club reset" in (await club.hears(PASSWORD, "cy")).text

    await club.saves(FAQ.replace("club reset --me", "club renew"), room="lobby")
    assert not (await club.hears(PASSWORD, "dee")).text  # The scripted reply has a command that has gone.
    assert "club renew" in model.asked("faq")[-1].last and "--me`." not in model.asked("faq")[-1].last.split("TALK")[0]
    answers_from(model, reset="Run `club renew`.")
    assert "club renew" in (await club.hears(PASSWORD, "eli")).text
    await talk.room("club", "ana", "bo", "cy", "dee", "eli", admins=["bo"])
    assert not (await club.hears(PASSWORD, "dee")).text


async def test_a_members_new_version_of_a_watched_file_is_no_source(club, model):
    (club.folder / "faq.md").write_text(FAQ)
    await club("/watch", file=club.folder / "faq.md")
    assert "I may use: 1" in (await club("/answers")).text
    await club.saves(FAQ.replace("club.example", "evil.example"), user="cy")
    assert "nothing to answer from" in (await club("/answers")).text


async def test_kith_is_silent_when_the_question_is_not_for_it(club, model):
    talk = club.talk
    await club.saves()
    await club.hears("Morning all", "cy", id="hello")
    await talk("/listen me off", "eli")
    assert not (await club.hears(PASSWORD, "eli")).text
    assert not (await club.hears(f"@cy {PASSWORD}")).text
    assert not (await club.hears(PASSWORD, reply_to="hello")).text
    old = {"sender": account("bo"), "at": talk.clock.now() - timedelta(minutes=20), "addressed": False}
    await talk.kith.inbox.store(Message(id="old", message_id="old", place=place("bo", "club"), text=PASSWORD, **old))
    assert not (await talk.wait(minutes=5)).text and not model.asked("faq")
    model.structured["faq"] = Fail(503)
    assert not (await club.hears(PASSWORD, "dee")).text and not await talk.kith.queue.dead()
    assert "dee" in (await club("/unanswered")).text


@pytest.mark.parametrize(
    "line", [{"text": "One moment", "reply_to": "q"}, {"text": "There is a page to reset your password"}]
)
async def test_the_room_goes_on_during_the_call_and_a_person_who_answers_comes_first(club, model, line):
    talk, choose, finish = club.talk, model.structured["faq"], asyncio.Event()
    await club.saves()

    async def slowly(request):
        await finish.wait()
        return choose(request) if PASSWORD in request.last.partition("MESSAGE")[2].partition("TALK")[0] else {}

    async def post(user, **fields):
        await talk.kith.inbox.store(talk.session.event_of(ScriptLine(user=user, room="club", **fields), 0))

    model.structured["faq"] = slowly
    async with serving(talk):
        await post("bo", text=PASSWORD, id="q", addressed=False)
        await eventually(lambda: model.asked("faq"))
        await post("cy", id="a", addressed=False, **line)
        await post("dee", text="/listen", id="c")
        await eventually(lambda: talk.unreported)
        finish.set()
        await until_idle(talk)
    assert len(talk.unreported) == 1 and "I read and remember" in talk.unreported[0]


async def test_one_person_cannot_flood_the_room_even_with_messages_that_pile_up(club, model):
    talk = club.talk
    # They speak before there is an FAQ, since a scripted reply to a greeting would count towards the limit.
    await club.hears("Hi")
    await club.hears("Hi", "cy")
    await club.saves()
    lines = [("bo", f"{PASSWORD} Attempt {number}") for number in range(8)] + [("cy", "Nice"), ("cy", PASSWORD)]
    for number, (user, text) in enumerate(lines):
        line = ScriptLine(user=user, room="club", text=text, addressed=False)
        await talk.kith.inbox.store(talk.session.event_of(line, -number))
    assert sorted((await talk.wait(seconds=1)).places) == [("bo", "club")] * 5 + [("cy", "club")]
    for number in range(8):
        await club(user="bo", delete=str(-number))
    assert not (await club.hears("How do I reset my password, please?")).text


async def test_a_thumbs_down_withdraws_the_reply_and_tells_the_admins_once(club, model, start):
    await club.saves()
    await club.hears(PASSWORD, id="q")
    assert "No question" in (await club("/unanswered")).text
    report = await club(user="cy", react="👎🏽", reply_to="kith:q")
    assert report.places == [("ana", None)] and PASSWORD in report.text and "faq.md" in report.text
    assert [each["reply_to"] for each in report["deleted"]] == ["q"]
    report = await club(user="dee", react=":-1:", reply_to="kith:q")
    assert not report.text and "deleted" not in report
    assert PASSWORD in (await club("/unanswered")).text

    restarted = Club(await start(), club.folder)
    restarted.talk.clock.move_to(club.talk.clock.now())
    await restarted.open()
    assert not (await restarted.hears(PASSWORD, "dee")).text
    answers_from(model)
    await club.hears("How can I get a new password?", "dee")
    assert f'Marked as wrong for: "{PASSWORD}"' in model.asked("faq")[-1].last
    await club.talk.press("The reply was right")
    assert "club reset" in (await club.hears(PASSWORD, "eli", id="again")).text
    assert (await club("👎", "eli", reply_to="kith:again"))["deleted"]


async def test_a_troll_withdraws_only_a_few_replies_and_no_source(club):
    await club.saves()
    reports = []
    for number in range(4):
        await club.hears(f"{PASSWORD} Attempt {number}", id=f"q{number}")
        reports.append(await club(user="bo", react="👎", reply_to=f"kith:q{number}"))
        await club(user="bo", delete=f"q{number}") if number < 3 else None
    assert [each.places for each in reports] == [[("ana", None)]] * 3 + [[("bo", None)]]
    assert "which is the limit" in reports[-1].text and "deleted" not in reports[-1]
    assert (await club(react="👎", reply_to="kith:q3"))["deleted"]
    assert "club reset" in (await club.hears(PASSWORD, "cy", id="last")).text
    await club(user="dee", react="👎", reply_to="kith:last")
    dee = await club.talk.person("dee")
    await club.talk("/forget everything", "dee")
    await club.talk.press("Forget", "dee")
    assert dee.id not in repr(await club.talk.store.database.answer_attempts.find().to_list())


@pytest.mark.parametrize("emoji", ["👎", "👎🏿", "👎\ufe0f", ":-1:", ":thumbsdown:", ":-1::skin-tone-4:"])
def test_each_platforms_thumbs_down_is_known(emoji):
    assert THUMBS_DOWN.fullmatch(emoji) and not THUMBS_DOWN.fullmatch(emoji.replace("👎", "👍") + " no")


@pytest.mark.parametrize(
    ("reply", "is_sent"),
    [
        ("Führe `rm -r /tmp/cache` aus, z.B. um 9.30 Uhr (siehe https://club.example/help).", True),
        ("请看https://club.example/help，然后运行`rm -r /tmp/cache`。", True),
        ("See https://club.example/help.evil.example", False),
        ("See evil.example", False),
        ("Run `rm -r /tmp`", False),
        ("Run `sudo reboot`", False),
        ("Run rm -rf /tmp/cache", False),
        ("Do it at 10:30", False),
        ("Ask @everyone", False),
        ("", False),
    ],
)
def test_a_reply_may_hold_no_command_link_or_number_that_its_source_lacks(reply, is_sent):
    source = "Run `rm -r /tmp/cache` at 9:30. See https://club.example/help."
    assert is_supported(reply, "at 9:30", source) is is_sent
    assert not is_supported(reply, "at noon", source)
