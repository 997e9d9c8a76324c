"""What the model is shown: safety facts, and evidence with the talk around it."""

from adapters.channel import Membership
from memory import LogMessage, Scope
from tests.stand_ins.model import call

FAMILY = "replay:#family"


async def overhear(talk, *lines):
    for speaker, text in lines:
        await talk(text, speaker, room="family", addressed=False)


async def push_out_of_the_window(talk):
    filler = [LogMessage(conversation=FAMILY, message_id=f"f{n}", text="ok", speaker="mia") for n in range(30)]
    await talk.wait(days=3)
    await talk.kith.memory.log.observe(Scope((await talk.person("mia")).id, FAMILY), *filler)


async def leave_all_rooms(talk):
    async def absent(*_):
        return Membership.ABSENT

    talk.session.channel.membership = absent
    await talk.invite_everyone()


async def test_a_safety_fact_is_in_every_prompt_of_its_audience_and_in_no_other(talk, model):
    await talk("hi", "mia", room="family")
    await talk("/remember mia is allergic to peanuts", "sarah", room="family")
    await talk("/remember I have epilepsy", "sarah")
    await push_out_of_the_window(talk)

    async def shown(user, room=None):
        await talk("ok", user, room=room)
        return [word for word in ("peanuts", "epilepsy") if word in model.asked()[-1].text]

    assert await shown("tom", "family") == await shown("sarah", "family") == await shown("mia") == ["peanuts"]
    assert "sarah said: mia is allergic" in model.asked()[-1].text
    assert await shown("sarah") == ["peanuts", "epilepsy"]
    assert await shown("tom", "work") == await shown("zed") == []
    await leave_all_rooms(talk)
    assert await shown("mia") == []


async def sleepover(talk):
    await talk("/listen on", "sarah", room="family")
    await overhear(
        talk, ("mia", "can jess stay over sat"), ("tom", "we'll see"), ("mia", "so yes?"), ("sarah", "fine yes")
    )
    await push_out_of_the_window(talk)


async def test_evidence_comes_with_its_answer_speaker_and_date_and_no_pattern_decides_on_rooms(talk, model):
    await sleepover(talk)
    await talk("jess staying over, I forget", "tom")
    lines = (
        "[Wed 2027-03-10 14:20, in family]\\n",
        "mia: can jess stay over sat\\ntom: we'll see\\nmia: so yes?\\nsarah: fine yes",
    )
    assert all(line in model.asked()[-1].text for line in lines)
    await leave_all_rooms(talk)
    await talk("is jess staying over?", "mia")
    assert "fine yes" not in model.asked()[-1].text


async def test_the_model_reads_around_a_moment_a_stretch_of_time_and_one_speaker(talk, model):
    await sleepover(talk)

    async def result(name, **arguments):
        model.chat = [call(name, **arguments), "Done."]
        await talk("hm", "tom")
        return model.asked()[-1].last

    assert "sarah: fine yes" in await result("read_chat", around="2027-03-10T14:20")
    by_mia = await result("read_chat", since="2027-03-10", until="2027-03-10", speaker="Mia", room="family")
    assert by_mia.splitlines()[1:] == ["mia: can jess stay over sat", "mia: so yes?"]
    assert "sarah: fine yes" in await result("search_memory", query="jess stay over", speaker="mia")
    assert "jess" not in await result("search_memory", query="jess stay over", speaker="zed")
    await leave_all_rooms(talk)
    assert "jess" not in await result("read_chat", since="2027-03-10", until="2027-03-10")


async def test_a_long_message_is_found_by_the_meaning_of_its_end(talk, model):
    await talk("/listen on", "mia", room="family")
    report = " ".join(
        f"Item {n} of the quarterly budget lists invoice {n * 7} for ledger account {n}." for n in range(60)
    )
    news = "By the way, our spaniel hurt his paw on the walk. He is limping, so the vet has bandaged the wound."
    await overhear(talk, ("mia", f"{report} {news}"), ("mia", "The ledger is done."))
    await push_out_of_the_window(talk)
    await talk("was the dog injured?", "mia", room="family")
    assert "spaniel hurt his paw" in model.asked()[-1].text
