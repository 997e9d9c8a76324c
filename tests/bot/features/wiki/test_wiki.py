import asyncio
import shutil
import subprocess
from urllib.parse import urlsplit

from bot.entrypoints.cli.dream import dream
from bot.features.wiki.consolidation import ConsolidationService
from bot.features.wiki.folders import FolderService
from bot.infra.settings import Settings
from tests.stand_ins.model import Held
from tests.talking import judges, learns


def folder(talk, kind="person"):
    return next(talk.kith.settings.home.glob(f"pages/{kind}-*"))


def git(path, *words):
    return subprocess.run(["git", "-C", path, *words], capture_output=True, text=True, check=True).stdout


def on_disk(talk):
    """Every file's name and text, and every Git object, reachable or not."""
    root = talk.kith.settings.home / "pages"
    files = [f"{file}{file.read_bytes() if file.is_file() else ''}" for file in root.rglob("*")]
    command = ["git", "cat-file", "--batch-all-objects", "--batch"]
    return repr([files, *(subprocess.check_output(command, cwd=each) for each in root.glob("*-*"))]).lower()


async def test_a_dream_publishes_to_git_and_erasure_rewrites_its_history(offline, everything_stored):
    await offline("/remember My dentist is Doctor Zanzibar in Porto")
    await offline("/remember My sister lives in Porto")
    await offline("/remember We chose Quixote as the venue", room="family")
    assert "Wiki pages published" in (await offline("/dream")).text
    await offline("/dream", room="family")
    assert "[[Porto]]" in (folder(offline) / "wiki/Doctor Zanzibar.md").read_text()
    assert "Dream" in git(folder(offline), "log") and git(folder(offline), "status", "--short") == ""
    assert "Porto" not in git(folder(offline, "room"), "log", "-p")
    assert "Nothing is new" in (await offline("/dream")).text

    await offline("/forget Zanzibar")
    await offline.press(0)
    assert "zanzibar" not in on_disk(offline) + await everything_stored()
    assert "My sister" in (await offline("/wiki Porto")).text

    await offline("/forget everything")
    await offline.press(0)
    assert [word for word in ("porto", "quixote") if word in on_disk(offline) + await everything_stored()] == []


async def test_an_edit_in_the_folder_flows_back_and_outlasts_a_dream(offline):
    await offline("/remember My sister lives in Porto with two cats")
    await offline("/dream")
    page = folder(offline) / "wiki/Porto.md"
    page.write_text(page.read_text().replace("two cats", "three cats"))
    facts = (await offline("/wiki Porto")).facts
    assert facts == {
        "My sister lives in Porto with two cats": "replaced",
        "My sister lives in Porto with three cats": "current",
    }
    await offline("/dream")
    assert page.read_text().count("three cats") == 1 and "two cats" not in page.read_text()

    shutil.rmtree(folder(offline))
    assert (await offline("/wiki diff Porto 2")).facts == facts and "three cats" in page.read_text()
    await offline("/wiki revert Porto 1")
    assert "two cats" in page.read_text()


async def test_a_dream_asks_about_a_contradiction_fixes_a_date_and_can_be_undone(start, model):
    offline = await start(model="none")
    for text in ("I live in Leeds", "I live in Porto", "I see the dentist tomorrow"):
        before = (await offline(f"/remember {text}")).facts
    talk = await start()
    judges(model, "replaces", "I live in")
    talk.clock.move_to(offline.clock.now().replace(day=12))
    await talk.kith.queue.discard({"person": (await talk.person()).id})
    facts = (await talk("/dream")).facts
    assert facts["I live in Leeds"] == facts["I live in Porto"] == "disputed"
    assert facts["I see the dentist on 11 March 2027"] == "current"

    calls = len(model.requests)
    assert "Nothing is new" in (await talk("/dream")).text and len(model.requests) == calls
    assert before.items() <= (await talk("/dream undo")).facts.items()
    assert "no wiki" in (await talk("/wiki")).text


async def test_pages_skills_and_persona_reach_the_prompt_and_survive_export_and_linking(talk, model, tmp_path):
    (file := tmp_path / "SKILL.md").write_text("---\nname: haiku\ndescription: Poems\n---\nUse seventeen syllables.")
    await talk(file=file)
    await talk("/wiki note MEMORY: Bins go out on Monday")
    await talk("/wiki note Boiler: The reset is the red switch")
    await talk("/persona name Jeeves")
    assert "Only an owner" in (await talk("/persona base name Hal")).text
    wanted = ("You are Jeeves", "Bins go out", "red switch", "seventeen syllables")

    async def seen(text, user="ana", **more):
        await talk(text, user, **more)
        instructions, *lines = (message["content"] for message in model.asked()[-1]["messages"])
        notes = [line for line in lines if line.startswith("<context>")]
        return [words in "".join([instructions, *notes]) for words in wanted]

    assert await seen("Hello there?") == [True, True, True, False]
    assert "skills/haiku/SKILL.md" in model.asked()[-1].text
    assert await seen("A haiku on the boiler?") == [True] * 4
    assert (
        await seen("A haiku on the boiler?", room="family") == await seen("A haiku on the boiler?", "bo") == [False] * 4
    )

    people, ana, bo = talk.kith.memory.people, await talk.person(), await talk.person("bo")
    await people.restore("spare", [record async for record in people.export(ana.id)])
    await people.merge(bo.id, "spare")
    assert await seen("A haiku on the boiler?", "bo") == [True] * 4


async def test_saving_a_file_is_noticed_with_no_command(talk, model):
    learns(model, Water={})
    await talk("/wiki note Boiler: The reset is red")
    following = asyncio.ensure_future(talk.kith.get(FolderService).follow_edits())
    await asyncio.sleep(0.5)
    (folder(talk) / "notes/Garden.md").write_bytes("Water on Sunday\r\n".encode("utf-16"))
    async with asyncio.timeout(30):
        while not await talk.kith.memory.pages.get(await talk.scope(), "notes/Garden.md"):
            await asyncio.sleep(0.05)
    following.cancel()
    assert (await talk()).facts == {"Water on Sunday": "current"}


async def test_kith_dream_reports_on_each_space(offline, mongodb_url, store, tmp_path, capsys):
    await offline("/remember My sister lives in Porto")
    url = urlsplit(mongodb_url)._replace(path=f"/{store.database.name}").geturl()
    await dream(Settings(home=tmp_path, cache=offline.kith.settings.cache, mongodb_url=url, model="none"), None)
    assert "Wiki pages published" in capsys.readouterr().out and list(tmp_path.glob("pages/*/wiki/Porto.md"))


async def test_a_dream_waits_while_someone_is_waiting_for_an_answer(offline):
    await offline("/remember My sister lives in Porto")
    lane = await offline.kith.get(ConsolidationService).start(await offline.context(), asked=True)
    await offline.post("/name", "bo")
    await offline.kith.worker.run_lane(lane)
    assert await offline.kith.memory.pages.list(await offline.scope()) == []
    await offline.kith.worker.drain()
    assert len(offline.unreported) == 1
    assert "Wiki pages published" in (await offline.wait(seconds=5)).text


async def test_a_dream_cut_off_in_a_model_call_is_finished_by_another_worker(start, model):
    offline = await start(model="none")
    for town in ("Leeds", "Porto", "Turin"):
        await offline(f"/remember My sister likes {town}")
    await offline.kith.queue.discard({"person": (await offline.person()).id})
    first, second, held = await start(), await start(), Held({})
    model.structured["judge"] = [{"verdicts": []}, held]
    lane = await first.kith.get(ConsolidationService).start(await first.context(), asked=True)
    dreaming = asyncio.create_task(first.kith.worker.run_lane(lane))
    await asyncio.wait_for(held.asked.wait(), 30)
    dreaming.cancel()
    await asyncio.wait([dreaming])

    told = await second.wait(minutes=5)
    assert len(told["sent"]) == 1 and "Changes read: 3" in told.text
    finished, cut_off, *later = (asked.last for asked in model.asked("judge"))
    assert cut_off in later and finished not in later
    assert git(folder(second), "log", "--oneline").count("Dream") == 1


async def test_the_best_notes_are_shown_though_the_message_has_no_word_of_their_titles(talk, model):
    for note in ("Boiler: red switch", "Passport: top drawer", "Pancakes: two eggs", "Garden: water daily"):
        await talk(f"/wiki note {note}")
    for asked, wanted in [("the heating is broken", "red switch"), ("我的护照在哪里", "top drawer")]:
        await talk(asked)
        context = model.asked()[-1]["messages"][-2]["content"]
        assert wanted in context and context.count("The note on") == 2
