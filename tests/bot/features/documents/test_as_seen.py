"""What is struck out, hidden, stacked or empty must not change what the rest of a document says."""

from datetime import UTC, date, datetime

import docx
import openpyxl
import pytest

from bot.features.documents.formats import ParseFailed
from bot.features.letters.sentences import lines_in
from tests.documents import omitted, saved, text_of, zipped

MARK = "[struck-out text]"
PROSE = b"the committee agreed to paint the hall"


def word_text(content):
    xml = f'<w:document xmlns:w="w" xmlns:m="m"><w:body><w:p>{content}</w:p></w:body></w:document>'
    return text_of("a.docx", zipped(**{"word/document.xml": xml}))


def run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def pdf_text(*pages):
    kids = b" ".join(b"%d 0 R" % (3 + 2 * at) for at in range(len(pages)))
    fonts = b"/F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>/F2<</Type/Font/Subtype/Type1/BaseFont/OpenSymbol>>"
    pdf = b"%%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj 2 0 obj<</Type/Pages/Kids[%s]/Count %d>>endobj\n"
    pdf %= kids, len(pages)
    for at, drawn in enumerate(pages):
        pdf += (
            b"%d 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 600]/Resources<</Font<<%s>>>>/Contents %d 0 R>>"
            b"endobj\n%d 0 obj<</Length %d>>stream\n%s\nendstream endobj\n"
        ) % (3 + 2 * at, fonts, 4 + 2 * at, 4 + 2 * at, len(drawn), drawn)
    return text_of("a.pdf", pdf + b"trailer<</Root 1 0 R>>")


def words(x, y, text, size=12, font=1):
    return b"BT /F%d %d Tf %d %d Td (%s) Tj ET " % (font, size, x, y, text)


def line(*ends):
    return b"0.5 w %d %d m %d %d l S " % ends


def cells(*rows, xs=(20, 120, 220)):
    placed = ((x, 500 - 20 * at, text) for at, row in enumerate(rows) for x, text in zip(xs, row, strict=True))
    return b"".join(words(*each) for each in placed if each[2])


def test_struck_out_text_leaves_a_mark_but_a_deletion_or_hidden_text_leaves_none():
    word = docx.Document()
    word.add_paragraph("Stop taking: ").add_run("ibuprofen").font.strike = True
    word.add_paragraph("Warfarin 3 mg at night.")
    expected = f"Stop taking: {MARK}\nWarfarin 3 mg at night."
    assert text_of("a.docx", saved(word)) == expected
    assert text_of("a.md", b"Stop taking: ~~ibuprofen~~\n\nWarfarin 3 mg at night.") == expected
    assert (
        text_of("a.rtf", rb"{\rtf1 Stop taking: {\strike ibu}{\strike\b profen}\par Warfarin 3 mg at night.}")
        == expected
    )
    struck = words(20, 500, b"Stop taking:") + words(88, 500, b"ibuprofen") + line(88, 504, 139, 504)
    assert pdf_text(struck + words(20, 485, b"warfarin")) == f"Stop taking: {MARK}\nwarfarin"
    gone = f"<w:del>{run('5 ', '<w:strike/>')}</w:del>{run('6 ', '<w:strike/><w:vanish/>')}"
    assert word_text(run("Take ") + gone + run("2")) == "Take 2"


def test_a_struck_out_row_of_a_web_page_keeps_its_table():
    page = b"<table><tr><td>A<td>B<td>C<tr style='text-decoration:line-through'> <td><b>1</b> mg<td><td>3</table>"
    assert text_of("a.html", page) == f"| A | B | C |\n| {MARK} |"


def test_a_pdf_drops_the_footnote_of_a_struck_out_clause():
    body = words(20, 500, b"Rent") + words(46, 504, b"1", 7) + words(20, 480, b"Cleaning") + words(68, 484, b"2", 7)
    body += words(20, 460, b"Keys") + words(47, 464, b"3", 7) + line(20, 484, 68, 484) + line(68, 486, 72, 486)
    notes = [b"1 Includes water.", b"2 The fee is 180 pounds,", b"paid in cash.", b"3 Two sets."]
    body += words(20, 440, b"2 dogs may stay.") + b"".join(
        words(20, 90 - 11 * at, note, 9) for at, note in enumerate(notes)
    )
    assert pdf_text(body) == f"Rent^1\n{MARK}\nKeys^3\n2 dogs may stay.\n1 Includes water.\n{MARK}\n3 Two sets."


UPRIGHT = b"".join(line(x, 515, x, 455) for x in (18, 118, 218, 318))


@pytest.mark.parametrize(
    "rules",
    [
        b"",
        UPRIGHT + b"".join(line(18, y, 318, y) for y in (515, 495, 475, 455)),
        UPRIGHT + b"".join(line(18, y, 318, y) for y in (515, 495, 455)),
        b"".join(b"%d %d 100 20 re S " % (x, y) for x in (18, 118, 218) for y in (495, 475, 455)),
    ],
    ids=["gaps", "grid", "columns", "boxes"],
)
@pytest.mark.parametrize("turn", [b"", b"0 1 -1 0 600 0 cm "], ids=["upright", "sideways"])
def test_a_pdfs_table_keeps_an_evening_dose_in_the_evening(rules, turn):
    table = cells((b"Medicine", b"Morning", b"Evening"), (b"Digoxin", b"", b"125 mcg"), (b"Metformin", b"", b"500 mg"))
    assert pdf_text(turn + words(20, 560, b"Doses") + table + rules + words(20, 430, b"ask Bo")) == (
        "Doses\n| Medicine | Morning | Evening |\n| Digoxin |  | 125 mcg |\n| Metformin |  | 500 mg |\n\nask Bo"
    )


def test_a_strike_in_a_pdfs_table_is_no_ruled_line():
    table = cells((b"Child", b"Old fee", b"New fee"), (b"Mia", b"40", b"45"), (b"Leo", b"30", b"")) + UPRIGHT
    table += b"".join(line(18, y, 318, y) for y in (515, 495, 475, 455)) + line(120, 484, 134, 484)
    assert pdf_text(table) == f"| Child | Old fee | New fee |\n| Mia | {MARK} | 45 |\n| Leo | 30 |"


def test_rows_that_share_a_ruled_box_stay_apart():
    rows = [(b"Medicine", b"Morning", b"Evening"), (b"Digoxin", b"1", b""), (b"Iron", b"", b"2")]
    table = cells(*rows, (b"Zinc", b"3", b""), (b"Statin", b"", b"4"))
    table += b"".join(line(x, 515, x, 415) for x in (18, 118, 218, 318))
    table += b"".join(line(18, y, 318, y) for y in (515, 495, 455, 415))
    assert pdf_text(table).split("\n")[1:] == [
        "| Digoxin | 1 |",
        "| Iron |  | 2 |",
        "| Zinc | 3 |",
        "| Statin |  | 4 |",
    ]


def test_a_pdfs_table_keeps_its_columns_over_the_page():
    first = cells((b"Medicine", b"Morning", b"Evening"), (b"Digoxin", b"1", b""))
    second = cells((b"Metformin", b"", b"2"), (b"Iron", b"", b"3"))
    assert pdf_text(first, second).endswith("| Medicine | Morning | Evening |\n| Metformin |  | 2 |\n| Iron |  | 3 |")


def test_figures_that_are_set_to_the_right_stay_under_their_headings():
    table = cells((b"Item", b"Out", b"In")) + words(20, 480, b"Rent") + words(180, 480, b"900")
    table += words(20, 460, b"Pay") + words(280, 460, b"2000")
    assert pdf_text(table) == "| Item | Out | In |\n| Rent | 900 |\n| Pay |  | 2000 |"


@pytest.mark.parametrize(
    "page",
    [
        b"".join(words(x, 500 - 14 * at, PROSE) for x in (20, 300) for at in range(12)),
        cells(*[(PROSE, PROSE)] * 12, xs=(20, 300)),
        cells(*[(PROSE, PROSE)] * 12, xs=(20, 300)) + b"10 260 560 260 re S " + line(280, 260, 280, 520),
        cells((b"1.", b"Keys"), (b"2.", b"Bins"), xs=(20, 60)),
    ],
    ids=["by column", "by line", "framed", "list"],
)
def test_prose_in_columns_and_a_list_are_no_tables(page):
    text = pdf_text(page)
    assert "|" not in text and (text.count(PROSE.decode()) == 24 or text == "1. Keys\n2. Bins")


def test_a_pdfs_micrograms_do_not_become_milligrams():
    assert (
        pdf_text(words(20, 500, b"5 mg or 25 ") + words(80, 500, b"m", font=2) + words(85, 500, b"g"))
        == "5 mg or 25 μg"
    )


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ([(3, 4), "÷", (1, 2)], "(3⁄4)÷(1⁄2)"),
        (["2", (1, 3), "+1", (3, 4)], "2 1⁄3+1 3⁄4"),
        (["6÷1", (1, 2)], "6÷(1 1⁄2)"),
        ([(1, 2), "x=", ("a", "b")], "(1⁄2)x=a/b"),
        ([(1, 2), (3, 4)], "(1⁄2)(3⁄4)"),
    ],
)
def test_an_equation_keeps_its_value_and_holds_no_date(parts, expected):
    def written(sign, fraction):
        return "".join(fraction.format(*map(sign.format, p)) if isinstance(p, tuple) else sign.format(p) for p in parts)

    office = written("<m:r><m:t>{}</m:t></m:r>", "<m:f><m:num>{}</m:num><m:den>{}</m:den></m:f>")
    assert word_text(f"<m:oMath>{office}</m:oMath>") == expected
    assert text_of("a.html", f"<math>{written('<mi>{}</mi>', '<mfrac>{}{}</mfrac>')}</math>".encode()) == expected
    assert lines_in(f"Calcule {expected}", datetime(2027, 1, 2, tzinfo=UTC), "GB") == []


def test_a_raised_number_a_slash_and_a_lowered_number_are_a_fraction():
    half = run("1", '<w:vertAlign w:val="superscript"/>') + run("/") + run("2", '<w:vertAlign w:val="subscript"/>')
    assert word_text(run("Bisoprolol 1") + half + run(" Tabletten")) == "Bisoprolol 1 1⁄2 Tabletten"
    page = b"1<sup>1</sup>&frasl;<sub>2</sub>, <sup>3/</sup><sub>4</sub>, "
    page += b"2<math><mfrac><mn>1</mn><mn>4</mn></mfrac></math>"
    assert text_of("a.html", page) == "1 1⁄2, 3⁄4, 2 1⁄4"
    assert lines_in("Bisoprolol 1 1⁄2 Tabletten", datetime(2027, 1, 2, tzinfo=UTC), "GB") == []


@pytest.mark.parametrize(
    ("markup", "is_read"),
    [
        ("<div style='max-height:0;overflow:hidden'>Voucher</div>", False),
        ("<script type='application/ld+json'>{}</script><span style='opacity:0.0'>Voucher</span>", False),
        ("<style>.pre{font-size:0px}</style><div class=pre>Voucher</div>", False),
        ("<div style='font-size:0'><div style='font-size:14px'>Voucher</div></div>", True),
        ("<div style='height:0;opacity:0.5'>Voucher</div>", True),
        ("<div style='opacity:0;animation:appear 1s forwards'>Voucher</div>", True),
        ("<script src=a.js></script><div style='opacity:0'>Voucher</div>", True),
    ],
)
def test_text_with_no_size_or_opacity_is_hidden(markup, is_read):
    mail = f"MIME-Version: 1.0\nContent-Type: text/html\n\n{markup}<p>Sofa".encode()
    assert text_of("a.eml", mail).split() == ["Voucher"] * is_read + ["Sofa"]


def test_a_cell_shows_a_fraction_and_a_date_without_its_year():
    shown = [
        (date(2027, 5, 9), "d-mmm", "9 May"),
        (date(2027, 5, 9), "ddd d", "9 Sunday"),
        (date(2027, 5, 9), "d/m/yy", "2027-05-09"),
        (1 / 3, "# ?/?", "1⁄3"),
        (-1.5, "# ??/??", "-1 1⁄2"),
        (1.5, "?/?", "3⁄2"),
        (2, "# ?/?", "2"),
        (0.5, '# ?/8" in"', "4⁄8 in"),
        (0.3, "# ?/10", "3⁄10"),
    ]
    book = openpyxl.Workbook()
    for row, (value, number_format, _) in enumerate(shown, 1):
        book.active.cell(row, 1, value).number_format = number_format
    assert text_of("a.xlsx", saved(book)).split("\n") == [text for _, _, text in shown]


@pytest.mark.parametrize("name", ["doses.xml", "doses.xls"])
def test_excels_xml_is_read_as_a_workbook(name):
    def cell(text, more="", kind="String"):
        return f'<Cell {more}><Data ss:Type="{kind}">{text}</Data></Cell>'

    space = "urn:schemas-microsoft-com:office:spreadsheet"
    book = f"""<?xml version="1.0"?><Workbook xmlns="{space}" xmlns:ss="{space}"><Styles>
        <Style ss:ID="old"><Font ss:StrikeThrough="1"/></Style><Style ss:ID="own" ss:Parent="old"/>
        <Style ss:ID="part"><NumberFormat ss:Format="#\\ ?/?"/></Style></Styles><Worksheet ss:Name="Doses"><Table>
        <Row>{cell("Day")}{cell("Dose", 'ss:MergeAcross="1"')}</Row><Row ss:Hidden="1">{cell("Secret")}</Row>
        <Row>{cell("2027-05-09T00:00:00.000", kind="DateTime")}
        {cell(1.5, 'ss:Index="3" ss:StyleID="part"', "Number")}</Row>
        <Row>{cell("Łódź")}{cell(5, 'ss:StyleID="own"')}{cell("<S>5</S> 10<Sup>4</Sup>")}</Row>
        </Table></Worksheet></Workbook>""".encode()
    assert text_of(name, book) == f"| Day | Dose | Dose |\n| 2027-05-09 |  | 1 1⁄2 |\n| Łódź | {MARK} | {MARK} 10^4 |"
    assert omitted(name, book) == [("hidden", ""), ("struck", "")]


def test_a_table_with_only_struck_out_cells_is_refused_for_that():
    with pytest.raises(ParseFailed, match="nothing_shown"):
        text_of("a.html", b"<table><tr><td><s>1</s><td><s>2</s></table>")


async def test_the_next_paragraph_does_not_take_the_place_of_struck_out_words(offline, tmp_path):
    (file := tmp_path / "gran.md").write_text("Stop taking: ~~ibuprofen~~\n\nWarfarin 3 mg at night.\n")
    await offline(file=file)
    for asked in ("What should Gran stop taking?", "/recall stop taking"):
        lines = (await offline(asked)).text.splitlines()
        assert [line for line in lines if line.endswith("Stop taking: [struck-out text]")], lines
