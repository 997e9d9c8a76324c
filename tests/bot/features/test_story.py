from benchmarks.story import play


async def test_a_team_saves_asks_dreams_is_warned_and_gains_a_skill(start, site, model):
    talk = await start(allowed_hosts=site.host)
    model.chat = ["It is 2 percent of the price for each week."]
    model.default = "The job is on track."
    warning = {"kind": "proposal", "topic": "warn Marta", "evidence": [0], "message": "Shall we warn Marta?"}
    model.structured["notice"] = lambda asked: {"ideas": [warning] * ("NEW: Oakline" in asked.last)}
    model.structured["skill"] = {
        "name": "weekly report",
        "description": "The weekly report.",
        "instructions": "1. Risks",
    }

    told = ["\n".join(each["text"] for each in report["sent"]) async for _, report in play(talk.session, site)]

    assert "Source: supplier-contract.txt, page 2" in told[3]
    assert "Oakline Timber order 1182" in told[5] and "Decisions" in told[5]
    assert "26 April" in told[6] and "Shall we warn Marta?" in told[6] and "varnish" not in told[6]
    assert "right after the delivery on 26 April" in told[6]
    assert ["drafted the skill weekly-report" in text for text in told[7:11]] == [False, False, True, False]
    assert "Old" in told[10] and "New" in told[10] and "weekly-report, on trial" in told[11]
    assert len(model.requests) < 40 and not await talk.kith.queue.dead()

    await talk.press("Keep new")
    await talk("Write the weekly report", room="studio")
    assert "done:\\n1. Risks" in model.asked()[-1].text
    await talk("Next time put the budget first", room="studio")
    assert "used 1, failed 0, liked 0, corrected 1" in (await talk("/skills", room="studio")).text
    await talk("Write the weekly report")
    assert "Their skill" not in model.asked()[-1].text
