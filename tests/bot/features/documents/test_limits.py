"""The limits on what is taken in. Those on messages, reminders and voice notes are tested beside those features."""

import zipfile

import docx
import pytest

from bot.entrypoints.cli.transfer import import_file
from bot.infra.errors import SetupError
from bot.infra.settings import Settings


@pytest.mark.parametrize("name", ["a.txt", "a.png", "SKILL.md"])
async def test_an_attachment_past_the_limit_is_refused_by_name(start, tmp_path, name):
    talk = await start(model="none", max_attachment_bytes=2**20)
    (file := tmp_path / name).write_bytes(b"a" * (2**20 + 1))
    report = await talk(file=file)
    assert "1 MB" in report.text and len(report["sent"]) == 1


async def test_a_web_page_past_the_limit_is_neither_saved_nor_watched(start, site):
    talk = await start(model="none", allowed_hosts=site.host, max_attachment_bytes=2**20)
    site.pages["/"] = "a" * (2**20 + 1)
    for command in ("/save", "/watch", "/skills install"):
        assert "limit of 1 MB" in (await talk(f"{command} {site.url}/")).text
    assert "not watching anything" in (await talk("/watch")).text


async def test_a_document_may_have_as_many_pages_as_the_limit_and_no_more(start, tmp_path):
    talk, file = await start(model="none", max_document_pages=3), tmp_path / "a.txt"
    for text, answer in (("a\f" * 3, "Saved"), ("a\f" * 4, "limit is 3 pages"), ("a " * 12_001, "limit is 3 pages")):
        file.write_text(text)
        assert answer in (await talk(file=file)).text


async def test_a_small_file_that_unpacks_past_the_limit_is_refused_by_name(offline, tmp_path):
    docx.Document().save(file := tmp_path / "a.docx")
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/media/blank.bmp", bytes(100 * 2**20))
    assert "unpacked; the limit is 100 MB" in (await offline(file=file)).text


async def test_an_import_past_the_limit_is_refused_before_anything_starts(tmp_path):
    (file := tmp_path / "conversations.json").write_bytes(bytes(2**20 + 1))
    with pytest.raises(SetupError, match="1 MB"):
        await import_file(Settings(home=tmp_path / "home", max_import_bytes=2**20), file, None, None, None, None)
    assert not (tmp_path / "home").exists()
