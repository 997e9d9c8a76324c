"""Cuts a passage that holds a table down to whole rows, which keep their headers. Pure functions."""

from collections import Counter
from collections.abc import Sequence

from memory.documents.splitting import cited
from memory.documents.tables import SKIPPED, blocks, header_candidates, is_row, with_skips
from memory.text.terms import index_terms, query_terms

_QUERY_CHARACTERS = 1000


def has_table(passage: str) -> bool:
    return any(map(is_row, cited(passage)[1].splitlines()))


def table_excerpt(passage: str, query: str, size: int) -> str:
    """Keeps about `size` characters of rows, and every row above them that could be a header.

    The rows are those with the query's terms, or else the first. The citation and the text around a table stay.
    """
    source, text = cited(passage)
    lines = text.splitlines()
    rows, headers = [at for at, line in enumerate(lines) if is_row(line)], _headers(lines)
    if sum(len(lines[at]) for at in rows if at not in headers) <= size:
        return passage
    weights = dict(zip(rows, _weights([lines[at] for at in rows], query), strict=True))
    best = max(rows, key=weights.__getitem__)
    data = [at for at in rows if at not in headers]
    matches = sorted((at for at in data if weights[at]), key=lambda at: -weights[at])
    chosen = {best}
    for at in matches or [at for at in data if at >= best]:
        if size > 0:
            chosen.add(at)
            size -= len(lines[at])
    last = max(chosen)
    kept = [at for at, line in enumerate(lines) if at in chosen or (at in headers and at < last) or _is_prose(line)]
    excerpt = "\n".join(with_skips(lines, {at: lines[at] for at in kept}, len(lines)))
    return f"[{source}] {excerpt}"


def _headers(lines: Sequence[str]) -> set[int]:
    """The rows before the last mark of skipped rows were repeated because they could be headers."""
    start = max((at + 1 for at, line in enumerate(lines) if line == SKIPPED or line.endswith("| …")), default=0)
    found = {at for at in range(start) if is_row(lines[at])}
    for number, (is_table, block) in enumerate(blocks("\n".join(lines[start:]))):
        if is_table:
            found |= {start + at for at in header_candidates(block, has_top=bool(number) or not start)}
        start += len(block)
    return found


def _is_prose(line: str) -> bool:
    return bool(line) and line != SKIPPED and not is_row(line)


def _weights(rows: Sequence[str], query: str) -> list[float]:
    """A term counts for less the more rows have it."""
    wanted = query_terms(query[:_QUERY_CHARACTERS])
    found = [[forms for forms in wanted if terms.intersection(forms)] for terms in map(set, map(index_terms, rows))]
    frequency = Counter(forms for each in found for forms in each)
    return [sum(1 / frequency[forms] for forms in each) for each in found]
