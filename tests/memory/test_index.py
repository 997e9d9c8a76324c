from datetime import UTC, datetime, timedelta
from math import log1p

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory import LogMessage, Scope
from memory.search.index import Index, prepare
from memory.search.ranking import Query, match
from memory.search.store import UNFILED, SearchDocument

START = datetime(2027, 1, 1, tzinfo=UTC)
PETS = ["cat", "dog", "hen", "fox"]


def row(key, thread, minutes, stamp, text="hi"):
    listing = SearchDocument(str(key), str(key), "message", text, START + timedelta(minutes=minutes), thread=thread)
    return {"key": listing.key, "listing": listing.stored(), "stamp": str(stamp), "revision": UNFILED}


@given(st.lists(st.lists(st.integers(0, 25), max_size=6), max_size=8))
def test_rows_are_linked_in_the_order_of_their_times_however_they_arrive(batches):
    index, keys = Index(None, "model"), {key for batch in batches for key in batch}
    for stamp, batch in enumerate(batches):  # a key that comes again replaces its row
        index.extend(prepare([row(key, "ab"[key % 2], 7 * key, stamp) for key in batch]))
        index.link()
    for key in keys:
        thread = sorted(other for other in keys if other % 2 == key % 2)
        place, at = thread.index(key), index.row_of(str(key))
        beside = {way: [int(index.listings[one].key) for one in index.beside(at, way)] for way in ("previous", "next")}
        assert beside == {"previous": thread[:place][::-1], "next": thread[place + 1 :]}


async def test_a_space_too_large_for_one_read_is_loaded_whole_and_kept_current(memory, open_memory):
    ana = Scope("ana")

    def said(numbers):
        return [
            LogMessage(conversation="c", message_id=str(n), text=f"parcel p{n}x", role="assistant") for n in numbers
        ]

    other = await open_memory()
    for numbers in (range(700), range(700, 1300)):
        await memory.log.observe(ana, *said(numbers))
        for number in (0, numbers[-1]):
            assert (await other.recall(ana, f"p{number}x", "fast"))[0].text == f"parcel p{number}x"
        assert (
            len(await other.said_between(ana, START - timedelta(days=999), START + timedelta(days=999))) == numbers.stop
        )


async def test_an_index_that_is_dropped_keeps_its_vectors(open_memory, store):
    memory = await open_memory(index_bytes=20_000)
    for person in "abcde":
        await memory.log.observe(Scope(person), LogMessage(conversation="c", message_id="1", text="I keep bees."))
        await memory.recall(Scope(person), "honey", "fast")
    assert memory.index_bytes <= 20_000
    await memory.close()
    assert await store.database.catalogue.count_documents({"space": "person:a", "vector": {"$exists": True}}) == 1


async def test_a_message_that_was_expected_is_embedded_once(memory, ana, monkeypatch):
    network, embedded = await memory.encoder.network(), []
    embed = network.embed
    monkeypatch.setattr(network, "embed", lambda texts: embedded.extend(texts) or embed(texts))
    await ana.writes("I keep bees.")
    memory.expect("I keep bees.")
    await ana.context("I keep bees.")
    assert embedded == ["I keep bees."]


@given(st.lists(st.lists(st.lists(st.sampled_from(PETS), min_size=1), min_size=1), min_size=1, max_size=3), st.data())
def test_words_are_matched_across_indexes_with_the_rarer_counting_for_more(spaces, data):
    sought, texts = data.draw(st.lists(st.sampled_from(PETS))), [text for space in spaces for text in space]
    snapshots = []
    for space in spaces:
        index = Index(None, "model")
        index.extend(prepare([row(key, "a", key, 0, " ".join(text)) for key, text in enumerate(space)]))
        index.link()
        snapshots.append(index.snapshot())
    matches = match(snapshots, Query([(pet,) for pet in set(sought)], None))

    def weight(pet):
        holders = sum(pet in text for text in texts)
        return 1 + log1p((len(texts) - holders + 0.5) / (holders + 0.5) if holders else len(texts) / 1.5)

    shares = {pet: weight(pet) / sum(map(weight, set(sought))) for pet in sought}
    assert matches.coverage.tolist() == pytest.approx([sum(shares.get(pet, 0) for pet in set(text)) for text in texts])
    assert (matches.keywords > 0).tolist() == [not set(text).isdisjoint(sought) for text in texts]
