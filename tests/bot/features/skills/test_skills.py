import zipfile

import pytest

from bot.features.skills.format import slug
from tests.stand_ins.model import call

DRAFT = {"name": "weekly report", "description": "The weekly report.", "instructions": "1. Budget first"}


@pytest.fixture
def folder(tmp_path):
    def zipped(steps, files):
        with zipfile.ZipFile(path := tmp_path / "haiku.zip", "w") as archive:
            archive.writestr("haiku/SKILL.md", f"---\nname: haiku\ndescription: Poems\n---\n{steps}")
            for name, text in files.items():
                archive.writestr(f"haiku/{name}", text)
        return path

    return zipped


async def prompt_for(talk, model, text):
    await talk(text)
    return model.asked()[-1].text


async def test_a_correction_drafts_the_next_version_which_is_kept_and_rolled_back(talk, model):
    model.structured["skill"] = DRAFT | {"name": "another name"}
    await talk("/skills new weekly report: Risks first")
    await talk("Write the weekly report")
    assert "how to do better, so I have drafted the skill weekly-report" in (await talk("Too long. Budget first")).text
    assert "Risks first" in model.asked("skill")[0].last and "Too long" in model.asked("skill")[0].last
    await talk.press("Keep new")
    assert "1. Budget first" in await prompt_for(talk, model, "Write the weekly report")

    model.structured["check_request"] = {"asked_for": True}
    model.chat = [call("change_skill", action="roll_back", name="weekly report", more=False)]
    assert "version 1" in (await talk("roll back the weekly report skill")).text
    await talk("Write the weekly report")
    assert "done:\\nRisks first" in model.asked()[-1].text
    assert "no such earlier version" in (await talk("/skills rollback weekly-report 9")).text


@pytest.mark.parametrize(("steps", "drafted"), [(4, True), (3, False)])
async def test_a_hard_task_that_went_well_is_drafted(talk, model, steps, drafted):
    model.structured["skill"] = DRAFT
    model.chat = [*(call("calculate", expression=f"{number} + 1") for number in range(steps)), "It is 12."]
    assert ("several steps and went well" in (await talk("Work out our budget")).text) is drafted
    assert ["It is 12." in asked.last for asked in model.asked("skill")] == [True] * drafted


async def test_the_reflection_comes_once_a_day_and_not_to_someone_who_wants_quiet(talk, model):
    model.structured["skill"] = DRAFT
    await talk("/quiet", "bo")
    told = []
    for _ in range(2):
        for user in ("ana", "bo"):
            await talk("Draft a note to the landlord", user)
            await talk("Translate this menu into French", user)
        await talk.wait(minutes=1)
        told.append(await talk.wait(hours=2))
    assert "looked back over the day" in told[0].text and told[0].places == [("ana", None)] and not told[1].text
    assert "on trial" in (await talk("/skills")).text


async def test_a_folder_is_installed_with_its_references_and_without_its_scripts(
    talk, model, folder, everything_stored
):
    files = {
        "references/seasons.md": "Frogs mean spring.",
        "assets/words.txt": "moon\n" * 1500 + "Quixote",
        "scripts/count.py": "print('Zanzibar')",
        "../outside.md": "Zanzibar",
        "TRIAL.md": "Zanzibar",
    }
    told = (await talk(file=folder("See references/seasons.md", files))).text
    assert "kept with it: 2" in told and "never run" in told and "scripts/count.py" in told
    assert "zanzibar" not in await everything_stored()
    assert (await talk("/skills")).text.count("•") == 1
    assert next(talk.kith.settings.home.glob("pages/*/skills/haiku/references/seasons.md"))

    long = "skills/haiku/assets/words.txt.md"
    model.chat = [call("find_tools", need="read_wiki"), call("read_wiki", title=long, part=2), "Old pond"]
    await talk("A haiku, please")
    first, _, last = model.asked()
    assert "Frogs mean spring." in first.text and long in first.text and "Quixote" not in first.text
    assert "Quixote" in last.last
    assert "Frogs" not in await prompt_for(talk, model, "What time is it?")


async def test_references_are_replaced_rolled_back_and_removed_with_their_skill(offline, folder):
    async def files():
        return {page.title: page.text for page in await offline.kith.memory.pages.list(await offline.scope(), "skills")}

    await offline(file=folder("One", {"forms.md": "Short", "seasons.md": "Frogs"}))
    first = await files()
    await offline(file=folder("Two", {"forms.md": "Long", "rhymes.md": "None"}))
    assert set(await files()) == {"haiku", "forms", "rhymes"}
    await offline("/skills rollback haiku")
    assert await files() == first
    await offline("/skills remove haiku")
    assert await files() == {}


async def test_skills_are_named_and_drafted_in_any_language(talk, model):
    await talk("/skills new दाल: soak overnight")
    await talk("/skills new दिल: draw a heart")
    assert "soak overnight" in (await talk("/skills दाल")).text
    model.structured["skill"] = DRAFT
    await talk("Schreib den Wochenbericht")
    await talk("Напиши отчёт за неделю")
    await talk.wait(minutes=1)
    assert "looked back over the day" in (await talk.wait(hours=2)).text


async def test_skills_with_like_names_stay_apart_and_a_replacement_is_told(offline):
    names = ["C", "C#", "C++", "C.md", "🎂", "a/b", "Room", "Room 2", "Tea 8:00"]
    for number, name in enumerate(names):
        assert "replaces" not in (await offline(f"/skills new {name}: step{number}")).text
    for number, name in enumerate(names):
        assert f"step{number}" in (await offline(f"/skills {name}")).text
    for name in ("room", "room 2"):
        assert "replaces version 1" in (await offline(f"/skills new {name}: other")).text
    await offline("/skills rollback Room 2")
    assert "step7" in (await offline("/skills Room 2")).text and "other" in (await offline("/skills Room")).text
    assert len({slug("語" * 70 + end) for end in "一二"}) == 2 and slug(slug("🎂" * 64)) == slug("🎂" * 64)
