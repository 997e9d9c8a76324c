"""Cuts a long text down to the part that bears on a query."""

from collections import Counter

from memory.text.speech import sentences
from memory.text.terms import index_terms, query_terms

_QUERY_CHARACTERS = 1000
_FOCUS_WEIGHT = 0.9  # The part that is closest in meaning loses only to a word that occurs nowhere else.


def relevant_part(text: str, query: str, size: int, focus: int = 0) -> str:
    """Returns about `size` characters: those with most of the query's terms, or else those that start at `focus`.

    A term counts for less the more sentences have it. The part starts at a match, since an answer mostly follows it.
    """
    if len(text) <= size:
        return text
    wanted, spans = query_terms(query[:_QUERY_CHARACTERS]), _spans(text, max(1, size // 2))
    found = [_found(wanted, text[start:end]) for start, end in spans]
    frequency = Counter(part for parts in found for part in parts)

    def weight(parts: set[tuple[str, ...]]) -> float:
        return sum(1 / frequency[part] for part in parts)

    def score(first: int) -> tuple[float, float]:
        start, end = spans[first]
        last = first
        while last + 1 < len(spans) and spans[last + 1][1] <= start + size:
            last += 1
        is_focused = focus > 0 and start <= focus < end
        return weight(set().union(*found[first : last + 1])) + _FOCUS_WEIGHT * is_focused, weight(found[first])

    start = min(spans[max(range(len(spans)), key=score)][0], len(text) - size) if spans else 0
    return f"{'…' if start else ''}{text[start : start + size]}{'…' if start + size < len(text) else ''}"


def _found(wanted: list[tuple[str, ...]], text: str) -> set[tuple[str, ...]]:
    present = set(index_terms(text))
    return {forms for forms in wanted if not present.isdisjoint(forms)}


def _spans(text: str, longest: int) -> list[tuple[int, int]]:
    """Returns where each sentence starts and ends. A long one is split, at a space if it has any."""
    spans, end = [], 0
    for sentence in sentences(text):
        start = max(end, text.find(sentence, end))
        end = start + len(sentence)
        while end - start > longest:
            cut = text.rfind(" ", start + longest // 2, start + longest) + 1 or start + longest
            spans.append((start, cut))
            start = cut
        spans.append((start, end))
    return spans
