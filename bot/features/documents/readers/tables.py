"""Tables as text in which each row makes sense alone."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence


def csv_rows(text: str) -> Iterator[list[str]]:
    """The delimiter is the one that gives most rows the same number of cells."""
    if stated := re.match(r'"?sep=(.)"?\n', text):
        return csv.reader(io.StringIO(text[stated.end() :]), delimiter=stated[1])

    def regularity(delimiter: str) -> tuple[int, int]:
        widths = [len(row) for row in csv.reader(io.StringIO(text[:20_000]), delimiter=delimiter) if len(row) > 1]
        return max(((widths.count(width), width) for width in set(widths)), default=(0, 0))

    csv.field_size_limit(len(text) + 1)
    return csv.reader(io.StringIO(text), delimiter=max("\t;,|", key=regularity), skipinitialspace=True)


def table_text(rows: Iterable[Sequence[str]]) -> str:
    """Each cell is given with its column's name, so that a row makes sense alone. A title may precede the header."""
    filled = [cells for row in rows if any(cells := [" ".join(cell.split()) for cell in row])]
    widths = [sum(map(bool, row)) for row in filled[:10]]
    at = next((place for place, width in enumerate(widths) if width > max(1, max(widths) / 2)), len(filled))
    lines = [" | ".join(filter(None, row)) for row in filled[: at + 1]]
    for row in filled[at + 1 :]:
        labelled = zip([*filled[at], *[""] * len(row)], row, strict=False)
        lines.append(" | ".join(f"{name}: {cell}" if name else cell for name, cell in labelled if cell))
    return "\n".join(lines)
