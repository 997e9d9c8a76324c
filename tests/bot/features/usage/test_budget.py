import asyncio
from datetime import timedelta

import pytest

from bot.features.usage.parsing import parse_budget
from bot.infra.models import BudgetSpent, ChatMessage, Completion, CompletionRequest, Spend
from bot.infra.models.budget import DailyBudget
from bot.infra.models.spending import BudgetGuard, owners_import
from bot.infra.settings import Settings
from bot.runtime.data_changes.jobs import DataChangeJobs
from tests.stand_ins.model import call
from tests.talking import learns


async def spend(guard, dollars, person="", room=None, purpose="chat", *, tokens=1000, is_free=False):
    """Makes a call that costs this much. Returns the limit that refused it, if any."""

    async def answer():
        await asyncio.sleep(0.01)
        return Completion(ChatMessage(role="assistant"), Spend("model", tokens, 0, dollars, 0))

    try:
        await guard.spend(CompletionRequest("x" * 2000, [], person, purpose, room=room), answer, is_free=is_free)
    except BudgetSpent as refusal:
        return refusal.limit
    return None


def told(report, user="ana"):
    return [sent["text"] for sent in report["sent"] if (sent["user"], sent["room"]) == (user, None)]


async def test_a_member_is_stopped_at_their_share_and_the_owner_hears_of_it_and_raises_the_budget(start, model):
    talk = await start(owners="replay:ana")
    guard = talk.kith.get(BudgetGuard)
    learns(model)
    await talk("hello")
    await talk("/name Bö", "bo")
    await talk("/remind in 1 hour to stretch", "bo")
    await spend(guard, 2.5, (await talk.person("bo")).id)

    refused = await talk("I keep bees", "bo")
    assert "Your share of the model budget for today is spent" in told(refused, "bo")[0]
    assert "Thursday 11 March 2027, 00:00" in told(refused, "bo")[0]
    [notice] = told(refused)
    assert notice.startswith("Bö has used their share of today's model budget of $5.00")
    assert ("Bö: 1,000 tokens, $2.50" in notice, "/budget 10" in notice) == (True, True)
    assert (refused.facts, told(await talk("hello?", "bo"))) == ({}, [])
    assert (await talk("hello", "cy")).text == "Noted."
    assert "stretch" in (await talk.wait(hours=1)).text
    assert "Only an owner" in (await talk("/budget 50", "bo")).text
    assert "nothing has changed" in (await talk("/budget -3")).text

    assert "now $20.00" in (await talk("/budget $20")).text
    assert (await talk(user="bo")).facts == {"I keep bees": "current"}
    restarted = await start(owners="replay:ana")
    restarted.clock.move_to(talk.clock.now())
    assert (await restarted("hello", "bo")).text == "Noted."
    model.chat = [call("set_daily_budget", amount="default", more=False)]
    assert "Set the daily budget for my model to default" in (await restarted("use the usual budget again")).text
    assert "now $5.00" in (await restarted.press(0)).text


async def test_background_work_waits_from_80_percent_and_only_the_owner_is_answered_at_the_end(start, model):
    talk = await start(owners="replay:ana")
    guard = talk.kith.get(BudgetGuard)
    learns(model)
    await talk("/listen on", room="home")
    for name, dollars in (("one", 2), ("two", 1.4), ("three", 0.7)):
        assert await spend(guard, dollars, name) is None

    overheard = await talk("I keep bees", "bo", room="home", addressed=False)
    [notice] = told(overheard)
    assert (notice.startswith("80% of today's model budget of $5.00"), "Answers: 3,000 tokens, $4.10" in notice) == (
        True,
        True,
    )
    assert ((await talk("hello", "cy")).text, model.asked("extract")) == ("Noted.", [])
    await spend(guard, 1, "four")
    refused = await talk("hello", "cy")
    assert ["is spent" in text for text in (*told(refused), *told(refused, "cy"))] == [True, True]
    assert (await talk("hello")).text == "Noted."

    await spend(guard, 5, (await talk.person()).id)
    assert "You can raise it with /budget" in (await talk("hello")).text
    assert "now $6.00" in (await talk("please raise your budget to 6 dollars")).text
    assert (await talk.wait("bo", days=1)).facts == {"I keep bees": "current"}


async def test_the_rules_of_sharing(store, clock):
    guard = BudgetGuard(store, clock, Settings(daily_budget=10))
    assert await spend(guard, 6, "bo", "busy.room", "extract") is None
    assert (await guard.meter.total(1, "bo")).calls == 0, "listening is the room's"
    assert await spend(guard, 1, "bo", "busy.room", "extract") == "room"
    assert await spend(guard, 1.5, "bo", "busy.room") is None, "answers go on after listening has stopped"
    assert await spend(guard, 1, "cy", "busy.room") == "room"
    assert await spend(guard, 0.1, "cy", "quiet", "extract") is None
    assert await spend(guard, 0, "bo", "busy.room", "check_claims") is None, "no answer goes unchecked"
    assert await spend(guard, 0, "bo", "busy.room", is_free=True) is None
    with owners_import():
        assert await spend(guard, 50, "ana", purpose="extract") is None
    assert await guard.status() == (DailyBudget(10), pytest.approx(7.6))

    clock.advance(timedelta(days=1))
    assert await spend(guard, None, "bo", tokens=5_000_000) is None
    assert await spend(guard, None, "bo") == "member", "an unknown price is not free"


async def test_calls_made_side_by_side_overshoot_by_one_at_most(store, clock):
    guard = BudgetGuard(store, clock, Settings(daily_tokens=20_000))
    read = guard.meter.budgeted_today

    async def read_slowly(*arguments):
        """The calls that are under way end before the answer arrives."""
        used = await read(*arguments)
        await asyncio.sleep(0.3)
        return used

    guard.meter.budgeted_today = read_slowly
    outcomes = await asyncio.gather(*(spend(guard, 0, "bo") for _ in range(40)))
    assert 1 <= outcomes.count(None) <= 11
    assert set(outcomes) == {None, "member"}


async def test_being_erased_does_not_renew_the_budget(talk):
    await talk("/name Ana")
    person, guard = await talk.person(), talk.kith.get(BudgetGuard)
    await spend(guard, 2, person.id)
    for _ in range(2):
        await talk.kith.get(DataChangeJobs).erase_person(person, asked_at=talk.clock.now())
    assert (await guard.status(), (await guard.meter.total(1)).calls) == ((DailyBudget(5), 2), 0)


def test_how_a_budget_is_typed():
    right = {
        "10": DailyBudget(10),
        "$ 2.50": DailyBudget(2.5),
        "1,000 dollars a day": DailyBudget(1000),
        "１０美元": DailyBudget(10),
    }
    right |= {"2 million tokens": DailyBudget(2e6, "tokens"), "200万 token": DailyBudget(2e6, "tokens")}
    right |= {"OFF": DailyBudget(None), "default": None}
    assert {words: parse_budget(words, "dollars") for words in right} == right
    wrong = [(words, "dollars") for words in ("0", "-1", "nan", "2,50", "€5", "2m", "$5 tokens", "500000")]
    for words, current in [*wrong, ("10", "tokens")]:
        with pytest.raises(ValueError, match=r"."):
            parse_budget(words, current)


async def test_a_call_that_kith_stops_waiting_for_is_counted(store, clock):
    guard = BudgetGuard(store, clock, Settings(daily_tokens=20_000))
    with pytest.raises(TimeoutError):
        async with asyncio.timeout(0.5):
            await guard.spend(CompletionRequest("x" * 2000, [], "bo", "outline"), asyncio.Future, is_free=False)
    assert (await guard.status())[1] >= 500


async def test_what_a_member_asks_for_in_a_room_is_theirs_and_listening_is_the_rooms(talk, model):
    learns(model)
    await talk("/listen on", room="team")
    await talk("I keep bees.", "bo", room="team", addressed=False)
    meter, bo = talk.kith.models.meter, [(await talk.person("bo")).id]
    assert model.asked("extract") and await meter.budgeted_today("tokens", bo) == 0

    await talk("/remember the key is under the mat", "bo", room="team")
    assert await meter.budgeted_today("tokens", bo) > 0
