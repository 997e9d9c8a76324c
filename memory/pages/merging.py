"""Git's three-way merge, for a page that changed while someone was editing it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest
from tempfile import TemporaryDirectory

_CONFLICT = re.compile(r"^<{7}.*\n([\d\n]*)={7}\n([\d\n]*)>{7}.*\n", re.MULTILINE)


@dataclass(frozen=True)
class Clash:
    """What each side wrote in a place that both changed. A side that only deleted has no lines."""

    edited: Sequence[str]
    current: Sequence[str]


def merge_lines(base: Sequence[str], edited: Sequence[str], current: Sequence[str]) -> list[str | Clash]:
    # Git is given a number for each line, so that no private text reaches the disk or can pass for a conflict marker.
    texts = list(dict.fromkeys([*base, *edited, *current]))
    numbers = {text: str(number) for number, text in enumerate(texts)}
    deleted = {numbers[text] for text in set(base) - (set(edited) & set(current))}

    def kept(side: Sequence[str]) -> list[str]:
        return [texts[int(number)] for number in side if number not in deleted]

    marked = _git_merge(*("".join(f"{numbers[text]}\n" for text in side) for side in (base, edited, current)))
    merged, pieces = list[str | Clash](), _CONFLICT.split(marked)
    for agreed, ours, theirs in zip_longest(pieces[::3], pieces[1::3], pieces[2::3], fillvalue=""):
        merged += [texts[int(number)] for number in agreed.split()]
        for our_lines, their_lines in _aligned(ours.split(), theirs.split()):
            merged += kept(our_lines) if our_lines == their_lines else [Clash(kept(our_lines), kept(their_lines))]
    return merged


def _git_merge(*sides: str) -> str:
    from pygit2 import IndexEntry, init_repository
    from pygit2.enums import FileMode

    with TemporaryDirectory() as folder:
        repository = init_repository(folder, bare=True)
        blobs = (repository.create_blob(f"\n{side}".encode()) for side in sides)  # pygit2 fails on an empty result
        base, ours, theirs = (IndexEntry("page", blob, FileMode.BLOB) for blob in blobs)
        return repository.merge_file_from_index(base, ours, theirs).contents


def _aligned(ours: Sequence[str], theirs: Sequence[str]) -> Iterator[tuple[Sequence[str], Sequence[str]]]:
    """Git joins conflicts that are close together, so both sides may hold the lines between them."""
    for _, start, end, their_start, their_end in SequenceMatcher(None, ours, theirs).get_opcodes():
        yield ours[start:end], theirs[their_start:their_end]
