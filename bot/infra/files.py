"""Small steps on files that several parts of Kith need."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path


def is_same_path(one: Path | str, other: Path | str) -> bool:
    """Whether both exist and are one file or folder, through any links and mounts."""
    with suppress(OSError):
        return os.path.samestat(os.stat(one), os.stat(other))  # noqa: PTH116 (Path reads "" as the working folder)
    return False


def write_whole(path: Path, content: bytes) -> None:
    """Write a file that only its owner can read. A crash leaves either the old content or the new."""
    draft = partial_file(path)
    try:
        draft.touch(0o600)
        draft.write_bytes(content)
        publish(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def partial_file(path: Path) -> Path:
    return path.with_name(f"{path.name}.partial")


def publish(draft: Path, path: Path) -> None:
    """Give a finished file its name, once it is on the disk."""
    with draft.open("rb+") as file:
        os.fsync(file.fileno())
    draft.replace(path)


def read_lines(path: Path) -> list[str]:
    """Returns the lines that are not empty. A file that does not exist has none."""
    try:
        return list(filter(None, path.read_text(encoding="ascii", errors="replace").splitlines()))
    except (FileNotFoundError, NotADirectoryError):
        return []


def append_lines(path: Path, lines: Sequence[str], *, durably: bool) -> None:
    """Append each line after a line break, so that a line which a crash left unfinished does not run into it."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(0o600)
    with path.open("a", encoding="ascii", errors="replace") as file:
        file.write("".join(f"\n{line}" for line in lines))
        if durably:
            file.flush()
            os.fsync(file.fileno())
