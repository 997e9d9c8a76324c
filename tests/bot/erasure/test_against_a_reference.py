"""ERASURE_SEEDS=1-500 runs more seeds, and ERASURE_STEPS sets their length."""

import os

import pytest

from bot.core.services.shared.models import JournalEntry
from bot.infra.jobs.erasure import JobRecords
from bot.infra.jobs.holds import Holds
from bot.infra.settings import Settings
from bot.runtime.data_changes.jobs import DataChangeJobs
from memory import Context, Erasure
from memory.erasure.eraser import Eraser
from memory.erasure.page_lines import PageLines
from memory.erasure.purger import Purger
from memory.erasure.repeats import RepeatDetector
from tests.bot.erasure.world import WEIGHTS, Leak, Loss, World

FIRST, LAST = map(int, os.environ.get("ERASURE_SEEDS", "0-0").split("-"))
STEPS = int(os.environ.get("ERASURE_STEPS", "60"))


@pytest.fixture
def world(store, cache, clock, model, tmp_path):
    settings = Settings(
        home=tmp_path,
        cache=cache,
        timezone="UTC",
        model="openai:scripted",
        model_url=model.url,
        max_messages_per_minute=1000,
    )
    return lambda seed, weights=WEIGHTS: World(settings, store, clock, model, seed, weights)


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
async def test_no_marker_is_where_the_reference_forbids_it_and_none_is_lost(world, seed):
    run = world(seed)
    await run.run(STEPS)
    assert run.repeats > STEPS


async def test_what_a_followed_change_stores_is_erased(world):
    run = world(1, {"change_dose": 3, "forget": 3, "delete": 1, "remove": 1})
    await run.run(12)
    assert run.taken["change_dose"] and run.taken["forget"]


async def test_what_an_event_and_its_changes_store_is_erased(world):
    run = world(3, {"plan_event": 3, "skip_event": 3, "forget": 2, "delete": 1, "undo": 1, "remove": 1})
    await run.run(16)
    assert run.taken["skip_event"] and run.taken["forget"]


async def test_what_an_imported_invitation_stores_is_erased(world):
    run = world(2, {"import_invitation": 3, "forget": 4, "remove": 1})
    await run.run(10)
    assert run.taken["import_invitation"] and run.taken["forget"]


async def test_what_a_transcript_and_a_scheduled_report_store_is_erased(world):
    run = world(2, {"send_transcript": 3, "schedule_report": 2, "forget": 4, "remove": 1})
    await run.run(12)
    assert run.taken["send_transcript"] and run.taken["schedule_report"] and run.taken["forget"]


async def test_what_an_offer_stores_is_erased(world):
    run = world(1, {"wish": 3, "delete": 2, "remove": 1})
    await run.run(7)
    assert run.taken["delete"] and await run.store.database.offer_states.find_one({"backoff.wish.ignored": 1})


async def test_what_an_accepted_answer_and_its_replies_store_is_erased(world):
    run = world(1, {"help_out": 1})
    await run.run(2)
    assert await run.store.database.answer_attempts.find_one({"withdrawn_at": {"$ne": None}})
    run.weights = {"delete": 3, "remove": 1}
    await run.run(6)


async def test_what_a_letter_and_its_card_store_is_erased(world):
    run = world(2, {"send_letter": 4, "forget": 3, "remove": 1})
    await run.run(12)
    assert run.taken["forget"] and any(line.get("press") == "Add all" for _, _, line in run.trail)


async def test_what_polls_and_standups_store_is_erased(world):
    run = world(1, {"poll": 3, "stand_up": 3, "ask_another": 2, "forget": 4, "remove": 1})
    await run.run(18)
    assert {marker.kind for marker in run.reference.markers.values() if marker.erased} >= {"poll", "answer", "message"}


async def test_undo_brings_back_nothing_that_was_erased(world):
    run = world(2, {"list_item": 2, "clear_list": 2, "clear_own_list": 2, "forget": 3, "undo": 4, "remove": 1})
    await run.run(20)
    assert run.taken["undo"] and run.taken["forget"] and any("/undo" in str(step) for step in run.trail)


def returning(value):
    async def sabotaged(*_, **__):
        return value

    return sabotaged


async def all_repeat(_, doubts):
    return [True] * len(doubts)


IN_FLIGHT = {"say": 1, "erase_in_flight": 1}
GUARDS = {
    "a reply names what it was shown": (Context, "shown", (), {"say": 2, "ask": 2, "delete": 1}, Leak),
    "running jobs are restarted": (DataChangeJobs, "_restart_readers", returning(None), IN_FLIGHT, Leak),
    "new jobs wait for a hold": (Holds, "check", lambda *_, **__: None, IN_FLIGHT, Leak),
    "the outbox is erased": (JobRecords, "with_sources", returning([]), IN_FLIGHT, Leak),
    "pages are erased": (PageLines, "remove", returning(None), {"note": 1, "forget": 1}, Leak),
    "the journal loses erased words": (
        JournalEntry,
        "without_words",
        JournalEntry.model_validate,
        {"list_item": 2, "clear_list": 1, "say": 2, "forget": 2, "remind": 2},
        Leak,
    ),
    "unsharing erases repeats": (
        Eraser,
        "erase_repeats",
        returning(Erasure()),
        {"share": 2, "ask": 3, "unshare": 1},
        Leak,
    ),
    "a deletion takes its room back": (Purger, "rewrite", returning(None), {"say_again": 2, "delete": 1}, Leak),
    "what repeats nothing stays": (
        RepeatDetector,
        "repeats",
        all_repeat,
        {"say": 1, "poem": 2, "forget": 1},
        Loss,
    ),
}


@pytest.mark.parametrize("guard", GUARDS)
async def test_the_comparison_fails_without_each_guard(world, monkeypatch, guard):
    owner, name, sabotaged, weights, failure = GUARDS[guard]
    monkeypatch.setattr(owner, name, sabotaged)
    with pytest.raises(failure):
        await world(1, weights).run(60)
