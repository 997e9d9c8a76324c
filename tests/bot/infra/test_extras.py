"""An extra is fetched by the real pip, from a folder of wheels."""

import asyncio
from pathlib import Path
from zipfile import ZipFile

import pytest

from bot.infra import extras
from bot.infra.extras import Extra, ExtraUnavailable
from bot.infra.subprocess import run_in_subprocess

SAMPLE = Extra("sample", "kith_sample")


@pytest.fixture
def wheels(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    (folder := tmp_path / "wheels").mkdir()
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", folder.as_uri())
    monkeypatch.setattr(extras, "requires", lambda _: ["kith-sample; extra == 'sample'", "other; extra == 'other'"])
    return folder


def publish(wheels: Path) -> Path:
    path, info = wheels / "kith_sample-1-py3-none-any.whl", "kith_sample-1.dist-info"
    with ZipFile(path, "w") as wheel:
        wheel.writestr("kith_sample.py", "print('here', end='')")
        wheel.writestr(
            f"{info}/METADATA", "Metadata-Version: 2.1\nName: kith-sample\nVersion: 1\nRequires-Dist: numpy\n"
        )
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")
    return path


async def test_a_failed_fetch_is_tried_again_and_a_finished_one_is_kept(wheels: Path, tmp_path: Path) -> None:
    with pytest.raises(ExtraUnavailable, match="kith-sample"):
        await SAMPLE.fetch(tmp_path)
    wheel = publish(wheels)
    await asyncio.gather(SAMPLE.fetch(tmp_path), SAMPLE.fetch(tmp_path))
    wheel.unlink()
    await SAMPLE.fetch(tmp_path)
    assert await run_in_subprocess("kith_sample", environment=SAMPLE.environment(tmp_path)) == b"here"
    assert not list(tmp_path.glob("extras/*/numpy"))


async def test_an_installed_extra_is_not_fetched(tmp_path: Path) -> None:
    installed = Extra("sample", "numpy")
    await installed.fetch(tmp_path)
    assert installed.environment(tmp_path) == {}
    assert not (tmp_path / "extras").exists()
