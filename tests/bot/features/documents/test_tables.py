"""A table keeps its rows, and a row that a search finds comes with the table's headers."""

import pytest

from memory.documents import Part
from memory.documents.splitting import split
from tests.documents import SAMPLES, text_of


def found_with(words, table):
    passages = split([Part(text=text_of("a.csv", table.encode()))])
    assert split([Part(text="".join(each.text for each in passages))]) == passages  # An export keeps only this text.
    return next(each.table_context + each.text for each in passages if words in each.text)


def rows(form, count=60):
    return "".join(f"{form.format(number)}\n" for number in range(100, 100 + count))


async def test_the_figures_of_everyday_sheets_can_be_read_from_what_a_search_finds(offline, tmp_path):
    (long := tmp_path / "meters.csv").write_text("Flat,Reading,Owed\n" + rows("Flat {0},7{0},0") + "Attic,5,88\n")
    for file in (*SAMPLES.glob("two-*.xlsx"), SAMPLES / "labels-down-the-side.xlsx", long):
        await offline(file=file)
    header = "| Bill | 2026 | 2026 | 2027 | 2027 |\n| Bill | Planned | Paid | Planned | Paid |\n"
    for query, expected in {
        "How much is the rent?": ["| Landlord | Ms Okafor |\n| Rent | 975 |"],
        "What was paid for gas in 2026?": [f"{header}| Gas | 600 | 640 | 700 | 655 |"],
        "What does the car loan cost?": ["\n\n| Outgoings |\n| Bill | Cost | Months left |\n| Car loan | 310 | 14 |"],
        "What does the attic owe?": ["| Flat | Reading | Owed |\n…\n", "| Attic | 5 | 88 |"],
    }.items():
        best = (await offline(recall=query))["found"][0]["text"]
        assert all(part in best for part in expected), best


@pytest.mark.parametrize(
    ("above", "top"),
    [
        ("Bills\n\nName,Cost,Left\n", "| Bills |\n| Name | Cost | Left |"),
        ("Bill,2026,,2027,\n,Due,Paid,Due,Paid\n", "| Bill | 2026 |  | 2027 |\n|  | Due | Paid | Due | Paid |"),
        ("Name,Dose,Gap\n,mg,hours\n", "| Name | Dose | Gap |\n|  | mg | hours |"),
    ],
)
def test_a_late_row_comes_with_the_top_of_its_own_table(above, top):
    assert found_with("Loan 159", above + rows("Loan {0},{0},3")).startswith(f"{top}\n…\n")


def test_a_cell_of_a_wide_table_comes_with_its_column_and_its_row():
    header, cells = (",".join(form.format(at) for at in range(1, 61)) for form in ("Week {}", "cover {}"))
    passage = found_with("[BI] cover 60", f"Name,{header}\nAna,{cells}\n")
    assert "[BI] Week 60" in passage and "| [A] Ana | …" in passage and len(passage) <= 600


async def test_a_column_of_passwords_is_sealed(offline, tmp_path, everything_stored):
    (file := tmp_path / "logins.csv").write_text("Site,Password,Note\nBank,hunter2x,old\n\nMail,zebra77q,new\n")
    await offline(file=file)
    stored = await everything_stored()
    assert "| mail |" in stored and "hunter2x" not in stored and "zebra77q" not in stored
