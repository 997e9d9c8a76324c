import zipfile

import pytest

from bot.features.transfer.exporter import Exporter
from tests.bot.features.answers.conftest import Club, answers_from
from tests.talking import use_tool

OARS, AGAIN = "Where are the spare oars kept?", "Does anyone know where the spare oars are?"
ANSWER = "Try the Dachboden above the workshop."


@pytest.fixture(autouse=True)
def _answers_about_oars(club, model):
    answers_from(model, Dachboden="They are in the Dachboden.")


async def test_an_admins_answer_is_accepted_and_can_be_listed_removed_and_put_back(club, model):
    await club.hears(OARS)
    assert not (await club.hears(ANSWER, "ana")).text
    assert "Source: an answer by ana" in (await club.hears(AGAIN, "cy")).text
    assert f"No. 1: “{OARS}” ana answered: “{ANSWER}”" in (await club("/answers list", "bo")).text
    assert "admin" in (await club("/answers remove 1", "bo")).text
    assert "no answer no. 7" in (await club("/answers remove 7")).text
    model.structured["check_request"] = {"asked_for": True}
    report, _ = await use_tool(club.talk, model, "accept_or_remove_answer", "club", action="remove", number=1)
    assert "I won't use" in report.text and not (await club.hears(AGAIN, "dee")).text
    await club("/undo")
    assert "Dachboden" in (await club.hears(AGAIN, "eli")).text
    await club.talk.room("club", "ana", "bo", "cy", "dee", "eli", admins=["bo"])
    assert not (await club.hears(OARS, "dee")).text


@pytest.mark.parametrize(
    "thanks", [{"text": "Danke!"}, {"text": "👍"}, {"react": ":+1::skin-tone-2:", "reply_to": "a"}]
)
async def test_a_members_answer_that_the_asker_thanks_is_proposed_to_the_admins(club, thanks):
    await club.open("eli")
    await club.hears(OARS)
    await club.hears(ANSWER, "cy", id="a")
    assert not (await club(user="dee", addressed=False, **thanks)).text
    report = await club(user="bo", addressed=False, **thanks)
    assert sorted(report.places) == [("ana", None), ("eli", None)] and ANSWER in report.text
    assert not (await club(user="bo", addressed=False, **thanks)).text
    assert not (await club.hears(AGAIN, "dee")).text
    await club.open()
    assert "Only an admin" in (await club.talk.press("Accept", "eli")).text
    assert "Accepted as no. 1" in (await club.talk.press("Accept")).text
    assert "an answer by cy" in (await club.hears(AGAIN, "eli")).text


async def test_an_admin_accepts_by_hand_and_a_models_false_report_accepts_nothing(club, model):
    await club.hears(OARS, id="q")
    assert "no answer to accept" in (await club("/answers accept", reply_to="q")).text
    wrong = [{"open_question": 1, "answer_lines": [99]}, {"open_question": 9, "answer_lines": [1], "thanks_line": 1}]
    model.structured["extract"] = {"help": [each | {"reusable": True} for each in wrong]}
    await club.hears("Spare oars are in the Dachboden", "cy", id="a")
    assert "no accepted answers" in (await club("/answers list")).text
    assert "Accepted as no. 1: cy" in (await club("/answers accept", reply_to="a")).text
    assert "an answer by cy" in (await club.hears(AGAIN, "dee")).text
    assert "I won't use" in (await club("/answers remove", reply_to="a")).text
    assert OARS in (await club("/answers accept Im Dachboden.", reply_to="q")).text
    assert "an answer by ana" in (await club.hears(AGAIN, "eli")).text


@pytest.mark.parametrize("how", ["delete", "edit", "forget", "opt out", "expire", "leave"])
async def test_an_erased_answer_is_neither_kept_nor_given(club, everything_stored, how):
    talk = club.talk
    await club.hears(OARS)
    await club.hears(ANSWER, "cy", id="a")
    await club("/answers accept", reply_to="a")
    assert "Dachboden" in (await club.hears(AGAIN, "dee", id="q")).text
    await club(user="dee", react="👎", reply_to="kith:q")
    match how:
        case "delete":
            await club(user="cy", delete="a")
        case "edit":
            await club("No idea, sorry.", "cy", edit="a")
        case "opt out":
            await talk("/listen me off", "cy")
        case "expire":
            await club("/listen 1 hour")
            await talk.wait(hours=3)
        case _:
            await talk("/forget Dachboden" if how == "forget" else "/forget everything", "cy")
            await talk.press("Forget", "cy")
    assert not (await club.hears(OARS, "eli")).text
    assert "dachboden" not in await everything_stored()


async def test_an_export_has_a_persons_answers_and_importing_it_accepts_nothing(club, tmp_path):
    talk = club.talk
    await club.hears(OARS)
    await club.hears(ANSWER, "ana")
    [path] = await talk.kith.get(Exporter).export(await talk.context(), tmp_path)
    with zipfile.ZipFile(path) as archive:
        exported = "".join(archive.read(name).decode() for name in archive.namelist())
    assert "room_answers" in exported and ANSWER in exported
    await club("/answers remove 1")
    await talk("/import", file=path)
    assert "no accepted answers" in (await club("/answers list")).text and not await talk.kith.queue.dead()


async def test_the_list_reads_unread_talk_and_the_digest_comes_only_with_news(club, start, model, tmp_path):
    club = Club(talk := await start(real_waits=True), tmp_path)
    talk.session.channel.link = lambda place, id: f"https://chat.example/{id}"
    await club.open()
    await talk("/quiet 22:00-10:00")
    await club.hears("食堂几点开门？", "dee")
    await club.hears("Try at noon", "eli")
    await club.hears(OARS, id="q1")
    await club.hears(AGAIN, "cy", id="q2")
    said = (await club("/unanswered", "eli")).text
    assert "食堂" not in said and "https://chat.example/q1" in said and f"2 times: “{AGAIN}”" in said
    assert OARS in (await talk("/unanswered", "dee")).text
    assert "no such page" in (await club("/unanswered 2")).text
    assert not (await talk.wait(hours=19)).text  # It is 9:20, in ana's quiet hours.
    digest = await talk.wait(hours=1)
    assert digest.places == [("ana", None)] and OARS in digest.text and "keep coming back" in digest.text
    assert not (await talk.wait(days=2)).text


async def test_with_no_model_kith_never_answers_and_still_lists_what_waits(club, start, model, tmp_path):
    club = Club(await start(model="none"), tmp_path)
    await club.open()
    await club.saves()
    assert "needs a full language model" in (await club("/answers on")).text
    assert not (await club.hears("How do I reset my password?", "dee")).text
    await club.hears(OARS, id="q")
    await club.hears(ANSWER, "cy", id="a", reply_to="q")
    said = (await club("/unanswered")).text
    assert "password" in said and "oars" not in said and "may be off" in said
    assert (await club(user="bo", react="👍", reply_to="a")).buttons == ["Accept", "Decline"]
