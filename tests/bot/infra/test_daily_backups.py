import shutil
from collections import namedtuple
from datetime import timedelta

import pytest
from pydantic import SecretStr
from pyrage import passphrase as age

from bot.entrypoints.replay.channel import account
from bot.infra.backup import making
from bot.infra.backup.archive import BackupFile
from bot.infra.backup.daily import DailyBackups
from bot.infra.backup.folder import BackupFolder
from bot.infra.errors import SetupError
from bot.infra.ledger.erasures import ErasureLedger, ErasureNote
from bot.infra.ledger.installation import Installation
from bot.infra.settings import Settings, load_settings
from bot.runtime.backups import BackupScheduler
from memory.clock import SystemClock
from memory.storage.store import Store


@pytest.fixture
async def small(store):
    """A database of one collection, which is quick to restore."""
    small = Store(store.client, f"{store.database.name}_small", sharded=False)
    await small.database["notes"].insert_one({"text": "axolotls"})
    yield small
    await store.client.drop_database(small.database)


@pytest.fixture
def settings(tmp_path):
    return Settings(home=tmp_path / "home", backup_folder=tmp_path / "disk", backup_keep=2)


def numbers(settings):
    return [backup.number for backup in BackupFolder(settings).backups()]


async def test_the_newest_are_kept_whatever_the_clock_says(small, settings, clock, monkeypatch):
    monkeypatch.setattr(making, "SystemClock", lambda: clock)
    for days in (0, 400, -800, 400):
        clock.advance(timedelta(days=days))
        assert BackupFolder(settings).is_due(clock.now())
        await making.make_daily(small, settings)
        assert not BackupFolder(settings).is_due(clock.now() + timedelta(hours=23))
    assert numbers(settings) == [3, 4]
    assert making.scratch_database(small) not in await small.client.list_database_names()


async def test_a_copy_prunes_only_its_own_and_a_renamed_home_is_the_same(small, settings, tmp_path):
    await making.make_daily(small, settings)
    (by_hand := settings.backups / "kith-2020-01-01.zip").touch()
    copy = settings.model_copy(update={"home": shutil.copytree(settings.home, tmp_path / "copy")})
    for _ in range(3):
        await making.make_daily(small, copy)
    assert (numbers(settings), numbers(copy), by_hand.exists()) == ([1], [2, 3], True)
    id = Installation.at(settings.home).id
    assert Installation.at(settings.home.rename(tmp_path / "renamed")).id == id


async def test_a_backup_that_does_not_restore_or_fit_costs_no_good_one(small, settings, monkeypatch):
    async def loses_all(*_):
        return 0

    settings = settings.model_copy(update={"backup_keep": 1})
    await making.make_daily(small, settings)
    before = sorted(settings.backups.iterdir())
    monkeypatch.setattr(making, "check_restores", loses_all)
    with pytest.raises(SetupError, match="Only 0 of its 1"):
        await making.make_daily(small, settings)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(2**20))
    with pytest.raises(SetupError, match="MB free"):
        await making.make_daily(small, settings)
    assert sorted(settings.backups.iterdir()) == before


async def test_a_passphrase_leaves_no_plain_copy(small, settings):
    await making.make_daily(small, settings.model_copy(update={"backup_folder": None}))
    settings = settings.model_copy(update={"backup_passphrase": SecretStr("Größe 密码")})
    await making.make_daily(small, settings)
    old, new = (backup.path for backup in BackupFolder(settings).backups())
    assert [path.name[-8:] for path in sorted(settings.home.parent.rglob("*.zip*"))] == [".zip.age"] * 2
    assert age.decrypt(old.read_bytes(), "Größe 密码").startswith(b"PK")
    for passphrase, cause in ((None, "is encrypted"), (SecretStr("wrong"), "is not the passphrase")):
        with pytest.raises(SetupError, match=cause):
            BackupFile(new, passphrase)


async def test_a_failure_reaches_the_owner_once_and_is_kept_for_the_doctor(start, small, settings, mongodb_url):
    talk = await start(model="none", owners=[account("ana").key])
    await talk("/help")
    url = SecretStr(mongodb_url.replace("/?", f"/{small.database.name}?"))
    daily = DailyBackups(settings.model_copy(update={"mongodb_url": url}), small, talk.clock)
    scheduler = BackupScheduler(daily, talk.kith.get(BackupScheduler).alerts)
    settings.backups.write_text("a file is in the way")
    await scheduler.back_up_if_due()
    await scheduler.back_up_if_due()
    assert ((await talk()).text.count("The backup failed"), "cannot be used" in daily.last_failure()) == (1, True)

    settings.backups.unlink()
    assert (await scheduler.back_up_if_due(), daily.last_failure()) == (None, None)
    assert await daily.check(BackupFolder(settings)) == 1


async def test_a_folder_that_has_gone_is_not_made_again_on_another_disk(small, settings):
    await making.make_daily(small, settings)
    shutil.rmtree(settings.backups)

    with pytest.raises(FileNotFoundError, match="mount its disk"):
        await making.make_daily(small, settings)
    assert not settings.backups.exists()


async def test_an_erasure_reaches_a_folder_that_was_away_without_a_new_backup(small, settings, tmp_path):
    await making.make_daily(small, settings)
    daily, away = DailyBackups(settings, small, SystemClock()), settings.backups.rename(tmp_path / "away")
    await ErasureLedger(settings, small).add(ErasureNote(id="while away", kind="person", people={"x"}))
    assert "it has gone" in await daily.make_if_due()

    away.rename(settings.backups)

    assert (await daily.make_if_due(), daily.last_failure(), numbers(settings)) == (None, None, [1])
    assert "while away" in next(settings.backups.glob("*.erasures")).read_text()


def test_a_passphrase_is_never_shortened_and_works_from_any_keyboard(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KITH_HOME", str(tmp_path))
    (tmp_path / ".env").write_text("KITH_BACKUP_PASSPHRASE=red fox #7\n")
    with pytest.raises(SetupError, match="in quotes"):
        load_settings()
    (tmp_path / ".env").write_text("KITH_BACKUP_PASSPHRASE='gru\u0308n\u00a0#7' # on paper too\n", encoding="utf-8")
    assert load_settings().backup_passphrase.get_secret_value() == "grün #7"
