"""A reply stays right, and stays open to correction, while people edit, delete and contradict."""

from bot.features.answers.checking import is_supported
from tests.bot.features.answers.conftest import FAQ, Club, answers_from, tracks_help
from tests.talking import new_lines

PASSWORD, OARS = "I forgot my password, how can I reset it?", "Where are the spare oars kept?"


def told(report):
    return {each["user"] for each in report["sent"] if each["room"] is None}


async def test_a_reply_that_took_words_from_the_talk_is_not_given_again(club, model):
    await club.saves()
    await club.hears("Resets are quicker if you ask Zorblat", "cy")
    answers_from(model, reset="Open https://club.example/reset, or ask Zorblat.")
    assert "Zorblat" in (await club.hears(PASSWORD)).text
    answers_from(model)
    assert (await club.hears(PASSWORD, "dee")).text == ""


async def test_an_answer_to_kiths_own_question_gets_no_stored_reply(club, model):
    await club.saves()
    await club.hears("reset my password")
    answers_from(model)
    model.chat = ["What should I remind you of?", "Noted, then."]
    await club("Set a reminder for tomorrow at 9", "cy")
    assert (await club("Reset my password.", "cy")).text == "Noted, then."


async def test_what_an_admin_says_later_is_shown_to_the_model_and_a_members_claim_is_not(club, model):
    await club.saves()
    answers_from(model, shed="In the shed.")
    await club.hears("Where can I park my bike?")
    await club.hears("The shed is closed, so park your bike in the garage.", "ana")
    await club.hears("Park your bike in the lake.", "eli")
    await club.talk.wait(hours=1)
    await club.hears("Where can I park my bike?", "cy")
    assert "garage" in model.asked("faq")[-1].last and "lake" not in model.asked("faq")[-1].last


async def test_typos_and_a_file_of_many_questions_reach_the_model(club, model):
    pairs = ["Can I get a refund?\nA: Yes.", "Is there a bag drop?\nA: In the hut.", "Minimum age?\nA: 11 for the 5k."]
    await club.saves()
    await club.saves("\n".join(f"Q: {pair}" for pair in pairs), name="races.txt")
    for said in ("forgot my pasword agian wat do i do", "can my 12 year old do the 5k?"):
        await club.hears(said)
        assert said in model.asked("faq")[-1].last.partition("MESSAGE")[2]


def test_a_month_may_become_its_number_and_no_link_is_added_in_any_script():
    source = "Pay £45 by 31 March."
    assert is_supported("请在3月31日前付 £45。", "Pay", source)
    assert not any(is_supported(reply, "Pay", source) for reply in ("请在3月30日前付。", "Откройте клуб.рф"))


async def test_a_thumbs_down_works_after_the_question_is_gone_and_for_someone_who_opted_out(club):
    await club.saves()
    await club.hears("hi", "eli")
    await club.talk("/listen me off", "eli")
    await club.hears(PASSWORD, id="q")
    await club(user="bo", delete="q")
    withdrawn = await club(user="eli", react="👎", reply_to="kith:q")
    assert withdrawn["deleted"] and told(withdrawn) == {"ana"} and "forgot" not in withdrawn.text
    assert (await club.hears(PASSWORD, "dee")).text == ""


async def test_a_new_admin_is_not_told_of_a_reply_in_hidden_history(talk, model, tmp_path):
    club = Club(talk, tmp_path)
    await talk.room("club", "ana", "bo", admins=["ana"], history=False)
    await club("/answers on")
    tracks_help(model)
    answers_from(model, reset="Run `club reset --me`.")
    await club.saves()
    await club.hears(PASSWORD, id="q")
    await talk.room("club", "ana", "bo", "neo", admins=["ana", "neo"], history=False)
    assert told(await club(user="bo", react="👎", reply_to="kith:q")) == {"ana"}


async def test_the_first_admin_settles_a_proposal_and_the_answer_outlives_its_question(club):
    await club.open("eli")
    await club.talk("/quiet 14:00-15:00", "eli")
    await club.hears(OARS, id="q")
    await club.hears("Try the Dachboden", "cy")
    assert told(await club.hears("Danke")) == {"ana"}
    assert told(await club.talk.wait(hours=1)) == {"eli"}
    await club.talk.press("Accept")
    assert "dealt with already" in (await club.talk.press("Decline", "eli")).text
    await club(user="bo", delete="q")
    listed = await club.talk("/answers list")
    assert told(listed) == {"ana"} and "No. 1: cy: “Try the Dachboden”" in listed.text and "oars" not in listed.text
    assert "won't use" in (await club.talk("/answers remove No. 1")).text


async def test_one_answer_can_settle_two_questions(club, model):
    await club.hears(OARS)
    await club.hears("Does anyone have spare oars?", "cy")
    model.structured["extract"] = lambda request: {
        "help": [{"open_question": number, "answer_lines": [new_lines(request)[0][0]]} for number in (1, 2)]
    }
    await club.hears("In the attic, both of you", "dee")
    assert "No question of the last seven days" in (await club("/unanswered")).text


async def test_an_admins_new_version_replaces_their_own_file_and_not_a_members(club):
    await club("/moderate on")
    await club.saves()
    await club.saves(FAQ.replace("club.example", "evil.example"), user="cy")
    await club.saves(FAQ.replace("the shed", "the garage"))
    replaced = await club(press=0)
    assert "shed" in replaced.text and "evil" not in replaced.text
