import io
import sys
import zipfile

import docx
import openpyxl
import pptx
import pypdfium2
import pytest
from docx.oxml import OxmlElement

from bot.features.documents.formats import ParseFailed, read
from memory.text.noise import is_noise
from tests.documents import saved

LEASE = (
    b"%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj 2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
    b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]/Contents 4 0 R>>endobj\n"
    b"4 0 obj<</Length 36>>stream\nBT /F1 12 Tf 20 100 Td (Lease) Tj ET\nendstream endobj trailer<</Root 1 0 R>>"
)


def pieces(name, content, pages=1000, unpacked=10**8):
    return [(unit, which, text.strip()) for unit, which, text in read(name, content, pages, unpacked)[2]]


def blank_pdf(pages):
    pdf = pypdfium2.PdfDocument.new()
    for _ in range(pages):
        pdf.new_page(100, 100)
    return saved(pdf)


def test_each_format_gives_its_text_with_its_place():
    word, book, slides = docx.Document(), openpyxl.Workbook(), pptx.Presentation()
    word.add_paragraph("One")
    word.add_page_break()
    word.add_paragraph("Two")
    for row in (["Prices"], [], ["Item", "Cost"], ["Oak", 12]):
        book.active.append(row)
    slides.slides.add_slide(slides.slide_layouts[0]).shapes.title.text = "Plan"
    assert pieces("a.pdf", LEASE) == [("page", "1", "Lease")]
    assert pieces("a.docx", saved(word)) == [("page", "1", "One"), ("page", "2", "Two")]
    assert pieces("a.xlsx", saved(book)) == [("sheet", "Sheet", "| Prices |\n| Item | Cost |\n| Oak | 12 |")]
    assert pieces("a.pptx", saved(slides)) == [("slide", "1", "Plan")]
    assert pieces("a.md", b"# Rent\r\nDue monthly") == [("section", "Rent", "Rent\nDue monthly")]
    assert pieces("a", b"<rss><channel><item><title>News</title></item></channel></rss>") == [("", "", "News")]
    event = b"BEGIN:VCALENDAR\nBEGIN:VEVENT\nSUMMARY:Fair\nDTSTART;VALUE=DATE:20270412\nEND:VEVENT\nEND:VCALENDAR"
    assert pieces("a.ics", event) == [("", "", "Fair, 12 April 2027")]


def test_a_word_file_is_paged_where_word_last_broke_it_and_its_tables_keep_their_columns():
    word = docx.Document()
    word.add_paragraph("One")
    word.add_page_break()
    word.add_paragraph().add_run("Two")._r.insert(0, OxmlElement("w:lastRenderedPageBreak"))
    table = word.add_table(3, 3)
    table.cell(2, 0).merge(table.cell(2, 1))
    for row, texts in enumerate([("Item", "Size", "Cost"), ("Oak", "L", "12"), ("Total", "Total", "12")]):
        for column, text in enumerate(texts):
            table.cell(row, column).text = text
    rows = "| Item | Size | Cost |\n| Oak | L | 12 |\n| Total | Total | 12 |"
    assert pieces("a.docx", saved(word)) == [("page", "1", "One"), ("page", "2", f"Two\n{rows}")]


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-8-sig"])
def test_a_table_reads_the_same_however_it_was_saved(encoding):
    content = "供应商名称;合同价格\r\n北京木材公司;12,5\r\n".encode(encoding)
    assert pieces("a.csv", content)[0][2] == "| 供应商名称 | 合同价格 |\n| 北京木材公司 | 12,5 |"


@pytest.mark.parametrize(
    ("cause", "name", "content"),
    [
        ("empty", "a.pdf", lambda: blank_pdf(1)),
        ("too_many_pages", "a.pdf", lambda: blank_pdf(3)),
        ("broken", "a.pdf", lambda: b"%PDF-1.4 torn"),
        ("encrypted", "a.docx", lambda: b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le")),
        ("too_large_unpacked", "a.docx", lambda: saved(docx.Document())),
        ("empty", "a.txt", lambda: b" "),
    ],
)
def test_a_file_that_cannot_be_read_has_a_named_cause(cause, name, content):
    with pytest.raises(ParseFailed, match=cause):
        pieces(name, content(), pages=2, unpacked=1000)


def test_stamps_and_adverts_are_noise_but_dated_news_is_not():
    assert all(
        map(is_noise, ["Last updated: 10 March 2027 09:15", "Sponsored: buy oak", "Generated 2027-03-10T09:15:02Z"])
    )
    assert not any(map(is_noise, ["Updated: delivery is on 3 May", "Delivery: 12 April 2027", "12 April 2027"]))
    assert not any(map(is_noise, ["Sponsored walk on 3 May", "Updated: £450", "Online", "赞助商改为华为"]))


def test_no_words_of_a_page_are_lost_for_the_name_of_their_element():
    page = (
        '<div class="cookie">Bake 12 minutes</div><p id="promo">第二件半价</p><div class="ad-slot"><b>Buy</b> oak</div>'
    )
    assert pieces("a.html", page.encode())[0][2] == "Bake 12 minutes\n第二件半价\nBuy oak"
    assert read("a.html", page.encode(), 9, 999, whole=False)[2][0][2].endswith("第二件半价\nAdvertisement: Buy oak")


async def test_a_private_file_is_cited_stays_private_and_is_erased_whole(offline, tmp_path, everything_stored):
    (file := tmp_path / "lease.txt").write_text("Lease of the flat.\fThe Zanzibar deposit is 900 euros.")
    assert "Saved lease.txt" in (await offline(file=file)).text
    assert "[lease.txt, page 2] The Zanzibar deposit" in (await offline("How much is the deposit?")).text
    assert (await offline(room="family", recall="deposit"))["found"] == []
    assert "lease.txt" in (await offline("show my documents")).text
    await offline("/dream")

    assert "the document lease.txt" in (await offline("/forget Zanzibar")).text
    await offline.press(0)
    assert "zanzibar" not in await everything_stored()


async def test_parsing_stops_at_its_time_limit(start, tmp_path):
    (file := tmp_path / "a.txt").write_text("Words")
    assert "limit of 0.001 seconds" in (await (await start(model="none", max_parse_seconds=0.001))(file=file)).text


@pytest.mark.skipif(sys.platform != "linux", reason="the cap holds only on Linux")
async def test_parsing_stops_at_its_memory_limit(start, tmp_path):
    paragraph = b"<w:p>" + b"<w:r/>" * 10**6 + b"</w:p>"
    with zipfile.ZipFile(io.BytesIO(saved(docx.Document()))) as plain:
        members = {name: plain.read(name) for name in plain.namelist()}
    members["word/document.xml"] = members["word/document.xml"].replace(b"<w:body>", b"<w:body>" + paragraph)
    with zipfile.ZipFile(file := tmp_path / "a.docx", "w", zipfile.ZIP_DEFLATED) as swollen:
        for name, content in members.items():
            swollen.writestr(name, content)
    assert "limit of 80 MB" in (await (await start(model="none", max_parse_bytes=80 * 2**20))(file=file)).text


async def test_a_pdf_that_needs_a_password_is_refused_for_that(offline, tmp_path):
    lock = b"/Encrypt<</Filter/Standard/V 2/R 3/Length 128/P -4/O<%s>/U<%s>>>/ID[<01><01>]" % (b"ab" * 32, b"cd" * 32)
    (file := tmp_path / "payslip.pdf").write_bytes(LEASE.replace(b"trailer<<", b"trailer<<" + lock))
    told = (await offline(file=file)).text
    assert "payslip.pdf" in told and "password" in told
    assert "payslip" not in (await offline("/documents")).text
