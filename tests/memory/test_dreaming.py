import pytest

from memory import Scope
from memory.consolidation import ConsolidationOptions
from memory.pages import MEMORY


async def test_a_duplicate_is_merged_under_the_stated_wording_and_undo_parts_them(memory, ana, reader):
    reader.reads("I probably play the oboe.", origin="inferred", subject="self", attribute="instrument")
    reader.reads("I play the oboe.", attribute="instrument")
    await ana.says("I probably play the oboe.")
    await ana.says("I play the oboe.")
    before = await ana.facts()
    reader.finds("I probably play the oboe.", "same", "I play the oboe.")

    assert (await memory.dreams.dream(ana.scope, ConsolidationOptions(judge=reader))).counts["merged"] == 1
    assert [(fact.text, fact.origin) for fact in await memory.facts.list(ana.scope)] == [("I play the oboe.", "stated")]
    await memory.dreams.undo(ana.scope)
    assert await ana.facts() == before


async def test_a_dream_that_is_cut_short_goes_on_where_it_stopped(memory, ana, reader):
    reader.reads("My sister lives in Porto.", entities=[{"name": "Porto"}])
    await ana.says("My sister lives in Porto.")
    pauses = []

    async def die_the_second_time():
        pauses.append(None)
        if len(pauses) == 2:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        await memory.dreams.dream(ana.scope, ConsolidationOptions(pause=die_the_second_time))
    await ana.says("My brother lives in Leeds.")
    assert (await memory.dreams.dream(ana.scope)).counts["read"] == 2
    assert len(await memory.pages.history(ana.scope, "wiki/Porto.md")) == 1
    assert await memory.dreams.dream(ana.scope) is None


async def test_a_fact_leaves_memory_md_when_it_ends_and_a_rooms_history_when_unshared(memory, ana, talker, reader):
    room = talker("ana", "family").scope
    [change] = await ana.says("I decided to move to Leeds.")
    await memory.facts.share(ana.scope, change.new.id, "family")
    for scope in (ana.scope, room):
        await memory.dreams.dream(scope)
        assert "Leeds" in (await memory.pages.get(scope, MEMORY)).text

    await memory.facts.unshare(ana.scope, change.new.id, "family")
    assert await memory.pages.history(room) == []
    await memory.edit(ana.scope, change.new.id, "I decided to move to Porto.")
    page = await memory.pages.get(ana.scope, MEMORY)
    assert set(page.outdated) & set(page.lines[-1].derived_from)


async def test_a_page_that_leaves_out_older_claims_says_so(memory, monkeypatch):
    monkeypatch.setattr("memory.consolidation.wiki.MOST_CLAIMS", 2)
    ana, said = Scope("ana"), []
    for who in ("sister", "aunt", "uncle"):
        await memory.remember(ana, f"My {who} lives in Porto")
        await memory.dreams.dream(ana)
        said.append("left out" in "".join(page.text for page in await memory.pages.list(ana, "wiki")))
    assert said == [False, False, True]
