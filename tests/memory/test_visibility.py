import random
import re
from datetime import timedelta

import pytest
from pymongo import AsyncMongoClient, monitoring

from memory import FORMAT, Entity, NotFound
from memory.storage.store import Store

LEEDS, PORTO = "I live in Leeds.", "I moved to Porto."


async def test_news_in_a_room_replaces_a_private_fact_and_is_told_privately(ana, talker, reader):
    in_room = talker("ana", "family")
    reader.finds(PORTO, "replaces", LEEDS)
    await ana.says(LEEDS)
    [change] = await in_room.says(PORTO)

    assert (change.kind, change.room) == ("replaced", None)
    assert await ana.facts() == {LEEDS: "replaced", PORTO: "current"}
    assert await in_room.facts() == {PORTO: "current"}
    assert "Leeds" not in repr(reader.passages[-1])


async def test_private_news_closes_a_rooms_fact_without_telling_it(ana, talker, reader):
    in_room = talker("ana", "family")
    reader.finds(PORTO, "replaces", LEEDS)
    await in_room.says(LEEDS)
    await ana.says(PORTO)

    assert await in_room.facts() == {LEEDS: "replaced"}
    assert await in_room.recalls("Where does Ana live?") == []


async def test_repeating_a_private_fact_in_a_room_shows_only_what_was_said_there(ana, talker, reader):
    in_room = talker("ana", "family")
    reader.finds("I have a job.", "same", "I work undercover.")
    await ana.says("I work undercover.")
    [change] = await in_room.says("I have a job.")

    assert "undercover" not in repr(change)
    assert await in_room.facts() == {"I have a job.": "current"}
    assert await ana.facts() == {"I work undercover.": "current"}


async def test_what_bo_says_of_ana_never_overwrites_what_she_said(talker, reader):
    ana, bo = talker("ana", "family"), talker("bo", "family")
    reader.reads("Ana lives in Oslo.", subject="Ana", origin="third_party", communal=True)
    reader.finds("Ana lives in Oslo.", "replaces", LEEDS)
    await ana.says(LEEDS)
    await bo.says("Ana lives in Oslo.")

    assert await ana.facts(everyone=True) == {LEEDS: "current", "Ana lives in Oslo.": "disputed"}


async def test_any_member_may_move_the_rooms_meeting(memory, talker, reader):
    ana, bo = talker("ana", "team"), talker("bo", "team")
    reader.reads("The review is on Monday.", subject="review", communal=True)
    reader.finds("It's moved to Thursday.", "replaces", "The review is on Monday.")
    await ana.says("The review is on Monday.")
    [change] = await bo.says("It's moved to Thursday.")

    assert (change.kind, change.room) == ("replaced", "team")
    assert [fact.text for fact in await memory.facts.list(ana.scope, everyone=True)] == ["It's moved to Thursday."]


async def test_sharing_shows_one_version_and_none_of_its_sources(memory, ana, talker, reader):
    bo = talker("bo", "family")
    reader.finds(PORTO, "replaces", LEEDS)
    await ana.says(LEEDS)
    fact = (await ana.says(PORTO))[0].new.id
    with pytest.raises(NotFound):
        await memory.facts.get(bo.scope, fact)

    await memory.facts.share(ana.scope, fact, "family")
    assert [version.text for version in await memory.facts.history(bo.scope, fact)] == [PORTO]
    assert await memory.facts.evidence(bo.scope, fact) == []
    assert await bo.recalls("Porto") == [PORTO]
    with pytest.raises(NotFound):
        await memory.facts.share(bo.scope, fact, "work")

    await memory.facts.unshare(ana.scope, fact, "family")
    assert await bo.recalls("Porto") == []


async def test_a_private_chat_searches_a_room_only_while_a_member(talker):
    await talker("bo", "family").writes("The spare key is under the flowerpot.")

    assert await talker("ana", member_of=("family",)).recalls("Where is the spare key?")
    assert not await talker("ana").recalls("Where is the spare key?")
    assert not await talker("ana", "work", member_of=("family",)).recalls("Where is the spare key?")


class Commands(monitoring.CommandListener):
    def __init__(self):
        self.filters = []

    def started(self, event):
        command = event.command
        if command.get(event.command_name) in {collection.name for collection in FORMAT.collections}:
            self.filters += [write["q"] for write in command.get("updates") or command.get("deletes") or ()]
            self.filters += [command[name] for name in ("filter", "query") if name in command]
            self.filters += [session["$match"] for session in command.get("pipeline", ())[:1]]

    def succeeded(self, event): ...

    def failed(self, event): ...


def names_the_shard_key(where):
    if {"rests_on", "shown", "lines.rests_on", "lines.shown", "person"} >= where.keys() and where:
        return True  # erasure follows a source, and a person's documents and pages, into every space
    if list(where) in (["details.owner"], ["details.earlier_owner"]):
        return True  # linking accounts follows a person's commitments there too
    either, both = where.get("$or"), where.get("$and", ())
    return "space" in where or (either and all(map(names_the_shard_key, either))) or any(map(names_the_shard_key, both))


@pytest.mark.parametrize("seed", range(2))
async def test_nothing_is_seen_outside_its_audience(open_memory, store, mongodb_url, talker, reader, clock, seed):
    """Each message carries a mark of its own. Random verdicts, answers and undos must never move one elsewhere."""
    commands = Commands()
    client = AsyncMongoClient(mongodb_url, tz_aware=True, event_listeners=[commands])
    memory = await open_memory(store=Store(client, store.database.name, sharded=False))
    chance = random.Random(seed)
    places = [talker(person, room, on=memory) for person in ("ana", "bo") for room in (None, "home", "work")]
    said = {}

    def check(place, seen):
        for mark in re.findall(r"Mark\d+x", repr(seen)):
            origin, here = said[mark][0], place.scope
            # A common fact that someone changes is named to them, since they heard it in that room.
            heard = origin.room == here.room if here.room else origin.person == here.person or origin.room in heard_in
            assert heard, f"{mark}, said at {origin}, was shown at {here}"

    for number in range(36):
        place = chance.choice(places)
        mark = f"Mark{number}x"
        text = f"The plan is {mark}."
        reader.reads(text, subject="plan", communal=chance.random() < 0.4, entities=(Entity(name=mark),))
        for _, old in chance.sample(list(said.values()), min(len(said), 6)):
            relation = chance.choice(["same", "refines", "replaces", "retracts", "coexists", "coexists"])
            reader.finds(text, relation, old, sure=chance.random() < 0.7)
        said[mark] = place.scope, text
        clock.advance(timedelta(minutes=chance.choice([1, 45])))
        changes = await place.says(text)
        heard_in = ()
        check(place, reader.passages[-1])
        if (questions := await memory.facts.questions(place.scope)) and chance.random() < 0.6:
            changes.append(
                await memory.facts.answer(place.scope, questions[0].id, chance.choice(["new", "old", "both"]))
            )
        if chance.random() < 0.15 and (undone := await memory.facts.undo(place.scope)):
            changes.append(undone)
        heard_in = ("home", "work")
        check(place, questions)
        for change in changes:
            check(talker(place.scope.person, change.room), change)

    heard_in = ()
    for place in places:
        await memory.upkeep(place.scope)
        facts = await memory.facts.list(place.scope, None, everyone=True)
        assert facts
        check(place, facts)
        check(place, [await memory.facts.evidence(place.scope, fact.id) for fact in facts])
        check(place, await memory.recall(place.scope, "the plan", "fast", 200))
        check(place, await place.context("What is the plan?"))
        check(place, await memory.graph.nodes(place.scope))
        current = [fact.id for fact in facts if fact.status == "current"]
        assert len(current) == len(set(current))

    await places[0].forgets("plan")
    await memory.people.merge("bo", "ana")
    await memory.eraser.erase_person("bo")
    assert commands.filters
    assert [where for where in commands.filters if not names_the_shard_key(where)] == []
    await memory.close()
    await client.close()
