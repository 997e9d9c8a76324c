from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from memory import LogMessage, Scope
from memory.search.index import Index, prepare
from memory.search.store import UNFILED, SearchDocument

START = datetime(2027, 1, 1, tzinfo=UTC)


def row(key, thread, minutes, stamp):
    listing = SearchDocument(str(key), str(key), "message", "hi", START + timedelta(minutes=minutes), thread=thread)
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
