import json

from tests.stand_ins.model import Slowly, call

CLAIM = "Ich habe Brot auf die Liste gesetzt."


def finds(model, claim):
    """Script the check to call a sentence false unless a call was done."""

    def check(request):
        shown = json.loads(request.last)
        is_borne_out = any("-> done" in each for each in shown["calls"])
        return {"false_claims": [claim] if claim in shown["reply"] and not is_borne_out else []}

    model.structured["check_claims"] = check


async def test_a_false_claim_is_not_sent_and_the_model_may_then_do_the_thing(talk, model):
    finds(model, CLAIM)
    model.chat = [CLAIM, call("change_list", action="add", name="Einkauf", items=["Brot"], more=False)]
    assert (await talk("wir brauchen Brot")).text == "Added to einkauf: Brot"
    assert CLAIM in model.asked()[1].last


async def test_a_claim_that_is_made_again_is_corrected(talk, model):
    finds(model, CLAIM)
    model.default = f"Gute Idee. {CLAIM}"
    assert (await talk("wir brauchen Brot")).text.startswith("Gute Idee.\n\nI was about to say")


async def test_a_claim_beside_a_call_is_checked_too(talk, model):
    model.structured["check_claims"] = {"false_claims": ["I've told Tom."]}
    model.chat = [Slowly("I've told Tom.", then=call("change_list", action="add", items=["figs"], more=False), pause=0)]
    assert (await talk("add figs, and tell Tom")).text == "Added to to-do: figs"


async def test_the_check_is_shown_what_kith_confirmed_earlier(talk, model):
    await talk("/remind 20 April at 10 renew the passport")
    model.default = "No need to worry. I'll remind you about the passport on 20 April."
    assert (await talk("I keep worrying about that passport")).text == model.default
    [check] = model.asked("check_claims")
    assert "20 April 2027, 10:00 (Lisbon time): renew the passport" in json.loads(check.last)["said_earlier"][0]


async def test_a_claim_in_a_question_is_checked_too(talk, model):
    finds(model, "I've told Tom.")
    model.chat = [call("ask_person", question="I've told Tom. What time?")]
    assert (await talk("plan dinner")).text.startswith("What time?\n\nI was about to say")
