"""A Kith without an extra says what to run, and only `kith setup` installs one."""

import io
from importlib import import_module

import pytest
from PIL import Image

from bot.entrypoints.cli import checks
from bot.features.documents.formats import ParseFailed, read
from bot.infra import extras


@pytest.fixture(autouse=True)
def without_ocr(monkeypatch):
    monkeypatch.setitem(extras._MODULES, "ocr", ("a_module_that_is_not_installed",))


async def test_the_sender_of_a_photo_and_the_owner_are_told_what_to_run(offline, tmp_path):
    Image.new("RGB", (90, 30)).save(photo := tmp_path / "card.jpg")
    assert "kith setup" in (await offline(file=photo)).text
    assert (await checks.extras()).startswith("not installed: ocr; `kith setup`")


def test_a_scan_is_refused_for_that_reason():
    Image.new("RGB", (90, 30)).save(pdf := io.BytesIO(), "PDF")
    with pytest.raises(ParseFailed, match="no_ocr"):
        read("scan.pdf", pdf.getvalue(), 1000, 10**8)


@pytest.mark.parametrize(("answer", "packages"), [("y", ["onnxruntime", "rapidocr"]), ("", [])])
async def test_setup_installs_the_packages_of_that_extra_only_if_asked(monkeypatch, answer, packages):
    setup = import_module("bot.entrypoints.cli.setup")  # The package has a command of the same name.
    installed = []

    async def pip(_module, _install, *requirements):
        installed.extend(each.partition(">")[0] for each in requirements)

    monkeypatch.setattr(setup, "run_in_subprocess", pip)
    monkeypatch.setattr(setup, "ask", lambda _: answer)
    await setup.offer_ocr()
    assert sorted(installed) == packages
