import pytest

from bot.features.documents.matching import base_name
from bot.features.transfer.exporter import Exporter
from tests.stand_ins.model import call

FIRST = """# Power
The battery must last 8 hours.
The device must work offline for a week.
# Case
The case is made of grey plastic.
Every unit has a serial number on its base.
"""
SECOND = FIRST.replace("8 hours", "12 hours").replace("The device must work offline for a week.\n", "") + "It floats.\n"


@pytest.fixture
def send(tmp_path):
    async def send(talk, name, content, text=None, **line):
        (file := tmp_path / name).write_text(content)
        return await talk(text, file=file, **line)

    return send


async def found(talk, words, **line):
    return [item["text"] for item in (await talk(recall=words, **line))["found"] if item["text"].startswith("[")]


@pytest.mark.parametrize("name", ["spec v2 final.docx", "Spec (1).pdf", "spec_V3.md", "Copy of spec.md", "specv2.txt"])
def test_marks_of_a_version_are_no_part_of_a_name(name):
    assert base_name(name) == base_name("spec.md") != base_name("spec 2027-03.md")


async def test_a_file_sent_again_is_a_new_version_and_answers_say_what_was_dropped(offline, send):
    await send(offline, "spec.md", FIRST)
    report = await send(offline, "spec v2 final.md", SECOND, "what changed?")
    assert len(report["sent"]) == 1 and "Sentences changed: 1. Added: 1. Removed: 1." in report.text
    assert report.text.index("12 hours") < report.text.index("offline") < report.text.index("floats")
    passages = await found(offline, "must the device work offline, and how long does the battery last")
    assert any("Dropped on 2027-03-10" in text and "offline" in text for text in passages)
    assert "8 hours" not in str(passages) and "12 hours" in str(passages)
    assert (await offline("/diff spec")).text in report.text
    assert (await offline("/documents")).text.count("spec") == 1
    assert (await offline("/documents version 1 spec"))["sent"][0]["file"] == "spec v1.txt"
    assert "as version 3" in (await send(offline, "spec.md", FIRST)).text
    assert not [text for text in await found(offline, "device offline") if "Dropped" in text and "offline" in text]


async def test_where_it_is_unclear_kith_asks_and_a_wrong_guess_can_be_undone(offline, send):
    await send(offline, "spec.md", FIRST)
    assert (await send(offline, "requirements.md", SECOND)).buttons == [
        "It's a new version",
        "It's a separate document",
    ]
    assert "only one version" in (await offline("/diff spec")).text
    assert "Removed: 1" in (await offline.press("It's a new version")).text
    await offline.press("It's a separate document")
    assert "8 hours" in str(await found(offline, "battery")) and "12 hours" in str(await found(offline, "battery"))
    assert (await send(offline, "spec.md", "Flour, eggs and milk make pancakes.")).buttons
    assert not (await send(offline, "lease.md", "The rent is 900 euros a month.")).buttons


async def test_erasing_the_current_version_brings_back_the_one_before(offline, send, everything_stored):
    await send(offline, "spec.md", FIRST, room="team")
    await send(offline, "spec.md", SECOND, room="team", user="bo", id="second")
    await offline(user="bo", delete="second")
    assert "8 hours" in str(await found(offline, "battery", room="team"))
    assert "floats" not in await everything_stored()


async def test_the_meaning_comes_first_but_only_with_the_figures_of_the_diff(talk, model, send):
    await send(talk, "spec.md", FIRST)
    points = [{"text": f"The battery now lasts {hours} hours.", "changes": [0]} for hours in (12, 16)]
    model.structured["changes"] = {"points": points}
    text = (await send(talk, "spec.md", SECOND)).text
    assert text.index("now lasts 12") < text.index("Sentences changed") and "16" not in text
    assert "It no longer says “The device must work offline" in model.asked("notice")[-1].last
    model.chat = [call("read_document", title="spec", version=1), "ok"]
    await talk("read the first version of the spec document")
    assert "8 hours" in model.asked()[-1].last


async def test_a_watched_file_keeps_the_version_before(offline, send):
    await send(offline, "spec.md", FIRST, "/watch")
    await send(offline, "spec.md", SECOND)
    assert "Removed: 1" in (await offline("/diff spec")).text
    await send(offline, "spec.md", FIRST)
    assert "from version 2 to 3" in (await offline("/diff")).text
    assert ["floats" in text for text in await found(offline, "floats offline") if "Dropped" in text] == [True]


async def test_versions_and_commitments_come_back_from_an_export(offline, send, tmp_path):
    await send(offline, "spec.md", FIRST)
    await send(offline, "spec.md", SECOND)
    await offline("/todo add test the battery by friday", room="team")
    await offline("/decisions add case: grey plastic", room="team")
    [path] = await offline.kith.get(Exporter).export(await offline.context(), tmp_path)
    await offline(user="bo", file=path)
    assert "Removed: 1" in (await offline("/diff spec", "bo")).text
    assert "Dropped on" in str(await found(offline, "work offline", user="bo"))
    assert "test the battery (due Fri 12 Mar)" in (await offline("/todo", "bo")).text
    assert "case: grey plastic" in (await offline("/decisions", "bo")).text


async def test_a_like_name_replaces_nothing_unasked_and_no_line_is_left_out_of_a_comparison(offline, send):
    await send(offline, "发票.md", FIRST + "Updated 09:00:00\n")
    assert (await send(offline, "发票 (1).md", FIRST + "Updated 10:00:00\n")).buttons[0] == "It's a new version"
    assert "10:00:00" in (await offline.press("It's a new version")).text
