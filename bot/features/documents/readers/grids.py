"""A sheet's merged and hidden cells, whichever format states them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from bot.features.documents.readers.tables import MOST_MERGED
from bot.infra.typography.runs import TextStyle, VisibleText


@dataclass
class SheetLayout:
    """Rows and columns count from 0."""

    merged: list[tuple[range, range]] = field(default_factory=list)  # Each has its rows and its columns.
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    bold_rows: set[int] = field(default_factory=set)  # It may be filled while the rows are read.

    def shown(self, rows: Iterable[list[str]], visible: VisibleText) -> Iterator[list[str]]:
        """Yields the rows and columns that are not hidden, with a merged cell's text in each place that it covers."""
        starting, covered = defaultdict[int, list[tuple[range, range]]](list), list[tuple[range, range, str]]()
        for down, across in self.merged:
            starting[down.start].append((down[:MOST_MERGED], across[:MOST_MERGED]))
        for number, cells in enumerate(rows):
            covered = [each for each in covered if number in each[0]]
            covered += [(down, across, "".join(cells[across.start :][:1])) for down, across in starting.get(number, ())]
            # A cell that is merged downwards makes no row of its own where nothing stands beside it.
            for _, across, text in covered if any(cells) else ():
                cells += [""] * (across.stop - len(cells))
                cells[across.start : across.stop] = [text] * len(across)
            if number in self.bold_rows and number - 1 not in self.bold_rows:
                yield []  # Bold type is not stored, so an empty row shows that another table may start here.
            if number in self.hidden_rows:
                visible.keeps("".join(cells), TextStyle(hidden=True))
            elif self.hidden_columns:
                hidden = (TextStyle(hidden=column in self.hidden_columns) for column in range(len(cells)))
                yield [text for text, style in zip(cells, hidden, strict=True) if visible.keeps(text, style)]
            else:
                yield cells
