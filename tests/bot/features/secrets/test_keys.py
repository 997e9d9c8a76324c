"""The keys stay out of the database, and travel with a backup."""

import asyncio
import json
import stat
from datetime import UTC, datetime
from pathlib import Path

import pytest

from bot.infra.backup.archive import back_up
from bot.infra.errors import SetupError
from bot.infra.keyring import Keyring
from bot.infra.settings import Settings
from bot.infra.settings.loading import parse_settings
from bot.runtime.migrations import FORMAT, stored_format
from memory import FORMAT as MEMORY_FORMAT
from tests.backups import restore

FORMAT_2 = Path(__file__).parents[3] / "fixtures" / "format-2.zip"


async def test_keys_are_made_on_first_need_and_processes_that_race_lose_none(tmp_path):
    first, second = (Keyring(Settings(home=tmp_path)) for _ in range(2))
    assert await first.keys() == []
    sealed = await asyncio.gather(first.seal("größe"), second.seal("密码"))
    assert [await second.open(sealed[0]), await first.open(sealed[1])] == ["größe", "密码"]
    assert {stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "keys").iterdir()} == {0o600}


def test_a_wrong_key_setting_is_named_and_not_repeated():
    with pytest.raises(SetupError, match="KITH_SECRET_KEY is wrong") as raised:
        parse_settings({"KITH_SECRET_KEY": "hunter2"})
    assert "hunter2" not in str(raised.value)


async def test_a_backup_brings_the_key_to_a_new_machine_beside_its_own(start, store, tmp_path):
    old, new = [await start(model="none", secret_key=None) for _ in range(2)]
    await old("/secrets keep wifi: Zebra991x")
    await old("the Netflix password is Girasol2019!")
    await back_up(store, file := tmp_path / "kith.zip", old.kith.get(Keyring))
    assert not (tmp_path / "keys").exists()  # a replay keeps its key in its scratch home

    new.clock.move_to(old.clock.now())
    new.session.channel.last_buttons = old.session.channel.last_buttons
    own = await new.kith.get(Keyring).seal("sealed on the new machine")
    assert "neither in KITH_HOME/keys nor in KITH_SECRET_KEY" in (await new("/secrets wifi")).text
    assert "KITH_SECRET_KEY" in (await new.press(0)).text

    await back_up(store, file, old.kith.get(Keyring))
    await restore(store, file, [FORMAT, MEMORY_FORMAT], new.kith.get(Keyring), replace=True)
    await start(model="none")  # it builds the indexes again, as `kith restore` does
    await new.press(0)
    assert "Zebra991x" in (await new("/secrets wifi")).text
    assert "Girasol2019!" in (await new("/secrets netflix")).text
    assert await new.kith.get(Keyring).open(own) == "sealed on the new machine"


async def test_where_no_key_can_be_made_the_secret_is_dropped_and_the_cause_is_named(start, leaked):
    talk = await start(secret_key=None)
    (talk.kith.settings.home / "keys").write_text("a file is in the way")
    assert "no key can be written to KITH_HOME/keys" in (await talk("my pw is Zebra991x")).text
    assert await leaked("Zebra991x") == []


async def test_the_calendar_logins_of_format_2_are_sealed(start, store, clock, leaked):
    await restore(store, FORMAT_2, [FORMAT, MEMORY_FORMAT], replace=True)
    assert await leaked("hunter2", "private-7f3a") == ["hunter2", "private-7f3a"]
    clock.move_to(datetime(2027, 3, 10, 16, 25, tzinfo=UTC))
    keyring = (await start(model="none")).kith.get(Keyring)
    await stored_format(keyring).migrations[1](store)  # as after a crash

    assert await leaked("hunter2", "private-7f3a") == []
    login = json.loads(await keyring.open((await store.database.calendars.find_one())["login"]))
    assert login["password"] == "hunter2" and "private-7f3a" in login["url"]
