import re
import zipfile

from bot.features.transfer.exporter import Exporter
from tests.bot.features.wiki.test_editing import save, text_of
from tests.talking import judges, learns, use_tool

PROJECT = {"entities": [{"name": "Heron", "kind": "project"}]}


def writes(model, *extra):
    """Script the model to make a sentence of each claim."""

    def sentences(request):
        claims = re.findall(r"^(\d+)\. (.*) \(", request.last, re.M)
        own = [{"section": "state", "text": f"So: {text}", "claims": [int(number)]} for number, text in claims]
        return {"sentences": [*own, *({"section": "who", "text": text, "claims": cited} for text, cited in extra)]}

    model.structured["write_page"] = sentences


async def test_only_sentences_that_their_evidence_bears_out_are_kept(talk, model):
    learns(model, Heron=PROJECT)
    await talk("Heron launches in June.")
    await talk("Heron has a budget of 900 euros.")
    invented = [
        "Heron has a budget of 950 euros.",
        "Heron launches with Bob.",
        "Heron is widely thought doomed anyway.",
    ]
    writes(model, *((text, [0, 1]) for text in invented), ("Heron launches.", []), ("Heron launches.", [7]))
    await talk("/dream")
    page = (await talk("/wiki Heron")).text
    assert "How things stand\n\nSo: Heron launches in June. (ana, 2027-03-10)" in page
    assert page.count("Heron launches") == page.count("budget") == 1 and "doomed" not in page


async def test_a_change_takes_its_sentence_at_once_and_only_that_is_rewritten(talk, model, everything_stored):
    learns(model, Heron=PROJECT)
    writes(model)
    await talk("Heron launches in June.")
    await talk("Heron has a budget of 900 zlotys.")
    await talk("/dream")
    judges(model, "replaces", "June")
    await talk("Heron now launches in August.")
    page = (await talk("/wiki Heron")).text
    assert "August" in page and "June" not in page and "So: Heron has a budget" in page
    await talk("/dream")
    assert "budget" not in model.asked("write_page")[-1].last.partition("Claims:")[2]
    assert "So: Heron now launches in August" in (await talk("/wiki Heron")).text
    await talk("/forget zlotys")
    await talk.press("Forget")
    assert "zlotys" not in await everything_stored()


async def test_prose_is_written_once_when_a_page_is_read_and_goes_with_its_dream(talk, model, tmp_path):
    learns(model, Heron=PROJECT)
    writes(model)
    await talk("Heron launches in June.")
    await talk("Heron has a budget of 900 zlotys.")
    await talk.wait(hours=3)
    assert "900 zlotys" in await text_of(talk, "wiki/Heron.md") and not model.asked("write_page")
    model.down = True
    assert "Heron launches in June" in (await talk("/wiki Heron")).text
    model.down = False
    model.requests.clear()
    for _ in range(2):
        assert "So: Heron launches in June" in (await talk("/wiki Heron")).text
    assert len(model.asked("write_page")) == 1

    await talk.wait(minutes=2)
    await talk("Heron needs a logo.")
    for _ in range(2):
        assert "So: Heron needs a logo" in (await use_tool(talk, model, "read_wiki", title="Heron"))[1]
    await talk("Heron lacks a mascot.")
    [archive] = await talk.kith.get(Exporter).export(await talk.context(), tmp_path)
    assert b"So: Heron lacks a mascot" in zipfile.ZipFile(archive).read("pages/wiki/Heron.md")
    assert sum(request.last.startswith("Page: Heron") for request in model.asked("write_page")) == 3

    await talk("/dream undo")
    assert "June" not in await text_of(talk, "wiki/Heron.md")


async def test_a_page_says_when_it_lags_the_chat(talk, model):
    learns(model, Heron=PROJECT)
    await talk("Heron launches in June.")
    model.down = True
    await talk("Heron now launches in August.")
    assert "may be out of date" in (await talk("/wiki Heron")).text


async def test_an_earlier_dream_can_be_undone_without_the_later_ones(offline):
    for fact in ("My sister lives in Porto", "My dentist is in Porto", "My bank is in Porto"):
        await offline(f"/remember {fact}")
        await offline("/dream")
    assert "The dream is undone" in (await offline("/dream undo 2")).text
    page = (await offline("/wiki Porto")).text
    assert "sister" in page and "bank" in page and "dentist" not in page
    assert "Undone" in (await offline("/dream history")).text.splitlines()[1]
    assert "no such dream" in (await offline("/dream undo 2")).text + (await offline("/dream undo 9")).text


async def test_a_deleted_sentence_is_not_written_again(talk, model):
    learns(model, Heron=PROJECT)
    writes(model)
    await talk("Heron launches in June.")
    await talk("Heron has a budget of 900 zlotys.")
    await talk("/dream")
    await save(talk, "wiki/Heron.md", lambda text: re.sub(r"So: Heron launches.*\n", "", text))
    await talk("Heron needs a logo.")
    await talk("/dream")
    page = await text_of(talk, "wiki/Heron.md")
    assert re.findall(r"So: Heron (\w+)", page) == ["has", "needs"]
