import pytest


async def stretches(talk, count):
    for number in range(count):
        await talk(f"We repotted {number + 2} ferns in the Zanzibar garden.")
        await talk.wait(minutes=1)
        report = await talk.wait(hours=2)
    return report


async def test_a_relationship_grows_from_episodes_and_is_erased_with_them(talk, model, everything_stored):
    model.structured["persona"] = {"relationship": "We garden together at Zanzibar."}
    await stretches(talk, 4)
    assert not model.asked("persona")
    assert (await stretches(talk, 2)).text == ""
    [asked] = model.asked("persona")
    assert "repotted 5 ferns" in asked.last and "We garden together" in model.asked()[-1].text
    assert "garden" not in (await talk("/persona", room="family")).text

    await talk("/forget Zanzibar")
    await talk.press(0)
    assert "zanzibar" not in await everything_stored()


@pytest.mark.parametrize(("button", "changes"), [(0, True), (1, False)])
async def test_a_change_of_character_is_only_proposed(talk, model, button, changes):
    model.structured["persona"] = {"speech": "direct and brief", "temperament": "playful", "reason": "You like jokes."}
    told = (await stretches(talk, 5)).text
    assert "You like jokes." in told and "playful" in told
    assert "playful" not in (await talk("/persona")).text
    await talk.press(button)
    await talk("Hello there")
    assert ("Temperament: playful" in model.asked()[-1]["messages"][0]["content"]) is changes


async def test_a_trait_that_is_too_long_is_refused(offline):
    assert "at most 300" in (await offline(f"/persona speech {'slow and ' * 40}calm")).text
    assert "slow" not in (await offline("/persona")).text
