"""Whatever was remembered can be found, and is gone after any of its words is forgotten. Nobody else's data changes."""

import asyncio
import unicodedata

import bson
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memory import Scope
from memory.text.normalization import fold, unaccented

ALPHABETS = {
    "Latin": "abcdeghimnorstuäöüßéèñçłøışABÄÉ",
    "Cyrillic": "абвгдеёийклмнорстМ",
    "Greek": "αάβγδεέηλμοσςΣ",
    "Hebrew": "אבגדהלמשת",
    "Arabic": "ابتجدرسكلمنهوي",
    "Hangul": "가나다라엄마를는",
    "Han": "猫花生过敏钥匙母亲我的",
    "Kana": "しりとがきカステラー",
    "Thai": "กขคงดนมย",
    "Digits": "0123456789",
}
devanagari = st.lists(
    st.tuples(st.sampled_from("कबटरलम"), st.sampled_from(["", *"ािीेों"])).map("".join), min_size=1, max_size=3
)
words = st.one_of(
    *(st.text(letters, min_size=1, max_size=7) for letters in ALPHABETS.values()), devanagari.map("".join)
)
spellings = st.sampled_from(
    [str, str.upper, lambda word: unicodedata.normalize("NFD", word), lambda word: unaccented(fold(word))]
)


async def test_it_holds_in_any_script(memory, store):
    memory.reader, loop, ana, bo = None, asyncio.get_running_loop(), Scope("ana"), Scope("bo")

    async def rows_of(person):
        names = sorted(await store.database.list_collection_names())
        return [await store.database[name].find({"space": f"person:{person}"}).to_list() for name in names]

    async def forget(words):
        preview = await memory.eraser.preview(ana, words)
        await memory.eraser.erase(ana, preview.erasure)
        assert not await memory.eraser.finds_more(ana, preview.erasure)
        return [fact.text for fact in preview.facts]

    async def check(text, as_said, word):
        for scope in (ana, bo):
            await memory.remember(scope, text)
        await memory.index_pending(bo)
        before = bson.encode({"rows": await rows_of("bo")})
        assert text in [item.text for item in await memory.recall(ana, word, "fast")]

        [gone] = await forget(word)
        left = [line for fact in await memory.facts.list(ana) for line in fact.text.splitlines()]
        assert sorted(gone.splitlines() + left) == sorted(text.splitlines())
        assert not any(as_said in line.split() for line in left)
        for line in left:
            await forget(line)
        assert not [row for rows in await rows_of("ana") for row in rows if row.keys() & {"text", "listing"}]
        assert not await memory.recall(ana, text)
        assert bson.encode({"rows": await rows_of("bo")}) == before

    @settings(max_examples=40, suppress_health_check=[HealthCheck.too_slow])
    @given(st.lists(words, min_size=1, max_size=5), st.sampled_from([" ", ", ", "、", "\n"]), spellings, st.data())
    def for_any_text(said, between, spelling, data):
        word = data.draw(st.sampled_from(said))
        asyncio.run_coroutine_threadsafe(check(between.join(said), word, spelling(word)), loop).result()

    await asyncio.to_thread(for_any_text)
