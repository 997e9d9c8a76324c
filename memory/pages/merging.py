"""Git's three-way merge, for a page that changed while someone was editing it."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from tempfile import TemporaryDirectory

_CONFLICT = re.compile(r"^<{7}.*\n([\d\n]*)={7}\n([\d\n]*)>{7}.*\n", re.MULTILINE)


def merge_lines(base: Sequence[str], edited: Sequence[str], current: Sequence[str]) -> tuple[list[str], bool]:
    """Returns the merged lines, and whether both sides changed one place. There, what each of them wrote is kept."""
    # Git is given a number for each line, so that no private text reaches the disk or can pass for a conflict marker.
    texts = list(dict.fromkeys([*base, *edited, *current]))
    numbers = {text: str(number) for number, text in enumerate(texts)}
    deleted = {numbers[text] for text in set(base) - (set(edited) & set(current))}

    def keep_both(conflict: re.Match[str]) -> str:
        both = _interleaved(conflict[1].split(), conflict[2].split())
        return "".join(f"{number}\n" for number in both if number not in deleted)

    marked = _git_merge(*("".join(f"{numbers[text]}\n" for text in side) for side in (base, edited, current)))
    resolved, conflicts = _CONFLICT.subn(keep_both, marked)
    return [texts[int(number)] for number in resolved.split()], conflicts > 0


def _git_merge(*sides: str) -> str:
    from pygit2 import IndexEntry, init_repository
    from pygit2.enums import FileMode

    with TemporaryDirectory() as folder:
        repository = init_repository(folder, bare=True)
        blobs = (repository.create_blob(f"\n{side}".encode()) for side in sides)  # pygit2 fails on an empty result
        base, ours, theirs = (IndexEntry("page", blob, FileMode.BLOB) for blob in blobs)
        return repository.merge_file_from_index(base, ours, theirs).contents


def _interleaved(ours: Sequence[str], theirs: Sequence[str]) -> Iterator[str]:
    """Git joins conflicts that are close together, so both sides may hold the lines between them."""
    for change, start, end, their_start, their_end in SequenceMatcher(None, ours, theirs).get_opcodes():
        yield from ours[start:end]
        if change != "equal":
            yield from theirs[their_start:their_end]
