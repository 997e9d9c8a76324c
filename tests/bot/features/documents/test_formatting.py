"""A document says only what its reader sees. LibreOffice saved the samples lease.*, bills.* and plan.*."""

import json
from types import SimpleNamespace

import docx
import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.formatting.rule import FormulaRule
from openpyxl.styles import Font

from bot.features.documents.formats import ParseFailed
from bot.features.web_search.service import readable
from tests.documents import omitted, sample, saved, text_of, zipped

STRUCK, HIDDEN = ("struck", ""), ("hidden", "")
WORD = 'xmlns:w="w" xmlns:m="m"'


def word_file(body, **parts):
    links = "".join(f'<Relationship Id="{kind}" Type="x/{kind}" Target="{kind}.xml"/>' for kind in parts)
    files = {f"word/{kind}.xml": f"<w:{kind} {WORD}>{xml}</w:{kind}>" for kind, xml in parts.items()}
    files["word/document.xml"] = f"<w:document {WORD}><w:body>{body}</w:body></w:document>"
    return zipped(**files, **{"word/_rels/document.xml.rels": f"<Relationships>{links}</Relationships>"})


def run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def paragraph(content, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{content}</w:p>"


@pytest.mark.parametrize("name", ["lease.docx", "lease.odt", "lease.rtf", "lease.pdf"])
def test_a_letter_reads_the_same_in_each_format(name):
    text = text_of(*sample(name))
    assert "The fee is £250^1 and the tank holds 10^4 litres of H₂O on the 1st of May." in text
    assert "4. Keys\n(a) Front\n(b) Back\n5. Bins\n(a) Glass" in text
    assert all(words in text for words in ("No pets.", "Zażółć 租金.", "Notice is ", "three months.", "r^2"))
    assert [words for words in ("allowed", "Smoking", "Secret", "two") if words in text] == []
    assert STRUCK in omitted(*sample(name))
    assert "| Bill | 2026 | 2026 |\n| Bill | Due | Paid |\n| Gas | 700 | 640 |" in text
    if name != "lease.pdf":
        assert "Notice is three months." in text  # A PDF draws a tracked deletion as struck-out text.
        assert "Area: (1⁄2)r^2\n[Picture: The stopcock is under the sink]" in text


@pytest.mark.parametrize("name", ["bills.xlsx", "bills.xls", "bills.ods"])
def test_a_workbook_reads_the_same_in_each_format(name):
    text = text_of(*sample(name))
    rows = "| Rent | £1,234.50 |\n| Due | 2027-04-05 |\n| Zip | 00501 |\n"
    rows += "| [struck-out text] |\n| Rich | 10^4 l [struck-out text] |\n| Sum | 10 |"
    assert text.startswith("| Item | Value |\n| Share") and f"26% |\n{rows}" in text
    assert "| Flag | TRUE |\n| Hours | 26:00:00 |" in text
    assert "Ask Bo" in text and "#DIV/0!" in text and "unseen" not in text
    assert omitted(*sample(name)) == [HIDDEN, STRUCK]


@pytest.mark.parametrize("name", ["plan.pptx", "plan.odp"])
def test_slides_read_the_same_in_each_format(name):
    lines = ["Plan", "10^4 [struck-out text]", "c) One", "d) Two", "| Day | Job |"]
    lines += ["| Mon | Bins |", "[Picture: A map]", "Say hello"]
    assert [line for line in text_of(*sample(name)).split("\n") if line] == lines


def test_a_cell_may_be_partly_struck_out_and_a_rule_that_strikes_is_named():
    book = openpyxl.Workbook()
    book.active.append(["Dose", CellRichText(TextBlock(InlineFont(strike=True), "5 mg"), " 2.5 mg"), 46482])
    book.active["C1"].font = Font()
    book.active["C1"]._style.numFmtId = 31  # Chinese Excel saves a date with this number and no format.
    book.active.conditional_formatting.add("A1:B9", FormulaRule(["$C1"], font=Font(strike=True)))
    assert text_of("a.xlsx", saved(book)) == "| Dose | [struck-out text] 2.5 mg | 2027-04-05 |"
    assert omitted("a.xlsx", saved(book)) == [("rules", "Sheet"), STRUCK]


def test_word_counts_lists_as_word_does():
    def level(at, system, form):
        parts = f'<w:start w:val="1"/><w:numFmt w:val="{system}"/><w:lvlText w:val="{form}"/>'
        return f'<w:lvl w:ilvl="{at}">{parts}</w:lvl>'

    def item(text, id, at=0, mark="", struck=""):
        numbered = f'<w:numPr><w:ilvl w:val="{at}"/><w:numId w:val="{id}"/></w:numPr><w:rPr>{mark}</w:rPr>'
        return paragraph(run(text, struck), numbered)

    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride>'
    numbering = (
        f'<w:abstractNum w:abstractNumId="0">{level(0, "upperRoman", "%1.")}{level(1, "decimal", "%1.%2")}'
        f'</w:abstractNum><w:abstractNum w:abstractNumId="1">{level(0, "chineseCounting", "第%1条")}</w:abstractNum>'
        '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num><w:num w:numId="3"><w:abstractNumId w:val="1"/></w:num>'
        f'<w:num w:numId="2"><w:abstractNumId w:val="0"/>{restart}</w:num>'
    )
    styles = (
        '<w:style w:styleId="Clause"><w:pPr><w:numPr><w:numId w:val="3"/></w:numPr></w:pPr></w:style>'
        '<w:style w:styleId="Own"><w:basedOn w:val="Clause"/></w:style>'
    )
    body = item("Rent", 1) + item("Due", 1, 1) + item("Pets", 1, struck="<w:dstrike/>") + item("", 1, mark="<w:del/>")
    body += item("Keys", 1) + item("Annex", 2) + item("Plan", 2) + item("Plain", 0)
    body += paragraph(run("租金"), '<w:pStyle w:val="Own"/>') * 11
    lines = text_of("a.docx", word_file(body, numbering=numbering, styles=styles)).split("\n")
    assert lines[:7] == ["I. Rent", "I.1 Due", "II. [struck-out text]", "III. Keys", "I. Annex", "II. Plan", "Plain"]
    assert lines[-1] == "第十一条 租金"


def test_word_gives_ticks_symbols_and_equations_but_no_note_of_deleted_text():
    def math(name, *parts):
        inner = "".join(part if "<" in part else f"<m:r><m:t>{part}</m:t></m:r>" for part in parts)
        return f"<m:{name}>{inner}</m:{name}>"

    box = "<w:r><w:fldChar><w:ffData><w:checkBox>{}</w:checkBox></w:ffData></w:fldChar></w:r>"
    body = paragraph(box.format("<w:checked/>") + run(" Nuts ") + box.format('<w:default w:val="0"/>') + run(" Milk"))
    body += paragraph(run("50 ") + '<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>' + run("g"))
    body += paragraph(
        '<w:del><w:r><w:footnoteReference w:id="1"/></w:r></w:del>' + run("Kept", '<w:strike w:val="0"/>')
    )
    body += paragraph(run("Gone. ") + run("Back.", '<w:strike w:val="false"/>'), '<w:pStyle w:val="Void"/>')
    power = math("sSup", math("e", "x"), math("sup", "n+1"))
    body += paragraph(
        math("oMath", "1", math("f", math("num", "a+b"), math("den", "2")), "=", math("rad", math("e", power)))
    )
    notes = f'<w:footnote w:id="1">{paragraph(run("Withdrawn"))}</w:footnote>'
    styles = '<w:style w:styleId="Void"><w:rPr><w:strike/></w:rPr></w:style>'
    text = text_of("a.docx", word_file(body, footnotes=notes, styles=styles))
    assert text == "☒ Nuts ☐ Milk\n50 μg\nKept\n[struck-out text] Back.\n1((a+b)/2)=√(x^(n+1))"


def test_a_file_with_only_struck_out_text_is_refused_for_that():
    with pytest.raises(ParseFailed, match="nothing_shown"):
        text_of("a.md", b"~~Pets are allowed.~~")


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("£250<sup>1</sup>, 10<sup>-3</sup>, B<sub>12</sub>, 2<sup>nd</sup>", "£250^1, 10^(-3), B₁₂, 2nd"),
        (
            "<style>sup{vertical-align:baseline}.n{vertical-align:super}</style>5<sup>2</sup> 6<i class=n>3</i>",
            "5^2 6^3",
        ),
        ("10<span style='position:relative;top:-0.33em'>4</span>", "10^4"),
        ("<p>\x1b[31mRed\x1b[0m\fpage&#1;&#x1F;&#33;<img alt=image1.png></p>", "Red page!"),
        ("Take <del>5 mg</del> <ins>2.5 mg</ins>", "Take [struck-out text] 2.5 mg"),
        (
            "<style>p .old{text-decoration:line-through}</style><p><b class=old>£9<sup>99</sup></b> £8",
            "[struck-out text] £8",
        ),
        ("<style>.a{display:none}.a.b{display:block}</style><p class=a>No<p class='a b'>Yes<p hidden>No", "Yes"),
        ("<button aria-controls=t>Fees</button><div id=t style='display:none'>£5</div>", "Fees\n£5"),
        (
            "<ol start=3 type=a><li><p>C<li><s>D</s><li>E<ol><li value=7>G</ol></ol>",
            "c. C\nd. [struck-out text]\ne. E\n7. G",
        ),
        ("<ol reversed style='list-style-type:upper-roman'><li>B<li>A</ol>", "II. B\nI. A"),
        (
            "<input type=checkbox checked>Nuts <input type=checkbox>Milk <img alt='A map'>",
            "☒ Nuts ☐ Milk [Picture: A map]",
        ),
        ("<math><mfrac><mn>1</mn><msup><mi>x</mi><mn>2</mn></msup></mfrac></math>", "1/(x^2)"),
        (
            "<table><tr><td rowspan=2>Mon<td><s>Bo</s><td>9<tr><td>A|B<td>8</table>",
            "| Mon | [struck-out text] | 9 |\n| Mon | A\\|B | 8 |",
        ),
        ("<table><tr><td>Dear Bo<table><tr><td>Total<td>5</table></table>", "Dear Bo\n| Total | 5 |"),
    ],
)
def test_html_reads_as_a_browser_shows_it(page, expected):
    assert text_of("a.html", page.encode()) == expected


def test_a_page_that_a_tool_fetches_reads_as_a_browser_shows_it():
    text = "<p>The pond holds 10<sup>4</sup> litres. <s>Dogs may swim.</s><span hidden>Free entry.</span></p>"
    page = SimpleNamespace(media_type="text/html", url="https://example.org/", text=text)
    assert readable(page) == "The pond holds 10^4 litres. [struck-out text]"


def test_a_book_takes_its_formatting_from_its_style_sheet():
    book = {
        "META-INF/container.xml": '<c><rootfile full-path="p.opf"/></c>',
        "p.opf": '<p><manifest><item id="a" href="a.xhtml"/></manifest><spine><itemref idref="a"/></spine></p>',
        "a.xhtml": '<html><head><title/><link href="s.css"/></head><body>10<span class="up">4</span></body></html>',
        "s.css": ".up { vertical-align: super }",
    }
    assert text_of("a.epub", zipped(**book)) == "10^4"


def test_markdown_loses_what_a_viewer_strikes_or_hides_and_keeps_the_rest_as_typed():
    source = (
        "# Rules\n\n~~Pets are allowed.~~ See [the map](https://example.org/a_b) <!-- not yet -->\n"
        "2*3*4 is <your sum>\n\n"
        "1. Keys\n1. 10<sup>4</sup>\n\n- [x] Bins\n\n```\n# no heading\n  ~~kept~~\n```\n\nA | B\n--|--\n1 | ~~2~~ 3\n"
    )
    assert text_of("a.md", source.encode()) == (
        "Rules\n[struck-out text] See [the map](https://example.org/a_b)\n"
        "2*3*4 is <your sum>\n1. Keys\n2. 10^4\n- [x] Bins\n"
        "# no heading\n  ~~kept~~\n| A | B |\n| 1 | [struck-out text] 3 |"
    )


def test_a_notebook_gives_its_prose_code_and_results():
    outputs = [{"text": ["42\n"]}, {"data": {"image/png": "AAAA", "text/plain": ["<Figure>"]}}]
    cells = [
        {"cell_type": "markdown", "source": ["# Gas\n", "It rose ~~by half~~."]},
        {"cell_type": "code", "source": "if a < b:\n    print(42)", "outputs": outputs},
    ]
    notebook = json.dumps({"cells": cells, "nbformat": 4}).encode()
    assert text_of("a.ipynb", notebook) == "Gas\nIt rose [struck-out text].\nif a < b:\n    print(42)\n42"
    assert omitted("a.ipynb", notebook) == [STRUCK, ("pictures", "")]


def test_a_feed_does_not_repeat_what_an_entry_strikes_out():
    feed = b"<rss><item><description><![CDATA[Opens <del>at 9</del> at 10]]></description></item></rss>"
    assert text_of("a", feed) == "Opens [struck-out text] at 10"


def test_rich_text_follows_each_font_and_unwraps_outlooks_html():
    fonts = rb"{\fonttbl{\f0\fcharset204 Arial;}{\f1\fcharset134 SimSun;}{\f2\fcharset2{\*\panose 05}Symbol;}}"
    rtf = rb"{\rtf1\ansi\deff0" + fonts + rb"\'c4\'e0 {\f1\'d7\'e2} 5{\f2 m}g \u-10179?\u-8704? \strike no\strike0 yes}"
    assert text_of("a.rtf", rtf) == "Да 租 5μg 😀 [struck-out text]yes"
    wrapped = rb"{\rtf1\fromhtml1{\*\htmltag <s>}\htmlrtf{\b x\htmlrtf0 old\htmlrtf}\htmlrtf0{\*\htmltag </s>}a < b}"
    assert text_of("a.rtf", wrapped) == "[struck-out text]a < b"


def test_a_pdf_tells_a_strike_from_an_underline_and_from_a_charts_grid():
    lines = b"".join(
        b"BT /F1 12 Tf 20 %d Td (%s) Tj ET " % each
        for each in ((150, b"Old"), (120, b"Link"), (90, b"Axis"), (60, b"Void"))
    )
    drawn = lines + b"0.5 w 20 154 m 39 154 l S 20 118 m 42 118 l S 0 94 m 200 94 l S"
    pdf = (
        b"%%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj 2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
        b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]/Contents 4 0 R/Annots[<</Subtype/StrikeOut"
        b"/Rect[18 56 50 72]/QuadPoints[18 72 50 72 18 56 50 56]>>]>>endobj\n"
        b"4 0 obj<</Length %d>>stream\n%s\nendstream endobj trailer<</Root 1 0 R>>"
    ) % (len(drawn), drawn)
    assert text_of("a.pdf", pdf) == "[struck-out text]\nLink\nAxis\n[struck-out text]"


async def test_a_struck_out_clause_is_never_recalled_however_long_it_is(offline, tmp_path, everything_stored):
    word = docx.Document()
    clause = word.add_paragraph("The monthly rent is £975. ")
    clause.add_run("Pets are allowed in the flat. " * 40).font.strike = True
    word.save(tmp_path / "lease.docx")
    assert "struck out" in (await offline(file=tmp_path / "lease.docx")).text
    assert "£975" in (await offline("How much is the rent?")).text
    assert "pets are allowed" not in await everything_stored()
