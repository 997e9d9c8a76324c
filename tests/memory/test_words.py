import unicodedata
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.search.context import hits_for_prompt
from memory.text.matching import BLANK, Keywords
from memory.text.normalization import plain, without_full_stop
from memory.text.terms import RUN, index_terms, query_terms
from memory.types import Item


def is_found(query, text):
    present = set(index_terms(text))
    return all(not present.isdisjoint(forms) for forms in query_terms(query))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("मेरी बेटी दिल्ली में है", "मेरा बेटा दिल्ली में है"),
        ("ฉันชอบข้าว", "ฉันชอบขาว"),
        ("かきが好き", "かぎが好き"),
        ("tengo 40 años", "tengo 40 anos"),
        ("takes 2,5 mg", "takes 25 mg"),
        ("takes .5 mg", "takes 5 mg"),
        ("gates 1 2", "gates 12"),
        ("blood type A-", "blood type A"),
        ("limit < 5", "limit > 5"),
        ("costs ₹50", "costs ₩50"),
        ("Mia 👍", "Mia 👎"),
    ],
)
def test_marks_signs_and_digits_make_texts_differ(one, other):
    assert plain(one) != plain(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Große Straße.", "GROSSE STRASSE"),
        ("José", "Jose\u0301"),
        ("ｶｽﾃﾗ", "カステラ"),
        ("Zahn\u00adarzt", "zahnarzt!"),
    ],
)
def test_case_width_and_composition_do_not(one, other):
    assert plain(one) == plain(other)


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ("my mum", "Mother lives in Leeds"),
        ("kids", "I have two children"),
        ("pictures", "a photo of the flat"),
        ("Strasse", "Ich wohne in der Straße"),
        ("Jose Nunez", "My therapist is José Núñez"),
        ("Søren Łukasz", "soren and lukasz"),
        ("Nüsse", "Der Kuchen ist mit Nüssen"),
        ("Mueller", "Das ist Frau Müller"),
        ("alergia", "tiene alergias"),
        ("ecole", "elle va à l'école"),
        ("мама", "позвонить маме"),
        ("قهوة", "أمي تحب القَهْوَة"),
        ("बेटी", "मेरी बेटी दिल्ली में है।"),
        ("しりとり", "週末にしりとりをして遊んだ"),
        ("猫", "我有一只小猫"),
        ("花生过敏", "她对花生严重过敏"),
        ("ถั่ว", "ฉันแพ้ถั่วลิสงมาก"),
        ("카스테라", "어머니는 카스테라를 좋아해요"),
        ("42", "locker ४२"),
    ],
)
def test_search_and_erasure_find_the_same_forms(words, text):
    assert is_found(words, text) and Keywords.of(words).occur_in(text)


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ("बेटी", "मेरा बेटा दिल्ली में है"),
        ("hija", "mi hijo vive en Lima"),
        ("María", "Mario vive en Lima"),
        ("pet", "Peter is in the garden"),
        ("tea", "the team is here"),
        ("Will Smith", "Anna Smith called"),
        ("vitamin A", "I take vitamin D"),
        ("hepatitis a", "hepatitis B jab"),
        ("the IT desk", "my desk is tidy"),
        ("cans", "I can swim"),
        ("かぎ", "かきが好き"),
        ("王小明", "小李明天去见王老师"),
    ],
)
def test_another_word_is_no_match(words, text):
    assert not Keywords.of(words).occur_in(text)


@pytest.mark.parametrize(("words", "text"), [("Will", "Will is my cousin"), ("🍆", "we grow 🍆 here"), ("我", "我来")])
def test_a_stop_word_or_a_sign_is_looked_for_when_it_is_all_there_is(words, text):
    assert Keywords.of(words).occur_in(text)


def test_only_the_words_are_blanked():
    assert (
        Keywords.of("Nuss カステラ").blanked("Kuchen mit Nüssen und カステラを") == f"Kuchen mit {BLANK} und {BLANK}を"
    )


letters = st.characters(categories=["L", "M", "N"], max_codepoint=0xD7FF)
any_words = st.lists(st.text(letters, min_size=1, max_size=6), min_size=1, max_size=5)


@given(any_words, st.sampled_from([" ", ", ", "\n", "。"]), st.sampled_from(["NFC", "NFD"]))
def test_a_text_holds_each_of_its_words_until_that_is_blanked(words, between, form):
    text = between.join(words)
    for word in RUN.findall(text):
        keywords = Keywords.of(unicodedata.normalize(form, word))
        assert keywords.occur_in(text) and is_found(word, text)
        assert not keywords.occur_in(keywords.blanked(text))


@pytest.mark.parametrize("stop", ["", ".", "。", "।", "۔", "..."])
def test_a_full_stop_of_any_script_is_left_off_a_sentence_that_is_quoted(stop):
    assert without_full_stop(f"Dr. Rao, 2.5 mg{stop}") == "Dr. Rao, 2.5 mg"


@pytest.mark.parametrize(
    ("written", "same", "other"), [("10⁴ l", "10^4 l", "104 l"), ("1½ tablets", "1 1⁄2 tablets", "11⁄2 tablets")]
)
def test_a_raised_digit_or_a_fraction_is_no_part_of_the_number_before_it(written, same, other):
    assert plain(same) == plain(written) != plain(other)


def test_a_weak_hit_in_a_table_keeps_its_headers():
    rows = "".join(f"\n| Bill {number} | 600 | 61{number} |" for number in range(15))
    text = f"[budget.xlsx] | Bill | Planned | Paid |{rows}\n| Gas | 600 | 640 |"
    hit = Item(id="1", kind="passage", text=text, at=datetime(2027, 3, 1, tzinfo=UTC))
    assert [each.text for each in hits_for_prompt([hit], "gas", [], 4000)] == [text]
