"""The owners hear of trouble once, and in private."""

import shutil
from types import SimpleNamespace

import pytest

from bot.runtime.alerts.models import Trouble
from bot.runtime.alerts.service import AlertService
from bot.runtime.health import HealthMonitor
from tests.stand_ins.model import Fail

NO_CREDIT = Fail(429, "insufficient_quota")


@pytest.fixture
async def talk(start):
    return await start(owners="replay:olga")


def to_owner(*reports):
    return [each["text"] for report in reports for each in report["sent"] if each["user"] == "olga"]


@pytest.mark.parametrize(
    ("failure", "told"),
    [(NO_CREDIT, "no credit"), (Fail(402), "no credit"), (Fail(401, "invalid_api_key"), "refused my API key")],
)
async def test_an_owner_hears_once_that_the_model_needs_them_even_across_a_restart(start, talk, model, failure, told):
    model.down = failure
    first = await talk("Wann kommt Oma?", user="ben", room="family")
    later = [await talk.wait(hours=12), await talk("Hello?", user="ben")]
    restarted = await start(owners="replay:olga")
    restarted.clock.move_to(talk.clock.now())
    later.append(await restarted("Anyone?", user="ben"))

    [alert] = to_owner(first)
    assert told in alert and "Oma" not in alert and ("olga", None) in first.places
    assert to_owner(*later) == []


async def test_trouble_that_returns_is_told_again_but_not_at_once(talk, model):
    reports = []
    for _ in range(3):
        model.down = NO_CREDIT
        reports.append(await talk("Hello?"))
        model.down = False
        await talk.wait(minutes=10)
        await talk("Hello again")
        assert await talk.kith.get(AlertService).current() == []
    assert len(to_owner(*reports)) == 1

    await talk.wait(days=1)
    model.down = NO_CREDIT
    assert len(to_owner(await talk("Hello?"))) == 1


async def test_a_fallback_does_not_hide_that_the_main_model_has_no_credit(start, model):
    talk = await start(owners="replay:olga", fallback_model="openai:spare")
    model.default = lambda request: "Hello!" if request["model"] == "spare" else NO_CREDIT

    report = await talk("Hi")

    assert "Hello!" in report.text and "openai:scripted has had no credit" in to_owner(report)[0]


async def test_a_short_outage_is_not_worth_an_alert_and_a_long_one_is(talk, model):
    model.down = True
    assert to_owner(await talk("I like tea"), await talk.wait(minutes=10)) == []
    assert "has not answered since" in to_owner(await talk.wait(minutes=30))[0]


async def test_trouble_waits_for_the_first_owner_and_is_worded_in_their_language(start):
    talk = await start()
    await talk.kith.get(AlertService).report(Trouble.BACKUP, detail="x")
    assert (await talk.wait(seconds=1))["sent"] == []

    talk = await start(owners="replay:olga")
    await talk("/language zh", user="olga")
    await talk.kith.get(AlertService).report(Trouble.BACKUP, detail="*x*")
    assert "备份失败了：*x*" in to_owner(await talk.wait(seconds=1))[0]


async def test_the_trouble_of_a_model_that_is_no_longer_used_ends(start, talk, model):
    model.down = NO_CREDIT
    await talk("Hello?")
    for name, left in (("openai:scripted", 1), ("openai:other", 0)):
        await (await start(model=name)).kith.get(HealthMonitor).clear_unconfigured()
        assert len(await talk.kith.get(AlertService).current()) == left


async def test_an_owner_hears_of_a_job_that_was_given_up(talk, monkeypatch):
    await talk("/remind in 5 minutes to take the pills", user="ben")
    monkeypatch.setattr("bot.features.reminders.delivery.advance", None)

    [alert] = to_owner(await talk.wait(minutes=5))
    assert "failed three times" in alert and "pills" not in alert


async def test_a_disk_that_hovers_at_the_limit_is_one_trouble(talk, monkeypatch):
    reports = []
    for megabytes in (5000, 1000, 1100, 900):
        monkeypatch.setattr(shutil, "disk_usage", lambda _, free=megabytes << 20: SimpleNamespace(free=free))
        await talk.kith.get(HealthMonitor).check_disk()
        reports.append(await talk.wait(days=1))

    [alert] = to_owner(*reports)
    assert "nearly full: 1000 MB" in alert
