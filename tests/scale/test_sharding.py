import asyncio
import itertools
import re
from contextlib import AsyncExitStack
from pathlib import Path

import pytest
from pymongo import AsyncMongoClient, monitoring

from bot.entrypoints.replay.session import open_replay
from bot.infra.jobs.job import JOBS, LEASE
from bot.infra.jobs.queue import Queue
from bot.infra.settings import Settings
from memory.storage.store import Format, Store
from tests.conftest import in_background
from tests.contract.serving import CHECKOUT
from tests.contract.story import play_story
from tests.scale.clusters import sharded_cluster
from tests.talking import Talk, judges, learns, serving, until_idle

STATEMENTS = {
    "find": None,
    "findAndModify": None,
    "aggregate": None,
    "distinct": None,
    "update": "updates",
    "delete": "deletes",
}
SESSION = {"lsid", "txnNumber", "autocommit", "startTransaction", "readConcern", "writeConcern"}


def as_statement(operation, collections):
    """An insert needs no check, since its document has the shard key."""
    if "delete" in operation:
        deleted = {"q": operation["filter"], "limit": int(not operation["multi"])}
        return {"delete": collections[operation["delete"]], "deletes": [deleted]}
    update = {"q": operation["filter"], "u": operation["updateMods"], "multi": operation["multi"]}
    return {"update": collections[operation["update"]], "updates": [update]}


class Recorder(monitoring.CommandListener):
    def __init__(self):
        self.statements = []

    def started(self, event):
        if event.command_name == "bulkWrite":
            names = [each["ns"].partition(".")[2] for each in event.command["nsInfo"]]
            self.statements += [as_statement(each, names) for each in event.command["ops"] if "insert" not in each]
        elif event.command_name in STATEMENTS:
            command = {key: value for key, value in event.command.items() if key not in SESSION and key[0] != "$"}
            batch = STATEMENTS[event.command_name]
            self.statements += [command | {batch: [each]} for each in command[batch]] if batch else [command]

    def succeeded(self, event):
        pass

    failed = succeeded


def is_search_for_work(statement):
    where = str(statement.get("filter", statement.get("pipeline")))
    return "'pool': " in where or "'lane': {'$in'" in where


def is_everyones_use_today(statement):
    return statement.get("aggregate") == "usage" and "person" not in statement["pipeline"][0]["$match"]


@pytest.fixture(scope="module")
def cluster(database_folder):
    with database_folder() as folder, in_background(sharded_cluster(Path(folder))) as url:
        yield url


async def test_the_story_plays_on_two_shards_and_each_query_of_a_whole_turn_goes_to_one(
    cluster, tmp_path, cache, model
):
    url, recorder = await play_story(cluster, tmp_path), Recorder()
    async with AsyncMongoClient(url, tz_aware=True, event_listeners=[recorder]) as client, AsyncExitStack() as stack:
        store = Store(client, client.get_default_database().name, sharded=True)
        settings = Settings(home=tmp_path, cache=cache, model="openai:x", model_url=model.url, timezone="UTC")
        workers = [Talk(await stack.enter_async_context(open_replay(settings, store))) for _ in range(3)]
        learns(model)
        # The story's process was killed, and the leases of its last jobs must run out.
        workers[0].clock.move_to(workers[0].clock.now() + 2 * LEASE)
        await workers[0]("I keep axolotls.")
        await workers[0]("I live in Leeds.", room="family")
        judges(model, "replaces", "axolotls")
        for talk in workers:
            talk.clock.move_to(workers[0].clock.now())
            talk.session.channel.members.update(workers[0].session.channel.members)
        recorder.statements.clear()
        async with serving(*workers):
            said = [("what do I keep?", None), ("I keep newts now.", None), ("I grow beans.", "family")]
            for talk, (text, room) in zip(itertools.cycle(workers), [*said, ("/remind me at 9 to feed them", None)]):
                await talk.post(text, room=room)
                await until_idle(talk)
        statements = list(recorder.statements)
        assert sum(len(talk.unreported) for talk in workers) >= 5  # four answers, and word of the changed fact
        assert await store.database.facts.count_documents({"text": "I keep newts now."})

        # Only the search for due work, and the count of it, ask every shard. Neither is part of a turn.
        # The sum for the daily budget does too, but a process reads it once in five seconds for all its turns.
        of_turns = [each for each in statements if not (is_search_for_work(each) or is_everyones_use_today(each))]
        collections = {next(iter(each.values())) for each in of_turns}
        assert collections >= {"jobs", "log", "catalogue", "facts", "reminders", "usage", "sent_messages"}
        scattered, own_spaces = set(), {(await workers[0].scope()).space, "room:replay:#family"}
        for statement in of_turns:
            if "'space': {'$in'" in str(statement):  # what is said in a room is kept in the speaker's space too
                assert set(re.findall(r"'((?:person|room):[^']*)'", str(statement))) <= own_spaces
                continue
            plan = await store.database.command("explain", statement, verbosity="queryPlanner")
            if len(plan.get("shards") or plan["queryPlanner"]["winningPlan"]["shards"]) > 1:
                scattered.add((statement.get("find"), *statement.get("filter", ())))
        # The rooms, their members and so their reminders are on any shard.
        by_platform = {("people", "accounts.platform"), ("people", "accounts.platform", "rooms")}
        of_members = {("people", "rooms"), ("people", "accounts.1"), ("people", "name", "_id"), *by_platform}
        may_follow_a_fact = {("reminders", "$or", "purge_at"), ("list_items", "room")}
        assert scattered == {("rooms", "place"), ("reminders", "room"), *of_members, *may_follow_a_fact}
        everyone = await store.database.command("explain", {"find": "jobs"}, verbosity="queryPlanner")
        assert len(everyone["queryPlanner"]["winningPlan"]["shards"]) == 2


async def test_the_queue_is_never_idle_while_a_job_moves_between_shards(cluster, clock):
    async with AsyncMongoClient(cluster, tz_aware=True) as client:
        store = Store(client, "moving", sharded=True)
        await store.prepare(Format("jobs", [JOBS]))
        queue, lanes = Queue(store, clock), [f"lane-{number}" for number in range(80)]
        await queue.push(lanes[0], "work", {}, pool="pool")

        async def move_through_lanes():
            for lane, next_lane in itertools.pairwise(lanes):
                await queue.move(await queue.head(lane), next_lane)

        async def look_while_moving():
            answers = set()
            while not moving.done():
                answers.add(await queue.is_idle(["pool"]))
            return answers

        moving = asyncio.create_task(move_through_lanes())
        _, *answers = await asyncio.gather(moving, *(look_while_moving() for _ in range(4)))
        assert set().union(*answers) == {False}
        await queue.cancel(lanes[-1])
        assert await queue.is_idle(["pool"])


def test_nothing_calls_distinct_which_a_sharded_transaction_refuses():
    sources = [path for package in ("bot", "memory") for path in (CHECKOUT / package).rglob("*.py")]
    assert [path.name for path in sources if ".distinct(" in path.read_text(encoding="utf-8")] == []
