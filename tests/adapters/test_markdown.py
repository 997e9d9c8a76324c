import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapters.common.markdown import Style, literal, parse, plain, split
from adapters.common.outbound import parts_of, utf16_length
from adapters.discord import rendering as discord
from adapters.events import Account, Outgoing, Place
from adapters.slack import rendering as slack
from adapters.telegram import rendering as telegram

PIECES = [
    *"*_~`[]()<>#-|\\&!@ \n.1a你😀",
    "**",
    "~~",
    "```",
    "\n\n",
    "> ",
    "- ",
    "word ",
    "&amp;",
    "    ",
    "https://a.b/c_d",
    "[x](https://a.b)",
]
markup = st.lists(st.sampled_from(PIECES), max_size=80).map("".join)
SAMPLE = "# Plan\n\n- **bold** and *soft* `a<b`\n- [site](https://a.b)\n\n> said\n\n```py\nx = 1\n```"


def looks(markdown):
    return [
        (character, run.style, run.link) for run in parse(markdown) for character in run.text if not character.isspace()
    ]


@settings(max_examples=300)
@given(markup)
def test_literal_text_shows_as_typed(text):
    assert plain(literal(text)) == text
    assert not any(run.style for run in parse(literal(text)))


@settings(max_examples=300)
@given(markup, st.sampled_from([telegram.measure, discord.measure, slack.measure]), st.integers(130, 170))
def test_splitting_keeps_every_character_and_its_style(text, measure, limit):
    text *= 4
    parts = split(text, measure, limit)
    assert all(measure(parse(part)) <= limit for part in parts)
    assert [look for part in parts for look in looks(part)] == looks(text)


@given(markup)
def test_no_text_becomes_a_slack_mention(text):
    rendered = slack.DIALECT.render(parse(f"{text}<!channel><@U1>{text}"))
    assert "<!" not in rendered
    assert "<@" not in rendered


def test_a_block_that_fits_is_not_cut():
    code = "x = 1\n" * 200
    parts = split(f"{'word ' * 300}\n\n```py\n{code}```", discord.measure, 2000)
    assert [(run.text, run.style, run.language) for run in parse(parts[1])] == [(code.strip(), Style.BLOCK, "py")]


def test_a_link_longer_than_a_message_is_split_as_text():
    parts = split(f"[site](https://a.b/{'c' * 3000})", discord.measure, 2000)
    assert max(discord.measure(parse(part)) for part in parts) <= 2000
    assert "".join(map(plain, parts)).count("c") == 3000


@pytest.mark.parametrize(
    ("dialect", "expected"),
    [
        (
            discord.DIALECT,
            "**Plan**\n\n• **bold** and *soft* `a<b`\n• [site](<https://a.b>)\n\n> said\n\n```py\nx = 1\n```",
        ),
        (slack.DIALECT, "*Plan*\n\n• *bold* and _soft_ `a&lt;b`\n• <https://a.b|site>\n\n> said\n\n```\nx = 1\n```"),
    ],
)
def test_dialects(dialect, expected):
    assert dialect.render(parse(SAMPLE)) == expected


def test_telegram_counts_offsets_in_utf16():
    text, [bold] = telegram.render(Outgoing(key="k", to=Account(platform="telegram", id="1"), text="😀 **a😀**"))
    assert (text, bold.type, bold.offset, bold.length) == ("😀 a😀", "bold", 3, 3)


ODD_PIECES = [
    *PIECES,
    "&#10;",
    "&#32;",
    "&#xD83D;",
    "\xa0",
    "\r",
    "\t",
    "\u200b",
    "@someone",
    "![",
    "1. ",
    "|-|\n",
    "[]()",
]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(ODD_PIECES), max_size=30).map("".join), st.sampled_from([1, 12]), st.booleans())
def test_every_part_is_one_that_its_platform_takes(text, times, ping):
    ana = Account(platform="any", id="1" * 20, name="😀" * 40)
    room = Place(platform="any", chat="1", private=False)
    message = Outgoing(key="k", to=room, text=text * times, ping=ana if ping else None)
    for part in parts_of(message, telegram.measure, 300):
        shown, entities = telegram.render(part)
        assert shown.strip() and utf16_length(shown) <= 300
        assert all(0 < entity.length <= utf16_length(shown) - entity.offset for entity in entities)
    for part in parts_of(message, discord.measure, 300):
        shown = discord.message_body(part)["content"]
        assert shown.strip() and utf16_length(shown) <= 300
    for part in parts_of(message, slack.measure, 300):
        shown = slack.message_arguments(part)["text"]
        assert shown.strip() and utf16_length(shown) <= 300
