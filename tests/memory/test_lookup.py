from datetime import UTC, datetime

import pytest

from memory import Fact
from memory.consolidation.tidying import redated
from memory.documents.differences import Difference
from memory.pages import PageLine
from memory.pages.editing import matched
from memory.text.lookup import look_up

THINGS = ["milk", "oat milk", "vitamin D", "Müsli", "team lunch", "看牙医", "买菜", "दाल", "молоко", "🥛"]


@pytest.mark.parametrize(
    ("said", "exact", "near"),
    [
        ("MILK", ["milk"], []),
        ("the oat milk", ["oat milk"], []),
        ("musli", ["Müsli"], []),
        ("牙医", ["看牙医"], []),
        ("молока", ["молоко"], []),
        ("🥛", ["🥛"], []),
        ("vitamin A", [], ["vitamin D"]),
        ("soy milk", [], ["milk", "oat milk"]),
        ("малоко", [], ["молоко"]),
        ("去买菜", [], ["买菜"]),
        ("दिल", [], []),
        ("tea", [], []),
        ("", [], []),
    ],
)
def test_words_match_exactly_or_only_nearly(said, exact, near):
    found = look_up(said, THINGS, lambda thing: [thing])
    assert (list(found.exact), list(found.near)) == (exact, near)


@pytest.mark.parametrize(
    ("old", "new", "text"),
    [
        ("Has a dog", "Has a black dog", "Has a black dog"),
        ("Has a letter to Tom", "Has a long letter from Tom", "Has a letter to Tom; Has a long letter from Tom"),
        ("Ana ayuda a Tom", "Tom ayuda a Ana hoy", "Ana ayuda a Tom; Tom ayuda a Ana hoy"),
    ],
)
async def test_a_refinement_drops_the_old_wording_only_if_it_repeats_it(ana, reader, old, new, text):
    reader.finds(new, "refines", old)
    await ana.says(old)
    await ana.says(new)
    assert [said for said, status in (await ana.facts()).items() if status == "current"] == [text]


@pytest.mark.parametrize(
    ("text", "dated"),
    [
        ("Reads USA Today", None),
        ("Tomorrow Never Dies is the best", None),
        ("然后天气变冷了", None),
        ("Flies tomorrow", "Flies on 11 March 2027"),
        ("Tomorrow Tom flies", "On 11 March 2027 Tom flies"),
        ("我后天出差", "我2027年3月12日出差"),
    ],
)
def test_only_a_word_that_means_a_day_becomes_a_date(text, dated):
    now = datetime(2027, 3, 10, tzinfo=UTC)
    fact = Fact(text=text, id="1", version="1", person="ana", valid_from=now, learned_at=now)
    assert [one.text for one in redated(fact, "UTC", now)[1:]] == ([dated] if dated else [])


@pytest.mark.parametrize(
    ("edited", "replaces"),
    [("- Tom likes golf", None), ("- 汤姆只喝咖啡 *(Ana, 2027-03-10)*", ("tea",))],
)
def test_an_edited_line_replaces_a_claim_only_if_it_keeps_its_evidence(edited, replaces):
    written, _ = matched([PageLine(text="- Tom likes tea *(Ana, 2027-03-10)*", derived_from=("tea",))], edited)
    assert [one.replaces and one.replaces.derived_from for one in written] == [replaces]


def test_a_change_is_carried_over_by_whole_words_in_any_script():
    change = Difference("Доставка будет в мае утром", "Доставка будет в июне утром")
    assert change.carried_into("Дуб привезут в мае утром") == "Дуб привезут в июне утром"
    assert change.carried_into("Встреча в трамвае утром") is None
