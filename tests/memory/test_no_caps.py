"""Nothing is left out for being the oldest of many."""

from memory import Fact, Scope
from memory.types import new_id


async def store_facts(memory, person, texts, room=None, **fields):
    now = memory.facts._fact_repository.clock.now()
    common = {"person": person, "speaker": person.title(), "rooms": (room,) if room else (), **fields}
    facts = [
        Fact(id=(id := new_id()), version=id, text=text, valid_from=now, learned_at=now, **common) for text in texts
    ]
    await memory.facts._fact_repository.save(facts)


async def test_an_open_commitment_is_not_hidden_by_finished_ones(memory, clock):
    await store_facts(memory, "ana", ["Open"], "team", kind="commitment", details={"state": "open"})
    await store_facts(memory, "ana", ["Done"] * 501, "team", kind="commitment", details={"state": "done"})
    team = Scope("bo", "team")

    assert len(await memory.tracked.current(team, "commitment")) == 502
    assert [one.text for one in await memory.tracked.current(team, "commitment", finished_since=clock.now())] == [
        "Open"
    ]


async def test_all_of_a_households_safety_facts_are_in_the_prompt(memory, talker):
    await store_facts(memory, "oma", [f"Allergie {number}" for number in range(210)], "family", kind="safety")
    await store_facts(memory, "ana", [f"Allergy {number}" for number in range(210)], kind="safety")

    context = await talker("ana", member_of=("family",)).context("thanks!")

    assert (len(context.safety), context.has_more_safety) == (420, False)


async def test_of_a_large_rooms_safety_facts_only_those_of_people_concerned_are(memory, talker):
    for name in [f"stranger{number}" for number in range(30)] + ["zoë", "bo"]:
        await store_facts(memory, name, [f"{name} has an allergy"], "club", kind="safety")
    await store_facts(memory, "stranger1", ["Ana has asthma"], "club", kind="safety", subject="Ana")
    await store_facts(memory, "stranger2", ["Mia must not eat nuts"], "club", kind="safety", subject="Mia")
    in_private, in_the_room = talker("ana", member_of=("club",)), talker("ana", "club")
    await in_private.writes("thanks!")
    await talker("bo", "club").writes("What shall we cook?")

    async def shown(talker, query):
        context = await talker.context(query)
        assert context.has_more_safety
        return {fact.text for fact in context.safety}

    assert await shown(in_private, "thanks!") == {"Ana has asthma"}
    assert await shown(in_private, "$5 cake for mia?") == {"Ana has asthma", "Mia must not eat nuts"}
    assert await shown(in_the_room, "Something for Zoë") == {"bo has an allergy", "zoë has an allergy"}
