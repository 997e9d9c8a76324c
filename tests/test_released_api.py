"""A program written against release 0.1 keeps working."""

import inspect
import subprocess
import sys
from functools import reduce
from importlib import import_module
from pathlib import Path

import pytest
from pydantic import BaseModel

from memory import Memory, Message, Scope, Store, pages

FIXTURES = Path(__file__).parent / "fixtures"
RELEASED = {
    line.split()[0]: line.split()[1:]
    for line in (FIXTURES / "release-0.1-names.txt").read_text().splitlines()
    if not line.startswith("#")
}
RENAMED_PARAMETERS = {"rests_on": "derived_from", "night": "options"}  # the old names are tested below


@pytest.mark.parametrize("module", RELEASED)
def test_every_released_name_and_documented_parameter_is_there(module):
    imported = import_module(module)
    assert reduce(getattr, module.split(".")[1:], import_module(module.partition(".")[0])) is imported
    for released in RELEASED[module]:
        name, _, listed = released.rstrip(")").partition("(")
        found = reduce(getattr, name.split("."), imported)
        parameters = [RENAMED_PARAMETERS.get(each, each) for each in listed.split(",") if each]
        if inspect.isclass(found) and issubclass(found, BaseModel):
            assert set(parameters) <= set(found.model_fields), name
        elif parameters:
            current = [each for each in inspect.signature(found).parameters if each != "self"]
            assert current[: len(parameters)] == parameters, name


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("from memory.store import Store", "from memory import Store"),
        ("from memory.recall.catalogue import Listing", "from memory.search.store import SearchDocument"),
        ("from adapters.channel import Standing", "from adapters.channel import Membership"),
        ("from adapters.markdown.runs import Run", "from adapters.common.markdown import Run"),
    ],
)
def test_an_old_path_works_as_a_programs_first_import(old, new):
    program = f"{old} as old\n{new} as new\nassert old is new"
    subprocess.run([sys.executable, "-W", "error", "-c", program], check=True, cwd=FIXTURES.parents[1])


async def test_the_released_example_runs(store, mongodb_url, cache, capsys, monkeypatch):
    connect = Store.connect
    monkeypatch.setattr(Store, "connect", lambda url: connect(url, store.database.name))
    example = {"__name__": "example"}
    exec((FIXTURES / "release-0.1-example.txt").read_text(encoding="utf-8"), example)

    await example["main"](mongodb_url, cache)

    assert capsys.readouterr().out == "The spare key is under the flowerpot\n"


async def test_the_released_way_to_add_a_kind_of_item_and_to_dream(store, cache, clock):
    from memory.dream import Night
    from memory.recall.catalogue import Listing
    from memory.store import Collection

    memory = await Memory.open(store, cache=cache, clock=clock, patience=None)
    ana, recipes = Scope("ana"), Collection("recipes", "space")
    memory.eraser.derived.append(recipes)

    async def save():
        [said] = await memory.log.observe(ana, Message(conversation="chat", message_id="1", text="Save this."))
        await store[recipes].insert_one({"space": ana.space, "id": "soup", "rests_on": [said.id]})
        await memory.catalogue.put([(ana.space, Listing("soup", "soup", "passage", "Lentil soup", clock.now()))])

    await store.atomically(save)
    assert (await memory.recall(ana, "lentils"))[0].text == "Lentil soup"

    await memory.eraser.erase_message(ana, "chat", "1")
    assert (await memory.recall(ana, "lentils"), await store.hasty(recipes).count_documents({})) == ([], 0)

    await memory.remember(ana, "My sister lives in Lisbon")
    assert (await memory.dreams.dream(ana, night=Night(judge=None))).counts["read"] == 1
    await memory.close()


def test_rests_on_still_works_as_an_argument_an_attribute_and_a_dumped_field():
    message = Message(conversation="chat", message_id="1", text="Hello", rests_on=("a",))
    assert message.rests_on == message.derived_from == message.model_dump()["rests_on"] == ("a",)
    assert message.model_copy(update={"rests_on": ("b",)}).derived_from == ("b",)
    page = pages.Page(path="notes/a.md", lines=tuple(pages.lines_of("One", rests_on=["c"])))
    assert (page.rests_on, page.lines[0].rests_on) == (["c"], ("c",))
