"""From a document's text to passages, and to an outline that needs no model. Pure functions."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from memory.documents.types import Outline, Part, Saved
from memory.text.noise import is_noise
from memory.text.speech import split_sentences
from memory.text.terms import has_chinese, names, terms, words
from memory.types import Entity

LONGEST = 480  # only a text's opening is embedded, so a longer passage would hide its end
_LONGEST_CHINESE = 200
_SENTENCE_END = re.compile(r"(?<=[.!?;])(?<!\b[A-Z][a-z]\.)(?<!\d\.)\s+|(?<=\d\d\.)\s+|(?<=[。！？；])|\n")
_CITED = re.compile(r"\[([^\]\n]+)\] ")
_SKIMMED = 400
_POINTS = 6
_SHARED_TERMS = 2


def sentences(text: str) -> list[str]:
    return split_sentences(text, _SENTENCE_END)


def split(parts: Sequence[Part]) -> list[Part]:
    """No passage spans two places, and none breaks a line or a sentence that fits in one."""
    passages = []
    for part in parts:
        size, text = _LONGEST_CHINESE if has_chinese(part.text[:200]) else LONGEST, ""
        for piece in _pieces(part.text, size):
            if text and len(text) + len(piece) > size:
                passages.append(Part(place=part.place, text=text))
                text = ""
            text += piece
        passages += [Part(place=part.place, text=text)] if text.strip() else []
    return passages


def citation(title: str, place: str) -> str:
    return ", ".join(filter(None, [title[:70], place[:40]])).replace("[", "(").replace("]", ")")


def cited(text: str) -> tuple[str, str]:
    """Splits a recalled passage into its citation and its own words."""
    found = _CITED.match(text)
    return (found[1], text[found.end() :]) if found else ("", text)


def skim(passages: Sequence[Part], limit: int) -> Sequence[Part]:
    """Returns at most `limit` passages: the opening, and then others at even steps."""
    head, rest = passages[: limit // 2], passages[limit // 2 :]
    return [*head, *rest[:: max(1, -(-len(rest) // (limit - limit // 2)))]]


def outline(title: str, passages: Sequence[Part], neighbours: Sequence[Saved]) -> Outline:
    """Key sentences are those with figures and the commonest terms. The topic is that of a similar neighbour."""
    skimmed = [
        Part(place=passage.place, text=sentence[:300])
        for passage in skim(passages, _SKIMMED)
        for sentence in sentences(passage.text)
    ]
    usage = Counter(term for sentence in skimmed for term in set(terms(sentence.text)))

    def weight(sentence: Part) -> float:
        found = set(terms(sentence.text))
        return float(sum(usage[term] ** 0.3 for term in found)) * (2 if re.search(r"\d", sentence.text) else 1)

    substantial = [sentence for sentence in skimmed if len(terms(sentence.text)) >= 3 and not is_noise(sentence.text)]
    full = list(dict.fromkeys(substantial)) or skimmed[:1]
    points = sorted(sorted(full, key=weight, reverse=True)[:_POINTS], key=full.index)
    mentioned = Counter(name for sentence in full for name in names(sentence.text))
    summary = " ".join(
        sentence.text if sentence.text[-1] in ".!?。！？" else f"{sentence.text}." for sentence in full[:2]
    )
    return Outline(
        is_draft=True,
        summary=summary,
        topic=_topic(title, f"{title} {summary}", neighbours),
        points=tuple(points),
        entities=tuple(Entity(name=name) for name, count in mentioned.most_common(4) if count > 1 or " " in name),
    )


def _topic(title: str, about: str, neighbours: Sequence[Saved]) -> tuple[str, ...]:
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


def _pieces(text: str, size: int) -> Iterator[str]:
    for line in text.splitlines():
        start = 0
        while len(line) - start > size:
            window = line[start : start + size]
            ends = [found.end() for found in _SENTENCE_END.finditer(window)]
            cut = max(ends, default=0) or window.rfind(" ") + 1 or size
            yield window[:cut]
            start += cut
        if line[start:].strip():
            yield f"{line[start:]}\n"
