"""From a document's text to passages, and to an outline that needs no model. Pure functions."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from memory.documents.headers import repeated_above
from memory.documents.tables import blocks, header_candidates, table_context
from memory.documents.types import DocumentPassage, Outline, Part, Saved
from memory.text.noise import is_noise
from memory.text.speech import split_sentences
from memory.text.terms import has_chinese, names, terms, words
from memory.types import Entity

LONGEST = 480  # only a text's opening is embedded, so a longer passage would hide its end
_LONGEST_CHINESE = 200
_LONGEST_WITH_CONTEXT = 560
_LONGEST_PLACE = 80
_CELL_END = re.compile(r" (?=\| )")
_SENTENCE_END = re.compile(r"(?<=[.!?;])(?<!\b[A-Z][a-z]\.)(?<!\d\.)\s+|(?<=\d\d\.)\s+|(?<=[。！？；])|\n")
_CITED = re.compile(r"\[([^\]\n]+)\] ")
_SKIMMED = 400
_POINTS = 6
_SHARED_TERMS = 2


class _Piece(NamedTuple):
    """A line or a part of one, and the size of the passage that may hold it."""

    text: str
    size: int
    context: Callable[[str], str] | None = None  # It gives the table's headers for a passage that starts here.


def sentences(text: str) -> list[str]:
    return split_sentences(text, _SENTENCE_END)


def split(parts: Sequence[Part]) -> list[DocumentPassage]:
    """No passage spans two places, and none breaks a line or a sentence that fits in one."""
    passages = []
    for part in parts:
        groups, length = list[list[_Piece]](), 0
        for piece in _pieces(part.text, _LONGEST_CHINESE if has_chinese(part.text[:200]) else LONGEST):
            if not groups or (length + len(piece.text) > min(piece.size, groups[-1][0].size) and piece.text.strip()):
                groups.append([])
                length = 0
            groups[-1].append(piece)
            length += len(piece.text)
        for group in groups:
            text = "".join(piece.text for piece in group)
            context = group[0].context(text) if group[0].context else ""
            passages += [DocumentPassage(place=part.place, text=text, table_context=context)] if text.strip() else []
    return passages


def citation(title: str, place: str) -> str:
    """A long place keeps its end too, which has the name of a file in a zip and its page."""
    short = place if len(place) <= _LONGEST_PLACE else f"{place[:25]}…{place[26 - _LONGEST_PLACE :]}"
    return ", ".join(filter(None, [title[:70], short])).replace("[", "(").replace("]", ")")


def cited(text: str) -> tuple[str, str]:
    """Splits a recalled passage into its citation and its own words."""
    found = _CITED.match(text)
    return (found[1], text[found.end() :]) if found else ("", text)


def skim(passages: Sequence[Part], limit: int) -> Sequence[Part]:
    """Returns at most `limit` passages: the opening, and then others at even steps."""
    head, rest = passages[: limit // 2], passages[limit // 2 :]
    return [*head, *rest[:: max(1, -(-len(rest) // (limit - limit // 2)))]]


def outline(title: str, passages: Sequence[Part], neighbours: Sequence[Saved]) -> Outline:
    """Key sentences are those with figures and the commonest terms. The topic is that of a similar neighbour.

    A table's rows are no sentences, and would mislead without their headers. They count only for names and the topic.
    """
    skimmed, rows = list[Part](), list[str]()
    for passage in skim(passages, _SKIMMED):
        lines = passage.text.splitlines()
        rows += [line for line in lines if line.startswith("|")]
        prose = "\n".join(line for line in lines if not line.startswith("|") and not line.endswith(" |"))
        skimmed += [Part(place=passage.place, text=sentence[:300]) for sentence in sentences(prose)]
    usage = Counter(term for sentence in skimmed for term in set(terms(sentence.text)))

    def weight(sentence: Part) -> float:
        found = set(terms(sentence.text))
        return float(sum(usage[term] ** 0.3 for term in found)) * (2 if re.search(r"\d", sentence.text) else 1)

    substantial = [sentence for sentence in skimmed if len(terms(sentence.text)) >= 3 and not is_noise(sentence.text)]
    full = list(dict.fromkeys(substantial)) or skimmed[:1]
    points = sorted(sorted(full, key=weight, reverse=True)[:_POINTS], key=full.index)
    mentioned = Counter(name for text in (*(each.text for each in full), *rows) for name in names(text))
    summary = " ".join(
        sentence.text if sentence.text[-1] in ".!?。！？" else f"{sentence.text}." for sentence in full[:2]
    )
    return Outline(
        is_draft=True,
        summary=summary,
        topic=_topic(title, f"{title} {summary or ' '.join(rows[:2])}", neighbours),
        points=tuple(points),
        entities=tuple(Entity(name=name) for name, count in mentioned.most_common(4) if count > 1 or " " in name),
    )


def _topic(title: str, about: str, neighbours: Sequence[Saved]) -> tuple[str, ...]:
    about = re.sub(r"\[[^\[\]]*\]", " ", about)  # Marks such as "[struck-out text]" are no topic.
    own = set(terms(about))

    def shared(other: Saved) -> int:
        return len(own & set(terms(f"{bare_title(other.title)} {other.outline.summary}")))

    nearest = max((other for other in neighbours if other.outline.topic), key=shared, default=None)
    if nearest and shared(nearest) >= max(_SHARED_TERMS, len(own) // 5):
        return nearest.outline.topic
    all_words = words(f"{bare_title(title)} {about}")
    content_words = [word for word in all_words if terms(word) and len(word) > 1 and not re.search(r"[\d']", word)]
    return (content_words[0].capitalize(),) if content_words else ()


def bare_title(title: str) -> str:
    """Returns a title without a file's extension and underscores."""
    return re.sub(r"\.\w{2,4}$|_", " ", title)


def _pieces(text: str, size: int) -> Iterator[_Piece]:
    """Empty lines are dropped, except one after a table's row."""
    for is_table, lines in blocks(text):
        if is_table:
            rows = [
                line if line.strip() else "" for at, line in enumerate(lines) if line.strip() or lines[at - 1].strip()
            ]
            yield from _table_pieces(rows, size)
        else:
            yield from (_Piece(piece, size) for line in lines for piece in _cut(line, size, _SENTENCE_END))


def _table_pieces(rows: Sequence[str], longest: int) -> Iterator[_Piece]:
    """A passage of rows leaves room for the headers above it, so that both reach a model uncut."""
    headers = header_candidates(rows)
    for at, (row, above) in enumerate(zip(rows, repeated_above(rows, headers), strict=True)):
        room = _LONGEST_WITH_CONTEXT - sum(len(rows[header]) for header in above)
        size, offset = min(longest, max(room, _LONGEST_WITH_CONTEXT // 2)), 0
        for piece in _cut(row, size, _CELL_END) if row else ["\n"]:
            yield _Piece(piece, size, partial(table_context, rows, headers, above, at, offset))
            offset += len(piece)


def _cut(line: str, size: int, ends: re.Pattern[str]) -> Iterator[str]:
    start = 0
    while len(line) - start > size:
        window = line[start : start + size]
        cut = max((found.end() for found in ends.finditer(window)), default=0) or window.rfind(" ") + 1 or size
        yield window[:cut]
        start += cut
    if line[start:].strip():
        yield f"{line[start:]}\n"
