"""GROUP_SEEDS=1-100 runs more seeds, and GROUP_STEPS sets their length."""

import os

import pytest

from bot.core import Room
from bot.core.identity.members.repository import MemberRepository
from bot.core.services.people.readers import ReaderService
from bot.core.services.people.visibility import VisibilityService
from bot.core.unit_of_work import UnitOfWork
from bot.infra.settings import Settings
from tests.bot.erasure.test_against_a_reference import returning
from tests.bot.erasure.world import Leak
from tests.bot.groups.world import WEIGHTS, GroupWorld, Tampering

FIRST, LAST = map(int, os.environ.get("GROUP_SEEDS", "0-0").split("-"))
STEPS = int(os.environ.get("GROUP_STEPS", "40"))


@pytest.fixture
def world(store, cache, clock, model, tmp_path):
    scripted = {"model": "openai:scripted", "model_url": model.url, "max_messages_per_minute": 1000}
    settings = Settings(home=tmp_path, cache=cache, timezone="UTC", **scripted)
    return lambda seed, weights=WEIGHTS: GroupWorld(settings, store, clock, model, seed, weights)


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
async def test_no_marker_reaches_a_place_with_a_reader_who_could_not_read_its_source(world, seed):
    run = world(seed)
    await run.run(STEPS)
    assert run.repeats > STEPS


async def unchanged(_, room):
    return room


def forgetting():
    return property(lambda _: {}, lambda *_: None)


JOINING = {"say": 3, "ask": 3, "join": 2, "leave": 1}
GUARDS = {
    "a room uses only what all its readers can read": (VisibilityService, "_may_use", returning(True), JOINING, Leak),
    "a private chat uses only its person's rooms": (VisibilityService, "_can_read", returning(True), JOINING, Leak),
    "a join or a leave clears the cache": (ReaderService, "clear", unchanged, JOINING, Leak),
    "hidden history stays hidden": (MemberRepository, "latest_joins", returning({}), JOINING, Leak),
    "a reply names the rooms that it drew on": (UnitOfWork, "drawn_from", forgetting(), JOINING, Leak),
    "a wider room does not notice a change": (
        VisibilityService,
        "may_use",
        returning(True),
        {"say": 1, "contradict": 1},
        Tampering,
    ),
    "a moderated room keeps members from others' things": (
        Room,
        "is_moderated",
        property(lambda _: False),
        {"keep": 2, "change_room": 1, "meddle": 3},
        Tampering,
    ),
}


@pytest.mark.parametrize("guard", GUARDS)
async def test_the_comparison_fails_without_each_guard(world, monkeypatch, guard):
    owner, name, sabotaged, weights, failure = GUARDS[guard]
    monkeypatch.setattr(owner, name, sabotaged, raising=name != "drawn_from")
    run = world(2, weights)
    run.checks_losses = False
    with pytest.raises(failure):
        await run.run(80)
