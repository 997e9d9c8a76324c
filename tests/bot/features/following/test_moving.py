"""A reminder that is in doubt keeps its warning through an export and an import."""

import json
import zipfile

import pytest

from bot.features.transfer.exporter import Exporter
from tests.bot.features.following.conftest import OLD, sent_to

MORNING = "2027-03-11T08:00:00Z"
HALVED = "/edit Ramipril: Oma takes Ramipril 2.5 mg"


@pytest.fixture
async def household(offline):
    await offline.room("family", "sarah", "tom", "oma")
    for user in ("sarah", "tom", "oma"):
        await offline("/name", user, room="family")
    return offline


async def export(talk, user, folder):
    [path] = await talk.kith.get(Exporter).export(await talk.context(user), folder)
    return path


@pytest.mark.parametrize("whose", ["me", "oma"])
async def test_a_doubt_from_anothers_fact_warns_until_it_is_answered(household, tmp_path, whose):
    talk = household
    await talk(f"/remember {OLD}", "tom", room="family")
    await talk(f"/remind {whose} every day at 8 Ramipril 5 mg", "sarah")
    await talk(f"/remind {whose} every day at 8 to take the bins out", "sarah")
    await talk(HALVED, "tom", room="family")
    path = await export(talk, "sarah" if whose == "me" else whose, tmp_path)

    await talk(user="dee", file=path)

    first = sent_to(await talk(user="dee", at=MORNING), "dee")
    assert first.count("⚠️") == 1 and "bins" in first and "Before it was imported" in first
    second = sent_to(await talk.wait(days=1), "dee")
    assert second.count("⚠️") == 1 and "Before it was imported" not in second
    assert "Before it was imported" in sent_to(await talk.wait(days=6), "dee")
    await talk.press("Keep", "dee")
    await talk(user="dee", file=path)
    assert "⚠️" not in sent_to(await talk.wait(days=1), "dee")


async def test_a_doubt_from_ones_own_fact_still_quotes_it_and_offers_the_new_dose(offline, tmp_path):
    await offline("/remember Бабушка принимает рамиприл 5 мг")
    await offline("/remind me every day at 8 рамиприл 5 мг")
    await offline("/edit рамиприл: Бабушка принимает рамиприл 10 мг")

    await offline(user="dee", file=await export(offline, "ana", tmp_path))

    morning = sent_to(await offline(user="dee", at=MORNING), "dee")
    assert "⚠️" in morning and "said: “Бабушка принимает рамиприл 10 мг”" in morning
    assert list((await offline.press("Change it", "dee")).reminders) == ["рамиприл 10 мг"]


async def test_an_export_does_not_tell_of_a_change_that_was_made_in_private(household, tmp_path):
    talk = household
    await talk(f"/remember {OLD}", "sarah")
    await talk("/remind oma every day at 8 Ramipril 5 mg", "sarah")
    await talk(HALVED, "sarah")

    async def exported(user):
        with zipfile.ZipFile(await export(talk, user, tmp_path)) as archive:
            return [
                each["type"] for each in json.loads(archive.read("kith.json")) if each["type"] in ("doubt", "reminder")
            ]

    assert await exported("sarah") == ["doubt", "reminder"] and await exported("oma") == ["reminder"]
