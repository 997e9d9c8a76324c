"""Each reader gives all the text that a person sees, and names what it left out."""

import base64
import io
from datetime import datetime, timedelta
from email.message import EmailMessage
from pathlib import Path

import docx
import openpyxl
import pptx
import pytest
from openpyxl.comments import Comment
from PIL import Image, ImageDraw, ImageFont

from bot.features.documents.formats import ParseFailed, read
from bot.features.documents.readers.number_formats import cell_text
from tests.documents import omitted, saved, text_of, zipped

SHARED = Path(__file__).parents[5] / "shared" / "data" / "files"
ODF = 'xmlns:office="o" xmlns:text="t" xmlns:table="b" xmlns:draw="d"'


def scan(words):
    page = Image.new("RGB", (900, 300), "white")
    ImageDraw.Draw(page).text((40, 100), words, "black", ImageFont.load_default(48))
    return page


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("lease-with-notes.docx", ["rises to 975 from 1 September", "six weeks", "QX-4471"]),
        ("rota-merged.xlsx", ["| Monday | Dishes |", "25%", "26:00"]),
        ("booking.eml", ["Réservation 5521", "Check-in is on 3 April from 15:00", "Rue Désirée"]),
        ("note.rtf", ["The café opens at 7:30 on Sundays"]),
        ("minutes.odt", ["fee is 42 a year"]),
        ("polish-cp1250.csv", ["Łucja", "Łódź"]),
    ],
)
def test_everyday_files(name, expected):
    if not SHARED.exists():
        pytest.skip("the shared files are not beside this checkout")
    assert [words for words in expected if words not in text_of(name, (SHARED / name).read_bytes())] == []


def test_word_gives_comments_margins_and_merged_cells_and_names_its_pictures():
    word = docx.Document()
    word.add_comment(word.add_paragraph("Rent is due.").runs, "On the first", author="Bo")
    word.sections[0].footer.paragraphs[0].text = "Ref 7"
    table = word.add_table(3, 2)
    for cell, text in zip(table._cells, ["Day", "Job", "Monday", "Bins", "", "Dishes"], strict=True):
        cell.text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    word.add_picture(io.BytesIO(saved(scan("x"), "PNG")))
    text = text_of("a.docx", saved(word))
    assert "Rent is due. [Bo: On the first]" in text and "Ref 7" in text and "| Monday | Dishes |" in text
    assert omitted("a.docx", saved(word)) == [("pictures", "")]


def test_a_sheet_gives_its_comments_and_names_formulas_without_results():
    book = openpyxl.Workbook()
    book.active.append(["Item", "Cost"])
    book.active.append(["Oak", "=1+1"])
    book.active["A2"].comment = Comment("Ask Bo", "Ana")
    assert "A2: Ask Bo" in text_of("a.xlsx", saved(book))
    assert omitted("a.xlsx", saved(book)) == [("formulas", "")]


@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [
        (0.255, "0%", "26%"),
        (0.1 + 0.2, "General", "0.3"),
        (1234.5, '#,##0.00\\ "zł"', "1,234.50 zł"),
        (-1234.5, "[$€-407]#,##0.00;[Red]\\(#,##0.00\\)", "(1,234.50)"),
        (-5, '_-"£"* #,##0_-', "-£5"),
        (501, "00000", "00501"),
        (5551234567, "(###) ###-####", "(555) 123-4567"),
        (2_500_000, '0.0,,"m"', "2.5m"),
        (5, 'General" kg"', "5 kg"),
        (0, '0.00;-0.00;"free"', "free"),
        (0, '_-* #,##0.00_-;-* #,##0.00_-;_-* "-"??_-;_-@_-', "-"),
        (7, ";;;", ""),
        (1500, '[>=1000000]0.0,,"m";[>=1000]0.0,"k";0', "1.5k"),
        (datetime(2027, 3, 1), "mmmm yyyy", "2027-03"),
        (datetime(2027, 3, 1, 9, 30), "hh:mm", "09:30"),
        (datetime(2027, 3, 1, 9, 30), "dd/mm/yyyy", "2027-03-01"),
        (datetime(2027, 3, 1, 9, 30), "dd/mm/yyyy hh:mm", "2027-03-01 09:30"),
        (timedelta(hours=26), "[h]:mm", "26:00"),
    ],
)
def test_a_cell_reads_as_the_sheet_shows_it(value, number_format, expected):
    assert cell_text(value, number_format) == expected


def test_slides_give_speaker_notes_and_charts():
    from pptx.chart.data import CategoryChartData

    deck, data = pptx.Presentation(), CategoryChartData()
    slide = deck.slides.add_slide(deck.slide_layouts[6])
    slide.notes_slide.notes_text_frame.text = "Mention the delay"
    data.categories = ["March"]
    data.add_series("Sales", [12])
    slide.shapes.add_chart(51, 0, 0, 10, 10, data)
    assert text_of("a.pptx", saved(deck)).split("\n")[-2:] == ["Mention the delay", "Sales March 12"]


def test_a_scan_is_read_and_pages_past_the_time_limit_are_named():
    pdf = saved(scan("Pay 14 pounds by 9 March"), "PDF")
    assert text_of("a.pdf", pdf) == "Pay 14 pounds by 9 March"
    mail = EmailMessage()
    mail.set_content("See attached")
    mail.add_attachment(pdf, "application", "pdf", filename="a.pdf")
    assert omitted("a.eml", mail.as_bytes(), seconds=0) == [("scans", "1")]


def test_an_email_gives_its_attachments_and_names_those_it_cannot_read():
    mail = EmailMessage()
    mail["Subject"] = "Łódź"
    mail.set_content("View this in a browser")
    mail.add_alternative("<p>Gate <b>7</b></p><footer>Ref 9</footer>", "html", charset="utf-16")
    mail.add_attachment("Kto;Ile\nŁucja;5\n".encode(), "text", "csv", filename="fees.csv")
    mail.add_attachment(bytes(range(256)), "application", "octet-stream", filename="key.bin")
    text = text_of("message.txt", mail.as_bytes())
    assert all(words in text for words in ("Subject: Łódź", "Gate 7", "Ref 9", "| Łucja | 5 |")) and "<" not in text
    assert omitted("a.eml", mail.as_bytes()) == [("attachment", "key.bin")]


def test_rich_text_keeps_its_code_page_and_its_notes():
    rtf = rb"{\rtf1\ansi\ansicpg1250{\header Ref 7\par}\'a3ucja pays{\footnote  in May}\par}"
    assert text_of("a.doc", rtf).split() == ["Łucja", "pays", "[in", "May]", "Ref", "7"]


def test_opendocument_gives_notes_merged_cells_and_slides():
    def document(body):
        return zipped(**{"content.xml": f"<office:document {ODF}><office:body>{body}</office:body></office:document>"})

    def row(*cells):
        return f"<table:table-row>{''.join(cells)}</table:table-row>"

    def cell(text, more=""):
        return f"<table:table-cell {more}><text:p>{text}</text:p></table:table-cell>"

    note = "<text:note><text:note-citation>1</text:note-citation><text:p>from May</text:p></text:note>"
    rows = row(cell("Day"), cell("Job")) + row(cell("Monday", 'table:number-rows-spanned="2"'), cell("Bins"))
    rows += row("<table:covered-table-cell/>", cell("Dishes"))
    sheet = f'<office:spreadsheet><table:table table:name="Rota">{rows}</table:table></office:spreadsheet>'
    assert text_of("a.odt", document(f"<text:p>Fee<text:s/>42{note}.</text:p>")) == "Fee 42 [from May]."
    assert text_of("a.ods", document(sheet)).endswith("| Monday | Dishes |")
    assert read("a.odp", document("<draw:page><text:p>Plan</text:p></draw:page>"), 9, 999)[2] == [
        ("slide", "1", "Plan")
    ]


def test_a_book_comes_in_reading_order_unless_it_is_locked():
    items = '<item id="a" href="a%201.xhtml"/><item id="b" href="b.xhtml"/>'
    book = {
        "META-INF/container.xml": '<c><rootfile full-path="x/p.opf"/></c>',
        "x/p.opf": f'<p><manifest>{items}</manifest><spine><itemref idref="b"/><itemref idref="a"/></spine></p>',
        "x/a 1.xhtml": "<html><body><p>Two</p><aside>A note</aside></body></html>",
        "x/b.xhtml": '<?xml version="1.0"?><html><body><p>One</p></body></html>',
    }
    assert text_of("a.epub", zipped(**book)) == "One\nTwo\nA note"
    with pytest.raises(ParseFailed, match="encrypted"):
        text_of("a.epub", zipped(**book, **{"META-INF/encryption.xml": '<e><CipherReference URI="x/b.xhtml"/></e>'}))


def test_neither_markup_nor_base64_is_stored_as_text():
    blob = base64.encodebytes(saved(scan("x"), "PNG")).decode()
    assert text_of("a.svg", b'<svg xmlns="s"><style>a{}</style><text>Exit <tspan>B</tspan></text></svg>') == "Exit B"
    assert (
        text_of("a.md", f"Plan ![](data:image/png;base64,{blob.replace(chr(10), '')}) ends".encode())
        == "Plan ![]() ends"
    )
    assert len(text_of("a.txt", f"Before\n{blob}After".encode())) < len(blob) / 4


async def test_kith_says_what_it_left_out(offline, tmp_path):
    word = docx.Document()
    word.add_paragraph("The fee is 42.")
    word.add_picture(io.BytesIO(saved(scan("x"), "PNG")))
    word.save(tmp_path / "fees.docx")
    assert "I left this out of fees.docx:\n\n• Its pictures." in (await offline(file=tmp_path / "fees.docx")).text
