"""Facts that another assistant has already worked out: MEMORY.md and USER.md, and mem0's memories."""

import io
import re
from collections.abc import Iterator
from datetime import UTC, tzinfo
from functools import partial
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

from adapters.common.markdown.signs import keep_signs
from bot.features.transfer.readers.records import (
    ImportedNote,
    ImportItem,
    JsonRecord,
    Speaker,
    guarded,
    moment,
    text_of,
)
from bot.features.transfer.readers.source import ImportSource

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_LEADING_DATE = re.compile(r"[\[(]?(\d{4}-\d\d-\d\d)[\])]?\s*[:：–—-]?\s+(?=\S)")
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)
_BETWEEN_ENTRIES = re.compile(r"^§$", re.MULTILINE)
# This matches a template's line that was never filled in: "Timezone:", "Role: (your role)", "[Your name]".
_BLANK = re.compile(r"(?:[^:：]{1,60}[:：])?\s*(?:\([^()]*\)|\[[^\[\]]*\]|（[^（）]*）)?")
_BOILERPLATE = ("The more you know, the better you can help", "This file ", "Information about the user")


def markdown(source: ImportSource, zone: tzinfo) -> Iterator[ImportItem]:
    """Yields each list item, paragraph and table row as a fact, dated by the text before it, a heading or the name."""
    with source.text() as file:
        content = _BETWEEN_ENTRIES.sub("", _FRONT_MATTER.sub("", text_of(file.read()).replace("\xa0", " ")))
    tokens = MarkdownIt().enable("table").use(keep_signs).parse(content)
    headings = {0: source.name}
    parents: dict[int, str] = {}
    cells: list[str] = []
    for before, token in pairwise(tokens):
        texts: list[str] = []
        if token.type == "tr_close":
            texts, cells = [": ".join(filter(None, cells))], []
        elif token.type != "inline" or before.type == "th_open":
            continue
        elif before.type == "td_open":
            cells.append(_plain(token))
        elif before.type == "heading_open":
            level, parents = int(before.tag[1]), {}
            headings = {above: text for above, text in headings.items() if above < level} | {level: _plain(token)}
        elif not _is_aside(token):
            parents = {level: text for level, text in parents.items() if level < token.level and level > 1}
            texts = [_with_parents(list(parents.values()), _plain(token))]
            parents[token.level] = _plain(token)
        for text in texts:
            if not _BLANK.fullmatch(text) and not text.startswith(_BOILERPLATE):
                line = (token.map or before.map or [0])[0] + 1
                yield from guarded(f"line {line}", _note, text, [*headings.values()], zone)


def _note(text: str, headings: list[str], zone: tzinfo) -> Iterator[ImportItem]:
    day = next((found[0] for heading in reversed(headings) if (found := _DATE.search(heading))), None)
    if leading := _LEADING_DATE.match(text):
        day, text = leading[1], text[leading.end() :]
    yield ImportedNote(text, moment(f"{day}T12:00", zone) if day else None)


def _with_parents(parents: list[str], text: str) -> str:
    """Puts an item's parents before it, since "Age: 7" means nothing without the "Mia" that it is listed under."""
    short = [parent.rstrip(":： ") for parent in parents if len(parent) <= 60 and not parent.startswith("Notes")]
    return ": ".join([*short, text]) if not _BLANK.fullmatch(text) else text


def _plain(inline: Token) -> str:
    pieces = (" " if child.type.endswith("break") else child.content for child in _visible_tokens(inline))
    return " ".join("".join(pieces).split()).removeprefix("[x] ").removeprefix("[ ] ")


def _visible_tokens(inline: Token) -> list[Token]:
    """Comments and the tags of an element are markup. Other words in angle brackets, as "<morning>", are text."""
    closed = {"br", *re.findall(r"</(\w+)>", inline.content)}

    def is_markup(tag: str) -> bool:
        return tag.startswith("<!") or re.split(r"\W", tag.strip("</"))[0] in closed

    return [child for child in inline.children or () if child.type != "html_inline" or not is_markup(child.content)]


def _is_aside(inline: Token) -> bool:
    """Templates speak to the assistant in a paragraph of italics."""
    kinds = [child.type for child in _visible_tokens(inline)]
    return inline.level == 1 and kinds[:1] == ["em_open"] and kinds.index("em_close") == len(kinds) - 1


def mem0(memory: JsonRecord, position: str) -> Iterator[ImportItem]:
    whose = text_of(str(memory["user_id"])) if memory.get("user_id") else None
    at = moment(memory.get("updated_at") or memory.get("created_at"))
    yield ImportedNote(text_of(memory["memory"]), at, Speaker(whose, whose) if whose else None)


def claude_memories(record: JsonRecord, position: str) -> Iterator[ImportItem]:
    """Reads summaries in Markdown, where a line in bold is a heading."""
    files = [entry.get("content") for entry in record.get("memory_files") or ()]
    for summary in (record.get("conversations_memory"), *(record.get("project_memories") or {}).values(), *files):
        content = re.sub(r"(?m)^\*\*(.+)\*\*$", r"# \1", text_of(summary or "")).encode()
        yield from markdown(ImportSource("", len(content), partial(io.BytesIO, content)), UTC)
