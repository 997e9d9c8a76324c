"""`kith restore` on a Kith whose life went on after the backup."""

import shutil
from contextlib import asynccontextmanager
from datetime import timedelta

import pytest
from pydantic import SecretStr

from adapters.events import Message
from bot.core import PersonRepository
from bot.core.services.data_changes.notes import ErasureNotes
from bot.entrypoints.cli.restore import restore_from
from bot.entrypoints.replay.channel import account, place
from bot.features.accounts.service import AccountService
from bot.features.web_access.service import WebAccessService
from bot.infra.backup import archive
from bot.infra.backup.archive import back_up
from bot.infra.backup.making import origin_now
from bot.infra.errors import SetupError
from bot.infra.jobs.inbox import turn_lane
from bot.infra.ledger.erasures import copy_erasures
from bot.infra.ledger.jobs import JobLedger
from bot.runtime.restoring.erasures import ErasureReplay
from tests.stand_ins.model import call
from tests.talking import finds_repeats


@pytest.fixture
def backups(tmp_path, mongodb_url, store, monkeypatch, capsys):
    async def empty_collections(store):
        for name in await archive._collections(store):
            await store.database[name].delete_many({})

    monkeypatch.setattr(archive, "_drop_collections", empty_collections)  # building the indexes again takes seconds

    class Backups:
        file = tmp_path / "disk" / "backup.zip"

        async def make(self, talk):
            self.file.parent.mkdir(exist_ok=True)
            origin = origin_now(talk.kith.settings).model_copy(update={"made_at": talk.clock.now()})
            await back_up(store, self.file, origin=origin)

        async def restore(self, talk, **changes):
            monkeypatch.setattr("bot.app.SystemClock", lambda: talk.clock)
            url = SecretStr(mongodb_url.replace("/?", f"/{store.database.name}?"))
            await restore_from(talk.kith.settings.model_copy(update={"mongodb_url": url} | changes), self.file, True)
            return capsys.readouterr().out

    return Backups()


@asynccontextmanager
async def working(talk):
    """Finished jobs are noted, as in `kith serve`."""
    ledger = talk.kith.get(JobLedger)
    talk.kith.worker.runner.on_finished = ledger.record
    async with ledger.writing():
        yield


async def test_each_kind_of_erasure_is_applied_again(offline, backups, everything_stored):
    talk = offline
    await talk("/remember My therapist is José Núñez")
    await talk("/remind tomorrow at 9 to pay Núñez")
    await talk("/remind tomorrow at 10 to thank Núñez")
    await talk("/wiki note 钥匙: 备用钥匙在花盆下\nbuy saffron")
    await talk("/remember I row\nI owe Ångström money")
    await talk("/remember I keep axolotls", id="deleted")
    await talk("/secrets keep zebra gate: open-sesame")
    await talk("/remember मेरी बेटी पुणे में है", "bo")
    await talk("/list add Käsekuchen", "bo", room="family")
    await talk("/remember I am vegan")
    await talk("/share vegan", room="family")
    await talk.press(0)
    await talk("/listen on", room="family")
    await talk("I secretly love durian", "cy", room="family", addressed=False)
    await talk("/help", "dee")
    await talk("my password is Tr0ub4dor&3xyz", "dee")
    await backups.make(talk)

    await talk.press("Forget it", "dee")
    await talk("/reminders cancel thank Núñez")
    for words in ("nunez", "花盆", "Ångström", "zebra"):
        await talk(f"/forget {words}")
        await talk.press(0)
    await talk(delete="deleted")
    await talk("/forget everything", "bo")
    await talk.press(0, "bo")
    await talk("/unshare vegan", room="family")
    await talk("/listen me off", "cy", room="family")
    await talk.kith.get(AccountService).set_removed(await talk.person("dee"), True)
    ledger = (talk.kith.settings.home / "ledger" / "erasures").read_text()

    said = await backups.restore(talk)
    stored = await everything_stored()
    gone = ["núñez", "花盆", "ångström", "axolotls", "zebra", "पुणे", "käsekuchen", "durian", "secret.decide"]
    assert [word for word in gone if word in stored] == []
    assert [word for word in ("saffron", "i row", "i am vegan") if word not in stored] == []
    assert "vegan" not in repr((await talk(user="cy", room="family", recall="vegan"))["found"])
    assert ((await talk.person("cy")).not_overheard, (await talk.person("dee")).removed) == (True, True)
    assert "people erased: 1; things forgotten: 4; messages deleted or edited: 1" in said
    ids = [person.id for person in await talk.kith.get(PersonRepository).everyone()]
    assert [word for word in (*gone, *ids, "replay") if word in ledger.lower()] == []


async def test_expired_talk_goes_again(offline, backups, everything_stored):
    await offline("/listen on", room="family")
    await offline("I secretly love durian", "cy", room="family", addressed=False)
    await backups.make(offline)
    await offline("/listen 1 days", room="family")
    await offline.wait(days=2)
    await backups.restore(offline)
    assert "durian" not in await everything_stored()


async def test_what_a_model_judged_and_what_was_blanked_go_again(talk, model, backups, everything_stored):
    await talk("/remember I have shingles since Monday", room="family")
    model.chat = ["She has a painful viral rash.", call("set_reminder", what="ask about shingles", when="in 9 hours")]
    await talk("Any news?", "bo", room="family")
    await talk("Remind me to ask her", "bo", room="family")
    await backups.make(talk)
    finds_repeats(model, "viral rash")
    await talk("/forget shingles")
    await talk.press("Forget")
    await backups.restore(talk)
    stored = await everything_stored()
    assert [word in stored for word in ("shingles", "viral rash", "ask about […]")] == [False, False, True]


async def test_an_erasure_from_before_the_backup_is_not_applied_to_what_came_after(offline, backups):
    await offline("/remember I am vegan")
    for command in ("/share vegan", "/unshare vegan", "/share vegan"):
        await offline(command, room="family")
        await offline(press=0 if command.startswith("/share") else None)
    await backups.make(offline)
    assert "Nothing in the backup has been erased" in await backups.restore(offline)
    assert "vegan" in repr((await offline(user="cy", room="family", recall="vegan"))["found"])


async def test_the_backup_folder_is_enough_after_the_disk_is_lost(offline, backups, tmp_path, everything_stored):
    await offline("/remember I keep axolotls")
    await backups.make(offline)
    await offline("/forget everything")
    await offline.press("Forget")
    copy_erasures(offline.kith.settings.model_copy(update={"backup_folder": backups.file.parent}))
    shutil.rmtree(offline.kith.settings.home / "ledger")

    assert "people erased: 1" in await backups.restore(offline, home=tmp_path / "new")
    assert "axolotls" not in await everything_stored()
    next(backups.file.parent.glob("*.erasures")).unlink()
    assert "may be back" in await backups.restore(offline, home=tmp_path / "newer")


async def test_a_restore_that_is_cut_short_shows_nothing_erased(
    start, offline, backups, monkeypatch, everything_stored
):
    async def fail(_):
        raise KeyError

    await offline("/remember I keep axolotls")
    await backups.make(offline)
    await offline("/forget everything")
    await offline.press("Forget")
    with monkeypatch.context() as patch, pytest.raises(KeyError):
        patch.setattr(ErasureReplay, "run", fail)
        await backups.restore(offline)
    assert "axolotls" not in await everything_stored()
    await archive.BackupFile(backups.file).load(offline.store, [])  # as a kill leaves it
    for use in (start(), backups.make(offline)):
        with pytest.raises(SetupError, match="did not finish"):
            await use
    assert "axolotls" not in await everything_stored()
    assert "people erased: 1" in await backups.restore(offline)


async def test_what_has_gone_out_is_not_sent_again_and_what_has_not_is(offline, backups):
    talk = offline
    async with working(talk):
        await talk("/remind today at 16:00 to call mum")
        await talk("/remind every day at 9 to take the pills")
        await talk("/remind tomorrow at 11 to post the letter")
        await talk("/digest 8:00")
        await talk.post("/remember I row", "bo")
        await talk.kith.worker.run_lane(turn_lane(place("bo", None)))
        await talk.post("/remember I swim", "cy")
        await backups.make(talk)
        first = (await talk(at="2027-03-11T08:00:00Z")).text + (await talk(at="2027-03-11T09:00:00Z")).text
        assert all(word in first for word in ("I row", "I swim", "⏰ call mum", "⏰ take the pills", "post the letter"))
    talk.clock.advance(timedelta(hours=3))

    said = await backups.restore(talk)
    report = await talk()
    assert [each["text"].partition("\n")[0] for each in report["sent"]] == ["⏰ post the letter"]
    assert "This is late" in report.text
    assert [(text, times[0]) for text, times in report.reminders.items()] == [("take the pills", "2027-03-12T09:00")]
    assert all(line in said for line in ("not sent again: 3", "they were erased: 1", "are dropped: 2"))
    assert "take the pills" in (await talk(at="2027-03-12T08:00:00Z")).text


async def test_messages_that_still_waited_when_kith_stopped_carry_on(offline, backups):
    async with working(offline):
        await offline("/help")
    offline.clock.advance(timedelta(seconds=1))
    await offline.post("/remember I row")
    await backups.make(offline)
    assert "still to be sent or answered: 1" in await backups.restore(offline)
    assert (await offline()).text == "Remembered: I row"


async def test_without_a_ledger_nothing_is_repeated_and_people_are_told(offline, backups):
    await offline("/remind every day at 9 to take the pills")
    await offline.post("/remember I row")
    await backups.make(offline)
    offline.clock.advance(timedelta(days=1))
    assert "may have gone off since" in await backups.restore(offline)
    report = await offline()
    assert ["can't tell" in each["text"] for each in report["sent"]] == [True, True]
    assert ("take the pills" in report.text, report.facts) == (True, {})
    assert report.reminders["take the pills"][0] == "2027-03-12T09:00"


async def test_history_is_answered_only_from_where_kith_had_got_to(offline, backups):
    inbox, began = offline.kith.inbox, offline.clock.now()

    async def hear(text, minutes):
        where = {"place": place("ana", None), "sender": account("ana"), "at": began + timedelta(0, 60 * minutes, 700)}
        await inbox.store(Message(id=text, message_id=text, text=f"remind me at 20:00 to {text}", **where))

    await inbox.save_cursor("replay", "chat", "1")
    await backups.make(offline)
    offline.clock.advance(timedelta(minutes=10))
    async with working(offline):
        await hear("row", 1)
        assert "row" in (await offline()).text

    assert "is not read or answered again" in await backups.restore(offline)
    assert await inbox.cursors("replay") == {"chat": "1"}
    await hear("row", 1)
    await hear("swim", 2)
    assert list((await offline()).reminders) == ["swim"]


async def test_a_revoked_feed_address_stays_dead_and_other_keys_live(offline, backups):
    await offline("/help")
    access, user = offline.kith.get(WebAccessService), await offline.context()
    feed, session = await access.issue(user, "feed"), await access.issue(user, "session")
    await backups.make(offline)
    await access.revoke_every(user, "feed")

    assert "revoked feed addresses: 1" in await backups.restore(offline)
    assert (await access.open(feed, "feed"), bool(await access.open(session, "session"))) == (None, True)


async def test_a_note_from_a_transaction_that_was_run_again_lets_nobody_back_in(offline, backups):
    await offline("/help", "dee")
    await offline.kith.get(ErasureNotes).write("first try", "let_in", await offline.person("dee"))
    await offline.kith.get(AccountService).set_removed(await offline.person("dee"), True)
    await backups.make(offline)
    await backups.restore(offline)
    assert (await offline.person("dee")).removed


async def test_a_scheduled_report_goes_on_after_a_restore_and_is_not_repeated(offline, backups):
    await offline("/todo add water the Bäume by tomorrow")
    await offline("/todo late every Monday 9:00")
    await backups.make(offline)
    async with working(offline):
        assert "3 days late" in (await offline(at="2027-03-14T12:00:00Z", text="/todo late")).text
        assert "4 days late" in (await offline(at="2027-03-15T09:00:00Z")).text
    await backups.restore(offline)
    assert "days late" not in (await offline.wait(hours=1)).text
    assert "11 days late" in (await offline(at="2027-03-22T09:00:00Z")).text


async def test_a_restore_repeats_no_standup_and_announces_no_result_that_may_lack_votes(offline, backups):
    await offline.room("team", "ana", "bo")
    await offline("/poll Ort: Köln, Wien; until in 20 hours", room="team")
    await offline(room="team", press="Köln")
    await offline("/standup weekdays 9:00: Was gibt's?", room="team")
    await backups.make(offline)
    async with working(offline):
        await offline(room="team", press="Wien")
        assert "Was gibt's?" in (await offline(at="2027-03-11T09:01:00Z")).text
        assert "The result of “Ort”: Wien" in (await offline(at="2027-03-11T10:30:00Z")).text
    await backups.restore(offline)
    restored = (await offline.wait(minutes=1)).text
    assert "recorded no result" in restored and "The result" not in restored and "Was gibt's?" not in restored
    assert "Was gibt's?" in (await offline(at="2027-03-12T09:01:00Z")).text
