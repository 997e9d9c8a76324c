from tests.bot.features.following.conftest import DOSE, NEW, OLD, assesses, sent_to
from tests.stand_ins.model import Held
from tests.talking import judges, learns

MORNING = "2027-03-11T08:00:00Z"
REMINDER = "/remind Oma every day at 8 to take Ramipril 5 mg"
HALVED = {"text": "take Ramipril 2.5 mg"}


async def overhear(talk, text, user="Tom", room="family"):
    return await talk(text, user, room=room, addressed=False)


async def test_a_carer_hears_when_a_changed_dose_rewords_the_routine(family, model):
    talk = await family()
    await talk(REMINDER, "Sarah")
    await talk("/care carers add Tom", "Sarah")
    await overhear(talk, OLD, "Sarah")
    judges(model, "replaces", OLD)
    assesses(model, **{"take Ramipril": HALVED})
    assert "take Ramipril 2.5 mg" in sent_to(await overhear(talk, NEW, "Sarah"), "Tom")


async def test_a_changed_dose_reaches_all_that_repeats_it_and_undo_puts_it_back(family, model):
    talk = await family()
    await talk(REMINDER, "Sarah")
    await overhear(talk, OLD)
    await talk("/remind 每天九点 奶奶的降压药5毫克", "Tom")
    await talk("/remind me every day at 10 to take my Amlodipine 5 mg", "Tom")
    await talk("/list pharmacy: add Ramipril 5mg", "Sarah", room="family")
    assert not model.asked("follow")

    judges(model, "replaces", OLD)
    assesses(
        model, **{"take Ramipril": HALVED, "5mg": {"text": "Ramipril 2.5mg"}}, 毫克={"text": "奶奶的降压药2.5毫克"}
    )
    report = await overhear(talk, NEW)
    assert len(model.asked("follow")) == 1
    assert set(report.reminders) == {"奶奶的降压药2.5毫克", "take my Amlodipine 5 mg"}
    for user in ("Sarah", "Oma"):
        assert f"Tom said: “{NEW}”" in sent_to(report, user) and "now “take Ramipril 2.5 mg”" in sent_to(report, user)
    assert "Ramipril 2.5mg" in (await talk("/list pharmacy", "Oma", room="family")).text
    assert "Ramipril 2.5mg" in (await talk("/audit", "Sarah", room="family")).text
    assert sent_to(await talk(user="Oma", at=MORNING), "Oma") == "⏰ From Sarah: take Ramipril 2.5 mg"

    undone = await talk("/undo", "Tom", room="family")
    assert "now “take Ramipril 5 mg”" in sent_to(undone, "Oma") and "奶奶的降压药5毫克" in undone.reminders
    assert "Ramipril 5mg" in (await talk("/list pharmacy", "Oma", room="family")).text


async def test_the_reminder_may_be_all_that_held_the_old_dose_and_its_maker_can_put_it_back(family, model):
    talk = await family()
    await talk(REMINDER, "Sarah", room="family")
    assesses(model, Ramipril=HALVED)
    report = await overhear(talk, NEW)
    assert "now “take Ramipril 2.5 mg”" in sent_to(report, "Oma", "family")
    assert list((await talk.press("Put it back", "Sarah")).reminders) == ["take Ramipril 5 mg"]


async def test_with_no_model_the_maker_is_asked_and_until_then_the_reminder_warns(family):
    talk = await family(model="none")
    await talk(f"/remember {OLD}", "Tom", room="family")
    await talk("/remind Oma every day at 8 her blood pressure pill, 5 mg", "Sarah")
    await talk("/remind Oma every day at 7 to take the bins out", "Sarah")
    asked = await talk("/edit Ramipril: Oma takes Ramipril 2.5 mg", "Tom", room="family")
    assert "Shall I change it to “her blood pressure pill, 2.5 mg”?" in sent_to(asked, "Sarah")
    assert "bins" not in asked.text

    morning = sent_to(await talk(user="Oma", at=MORNING), "Oma")
    assert morning.count("⚠️") == 1 and "Tom said: “Oma takes Ramipril 2.5 mg”" in morning
    assert "2.5 mg" in sent_to(await talk.press("Change it", "Sarah"), "Oma")
    assert "⚠️" not in (await talk.wait(days=1)).text


async def test_a_medicine_that_has_been_stopped(family, model):
    talk = await family()
    await overhear(talk, OLD)
    await talk(REMINDER, "Sarah")
    judges(model, "retracts", OLD)
    assesses(model, Ramipril={})
    assert "Shall I cancel the reminder?" in sent_to(await overhear(talk, "she stopped taking it"), "Sarah")
    assert f"This no longer holds: “{OLD}”" in sent_to(await talk(user="Oma", at=MORNING), "Oma")
    await talk("/undo", "Tom", room="family")
    assert sent_to(await talk.wait(days=1), "Oma") == "⏰ From Sarah: take Ramipril 5 mg"

    await talk("/retract Ramipril", "Tom", room="family")
    assert (await talk.press("Cancel it", "Sarah")).reminders == {}


async def test_a_disagreement_is_sent_with_both_names_and_followed_once_it_is_answered(family, model):
    talk = await family()
    await overhear(talk, OLD, "Sarah")
    await talk(REMINDER, "Sarah")
    learns(model, **{"2.5": DOSE | {"confidence": 0.6, "origin": "third_party"}})
    judges(model, "replaces", OLD)
    assesses(model, Ramipril=HALVED)
    await talk(NEW, "Tom", room="family")
    morning = sent_to(await talk(user="Oma", at=MORNING), "Oma")
    assert "take Ramipril 5 mg" in morning and f"Sarah said “{OLD}”, but Tom said “{NEW}”" in morning
    await talk.press(0, "Tom")
    assert sent_to(await talk.wait(days=1), "Oma") == "⏰ From Sarah: take Ramipril 2.5 mg"


async def test_a_proposal_with_words_from_elsewhere_or_for_another_medicine_is_not_applied(family, model):
    talk = await family()
    learns(model, **{"2.5": DOSE, "5 mg": DOSE})
    await overhear(talk, OLD)
    await overhear(talk, "Oma takes Amlodipine 5 mg")
    await talk(REMINDER, "Sarah")
    await talk("/remind me every day at 9 Amlodipine 5 mg", "Tom")
    judges(model, "replaces", OLD)
    assesses(model, Ramipril={"text": "take Ramipril 25 mg"}, Amlodipine={"text": "Amlodipine 2.5 mg"})
    report = await overhear(talk, NEW)
    assert list(report.reminders) == ["Amlodipine 5 mg"]
    assert "Shall I change it to “take Ramipril 2.5 mg”?" in sent_to(report, "Sarah")
    await talk.press("Keep", "Tom")
    assert sent_to(await talk(user="Tom", at="2027-03-11T09:00:00Z"), "Tom") == "⏰ Amlodipine 5 mg"


async def test_talk_is_read_before_a_dose_is_sent_but_no_model_holds_it_up(family, model, monkeypatch):
    talk = await family(real_waits=True)
    await talk(REMINDER, "Sarah")
    assesses(model, Ramipril=HALVED)
    await talk(NEW, "Tom", room="family", addressed=False, at="2027-03-11T07:59:50Z")
    assert "⏰ From Sarah: take Ramipril 2.5 mg" in sent_to(await talk(user="Oma", at=MORNING), "Oma")

    monkeypatch.setattr("bot.features.following.delivery._SECONDS_FOR_MODELS", 0.2)
    model.structured["extract"] = Held()
    await talk("Ramipril ab heute 10 mg", "Tom", room="family", addressed=False, at="2027-03-12T07:59:50Z")
    sent = sent_to(await talk(user="Oma", at="2027-03-12T08:00:00Z"), "Oma")
    assert "take Ramipril 2.5 mg" in sent and "Tom wrote “Ramipril ab heute 10 mg”" in sent


async def test_a_change_that_the_receiver_cannot_read_is_only_put_to_who_knows_both(family, model):
    talk = await family()
    await talk.room("parents", "Sarah", "Tom", admins=["Sarah"])
    await talk("/listen on", "Sarah", room="parents")
    await overhear(talk, OLD)
    await talk(REMINDER, "Sarah")
    await talk("/list pharmacy: add Ramipril 5 mg", "Oma", room="family")
    judges(model, "replaces", OLD)
    assesses(model, take=HALVED, Ramipril={"text": "Ramipril 2.5 mg"})
    report = await overhear(talk, NEW, room="parents")
    assert set(report.places) == {("Sarah", None), ("Tom", None)}
    assert "the list item “Ramipril 5 mg”" in sent_to(report, "Tom") and "won't tell them" in sent_to(report, "Sarah")

    morning = await talk(user="Oma", at=MORNING)
    assert sent_to(morning, "Oma") == "⏰ From Sarah: take Ramipril 5 mg" and "Shall I" in sent_to(morning, "Sarah")
    told = sent_to(await talk.press("Change it", "Sarah"), "Oma")
    assert "2.5 mg" in told and "GP" not in told


async def test_a_claim_moves_nothing_and_a_lock_holds(family, model):
    talk = await family()
    await talk(REMINDER, "Sarah", room="family")
    await talk("/lock take Ramipril 5 mg", "Sarah", room="family")
    assesses(model, Ramipril=HALVED)
    assert "Shall I change it" in sent_to(await overhear(talk, NEW), "Sarah")
    await talk.press("Keep", "Sarah")

    await talk("/unlock take Ramipril 5 mg", "Sarah", room="family")
    await talk("/moderate on", "Sarah", room="family")
    assert (await overhear(talk, "Oma now takes Ramipril 2.5 mg", "Oma")).text == ""
    assert "⚠️" not in (await talk(user="Oma", at=MORNING)).text
    assert list((await talk(user="Sarah")).reminders) == ["take Ramipril 5 mg"]


async def test_the_new_dose_is_erased_with_its_fact(family, model, everything_stored):
    talk = await family()
    await talk(REMINDER, "Sarah")
    learns(model, Delix=DOSE)
    assesses(model, Ramipril={"text": "take Delix 2.5 mg"})
    await overhear(talk, "Oma takes Delix 2.5 mg in place of Ramipril")
    assert list((await talk(user="Sarah")).reminders) == ["take Delix 2.5 mg"]
    await talk("/forget Delix", "Tom")
    await talk.press("Forget", "Tom")
    assert "delix" not in await everything_stored() and (await talk(user="Sarah")).reminders


async def test_talk_that_no_model_reads_brings_a_warning_until_the_reminder_is_reworded(family):
    talk = await family(model="none")
    await talk(REMINDER, "Sarah", room="family")
    await talk("Ramipril is 10 mg from now on", "Sarah")
    assert "⚠️" not in (await talk(user="Oma", at=MORNING)).text

    await overhear(talk, NEW)
    assert f"Tom wrote “{NEW}”" in (await talk.wait(days=10)).text
    await talk("/reminders rename Ramipril to take Ramipril 1.25 mg", "Tom", room="family")
    morning = (await talk.wait(days=1)).text
    assert "take Ramipril 1.25 mg" in morning and "⚠️" not in morning


async def test_no_model_is_asked_about_a_repeat_or_a_change_that_nothing_rests_on(family, model):
    talk = await family()
    await overhear(talk, OLD)
    await talk(REMINDER, "Sarah")
    judges(model, "same", OLD)
    await overhear(talk, "Oma still takes Ramipril 5 mg", "Sarah")
    judges(model, "replaces", "Leeds")
    await overhear(talk, "I live in Leeds")
    assert (await overhear(talk, "I live in Porto")).facts["I live in Leeds"] == "replaced"
    assert "⚠️" not in (await talk(user="Oma", at=MORNING)).text and not model.asked("follow")


async def test_with_no_model_a_mention_of_the_medicine_is_quoted_for_a_week(family):
    talk = await family(model="none")
    await talk("remind us every day at 8 to give oma ramipril 5mg", "Sarah", room="family")
    await talk("secretly skipped the ramipril", "Sarah")
    for line in ("doc halved omas ramipril", "bought more ramipril", "who has the ramipril?", "good morning"):
        await talk(line, "Tom", room="family")
    morning = (await talk(user="Oma", at=MORNING)).text
    assert "Tom wrote “doc halved omas ramipril”" in morning and morning.count("⚠️") == 2
    await talk.wait(days=6)
    later = (await talk.wait(days=1)).text
    assert "ramipril 5mg" in later and "⚠️" not in later
