import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.features.documents.formats import read
from memory.documents import Part
from memory.documents.differences import exact_differences

TERMS = "The lease runs for one year.\nThe tenant pays for water and heating.\n"
EVENT = "BEGIN:VCALENDAR\nBEGIN:VEVENT\nSUMMARY:Chor\nDTEND:20270412T{}0000Z\nEND:VEVENT\nEND:VCALENDAR"


def changes(old, new, name="a.txt"):
    pieces = (read(name, text.encode(), 100, 10**6)[2] for text in (old, new))
    return exact_differences(*([Part(place=which, text=text) for _, which, text in one] for one in pieces))


@pytest.mark.parametrize(
    ("name", "text", "old", "new"),
    [
        ("a.txt", "Advertisement: budget {}", "500", "5000"),
        ("a.txt", "Puls {} 60", "<", ">"),
        ("a.txt", "Updated: 10:30:{}", "00", "45"),
        ("a.txt", "Казнить{} нельзя помиловать", "", ","),
        ("a.txt", "Dose: 5 {}g", "m", "M"),
        ("a.txt", "Area: 10{} m", "2", "²"),
        ("a.txt", "Saldo: {}", "(500)", "500"),
        ("a.txt", "吃药\n{}喝水", "", "吃药\n"),
        ("a.md", "# C{}\nNotes", "", "#"),
        ("a.txt", "{}allow root\nport 22", "# ", ""),
        ("a.html", "<html><p>Shop</p><footer>Open until {}</footer>", "6", "8"),
        ("a.html", "<html><p>Shop</p><aside class='ad'>Budget {}</aside>", "500", "5000"),
        ("a.xml", "<rss><item><description>" + "word " * 200 + "{}</description></item></rss>", "yes", "no"),
        ("a.ics", EVENT, "18", "19"),
    ],
)
def test_any_change_to_an_upload_is_found(name, text, old, new):
    assert len(changes(text.format(old), text.format(new), name)) == 1


lines = st.lists(st.sampled_from(["Ana", "ana", "Bo", "Mo: Ana", "Mo: Bo", "周二", "-5", "5", "!"]), max_size=8)


@settings(max_examples=200)
@given(lines, lines)
def test_the_changes_account_for_every_line_and_only_the_same_text_has_none(old, new):
    found = exact_differences(*([Part(text="\n".join(side))] for side in (old, new)))
    assert bool(found) == (old != new)
    assert sorted([*old, *(one.new for one in found if one.new)]) == sorted([*new, *(o.old for o in found if o.old)])


def test_swapped_duties_are_each_paired_with_their_day():
    found = changes("Mon: Ana cooks\nTue: Bo cleans", "Mon: Bo cleans\nTue: Ana cooks")
    assert [(one.old[:3], one.new[:3]) for one in found] == [("Mon", "Mon"), ("Tue", "Tue")]


@pytest.mark.parametrize("watched", [False, True])
async def test_a_move_and_a_change_at_the_end_of_a_long_sentence_are_shown(offline, tmp_path, watched):
    (file := tmp_path / "lease.txt").write_text(f"{TERMS}Sign here\n{'and so on ' * 60}for 500")
    await offline(file=file)
    if watched:
        await offline("/watch lease")
    file.write_text(f"Sign here\n{TERMS}{'and so on ' * 60}for 900")
    told = (await offline(file=file)).text
    assert "“Sign here” now comes first" in told and "for 500" in told and "for 900" in told


async def test_a_long_comparison_is_paged_and_repeated_passages_are_all_kept(offline, tmp_path):
    for price in (1, 2):
        text = "".join(f"Room {number} costs {price}.\n" for number in range(30)) + TERMS * 40
        (file := tmp_path / "rooms.txt").write_text(text)
        told = (await offline(file=file)).text
    told += (await offline.press("More changes")).text + (await offline.press("More changes")).text
    assert all(f"Now: “Room {number} costs 2.”" in told for number in range(30))
    documents, scope = offline.kith.memory.documents, await offline.scope()
    assert (await documents.parts(scope, (await documents.list(scope))[0].id))[0].text == text
