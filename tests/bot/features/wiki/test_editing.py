import random

from bot.core.turn_factory import TurnFactory
from bot.features.wiki.folders import FolderService
from tests.bot.features.wiki.test_wiki import folder
from tests.talking import learns, new_messages

PIECES = [
    "",
    " ",
    "## Ana",
    "- toothbrush",
    "```sh",
    "# как root",
    "sudo reboot",
    "```",
    "|---|---|",
    "\t牙刷  ",
    "a\u2028b",
]


async def text_of(talk, path):
    page = await talk.kith.memory.pages.get(await talk.scope(), path)
    return page.text if page else ""


async def save(talk, path, change):
    base = await text_of(talk, path)
    turn = talk.kith.get(TurnFactory).without_job(await talk.context())
    assert await talk.kith.get(FolderService).save_from_web(turn, path, base, change(base)) is None
    return await talk()


def current(report):
    return [text for text, status in report.facts.items() if status in ("current", "disputed")]


async def test_saving_a_page_gives_back_its_text(offline):
    await offline("/wiki note Trip: passports")
    chance = random.Random(26)
    for _ in range(15):
        typed = "\n".join(chance.choices(PIECES, k=12))
        await save(offline, "notes/Trip.md", lambda _, typed=typed: typed.replace("\n", "\r\n"))
        assert await text_of(offline, "notes/Trip.md") == typed
    assert (folder(offline) / "notes/Trip.md").read_bytes() == typed.encode()


async def test_a_dream_keeps_a_persons_layout_and_writes_no_deleted_line_again(offline):
    for said in ("My sister lives in Porto", "I see Tom in Porto tomorrow", "Mia studies in Porto"):
        await offline(f"/remember {said}")
    await offline("/dream")
    own, path = "\n```\n# a comment\n\n\nls\n```\n", "wiki/Porto.md"
    await save(offline, path, lambda text: "".join(one for one in text.splitlines(True) if "Tom" not in one) + own)
    await save(offline, "wiki/Index.md", lambda text: text.replace("- [[Porto]]\n", ""))
    await save(offline, "wiki/Tom.md", lambda _: "")
    saved = await text_of(offline, path)

    await offline.wait(days=2)  # "tomorrow" becomes a date, in a new version of the fact
    await offline("/remember I see Tom in Porto tomorrow", "bo")
    await offline("/dream")
    assert await text_of(offline, path) == saved

    await offline("/remember My aunt cooks in Porto")
    await offline("/dream")
    now = await text_of(offline, path)
    assert "".join(one for one in now.splitlines(True) if "aunt" not in one) == saved != now
    assert "Porto" not in await text_of(offline, "wiki/Index.md") and await text_of(offline, "wiki/Tom.md") == ""


async def test_a_line_edited_twice_leaves_one_fact_and_the_model_decides_what_is_one(talk, model):
    model.structured["extract"] = lambda request: {
        "facts": [{"quote": said, "text": said} for said in new_messages(request) if "Schwimmen" in said]
    }
    await talk("/wiki note Sport: Schwimmen ist am Montag")
    await save(
        talk, "notes/Sport.md", lambda text: text.replace("Montag", "Dienstag") + "sudo reboot\n```\nSchwimmen()\n```"
    )
    told = await save(talk, "notes/Sport.md", lambda text: text.replace("Dienstag", "Freitag"))
    assert current(told) == ["Schwimmen ist am Freitag"]


async def test_with_no_model_typed_lines_wait_and_a_claim_can_be_corrected_twice(start, model):
    offline = await start(model="none")
    await offline("/remember Mia swims on Monday")
    await offline("/dream")
    await save(offline, "notes/Bins.md", lambda _: "Bins go out on Sunday\nsudo reboot\n")
    await save(offline, "notes/Bins.md", lambda text: text.replace("Sunday", "Saturday"))
    [path] = [one.path for one in await offline.kith.memory.pages.list(await offline.scope()) if "swims" in one.text][
        :1
    ]
    await save(offline, path, lambda text: text.replace("on Monday", "on Tuesday"))
    told = await save(offline, path, lambda text: text.replace("Tuesday", "Friday"))
    assert len(current(told)) == 1 and "Friday" in current(told)[0]

    learns(model, Bins={})
    talk = await start()
    assert [text for text in current(await talk.wait(days=31)) if "Bins" in text] == ["Bins go out on Saturday"]


async def test_a_clash_in_the_folder_keeps_both_sides_and_says_so(offline):
    await offline("/wiki note Boiler: red switch")
    file, user = folder(offline) / "notes/Boiler.md", await offline.context()
    base = file.read_text()
    turn = offline.kith.get(TurnFactory).without_job(user)
    await offline.kith.get(FolderService).save_from_web(turn, "notes/Boiler.md", base, base.replace("red", "blue"))
    file.write_text(base.replace("red", "green"))
    assert "kept both sides" in (await offline()).text
    assert file.read_text() == "# Boiler\n- green switch\n- blue switch\n"


async def test_the_longest_page_is_saved_and_a_longer_one_is_refused_once(offline):
    await offline("/wiki note Log: first")
    file, longest = folder(offline) / "notes/Log.md", "".join(f"line {number}\n" for number in range(3000))
    file.write_text(longest)
    assert "2920 more lines" in (await offline("/wiki Log")).text
    assert "Nothing was added" in (await offline("/wiki note Log: one more")).text
    file.write_text(f"{longest}one more\n")
    assert (
        "is not saved" in (await offline("/wiki Log")).text and "is not saved" not in (await offline("/wiki Log")).text
    )
    assert file.read_text().endswith("one more\n") and await text_of(offline, "notes/Log.md") == longest


async def test_notes_with_like_titles_stay_apart_also_on_disk_and_in_an_export(offline):
    titles = ["C#", "C", "C++", "C?", "🎂", "🎁", "год/план", "год план", "長" * 120 + "一", "長" * 120 + "二"]
    for number, title in enumerate(titles):
        await offline(f"/wiki note {title}: word{number}")
    await offline("/name", "bo")
    people, ana, bo = offline.kith.memory.people, await offline.person(), await offline.person("bo")
    assert len(list(folder(offline).glob("notes/*.md"))) == len(titles)
    await people.restore(bo.id, [record async for record in people.export(ana.id)])
    for number, title in enumerate(titles):
        shown = (await offline(f"/wiki {title}", "bo")).text
        assert f"word{number}" in shown and shown.count("word") == 1


async def test_code_in_a_note_is_shown_as_typed(offline):
    code = "# as root\nif [[ -f a ]]; then\n\n    echo *a*  \nfi"
    await offline(f"/wiki note Server:\n```sh\n{code}\n```")
    assert await text_of(offline, "notes/Server.md") == f"# Server\n```sh\n{code}\n```\n"
    assert code in (await offline("/wiki Server")).text
