"""Files that hold other files: zips and Outlook's messages."""

import pytest

from bot.features.documents.formats import ParseFailed, read
from bot.features.documents.readers.pieces import MOST_FILES
from tests.documents import omitted, sample, text_of, zipped


def encrypted(archive, name):
    """Sets the flag that a password gives a member, which Python cannot write."""
    flags = archive.rindex(name.encode()) - 38
    return archive[:flags] + b"\1" + archive[flags + 1 :]


def test_an_outlook_message_gives_its_headers_its_formatted_body_and_its_attachments():
    assert text_of(*sample("booking.msg")) == (
        "Subject: Réservation 5521\nFrom: Harbour Inn <desk@example.org>\nTo: Ana <ana@example.org>\n"
        "Cc: Bo <bo@example.org>\nDate: Tue, 12 Jan 2027 09:00:00 +0000\n"
        "Check-in is at [struck-out text] 15:00 in Łódź. The room has 20 m^2.\n| Kto | Ile |\n| Łucja | 5 |"
    )
    assert omitted(*sample("booking.msg")) == [("struck", ""), ("attachment", "key.bin")]


async def test_a_zip_is_cited_by_its_files_and_names_those_that_were_not_read(offline, tmp_path):
    files = {
        "Flat/lease.txt": "The flat.\fThe Zanzibar deposit is 900 euros.",
        "Flat/old.zip": zipped(**{"keys.md": "The spare key is with Dev.", "tool.exe": bytes(range(256))}),
        "Flat/torn.docx": "PK\3\4 torn",
        "Flat/pay.txt": " ",
        "Flat/.DS_Store": b"\0\1",
        "__MACOSX/Flat/._lease.txt": b"\0\5",
    }
    (file := tmp_path / "flat.zip").write_bytes(zipped(**files))
    told = (await offline(file=file)).text
    named = ("old.zip/tool.exe, which is of a kind", "pay.txt, which has no text", "torn.docx, which is damaged")
    assert all(words in told for words in (*named, "Saved flat.zip")) and told.count("•") == 3
    assert "[flat.zip, lease.txt, page 2] The Zanzibar" in (await offline("How much is the deposit?")).text
    assert "[flat.zip, old.zip, keys.md] The spare key" in (await offline("Who has the spare key?")).text

    file.write_bytes(zipped(**{f"{number}.txt": "Words" for number in range(MOST_FILES + 1)}))
    assert f"too many files; the limit is {MOST_FILES}" in (await offline(file=file)).text


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("utf-8", ["Réservation.txt"]),
        ("cp850", ["Kündigung für März.txt", "Übergabe.txt"]),
        ("cp866", ["Договор аренды.txt", "Счёт.txt"]),
        ("gbk", ["会议记录.txt", "租房合同.txt"]),
        ("cp932", ["お知らせ.txt", "契約書.txt"]),
    ],
)
def test_names_are_read_in_the_encoding_of_the_system_that_zipped_them(encoding, names):
    stand_ins = {chr(ord("V") + at) * len(name.encode(encoding)): name for at, name in enumerate(names)}
    archive = zipped(**dict.fromkeys(stand_ins, "Words"))
    for stand_in, name in stand_ins.items():
        archive = archive.replace(stand_in.encode(), name.encode(encoding))
    assert [which for _, which, _ in read("a.zip", archive, 9, 999)[2]] == names


def test_an_encrypted_file_is_named_and_the_others_are_read():
    archive = encrypted(zipped(**{"a.txt": "Open", "pay.txt": "Locked"}), "pay.txt")
    assert (text_of("a.zip", archive), omitted("a.zip", archive)) == ("Open", [("file_encrypted", "pay.txt")])


def test_a_zip_in_too_many_others_is_named():
    archive = zipped(**{"deep.txt": "Words"})
    for _ in range(4):
        archive = zipped(**{"a.zip": archive, "note.txt": "Words"})
    assert ("file_too_deep", "a.zip/a.zip/a.zip/a.zip") in omitted("a.zip", archive)


@pytest.mark.parametrize(
    ("cause", "name", "content"),
    [
        ("encrypted", "a.zip", encrypted(zipped(**{"a.txt": "Locked"}), "a.txt")),
        ("no_readable_files", "a.zip", zipped(**{"a.exe": bytes(range(256))})),
        ("too_large_unpacked", "a.zip", zipped(**{"a.zip": zipped(**{"a.txt": "a" * 600})})),
        ("empty", "a.zip", zipped()),
        ("unsupported", "a.pages", zipped(**{"Metadata/id": "1234"})),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_zip_that_gives_nothing_is_refused_with_its_cause(cause, name, content):
    with pytest.raises(ParseFailed, match=cause):
        read(name, content, 9, 999)
