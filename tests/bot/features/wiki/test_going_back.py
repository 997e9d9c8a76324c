import pytest

from memory.text.titles import split_title
from tests.bot.features.wiki.test_editing import current, save, text_of

PAGE = "wiki/Porto.md"


@pytest.fixture
async def edited(offline):
    await offline("/remember Gran takes warfarin 3 mg in Porto")
    await offline("/remember My sister lives in Porto")
    await offline("/dream")
    await save(offline, PAGE, lambda text: text.replace("3 mg", "30 mg"))
    return offline


async def assert_dose(talk, dose):
    for _ in ("before a dream", "after it"):
        told = await talk("/wiki Porto")
        assert told.text.count("warfarin") == 1 and f"warfarin {dose} mg" in told.text
        assert [text for text in current(told) if "warfarin" in text] == [f"Gran takes warfarin {dose} mg in Porto"]
        await talk("/dream")


@pytest.mark.parametrize("dreams_first", [False, True])
async def test_a_revert_restores_an_edited_claim_and_its_fact(edited, dreams_first):
    if dreams_first:
        await edited("/dream")
    assert "is back as it was" in (await edited("/wiki revert Porto")).text
    await assert_dose(edited, 3)
    await edited("/wiki revert Porto 2")
    await assert_dose(edited, 30)


@pytest.mark.parametrize("dreams_first", [False, True])
async def test_undoing_an_edit_brings_the_claim_back(edited, dreams_first):
    if dreams_first:
        await edited.wait(hours=2)
    await edited("/undo")
    await assert_dose(edited, 3)


async def test_a_revert_names_what_it_did_not_restore(edited):
    memory, scope = edited.kith.memory, await edited.scope()
    facts = {"warfarin" in fact.text: fact for fact in await memory.facts.list(scope)}
    await memory.edit(scope, facts[True].id, "Gran takes warfarin 4 mg in Porto")
    await memory.facts.retract(scope, facts[False].id)
    await edited("/dream")
    told = (await edited("/wiki revert Porto 1")).text
    assert "is back" not in told and told.count("Not restored") == 2 and "3 mg" in told and "sister" in told
    await assert_dose(edited, 4)


async def test_an_undone_edit_of_memory_leaves_the_prompt_at_once(talk, model):
    await talk("/remember We decided on 500 chairs")
    await talk("/dream")
    await save(talk, "MEMORY.md", lambda text: text.replace("500", "5000"))
    await talk("/undo")
    await talk("Hello there?")
    instructions, *_, context, _ = model.asked()[-1]["messages"]
    assert "5000 chairs *(" not in instructions["content"] + context["content"]


async def test_a_number_that_ends_a_title_is_no_version(offline):
    for title in ("Room", "Room 2", "Room 3 east", "Hall 5"):
        for word in ("one", "two", "three"):
            await offline(f"/wiki note {title}: {word}")
    assert "Room 2" in (await offline("/wiki history Room 2")).text
    assert "Room 2 is back" in (await offline("/wiki revert Room 2")).text
    assert len((await offline("/wiki revert Room 3")).buttons) >= 2
    assert (await offline("/wiki revert Hall 2")).buttons
    assert "three" in await text_of(offline, "notes/Room.md") and "three" in await text_of(offline, "notes/Hall 5.md")
    await offline("/wiki revert Room v2")
    await offline("/wiki revert Room 2 1")
    assert await text_of(offline, "notes/Room.md") == "# Room\n- one\n- two\n"
    assert await text_of(offline, "notes/Room 2.md") == "# Room 2\n- one\n"


async def test_a_dreams_number_is_the_one_that_was_shown(offline):
    for fact in ("My sister lives in Porto", "My dentist is in Porto"):
        await offline("/dream history")
        await offline(f"/remember {fact}")
        await offline("/dream")
    await offline("/dream undo 1")
    page = (await offline("/wiki Porto")).text
    assert "dentist" in page and "sister" not in page


@pytest.mark.parametrize(
    ("title", "colon", "text"),
    [
        ("Gran meds 8:00", ": ", "warfarin"),
        ("吃药8：00", "：", "华法林"),
        ("吃药8:00", "：", "华法林：两片"),
        ("房间2", "：", "30条毛巾"),
        ("Room 2", ": ", "10:30 cleaning"),
        ("see https://nas.local:8080/a", ": ", "admin page"),
        ("Link", ":", "https://example.org"),
        ("fe80::1 router", ": ", "upstairs"),
        ("nas:8080", ": ", "admin"),
        ("Dose", ":", "5mg at: noon"),
    ],
)
def test_a_colon_in_a_time_or_an_address_is_no_separator(title, colon, text):
    assert split_title(title + colon + text) == (title, text)


async def test_a_note_may_have_a_time_in_its_title(offline):
    await offline("/wiki note Gran meds 8:00: warfarin")
    assert await text_of(offline, "notes/Gran meds 8%3A00.md") == "# Gran meds 8:00\n- warfarin\n"
