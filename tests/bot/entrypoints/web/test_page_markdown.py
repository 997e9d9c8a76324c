import html
import re

import pytest

from adapters.common.markdown import literal, plain
from bot.entrypoints.web.markdown import as_html, page_as_html

SUMS = [
    "warfarin 2*5mg mon, 1*5mg tue",
    "2**3 and 4**5",
    "ширина*высота*глубина",
    "长*宽*高，每天2*5毫克，1*5毫克",
    "٢*٥ و ١*٥",
    "की*मत की*मत",
    "(a+b)*(c+d)*(e+f)",
    "2*.5mg, 1*.5mg",
    "2 *5mg, 1* 5mg",
    "3~~5 days, 6~~8 days",
    "don`t and won`t",
    "row[1](2)",
    "snake_case_name",
]


def shown(markup):
    return html.unescape(re.sub("<[^>]*>", "", markup)).strip()


@pytest.mark.parametrize("text", SUMS)
def test_a_sign_inside_a_word_or_a_sum_is_shown(text):
    assert shown(page_as_html(f"- {text}")) == shown(as_html(text)) == shown(as_html(literal(text))) == text
    assert plain(text) == text


@pytest.mark.parametrize("text", [r"\\nas\home\.ssh", "a&lt;b", "[Monday]: 5mg", "> 39 call the doctor"])
def test_a_page_shows_paths_entities_definitions_and_comparisons(text):
    assert shown(page_as_html(text)) == text


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("**2*5mg** and *soon*", "<strong>2*5mg</strong> and <em>soon</em>"),
        ("这是**重要**的，用`ls`看", "这是<strong>重要</strong>的，用<code>ls</code>看"),
        ("~~old~~ `a*b` [site](https://example.org)", '<s>old</s> <code>a*b</code> <a href="https://example.org">'),
        ("- 2*5mg *(Ana, 2027-03-10)*", "2*5mg <em>(Ana, 2027-03-10)</em>"),
        ("> quoted", "<blockquote>"),
        ("3. March\n7. March", '<li value="7">March'),
        ("| day | dose |\n|---|---|\n| Mon | 5 | or 10 |", "<td>5 | or 10</td>"),
    ],
)
def test_deliberate_markdown_is_rendered_whole(text, wanted):
    assert wanted in page_as_html(text)
