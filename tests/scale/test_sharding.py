import pytest
from pymongo import AsyncMongoClient, monitoring

from bot.entrypoints.replay.session import open_replay
from bot.infra.settings import Settings
from memory.storage.store import Store
from tests.conftest import in_background
from tests.contract.serving import CHECKOUT
from tests.contract.story import play_story
from tests.scale.clusters import sharded_cluster
from tests.talking import Talk, learns

STATEMENTS = {
    "find": None,
    "findAndModify": None,
    "aggregate": None,
    "distinct": None,
    "update": "updates",
    "delete": "deletes",
}
SESSION = {"lsid", "txnNumber", "autocommit", "startTransaction", "readConcern", "writeConcern"}


class Recorder(monitoring.CommandListener):
    def __init__(self):
        self.statements = []

    def started(self, event):
        if event.command_name in STATEMENTS:
            command = {key: value for key, value in event.command.items() if key not in SESSION and key[0] != "$"}
            batch = STATEMENTS[event.command_name]
            self.statements += [command | {batch: [each]} for each in command[batch]] if batch else [command]

    def succeeded(self, event):
        pass

    failed = succeeded


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with in_background(sharded_cluster(tmp_path_factory.mktemp("cluster"))) as url:
        yield url


async def test_the_story_plays_on_two_shards_and_each_query_of_a_turn_goes_to_one(cluster, tmp_path, cache, model):
    url, recorder = await play_story(cluster, tmp_path), Recorder()
    async with AsyncMongoClient(url, tz_aware=True, event_listeners=[recorder]) as client:
        store = Store(client, client.get_default_database().name, sharded=True)
        settings = Settings(home=tmp_path, cache=cache, model="openai:x", model_url=model.url, timezone="UTC")
        async with open_replay(settings, store) as session:
            talk = Talk(session)
            learns(model)
            for room in (None, "family"):
                await talk("I keep axolotls.", room=room)
            recorder.statements.clear()
            for text, room in [
                ("what do I keep?", None),
                ("hello all", "family"),
                ("/remind me at 9 to feed them", None),
            ]:
                await talk.post(text, room=room)
                for _, lane in await talk.kith.queue.due_lanes(["turns:replay"], (), 1):
                    await talk.kith.worker.runner.run_next(lane)
            statements = list(recorder.statements)

        # Only the search for due work, and the count of it, ask every shard. Neither is part of a turn.
        of_turns = [each for each in statements if "'pool': " not in str(each.get("filter", each.get("pipeline")))]
        assert len(of_turns) > 40
        for statement in of_turns:
            assert "'space': {'$in'" not in str(statement)  # two spaces may share a shard by chance
            plan = await store.database.command("explain", statement, verbosity="queryPlanner")
            assert len(plan.get("shards") or plan["queryPlanner"]["winningPlan"]["shards"]) == 1, statement
        everyone = await store.database.command("explain", {"find": "jobs"}, verbosity="queryPlanner")
        assert len(everyone["queryPlanner"]["winningPlan"]["shards"]) == 2


def test_nothing_calls_distinct_which_a_sharded_transaction_refuses():
    sources = [path for package in ("bot", "memory") for path in (CHECKOUT / package).rglob("*.py")]
    assert [path.name for path in sources if ".distinct(" in path.read_text(encoding="utf-8")] == []
