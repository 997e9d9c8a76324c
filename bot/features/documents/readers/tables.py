"""Tables as text in which each row makes sense alone."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence


def csv_rows(text: str) -> Iterator[list[str]]:
    """Reads CSV with the delimiter that gives most rows the same number of cells."""
    if stated := re.match(r'"?sep=(.)"?\n', text):
        return csv.reader(io.StringIO(text[stated.end() :]), delimiter=stated[1])

    def regularity(delimiter: str) -> tuple[int, int]:
        widths = [len(row) for row in csv.reader(io.StringIO(text[:20_000]), delimiter=delimiter) if len(row) > 1]
        return max(((widths.count(width), width) for width in set(widths)), default=(0, 0))

    csv.field_size_limit(len(text) + 1)
    return csv.reader(io.StringIO(text), delimiter=max("\t;,|", key=regularity), skipinitialspace=True)


def table_text(rows: Iterable[Sequence[str]]) -> str:
    """Gives each cell with its column's name, so that a row makes sense alone. A title may precede the header."""
    filled = [cells for row in rows if any(cells := [" ".join(cell.split()) for cell in row])]
    widths = [sum(map(bool, row)) for row in filled[:10]]
    header = next((index for index, width in enumerate(widths) if width > max(1, max(widths) / 2)), len(filled))
    lines = [" | ".join(filter(None, row)) for row in filled[: header + 1]]
    for row in filled[header + 1 :]:
        labelled = zip([*filled[header], *[""] * len(row)], row, strict=False)
        lines.append(" | ".join(f"{name}: {cell}" if name else cell for name, cell in labelled if cell))
    return "\n".join(lines)
