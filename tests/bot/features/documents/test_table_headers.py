"""A row is shown whole, on its own line, and under every row above it that could be its header."""

import pytest
from openpyxl import Workbook
from openpyxl.styles import Font

from memory.documents import Part
from memory.documents.splitting import outline, split
from memory.documents.table_excerpts import table_excerpt
from memory.documents.tables import with_secrets_labelled
from tests.documents import saved, text_of

NAMES, DOSES = ["Ana", "Tom", "Mía"], ["1 tablet", "none", "2 tablets"]
INCOME = [["Income", "Planned", "Received"], *([f"Job {at}", 1000 + at, 1100 + at] for at in range(30))]
LOANS = [[f"Loan {at}" if at != 35 else "Van", 2000 + at, 300 + at] for at in range(40)]
DEBTS = ["Debts", "Owed", "Paid off"]


def turns(name, values, numbers):
    return [[f"{name} {at}", *(values[(at + step) % 3] for step in range(3))] for at in numbers]


def workbook(rows, bold=None):
    book = Workbook()
    for number, row in enumerate(rows, 1):
        book.active.append(row or [None])
        for cell in book.active[number] if row == bold else ():
            cell.font = Font(bold=True)
    return saved(book)


def line(row):
    return f"| {' | '.join(map(str, row))} |"


def passages_of(rows, bold=None):
    passages = split([Part(text=text_of("a.xlsx", workbook(rows, bold)))])
    assert split([Part(text="".join(each.text for each in passages))]) == passages  # An export keeps only this text.
    return passages


def shown_above(row, passages):
    """Returns the rows that the shortest excerpt has above this one."""
    passage = next(each for each in passages if line(row) in each.text)
    lines = table_excerpt(f"[a] {passage.table_context}{passage.text}", row[0], 1).removeprefix("[a] ").splitlines()
    return [each for each in lines[: lines.index(line(row))] if each.startswith("|")]


@pytest.mark.parametrize(
    ("between", "header"),
    [
        ([], DEBTS),
        ([[]], DEBTS),
        ([["What we owe"]], DEBTS),
        ([], ["Debts", 2026, 2027]),
        ([], ["Debts", "2027-01-31", "2027-02-28"]),
        ([[]], ["Debts", "3 months", "6 months"]),
        ([], ["债务", "欠款", "已还"]),
    ],
)
def test_each_row_of_a_second_table_has_its_own_header_nearest(between, header):
    for length in range(20, 32, 2):  # The header falls at different places in a passage.
        passages = passages_of([*INCOME[:length], *between, header, *LOANS])
        for row in LOANS:
            assert [each for each in shown_above(row, passages) if "| Loan " not in each][-1] == line(header)
        assert shown_above(INCOME[15], passages) == [line(INCOME[0])]


@pytest.mark.parametrize(
    ("header", "values", "between"),
    [
        (["Week", "Bins", "Cooking", "Dog"], NAMES, [[]]),
        (["Medicine", "Morning", "Noon", "Night"], DOSES, [[], ["As needed"]]),
        (["Medicine", "Morning", "Noon", "Night"], DOSES, [[], ["As needed"], []]),
    ],
)
def test_a_table_of_words_keeps_its_header_after_a_gap(header, values, between):
    later = turns("Row", values, range(120, 160))
    passages = passages_of([header, *turns("Row", values, range(100, 120)), *between, *later])
    expected = [line(row) for row in (header, *between) if row]
    for row in later:
        assert [each for each in shown_above(row, passages) if "| Row " not in each] == expected
    assert line(later[0]) not in shown_above(later[-4], passages)


@pytest.mark.parametrize("is_bold", [True, False])
def test_a_second_table_of_words_is_found_by_bold_type_or_a_gap(is_bold):
    first, second = ["Week", "Bins", "Cooking", "Dog"], ["Trip", "Drives", "Packs", "Pays"]
    trips = turns("Trip", NAMES, range(40))
    rows = [first, *turns("Week", NAMES, range(30)), *([] if is_bold else [[]]), second, *trips]
    assert shown_above(trips[-2], passages_of(rows, second if is_bold else None)) == [line(first), line(second)]


def test_many_subheadings_do_not_crowd_out_the_header_of_a_second_table():
    groups = [row for at in range(0, 40, 2) for row in ([], [f"Bank {at}"], *LOANS[at : at + 2])]
    above = shown_above(LOANS[35], passages_of([*INCOME, DEBTS, *groups]))
    assert above[:2] == [line(INCOME[0]), line(DEBTS)] and above[-2] == "| Bank 34 |" and "| Bank 10 |" not in above


def test_a_password_under_a_late_header_is_labelled():
    text = text_of("a.xlsx", workbook([*INCOME, ["Site", "Password", "Note"], ["Bank", "hunter2x", "old"]]))
    assert "| Bank | Password: hunter2x | old |" in with_secrets_labelled(text)


def test_a_summary_has_no_rows():
    table, sentence = text_of("a.xlsx", workbook(INCOME)), "The household budget is agreed each January."
    alone, with_prose = (
        outline("money.xlsx", split([Part(text=text)]), []) for text in (table, f"{table}\n{sentence}")
    )
    assert (alone.summary, alone.points, alone.topic) == ("", (), ("Money",))
    assert (with_prose.summary, [point.text for point in with_prose.points]) == (sentence, [sentence])


async def test_replies_show_the_matching_row_under_its_headers(offline, tmp_path):
    (file := tmp_path / "money.xlsx").write_bytes(workbook([*INCOME, DEBTS, *LOANS]))
    assert "|" not in (await offline(file=file)).text + (await offline("/documents money")).text
    for question in ("/recall van", "How much is owed on the van?"):
        lines = [each.strip() for each in (await offline(question)).text.splitlines()]
        rows = [each for each in lines if "|" in each]
        assert rows[:3] == [line(INCOME[0]), line(DEBTS), "| Van | 2035 | 335 |"], lines


async def test_a_model_reads_each_row_on_its_own_line(talk, model, tmp_path):
    (file := tmp_path / "money.xlsx").write_bytes(workbook([*INCOME, DEBTS, *LOANS]))
    await talk(file=file)
    await talk("How much is owed on the van?")
    request = str(model.asked("chat")[-1])
    assert all(f"\\n  > {line(row)}\\n" in request for row in (DEBTS, LOANS[35]))


async def test_the_headers_that_later_passages_repeat_are_erased_with_their_document(
    offline, tmp_path, everything_stored
):
    for user, header in (("ana", "Schuldenübersicht"), ("bo", "Einnahmenübersicht")):
        (file := tmp_path / f"{user}.xlsx").write_bytes(workbook([[header, "Soll", "Ist"], *LOANS]))
        await offline(file=file, user=user)
    assert await offline.store.database.passages.count_documents({"table_context": {"$regex": "Schulden"}})
    await offline("/forget Schuldenübersicht")
    await offline.press("Forget")
    stored = await everything_stored()
    assert ("schulden" in stored, "einnahmenübersicht" in stored) == (False, True)
