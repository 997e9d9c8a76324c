import io
import json
import random
import zipfile
from contextlib import suppress
from datetime import UTC
from functools import partial
from zoneinfo import ZoneInfo

import pytest

from bot.features.transfer.readers.bundle import Bundle
from bot.features.transfer.readers.notes import markdown
from bot.features.transfer.readers.records import (
    ImportedEvent,
    ImportedMessage,
    ImportedNote,
    ImportedTime,
    ImportFault,
    UnknownFormat,
)
from bot.features.transfer.readers.source import ImportSource

LISBON = ZoneInfo("Europe/Lisbon")
EXPECTED = {
    "chatgpt.json": ["2023-05-13 I live in Leeds, by this café", "2023-05-13 ChatGPT: I like Leeds too."],
    "claude.json": ["2024-02-01 我在学大提琴", "2024-02-01 Claude: Practise daily."],
    "telegram.json": [
        "2022-06-01 Ana Reis: I have two cats at home",
        "2022-06-01 Bo: I am pregnant with twins",
        "2022-06-01 Cy: I own a yacht in Monaco",
    ],
    "mem0.json": ["2024-07-20 Is allergic to peanuts", "2024-07-21 Plays chess on Sundays"],
    "USER.md": [
        "Name: Ana",
        "Daughter Mia",
        "Daughter Mia: Age: 7",
        "2025-03-02 Works at a café in Porto.",
        "2024-11-05 Ran a marathon",
        "2025-03-02 Car: Blue Fiat",
    ],
    "calendar.ics": [
        "2027-01-04 Choir, in the café",
        "2027-03-23 Choir moved",
        "1990-05-02 Birthday",
        "2020-01-01 Kayak trip",
    ],
}


def line(found):
    if isinstance(found, ImportFault):
        return f"{found.position}: {found.cause}"
    at = found.schedule.first if isinstance(found, ImportedTime) else found.at
    who = f"{found.speaker.name}: " if isinstance(found, ImportedMessage) and found.speaker else ""
    return f"{at:%F} {who}{found.text}" if at else found.text


def read(name, content, limit=2**24):
    items = Bundle.of_upload(name, content, limit).read(LISBON)
    return [line(each) for item in items for each in (item.times if isinstance(item, ImportedEvent) else [item])]


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


@pytest.mark.parametrize("name", EXPECTED)
def test_each_format_is_read_however_it_was_saved(samples, name):
    text = (samples / name).read_text(encoding="utf-8")
    for content in (text.encode(), text.replace("\n", "\r\n").encode("utf-8-sig"), text.encode("utf-16")):
        assert read(name, content) == EXPECTED[name]
    assert read("export.zip", zipped({f"a/{name}": text, "user.json": '{"id": 1}', "chat.html": ""})) == EXPECTED[name]


def test_stray_spaces_and_control_characters_change_nothing(samples):
    notes, events = ((samples / name).read_text(encoding="utf-8") for name in ("USER.md", "calendar.ics"))
    assert read("USER.md", notes.replace(" ", "\xa0").replace("Ana", "Ana\0").encode()) == EXPECTED["USER.md"]
    assert read("a.ics", events.replace("\nEND", "  \nEND").replace("Z\n", "Z \n").encode()) == EXPECTED["calendar.ics"]


def test_a_bad_record_is_named_by_position_and_the_rest_is_read(samples):
    memories = [
        {"memory": "Rows", "hash": "a"},
        {"hash": "b"},
        {"memory": "x", "created_at": "soon"},
        {"memory": "Half \ud83d"},
    ]
    assert read("m.json", json.dumps(memories).encode()) == [
        "Rows",
        "m.json, record 2: it lacks 'memory'",
        "m.json, record 3: 'soon' is not a date in ISO 8601 or Unix time",
        "Half ?",
    ]
    *whole, broken = read("r.json", (samples / "telegram.json").read_bytes()[:-60])
    assert whole == EXPECTED["telegram.json"][:2] and "cut short" in broken
    events = read("c.ics", (samples / "calendar.ics").read_bytes().replace(b"20270323T180000Z", b"tomorrow"))
    assert len(events) == 4 and events[1].startswith("c.ics, line 12: ")


def test_other_files_are_not_taken_for_imports_and_archives_have_a_limit(samples):
    others = {"package.json": b'{"name": "x", "memory": 512}', "a.json": b"[" * 10**5, "a.zip": zipped({"a.md": "x"})}
    for name, content in others.items():
        with pytest.raises(UnknownFormat, match="unknown"):
            read(name, content)
    with pytest.raises(UnknownFormat, match="too_large"):
        read("big.zip", zipped({"MEMORY.md": "a" * 2000}), limit=1000)


@pytest.mark.parametrize("name", [*EXPECTED, "all.zip"])
def test_no_damage_makes_a_reader_crash(samples, name):
    chance, findings = random.Random(name), 0
    files = {each: (samples / each).read_bytes() for each in EXPECTED}
    original = files.get(name) or zipped(files)

    def scrambled(value):
        if chance.random() < 0.04:
            return chance.choice([None, -1, 1e30, "", "\0", [], {}, [[]], True])
        if isinstance(value, dict):
            return {key: scrambled(each) for key, each in value.items() if chance.random() > 0.03}
        return list(map(scrambled, value)) if isinstance(value, list) else value

    for attempt in range(200):
        at = chance.randrange(len(original))
        content = original[:at] + bytes([chance.randrange(32, 127)]) + original[at + chance.choice([0, 1, 30]) :]
        if name.endswith(".json") and attempt % 2:
            content = json.dumps(scrambled(json.loads(original))).encode()
        with suppress(UnknownFormat):
            bundle = Bundle.of_upload(name, content, 2**24)
            bundle.own_speaker(bundle.speakers(), [])
            findings += sum(
                isinstance(found, ImportedMessage | ImportedNote | ImportedEvent) for found in bundle.read(LISBON)
            )
    assert findings > 100


def test_words_in_angle_brackets_are_no_markup():
    content = b"- Takes <b>5 mg</b> <morning> and 2 mg <evening><!-- ask --> daily\n"
    [note] = markdown(ImportSource("MEMORY.md", len(content), partial(io.BytesIO, content)), UTC)
    assert note.text == "Takes 5 mg <morning> and 2 mg <evening> daily"


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", "Ça coûte £250 à la crêperie près du café"),
        ("gbk", "钥匙在邻居那里，我明天去拿"),
        ("utf-8", "é, Zoë"),
    ],
)
def test_the_first_accent_may_come_late_in_a_file(encoding, words):
    stamp = "14/01/2027, 09:14 - Bo: "
    opening = f"{stamp}hello\n".ljust(2**16 - len(stamp) - 2)  # A sample of 64 kB ends inside a character.
    assert read("a.txt", f"{opening}\n{stamp}{words}".encode(encoding))[-1] == f"2027-01-14 Bo: {words}"


def test_a_fold_inside_a_character_and_a_zip_with_backslashes():
    event = (
        "BEGIN:VCALENDAR\r\nBEGIN:VEVENT\r\nSUMMARY:Ärztin Müller\r\nDTSTART:20270409T140000Z\r\nEND:VEVENT".encode()
    )
    assert read("a.ics", event.replace(b"\xc3\xbc", b"\xc3\r\n \xbc")) == ["2027-04-09 Ärztin Müller"]
    day = json.dumps([{"type": "message", "user": "U1", "text": "hi", "ts": "1799000001.000100"}])
    export = zipped({"atlas\\2027-01-03.json": day, "pay\\2027-01-03.json": day})
    assert sorted(Bundle.of_upload("a.zip", export, 2**24).chats().values()) == ["atlas", "pay"]
